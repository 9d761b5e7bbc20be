//! The run-time routines behind scratch storage, built as CLIF.
//!
//! Each heap block is on two lists. Its scope's list, newest first, is what closing the scope
//! frees. Its thread's list is sorted by the address of the owning scope's slot, lowest first, and
//! hangs off a pthread key. As stacks grow downwards, blocks come and go at the head of that list.
//!
//! Two live slots cannot overlap, so a block whose owner overlaps a live scope has been abandoned.
//! That needs no look at dead stack memory, and bounds the abandoned scopes by the stack's depth.
//! If the process has run out of keys, abandoned blocks are merely not found.
//!
//! A coroutine may change threads, and only a list's own thread may unlink from it. So a block on
//! another stack than the thread's can outlive its list, or its scope. Each of the two *lets go* of
//! it with an atomic swap, and the second to do so frees it.

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, AtomicRmwOp, Block, FuncRef, Function, InstBuilder, MemFlagsData, Signature,
    TrapCode, Type, Value,
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{DataDescription, FuncId, FuncOrDataId, Linkage, Module, ModuleResult};

use super::{NEWEST, SLOT_SIZE, new_slot};
use crate::singleton;

// The header of a heap block.
/// The next block of the thread. It comes first, so that a block's address is that of its link.
const NEXT: i32 = 0;
/// The address of the scope's slot.
const OWNER: i32 = 8;
/// The next block of the scope.
const OLDER: i32 = 16;
/// Whether the scope or the thread has let go of the block.
const LET_GO: i32 = 24;
const HEADER_SIZE: i64 = 32;

/// The process's `pthread_once_t` and `pthread_key_t`.
const STATE: &str = "__forklift_scratch_state_v2";
const KEY: i32 = 4;
/// A key that the C library refuses.
const NO_KEY: i32 = -1;

/// No `pthread_attr_t` is larger.
const ATTRIBUTES_SIZE: i64 = 128;

const OUT_OF_MEMORY: TrapCode = TrapCode::STACK_OVERFLOW;

#[derive(Clone, Copy)]
pub(crate) enum Routine {
    /// `(scope, size, align) -> address`
    Allocate,
    /// `(scope, keep)` frees the scope's blocks that are newer than `keep`.
    Release,
    /// `()` creates the key.
    Start,
    /// `(head)` frees what an ending thread has left on its own stack, and lets go of the rest.
    EndThread,
    /// `(state)` deletes the key, whose destructor is about to be unloaded.
    Stop,
}

impl Routine {
    /// The routines that scopes call. The others are called only by these.
    #[cfg(feature = "jit")]
    pub(crate) const CALLED: [Self; 2] = [Self::Allocate, Self::Release];

    /// Makes the routine callable from `caller`.
    pub(super) fn import<M: Module + ?Sized>(
        self,
        module: &mut M,
        caller: &mut Function,
    ) -> ModuleResult<FuncRef> {
        let id = self.declare(module)?;
        Ok(module.declare_func_in_func(id, caller))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Allocate => "__forklift_scratch_allocate_v2",
            Self::Release => "__forklift_scratch_release_v2",
            Self::Start => "__forklift_scratch_start_v2",
            Self::Stop => "__forklift_scratch_stop_v2",
            Self::EndThread => "__forklift_scratch_end_thread_v2",
        }
    }

    /// Declares the routine, and defines it unless the module has it or imports it.
    pub(crate) fn declare<M: Module + ?Sized>(self, module: &mut M) -> ModuleResult<FuncId> {
        if let Some(FuncOrDataId::Func(id)) = module.get_name(self.name()) {
            return Ok(id);
        }
        let mut context = Context::new();
        context.func.signature = match self {
            Self::Allocate => signature(module, &[I64; 3], Some(I64)),
            Self::Release => signature(module, &[I64; 2], None),
            Self::Start => signature(module, &[], None),
            Self::EndThread | Self::Stop => signature(module, &[I64], None),
        };
        let linkage = singleton::linkage(module);
        let id = module.declare_function(self.name(), linkage, &context.func.signature)?;
        if linkage.is_definable() {
            self.build(module, &mut context.func)?;
            module.define_function(id, &mut context)?;
        }
        Ok(id)
    }

    fn build<M: Module + ?Sized>(
        self,
        module: &mut M,
        function: &mut Function,
    ) -> ModuleResult<()> {
        let mut builder_context = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(function, &mut builder_context);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let arguments = builder.block_params(entry).to_vec();
        let mut body = Body { builder, module };
        match self {
            Self::Allocate => body.allocate(arguments[0], arguments[1], arguments[2])?,
            Self::Release => body.release(arguments[0], arguments[1])?,
            Self::Start => body.start()?,
            Self::Stop => body.stop(arguments[0])?,
            Self::EndThread => body.end_thread(arguments[0])?,
        }
        body.builder.seal_all_blocks();
        body.builder.finalize(body.module.target_config());
        Ok(())
    }
}

fn signature<M: Module + ?Sized>(
    module: &M,
    parameters: &[Type],
    result: Option<Type>,
) -> Signature {
    let mut signature = module.make_signature();
    signature.params = parameters.iter().copied().map(AbiParam::new).collect();
    signature.returns.extend(result.map(AbiParam::new));
    signature
}

/// A routine that is being built.
struct Body<'a, M: ?Sized> {
    builder: FunctionBuilder<'a>,
    module: &'a mut M,
}

/// A thread's list, with its head copied to the stack so that it is a link like any other.
struct List {
    key: Value,
    head_link: Value,
}

impl<M: Module + ?Sized> Body<'_, M> {
    fn allocate(&mut self, scope: Value, size: Value, align: Value) -> ModuleResult<()> {
        let state = self.state()?;
        let start = self.address_of(Routine::Start)?;
        self.call("pthread_once", &[state, start], Some(I32))?;
        let list = self.open_list()?;
        let older = self.load(scope, NEWEST);

        // Walk to the scope's place in the list, and free what was abandoned there.
        let (search, link) = self.begin_loop(list.head_link);
        let [abandoned, insert] = [(); 2].map(|()| self.builder.create_block());
        let block = self.load(link, NEXT);
        self.leave_unless(block, insert, &[]);
        let (released, held) = (self.let_go_address(block), self.builder.create_block());
        let is_released = (self.builder.ins()).atomic_load(I64, MemFlagsData::trusted(), released);
        (self.builder.ins()).brif(is_released, abandoned, &[], held, &[]);

        self.builder.switch_to_block(held);
        let owner = self.load(block, OWNER);
        let distance = self.builder.ins().isub(owner, scope);
        let overlaps = self.compare(IntCC::SignedGreaterThan, distance, -SLOT_SIZE);
        self.leave_unless(overlaps, search, &[block]);
        let overlaps = self.compare(IntCC::SignedLessThan, distance, SLOT_SIZE);
        self.leave_unless(overlaps, insert, &[]);
        // The scope's newer blocks may be on other threads' lists.
        let (chain, ours) = self.begin_loop(older);
        self.leave_unless(ours, abandoned, &[]);
        let is_other = self.builder.ins().icmp(IntCC::NotEqual, block, ours);
        self.leave_unless(is_other, insert, &[]);
        let next = self.load(ours, OLDER);
        self.builder.ins().jump(chain, &[next.into()]);

        self.builder.switch_to_block(abandoned);
        self.unlink_and_free(link, block)?;
        self.builder.ins().jump(search, &[link.into()]);

        self.builder.switch_to_block(insert);
        let overhead = self.builder.ins().iadd_imm_s(align, HEADER_SIZE);
        let total = self
            .builder
            .ins()
            .uadd_overflow_trap(size, overhead, OUT_OF_MEMORY);
        let fresh = self.call("malloc", &[total], Some(I64))?[0];
        self.builder.ins().trapz(fresh, OUT_OF_MEMORY);
        self.store(block, fresh, NEXT);
        self.store(scope, fresh, OWNER);
        self.store(older, fresh, OLDER);
        self.store(fresh, link, NEXT);
        self.store(fresh, scope, NEWEST);
        let failure = self.close_list(&list)?;
        // A list that can't be kept has let go from the start.
        let is_unlisted = self.builder.ins().uextend(I64, failure);
        self.store(is_unlisted, fresh, LET_GO);

        let past = self.builder.ins().iadd(fresh, overhead);
        let mask = self.builder.ins().ineg(align);
        let address = self.builder.ins().band(past, mask);
        self.builder.ins().return_(&[address]);
        Ok(())
    }

    fn release(&mut self, scope: Value, keep: Value) -> ModuleResult<()> {
        let list = self.open_list()?;
        let newest = self.load(scope, NEWEST);
        let (each, block) = self.begin_loop(newest);
        let [found, missing, done] = [(); 3].map(|()| self.builder.create_block());
        let more = self.builder.ins().icmp(IntCC::NotEqual, block, keep);
        self.leave_unless(more, done, &[]);
        let older = self.load(block, OLDER);

        let (search, link) = self.begin_loop(list.head_link);
        let next = self.load(link, NEXT);
        self.leave_unless(next, missing, &[]);
        let same = self.builder.ins().icmp(IntCC::Equal, next, block);
        self.builder
            .ins()
            .brif(same, found, &[], search, &[next.into()]);

        self.builder.switch_to_block(found);
        self.unlink_and_free(link, block)?;
        self.builder.ins().jump(each, &[older.into()]);

        self.builder.switch_to_block(missing);
        let is_unlisted = self.let_go(block);
        self.leave_unless(is_unlisted, each, &[older]);
        self.call("free", &[block], None)?;
        self.builder.ins().jump(each, &[older.into()]);

        self.builder.switch_to_block(done);
        self.store(keep, scope, NEWEST);
        self.close_list(&list)?;
        self.builder.ins().return_(&[]);
        Ok(())
    }

    fn start(&mut self) -> ModuleResult<()> {
        let state = self.state()?;
        let key = self.builder.ins().iadd_imm_s(state, i64::from(KEY));
        let end_thread = self.address_of(Routine::EndThread)?;
        // On failure the key stays `NO_KEY`.
        self.call("pthread_key_create", &[key, end_thread], Some(I32))?;
        // Only such code can be part of a shared library.
        if self.module.isa().flags().is_pic() {
            let stop = self.address_of(Routine::Stop)?;
            // The start files define it. This weak one serves where there are none.
            let library = self.weak_data("__dso_handle", [0; 8])?;
            self.call("__cxa_atexit", &[stop, state, library], Some(I32))?;
        }
        self.builder.ins().return_(&[]);
        Ok(())
    }

    fn stop(&mut self, state: Value) -> ModuleResult<()> {
        let flags = MemFlagsData::trusted();
        let key = self.builder.ins().load(I32, flags, state, KEY);
        let none = self.builder.ins().iconst(I32, i64::from(NO_KEY as u32));
        self.builder.ins().store(flags, none, state, KEY);
        self.call("pthread_key_delete", &[key], Some(I32))?;
        self.builder.ins().return_(&[]);
        Ok(())
    }

    fn end_thread(&mut self, head: Value) -> ModuleResult<()> {
        let [bottom, size] = self.own_stack()?;
        let (each, block) = self.begin_loop(head);
        let [elsewhere, unused, done] = [(); 3].map(|()| self.builder.create_block());
        self.leave_unless(block, done, &[]);
        let [next, owner] = [NEXT, OWNER].map(|field| self.load(block, field));
        let height = self.builder.ins().isub(owner, bottom);
        let is_dead = (self.builder.ins()).icmp(IntCC::UnsignedLessThan, height, size);
        (self.builder.ins()).brif(is_dead, unused, &[], elsewhere, &[]);

        self.builder.switch_to_block(elsewhere);
        let is_released = self.let_go(block);
        (self.builder.ins()).brif(is_released, unused, &[], each, &[next.into()]);

        self.builder.switch_to_block(unused);
        self.call("free", &[block], None)?;
        self.builder.ins().jump(each, &[next.into()]);

        self.builder.switch_to_block(done);
        self.builder.ins().return_(&[]);
        Ok(())
    }

    /// The lowest address and the size of the thread's stack, or zeros if they are unknown.
    fn own_stack(&mut self) -> ModuleResult<[Value; 2]> {
        let [bottom, size, attributes] = [8, 8, ATTRIBUTES_SIZE].map(|size| {
            let slot = new_slot(&mut self.builder, size);
            self.builder.ins().stack_addr(I64, slot, 0)
        });
        let zero = self.builder.ins().iconst(I64, 0);
        self.store(zero, bottom, 0);
        self.store(zero, size, 0);
        let thread = self.call("pthread_self", &[], Some(I64))?[0];
        let failure = self.call("pthread_getattr_np", &[thread, attributes], Some(I32))?[0];
        let (is_known, done) = (
            self.compare(IntCC::Equal, failure, 0),
            self.builder.create_block(),
        );
        self.leave_unless(is_known, done, &[]);
        self.call(
            "pthread_attr_getstack",
            &[attributes, bottom, size],
            Some(I32),
        )?;
        self.call("pthread_attr_destroy", &[attributes], Some(I32))?;
        self.builder.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
        Ok([bottom, size].map(|cell| self.load(cell, 0)))
    }

    fn open_list(&mut self) -> ModuleResult<List> {
        let state = self.state()?;
        let key = self
            .builder
            .ins()
            .load(I32, MemFlagsData::trusted(), state, KEY);
        let head = self.call("pthread_getspecific", &[key], Some(I64))?[0];
        let slot = new_slot(&mut self.builder, 8);
        let head_link = self.builder.ins().stack_addr(I64, slot, 0);
        self.store(head, head_link, NEXT);
        Ok(List { key, head_link })
    }

    /// Returns an error number.
    fn close_list(&mut self, list: &List) -> ModuleResult<Value> {
        let head = self.load(list.head_link, NEXT);
        Ok(self.call("pthread_setspecific", &[list.key, head], Some(I32))?[0])
    }

    fn let_go_address(&mut self, block: Value) -> Value {
        self.builder.ins().iadd_imm_s(block, i64::from(LET_GO))
    }

    /// Returns whether the block's other holder has let go already.
    fn let_go(&mut self, block: Value) -> Value {
        let (address, yes) = (
            self.let_go_address(block),
            self.builder.ins().iconst(I64, 1),
        );
        let flags = MemFlagsData::trusted();
        (self.builder.ins()).atomic_rmw(I64, flags, AtomicRmwOp::Xchg, address, yes)
    }

    fn unlink_and_free(&mut self, link: Value, block: Value) -> ModuleResult<()> {
        let next = self.load(block, NEXT);
        self.store(next, link, NEXT);
        self.call("free", &[block], None)?;
        Ok(())
    }

    fn state(&mut self) -> ModuleResult<Value> {
        let initial = i64::from(NO_KEY) << (8 * KEY);
        self.weak_data(STATE, initial.to_le_bytes())
    }

    /// The address of a word that the linker keeps one of.
    fn weak_data(&mut self, name: &str, contents: [u8; 8]) -> ModuleResult<Value> {
        let id = match self.module.get_name(name) {
            Some(FuncOrDataId::Data(id)) => id,
            _ => {
                let id = (self.module).declare_data(name, Linkage::Preemptible, true, false)?;
                let mut data = DataDescription::new();
                data.define(contents.into());
                data.set_align(8);
                self.module.define_data(id, &data)?;
                id
            }
        };
        let symbol = self.module.declare_data_in_func(id, self.builder.func);
        Ok(self.builder.ins().symbol_value(I64, symbol))
    }

    fn address_of(&mut self, routine: Routine) -> ModuleResult<Value> {
        let routine = routine.import(self.module, self.builder.func)?;
        Ok(self.builder.ins().func_addr(I64, routine))
    }

    /// Calls the C library, whatever signature the program has declared the function with.
    fn call(&mut self, name: &str, args: &[Value], result: Option<Type>) -> ModuleResult<&[Value]> {
        let dfg = &self.builder.func.dfg;
        let types: Vec<_> = args.iter().map(|&arg| dfg.value_type(arg)).collect();
        let signature = signature(self.module, &types, result);
        let id = match self.module.get_name(name) {
            Some(FuncOrDataId::Func(id)) => id,
            _ => self
                .module
                .declare_function(name, Linkage::Import, &signature)?,
        };
        let callee = self.module.declare_func_in_func(id, self.builder.func);
        let signature = self.builder.import_signature(signature);
        self.builder.func.dfg.ext_funcs[callee].signature = signature;
        let call = self.builder.ins().call(callee, args);
        Ok(self.builder.inst_results(call))
    }

    /// Enters a loop with one variable, and returns its header and that variable.
    fn begin_loop(&mut self, first: Value) -> (Block, Value) {
        let header = self.builder.create_block();
        let variable = self.builder.append_block_param(header, I64);
        self.builder.ins().jump(header, &[first.into()]);
        self.builder.switch_to_block(header);
        (header, variable)
    }

    fn leave_unless(&mut self, condition: Value, to: Block, arguments: &[Value]) {
        let arguments: Vec<_> = arguments.iter().map(|&value| value.into()).collect();
        let rest = self.builder.create_block();
        self.builder
            .ins()
            .brif(condition, rest, &[], to, &arguments);
        self.builder.switch_to_block(rest);
    }

    fn compare(&mut self, condition: IntCC, value: Value, constant: i64) -> Value {
        self.builder.ins().icmp_imm_s(condition, value, constant)
    }

    fn load(&mut self, address: Value, offset: i32) -> Value {
        self.builder
            .ins()
            .load(I64, MemFlagsData::trusted(), address, offset)
    }

    fn store(&mut self, value: Value, address: Value, offset: i32) {
        self.builder
            .ins()
            .store(MemFlagsData::trusted(), value, address, offset);
    }
}
