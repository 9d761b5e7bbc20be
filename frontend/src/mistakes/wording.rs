//! Names for places and operators, in messages.

use super::trace::{Access, Effect, Trace};
use crate::ast::directive::ReductionOperator;
use crate::ast::{BinaryOp, ExprId, ExprKind, Unit, VarId};
use crate::symbol::{Interner, Symbol};

pub struct Wording<'a> {
    pub unit: &'a Unit,
    names: &'a Interner,
    trace: &'a Trace,
}

impl<'a> Wording<'a> {
    pub fn new(unit: &'a Unit, names: &'a Interner, trace: &'a Trace) -> Self {
        Self { unit, names, trace }
    }

    fn symbol(&self, name: Option<Symbol>) -> Option<String> {
        Some(self.names.name(name?).into_owned())
    }

    /// `None` for a hidden variable.
    pub fn variable(&self, var: VarId) -> Option<String> {
        self.symbol(self.unit[var].name)
    }

    /// The variable that a clause would name for an access: a scalar, or an array.
    pub fn listable(&self, access: &Access) -> Option<String> {
        let (var, types) = (self.trace.object_at(access.root)?.var, &self.unit.types);
        let is_named = access.place.is_none_or(|it| self.unit.mentions(it, var));
        let is_plain = types.is_scalar(types.innermost_element(self.unit[var].ty));
        self.variable(var).filter(|_| is_named && is_plain)
    }

    /// As in `grid[...].count`. What is reached through a pointer goes by its own name, if known.
    pub fn place(&self, access: &Access) -> String {
        let var = self.trace.object_at(access.root).map(|it| it.var);
        let written = access
            .place
            .filter(|&place| var.is_none_or(|it| self.unit.mentions(place, it)));
        (written
            .map(|it| self.spell(it))
            .or_else(|| self.variable(var?)))
        .unwrap_or_default()
    }

    fn spell(&self, expr: ExprId) -> String {
        let unit = self.unit;
        match unit[expr].kind {
            ExprKind::Var(var) => self.variable(var).unwrap_or_default(),
            ExprKind::Load(inner) | ExprKind::AddressOf(inner) | ExprKind::Convert(inner) => {
                self.spell(inner)
            }
            ExprKind::Deref(pointer) => match unit[pointer].kind {
                ExprKind::Binary(BinaryOp::PointerAdd, base, index) => {
                    match unit.int_value(index) {
                        Some(index) => format!("{}[{index}]", self.spell(base)),
                        None => format!("{}[...]", self.spell(base)),
                    }
                }
                _ => format!("*{}", self.spell(pointer)),
            },
            ExprKind::Member { base, .. } => {
                let (base, name) = (
                    self.spell(base),
                    self.symbol(unit.field(expr).and_then(|it| it.name)),
                );
                match (name, base.strip_prefix('*')) {
                    (None, _) => base,
                    (Some(name), Some(pointer)) => format!("{pointer}->{name}"),
                    (Some(name), None) => format!("{base}.{name}"),
                }
            }
            ExprKind::Binary(_, pointer, _)
            | ExprKind::Update {
                target: pointer, ..
            } => self.spell(pointer),
            _ => "(...)".to_owned(),
        }
    }
}

pub fn verb(access: &Access) -> &'static str {
    match access.effect {
        Effect::Write => "writes",
        Effect::Update(_) => "updates",
        _ => "reads",
    }
}

pub fn operator_name(operator: ReductionOperator) -> &'static str {
    match operator {
        ReductionOperator::Add => "+",
        ReductionOperator::Multiply => "*",
        ReductionOperator::BitAnd => "&",
        ReductionOperator::BitOr => "|",
        ReductionOperator::BitXor => "^",
        ReductionOperator::LogicalAnd => "&&",
        ReductionOperator::LogicalOr => "||",
        ReductionOperator::Min => "min",
        ReductionOperator::Max => "max",
        ReductionOperator::Custom(_) => "...",
    }
}
