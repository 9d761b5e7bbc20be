//! What clauses list: variables, and the storage of array sections.

use crate::ast::directive::Reduction;
use crate::ast::{ExprId, FunctionId, Unit, VarId};
use crate::openmp::table::{ClauseName, LeafSet};
use crate::source::Loc;
use crate::types::{Length, TypeKind};

impl DataItem {
    pub fn without_modifier(mut self) -> Self {
        if let Attribute::Reduction(_, modifier) = &mut self.attribute {
            *modifier = ReductionModifier::Default;
        }
        self
    }
}

/// One variable of a data-sharing clause.
#[derive(Clone, Copy, Debug)]
pub struct DataItem {
    pub clause: ClauseName,
    pub var: VarId,
    pub loc: Loc,
    pub leaves: LeafSet,
    pub attribute: Attribute,
}

#[derive(Clone, Copy, Debug)]
pub enum Attribute {
    Shared,
    Private,
    Firstprivate,
    Lastprivate {
        conditional: bool,
    },
    /// With its step, if one is given.
    Linear(Option<ExprId>),
    /// For `task_reduction` too.
    Reduction(Reduction, ReductionModifier),
    InReduction(Reduction),
    /// With its step.
    Induction(Inductor, ExprId),
}

/// How a variable of an `induction` clause changes from one iteration to the next.
#[derive(Clone, Copy, Debug)]
pub enum Inductor {
    Add,
    Multiply,
    Declared {
        /// From a value and a step to the next value.
        inductor: FunctionId,
        /// From a step and a count to one step that does the same as that many.
        collector: FunctionId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReductionModifier {
    Default,
    Inscan,
    Task,
    /// `original(private)`.
    OfPrivate,
}

impl DataItem {
    pub fn reduction_modifier(&self) -> Option<ReductionModifier> {
        match self.attribute {
            Attribute::Reduction(_, modifier) => Some(modifier),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ListItem {
    pub loc: Loc,
    /// As it was written.
    pub text: String,
    /// The item as an ordinary place, in which each section stands as its first element.
    pub place: ExprId,
    /// In source order. A plain subscript that follows a section is a section of length one.
    pub sections: Vec<Section>,
}

/// `base[lower : length : stride]`. The bounds are `long`s.
#[derive(Clone, Copy, Debug)]
pub struct Section {
    /// The place of an array, or the value of a pointer.
    pub base: ExprId,
    /// The place of the first element.
    pub element: ExprId,
    pub lower: ExprId,
    pub length: ExprId,
    pub stride: Option<ExprId>,
}

impl ListItem {
    /// Whether it is known to hold nothing.
    pub fn is_empty(&self, unit: &Unit) -> bool {
        (self.sections.iter()).any(|section| unit.int_value(section.length) == Some(0))
    }

    /// The last sections, which are the dimensions of one array, and those before them.
    pub fn split_sections(&self) -> (&[Section], &[Section]) {
        let mut first = self.sections.len();
        let mut inner = self.place;
        while first > 0 && self.sections[first - 1].element == inner {
            first -= 1;
            inner = self.sections[first].base;
        }
        self.sections.split_at(first)
    }

    /// Whether its constant bounds show that its elements are not adjacent.
    pub fn has_gaps(&self, unit: &Unit) -> bool {
        let is_long = |section: &Section| unit.int_value(section.length).is_some_and(|n| n > 1);
        let is_partial = |section: &Section| {
            let length = unit.int_value(section.length);
            unit.int_value(section.lower).is_some_and(|lower| lower > 0)
                || fixed_length(unit, section.base)
                    .zip(length)
                    .is_some_and(|(all, n)| n < all)
        };
        let (leading, dimensions) = self.split_sections();
        let mut inner = dimensions.iter().skip_while(|it| !is_long(it)).skip(1);
        leading.iter().any(is_long) || inner.any(is_partial)
    }
}

pub fn fixed_length(unit: &Unit, array: ExprId) -> Option<i128> {
    match unit.types.kind(unit[array].ty) {
        TypeKind::Array {
            length: Length::Fixed(length),
            ..
        } => Some(length.into()),
        _ => None,
    }
}

/// A variable, where a directive names it.
#[derive(Clone, Copy, Debug)]
pub struct Named {
    pub var: VarId,
    pub loc: Loc,
}
