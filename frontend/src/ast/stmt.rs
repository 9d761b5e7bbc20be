//! Statements.
//!
//! What generated code repeats without limit is flat: a chain of `else if` is one node, and a label
//! is a statement of its own, in front of the one that it labels.

use super::directive::DirectiveId;
use super::{ExprId, LabelId, StmtId, VarId};
use crate::source::Loc;

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    /// The first token.
    pub loc: Loc,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Empty,
    /// Evaluates and discards a value.
    Expr(ExprId),
    /// Brings a variable into being and runs its initialiser. The hidden lengths in its type are
    /// declared by earlier statements. For a `static` local it only marks the scope.
    Declare(VarId),
    /// A scope. `end` is its closing brace.
    Block {
        items: Box<[StmtId]>,
        end: Loc,
    },
    /// Runs the first arm whose condition holds, or else `otherwise`.
    If {
        arms: Box<[Arm]>,
        otherwise: Option<StmtId>,
    },
    While {
        condition: ExprId,
        body: StmtId,
    },
    DoWhile {
        body: StmtId,
        condition: ExprId,
    },
    /// A scope. `init` is nothing, one `Expr`, or any number of `Declare`s.
    For {
        init: Box<[StmtId]>,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        body: StmtId,
    },
    Switch(Box<Switch>),
    /// The position of a named label, or of a `case` or `default`.
    Label(LabelId),
    Goto(LabelId),
    /// `goto *pointer`: see [`super::Body::computed_targets`].
    ComputedGoto(ExprId),
    Break,
    Continue,
    /// The value has the function's result type, which may be `void`. A function that returns a
    /// value may still have a bare `return`.
    Return(Option<ExprId>),
    Directive(DirectiveId),
}

/// One `if` or `else if`.
#[derive(Clone, Copy, Debug)]
pub struct Arm {
    pub condition: ExprId,
    pub body: StmtId,
}

#[derive(Clone, Debug)]
pub struct Switch {
    /// A promoted integer.
    pub value: ExprId,
    pub body: StmtId,
    /// Disjoint, and ascending in the order of `value`'s type.
    pub cases: Vec<Case>,
    pub default: Option<LabelId>,
}

/// The values from `low` to `high` inclusive, extended as the switch's type says.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    pub label: LabelId,
}
