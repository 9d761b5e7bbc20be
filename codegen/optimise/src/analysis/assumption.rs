//! Run-time predicates: ranges of indices that cannot be proved, and are tested before the loop.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Opcode, Type};

use super::polynomial::Polynomial;
use crate::graph::{Graph, Id};

/// Strides and offsets beyond this are not analysed, so that sums of them cannot overflow.
pub const MAX_DISTANCE: u64 = 1 << 30;

/// `start + stride * k` lies from `low` to `high`, both included, in each iteration `k`.
pub struct Bounds {
    start: Polynomial,
    stride: i64,
    low: i64,
    high: i64,
}

#[derive(Default)]
pub struct Assumptions(Vec<Bounds>);

impl Assumptions {
    /// Adds bounds, unless the numbers are too large.
    pub fn bound(&mut self, start: &Polynomial, stride: i64, low: i64, high: i64) -> Option<()> {
        let offset = start.constant;
        if stride.unsigned_abs() > MAX_DISTANCE || offset.unsigned_abs() > u32::MAX.into() {
            return None;
        }
        let (start, low, high) = (start.without_constant(), low - offset, high - offset);
        let is_same = |other: &&mut Bounds| other.start == start && other.stride == stride;
        match self.0.iter_mut().find(is_same) {
            Some(other) => (other.low, other.high) = (other.low.max(low), other.high.min(high)),
            None => self.0.push(Bounds {
                start,
                stride,
                low,
                high,
            }),
        }
        Some(())
    }

    /// Assumes that a value keeps to what `extension` can make of the narrow type `ty`.
    pub fn fits(
        &mut self,
        start: &Polynomial,
        stride: i64,
        extension: Opcode,
        ty: Type,
    ) -> Option<()> {
        let values = 1 << ty.bits();
        let low = if extension == Opcode::Sextend {
            -values / 2
        } else {
            0
        };
        self.bound(start, stride, low, low + values - 1)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Truth values of which none holds if all is as assumed for `trips` iterations.
    pub fn failures(&self, graph: &mut Graph, trips: Id) -> Vec<Id> {
        let mut failures = Vec::new();
        for bounds in &self.0 {
            let (first, repeats) = (bounds.start.build(graph), graph.add_imm(trips, -1));
            let distance = graph.binary_imm(Opcode::Imul, repeats, bounds.stride);
            let last = graph.add(first, distance);
            let (least, most) = if bounds.stride < 0 {
                (last, first)
            } else {
                (first, last)
            };
            failures.push(graph.icmp_imm(IntCC::SignedLessThan, least, bounds.low));
            failures.push(graph.icmp_imm(IntCC::SignedGreaterThan, most, bounds.high));
        }
        failures
    }
}
