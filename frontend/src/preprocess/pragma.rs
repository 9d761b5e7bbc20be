//! `#pragma` and `_Pragma`: obeying those meant for the preprocessor, and passing on the others.

use super::{Preprocessor, Purpose, Result, limits, target, unquote};
use crate::diagnostic::{Diagnostic, Level};
use crate::source::{Loc, Text};
use crate::symbol::Symbol;
use crate::token::{Token, TokenFlags, TokenKind};

/// What becomes of a pragma after the preprocessor has seen it.
#[derive(PartialEq, Eq)]
enum Fate {
    /// It is done with.
    Obeyed,
    /// It goes to the parser, with the macros after its first word replaced.
    Expanded,
    /// It goes to the parser as it stands.
    Parsed,
    /// The parser has no use for it, but `-E` prints it.
    Printed,
}

impl Preprocessor<'_> {
    pub(super) fn pragma_directive(&mut self, hash: Loc) -> Result {
        let tokens = self.rest_of_line();
        let end = self.file.lexer.loc();
        self.finish_directive();
        self.pragma(tokens, hash, end)
    }

    /// Obeys `_Pragma(literal)`. Its text is located like the body of a macro named `_Pragma`.
    pub(super) fn pragma_operator(&mut self, name: Token, literal: Token) -> Result {
        let text = unquote(self.interner.bytes(literal.symbol));
        let length = text.len();
        self.usage.inclusions += 1;
        if !self.spend(length, name.loc) {
            return Ok(());
        }
        if self.usage.inclusions > limits::INCLUSIONS {
            let message = format!("more than {} uses of '_Pragma'", limits::INCLUSIONS);
            self.stop(Diagnostic::error(name.loc, message));
            return Ok(());
        }
        let is_system = self.sources.is_system(name.loc);
        let mut lexer = self
            .open("<_Pragma>".into(), Text::new(text), Loc::NONE, is_system)
            .lexer;
        let body = lexer.loc();
        let start = (self.sources).add_expansion(name.symbol, body, length as u32 + 1, name.loc);
        let locate = |offset| start.map_or(name.loc, |start: Loc| start.offset(offset));
        let mut tokens = Vec::new();
        loop {
            let token = lexer.next(self.interner);
            if token.kind == TokenKind::Eof {
                return self.pragma(tokens, name.loc, locate(length));
            }
            tokens.push(Token {
                loc: locate((token.loc.bits() - body.bits()) as usize),
                flags: token.flags - TokenFlags::LINE_START,
                ..token
            });
        }
    }

    fn pragma(&mut self, mut tokens: Vec<Token>, start: Loc, end: Loc) -> Result {
        let raw = match self.obey_pragma(&tokens, start)? {
            Fate::Obeyed => return Ok(()),
            Fate::Printed if self.purpose == Purpose::Compile => return Ok(()),
            Fate::Expanded => 1,
            Fate::Parsed | Fate::Printed => tokens.len(),
        };
        for token in &mut tokens[..raw] {
            token.flags |= TokenFlags::NO_EXPAND;
        }
        let mark = |kind, loc| Token::new(kind, Symbol::EMPTY, loc);
        self.pending.push(mark(TokenKind::PragmaEnd, end));
        self.pending.extend(tokens.iter().rev());
        self.pending.push(mark(TokenKind::PragmaStart, start));
        Ok(())
    }

    fn obey_pragma(&mut self, tokens: &[Token], start: Loc) -> Result<Fate> {
        let spell = |token: &Token| String::from_utf8_lossy(token.spelling(self.interner)).into();
        let owned: Vec<String> = tokens.iter().take(5).map(spell).collect();
        let words: Vec<&str> = owned.iter().map(String::as_str).collect();
        let options = self.options;
        Ok(match words[..] {
            ["omp", ..] if options.openmp || options.openmp_simd => Fate::Expanded,
            ["acc", ..] if options.openacc => Fate::Expanded,
            ["pack", ..] => Fate::Expanded,
            ["weak" | "redefine_extname", ..] | ["GCC", "visibility", ..] => Fate::Parsed,
            [
                "GCC",
                action @ ("target" | "push_options" | "pop_options" | "reset_options"),
                ..,
            ] => {
                target::update_macros(self, action, &tokens[2..]);
                Fate::Parsed
            }
            ["GCC", "optimize", ..]
            | ["forkcc", "intrinsics"]
            | [
                "STDC",
                "FENV_ACCESS" | "FP_CONTRACT" | "CX_LIMITED_RANGE",
                _,
            ] => Fate::Parsed,
            ["once", ..] => {
                let header = self.file.header.map(|id| &self.headers[id]);
                self.read_once
                    .extend(header.and_then(|header| header.identity));
                Fate::Obeyed
            }
            [action @ ("push_macro" | "pop_macro"), "(", name, ")"] if name.starts_with('"') => {
                let name = self.interner.intern(unquote(name.as_bytes()));
                let stack = self.pushed_macros.entry(name).or_default();
                if action == "push_macro" {
                    stack.push(self.macros.get(name));
                } else if let Some(definition) = stack.pop() {
                    self.macros.set(name, definition);
                }
                Fate::Obeyed
            }
            [action @ ("push_macro" | "pop_macro"), ..] => {
                let message = format!("'{action}' takes the name of a macro, as in (\"NAME\")");
                return Err(Diagnostic::error(start, message));
            }
            ["GCC" | "clang", "system_header", ..] => {
                if self.file.header.is_some() {
                    self.file.is_system = true;
                    (self.sources).start_region(self.file.lexer.loc(), None, None, Some(true));
                }
                Fate::Obeyed
            }
            ["GCC" | "clang", "diagnostic", ref request @ ..] => {
                self.set_warning_level(request);
                Fate::Printed
            }
            ["GCC", "error", text, ..] => return Err(Diagnostic::error(start, plain(text))),
            ["GCC", "warning", text, ..] => {
                return Err(Diagnostic::warning("cpp", start, plain(text)));
            }
            ["message", ..] if self.purpose == Purpose::Compile => {
                let text = self.message_text(&tokens[1..], start);
                return Err(Diagnostic::remark(start, format!("note: {text}")));
            }
            ["scalar_storage_order", "big", ..] => {
                return Err(Diagnostic::error(
                    start,
                    "'scalar_storage_order' is not supported",
                ));
            }
            ["STDC", "FENV_ROUND", "FE_DYNAMIC"] | ["STDC", "FLOAT_CONST_DECIMAL64", "OFF"] => {
                Fate::Printed
            }
            ["STDC", name, ..] if self.purpose == Purpose::Compile => {
                let message = format!("'#pragma STDC {name}' has no effect");
                return Err(Diagnostic::warning("pragmas", start, message));
            }
            // These only tune or warn.
            []
            | ["region" | "endregion" | "unroll" | "nounroll", ..]
            | ["GCC", "ivdep" | "unroll" | "novector", ..]
            | ["GCC", "poison" | "dependency", ..] => Fate::Printed,
            [first, ..] => {
                if self.purpose == Purpose::Compile {
                    self.report(unknown_pragma(first, tokens[0].loc));
                }
                Fate::Printed
            }
        })
    }

    /// The text of all the string literals that `tokens` expand to.
    fn message_text(&mut self, tokens: &[Token], loc: Loc) -> String {
        let start = self.arguments.len();
        self.arguments.extend(tokens);
        let expanded = self.expand_argument(start..self.arguments.len(), loc);
        let literals = self.arguments[expanded].iter();
        let literals = literals.filter(|token| token.kind == TokenKind::String);
        let text: Vec<u8> = literals
            .flat_map(|token| unquote(token.spelling(self.interner)))
            .collect();
        self.arguments.truncate(start);
        String::from_utf8_lossy(&text).into_owned()
    }

    fn set_warning_level(&mut self, request: &[&str]) {
        let pragmas = &mut self.output.warning_pragmas;
        let from = self.file.lexer.loc();
        let (level, option) = match *request {
            ["push"] => return pragmas.push(),
            ["pop"] => return pragmas.pop(from),
            ["ignored", option] => (Level::Ignored, option),
            ["warning", option] => (Level::Warning, option),
            ["error", option] => (Level::Error, option),
            _ => return,
        };
        if let Some(name) = plain(option).strip_prefix("-W") {
            pragmas.set(from, name, level);
        }
    }
}

/// The text of a pragma's operand, which is usually a string literal.
fn plain(operand: &str) -> String {
    match operand.len() > 1 && operand.starts_with('"') {
        true => String::from_utf8_lossy(&unquote(operand.as_bytes())).into_owned(),
        false => operand.to_owned(),
    }
}

fn unknown_pragma(first: &str, loc: Loc) -> Diagnostic {
    let lint = Diagnostic::lint(
        "unknown-pragmas",
        loc,
        format!("ignoring '#pragma {first}'"),
    );
    match first {
        "omp" => lint.with_help("OpenMP needs -fopenmp"),
        "acc" => lint.with_help("OpenACC needs -fopenacc"),
        _ => lint,
    }
}
