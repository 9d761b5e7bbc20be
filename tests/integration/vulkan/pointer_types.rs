//! Each rule of `legalise`, on a module built by hand. `spirv-val` must refuse the module as it was
//! built, and accept it once it is repaired.

use forklift_spirv::module::{Id, Instruction, Module, Type};
use forklift_spirv::spirv::StorageClass::{self, CrossWorkgroup, Function, Generic, Workgroup};
use forklift_spirv::spirv::{AddressingModel, Capability, MemoryModel, Op, Scope};
use forklift_spirv::{IllegalOperand, legalise};
use forklift_tests::{Result, Run, Sandbox, vulkan};

use super::instructions;

/// A module with one function under way.
struct Builder {
    module: Module,
    variables: Vec<Instruction>,
    body: Vec<Instruction>,
}

impl Builder {
    fn new(addressing: AddressingModel, memory: MemoryModel, needs: &[Capability]) -> Self {
        let mut module = Module::new(addressing, memory);
        for &capability in [Capability::Linkage, Capability::Int64].iter().chain(needs) {
            module.require(capability);
        }
        let (variables, body) = Default::default();
        Self {
            module,
            variables,
            body,
        }
    }

    fn opencl() -> Self {
        use Capability::{Addresses, GenericPointer, Kernel};
        let needs = [Addresses, GenericPointer, Kernel];
        Self::new(AddressingModel::Physical64, MemoryModel::OpenCL, &needs)
    }

    fn shader() -> Self {
        let needs = [
            Capability::Shader,
            Capability::PhysicalStorageBufferAddresses,
        ];
        Self::new(
            AddressingModel::PhysicalStorageBuffer64,
            MemoryModel::GLSL450,
            &needs,
        )
    }

    fn types<const N: usize>(&mut self, types: [Type; N]) -> [Id; N] {
        types.map(|ty| self.module.ty(ty))
    }

    fn op(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let (result, instruction) = self.module.instruction(op, ty, operands);
        self.body.push(instruction);
        result
    }

    fn effect(&mut self, op: Op, operands: &[u32]) {
        self.body.push(Instruction::new(op, operands));
    }

    /// Some pointer to `pointee`.
    fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        let [ty, long] = self.types([Type::Pointer(class, pointee), Type::Int(64)]);
        match class {
            Function => {
                let (result, it) = self.module.instruction(Op::Variable, ty, &[class as u32]);
                self.variables.push(it);
                result
            }
            Workgroup | CrossWorkgroup => self.module.global(Op::Variable, ty, &[class as u32]),
            _ => {
                let address = self.module.constant(long, 4096);
                self.op(Op::ConvertUToPtr, ty, &[address])
            }
        }
    }

    /// Ends the function, and starts the next.
    fn define(&mut self, id: Id, parameters: &[Id]) {
        let mut body = vec![Instruction::label(self.module.id())];
        body.extend(self.variables.drain(..).chain(self.body.drain(..)));
        body.push(Instruction::new(Op::Return, &[]));
        let void = self.module.ty(Type::Void);
        self.module.define(id, void, parameters, body);
    }

    fn finish(mut self) -> Module {
        let id = self.module.id();
        self.define(id, &[]);
        self.module
    }

    fn assert_repaired(self, expected: &[Op]) -> Result<()> {
        let mut module = self.finish();
        assert_ne!(is_valid(&module)?, Some(true), "there is nothing to repair");
        legalise(&mut module)?;
        assert_ne!(is_valid(&module)?, Some(false));
        let words = module.clone().assemble();
        let ops = instructions(&words).map(|it| it.0);
        let code: Vec<_> = ops.skip_while(|&op| op != Op::Function).collect();
        assert!(
            code.windows(expected.len()).any(|it| it == expected),
            "{code:?}"
        );
        legalise(&mut module)?;
        assert_eq!(module.assemble(), words, "a legal module was changed");
        Ok(())
    }
}

fn is_valid(module: &Module) -> Result<Option<bool>> {
    let Some(validator) = vulkan::validator() else {
        return Ok(None);
    };
    let (sandbox, words) = (Sandbox::new()?, module.clone().assemble());
    let bytes: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    sandbox.write("module.spv", bytes)?;
    let outcome = sandbox.command(validator).arg("module.spv").run()?;
    eprint!("{}", outcome.stderr);
    Ok(Some(outcome.status.success()))
}

const NUMBERS: [Type; 3] = [Type::Int(32), Type::Float(32), Type::Int(64)];

#[test]
fn an_access_to_physical_memory_casts_its_pointer() -> Result<()> {
    let mut it = Builder::shader();
    let [word, float, long] = it.types(NUMBERS);
    let pointer = it.pointer(StorageClass::PhysicalStorageBuffer, long);
    let value = it.op(Op::Load, float, &[pointer]);
    it.effect(Op::Store, &[pointer, value]);
    let [scope, zero] = [Scope::Device as u32, 0].map(|number| it.module.word(number));
    it.op(Op::AtomicIAdd, word, &[pointer, scope, zero, zero]);
    let cast = Op::Bitcast;
    it.assert_repaired(&[cast, Op::Load, cast, Op::Store, cast, Op::AtomicIAdd])
}

#[test]
fn an_access_to_logical_memory_descends_and_casts_its_value() -> Result<()> {
    let mut it = Builder::shader();
    let [word, float, _] = it.types(NUMBERS);
    let words = it.module.ty(Type::Array(word, 4));
    let record = it.module.ty(Type::Struct(vec![words, float]));
    let pointer = it.pointer(Function, record);
    let value = it.op(Op::Load, float, &[pointer]);
    it.effect(Op::Store, &[pointer, value]);
    let (chain, cast) = (Op::AccessChain, Op::Bitcast);
    it.assert_repaired(&[chain, Op::Load, cast, chain, cast, Op::Store])
}

#[test]
fn a_wide_value_spans_the_words_of_a_logical_array() -> Result<()> {
    let mut it = Builder::shader();
    let [word, _, long] = it.types(NUMBERS);
    let words = it.module.ty(Type::Array(word, 2));
    let pointer = it.pointer(Workgroup, words);
    let value = it.op(Op::Load, long, &[pointer]);
    it.effect(Op::Store, &[pointer, value]);
    it.assert_repaired(&[Op::Load, Op::AccessChain, Op::Load, Op::CompositeConstruct])
}

#[test]
fn what_no_cast_can_repair_is_an_error() {
    let mut it = Builder::shader();
    let [word, _, long] = it.types(NUMBERS);
    let pointer = it.pointer(Function, word);
    it.op(Op::Load, long, &[pointer]);
    let Err(IllegalOperand { op, operand, .. }) = legalise(&mut it.finish()) else {
        panic!("a word was read as two");
    };
    assert_eq!((op, operand), (Op::Load, pointer));
}

#[test]
fn a_call_before_the_definition_gets_its_arguments_cast() -> Result<()> {
    let mut it = Builder::opencl();
    let [word, float, _] = it.types(NUMBERS);
    let [void, wanted] = it.types([Type::Void, Type::Pointer(CrossWorkgroup, float)]);
    let (caller, callee) = (it.module.id(), it.module.id());
    let argument = it.pointer(CrossWorkgroup, word);
    it.op(Op::FunctionCall, void, &[callee, argument]);
    it.define(caller, &[]);
    let parameter = it.module.value(wanted);
    it.define(callee, &[parameter]);
    it.assert_repaired(&[Op::Bitcast, Op::FunctionCall])
}

#[test]
fn a_step_or_a_cast_to_generic_keeps_the_pointee() -> Result<()> {
    for (op, class) in [
        (Op::PtrAccessChain, CrossWorkgroup),
        (Op::PtrCastToGeneric, Generic),
    ] {
        let mut it = Builder::opencl();
        let [word, float, _] = it.types(NUMBERS);
        let result = it.module.ty(Type::Pointer(class, float));
        let mut operands = vec![it.pointer(CrossWorkgroup, word)];
        operands.extend((op == Op::PtrAccessChain).then(|| it.module.word(1)));
        it.op(op, result, &operands);
        it.assert_repaired(&[Op::Bitcast, op])?;
    }
    Ok(())
}

#[test]
fn booleans_get_logical_operations_and_a_null_constant() -> Result<()> {
    let mut it = Builder::shader();
    let boolean = it.module.ty(Type::Bool);
    let operands = [0, 1].map(|bits| it.module.constant(boolean, bits));
    for op in [Op::BitwiseOr, Op::BitwiseAnd, Op::BitwiseXor] {
        it.op(op, boolean, &operands);
    }
    it.assert_repaired(&[Op::LogicalOr, Op::LogicalAnd, Op::LogicalNotEqual])
}

#[test]
fn a_group_copy_unwraps_its_structures_and_its_wait_points_to_events() -> Result<()> {
    let mut it = Builder::opencl();
    let [word, float, long] = it.types(NUMBERS);
    let [wrapped, event] = it.types([Type::Struct(vec![float]), Type::Event]);
    let [to, from] = [Workgroup, CrossWorkgroup].map(|class| it.pointer(class, wrapped));
    let [scope, one] = [Scope::Workgroup as u32, 1].map(|number| it.module.word(number));
    let (count, none) = (it.module.constant(long, 1), it.module.constant(event, 0));
    it.op(
        Op::GroupAsyncCopy,
        event,
        &[scope, to, from, count, count, none],
    );
    let events = it.pointer(Generic, word);
    it.effect(Op::GroupWaitEvents, &[scope, one, events]);
    let (cast, copy) = (Op::Bitcast, Op::GroupAsyncCopy);
    it.assert_repaired(&[
        cast,
        cast,
        copy,
        Op::ConvertUToPtr,
        cast,
        Op::GroupWaitEvents,
    ])
}
