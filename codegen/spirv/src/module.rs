//! A SPIR-V module under construction, and its binary form.
//!
//! A [`Module`] interns types and constants, and knows the type of every value, which is what
//! [`legalise`](crate::legalise) needs. Operands are plain words, in the specification's order.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Capability, Decoration, MemoryModel, Op, StorageClass};

/// The number of a type, a value, a label or a function.
pub type Id = u32;

/// SPIR-V 1.5, which is the newest that Vulkan 1.2 takes.
const VERSION: u32 = 0x0001_0500;

/// A type. Integers are unsigned: the operations decide how to read them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// No value.
    Void,
    /// A condition.
    Bool,
    /// An integer of so many bits.
    Int(u32),
    /// A float of so many bits.
    Float(u32),
    /// A component type, and how many components there are.
    Vector(Id, u32),
    /// An element type, and how many elements there are.
    Array(Id, u32),
    /// The types of the members.
    Struct(Vec<Id>),
    /// Where it points, and to what.
    Pointer(StorageClass, Id),
    /// The types of the result and of the parameters.
    Function(Id, Vec<Id>),
    /// OpenCL's `event_t`.
    Event,
}

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// What it does.
    pub op: Op,
    /// The type of its result, if it has one.
    pub ty: Option<Id>,
    /// What it defines.
    pub result: Option<Id>,
    /// The words that follow.
    pub operands: Vec<u32>,
}

impl Instruction {
    /// An instruction that defines nothing.
    pub fn new(op: Op, operands: &[u32]) -> Self {
        Self {
            op,
            ty: None,
            result: None,
            operands: operands.to_vec(),
        }
    }

    /// The start of the block `label`.
    pub fn label(label: Id) -> Self {
        Self {
            result: Some(label),
            ..Self::new(Op::Label, &[])
        }
    }

    fn write(&self, words: &mut Vec<u32>) {
        let start = words.len();
        words.push(0);
        words.extend(self.ty.iter().chain(&self.result).chain(&self.operands));
        let count = u16::try_from(words.len() - start).expect("an instruction fits its count");
        words[start] = u32::from(count) << 16 | self.op as u32;
    }
}

/// A function's definition.
#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub id: Id,
    pub result_type: Id,
    pub parameters: Vec<Id>,
    pub body: Vec<Instruction>,
}

/// A module under construction.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) addressing: AddressingModel,
    memory: MemoryModel,
    capabilities: BTreeSet<u32>,
    imports: Vec<Instruction>,
    entry_points: Vec<Instruction>,
    modes: Vec<Instruction>,
    decorations: Vec<Instruction>,
    /// Types, constants and variables, each after what it names.
    pub(crate) globals: Vec<Instruction>,
    pub(crate) functions: Vec<Function>,
    type_ids: FxHashMap<Type, Id>,
    types: FxHashMap<Id, Type>,
    constants: FxHashMap<(Id, u64), Id>,
    /// The type of each value, by its number.
    value_types: Vec<Option<Id>>,
}

impl Module {
    /// An empty module.
    pub fn new(addressing: AddressingModel, memory: MemoryModel) -> Self {
        Self {
            addressing,
            memory,
            capabilities: BTreeSet::new(),
            imports: Vec::new(),
            entry_points: Vec::new(),
            modes: Vec::new(),
            decorations: Vec::new(),
            globals: Vec::new(),
            functions: Vec::new(),
            type_ids: FxHashMap::default(),
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            value_types: vec![None],
        }
    }

    /// A fresh number, for a label or a function.
    pub fn id(&mut self) -> Id {
        self.value_types.push(None);
        self.value_types.len() as Id - 1
    }

    /// A fresh number for a value of type `ty`, such as a parameter.
    pub fn value(&mut self, ty: Id) -> Id {
        self.value_types.push(Some(ty));
        self.value_types.len() as Id - 1
    }

    /// An instruction with a fresh result of type `ty`, for the caller to put in a function.
    pub fn instruction(&mut self, op: Op, ty: Id, operands: &[u32]) -> (Id, Instruction) {
        let result = self.value(ty);
        let instruction = Instruction {
            ty: Some(ty),
            result: Some(result),
            ..Instruction::new(op, operands)
        };
        (result, instruction)
    }

    /// Adds a variable or a constant outside any function.
    pub fn global(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let (result, instruction) = self.instruction(op, ty, operands);
        self.globals.push(instruction);
        result
    }

    /// The number of a type.
    pub fn ty(&mut self, ty: Type) -> Id {
        if let Some(&id) = self.type_ids.get(&ty) {
            return id;
        }
        let (op, operands) = match &ty {
            Type::Void => (Op::TypeVoid, vec![]),
            Type::Bool => (Op::TypeBool, vec![]),
            Type::Event => (Op::TypeEvent, vec![]),
            &Type::Int(bits) => (Op::TypeInt, vec![bits, 0]),
            &Type::Float(bits) => (Op::TypeFloat, vec![bits]),
            &Type::Vector(component, count) => (Op::TypeVector, vec![component, count]),
            &Type::Array(element, count) => (Op::TypeArray, vec![element, self.word(count)]),
            Type::Struct(members) => (Op::TypeStruct, members.clone()),
            &Type::Pointer(class, pointee) => (Op::TypePointer, vec![class as u32, pointee]),
            Type::Function(result, rest) => (Op::TypeFunction, [&[*result], &rest[..]].concat()),
        };
        let id = self.id();
        self.globals.push(Instruction {
            result: Some(id),
            ..Instruction::new(op, &operands)
        });
        self.types.insert(id, ty.clone());
        self.type_ids.insert(ty, id);
        id
    }

    /// What the type numbered `ty` is.
    pub fn describe(&self, ty: Id) -> Option<&Type> {
        self.types.get(&ty)
    }

    /// The type of a value.
    pub fn type_of(&self, value: Id) -> Option<Id> {
        *self.value_types.get(value as usize)?
    }

    /// The constant of type `ty` that has these bits. Zero may be of any type, for
    /// [`legalise`](crate::legalise) to respell.
    pub fn constant(&mut self, ty: Id, bits: u64) -> Id {
        if let Some(&id) = self.constants.get(&(ty, bits)) {
            return id;
        }
        let words = [bits as u32, (bits >> 32) as u32];
        let id = match self.describe(ty) {
            Some(Type::Bool) if bits != 0 => self.global(Op::ConstantTrue, ty, &[]),
            Some(Type::Int(64) | Type::Float(64)) => self.global(Op::Constant, ty, &words),
            _ => self.global(Op::Constant, ty, &words[..1]),
        };
        self.constants.insert((ty, bits), id);
        id
    }

    /// A constant 32-bit integer.
    pub fn word(&mut self, value: u32) -> Id {
        let ty = self.ty(Type::Int(32));
        self.constant(ty, value.into())
    }

    /// Declares that the module needs `capability`.
    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability as u32);
    }

    /// Whether `capability` has been declared.
    pub fn requires(&self, capability: Capability) -> bool {
        self.capabilities.contains(&(capability as u32))
    }

    /// Imports a set of extended instructions.
    pub fn import(&mut self, name: &str) -> Id {
        let id = self.id();
        self.imports.push(Instruction {
            result: Some(id),
            ..Instruction::new(Op::ExtInstImport, &string(name))
        });
        id
    }

    /// Decorates a type or a value.
    pub fn decorate(&mut self, target: Id, decoration: Decoration, values: &[u32]) {
        let operands = [&[target, decoration as u32], values].concat();
        self.decorations
            .push(Instruction::new(Op::Decorate, &operands));
    }

    /// Decorates a member of a structure.
    pub fn decorate_member(&mut self, ty: Id, member: u32, decoration: Decoration, values: &[u32]) {
        let operands = [&[ty, member, decoration as u32], values].concat();
        self.decorations
            .push(Instruction::new(Op::MemberDecorate, &operands));
    }

    /// Defines the function `id`. Its `parameters` come from [`Self::value`], and its `body` starts
    /// with a label. Calls to it may have been made already.
    pub fn define(&mut self, id: Id, result_type: Id, parameters: &[Id], body: Vec<Instruction>) {
        self.functions.push(Function {
            id,
            result_type,
            parameters: parameters.to_vec(),
            body,
        });
    }

    /// Makes `function` an entry point, whose interface is every variable declared so far.
    pub fn entry_point(&mut self, model: spirv::ExecutionModel, function: Id, name: &str) {
        let variables = self.globals.iter().filter(|it| it.op == Op::Variable);
        let mut operands = vec![model as u32, function];
        operands.extend(string(name));
        operands.extend(variables.filter_map(|it| it.result));
        self.entry_points
            .push(Instruction::new(Op::EntryPoint, &operands));
    }

    /// Sets an execution mode of an entry point.
    pub fn execution_mode(&mut self, function: Id, mode: spirv::ExecutionMode, values: &[u32]) {
        let operands = [&[function, mode as u32], values].concat();
        self.modes
            .push(Instruction::new(Op::ExecutionMode, &operands));
    }

    /// The binary form.
    pub fn assemble(mut self) -> Vec<u32> {
        let mut code = Vec::new();
        for function in std::mem::take(&mut self.functions) {
            self.write_function(&function, &mut code);
        }
        let bound = self.value_types.len() as u32;
        let mut words = vec![spirv::MAGIC_NUMBER, VERSION, 0, bound, 0];
        for &capability in &self.capabilities {
            Instruction::new(Op::Capability, &[capability]).write(&mut words);
        }
        let models = [self.addressing as u32, self.memory as u32];
        let sections = [
            self.imports,
            vec![Instruction::new(Op::MemoryModel, &models)],
            self.entry_points,
            self.modes,
            self.decorations,
            self.globals,
        ];
        for instruction in sections.iter().flatten() {
            instruction.write(&mut words);
        }
        words.extend(code);
        words
    }

    fn write_function(&mut self, function: &Function, words: &mut Vec<u32>) {
        let parameters = function.parameters.iter();
        let types = parameters.filter_map(|&it| self.type_of(it)).collect();
        let ty = self.ty(Type::Function(function.result_type, types));
        let header = Instruction {
            ty: Some(function.result_type),
            result: Some(function.id),
            ..Instruction::new(Op::Function, &[0, ty])
        };
        header.write(words);
        for &parameter in &function.parameters {
            let declaration = Instruction {
                ty: self.type_of(parameter),
                result: Some(parameter),
                ..Instruction::new(Op::FunctionParameter, &[])
            };
            declaration.write(words);
        }
        for instruction in &function.body {
            instruction.write(words);
        }
        Instruction::new(Op::FunctionEnd, &[]).write(words);
    }
}

/// A literal string: its bytes and a NUL, padded to whole words.
fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 4 * 4 + 4, 0);
    let (words, _) = bytes.as_chunks();
    words.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
