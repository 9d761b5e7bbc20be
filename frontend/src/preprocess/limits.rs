//! Bounds on the preprocessor's work, so that no input can exhaust the stack, memory or patience.

use super::{Preprocessor, Result};
use crate::diagnostic::Diagnostic;
use crate::source::Loc;

/// The size of one source file, in bytes.
pub const FILE_SIZE: u64 = 256 << 20;
/// Files within files.
pub const INCLUDE_DEPTH: usize = 200;
/// Files entered in one unit, counting each time, and uses of `_Pragma`.
pub const INCLUSIONS: usize = 1 << 20;
/// Macro calls within the arguments of macro calls, and parentheses in `#if`.
pub const NESTING: usize = 2048;
/// The tokens of a preprocessed unit.
pub const UNIT_TOKENS: usize = 1 << 25;
/// The tokens that one use of a macro in a file may copy, with all the macros that it uses.
const WORK_PER_USE: usize = 1 << 24;
/// The same for the whole unit.
const WORK_PER_UNIT: usize = 1 << 28;
/// The bytes of all distinct spellings, which pasting and stringizing could otherwise blow up.
const SPELLINGS: usize = 1 << 28;

/// How much of each allowance is spent.
#[derive(Default)]
pub struct Usage {
    pub inclusions: usize,
    /// How often a macro has been used outside any other.
    pub uses: usize,
    nesting: usize,
    work: usize,
    work_before_use: usize,
}

impl Usage {
    /// Notes that a macro is used outside any other.
    pub fn start_use(&mut self) {
        self.uses += 1;
        self.work_before_use = self.work;
    }
}

impl Preprocessor<'_> {
    /// Accounts for `amount` tokens or bytes that the macro at `loc` is about to copy. If that is
    /// too much, stops preprocessing and returns false.
    #[inline]
    pub(super) fn spend(&mut self, amount: usize, loc: Loc) -> bool {
        let usage = &mut self.usage;
        usage.work += amount;
        let is_allowed = usage.work - usage.work_before_use <= WORK_PER_USE
            && usage.work <= WORK_PER_UNIT
            && self.interner.text_size() <= SPELLINGS;
        if !is_allowed {
            self.stop_expanding(loc);
        }
        !self.output.is_truncated
    }

    /// Runs a step that may come to run itself again, unless it is too deep already.
    pub(super) fn nested<T>(
        &mut self,
        loc: Loc,
        step: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.usage.nesting == NESTING {
            let error = Diagnostic::error(loc, format!("operands nest more than {NESTING} deep"));
            self.stop(error.clone());
            return Err(error);
        }
        self.usage.nesting += 1;
        let result = step(self);
        self.usage.nesting -= 1;
        result
    }

    #[cold]
    fn stop_expanding(&mut self, loc: Loc) {
        let error = Diagnostic::error(self.sources.file_loc(loc), "macro expansion is too large");
        self.stop(error.with_help(format!(
            "the limit is {WORK_PER_USE} tokens for one use of a macro, and {WORK_PER_UNIT} for all"
        )));
    }
}
