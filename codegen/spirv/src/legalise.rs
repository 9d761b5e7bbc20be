//! Repairs the types of a module that was built as if pointers had no pointee.
//!
//! The rules are those of LLVM's `SPIRVISelLowering.cpp`. A pointer is repaired with `OpBitcast`,
//! which keeps its storage class. Logical addressing forbids that cast, so there an access chain
//! descends to the first member, and the value is cast instead.

use rustc_hash::FxHashMap;
use spirv::{AddressingModel, MemoryAccess, Op, StorageClass};

use crate::module::{Id, Instruction, Module, Type};

/// An operand that no cast can make legal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Op{op:?} needs another type than %{operand} has, and no cast can give it")]
#[non_exhaustive]
pub struct IllegalOperand {
    /// The instruction that uses it.
    pub op: Op,
    /// The operand.
    pub operand: Id,
}

/// Makes the types of `module` agree. A module that is legal already is left as it is.
///
/// | Instruction | Rule |
/// |---|---|
/// | A load, a store, an atomic | The pointer points to the type of the value. |
/// | A cast to or from generic; a pointer step with no index | The base has the result's pointee. |
/// | A call, also of a function that is defined later | Pointers have their parameters' types. |
/// | Bitwise or, and, xor and not of booleans | They become the logical operations. |
/// | A group copy | Neither pointer points to a structure of one scalar or vector. |
/// | A group wait | The pointer points to events. |
/// | An integer zero of another type | It becomes `OpConstantNull`. |
/// | An access to a physical storage buffer | It states an alignment, by default its scalar's. |
///
/// After an error the module is of no further use.
pub fn legalise(module: &mut Module) -> Result<(), IllegalOperand> {
    respell_zeros(module);
    let mut functions = std::mem::take(&mut module.functions);
    let parameters = functions.iter().map(|it| (it.id, it.parameters.clone()));
    let mut repair = Repair {
        parameters: parameters.collect(),
        module,
        output: Vec::new(),
    };
    for function in &mut functions {
        for instruction in std::mem::take(&mut function.body) {
            let op = instruction.op;
            let repaired = repair.instruction(instruction);
            repaired.map_err(|operand| IllegalOperand { op, operand })?;
        }
        function.body = std::mem::take(&mut repair.output);
    }
    module.functions = functions;
    Ok(())
}

fn respell_zeros(module: &mut Module) {
    let mut globals = std::mem::take(&mut module.globals);
    for constant in globals.iter_mut().filter(|it| it.op == Op::Constant) {
        let ty = constant.ty.and_then(|ty| module.describe(ty));
        if !matches!(ty, Some(Type::Int(_))) && constant.operands.iter().all(|&word| word == 0) {
            constant.op = Op::ConstantNull;
            constant.operands.clear();
        }
    }
    module.globals = globals;
}

/// The error is the operand at fault.
type Repaired<T = ()> = Result<T, Id>;

struct Repair<'a> {
    module: &'a mut Module,
    parameters: FxHashMap<Id, Vec<Id>>,
    output: Vec<Instruction>,
}

impl Repair<'_> {
    fn instruction(&mut self, mut instruction: Instruction) -> Repaired {
        let operands = &mut instruction.operands;
        match (instruction.op, instruction.ty) {
            (Op::Load | Op::AtomicLoad | Op::AtomicExchange, Some(ty)) => {
                return self.access(instruction, ty);
            }
            (Op::Store | Op::AtomicStore, _) => {
                let value = operands[stored_position(instruction.op).expect("a store stores")];
                let ty = self.module.type_of(value).ok_or(value)?;
                return self.access(instruction, ty);
            }
            (op, Some(ty)) if is_atomic_arithmetic(op) => {
                let (pointer, pointee) = self.retype(operands[0], ty)?;
                if pointee != ty {
                    return Err(operands[0]);
                }
                operands[0] = pointer;
            }
            (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, _) if operands.len() > 2 => {}
            (
                Op::PtrAccessChain
                | Op::InBoundsPtrAccessChain
                | Op::PtrCastToGeneric
                | Op::GenericCastToPtr
                | Op::GenericCastToPtrExplicit,
                Some(ty),
            ) => {
                let (_, wanted) = self.pointer_type(ty).ok_or(operands[0])?;
                let (base, pointee) = self.retype(operands[0], wanted)?;
                if pointee != wanted {
                    return Err(operands[0]);
                }
                operands[0] = base;
            }
            (Op::FunctionCall, _) => {
                let parameters = self.parameters.get(&operands[0]).ok_or(operands[0])?;
                for (argument, parameter) in operands[1..].iter_mut().zip(parameters.clone()) {
                    let ty = self.module.type_of(parameter);
                    if let Some((_, wanted)) = ty.and_then(|ty| self.pointer_type(ty)) {
                        *argument = self.cast(*argument, wanted)?;
                    }
                }
            }
            (Op::GroupAsyncCopy, _) => {
                for pointer in &mut operands[1..3] {
                    let (_, pointee) = self.target(*pointer)?;
                    if let Some(Type::Struct(members)) = self.module.describe(pointee)
                        && let &[member] = &members[..]
                        && self.bits(member).is_some()
                    {
                        *pointer = self.cast(*pointer, member)?;
                    }
                }
            }
            (Op::GroupWaitEvents, _) => {
                let event = self.module.ty(Type::Event);
                operands[2] = self.cast(operands[2], event)?;
            }
            (op, Some(ty)) if self.scalar(ty) == Some(&Type::Bool) => {
                instruction.op = match op {
                    Op::BitwiseOr => Op::LogicalOr,
                    Op::BitwiseAnd => Op::LogicalAnd,
                    Op::BitwiseXor => Op::LogicalNotEqual,
                    Op::Not => Op::LogicalNot,
                    op => op,
                };
            }
            _ => {}
        }
        self.output.push(instruction);
        Ok(())
    }

    /// Repairs an instruction that only moves a value of type `ty` to or from memory.
    fn access(&mut self, mut instruction: Instruction, ty: Id) -> Repaired {
        let original = instruction.operands[0];
        if let Some((element, count)) = self.spanned_elements(&instruction, ty) {
            self.access_elements(instruction, element, count);
            return Ok(());
        }
        let (pointer, pointee) = self.retype(original, ty)?;
        instruction.operands[0] = pointer;
        if self.target(pointer)?.0 == StorageClass::PhysicalStorageBuffer {
            self.align(&mut instruction, ty);
        }
        if pointee == ty {
            self.output.push(instruction);
            return Ok(());
        }
        if self.bits(ty).is_none() || self.bits(ty) != self.bits(pointee) {
            return Err(original);
        }
        if let Some(position) = stored_position(instruction.op) {
            let value = instruction.operands[position];
            instruction.operands[position] = self.emit(Op::Bitcast, pointee, &[value]);
        }
        if instruction.result.is_some() {
            let loaded = self.emit(instruction.op, pointee, &instruction.operands);
            (instruction.op, instruction.operands) = (Op::Bitcast, vec![loaded]);
        }
        self.output.push(instruction);
        Ok(())
    }

    /// The type and number of the elements that a value covers at the start of a logical array,
    /// if they are several: two words for a `double`.
    fn spanned_elements(&self, instruction: &Instruction, ty: Id) -> Option<(Id, u32)> {
        let (class, pointee) = self.target(instruction.operands[0]).ok()?;
        let &Type::Array(element, length) = self.module.describe(pointee)? else {
            return None;
        };
        let (&Type::Int(bits) | &Type::Float(bits)) = self.module.describe(element)? else {
            return None;
        };
        let count = self.bits(ty).filter(|total| total % bits == 0)? / bits;
        let is_plain = matches!(instruction.op, Op::Load | Op::Store);
        (is_plain && !self.can_cast(class) && (2..=length.min(4)).contains(&count))
            .then_some((element, count))
    }

    fn access_elements(&mut self, mut instruction: Instruction, element: Id, count: u32) {
        let vector = self.module.ty(Type::Vector(element, count));
        let stored = (instruction.op == Op::Store)
            .then(|| self.emit(Op::Bitcast, vector, &instruction.operands[1..2]));
        let mut loaded = Vec::new();
        for index in 0..count {
            let mut operands = instruction.operands.clone();
            operands[0] = self.descend(operands[0], element, &[index]);
            match stored {
                Some(stored) => {
                    operands[1] = self.emit(Op::CompositeExtract, element, &[stored, index]);
                    self.output.push(Instruction::new(Op::Store, &operands));
                }
                None => loaded.push(self.emit(Op::Load, element, &operands)),
            }
        }
        if stored.is_none() {
            let whole = self.emit(Op::CompositeConstruct, vector, &loaded);
            (instruction.op, instruction.operands) = (Op::Bitcast, vec![whole]);
            self.output.push(instruction);
        }
    }

    fn align(&self, instruction: &mut Instruction, ty: Id) {
        let position = match instruction.op {
            Op::Load => 1,
            Op::Store => 2,
            _ => return,
        };
        let operands = &mut instruction.operands;
        operands.resize(operands.len().max(position + 1), 0);
        if operands[position] & MemoryAccess::ALIGNED.bits() == 0 {
            operands[position] |= MemoryAccess::ALIGNED.bits();
            operands.insert(position + 1, self.alignment(ty));
        }
    }

    fn alignment(&self, ty: Id) -> u32 {
        match self.module.describe(ty) {
            Some(&(Type::Int(bits) | Type::Float(bits))) => bits / 8,
            Some(&(Type::Vector(element, _) | Type::Array(element, _))) => self.alignment(element),
            Some(Type::Struct(members)) => {
                (members.iter()).fold(1, |most, &it| most.max(self.alignment(it)))
            }
            _ => 8,
        }
    }

    /// A pointer to the same place that points to `wanted` or, where no cast is allowed, to the
    /// first member that is as near to it as can be. Gives its pointee too.
    fn retype(&mut self, pointer: Id, wanted: Id) -> Repaired<(Id, Id)> {
        let (class, mut pointee) = self.target(pointer)?;
        if self.can_cast(class) {
            return Ok((self.cast(pointer, wanted)?, wanted));
        }
        let mut path = Vec::new();
        while pointee != wanted {
            pointee = match self.module.describe(pointee) {
                Some(Type::Vector(..)) if self.bits(pointee) == self.bits(wanted) => break,
                Some(&(Type::Vector(element, _) | Type::Array(element, _))) => element,
                Some(Type::Struct(members)) => *members.first().ok_or(pointer)?,
                _ => break,
            };
            path.push(0);
        }
        Ok((self.descend(pointer, pointee, &path), pointee))
    }

    fn descend(&mut self, pointer: Id, pointee: Id, path: &[u32]) -> Id {
        let (Ok((class, _)), [_, ..]) = (self.target(pointer), path) else {
            return pointer;
        };
        let ty = self.module.ty(Type::Pointer(class, pointee));
        let mut operands = vec![pointer];
        operands.extend(path.iter().map(|&index| self.module.word(index)));
        self.emit(Op::AccessChain, ty, &operands)
    }

    fn cast(&mut self, pointer: Id, wanted: Id) -> Repaired<Id> {
        let (class, pointee) = self.target(pointer)?;
        if pointee == wanted {
            return Ok(pointer);
        }
        if !self.can_cast(class) {
            return Err(pointer);
        }
        let ty = self.module.ty(Type::Pointer(class, wanted));
        Ok(self.emit(Op::Bitcast, ty, &[pointer]))
    }

    fn can_cast(&self, class: StorageClass) -> bool {
        use AddressingModel::{Physical32, Physical64};
        class == StorageClass::PhysicalStorageBuffer
            || matches!(self.module.addressing, Physical32 | Physical64)
    }

    fn emit(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let (result, instruction) = self.module.instruction(op, ty, operands);
        self.output.push(instruction);
        result
    }

    fn target(&self, pointer: Id) -> Repaired<(StorageClass, Id)> {
        let ty = self.module.type_of(pointer);
        ty.and_then(|ty| self.pointer_type(ty)).ok_or(pointer)
    }

    fn pointer_type(&self, ty: Id) -> Option<(StorageClass, Id)> {
        match *self.module.describe(ty)? {
            Type::Pointer(class, pointee) => Some((class, pointee)),
            _ => None,
        }
    }

    /// The type itself, or that of a vector's components.
    fn scalar(&self, ty: Id) -> Option<&Type> {
        match self.module.describe(ty)? {
            &Type::Vector(component, _) => self.module.describe(component),
            scalar => Some(scalar),
        }
    }

    /// The width of a number or of a vector of numbers.
    fn bits(&self, ty: Id) -> Option<u32> {
        match *self.module.describe(ty)? {
            Type::Int(bits) | Type::Float(bits) => Some(bits),
            Type::Vector(component, count) => Some(self.bits(component)? * count),
            _ => None,
        }
    }
}

/// Which operand is written to memory.
fn stored_position(op: Op) -> Option<usize> {
    match op {
        Op::Store => Some(1),
        Op::AtomicStore | Op::AtomicExchange => Some(3),
        _ => None,
    }
}

fn is_atomic_arithmetic(op: Op) -> bool {
    (Op::AtomicCompareExchange as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(
            op,
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        )
}
