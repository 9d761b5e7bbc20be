//! Makes the node of one leaf that has a body.

use super::{Body, Chain};
use crate::ast::directive::{
    Construct, DependClause, Dependence, Directive, DistSchedule, Distribute, For, LoopNest,
    Ordering, Parallel, ScheduleKind, Sharing, Simd, Task, Taskloop, Teams,
};
use crate::ast::{BinaryOp, StmtId, VarId};
use crate::openmp::syntax::{Argument, Binding, Header, Operand, Order, find_argument};
use crate::openmp::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::types::TypeId;

impl Chain {
    fn simd(&self) -> Option<Simd> {
        self.header.has_leaf(DirectiveName::Simd).then(|| Simd {
            safelen: self.header.number(ClauseName::Safelen),
            condition: self.header.condition(DirectiveName::Simd),
            ordered: self.contents.has_ordered_simd,
        })
    }

    fn dist_schedule(&self) -> DistSchedule {
        find_argument!(self.header, Argument::DistSchedule(schedule) => schedule)
            .unwrap_or_default()
    }

    /// Whether a worksharing leaf needs no barrier of its own.
    fn nowait(&self, position: usize) -> bool {
        match position {
            0 => self.header.has(ClauseName::Nowait),
            _ => !self.contents.is_cancelled,
        }
    }

    /// Whether the first team runs all of a `loop` that is bound to teams. Only `teams` itself can
    /// combine the reductions of several.
    fn is_for_one_team(&self) -> bool {
        self.nodes.len() == 1 && self.header.has(ClauseName::Reduction)
    }

    fn worksharing_loop(&self, position: usize, nest: LoopNest) -> For {
        let header = &self.header;
        let is_distributed = header.has_leaf(DirectiveName::Distribute);
        let mut schedule =
            find_argument!(header, Argument::Schedule(schedule) => schedule).unwrap_or_default();
        let order = find_argument!(header, Argument::Order(order) => order);
        // Only a static schedule is reproducible, and only a second loop of the team could tell.
        if position == 0 && header.has(ClauseName::Order) && order != Some(Order::Unconstrained) {
            schedule.kind = ScheduleKind::Static;
        }
        For {
            nest,
            schedule,
            distributed: is_distributed.then(|| self.dist_schedule()),
            ordering: header.ordering(),
            simd: self.simd(),
            concurrent: header.is_concurrent(),
            nowait: self.nowait(position),
            cancellable: self.contents.is_cancelled,
        }
    }
}

impl Parser<'_> {
    pub(super) fn leaf(
        &mut self,
        chain: &mut Chain,
        position: usize,
        body: Body,
    ) -> PResult<StmtId> {
        if let (&Body::Statement(body), true) = (&body, chain.nodes[position].is_for_device()) {
            return self.device_leaf(chain, Some(body));
        }
        let counters: Vec<VarId> = match &body {
            Body::Loops(nest) => nest.loops.iter().map(|each| each.var).collect(),
            _ => Vec::new(),
        };
        let mut sharing = self.listed_sharing(chain, position, &counters);
        let construct = match body {
            Body::Statement(body) => self.block_construct(chain, position, body, &mut sharing)?,
            Body::Loops(nest) => self.loop_construct(chain, position, nest),
            Body::Sections(sections) => Construct::Sections {
                sections,
                nowait: chain.nowait(position),
                cancellable: chain.contents.is_cancelled,
            },
        };
        let is_loop_over_teams =
            chain.binding == Some(Binding::Teams) && construct.nest().is_some();
        let loc = chain.header.loc;
        let directive = Directive {
            loc,
            construct,
            sharing,
        };
        self.flag_assignments(&directive);
        let leaf = self.add_node(directive, chain.origin(position, &self.sema.unit));
        Ok(match is_loop_over_teams {
            true => self.team_for_loop(chain, leaf),
            false => leaf,
        })
    }

    fn block_construct(
        &mut self,
        chain: &mut Chain,
        position: usize,
        body: StmtId,
        sharing: &mut Sharing,
    ) -> PResult<Construct> {
        let nowait = chain.nowait(position);
        let header = &mut chain.header;
        Ok(match chain.nodes[position] {
            DirectiveName::Parallel => Construct::Parallel(Parallel {
                body,
                condition: header.condition(DirectiveName::Parallel),
                num_threads: header.expr(ClauseName::NumThreads),
                proc_bind: find_argument!(header, Argument::ProcBind(policy) => policy),
                copyin: self.assigned_variables(header, ClauseName::Copyin),
                cancellable: chain.contents.is_cancelled && position + 1 == chain.nodes.len(),
            }),
            DirectiveName::Teams => Construct::Teams(self.teams(chain, body)),
            DirectiveName::Single => Construct::Single {
                body,
                copyprivate: self.assigned_variables(header, ClauseName::Copyprivate),
                nowait: nowait && !header.has(ClauseName::Copyprivate),
            },
            DirectiveName::Scope => Construct::Scope { body, nowait },
            DirectiveName::Masked | DirectiveName::Master => Construct::Masked {
                body,
                filter: header.expr(ClauseName::Filter),
            },
            DirectiveName::Critical => Construct::Critical {
                body,
                name: match header.operand {
                    Operand::Name(name) => Some(name),
                    _ => None,
                },
                hint: header.number(ClauseName::Hint).map(|hint| hint as u32),
            },
            DirectiveName::Ordered => {
                let simd = header.has(ClauseName::Simd);
                if let Some(contents) = self.contents() {
                    contents.has_ordered_simd |= simd;
                    contents.has_ordered_block = true;
                }
                let threads = header.has(ClauseName::Threads) || !simd;
                Construct::Ordered {
                    body,
                    threads,
                    simd,
                }
            }
            DirectiveName::Atomic => self.atomic_construct(header, body)?,
            DirectiveName::Task => {
                let mut task = self.task(header, DirectiveName::Task);
                sharing.firstprivate.extend(task.detach);
                let body = self.make_transparent(header, &mut task, body);
                Construct::Task(task, body)
            }
            DirectiveName::Taskgroup | DirectiveName::Taskgraph => Construct::Taskgroup(body),
            name => return Err(self.fail(header.loc, format!("'{name}' is not supported"))),
        })
    }

    fn loop_construct(&mut self, chain: &mut Chain, position: usize, nest: LoopNest) -> Construct {
        let simd = chain.simd();
        match (chain.nodes[position], chain.binding) {
            (DirectiveName::For, _) | (_, Some(Binding::Parallel)) => {
                let mut each = chain.worksharing_loop(position, nest);
                // In blocks, each thread would wait for nearly all of the block before its own.
                if each.ordering == Ordering::Doacross && !chain.header.has(ClauseName::Schedule) {
                    each.schedule.chunk = Some(self.sema.int(1, TypeId::LONG, chain.header.loc));
                }
                Construct::For(each)
            }
            (_, Some(Binding::Teams)) => Construct::For(For {
                distributed: (!chain.is_for_one_team()).then(DistSchedule::default),
                nowait: true,
                ..chain.worksharing_loop(position, nest)
            }),
            (DirectiveName::Simd | DirectiveName::Loop, _) => {
                Construct::Simd(simd.unwrap_or_default(), nest)
            }
            (DirectiveName::Distribute, _) => Construct::Distribute(Distribute {
                nest,
                schedule: chain.dist_schedule(),
                simd,
                concurrent: chain.header.is_concurrent(),
            }),
            (DirectiveName::Taskloop, _) => Construct::Taskloop(Taskloop {
                task: self.task(&mut chain.header, DirectiveName::Taskloop),
                nest,
                split: find_argument!(chain.header, Argument::Split(split) => split),
                simd,
                nogroup: chain.header.has(ClauseName::Nogroup),
            }),
            _ => Construct::Transformed(nest),
        }
    }

    /// A `loop` that is bound to teams becomes `distribute parallel for`. This adds the `parallel`.
    fn team_for_loop(&mut self, chain: &Chain, body: StmtId) -> StmtId {
        let loc = chain.header.loc;
        let parallel = Construct::Parallel(Parallel {
            body,
            condition: None,
            num_threads: None,
            proc_bind: None,
            copyin: Vec::new(),
            cancellable: false,
        });
        let team = self.plain_leaf(DirectiveName::Parallel, parallel, loc);
        if !chain.is_for_one_team() {
            return team;
        }
        let number = self.call_routine("omp_get_team_num", TypeId::INT, &[], loc);
        let zero = self.sema.int(0, TypeId::INT, loc);
        let is_first = self.sema.binary(BinaryOp::Equal, number, zero, loc);
        self.branch(is_first, team, None)
    }

    fn teams(&mut self, chain: &mut Chain, body: StmtId) -> Teams {
        let (header, loc) = (&chain.header, chain.header.loc);
        let bounds = find_argument!(header, Argument::NumTeams { min, max } => (min, Some(max)));
        let (mut min_teams, mut max_teams) = bounds.unwrap_or_default();
        if let Some(condition) = header.condition(DirectiveName::Teams) {
            let condition = self.hoist(condition, &mut chain.prelude);
            let one = self.sema.int(1, TypeId::INT, loc);
            let most = max_teams
                .unwrap_or_else(|| self.call_routine("omp_get_max_teams", TypeId::INT, &[], loc));
            max_teams = Some(self.sema.conditional(condition, most, one, loc));
            min_teams = min_teams.map(|least| self.sema.conditional(condition, least, one, loc));
        }
        Teams {
            body,
            min_teams,
            max_teams,
            thread_limit: header.expr(ClauseName::ThreadLimit),
        }
    }

    fn task(&mut self, header: &mut Header, leaf: DirectiveName) -> Task {
        Task {
            condition: header.condition(leaf),
            final_if: header.expr(ClauseName::Final),
            priority: header.expr(ClauseName::Priority),
            untied: header.has(ClauseName::Untied),
            detach: self.assigned_variables(header, ClauseName::Detach).pop(),
            dependences: self.dependences(header),
        }
    }

    /// libomp orders only siblings. So a task whose children must be ordered with its own siblings
    /// waits for those children, and depends on everything.
    fn make_transparent(&mut self, header: &Header, task: &mut Task, body: StmtId) -> StmtId {
        const NOT_IMPEX: i128 = 0;
        let kind = header
            .expr(ClauseName::Transparent)
            .and_then(|it| self.sema.int_constant(it));
        if !header.has(ClauseName::Transparent) || kind == Some(NOT_IMPEX) {
            return body;
        }
        task.dependences.push(DependClause {
            iterators: Vec::new(),
            dependences: vec![Dependence::AllMemory],
        });
        self.plain_leaf(
            DirectiveName::Taskgroup,
            Construct::Taskgroup(body),
            header.loc,
        )
    }

    pub(in crate::openmp) fn dependences(&mut self, header: &mut Header) -> Vec<DependClause> {
        header.take_arguments(|argument| match argument {
            Argument::Depend(clause) => Ok(clause),
            other => Err(other),
        })
    }

    /// The list of a clause that writes its variables.
    fn assigned_variables(&mut self, header: &Header, clause: ClauseName) -> Vec<VarId> {
        let list: Vec<VarId> = header
            .variables(clause)
            .iter()
            .map(|named| named.var)
            .collect();
        for &var in &list {
            self.sema.unit[var].is_assigned = true;
        }
        list
    }
}
