//! The clauses that order tasks and iterations: `depend`, `affinity` and `doacross`.

use super::{Argument, Named};
use crate::ast::directive::{DependClause, DependKind, Dependence, IteratorRange};
use crate::openmp::ClauseName;
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::TypeId;

#[derive(Debug)]
pub enum Doacross {
    Source,
    Sink(Loc, Vec<SinkTerm>),
    /// `sink: omp_cur_iteration - 1`.
    SinkOnPrevious,
}

/// `variable + offset` in a sink vector.
#[derive(Clone, Copy, Debug)]
pub struct SinkTerm {
    pub variable: Named,
    pub offset: i64,
}

const KINDS: &[(&str, DependKind)] = &[
    ("in", DependKind::In),
    ("out", DependKind::Out),
    ("inout", DependKind::InOut),
    ("mutexinoutset", DependKind::MutexInOutSet),
    ("inoutset", DependKind::InOutSet),
];

impl Parser<'_> {
    pub(super) fn depend_kind(&mut self) -> PResult<DependKind> {
        self.one_of("dependence type", KINDS)
    }

    /// `depend([iterator(...) ,] kind : list)`
    pub(super) fn depend_argument(&mut self) -> PResult<DependClause> {
        let mut iterators = Vec::new();
        if self.at_word("iterator") {
            iterators = self.iterator_modifier()?;
            self.expect(TokenKind::Comma)?;
        }
        if self.at_word("source") || self.at_word("sink") {
            let (word, loc) = self.word()?;
            return Err(self.fail(loc, format!("'depend({word})' belongs on 'ordered'")));
        }
        let names_objects = self.eat_word("depobj");
        let kind = (!names_objects).then(|| self.depend_kind()).transpose()?;
        self.expect(TokenKind::Colon)?;
        let dependences = self.comma_separated(|parser| match kind {
            Some(kind) => parser.dependence(kind),
            None => {
                let object = parser.depend_object()?;
                Ok(Dependence::Object(parser.sema.value(object)))
            }
        })?;
        Ok(DependClause {
            iterators,
            dependences,
        })
    }

    fn dependence(&mut self, kind: DependKind) -> PResult<Dependence> {
        let loc = self.peek().loc;
        if self.eat_word("omp_all_memory") {
            return match kind {
                DependKind::Out | DependKind::InOut => Ok(Dependence::AllMemory),
                _ => Err(self.fail(loc, "'omp_all_memory' needs 'out' or 'inout'")),
            };
        }
        let item = self.list_item()?;
        if item.is_empty(&self.sema.unit) {
            let text = self.item_text(&item);
            return Err(self.fail(loc, format!("'{text}' in 'depend' has length zero")));
        }
        Ok(Dependence::On(kind, self.item_span(&item)?))
    }

    /// An lvalue of type `omp_depend_t`.
    pub(in crate::openmp) fn depend_object(&mut self) -> PResult<crate::ast::ExprId> {
        let item = self.list_item()?;
        let ty = self.sema.unit[item.place].ty;
        if !item.sections.is_empty() || !self.is_omp_type(ty, "omp_depend_t") {
            let text = self.item_text(&item);
            let message = format!("'{text}' is not an object of type 'omp_depend_t'");
            return Err(self.fail(item.loc, message));
        }
        Ok(item.place)
    }

    /// `affinity([iterator(...) :] list)`, a hint of which libomp makes no use.
    pub(super) fn affinity_argument(&mut self) -> PResult<Argument> {
        if self.at_word("iterator") && self.colon_follows(0) {
            self.iterator_modifier()?;
            self.expect(TokenKind::Colon)?;
        }
        self.list_items()?;
        Ok(Argument::None)
    }

    /// `iterator([type] name = begin : end [: step], ...)`, declared in the current scope.
    pub(crate) fn iterator_modifier(&mut self) -> PResult<Vec<IteratorRange>> {
        self.bump();
        let ranges = self.in_parentheses(|parser| parser.comma_separated(Self::iterator_range))?;
        for range in &ranges {
            let mentioned = |other: &&IteratorRange| {
                let bounds = [range.begin, range.end, range.step];
                (bounds.iter()).any(|&bound| self.sema.unit.mentions(bound, other.var))
            };
            if let Some(other) = ranges.iter().find(mentioned) {
                let name = self.variable_name(other.var);
                let message = format!("the range of an iterator cannot use the iterator '{name}'");
                return Err(self.fail(self.sema.unit[range.var].loc, message));
            }
        }
        Ok(ranges)
    }

    fn iterator_range(&mut self) -> PResult<IteratorRange> {
        let is_typed = self.peek_nth(1).kind != TokenKind::Eq;
        let ty = if is_typed {
            self.type_name()?
        } else {
            TypeId::INT
        };
        let name = self.identifier()?;
        let spelling = name.describe(self.sema.names);
        let types = &self.sema.unit.types;
        if !(types.is_integer(ty) || types.is_pointer(ty)) || ty.is_const() {
            let message = format!("iterator {spelling} must be a modifiable integer or pointer");
            return Err(self.fail(name.loc, message));
        }
        self.expect(TokenKind::Eq)?;
        let begin = self.value_argument()?;
        self.expect(TokenKind::Colon)?;
        let end = self.value_argument()?;
        let step = if self.eat(TokenKind::Colon) {
            self.integer_argument(TypeId::LONG)?
        } else {
            self.sema.int(1, TypeId::LONG, name.loc)
        };
        if self.sema.int_constant(step) == Some(0) {
            return Err(self.fail(name.loc, format!("iterator {spelling} has a step of zero")));
        }
        Ok(IteratorRange {
            begin: self.sema.coerce(begin, ty.unqualified()),
            end: self.sema.coerce(end, ty.unqualified()),
            step,
            var: self.sema.declare_local(Some(name.symbol), ty, name.loc),
        })
    }

    /// `doacross(source : [omp_cur_iteration])` or `doacross(sink : vector)`, and the same as
    /// `depend` spells it.
    pub(super) fn doacross_argument(&mut self, clause: ClauseName) -> PResult<Argument> {
        let loc = self.peek().loc;
        let is_sink = self.one_of("doacross type", &[("sink", true), ("source", false)])?;
        if is_sink || clause == ClauseName::Doacross {
            self.expect(TokenKind::Colon)?;
        } else {
            self.eat(TokenKind::Colon);
        }
        let is_current = self.eat_word("omp_cur_iteration");
        Ok(Argument::Doacross(match (is_sink, is_current) {
            (false, _) => Doacross::Source,
            (true, false) => Doacross::Sink(loc, self.comma_separated(Self::sink_term)?),
            (true, true) if self.sink_offset()? == -1 => Doacross::SinkOnPrevious,
            (true, true) => {
                return Err(self.fail(loc, "a sink can wait only for 'omp_cur_iteration - 1'"));
            }
        }))
    }

    fn sink_term(&mut self) -> PResult<SinkTerm> {
        Ok(SinkTerm {
            variable: self.named_variable()?,
            offset: self.sink_offset()?,
        })
    }

    /// What follows the variable, read as an expression that starts with a sign.
    fn sink_offset(&mut self) -> PResult<i64> {
        if !self.at(TokenKind::Plus) && !self.at(TokenKind::Minus) {
            return Ok(0);
        }
        let loc = self.peek().loc;
        let offset = self.value_argument()?;
        let is_narrow = self.sema.unit[offset].ty == TypeId::UINT;
        match self.sema.int_constant(offset) {
            // `- 1u` has wrapped around.
            Some(offset) if is_narrow => Ok((offset as i32).into()),
            Some(offset) => Ok(offset as i64),
            None => Err(self.fail(loc, "the offset in a 'sink' must be an integer constant")),
        }
    }
}
