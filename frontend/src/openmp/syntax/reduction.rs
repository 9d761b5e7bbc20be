//! Reduction identifiers, and `declare reduction`.

use super::argument::value_argument;
use super::header::each_clause;
use super::item::list_item;
use crate::ast::directive::{Reducer, Reduction};
use crate::ast::{ExprId, VarId, Variable};
use crate::diagnostic::Reported;
use crate::openmp::check::reduction::{
    add_reduction, built_in, check_declared_type, check_initializing_call, check_own_variables,
    initialize_from, reduction_of,
};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::TypeId;

/// `operator : list`
pub fn reduction_list(parser: &mut Parser) -> PResult<Vec<Reduction>> {
    let reductions = located_reductions(parser)?.into_iter();
    Ok(reductions.map(|(reduction, _)| reduction).collect())
}

pub fn located_reductions(parser: &mut Parser) -> PResult<Vec<(Reduction, Loc)>> {
    let name = reduction_identifier(parser)?;
    parser.expect(TokenKind::Colon)?;
    parser.comma_separated(|parser| {
        let item = list_item(parser)?;
        Ok((
            reduction_of(&mut parser.sema, &parser.omp, &item, &name)?,
            item.loc,
        ))
    })
}

pub fn reduction_identifier(parser: &mut Parser) -> PResult<String> {
    match parser.peek().kind.punctuator() {
        Some(operator) if built_in(operator).is_some() => {
            parser.bump();
            Ok(operator.to_owned())
        }
        _ if parser.at(TokenKind::Identifier) => Ok(parser.word()?.0),
        _ => Err(parser.expected("a reduction operator")),
    }
}

/// `declare reduction(identifier : types) combiner(expression) [initializer(expression)]`, or with
/// the combiner after another colon.
pub fn declare_reduction(parser: &mut Parser, loc: Loc) -> PResult<()> {
    parser.expect(TokenKind::LParen)?;
    let name = reduction_identifier(parser)?;
    parser.expect(TokenKind::Colon)?;
    let types = parser.comma_separated(|parser| Ok((parser.peek().loc, parser.type_name()?)))?;
    // The expressions mean something else for each type.
    let expressions = parser.position();
    for (type_loc, ty) in types {
        check_declared_type(&mut parser.sema, &parser.omp, &name, ty, type_loc)?;
        parser.seek(expressions);
        let reducer = reducer_definition(parser, ty, loc)?;
        add_reduction(&mut parser.sema, &mut parser.omp, &name, ty, reducer);
    }
    Ok(())
}

/// From after the types.
fn reducer_definition(parser: &mut Parser, ty: TypeId, loc: Loc) -> PResult<Reducer> {
    let read_combiner = |parser: &mut Parser| {
        reducer_expression(parser, ["omp_out", "omp_in"], ty, |parser, _| {
            let combiner = parser.expression()?;
            Ok(parser.sema.value(combiner))
        })
    };
    let has_colon = parser.eat(TokenKind::Colon);
    let mut combiner = has_colon.then(|| read_combiner(parser)).transpose()?;
    parser.expect(TokenKind::RParen)?;
    let mut initializer = None;
    each_clause(
        parser,
        &[DirectiveName::DeclareReduction],
        loc,
        |parser, name, loc| {
            if name == ClauseName::Initializer {
                let names = ["omp_priv", "omp_orig"];
                let read = |it: &mut Parser| reducer_expression(it, names, ty, reducer_initializer);
                initializer = Some(parser.in_parentheses(read)?);
            } else if combiner
                .replace(parser.in_parentheses(read_combiner)?)
                .is_some()
            {
                return Err(parser.fail(loc, "this 'declare reduction' has a combiner already"));
            }
            Ok(())
        },
    )?;
    let Some((combiner, [omp_out, omp_in])) = combiner else {
        return Err(parser.fail(loc, "'declare reduction' needs the clause 'combiner'"));
    };
    let unused = |()| {
        parser
            .sema
            .unit
            .variables
            .push(Variable::new(None, ty, loc))
    };
    let [omp_priv, omp_orig] = initializer.map_or_else(|| [(); 2].map(unused), |it| it.1);
    Ok(Reducer {
        loc,
        omp_out,
        omp_in,
        combiner,
        omp_priv,
        omp_orig,
        initializer: initializer.map(|it| it.0),
    })
}

/// Parses an expression that may use two variables of these names, and no others.
fn reducer_expression(
    parser: &mut Parser,
    names: [&str; 2],
    ty: TypeId,
    parse: impl FnOnce(&mut Parser, VarId) -> PResult<ExprId>,
) -> PResult<(ExprId, [VarId; 2])> {
    let loc = parser.peek().loc;
    let parameters = names.map(|name| (Some(parser.sema.names.intern(name)), ty));
    let function = parser.sema.names.intern("omp.reduction");
    let mut parsed = Err(Reported);
    // Nothing calls this function: it only makes the expression's temporaries automatic.
    parser.hidden_function(function, TypeId::VOID, &parameters, loc, |parser, vars| {
        parsed = parse(parser, vars[0]).map(|expr| (expr, [vars[0], vars[1]]));
        Ok(Vec::new())
    })?;
    let (expr, variables) = parsed?;

    check_own_variables(&mut parser.sema, expr, variables, names)?;
    Ok((expr, variables))
}

/// `omp_priv = initializer`, or a call that is passed `&omp_priv`.
fn reducer_initializer(parser: &mut Parser, omp_priv: VarId) -> PResult<ExprId> {
    let loc = parser.peek().loc;
    if !parser.eat_word_before("omp_priv", TokenKind::Eq) {
        let call = value_argument(parser)?;
        return check_initializing_call(&mut parser.sema, call, omp_priv, loc);
    }
    parser.bump();
    let ty = parser.sema.unit[omp_priv].ty;
    let temporary = parser.sema.declare_local(None, ty, loc);
    parser.initializer(temporary)?;
    Ok(initialize_from(&mut parser.sema, omp_priv, temporary, loc))
}
