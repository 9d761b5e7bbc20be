//! Dependences between tasks, and depend objects: lists of them that are made at run time.
//!
//! The runtime edits the array that it is given, so each call gets a fresh one.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::entry;
use forklift_abi::flags::dependence;
use forklift_abi::record::Dependence as Record;

use crate::emit::clauses;
use crate::emit::ir::{POINTER, WORD};
use crate::emit::memory::NO_ROOM;
use crate::error::Result;
use crate::{Construct, Emitter};

const RECORD: usize = size_of::<Record>();
/// The fields of the record before a depend object's first. Only we keep a capacity there.
const COUNT: usize = offset_of!(Record, address);
const CAPACITY: usize = offset_of!(Record, length);

/// What a task does with some storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DependenceKind {
    /// It reads, alongside other readers.
    In,
    /// It writes.
    Out,
    /// It reads and writes.
    InOut,
    /// It updates, in any order with others of this kind, but one at a time.
    MutexInOutSet,
    /// It updates, alongside others of this kind.
    InOutSet,
}

impl DependenceKind {
    fn code(self) -> u8 {
        match self {
            Self::In => dependence::IN,
            Self::Out | Self::InOut => dependence::INOUT,
            Self::MutexInOutSet => dependence::MUTEXINOUTSET,
            Self::InOutSet => dependence::INOUTSET,
        }
    }
}

/// One item of a `depend` clause.
#[derive(Clone, Copy, Debug)]
pub struct Dependence {
    target: Target,
    length: Option<Value>,
}

#[derive(Clone, Copy, Debug)]
enum Target {
    Storage(DependenceKind, Value),
    AllMemory,
    Depobj(Value),
}

impl Dependence {
    /// A use of the storage at `address`. Only equal addresses conflict, and none is accessed.
    pub fn new(kind: DependenceKind, address: Value) -> Self {
        Self::on(Target::Storage(kind, address))
    }

    /// `omp_all_memory`: conflicts with every other dependence.
    pub fn all_memory() -> Self {
        Self::on(Target::AllMemory)
    }

    /// All the dependences in a [depend object](Emitter::new_depobj).
    pub fn depobj(handle: Value) -> Self {
        Self::on(Target::Depobj(handle))
    }

    fn on(target: Target) -> Self {
        let length = None;
        Self { target, length }
    }

    clauses! {
        /// Tells tools the size of the storage in bytes.
        length(bytes: Value) => length = Some(bytes);
    }
}

/// The number of dependences as an `i32` and their address, unless there are none.
pub(super) type List = Option<(Value, Value)>;

impl Emitter<'_, '_> {
    /// Makes an empty list with room for `capacity` dependences, and returns its `omp_depend_t`.
    ///
    /// This is the `depobj` construct, and the way to give a task a number of dependences that is
    /// known only at run time.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::{InstBuilder, Value}};
    /// # fn example(omp: &mut Emitter, bytes: Value, count: Value) -> Result<(), Error> {
    /// let inputs = omp.new_depobj(count)?;
    /// let each = omp.begin_serial(Serial::new(count))?;
    /// let input = omp.builder().ins().iadd(bytes, each.index());
    /// omp.add_to_depobj(inputs, Dependence::new(DependenceKind::In, input))?;
    /// omp.end_loop(each)?;
    /// let task = omp.task(Task::new().depend(Dependence::depobj(inputs)), &[])?;
    /// omp.destroy_depobj(inputs)?;
    /// # Ok(()) }
    /// ```
    pub fn new_depobj(&mut self, capacity: Value) -> Result<Value> {
        self.admit(Construct::Depobj)?;
        self.expect(capacity, I64, "capacity")?;
        self.allocate_depobj(capacity)
    }

    /// Appends to a depend object. The program traps if there is no room.
    pub fn add_to_depobj(&mut self, handle: Value, dependence: Dependence) -> Result<()> {
        self.admit_depobj(handle)?;
        self.expect_dependences(&[dependence])?;
        self.append(handle, &dependence);
        Ok(())
    }

    /// The number of dependences in a depend object, as an `i64`.
    pub fn depobj_len(&mut self, handle: Value) -> Result<Value> {
        self.admit_depobj(handle)?;
        Ok(self.depobj_count(handle))
    }

    /// Changes the kind of all the dependences in a depend object.
    pub fn update_depobj(&mut self, handle: Value, kind: DependenceKind) -> Result<()> {
        self.admit_depobj(handle)?;
        let count = self.depobj_count(handle);
        self.for_elements([handle], RECORD, Some(count), |this, [record]| {
            this.store_constant(I8, kind.code().into(), record, offset_of!(Record, kind));
            Ok(())
        })
    }

    /// Frees a depend object. The tasks that were made with it no longer need it.
    pub fn destroy_depobj(&mut self, handle: Value) -> Result<()> {
        self.admit_depobj(handle)?;
        let header = self.depobj_header(handle);
        self.free(header)
    }

    fn admit_depobj(&mut self, handle: Value) -> Result<()> {
        self.admit(Construct::Depobj)?;
        self.expect(handle, POINTER, "handle")
    }

    pub(super) fn expect_dependences(&self, dependences: &[Dependence]) -> Result<()> {
        for dependence in dependences {
            if let Target::Storage(_, address) | Target::Depobj(address) = dependence.target {
                self.expect_storage(address, dependence.length, "dependence")?;
            }
        }
        Ok(())
    }

    /// Builds the runtime's array of `dependences` for the time of `emit`.
    pub(super) fn with_dependences(
        &mut self,
        dependences: &[Dependence],
        emit: impl FnOnce(&mut Self, List) -> Result<()>,
    ) -> Result<()> {
        if dependences.is_empty() {
            return emit(self, None);
        }
        if !(dependences.iter()).any(|item| matches!(item.target, Target::Depobj(_))) {
            let array = self.slot(dependences.len() * RECORD, WORD);
            for (index, dependence) in dependences.iter().enumerate() {
                let record = self.ins().iadd_imm_s(array, (index * RECORD) as i64);
                self.write_records(record, dependence);
            }
            let count = self.ins().iconst(I32, dependences.len() as i64);
            return emit(self, Some((count, array)));
        }
        let mut total = self.word(0);
        for dependence in dependences {
            let count = self.record_count(dependence);
            total = self.ins().iadd(total, count);
        }
        let handle = self.allocate_depobj(total)?;
        for dependence in dependences {
            self.append(handle, dependence);
        }
        let count = self.ins().ireduce(I32, total);
        emit(self, Some((count, handle)))?;
        let header = self.depobj_header(handle);
        self.free(header)
    }

    pub(super) fn await_dependences(&mut self, dependences: List) -> Result<()> {
        dependences.map_or(Ok(()), |(count, array)| {
            self.invoke(&entry::WAIT_DEPS, &[&count, &array, &0, &0])
        })
    }

    fn allocate_depobj(&mut self, capacity: Value) -> Result<Value> {
        let records = self.size_in_bytes(RECORD, Some(capacity));
        let size = self.ins().iadd_imm_s(records, RECORD as i64);
        let header = self.heap(size, WORD)?;
        self.store_constant(I64, 0, header, COUNT);
        self.store(capacity, header, CAPACITY);
        Ok(self.ins().iadd_imm_s(header, RECORD as i64))
    }

    fn depobj_header(&mut self, handle: Value) -> Value {
        self.ins().iadd_imm_s(handle, -(RECORD as i64))
    }

    fn depobj_count(&mut self, handle: Value) -> Value {
        let header = self.depobj_header(handle);
        self.load(I64, header, COUNT)
    }

    fn record_count(&mut self, dependence: &Dependence) -> Value {
        match dependence.target {
            Target::Depobj(handle) => self.depobj_count(handle),
            _ => self.word(1),
        }
    }

    fn append(&mut self, handle: Value, dependence: &Dependence) {
        let header = self.depobj_header(handle);
        let [old, capacity] = [COUNT, CAPACITY].map(|field| self.load(I64, header, field));
        let added = self.record_count(dependence);
        let new = self.ins().iadd(old, added);
        let is_overfull = self.ins().icmp(IntCC::SignedGreaterThan, new, capacity);
        self.ins().trapnz(is_overfull, NO_ROOM);
        let record = self.element(handle, old, RECORD);
        self.write_records(record, dependence);
        self.store(new, header, COUNT);
    }

    fn write_records(&mut self, record: Value, dependence: &Dependence) {
        let zero = self.word(0);
        let (address, length, kind) = match dependence.target {
            Target::Storage(kind, address) => (address, dependence.length, kind.code()),
            Target::AllMemory => (zero, None, dependence::ALL_MEMORY),
            Target::Depobj(handle) => {
                let count = self.depobj_count(handle);
                let size = self.size_in_bytes(RECORD, Some(count));
                return self.copy_bytes(record, handle, size);
            }
        };
        self.store(address, record, offset_of!(Record, address));
        self.store(length.unwrap_or(zero), record, offset_of!(Record, length));
        // Newer runtimes read the padding as further flags.
        self.store_constant(I64, kind.into(), record, offset_of!(Record, kind));
    }
}
