//! Storage beyond the frame: per-thread variables, and OpenMP's allocators.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, TrapCode, Value};
use cranelift_module::{DataId, FuncId, FuncOrDataId, Linkage};
use forklift_abi::entry;
use forklift_abi::flags::IdentFlags;

use super::ir::{POINTER, WORD};
use super::{Emitter, Object, clauses};
use crate::error::Result;
use crate::{Construct, singleton};

/// The trap for storage that the emitter needs and cannot get, or that the host has overfilled.
pub(super) const NO_ROOM: TrapCode = TrapCode::HEAP_OUT_OF_BOUNDS;

const REGISTRATION_LOCK: &str = ".threadprivate";

/// A variable of which each thread has a copy, kept by the runtime.
///
/// It needs no thread-local storage, so it works in a JIT. The program's first thread uses the
/// data object itself. The others' copies are aligned to 64 bytes, and start from the object's
/// value at the first [`thread_private`](Emitter::thread_private) of any thread.
#[derive(Clone, Copy, Debug)]
pub struct ThreadPrivate {
    pub(super) data: DataId,
    size: u64,
    constructor: Option<FuncId>,
    destructor: Option<FuncId>,
}

impl ThreadPrivate {
    /// Per-thread copies of `data`, a writable object of `size` bytes.
    pub fn new(data: DataId, size: u64) -> Self {
        Self {
            data,
            size,
            constructor: None,
            destructor: None,
        }
    }

    clauses! {
        /// Makes each copy with `construct(address)`. The data object is the host's to construct.
        constructor(construct: FuncId) => constructor = Some(construct);
        /// Calls `destroy(address)` on each copy when its thread ends.
        destructor(destroy: FuncId) => destructor = Some(destroy);
    }
}

impl Emitter<'_, '_> {
    /// The address of this thread's copy of a variable.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_module::DataId};
    /// # fn example(omp: &mut Emitter, seed: DataId) -> Result<(), Error> {
    /// let my_seed = omp.thread_private(ThreadPrivate::new(seed, 8))?;
    /// # Ok(()) }
    /// ```
    pub fn thread_private(&mut self, variable: ThreadPrivate) -> Result<Value> {
        self.admit(Construct::ThreadPrivate)?;
        self.expect_data(variable.data, "variable")?;
        self.expect_callback(variable.constructor, 1, "constructor")?;
        self.expect_callback(variable.destructor, 1, "destructor")?;
        self.expect_unpinned(variable.constructor, "constructor")?;
        self.expect_unpinned(variable.destructor, "destructor")?;
        self.primitives().own_copy(self, variable)
    }

    /// The copy that libomp keeps for this thread.
    pub(super) fn own_copy(&mut self, variable: ThreadPrivate) -> Result<Value> {
        let ThreadPrivate { data, size, .. } = variable;
        let (cache, size) = (self.cache_of(data)?, self.word(size as i64));
        let (original, is_in_jit) = (self.data_address(data), self.imports_singletons());
        let key = match is_in_jit {
            true => self.key_in_jit(data, cache, size)?,
            false => original,
        };
        if variable.constructor.or(variable.destructor).is_some() {
            // The runtime fills the cache at the first use. It takes no lock to register, and
            // ignores a second registration.
            let address = self.data_address(cache);
            let table = self.load_acquire(POINTER, address);
            let is_first_use = self.ins().icmp_imm_s(IntCC::Equal, table, 0);
            self.if_then(is_first_use, |this| {
                let (construct, destroy) = (variable.constructor, variable.destructor);
                this.primitives().acquire(this, REGISTRATION_LOCK, None)?;
                let register = &entry::THREADPRIVATE_REGISTER;
                this.invoke(register, &[&key, &construct, &0, &destroy])?;
                this.primitives().release(this, REGISTRATION_LOCK)
            })?;
        }
        let copy = self.ask(&entry::THREADPRIVATE_CACHED, &[&key, &size, &cache])?;
        if !is_in_jit {
            return Ok(copy);
        }
        let is_copy = self.ins().icmp(IntCC::NotEqual, copy, key);
        Ok(self.ins().select(is_copy, copy, original))
    }

    fn imports_singletons(&self) -> bool {
        singleton::linkage(self.module) == Linkage::Import
    }

    /// The address by which libomp knows a JIT's variable, which is kept behind its `cache`.
    fn key_in_jit(&mut self, data: DataId, cache: DataId, size: Value) -> Result<Value> {
        let cache = self.data_address(cache);
        let place = self.ins().iadd_imm_s(cache, WORD as i64);
        let kept = self.load_acquire(POINTER, place);
        let key = self.variable(POINTER, kept);
        let is_first_use = self.ins().icmp_imm_s(IntCC::Equal, kept, 0);
        self.if_then(is_first_use, |this| {
            let linkage = this.module.declarations().get_data_decl(data).linkage;
            let definer = if linkage.is_definable() {
                cache
            } else {
                this.word(0)
            };
            let arguments = [this.data_address(data), size, definer];
            let found = this.call_named(singleton::KEY_ROUTINE, &arguments, &[POINTER])?[0];
            this.store_release(found, place);
            this.builder.def_var(key, found);
            Ok(())
        })?;
        Ok(self.builder.use_var(key))
    }

    /// The pointer to the runtime's table of copies. Objects that share a variable share it.
    fn cache_of(&mut self, data: DataId) -> Result<DataId> {
        if let Some(&cache) = self.omp.caches.get(&data) {
            return Ok(cache);
        }
        if self.imports_singletons() {
            let symbol = format!("{}{}", singleton::CACHE_PREFIX, data.as_u32());
            return Ok((self.module).declare_data(&symbol, Linkage::Import, true, false)?);
        }
        let declaration = self.module.declarations().get_data_decl(data);
        let symbol = (declaration.name.as_ref())
            .filter(|_| declaration.linkage != Linkage::Local)
            .map(|name| format!("{name}.cache."));
        let cache = match symbol {
            Some(symbol) => match self.module.get_name(&symbol) {
                Some(FuncOrDataId::Data(cache)) => return Ok(cache),
                _ => (self.module).declare_data(&symbol, Linkage::Preemptible, true, false)?,
            },
            None => self.module.declare_anonymous_data(true, false)?,
        };
        self.omp.caches.insert(data, cache);
        self.define_zeroed(cache, WORD)
    }

    /// At the top of a team's body, sets each thread's copies from the primary thread's, then waits
    /// for the team. Each pair is the address of the primary's copy, captured at the fork, and this
    /// thread's own copy.
    ///
    /// ```
    /// # use forklift_codegen::*;
    /// # use std::alloc::Layout;
    /// # fn example(omp: &mut Emitter, seed: ThreadPrivate) -> Result<(), Error> {
    /// let primary = omp.thread_private(seed)?;
    /// let team = omp.parallel(Parallel::new(), &[primary])?;
    /// omp.outline(team, |omp, body| {
    ///     let mine = Object::new(omp.thread_private(seed)?, Layout::new::<u64>());
    ///     omp.copyin(&[(body.captures()[0], mine)])
    /// })?;
    /// # Ok(()) }
    /// ```
    pub fn copyin(&mut self, copies: &[(Value, Object)]) -> Result<()> {
        self.admit(Construct::Copyin)?;
        for (source, object) in copies {
            self.expect(*source, POINTER, "source")?;
            self.expect_object(object)?;
        }
        for &(source, object) in copies {
            let is_other = self.ins().icmp(IntCC::NotEqual, source, object.address);
            self.if_then(is_other, |this| this.copy_object(object, source))?;
        }
        self.team_barrier(IdentFlags::BARRIER_IMPLICIT)
    }

    /// Allocates `size` bytes from `allocator`, an `omp_allocator_handle_t` in which zero stands
    /// for the default. The result is null only if the allocator's own traits ask for that.
    /// Without libomp every allocator is `malloc`, and the result is null if that fails.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, size: Value, allocator: Value) -> Result<(), Error> {
    /// let buffer = omp.allocate(size, 64, allocator)?;
    /// // Use the buffer.
    /// omp.deallocate(buffer)?;
    /// # Ok(()) }
    /// ```
    pub fn allocate(&mut self, size: Value, align: u64, allocator: Value) -> Result<Value> {
        self.admit(Construct::Allocate)?;
        self.expect(size, I64, "size")?;
        let handle = self.integer(allocator, POINTER, "allocator")?;
        if !align.is_power_of_two() {
            return Err(self.bad_operand("alignment", "a power of two"));
        }
        self.hold_gtid()?;
        let size = self.at_least(size, 1);
        (self.primitives()).allocate(self, size, align as usize, Some(handle))
    }

    /// Frees what [`allocate`](Self::allocate) gave.
    pub fn deallocate(&mut self, memory: Value) -> Result<()> {
        self.admit(Construct::Allocate)?;
        self.expect(memory, POINTER, "address")?;
        self.free(memory)
    }

    /// Storage for the emitter's own use, which may outlive the frame and be freed by any thread.
    pub(super) fn heap(&mut self, size: Value, align: usize) -> Result<Value> {
        let size = self.at_least(size, 1);
        let memory = (self.primitives()).allocate(self, size, align.max(WORD), None)?;
        self.ins().trapz(memory, NO_ROOM);
        Ok(memory)
    }

    pub(super) fn free(&mut self, memory: Value) -> Result<()> {
        self.primitives().free(self, memory)
    }
}
