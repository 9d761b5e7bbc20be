//! `strict` and a second number in `num_threads`, as code at the start of the region. That needs
//! nothing that libomp 14 lacks.

use crate::ast::directive::{Construct, Parallel};
use crate::ast::{BinaryOp, ExprId, StmtId};
use crate::diagnostic::Checked;
use crate::openmp::check::Checker;
use crate::openmp::check::node::plain_leaf;
use crate::openmp::header::clause::{Argument, NumThreads};
use crate::openmp::header::{Header, find_argument};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;
use crate::types::TypeId;

/// Gives a leaf its size. `before` gets the statements that must run ahead of it.
pub fn size_team(
    sema: &mut Sema,
    omp: &mut Checker,
    header: &Header,
    parallel: &mut Parallel,
    before: &mut Vec<StmtId>,
) -> Checked {
    let given = find_argument!(header, Argument::NumThreads(given) => given);
    parallel.num_threads = given.map(|it| it.count);
    let Some(NumThreads {
        count,
        nested,
        is_strict,
    }) = given.filter(|it| it.is_strict || it.nested.is_some())
    else {
        return Ok(());
    };
    let loc = header.loc;
    if header.has_leaf(DirectiveName::Distribute) {
        let message = "'strict' and lists in 'num_threads' are not supported with 'distribute'";
        return Err(sema.fail(loc, message));
    }
    let mut items = Vec::new();
    if is_strict {
        let count = sema.hoist(count, before);
        parallel.num_threads = Some(count);
        parallel.condition = parallel.condition.map(|it| sema.hoist(it, before));
        let actual = sema.call_routine("omp_get_num_threads", TypeId::INT, &[], loc);
        let is_short = sema.binary(BinaryOp::NotEqual, actual, count, loc);
        let is_wrong = parallel
            .condition
            .map_or(is_short, |it| sema.and(it, is_short, loc));
        let message = header
            .expr(ClauseName::Message)
            .map(|it| sema.hoist(it, before));
        let report = report_shortfall(sema, omp, header, message);
        items.push(sema.branch(is_wrong, report, None));
    }
    if let Some(nested) = nested {
        let nested = sema.hoist(nested, before);
        let call = sema.call_routine("omp_set_num_threads", TypeId::VOID, &[nested], loc);
        items.push(sema.evaluate(call));
    }
    items.push(parallel.body);
    parallel.body = sema.sequence(items, loc);
    Ok(())
}

/// One thread reports, and the others wait if that ends the program.
fn report_shortfall(
    sema: &mut Sema,
    omp: &mut Checker,
    header: &Header,
    message: Option<ExprId>,
) -> StmtId {
    let (loc, fatal) = (header.loc, header.is_fatal());
    let message = message.unwrap_or_else(|| {
        let text = b"the team is smaller than 'num_threads(strict:)' demands";
        let text = sema.string_of(text.to_vec(), TypeId::CHAR, loc);
        sema.value(text)
    });
    let error = Construct::Error {
        fatal,
        message: Some(message),
    };
    let body = plain_leaf(sema, omp, DirectiveName::Error, error, loc);
    let report = plain_leaf(
        sema,
        omp,
        DirectiveName::Masked,
        Construct::Masked { body, filter: None },
        loc,
    );
    if !fatal {
        return report;
    }
    let barrier = plain_leaf(sema, omp, DirectiveName::Barrier, Construct::Barrier, loc);
    sema.sequence(vec![report, barrier], loc)
}
