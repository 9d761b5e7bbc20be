//! Small pieces of CLIF that every construct is made of: memory, branches, loops and functions.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, Function, Inst, InstBuilder, InstructionData, MemFlagsData, Opcode, Signature,
    StackSlotData, StackSlotKind, Type, UserFuncName, Value,
};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_module::{DataDescription, DataId, FuncId, Linkage};
use rustc_hash::FxHashSet;
use target_lexicon::Architecture;

use super::{Emitter, FunctionState};
use crate::error::Result;
use crate::{Definition, Error, Hints};

/// The type of an address. `admit` refuses a target that has another.
pub(crate) const POINTER: Type = I64;
/// The size of an address, a count or an index.
pub(crate) const WORD: usize = 8;
/// How far apart two words must be for different threads to write them at full speed.
pub(super) const CACHE_LINE: usize = 128;
/// Memory that exists, at any alignment.
pub(super) const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

/// A loop whose index counts up by one, while its body is being emitted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counted {
    pub index: Value,
    pub header: Block,
    exit: Block,
}

pub(super) fn instructions(function: &Function) -> impl Iterator<Item = Inst> {
    (function.layout.blocks()).flat_map(|block| function.layout.block_insts(block))
}

/// Whether some branches lead from `block` back to it.
pub(super) fn is_in_cycle(function: &Function, block: Block) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![block]);
    while let Some(next) = pending.pop() {
        pending.extend(
            function
                .block_successors(next)
                .filter(|&it| seen.insert(it)),
        );
    }
    seen.contains(&block)
}

impl<'f> Emitter<'_, 'f> {
    pub(crate) fn ins(&mut self) -> FuncInstBuilder<'_, 'f> {
        self.builder.ins()
    }

    pub(crate) fn word(&mut self, value: i64) -> Value {
        self.ins().iconst(I64, value)
    }

    pub(crate) fn int(&mut self, value: i32) -> Value {
        self.ins().iconst(I32, i64::from(value))
    }

    /// The value of an `iconst`.
    pub(crate) fn constant(&self, value: Value) -> Option<i64> {
        let dfg = &self.builder.func.dfg;
        match dfg.insts[dfg.value_def(dfg.resolve_aliases(value)).inst()?] {
            InstructionData::UnaryImm {
                opcode: Opcode::Iconst,
                imm,
            } => Some(imm.bits()),
            _ => None,
        }
    }

    pub(crate) fn at_least(&mut self, value: Value, floor: i64) -> Value {
        if self.constant(value).is_some_and(|known| known >= floor) {
            return value;
        }
        let floor = self.word(floor);
        self.ins().smax(value, floor)
    }

    /// Divides a count by a positive number, and rounds up.
    pub(crate) fn divide_up(&mut self, count: Value, divisor: Value) -> Value {
        let sum = self.ins().iadd(count, divisor);
        let sum = self.ins().iadd_imm_s(sum, -1);
        self.ins().udiv(sum, divisor)
    }

    pub(crate) fn align_up(&mut self, address: Value, align: usize) -> Value {
        let past = self.ins().iadd_imm_s(address, align as i64 - 1);
        self.ins().band_imm_s(past, (align as i64).wrapping_neg())
    }

    /// The address of element `index` of an array.
    pub(crate) fn element(&mut self, base: Value, index: Value, stride: usize) -> Value {
        let offset = self.ins().imul_imm_s(index, stride as i64);
        self.ins().iadd(base, offset)
    }

    pub(crate) fn variable(&mut self, ty: Type, initial: Value) -> Variable {
        let variable = self.builder.declare_var(ty);
        self.builder.def_var(variable, initial);
        variable
    }

    /// The address of new storage in the frame, aligned to at most 16, that only this thread uses
    /// outside the runtime calls that it is passed to.
    pub(crate) fn slot(&mut self, size: usize, align: usize) -> Value {
        self.state.private_slots += 1;
        self.shared_slot(size, align)
    }

    /// As `slot`, for storage that other threads use until the next barrier.
    pub(super) fn shared_slot(&mut self, size: usize, align: usize) -> Value {
        // Cranelift refuses a slot that is more aligned than the stack, which here is to a word.
        if align > WORD && self.module.isa().triple().architecture == Architecture::S390x {
            let padded = self.shared_slot(size + align - WORD, WORD);
            return self.align_up(padded, align);
        }
        let data = StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            size as u32,
            align.ilog2() as u8,
        );
        let slot = self.builder.create_sized_stack_slot(data);
        self.ins().stack_addr(POINTER, slot, 0)
    }

    /// The address of a new array that holds `words`.
    pub(crate) fn spill(&mut self, words: &[Value]) -> Value {
        let array = self.slot(words.len() * WORD, WORD);
        for (index, &word) in words.iter().enumerate() {
            self.store(word, array, index * WORD);
        }
        array
    }

    pub(crate) fn load(&mut self, ty: Type, base: Value, offset: usize) -> Value {
        self.ins().load(ty, MEMORY, base, offset as i32)
    }

    pub(crate) fn store(&mut self, value: Value, base: Value, offset: usize) {
        self.ins().store(MEMORY, value, base, offset as i32);
    }

    pub(crate) fn store_constant(&mut self, ty: Type, value: i64, base: Value, offset: usize) {
        let value = self.ins().iconst(ty, value);
        self.store(value, base, offset);
    }

    pub(crate) fn copy_bytes(&mut self, to: Value, from: Value, size: Value) {
        let config = self.module.target_config();
        match self.constant(size) {
            Some(known @ 0..=32) => {
                let size = known as u64;
                self.builder
                    .emit_small_memory_copy(config, to, from, size, 1, 1, true, MEMORY);
            }
            _ => self.builder.call_memcpy(config, to, from, size),
        }
    }

    /// Defines a zeroed, writable data object.
    pub(crate) fn define_zeroed(&mut self, data: DataId, size: usize) -> Result<DataId> {
        let mut description = DataDescription::new();
        description.define_zeroinit(size);
        description.set_align(WORD as u64);
        self.module.define_data(data, &description)?;
        Ok(data)
    }

    pub(crate) fn data_address(&mut self, data: DataId) -> Value {
        let symbol = self.module.declare_data_in_func(data, self.builder.func);
        self.ins().symbol_value(POINTER, symbol)
    }

    pub(crate) fn function_address(&mut self, function: FuncId) -> Value {
        let callee = self
            .module
            .declare_func_in_func(function, self.builder.func);
        self.ins().func_addr(POINTER, callee)
    }

    pub(crate) fn call_function(&mut self, function: FuncId, arguments: &[Value]) {
        let callee = self
            .module
            .declare_func_in_func(function, self.builder.func);
        self.ins().call(callee, arguments);
    }

    /// Moves to a block whose predecessors are all known.
    pub(crate) fn proceed_in(&mut self, block: Block) {
        self.builder.seal_block(block);
        self.builder.switch_to_block(block);
    }

    /// Jumps to a block whose other predecessors are all known, and moves there.
    pub(crate) fn fall_into(&mut self, block: Block) {
        self.ins().jump(block, &[]);
        self.proceed_in(block);
    }

    /// Jumps to a new block that will have back edges, and moves there.
    pub(crate) fn loop_header(&mut self) -> Block {
        let header = self.builder.create_block();
        self.ins().jump(header, &[]);
        self.builder.switch_to_block(header);
        header
    }

    /// Branches to `target` if `condition` holds, and goes on in a new block. The way out comes
    /// first, because Cranelift hoists nothing out of a loop whose exit is a `brif`'s second arm.
    pub(crate) fn leave_if(&mut self, condition: Value, target: Block) {
        let next = self.builder.create_block();
        self.ins().brif(condition, target, &[], next, &[]);
        self.proceed_in(next);
    }

    /// Goes on in a block that runs if `condition` holds, and returns where both paths will meet.
    pub(crate) fn open_if(&mut self, condition: Value) -> Block {
        let [then, join] = [(); 2].map(|()| self.builder.create_block());
        self.ins().brif(condition, then, &[], join, &[]);
        self.proceed_in(then);
        join
    }

    pub(crate) fn if_then(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let join = self.open_if(condition);
        then(self)?;
        self.fall_into(join);
        Ok(())
    }

    /// Emits both arms, or only `then` if there is no condition.
    pub(crate) fn if_else(
        &mut self,
        condition: impl Into<Option<Value>>,
        then: impl FnOnce(&mut Self) -> Result<()>,
        otherwise: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let Some(condition) = condition.into() else {
            return then(self);
        };
        let (second_arm, join) = (self.open_if(condition), self.builder.create_block());
        then(self)?;
        self.ins().jump(join, &[]);
        self.proceed_in(second_arm);
        otherwise(self)?;
        self.fall_into(join);
        Ok(())
    }

    /// Starts a loop over `start..end`.
    pub(crate) fn open_counted(&mut self, start: Value, end: Value) -> Counted {
        let [header, exit] = [(); 2].map(|()| self.builder.create_block());
        let index = self.builder.append_block_param(header, I64);
        self.ins().jump(header, &[start.into()]);
        self.builder.switch_to_block(header);
        let is_done = self.ins().icmp(IntCC::SignedGreaterThanOrEqual, index, end);
        self.leave_if(is_done, exit);
        Counted {
            index,
            header,
            exit,
        }
    }

    pub(crate) fn close_counted(&mut self, counted: Counted) {
        let next = self.ins().iadd_imm_s(counted.index, 1);
        self.hint(|hints| hints.no_signed_wrap(next));
        self.ins().jump(counted.header, &[next.into()]);
        self.builder.seal_block(counted.header);
        self.proceed_in(counted.exit);
    }

    /// Emits `body` in a loop over `0..count`.
    pub(crate) fn for_each(
        &mut self,
        count: Value,
        body: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let zero = self.word(0);
        let counted = self.open_counted(zero, count);
        body(self, counted.index)?;
        self.close_counted(counted);
        Ok(())
    }

    /// Emits `body` for the elements of `N` arrays in step, or for `N` single objects.
    pub(crate) fn for_elements<const N: usize>(
        &mut self,
        bases: [Value; N],
        stride: usize,
        count: Option<Value>,
        body: impl FnOnce(&mut Self, [Value; N]) -> Result<()>,
    ) -> Result<()> {
        let Some(count) = count else {
            return body(self, bases);
        };
        self.for_each(count, |this, index| {
            let elements = bases.map(|base| this.element(base, index, stride));
            body(this, elements)
        })
    }

    /// The size of `count` elements, or of a single one.
    pub(super) fn size_in_bytes(&mut self, stride: usize, count: Option<Value>) -> Value {
        let Some(count) = count else {
            return self.word(stride as i64);
        };
        let count = self.at_least(count, 0);
        self.ins().imul_imm_s(count, stride as i64)
    }

    pub(crate) fn signature(&self, parameters: &[Type], results: &[Type]) -> Signature {
        let mut signature = self.module.make_signature();
        let abi = |&ty| AbiParam::new(ty);
        signature.params.extend(parameters.iter().map(abi));
        signature.returns.extend(results.iter().map(abi));
        signature
    }

    /// Declares a local function, named after the current location and its `role` there.
    pub(crate) fn declare_local(&mut self, role: &str, signature: &Signature) -> Result<FuncId> {
        let function = self.location.function().replace('\0', "_");
        let stem = format!("{function}.{role}.{}", self.location.line);
        self.declare_unique(&stem, signature)
    }

    /// Declares a local function called `stem`, with a suffix if that name is taken.
    pub(super) fn declare_unique(&mut self, stem: &str, signature: &Signature) -> Result<FuncId> {
        let mut name = stem.to_owned();
        while self.module.get_name(&name).is_some() {
            self.omp.suffix += 1;
            name = format!("{stem}.{}", self.omp.suffix);
        }
        let linkage = Linkage::Local;
        Ok(self.module.declare_function(&name, linkage, signature)?)
    }

    /// Builds the function `id` with a view of its own, and queues it for the host.
    pub(crate) fn build_function<E: From<Error>>(
        &mut self,
        id: FuncId,
        signature: Signature,
        build: impl FnOnce(&mut Emitter<'_, '_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let name = UserFuncName::user(0, id.as_u32());
        let mut function = Function::with_name_signature(name, signature);
        let mut context = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(&mut function, &mut context);
        builder.set_srcloc(self.builder.srcloc());
        let (mut state, mut hints) = (FunctionState::default(), Hints::default());

        let view = self.omp.emitter(&mut state, &mut builder, self.module);
        let mut view = view.with_hints(&mut hints);
        view.construct = self.construct;
        view.location = self.location.clone();
        view.set_location(self.location.clone());
        build(&mut view)?;
        if !(view.builder.func.layout.blocks()).all(|block| view.is_terminated(block)) {
            return Err(view
                .misplaced("a terminator in each block of its body")
                .into());
        }

        state.finish()?;
        builder.seal_all_blocks();
        builder.finalize(self.module.target_config());
        let definition = Definition::new(id, function, hints);
        self.omp.definitions.push(definition);
        Ok(())
    }

    /// Makes the entry block, and returns the parameters.
    pub(crate) fn open_entry(&mut self) -> Vec<Value> {
        let entry = self.builder.create_block();
        self.builder.append_block_params_for_function_params(entry);
        self.proceed_in(entry);
        self.builder.block_params(entry).to_vec()
    }

    /// Generates a function for the runtime to call.
    pub(crate) fn helper<const N: usize>(
        &mut self,
        role: &str,
        parameters: [Type; N],
        body: impl FnOnce(&mut Emitter<'_, '_>, [Value; N]) -> Result<()>,
    ) -> Result<FuncId> {
        let signature = self.signature(&parameters, &[]);
        let id = self.declare_local(role, &signature)?;
        self.build_function(id, signature, |helper| -> Result<()> {
            let parameters = helper.open_entry();
            body(helper, std::array::from_fn(|index| parameters[index]))?;
            helper.ins().return_(&[]);
            Ok(())
        })?;
        Ok(id)
    }
}
