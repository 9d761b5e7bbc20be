//! The SPIR-V value of each CLIF value.
//!
//! Structuring can put a use outside the construct that holds its definition, which then no longer
//! dominates it. Such a value goes through a variable, as a block's parameters do. Every driver
//! turns those back into SSA values.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{self, Function, Value};
use rustc_hash::FxHashMap;
use spirv::Op;

use super::code::Code;
use crate::module::{Id, Type};

#[derive(Clone, Copy)]
struct Definition {
    id: Id,
    /// The number of the construct that it is in.
    construct: usize,
}

pub struct Values<'a> {
    code: &'a Code,
    function: &'a Function,
    definitions: SecondaryMap<Value, Option<Definition>>,
    /// The construct of each result, which several CLIF values may share.
    constructs: FxHashMap<Id, usize>,
    saved: FxHashMap<Id, Id>,
    parameters: FxHashMap<Value, Id>,
    /// For each construct so far, whether it is still open. The first is the function itself.
    is_open: Vec<bool>,
    current: usize,
}

/// The type that holds a scalar.
pub fn held_type(code: &Code, ty: ir::Type) -> Id {
    match ty.is_float() {
        true => code.ty(Type::Float(ty.bits())),
        false => code.int_type(ty.bits().max(32)),
    }
}

impl<'a> Values<'a> {
    pub fn new(code: &'a Code, function: &'a Function) -> Self {
        Self {
            code,
            function,
            definitions: SecondaryMap::new(),
            constructs: FxHashMap::default(),
            saved: FxHashMap::default(),
            parameters: FxHashMap::default(),
            is_open: vec![true],
            current: 0,
        }
    }

    /// Starts a construct, and gives the enclosing one to [`Self::close`] it with.
    pub fn open(&mut self) -> usize {
        self.is_open.push(true);
        std::mem::replace(&mut self.current, self.is_open.len() - 1)
    }

    pub fn close(&mut self, enclosing: usize) {
        self.is_open[self.current] = false;
        self.current = enclosing;
    }

    pub fn define(&mut self, value: Value, id: Id) {
        let construct = *self.constructs.entry(id).or_insert(self.current);
        self.definitions[value] = Some(Definition { id, construct });
    }

    /// Notes that a constant can be used anywhere.
    pub fn constant(&mut self, id: Id) -> Id {
        self.constructs.insert(id, 0);
        id
    }

    /// The variable through which edges pass a block's parameter.
    pub fn parameter(&mut self, parameter: Value) -> Id {
        let ty = held_type(self.code, self.function.dfg.value_type(parameter));
        *(self.parameters.entry(parameter)).or_insert_with(|| self.code.variable(ty))
    }

    /// A value as it was made: a comparison is a boolean.
    pub fn raw(&mut self, value: Value) -> Id {
        let Definition { id, construct } = self.definitions[value].expect("it is defined first");
        if self.is_open[construct] {
            return id;
        }
        let variable = *self.saved.entry(id).or_insert_with(|| self.code.save(id));
        self.code.get(variable)
    }

    pub fn number(&mut self, value: Value) -> Id {
        let (code, id) = (self.code, self.raw(value));
        match code.describe(id) {
            Type::Bool => code.select(id, code.word(1), code.word(0)),
            _ => id,
        }
    }

    pub fn condition(&mut self, value: Value) -> Id {
        let (code, id) = (self.code, self.raw(value));
        match code.describe(id) {
            Type::Bool => id,
            _ => code.compare(Op::INotEqual, id, code.like(id, 0)),
        }
    }

    pub fn is_boolean(&self, value: Value) -> bool {
        self.definitions[value].is_some_and(|it| self.code.describe(it.id) == Type::Bool)
    }
}
