//! `loop`: decides which loops are shared among gangs.

use super::clause::Clauses;
use super::private::Copies;
use super::table::{Clause, Compute, Level};
use super::usage::Usage;
use crate::ast::arena::Id;
use crate::ast::directive::{
    Construct, Directive, For, Ordering, Reduction, Schedule, Sharing, Simd,
};
use crate::ast::{StmtId, VarId};
use crate::openmp::{DefaultSharing, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::symbol::Keyword;
use crate::token::TokenKind;

/// A loop directive whose body is being parsed.
#[derive(Debug)]
pub struct OpenLoop {
    claim: Claim,
    /// The innermost level that it names.
    level: Option<Level>,
    /// Whether gangs share a loop inside it.
    has_gang_loop: bool,
    /// The reductions of the loops inside it.
    inner_reductions: Vec<Reduction>,
}

/// How strongly a loop asks to be the one that gangs share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    None,
    /// Unless something inside it says `gang`.
    Implicit,
    Explicit,
}

/// A parsed loop, and what its directive says.
struct Parsed {
    clauses: Clauses,
    statement: StmtId,
    copies: Copies,
    usage: Usage,
    loc: Loc,
}

impl Parser<'_> {
    /// The loop after a `loop` directive, which may be combined with its compute construct.
    pub(super) fn acc_loop(
        &mut self,
        clauses: Clauses,
        is_combined: bool,
        loc: Loc,
    ) -> PResult<StmtId> {
        if !self.at(TokenKind::Keyword(Keyword::For)) {
            return Err(self.expected("a 'for' loop after 'acc loop'"));
        }
        self.acc_check_levels(&clauses, loc);
        let claim = self.acc_claim(&clauses, is_combined);
        self.acc().loops.push(OpenLoop {
            claim,
            level: clauses.levels().next_back(),
            has_gang_loop: false,
            inner_reductions: Vec::new(),
        });
        let outer = self.sema.unit.variables.len();
        let mut copies = Copies::default();
        let statement = self.acc_scoped(|parser| {
            parser.acc_declare_copies(&clauses.private, false, &mut copies)?;
            parser.acc_declare_counter(outer, &mut copies);
            parser.structured_block()
        });
        let open = self.acc().loops.pop();
        let (statement, open) = (statement?, open.ok_or(crate::parse::Reported)?);
        let mut parsed = Parsed {
            clauses,
            statement,
            copies,
            usage: Usage::of(&self.sema.unit, statement, outer),
            loc,
        };

        let holds_gang_work = open.has_gang_loop || self.acc_calls_gang_routine(&parsed.usage);
        let is_shared = match claim {
            Claim::None => false,
            Claim::Implicit if holds_gang_work => false,
            _ => self.acc_can_share(&mut parsed, &open.inner_reductions, outer)?,
        };
        if let Some(around) = self.acc().loops.last_mut() {
            around.has_gang_loop |= is_shared || open.has_gang_loop;
            around.inner_reductions.extend(&parsed.clauses.reductions);
            around.inner_reductions.extend(open.inner_reductions);
        }
        if let Some(region) = self.acc().region.as_mut().filter(|_| !is_shared) {
            region.reduced_in_gang.extend(&parsed.clauses.reductions);
        }
        let kind = self.acc_region_kind();
        let is_vector = parsed.clauses.has(Clause::Vector)
            && is_independent(&parsed.clauses, kind)
            && !parsed.copies.has_sections
            && !holds_gang_work;
        if is_shared {
            return self.acc_shared_loop(parsed, is_vector, is_combined);
        }
        let mut items = std::mem::take(&mut parsed.copies.declarations);
        items.push(match is_vector {
            true => self.acc_vector_loop(parsed)?,
            // One thread runs it in order, so it reduces straight into the variable.
            false => statement,
        });
        Ok(self.acc_block(items, loc))
    }

    /// Programs repeat `gang` for its dimensions, and any level in `kernels`.
    fn acc_check_levels(&mut self, clauses: &Clauses, loc: Loc) {
        let around = self.acc().loops.iter().filter_map(|open| open.level).max();
        if let Some((own, around)) = clauses.levels().next().zip(around)
            && own <= around
            && around != Level::Gang
            && self.acc_region_kind() != Some(Compute::Kernels)
        {
            let (own, around) = (own.word(), around.word());
            (self.sema).error(
                loc,
                format!("a '{own}' loop cannot be inside a '{around}' loop"),
            );
        }
    }

    fn acc_region_kind(&mut self) -> Option<Compute> {
        self.acc().region.as_ref().map(|region| region.kind)
    }

    fn acc_claim(&mut self, clauses: &Clauses, is_combined: bool) -> Claim {
        let function = self.sema.current_function();
        let state = self.acc();
        let kind = state.region.as_ref().map(|region| region.kind);
        let is_open_to_gangs = match &state.region {
            // With no other code and one gang, a loop at any level may as well use all threads.
            Some(region) if is_combined && !region.has_num_gangs => true,
            Some(region) => region.kind == Compute::Kernels || !clauses.has_level(),
            None => {
                let is_gang_routine = function.is_some_and(|it| state.gang_routines.contains(&it));
                is_gang_routine && !clauses.has_level() && clauses.reductions.is_empty()
            }
        };
        let claim = match () {
            () if !is_independent(clauses, kind) => Claim::None,
            () if clauses.has(Clause::Gang) => Claim::Explicit,
            () if is_open_to_gangs => Claim::Implicit,
            () => Claim::None,
        };
        let around = state.loops.iter().map(|open| open.claim).max();
        if around < Some(claim) {
            claim
        } else {
            Claim::None
        }
    }

    /// Whether threads may share the loop. If so, leaves it the reductions that they must combine.
    fn acc_can_share(
        &mut self,
        parsed: &mut Parsed,
        inner: &[Reduction],
        outer: usize,
    ) -> PResult<bool> {
        let reductions = &mut parsed.clauses.reductions;
        let Some(region) = &mut self.omp.offload.acc.region else {
            if reductions.is_empty() {
                return Ok(true);
            }
            let message = "a 'gang' loop outside a compute construct cannot have a 'reduction'";
            return Err(self.fail(parsed.loc, message));
        };
        let is_reduced = |all: &[Reduction], var: VarId| all.iter().any(|it| it.var == var);
        if region.kind == Compute::Kernels {
            // Its scalars are shared, and programs count on the compiler to see which need not be.
            let usage = &parsed.usage;
            let is_safe =
                |var: &VarId| is_reduced(reductions, *var) || usage.counters.contains(var);
            return Ok(usage.written.iter().all(is_safe));
        }
        for reduction in inner {
            let var = reduction.var;
            if var.index() < outer && region.mapped.contains(&var) && !is_reduced(reductions, var) {
                reductions.push(*reduction);
            }
        }
        // Each gang reduces straight into a variable of its own.
        reductions
            .retain(|it| it.var.index() < region.outer && !region.gang_private.contains(&it.var));
        region
            .reduced
            .extend(reductions.iter().map(|it| (it.var, it.section)));
        region.gang_loops += 1;
        Ok(true)
    }

    fn acc_shared_loop(
        &mut self,
        parsed: Parsed,
        is_vector: bool,
        is_combined: bool,
    ) -> PResult<StmtId> {
        let Parsed {
            clauses,
            copies,
            loc,
            ..
        } = parsed;
        let has_own_team = self.acc_region_kind() == Some(Compute::Kernels);
        let nest = self.loop_nest(parsed.statement, clauses.depth.unwrap_or(1), "acc loop")?;
        let mapped = (self.acc().region.as_ref()).map_or(&[][..], |region| &region.mapped);
        let needs_copy = |var: &&VarId| {
            let is_own = nest.loops.iter().any(|it| it.var == **var);
            let is_reduced = clauses.reductions.iter().any(|it| it.var == **var);
            (has_own_team || mapped.contains(var)) && !is_own && !is_reduced
        };
        let mut private = copies.variables;
        private.extend(parsed.usage.counters.iter().filter(needs_copy));
        // A gang's own variables carry values from one iteration to the next.
        let is_vector = is_vector
            && parsed.usage.written.iter().all(|var| {
                parsed.usage.counters.contains(var)
                    || clauses.reductions.iter().any(|it| it.var == *var)
            });
        let construct = Construct::For(For {
            nest,
            schedule: Schedule::default(),
            distributed: None,
            ordering: Ordering::Unordered,
            simd: is_vector.then(Simd::default),
            concurrent: false,
            nowait: is_combined || has_own_team,
            cancellable: false,
        });
        let mut items = copies.declarations;
        items.push(self.acc_loop_leaf(construct, private, clauses.reductions, loc));
        let body = self.acc_block(items, loc);
        Ok(match has_own_team {
            true => self.acc_team(body, None, Sharing::default(), DefaultSharing::Shared, loc),
            false => body,
        })
    }

    fn acc_vector_loop(&mut self, parsed: Parsed) -> PResult<StmtId> {
        let Parsed { clauses, loc, .. } = parsed;
        let nest = self.loop_nest(parsed.statement, clauses.depth.unwrap_or(1), "acc loop")?;
        let construct = Construct::Simd(Simd::default(), nest);
        Ok(self.acc_loop_leaf(construct, parsed.copies.variables, clauses.reductions, loc))
    }

    fn acc_loop_leaf(
        &mut self,
        construct: Construct,
        private: Vec<VarId>,
        reductions: Vec<Reduction>,
        loc: Loc,
    ) -> StmtId {
        let name = match construct {
            Construct::For(_) => DirectiveName::For,
            _ => DirectiveName::Simd,
        };
        let sharing = Sharing {
            private,
            reductions,
            ..Sharing::default()
        };
        let directive = Directive {
            loc,
            construct,
            sharing,
        };
        self.add_leaf(name, directive, DefaultSharing::Implicit)
    }
}

/// Whether the program vouches that the iterations may run at once. We prove nothing ourselves.
fn is_independent(clauses: &Clauses, region: Option<Compute>) -> bool {
    match region {
        Some(Compute::Serial) => false,
        Some(Compute::Kernels) => clauses.has(Clause::Independent),
        Some(Compute::Parallel) | None => !clauses.has(Clause::Seq) && !clauses.has(Clause::Auto),
    }
}
