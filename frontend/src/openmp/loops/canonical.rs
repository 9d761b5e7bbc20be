//! The canonical form of one `for` loop (OpenMP 5.2, section 4.4.1).

use crate::ast::{BinaryOp, ExprId, ExprKind, Initializer, StmtId, StmtKind, Storage, UnaryOp};
use crate::ast::{Unit, VarId};
use crate::openmp::{Loop, LoopTest};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::types::TypeId;

/// The three parts between a `for` statement's parentheses.
pub struct LoopHeader {
    pub loc: Loc,
    pub init: Vec<StmtId>,
    pub condition: Option<ExprId>,
    pub step: Option<ExprId>,
}

/// `var += amount` or `var -= amount`, however it was spelled.
#[derive(Clone, Copy)]
struct Increment {
    amount: ExprId,
    is_subtracted: bool,
}

impl LoopHeader {
    pub fn declares_variable(&self, unit: &Unit) -> bool {
        self.init
            .iter()
            .any(|&it| matches!(unit[it].kind, StmtKind::Declare(_)))
    }

    fn start(&self, unit: &Unit) -> Option<(VarId, ExprId)> {
        let [only] = self.init[..] else { return None };
        match unit[only].kind {
            StmtKind::Declare(var) => match unit[var].initializer {
                Some(Initializer::Value(value)) => Some((var, value)),
                _ => None,
            },
            StmtKind::Expr(expr) => match unit[expr].kind {
                ExprKind::Assign { target, value } => Some((unit.as_variable(target)?, value)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The test with the variable on the left, which is `None` for `!=`, and the bound.
    fn test(&self, unit: &Unit, var: VarId) -> Option<(Option<LoopTest>, ExprId)> {
        use LoopTest::*;
        let ExprKind::Binary(op, left, right) = unit[self.condition?].kind else {
            return None;
        };
        let (test, mirrored) = match op {
            BinaryOp::Less => (Some(Less), Some(Greater)),
            BinaryOp::LessEqual => (Some(LessOrEqual), Some(GreaterOrEqual)),
            BinaryOp::Greater => (Some(Greater), Some(Less)),
            BinaryOp::GreaterEqual => (Some(GreaterOrEqual), Some(LessOrEqual)),
            BinaryOp::NotEqual => (None, None),
            _ => return None,
        };
        match is_value_of(unit, left, var) {
            true => Some((test, right)),
            false => is_value_of(unit, right, var).then_some((mirrored, left)),
        }
    }

    fn increment(&self, unit: &Unit, var: VarId) -> Option<Increment> {
        let (op, amount) = match unit[unit.without_conversions(self.step?)].kind {
            ExprKind::Update {
                op, target, value, ..
            } if unit.as_variable(target) == Some(var) => (op, value),
            ExprKind::Assign { target, value } if unit.as_variable(target) == Some(var) => {
                match unit[unit.without_conversions(value)].kind {
                    ExprKind::Binary(op, left, right) if is_value_of(unit, left, var) => {
                        (op, right)
                    }
                    ExprKind::Binary(op @ BinaryOp::Add, left, right)
                        if is_value_of(unit, right, var) =>
                    {
                        (op, left)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        let is_subtracted = match op {
            BinaryOp::Add | BinaryOp::PointerAdd => false,
            BinaryOp::Subtract | BinaryOp::PointerSubtract => true,
            _ => return None,
        };
        unit.types.is_integer(unit[amount].ty).then_some(Increment {
            amount,
            is_subtracted,
        })
    }
}

/// Whether an expression reads a variable, and converts it to nothing narrower.
fn is_value_of(unit: &Unit, mut expr: ExprId, var: VarId) -> bool {
    let size = |ty| unit.types.size_of(ty);
    while let ExprKind::Convert(operand) = unit[expr].kind
        && size(unit[expr].ty) >= size(unit[operand].ty)
    {
        expr = operand;
    }
    matches!(unit[expr].kind, ExprKind::Load(place) if unit.as_variable(place) == Some(var))
}

impl Parser<'_> {
    pub(super) fn canonical_loop(&mut self, header: &LoopHeader, directive: &str) -> PResult<Loop> {
        let unit = &self.sema.unit;
        let loc = header.loc;
        let loc_of = |part: Option<ExprId>| part.map_or(loc, |expr| unit[expr].loc);
        let Some((var, start)) = header.start(unit) else {
            let message = format!("a loop of '{directive}' must start by setting one variable");
            return Err(self.fail_with_help(
                loc,
                message,
                "write 'for (i = start; ...' or 'for (int i = start; ...'",
            ));
        };
        let name = self.variable_name(var);
        if let Some(problem) = variable_problem(unit, var) {
            return Err(self.fail(loc, format!("the loop variable '{name}' {problem}")));
        }
        let Some((test, bound)) = header.test(unit, var) else {
            let message = format!("a loop of '{directive}' must compare '{name}' with a bound");
            let help = "use one of '<', '<=', '>', '>=' and '!=', and no other condition";
            return Err(self.fail_with_help(loc_of(header.condition), message, help));
        };
        let bound_type = unit[bound].ty;
        if !is_countable(unit, bound_type) {
            let ty = self.sema.display(bound_type);
            let message = format!("the bound of '{name}' cannot have type '{ty}'");
            return Err(self.fail_with_help(
                loc_of(header.condition),
                message,
                format!("cast it to the type of '{name}'"),
            ));
        }
        let step_loc = loc_of(header.step);
        let Some(increment) = header.increment(unit, var) else {
            let message =
                format!("a loop of '{directive}' must add an integer to '{name}', or subtract one");
            let help =
                format!("write '{name}++', '{name}--', '{name} += step' or '{name} -= step'");
            return Err(self.fail_with_help(step_loc, message, help));
        };
        let ty = unit[var].ty;
        let wraps = test.is_none() && unit.types.is_integer(ty) && !unit.types.is_signed(ty);
        let test = self.checked_direction(test, increment, &name, step_loc)?;
        Ok(Loop {
            loc,
            var,
            start,
            bound,
            test,
            wraps,
            step: self.signed_step(increment, test, step_loc),
            non_rectangular: false,
            before: Vec::new(),
            after: Vec::new(),
        })
    }

    /// Checks that a constant step moves towards the bound, and gives `!=` its direction.
    fn checked_direction(
        &mut self,
        test: Option<LoopTest>,
        increment: Increment,
        name: &str,
        loc: Loc,
    ) -> PResult<LoopTest> {
        let types = &self.sema.unit.types;
        let ty = self.sema.unit[increment.amount].ty;
        let (bits, is_signed) = (types.bits(ty).min(64), types.is_signed(ty));
        let step = self.sema.int_constant(increment.amount).and_then(|amount| {
            // An unsigned amount just below its limit was negative before it was converted. Further
            // down, it may be either.
            let amount = match amount >> (bits - 2) {
                3 if !is_signed => amount - (1 << bits),
                2 if !is_signed => return None,
                _ => amount,
            };
            Some(if increment.is_subtracted {
                amount.wrapping_neg()
            } else {
                amount
            })
        });
        let problem = match (test, step) {
            (None, Some(1)) => return Ok(LoopTest::Less),
            (None, Some(-1)) => return Ok(LoopTest::Greater),
            (None, _) => "is tested with '!=', so its step must be 1 or -1",
            (_, Some(0)) => "has a step of zero",
            (Some(test), Some(step)) if test.counts_up() != (step > 0) => {
                "moves away from its bound"
            }
            (Some(test), _) => return Ok(test),
        };
        Err(self.fail(loc, format!("the loop variable '{name}' {problem}")))
    }

    /// The step as a `long`. Unsigned arithmetic wraps, so there the test tells the step's sign.
    fn signed_step(&mut self, increment: Increment, test: LoopTest, loc: Loc) -> ExprId {
        let sema = &mut self.sema;
        let Increment {
            mut amount,
            mut is_subtracted,
        } = increment;
        if !sema.unit.types.is_signed(sema.unit[amount].ty) && is_subtracted == test.counts_up() {
            amount = sema.unary(UnaryOp::Negate, amount, loc);
            is_subtracted = !is_subtracted;
        }
        if is_subtracted {
            let wide = sema.convert(amount, TypeId::ULONG);
            amount = sema.unary(UnaryOp::Negate, wide, loc);
        }
        sema.convert(amount, TypeId::LONG)
    }
}

impl LoopTest {
    fn counts_up(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual)
    }
}

fn is_countable(unit: &Unit, ty: TypeId) -> bool {
    let types = &unit.types;
    types.is_pointer(ty) || (types.is_integer(ty) && !types.is_bool(ty))
}

fn variable_problem(unit: &Unit, var: VarId) -> Option<&'static str> {
    let variable = &unit[var];
    if !is_countable(unit, variable.ty) || variable.ty.is_atomic() {
        Some("must be an integer or a pointer")
    } else if variable.storage == Storage::Thread {
        Some("cannot be threadprivate")
    } else {
        variable.cleanup.map(|_| "cannot have a cleanup")
    }
}
