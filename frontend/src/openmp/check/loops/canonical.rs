//! The canonical form of one `for` loop (OpenMP 5.2, section 4.4.1).

use crate::ast::directive::{Loop, LoopTest};
use crate::ast::{
    BinaryOp, ExprId, ExprKind, Initializer, StmtId, StmtKind, Storage, UnaryOp, Unit, VarId,
};
use crate::diagnostic::Checked;
use crate::sema::Sema;
use crate::source::Loc;
use crate::types::TypeId;

/// The three parts between a `for` statement's parentheses.
pub struct LoopHeader {
    pub loc: Loc,
    pub init: Vec<StmtId>,
    pub condition: Option<ExprId>,
    pub step: Option<ExprId>,
}

/// Something that each iteration adds to the variable, or subtracts from it.
#[derive(Clone, Copy)]
struct Term {
    amount: ExprId,
    is_subtracted: bool,
}

impl Term {
    fn new(unit: &Unit, op: BinaryOp, amount: ExprId) -> Option<Self> {
        let is_subtracted = match op {
            BinaryOp::Add | BinaryOp::PointerAdd => false,
            BinaryOp::Subtract | BinaryOp::PointerSubtract => true,
            _ => return None,
        };
        (unit.types.is_integer(unit[amount].ty)).then_some(Self {
            amount,
            is_subtracted,
        })
    }
}

impl LoopHeader {
    pub fn declares_variable(&self, unit: &Unit) -> bool {
        self.init
            .last()
            .is_some_and(|&it| matches!(unit[it].kind, StmtKind::Declare(_)))
    }

    /// The declarations of the lengths in the variable's type.
    pub fn lengths(&self) -> &[StmtId] {
        self.init.split_last().map_or(&[], |(_, lengths)| lengths)
    }

    fn start(&self, unit: &Unit) -> Option<(VarId, ExprId)> {
        let (&last, lengths) = self.init.split_last()?;
        let is_hidden = |&it: &StmtId| {
            unit.declared_variable(it.into())
                .is_some_and(|var| unit[var].name.is_none())
        };
        if !lengths.iter().all(is_hidden) {
            return None;
        }
        match unit[last].kind {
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

    /// The terms of `var += a`, `var = a + var`, `var = var + a - b` and the like.
    fn terms(&self, unit: &Unit, var: VarId) -> Option<Vec<Term>> {
        let mut rest = match unit[unit.without_conversions(self.step?)].kind {
            ExprKind::Update {
                op, target, value, ..
            } if unit.as_variable(target) == Some(var) => {
                return Some(vec![Term::new(unit, op, value)?]);
            }
            ExprKind::Assign { target, value } if unit.as_variable(target) == Some(var) => {
                unit.without_conversions(value)
            }
            _ => return None,
        };
        let mut terms = Vec::new();
        while let ExprKind::Binary(op, left, right) = unit[rest].kind {
            let is_mirrored = op == BinaryOp::Add && is_value_of(unit, right, var);
            let (other, amount) = if is_mirrored {
                (right, left)
            } else {
                (left, right)
            };
            terms.push(Term::new(unit, op, amount)?);
            if is_value_of(unit, other, var) {
                return Some(terms);
            }
            rest = unit.without_conversions(other);
        }
        None
    }
}

/// Whether an expression reads a variable, and converts it to nothing narrower.
pub fn is_value_of(unit: &Unit, mut expr: ExprId, var: VarId) -> bool {
    let size = |ty| unit.types.size_of(ty);
    while let ExprKind::Convert(operand) = unit[expr].kind
        && size(unit[expr].ty) >= size(unit[operand].ty)
    {
        expr = operand;
    }
    matches!(unit[expr].kind, ExprKind::Load(place) if unit.as_variable(place) == Some(var))
}

impl LoopTest {
    pub fn counts_up(self) -> bool {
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

pub fn canonical_loop(sema: &mut Sema, header: &LoopHeader, directive: &str) -> Checked<Loop> {
    let unit = &sema.unit;
    let loc = header.loc;
    let loc_of = |part: Option<ExprId>| part.map_or(loc, |expr| unit[expr].loc);
    let Some((var, start)) = header.start(unit) else {
        let message = format!("a loop of '{directive}' must start by setting one variable");
        return Err(sema.fail_with_help(
            loc,
            message,
            "write 'for (i = start; ...' or 'for (int i = start; ...'",
        ));
    };
    let name = sema.variable_name(var);
    if let Some(problem) = variable_problem(unit, var) {
        return Err(sema.fail(loc, format!("the loop variable '{name}' {problem}")));
    }
    let Some((test, bound)) = header.test(unit, var) else {
        let message = format!("a loop of '{directive}' must compare '{name}' with a bound");
        let help = "use one of '<', '<=', '>', '>=' and '!=', and no other condition";
        return Err(sema.fail_with_help(loc_of(header.condition), message, help));
    };
    let bound_type = unit[bound].ty;
    if !is_countable(unit, bound_type) {
        let ty = sema.display(bound_type);
        let message = format!("the bound of '{name}' cannot have type '{ty}'");
        return Err(sema.fail_with_help(
            loc_of(header.condition),
            message,
            format!("cast it to the type of '{name}'"),
        ));
    }
    let step_loc = loc_of(header.step);
    let Some(terms) = header.terms(unit, var) else {
        let message =
            format!("a loop of '{directive}' must add an integer to '{name}', or subtract one");
        let help = format!("write '{name}++', '{name}--', '{name} += step' or '{name} -= step'");
        return Err(sema.fail_with_help(step_loc, message, help));
    };
    let ty = unit[var].ty;
    let wraps = test.is_none() && unit.types.is_integer(ty) && !unit.types.is_signed(ty);
    let step = sum_of(sema, &terms, step_loc);
    // The step of a loop that is never entered means nothing.
    let is_empty = test.is_some_and(|test| is_never_entered(sema, start, test, bound));
    let constant = constant_step(sema, step, &terms).filter(|_| !is_empty);
    let test = checked_direction(sema, test, constant, &name, step_loc)?;
    Ok(Loop {
        loc,
        var,
        start,
        bound,
        test,
        wraps,
        step,
        non_rectangular: false,
        before: Vec::new(),
        after: Vec::new(),
    })
}

fn is_never_entered(sema: &mut Sema, start: ExprId, test: LoopTest, bound: ExprId) -> bool {
    let start = sema.convert(start, sema.unit[bound].ty);
    let values = sema.int_constant(start).zip(sema.int_constant(bound));
    values.is_some_and(|(start, bound)| match test {
        LoopTest::Less => start >= bound,
        LoopTest::LessOrEqual => start > bound,
        LoopTest::Greater => start <= bound,
        LoopTest::GreaterOrEqual => start < bound,
    })
}

fn sum_of(sema: &mut Sema, terms: &[Term], loc: Loc) -> ExprId {
    let mut sum = None;
    for term in terms {
        let mut amount = sema.convert(term.amount, TypeId::ULONG);
        if term.is_subtracted {
            amount = sema.unary(UnaryOp::Negate, amount, loc);
        }
        sum = Some(sum.map_or(amount, |sum| sema.binary(BinaryOp::Add, sum, amount, loc)));
    }
    let sum = sum.unwrap_or_else(|| sema.int(0, TypeId::ULONG, loc));
    sema.convert(sum, TypeId::LONG)
}

/// The value of a step, if it is a constant whose sign is plain.
fn constant_step(sema: &mut Sema, step: ExprId, terms: &[Term]) -> Option<i128> {
    let value = sema.int_constant(step)?;
    let (unit, types) = (&sema.unit, &sema.unit.types);
    let mut operands = terms.iter().map(|term| unit[term.amount].ty);
    let Some(unsigned) = operands.find(|&ty| !types.is_signed(ty)) else {
        return Some(value);
    };
    // Unsigned arithmetic wraps, so a value just below the limit stands for a negative one.
    let limit = 1 << types.bits(unsigned).min(64);
    let value = value.rem_euclid(limit);
    [value, value - limit]
        .into_iter()
        .find(|it| it.abs() < limit / 4)
}

/// Checks that a constant step moves towards the bound, and gives `!=` its direction.
fn checked_direction(
    sema: &mut Sema,
    test: Option<LoopTest>,
    step: Option<i128>,
    name: &str,
    loc: Loc,
) -> Checked<LoopTest> {
    let problem = match (test, step) {
        (None, Some(1)) => return Ok(LoopTest::Less),
        (None, Some(-1)) => return Ok(LoopTest::Greater),
        (None, _) => "is tested with '!=', so its step must be 1 or -1",
        (_, Some(0)) => "has a step of zero",
        (Some(test), Some(step)) if test.counts_up() != (step > 0) => "moves away from its bound",
        (Some(test), _) => return Ok(test),
    };
    Err(sema.fail(loc, format!("the loop variable '{name}' {problem}")))
}
