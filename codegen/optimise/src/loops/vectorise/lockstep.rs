//! Writes out several consecutive iterations side by side.
//!
//! A value can be asked for as vectors, as a mask or lane by lane, and is made in that form on
//! demand. What has no vector instruction is done for each lane, so any body can be written out;
//! whether it pays is judged afterwards.

use cranelift_codegen::ir::Opcode::*;
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::types::{I32, I64, I64X2, INVALID};
use rustc_hash::FxHashMap;

use super::dependence::is_fixed_load;
use super::interleave::{self, Records};
use super::plan::Plan;
use super::straighten::Rare;
use super::{convert, quarters};
use crate::analysis::variance::Variance;
use crate::graph::{Block, Edge, Flags, Graph, Id, Ids, Memory, Op, Substitution};
use crate::loops::access::Access;
use crate::loops::counted::{Counted, Stage};

/// What is known of the values of the loop whose iterations are the lanes.
pub struct Subject<'a> {
    pub counted: &'a Counted<'a>,
    /// The next values of its parameters.
    pub nexts: &'a [Id],
    /// The integers that grow evenly, and by how much.
    pub steps: &'a FxHashMap<Id, Id>,
    /// The selects that get a branch around one of their arms.
    pub rare: &'a FxHashMap<Id, Rare>,
    /// What may differ between the lanes.
    pub varying: Variance,
    /// What depends on the lane before, and so is computed one lane after another.
    pub serial: Variance,
}

pub struct Lockstep<'a> {
    pub graph: &'a mut Graph,
    /// Where pinned nodes go.
    pub block: Block,
    pub lanes: u32,
    pub records: Records,
    subject: Subject<'a>,
    stage: &'a Stage,
    /// Gives the copies of the pinned nodes that all lanes share.
    shared: &'a mut Substitution,
    /// How many iterations into the stage's round the first lane is.
    ahead: u32,
    /// A value takes as many vectors as its lanes fill.
    vectors: FxHashMap<Id, Ids>,
    scalars: FxHashMap<(Id, u32), Id>,
    /// For each [delay](super::plan::Role::Delay): the vector whose last lane is its first.
    previous: FxHashMap<Id, Id>,
}

impl<'a> Lockstep<'a> {
    pub fn new(
        graph: &'a mut Graph,
        subject: Subject<'a>,
        stage: &'a Stage,
        shared: &'a mut Substitution,
        lanes: u32,
        ahead: u32,
    ) -> Self {
        Self {
            graph,
            block: stage.header,
            lanes,
            records: Records::default(),
            subject,
            stage,
            shared,
            ahead,
            vectors: FxHashMap::default(),
            scalars: FxHashMap::default(),
            previous: FxHashMap::default(),
        }
    }

    pub fn set_uniform(&mut self, id: Id, value: Id) {
        self.shared.insert(id, value);
    }

    pub fn set_vectors(&mut self, id: Id, parts: Ids) {
        self.vectors.insert(id, parts);
    }

    pub fn set_lane(&mut self, id: Id, lane: u32, value: Id) {
        self.scalars.insert((id, lane), value);
    }

    pub fn set_previous(&mut self, param: Id, vector: Id) {
        let last = self.graph[vector].ty.lane_count() - 1;
        let first = convert::extract(self.graph, &[vector], last);
        self.set_lane(param, 0, first);
        self.previous.insert(param, vector);
    }

    /// Appends the plan's accesses, in this order. Like the other methods, it fails if something is
    /// needed in a form that the target cannot give it.
    pub fn body(&mut self, plan: &Plan, mut order: &[usize]) -> Option<()> {
        while let Some(&position) = order.first() {
            let access = &plan.accesses[position];
            let comes_next = |group: &&Vec<usize>| {
                let next = order.get(..group.len());
                next.is_some_and(|next| next.iter().all(|at| group.contains(at)))
            };
            let group = plan.store_groups.iter().find(comes_next);
            let joined = group.and_then(|group| {
                let stores: Vec<_> = group.iter().map(|&at| &plan.accesses[at]).collect();
                interleave::store(self, &stores).map(|()| group.len())
            });
            if joined.is_none() && !is_fixed_load(access) {
                self.access(&plan.accesses, access)?;
            }
            if access.is_store {
                self.records.loads.clear();
            }
            order = &order[joined.unwrap_or(1)..];
        }
        Some(())
    }

    /// Appends `access`, which may share its vectors with others of `all`.
    pub fn access(&mut self, all: &[Access], access: &Access) -> Option<()> {
        match self.graph.access_mask(access.id) {
            Some(condition) => self.masked(access, condition),
            None if access.is_store => self.store(access),
            None => self.load(all, access),
        }
    }

    /// Appends a pinned node that is no access, or is the same in all lanes.
    pub fn other(&mut self, id: Id) -> Option<()> {
        let node = self.graph[id].clone();
        if !self.varies(id) {
            let args = self.shared.values(self.graph, &node.args);
            let copy = self.append(id, node.op, node.ty, &args);
            self.set_uniform(id, copy);
        } else if let (Op::Guarded(_), Some(ty)) = (node.op, self.vector_type(node.ty)) {
            let operands = node.args.iter().map(|&arg| self.vector(arg));
            let operands: Vec<Ids> = operands.collect::<Option<_>>()?;
            let part = |index: usize| {
                let args: Ids = operands.iter().map(|parts| parts[index]).collect();
                self.append(id, node.op, ty, &args)
            };
            let parts = (0..operands[0].len()).map(part).collect();
            self.set_vectors(id, parts);
        } else {
            for lane in 0..self.lanes {
                let args = node.args.iter().map(|&arg| self.lane(arg, lane));
                let args: Ids = args.collect::<Option<_>>()?;
                let copy = self.append(id, node.op, node.ty, &args);
                self.set_lane(id, lane, copy);
            }
        }
        Some(())
    }

    pub fn append(&mut self, original: Id, op: Op, ty: Type, args: &[Id]) -> Id {
        self.graph.location = self.graph[original].location;
        self.graph.append(self.block, op, ty, args)
    }

    /// A lanewise node that stands for `original`.
    pub fn like(&mut self, original: Id, op: Op, ty: Type, args: &[Id]) -> Id {
        self.graph.location = self.graph[original].location;
        let flags = self.graph[original].flags & Flags::AS_WRITTEN;
        let Some(before) = quarters::before_swaps(self.graph, args) else {
            return self.graph.make(op, ty, args, flags);
        };
        let result = self.graph.make(op, ty, &before, flags);
        quarters::swap(self.graph, result)
    }

    /// The vector type that holds values of `ty`, if there are enough lanes to fill it.
    pub fn vector_type(&self, ty: Type) -> Option<Type> {
        self.graph.target.vector_for(ty, self.lanes)
    }

    pub fn address(&mut self, access: &Access, lane: u32) -> Option<Id> {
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

    pub fn unaligned(&self, access: &Access) -> Memory {
        let memory = self.graph[access.id].op.memory().expect("it is an access");
        Memory {
            aligned: false,
            ..memory
        }
    }

    /// Loads in both forms. The one that nothing asks for is dropped later.
    fn load(&mut self, all: &[Access], access: &Access) -> Option<()> {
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
        } else if let Some(parts) = interleave::load(self, all, access) {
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
        let is_serial = self.subject.serial.varies(self.graph, value);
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
            let value = convert::extract(self.graph, &parts, lane);
            self.scalars.insert((id, lane), value);
        }
        self.vectors.insert(id, parts);
        Some(())
    }

    pub fn varies(&mut self, id: Id) -> bool {
        self.subject.varying.varies(self.graph, id)
    }

    /// `id` itself, if it is the same in all lanes.
    pub fn uniform(&mut self, id: Id) -> Option<Id> {
        (!self.varies(id)).then(|| self.shared.value(self.graph, id))
    }

    pub fn all_lanes(&mut self, id: Id) -> Option<Ids> {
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
        let value = if self.subject.counted.inductions.get(id).is_some() {
            self.stage.counter(self.graph, id, self.ahead + lane)
        } else if let Some(parts) = self.vectors.get(&id).filter(|parts| {
            !node.op.floats() && !parts.is_empty() && !self.previous.contains_key(&id)
        }) {
            convert::extract(self.graph, parts, lane)
        } else if node.op == Op::Param {
            let position = self
                .subject
                .counted
                .params
                .iter()
                .position(|&param| param == id)?;
            self.lane(self.subject.nexts[position], lane.checked_sub(1)?)?
        } else if !node.op.floats() {
            return None;
        } else if let Some(parts) = node
            .ty
            .is_float()
            .then(|| self.computed_vector(id))
            .flatten()
        {
            convert::extract(self.graph, &parts, lane)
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
            .filter(|_| !self.subject.serial.varies(self.graph, id))?;
        if let Some(step) = self.subject.steps.get(&id) {
            return self.ramp(id, ty, *step);
        }
        if let Some(&previous) = self.previous.get(&id) {
            return self.delayed(id, previous);
        }
        if let Some(&rare) = self.subject.rare.get(&id) {
            return self.rarely(id, ty, rare);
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
                let (chosen, other) = (self.vector(node.args[1])?, self.vector(node.args[2])?);
                return self.blend(node.args[0], chosen, other);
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
        let part = |index: usize| {
            let args: Ids = operands.iter().map(|parts| parts[index]).collect();
            self.like(original, op, ty, &args)
        };
        (0..operands[0].len()).map(part).collect()
    }

    /// The lanes of `chosen` in which `condition` holds, and elsewhere those of `other`.
    pub fn blend(&mut self, condition: Id, chosen: Ids, other: Ids) -> Option<Ids> {
        let ty = self.graph[chosen[0]].ty;
        let masks = self.mask(condition, ty.as_int())?.into_iter();
        let masks = masks.map(|mask| self.graph.bitcast(ty, mask)).collect();
        Some(self.apply(condition, Op::Pure(Bitselect), ty, &[masks, chosen, other]))
    }

    /// The next values of `param`, each one lane later.
    fn delayed(&mut self, param: Id, mut previous: Id) -> Option<Ids> {
        let params = &self.subject.counted.params;
        let position = params.iter().position(|&other| other == param)?;
        let mut parts = self.vector(self.subject.nexts[position])?;
        let ty = self.graph[previous].ty;
        for part in &mut parts {
            let mut picks = vec![(previous, ty.lane_count() - 1)];
            picks.extend((0..ty.lane_count() - 1).map(|lane| (*part, lane)));
            previous = std::mem::replace(part, interleave::gather(self.graph, ty, &picks));
        }
        Some(parts)
    }

    /// A select whose rare arm is computed only in the rounds in which a lane takes it.
    fn rarely(&mut self, id: Id, ty: Type, rare: Rare) -> Option<Ids> {
        let (usual, unusual) = (self.vector(rare.usual)?, self.vector(rare.unusual)?);
        let blended = self.blend(rare.condition, unusual, usual.clone())?;
        let masks = self.mask(rare.condition, ty.as_int())?.into_iter();
        let graph = &mut *self.graph;
        graph.location = graph[id].location;
        let mut any = masks.reduce(|a, b| graph.binary(Bor, a, b))?;
        if ty.bits() > 128 {
            let [low, high] = graph.halves(any);
            any = graph.binary(Bor, low, high);
        }
        let any = graph.bitcast(I64X2, any);
        let [low, high] = [0, 1].map(|lane| convert::extract(graph, &[any], lane));
        let any = graph.binary(Bor, low, high);
        let any = graph.truth(any);
        let join = graph.block_taking(&usual);
        let detour = graph.block_following(Edge::new(join, &blended));
        graph[detour].cold = true;
        graph[self.block].branch(any, Edge::new(detour, &[]), Edge::new(join, &usual));
        self.block = join;
        Some(graph[join].params.clone())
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
    pub fn mask(&mut self, id: Id, ty: Type) -> Option<Ids> {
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
        if !self.varies(id) || self.subject.serial.varies(self.graph, id) {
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
