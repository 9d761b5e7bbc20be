//! Expressions.
//!
//! An expression is either a *place*, which designates an object or function and keeps its
//! qualifiers, or a *value*, whose type is unqualified. Only [`ExprKind::Load`] reads a place.
//! Unless a variant says that an operand is a place, it is a value. A *condition* is a value of any
//! scalar type, which counts as true when it is not zero.
//!
//! Operators on arithmetic constants are folded as the tree is built.

use super::{AtomicOp, Builtin, ExprId, FunctionId, MemoryOrder, StmtId, StringId, Unit, VarId};
use crate::source::Loc;
use crate::types::{BitField, Field, TypeId};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: TypeId,
    /// The operator, or the only token.
    pub loc: Loc,
}

/// 128 bits that do not force their alignment on every expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits([u64; 2]);

impl Bits {
    pub fn new(bits: u128) -> Self {
        Self([bits as u64, (bits >> 64) as u64])
    }

    pub fn get(self) -> u128 {
        u128::from(self.0[1]) << 64 | u128::from(self.0[0])
    }
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Place: a variable.
    Var(VarId),
    /// Place: a function.
    Function(FunctionId),
    /// Place: a string literal. Where it initialises an array, its type may be shorter than it.
    String(StringId),
    /// Place: what a pointer points to. `a[i]` is `Deref(Binary(PointerAdd, a, i))`.
    Deref(ExprId),
    /// Place: a member of the place `base`, by its index in [`crate::types::Types::fields`].
    /// `p->m` has a `Deref` as its base, and each anonymous member on the way has its own node.
    Member {
        base: ExprId,
        index: u32,
    },
    /// Place: a hidden automatic variable, which this node declares and initialises each time it
    /// is evaluated. It serves compound literals, and members of values, as in `f().m`. A static
    /// compound literal is an ordinary `Var`.
    Temporary(VarId),

    /// An integer or pointer constant, extended to 128 bits as its type's signedness says.
    /// `&&label` is one too: see [`super::Body::computed_targets`].
    Int(Bits),
    /// A real floating constant, encoded in the format of its type.
    Float(Bits),
    /// The value of a place; an atomic load if the place is `_Atomic`.
    Load(ExprId),
    /// The address of a place. The decay of an array or function is this node too, typed as a
    /// pointer to the element or function.
    AddressOf(ExprId),
    /// The operand converted to this node's type: between any two scalar types, from any type to
    /// `void`, or, keeping the bits, between a vector and a vector or integer of the same size.
    Convert(ExprId),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    /// `&&` on two conditions; an `int`.
    And(ExprId, ExprId),
    /// `||` on two conditions; an `int`.
    Or(ExprId, ExprId),
    /// Both arms have this node's type, which may be `void`.
    Conditional {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    /// Evaluates and discards the first value, then yields the second.
    Comma(ExprId, ExprId),
    /// Stores `value` in the place `target`, and yields what it then holds (a bit-field may hold
    /// less than `value`).
    Assign {
        target: ExprId,
        value: ExprId,
    },
    /// Compound assignment, `++` and `--`: loads the place `target`, converts it to `computation`,
    /// applies `op` with `value` on the right, converts the result back and stores it, all
    /// atomically if the place is `_Atomic`. `value` is ready for `op`, as in a `Binary`.
    Update {
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
        computation: TypeId,
        /// True for the postfix operators.
        yields_old: bool,
    },
    /// `callee` is a pointer to a function. The arguments are converted or promoted already, so
    /// their types are the types passed.
    Call {
        callee: ExprId,
        arguments: Box<[ExprId]>,
    },
    Builtin(Builtin, Box<[ExprId]>),
    Atomic {
        op: AtomicOp,
        order: MemoryOrder,
        operands: Box<[ExprId]>,
    },
    /// The size of a variable-length array type, from its length variables; a `size_t`.
    SizeOf(TypeId),
    /// Declares and initialises the hidden automatic variable `var`, then yields the value `body`.
    /// The variable lives to the end of the enclosing block: it may be a length in a cast's type.
    Bind {
        var: VarId,
        body: ExprId,
    },
    /// A statement expression: a block whose scope includes its `value`, if it has one.
    Statements {
        items: Box<[StmtId]>,
        value: Option<ExprId>,
    },
    /// Something that can be parsed but not compiled, such as a misplaced builtin. Lowering reports
    /// this message as an error if it gets here, so unused functions in headers do no harm.
    Unsupported(&'static str),
    /// Stands for an expression in which an error was reported. It never reaches lowering.
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    /// On an arithmetic value or a vector.
    Negate,
    /// `~` on an integer or a vector of them.
    Complement,
    /// `!` on a condition; an `int`.
    Not,
    /// The real part of a complex value.
    Real,
    /// The imaginary part of a complex value.
    Imaginary,
    /// The conjugate of a complex value.
    Conjugate,
    /// A vector with the operand, which has the element type, in every lane.
    Splat,
}

/// Unless noted, both operands and the result have one type: a promoted arithmetic type, or a
/// vector. A real operand of complex arithmetic shows as a `Convert` from a real type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    /// The count may have any promoted integer type; for a vector it is a vector of equal shape.
    ShiftLeft,
    ShiftRight,
    /// Comparisons take pointers too, and yield an `int`. On vectors they yield a vector of signed
    /// integers as wide as the elements, each 0 or -1.
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    /// A pointer, always on the left, plus a `long` count of elements, which may be of variable
    /// size. Evaluate the pointer before that size.
    PointerAdd,
    /// A pointer minus a `long` count of elements.
    PointerSubtract,
    /// The distance in elements between two pointers; a `long`.
    PointerDifference,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        use BinaryOp::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
        matches!(
            self,
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual
        )
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }

    /// The operator as C spells it.
    pub fn spelling(self) -> &'static str {
        match self {
            Self::Add | Self::PointerAdd => "+",
            Self::Subtract | Self::PointerSubtract | Self::PointerDifference => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
        }
    }
}

impl Unit {
    pub fn is_place(&self, expr: ExprId) -> bool {
        use ExprKind::{Deref, Function, Member, String, Temporary, Var};
        matches!(
            self[expr].kind,
            Var(_) | Function(_) | String(_) | Deref(_) | Member { .. } | Temporary(_)
        )
    }

    /// The field that a `Member` expression selects.
    pub fn field(&self, expr: ExprId) -> Option<&Field> {
        match self[expr].kind {
            ExprKind::Member { base, index } => {
                self.types.fields(self[base].ty).get(index as usize)
            }
            _ => None,
        }
    }

    /// The position of the bit-field that a place designates.
    pub fn bit_field(&self, expr: ExprId) -> Option<BitField> {
        self.field(expr)?.bits
    }

    /// The value of an integer or pointer constant.
    pub fn int_value(&self, expr: ExprId) -> Option<i128> {
        match self[expr].kind {
            ExprKind::Int(bits) => Some(bits.get() as i128),
            _ => None,
        }
    }

    /// The function that a callee names, if the call is direct.
    pub fn direct_callee(&self, callee: ExprId) -> Option<FunctionId> {
        match self[callee].kind {
            ExprKind::AddressOf(place) => match self[place].kind {
                ExprKind::Function(function) => Some(function),
                _ => None,
            },
            _ => None,
        }
    }

    /// The expression beneath any conversions.
    pub fn without_conversions(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Convert(operand) = self[expr].kind {
            expr = operand;
        }
        expr
    }

    /// The variable of which a place is the whole or a member.
    pub fn root_variable(&self, mut place: ExprId) -> Option<VarId> {
        loop {
            match self[place].kind {
                ExprKind::Var(var) | ExprKind::Temporary(var) => return Some(var),
                ExprKind::Member { base, .. } => place = base,
                _ => return None,
            }
        }
    }
}
