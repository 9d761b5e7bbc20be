//! Writes the instructions of SPIR-V functions.
//!
//! The methods take `&self`, so that calls can nest as the expressions that they make do.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{GlslStd450Op, LoopControl, Op, StorageClass};

use crate::launch::Feature;
use crate::module::{Id, Instruction, Module, Type};

pub struct Code {
    module: RefCell<Module>,
    body: RefCell<Body>,
    features: RefCell<BTreeSet<Feature>>,
    glsl: Id,
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    variables: Vec<Instruction>,
    instructions: Vec<Instruction>,
    /// Stores that go right after the definitions of these values.
    saves: FxHashMap<Id, Instruction>,
    /// The current block, unless it has ended.
    block: Option<Id>,
    /// The merge blocks of the open loops.
    exits: Vec<Id>,
}

impl Code {
    pub fn new(mut module: Module) -> Self {
        Self {
            glsl: module.import("GLSL.std.450"),
            module: RefCell::new(module),
            body: RefCell::default(),
            features: RefCell::default(),
        }
    }

    pub fn finish(self) -> (Module, Vec<Feature>) {
        let features = Vec::from_iter(self.features.into_inner());
        (self.module.into_inner(), features)
    }

    pub fn module(&self) -> RefMut<'_, Module> {
        self.module.borrow_mut()
    }

    pub fn need(&self, feature: Feature) {
        self.features.borrow_mut().insert(feature);
        self.module().require(feature.capability());
    }

    pub fn ty(&self, ty: Type) -> Id {
        match ty {
            Type::Int(8) => self.need(Feature::Storage8),
            Type::Int(16) => self.need(Feature::Storage16),
            Type::Float(64) => self.need(Feature::Float64),
            _ => {}
        }
        self.module().ty(ty)
    }

    pub fn int_type(&self, bits: u32) -> Id {
        self.ty(Type::Int(bits))
    }

    pub fn type_of(&self, value: Id) -> Id {
        self.module().type_of(value).expect("it is a value")
    }

    pub fn describe(&self, value: Id) -> Type {
        let ty = self.type_of(value);
        self.module().describe(ty).expect("it is a type").clone()
    }

    /// The width of a number.
    pub fn bits(&self, value: Id) -> u32 {
        match self.describe(value) {
            Type::Int(bits) | Type::Float(bits) => bits,
            other => unreachable!("{other:?} is no number"),
        }
    }

    pub fn word(&self, value: u32) -> Id {
        self.module().word(value)
    }

    pub fn long(&self, value: u64) -> Id {
        self.constant(self.int_type(64), value)
    }

    pub fn constant(&self, ty: Id, bits: u64) -> Id {
        self.module().constant(ty, bits)
    }

    /// An integer of the same type as `model`, from the low bits of `value`.
    pub fn like(&self, model: Id, value: u64) -> Id {
        let bits = value & (u64::MAX >> (64 - self.bits(model)));
        self.constant(self.type_of(model), bits)
    }

    pub fn op(&self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let (result, instruction) = self.module().instruction(op, ty, operands);
        self.body.borrow_mut().instructions.push(instruction);
        result
    }

    /// An instruction with no result.
    pub fn effect(&self, op: Op, operands: &[u32]) {
        let instruction = Instruction::new(op, operands);
        self.body.borrow_mut().instructions.push(instruction);
    }

    pub fn unary(&self, op: Op, a: Id) -> Id {
        self.op(op, self.type_of(a), &[a])
    }

    pub fn binary(&self, op: Op, a: Id, b: Id) -> Id {
        self.op(op, self.type_of(a), &[a, b])
    }

    pub fn with_constant(&self, op: Op, a: Id, b: u64) -> Id {
        self.binary(op, a, self.like(a, b))
    }

    pub fn compare(&self, op: Op, a: Id, b: Id) -> Id {
        self.op(op, self.ty(Type::Bool), &[a, b])
    }

    pub fn equals(&self, a: Id, b: u64) -> Id {
        self.compare(Op::IEqual, a, self.like(a, b))
    }

    pub fn select(&self, condition: Id, a: Id, b: Id) -> Id {
        self.op(Op::Select, self.type_of(a), &[condition, a, b])
    }

    pub fn glsl(&self, op: GlslStd450Op, args: &[Id]) -> Id {
        let operands = [&[self.glsl, op as u32], args].concat();
        self.op(Op::ExtInst, self.type_of(args[0]), &operands)
    }

    /// Truncates an integer, or extends it with zeros.
    pub fn resize(&self, value: Id, bits: u32) -> Id {
        match self.bits(value) == bits {
            true => value,
            false => self.op(Op::UConvert, self.int_type(bits), &[value]),
        }
    }

    pub fn bitcast(&self, value: Id, ty: Id) -> Id {
        match self.type_of(value) == ty {
            true => value,
            false => self.op(Op::Bitcast, ty, &[value]),
        }
    }

    /// The bits of a number, as an integer.
    pub fn as_int(&self, value: Id) -> Id {
        self.bitcast(value, self.int_type(self.bits(value)))
    }

    /// The low and the high word of a 64-bit integer.
    pub fn split(&self, value: Id) -> [Id; 2] {
        let high = self.with_constant(Op::ShiftRightLogical, value, 32);
        [value, high].map(|half| self.resize(half, 32))
    }

    pub fn join(&self, [low, high]: [Id; 2]) -> Id {
        let high = self.with_constant(Op::ShiftLeftLogical, self.resize(high, 64), 32);
        self.binary(Op::BitwiseOr, self.resize(low, 64), high)
    }

    /// A variable of the current function.
    pub fn variable(&self, ty: Id) -> Id {
        let class = StorageClass::Function;
        let pointer = self.ty(Type::Pointer(class, ty));
        let (variable, instruction) =
            (self.module()).instruction(Op::Variable, pointer, &[class as u32]);
        self.body.borrow_mut().variables.push(instruction);
        variable
    }

    pub fn variable_from(&self, value: Id) -> Id {
        let variable = self.variable(self.type_of(value));
        self.set(variable, value);
        variable
    }

    /// A variable that takes `value` where that is defined, which is somewhere behind.
    pub fn save(&self, value: Id) -> Id {
        let variable = self.variable(self.type_of(value));
        let store = Instruction::new(Op::Store, &[variable, value]);
        self.body.borrow_mut().saves.insert(value, store);
        variable
    }

    pub fn get(&self, pointer: Id) -> Id {
        let Type::Pointer(_, pointee) = self.describe(pointer) else {
            unreachable!("only a pointer is followed");
        };
        self.op(Op::Load, pointee, &[pointer])
    }

    pub fn set(&self, pointer: Id, value: Id) {
        self.effect(Op::Store, &[pointer, value]);
    }

    /// A pointer to the part `index`, of type `ty`, of what `pointer` points to.
    pub fn element(&self, pointer: Id, ty: Id, index: Id) -> Id {
        let Type::Pointer(class, _) = self.describe(pointer) else {
            unreachable!("only a pointer is followed");
        };
        let ty = self.ty(Type::Pointer(class, ty));
        self.op(Op::AccessChain, ty, &[pointer, index])
    }

    /// A pointer to global memory.
    pub fn pointer(&self, address: Id, pointee: Id) -> Id {
        let ty = self.ty(Type::Pointer(StorageClass::PhysicalStorageBuffer, pointee));
        self.op(Op::ConvertUToPtr, ty, &[address])
    }

    /// Defines a function whose `body` gives its result, if it has one. This may be done in the
    /// middle of another function.
    pub fn function(&self, parameters: &[Id], body: impl FnOnce(&[Id]) -> Option<Id>) -> Id {
        let suspended = self.body.take();
        let parameters = Vec::from_iter(parameters.iter().map(|&ty| self.module().value(ty)));
        let entry = self.label();
        self.body.borrow_mut().block = Some(entry);
        let result = body(&parameters);
        match result {
            Some(result) => self.effect(Op::ReturnValue, &[result]),
            None => self.effect(Op::Return, &[]),
        }
        let mut body = self.body.replace(suspended);
        let mut instructions = vec![Instruction::label(entry)];
        instructions.append(&mut body.variables);
        for instruction in body.instructions {
            let save = instruction.result.and_then(|it| body.saves.remove(&it));
            instructions.push(instruction);
            instructions.extend(save);
        }
        let ty = result.map_or_else(|| self.ty(Type::Void), |it| self.type_of(it));
        let id = self.label();
        self.module().define(id, ty, &parameters, instructions);
        id
    }

    fn label(&self) -> Id {
        self.module().id()
    }

    fn begin(&self, label: Id) {
        let mut body = self.body.borrow_mut();
        body.instructions.push(Instruction::label(label));
        body.block = Some(label);
    }

    /// Ends the current block, unless it has ended.
    fn branch(&self, target: Id) {
        if self.body.borrow_mut().block.take().is_some() {
            self.effect(Op::Branch, &[target]);
        }
    }

    /// `arm` is called with `true` to write the code for a condition that holds, then with `false`.
    pub fn if_else(&self, condition: Id, mut arm: impl FnMut(bool)) {
        let [taken, other, merge] = [(); 3].map(|()| self.label());
        self.effect(Op::SelectionMerge, &[merge, 0]);
        self.effect(Op::BranchConditional, &[condition, taken, other]);
        for (label, holds) in [(taken, true), (other, false)] {
            self.begin(label);
            arm(holds);
            self.branch(merge);
        }
        self.begin(merge);
    }

    pub fn when(&self, condition: Id, mut body: impl FnMut()) {
        self.if_else(condition, |holds| _ = holds.then(&mut body));
    }

    /// As [`Self::if_else`], for arms that may each give a value.
    pub fn choose(&self, condition: Id, mut arm: impl FnMut(bool) -> Option<Id>) -> Option<Id> {
        let mut sources = Vec::new();
        self.if_else(condition, |holds| {
            if let Some(value) = arm(holds) {
                sources.extend([value, self.body.borrow().block.expect("the arm goes on")]);
            }
        });
        Some(self.op(Op::Phi, self.type_of(*sources.first()?), &sources))
    }

    /// Each of `cases` is a value and the index of its arm. Arm 0 is the default.
    pub fn switch(&self, value: Id, cases: &[(u32, usize)], mut arm: impl FnMut(usize)) {
        let count = cases.iter().map(|case| case.1).max().unwrap_or(0) + 1;
        let labels = Vec::from_iter((0..count).map(|_| self.label()));
        let merge = self.label();
        let mut operands = vec![value, labels[0]];
        operands.extend(cases.iter().flat_map(|&(case, to)| [case, labels[to]]));
        self.effect(Op::SelectionMerge, &[merge, 0]);
        self.effect(Op::Switch, &operands);
        for (index, label) in labels.into_iter().enumerate() {
            self.begin(label);
            arm(index);
            self.branch(merge);
        }
        self.begin(merge);
    }

    /// Repeats `body` until it leaves.
    pub fn repeat(&self, control: LoopControl, body: impl FnOnce()) {
        let [header, start, latch, merge] = [(); 4].map(|()| self.label());
        self.branch(header);
        self.begin(header);
        self.effect(Op::LoopMerge, &[merge, latch, control.bits()]);
        self.branch(start);
        self.begin(start);
        self.body.borrow_mut().exits.push(merge);
        body();
        self.body.borrow_mut().exits.pop();
        self.branch(latch);
        self.begin(latch);
        self.branch(header);
        self.begin(merge);
    }

    /// Leaves the innermost loop.
    pub fn leave(&self) {
        let exit = *self.body.borrow().exits.last().expect("a loop is open");
        self.branch(exit);
    }

    pub fn leave_if(&self, condition: Id) {
        self.when(condition, || self.leave());
    }

    /// Runs `body` for each word below `end`, which is not 0. Gives how often it ran.
    pub fn count(&self, end: Id, body: impl FnOnce(Id)) -> Id {
        let counter = self.variable_from(self.word(0));
        self.repeat(LoopControl::DONT_UNROLL, || {
            let index = self.get(counter);
            body(index);
            let next = self.with_constant(Op::IAdd, index, 1);
            self.set(counter, next);
            self.leave_if(self.compare(Op::UGreaterThanEqual, next, end));
        });
        self.get(counter)
    }
}
