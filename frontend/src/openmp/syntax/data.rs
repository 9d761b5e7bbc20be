//! The clauses that say how variables are shared.

use super::argument::{
    alignment_argument, integer_argument, positive_constant, refuse_unsupported, used_variable,
    variable_list,
};
use super::item::list_item;
use super::reduction::located_reductions;
use crate::ast::ExprId;
use crate::ast::directive::Allocation;
use crate::openmp::check::clause::{check_aligned, checked_data_item};
use crate::openmp::check::reduction::reduced_variable;
use crate::openmp::header::clause::Argument;
use crate::openmp::header::item::{Attribute, DataItem, Named, ReductionModifier};
use crate::openmp::table::{ClauseName, LeafSet};
use crate::parse::{PResult, Parser};
use crate::token::TokenKind;
use crate::types::TypeId;

pub fn data_items(parser: &mut Parser, clause: ClauseName) -> PResult<Vec<DataItem>> {
    let (list, attribute) = match clause {
        ClauseName::Shared => (readable_list(parser)?, Attribute::Shared),
        ClauseName::Private => (variable_list(parser)?, Attribute::Private),
        ClauseName::Firstprivate => {
            if parser.colon_follows(0) {
                refuse_unsupported(parser, &["saved"])?;
            }
            (readable_list(parser)?, Attribute::Firstprivate)
        }
        ClauseName::Lastprivate => {
            let conditional = parser.colon_follows(0);
            if conditional {
                parser.one_of("'lastprivate' modifier", &[("conditional", ())])?;
                parser.expect(TokenKind::Colon)?;
            }
            let attribute = Attribute::Lastprivate { conditional };
            (variable_list(parser)?, attribute)
        }
        ClauseName::Linear => {
            let step = |parser: &mut Parser| integer_argument(parser, TypeId::LONG);
            let (list, step) = linear_argument(parser, variable_list, step)?;
            (list, Attribute::Linear(step))
        }
        _ => return reduction_items(parser, clause),
    };
    let items = list.into_iter().map(|Named { var, loc }| DataItem {
        clause,
        var,
        loc,
        leaves: LeafSet::ALL,
        attribute,
    });
    items
        .map(|item| checked_data_item(&mut parser.sema, item))
        .collect()
}

/// A list that may also name `__func__`, which is a constant string wherever it is used.
fn readable_list(parser: &mut Parser) -> PResult<Vec<Named>> {
    let list = parser.comma_separated(|parser| {
        let names = ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"];
        let is_variable = !names.iter().any(|name| parser.eat_word(name));
        is_variable.then(|| used_variable(parser)).transpose()
    })?;
    Ok(list.into_iter().flatten().collect())
}

/// `{modifier ,} operator : list`
fn reduction_items(parser: &mut Parser, clause: ClauseName) -> PResult<Vec<DataItem>> {
    const MODIFIERS: &[(&str, ReductionModifier)] = &[
        ("default", ReductionModifier::Default),
        ("inscan", ReductionModifier::Inscan),
        ("task", ReductionModifier::Task),
    ];
    const ORIGINALS: &[(&str, ReductionModifier)] = &[
        ("default", ReductionModifier::Default),
        ("shared", ReductionModifier::Default),
        ("private", ReductionModifier::OfPrivate),
    ];
    let mut modifier = ReductionModifier::Default;
    while clause == ClauseName::Reduction
        && matches!(
            parser.peek_nth(1).kind,
            TokenKind::Comma | TokenKind::LParen
        )
    {
        let loc = parser.peek().loc;
        let next = match parser.eat_word_before("original", TokenKind::LParen) {
            true => parser.in_parentheses(|it| it.one_of("sharing", ORIGINALS))?,
            false => parser.one_of("reduction modifier", MODIFIERS)?,
        };
        if next != ReductionModifier::Default
            && std::mem::replace(&mut modifier, next) != ReductionModifier::Default
        {
            return Err(parser.fail(
                loc,
                "a reduction takes only one of 'inscan', 'task' and 'original(private)'",
            ));
        }
        parser.expect(TokenKind::Comma)?;
    }
    let items = located_reductions(parser)?.into_iter();
    let items = items.map(|(reduction, loc)| DataItem {
        clause,
        var: reduction.var,
        loc,
        leaves: LeafSet::ALL,
        attribute: match clause {
            ClauseName::InReduction => Attribute::InReduction(reduction),
            _ => Attribute::Reduction(reduction, modifier),
        },
    });
    items
        .map(|item| checked_data_item(&mut parser.sema, item))
        .collect()
}

/// `list [: step]`, `val(list) [: step]`, or `list : [val ,] step(step)`
pub fn linear_argument<L, S>(
    parser: &mut Parser,
    list: impl FnOnce(&mut Parser) -> PResult<L>,
    step: impl Fn(&mut Parser) -> PResult<S>,
) -> PResult<(L, Option<S>)> {
    let list = if parser.peek_nth(1).kind == TokenKind::LParen {
        parser.one_of("'linear' modifier for C", &[("val", ())])?;
        parser.in_parentheses(list)?
    } else {
        list(parser)?
    };
    if !parser.eat(TokenKind::Colon) {
        return Ok((list, None));
    }
    let steps = parser.comma_separated(|parser| {
        if parser.eat_word_before("step", TokenKind::LParen) {
            parser.in_parentheses(&step).map(Some)
        } else if parser.eat_word_before("val", TokenKind::Comma)
            || (parser.sema.lookup_name("val").is_none() && parser.eat_word("val"))
        {
            Ok(None)
        } else {
            step(parser).map(Some)
        }
    })?;
    let mut steps = steps.into_iter().flatten();
    match (steps.next(), steps.next()) {
        (step, None) => Ok((list, step)),
        _ => Err(parser.fail(parser.peek().loc, "'linear' takes only one step")),
    }
}

/// `aligned(list [: alignment])`
pub fn aligned_argument(parser: &mut Parser) -> PResult<Argument> {
    let list = variable_list(parser)?;
    check_aligned(&mut parser.sema, &list)?;
    if parser.eat(TokenKind::Colon) {
        positive_constant(parser, "aligned")?;
    }
    Ok(Argument::Variables(list))
}

/// `allocate([allocator :] list)` or `allocate([allocator(a)] [, align(n)] : list)`
pub fn allocate_argument(parser: &mut Parser) -> PResult<Argument> {
    let mut allocation = Allocation {
        allocator: None,
        align: None,
    };
    if parser.colon_follows(0) {
        parser.comma_separated(|parser| {
            let loc = parser.peek().loc;
            let is_repeated = if parser.eat_word_before("align", TokenKind::LParen) {
                let align = parser.in_parentheses(|p| alignment_argument(p, "align"))?;
                allocation.align.replace(align).is_some()
            } else {
                // What remains of `allocator(a)` is an expression too.
                parser.eat_word_before("allocator", TokenKind::LParen);
                let allocator = allocator_argument(parser)?;
                allocation.allocator.replace(allocator).is_some()
            };
            if is_repeated {
                return Err(parser.fail(loc, "'allocate' takes each modifier only once"));
            }
            Ok(())
        })?;
        parser.expect(TokenKind::Colon)?;
    }
    Ok(Argument::Allocate(allocation, variable_list(parser)?))
}

pub fn allocator_argument(parser: &mut Parser) -> PResult<ExprId> {
    integer_argument(parser, TypeId::ULONG)
}

/// The list of `inclusive` or `exclusive`, which names what the loop reduces.
pub fn scan_list(parser: &mut Parser) -> PResult<Vec<Named>> {
    parser.comma_separated(|parser| {
        let item = list_item(parser)?;
        let var = reduced_variable(&mut parser.sema, &item)?;
        Ok(Named { var, loc: item.loc })
    })
}
