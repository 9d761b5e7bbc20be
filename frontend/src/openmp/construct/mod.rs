//! Executable directives: parses the code that one applies to, and makes its chain of leaves.

mod check;
mod conditional;
mod device;
mod leaf;
mod split;
mod standalone;

use super::directive::Placement;
use super::nesting::Contents;
use super::syntax::{Argument, Binding, Header};
use super::table::Association;
use super::{ClauseName, DirectiveName};
use crate::ast::directive::Construct;
use crate::ast::directive::LoopNest;
use crate::ast::{ExprId, StmtId};
use crate::parse::{PResult, Parser};
use crate::token::TokenKind;

/// A directive on its way into the tree.
struct Chain {
    header: Header,
    /// The leaves that get a node. The others are folded into the loop construct beside them.
    nodes: Vec<DirectiveName>,
    /// For a `loop` leaf.
    binding: Option<Binding>,
    contents: Contents,
    /// What must run before the outermost leaf.
    prelude: Vec<StmtId>,
}

/// What a leaf applies to.
enum Body {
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
        }
    }
}

impl Parser<'_> {
    /// A directive that applies to a statement, from that statement on.
    pub(super) fn construct(&mut self, header: Header, placement: Placement) -> PResult<StmtId> {
        let errors = self.sema.diagnostics.error_count();
        let is_sound = self
            .check_clauses(&header)
            .and(self.check_nesting(&header))
            .is_ok();
        // Until a `parallel` is met, each of a league's teams is one thread.
        let binding = self.loop_binding(&header).map(|binding| match binding {
            Binding::Parallel if self.is_in_league(&header) => Binding::Thread,
            _ => binding,
        });
        let (parsed, contents) = self.within(&header, |parser| {
            match header.has_leaf(DirectiveName::Sections) {
                true => parser.sections().map(Body::Sections),
                false => parser.associated_statement(placement).map(Body::Statement),
            }
        });
        let loc = header.loc;
        let body = parsed.inspect_err(|_| self.omp.has_lost_construct = true)?;
        if is_sound
            && !self.failed_since(errors)
            && let Ok(statement) = self.chain(Chain::new(header, binding, contents), body)
        {
            return Ok(statement);
        }
        self.omp.has_lost_construct = true;
        Ok(self.sequence(Vec::new(), loc))
    }

    /// `{ [section] items {section items} }`
    fn sections(&mut self) -> PResult<Vec<StmtId>> {
        if !self.eat(TokenKind::LBrace) {
            return Err(self.expected("'{' after 'sections'"));
        }
        self.eat_pragma(DirectiveName::Section)?;
        let mut sections = vec![self.block_items_until(DirectiveName::Section)?];
        while self.eat_pragma(DirectiveName::Section)? {
            sections.push(self.block_items_until(DirectiveName::Section)?);
        }
        self.expect(TokenKind::RBrace)?;
        Ok(sections)
    }

    /// Makes the leaves, from the innermost outwards.
    fn chain(&mut self, mut chain: Chain, mut body: Body) -> PResult<StmtId> {
        self.check_contents(&mut chain, &body)?;
        if let (&Body::Statement(body), DirectiveName::Taskgraph) = (&body, chain.nodes[0])
            && chain.header.has(ClauseName::Nogroup)
        {
            return Ok(body);
        }
        let is_loop = |leaf: &DirectiveName| leaf.association() == Association::Loop;
        if let (&Body::Statement(first), true) = (&body, chain.nodes.iter().any(is_loop)) {
            let nest = self.associated_loops(
                &mut chain.header,
                first,
                &chain.contents,
                &mut chain.prelude,
            )?;
            body = Body::Loops(nest);
        }
        self.hoist_outer_clauses(&mut chain);
        let wait = self.deferred_wait(&mut chain);
        let innermost = chain.nodes.len() - 1;
        let mut statement = self.leaf(&mut chain, innermost, body)?;
        for position in (0..innermost).rev() {
            statement = self.leaf(&mut chain, position, Body::Statement(statement))?;
        }
        chain.prelude.push(statement);
        chain.prelude.extend(wait);
        let statement = self.sequence(chain.prelude, chain.header.loc);
        if chain.nodes[0] == DirectiveName::Teams
            && let Some(contents) = self.contents()
        {
            contents.teams = Some(statement);
        }
        Ok(statement)
    }

    /// Fits a directive to those that are directly inside it.
    fn check_contents(&mut self, chain: &mut Chain, body: &Body) -> PResult<()> {
        let (unit, contents, header) = (&self.sema.unit, &chain.contents, &mut chain.header);
        if let (Some(teams), &Body::Statement(body)) = (contents.teams, body)
            && unit.significant_items(body).len() > unit.significant_items(teams).len()
        {
            return Err(self.fail(
                unit[teams].loc,
                "'teams' must be the only statement in its 'target'",
            ));
        }
        if !contents.has_doacross {
            return Ok(());
        }
        if contents.has_ordered_block {
            return Err(self.fail(header.loc, "a doacross loop cannot hold an 'ordered' block"));
        }
        // A bare `ordered` covers the collapsed loops.
        let collapse = header.number(ClauseName::Collapse).unwrap_or(1);
        for clause in &mut header.clauses {
            if let (ClauseName::Ordered, Argument::None) = (clause.name, &clause.argument) {
                clause.argument = Argument::Number(collapse);
            }
        }
        self.check_conflicts(header)
    }

    /// Evaluates, before a combined directive, the clauses that belong there but that go to an
    /// inner leaf, or to several.
    fn hoist_outer_clauses(&mut self, chain: &mut Chain) {
        use DirectiveName::{Parallel, Target};
        let header = &mut chain.header;
        let conditional_leaves = header
            .leaves
            .iter()
            .filter(|leaf| leaf.allows(ClauseName::If));
        let shares_condition = conditional_leaves.count() > 1;
        let (outermost, is_combined) = (header.leaves[0], header.leaves.len() > 1);
        for clause in header.clauses.iter_mut().filter(|_| is_combined) {
            let values: Vec<&mut ExprId> = match (&mut clause.argument, outermost) {
                (Argument::If(None, condition), _) if shares_condition => vec![condition],
                (Argument::Schedule(schedule), Parallel) => schedule.chunk.iter_mut().collect(),
                (Argument::NumTeams { min, max }, Target) => min.iter_mut().chain([max]).collect(),
                (Argument::Expr(limit), Target) if clause.name == ClauseName::ThreadLimit => {
                    vec![limit]
                }
                _ => continue,
            };
            for value in values {
                *value = self.hoist(*value, &mut chain.prelude);
            }
        }
    }

    /// The barrier that follows a worksharing construct if its `nowait(condition)` does not hold.
    fn deferred_wait(&mut self, chain: &mut Chain) -> Option<StmtId> {
        let condition = chain.header.expr(ClauseName::Nowait)?;
        if !chain.nodes[0].is_worksharing() {
            return None;
        }
        let (condition, loc) = (self.hoist(condition, &mut chain.prelude), chain.header.loc);
        let barrier = self.plain_leaf(DirectiveName::Barrier, Construct::Barrier, loc);
        let nothing = self.sequence(Vec::new(), loc);
        Some(self.branch(condition, nothing, Some(barrier)))
    }
}
