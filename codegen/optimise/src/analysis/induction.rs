//! The values that a loop steps evenly, and how often it runs.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::I64;
use smallvec::smallvec;

use super::assumption::Assumptions;
use super::nest::LoopData;
use super::polynomial::{Factors, Polynomial};
use super::variance::Variance;
use crate::graph::{Exit, Graph, Id, Op, Substitution};

/// With a smaller step than this, a 64-bit counter that wrapped would run for days afterwards.
const SMALL_STEP: u64 = 1 << 16;
const MAX_NARROW_DEPTH: u32 = 6;

/// A parameter of the header that grows by the same amount in each iteration.
#[derive(Clone)]
pub struct Induction {
    pub param: Id,
    pub start: Id,
    pub next: Id,
    /// Sign-extended to 64 bits.
    pub step: Polynomial,
    /// It never wraps as a signed number.
    pub keeps_signed: bool,
    keeps_unsigned: bool,
}

impl Induction {
    /// How far the parameter moves in `iterations`, a 64-bit number.
    pub fn distance(&self, graph: &mut Graph, iterations: Id) -> Id {
        let step = self.step.build(graph);
        let distance = graph.binary(Opcode::Imul, iterations, step);
        graph.resize(Opcode::Sextend, graph[self.param].ty, distance)
    }

    /// The parameter as a 64-bit number that moves evenly, if it is one.
    pub fn widened(&self, graph: &mut Graph) -> Option<Affine> {
        match graph[self.param].ty {
            I64 => self.extended(graph, None),
            _ if self.keeps_signed => self.extended(graph, Some(Opcode::Sextend)),
            _ => self.extended(graph, Some(Opcode::Uextend)),
        }
    }

    fn extended(&self, graph: &mut Graph, extension: Option<Opcode>) -> Option<Affine> {
        let start = match extension {
            None => self.start,
            Some(Opcode::Sextend) if self.keeps_signed => self.start,
            Some(Opcode::Uextend) if self.keeps_unsigned => {
                graph.unary(Opcode::Uextend, I64, self.start)
            }
            _ => return None,
        };
        Some(Affine {
            start: Polynomial::of(graph, start),
            stride: self.step.clone(),
            pointer: None,
        })
    }

    pub fn after(&self, graph: &mut Graph, iterations: Id) -> Id {
        let distance = self.distance(graph, iterations);
        graph.add(self.start, distance)
    }
}

/// The value `start + stride * k` in iteration `k`, counted from 0.
#[derive(Clone, Default)]
pub struct Affine {
    pub start: Polynomial,
    pub stride: Polynomial,
    /// If it is an address: a term of `start` whose object it stays in.
    pub pointer: Option<Id>,
}

impl Affine {
    /// The value in iteration `index + ahead`.
    pub fn at(&self, graph: &mut Graph, index: Id, ahead: u32) -> Id {
        let mut start = self.start.clone().plus(&self.stride, ahead.into());
        let start = match self.pointer {
            Some(pointer) => {
                start = start.plus(&Polynomial::product(smallvec![pointer], 1), -1);
                let offset = start.build(graph);
                graph.offset_pointer(pointer, offset)
            }
            None => start.build(graph),
        };
        if self.stride.as_constant() == Some(0) {
            return start;
        }
        let stride = self.stride.build(graph);
        let distance = graph.binary(Opcode::Imul, index, stride);
        match self.pointer {
            Some(_) => graph.offset_pointer(start, distance),
            None => graph.add(start, distance),
        }
    }
}

/// The loop goes round again if `varying cc bound`.
#[derive(Clone, Copy)]
struct Test {
    cc: IntCC,
    varying: Id,
    bound: Id,
}

pub struct Inductions<'a> {
    pub data: &'a LoopData,
    pub variance: Variance,
    pub all: Vec<Induction>,
    /// While this is set, narrow arithmetic that might wrap is assumed not to.
    pub assumptions: Option<Assumptions>,
    test: Option<Test>,
}

impl<'a> Inductions<'a> {
    pub fn find(graph: &mut Graph, data: &'a LoopData) -> Self {
        let mut found = Self {
            data,
            variance: Variance::in_blocks(graph, &data.blocks),
            all: Vec::new(),
            assumptions: None,
            test: None,
        };
        graph.location = graph[data.latch].location;
        found.test = found.latch_test(graph);
        for index in 0..graph[data.header].params.len() {
            let induction = found.induction(graph, index);
            found.all.extend(induction);
        }
        found
    }

    pub fn get(&self, param: Id) -> Option<&Induction> {
        self.all.iter().find(|induction| induction.param == param)
    }

    fn latch_test(&mut self, graph: &Graph) -> Option<Test> {
        let latch = &graph[self.data.latch];
        let leaves = (self.data.exits.iter()).any(|exit| exit.block == self.data.latch);
        let tested = latch.operands.first();
        let condition = &graph[*tested.filter(|_| latch.exit == Exit::Branch && leaves)?];
        let (Op::Icmp(mut cc), &[mut varying, mut bound]) = (condition.op, &condition.args[..])
        else {
            return None;
        };
        if self.data.back_index(graph) == 1 {
            cc = cc.complement();
        }
        if self.variance.varies(graph, bound) {
            (cc, varying, bound) = (cc.swap_args(), bound, varying);
        }
        (!self.variance.varies(graph, bound)).then_some(Test { cc, varying, bound })
    }

    fn induction(&mut self, graph: &mut Graph, index: usize) -> Option<Induction> {
        let param = graph[self.data.header].params[index];
        let next = self.data.back_edge(graph).args[index];
        let ty = graph[param].ty;
        let step = if ty == I64 {
            Polynomial::of(graph, next).plus(&Polynomial::product(smallvec![param], 1), -1)
        } else {
            let (amount, sign) = match (graph[next].op, &graph[next].args[..]) {
                _ if !ty.is_int() || ty.bits() > 64 => return None,
                (Op::Pure(Opcode::Iadd), &[a, b] | &[b, a]) if a == param => (b, 1),
                (Op::Pure(Opcode::Isub), &[a, b]) if a == param => (b, -1),
                _ => return None,
            };
            Polynomial::default().plus(&Polynomial::of(graph, amount), sign)
        };
        if step
            .terms
            .iter()
            .flat_map(|term| &term.0)
            .any(|&factor| self.variance.varies(graph, factor))
        {
            return None;
        }
        // What is short of a bound when each iteration begins can take one step towards it.
        let start = self.data.entry_edge(graph).args[index];
        let is_tested =
            |test: &Test| test.varying == next && self.passes_on_entry(graph, *test, start);
        let limit = self
            .test
            .filter(is_tested)
            .map(|test| test.cc)
            .zip(step.as_constant());
        let bounded = |less, more| limit == Some((less, 1)) || limit == Some((more, -1));
        Some(Induction {
            param,
            start,
            next,
            keeps_signed: graph.is_exact(next)
                || bounded(IntCC::SignedLessThan, IntCC::SignedGreaterThan),
            keeps_unsigned: bounded(IntCC::UnsignedLessThan, IntCC::UnsignedGreaterThan)
                || (step.as_constant() == Some(1)
                    && self.never_ends_if_it_wraps(graph, start, next)),
            step,
        })
    }

    /// Whether a counter that goes up by one is tested as an unsigned number, in such a way that
    /// every value passes if the greatest does. A loop that is taken to be finite cannot wrap then.
    fn never_ends_if_it_wraps(&self, graph: &mut Graph, start: Id, next: Id) -> bool {
        let Some(test) = self.test.filter(|_| self.data.final_exit(graph).is_some()) else {
            return false;
        };
        let is_widened = graph.as_unary(Opcode::Uextend, test.varying) == Some(next);
        let is_upper_bound = match test.cc.unsigned() {
            IntCC::UnsignedLessThan | IntCC::UnsignedLessThanOrEqual => {
                is_widened || (test.varying == next && test.cc.unsigned() == test.cc)
            }
            _ => false,
        };
        let is_finite = graph[self.data.header].hints.is_finite;
        is_upper_bound
            && is_finite
            && !self.data.nodes(graph).any(|id| graph[id].op.is_barrier())
            && {
                let first = graph.resize(Opcode::Uextend, graph[test.varying].ty, start);
                self.passes_on_entry(graph, test, first)
            }
    }

    fn passes_on_entry(&self, graph: &mut Graph, test: Test, value: Id) -> bool {
        let condition = graph.icmp(test.cc, value, test.bound);
        self.data.holds_on_entry(graph, condition)
    }

    /// How a 64-bit value moves from one iteration to the next, if it does so evenly.
    pub fn affine(&mut self, graph: &mut Graph, value: Id) -> Option<Affine> {
        let polynomial = Polynomial::of(graph, value);
        let mut start = Polynomial::constant(polynomial.constant);
        let mut stride = Polynomial::default();
        for (factors, coefficient) in polynomial.terms {
            let (varying, fixed): (Factors, Factors) = factors
                .into_iter()
                .partition(|&factor| self.variance.varies(graph, factor));
            let scale = Polynomial::product(fixed, coefficient);
            match varying[..] {
                [] => start = start.plus(&scale, 1),
                [factor] => {
                    let proved = self.widened_induction(graph, factor);
                    let factor = proved.or_else(|| self.assumed(graph, factor))?;
                    start = start.plus(&scale.times(&factor.start), 1);
                    stride = stride.plus(&scale.times(&factor.stride), 1);
                }
                _ => return None,
            }
        }
        let is_term = |&root: &Id| start.terms.contains(&(smallvec![root], 1));
        Some(Affine {
            pointer: Some(self.root_pointer(graph, value)).filter(is_term),
            start,
            stride,
        })
    }

    /// The pointer that `address` is an in-bounds offset of, in every iteration.
    fn root_pointer(&self, graph: &Graph, address: Id) -> Id {
        let root = |id| std::iter::successors(Some(id), |&id| graph.moved_pointer(id)).last();
        let inside = root(address).unwrap_or(address);
        let stepped = self.get(inside).filter(|by| root(by.next) == Some(inside));
        stepped.and_then(|by| root(by.start)).unwrap_or(inside)
    }

    /// As [`Self::affine`], for a value that does move.
    pub fn moving(&mut self, graph: &mut Graph, value: Id) -> Option<Affine> {
        self.affine(graph, value)
            .filter(|affine| affine.stride.as_constant() != Some(0))
    }

    fn widened_induction(&self, graph: &mut Graph, id: Id) -> Option<Affine> {
        let (extension, narrow) = graph.as_extension(id).unzip();
        let value = narrow.unwrap_or(id);
        let is_value = |induction: &&Induction| induction.param == value || induction.next == value;
        let induction = self.all.iter().find(is_value)?;
        let mut affine = induction.extended(graph, extension)?;
        affine.start = (affine.start).plus(&affine.stride, i64::from(value == induction.next));
        Some(affine)
    }

    /// The extension `id` of a narrow value, if that moves evenly for as long as it does not wrap.
    fn assumed(&mut self, graph: &mut Graph, id: Id) -> Option<Affine> {
        let (extension, narrow) = graph
            .as_extension(id)
            .filter(|_| self.assumptions.is_some())?;
        let stride = self.narrow_stride(graph, narrow, MAX_NARROW_DEPTH)?;
        let (base, offset) = graph.split_offset(narrow);
        let params = &graph[self.data.header].params;
        let mut first = Substitution::new(params, &self.data.entry_edge(graph).args);
        let first =
            Some(first.value(graph, base)).filter(|&id| !self.variance.varies(graph, id))?;
        let first = graph.unary(extension, I64, first);
        let start = Polynomial::of(graph, first).plus(&Polynomial::constant(offset), 1);
        let assumptions = self.assumptions.as_mut()?;
        assumptions.fits(&start, stride, extension, graph[narrow].ty)?;
        Some(Affine {
            start,
            stride: Polynomial::constant(stride),
            pointer: None,
        })
    }

    fn narrow_stride(&mut self, graph: &mut Graph, id: Id, depth: u32) -> Option<i64> {
        if !self.variance.varies(graph, id) {
            return Some(0);
        }
        let (Op::Pure(opcode), args) = (graph[id].op, graph[id].args.clone()) else {
            return self.get(id)?.step.as_constant();
        };
        let constant = graph.as_int(*args.last()?);
        if opcode == Opcode::Ireduce && graph[args[0]].ty == I64 {
            return self.affine(graph, args[0])?.stride.as_constant();
        }
        let mut of = |index: usize| self.narrow_stride(graph, args[index], depth.checked_sub(1)?);
        match opcode {
            Opcode::Iadd => of(0)?.checked_add(of(1)?),
            Opcode::Isub => of(0)?.checked_sub(of(1)?),
            Opcode::Imul => of(0)?.checked_mul(constant?),
            Opcode::Ishl => of(0)?.checked_mul(1 << constant.filter(|by| (0..8).contains(by))?),
            _ => None,
        }
    }

    /// The induction that the test at the end of an iteration looks at.
    pub fn tested(&self, graph: &Graph) -> Option<Id> {
        let (param, _) = graph.split_offset(self.test?.varying);
        self.get(param).map(|induction| induction.param)
    }

    /// Whether that test wants the value from before the step, which takes a second register.
    pub fn tests_old_value(&self) -> bool {
        self.test
            .is_some_and(|test| self.get(test.varying).is_some())
    }

    /// How many iterations run once the loop is entered, as a 64-bit value known beforehand.
    pub fn trip_count(&mut self, graph: &mut Graph) -> Option<Id> {
        self.data.final_exit(graph)?;
        self.most_trips(graph)
    }

    /// Whether the loop's own test shows that `value cc bound` holds in every iteration.
    pub fn implies(&self, graph: &mut Graph, cc: IntCC, value: Id, bound: Id) -> bool {
        let (Some(test), Some(counter)) = (self.test, self.get(value)) else {
            return false;
        };
        let step = counter.step.as_constant().unwrap_or(0);
        let start = graph.as_int(counter.start).unwrap_or(-1);
        let follows = match (test.cc, cc) {
            _ if test.cc == cc => true,
            (IntCC::SignedLessThan, IntCC::UnsignedLessThan) => {
                start >= 0 && step > 0 && counter.keeps_signed
            }
            (IntCC::NotEqual, IntCC::UnsignedLessThan) => start == 0 && step == 1,
            _ => false,
        };
        follows
            && (test.varying, test.bound) == (counter.next, bound)
            && self.passes_on_entry(graph, test, counter.start)
    }

    /// As [`Self::trip_count`], if the loop is not left before its latch.
    pub fn most_trips(&mut self, graph: &mut Graph) -> Option<Id> {
        let test @ Test { cc, varying, bound } = self.test?;
        let is_signed = cc.unsigned() != cc;
        let (first, step, cannot_wrap) = if graph[varying].ty == I64 {
            let affine = self.affine(graph, varying)?;
            let step = affine.stride.as_constant()?;
            let is_finite = graph[self.data.header].hints.is_finite
                && step.unsigned_abs() < SMALL_STEP
                && !self.has_calls(graph);
            let is_exact = is_signed
                && graph.is_exact(varying)
                && self
                    .get(graph.split_offset(varying).0)
                    .is_some_and(|induction| induction.keeps_signed);
            (affine.start.build(graph), step, is_finite || is_exact)
        } else {
            let (param, offset) = graph.split_offset(varying);
            let induction = self.get(param)?;
            let is_exact = induction.keeps_signed && (offset == 0 || graph.is_exact(varying));
            let first = graph.add_imm(induction.start, offset);
            let keeps_unsigned = induction.keeps_unsigned && varying == induction.next;
            let cannot_wrap = if is_signed { is_exact } else { keeps_unsigned };
            (first, induction.step.as_constant()?, cannot_wrap)
        };
        let size = step.checked_abs().filter(|&size| size != 0)?;
        let (towards, inclusive) = match cc.unsigned() {
            IntCC::UnsignedLessThan => (step > 0, false),
            IntCC::UnsignedLessThanOrEqual => (step > 0, true),
            IntCC::UnsignedGreaterThan => (step < 0, false),
            IntCC::UnsignedGreaterThanOrEqual => (step < 0, true),
            // A step that is a power of two either lands on the bound or misses it for ever.
            IntCC::NotEqual => (size.count_ones() == 1, false),
            _ => return None,
        };
        let cannot_wrap = cannot_wrap || has_room_past_bound(graph, test, step);
        if !towards || (!cannot_wrap && (size != 1 || inclusive)) {
            return None;
        }

        // How many values in a row pass the test, if the first of them, `from`, does.
        let passing = |graph: &mut Graph, from: Id| {
            let (low, high) = if step > 0 {
                (from, bound)
            } else {
                (bound, from)
            };
            let gap = graph.binary(Opcode::Isub, high, low);
            let gap = graph.resize(Opcode::Uextend, I64, gap);
            if size == 1 {
                return graph.add_imm(gap, inclusive.into());
            }
            let short = graph.add_imm(gap, i64::from(inclusive) - 1);
            let whole_steps = graph.divide(Opcode::Udiv, short, size);
            graph.add_imm(whole_steps, 1)
        };
        let before = graph.add_imm(first, -step);
        if self.passes_on_entry(graph, test, before) {
            return Some(passing(graph, before));
        }
        let mut repeats = passing(graph, first);
        if cc != IntCC::NotEqual || size != 1 {
            let (passes, none) = (graph.icmp(cc, first, bound), graph.constant(I64, 0));
            repeats = graph.select(passes, repeats, none);
        }
        Some(graph.add_imm(repeats, 1))
    }

    pub fn has_calls(&self, graph: &Graph) -> bool {
        self.data.nodes(graph).any(|id| graph[id].op.is_call())
    }
}

/// Whether a step beyond the test's bound is still in range, so that no value that passes wraps.
fn has_room_past_bound(graph: &Graph, Test { cc, bound, .. }: Test, step: i64) -> bool {
    let bits = graph[bound].ty.bits();
    let Some(bound) = (graph.as_int(bound)).filter(|_| cc != IntCC::NotEqual && bits <= 64) else {
        return false;
    };
    let values = 1_i128 << bits;
    let least = if cc.unsigned() == cc { 0 } else { -values / 2 };
    let above_least = (i128::from(bound) - least).rem_euclid(values);
    (0..values).contains(&(above_least + i128::from(step)))
}
