//! Device constructs as lowering sees them, with every implicit map made explicit.
//!
//! A construct with `nowait` or `depend` is the body of an ordinary task leaf. What its clauses
//! must evaluate before that task is deferred has been moved into hidden variables.

mod parts;

use std::collections::BTreeSet;

use forklift_codegen::offload::{MapKind, Requirements};
use rustc_hash::FxHashMap;

use super::{Extent, IteratorRange};
use crate::ast::{ExprId, FunctionId, StmtId, VarId};
use crate::source::Loc;
use crate::symbol::Symbol;

#[derive(Debug)]
pub enum Construct {
    Target(Box<Target>),
    /// `target data`. The groups that bind a variable are its `use_device_ptr` and
    /// `use_device_addr` items.
    Data(DataClauses, StmtId),
    /// OpenACC's `declare` in a function: a data region that lasts as long as the enclosing block.
    Declare(DataClauses),
    Enter(DataClauses),
    Exit(DataClauses),
    Update(DataClauses),
}

/// What every device construct has.
#[derive(Debug, Default)]
pub struct DataClauses {
    /// An `int`.
    pub device: Option<ExprId>,
    pub condition: Option<ExprId>,
    /// In the order in which they are mapped: what holds a pointer precedes what it points to.
    pub maps: Vec<MapGroup>,
}

/// The region's parameters are the groups that bind a variable, and then the captures. Its leaf's
/// sharing lists the private copies that the region makes.
#[derive(Debug)]
pub struct Target {
    pub clauses: DataClauses,
    pub captures: Vec<Capture>,
    /// An `int`, evaluated outside the region.
    pub thread_limit: Option<ExprId>,
    pub allocators: Vec<Allocator>,
    pub body: StmtId,
}

/// How a variable that is not mapped reaches a target region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capture {
    /// An integer, pointer, `float` or `double` that fits in a parameter.
    Value(VarId),
    /// The bytes of any other first-private variable.
    Copy(VarId),
    /// The address of a variable that is on the device already.
    Address(VarId),
}

impl Capture {
    pub fn var(self) -> VarId {
        let (Self::Value(var) | Self::Copy(var) | Self::Address(var)) = self;
        var
    }
}

/// An allocator that `uses_allocators` makes for the length of a region.
#[derive(Debug)]
pub struct Allocator {
    pub var: VarId,
    /// Assigns the variable.
    pub create: ExprId,
    pub destroy: ExprId,
}

/// Parts of one object, which get one piece of device storage.
#[derive(Debug)]
pub struct MapGroup {
    /// The variable that the list items start from.
    pub root: VarId,
    pub reach: Reach,
    /// The object's address: that of a variable, or the value of the last pointer on the way.
    pub base: ExprId,
    pub attachment: Option<Attachment>,
    /// Empty only for OpenACC's `attach` and `detach`.
    pub items: Vec<MapItem>,
    /// The group is mapped once for every combination of these.
    pub iterators: Vec<IteratorRange>,
    /// What the device's counterpart of `base` becomes inside the region.
    pub binds: Option<Binding>,
}

/// Where an object lies, seen from the variable that a list item starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It is the variable.
    Root,
    /// The variable points to it.
    Pointee,
    /// A pointer that is a member or an element points to it.
    Deeper,
}

/// What happens to the device's copy of the pointer whose value is a group's base.
#[derive(Clone, Copy, Debug)]
pub struct Attachment {
    /// The pointer's address.
    pub pointer: ExprId,
    pub action: AttachAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttachAction {
    /// An earlier group maps the pointer.
    Attach,
    AttachIfPresent,
    /// OpenACC's: it is counted, and undone by the end of its region or by `exit data`.
    Count,
    /// As `Count`, but `exit data` undoes all attachments of the pointer.
    Finalize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// The address of the root.
    Address,
    /// The value of a private copy of the root, which is a pointer.
    Pointer,
}

#[derive(Clone, Debug)]
pub struct MapItem {
    pub loc: Loc,
    /// The list item as it was written, for the runtime's messages.
    pub text: Symbol,
    pub extent: Extent,
    /// For a section with gaps, how `extent` repeats, outermost dimension first.
    pub repeats: Vec<Repeat>,
    pub kind: MapKind,
    pub mapper: Option<MapperId>,
}

/// Its expressions are `size_t`s.
#[derive(Clone, Copy, Debug)]
pub struct Repeat {
    pub count: ExprId,
    pub stride_bytes: ExprId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MapperId(pub usize);

/// A `declare mapper`, or the mapper that a structure needs for the sake of its members' mappers.
#[derive(Debug)]
pub struct Mapper {
    pub loc: Loc,
    /// Stands for the structure; lowering binds it to each element in turn.
    pub var: VarId,
    pub maps: Vec<MapGroup>,
}

/// How `declare target` puts a variable on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// A copy for the whole run, which maps and updates reach.
    Enter,
    /// A pointer to a copy that exists only while the variable is mapped.
    Link,
    /// A copy that corresponds to nothing on the host.
    Local,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceType {
    #[default]
    Any,
    Host,
    NoHost,
}

/// What the declarative device directives of a unit said.
#[derive(Debug, Default)]
pub struct Declarations {
    pub variables: FxHashMap<VarId, Residence>,
    pub functions: FxHashMap<FunctionId, DeviceType>,
    /// The functions that a device may call through the host's pointer.
    pub indirect: BTreeSet<FunctionId>,
    pub requirements: Requirements,
    pub mappers: Vec<Mapper>,
}

impl Declarations {
    /// Whether device code reaches the variable by its own name, so that it is never a parameter.
    pub fn is_resident(&self, var: VarId) -> bool {
        self.variables.contains_key(&var)
    }
}

impl std::ops::Index<MapperId> for Declarations {
    type Output = Mapper;

    fn index(&self, id: MapperId) -> &Mapper {
        &self.mappers[id.0]
    }
}
