//! Private copies, made by declaring new variables that hide the old ones.
//!
//! That works whether or not the code turns out to be shared among threads.

use crate::ast::arena::Id;
use crate::ast::{BinaryOp, ExprId, ExprKind, Initializer, StmtId, StmtKind, VarId, Variable};
use crate::diagnostic::Checked;
use crate::openmp::check::device::item::{Selection, item_path};
use crate::openmp::header::item::ListItem;
use crate::sema::{Entity, Sema};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{Length, TypeId};

#[derive(Default)]
pub struct Copies {
    pub declarations: Vec<StmtId>,
    /// The copies of whole variables.
    pub variables: Vec<VarId>,
    /// Whether there are also copies of what pointers point to.
    pub has_sections: bool,
}

/// The variable of a private item, and whether the item is a section behind that variable.
pub fn private_variable(sema: &mut Sema, item: &ListItem) -> Checked<(VarId, bool)> {
    let path = item_path(sema, item)?;
    let is_variable = |&it: &ExprId| matches!(sema.unit[it].kind, ExprKind::Var(_));
    let is_behind = !path.pointers.is_empty();
    if path.selection == Selection::Member
        || !path.pointers.iter().all(is_variable)
        || (path.selection == Selection::Elements && item.sections.is_empty())
    {
        let text = &item.text;
        let message = format!("'{text}' is not a variable or a subarray of one");
        return Err(sema.fail(item.loc, message));
    }
    Ok((path.root, is_behind))
}

/// Declares a copy of each item in the current scope, and fills those behind pointers if asked.
pub fn declare_copies(
    sema: &mut Sema,
    items: &[ListItem],
    is_filled: bool,
    copies: &mut Copies,
) -> Checked {
    for item in items {
        let (var, is_behind) = private_variable(sema, item)?;
        let start = is_behind.then(|| section_storage(sema, item, is_filled, copies));
        let copy = declare_copy(sema, var, start, item.loc, copies);
        copies.has_sections |= is_behind;
        copies.variables.extend((!is_behind).then_some(copy));
    }
    Ok(())
}

/// Before `for (i = ...`, declares the loop's own `i`, unless a `private` clause just has.
pub fn declare_counter(sema: &mut Sema, name: Symbol, loc: Loc, outer: usize, copies: &mut Copies) {
    if let Some(Entity::Variable(var)) = sema.lookup(name)
        && var.index() < outer
    {
        declare_copy(sema, var, None, loc, copies);
    }
}

fn declare_copy(
    sema: &mut Sema,
    var: VarId,
    start: Option<ExprId>,
    loc: Loc,
    copies: &mut Copies,
) -> VarId {
    let &Variable {
        name, ty, align, ..
    } = &sema.unit[var];
    let copy = sema.declare_local(name, ty, loc);
    let start = start.map(|it| sema.convert(it, ty.unqualified()));
    let variable = &mut sema.unit[copy];
    variable.align = align;
    variable.initializer = start.map(Initializer::Value);
    variable.is_referenced = true;
    (copies.declarations).push(sema.stmt(StmtKind::Declare(copy), loc));
    copy
}

/// Declares an array for `p[lower:length]`, and returns a pointer that indexes it as `p` does.
fn section_storage(
    sema: &mut Sema,
    item: &ListItem,
    is_filled: bool,
    copies: &mut Copies,
) -> ExprId {
    let (section, loc) = (&item.sections[0], item.loc);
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
        let copy = sema.call_routine("memcpy", TypeId::VOID_POINTER, &arguments, loc);
        (copies.declarations).push(sema.stmt(StmtKind::Expr(copy), loc));
    }
    sema.binary(BinaryOp::Subtract, storage, section.lower, loc)
}
