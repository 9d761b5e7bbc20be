//! `#if` and its kin: choosing a group, passing over the others, and noticing include guards.

use super::directive::Directive;
use super::{Preprocessor, Result};
use crate::diagnostic::Diagnostic;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::token::Token;

/// What follows the name of a conditional directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Expression,
    Defined,
    Undefined,
}

/// An `#if` whose `#endif` has not been reached.
pub struct Conditional {
    pub loc: Loc,
    is_taken: bool,
    has_else: bool,
    /// The macro whose absence it tests, if it opens its file and has only one group so far.
    guard: Option<Symbol>,
}

impl Preprocessor<'_> {
    pub(super) fn open_conditional(&mut self, test: Test, loc: Loc) -> Result {
        let (is_taken, absent) = self.evaluate(test);
        self.conditionals.push(Conditional {
            loc,
            is_taken,
            has_else: false,
            guard: absent.filter(|_| loc == self.file.first_token),
        });
        if !is_taken {
            self.skip_groups();
        }
        Ok(())
    }

    /// The truth of a test, and its macro if all that it asks is that one is not defined.
    fn evaluate(&mut self, test: Test) -> (bool, Option<Symbol>) {
        let result = match test {
            Test::Expression => self.condition(),
            Test::Defined | Test::Undefined => self.macro_name().map(|name| {
                self.expect_end_of_directive();
                let is_defined = self.macros.get(name.symbol).is_some();
                match test {
                    Test::Defined => (is_defined, None),
                    _ => (!is_defined, Some(name.symbol)),
                }
            }),
        };
        result.unwrap_or_else(|error| {
            self.report(error);
            (false, None)
        })
    }

    /// Obeys `#elif`, `#else` or `#endif` at the end of a group that was compiled.
    pub(super) fn leave_taken_group(&mut self, branch: Directive, name: Token) -> Result {
        if self.conditionals.len() <= self.file.outer_conditionals {
            let message = format!("'#{}' without '#if'", self.interner.name(name.symbol));
            return Err(Diagnostic::error(name.loc, message));
        }
        if !self.enter_group(branch, name) {
            self.skip_groups();
        }
        Ok(())
    }

    /// Obeys `#elif`, `#else` or `#endif`, and tells whether the text after it is compiled.
    fn enter_group(&mut self, branch: Directive, name: Token) -> bool {
        let Some(mut conditional) = self.conditionals.pop() else {
            return true;
        };
        if branch == Directive::Endif {
            self.finish_directive();
            if let Some(guard) = conditional.guard
                && let Some(header) = self.file.header
                && self.file.lexer.peek_byte().is_none()
            {
                self.headers[header].guard = Some(guard);
            }
            return true;
        }
        if conditional.has_else {
            let message = format!("'#{}' after '#else'", self.interner.name(name.symbol));
            let error = Diagnostic::error(name.loc, message);
            self.report(error.with_note(conditional.loc, "the conditional starts here"));
        }
        let is_entered = match branch {
            _ if conditional.is_taken => false,
            Directive::Elif(test) => self.evaluate(test).0,
            _ => true,
        };
        conditional.is_taken |= is_entered;
        conditional.has_else |= branch == Directive::Else;
        conditional.guard = None;
        self.conditionals.push(conditional);
        is_entered
    }

    /// Passes over text up to the group that the innermost conditional takes, or its end.
    fn skip_groups(&mut self) {
        let mut depth = 0_usize;
        loop {
            self.finish_directive();
            if !self.file.lexer.skip_to_directive(self.interner) {
                return;
            }
            if !matches!(self.file.lexer.peek_byte(), Some(b'e' | b'i')) {
                continue;
            }
            let name = self.lex();
            match self.directive_named(name) {
                Some(Directive::If(_)) => depth += 1,
                Some(Directive::Endif) if depth > 0 => depth -= 1,
                Some(branch @ (Directive::Elif(_) | Directive::Else | Directive::Endif))
                    if depth == 0 && self.enter_group(branch, name) =>
                {
                    return;
                }
                _ => {}
            }
        }
    }
}
