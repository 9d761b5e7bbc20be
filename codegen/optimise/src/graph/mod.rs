//! The optimiser's IR: an SSA control-flow graph whose pure operations belong to no block.
//!
//! An operation without effects *floats*: it exists once however often it is asked for, and it is
//! simplified as it is made. That is value numbering and constant folding by construction, as in a
//! sea of nodes. Only block parameters, memory accesses, calls and the like are *pinned* to a block.
//! So no pass has to move, merge or delete arithmetic, and a copy of a loop body folds its constants
//! while it is copied. Export gives each floating node a place again.
//!
//! A floating node never changes, and its [`Id`] is greater than those of its operands.

pub mod bits;
mod build;
mod copy;
mod divide;
mod fold_compare;
mod fold_float;
mod fold_integer;
mod labels;
mod op;
mod rewrite;
mod scope;
mod vector;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::entity::{PrimaryMap, SecondaryMap, entity_impl};
use cranelift_codegen::ir::{
    ConstantData, ExceptionTag, FuncRef, Function, GlobalValue, Immediate, InstructionData,
    SourceLoc, StackSlot, StackSlotData, TrapCode, Type, types,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::hints::{Assume, DataHints, Pointer, Unroll};
use crate::maths::Routine;
use crate::target::Target;
pub use copy::Substitution;
pub use labels::Labels;
pub use op::{CallTarget, Memory, Op, SideEffect};
pub use scope::{Activation, Scope};
pub use vector::vector_type;

/// A node, and the value that it computes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u32);
entity_impl!(Id, "n");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// A name that is assigned and read until SSA construction removes it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);
entity_impl!(Variable, "var");

pub type Ids = SmallVec<[Id; 4]>;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u8 {
        /// Wherever the value matters, it is the exact signed result.
        const NO_SIGNED_WRAP = 1;
        /// On a loop's parameter: it is a reduction that may be gathered in any order.
        const REORDER = 2;
        /// On an `iadd` or `isub`: it points into the same object as its first operand.
        const IN_BOUNDS = 4;
        /// On floating-point arithmetic: no freedom applies to it, so it is neither rewritten nor fused.
        const AS_WRITTEN = 8;
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    /// `INVALID` unless there is exactly one result.
    pub ty: Type,
    pub flags: Flags,
    pub args: Ids,
    pub location: SourceLoc,
    /// The depth of the innermost loop that it varies in, as of the last [`Graph::set_depths`].
    pub depth: u8,
    /// About how many instructions of the input this stands for.
    pub copies: u16,
    replacement: PackedOption<Id>,
    /// The last round of [`Graph::resolve`] that found this node up to date.
    resolved_in: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: Block,
    pub args: Ids,
}

impl Edge {
    pub fn new(target: Block, args: &[Id]) -> Self {
        let args = Ids::from_slice(args);
        Self { target, args }
    }
}

/// How control leaves a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    Jump,
    /// Takes the first edge if the operand is 1 and the second if it is 0.
    Branch,
    /// The first edge is the default, and the operand indexes the others.
    Table,
    #[default]
    Return,
    Trap(TrapCode),
    /// The operands are those of the call.
    TailCall(CallTarget),
    /// The body ends with a `try_call`, which has this entry of [`Graph::handlers`]. The last edge
    /// is its normal return. The operands are the handlers' contexts.
    Unwind(u32),
}

/// An item of an exception table. Each takes the block's next edge, or its next operand.
#[derive(Clone, Copy, Debug)]
pub enum Handler {
    Tag(ExceptionTag),
    Default,
    Context,
}

/// What is known of the loop that a block heads. The first five come from [`crate::LoopHints`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LoopFacts {
    pub independent: u32,
    pub preferred_lanes: u32,
    pub scalar: bool,
    pub unroll: Unroll,
    pub location: SourceLoc,
    /// [`Assume::FINITE_LOOPS`] holds for it.
    pub is_finite: bool,
    /// The inlined call that the whole loop runs in.
    pub activation: Option<Activation>,
    /// A remark about another loop speaks for it.
    pub is_spare: bool,
    /// It holds other loops, and this many of its iterations are known to be independent.
    pub lockstep: u32,
    /// It will be part of a leaf, and so has 256-bit vectors.
    pub is_wide: bool,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Ids,
    /// The other pinned nodes, in order.
    pub body: Vec<Id>,
    pub exit: Exit,
    pub operands: Ids,
    pub edges: SmallVec<[Edge; 2]>,
    pub location: SourceLoc,
    pub cold: bool,
    pub hints: LoopFacts,
}

impl BlockData {
    pub fn jump(&mut self, edge: Edge) {
        self.exit = Exit::Jump;
        self.operands.clear();
        self.edges = smallvec![edge];
    }

    pub fn branch(&mut self, condition: Id, taken: Edge, otherwise: Edge) {
        self.exit = Exit::Branch;
        self.operands = smallvec![condition];
        self.edges = smallvec![taken, otherwise];
    }

    /// Leaves as `other` does.
    pub fn take_exit(&mut self, other: Self) {
        self.exit = other.exit;
        self.operands = other.operands;
        self.edges = other.edges;
        self.location = other.location;
    }

    /// The values that the exit uses.
    pub fn exit_values(&self) -> impl Iterator<Item = Id> {
        let passed = self.edges.iter().flat_map(|edge| &edge.args);
        self.operands.iter().chain(passed).copied()
    }

    pub fn exit_values_mut(&mut self) -> impl Iterator<Item = &mut Id> {
        let passed = self.edges.iter_mut().flat_map(|edge| &mut edge.args);
        self.operands.iter_mut().chain(passed)
    }

    pub fn pinned(&self) -> impl Iterator<Item = Id> {
        self.params.iter().chain(&self.body).copied()
    }
}

pub struct Graph {
    nodes: PrimaryMap<Id, Node>,
    blocks: PrimaryMap<Block, BlockData>,
    /// No edge leads here.
    pub entry: Block,
    pub slots: PrimaryMap<StackSlot, StackSlotData>,
    pub variables: PrimaryMap<Variable, Type>,
    /// An object is `internal` here only if no pointer to it is ever stored or passed on.
    pub objects: SecondaryMap<GlobalValue, Option<DataHints>>,
    /// The bytes of the constant objects that are known.
    pub contents: SecondaryMap<GlobalValue, Option<Arc<[u8]>>>,
    /// The functions that a routine can stand in for.
    pub routines: FxHashMap<FuncRef, Routine>,
    pub pointers: FxHashMap<Id, Pointer>,
    /// The instructions behind [`Op::Other`], with their controlling types.
    pub templates: Vec<(InstructionData, Type)>,
    pub handlers: Vec<Vec<Handler>>,
    /// The type of the reference at each address that a stack map names.
    pub references: FxHashMap<Id, Type>,
    pub labels: Labels,
    /// Given to the nodes that are made next.
    pub location: SourceLoc,
    pub target: Target,
    /// The floating-point freedoms of the whole function.
    pub assume: Assume,
    /// The function to be. Until export it holds only the entities that nodes name.
    pub output: Function,
    simplify: bool,
    interned: FxHashMap<build::Key, Id>,
    shuffle_masks: FxHashMap<ConstantData, Immediate>,
    round: u32,
    activations: u16,
}

impl Graph {
    /// A graph with only an entry block. Nodes are folded as they are made if `simplify` is set.
    pub fn new(source: &Function, target: Target, assume: Assume, simplify: bool) -> Self {
        let mut blocks = PrimaryMap::new();
        let instructions = source.dfg.num_insts();
        Self {
            nodes: PrimaryMap::with_capacity(source.dfg.num_values() * 2),
            entry: blocks.push(BlockData::default()),
            blocks,
            slots: PrimaryMap::new(),
            variables: PrimaryMap::new(),
            objects: SecondaryMap::new(),
            contents: SecondaryMap::new(),
            routines: FxHashMap::default(),
            pointers: FxHashMap::default(),
            templates: Vec::new(),
            handlers: Vec::new(),
            references: FxHashMap::default(),
            labels: Labels::default(),
            location: SourceLoc::default(),
            target,
            assume,
            output: Function::with_name_signature(source.name.clone(), source.signature.clone()),
            simplify,
            interned: FxHashMap::with_capacity_and_hasher(instructions, Default::default()),
            shuffle_masks: FxHashMap::default(),
            round: 1,
            activations: 0,
        }
    }

    pub fn assumes(&self, freedoms: Assume) -> bool {
        self.assume.contains(freedoms)
    }

    /// Every node that was ever made, operands of floating nodes first.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (Id, &Node)> {
        self.nodes.iter()
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData {
            location: self.location,
            ..BlockData::default()
        })
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Id {
        let param = self.pinned(Op::Param, ty, &[]);
        self[block].params.push(param);
        param
    }

    /// A new block whose parameters have the types of `values`.
    pub fn block_taking(&mut self, values: &[Id]) -> Block {
        let block = self.new_block();
        for &value in values {
            self.add_param(block, self[value].ty);
        }
        block
    }

    /// A new block that does nothing but follow `edge`.
    pub fn block_following(&mut self, edge: Edge) -> Block {
        let block = self.new_block();
        self[block].cold = self[edge.target].cold;
        self[block].jump(edge);
        block
    }

    /// A new block that passes its parameters on to `target`.
    pub fn block_before(&mut self, target: Block) -> Block {
        let block = self.block_taking(&self[target].params.clone());
        let edge = Edge::new(target, &self[block].params);
        self[block].cold = self[target].cold;
        self[block].jump(edge);
        block
    }

    /// Puts a new, empty block on an edge.
    pub fn split_edge(&mut self, from: Block, index: usize) -> Block {
        self.location = self[from].location;
        let block = self.block_following(self[from].edges[index].clone());
        self[block].cold |= self[from].cold;
        self[from].edges[index] = Edge::new(block, &[]);
        block
    }

    /// A pinned node that is in no block yet.
    pub fn pinned(&mut self, op: Op, ty: Type, args: &[Id]) -> Id {
        self.nodes.push(Node {
            op,
            ty,
            flags: Flags::empty(),
            args: Ids::from_slice(args),
            location: self.location,
            depth: 0,
            copies: 0,
            replacement: None.into(),
            resolved_in: 0,
        })
    }

    pub fn append(&mut self, block: Block, op: Op, ty: Type, args: &[Id]) -> Id {
        let node = self.pinned(op, ty, args);
        self[block].body.push(node);
        node
    }

    /// Appends a node that has no result.
    pub fn perform(&mut self, block: Block, op: Op, args: &[Id]) {
        self.append(block, op, types::INVALID, args);
    }

    /// The value that a load gives or a store takes.
    pub fn accessed_value(&self, access: Id) -> Id {
        match self[access].op {
            Op::Store(_) => self[access].args[1],
            _ => access,
        }
    }

    /// The mask of a load or a store, if it has one.
    pub fn access_mask(&self, access: Id) -> Option<Id> {
        let position = 1 + usize::from(self[access].op.is_store());
        self[access].args.get(position).copied()
    }

    pub fn accessed_type(&self, access: Id) -> Type {
        self[self.accessed_value(access)].ty
    }

    /// Whether two accesses have the same address and type.
    pub fn same_place(&self, a: Id, b: Id) -> bool {
        self[a].args[0] == self[b].args[0] && self.accessed_type(a) == self.accessed_type(b)
    }

    /// The results or payloads of a `try_call` that open `block`.
    pub fn landed(&self, block: Block) -> impl Iterator<Item = Id> {
        let body = self[block].body.iter().copied();
        body.take_while(|&id| matches!(self[id].op, Op::Returned(_) | Op::Thrown(_)))
    }

    /// The values that the pinned nodes and the exit of `block` use.
    pub fn roots(&self, block: Block) -> impl Iterator<Item = Id> {
        let operands = self[block].body.iter().flat_map(|&node| &self[node].args);
        operands.copied().chain(self[block].exit_values())
    }

    /// How often each node is used by `blocks`, or by a floating node that they use.
    pub fn use_counts(&self, blocks: &[Block]) -> SecondaryMap<Id, u32> {
        let mut counts = SecondaryMap::new();
        counts.resize(self.node_count());
        for &block in blocks {
            self.roots(block).for_each(|root| counts[root] += 1);
        }
        for (id, node) in self.nodes.iter().rev() {
            if counts[id] > 0 && node.op.floats() {
                node.args.iter().for_each(|&arg| counts[arg] += 1);
            }
        }
        counts
    }

    /// Takes the number of loops around each block.
    pub fn set_depths(&mut self, blocks: impl Iterator<Item = (Block, u32)>) {
        for (block, depth) in blocks {
            for id in self.blocks[block].pinned() {
                self.nodes[id].depth = depth.try_into().unwrap_or(u8::MAX);
            }
        }
        for id in self.nodes.keys() {
            if self[id].op.floats() {
                self.inherit_depth(id);
            }
        }
    }

    fn inherit_depth(&mut self, id: Id) {
        let depths = self[id].args.iter().map(|&arg| self[arg].depth);
        self[id].depth = depths.max().unwrap_or(0);
    }

    /// The nodes that `blocks` use, operands of floating nodes first.
    pub fn used_nodes(&self, blocks: &[Block]) -> Vec<Id> {
        let counts = self.use_counts(blocks);
        self.nodes.keys().filter(|&id| counts[id] > 0).collect()
    }
}

impl Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl IndexMut<Id> for Graph {
    fn index_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id]
    }
}

impl Index<Block> for Graph {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Graph {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
