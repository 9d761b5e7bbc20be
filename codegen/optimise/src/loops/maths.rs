//! Replaces calls of the C library's mathematical functions by the [routines](crate::maths) without
//! branches, in loops that can then be vectorised.
//!
//! The loop itself is changed, and not only its vector form. So an element gets the same result
//! whether it falls into a vector or among the iterations that are left over.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{Function, InstructionData, Opcode, Value, types};
use rustc_hash::FxHashMap;

use super::counted::Counted;
use super::{lcssa, vectorise};
use crate::analysis::alias::Aliases;
use crate::analysis::cfg::Cfg;
use crate::analysis::nest::{LoopData, Nest};
use crate::graph::{Block, CallTarget, Edge, Flags, Graph, Id, Ids, Op};
use crate::hints::{Assume, Callee};
use crate::maths::{Domain, Routine};
use crate::scalar::tidy;
use crate::target::Target;

/// The library is faster than a routine that has more instructions than this for each lane.
const MAX_SIZE_FOR_LANE: usize = 100;
/// The most instructions that one loop, and one function, may grow by.
const MAX_SIZE: usize = 1000;
const BUDGET: usize = 20_000;

/// The calls in the loop that may be replaced.
fn calls(graph: &Graph, data: &LoopData) -> Vec<(Id, Routine)> {
    let is_allowed = graph[data.header].hints.independent > 0
        || graph.assumes(Assume::APPROXIMATE_FUNCTIONS | Assume::NO_ERRNO);
    let routine = |id: Id| {
        let Op::Call(
            CallTarget::Direct(function),
            Callee::Const | Callee::Math | Callee::Pow | Callee::Sqrt,
        ) = graph[id].op
        else {
            return None;
        };
        let routine = *graph.routines.get(&function).filter(|_| is_allowed)?;
        let mut values = graph[id].args.iter().chain([&id]);
        let is_as_declared = graph[id].args.len() == routine.arity()
            && values.all(|&it| graph[it].ty == routine.ty());
        (is_as_declared && routine.arity() <= 2).then_some((id, routine))
    };
    data.nodes(graph).filter_map(routine).collect()
}

/// The calls that may be replaced need not set `errno` either, so they can leave their loops.
pub fn forget_errno(graph: &mut Graph) {
    let (_, nest) = Nest::shape(graph);
    for data in nest.hot_innermost(graph) {
        for (id, _) in calls(graph, data) {
            if let Op::Call(_, callee) = &mut graph[id].op {
                *callee = Callee::Const;
            }
        }
    }
}

/// `widest` is the best target that the loops may get. The graph must be in LCSSA form.
pub fn run(graph: &mut Graph, widest: Target) {
    let (cfg, nest) = Nest::shape(graph);
    let mut loops = lcssa::closed_loops(graph, &nest);
    loops.retain(|data| !calls(graph, data).is_empty());
    if loops.is_empty() {
        return tidy::run(graph);
    }
    let aliases = Aliases::new(graph, &cfg);
    nest.note_depths(graph, &cfg);
    let mut bodies = FxHashMap::default();
    let mut budget = BUDGET;
    let own = std::mem::replace(&mut graph.target, widest);
    loops.retain(|data| {
        let calls = calls(graph, data);
        let (mut total, mut is_faster) = (0, true);
        for &(_, routine) in &calls {
            let body: &Function =
                (bodies.entry(routine)).or_insert_with(|| routine.body(Domain::Ordinary));
            let lanes = widest.vector_bits / routine.ty().bits();
            total += body.dfg.num_insts();
            is_faster &= body.dfg.num_insts() <= MAX_SIZE_FOR_LANE * lanes as usize;
        }
        let pays = is_faster
            && total <= MAX_SIZE.min(budget)
            && would_vectorise(graph, &cfg, &aliases, data, &calls);
        budget -= if pays { total } else { 0 };
        pays
    });
    graph.target = own;
    for data in loops {
        let calls: FxHashMap<Id, Routine> = calls(graph, data).into_iter().collect();
        for &block in &data.blocks {
            // From the end, as a block may be split at a call.
            for position in (0..graph[block].body.len()).rev() {
                if let Some(routine) = calls.get(&graph[block].body[position]) {
                    expand(graph, block, position, *routine, &bodies[routine]);
                }
            }
        }
    }
    tidy::run(graph);
}

/// Tries the loop with a root or a division in the place of each call.
fn would_vectorise(
    graph: &mut Graph,
    cfg: &Cfg,
    aliases: &Aliases,
    data: &LoopData,
    calls: &[(Id, Routine)],
) -> bool {
    let stand_in = |&(id, routine): &(Id, Routine)| {
        let opcode = if routine.arity() == 1 {
            Opcode::Sqrt
        } else {
            Opcode::Fdiv
        };
        (
            id,
            std::mem::replace(&mut graph[id].op, Op::Guarded(opcode)),
        )
    };
    let originals: Vec<(Id, Op)> = calls.iter().map(stand_in).collect();
    let counted = Counted::new(graph, data);
    let pays = counted.is_ok_and(|mut counted| vectorise::pays(graph, cfg, aliases, &mut counted));
    for (id, op) in originals {
        graph[id].op = op;
    }
    pays
}

fn expand(graph: &mut Graph, block: Block, position: usize, routine: Routine, ordinary: &Function) {
    let call = graph[block].body.remove(position);
    let (args, ty) = (graph[call].args.clone(), graph[call].ty);
    graph.location = graph[call].location;
    let mut result = evaluate(graph, routine, ordinary, &args);
    if let Some(limit) = routine.limit() {
        let whole = evaluate(graph, routine, &routine.body(Domain::Whole), &args);
        let sizes = [
            graph.unary(Opcode::Fabs, ty, args[0]),
            graph.float_constant(ty, limit),
        ];
        let is_huge = graph.node(Op::Fcmp(FloatCC::GreaterThanOrEqual), types::I8, &sizes);
        let rest = graph.block_taking(&[result]);
        graph[rest].body = graph[block].body.split_off(position);
        let exit = graph[block].clone();
        graph[rest].take_exit(exit);
        let rare = graph.block_following(Edge::new(rest, &[whole]));
        graph[rare].cold = true;
        graph[block].branch(is_huge, Edge::new(rare, &[]), Edge::new(rest, &[result]));
        result = graph[rest].params[0];
    }
    graph.replace(call, result);
}

/// The floating nodes of a routine's `body`.
fn evaluate(graph: &mut Graph, routine: Routine, body: &Function, args: &[Id]) -> Id {
    let block = body.layout.entry_block().expect("a routine has a block");
    let params = body.dfg.block_params(block).iter().copied();
    let mut values: FxHashMap<Value, Id> = params.zip(args.iter().copied()).collect();
    for inst in body.layout.block_insts(block) {
        let args: Ids = (body.dfg.inst_args(inst).iter().map(|arg| values[arg])).collect();
        let Some(&result) = body.dfg.inst_results(inst).first() else {
            return args[0];
        };
        let (ty, data) = (body.dfg.value_type(result), body.dfg.insts[inst]);
        let is_fragile = match data.opcode() {
            Opcode::Fadd | Opcode::Fsub | Opcode::Fdiv => true,
            Opcode::Fmul => !routine.may_be_fused(),
            _ => false,
        };
        let value = match data {
            InstructionData::UnaryImm { imm, .. } => graph.constant(ty, imm.bits()),
            InstructionData::UnaryIeee32 { imm, .. } => graph.constant(ty, imm.bits().into()),
            InstructionData::UnaryIeee64 { imm, .. } => graph.constant(ty, imm.bits() as i64),
            InstructionData::FloatCompare { cond, .. } => graph.node(Op::Fcmp(cond), ty, &args),
            _ if is_fragile => graph.make(Op::Pure(data.opcode()), ty, &args, Flags::AS_WRITTEN),
            _ => graph.node(Op::Pure(data.opcode()), ty, &args),
        };
        values.insert(result, value);
    }
    unreachable!("a routine returns")
}
