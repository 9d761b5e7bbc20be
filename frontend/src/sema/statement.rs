//! Blocks, loops, `switch`, and the statements that leave them.

use super::Sema;
use super::convert::Purpose;
use super::jump::BarrierId;
use crate::ast::{Case, ExprId, ExprKind, FunctionFlags, LabelId, StmtId, StmtKind, Switch};
use crate::constant::IntType;
use crate::options::Standard;
use crate::source::Loc;
use crate::types::TypeId;

/// A statement around the current point that `break`, `continue` or `case` may refer to.
pub(super) enum Enclosing {
    Loop,
    Switch(OpenSwitch),
}

pub(super) struct OpenSwitch {
    value: ExprId,
    barrier: Option<BarrierId>,
    cases: Vec<Case>,
    default: Option<LabelId>,
}

impl Sema<'_> {
    pub fn block(&mut self, items: Vec<StmtId>, start: Loc, end: Loc) -> StmtId {
        self.warn_of_unused_results(&items);
        let items = items.into();
        self.stmt(StmtKind::Block { items, end }, start)
    }

    fn warn_of_unused_results(&mut self, items: &[StmtId]) {
        for &item in items {
            if let StmtKind::Expr(expr) = self.unit[item].kind
                && let ExprKind::Call { callee, .. } = self.unit[expr].kind
                && let Some(function) = self.unit.direct_callee(callee)
                && self.unit[function].flags.contains(FunctionFlags::MUST_USE)
                && !self.unit.types.is_void(self.ty(expr))
            {
                let name = self.quote(self.unit[function].name);
                self.warn(
                    "unused-result",
                    self.loc(expr),
                    format!("the result of {name} is unused"),
                );
            }
        }
    }

    /// Begins a statement expression, in a scope that has just been opened.
    pub fn begin_statement_expression(&mut self, loc: Loc) {
        self.raise_barrier("a statement expression", None, loc);
    }

    pub fn statement_expression(&mut self, mut items: Vec<StmtId>, loc: Loc) -> ExprId {
        let value = match items.last().map(|&last| &self.unit[last].kind) {
            Some(&StmtKind::Expr(value)) => items.pop().map(|_| value),
            _ => None,
        };
        let ty = value.map_or(TypeId::VOID, |value| self.ty(value));
        let items = items.into();
        self.expr(ExprKind::Statements { items, value }, ty, loc)
    }

    /// Begins the body of a loop. It ends with [`Self::rewind`].
    pub fn begin_loop(&mut self) {
        self.push_scope();
        self.enclosing.push(Enclosing::Loop);
    }

    pub fn break_statement(&mut self, loc: Loc) -> StmtKind {
        if self.enclosing.is_empty() {
            self.error(loc, "'break' must be inside a loop or a 'switch'");
            return StmtKind::Empty;
        }
        StmtKind::Break
    }

    pub fn continue_statement(&mut self, loc: Loc) -> StmtKind {
        if !self
            .enclosing
            .iter()
            .any(|it| matches!(it, Enclosing::Loop))
        {
            self.error(loc, "'continue' must be inside a loop");
            return StmtKind::Empty;
        }
        StmtKind::Continue
    }

    pub fn return_statement(&mut self, value: Option<ExprId>, loc: Loc) -> StmtKind {
        let result = self.function.as_ref().map_or(TypeId::ERROR, |it| it.result);
        let is_void = self.unit.types.is_void(result);
        StmtKind::Return(match value {
            Some(value) if is_void => {
                if !self.unit.types.is_void(self.ty(value)) && !self.is_error(value) {
                    self.warn(
                        "return-type",
                        loc,
                        "a function that returns 'void' returns a value",
                    );
                }
                Some(self.convert(value, TypeId::VOID))
            }
            Some(value) => Some(self.coerce_for(Purpose::Return, value, result)),
            None => {
                if !is_void && !result.is_error() && self.is_at_least(Standard::C99) {
                    let message =
                        format!("'return' needs a value of type '{}'", self.display(result));
                    self.warn("return-type", loc, message);
                }
                None
            }
        })
    }

    pub fn begin_switch(&mut self, value: ExprId) {
        let mut value = self.promote(value);
        if !self.unit.types.is_integer(self.ty(value)) && !self.is_error(value) {
            let ty = self.display(self.ty(value));
            value = self.reject(
                self.loc(value),
                format!("'switch' needs an integer, not '{ty}'"),
            );
        }
        self.enclosing.push(Enclosing::Switch(OpenSwitch {
            value,
            barrier: self.barrier(),
            cases: Vec::new(),
            default: None,
        }));
    }

    fn open_switch(&mut self) -> Option<&mut OpenSwitch> {
        self.enclosing.iter_mut().rev().find_map(|it| match it {
            Enclosing::Switch(switch) => Some(switch),
            _ => None,
        })
    }

    /// Makes a label of the innermost `switch`, and gives the type of that.
    fn case_label(&mut self, keyword: &str, loc: Loc) -> (LabelId, TypeId) {
        let Some(&mut OpenSwitch { value, barrier, .. }) = self.open_switch() else {
            self.error(loc, format!("'{keyword}' must be inside a 'switch'"));
            return (self.switch_label(self.barrier(), loc), TypeId::ERROR);
        };
        (self.switch_label(barrier, loc), self.ty(value))
    }

    /// `case low:` or `case low ... high:`.
    pub fn case(&mut self, low: ExprId, high: Option<ExprId>, loc: Loc) -> StmtId {
        let (label, ty) = self.case_label("case", loc);
        let low = self.require_int_constant(low);
        let high = high.map_or(low, |high| self.require_int_constant(high));
        if let (Some(low), Some(high), false) = (low, high, ty.is_error()) {
            let ty = IntType::of(&self.unit.types, ty);
            let (low, high) = (ty.wrap(low), ty.wrap(high));
            if ty.compare(low, high).is_gt() {
                self.warn("switch", loc, "the range of this 'case' is empty");
            } else if let Some(switch) = self.open_switch() {
                switch.cases.push(Case { low, high, label });
            }
        }
        self.stmt(StmtKind::Label(label), loc)
    }

    pub fn default_label(&mut self, loc: Loc) -> StmtId {
        let (label, _) = self.case_label("default", loc);
        if let Some(earlier) = self.open_switch().and_then(|it| it.default.replace(label)) {
            let message = "this 'switch' already has a 'default'".to_owned();
            self.conflict(loc, message, self.unit[earlier].loc);
        }
        self.stmt(StmtKind::Label(label), loc)
    }

    pub fn finish_switch(&mut self, body: StmtId) -> StmtKind {
        let Some(Enclosing::Switch(OpenSwitch {
            value,
            mut cases,
            default,
            ..
        })) = self.enclosing.pop()
        else {
            return StmtKind::Empty;
        };
        let ty = IntType::of(&self.unit.types, self.ty(value));
        cases.sort_by(|a, b| ty.compare(a.low, b.low));
        for &[a, b] in cases.array_windows() {
            if ty.compare(b.low, a.high).is_le() {
                let [earlier, later] =
                    [a.label.min(b.label), a.label.max(b.label)].map(|it| self.unit[it].loc);
                self.conflict(later, format!("duplicate case value {}", b.low), earlier);
            }
        }
        StmtKind::Switch(Box::new(Switch {
            value,
            body,
            cases,
            default,
        }))
    }
}
