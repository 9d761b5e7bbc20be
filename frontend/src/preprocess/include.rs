//! `#include`, and the stack of open files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::headers::{Found, HeaderId};
use super::{Event, Preprocessor, Result, limits, path_from, precompiled};
use crate::diagnostic::Diagnostic;
use crate::lex::Lexer;
use crate::options::Dialect;
use crate::source::{Loc, Sources, Text};
use crate::token::TokenKind;

/// A file that is being read.
pub struct OpenFile {
    pub lexer: Lexer,
    pub header: Option<HeaderId>,
    next_directory: Option<usize>,
    pub is_system: bool,
    /// Whether a line marker has called part of it a system header.
    pub has_line_markers: bool,
    pub first_token: Loc,
    /// How many conditionals were open when it was entered.
    pub outer_conditionals: usize,
}

impl OpenFile {
    pub fn empty(dialect: Dialect) -> Self {
        Self::new(Lexer::new(Text::new(&[][..]), Loc::NONE, dialect), false)
    }

    fn new(lexer: Lexer, is_system: bool) -> Self {
        Self {
            first_token: lexer.loc(),
            lexer,
            header: None,
            next_directory: None,
            is_system,
            has_line_markers: false,
            outer_conditionals: 0,
        }
    }
}

/// The operand of `#include`.
pub struct HeaderName {
    path: PathBuf,
    is_quoted: bool,
    loc: Loc,
}

impl Preprocessor<'_> {
    /// Gives `text` its locations, or stops if there are none left.
    pub(super) fn open(
        &mut self,
        name: Arc<str>,
        text: Arc<Text>,
        at: Loc,
        is_system: bool,
    ) -> OpenFile {
        let dialect = self.options.dialect;
        match self.sources.add_file(name, text.clone(), at, is_system) {
            Some(base) => OpenFile::new(Lexer::new(text, base, dialect), is_system),
            None => {
                let limit = Sources::MAX_TEXT >> 20;
                let message = format!("the translation unit has more than {limit} MiB of text");
                self.stop(Diagnostic::error(at, message));
                OpenFile::empty(dialect)
            }
        }
    }

    pub(super) fn open_text(&mut self, name: &str, text: Vec<u8>, is_system: bool) -> OpenFile {
        self.open(name.into(), Text::new(text), Loc::NONE, is_system)
    }

    pub(super) fn open_main_file(&mut self, path: &Path, contents: Vec<u8>) -> OpenFile {
        let text = self.headers.prepare(contents);
        self.open(path.to_string_lossy().into(), text, Loc::NONE, false)
    }

    /// Makes `file` the current file, and returns the one that was.
    pub(super) fn start_file(&mut self, mut file: OpenFile) -> OpenFile {
        self.output.warning_pragmas.resume_at(file.lexer.loc());
        file.lexer.peek_byte();
        file.first_token = file.lexer.loc();
        file.outer_conditionals = self.conditionals.len();
        std::mem::replace(&mut self.file, file)
    }

    /// At the end of the current file, goes back to its includer; false if there is none.
    #[inline(never)]
    pub(super) fn finish_file(&mut self) -> bool {
        if let Some(loc) = self.file.lexer.unterminated_comment.take() {
            self.stop(Diagnostic::error(loc, "unterminated comment"));
        }
        if let Some(open) = self.conditionals.get(self.file.outer_conditionals) {
            self.stop(Diagnostic::error(open.loc, "'#if' without '#endif'"));
        }
        let Some(includer) = self.includers.pop() else {
            return false;
        };
        self.file = includer;
        self.output.warning_pragmas.resume_at(self.file.lexer.loc());
        self.record(Event::Return(self.file.lexer.loc()));
        true
    }

    pub(super) fn include(&mut self, is_next: bool) -> Result {
        let name = self.header_name()?;
        self.expect_end_of_directive();
        self.finish_directive();
        if self.includers.len() == limits::INCLUDE_DEPTH {
            let message = format!("includes nest more than {} deep", limits::INCLUDE_DEPTH);
            self.stop(Diagnostic::error(name.loc, message));
            return Ok(());
        }
        let found = self.find_header(&name, is_next);
        if let Some(file) = self.open_header(&name, found) {
            self.record(Event::Enter(file.lexer.loc()));
            let includer = self.start_file(file);
            self.includers.push(includer);
        }
        Ok(())
    }

    /// Runs the file of `-include` or `-imacros`, which is first looked for where forkcc runs.
    pub(super) fn run_forced_include(&mut self, path: &Path, main_file: Loc) {
        let name = HeaderName {
            path: path.to_owned(),
            is_quoted: true,
            loc: Loc::NONE,
        };
        let mut found = self.find_beside(Path::new(""), false, &name);
        if matches!(found, Ok(None)) {
            let path = path.with_added_extension(precompiled::EXTENSION);
            found = self.headers.search(&path, 0, true);
        }
        if let Some(file) = self.open_header(&name, found) {
            self.record(Event::Enter(file.lexer.loc()));
            self.run(file);
            self.record(Event::Return(main_file));
        }
    }

    /// Opens the result of a search, unless that would give no tokens.
    fn open_header(
        &mut self,
        name: &HeaderName,
        found: std::io::Result<Option<Found>>,
    ) -> Option<OpenFile> {
        let shown = name.path.display();
        let found = match found {
            Ok(Some(found)) => found,
            Ok(None) if self.options.preprocessor.allow_missing_headers => {
                self.headers
                    .depend_on_path(name.path.clone(), self.file.is_system);
                return None;
            }
            Ok(None) => {
                self.stop(missing_header(name));
                return None;
            }
            Err(error) => {
                let message = format!("cannot read '{shown}': {error}");
                self.stop(Diagnostic::error(name.loc, message));
                return None;
            }
        };
        let is_system = found.is_system || (self.file.is_system && name.loc != Loc::NONE);
        self.headers.depend_on(Found { is_system, ..found });
        let header = &self.headers[found.id];
        if header
            .guard
            .is_some_and(|guard| self.macros.get(guard).is_some())
            || header
                .identity
                .is_some_and(|identity| self.read_once.contains(&identity))
        {
            return None;
        }
        self.usage.inclusions += 1;
        if self.usage.inclusions > limits::INCLUSIONS {
            let message = format!("more than {} files are included", limits::INCLUSIONS);
            self.stop(Diagnostic::error(name.loc, message));
            return None;
        }
        let at = self.sources.file_loc(name.loc);
        let file = self.open(header.name.clone(), header.text.clone(), at, is_system);
        Some(OpenFile {
            header: Some(found.id),
            next_directory: found.next_directory,
            ..file
        })
    }

    pub(super) fn has_header(&mut self, name: &HeaderName, is_next: bool) -> bool {
        matches!(self.find_header(name, is_next), Ok(Some(_)))
    }

    fn find_header(&mut self, name: &HeaderName, is_next: bool) -> std::io::Result<Option<Found>> {
        if name.path.is_relative() {
            match self.file.next_directory.filter(|_| is_next) {
                Some(first) => return self.headers.search(&name.path, first, true),
                None if !name.is_quoted || (is_next && self.file.header.is_some()) => {
                    return self.headers.search(&name.path, 0, name.is_quoted);
                }
                None => {}
            }
        }
        let includer = self
            .file
            .header
            .and_then(|id| self.headers[id].path.parent());
        let directory = includer.unwrap_or(&self.main_directory).to_owned();
        self.find_beside(&directory, self.file.is_system, name)
    }

    /// Looks in `directory`, then along the whole search path.
    fn find_beside(
        &mut self,
        directory: &Path,
        is_system: bool,
        name: &HeaderName,
    ) -> std::io::Result<Option<Found>> {
        match self.headers.load(directory.join(&name.path))? {
            Some(id) => Ok(Some(Found {
                id,
                next_directory: None,
                is_system,
            })),
            None => self.headers.search(&name.path, 0, true),
        }
    }

    /// Reads `<name>` or `"name"`, written out or made by macros.
    pub(super) fn header_name(&mut self) -> Result<HeaderName> {
        let mut written = None;
        if self.pending.is_empty() && self.file.lexer.peek_byte().is_some() {
            let loc = self.file.lexer.loc();
            written = self.file.lexer.header_name().map(|text| (text, loc));
        }
        let (text, loc) = written.map_or_else(|| self.computed_header_name(), Ok)?;
        match &text[..] {
            [open, name @ .., _] if !name.is_empty() => Ok(HeaderName {
                path: path_from(name),
                is_quoted: *open == b'"',
                loc,
            }),
            _ => Err(Diagnostic::error(loc, "the name of the header is empty")),
        }
    }

    fn computed_header_name(&mut self) -> Result<(Vec<u8>, Loc)> {
        let first = self.next();
        let mut tokens = vec![first];
        match first.spelling(self.interner) {
            [b'"', ..] if first.kind == TokenKind::String => {}
            b"<" => {
                while tokens.last().is_some_and(|last| last.kind != TokenKind::Gt) {
                    let token = self.next();
                    if matches!(token.kind, TokenKind::Eof | TokenKind::PragmaEnd) {
                        self.unread_end(token);
                        return Err(self.expected("'>'", token));
                    }
                    self.spend(token.spelling(self.interner).len(), token.loc);
                    tokens.push(token);
                }
            }
            _ => {
                self.unread_end(first);
                return Err(self.expected("\"name\" or <name> of a header", first));
            }
        }
        let mut text = Vec::new();
        self.spell(&tokens, &mut text);
        Ok((text, first.loc))
    }
}

fn missing_header(name: &HeaderName) -> Diagnostic {
    let shown = name.path.to_string_lossy();
    let error = Diagnostic::error(name.loc, format!("cannot find the header '{shown}'"));
    match &*shown {
        name if name.ends_with("intrin.h") || name == "arm_neon.h" || name == "cpuid.h" => {
            error.with_help("only x86-64 has intrinsics, up to AVX2; try plain loops or 'omp simd'")
        }
        "stdio.h" | "stdlib.h" | "string.h" | "math.h" => {
            error.with_help("the C library's headers are in the package libc6-dev")
        }
        _ => error,
    }
}
