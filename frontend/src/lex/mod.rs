//! Turns the bytes of a file into preprocessing tokens (translation phases 1 to 3).
//!
//! Tokens are scanned in place, as if there were no line splices. Only a token that turns out to
//! touch a backslash is scanned again, from a copy without them.

mod scan;
mod skip;

use std::sync::Arc;

use self::scan::{Lexeme, scan};
use crate::options::{Dialect, Standard};
use crate::source::{Loc, Text};
use crate::symbol::{Interner, Symbol};
use crate::token::{Token, TokenFlags, TokenKind};

/// A position in a file, from which tokens are read.
pub struct Lexer {
    text: Arc<Text>,
    /// The location of the file's first byte.
    base: Loc,
    position: usize,
    dialect: Dialect,
    /// The flags of the next token, so far.
    flags: TokenFlags,
    /// While this is set, the end of the line reads as [`TokenKind::Eof`].
    pub in_directive: bool,
    /// The start of a comment that ran to the end of the file.
    pub unterminated_comment: Option<Loc>,
}

impl Lexer {
    pub fn new(text: Arc<Text>, base: Loc, dialect: Dialect) -> Self {
        Self {
            text,
            base,
            position: 0,
            dialect,
            flags: TokenFlags::LINE_START,
            in_directive: false,
            unterminated_comment: None,
        }
    }

    /// A lexer for the rest of the directive that goes on at `offset`.
    pub fn for_directive(text: Arc<Text>, base: Loc, offset: usize, dialect: Dialect) -> Self {
        Self {
            position: offset,
            flags: TokenFlags::empty(),
            in_directive: true,
            ..Self::new(text, base, dialect)
        }
    }

    /// The location of the next byte.
    pub fn loc(&self) -> Loc {
        self.base.offset(self.position)
    }

    pub fn next(&mut self, interner: &mut Interner) -> Token {
        loop {
            let found = self.skip_white_space();
            let (start, loc) = (self.position, self.loc());
            if !found {
                return Token::new(TokenKind::Eof, Symbol::EMPTY, loc);
            }
            let text = &self.text.bytes()[start..];
            let (mut lexeme, mut length) = scan(text, self.dialect);
            let mut spelling = &text[..length];
            let copy;
            if may_be_spliced(lexeme, &text[length..]) {
                (lexeme, length, copy) = scan_spliced(text, self.dialect);
                spelling = &copy;
            }
            self.position += length;
            if let Some(mut token) = make_token(lexeme, spelling, loc, interner) {
                token.flags |= std::mem::take(&mut self.flags);
                return token;
            }
            self.skip_comment(lexeme, loc);
        }
    }

    /// Moves to the next byte that is no white space; false if there is none to read.
    #[inline(always)]
    fn skip_white_space(&mut self) -> bool {
        let text = self.text.bytes();
        let (mut position, mut flags) = (self.position, self.flags);
        let found = loop {
            match text.get(position) {
                Some(&byte) if byte > b' ' && byte != b'\\' => break true,
                Some(&byte) if skip::is_blank(byte) => flags |= TokenFlags::SPACE_BEFORE,
                Some(b'\n' | b'\r') if self.in_directive => break false,
                Some(b'\n' | b'\r') => flags |= TokenFlags::SPACE_BEFORE | TokenFlags::LINE_START,
                Some(_) => match skip::splice_length(&text[position..]) {
                    Some(length) => position += length - 1,
                    None => break true,
                },
                None => break false,
            }
            position += 1;
        };
        (self.position, self.flags) = (position, flags);
        found
    }

    /// Passes the rest of the comment that was opened at `opening`.
    fn skip_comment(&mut self, kind: Lexeme, opening: Loc) {
        let text = self.text.bytes();
        self.flags |= TokenFlags::SPACE_BEFORE;
        self.position = if kind == Lexeme::LineComment {
            skip::line_end(text, self.position)
        } else {
            skip::block_comment_end(text, self.position).unwrap_or_else(|| {
                self.unterminated_comment = Some(opening);
                text.len()
            })
        };
    }

    /// At a slash, passes the comment that it opens, if any.
    fn skip_any_comment(&mut self) -> bool {
        let text = self.text.bytes();
        let second = skip::after_splices(text, self.position + 1);
        let third = text.get(second + 1).copied().unwrap_or_default();
        let kind = match text.get(second) {
            Some(b'/') if scan::opens_line_comment(third, self.dialect) => Lexeme::LineComment,
            Some(b'*') => Lexeme::BlockComment,
            _ => return false,
        };
        let opening = self.loc();
        self.position = second + 1;
        self.skip_comment(kind, opening);
        true
    }

    /// Moves to the next token and returns its first byte.
    pub fn peek_byte(&mut self) -> Option<u8> {
        while self.skip_white_space() {
            let byte = self.text.bytes()[self.position];
            if byte != b'/' || !self.skip_any_comment() {
                return Some(byte);
            }
        }
        None
    }

    /// Moves to the end of the logical line.
    pub fn skip_line(&mut self) {
        loop {
            let text = self.text.bytes();
            self.position = skip::next_special(text, self.position);
            let rest = &text[self.position..];
            let length = match rest.first() {
                None | Some(b'\n' | b'\r') => return,
                Some(b'\\') => skip::splice_length(rest).unwrap_or(1),
                Some(b'/') => usize::from(!self.skip_any_comment()),
                Some(b'\'') if self.at_digit_separator() => 1,
                Some(_) => match scan(rest, self.dialect) {
                    (Lexeme::Spelled(TokenKind::Other), _) => scan_spliced(rest, self.dialect).1,
                    (_, length) => length,
                },
            };
            self.position += length;
        }
    }

    fn at_digit_separator(&self) -> bool {
        let is_in_word = |byte: &&u8| scan::IS_WORD[usize::from(**byte)];
        let before = self.text.bytes()[..self.position].iter().rev();
        self.dialect.standard >= Standard::C23
            && (before.take_while(is_in_word).last()).is_some_and(|first| first.is_ascii_hexdigit())
    }

    /// Leaves the current directive, and moves to the start of the next line.
    pub fn finish_directive(&mut self) {
        self.skip_line();
        self.in_directive = false;
        self.flags = TokenFlags::LINE_START | TokenFlags::SPACE_BEFORE;
        self.position += match self.text.bytes()[self.position..] {
            [] => 0,
            [b'\r', b'\n', ..] => 2,
            _ => 1,
        };
    }

    /// From the start of a line, passes the `#` of the next directive; false if there is none.
    pub fn skip_to_directive(&mut self, interner: &mut Interner) -> bool {
        while let Some(byte) = self.peek_byte() {
            if matches!(byte, b'#' | b'%') && self.next(interner).kind == TokenKind::Hash {
                self.in_directive = true;
                return true;
            }
            self.skip_line();
        }
        false
    }

    /// Reads `<name>` or `"name"`, in which comments and escapes mean nothing, with its delimiters.
    pub fn header_name(&mut self) -> Option<Vec<u8>> {
        let close = match self.peek_byte()? {
            b'<' => b'>',
            b'"' => b'"',
            _ => return None,
        };
        let text = self.text.bytes();
        let mut name = Vec::with_capacity(64);
        let mut position = self.position;
        while name.len() < 2 || name.last() != Some(&close) {
            position = skip::after_splices(text, position);
            name.push(*text.get(position).filter(|byte| !b"\n\r".contains(byte))?);
            position += 1;
        }
        self.position = position;
        self.flags = TokenFlags::empty();
        Some(name)
    }
}

/// Whether a splice may hide part of a lexeme, after which comes `rest`.
#[inline(always)]
fn may_be_spliced(lexeme: Lexeme, rest: &[u8]) -> bool {
    match (lexeme, rest) {
        (_, [b'\\', ..]) | (Lexeme::Spelled(TokenKind::Other), _) => true,
        // Scanning these looks two bytes ahead.
        (
            Lexeme::Punctuator(TokenKind::Dot)
            | Lexeme::Digraph(TokenKind::Hash)
            | Lexeme::Spelled(TokenKind::Number),
            [_, b'\\', ..],
        ) => true,
        _ => false,
    }
}

/// Scans the start of `text` through its splices: the lexeme, its length there, and its spelling.
#[cold]
fn scan_spliced(text: &[u8], dialect: Dialect) -> (Lexeme, usize, Vec<u8>) {
    /// No lexeme depends on more bytes after its end than a `\U` escape has.
    const LOOKAHEAD: usize = 10;
    let positions = || {
        let next = |&position: &usize| Some(skip::after_splices(text, position + 1));
        let before_end = move |position: &usize| *position < text.len();
        std::iter::successors(Some(0), move |position| next(position).filter(before_end))
    };
    // The copy grows until it is long enough, since the logical line may be huge.
    let mut window = 4 * LOOKAHEAD;
    loop {
        let mut copy: Vec<u8> = positions().take(window).map(|at| text[at]).collect();
        let (lexeme, length) = scan(&copy, dialect);
        if copy.len() < window || length + LOOKAHEAD <= window {
            copy.truncate(length);
            let end = positions().nth(length - 1).map_or(text.len(), |at| at + 1);
            return (lexeme, end, copy);
        }
        window *= 2;
    }
}

/// The token for a lexeme that is not a comment.
#[inline(always)]
fn make_token(lexeme: Lexeme, spelling: &[u8], loc: Loc, interner: &mut Interner) -> Option<Token> {
    Some(match lexeme {
        Lexeme::Punctuator(kind) => Token::new(kind, Symbol::EMPTY, loc),
        Lexeme::Spelled(kind) => Token::new(kind, interner.intern(spelling), loc),
        Lexeme::Digraph(kind) => Token {
            flags: TokenFlags::DIGRAPH,
            ..Token::new(kind, interner.intern(spelling), loc)
        },
        Lexeme::EscapedIdentifier => {
            let name = interner.intern(scan::unescape_identifier(spelling));
            Token::new(TokenKind::Identifier, name, loc)
        }
        Lexeme::LineComment | Lexeme::BlockComment => return None,
    })
}

/// The token that `text` spells, if it spells exactly one.
pub fn single_token(
    text: &[u8],
    loc: Loc,
    dialect: Dialect,
    interner: &mut Interner,
) -> Option<Token> {
    if first_token_length(text, dialect) != text.len() || text.is_empty() {
        return None;
    }
    make_token(scan(text, dialect).0, text, loc, interner)
}

/// The length of the token, or the opening of a comment, that `text` starts with.
pub fn first_token_length(text: &[u8], dialect: Dialect) -> usize {
    if text.is_empty() {
        return 0;
    }
    scan(text, dialect).1
}

/// Replaces each trigraph, such as `??=`, with the character that it stands for.
pub fn replace_trigraphs(text: Vec<u8>) -> Vec<u8> {
    let mut replaced = Vec::new();
    let mut copied = 0;
    for start in memchr::memchr_iter(b'?', &text) {
        if let [_, b'?', last, ..] = text[start..]
            && let Some(index) = memchr::memchr(last, b"=(/)'<!>-")
        {
            replaced.extend_from_slice(&text[copied..start]);
            replaced.push(b"#[\\]^{|}~"[index]);
            copied = start + 3;
        }
    }
    if copied == 0 {
        return text;
    }
    replaced.extend_from_slice(&text[copied..]);
    replaced
}
