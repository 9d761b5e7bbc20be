//! The C preprocessor (translation phase 4): from a file to the tokens of its whole unit.
//!
//! Tokens are pulled through two layers. [`Preprocessor::next_raw`] takes them from the pending
//! results of macros or else from the current file, obeying directives on its way.
//! [`Preprocessor::next`] replaces the macros among those.

mod builtin;
mod condition;
mod conditional;
mod define;
mod directive;
mod embedded;
mod expand;
mod headers;
mod include;
mod limits;
mod macros;
mod pragma;
pub mod precompiled;
mod predefined;
pub mod print;
mod substitute;
mod target;

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::headers::{Dependency, read_source, search_directories};
use self::include::OpenFile;
use self::macros::{MacroId, Macros};
pub use self::predefined::GNUC_VERSION;
use crate::diagnostic::{Diagnostic, Diagnostics, WarningPragmas};
use crate::options::{MacroOption, Options};
use crate::source::{Loc, Sources};
use crate::symbol::{Interner, Symbol};
use crate::token::{Token, TokenFlags, TokenKind};

/// An error that ends the directive or the use of a macro at hand.
type Result<T = ()> = std::result::Result<T, Diagnostic>;

/// The file to preprocess.
pub struct Input<'a> {
    /// Its name, which also tells where its quoted includes are looked for.
    pub path: &'a Path,
    pub text: Vec<u8>,
    /// Whether it is the output of `-E`, so that no macro is predefined.
    pub is_preprocessed: bool,
}

/// Who will read the tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The parser, which needs keywords, only some pragmas, and no stray characters.
    Compile,
    /// `-E`, which passes on whatever it does not understand.
    Print(MacroListing),
}

/// What `-E` says about macros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MacroListing {
    #[default]
    None,
    /// `-dD`: each definition, in its place.
    InPlace,
    /// `-dM`: the definitions that hold at the end, and no tokens.
    Only,
}

/// Something that `-E` shows between two tokens.
pub enum Event {
    /// Text goes on at this location, after `#line` or at the start of the main file.
    Jump(Loc),
    Enter(Loc),
    Return(Loc),
    /// A whole `#define` or `#undef` line.
    Directive(Loc, Vec<u8>),
}

/// A preprocessed translation unit.
#[derive(Default)]
pub struct Output {
    /// Ends with [`TokenKind::Eof`].
    pub tokens: Vec<Token>,
    /// For [`Purpose::Print`]: each event, with the index of the token that follows it.
    pub events: Vec<(usize, Event)>,
    /// The headers that were read, in order.
    pub dependencies: Vec<Dependency>,
    pub warning_pragmas: WarningPragmas,
    /// Whether an error cut the unit short, so that parsing it would be pointless.
    pub is_truncated: bool,
}

/// Preprocesses one translation unit.
pub fn preprocess(
    input: Input,
    purpose: Purpose,
    options: &Options,
    interner: &mut Interner,
    sources: &mut Sources,
    diagnostics: &mut Diagnostics,
) -> Output {
    let mut preprocessor = Preprocessor {
        options,
        purpose,
        macros: Macros::new(interner),
        interner,
        sources,
        diagnostics,
        headers: headers::Headers::new(options),
        main_directory: input.path.parent().unwrap_or(input.path).to_owned(),
        read_once: FxHashSet::default(),
        file: OpenFile::empty(options.dialect),
        includers: Vec::new(),
        conditionals: Vec::new(),
        pending: Vec::new(),
        active: Vec::new(),
        arguments: Vec::new(),
        carried: TokenFlags::empty(),
        argument_depth: 0,
        is_collecting: false,
        usage: limits::Usage::default(),
        pushed_macros: FxHashMap::default(),
        target_pragmas: Default::default(),
        counter: 0,
        output: Output::default(),
    };
    preprocessor.translation_unit(input);
    preprocessor.output.dependencies = preprocessor.headers.into_dependencies();
    preprocessor.output
}

struct Preprocessor<'a> {
    options: &'a Options,
    purpose: Purpose,
    interner: &'a mut Interner,
    sources: &'a mut Sources,
    diagnostics: &'a mut Diagnostics,
    macros: Macros,
    headers: headers::Headers,
    main_directory: PathBuf,
    /// The files that said `#pragma once`.
    read_once: FxHashSet<headers::Identity>,

    file: OpenFile,
    /// The files that wait for `file` to end, outermost first.
    includers: Vec<OpenFile>,
    conditionals: Vec<conditional::Conditional>,

    /// The tokens to read before the file's, last first.
    pending: Vec<Token>,
    /// The macros being replaced, each with the length of `pending` below its tokens.
    active: Vec<(MacroId, usize)>,
    /// The arguments of all the calls that are in progress.
    arguments: Vec<Token>,
    /// The spacing of a macro's name, which the next token inherits.
    carried: TokenFlags,
    /// How many arguments are being expanded, one within the other.
    argument_depth: usize,
    /// Whether a call's arguments are being read, which must end in the file where they began.
    is_collecting: bool,
    usage: limits::Usage,

    /// The stacks of `#pragma push_macro`.
    pushed_macros: FxHashMap<Symbol, Vec<Option<MacroId>>>,
    target_pragmas: target::TargetPragmas,
    /// The next value of `__COUNTER__`.
    counter: u32,
    output: Output,
}

impl Preprocessor<'_> {
    fn translation_unit(&mut self, input: Input) {
        // Code has about one token to eight bytes, and the usual headers bring some thousands.
        self.output.tokens.reserve(input.text.len() / 8 + (1 << 14));
        let main = self.open_main_file(input.path, input.text);
        self.record(Event::Jump(main.lexer.loc()));
        if !input.is_preprocessed {
            self.prelude(main.lexer.loc());
        }
        self.record(Event::Jump(main.lexer.loc()));
        self.run(main);
        if self.purpose == Purpose::Print(MacroListing::Only) {
            self.list_macros();
        }
        let end = self
            .output
            .tokens
            .last()
            .map_or(self.file.lexer.loc(), |last| last.loc);
        let end = Token::new(TokenKind::Eof, Symbol::EMPTY, self.sources.file_loc(end));
        self.output.tokens.push(end);
    }

    /// Runs all that comes before the main file.
    fn prelude(&mut self, main_file: Loc) {
        let options = &self.options.preprocessor;
        let predefined = predefined::text(self.options).into_bytes();
        let file = self.open_text("<built-in>", predefined, true);
        self.run(file);
        for option in &options.macros {
            let file = self.open_text("<command-line>", directive_for(option), false);
            self.run(file);
        }
        for path in &options.macro_files {
            self.run_forced_include(path, main_file);
        }
        self.output.tokens.clear();
        let events = &mut self.output.events;
        events.retain(|(_, event)| matches!(event, Event::Jump(_) | Event::Directive(..)));
        events.iter_mut().for_each(|(index, _)| *index = 0);
        for path in &options.forced_includes {
            self.run_forced_include(path, main_file);
        }
    }

    /// Sends all the tokens of an outermost file to the output.
    fn run(&mut self, file: OpenFile) {
        if self.output.is_truncated {
            return;
        }
        self.start_file(file);
        let dialect = self.options.dialect;
        let is_for_parser = self.purpose == Purpose::Compile;
        loop {
            let mut token = self.next();
            match token.kind {
                TokenKind::Eof => return,
                TokenKind::Identifier if is_for_parser => {
                    if let Some(keyword) = token.symbol.keyword_in(dialect) {
                        token.kind = TokenKind::Keyword(keyword);
                    }
                }
                TokenKind::Other if is_for_parser => {
                    self.report_stray(token);
                    continue;
                }
                _ => {}
            }
            if self.output.tokens.len() == limits::UNIT_TOKENS {
                let limit = limits::UNIT_TOKENS;
                let message = format!("the translation unit has more than {limit} tokens");
                return self.stop(Diagnostic::error(token.loc, message));
            }
            self.output.tokens.push(token);
        }
    }

    #[cold]
    fn report_stray(&mut self, token: Token) {
        let spelling = self.interner.bytes(token.symbol);
        let quote = spelling.iter().find(|byte| b"\"'".contains(byte));
        let message = match (quote, std::str::from_utf8(spelling)) {
            (Some(&quote), _) => format!("missing terminating {} character", char::from(quote)),
            (None, Ok(text)) if text != "\0" => {
                format!("stray '{}' in the program", text.escape_debug())
            }
            // The rest of such a file would only give more of the same.
            _ => {
                let message = format!("stray '{}' in the program", spelling.escape_ascii());
                let error = Diagnostic::error(token.loc, message);
                return self.stop(error.with_help("code must be text in UTF-8"));
            }
        };
        self.report(Diagnostic::error(token.loc, message));
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if !self.output.is_truncated {
            self.diagnostics.push(diagnostic);
        }
        if self.diagnostics.is_full() {
            self.abandon();
        }
    }

    /// Reports an error after which nothing more can be read.
    #[cold]
    fn stop(&mut self, diagnostic: Diagnostic) {
        self.report(diagnostic);
        self.abandon();
    }

    /// Empties every source of tokens, so that all readers come to an end.
    fn abandon(&mut self) {
        self.output.is_truncated = true;
        self.file = OpenFile::empty(self.options.dialect);
        self.includers.clear();
        self.conditionals.clear();
        self.pending.clear();
    }

    fn record(&mut self, event: Event) {
        if self.purpose != Purpose::Compile {
            self.output.events.push((self.output.tokens.len(), event));
        }
    }

    /// The error for a token that is not what the syntax needs.
    fn expected(&self, what: &str, found: Token) -> Diagnostic {
        let found_text = match found.kind {
            TokenKind::Eof if self.file.lexer.in_directive => "the end of the line".to_owned(),
            _ => found.describe(self.interner),
        };
        Diagnostic::error(found.loc, format!("expected {what}, found {found_text}"))
    }

    /// Appends the spellings of `tokens`, with one space wherever they had any.
    fn spell(&self, tokens: &[Token], text: &mut Vec<u8>) {
        for (index, token) in tokens.iter().enumerate() {
            if index > 0 && token.flags.contains(TokenFlags::SPACE_BEFORE) {
                text.push(b' ');
            }
            text.extend_from_slice(token.spelling(self.interner));
        }
    }
}

/// The directive that a `-D` or `-U` option stands for.
fn directive_for(option: &MacroOption) -> Vec<u8> {
    let mut directive = match option {
        MacroOption::Undefine(name) => [b"#undef ", &name[..]].concat(),
        MacroOption::Define(text) => match memchr::memchr(b'=', text) {
            Some(equals) => [b"#define ", &text[..equals], b" ", &text[equals + 1..]].concat(),
            None => [b"#define ", &text[..], b" 1"].concat(),
        },
    };
    // What follows a line break must not become code.
    directive.truncate(memchr::memchr2(b'\n', b'\r', &directive).unwrap_or(directive.len()));
    directive
}

/// The path that some bytes of a source file name.
fn path_from(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

/// `text` as a string literal.
fn quote(text: &[u8]) -> Vec<u8> {
    let mut literal = vec![b'"'];
    for &byte in text {
        match byte {
            b'"' | b'\\' => literal.extend([b'\\', byte]),
            b'\n' => literal.extend(b"\\n"),
            b'\r' => literal.extend(b"\\r"),
            _ => literal.push(byte),
        }
    }
    literal.push(b'"');
    literal
}

/// The text of a string literal, with `\"` and `\\` replaced (C17 6.10.9).
fn unquote(literal: &[u8]) -> Vec<u8> {
    let opening = memchr::memchr(b'"', literal).unwrap_or_default();
    let mut rest = literal
        .get(opening + 1..literal.len() - 1)
        .unwrap_or_default();
    let mut text = Vec::with_capacity(rest.len());
    while let [b'\\', byte @ (b'"' | b'\\'), after @ ..] | [byte, after @ ..] = rest {
        text.push(*byte);
        rest = after;
    }
    text
}
