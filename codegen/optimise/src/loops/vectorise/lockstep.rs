//! Writes out several consecutive iterations side by side.
//!
//! A value can be asked for as vectors, as a mask or lane by lane, and is made in that form on
//! demand. What has no vector instruction is done for each lane, so any body can be written out;
//! whether it pays is judged afterwards.

use cranelift_codegen::ir::Opcode::*;
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{I32, I64, INVALID};
use rustc_hash::FxHashMap;

use super::convert;
use super::dependence::is_fixed_load;
use super::plan::Plan;
use crate::analysis::variance::Variance;
use crate::graph::{Graph, Id, Ids, Memory, Op, Substitution};
use crate::loops::access::Access;
use crate::loops::counted::Stage;

pub struct Lockstep<'a> {
    pub graph: &'a mut Graph,
    plan: &'a Plan<'a>,
    stage: &'a Stage,
    /// Gives the loads that were moved before the stage.
    hoisted: &'a mut Substitution,
    lanes: u32,
    /// How many iterations into the stage's round the first lane is.
    ahead: u32,
    varying: Variance,
    /// What depends on the lane before, and so is computed one lane after another.
    serial: Variance,
    /// A value takes as many vectors as its lanes fill.
    vectors: FxHashMap<Id, Ids>,
    scalars: FxHashMap<(Id, u32), Id>,
}

impl<'a> Lockstep<'a> {
    pub fn new(
        graph: &'a mut Graph,
        plan: &'a Plan,
        stage: &'a Stage,
        hoisted: &'a mut Substitution,
        lanes: u32,
        ahead: u32,
    ) -> Self {
        let loads = plan
            .accesses
            .iter()
            .filter(|access| !is_fixed_load(access))
            .map(|access| access.id);
        Self {
            graph,
            plan,
            stage,
            hoisted,
            lanes,
            ahead,
            varying: Variance::of(plan.counted.params.iter().copied().chain(loads)),
            serial: Variance::of(plan.recurrences()),
            vectors: FxHashMap::default(),
            scalars: FxHashMap::default(),
        }
    }

    pub fn set_vectors(&mut self, param: Id, parts: Ids) {
        self.vectors.insert(param, parts);
    }

    pub fn set_first_lane(&mut self, param: Id, value: Id) {
        self.scalars.insert((param, 0), value);
    }

    /// Appends the accesses. Like the other methods, it fails if a lane needs something
    /// of the lane before that the body loads only later.
    pub fn body(&mut self) -> Option<()> {
        for access in &self.plan.accesses {
            if let Some(condition) = self.graph.access_mask(access.id) {
                self.masked(access, condition)?;
            } else if access.is_store {
                self.store(access)?;
            } else if !is_fixed_load(access) {
                self.load(access)?;
            }
        }
        Some(())
    }

    fn append(&mut self, original: Id, op: Op, ty: Type, args: &[Id]) -> Id {
        self.graph.location = self.graph[original].location;
        self.graph.append(self.stage.header, op, ty, args)
    }

    /// The vector type that holds values of `ty`, if there are enough lanes to fill it.
    fn vector_type(&self, ty: Type) -> Option<Type> {
        self.graph.target.vector_for(ty, self.lanes)
    }

    fn address(&mut self, access: &Access, lane: u32) -> Option<Id> {
        match &access.affine {
            Some(affine) => Some(self.stage.affine(self.graph, affine, self.ahead + lane)),
            None => self.lane(self.graph[access.id].args[0], lane),
        }
    }

    /// If whole vectors can be moved: their type, whether they lie backwards, and their addresses.
    fn contiguous(&mut self, access: &Access) -> Option<(Type, bool, Ids)> {
        let ty = self.vector_type(self.graph.accessed_type(access.id))?;
        let backwards = access.stride()? == -access.size && access.size >= 4;
        if access.stride()? != access.size && !backwards {
            return None;
        }
        let lowest = if backwards { ty.lane_count() - 1 } else { 0 };
        let firsts = (0..self.lanes).step_by(ty.lane_count() as usize);
        let addresses = firsts
            .map(|first| self.address(access, first + lowest))
            .collect::<Option<_>>()?;
        Some((ty, backwards, addresses))
    }

    fn unaligned(&self, access: &Access) -> Memory {
        let memory = self.graph[access.id].op.memory().expect("it is an access");
        Memory {
            aligned: false,
            ..memory
        }
    }

    /// Loads in both forms. The one that nothing asks for is dropped later.
    fn load(&mut self, access: &Access) -> Option<()> {
        let id = access.id;
        if let Some((ty, backwards, addresses)) = self.contiguous(access) {
            let load = |address| {
                let part = self.append(id, Op::Load(self.unaligned(access)), ty, &[address]);
                if backwards {
                    convert::reverse(self.graph, part)
                } else {
                    part
                }
            };
            let parts = addresses.into_iter().map(load).collect();
            self.vectors.insert(id, parts);
        }
        for lane in 0..self.lanes {
            let address = self.address(access, lane)?;
            let value = self.append(id, self.graph[id].op, self.graph[id].ty, &[address]);
            self.scalars.insert((id, lane), value);
        }
        Some(())
    }

    fn store(&mut self, access: &Access) -> Option<()> {
        let (id, value) = (access.id, self.graph.accessed_value(access.id));
        let is_serial = self.serial.varies(self.graph, value);
        if let Some((_, backwards, addresses)) = self.contiguous(access).filter(|_| !is_serial) {
            for (address, part) in addresses.into_iter().zip(self.vector(value)?) {
                let part = if backwards {
                    convert::reverse(self.graph, part)
                } else {
                    part
                };
                self.append(
                    id,
                    Op::Store(self.unaligned(access)),
                    INVALID,
                    &[address, part],
                );
            }
            return Some(());
        }
        for lane in 0..self.lanes {
            let args = [self.address(access, lane)?, self.lane(value, lane)?];
            self.append(id, self.graph[id].op, INVALID, &args);
        }
        Some(())
    }

    /// An access that only the lanes in which `condition` holds may make.
    fn masked(&mut self, access: &Access, condition: Id) -> Option<()> {
        let (ty, backwards, addresses) = self.contiguous(access).filter(|_| access.size >= 4)?;
        let (id, memory) = (access.id, self.unaligned(access));
        let orient = |graph: &mut Graph, part: Id| match backwards {
            true => convert::reverse(graph, part),
            false => part,
        };
        let masks = self.mask(condition, ty.as_int())?;
        let masks: Ids = masks.iter().map(|&mask| orient(self.graph, mask)).collect();
        let places = addresses.into_iter().zip(masks);
        if access.is_store {
            let parts = self.vector(self.graph.accessed_value(id))?;
            for ((address, mask), part) in places.zip(parts) {
                let args = [address, orient(self.graph, part), mask];
                self.append(id, Op::Store(memory), INVALID, &args);
            }
            return Some(());
        }
        let mut parts = Ids::new();
        for (address, mask) in places {
            let part = self.append(id, Op::Load(memory), ty, &[address, mask]);
            parts.push(orient(self.graph, part));
        }
        for lane in 0..self.lanes {
            let value = self.extract(&parts, lane);
            self.scalars.insert((id, lane), value);
        }
        self.vectors.insert(id, parts);
        Some(())
    }

    fn extract(&mut self, parts: &[Id], lane: u32) -> Id {
        let ty = self.graph[parts[0]].ty;
        let (part, index) = (lane / ty.lane_count(), lane % ty.lane_count());
        let op = Op::ExtractLane(index as u8);
        self.graph.node(op, ty.lane_type(), &[parts[part as usize]])
    }

    /// `id` itself, if it is the same in all lanes.
    fn uniform(&mut self, id: Id) -> Option<Id> {
        (!self.varying.varies(self.graph, id)).then(|| self.hoisted.value(self.graph, id))
    }

    fn all_lanes(&mut self, id: Id) -> Option<Ids> {
        (0..self.lanes).map(|lane| self.lane(id, lane)).collect()
    }

    pub fn last_lane(&mut self, id: Id) -> Option<Id> {
        self.lane(id, self.lanes - 1)
    }

    fn lane(&mut self, id: Id, lane: u32) -> Option<Id> {
        if let Some(value) = self
            .scalars
            .get(&(id, lane))
            .copied()
            .or_else(|| self.uniform(id))
        {
            return Some(value);
        }
        let node = self.graph[id].clone();
        let value = if self.plan.counted.inductions.get(id).is_some() {
            self.stage.counter(self.graph, id, self.ahead + lane)
        } else if node.op == Op::Param {
            let position = self
                .plan
                .counted
                .params
                .iter()
                .position(|&param| param == id)?;
            self.lane(self.plan.line.nexts[position], lane.checked_sub(1)?)?
        } else if !node.op.floats() {
            return None;
        } else if let Some(parts) = node
            .ty
            .is_float()
            .then(|| self.computed_vector(id))
            .flatten()
        {
            self.extract(&parts, lane)
        } else {
            let args: Ids = node
                .args
                .iter()
                .map(|&arg| self.lane(arg, lane))
                .collect::<Option<_>>()?;
            self.graph.rebuild(id, &args)
        };
        self.scalars.insert((id, lane), value);
        Some(value)
    }

    pub fn vector(&mut self, id: Id) -> Option<Ids> {
        let ty = self.vector_type(self.graph[id].ty)?;
        if let Some(value) = self.uniform(id) {
            let splat = self.graph.unary(Splat, ty, value);
            return Some(Ids::from_elem(
                splat,
                (self.lanes / ty.lane_count()) as usize,
            ));
        }
        self.computed_vector(id).or_else(|| {
            let lanes = self.all_lanes(id)?;
            Some(convert::pack(self.graph, ty, &lanes))
        })
    }

    /// `id` as vectors, unless that means putting them together from scalars.
    fn computed_vector(&mut self, id: Id) -> Option<Ids> {
        if !self.vectors.contains_key(&id) {
            let parts = self.operation(id).unwrap_or_default();
            self.vectors.insert(id, parts);
        }
        self.vectors
            .get(&id)
            .filter(|parts| !parts.is_empty())
            .cloned()
    }

    fn operation(&mut self, id: Id) -> Option<Ids> {
        let node = self.graph[id].clone();
        let ty = self
            .vector_type(node.ty)
            .filter(|_| !self.serial.varies(self.graph, id))?;
        if let Some(step) = self.plan.steps.get(&id) {
            return self.ramp(id, ty, *step);
        }
        let truth = self.graph.as_unary(Uextend, id).unwrap_or(id);
        if self.graph.is_truth(truth) {
            let masks = self.mask(truth, ty)?;
            return Some(
                masks
                    .into_iter()
                    .map(|mask| self.graph.unary(Ineg, ty, mask))
                    .collect(),
            );
        }
        let operands = match node.op {
            // A mask is -1 where it holds, so counting is subtracting it.
            Op::Pure(Select)
                if self.graph.as_binary_imm(Iadd, node.args[1]) == Some((node.args[2], 1)) =>
            {
                let operands = [self.vector(node.args[2])?, self.mask(node.args[0], ty)?];
                return Some(self.apply(id, Op::Pure(Isub), ty, &operands));
            }
            Op::Pure(Select) => {
                let masks = self.mask(node.args[0], ty.as_int())?;
                let masks = masks
                    .into_iter()
                    .map(|mask| self.graph.bitcast(ty, mask))
                    .collect();
                let operands = [
                    masks,
                    self.vector(node.args[1])?,
                    self.vector(node.args[2])?,
                ];
                return Some(self.apply(id, Op::Pure(Bitselect), ty, &operands));
            }
            Op::Pure(Floor | Ceil | Trunc | Nearest) if self.graph.target.has_full_vectors => {
                vec![self.vector(node.args[0])?]
            }
            Op::Pure(opcode @ (Ishl | Ushr | Sshr)) if self.uniform(node.args[1]).is_none() => {
                let exists = node.ty == I32 || (node.ty == I64 && opcode != Sshr);
                if !exists || !self.graph.target.is_wide() {
                    return None;
                }
                let amounts = self.vector(node.args[1])?;
                let is_short = self.graph[node.args[1]].ty.bits() < node.ty.bits();
                let resize = if is_short { Uextend } else { Ireduce };
                let amounts = convert::convert(self.graph, resize, ty, amounts);
                vec![self.vector(node.args[0])?, amounts]
            }
            Op::Pure(Ishl | Ushr | Sshr) => {
                let amount = self
                    .uniform(node.args[1])
                    .filter(|&amount| self.graph[amount].ty.bits() <= 64)?;
                let parts = self.vector(node.args[0])?;
                vec![parts.clone(), Ids::from_elem(amount, parts.len())]
            }
            op if convert::is_lanewise(op, node.ty) => node
                .args
                .iter()
                .map(|&arg| self.vector(arg))
                .collect::<Option<_>>()?,
            Op::Pure(opcode)
                if convert::is_conversion(opcode, self.graph[node.args[0]].ty, node.ty) =>
            {
                let parts = self.vector(node.args[0])?;
                self.graph.location = node.location;
                let need_not_saturate = self.graph.target.is_x86 && self.graph.is_exact(id);
                let opcode = if opcode == FcvtToSintSat && need_not_saturate {
                    X86Cvtt2dq
                } else {
                    opcode
                };
                return Some(convert::convert(self.graph, opcode, ty, parts));
            }
            _ => return None,
        };
        Some(self.apply(id, node.op, ty, &operands))
    }

    fn apply(&mut self, original: Id, op: Op, ty: Type, operands: &[Ids]) -> Ids {
        self.graph.location = self.graph[original].location;
        let part = |index: usize| {
            let args: Ids = operands.iter().map(|parts| parts[index]).collect();
            self.graph.node(op, ty, &args)
        };
        (0..operands[0].len()).map(part).collect()
    }

    /// An integer that grows by `step`, a 64-bit value, from lane to lane.
    fn ramp(&mut self, id: Id, ty: Type, step: Id) -> Option<Ids> {
        let first = self.lane(id, 0)?;
        let graph = &mut *self.graph;
        let offset = |lane: u32| {
            let count = graph.constant(I64, lane.into());
            let distance = graph.binary(Imul, count, step);
            graph.resize(Sextend, ty.lane_type(), distance)
        };
        let offsets: Ids = (0..self.lanes).map(offset).collect();
        let first = graph.unary(Splat, ty, first);
        Some(
            convert::pack(graph, ty, &offsets)
                .into_iter()
                .map(|offsets| graph.add(first, offsets))
                .collect(),
        )
    }

    /// The truth value `id` as integer vectors of type `ty`, with all bits of a lane alike.
    fn mask(&mut self, id: Id, ty: Type) -> Option<Ids> {
        if let Some(masks) = self.computed_mask(id, ty) {
            return Some(masks);
        }
        let spread = |graph: &mut Graph, truth: Id| {
            let one = graph.resize(Uextend, ty.lane_type(), truth);
            graph.unary(Ineg, ty.lane_type(), one)
        };
        let lanes: Ids = self
            .all_lanes(id)?
            .into_iter()
            .map(|truth| spread(self.graph, truth))
            .collect();
        Some(convert::pack(self.graph, ty, &lanes))
    }

    fn computed_mask(&mut self, id: Id, ty: Type) -> Option<Ids> {
        let node = self.graph[id].clone();
        if !self.varying.varies(self.graph, id) || self.serial.varies(self.graph, id) {
            return None;
        }
        match node.op {
            Op::Icmp(_) | Op::Fcmp(_) if convert::is_lanewise(node.op, node.ty) => {
                let operands = [self.vector(node.args[0])?, self.vector(node.args[1])?];
                let native = self.graph[operands[0][0]].ty.as_int();
                let masks = self.apply(id, node.op, native, &operands);
                Some(convert::resize_masks(self.graph, ty, masks))
            }
            Op::Pure(Band | Bor | Bxor)
                if node.args.iter().all(|&arg| self.graph.is_truth(arg)) =>
            {
                let operands = [self.mask(node.args[0], ty)?, self.mask(node.args[1], ty)?];
                Some(self.apply(id, node.op, ty, &operands))
            }
            _ => None,
        }
    }
}
