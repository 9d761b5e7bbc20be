//! The graph as text, for dumps, filetests and the verifier's reports.
//!
//! It reads like CLIF. A floating node is shown once, with `let`, before its first use: that is not
//! a place. Constants stand where they are used.
//!
//! ```text
//! b1(n2: i64):
//!     let n3 = iadd.i64 inbounds n0, n2
//!     n4 = load.f64 class(3) n3
//!     branch n5, b1(n6), b2
//! ```

use std::fmt::{self, Display, Formatter, Write};

use cranelift_codegen::entity::{EntityRef, EntitySet, SecondaryMap};
use cranelift_codegen::ir::ExternalName;

use crate::analysis::cfg::Flow;
use crate::graph::{Block, CallTarget, Edge, Exit, Flags, Graph, Id, Memory, Op, SideEffect};
use crate::hints::Callee;

pub struct Text<'a> {
    graph: &'a Graph,
    renumbers: bool,
}

impl<'a> Text<'a> {
    /// With the graph's own numbers, which the verifier's messages use.
    pub fn with_ids(graph: &'a Graph) -> Self {
        let renumbers = false;
        Self { graph, renumbers }
    }

    /// With numbers in order of appearance, which do not depend on how the graph came about.
    pub fn renumbered(graph: &'a Graph) -> Self {
        let renumbers = true;
        Self { graph, renumbers }
    }
}

impl Display for Text<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer {
            graph: self.graph,
            flow: Flow::new(self.graph),
            renumbers: self.renumbers,
            numbers: SecondaryMap::new(),
            count: 0,
            shown: EntitySet::new(),
        };
        for block in printer.flow.order.clone() {
            printer.block(out, block)?;
        }
        Ok(())
    }
}

struct Printer<'a> {
    graph: &'a Graph,
    flow: Flow,
    renumbers: bool,
    numbers: SecondaryMap<Id, Option<usize>>,
    count: usize,
    shown: EntitySet<Id>,
}

impl Printer<'_> {
    fn block(&mut self, out: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let (graph, data) = (self.graph, &self.graph[block]);
        let params = data.params.iter().map(|&param| {
            let flags = flags(graph[param].flags);
            format!("{}: {}{flags}", self.value(param), graph[param].ty)
        });
        let params = parenthesised(params.collect());
        let cold = if data.cold { " cold" } else { "" };
        writeln!(out, "{}{params}{cold}:", self.label(block))?;
        for &id in &data.body {
            self.operands(out, graph[id].args.iter().copied())?;
            writeln!(out, "    {}", self.node(id))?;
        }
        self.operands(out, data.exit_values())?;
        let name = match data.exit {
            Exit::Jump => "jump".to_owned(),
            Exit::Branch => "branch".to_owned(),
            Exit::Table => "table".to_owned(),
            Exit::Return => "return".to_owned(),
            Exit::Trap(code) => format!("trap {code}"),
            Exit::TailCall(target) => format!("tail_call {}", self.target(target)),
            Exit::Unwind(table) => format!("unwind {:?}", graph.handlers[table as usize]),
        };
        let mut parts: Vec<_> = data.operands.iter().map(|&id| self.value(id)).collect();
        parts.extend(data.edges.iter().map(|edge| self.edge(edge)));
        writeln!(
            out,
            "    {}",
            format!("{name} {}", parts.join(", ")).trim_end()
        )
    }

    /// Shows the floating nodes of `roots` that have not been shown.
    fn operands(
        &mut self,
        out: &mut Formatter<'_>,
        roots: impl Iterator<Item = Id>,
    ) -> fmt::Result {
        for root in roots {
            let is_known = |id| self.shown.contains(id) || self.graph[id].op.is_leaf();
            for id in self.graph.unknown_parts(root, is_known) {
                self.shown.insert(id);
                writeln!(out, "    let {}", self.node(id))?;
            }
        }
        Ok(())
    }

    fn node(&mut self, id: Id) -> String {
        let node = &self.graph[id];
        let args: Vec<_> = node.args.iter().map(|&arg| self.value(arg)).collect();
        let (name, details) = self.operation(node.op);
        let head = match node.ty.is_invalid() {
            true if !self.has_results(node.op) => name,
            true => format!("{} = {name}", self.value(id)),
            false => format!("{} = {name}.{}", self.value(id), node.ty),
        };
        let line = format!("{head}{details}{} {}", flags(node.flags), args.join(", "));
        line.trim_end().to_owned()
    }

    /// Whether [`Op::Result`] nodes may name a node that has no type.
    fn has_results(&self, op: Op) -> bool {
        matches!(op, Op::Call(..) | Op::Other { .. })
    }

    /// A mnemonic, and what follows its type.
    fn operation(&self, op: Op) -> (String, String) {
        let with = |name: &str, details: &dyn Display| (name.to_owned(), format!(" {details}"));
        let plain = |name: &dyn Display| (name.to_string(), String::new());
        match op {
            Op::Pure(opcode) | Op::Divide(opcode) => plain(&opcode),
            Op::CheckedDivide(opcode) => with(&opcode.to_string(), &"traps"),
            Op::Guarded(opcode) => with(&opcode.to_string(), &"guarded"),
            Op::Icmp(cc) => with("icmp", &cc),
            Op::Fcmp(cc) => with("fcmp", &cc),
            Op::ExtractLane(lane) => with("extractlane", &format_args!("[{lane}]")),
            Op::InsertLane(lane) => with("insertlane", &format_args!("[{lane}]")),
            Op::Shuffle(mask) => with("shuffle", &self.graph.output.dfg.immediates[mask]),
            Op::ThreadLocal(symbol) => with("tls_value", &symbol),
            Op::Load(memory) => ("load".to_owned(), describe(memory)),
            Op::Store(memory) => ("store".to_owned(), describe(memory)),
            Op::Call(target, Callee::Unknown) => with("call", &self.target(target)),
            Op::Call(target, callee) => {
                with("call", &format!("{} {callee:?}", self.target(target)))
            }
            Op::DomainCheck(_) => plain(&"domain_check"),
            Op::Other { template, effect } => {
                let opcode = self.graph.templates[template as usize].0.opcode();
                match effect {
                    SideEffect::Traps => with(&opcode.to_string(), &"traps"),
                    SideEffect::None | SideEffect::Any => plain(&opcode),
                }
            }
            // The rest read well enough as they are declared.
            op => plain(&format!("{op:?}").to_lowercase()),
        }
    }

    fn target(&self, target: CallTarget) -> String {
        let CallTarget::Direct(callee) = target else {
            return "indirect".to_owned();
        };
        self.name(&self.graph.output.dfg.ext_funcs[callee].name)
    }

    fn name(&self, name: &ExternalName) -> String {
        name.display(Some(&self.graph.output.params)).to_string()
    }

    fn value(&mut self, id: Id) -> String {
        let graph = self.graph;
        match graph[id].op {
            Op::Const(bits) => match graph.as_float(id) {
                Some(float) => format!("{float:?}"),
                None => bits.to_string(),
            },
            Op::Bytes(handle) => graph.output.dfg.constants.get(handle).to_string(),
            Op::Symbol(symbol) => self.name(graph.output.global_values[symbol].symbol_name()),
            Op::Function(function) => self.target(CallTarget::Direct(function)),
            Op::Slot(slot) => slot.to_string(),
            Op::Input(offset) => format!("input[{offset}]"),
            _ if self.renumbers => {
                let number = *self.numbers[id].get_or_insert(self.count);
                self.count = self.count.max(number + 1);
                Id::new(number).to_string()
            }
            _ => id.to_string(),
        }
    }

    fn label(&self, block: Block) -> Block {
        match self.renumbers {
            true => Block::new(self.flow.number(block)),
            false => block,
        }
    }

    fn edge(&mut self, edge: &Edge) -> String {
        let args = edge.args.iter().map(|&arg| self.value(arg)).collect();
        format!("{}{}", self.label(edge.target), parenthesised(args))
    }
}

fn parenthesised(items: Vec<String>) -> String {
    match items.is_empty() {
        true => String::new(),
        false => format!("({})", items.join(", ")),
    }
}

fn flags(flags: Flags) -> String {
    let names = [
        (Flags::NO_SIGNED_WRAP, " nsw"),
        (Flags::IN_BOUNDS, " inbounds"),
        (Flags::REORDER, " reorder"),
        (Flags::AS_WRITTEN, " as_written"),
    ];
    let set = names.into_iter().filter(|(flag, _)| flags.contains(*flag));
    set.map(|(_, name)| name).collect()
}

fn describe(memory: Memory) -> String {
    let mut text = memory.access.describe();
    if let Some(scope) = memory.scope {
        _ = write!(text, " scope({}.{})", scope.activation.0, scope.owner);
    }
    if let Some(code) = memory.trap {
        _ = write!(text, " traps({code})");
    }
    text
}
