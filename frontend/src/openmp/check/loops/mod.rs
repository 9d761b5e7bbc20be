//! Loop nests: finds the loops that a directive applies to, through the transformations on them.

pub mod body;
pub mod canonical;
pub mod sequence;
pub mod shape;
pub mod transform;

use self::canonical::{LoopHeader, canonical_loop};
use self::shape::Shape;
use crate::ast::directive::{Branch, Construct, DirectiveId, Loop, LoopBody, LoopNest};
use crate::ast::{BinaryOp, ExprId, ExprKind, Stmt, StmtId, StmtKind, UnaryOp, Unit, VarId};
use crate::diagnostic::{Checked, Reported};
use crate::sema::Sema;
use crate::source::Loc;

/// The most loops of one nest or sequence, before and after its transformations.
const MOST_LOOPS: usize = 64;

/// A nest, and those of its loop variables that are declared outside it.
pub struct Gathered {
    pub nest: LoopNest,
    pub outer_variables: Vec<VarId>,
    /// The declarations of the lengths in those variables' types that it declares itself.
    pub lengths: Vec<StmtId>,
}

impl Gathered {
    /// No loops yet, and the statement to find them in.
    fn new(first: StmtId, collapse: usize) -> Self {
        Self {
            nest: LoopNest {
                loops: Vec::new(),
                transformations: Vec::new(),
                collapse,
                body: LoopBody::Plain(first),
            },
            outer_variables: Vec::new(),
            lengths: Vec::new(),
        }
    }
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
    let mut gathered = Gathered::new(first, depth);
    deepen(
        sema,
        &mut gathered,
        &[],
        depth,
        directive,
        sema.unit[first].loc,
    )?;
    check_nest(sema, &mut gathered)?;
    if !gathered.nest.transformations.is_empty() {
        check_plain_nest(sema, &gathered.nest, "a loop transformation")?;
    }
    Ok(gathered)
}

/// Takes in loops from the body until `depth` are nested perfectly inside the loop at `path`.
fn deepen(
    sema: &mut Sema,
    gathered: &mut Gathered,
    path: &[usize],
    depth: usize,
    directive: &str,
    loc: Loc,
) -> Checked {
    loop {
        let shape = checked_shape(sema, &gathered.nest, loc)?;
        let (found, innermost) = shape.at(path).perfect_nest();
        if found >= depth {
            return Ok(());
        }
        let (&LoopBody::Plain(body), []) = (&gathered.nest.body, &innermost.inside[..]) else {
            return Err(refuse_too_few(
                sema,
                innermost.inside.first(),
                directive,
                loc,
            ));
        };
        let Some(next) = next_loop(&sema.unit, body, &mut gathered.nest) else {
            let above = usize::from(!path.is_empty());
            return Err(refuse_missing_loop(
                sema,
                above + depth,
                above + found,
                directive,
                sema.unit[body].loc,
            ));
        };
        take_in(sema, next, directive, gathered)?;
    }
}

fn checked_shape(sema: &mut Sema, nest: &LoopNest, loc: Loc) -> Checked<Shape> {
    let shape = Shape::of(nest);
    if shape.size() > MOST_LOOPS {
        return Err(sema.fail(loc, format!("a nest can have at most {MOST_LOOPS} loops")));
    }
    Ok(shape)
}

/// `found` is what stands where a single loop should.
fn refuse_too_few(sema: &mut Sema, found: Option<&Shape>, directive: &str, loc: Loc) -> Reported {
    let (cause, help) = match found.and_then(|it| it.closed_by) {
        Some("unroll") => (
            "'unroll'",
            "only 'unroll partial' leaves a loop, and it leaves just one",
        ),
        Some(_) => ("'fuse'", "it fuses only the outermost loops"),
        None => ("a sequence", "use 'apply' to reach one loop of a sequence"),
    };
    sema.fail_with_help(
        loc,
        format!("{cause} leaves too few loops for '{directive}'"),
        help,
    )
}

fn refuse_missing_loop(
    sema: &mut Sema,
    wanted: usize,
    found: usize,
    directive: &str,
    loc: Loc,
) -> Reported {
    if found == 0 {
        return sema.fail(
            loc,
            format!("'{directive}' must be followed by a 'for' loop"),
        );
    }
    let message = format!("'{directive}' needs {wanted} nested loops here, but there are {found}");
    sema.fail_with_help(
        loc,
        message,
        "each loop but the last must hold exactly one 'for' loop",
    )
}

/// Adds a loop, or the loops of a transformation, inside those of the nest so far.
fn take_in(sema: &mut Sema, stmt: StmtId, directive: &str, gathered: &mut Gathered) -> Checked {
    if let StmtKind::Directive(id) = sema.unit[stmt].kind
        && absorb(&mut sema.unit, id, gathered)
    {
        return Ok(());
    }
    match add_loop(sema, stmt, directive, gathered)? {
        Some(body) => gathered.nest.body = LoopBody::Plain(body),
        None => {
            return Err(refuse_missing_loop(
                sema,
                1,
                0,
                directive,
                sema.unit[stmt].loc,
            ));
        }
    }
    Ok(())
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
fn next_loop(unit: &Unit, mut body: StmtId, nest: &mut LoopNest) -> Option<StmtId> {
    loop {
        let items = unit.significant_items(body);
        let mut candidates = (0..items.len()).filter(|&it| holds_loop(unit, items[it]));
        let (Some(position), None) = (candidates.next(), candidates.next()) else {
            return None;
        };
        match nest.loops.last_mut() {
            Some(outer) => {
                outer.before.extend(&items[..position]);
                (outer.after).splice(..0, items[position + 1..].iter().copied());
            }
            None if items.len() > 1 => return None,
            None => {}
        }
        body = items[position];
        if !matches!(unit[body].kind, StmtKind::Block { .. }) {
            return Some(body);
        }
    }
}

/// Moves the loops of a transformation into the nest. False if the leaf is something else.
fn absorb(unit: &mut Unit, id: DirectiveId, gathered: &mut Gathered) -> bool {
    let directive = &mut unit.directives[id];
    let Construct::Transformed(inner) = &mut directive.construct else {
        return false;
    };
    let nest = &mut gathered.nest;
    let depth = nest.loops.len();
    // These come first, so their paths lead through the outer loops as they were written.
    for transformation in &mut inner.transformations {
        transformation.path.splice(..0, vec![0; depth]);
    }
    nest.transformations
        .splice(..0, inner.transformations.drain(..));
    nest.loops.append(&mut inner.loops);
    nest.body = std::mem::replace(&mut inner.body, LoopBody::Sequence(Vec::new()));
    if let LoopBody::Sequence(branches) = &mut nest.body {
        for Branch { loops, .. } in branches {
            *loops = (0..depth)
                .chain(loops.iter().map(|it| it + depth))
                .collect();
        }
    }
    let outer_variables = directive.sharing.lastprivate.iter().map(|last| last.var);
    gathered.outer_variables.extend(outer_variables);
    true
}

fn check_nest(sema: &mut Sema, gathered: &mut Gathered) -> Checked {
    let Gathered { nest, lengths, .. } = gathered;
    let is_counter = |var| nest.loops.iter().any(|each| each.var == var);
    let mut uses = lengths
        .iter()
        .filter_map(|&it| sema.unit.find_use(it, is_counter));
    if let Some((_, loc)) = uses.next() {
        return Err(sema.fail(loc, "the type of a loop variable cannot depend on another"));
    }
    for around in nest.loops_around_bodies() {
        for (depth, &position) in around.iter().enumerate() {
            let loops: Vec<&Loop> = around.iter().map(|&it| &nest.loops[it]).collect();
            nest.loops[position].non_rectangular = check_header(sema, &loops, depth)?;
        }
    }
    for each in &nest.loops {
        let mut intervening = each.before.iter().chain(&each.after);
        if let Some(loc) = intervening.find_map(|&item| sema.unit.find_directive(item)) {
            return Err(sema.fail(loc, "no directive may stand between the loops of a nest"));
        }
    }
    let (unit, &LoopBody::Plain(body)) = (&sema.unit, &nest.body) else {
        return Ok(());
    };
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
fn check_header(sema: &mut Sema, loops: &[&Loop], position: usize) -> Checked<bool> {
    let unit = &sema.unit;
    let (outer, own) = (&loops[..position], &loops[position]);
    let is_among = |loops: &[&Loop], var| loops.iter().any(|each| each.var == var);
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
