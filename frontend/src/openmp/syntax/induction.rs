//! The clause `induction`, and `declare induction`.

use super::argument::{value_argument, variable_list};
use super::header::each_clause;
use super::reduction::reduction_identifier;
use crate::ast::{FunctionId, VarId};
use crate::openmp::check::induction::{add_induction, check_induction_types, induction_item};
use crate::openmp::check::reduction::check_own_variables;
use crate::openmp::header::item::{DataItem, Inductor};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::TypeId;

/// `[strict | relaxed ,] step(expression) , identifier : list`. Either modifier gets the closed form.
pub fn induction_items(parser: &mut Parser) -> PResult<Vec<DataItem>> {
    let (loc, mut step) = (parser.peek().loc, None);
    loop {
        if step.is_none() && parser.eat_word_before("step", TokenKind::LParen) {
            step = Some(parser.in_parentheses(value_argument)?);
        } else if parser.peek_nth(1).kind == TokenKind::Comma {
            parser.one_of("induction modifier", &[("strict", ()), ("relaxed", ())])?;
        } else {
            break;
        }
        parser.expect(TokenKind::Comma)?;
    }
    let step =
        step.ok_or_else(|| parser.fail(loc, "'induction' needs 'step(...)' before its operator"))?;
    let name = reduction_identifier(parser)?;
    parser.expect(TokenKind::Colon)?;
    let list = variable_list(parser)?.into_iter();
    list.map(|named| induction_item(&mut parser.sema, &parser.omp, &name, named, step))
        .collect()
}

/// `declare induction(identifier : types) inductor(expression) collector(expression)`
pub fn declare_induction(parser: &mut Parser, loc: Loc) -> PResult<()> {
    parser.expect(TokenKind::LParen)?;
    let name = reduction_identifier(parser)?;
    parser.expect(TokenKind::Colon)?;
    let all = parser.comma_separated(type_pair)?;
    parser.expect(TokenKind::RParen)?;
    // The expressions mean something else for each type.
    let clauses = parser.position();
    for types in all {
        check_induction_types(&mut parser.sema, &parser.omp, &name, types, loc)?;
        parser.seek(clauses);
        let inductor = inductor_definition(parser, types, loc)?;
        add_induction(&parser.sema, &mut parser.omp, &name, types, inductor);
    }
    Ok(())
}

/// `type` or `(type, type)`: those of the variable and of the step.
fn type_pair(parser: &mut Parser) -> PResult<[TypeId; 2]> {
    let pair = parser.in_optional_parentheses(|parser| {
        let first = parser.type_name()?;
        parser.expect(TokenKind::Comma)?;
        Ok([first, parser.type_name()?])
    })?;
    pair.map_or_else(|| Ok([parser.type_name()?; 2]), Ok)
}

fn inductor_definition(
    parser: &mut Parser,
    [ty, step]: [TypeId; 2],
    loc: Loc,
) -> PResult<Inductor> {
    let (mut inductor, mut collector) = (None, None);
    each_clause(
        parser,
        &[DirectiveName::DeclareInduction],
        loc,
        |parser, name, _| {
            let (slot, parameters) = match name {
                ClauseName::Inductor => (&mut inductor, [("omp_var", ty), ("omp_step", step)]),
                _ => (
                    &mut collector,
                    [("omp_step", step), ("omp_idx", TypeId::LONG)],
                ),
            };
            *slot = Some(parser.in_parentheses(|it| expression_function(it, name, parameters))?);
            Ok(())
        },
    )?;
    match inductor.zip(collector) {
        Some((inductor, collector)) => Ok(Inductor::Declared {
            inductor,
            collector,
        }),
        None => Err(parser.fail(
            loc,
            "'declare induction' needs both 'inductor' and 'collector'",
        )),
    }
}

/// Makes a function of an expression. An inductor returns its changed first parameter, and a
/// collector the expression's value as that parameter's type.
fn expression_function(
    parser: &mut Parser,
    clause: ClauseName,
    parameters: [(&str, TypeId); 2],
) -> PResult<FunctionId> {
    let (loc, names) = (parser.peek().loc, parameters.map(|(name, _)| name));
    let parameters = parameters.map(|(name, ty)| (Some(parser.sema.names.intern(name)), ty));
    let function = parser.sema.names.intern(format!("omp_{clause}"));
    parser.hidden_function(
        function,
        parameters[0].1,
        &parameters,
        loc,
        |parser, variables| {
            let expr = parser.expression()?;
            let (sema, variables): (_, [VarId; 2]) =
                (&mut parser.sema, [variables[0], variables[1]]);
            let mut result = sema.value(expr);
            check_own_variables(sema, result, variables, names)?;
            let mut items = Vec::new();
            if clause == ClauseName::Inductor {
                items.push(sema.evaluate(result));
                result = sema.read_variable(variables[0], loc);
            }
            let end = sema.return_statement(Some(result), loc);
            items.push(sema.stmt(end, loc));
            Ok(items)
        },
    )
}
