//! The typed syntax tree of one translation unit.
//!
//! Every name is resolved and every conversion is explicit. The tree is held in arenas, and a
//! [`Unit`] is indexed by any of their ids: `unit[expr].ty`, `unit[var].name`. A node may have
//! several parents, and the arenas also hold nodes that have none, so reach nodes by walking.

pub mod arena;
mod assembly;
mod builtin;
pub mod directive;
mod entity;
mod expr;
mod initializer;
mod inspect;
mod stmt;
mod walk;

use self::arena::{Arena, ids, index_by};
use self::directive::Directives;
use crate::symbol::Symbol;
use crate::types::{TypeId, Types};

pub use assembly::{AsmOperand, AsmStatement, Assembly, Wrapper};
pub use builtin::{AtomicOp, Builtin, FetchOp, MemoryOrder};
pub use entity::{
    Body, Definition, Function, FunctionFlags, Label, Linkage, Storage, SymbolAttributes, Variable,
};
pub use expr::{BinaryOp, Bits, Expr, ExprKind, UnaryOp};
pub use initializer::{Address, Chunk, Initializer, Part, Relocation, StaticData};
pub use stmt::{Arm, Case, Stmt, StmtKind, Switch};
pub use walk::Node;

ids! {
    ExprId;
    StmtId;
    /// An object: a global, a local, a parameter, or a hidden one that the compiler made.
    VarId;
    FunctionId;
    /// A named label, or a `case` or `default` label.
    LabelId;
    /// The bytes of a string literal. Equal literals share one id.
    StringId;
}

/// A translation unit.
pub struct Unit {
    pub types: Types,
    pub exprs: Arena<ExprId, Expr>,
    pub stmts: Arena<StmtId, Stmt>,
    /// All declarations of one object share an entry.
    pub variables: Arena<VarId, Variable>,
    /// All declarations of one function share an entry.
    pub functions: Arena<FunctionId, Function>,
    pub labels: Arena<LabelId, Label>,
    pub strings: Arena<StringId, StringLiteral>,
    pub directives: Directives,
    pub assembly: Assembly,
    /// The typedef names of file scope, for debuggers.
    pub typedefs: Vec<(Symbol, TypeId)>,
}

/// The contents of a string literal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StringLiteral {
    /// As they lie in memory, the terminator included.
    pub bytes: Box<[u8]>,
    /// The size and alignment of one character.
    pub unit_size: u8,
}

index_by!(Unit {
    ExprId => exprs: Expr,
    StmtId => stmts: Stmt,
    VarId => variables: Variable,
    FunctionId => functions: Function,
    LabelId => labels: Label,
    StringId => strings: StringLiteral,
});

impl Unit {
    pub fn new(types: Types) -> Self {
        Self {
            types,
            exprs: Arena::default(),
            stmts: Arena::default(),
            variables: Arena::default(),
            functions: Arena::default(),
            labels: Arena::default(),
            strings: Arena::default(),
            directives: Directives::default(),
            assembly: Assembly::default(),
            typedefs: Vec::new(),
        }
    }

    /// The alignment of a variable: what it asks for, or else that of its type.
    pub fn align_of(&self, var: VarId) -> u64 {
        let variable = &self[var];
        (variable.align).map_or_else(|| self.types.align_of(variable.ty), u64::from)
    }
}
