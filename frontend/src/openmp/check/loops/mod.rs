//! Loop nests: finds the loops that a directive applies to, through the transformations on them.

pub mod body;
pub mod canonical;
pub mod transform;

use self::canonical::{LoopHeader, canonical_loop};
use crate::ast::directive::{Construct, DirectiveId, Loop, LoopBody, LoopNest};
use crate::ast::{BinaryOp, ExprId, ExprKind, Stmt, StmtId, StmtKind, UnaryOp, Unit, VarId};
use crate::diagnostic::Checked;
use crate::sema::Sema;

/// The most loops of one nest, before and after its transformations.
const DEEPEST_NEST: usize = 64;

/// A nest, and those of its loop variables that are declared outside it.
pub struct Gathered {
    pub nest: LoopNest,
    pub outer_variables: Vec<VarId>,
    /// The declarations of the lengths in those variables' types that it declares itself.
    pub lengths: Vec<StmtId>,
}

/// Whether a statement is a loop, transformed or not, or a block that has one as an item.
fn holds_loop(unit: &Unit, stmt: StmtId) -> bool {
    match &unit[stmt].kind {
        StmtKind::For { .. } => true,
        StmtKind::Directive(id) => {
            matches!(unit.directives[*id].construct, Construct::Transformed(_))
        }
        StmtKind::Block { items, .. } => items.iter().any(|&item| holds_loop(unit, item)),
        _ => false,
    }
}

/// Whether an expression is `a * var + b`, for some `a` and `b` that do not use `var`.
fn is_affine(unit: &Unit, expr: ExprId, var: VarId) -> bool {
    use BinaryOp::{Add, Multiply, PointerAdd, PointerSubtract, Subtract};
    let mut pending = vec![expr];
    while let Some(expr) = pending.pop() {
        match unit[expr].kind {
            ExprKind::Load(place) if unit.as_variable(place).is_some() => {}
            ExprKind::Convert(operand) | ExprKind::Unary(UnaryOp::Negate, operand) => {
                pending.push(operand)
            }
            ExprKind::Binary(Add | Subtract | PointerAdd | PointerSubtract, left, right) => {
                pending.extend([left, right]);
            }
            ExprKind::Binary(Multiply, left, right) if !unit.mentions(right, var) => {
                pending.push(left)
            }
            ExprKind::Binary(Multiply, left, right) if !unit.mentions(left, var) => {
                pending.push(right)
            }
            _ if unit.mentions(expr, var) => return false,
            _ => {}
        }
    }
    true
}

/// The nest of `depth` loops that starts with a statement, all of them to be shared out.
pub fn loop_nest(
    sema: &mut Sema,
    first: StmtId,
    depth: usize,
    directive: &str,
) -> Checked<LoopNest> {
    let gathered = gather_loops(sema, first, depth, directive)?;
    match gathered.lengths.first() {
        Some(&length) => Err(sema.fail(
            sema.unit[length].loc,
            "declare this pointer before the loop",
        )),
        None => Ok(gathered.nest),
    }
}

pub fn gather_loops(
    sema: &mut Sema,
    first: StmtId,
    depth: usize,
    directive: &str,
) -> Checked<Gathered> {
    let mut gathered = Gathered {
        nest: LoopNest {
            loops: Vec::new(),
            transformations: Vec::new(),
            collapse: depth,
            body: LoopBody::Plain(first),
        },
        outer_variables: Vec::new(),
        lengths: Vec::new(),
    };
    let (loc, mut body) = (sema.unit[first].loc, first);
    while let generated = gathered.nest.generated_loops()
        && generated.usable < depth
    {
        if generated.usable < generated.all {
            let message = format!("'unroll' leaves too few loops for '{directive}'");
            let help = "only 'unroll partial' leaves a loop, and it leaves just one";
            return Err(sema.fail_with_help(loc, message, help));
        }
        let next = next_loop(sema, body, &mut gathered.nest, directive)?;
        body = match sema.unit[next].kind {
            StmtKind::Directive(id) => absorb(sema, id, generated.all, &mut gathered),
            _ => add_loop(sema, next, directive, &mut gathered)?,
        }
        .ok_or_else(|| {
            sema.fail(
                loc,
                format!("'{directive}' must be followed by a 'for' loop"),
            )
        })?;
        if gathered.nest.generated_loops().all > DEEPEST_NEST {
            return Err(sema.fail(loc, format!("a nest can have at most {DEEPEST_NEST} loops")));
        }
    }
    gathered.nest.body = LoopBody::Plain(body);
    check_nest(sema, &mut gathered, body)?;
    Ok(gathered)
}

/// Adds a `for` statement to the nest, and returns its body.
fn add_loop(
    sema: &mut Sema,
    stmt: StmtId,
    directive: &str,
    gathered: &mut Gathered,
) -> Checked<Option<StmtId>> {
    let Stmt {
        kind:
            StmtKind::For {
                ref init,
                condition,
                step,
                body,
            },
        loc,
    } = sema.unit[stmt]
    else {
        return Ok(None);
    };
    let header = LoopHeader {
        loc,
        init: init.to_vec(),
        condition,
        step,
    };
    let each = canonical_loop(sema, &header, directive)?;
    if !header.declares_variable(&sema.unit) {
        gathered.outer_variables.push(each.var);
    }
    gathered.lengths.extend(header.lengths());
    gathered.nest.loops.push(each);
    Ok(Some(body))
}

/// The one loop in the body of the nest so far. What surrounds it becomes intervening code.
fn next_loop(
    sema: &mut Sema,
    mut body: StmtId,
    nest: &mut LoopNest,
    directive: &str,
) -> Checked<StmtId> {
    let unit = &sema.unit;
    let loc = unit[body].loc;
    loop {
        let items = unit.significant_items(body);
        let mut candidates = (0..items.len()).filter(|&it| holds_loop(unit, items[it]));
        let position = match (candidates.next(), candidates.next()) {
            (Some(only), None) => only,
            _ => break,
        };
        match nest.loops.last_mut() {
            Some(outer) => {
                outer.before.extend(&items[..position]);
                outer
                    .after
                    .splice(..0, items[position + 1..].iter().copied());
            }
            None if items.len() > 1 => break,
            None => {}
        }
        body = items[position];
        if !matches!(unit[body].kind, StmtKind::Block { .. }) {
            return Ok(body);
        }
    }
    let (wanted, found) = (nest.collapse, nest.generated_loops().all);
    Err(match found {
        0 => sema.fail(
            loc,
            format!("'{directive}' must be followed by a 'for' loop"),
        ),
        _ => sema.fail_with_help(
            loc,
            format!("'{directive}' needs {wanted} nested loops here, but there are {found}"),
            "each loop but the last must hold exactly one 'for' loop",
        ),
    })
}

/// Moves the loops of a transformation into the nest, behind its first `position` loops.
/// Returns their body.
fn absorb(
    sema: &mut Sema,
    id: DirectiveId,
    position: usize,
    gathered: &mut Gathered,
) -> Option<StmtId> {
    let directive = &mut sema.unit.directives[id];
    let Construct::Transformed(LoopNest {
        loops,
        transformations,
        body: LoopBody::Plain(body),
        ..
    }) = &mut directive.construct
    else {
        return None;
    };
    transformations
        .iter_mut()
        .for_each(|it| it.first += position);
    gathered.nest.transformations.append(transformations);
    gathered.nest.loops.append(loops);
    gathered
        .outer_variables
        .extend(directive.sharing.lastprivate.iter().map(|last| last.var));
    Some(*body)
}

fn check_nest(sema: &mut Sema, gathered: &mut Gathered, body: StmtId) -> Checked {
    let Gathered { nest, lengths, .. } = gathered;
    let is_counter = |var| nest.loops.iter().any(|each| each.var == var);
    let mut uses = lengths
        .iter()
        .filter_map(|&it| sema.unit.find_use(it, is_counter));
    if let Some((_, loc)) = uses.next() {
        return Err(sema.fail(loc, "the type of a loop variable cannot depend on another"));
    }
    for position in 0..nest.loops.len() {
        nest.loops[position].non_rectangular = check_header(sema, &nest.loops, position)?;
        let each = &nest.loops[position];
        let mut intervening = each.before.iter().chain(&each.after);
        if let Some(loc) = intervening.find_map(|&item| sema.unit.find_directive(item)) {
            return Err(sema.fail(loc, "no directive may stand between the loops of a nest"));
        }
    }
    if !nest.transformations.is_empty() {
        check_plain_nest(sema, nest, "a loop transformation")?;
    }
    let unit = &sema.unit;
    let changed = unit.search(body, |node| {
        let var = unit.as_variable(unit.assigned_place(node)?)?;
        (nest.loops.iter().any(|each| each.var == var)).then(|| (var, unit.loc_of(node)))
    });
    if let Some((var, loc)) = changed {
        let name = sema.variable_name(var);
        let message =
            format!("changing the loop variable '{name}' does not change which iterations run");
        sema.warn("openmp", loc, message);
    }
    Ok(())
}

/// Checks that a nest is rectangular and has no intervening code, as `what` demands.
pub fn check_plain_nest(sema: &mut Sema, nest: &LoopNest, what: &str) -> Checked {
    for each in &nest.loops {
        if each.non_rectangular {
            let name = sema.variable_name(each.var);
            let message =
                format!("with {what}, the bounds of '{name}' cannot depend on an outer loop");
            return Err(sema.fail(each.loc, message));
        }
        if let Some(&item) = each.before.iter().chain(&each.after).next() {
            let message = format!("with {what}, no code may stand between the loops");
            return Err(sema.fail(sema.unit[item].loc, message));
        }
    }
    Ok(())
}

/// Checks that a header can be evaluated before the nest starts, given the values of the outer
/// loops' variables. Returns whether it needs any of those.
fn check_header(sema: &mut Sema, loops: &[Loop], position: usize) -> Checked<bool> {
    let unit = &sema.unit;
    let (outer, own) = (&loops[..position], &loops[position]);
    let is_among = |loops: &[Loop], var| loops.iter().any(|each| each.var == var);
    let is_intervening = |var| {
        let mut code = outer
            .iter()
            .flat_map(|each| each.before.iter().chain(&each.after));
        code.any(|&item| unit.declares_or_assigns(item, var))
    };
    let find = |parts: &[ExprId], is_wanted: &dyn Fn(VarId) -> bool| {
        parts
            .iter()
            .find_map(|&part| unit.find_use(part, is_wanted))
    };
    let bounds = [own.start, own.bound];
    let dependence = find(&bounds, &|var| is_among(outer, var));
    let (problem, (var, loc)) = if is_among(outer, own.var) {
        (
            "is already the variable of an outer loop",
            (own.var, own.loc),
        )
    } else if let Some(found) = find(&own.header(), &|var| is_among(&loops[position..], var)) {
        (
            "changes while the loop runs, so it cannot be in its start, bound or step",
            found,
        )
    } else if let Some(found) = find(&[own.step], &|var| is_among(outer, var)) {
        (
            "is an outer loop's variable, so it cannot be in the step",
            found,
        )
    } else if let Some(found) = find(&own.header(), &is_intervening) {
        (
            "is set between the loops, so it cannot be in a loop's header",
            found,
        )
    } else if let Some((first, _)) = dependence
        && let Some(found) = find(&bounds, &|var| var != first && is_among(outer, var))
    {
        (
            "is a second outer loop's variable, and the bounds may use only one",
            found,
        )
    } else if let Some(found) = dependence
        && !bounds.iter().all(|&bound| is_affine(unit, bound, found.0))
    {
        (
            "is an outer loop's variable, so a bound may only multiply it and add to it",
            found,
        )
    } else {
        return Ok(dependence.is_some());
    };
    let name = sema.variable_name(var);
    Err(sema.fail(loc, format!("'{name}' {problem}")))
}
