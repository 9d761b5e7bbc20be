//! A 64-bit value as a sum of products, which shows what two addresses have in common.
//!
//! The arithmetic wraps. Narrower operations are looked into only where they cannot overflow.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::types::I64;
use smallvec::{SmallVec, smallvec};

use crate::graph::{Graph, Id, Op};

/// How many operations of one expression are looked into.
const FUEL: u32 = 64;
const MAX_TERMS: usize = 24;

/// Values that are multiplied together, in the order of their ids.
pub type Factors = SmallVec<[Id; 4]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial {
    /// Sorted, and without zero coefficients.
    pub terms: Vec<(Factors, i64)>,
    pub constant: i64,
}

impl Polynomial {
    pub fn constant(constant: i64) -> Self {
        let terms = Vec::new();
        Self { terms, constant }
    }

    pub fn product(factors: Factors, coefficient: i64) -> Self {
        let mut product = Self::default();
        product.add_term(factors, coefficient);
        product
    }

    /// The value of `id`, sign-extended if it is narrow.
    pub fn of(graph: &mut Graph, id: Id) -> Self {
        Self::expand(graph, id, &mut { FUEL })
    }

    fn expand(graph: &mut Graph, id: Id, fuel: &mut u32) -> Self {
        if let Some(value) = graph.as_int(id) {
            return Self::constant(value);
        }
        Self::expand_operation(graph, id, fuel).unwrap_or_else(|| {
            let wide = graph.resize(Opcode::Sextend, I64, id);
            Self::product(smallvec![wide], 1)
        })
    }

    fn expand_operation(graph: &mut Graph, id: Id, fuel: &mut u32) -> Option<Self> {
        *fuel = fuel.checked_sub(1)?;
        let (Op::Pure(opcode), args) = (graph[id].op, graph[id].args.clone()) else {
            return None;
        };
        let is_wide = graph[id].ty == I64;
        let amount = graph
            .as_binary_imm(Opcode::Ishl, id)
            .map(|(_, by)| by as u32 % graph[id].ty.bits());
        match opcode {
            Opcode::Sextend => return Some(Self::expand(graph, args[0], fuel)),
            Opcode::Ireduce if graph[args[0]].ty.bits() > 64 => return None,
            _ if !is_wide && !graph.is_exact(id) => return None,
            _ => {}
        }
        let mut operand = |index: usize| Self::expand(graph, args[index], fuel);
        match opcode {
            Opcode::Ireduce => Some(operand(0)),
            Opcode::Iadd => Some(operand(0).plus(&operand(1), 1)),
            Opcode::Isub => Some(operand(0).plus(&operand(1), -1)),
            Opcode::Ineg => Some(Self::default().plus(&operand(0), -1)),
            Opcode::Ishl => amount.map(|amount| Self::default().plus(&operand(0), 1 << amount)),
            Opcode::Imul => {
                let (a, b) = (operand(0), operand(1));
                ((a.terms.len() + 1) * (b.terms.len() + 1) <= MAX_TERMS).then(|| a.times(&b))
            }
            _ => None,
        }
    }

    fn add_term(&mut self, factors: Factors, coefficient: i64) {
        if factors.is_empty() {
            self.constant = self.constant.wrapping_add(coefficient);
            return;
        }
        match self.terms.binary_search_by(|term| term.0.cmp(&factors)) {
            Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(coefficient),
            Err(at) => self.terms.insert(at, (factors, coefficient)),
        }
        self.terms.retain(|term| term.1 != 0);
    }

    fn all_terms(&self) -> impl Iterator<Item = (Factors, i64)> {
        self.terms
            .iter()
            .cloned()
            .chain([(Factors::new(), self.constant)])
    }

    /// `self + other * scale`.
    pub fn plus(mut self, other: &Self, scale: i64) -> Self {
        for (factors, coefficient) in other.all_terms() {
            self.add_term(factors, coefficient.wrapping_mul(scale));
        }
        self
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut product = Self::default();
        for (left, a) in self.all_terms() {
            for (mut factors, b) in other.all_terms() {
                factors.extend_from_slice(&left);
                factors.sort_unstable();
                product.add_term(factors, a.wrapping_mul(b));
            }
        }
        product
    }

    /// The constant, as near 0 as can be, that is left after taking out multiples of `divisor`.
    pub fn remainder(mut self, divisor: &Self) -> Option<i64> {
        let highest = |term: &(Factors, i64)| (term.0.len(), term.0.clone());
        let (leading, scale) = divisor.all_terms().max_by_key(highest)?;
        for _ in 0..MAX_TERMS {
            let Some((mut factors, coefficient)) = self.terms.iter().cloned().max_by_key(highest)
            else {
                let rest = divisor
                    .as_constant()
                    .map_or(Some(self.constant), |divisor| {
                        let (rest, whole) = (
                            self.constant.checked_rem_euclid(divisor)?,
                            divisor.checked_abs()?,
                        );
                        Some(if rest > whole / 2 { rest - whole } else { rest })
                    });
                return rest;
            };
            for factor in &leading {
                factors.remove(factors.iter().position(|other| other == factor)?);
            }
            (coefficient.checked_rem(scale)? == 0).then_some(())?;
            self = self.plus(
                &Self::product(factors, coefficient / scale).times(divisor),
                -1,
            );
        }
        None
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn without_constant(&self) -> Self {
        let terms = self.terms.clone();
        Self { terms, constant: 0 }
    }

    /// A node with this value, by Horner's rule. The values of inner loops come in last, so the
    /// rest is computed outside them.
    pub fn build(&self, graph: &mut Graph) -> Id {
        let factors = self.terms.iter().flat_map(|term| &term.0).copied();
        let rank = |&id: &Id| (graph[id].depth, !graph[id].op.is_leaf(), id);
        let Some(inner) = factors.max_by_key(rank) else {
            return graph.constant(I64, self.constant);
        };
        let (mut scale, mut rest) = (Self::default(), Self::default());
        for (mut factors, coefficient) in self.terms.iter().cloned() {
            let position = factors.iter().position(|&factor| factor == inner);
            match position.map(|position| factors.remove(position)) {
                Some(_) => scale.add_term(factors, coefficient),
                None => rest.add_term(factors, coefficient),
            }
        }
        let mut opcode = Opcode::Iadd;
        if !rest.terms.is_empty() && scale.as_constant().is_some_and(i64::is_negative) {
            (opcode, scale.constant) = (Opcode::Isub, scale.constant.wrapping_neg());
        }
        let scale = scale.build(graph);
        let mut sum = graph.binary(Opcode::Imul, inner, scale);
        if !rest.terms.is_empty() {
            let rest = rest.build(graph);
            sum = graph.binary(opcode, rest, sum);
        }
        graph.add_imm(sum, self.constant)
    }
}
