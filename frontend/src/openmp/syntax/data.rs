//! The clauses that say how variables are shared, and the types that each of them accepts.

use super::{Argument, Named};
use crate::ast::directive::{Allocation, Reduction};
use crate::ast::{ExprId, Storage, VarId};
use crate::openmp::ClauseName;
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::TypeId;

/// One variable of a data-sharing clause.
#[derive(Clone, Copy, Debug)]
pub struct DataItem {
    pub clause: ClauseName,
    pub var: VarId,
    pub loc: Loc,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReductionModifier {
    Default,
    Inscan,
    Task,
}

impl DataItem {
    pub fn reduction_modifier(&self) -> Option<ReductionModifier> {
        match self.attribute {
            Attribute::Reduction(_, modifier) => Some(modifier),
            _ => None,
        }
    }
}

impl Parser<'_> {
    pub(super) fn data_items(&mut self, clause: ClauseName) -> PResult<Vec<DataItem>> {
        let (list, attribute) = match clause {
            ClauseName::Shared => (self.readable_list()?, Attribute::Shared),
            ClauseName::Private => (self.variable_list()?, Attribute::Private),
            ClauseName::Firstprivate => (self.readable_list()?, Attribute::Firstprivate),
            ClauseName::Lastprivate => {
                let conditional = self.colon_follows(0);
                if conditional {
                    self.one_of("'lastprivate' modifier", &[("conditional", ())])?;
                    self.expect(TokenKind::Colon)?;
                }
                let attribute = Attribute::Lastprivate { conditional };
                (self.variable_list()?, attribute)
            }
            ClauseName::Linear => {
                let step = |parser: &mut Self| parser.integer_argument(TypeId::LONG);
                let (list, step) = self.linear_argument(Self::variable_list, step)?;
                (list, Attribute::Linear(step))
            }
            _ => return self.reduction_items(clause),
        };
        let items = list.into_iter().map(|Named { var, loc }| DataItem {
            clause,
            var,
            loc,
            attribute,
        });
        items.map(|item| self.checked_data_item(item)).collect()
    }

    /// A list that may also name `__func__`, which is a constant string wherever it is used.
    fn readable_list(&mut self) -> PResult<Vec<Named>> {
        let list = self.comma_separated(|parser| {
            let names = ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"];
            let is_variable = !names.iter().any(|name| parser.eat_word(name));
            is_variable.then(|| parser.used_variable()).transpose()
        })?;
        Ok(list.into_iter().flatten().collect())
    }

    /// `[modifier ,] operator : list`
    fn reduction_items(&mut self, clause: ClauseName) -> PResult<Vec<DataItem>> {
        const MODIFIERS: &[(&str, ReductionModifier)] = &[
            ("default", ReductionModifier::Default),
            ("inscan", ReductionModifier::Inscan),
            ("task", ReductionModifier::Task),
        ];
        let mut modifier = ReductionModifier::Default;
        if clause == ClauseName::Reduction && self.peek_nth(1).kind == TokenKind::Comma {
            modifier = self.one_of("reduction modifier", MODIFIERS)?;
            self.bump();
        }
        let items = self.located_reductions()?.into_iter();
        let items = items.map(|(reduction, loc)| DataItem {
            clause,
            var: reduction.var,
            loc,
            attribute: match clause {
                ClauseName::InReduction => Attribute::InReduction(reduction),
                _ => Attribute::Reduction(reduction, modifier),
            },
        });
        items.map(|item| self.checked_data_item(item)).collect()
    }

    /// `list [: step]`, `val(list) [: step]`, or `list : [val ,] step(step)`
    pub(in crate::openmp) fn linear_argument<L, S>(
        &mut self,
        list: impl FnOnce(&mut Self) -> PResult<L>,
        step: impl Fn(&mut Self) -> PResult<S>,
    ) -> PResult<(L, Option<S>)> {
        let list = if self.peek_nth(1).kind == TokenKind::LParen {
            self.one_of("'linear' modifier for C", &[("val", ())])?;
            self.in_parentheses(list)?
        } else {
            list(self)?
        };
        if !self.eat(TokenKind::Colon) {
            return Ok((list, None));
        }
        let steps = self.comma_separated(|parser| {
            if parser.eat_word_before("step", TokenKind::LParen) {
                parser.in_parentheses(&step).map(Some)
            } else if parser.eat_word_before("val", TokenKind::Comma)
                || (parser.lookup_name("val").is_none() && parser.eat_word("val"))
            {
                Ok(None)
            } else {
                step(parser).map(Some)
            }
        })?;
        let mut steps = steps.into_iter().flatten();
        match (steps.next(), steps.next()) {
            (step, None) => Ok((list, step)),
            _ => Err(self.fail(self.peek().loc, "'linear' takes only one step")),
        }
    }

    fn checked_data_item(&mut self, item: DataItem) -> PResult<DataItem> {
        let (variable, types) = (&self.sema.unit[item.var], &self.sema.unit.types);
        let ty = variable.ty;
        let problem = match item.attribute {
            _ if variable.storage == Storage::Thread => "is threadprivate",
            Attribute::Shared | Attribute::Reduction(..) | Attribute::InReduction(_) => {
                return Ok(item);
            }
            _ if !types.is_complete(ty) => "has an incomplete type",
            Attribute::Firstprivate => return Ok(item),
            _ if ty.is_const() => "is const",
            Attribute::Lastprivate { conditional: true } if !types.is_scalar(ty) => {
                "is not a scalar, as 'conditional' requires"
            }
            Attribute::Linear(_) if !types.is_integer(ty) && !types.is_pointer(ty) => {
                "is neither an integer nor a pointer"
            }
            _ => return Ok(item),
        };
        let (name, clause) = (self.variable_name(item.var), item.clause);
        let message = format!("'{name}' cannot be listed in '{clause}': it {problem}");
        Err(self.fail(item.loc, message))
    }

    /// `aligned(list [: alignment])`
    pub(super) fn aligned_argument(&mut self) -> PResult<Argument> {
        let list = self.variable_list()?;
        for named in &list {
            let (ty, types) = (self.sema.unit[named.var].ty, &self.sema.unit.types);
            if !types.is_pointer(ty) && !types.is_array(ty) {
                let name = self.variable_name(named.var);
                let message = format!("'{name}' in 'aligned' is neither a pointer nor an array");
                return Err(self.fail(named.loc, message));
            }
        }
        if self.eat(TokenKind::Colon) {
            self.positive_constant("aligned")?;
        }
        Ok(Argument::Variables(list))
    }

    /// `allocate([allocator :] list)` or `allocate([allocator(a)] [, align(n)] : list)`
    pub(super) fn allocate_argument(&mut self) -> PResult<Argument> {
        let mut allocation = Allocation {
            allocator: None,
            align: None,
        };
        if self.colon_follows(0) {
            self.comma_separated(|parser| {
                let loc = parser.peek().loc;
                let is_repeated = if parser.eat_word_before("align", TokenKind::LParen) {
                    let align = parser.in_parentheses(|p| p.alignment_argument("align"))?;
                    allocation.align.replace(align).is_some()
                } else {
                    // What remains of `allocator(a)` is an expression too.
                    parser.eat_word_before("allocator", TokenKind::LParen);
                    let allocator = parser.allocator_argument()?;
                    allocation.allocator.replace(allocator).is_some()
                };
                if is_repeated {
                    return Err(parser.fail(loc, "'allocate' takes each modifier only once"));
                }
                Ok(())
            })?;
            self.expect(TokenKind::Colon)?;
        }
        Ok(Argument::Allocate(allocation, self.variable_list()?))
    }

    pub(super) fn allocator_argument(&mut self) -> PResult<ExprId> {
        self.integer_argument(TypeId::ULONG)
    }

    /// The list of `inclusive` or `exclusive`, which names what the loop reduces.
    pub(super) fn scan_list(&mut self) -> PResult<Vec<Named>> {
        self.comma_separated(|parser| {
            let item = parser.list_item()?;
            let var = parser.reduced_variable(&item)?;
            Ok(Named { var, loc: item.loc })
        })
    }
}
