//! `#define` and `#undef`: reading a definition, and writing it out again.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::macros::{Definition, MacroId, Meaning, Operand, Piece};
use super::{Event, MacroListing, Preprocessor, Purpose, Result};
use crate::diagnostic::Diagnostic;
use crate::lex::Lexer;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::token::{Token, TokenFlags, TokenKind};

/// The index of each parameter of a macro.
type Parameters = FxHashMap<Symbol, u32>;

impl Preprocessor<'_> {
    pub(super) fn define(&mut self) -> Result {
        let name = self.name_to_change()?;
        let meaning = if self.file.is_system {
            Meaning::Unparsed
        } else {
            Meaning::Defined(Rc::new(self.parse_definition()?))
        };
        let old = self
            .macros
            .get(name.symbol)
            .filter(|_| !self.file.is_system);
        let old = old.map(|id| (self.macros[id].loc, self.definition_text(name.symbol)));
        self.macros.define(name.symbol, name.loc, meaning);

        if let Some((old_loc, old_text)) = old
            && old_text != self.definition_text(name.symbol)
        {
            let message = format!("'{}' is redefined", self.interner.name(name.symbol));
            let warning = Diagnostic::warning("macro-redefined", name.loc, message);
            self.report(warning.with_note(old_loc, "the previous definition is here"));
        }
        if self.purpose == Purpose::Print(MacroListing::InPlace)
            && let Some(text) = self.definition_text(name.symbol)
        {
            self.record(Event::Directive(name.loc, text));
        }
        Ok(())
    }

    pub(super) fn undefine(&mut self) -> Result {
        let name = self.name_to_change()?;
        self.macros.set(name.symbol, None);
        if self.purpose == Purpose::Print(MacroListing::InPlace) {
            let text = [b"#undef ", self.interner.bytes(name.symbol)].concat();
            self.record(Event::Directive(name.loc, text));
        }
        self.expect_end_of_directive();
        Ok(())
    }

    pub(super) fn macro_name(&mut self) -> Result<Token> {
        let name = self.lex();
        match name.kind {
            TokenKind::Identifier => Ok(name),
            _ => Err(self.expected("a macro name", name)),
        }
    }

    fn name_to_change(&mut self) -> Result<Token> {
        let name = self.macro_name()?;
        if name.symbol == Symbol::DEFINED {
            return Err(Diagnostic::error(name.loc, "'defined' cannot be a macro"));
        }
        Ok(name)
    }

    /// The definition of a macro that is not built in, parsed now if it has not been.
    #[inline]
    pub(super) fn definition(&mut self, id: MacroId) -> Rc<Definition> {
        match &self.macros[id].meaning {
            Meaning::Defined(definition) => definition.clone(),
            _ => self.parse_late(id),
        }
    }

    fn parse_late(&mut self, id: MacroId) -> Rc<Definition> {
        let Some((text, base, offset)) = self.sources.text_at(self.macros[id].loc) else {
            return Rc::default();
        };
        let lexer = Lexer::for_directive(text, base, offset, self.options.dialect);
        let interrupted = std::mem::replace(&mut self.file.lexer, lexer);
        let parsed = self.macro_name().and_then(|_| self.parse_definition());
        self.file.lexer = interrupted;
        let definition = Rc::new(parsed.unwrap_or_else(|error| {
            self.report(error);
            Definition::default()
        }));
        self.macros[id].meaning = Meaning::Defined(definition.clone());
        definition
    }

    /// Parses what follows the name in `#define`.
    fn parse_definition(&mut self) -> Result<Definition> {
        let mut definition = Definition::default();
        let mut parameters = Parameters::default();
        let mut first = self.lex();
        if first.kind == TokenKind::LParen && !first.flags.contains(TokenFlags::SPACE_BEFORE) {
            self.parse_parameters(&mut definition, &mut parameters)?;
            first = self.lex();
        }
        self.parse_pieces(first, None, &mut definition, &parameters)?;
        definition.has_operators = definition.body.iter().any(|piece| {
            piece.takes_raw_argument() || matches!(piece.operand, Operand::Optional(_))
        });
        Ok(definition)
    }

    /// parameters = ")" | (name ",")* (name | name "..." | "...") ")"
    fn parse_parameters(
        &mut self,
        definition: &mut Definition,
        indices: &mut Parameters,
    ) -> Result {
        let names = definition.parameters.insert(Vec::new());
        loop {
            let token = self.lex();
            let (name, mut next) = match token.kind {
                TokenKind::RParen if names.is_empty() => return Ok(()),
                TokenKind::Identifier => (token.symbol, self.lex()),
                TokenKind::Ellipsis => (Symbol::VA_ARGS, token),
                _ => return Err(self.expected("a parameter name", token)),
            };
            if indices.insert(name, names.len() as u32).is_some() {
                let message = format!("duplicate macro parameter '{}'", self.interner.name(name));
                return Err(Diagnostic::error(token.loc, message));
            }
            names.push(name);
            if next.kind == TokenKind::Ellipsis {
                definition.is_variadic = true;
                next = self.lex();
            }
            match next.kind {
                TokenKind::RParen => return Ok(()),
                TokenKind::Comma if !definition.is_variadic => {}
                _ => return Err(self.expected("')' to end the parameters", next)),
            }
        }
    }

    /// Parses a body from `token` on, or the contents of the `__VA_OPT__` at `optional`.
    fn parse_pieces(
        &mut self,
        mut token: Token,
        optional: Option<Loc>,
        definition: &mut Definition,
        parameters: &Parameters,
    ) -> Result {
        let misplaced_paste = |loc| Diagnostic::error(loc, "'##' needs a token on each side");
        let mut previous: Option<usize> = None;
        let mut paste = None;
        let mut depth = 0_usize;
        token.flags.remove(TokenFlags::SPACE_BEFORE);
        loop {
            match (token.kind, optional) {
                (TokenKind::Eof, Some(loc)) => {
                    return Err(Diagnostic::error(loc, "'__VA_OPT__' has no closing ')'"));
                }
                (TokenKind::Eof, None) => break,
                (TokenKind::RParen, Some(_)) if depth == 0 => break,
                (TokenKind::RParen, Some(_)) => depth -= 1,
                (TokenKind::LParen, _) => depth += 1,
                _ => {}
            }
            if token.kind == TokenKind::HashHash {
                let left = previous.ok_or_else(|| misplaced_paste(token.loc))?;
                definition.body[left].pastes_right = true;
                paste = Some(token.loc);
            } else {
                let index = definition.body.len();
                self.parse_piece(token, optional.is_some(), definition, parameters)?;
                definition.body[index].pastes_left = paste.take().is_some();
                previous = Some(index);
            }
            token = self.lex();
        }
        paste.map_or(Ok(()), |loc| Err(misplaced_paste(loc)))
    }

    /// piece = "#"? (parameter | `__VA_OPT__` "(" piece* ")") | token
    fn parse_piece(
        &mut self,
        mut token: Token,
        is_in_optional: bool,
        definition: &mut Definition,
        parameters: &Parameters,
    ) -> Result {
        let is_stringized = token.kind == TokenKind::Hash && definition.parameters.is_some();
        if is_stringized {
            token = Token {
                flags: token.flags & TokenFlags::SPACE_BEFORE,
                ..self.lex()
            };
        }
        let is_optional = token.word() == Some(Symbol::VA_OPT) && definition.is_variadic;
        let parameter = token.word().and_then(|name| parameters.get(&name));
        if is_stringized && parameter.is_none() && !is_optional {
            return Err(self.expected("a macro parameter after '#'", token));
        }
        let index = definition.body.len();
        definition.body.push(Piece {
            token,
            operand: parameter.map_or(Operand::Token, |&index| Operand::Parameter(index)),
            is_stringized,
            pastes_left: false,
            pastes_right: false,
        });
        if is_optional {
            if is_in_optional {
                return Err(Diagnostic::error(token.loc, "'__VA_OPT__' cannot nest"));
            }
            let open = self.lex();
            if open.kind != TokenKind::LParen {
                return Err(self.expected("'(' after '__VA_OPT__'", open));
            }
            let first = self.lex();
            self.parse_pieces(first, Some(token.loc), definition, parameters)?;
            let length = definition.body.len() - index - 1;
            definition.body[index].operand = Operand::Optional(length as u32);
        }
        Ok(())
    }

    /// The `#define` line of a macro, in a form that is the same for equal definitions.
    fn definition_text(&mut self, name: Symbol) -> Option<Vec<u8>> {
        let id = self.macros.get(name)?;
        if matches!(self.macros[id].meaning, Meaning::Builtin(_)) {
            return None;
        }
        let definition = self.definition(id);
        let mut text = [b"#define ", self.interner.bytes(name)].concat();
        if let Some(parameters) = &definition.parameters {
            let spell = |&name: &Symbol| match name {
                Symbol::VA_ARGS => &[],
                _ => self.interner.bytes(name),
            };
            text.push(b'(');
            text.extend(parameters.iter().map(spell).collect::<Vec<_>>().join(&b','));
            text.extend(if definition.is_variadic { "...)" } else { ")" }.bytes());
        }
        text.push(b' ');
        self.spell_pieces(&definition.body, &mut text);
        Some(text)
    }

    fn spell_pieces(&self, mut pieces: &[Piece], text: &mut Vec<u8>) {
        while let [piece, rest @ ..] = pieces {
            pieces = rest;
            if piece.pastes_left {
                text.extend(b" ## ");
            } else if piece.token.flags.contains(TokenFlags::SPACE_BEFORE) {
                text.push(b' ');
            }
            if piece.is_stringized {
                text.push(b'#');
            }
            text.extend(piece.token.spelling(self.interner));
            if let Operand::Optional(length) = piece.operand {
                let contents;
                (contents, pieces) = rest.split_at(length as usize);
                text.push(b'(');
                self.spell_pieces(contents, text);
                text.push(b')');
            }
        }
    }

    /// Replaces the output with the definitions that hold now, for `-dM`.
    pub(super) fn list_macros(&mut self) {
        let names = self.macros.names().into_iter();
        let mut lines: Vec<_> = names
            .filter_map(|name| self.definition_text(name))
            .collect();
        lines.sort();
        self.output.tokens.clear();
        self.output.events.clear();
        for line in lines {
            self.record(Event::Directive(Loc::NONE, line));
        }
    }
}
