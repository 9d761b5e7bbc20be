//! `uses_allocators`: the allocators that a target region makes for itself.

use super::clause::Clause;
use crate::ast::directive::device::Allocator;
use crate::ast::{BinaryOp, ExprId, ExprKind, VarId};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::TypeId;

impl Parser<'_> {
    /// `allocator[(traits)], ...` or `[memspace(space)][,][traits(array)]: allocator; ...`
    pub(super) fn uses_allocators_clause(&mut self) -> PResult<Clause> {
        let (mut allocators, mut arrays) = (Vec::new(), Vec::new());
        loop {
            let (mut space, mut traits) = (None, None);
            let has_modifiers = self.has_modifiers();
            while has_modifiers && !self.eat(TokenKind::Colon) {
                match self.one_of("modifier", &[("memspace", true), ("traits", false)])? {
                    true => space = Some(self.in_parentheses(Self::assignment_expression)?),
                    false => traits = Some(self.in_parentheses(Self::traits_array)?),
                }
                self.eat(TokenKind::Comma);
            }
            let name = self.identifier()?;
            if self.at(TokenKind::LParen) {
                traits = Some(self.in_parentheses(Self::traits_array)?);
            }
            let allocator = self.sema.identifier(name.symbol, name.loc);
            let spelling = self.sema.names.name(name.symbol).into_owned();
            match self.sema.unit[allocator].kind {
                ExprKind::Var(var) => {
                    allocators.push(self.region_allocator(var, space, traits, name.loc));
                    arrays.extend(traits);
                }
                _ if space.is_some() || traits.is_some() => {
                    let message = format!("the predefined allocator '{spelling}' takes no traits");
                    return Err(self.fail(name.loc, message));
                }
                // The predefined allocators exist in every region.
                _ => {}
            }
            if !self.eat(TokenKind::Comma) && !self.eat(TokenKind::Semicolon) {
                return Ok(Clause::UsesAllocators(allocators, arrays));
            }
        }
    }

    fn traits_array(&mut self) -> PResult<VarId> {
        let name = self.identifier()?;
        let array = self.sema.identifier(name.symbol, name.loc);
        let unit = &self.sema.unit;
        match unit[array].kind {
            ExprKind::Var(var) if unit.types.is_array(unit[var].ty) => Ok(var),
            _ => {
                let spelling = self.sema.names.name(name.symbol).into_owned();
                Err(self.fail(name.loc, format!("'{spelling}' is not an array of traits")))
            }
        }
    }

    fn region_allocator(
        &mut self,
        var: VarId,
        space: Option<ExprId>,
        traits: Option<VarId>,
        loc: Loc,
    ) -> Allocator {
        let zero = self.sema.int(0, TypeId::ULONG, loc);
        let (count, traits) = match traits {
            Some(array) => (
                self.element_count(array, loc),
                self.sema.variable(array, loc),
            ),
            None => (zero, zero),
        };
        let arguments = [
            (space.unwrap_or(zero), TypeId::ULONG),
            (count, TypeId::INT),
            (traits, TypeId::VOID_POINTER),
        ];
        let arguments = arguments.map(|(value, ty)| self.sema.convert(value, ty));
        let made = self.call_routine("omp_init_allocator", TypeId::ULONG, &arguments, loc);
        let handle = self.sema.variable(var, loc);
        let value = self.sema.value(handle);
        Allocator {
            var,
            create: self.sema.assign(handle, made, loc),
            destroy: self.call_routine("omp_destroy_allocator", TypeId::VOID, &[value], loc),
        }
    }

    fn element_count(&mut self, array: VarId, loc: Loc) -> ExprId {
        let ty = self.sema.unit[array].ty;
        let element = self.sema.unit.types.innermost_element(ty);
        let [all, one] = [ty, element].map(|ty| self.sema.size_of(ty, loc));
        self.sema.binary(BinaryOp::Divide, all, one, loc)
    }
}
