//! Symbolic values: expressions over loop counters, thread numbers and unknowns.
//!
//! Terms are interned, so equal ones have one id. [`super::sample`] evaluates them.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::trace::{ObjectId, Time};
use crate::ast::BinaryOp;

/// The most nodes in a term, counted as a tree. It bounds the cost of evaluating one.
const MOST_NODES: u32 = 96;

/// The constants from zero up to this are their own ids.
const SMALL_CONSTANTS: i64 = 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
}

/// A [`Time`] in a shape tells when the value arose, and sets it apart from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Constant(i64),
    /// The iteration, counted from zero, or the thread number of the scope at this depth.
    Index(u8),
    Unknown(Time),
    /// What a variable holds, inside a construct, after code that may have assigned it.
    Forgotten(Time),
    /// Unknown, and different for each thread, as the result of `malloc` is.
    Fresh(Time),
    /// Fresh, and made from a random number.
    Random(Time),
    /// A test of a random number, which may go either way.
    Chance(Time),
    /// An unknown function of a term.
    Derived(Time, Term),
    /// The address of an object.
    Object(Time, ObjectId),
    /// What memory holds, after the last store to this address and the last one to anywhere else.
    Load {
        address: Term,
        stored: Time,
        epoch: Time,
    },
    /// A pointer plus a number of bytes.
    Offset(Term, Term),
    Binary {
        op: Operation,
        left: Term,
        right: Term,
    },
    /// A conversion to an integer type of fewer than 64 bits.
    Wrap {
        value: Term,
        bits: u8,
        is_signed: bool,
    },
    Select(Term, Term, Term),
    /// A variable that the loop at `depth` changes: `value` in its first iteration, then unknown.
    First {
        time: Time,
        depth: u8,
        value: Term,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub op: BinaryOp,
    pub is_unsigned: bool,
}

impl Operation {
    /// `None` if it is undefined, or depends on the width of an unsigned type.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        use BinaryOp::*;
        Some(match self.op {
            Add => left.wrapping_add(right),
            Subtract => left.wrapping_sub(right),
            Multiply => left.wrapping_mul(right),
            ShiftLeft => left.checked_shl(right.try_into().ok()?)?,
            BitAnd => left & right,
            BitOr => left | right,
            BitXor => left ^ right,
            Equal => (left == right).into(),
            NotEqual => (left != right).into(),
            // Only a 64-bit unsigned value shows as negative.
            Less | LessEqual if self.is_unsigned && (left < 0) != (right < 0) => (right < 0).into(),
            Greater | GreaterEqual if self.is_unsigned && (left < 0) != (right < 0) => {
                (left < 0).into()
            }
            _ if self.is_unsigned && (left < 0 || right < 0) => return None,
            Divide => left.checked_div(right)?,
            Remainder => left.checked_rem(right)?,
            ShiftRight => left.checked_shr(right.try_into().ok()?)?,
            Less => (left < right).into(),
            LessEqual => (left <= right).into(),
            Greater => (left > right).into(),
            GreaterEqual => (left >= right).into(),
            PointerAdd | PointerSubtract | PointerDifference => return None,
        })
    }

    /// Whether it keeps polynomials polynomial.
    pub fn is_ring(self) -> bool {
        use BinaryOp::{Add, Multiply, Subtract};
        matches!(self.op, Add | Subtract | Multiply)
    }
}

pub fn wrapped(value: i64, bits: u8, is_signed: bool) -> i64 {
    let spare = 64 - u32::from(bits);
    match is_signed {
        true => value << spare >> spare,
        false => ((value as u64) << spare >> spare) as i64,
    }
}

/// A set of scope depths.
pub type Depths = u64;

#[derive(Clone, Copy, Debug)]
struct Entry {
    shape: Shape,
    /// The indices that it depends on.
    indices: Depths,
    /// Those of them in which it is not a polynomial.
    irregular: Depths,
    is_fresh: bool,
    is_random: bool,
    nodes: u32,
}

#[derive(Debug)]
pub struct Terms {
    entries: Vec<Entry>,
    ids: FxHashMap<Shape, Term>,
    clock: Time,
}

impl Terms {
    pub fn new() -> Self {
        let mut terms = Self {
            entries: Vec::with_capacity(256),
            ids: FxHashMap::with_capacity_and_hasher(200, FxBuildHasher),
            clock: 0,
        };
        for value in 0..SMALL_CONSTANTS {
            terms.push(Shape::Constant(value));
        }
        terms
    }

    /// A time that is later than all before it.
    pub fn tick(&mut self) -> Time {
        self.clock += 1;
        self.clock
    }

    fn entry(&self, term: Term) -> &Entry {
        &self.entries[term.0 as usize]
    }

    pub fn shape(&self, term: Term) -> Shape {
        self.entry(term).shape
    }

    pub fn indices(&self, term: Term) -> Depths {
        self.entry(term).indices
    }

    pub fn irregular_indices(&self, term: Term) -> Depths {
        self.entry(term).irregular
    }

    pub fn is_fresh(&self, term: Term) -> bool {
        self.entry(term).is_fresh
    }

    pub fn is_random(&self, term: Term) -> bool {
        self.entry(term).is_random
    }

    pub fn as_constant(&self, term: Term) -> Option<i64> {
        match self.shape(term) {
            Shape::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn operands(shape: Shape) -> impl Iterator<Item = Term> {
        let (operands, count) = match shape {
            Shape::Derived(_, value)
            | Shape::Load { address: value, .. }
            | Shape::Wrap { value, .. }
            | Shape::First { value, .. } => ([value; 3], 1),
            Shape::Offset(left, right) | Shape::Binary { left, right, .. } => {
                ([left, right, right], 2)
            }
            Shape::Select(condition, then, otherwise) => ([condition, then, otherwise], 3),
            _ => ([Term::ZERO; 3], 0),
        };
        operands.into_iter().take(count)
    }

    fn push(&mut self, shape: Shape) -> Term {
        let mut entry = Entry {
            shape,
            indices: 0,
            irregular: 0,
            is_fresh: matches!(shape, Shape::Fresh(_) | Shape::Random(_) | Shape::Chance(_)),
            is_random: matches!(shape, Shape::Random(_) | Shape::Chance(_)),
            nodes: 1,
        };
        for operand in Self::operands(shape) {
            let operand = self.entry(operand);
            entry.indices |= operand.indices;
            entry.irregular |= operand.irregular;
            entry.is_fresh |= operand.is_fresh;
            entry.is_random |= operand.is_random;
            entry.nodes += operand.nodes;
        }
        if entry.nodes > MOST_NODES {
            return self.unknown();
        }
        match shape {
            Shape::Index(depth) => entry.indices = 1 << depth,
            Shape::Offset(..) | Shape::Wrap { bits: 32, .. } => {}
            Shape::Binary { op, .. } if op.is_ring() => {}
            _ => entry.irregular = entry.indices,
        }
        self.entries.push(entry);
        Term(self.entries.len() as u32 - 1)
    }

    pub fn intern(&mut self, shape: Shape) -> Term {
        if let Some(&term) = self.ids.get(&shape) {
            return term;
        }
        let term = self.push(shape);
        self.ids.insert(shape, term);
        term
    }

    /// A term that equals no other.
    pub fn unique(&mut self, shape: impl FnOnce(Time) -> Shape) -> Term {
        let time = self.tick();
        self.push(shape(time))
    }

    pub fn constant(&mut self, value: i64) -> Term {
        match value {
            0..SMALL_CONSTANTS => Term(value as u32),
            _ => self.intern(Shape::Constant(value)),
        }
    }

    pub fn unknown(&mut self) -> Term {
        self.unique(Shape::Unknown)
    }

    /// An unknown value that varies among threads if one of `sources` does.
    pub fn derived(&mut self, sources: &[Term]) -> Term {
        // The outermost index is the likeliest to be that of a thread or a shared loop.
        let (mut source, mut greatest) = (Term::ZERO, (false, false, 0));
        for &candidate in sources {
            let entry = self.entry(candidate);
            let variety = (
                entry.is_random,
                entry.is_fresh,
                entry.indices.reverse_bits(),
            );
            if variety > greatest {
                (source, greatest) = (candidate, variety);
            }
        }
        match *self.entry(source) {
            Entry {
                is_random: true, ..
            } => self.unique(Shape::Random),
            Entry { is_fresh: true, .. } => self.unique(Shape::Fresh),
            Entry { indices: 0, .. } => self.unknown(),
            Entry {
                shape: Shape::Derived(_, inner),
                ..
            } => self.unique(|time| Shape::Derived(time, inner)),
            _ => self.unique(|time| Shape::Derived(time, source)),
        }
    }

    pub fn signed(&mut self, op: BinaryOp, left: Term, right: Term) -> Term {
        let is_unsigned = false;
        self.binary(Operation { op, is_unsigned }, left, right)
    }

    pub fn binary(&mut self, op: Operation, left: Term, right: Term) -> Term {
        if let (Some(left), Some(right)) = (self.as_constant(left), self.as_constant(right))
            && let Some(value) = op.apply(left, right)
        {
            return self.constant(value);
        }
        match (op.op, left, right) {
            (BinaryOp::Add | BinaryOp::Subtract, only, Term::ZERO)
            | (BinaryOp::Add, Term::ZERO, only)
            | (BinaryOp::Multiply | BinaryOp::Divide, only, Term::ONE)
            | (BinaryOp::Multiply, Term::ONE, only) => only,
            _ => self.intern(Shape::Binary { op, left, right }),
        }
    }

    pub fn wrap(&mut self, value: Term, bits: u32, is_signed: bool) -> Term {
        let Ok(bits @ 1..64) = u8::try_from(bits) else {
            return value;
        };
        match self.as_constant(value) {
            Some(value) => self.constant(wrapped(value, bits, is_signed)),
            None => self.intern(Shape::Wrap {
                value,
                bits,
                is_signed,
            }),
        }
    }

    pub fn offset(&mut self, pointer: Term, bytes: Term) -> Term {
        match bytes {
            Term::ZERO => pointer,
            _ => self.intern(Shape::Offset(pointer, bytes)),
        }
    }

    pub fn select(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        match self.as_constant(condition) {
            Some(0) => otherwise,
            Some(_) => then,
            None if then == otherwise => then,
            None => self.intern(Shape::Select(condition, then, otherwise)),
        }
    }

    pub fn and(&mut self, left: Term, right: Term) -> Term {
        self.select(left, right, Term::ZERO)
    }

    pub fn or(&mut self, left: Term, right: Term) -> Term {
        self.select(left, Term::ONE, right)
    }

    pub fn not(&mut self, value: Term) -> Term {
        self.signed(BinaryOp::Equal, value, Term::ZERO)
    }

    /// 1 if `value` is not zero, else 0.
    pub fn truth(&mut self, value: Term) -> Term {
        self.signed(BinaryOp::NotEqual, value, Term::ZERO)
    }

    /// The object or pointer that an address is an offset from.
    pub fn root(&mut self, mut address: Term) -> Term {
        loop {
            match self.shape(address) {
                Shape::Offset(pointer, _) => address = pointer,
                Shape::Load {
                    address, stored, ..
                } => {
                    let epoch = 0;
                    return self.intern(Shape::Load {
                        address,
                        stored,
                        epoch,
                    });
                }
                _ => return address,
            }
        }
    }

    /// As [`Self::root`], but through pointers too: all of `rows[i][j]` is of the family of `rows`.
    pub fn family(&self, mut address: Term) -> Term {
        while let Shape::Offset(inner, _) | Shape::Load { address: inner, .. } = self.shape(address)
        {
            address = inner;
        }
        address
    }
}
