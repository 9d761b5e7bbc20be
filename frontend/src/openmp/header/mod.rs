//! A directive as it was written: its leaves, its clauses and their checked arguments.

pub mod clause;
pub mod item;

use self::clause::{Argument, Clause};
use self::item::{DataItem, Named};
use super::table::{Association, ClauseName, DirectiveName, combined_name};
use crate::ast::ExprId;
use crate::ast::directive::CancelKind;
use crate::source::Loc;
use crate::symbol::Symbol;

impl Header {
    pub fn stands_alone(&self) -> bool {
        let has_body = matches!(
            self.leaves[0].association(),
            Association::Block | Association::Loop
        );
        !has_body || self.is_doacross()
    }

    /// Cuts it down to what applies under `-fopenmp-simd`. False if nothing does.
    pub fn keep_only_simd(&mut self) -> bool {
        use DirectiveName::{Loop, Ordered, Simd};
        if self.leaves == [Ordered] {
            self.clauses
                .retain(|clause| clause.name == ClauseName::Simd);
            return !self.clauses.is_empty();
        }
        if self.has_leaf(Simd) || self.has_leaf(Loop) {
            self.leaves = vec![Simd];
            self.clauses.retain(|clause| Simd.allows(clause.name));
            self.items.retain(|item| Simd.allows(item.clause));
        }
        true
    }
}

/// A directive as it was written.
#[derive(Debug)]
pub struct Header {
    pub loc: Loc,
    /// Outermost first; only one unless the directive is combined or composite.
    pub leaves: Vec<DirectiveName>,
    pub operand: Operand,
    pub clauses: Vec<Clause>,
    /// What the data-sharing clauses list.
    pub items: Vec<DataItem>,
}

/// What a directive has between its name and its clauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    None,
    /// The name of a `critical` construct.
    Name(Symbol),
    /// The place of a depend object.
    Object(ExprId),
    Cancelled(CancelKind),
    /// The list of a `flush`, which flushes all variables anyway.
    List,
}

pub const CANCEL_KINDS: &[(&str, CancelKind)] = &[
    ("parallel", CancelKind::Parallel),
    ("for", CancelKind::For),
    ("sections", CancelKind::Sections),
    ("taskgroup", CancelKind::Taskgroup),
];

/// The result for the first clause of a header whose argument matches the pattern.
macro_rules! find_argument {
    ($header:expr, $pattern:pat => $result:expr) => {
        ($header.clauses.iter()).find_map(|clause| match clause.argument {
            $pattern => Some($result),
            _ => None,
        })
    };
}
pub(crate) use find_argument;

impl Header {
    pub fn name(&self) -> String {
        combined_name(&self.leaves)
    }

    /// Its name, and the kind of construct that it cancels.
    pub fn full_name(&self) -> String {
        match CANCEL_KINDS
            .iter()
            .find(|row| self.operand == Operand::Cancelled(row.1))
        {
            Some((kind, _)) => format!("{} {kind}", self.name()),
            None => self.name(),
        }
    }

    pub fn has_leaf(&self, leaf: DirectiveName) -> bool {
        self.leaves.contains(&leaf)
    }

    pub fn find(&self, name: ClauseName) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.name == name)
    }

    pub fn has(&self, name: ClauseName) -> bool {
        self.find(name).is_some()
    }

    pub fn expr(&self, name: ClauseName) -> Option<ExprId> {
        match self.find(name)?.argument {
            Argument::Expr(expr) => Some(expr),
            _ => None,
        }
    }

    pub fn number(&self, name: ClauseName) -> Option<u64> {
        match self.find(name)?.argument {
            Argument::Number(number) => Some(number),
            _ => None,
        }
    }

    /// What all the clauses of this name list.
    pub fn variables(&self, name: ClauseName) -> Vec<Named> {
        let lists = self.clauses.iter().map(|clause| match &clause.argument {
            Argument::Variables(list) if clause.name == name => list.as_slice(),
            _ => &[],
        });
        lists.flatten().copied().collect()
    }

    /// The expression of the clause of this name that applies to a leaf.
    pub fn expr_for(&self, name: ClauseName, leaf: DirectiveName) -> Option<ExprId> {
        match self.clause_for(name, leaf)?.argument {
            Argument::Expr(expr) => Some(expr),
            _ => None,
        }
    }

    pub fn clause_for(&self, name: ClauseName, leaf: DirectiveName) -> Option<&Clause> {
        let mut clauses = self
            .clauses
            .iter()
            .filter(|_| self.has_leaf(leaf) && leaf.allows(name));
        clauses.find(|it| it.name == name && it.leaves.contains(leaf))
    }

    /// The condition of the `if` clause that applies to a leaf.
    pub fn condition(&self, leaf: DirectiveName) -> Option<ExprId> {
        self.expr_for(ClauseName::If, leaf)
    }

    /// Removes the arguments that `select` accepts, for the one leaf that they belong to.
    pub fn take_arguments<T>(&mut self, select: fn(Argument) -> Result<T, Argument>) -> Vec<T> {
        let mut taken = Vec::new();
        for clause in &mut self.clauses {
            match select(std::mem::replace(&mut clause.argument, Argument::None)) {
                Ok(argument) => taken.push(argument),
                Err(other) => clause.argument = other,
            }
        }
        taken
    }
}
