//! The assembly language of a unit: see [`crate::target::asm`].

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Linkage, Unit, VarId};
use crate::source::Loc;
use crate::symbol::{Interner, Symbol};
use crate::target::asm::{self, Refusal, Register};

#[derive(Default)]
pub struct Assembly {
    pub at_file_scope: Vec<(Vec<u8>, Loc)>,
    /// In the tree, an `asm` statement is a call of its wrapper.
    pub wrappers: Vec<Wrapper>,
    /// The variables that are declared as `register T x asm("name")`.
    pub registers: FxHashMap<VarId, Register>,
}

pub struct Wrapper {
    pub name: String,
    pub loc: Loc,
    /// A refusal is an error only if a call is left in the object, as headers are full of
    /// statements that a program never reaches.
    pub source: Result<Vec<u8>, Refusal>,
}

/// An `asm` statement, as it is written.
pub struct AsmStatement {
    pub template: Vec<u8>,
    /// It has no colon.
    pub is_basic: bool,
    pub outputs: Vec<AsmOperand>,
    pub inputs: Vec<AsmOperand>,
    pub clobbers: Vec<String>,
    pub labels: Vec<(Symbol, Loc)>,
}

pub struct AsmOperand {
    pub name: Option<Symbol>,
    pub constraint: String,
    pub expr: super::ExprId,
}

impl Assembly {
    pub fn is_empty(&self) -> bool {
        self.at_file_scope.is_empty() && self.wrappers.is_empty()
    }
}

impl Unit {
    /// Marks as `used` the static functions and variables that the assembly language names.
    pub fn keep_symbols_of_assembly(&mut self, names: &Interner) {
        if self.assembly.is_empty() {
            return;
        }
        let wrappers = self.assembly.wrappers.iter().flat_map(|it| &it.source);
        let texts = wrappers.chain(self.assembly.at_file_scope.iter().map(|it| &it.0));
        let words = texts.flat_map(|text| asm::names_in(self.types.target(), text));
        let named: FxHashSet<_> = words.filter_map(|word| names.get(word)).collect();
        for id in self.functions.ids() {
            let function = &mut self[id];
            let name = function.symbol.asm_name.unwrap_or(function.name);
            function.symbol.is_used |=
                function.linkage == Linkage::Internal && named.contains(&name);
        }
        for id in self.variables.ids() {
            let variable = &mut self[id];
            let name = variable
                .name
                .filter(|_| variable.linkage == Linkage::Internal);
            let name = variable.symbol.asm_name.or(name);
            variable.symbol.is_used |=
                variable.linkage != Linkage::External && name.is_some_and(|it| named.contains(&it));
        }
    }
}
