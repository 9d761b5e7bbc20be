//! The blocks of a leaf, copied into a graph of their own.
//!
//! A leaf takes the address of a buffer, which has room for its results and then holds its inputs.
//! It returns the number of the block that its caller goes on with.

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Function, Opcode, Type};
use rustc_hash::FxHashMap;

use super::select;
use crate::analysis::variance::Variance;
use crate::graph::{Block, Edge, Exit, Graph, Id, Ids, Memory, Op};
use crate::target::Target;

/// What a leaf and its caller agree on.
pub struct Interface {
    /// The caller's values, and their offsets in the buffer.
    pub inputs: Vec<(Id, u32)>,
    /// The blocks that follow the leaf. Its results are their arguments.
    pub continuations: Vec<Block>,
    pub buffer_size: u32,
}

/// The offset of each parameter of a continuation, in the buffer.
pub fn results(graph: &Graph, block: Block) -> Vec<(Type, u32)> {
    let mut size = 0;
    let types = graph[block].params.iter().map(|&param| graph[param].ty);
    types.map(|ty| (ty, reserve(&mut size, ty))).collect()
}

fn reserve(size: &mut u32, ty: Type) -> u32 {
    let offset = size.next_multiple_of(ty.bytes());
    *size = offset + ty.bytes();
    offset
}

/// The floating nodes that Cranelift cannot compute, as they involve a 256-bit vector.
pub fn wide_values(graph: &Graph) -> EntitySet<Id> {
    let mut wide = EntitySet::new();
    for (id, node) in graph.nodes().filter(|(_, node)| node.op.floats()) {
        if node.ty.bits() > 128 || node.args.iter().any(|&arg| wide.contains(arg)) {
            wide.insert(id);
        }
    }
    wide
}

struct Extractor<'a> {
    source: &'a Graph,
    wide: &'a EntitySet<Id>,
    varying: Variance,
    leaf: Graph,
    blocks: FxHashMap<Block, Block>,
    values: FxHashMap<Id, Id>,
    interface: Interface,
}

/// Copies `blocks`, which are in reverse postorder and have one way in.
pub fn extract(
    source: &Graph,
    blocks: &[Block],
    wide: &EntitySet<Id>,
) -> Option<(Graph, Interface)> {
    let mut this = Extractor {
        source,
        wide,
        varying: Variance::in_blocks(source, blocks),
        leaf: Graph::new(&Function::new(), Target::WIDE, source.assume, false),
        blocks: FxHashMap::default(),
        values: FxHashMap::default(),
        interface: Interface {
            inputs: Vec::new(),
            continuations: Vec::new(),
            buffer_size: 0,
        },
    };
    let entry = this.leaf.entry;
    let buffer = this.leaf.add_param(entry, I64);
    blocks.iter().for_each(|&block| this.declare(block));
    this.leaf[entry].jump(Edge::new(this.blocks[&blocks[0]], &[]));
    for edge in blocks.iter().flat_map(|&block| &source[block].edges) {
        if !this.blocks.contains_key(&edge.target) {
            this.add_return(edge.target, buffer);
        }
    }
    blocks.iter().try_for_each(|&block| this.fill(block))?;
    Some((this.leaf, this.interface))
}

impl Extractor<'_> {
    fn declare(&mut self, block: Block) {
        let (data, copy) = (&self.source[block], self.leaf.new_block());
        for &param in &data.params {
            let ty = self.source[param].ty;
            self.values.insert(param, self.leaf.add_param(copy, ty));
        }
        self.leaf[copy].cold = data.cold;
        self.leaf[copy].location = data.location;
        self.blocks.insert(block, copy);
    }

    /// Makes the block that stands for `continuation`.
    fn add_return(&mut self, continuation: Block, buffer: Id) {
        let (leaf, interface) = (&mut self.leaf, &mut self.interface);
        let block = leaf.new_block();
        for (ty, offset) in results(self.source, continuation) {
            let args = [
                leaf.add_imm(buffer, offset.into()),
                leaf.add_param(block, ty),
            ];
            leaf.perform(block, Op::Store(Memory::default()), &args);
            interface.buffer_size = interface.buffer_size.max(offset + ty.bytes());
        }
        let number = leaf.constant(I32, interface.continuations.len() as i64);
        leaf[block].operands.push(number);
        interface.continuations.push(continuation);
        self.blocks.insert(continuation, block);
    }

    fn fill(&mut self, block: Block) -> Option<()> {
        let (source, copy) = (self.source, self.blocks[&block]);
        let data = &source[block];
        matches!(data.exit, Exit::Jump | Exit::Branch).then_some(())?;
        for &id in &data.body {
            let node = &source[id];
            select::is_selectable(source, id).then_some(())?;
            let args = self.values(&node.args)?;
            self.leaf.location = node.location;
            let new = self.leaf.append(copy, node.op, node.ty, &args);
            self.values.insert(id, new);
        }
        self.leaf[copy].exit = data.exit;
        self.leaf[copy].operands = self.values(&data.operands)?;
        for edge in &data.edges {
            let edge = Edge::new(self.blocks[&edge.target], &self.values(&edge.args)?);
            self.leaf[copy].edges.push(edge);
        }
        Some(())
    }

    fn values(&mut self, roots: &[Id]) -> Option<Ids> {
        roots.iter().map(|&root| self.value(root)).collect()
    }

    fn value(&mut self, root: Id) -> Option<Id> {
        let source = self.source;
        self.varying.varies(source, root);
        let is_known = |id| self.values.contains_key(&id) || self.is_input(id);
        for id in source.unknown_parts(root, is_known) {
            let node = &source[id];
            let args: Option<Ids> = node.args.iter().map(|&arg| self.operand(arg)).collect();
            let (args, entities) = (args?, &source.output.dfg);
            self.leaf.location = node.location;
            let copy = match node.op {
                Op::Bytes(handle) => {
                    let bytes = entities.constants.get(handle).clone();
                    self.leaf.vector_constant(node.ty, bytes)
                }
                Op::Shuffle(mask) => {
                    let bytes = entities.immediates[mask].clone();
                    self.leaf.shuffle_bytes(node.ty, args[0], args[1], bytes)
                }
                op => self.leaf.make(op, node.ty, &args, node.flags),
            };
            self.values.insert(id, copy);
        }
        self.operand(root)
    }

    /// A value that has been copied, or else is an input.
    fn operand(&mut self, id: Id) -> Option<Id> {
        if let Some(&copy) = self.values.get(&id) {
            return Some(copy);
        }
        let ty = Some(self.source[id].ty).filter(|&ty| select::has_register(ty))?;
        let offset = reserve(&mut self.interface.buffer_size, ty);
        self.interface.inputs.push((id, offset));
        let input = self.leaf.node(Op::Input(offset), ty, &[]);
        self.values.insert(id, input);
        Some(input)
    }

    /// The caller computes what it can, as it may be able to do so once for many calls. But tests
    /// and constant offsets cost nothing in the leaf, and vectors are cheaper made than passed.
    fn is_input(&self, id: Id) -> bool {
        let (source, node) = (self.source, &self.source[id]);
        let is_free = matches!(node.op, Op::Const(_) | Op::Icmp(_) | Op::Fcmp(_))
            || node.ty.is_vector()
            || source.as_binary_imm(Opcode::Iadd, id).is_some();
        let must_stay = self.varying.is_known_to_vary(id) || self.wide.contains(id);
        !(must_stay || (is_free && select::is_selectable(source, id)))
    }
}
