//! Finding the uses of macros and reading their arguments (C17 6.10.3).
//!
//! A replacement is pushed onto the stack of pending tokens, to be scanned again with the text that
//! follows. Its macro stays active until a token beneath it is asked for, and the name of an active
//! macro is marked so that it is never replaced.

use std::ops::Range;

use smallvec::SmallVec;

use super::macros::{Definition, MacroId, Meaning, Operand};
use super::{Preprocessor, Result, limits};
use crate::diagnostic::Diagnostic;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::token::{Token, TokenFlags, TokenKind};

/// The flags that describe what precedes a token.
pub const SPACING: TokenFlags = TokenFlags::SPACE_BEFORE.union(TokenFlags::LINE_START);

/// One argument of a call, as ranges of [`Preprocessor::arguments`].
#[derive(Clone, Default)]
pub struct Argument {
    pub raw: Range<usize>,
    /// With its macros replaced, if the body needs that.
    pub expanded: Option<Range<usize>>,
}

/// A use of a macro.
pub struct Call {
    pub name: Token,
    pub arguments: SmallVec<[Argument; 4]>,
    /// Whether the variable arguments are absent, rather than empty.
    pub omits_variable_arguments: bool,
}

impl Preprocessor<'_> {
    /// The next token of the current file, whatever it is.
    #[inline]
    pub(super) fn lex(&mut self) -> Token {
        self.file.lexer.next(self.interner)
    }

    /// The next token that is no part of a directive, with its macro not replaced.
    #[inline(always)]
    pub(super) fn next_raw(&mut self) -> Token {
        self.retire_macros();
        self.pending.pop().unwrap_or_else(|| self.next_in_files())
    }

    #[inline(never)]
    fn next_in_files(&mut self) -> Token {
        loop {
            let token = self.lex();
            match token.kind {
                TokenKind::Hash if token.flags.contains(TokenFlags::LINE_START) => {
                    self.directive(token);
                    self.retire_macros();
                    if let Some(pragma) = self.pending.pop() {
                        return pragma;
                    }
                }
                TokenKind::Eof if self.file.lexer.in_directive || self.is_collecting => {
                    return token;
                }
                TokenKind::Eof => {
                    if !self.finish_file() {
                        return token;
                    }
                }
                _ => return token,
            }
        }
    }

    /// Ends the macros whose replacements have been read.
    #[inline]
    pub(super) fn retire_macros(&mut self) {
        while let Some(&(id, depth)) = self.active.last()
            && self.pending.len() <= depth
        {
            self.macros[id].is_active = false;
            self.active.pop();
        }
    }

    /// The next token after macro replacement.
    #[inline]
    pub(super) fn next(&mut self) -> Token {
        loop {
            let mut token = self.next_raw();
            token.flags |= std::mem::take(&mut self.carried);
            match self.macro_named(&mut token) {
                Some(id) if self.expand(id, token) => {}
                _ => return token,
            }
        }
    }

    /// Leaves `token` to be read again, if it ends the text that an inner reader was given.
    pub(super) fn unread_end(&mut self, token: Token) {
        let is_from_stack = token.kind == TokenKind::Eof && self.argument_depth > 0;
        if is_from_stack || token.kind == TokenKind::PragmaEnd {
            self.pending.push(token);
        }
    }

    /// The macro that may replace `token`. Marks the token if that macro is active.
    #[inline]
    fn macro_named(&self, token: &mut Token) -> Option<MacroId> {
        // Only an identifier's spelling can be the name of a macro.
        let id = self.macros.get(token.symbol)?;
        if self.macros[id].is_active {
            token.flags |= TokenFlags::NO_EXPAND;
        }
        (!token.flags.contains(TokenFlags::NO_EXPAND)).then_some(id)
    }

    /// Replaces the macro whose name has just been read; false if this is no use of it.
    #[inline(never)]
    fn expand(&mut self, id: MacroId, name: Token) -> bool {
        if self.active.is_empty() && self.argument_depth == 0 {
            self.usage.start_use();
        }
        let start = self.arguments.len();
        let result = match self.macros[id].meaning {
            Meaning::Builtin(builtin) => self.expand_builtin(builtin, name),
            _ => self.expand_defined(id, name),
        };
        self.arguments.truncate(start);
        let is_replaced = result.unwrap_or_else(|error| {
            self.report(error);
            true
        });
        if self.output.is_truncated {
            self.pending.clear();
        }
        if is_replaced {
            self.carried = name.flags & SPACING;
        }
        is_replaced
    }

    fn expand_defined(&mut self, id: MacroId, name: Token) -> Result<bool> {
        let definition = self.definition(id);
        let mut call = Call {
            name,
            arguments: SmallVec::new(),
            omits_variable_arguments: false,
        };
        if let Some(parameters) = &definition.parameters {
            if !self.take_opening_parenthesis() {
                return Ok(false);
            }
            let was_collecting = std::mem::replace(&mut self.is_collecting, true);
            let last = definition.is_variadic.then_some(parameters.len());
            let collected = self.collect_arguments(&mut call, last);
            self.is_collecting = was_collecting;
            collected?;
            self.check_argument_count(&mut call, parameters.len(), definition.is_variadic)
                .map_err(|error| error.with_note(self.macros[id].loc, "it is defined here"))?;
            self.expand_arguments(&mut call, &definition);
        }
        let depth = self.pending.len();
        self.substitute(&definition, &call);
        self.macros[id].is_active = true;
        self.active.push((id, depth));
        Ok(true)
    }

    /// Reads a `(` if that comes next. A directive or the end of a file is in its way.
    fn take_opening_parenthesis(&mut self) -> bool {
        let is_next = match self.pending.last() {
            Some(token) => token.kind == TokenKind::LParen,
            None => self.file.lexer.peek_byte() == Some(b'('),
        };
        is_next && self.next_raw().kind == TokenKind::LParen
    }

    /// Reads up to the call's `)`. Commas do not end argument number `last`, counting from 1.
    fn collect_arguments(&mut self, call: &mut Call, last: Option<usize>) -> Result {
        let first = self.arguments.len();
        let mut start = first;
        let mut parentheses = 0_usize;
        let mut is_in_pragma = false;
        loop {
            let mut token = self.next_raw();
            match token.kind {
                TokenKind::PragmaStart => is_in_pragma = true,
                TokenKind::PragmaEnd if is_in_pragma => is_in_pragma = false,
                TokenKind::Eof | TokenKind::PragmaEnd => {
                    self.unread_end(token);
                    let name = self.interner.name(call.name.symbol);
                    let message = format!("the call of macro '{name}' has no closing ')'");
                    return Err(Diagnostic::error(call.name.loc, message));
                }
                _ if is_in_pragma => {}
                TokenKind::LParen => parentheses += 1,
                TokenKind::RParen if parentheses > 0 => parentheses -= 1,
                TokenKind::Comma if parentheses > 0 || last == Some(call.arguments.len() + 1) => {}
                TokenKind::Comma | TokenKind::RParen => {
                    call.arguments.push(Argument {
                        raw: start..self.arguments.len(),
                        expanded: None,
                    });
                    start = self.arguments.len();
                    if token.kind == TokenKind::RParen {
                        self.spend(start - first, call.name.loc);
                        return Ok(());
                    }
                    continue;
                }
                _ => {}
            }
            self.macro_named(&mut token);
            token.flags.remove(TokenFlags::LINE_START);
            self.arguments.push(token);
        }
    }

    fn check_argument_count(&self, call: &mut Call, wanted: usize, is_variadic: bool) -> Result {
        if matches!(&call.arguments[..], [only] if only.raw.is_empty())
            && (wanted == 0 || (wanted == 1 && is_variadic && self.options.dialect.gnu))
        {
            call.arguments.clear();
        }
        let given = call.arguments.len();
        if is_variadic && given + 1 == wanted {
            call.arguments.push(Argument::default());
            call.omits_variable_arguments = true;
        } else if given != wanted {
            let name = self.interner.name(call.name.symbol);
            let (bound, count) = match is_variadic {
                true => ("at least ", wanted - 1),
                false => ("", wanted),
            };
            let plural = if count == 1 { "" } else { "s" };
            let message = format!(
                "macro '{name}' takes {bound}{count} argument{plural}, but is given {given}"
            );
            return Err(Diagnostic::error(call.name.loc, message));
        }
        Ok(())
    }

    /// Replaces the macros in those arguments that the body needs so, in the body's order.
    fn expand_arguments(&mut self, call: &mut Call, definition: &Definition) {
        for piece in &definition.body {
            let argument = match piece.operand {
                Operand::Parameter(index) if !piece.takes_raw_argument() => index as usize,
                Operand::Optional(_) => call.arguments.len() - 1,
                _ => continue,
            };
            let argument = &mut call.arguments[argument];
            if argument.expanded.is_none() {
                argument.expanded = Some(self.expand_argument(argument.raw.clone(), call.name.loc));
            }
        }
    }

    /// Replaces the macros in an argument as if it were the rest of the file.
    pub(super) fn expand_argument(&mut self, raw: Range<usize>, loc: Loc) -> Range<usize> {
        let is_macro = |token: &Token| self.macros.get(token.symbol).is_some();
        if !self.arguments[raw.clone()].iter().any(is_macro) || self.output.is_truncated {
            return raw;
        }
        if self.argument_depth == limits::NESTING {
            let message = format!("macro calls nest more than {} deep", limits::NESTING);
            self.stop(Diagnostic::error(loc, message));
            return raw;
        }
        self.retire_macros();
        let end = Token::new(TokenKind::Eof, Symbol::EMPTY, loc);
        self.pending.push(end);
        self.pending.extend(self.arguments[raw].iter().rev());
        self.argument_depth += 1;
        let start = self.arguments.len();
        loop {
            match self.next() {
                token if token.kind == TokenKind::Eof => break,
                token => self.arguments.push(token),
            }
        }
        self.argument_depth -= 1;
        start..self.arguments.len()
    }
}
