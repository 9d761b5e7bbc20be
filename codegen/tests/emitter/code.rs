//! Shorthand for the host's side of a test program, which works on an array of `i64` cells.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    AbiParam, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Value,
};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_module::FuncId;
use forklift_codegen::{Atomic, Emitter, Operator, Parallel, Single, Task};

use crate::harness::Result;

/// A number or a value.
pub trait Operand: Copy {
    fn value(self, builder: &mut FunctionBuilder) -> Value;
}

impl Operand for Value {
    fn value(self, _: &mut FunctionBuilder) -> Value {
        self
    }
}

impl Operand for i64 {
    fn value(self, builder: &mut FunctionBuilder) -> Value {
        builder.ins().iconst(I64, self)
    }
}

impl Operand for Variable {
    fn value(self, builder: &mut FunctionBuilder) -> Value {
        builder.use_var(self)
    }
}

/// Defines a trait with these methods, and gives it to the emitter.
macro_rules! extension {
    ($($(#[$doc:meta])* fn $name:ident(&mut $this:ident $(, $arg:ident: $ty:ty)* $(,)?)
        $(-> $result:ty)? $body:block)*) => {
        pub trait Code<'f> {
            $($(#[$doc])* fn $name(&mut self $(, $arg: $ty)*) $(-> $result)?;)*
        }
        impl<'f> Code<'f> for Emitter<'_, 'f> {
            $(fn $name(&mut $this $(, $arg: $ty)*) $(-> $result)? $body)*
        }
    };
}

extension! {
    fn ins(&mut self) -> FuncInstBuilder<'_, 'f> {
        self.builder().ins()
    }

    fn int(&mut self, operand: impl Operand) -> Value {
        operand.value(self.builder())
    }

    fn add(&mut self, left: impl Operand, right: impl Operand) -> Value {
        let (left, right) = (self.int(left), self.int(right));
        self.ins().iadd(left, right)
    }

    /// `left * factor + right`.
    fn scaled(&mut self, left: impl Operand, factor: i64, right: impl Operand) -> Value {
        let left = self.int(left);
        let product = self.ins().imul_imm_s(left, factor);
        self.add(product, right)
    }

    fn equals(&mut self, left: impl Operand, right: i64) -> Value {
        let left = self.int(left);
        self.ins().icmp_imm_s(IntCC::Equal, left, right)
    }

    fn var(&mut self, initial: impl Operand) -> Variable {
        let variable = self.builder().declare_var(I64);
        self.assign(variable, initial);
        variable
    }

    fn assign(&mut self, variable: Variable, value: impl Operand) {
        let value = self.int(value);
        self.builder().def_var(variable, value);
    }

    /// The address of new cells in the frame.
    fn local(&mut self, cells: u32) -> Value {
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, cells * 8, 3);
        let slot = self.builder().create_sized_stack_slot(data);
        self.ins().stack_addr(I64, slot, 0)
    }

    fn cell(&mut self, cells: Value, index: impl Operand) -> Value {
        self.scaled(index, 8, cells)
    }

    fn get(&mut self, cells: Value, index: impl Operand) -> Value {
        let address = self.cell(cells, index);
        self.ins().load(I64, MemFlagsData::trusted(), address, 0)
    }

    fn set(&mut self, cells: Value, index: impl Operand, value: impl Operand) {
        let (address, value) = (self.cell(cells, index), self.int(value));
        self.ins().store(MemFlagsData::trusted(), value, address, 0);
    }

    /// Adds to a cell, with no protection from other threads.
    fn increase(&mut self, cells: Value, index: impl Operand, amount: impl Operand) {
        let old = self.get(cells, index);
        let new = self.add(old, amount);
        self.set(cells, index, new);
    }

    /// Adds one to a cell atomically, and returns its old value.
    fn bump(&mut self, cells: Value, index: impl Operand) -> Result<Value> {
        let (address, one) = (self.cell(cells, index), self.int(1));
        self.atomic_update(Atomic::new(I64, address), Operator::Add, one)
    }

    fn me(&mut self) -> Result<Value> {
        let number = self.thread_num()?;
        Ok(self.ins().uextend(I64, number))
    }

    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> Result) -> Result {
        let [yes, join] = [(); 2].map(|()| self.builder().create_block());
        self.ins().brif(condition, yes, &[], join, &[]);
        self.builder().seal_block(yes);
        self.builder().switch_to_block(yes);
        then(self)?;
        self.ins().jump(join, &[]);
        self.builder().seal_block(join);
        self.builder().switch_to_block(join);
        Ok(())
    }

    /// A loop that the emitter knows nothing of.
    fn repeat(&mut self, rounds: i64, body: impl FnOnce(&mut Self) -> Result) -> Result {
        let (left, [again, done]) = (self.var(rounds), [(); 2].map(|()| self.builder().create_block()));
        self.ins().jump(again, &[]);
        self.builder().switch_to_block(again);
        body(self)?;
        let fewer = self.add(left, -1);
        self.assign(left, fewer);
        self.ins().brif(fewer, again, &[], done, &[]);
        self.builder().seal_block(again);
        self.builder().seal_block(done);
        self.builder().switch_to_block(done);
        Ok(())
    }

    /// Sleeps, so that whoever should have waited for this thread overtakes it.
    fn nap(&mut self) -> Result {
        extern "C" fn nap() {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        let (builder, module) = self.parts();
        let signature = builder.import_signature(module.make_signature());
        let address = builder.ins().iconst(I64, nap as *const () as i64);
        builder.ins().call_indirect(signature, address, &[]);
        Ok(())
    }

    /// A function of the module that passes its addresses on to Rust.
    fn callback(&mut self, function: *const (), parameters: usize) -> Result<FuncId> {
        let (_, module) = self.parts();
        let (mut context, mut variables) = (module.make_context(), FunctionBuilderContext::new());
        context.func.signature.params = vec![AbiParam::new(I64); parameters];
        let signature = context.func.signature.clone();
        let id = module.declare_anonymous_function(&signature)?;
        let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        let arguments = builder.block_params(entry).to_vec();
        let signature = builder.import_signature(signature);
        let address = builder.ins().iconst(I64, function as i64);
        builder.ins().call_indirect(signature, address, &arguments);
        builder.ins().return_(&[]);
        builder.finalize(module.target_config());
        module.define_function(id, &mut context)?;
        Ok(id)
    }

    fn fork(&mut self, clauses: Parallel, cells: Value, code: impl Part) -> Result {
        let team = self.parallel(clauses, &[cells])?;
        self.outline(team, |omp, body| code(omp, body.captures()[0]))
    }

    fn in_team(&mut self, cells: Value, code: impl Part) -> Result {
        self.fork(Parallel::new(), cells, code)
    }

    /// Runs `code` on one thread of a team, while the others wait for tasks.
    fn in_single(&mut self, cells: Value, code: impl Part) -> Result {
        self.in_team(cells, |omp, cells| {
            let single = omp.begin_single(Single::new())?;
            code(omp, cells)?;
            omp.end(single)
        })
    }

    fn spawn(&mut self, clauses: Task, cells: Value, code: impl Part) -> Result {
        let task = self.task(clauses, &[cells])?;
        self.outline(task, |omp, body| code(omp, body.captures()[0]))
    }
}

/// The code of an outlined body, given the address of the cells.
pub trait Part: FnOnce(&mut Emitter, Value) -> Result {}
impl<F: FnOnce(&mut Emitter, Value) -> Result> Part for F {}
