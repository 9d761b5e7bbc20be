//! Checks on what the host passes in, so that a wrong operand is an error and not wrong code.

use std::cmp::Ordering;
use std::fmt::Display;

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use cranelift_frontend::Variable;
use cranelift_module::{DataId, FuncId};

use super::Emitter;
use super::ir::POINTER;
use crate::Error;
use crate::error::Result;

impl Emitter<'_, '_> {
    pub(crate) fn bad_operand(&self, operand: &'static str, expected: impl Display) -> Error {
        Error::Operand {
            construct: self.construct,
            operand,
            expected: expected.to_string(),
        }
    }

    pub(crate) fn misplaced(&self, needs: &'static str) -> Error {
        let construct = self.construct;
        Error::Misplaced { construct, needs }
    }

    /// Fails if the construct has the clauses that `problem` describes.
    pub(crate) fn forbid(&self, is_present: bool, problem: &'static str) -> Result<()> {
        let construct = self.construct;
        if is_present {
            return Err(Error::Clauses { construct, problem });
        }
        Ok(())
    }

    pub(crate) fn type_of(&self, value: Value, operand: &'static str) -> Result<Type> {
        let dfg = &self.builder.func.dfg;
        let is_parents = value.index() < self.state.foreign_values;
        if is_parents || !dfg.value_is_valid(value) {
            return Err(self.bad_operand(operand, "a value of this function"));
        }
        Ok(dfg.value_type(value))
    }

    pub(crate) fn expect(&self, value: Value, ty: Type, operand: &'static str) -> Result<()> {
        if self.type_of(value, operand)? != ty {
            return Err(self.bad_operand(operand, format_args!("an {ty}")));
        }
        Ok(())
    }

    pub(super) fn expect_variable(
        &mut self,
        variable: Variable,
        ty: Type,
        operand: &'static str,
    ) -> Result<()> {
        match self.builder.try_use_var(variable) {
            Ok(value) => self.expect(value, ty, operand),
            Err(_) => Err(self.bad_operand(operand, "a variable of this function")),
        }
    }

    /// Checks an address, and the number of elements there if that is given.
    pub(super) fn expect_storage(
        &self,
        address: Value,
        count: Option<Value>,
        operand: &'static str,
    ) -> Result<()> {
        self.expect(address, POINTER, operand)?;
        count.map_or(Ok(()), |count| self.expect(count, I64, "element count"))
    }

    pub(crate) fn integer_type(&self, value: Value, operand: &'static str) -> Result<Type> {
        let ty = self.type_of(value, operand)?;
        if !ty.is_int() {
            return Err(self.bad_operand(operand, "an integer"));
        }
        Ok(ty)
    }

    /// Converts a signed integer of any width to `ty`.
    pub(crate) fn integer(&mut self, value: Value, ty: Type, name: &'static str) -> Result<Value> {
        Ok(
            match self.integer_type(value, name)?.bits().cmp(&ty.bits()) {
                Ordering::Less => self.ins().sextend(ty, value),
                Ordering::Equal => value,
                Ordering::Greater => self.ins().ireduce(ty, value),
            },
        )
    }

    /// As `integer`, for a clause that may be absent.
    pub(crate) fn clause(
        &mut self,
        value: Option<Value>,
        ty: Type,
        name: &'static str,
    ) -> Result<Option<Value>> {
        value.map(|value| self.integer(value, ty, name)).transpose()
    }

    pub(crate) fn expect_condition(&self, condition: Option<Value>) -> Result<()> {
        condition.map_or(Ok(()), |value| {
            self.integer_type(value, "condition").map(drop)
        })
    }

    /// Checks that `function`, if there is one, takes `count` addresses and nothing else.
    pub(crate) fn expect_callback(
        &self,
        function: Option<FuncId>,
        count: usize,
        operand: &'static str,
    ) -> Result<()> {
        let Some(function) = function else {
            return Ok(());
        };
        let declarations = self.module.declarations();
        let is_declared = function.as_u32() < declarations.get_functions().size_hint().0 as u32;
        if is_declared {
            let parameters = &declarations.get_function_decl(function).signature.params;
            if parameters.len() == count && parameters.iter().all(|p| p.value_type == POINTER) {
                return Ok(());
            }
        }
        let parameters = vec!["address"; count].join(", ");
        let expected = format_args!("a function of this module that takes ({parameters})");
        Err(self.bad_operand(operand, expected))
    }

    pub(crate) fn expect_data(&self, data: DataId, operand: &'static str) -> Result<()> {
        let declarations = self.module.declarations();
        let is_declared = data.as_u32() < declarations.get_data_objects().size_hint().0 as u32;
        if !is_declared || declarations.get_data_decl(data).tls {
            return Err(self.bad_operand(operand, "an ordinary data object of this module"));
        }
        Ok(())
    }
}
