//! `target`: the launch, and the region's function for the host and for the device.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::offload::{Kernel, Launch, Map, MapKind};
use forklift_codegen::{Inlining, Outlined};

use super::maps::{Batch, Destination};
use super::{Region, Result};
use crate::ast::directive::device::{AttachAction, Capture, MapGroup, Target};
use crate::ast::directive::{Construct, DirectiveId, LoopNest};
use crate::ast::{ExprId, ExprKind, FunctionId, Node, StmtId, VarId};
use crate::lower::openmp::Clauses;
use crate::lower::representation::int_type;
use crate::lower::{FunctionLowerer, Operand, Place, UnitLowerer};

impl<'u> UnitLowerer<'u> {
    pub(super) fn define_kernel(&mut self, region: &Region) {
        let directive = &self.unit.directives[region.directive];
        let Some(target) = self.target_of(region.directive) else {
            return;
        };
        let parameters = target.clauses.bindings().count()
            + target.captures.len()
            + usize::from(target.thread_limit.is_some());
        let name = &region.kernel_name;
        let kernel = (self.emitter).kernel(self.object, name, parameters, &region.location);
        if let Some(kernel) = self.report(directive.loc, kernel) {
            self.define_region(region.directive, region.function, kernel);
        }
    }

    fn target_of(&self, id: DirectiveId) -> Option<&'u Target> {
        match &self.unit.directives[id].construct {
            Construct::Device(construct) => construct.target(),
            _ => None,
        }
    }

    fn define_region(&mut self, id: DirectiveId, source: Option<FunctionId>, outlined: Outlined) {
        let directive = &self.unit.directives[id];
        let Some(target) = self.target_of(id) else {
            return;
        };
        self.build_function(outlined.id(), source, directive.loc, |this| {
            this.hints.inlining = Inlining::Never;
            let body = this.omp().enter(outlined)?;
            this.receive(target, body.captures())?;
            for allocator in &target.allocators {
                let place = this.new_local(allocator.var);
                this.bind(allocator.var, place);
                this.discard(allocator.create);
            }
            this.scoped(|this| {
                this.privatise_here(&directive.sharing)?;
                this.statement(target.body);
                Result::Ok(())
            })?;
            for allocator in &target.allocators {
                this.discard(allocator.destroy);
            }
            this.unwind_all();
            this.omp().leave(body)
        });
    }
}

impl<'u> FunctionLowerer<'_, 'u> {
    pub(super) fn target(&mut self, id: DirectiveId, target: &Target) -> Result {
        let mut destination = self.destination(&target.clauses);
        let offloads = self.parent.offload.offloads();
        let mut maps = match offloads {
            true => self.launch_maps(id, &target.clauses.maps, &mut destination)?,
            false => {
                let bound = target.clauses.maps.iter().filter(|it| it.binds.is_some());
                bound.map(|it| Map::value(self.scalar(it.base))).collect()
            }
        };
        maps.extend(target.captures.iter().map(|&it| self.capture_map(it)));
        let limit = self.scalar_clause(target.thread_limit);
        maps.extend(limit.map(|it| Map::value(self.builder.ins().sextend(I64, it))));

        let mut launch = Launch::new(destination.device()).given(limit, Launch::thread_limit);
        if offloads {
            launch = self.size_launch(launch, target)?.kernel(self.kernel(id)?);
        }
        let host_version = self.omp().launch(launch, &maps)?;
        self.parent.define_region(id, self.source, host_version);
        Ok(())
    }

    /// What a launch cannot map by itself gets a data region around it.
    fn launch_maps(
        &mut self,
        id: DirectiveId,
        groups: &[MapGroup],
        destination: &mut Destination,
    ) -> Result<Vec<Map>> {
        let needs_region = |group: &MapGroup| {
            !group.iterators.is_empty()
                || group.items.iter().any(|it| it.kind.contains(MapKind::ZERO))
                || (group.attachment).is_some_and(|it| it.action == AttachAction::Count)
        };
        if !groups.iter().any(needs_region) {
            return Ok(self.batch(groups, destination.condition)?.maps);
        }
        self.hold(id, groups, destination)?;
        let mut found = Batch::default();
        for group in groups.iter().filter(|it| it.binds.is_some()) {
            let mut values = self.evaluate_group(group, destination.condition);
            values.pointer = None;
            self.add_group(&mut found, group, &values, MapKind::ZERO | MapKind::ALWAYS)?;
        }
        Ok(found.maps)
    }

    fn kernel(&mut self, directive: DirectiveId) -> Result<Kernel> {
        let loc = self.unit.directives[directive].loc;
        let (location, line) = (self.location(loc), self.parent.sources.position(loc).line);
        let names = self.parent.names;
        let function = self
            .source
            .map(|it| names.name(self.unit[it].name))
            .unwrap_or_default();
        let UnitLowerer {
            offload, object, ..
        } = self.parent;
        if let Some(&known) = offload.kernels.get(&directive) {
            return Ok(known);
        }
        let (number, tag) = (offload.regions.len(), offload.unit_tag);
        let kernel_name = format!("{function}.kernel.{line}.{number}.{tag:x}");
        let kernel = offload.entries.kernel(*object, &kernel_name)?;
        offload.kernels.insert(directive, kernel);
        offload.regions.push(Region {
            directive,
            function: self.source,
            location,
            kernel_name,
        });
        Ok(kernel)
    }

    fn capture_map(&mut self, capture: Capture) -> Map {
        let place = self.variable_place(capture.var());
        match capture {
            Capture::Value(_) => {
                let value = self.load(place).scalar();
                let bits = self.bitcast(value, int_type(self.fixed_size(place.ty)));
                Map::value(self.resize(bits, I64, false))
            }
            Capture::Copy(_) => Map::copy(self.address_of(place), self.size_of(place.ty)),
            Capture::Address(_) => Map::value(self.address_of(place)),
        }
    }

    /// Binds the variables that a region's function gets from its launch.
    fn receive(&mut self, target: &Target, words: &[Value]) -> Result {
        let mut words = words.iter().copied();
        for ((var, binding), address) in target.clauses.bindings().zip(&mut words) {
            self.bind_to_device(var, binding, address);
        }
        for (&capture, word) in target.captures.iter().zip(&mut words) {
            let (var, ty) = (capture.var(), self.unit[capture.var()].ty);
            let mut place = Place::at(word, ty);
            if let Capture::Value(_) = capture {
                let bits = self.resize(word, int_type(self.fixed_size(ty)), false);
                let value = self.bitcast(bits, self.scalar_type(ty));
                place = self.new_local(var);
                self.store(place, Operand::Scalar(value));
            }
            self.bind(var, place);
        }
        match words.next() {
            Some(limit) => {
                let limit = self.builder.ins().ireduce(I32, limit);
                self.omp().limit_threads(limit)
            }
            None => Ok(()),
        }
    }

    /// Tells the device of the teams and the iterations that the region will have, as far as the
    /// host can know them.
    fn size_launch(&mut self, launch: Launch, target: &Target) -> Result<Launch> {
        let Some(Construct::Teams(teams)) =
            self.only_directive(target.body).map(|it| &it.construct)
        else {
            return Ok(launch);
        };
        let [count, limit] = [teams.max_teams, teams.thread_limit].map(|clause| {
            let known = clause.filter(|&it| self.is_same_on_host(it, target));
            self.scalar_clause(known)
        });
        let nest = self.distributed_nest(teams.body).filter(|nest| {
            let mut headers = nest
                .loops
                .iter()
                .flat_map(|it| [it.start, it.bound, it.step]);
            nest.transformations.is_empty() && headers.all(|it| self.is_same_on_host(it, target))
        });
        let trips = nest.map(|nest| self.trip_count(nest)).transpose()?;
        Ok((launch.teams().given(count, Launch::num_teams))
            .given(limit, Launch::thread_limit)
            .given(trips, Launch::trip_count))
    }

    fn distributed_nest(&self, stmt: StmtId) -> Option<&'u LoopNest> {
        match &self.only_directive(stmt)?.construct {
            Construct::Distribute(each) => Some(&each.nest),
            Construct::For(each) if each.distributed.is_some() => Some(&each.nest),
            Construct::Parallel(parallel) => self.distributed_nest(parallel.body),
            _ => None,
        }
    }

    /// Whether an expression only computes with values that the region gets from the host.
    fn is_same_on_host(&self, expr: ExprId, target: &Target) -> bool {
        let is_passed = |var: VarId| target.captures.contains(&Capture::Value(var));
        let mut is_same = !self.unit.has_side_effects(expr);
        self.unit.walk(expr, |node| {
            self.unit
                .for_each_used_variable(node, |var| is_same &= is_passed(var));
            is_same &= !matches!(node, Node::Expr(it)
                if matches!(self.unit[it].kind, ExprKind::Deref(_) | ExprKind::Call { .. }));
            is_same
        });
        is_same
    }
}
