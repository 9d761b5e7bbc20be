//! The serial part of the language: an ordinary Cranelift front end.

use forklift_codegen::cranelift_codegen::ir::types::I64;
use forklift_codegen::cranelift_codegen::ir::{
    AbiParam, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Value,
};
use forklift_codegen::cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use forklift_codegen::cranelift_module::{FuncId, Linkage, Module};
use forklift_codegen::{Emitter, FunctionState, OpenMp};

use crate::Result;
use crate::library::{ROUTINES, Routine};
use crate::syntax::Form::{self, List, Name, Number};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Integer,
    /// Its value is the address of a reference.
    Array,
}

pub type Typed = (Value, Type);

/// The compiler of one function. It keeps an emitter, and reaches the builder through that.
pub struct Compiler<'e, 'a, 'f> {
    pub omp: &'e mut Emitter<'a, 'f>,
    pub names: Vec<(String, Typed)>,
    /// The references that the open blocks must release.
    pub owned: Vec<Value>,
}

pub fn program(module: &mut dyn Module, forms: &[Form]) -> Result<FuncId> {
    let (mut context, mut variables) = (module.make_context(), FunctionBuilderContext::new());
    let id = module.declare_function("program", Linkage::Local, &context.func.signature)?;
    let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
    let entry = builder.create_block();
    builder.switch_to_block(entry);
    builder.seal_block(entry);

    let (mut openmp, mut state) = (OpenMp::default(), FunctionState::default());
    let mut omp = openmp.emitter(&mut state, &mut builder, module);
    Compiler::new(&mut omp, Vec::new()).block(&[], forms)?;
    state.finish()?;

    builder.ins().return_(&[]);
    builder.finalize(module.target_config());
    module.define_function(id, &mut context)?;
    openmp.finish(module)?;
    Ok(id)
}

impl<'e, 'a, 'f> Compiler<'e, 'a, 'f> {
    pub fn new(omp: &'e mut Emitter<'a, 'f>, names: Vec<(String, Typed)>) -> Self {
        let owned = Vec::new();
        Self { omp, names, owned }
    }

    /// Compiles statements with some further names, then releases the arrays that they made.
    pub fn block(&mut self, bound: &[(&str, Typed)], forms: &[Form]) -> Result {
        let (names, owned) = (self.names.len(), self.owned.len());
        (self.names).extend(bound.iter().map(|&(name, value)| (name.to_owned(), value)));
        forms.iter().try_for_each(|form| self.statement(form))?;
        for array in self.owned.split_off(owned) {
            self.call("release", &[(array, Type::Array)])?;
        }
        self.names.truncate(names);
        Ok(())
    }

    fn statement(&mut self, form: &Form) -> Result {
        let List(head, rest) = form else {
            return Err(format!("{form:?} is not a statement").into());
        };
        match (*head, &rest[..]) {
            ("let", [Name(name), value]) => {
                let value = self.expression(value)?;
                self.names.push((name.to_string(), value));
                Ok(())
            }
            ("repeat", [Name(i), n, body @ ..]) => self.repeat(i, n, body),
            ("each", [Name(i), n, body @ ..]) => self.each(None, i, n, body),
            ("fold", [Name(x), Name(f), Name(i), n, body @ ..]) => {
                self.each(Some((x, f)), i, n, body)
            }
            ("wave", [Name(i), n, Name(j), m, body @ ..]) => self.wave([i, j], [n, m], body),
            ("pairs", [Name(i), Name(j), n, body @ ..]) => self.pairs([i, j], n, body),
            ("tiles", [size, Name(i), n, Name(j), m, body @ ..]) => {
                self.tiles([i, j], [size, n, m], body)
            }
            ("team", body) => self.team(body),
            ("spawn", body) => self.spawn(body),
            ("sync", []) => Ok(self.omp.taskwait()?),
            _ => self.apply(head, rest).map(drop),
        }
    }

    fn expression(&mut self, form: &Form) -> Result<Typed> {
        let value = match form {
            Number(number) => self.omp.builder().ins().iconst(I64, *number),
            Name(name) => return self.look_up(name),
            List(operator @ ("+" | "*" | "%"), operands) if operands.len() == 2 => {
                let [left, right] = [self.integer(&operands[0])?, self.integer(&operands[1])?];
                let ins = self.omp.builder().ins();
                match *operator {
                    "+" => ins.iadd(left, right),
                    "*" => ins.imul(left, right),
                    _ => ins.srem(left, right),
                }
            }
            List(name, operands) => {
                return Ok((self.apply(name, operands)?).ok_or(format!("{name} has no value"))?);
            }
        };
        Ok((value, Type::Integer))
    }

    pub fn integer(&mut self, form: &Form) -> Result<Value> {
        match self.expression(form)? {
            (value, Type::Integer) => Ok(value),
            _ => Err(format!("{form:?} is not an integer").into()),
        }
    }

    pub fn look_up(&self, name: &str) -> Result<Typed> {
        let found = self.names.iter().rfind(|(known, _)| known == name);
        Ok(found.ok_or(format!("{name} is not defined"))?.1)
    }

    fn apply(&mut self, name: &str, operands: &[Form]) -> Result<Option<Typed>> {
        let arguments = operands.iter().map(|operand| self.expression(operand));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        self.call(name, &arguments)
    }

    fn call(&mut self, name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
        let (id, routine) = self.routine(name)?;
        let (values, types): (Vec<_>, Vec<_>) = arguments.iter().copied().unzip();
        if types != routine.parameters {
            return Err(format!("{name} takes {:?}", routine.parameters).into());
        }
        let (builder, module) = self.omp.parts();
        let callee = module.declare_func_in_func(id, builder.func);
        let call = builder.ins().call(callee, &values);
        let result = builder.inst_results(call).first().copied();
        let Some((reference, Type::Array)) = result.zip(routine.result) else {
            return Ok(result.zip(routine.result));
        };
        let array = self.new_variable();
        (self.omp.builder().ins()).store(MemFlagsData::trusted(), reference, array, 0);
        self.owned.push(array);
        Ok(Some((array, Type::Array)))
    }

    pub fn routine(&mut self, name: &str) -> Result<(FuncId, Routine)> {
        let routine = ROUTINES.into_iter().find(|routine| routine.name == name);
        let routine = routine.ok_or(format!("there is no routine {name}"))?;
        let (_, module) = self.omp.parts();
        let mut signature = module.make_signature();
        signature.params = vec![AbiParam::new(I64); routine.parameters.len()];
        (signature.returns).extend(routine.result.map(|_| AbiParam::new(I64)));
        let id = module.declare_function(&routine.symbol(), Linkage::Import, &signature)?;
        Ok((id, routine))
    }

    /// The address of room for a reference.
    pub fn new_variable(&mut self) -> Value {
        let word = StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3);
        let slot = self.omp.builder().create_sized_stack_slot(word);
        self.omp.builder().ins().stack_addr(I64, slot, 0)
    }
}
