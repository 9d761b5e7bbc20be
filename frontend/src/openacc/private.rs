//! Private copies, made by declaring new variables that hide the old ones.
//!
//! That works whether or not the code turns out to be shared among threads.

use crate::ast::arena::Id;
use crate::ast::{BinaryOp, ExprId, ExprKind, Initializer, StmtId, StmtKind, VarId, Variable};
use crate::openmp::ListItem;
use crate::openmp::offload::Selection;
use crate::parse::{PResult, Parser};
use crate::sema::Entity;
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::{Length, TypeId};

#[derive(Default)]
pub struct Copies {
    pub declarations: Vec<StmtId>,
    /// The copies of whole variables.
    pub variables: Vec<VarId>,
    /// Whether there are also copies of what pointers point to.
    pub has_sections: bool,
}

impl Parser<'_> {
    /// The variable of a private item, and whether the item is a section behind that variable.
    pub(super) fn acc_private_variable(&mut self, item: &ListItem) -> PResult<(VarId, bool)> {
        let path = self.item_path(item)?;
        let is_variable = |&it: &ExprId| matches!(self.sema.unit[it].kind, ExprKind::Var(_));
        let is_behind = !path.pointers.is_empty();
        if path.selection == Selection::Member
            || !path.pointers.iter().all(is_variable)
            || (path.selection == Selection::Elements && item.sections.is_empty())
        {
            let text = self.item_text(item);
            let message = format!("'{text}' is not a variable or a subarray of one");
            return Err(self.fail(item.loc, message));
        }
        Ok((path.root, is_behind))
    }

    /// Declares a copy of each item in the current scope, and fills those behind pointers if asked.
    pub(super) fn acc_declare_copies(
        &mut self,
        items: &[ListItem],
        is_filled: bool,
        copies: &mut Copies,
    ) -> PResult<()> {
        for item in items {
            let (var, is_behind) = self.acc_private_variable(item)?;
            let start = is_behind.then(|| self.acc_section_storage(item, is_filled, copies));
            let copy = self.acc_declare_copy(var, start, item.loc, copies);
            copies.has_sections |= is_behind;
            copies.variables.extend((!is_behind).then_some(copy));
        }
        Ok(())
    }

    /// Before `for (i = ...`, declares the loop's own `i`, unless a `private` clause just has.
    pub(super) fn acc_declare_counter(&mut self, outer: usize, copies: &mut Copies) {
        let name = self.peek_nth(2);
        if name.kind == TokenKind::Identifier
            && self.peek_nth(3).kind == TokenKind::Eq
            && let Some(Entity::Variable(var)) = self.sema.lookup(name.symbol)
            && var.index() < outer
        {
            self.acc_declare_copy(var, None, name.loc, copies);
        }
    }

    fn acc_declare_copy(
        &mut self,
        var: VarId,
        start: Option<ExprId>,
        loc: Loc,
        copies: &mut Copies,
    ) -> VarId {
        let &Variable {
            name, ty, align, ..
        } = &self.sema.unit[var];
        let copy = self.sema.declare_local(name, ty, loc);
        let start = start.map(|it| self.sema.convert(it, ty.unqualified()));
        let variable = &mut self.sema.unit[copy];
        variable.align = align;
        variable.initializer = start.map(Initializer::Value);
        variable.is_referenced = true;
        (copies.declarations).push(self.sema.stmt(StmtKind::Declare(copy), loc));
        copy
    }

    /// Declares an array for `p[lower:length]`, and returns a pointer that indexes it as `p` does.
    fn acc_section_storage(
        &mut self,
        item: &ListItem,
        is_filled: bool,
        copies: &mut Copies,
    ) -> ExprId {
        let (section, loc) = (&item.sections[0], item.loc);
        let sema = &mut self.sema;
        let length = sema.convert(section.length, TypeId::ULONG);
        let length = sema.hidden_local(length);
        let element = sema.unit[section.element].ty;
        let element = sema.unit.types.without_qualifiers(element);
        let ty = sema.unit.types.array_of(element, Length::Variable(length));
        let storage = sema.declare_local(None, ty, loc);
        let declarations = [length, storage].map(|var| sema.stmt(StmtKind::Declare(var), loc));
        copies.declarations.extend(declarations);
        let storage = sema.variable(storage, loc);
        if is_filled {
            let original = sema.address_of(section.element, loc);
            let [to, from] = [storage, original].map(|it| sema.convert(it, TypeId::VOID_POINTER));
            let arguments = [to, from, sema.size_of(ty, loc)];
            let copy = self.call_routine("memcpy", TypeId::VOID_POINTER, &arguments, loc);
            (copies.declarations).push(self.sema.stmt(StmtKind::Expr(copy), loc));
        }
        (self.sema).binary(BinaryOp::Subtract, storage, section.lower, loc)
    }
}
