//! Interned spellings. Every identifier and literal is stored once and known by a small index.
//!
//! Keywords and the names that the preprocessor acts on are interned first, in a fixed order, so
//! recognising one is a comparison of indices.

use std::borrow::Cow;
use std::hash::Hasher;

use hashbrown::HashTable;
use rustc_hash::FxHasher;

use crate::options::{Dialect, Standard};

/// An interned byte string. Indices are dense, so a `Vec` makes a good map from symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);

impl Symbol {
    /// The empty string.
    pub const EMPTY: Self = Self(KEYWORDS.len() as u32);

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    /// The keyword that this spells in some dialect, though perhaps not in the current one.
    pub fn keyword(self) -> Option<Keyword> {
        KEYWORDS.get(self.index()).map(|entry| entry.1)
    }

    /// The keyword that this spells in `dialect`.
    #[inline]
    pub fn keyword_in(self, dialect: Dialect) -> Option<Keyword> {
        let &(_, keyword, reserved) = KEYWORDS.get(self.index())?;
        let is_reserved = match reserved {
            Reserved::Always => true,
            Reserved::Gnu => dialect.gnu,
            Reserved::C99 => dialect.standard >= Standard::C99,
            Reserved::C99OrGnu => dialect.gnu || dialect.standard >= Standard::C99,
            Reserved::C23 => dialect.standard >= Standard::C23,
            Reserved::C23OrGnu => dialect.gnu || dialect.standard >= Standard::C23,
        };
        is_reserved.then_some(keyword)
    }
}

/// The dialects in which a spelling is a keyword.
#[derive(Clone, Copy)]
enum Reserved {
    Always,
    Gnu,
    C99,
    C99OrGnu,
    C23,
    C23OrGnu,
}

macro_rules! keywords {
    ($($keyword:ident: $($spelling:literal $($reserved:ident)?),+;)*) => {
        /// A keyword of C or GNU C. All spellings of one keyword share a variant.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Keyword {
            $($keyword,)*
        }

        impl Keyword {
            /// The usual spelling, for messages.
            pub fn spelling(self) -> &'static str {
                match self {
                    $(Self::$keyword => [$($spelling),+][0],)*
                }
            }
        }

        const KEYWORDS: &[(&str, Keyword, Reserved)] = &[
            $($(($spelling, Keyword::$keyword, [$(Reserved::$reserved,)? Reserved::Always][0]),)+)*
        ];
    };
}

keywords! {
    Alignas: "_Alignas", "alignas" C23;
    Alignof: "_Alignof", "alignof" C23, "__alignof", "__alignof__";
    Asm: "asm" Gnu, "__asm", "__asm__";
    Atomic: "_Atomic";
    Attribute: "__attribute__", "__attribute";
    Auto: "auto";
    AutoType: "__auto_type";
    BitInt: "_BitInt";
    Bool: "_Bool", "bool" C23;
    Break: "break";
    Case: "case";
    Char: "char";
    Complex: "_Complex", "__complex", "__complex__";
    Const: "const", "__const", "__const__";
    Constexpr: "constexpr" C23;
    Continue: "continue";
    Default: "default";
    Do: "do";
    Double: "double";
    Else: "else";
    Enum: "enum";
    Extension: "__extension__";
    Extern: "extern";
    False: "false" C23;
    Float: "float";
    Float16: "_Float16";
    Float32: "_Float32";
    Float32x: "_Float32x";
    Float64: "_Float64";
    Float64x: "_Float64x";
    Float128: "_Float128", "__float128";
    For: "for";
    Generic: "_Generic";
    Goto: "goto";
    If: "if";
    Imag: "__imag__", "__imag";
    Imaginary: "_Imaginary";
    Inline: "inline" C99OrGnu, "__inline", "__inline__";
    Int: "int";
    Int128: "__int128", "__int128__";
    Label: "__label__";
    Long: "long";
    Noreturn: "_Noreturn";
    Nullptr: "nullptr" C23;
    Real: "__real__", "__real";
    Register: "register";
    Restrict: "restrict" C99, "__restrict", "__restrict__";
    Return: "return";
    Short: "short";
    Signed: "signed", "__signed", "__signed__";
    Sizeof: "sizeof";
    Static: "static";
    StaticAssert: "_Static_assert", "static_assert" C23;
    Struct: "struct";
    Switch: "switch";
    ThreadLocal: "_Thread_local", "thread_local" C23, "__thread";
    True: "true" C23;
    Typedef: "typedef";
    Typeof: "typeof" C23OrGnu, "__typeof", "__typeof__";
    TypeofUnqual: "typeof_unqual" C23, "__typeof_unqual", "__typeof_unqual__";
    Union: "union";
    Unsigned: "unsigned";
    Void: "void";
    Volatile: "volatile", "__volatile", "__volatile__";
    While: "while";
}

macro_rules! known_names {
    ($($name:ident = $spelling:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum KnownName {
            $($name,)*
        }

        impl Symbol {
            $(pub const $name: Self = Self(Self::EMPTY.0 + 1 + KnownName::$name as u32);)*
        }

        const KNOWN_NAMES: &[&str] = &[$($spelling,)*];
    };
}

known_names! {
    ACC = "acc",
    DEFINED = "defined",
    MAIN = "main",
    OMP = "omp",
    VA_ARGS = "__VA_ARGS__",
    VA_OPT = "__VA_OPT__",
}

/// The table of all [`Symbol`]s of one translation unit.
pub struct Interner {
    /// All spellings, end to end.
    text: Vec<u8>,
    /// Where each spelling starts in `text`, and last where the text ends.
    starts: Vec<u32>,
    /// Each symbol with its hash, which spares a growing table from reading the text.
    table: HashTable<(Symbol, u32)>,
}

impl Default for Interner {
    fn default() -> Self {
        // About what the common system headers need.
        const EXPECTED: usize = 3500;
        let mut interner = Self {
            text: Vec::with_capacity(EXPECTED * 16),
            starts: Vec::with_capacity(EXPECTED),
            table: HashTable::with_capacity(EXPECTED),
        };
        interner.starts.push(0);
        let keywords = KEYWORDS.iter().map(|entry| &entry.0);
        for spelling in keywords.chain(&[""]).chain(KNOWN_NAMES) {
            interner.intern(spelling);
        }
        interner
    }
}

impl Interner {
    /// The symbol for `spelling`, made if it is new.
    #[inline]
    pub fn intern(&mut self, spelling: impl AsRef<[u8]>) -> Symbol {
        self.intern_bytes(spelling.as_ref())
    }

    fn intern_bytes(&mut self, spelling: &[u8]) -> Symbol {
        let hash = hash(spelling);
        if let Some(symbol) = self.find(spelling, hash) {
            return symbol;
        }
        let symbol = Symbol::from_index(self.len());
        self.text.extend_from_slice(spelling);
        self.starts.push(self.text.len() as u32);
        self.table
            .insert_unique(widen(hash), (symbol, hash), |entry| widen(entry.1));
        symbol
    }

    /// The symbol for `spelling`, if it has been interned.
    pub fn get(&self, spelling: impl AsRef<[u8]>) -> Option<Symbol> {
        self.find(spelling.as_ref(), hash(spelling.as_ref()))
    }

    #[inline]
    fn find(&self, spelling: &[u8], hash: u32) -> Option<Symbol> {
        let matches = |entry: &(Symbol, u32)| entry.1 == hash && self.bytes(entry.0) == spelling;
        self.table.find(widen(hash), matches).map(|entry| entry.0)
    }

    /// The exact spelling. That of a string literal need not be UTF-8.
    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        let index = symbol.index();
        &self.text[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    /// The spelling as text. Identifiers and numbers are always UTF-8, and are not copied.
    pub fn name(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(symbol))
    }

    /// How many symbols there are: one more than the greatest index.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The total length of all spellings.
    pub fn text_size(&self) -> usize {
        self.text.len()
    }
}

#[inline]
fn hash(spelling: &[u8]) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(spelling);
    hasher.finish() as u32
}

/// The table reads both ends of a 64-bit hash.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
