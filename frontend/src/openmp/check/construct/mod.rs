//! Makes the chain of leaves for an executable directive and the code that it applies to.

pub mod clauses;
pub mod conditional;
pub mod device;
pub mod induction;
pub mod leaf;
pub mod num_threads;
pub mod ordered;
pub mod split;
pub mod standalone;
pub mod task_iteration;

use self::clauses::{check_clauses, check_conflicts};
use self::leaf::make_leaf;
use self::ordered::check_one_ordered_region;
use super::Checker;
use super::loops::body::associated_loops;
use super::nesting::{
    Contents, check_nesting, enter_region, is_in_league, leave_region, loop_binding, open_contents,
};
use super::node::plain_leaf;
use crate::ast::directive::{Construct, LoopNest};
use crate::ast::{ExprId, StmtId};
use crate::diagnostic::Checked;
use crate::openmp::header::Header;
use crate::openmp::header::clause::{Argument, Binding};
use crate::openmp::table::{Association, ClauseName, DirectiveName};
use crate::sema::Sema;

/// A construct whose body is being parsed.
pub struct Begun {
    pub header: Header,
    binding: Option<Binding>,
    /// How many errors had been reported before it.
    errors: usize,
    is_sound: bool,
}

/// A directive on its way into the tree.
pub struct Chain {
    header: Header,
    /// The leaves that get a node. The others are folded into the loop construct beside them.
    nodes: Vec<DirectiveName>,
    /// For a `loop` leaf.
    binding: Option<Binding>,
    contents: Contents,
    /// What must run before the outermost leaf.
    prelude: Vec<StmtId>,
    /// What must run before the leaves too, but on the device if the outermost is `target`.
    inner_prelude: Vec<StmtId>,
}

/// What a leaf applies to.
pub enum Body {
    Statement(StmtId),
    Loops(LoopNest),
    Sections(Vec<StmtId>),
}

impl Chain {
    fn new(header: Header, binding: Option<Binding>, contents: Contents) -> Self {
        use DirectiveName::{Distribute, For, Parallel, Simd, Taskloop};
        let mut nodes = header.leaves.clone();
        if let [.., For | Distribute | Taskloop, Simd] = nodes[..] {
            nodes.pop();
        }
        if let [.., Distribute, Parallel, For] = nodes[..] {
            nodes.remove(nodes.len() - 3);
        }
        Self {
            header,
            nodes,
            binding,
            contents,
            prelude: Vec::new(),
            inner_prelude: Vec::new(),
        }
    }
}

/// Checks a directive and its place. [`end_construct`] must follow its body.
pub fn begin_construct(sema: &mut Sema, omp: &mut Checker, header: Header) -> Begun {
    let errors = sema.diagnostics.error_count();
    let is_sound = check_clauses(sema, omp, &header)
        .and(check_nesting(sema, omp, &header))
        .is_ok();
    // Until a `parallel` is met, each of a league's teams is one thread.
    let binding = loop_binding(omp, &header).map(|binding| match binding {
        Binding::Parallel if is_in_league(omp, &header) => Binding::Thread,
        _ => binding,
    });
    enter_region(sema, omp, &header);
    Begun {
        header,
        binding,
        errors,
        is_sound,
    }
}

pub fn end_construct(
    sema: &mut Sema,
    omp: &mut Checker,
    begun: Begun,
    body: Checked<Body>,
) -> Checked<StmtId> {
    let Begun {
        header,
        binding,
        errors,
        is_sound,
    } = begun;
    let (contents, loc) = (leave_region(sema, omp, &header), header.loc);
    let body = body.inspect_err(|_| omp.has_lost_construct = true)?;
    if is_sound
        && !sema.failed_since(errors)
        && let Ok(statement) = make_leaves(sema, omp, Chain::new(header, binding, contents), body)
    {
        return Ok(statement);
    }
    omp.has_lost_construct = true;
    Ok(sema.sequence(Vec::new(), loc))
}

/// Makes the leaves, from the innermost outwards.
fn make_leaves(
    sema: &mut Sema,
    omp: &mut Checker,
    mut chain: Chain,
    mut body: Body,
) -> Checked<StmtId> {
    check_contents(sema, &mut chain, &body)?;
    if let (&Body::Statement(body), DirectiveName::Taskgraph) = (&body, chain.nodes[0])
        && chain.header.has(ClauseName::Nogroup)
    {
        return Ok(body);
    }
    let is_loop = |leaf: &DirectiveName| leaf.association() == Association::Loop;
    if let (&Body::Statement(first), true) = (&body, chain.nodes.iter().any(is_loop)) {
        let nest = associated_loops(
            sema,
            &mut chain.header,
            first,
            &chain.contents,
            &mut chain.prelude,
        )?;
        body = Body::Loops(nest);
    }
    hoist_outer_clauses(sema, &mut chain);
    let wait = deferred_wait(sema, omp, &mut chain);
    let innermost = chain.nodes.len() - 1;
    let mut statement = make_leaf(sema, omp, &mut chain, innermost, body)?;
    for position in (0..innermost).rev() {
        if chain.nodes[position] == DirectiveName::Target {
            chain.inner_prelude.push(statement);
            statement = sema.sequence(std::mem::take(&mut chain.inner_prelude), chain.header.loc);
        }
        statement = make_leaf(sema, omp, &mut chain, position, Body::Statement(statement))?;
    }
    chain.prelude.append(&mut chain.contents.prelude);
    chain.prelude.append(&mut chain.inner_prelude);
    chain.prelude.push(statement);
    chain.prelude.extend(wait);
    let statement = sema.sequence(chain.prelude, chain.header.loc);
    if chain.nodes[0] == DirectiveName::Teams
        && let Some(contents) = open_contents(omp)
    {
        contents.teams = Some(statement);
    }
    Ok(statement)
}

/// Fits a directive to those that are directly inside it.
fn check_contents(sema: &mut Sema, chain: &mut Chain, body: &Body) -> Checked {
    let (unit, contents, header) = (&sema.unit, &chain.contents, &mut chain.header);
    if let (Some(teams), &Body::Statement(body)) = (contents.teams, body)
        && unit.significant_items(body).len() > unit.significant_items(teams).len()
    {
        return Err(sema.fail(
            unit[teams].loc,
            "'teams' must be the only statement in its 'target'",
        ));
    }
    if let (true, &Body::Statement(body)) = (contents.has_ordered_block, body) {
        check_one_ordered_region(sema, body)?;
    }
    if !contents.has_doacross {
        return Ok(());
    }
    if contents.has_ordered_block {
        return Err(sema.fail(header.loc, "a doacross loop cannot hold an 'ordered' block"));
    }
    // A bare `ordered` covers the collapsed loops.
    let collapse = header.number(ClauseName::Collapse).unwrap_or(1);
    for clause in &mut header.clauses {
        if let (ClauseName::Ordered, Argument::None) = (clause.name, &clause.argument) {
            clause.argument = Argument::Number(collapse);
        }
    }
    check_conflicts(sema, header)
}

/// Evaluates, before a combined directive, the clauses that belong there but that go to an
/// inner leaf, or to several.
fn hoist_outer_clauses(sema: &mut Sema, chain: &mut Chain) {
    use DirectiveName::{Parallel, Target};
    let header = &mut chain.header;
    let (outermost, is_combined) = (header.leaves[0], header.leaves.len() > 1);
    for clause in header.clauses.iter_mut().filter(|_| is_combined) {
        let is_taker =
            |leaf: &&DirectiveName| leaf.allows(clause.name) && clause.leaves.contains(**leaf);
        let is_shared = header.leaves.iter().filter(is_taker).count() > 1;
        let values: Vec<&mut ExprId> = match (&mut clause.argument, outermost) {
            (Argument::Expr(condition), _) if clause.name == ClauseName::If && is_shared => {
                vec![condition]
            }
            (Argument::Schedule(schedule), Parallel) => schedule.chunk.iter_mut().collect(),
            (Argument::NumTeams { min, max }, Target) => min.iter_mut().chain([max]).collect(),
            (Argument::Expr(limit), Target) if clause.name == ClauseName::ThreadLimit => {
                vec![limit]
            }
            _ => continue,
        };
        for value in values {
            *value = sema.hoist(*value, &mut chain.prelude);
        }
    }
}

/// The barrier that follows a worksharing construct if its `nowait(condition)` does not hold.
fn deferred_wait(sema: &mut Sema, omp: &mut Checker, chain: &mut Chain) -> Option<StmtId> {
    let condition = chain.header.expr(ClauseName::Nowait)?;
    if !chain.nodes[0].is_worksharing() {
        return None;
    }
    let (condition, loc) = (sema.hoist(condition, &mut chain.prelude), chain.header.loc);
    let barrier = plain_leaf(sema, omp, DirectiveName::Barrier, Construct::Barrier, loc);
    let nothing = sema.sequence(Vec::new(), loc);
    Some(sema.branch(condition, nothing, Some(barrier)))
}
