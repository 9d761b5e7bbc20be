//! `declare target`.

use super::mapper::declare_mapper;
use crate::ast::directive::device::{DeviceType, Residence};
use crate::openmp::check::device::declare::{
    TargetTraits, begin_declare_target, declare_target, end_declare_target,
};
use crate::openmp::syntax::argument::refuse_unsupported;
use crate::openmp::table::DirectiveName;
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;

#[derive(Clone, Copy)]
enum DeclareClause {
    List(Residence),
    DeviceType,
    Indirect,
}

/// Those of `begin declare target` come first.
const CLAUSES: &[(&str, DeclareClause)] = &[
    ("device_type", DeclareClause::DeviceType),
    ("indirect", DeclareClause::Indirect),
    ("enter", DeclareClause::List(Residence::Enter)),
    ("to", DeclareClause::List(Residence::Enter)),
    ("link", DeclareClause::List(Residence::Link)),
    ("local", DeclareClause::List(Residence::Local)),
];

const BEGIN_CLAUSES: usize = 2;

const DEVICE_TYPES: &[(&str, DeviceType)] = &[
    ("any", DeviceType::Any),
    ("host", DeviceType::Host),
    ("nohost", DeviceType::NoHost),
];

/// The rest of a declarative device directive.
pub fn device_declarative(parser: &mut Parser, name: DirectiveName, loc: Loc) -> PResult<()> {
    match name {
        DirectiveName::DeclareMapper => declare_mapper(parser, loc),
        DirectiveName::DeclareTarget if parser.at(TokenKind::LParen) => {
            let names = parser.in_parentheses(|it| it.comma_separated(Parser::identifier))?;
            let mut names = names.into_iter();
            names.try_for_each(|it| {
                declare_target(
                    &mut parser.sema,
                    (it.symbol, it.loc),
                    Residence::Enter,
                    TargetTraits::default(),
                )
            })
        }
        DirectiveName::DeclareTarget => declare_target_clauses(parser, CLAUSES, loc),
        DirectiveName::BeginDeclareTarget => {
            declare_target_clauses(parser, &CLAUSES[..BEGIN_CLAUSES], loc)
        }
        DirectiveName::EndDeclareTarget => {
            end_declare_target(&mut parser.sema, &mut parser.omp, loc)
        }
        _ => Err(parser.fail(loc, format!("'{name}' is not supported"))),
    }
}

/// Without a list, the directive applies to all declarations up to its `end`.
fn declare_target_clauses(
    parser: &mut Parser,
    allowed: &[(&str, DeclareClause)],
    loc: Loc,
) -> PResult<()> {
    let (mut listed, mut on, mut is_indirect) = (Vec::new(), None, false);
    while !parser.at_directive_end() {
        let clause_loc = parser.peek().loc;
        match parser.one_of("clause", allowed)? {
            DeclareClause::List(residence) => {
                let names = parser.in_parentheses(|parser| {
                    if parser.colon_follows(0) {
                        refuse_unsupported(parser, &["automap"])?;
                    }
                    parser.comma_separated(Parser::identifier)
                })?;
                listed.extend(names.into_iter().map(|it| ((it.symbol, it.loc), residence)));
            }
            DeclareClause::DeviceType if on.is_some() => {
                return Err(parser.fail(clause_loc, "'device_type' is given twice"));
            }
            DeclareClause::DeviceType => {
                on = Some(parser.in_parentheses(device_type)?);
            }
            DeclareClause::Indirect => is_indirect = indirect_clause(parser)?,
        }
        parser.eat(TokenKind::Comma);
    }
    let traits = TargetTraits {
        on: on.unwrap_or_default(),
        is_indirect,
    };
    if is_indirect && traits.on != DeviceType::Any {
        return Err(parser.fail(loc, "'indirect' needs 'device_type(any)'"));
    }
    if listed.is_empty() {
        begin_declare_target(&mut parser.omp, traits, loc);
    }
    let mut listed = listed.into_iter();
    listed
        .try_for_each(|(name, residence)| declare_target(&mut parser.sema, name, residence, traits))
}

pub fn device_type(parser: &mut Parser) -> PResult<DeviceType> {
    parser.one_of("device type", DEVICE_TYPES)
}

/// `indirect [(constant)]`
fn indirect_clause(parser: &mut Parser) -> PResult<bool> {
    let value = parser.in_optional_parentheses(Parser::conditional_expression)?;
    Ok(value.is_none_or(|value| parser.sema.require_int_constant(value) != Some(0)))
}
