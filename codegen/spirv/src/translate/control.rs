//! Writes a function's blocks in the constructs that [`structure`] arranges them in.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, BlockCall, Function, InstructionData, Value};
use rustc_hash::FxHashMap;
use spirv::{LoopControl, Op};

use super::code::Code;
use super::instruction::Translator;
use crate::module::Id;
use crate::structure::{Node, Statement, structure};

/// A block, and the distinct edges that leave it.
struct Branching {
    block: Block,
    edges: Vec<(Block, Vec<Value>)>,
    /// Which of those each destination of its terminator is.
    choices: Vec<usize>,
}

impl Branching {
    fn new(function: &Function, block: Block) -> Self {
        let dfg = &function.dfg;
        let last = function.layout.last_inst(block).expect("it has an end");
        let calls = dfg.insts[last].branch_destination(&dfg.jump_tables, &dfg.exception_tables);
        let (mut edges, mut indices) = (Vec::new(), FxHashMap::default());
        let choose = |call: &BlockCall| {
            let args = call.args(&dfg.value_lists).filter_map(|arg| arg.as_value());
            let edge = (call.block(&dfg.value_lists), args.collect::<Vec<_>>());
            *indices.entry(edge.clone()).or_insert_with(|| {
                edges.push(edge);
                edges.len() - 1
            })
        };
        let choices = calls.iter().map(choose).collect();
        Self {
            block,
            edges,
            choices,
        }
    }
}

/// Writes the body of the translator's function.
pub fn write_body(translator: &mut Translator) {
    let (code, function) = (translator.code, translator.function);
    let entry = function.layout.entry_block().expect("it has a body");
    let mut nodes = vec![Branching::new(function, entry)];
    let mut numbers = SecondaryMap::<Block, Option<Node>>::new();
    let mut successors = Vec::new();
    while let Some(node) = nodes.get(successors.len()) {
        let targets: Vec<_> = node.edges.iter().map(|edge| edge.0).collect();
        let number = |target| {
            *numbers[target].get_or_insert_with(|| {
                nodes.push(Branching::new(function, target));
                nodes.len() - 1
            })
        };
        successors.push(targets.into_iter().map(number).collect());
    }
    let structure = structure(&successors);
    let writer = Writer {
        code,
        nodes,
        is_tested: &structure.is_tested,
        pending: code.variable(code.int_type(32)),
    };
    writer.statements(translator, &structure.body);
}

struct Writer<'a> {
    code: &'a Code,
    nodes: Vec<Branching>,
    is_tested: &'a [bool],
    /// The variable that names the pending target.
    pending: Id,
}

impl Writer<'_> {
    fn statements(&self, translator: &mut Translator, statements: &[Statement]) {
        let code = self.code;
        for statement in statements {
            match statement {
                Statement::Node(node, arms) => self.node(translator, *node, arms),
                &Statement::Set(target) if self.is_tested[target] => {
                    code.set(self.pending, code.word(target as u32));
                }
                Statement::Set(_) => {}
                Statement::Guard(targets, body) => {
                    let pending = code.get(self.pending);
                    let tests = targets.iter().map(|&it| code.equals(pending, it as u64));
                    let is_due = tests.reduce(|a, b| code.binary(Op::BitwiseOr, a, b));
                    let is_due = is_due.expect("a guard has a target");
                    code.when(is_due, || self.construct(translator, None, body));
                }
                Statement::Dispatch(arms) => {
                    let cases = arms.iter().enumerate().skip(1);
                    let cases: Vec<_> = cases.map(|(index, arm)| (arm.0 as u32, index)).collect();
                    code.switch(code.get(self.pending), &cases, |index| {
                        self.construct(translator, None, &arms[index].1);
                    });
                }
                Statement::Loop(body) => {
                    code.repeat(LoopControl::NONE, || self.construct(translator, None, body));
                }
                Statement::Break => code.leave(),
            }
        }
    }

    /// Writes the inside of a construct, which may start by taking an edge.
    fn construct(
        &self,
        translator: &mut Translator,
        edge: Option<&(Block, Vec<Value>)>,
        body: &[Statement],
    ) {
        let enclosing = translator.values.open();
        if let Some(edge) = edge {
            self.pass_arguments(translator, edge);
        }
        self.statements(translator, body);
        translator.values.close(enclosing);
    }

    fn pass_arguments(&self, translator: &mut Translator, (target, args): &(Block, Vec<Value>)) {
        let parameters = translator.function.dfg.block_params(*target);
        for (&parameter, &arg) in parameters.iter().zip(args) {
            let value = translator.values.number(arg);
            self.code.set(translator.values.parameter(parameter), value);
        }
    }

    fn node(&self, translator: &mut Translator, node: Node, arms: &[Vec<Statement>]) {
        let (code, function) = (self.code, translator.function);
        let Branching {
            block,
            edges,
            choices,
        } = &self.nodes[node];
        if node != 0 {
            for &parameter in function.dfg.block_params(*block) {
                let value = code.get(translator.values.parameter(parameter));
                translator.values.define(parameter, value);
            }
        }
        for inst in function.layout.block_insts(*block) {
            translator.instruction(inst);
        }
        let last = function.layout.last_inst(*block).expect("it has an end");
        let take = |translator: &mut Translator, index: usize| {
            self.construct(translator, Some(&edges[index]), &arms[index]);
        };
        match (function.dfg.insts[last], arms) {
            (_, [arm]) => {
                self.pass_arguments(translator, &edges[0]);
                self.statements(translator, arm);
            }
            (InstructionData::Brif { arg, .. }, _) => {
                let condition = translator.values.condition(arg);
                code.if_else(condition, |holds| take(translator, usize::from(!holds)));
            }
            (InstructionData::BranchTable { arg, .. }, _) => {
                let cases = (0..).zip(choices[1..].iter().copied());
                let cases: Vec<_> = cases.filter(|case| case.1 != 0).collect();
                let index = translator.values.number(arg);
                code.switch(index, &cases, |index| take(translator, index));
            }
            _ => {}
        }
    }
}
