//! The table of macros, and the form in which their bodies are kept.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

use super::builtin::Builtin;
use crate::source::Loc;
use crate::symbol::{Interner, Symbol};
use crate::token::Token;

/// One definition. It stays valid after `#undef`, for a call in progress and for `pop_macro`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MacroId(NonZeroU32);

pub struct Macro {
    /// Where its name stands in `#define`.
    pub loc: Loc,
    pub meaning: Meaning,
    /// Whether it is being replaced, so that its name is left alone.
    pub is_active: bool,
}

pub enum Meaning {
    /// A system header's macro that has not been needed yet. Most never are.
    Unparsed,
    Defined(Rc<Definition>),
    Builtin(Builtin),
}

#[derive(Default)]
pub struct Definition {
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Symbol>>,
    /// Whether the last parameter takes all remaining arguments.
    pub is_variadic: bool,
    pub body: Vec<Piece>,
    /// Whether the body has `#`, `##` or `__VA_OPT__`.
    pub has_operators: bool,
}

/// One step in building a macro's replacement.
#[derive(Clone, Copy)]
pub struct Piece {
    /// The token itself, the parameter's name, or `__VA_OPT__`. It has the spacing of the piece.
    pub token: Token,
    pub operand: Operand,
    /// Whether `#` precedes it.
    pub is_stringized: bool,
    /// Whether `##` joins it to the piece before.
    pub pastes_left: bool,
    /// Whether `##` joins it to the piece after.
    pub pastes_right: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Token,
    Parameter(u32),
    /// `__VA_OPT__`, which holds this many of the pieces that follow.
    Optional(u32),
}

impl Piece {
    /// Whether an argument is put here as it was written, with its macros not replaced.
    pub fn takes_raw_argument(&self) -> bool {
        self.is_stringized || self.pastes_left || self.pastes_right
    }
}

pub struct Macros {
    all: Vec<Macro>,
    /// The current definition of each symbol.
    by_name: Vec<Option<MacroId>>,
}

impl Macros {
    /// A table that holds only the built-in macros.
    pub fn new(interner: &mut Interner) -> Self {
        let mut macros = Self {
            all: Vec::with_capacity(2048),
            by_name: Vec::new(),
        };
        for (name, builtin) in Builtin::ALL {
            macros.define(interner.intern(name), Loc::NONE, Meaning::Builtin(builtin));
        }
        macros
    }

    #[inline]
    pub fn get(&self, name: Symbol) -> Option<MacroId> {
        self.by_name.get(name.index()).copied().flatten()
    }

    pub fn set(&mut self, name: Symbol, id: Option<MacroId>) {
        if self.by_name.len() <= name.index() {
            self.by_name.resize(name.index() + 1024, None);
        }
        self.by_name[name.index()] = id;
    }

    pub fn define(&mut self, name: Symbol, loc: Loc, meaning: Meaning) {
        self.all.push(Macro {
            loc,
            meaning,
            is_active: false,
        });
        self.set(name, NonZeroU32::new(self.all.len() as u32).map(MacroId));
    }

    /// The names that are defined now.
    pub fn names(&self) -> Vec<Symbol> {
        let symbols = (0..self.by_name.len()).map(Symbol::from_index);
        symbols.filter(|&name| self.get(name).is_some()).collect()
    }
}

impl Index<MacroId> for Macros {
    type Output = Macro;

    fn index(&self, id: MacroId) -> &Macro {
        &self.all[id.0.get() as usize - 1]
    }
}

impl IndexMut<MacroId> for Macros {
    fn index_mut(&mut self, id: MacroId) -> &mut Macro {
        &mut self.all[id.0.get() as usize - 1]
    }
}
