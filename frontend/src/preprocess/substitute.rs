//! Building the replacement of one use of a macro: arguments, `#`, `##` and `__VA_OPT__`.

use super::Preprocessor;
use super::expand::Call;
use super::macros::{Definition, Operand, Piece};
use crate::diagnostic::Diagnostic;
use crate::lex::single_token;
use crate::source::Loc;
use crate::token::{Token, TokenFlags, TokenKind};

/// One use of a macro, and how the locations of its body map into it.
struct Substitution<'a> {
    call: &'a Call,
    is_variadic: bool,
    body: Loc,
    expansion: Option<Loc>,
}

impl Substitution<'_> {
    /// A token of the body, at its place in this expansion.
    #[inline]
    fn relocate(&self, token: Token) -> Token {
        let offset = (token.loc.bits() - self.body.bits()) as usize;
        let loc = (self.expansion).map_or(self.call.name.loc, |start| start.offset(offset));
        Token { loc, ..token }
    }
}

/// Whether each end of a run of pieces gave no token, so that `##` has nothing to join there.
#[derive(Clone, Copy)]
struct Placemarkers {
    first: bool,
    last: bool,
    /// The spacing of the pieces at the end that gave no token.
    spacing: TokenFlags,
}

impl Placemarkers {
    fn both(is_empty: bool) -> Self {
        Self {
            first: is_empty,
            last: is_empty,
            spacing: TokenFlags::empty(),
        }
    }
}

impl Preprocessor<'_> {
    /// Pushes the replacement of `call` onto the pending tokens.
    pub(super) fn substitute(&mut self, definition: &Definition, call: &Call) {
        let (Some(first), Some(last)) = (definition.body.first(), definition.body.last()) else {
            return;
        };
        if !self.spend(definition.body.len(), call.name.loc) {
            return;
        }
        let body = first.token.loc;
        let length = last.token.loc.bits() - body.bits() + 1;
        let substitution = Substitution {
            call,
            is_variadic: definition.is_variadic,
            body,
            expansion: (self.sources).add_expansion(call.name.symbol, body, length, call.name.loc),
        };
        if !definition.has_operators {
            return self.push_plain_pieces(&definition.body, &substitution);
        }
        let start = self.pending.len();
        self.append_pieces(&definition.body, &substitution);
        if let Some(replacement) = self.pending.get_mut(start..) {
            replacement.reverse();
        }
    }

    /// The quick way for a body without `#`, `##` or `__VA_OPT__`, which can be built from its end.
    fn push_plain_pieces(&mut self, pieces: &[Piece], substitution: &Substitution) {
        let origin = self.pending.len();
        for piece in pieces.iter().rev() {
            let Operand::Parameter(index) = piece.operand else {
                self.pending.push(substitution.relocate(piece.token));
                continue;
            };
            let argument = &substitution.call.arguments[index as usize];
            let range = argument.expanded.as_ref().unwrap_or(&argument.raw);
            if !self.spend(range.len(), substitution.call.name.loc) {
                return;
            }
            let tokens = &self.arguments[range.clone()];
            self.pending.extend(tokens.iter().rev().copied());
            if let Some(first) = self.pending[origin..].last_mut() {
                if !tokens.is_empty() {
                    first.flags.remove(TokenFlags::SPACE_BEFORE);
                }
                first.flags |= piece.token.flags & TokenFlags::SPACE_BEFORE;
            }
        }
    }

    /// Appends the tokens of `pieces` to the pending ones, in reading order.
    fn append_pieces(&mut self, mut pieces: &[Piece], substitution: &Substitution) -> Placemarkers {
        let origin = self.pending.len();
        let mut ends = Placemarkers::both(true);
        // The spacing of pieces that gave no token goes to the next that does.
        let mut spacing = TokenFlags::empty();
        let mut is_in_first_chain = true;
        while let [piece, rest @ ..] = pieces {
            pieces = rest;
            let start = self.pending.len();
            let mut inner = None;
            let mut joins = piece.pastes_left && !ends.last;
            match piece.operand {
                Operand::Token => self.pending.push(substitution.relocate(piece.token)),
                Operand::Parameter(index) => {
                    if joins && self.is_gnu_comma(piece, index as usize, substitution) {
                        if substitution.call.omits_variable_arguments {
                            self.pending.pop();
                            ends.last = true;
                            continue;
                        }
                        joins = false;
                    }
                    self.append_argument(piece, index as usize, substitution.call);
                }
                Operand::Optional(length) => {
                    let contents;
                    (contents, pieces) = rest.split_at(length as usize);
                    let variable = substitution.call.arguments.last();
                    let variable = variable.and_then(|argument| argument.expanded.as_ref());
                    if variable.is_some_and(|tokens| !tokens.is_empty()) {
                        inner = Some(self.append_pieces(contents, substitution));
                    }
                }
            }
            if piece.is_stringized {
                self.stringize(start, substitution.relocate(piece.token).loc);
                inner = None;
            }
            if self.output.is_truncated {
                break;
            }

            let is_empty = self.pending.len() == start;
            let own = inner
                .filter(|_| !is_empty)
                .unwrap_or(Placemarkers::both(is_empty));
            if !piece.pastes_left {
                spacing |= piece.token.flags & TokenFlags::SPACE_BEFORE;
            }
            if joins && !own.first {
                self.paste(start);
            } else if let Some(token) = self.pending.get_mut(start) {
                // After GNU's `, ##` an argument keeps its own spacing.
                if joins || !piece.pastes_left || ends.last {
                    token.flags.remove(TokenFlags::SPACE_BEFORE);
                }
                token.flags |= std::mem::take(&mut spacing);
            }
            spacing |= own.spacing;
            if is_in_first_chain && start == origin {
                ends.first = own.first;
            }
            is_in_first_chain &= piece.pastes_right;
            ends.last = own.last && !(is_empty && piece.pastes_left && !ends.last);
        }
        Placemarkers { spacing, ..ends }
    }

    /// Whether this is `, ## __VA_ARGS__`, which pastes nothing but may drop the comma.
    fn is_gnu_comma(&self, piece: &Piece, index: usize, substitution: &Substitution) -> bool {
        substitution.is_variadic
            && index + 1 == substitution.call.arguments.len()
            && !piece.is_stringized
            && (self.pending.last()).is_some_and(|token| token.kind == TokenKind::Comma)
    }

    fn append_argument(&mut self, piece: &Piece, index: usize, call: &Call) {
        let argument = &call.arguments[index];
        let range = match &argument.expanded {
            Some(expanded) if !piece.takes_raw_argument() => expanded,
            _ => &argument.raw,
        };
        if self.spend(range.len(), call.name.loc) {
            self.pending.extend(&self.arguments[range.clone()]);
        }
    }

    /// Replaces the pending tokens from `start` on with a string literal that spells them.
    fn stringize(&mut self, start: usize, loc: Loc) {
        let spelling = |token: &Token| token.spelling(self.interner);
        let tokens = self.pending.get(start..).unwrap_or_default();
        let size = tokens.iter().map(|token| spelling(token).len()).sum();
        if !self.spend(size, loc) {
            return;
        }
        let mut text = Vec::with_capacity(size + 16);
        text.push(b'"');
        for (index, token) in self.pending.drain(start..).enumerate() {
            if index > 0 && token.flags.contains(TokenFlags::SPACE_BEFORE) {
                text.push(b' ');
            }
            let is_literal = matches!(token.kind, TokenKind::String | TokenKind::Char);
            for &byte in token.spelling(self.interner) {
                if byte == b'"' || (byte == b'\\' && is_literal) {
                    text.push(b'\\');
                }
                text.push(byte);
            }
        }
        // A stray backslash at the end would escape the closing quote.
        if text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
            text.pop();
        }
        text.push(b'"');
        let literal = Token::new(TokenKind::String, self.interner.intern(text), loc);
        self.pending.push(literal);
    }

    /// Joins the pending token at `index` to the one before it.
    fn paste(&mut self, index: usize) {
        let (left, right) = (self.pending[index - 1], self.pending[index]);
        let mut text = smallvec::SmallVec::<[u8; 64]>::from_slice(left.spelling(self.interner));
        text.extend_from_slice(right.spelling(self.interner));
        if !self.spend(text.len() / 4, left.loc) {
            return;
        }
        let is_pragma = left.kind == TokenKind::PragmaEnd || right.kind == TokenKind::PragmaStart;
        match single_token(&text, left.loc, self.options.dialect, self.interner) {
            Some(mut token) if !is_pragma => {
                token.flags |= left.flags & TokenFlags::SPACE_BEFORE;
                self.pending[index - 1] = token;
                self.pending.remove(index);
            }
            _ => {
                let (first, second) = (left.describe(self.interner), right.describe(self.interner));
                let message = format!("pasting {first} and {second} does not give one token");
                self.report(Diagnostic::error(left.loc, message));
            }
        }
    }
}
