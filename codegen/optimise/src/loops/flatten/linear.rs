//! Closed forms of short loops that are linear over GF(2), as bitwise CRCs and shift registers are.
//!
//! Such a loop is run symbolically, with each bit held as the exclusive or of some input bits. Its
//! results are then computed straight from the inputs, by terms that do not wait for each other.

use std::collections::BTreeMap;

use cranelift_codegen::ir::Opcode::{self, *};
use cranelift_codegen::ir::Type;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use rustc_hash::FxHashMap;

use crate::analysis::nest::LoopData;
use crate::analysis::variance;
use crate::graph::bits::is_word;
use crate::graph::{Graph, Id, Ids, LoopFacts, Op};

const MIN_TRIPS: usize = 4;
const MAX_TRIPS: usize = 65;
const MAX_MEMBERS: usize = 48;
/// The most terms in one result.
const MAX_TERMS: usize = 34;

/// The set of input bits whose exclusive or a bit is. The last input is the constant 1.
type Bit = u128;
const ONE: Bit = 1 << 127;

/// The bits of a value, lowest first.
type Form = Vec<Bit>;

fn constant_form(value: i64, ty: Type) -> Form {
    let bit = |index| ONE * (value >> index & 1) as u128;
    (0..ty.bits()).map(bit).collect()
}

/// The bits of `form` that depend on `input`.
fn column(form: &[Bit], input: Bit) -> u64 {
    let bits = form.iter().rev();
    bits.fold(0, |word, bit| word << 1 | u64::from(bit & input != 0))
}

fn as_constant(form: &[Bit]) -> Option<i64> {
    (form.iter().all(|bit| bit & !ONE == 0)).then(|| column(form, ONE) as i64)
}

/// A product is linear only if a factor is constant.
fn and(a: Bit, b: Bit) -> Option<Bit> {
    match (a, b) {
        (0, _) | (_, 0) => Some(0),
        (ONE, other) | (other, ONE) => Some(other),
        _ => (a == b).then_some(a),
    }
}

#[derive(Default)]
struct Run {
    /// Each input bit: a value from before the loop, and a position in it.
    inputs: Vec<(Id, u32)>,
    forms: FxHashMap<Id, Form>,
}

pub fn is_candidate(graph: &Graph, data: &LoopData) -> bool {
    data.blocks.len() == 1 && graph[data.header].body.is_empty()
}

/// Replaces a [candidate](is_candidate), if it is of this kind, and tells whether it was.
pub fn solve(graph: &mut Graph, data: &LoopData) -> bool {
    let Some(exit) = data.final_exit(graph).cloned() else {
        return false;
    };
    let members = variance::members(graph, &data.blocks);
    let Some((run, trips)) = Run::of(graph, data, &members) else {
        return false;
    };
    let terms = members.iter().map(|id| run.terms(&run.forms[id]));
    let terms: Vec<Terms> = terms.collect();
    let most = terms.iter().map(Terms::count).max().unwrap_or(0);
    // A term takes about four instructions.
    if trips < MIN_TRIPS || most > MAX_TERMS || 4 * most > trips * members.len() {
        return false;
    }
    for (&id, terms) in members.iter().zip(terms) {
        graph.location = graph[data.header].location;
        let closed = terms.build(graph, graph[id].ty);
        graph.replace(id, closed);
    }
    graph[data.header].jump(exit);
    graph[data.header].hints = LoopFacts::default();
    true
}

impl Run {
    /// The forms of `members` in the last iteration, and the number of iterations.
    fn of(graph: &mut Graph, data: &LoopData, members: &[Id]) -> Option<(Self, usize)> {
        if members.len() > MAX_MEMBERS || !members.iter().all(|&id| is_word(graph[id].ty)) {
            return None;
        }
        let mut run = Self::default();
        let (params, mut args) = (
            graph[data.header].params.clone(),
            data.entry_edge(graph).args.clone(),
        );
        for trips in 1..=MAX_TRIPS {
            let forms = run.forms_of(graph, &args)?;
            run.forms.extend(params.iter().copied().zip(forms));
            for &id in members.iter().filter(|id| !params.contains(id)) {
                let form = run.evaluate(graph, id)?;
                run.forms.insert(id, form);
            }
            let condition = run.form(graph, graph[data.header].operands[0])?;
            if usize::from(as_constant(&condition)? == 0) != data.back_index(graph) {
                return Some((run, trips));
            }
            args = data.back_edge(graph).args.clone();
        }
        None
    }

    fn forms_of(&mut self, graph: &Graph, values: &[Id]) -> Option<Vec<Form>> {
        values.iter().map(|&id| self.form(graph, id)).collect()
    }

    /// A value that has no form yet comes from before the loop.
    fn form(&mut self, graph: &Graph, id: Id) -> Option<Form> {
        let ty = Some(graph[id].ty).filter(|&ty| is_word(ty))?;
        if let Some(value) = graph.as_int(id) {
            return Some(constant_form(value, ty));
        }
        if !self.forms.contains_key(&id) {
            let (possible, mut form) = (graph.possible_bits(id), vec![0; ty.bits() as usize]);
            for position in (0..ty.bits()).filter(|position| possible >> position & 1 != 0) {
                form[position as usize] = Some(1 << self.inputs.len()).filter(|&bit| bit != ONE)?;
                self.inputs.push((id, position));
            }
            self.forms.insert(id, form);
        }
        self.forms.get(&id).cloned()
    }

    fn evaluate(&mut self, graph: &mut Graph, id: Id) -> Option<Form> {
        let node = graph[id].clone();
        let args = self.forms_of(graph, &node.args)?;
        let constants: Option<Vec<i64>> = args.iter().map(|form| as_constant(form)).collect();
        if let Some(constants) = constants {
            let constant = |(&arg, value): (&Id, i64)| graph.constant(graph[arg].ty, value);
            let args: Ids = node.args.iter().zip(constants).map(constant).collect();
            let folded = graph.node(node.op, node.ty, &args);
            return Some(constant_form(graph.as_int(folded)?, node.ty));
        }
        let width = node.ty.bits() as usize;
        match (node.op, &args[..]) {
            (Op::Icmp(cc), [a, b]) => {
                let mut truth = vec![0; width];
                truth[0] = compare(cc, a, b)?;
                Some(truth)
            }
            (Op::Pure(Select), [condition, a, b]) => {
                let choose = |(a, b): (&Bit, &Bit)| Some(b ^ and(condition[0], a ^ b)?);
                a.iter().zip(b).map(choose).collect()
            }
            (Op::Pure(opcode), [a]) => (0..width).map(|at| unary(opcode, a, at)).collect(),
            (Op::Pure(opcode), [a, b]) => (0..width).map(|at| binary(opcode, a, b, at)).collect(),
            _ => None,
        }
    }

    fn terms(&self, form: &[Bit]) -> Terms {
        let mut terms = Terms {
            constant: column(form, ONE),
            ..Terms::default()
        };
        for (index, &(input, position)) in self.inputs.iter().enumerate() {
            match column(form, 1 << index) {
                0 => {}
                single if single.is_power_of_two() => {
                    let distance = i64::from(single.ilog2()) - i64::from(position);
                    *terms.moved.entry((input, distance)).or_default() |= single;
                }
                several => {
                    (terms.spread.entry(several).or_default()).push((input, position.into()))
                }
            }
        }
        terms
    }
}

/// The only bit of a value that is 0 or 1.
fn as_truth(form: &[Bit]) -> Option<Bit> {
    form[1..].iter().all(|&bit| bit == 0).then_some(form[0])
}

fn compare(cc: IntCC, a: &[Bit], b: &[Bit]) -> Option<Bit> {
    let sign = a[a.len() - 1];
    let differs = || {
        let mut differences = a.iter().zip(b).map(|(a, b)| a ^ b).filter(|&bit| bit != 0);
        let first = differences.next().unwrap_or(0);
        differences.all(|bit| bit == first).then_some(first)
    };
    match (cc, as_constant(b)) {
        (IntCC::NotEqual, _) | (IntCC::UnsignedGreaterThan, Some(0)) => differs(),
        (IntCC::Equal, _) => Some(differs()? ^ ONE),
        (IntCC::SignedLessThan, Some(0)) => Some(sign),
        (IntCC::SignedGreaterThanOrEqual, Some(0)) => Some(sign ^ ONE),
        _ => None,
    }
}

/// Bit `at` of the result.
fn unary(opcode: Opcode, a: &[Bit], at: usize) -> Option<Bit> {
    match opcode {
        Uextend | Ireduce => Some(a.get(at).copied().unwrap_or(0)),
        Sextend => Some(a[at.min(a.len() - 1)]),
        Bnot => Some(a[at] ^ ONE),
        Ineg => as_truth(a),
        _ => None,
    }
}

fn binary(opcode: Opcode, a: &[Bit], b: &[Bit], at: usize) -> Option<Bit> {
    let width = a.len();
    let amount = || Some(as_constant(b)? as usize % width);
    match opcode {
        Bxor => Some(a[at] ^ b[at]),
        Band => and(a[at], b[at]),
        Bor => Some(a[at] ^ b[at] ^ and(a[at], b[at])?),
        Iadd if a == b => Some(at.checked_sub(1).map_or(0, |from| a[from])),
        Iadd => (and(a[at], b[at])? == 0).then_some(a[at] ^ b[at]),
        Imul => and(as_truth(a)?, b[at]),
        Ishl => Some(at.checked_sub(amount()?).map_or(0, |from| a[from])),
        Ushr => Some(a.get(at + amount()?).copied().unwrap_or(0)),
        Sshr => Some(a[(at + amount()?).min(width - 1)]),
        Rotl => Some(a[(at + width - amount()?) % width]),
        Rotr => Some(a[(at + amount()?) % width]),
        _ => None,
    }
}

/// A result, as the exclusive or of all these.
#[derive(Default)]
struct Terms {
    constant: u64,
    /// The bits that come from an input that is shifted left by a distance.
    moved: BTreeMap<(Id, i64), u64>,
    /// Patterns that count if an odd number of some input bits are set.
    spread: BTreeMap<u64, Vec<(Id, i64)>>,
}

impl Terms {
    fn count(&self) -> usize {
        self.moved.len() + self.spread.len()
    }

    fn build(self, graph: &mut Graph, ty: Type) -> Id {
        let inputs = (self.moved.keys()).chain(self.spread.values().flatten());
        let mut types = inputs.map(|&(input, _)| graph[input].ty).chain([ty]);
        let word = if types.any(|ty| ty == I64) { I64 } else { I32 };
        let top = i64::from(word.bits() - 1);
        let shifted = |graph: &mut Graph, input: Id, distance: i64| {
            let value = graph.resize(Uextend, word, input);
            graph.binary_imm(
                if distance < 0 { Ushr } else { Ishl },
                value,
                distance.abs(),
            )
        };
        let mut terms = vec![graph.constant(word, self.constant as i64)];
        for ((input, distance), mask) in self.moved {
            let moved = shifted(graph, input, distance);
            terms.push(graph.binary_imm(Band, moved, mask as i64));
        }
        for (pattern, bits) in self.spread {
            let position = bits[0].1;
            let aligned = |&(input, own): &(Id, i64)| shifted(graph, input, position - own);
            let aligned = bits.iter().map(aligned).collect();
            let source = exclusive_or(graph, aligned);
            let sign = graph.binary_imm(Ishl, source, top - position);
            let mask = graph.binary_imm(Sshr, sign, top);
            terms.push(graph.binary_imm(Band, mask, pattern as i64));
        }
        let result = exclusive_or(graph, terms);
        graph.resize(Uextend, ty, result)
    }
}

/// As a balanced tree.
fn exclusive_or(graph: &mut Graph, mut terms: Vec<Id>) -> Id {
    while terms.len() > 1 {
        let join = |pair: &[Id]| match *pair {
            [a, b] => graph.binary(Bxor, a, b),
            _ => pair[0],
        };
        terms = terms.chunks(2).map(join).collect();
    }
    terms[0]
}
