//! A description of the source program, in no particular language, that becomes DWARF.
//!
//! Lines come from each instruction's [`SourceLoc`], whose meaning is the front end's own affair.
//! Variables are described by the stack slots or the labelled values that hold them, in the
//! function as it was built. The optimiser may leave nothing of either, and then a debugger says
//! that the variable is optimised out.

mod code_map;
mod entries;
mod lines;
mod locations;
mod types;

use std::ops::Range;
use std::path::{Path, PathBuf};

use cranelift_codegen::gimli::{DwAte, DwLang};
use cranelift_codegen::ir::{SourceLoc, StackSlot, ValueLabel};
use cranelift_module::{DataId, FuncId};

pub(super) use code_map::{CodeMap, Numbering, Original};
pub(super) use entries::write;

/// One source file, with all that it defines.
#[non_exhaustive]
pub struct Unit<'a> {
    /// The compiler's name and version.
    pub producer: String,
    /// The language in which a debugger should read expressions.
    pub language: DwLang,
    /// The main source file.
    pub file: &'a Path,
    /// The directory that relative paths start from.
    pub directory: &'a Path,
    /// The types, which refer to each other by index.
    pub types: Vec<Type>,
    /// The functions. Those that the object leaves out are skipped.
    pub functions: Vec<Function>,
    /// The variables that belong to no function.
    pub globals: Vec<Variable>,
    locate: Box<dyn Fn(SourceLoc) -> Option<Position<'a>> + 'a>,
    map_path: Box<dyn Fn(&Path) -> PathBuf + 'a>,
}

impl<'a> Unit<'a> {
    /// An empty unit, in which `locate` says where a location is.
    pub fn new(
        language: DwLang,
        file: &'a Path,
        directory: &'a Path,
        locate: impl Fn(SourceLoc) -> Option<Position<'a>> + 'a,
    ) -> Self {
        Self {
            producer: concat!("Forklift ", env!("CARGO_PKG_VERSION")).to_owned(),
            language,
            file,
            directory,
            types: Vec::new(),
            functions: Vec::new(),
            globals: Vec::new(),
            locate: Box::new(locate),
            map_path: Box::new(Path::to_owned),
        }
    }

    /// Rewrites each path as it is written, so that a build need not depend on where it ran.
    pub fn map_paths(&mut self, map: impl Fn(&Path) -> PathBuf + 'a) {
        self.map_path = Box::new(map);
    }

    fn path_text(&self, path: &Path) -> Vec<u8> {
        dwarf_text((self.map_path)(path).as_os_str().as_encoded_bytes())
    }

    fn position(&self, location: SourceLoc) -> Option<Position<'a>> {
        Some(location)
            .filter(|location| !location.is_default())
            .and_then(&self.locate)
    }

    pub(super) fn global_data(&self) -> impl Iterator<Item = DataId> {
        self.globals
            .iter()
            .filter_map(|global| match global.storage {
                Storage::Data(data) => Some(data),
                _ => None,
            })
    }
}

/// Text as DWARF can hold it: without nulls, and not empty.
fn dwarf_text(text: &[u8]) -> Vec<u8> {
    let text: Vec<u8> = text.iter().copied().filter(|&byte| byte != 0).collect();
    if text.is_empty() { b".".into() } else { text }
}

/// A place in a source file. Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position<'a> {
    /// The file.
    pub file: &'a Path,
    /// The line.
    pub line: u32,
    /// The column, or 0 if it is not known.
    pub column: u32,
}

/// An index into [`Unit::types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeIndex(pub usize);

/// A type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// No value.
    Void,
    /// A number or character, by its name, size in bytes and encoding.
    Base(String, u64, DwAte),
    /// A pointer.
    Pointer(TypeIndex),
    /// Another name for a type.
    Named(String, TypeIndex),
    /// A type whose objects do not change.
    Const(TypeIndex),
    /// A type whose objects may change unseen.
    Volatile(TypeIndex),
    /// An array that is indexed from 0.
    Array(TypeIndex, Length),
    /// A SIMD vector, by its lanes' type and number.
    Vector(TypeIndex, u64),
    /// A record whose members lie apart.
    Struct(Record),
    /// A record whose members overlap.
    Union(Record),
    /// An integer type with named values: its name if any, that integer type, and the values.
    Enum(Option<String>, TypeIndex, Vec<(String, i128)>),
    /// A function: its result, its parameters, and whether it takes further arguments.
    Function(TypeIndex, Vec<TypeIndex>, bool),
}

/// The number of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Length {
    /// It is not known.
    Unknown,
    /// It is constant.
    Fixed(u64),
    /// It is a 64-bit variable of a function.
    Stored(FuncId, Storage),
}

/// The layout of a struct or union. The default is one that is only declared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// Its size in bytes, if it is defined.
    pub size: Option<u64>,
    /// Its members.
    pub members: Vec<Member>,
}

/// A member of a [`Record`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// Its name. The members of one that has none count as the outer record's.
    pub name: Option<String>,
    /// Its type.
    pub ty: TypeIndex,
    /// Its offset in bytes.
    pub offset: u64,
    /// For a bit-field, its bits, counted from the lowest one at `offset`.
    pub bits: Option<Range<u32>>,
}

impl Member {
    /// A member that is no bit-field.
    pub fn new(name: Option<String>, ty: TypeIndex, offset: u64) -> Self {
        Self {
            name,
            ty,
            offset,
            bits: None,
        }
    }
}

/// A function with a body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Its code.
    pub id: FuncId,
    /// What backtraces call it.
    pub name: String,
    /// Where it starts. A breakpoint on it is put after the first instructions with this location.
    pub location: SourceLoc,
    /// The type of its result, if it has one.
    pub result: Option<TypeIndex>,
    /// Its parameters, in order.
    pub parameters: Vec<Variable>,
    /// The variables that all of its body sees.
    pub variables: Vec<Variable>,
    /// The scopes in its body, each after the one that encloses it.
    pub scopes: Vec<Scope>,
}

impl Function {
    /// A function of which only the lines are known.
    pub fn new(id: FuncId, name: String, location: SourceLoc) -> Self {
        Self {
            id,
            name,
            location,
            result: None,
            parameters: Vec::new(),
            variables: Vec::new(),
            scopes: Vec::new(),
        }
    }
}

/// A part of a function with variables of its own.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scope {
    /// The index in [`Function::scopes`] of the scope around this one, if any.
    pub parent: Option<usize>,
    /// Its instructions: `dfg.num_insts()` before the first was built, and after the last.
    pub instructions: Range<usize>,
    /// Its variables.
    pub variables: Vec<Variable>,
}

/// A variable or parameter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: TypeIndex,
    /// Where its value is.
    pub storage: Storage,
    /// If it moves: where it is instead during each range of instructions, counted as for a
    /// [`Scope`]. Outside them it is nowhere.
    pub history: Vec<(Range<usize>, Storage)>,
    /// Where it is declared.
    pub location: SourceLoc,
}

impl Variable {
    /// A variable that is declared at `location`.
    pub fn new(name: String, ty: TypeIndex, storage: Storage, location: SourceLoc) -> Self {
        Self {
            name,
            ty,
            storage,
            history: Vec::new(),
            location,
        }
    }
}

/// Where a variable's value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// In a stack slot, at an offset.
    Slot(StackSlot, i32),
    /// At the address that a stack slot holds.
    Behind(StackSlot),
    /// In the one value that has this label in `dfg.values_labels`, for as long as that is live.
    Labelled(ValueLabel),
    /// At an offset from the address that such a value is.
    BehindLabelled(ValueLabel, i32),
    /// Nowhere, but it has these bits.
    Constant(u64),
    /// In a data object, which may be thread-local.
    Data(DataId),
    /// Nowhere that can be described.
    OptimisedOut,
}
