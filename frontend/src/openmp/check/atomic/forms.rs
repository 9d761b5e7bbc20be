//! The shapes of statement that each kind of `atomic` accepts.

use crate::ast::{BinaryOp, ExprId, ExprKind, Node, StmtId, StmtKind, Unit};
use crate::openmp::header::Header;
use crate::openmp::table::ClauseName;
use crate::types::TypeId;

/// What the clauses ask for.
#[derive(Clone, Copy)]
pub struct Kind {
    access: Access,
    captures: bool,
    pub compares: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
    Update,
}

impl Kind {
    pub fn of(header: &Header) -> Self {
        let captures = header.has(ClauseName::Capture);
        let access = if header.has(ClauseName::Read) {
            Access::Read
        } else if header.has(ClauseName::Write) && !captures {
            Access::Write
        } else {
            Access::Update
        };
        Self {
            access,
            captures,
            compares: header.has(ClauseName::Compare),
        }
    }

    pub fn only_reads(self) -> bool {
        self.access == Access::Read
    }

    pub fn only_writes(self) -> bool {
        self.access == Access::Write
    }

    pub fn name(self) -> &'static str {
        self.description().0
    }

    pub fn examples(self) -> &'static str {
        self.description().1
    }

    fn description(self) -> (&'static str, &'static str) {
        match (self.access, self.compares, self.captures) {
            (Access::Read, ..) => ("atomic read", "'v = x;'"),
            (Access::Write, ..) => ("atomic write", "'x = e;'"),
            (_, false, false) => (
                "atomic update",
                "'x++;', 'x op= e;', 'x = x op e;' or 'x = e op x;'",
            ),
            (_, false, true) => (
                "atomic capture",
                "'v = x++;', 'v = x op= e;', '{ v = x; x op= e; }' or '{ x op= e; v = x; }'",
            ),
            (_, true, false) => (
                "atomic compare",
                "'if (x < e) { x = e; }', 'if (x == e) { x = d; }' or the same with '?:'",
            ),
            (_, true, true) => (
                "atomic compare capture",
                "'{ v = x; if (x < e) { x = e; } }' or 'if (x == e) { x = d; } else { v = x; }'",
            ),
        }
    }
}

pub struct Form {
    pub x: ExprId,
    pub change: Change,
    pub captures: Vec<Capture>,
}

#[derive(Clone, Copy)]
pub enum Change {
    None,
    Write(ExprId),
    /// `x op= e`, `x++` and the like.
    Compound {
        op: BinaryOp,
        e: ExprId,
        computation: TypeId,
    },
    /// The right side of `x = x op e` or `x = e op x`.
    Formula(ExprId),
    /// Stores `d` if `test`, which compares `x`, holds.
    Conditional {
        test: ExprId,
        d: ExprId,
    },
}

/// What is assigned to the place `v` or `r`.
#[derive(Clone, Copy)]
pub enum Capture {
    Old(ExprId),
    New(ExprId),
    OldOnFailure(ExprId),
    Outcome(ExprId),
}

impl Form {
    fn new(x: ExprId, change: Change) -> Self {
        Self {
            x,
            change,
            captures: Vec::new(),
        }
    }

    fn capturing(mut self, capture: Capture) -> Self {
        self.captures.push(capture);
        self
    }

    pub fn recognise(unit: &Unit, kind: Kind, body: StmtId) -> Option<Self> {
        let matcher = Matcher { unit, kind };
        match (kind.access, &unit.significant_items(body)[..]) {
            (Access::Read, &[only]) => {
                let (v, x) = matcher.read(only)?;
                Some(Self::new(x, Change::None).capturing(Capture::Old(v)))
            }
            (Access::Write, &[only]) => {
                let (x, e) = matcher.assignment(only)?;
                Some(Self::new(x, Change::Write(e)))
            }
            (Access::Update, &[only]) if kind.captures => matcher.capture_in_one(only),
            (Access::Update, &[only]) => matcher.update(only),
            (Access::Update, &[first, second]) if kind.captures => {
                matcher.capture_in_two(first, second)
            }
            _ => None,
        }
    }

    pub fn tests_equality(&self, unit: &Unit) -> bool {
        matches!(self.change, Change::Conditional { test, .. }
            if matches!(unit[test].kind, ExprKind::Binary(BinaryOp::Equal, ..)))
    }

    pub fn has_location_as_operand(&self, unit: &Unit) -> bool {
        let reads = |expr| count_reads(unit, expr, self.x);
        match self.change {
            Change::None => false,
            Change::Write(e) | Change::Compound { e, .. } => reads(e) > 0,
            Change::Formula(formula) => reads(formula) > 1,
            Change::Conditional { test, d } => reads(test) + reads(d) > 1,
        }
    }

    pub fn has_location_as_result(&self, unit: &Unit) -> bool {
        self.captures.iter().any(|capture| {
            let (Capture::Old(v)
            | Capture::New(v)
            | Capture::OldOnFailure(v)
            | Capture::Outcome(v)) = *capture;
            unit.same_expression(v, self.x)
        })
    }
}

fn count_reads(unit: &Unit, expr: ExprId, x: ExprId) -> usize {
    let mut count = 0;
    unit.walk(expr, |node| {
        if let Node::Expr(expr) = node
            && let ExprKind::Load(place) = unit[expr].kind
        {
            count += usize::from(unit.same_expression(place, x));
        }
        true
    });
    count
}

pub fn reads(unit: &Unit, expr: ExprId, x: ExprId) -> bool {
    count_reads(unit, expr, x) > 0
}

/// Whether two operands were written alike. Conversion has already changed a constant.
pub fn same_operand(unit: &Unit, a: ExprId, b: ExprId) -> bool {
    let [a, b] = [a, b].map(|expr| unit.without_conversions(expr));
    let is_constant =
        |expr: ExprId| matches!(unit[expr].kind, ExprKind::Int(_) | ExprKind::Float(_));
    unit.same_expression(a, b) || (is_constant(a) && is_constant(b))
}

struct Matcher<'a> {
    unit: &'a Unit,
    kind: Kind,
}

impl Matcher<'_> {
    fn expression(&self, stmt: StmtId) -> Option<ExprId> {
        let [only] = self.unit.significant_items(stmt)[..] else {
            return None;
        };
        match self.unit[only].kind {
            StmtKind::Expr(expr) => Some(expr),
            _ => None,
        }
    }

    /// `target = value;`
    fn assignment(&self, stmt: StmtId) -> Option<(ExprId, ExprId)> {
        match self.unit[self.expression(stmt)?].kind {
            ExprKind::Assign { target, value } => Some((target, value)),
            _ => None,
        }
    }

    /// `v = x;`
    fn read(&self, stmt: StmtId) -> Option<(ExprId, ExprId)> {
        let (v, value) = self.assignment(stmt)?;
        Some((v, self.unit.loaded_place(value)?))
    }

    /// The `v` of `v = x;`, for a known `x`.
    fn read_of(&self, stmt: StmtId, x: ExprId) -> Option<ExprId> {
        let (v, read) = self.read(stmt)?;
        self.unit.same_expression(read, x).then_some(v)
    }

    fn is_value_of(&self, expr: ExprId, x: ExprId) -> bool {
        (self.unit.loaded_place(expr)).is_some_and(|place| self.unit.same_expression(place, x))
    }

    fn update(&self, stmt: StmtId) -> Option<Form> {
        match self.branch(stmt) {
            Some((test, then, None)) => self.conditional_store(test, then),
            Some(_) => None,
            None => self.update_expression(self.expression(stmt)?),
        }
    }

    fn update_expression(&self, expr: ExprId) -> Option<Form> {
        match self.unit[expr].kind {
            ExprKind::Update {
                op,
                target,
                value: e,
                computation,
                ..
            } if !self.kind.compares && is_update_operator(op) => {
                Some(Form::new(target, Change::Compound { op, e, computation }))
            }
            ExprKind::Assign { target: x, value } if self.kind.compares => {
                match self.unit[self.unit.without_conversions(value)].kind {
                    ExprKind::Conditional {
                        condition,
                        then,
                        otherwise,
                    } if self.is_value_of(otherwise, x) => self.comparison(x, condition, then),
                    _ => None,
                }
            }
            ExprKind::Assign { target: x, value } if self.is_formula(value, x) => {
                Some(Form::new(x, Change::Formula(value)))
            }
            _ => None,
        }
    }

    /// Whether this is `x op e` or `e op x`. In `x + a - b`, the operand `e` is `a - b`.
    fn is_formula(&self, expr: ExprId, x: ExprId) -> bool {
        let unit = self.unit;
        let ExprKind::Binary(op, left, right) = unit[unit.without_conversions(expr)].kind else {
            return false;
        };
        let continues_left = match unit[unit.without_conversions(left)].kind {
            ExprKind::Binary(inner, ..) => regroups(inner, op),
            _ => false,
        };
        is_update_operator(op)
            && (self.is_value_of(left, x)
                || self.is_value_of(right, x)
                || (continues_left && self.is_formula(left, x)))
    }

    /// `if (test) then [else otherwise]`, where `compare` allows it.
    fn branch(&self, stmt: StmtId) -> Option<(ExprId, StmtId, Option<StmtId>)> {
        match &self.unit[stmt].kind {
            StmtKind::If { arms, otherwise } if self.kind.compares && arms.len() == 1 => {
                Some((arms[0].condition, arms[0].body, *otherwise))
            }
            _ => None,
        }
    }

    fn conditional_store(&self, test: ExprId, store: StmtId) -> Option<Form> {
        let (x, d) = self.assignment(store)?;
        self.comparison(x, test, d)
    }

    /// Stores `d` if `x == e`, or stores `e` if it is less or greater than `x`.
    fn comparison(&self, x: ExprId, test: ExprId, d: ExprId) -> Option<Form> {
        let test = self.unit.without_conversions(test);
        let ExprKind::Binary(op, left, right) = self.unit[test].kind else {
            return None;
        };
        let e = [(left, right), (right, left)]
            .into_iter()
            .find_map(|(side, other)| self.is_value_of(side, x).then_some(other))?;
        let is_valid = match op {
            BinaryOp::Equal => true,
            BinaryOp::Less | BinaryOp::Greater => same_operand(self.unit, e, d),
            _ => false,
        };
        is_valid.then(|| Form::new(x, Change::Conditional { test, d }))
    }

    /// `v = update;` or `if (x == e) { x = d; } else { v = x; }`
    fn capture_in_one(&self, stmt: StmtId) -> Option<Form> {
        if let Some((test, then, otherwise)) = self.branch(stmt) {
            return self.exchange(test, then, Some(otherwise?));
        }
        let (v, value) = self.assignment(stmt)?;
        let update = self.unit.without_conversions(value);
        let capture = match self.unit[update].kind {
            ExprKind::Update {
                yields_old: true, ..
            } => Capture::Old(v),
            _ => Capture::New(v),
        };
        Some(self.update_expression(update)?.capturing(capture))
    }

    /// A store if `x == e`, and perhaps a capture if not.
    fn exchange(&self, test: ExprId, store: StmtId, otherwise: Option<StmtId>) -> Option<Form> {
        let form = self.conditional_store(test, store)?;
        if !form.tests_equality(self.unit) {
            return None;
        }
        let Some(otherwise) = otherwise else {
            return Some(form);
        };
        let v = self.read_of(otherwise, form.x)?;
        Some(form.capturing(Capture::OldOnFailure(v)))
    }

    fn capture_in_two(&self, first: StmtId, second: StmtId) -> Option<Form> {
        let read_then_change = || {
            let form = self.update(second).or_else(|| {
                let (x, e) = self.assignment(second).filter(|_| !self.kind.compares)?;
                Some(Form::new(x, Change::Write(e)))
            })?;
            let v = self.read_of(first, form.x)?;
            Some(form.capturing(Capture::Old(v)))
        };
        let update_then_read = || {
            let form = self.update(first)?;
            let v = self.read_of(second, form.x)?;
            Some(form.capturing(Capture::New(v)))
        };
        // `r = x == e; if (r) ...`
        let test_then_exchange = || {
            let (r, test) = self.assignment(first)?;
            let (outcome, store, otherwise) = self.branch(second)?;
            let form = self.exchange(test, store, otherwise)?;
            (self.is_value_of(outcome, r)).then(|| form.capturing(Capture::Outcome(r)))
        };
        read_then_change()
            .or_else(update_then_read)
            .or_else(test_then_exchange)
    }
}

fn is_update_operator(op: BinaryOp) -> bool {
    !op.is_comparison() && !matches!(op, BinaryOp::Remainder | BinaryOp::PointerDifference)
}

/// Whether `(x first a) second b` is mathematically `x first (a second b)`.
fn regroups(first: BinaryOp, second: BinaryOp) -> bool {
    use BinaryOp::*;
    match first {
        Add => matches!(second, Add | Subtract),
        PointerAdd => matches!(second, PointerAdd | PointerSubtract),
        Multiply | BitAnd | BitOr | BitXor => second == first,
        _ => false,
    }
}
