//! The shapes of preprocessing tokens (C17 6.4), in text that has no line splices.

use crate::options::{Dialect, Standard};
use crate::token::TokenKind;

/// What some text starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lexeme {
    Punctuator(TokenKind),
    Digraph(TokenKind),
    /// A token that is known by its spelling.
    Spelled(TokenKind),
    /// An identifier with a `\u` or `\U` escape.
    EscapedIdentifier,
    /// The two characters that open a comment.
    LineComment,
    BlockComment,
}

/// Whether a byte is an ASCII character that an identifier may hold.
pub static IS_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

/// The longest lexeme at the start of `text`, and its length. `text` is not empty.
#[inline(always)]
pub fn scan(text: &[u8], dialect: Dialect) -> (Lexeme, usize) {
    use TokenKind::*;
    let at = |index: usize| text.get(index).copied().unwrap_or(0);
    let (kind, length) = match (text[0], at(1)) {
        (b'0'..=b'9', _) | (b'.', b'0'..=b'9') => return number(text, dialect),
        (b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', _) => return word(text, dialect),
        (b'"' | b'\'', _) => return literal(text, 0),
        (b'(', _) => (LParen, 1),
        (b')', _) => (RParen, 1),
        (b'[', _) => (LBracket, 1),
        (b']', _) => (RBracket, 1),
        (b'{', _) => (LBrace, 1),
        (b'}', _) => (RBrace, 1),
        (b',', _) => (Comma, 1),
        (b';', _) => (Semicolon, 1),
        (b'?', _) => (Question, 1),
        (b'~', _) => (Tilde, 1),
        (b'.', b'.') if at(2) == b'.' => (Ellipsis, 3),
        (b'.', _) => (Dot, 1),
        (b'-', b'>') => (Arrow, 2),
        (b'-', b'-') => (MinusMinus, 2),
        (b'-', b'=') => (MinusEq, 2),
        (b'-', _) => (Minus, 1),
        (b'+', b'+') => (PlusPlus, 2),
        (b'+', b'=') => (PlusEq, 2),
        (b'+', _) => (Plus, 1),
        (b'&', b'&') => (AmpAmp, 2),
        (b'&', b'=') => (AmpEq, 2),
        (b'&', _) => (Amp, 1),
        (b'|', b'|') => (PipePipe, 2),
        (b'|', b'=') => (PipeEq, 2),
        (b'|', _) => (Pipe, 1),
        (b'*', b'=') => (StarEq, 2),
        (b'*', _) => (Star, 1),
        (b'/', b'/') if opens_line_comment(at(2), dialect) => return (Lexeme::LineComment, 2),
        (b'/', b'*') => return (Lexeme::BlockComment, 2),
        (b'/', b'=') => (SlashEq, 2),
        (b'/', _) => (Slash, 1),
        (b'%', b':') if text[2..].starts_with(b"%:") => return (Lexeme::Digraph(HashHash), 4),
        (b'%', b':') => return (Lexeme::Digraph(Hash), 2),
        (b'%', b'>') => return (Lexeme::Digraph(RBrace), 2),
        (b'%', b'=') => (PercentEq, 2),
        (b'%', _) => (Percent, 1),
        (b'<', b'<') if at(2) == b'=' => (ShlEq, 3),
        (b'<', b'<') => (Shl, 2),
        (b'<', b'=') => (Le, 2),
        (b'<', b':') => return (Lexeme::Digraph(LBracket), 2),
        (b'<', b'%') => return (Lexeme::Digraph(LBrace), 2),
        (b'<', _) => (Lt, 1),
        (b'>', b'>') if at(2) == b'=' => (ShrEq, 3),
        (b'>', b'>') => (Shr, 2),
        (b'>', b'=') => (Ge, 2),
        (b'>', _) => (Gt, 1),
        (b'=', b'=') => (EqEq, 2),
        (b'=', _) => (Eq, 1),
        (b'!', b'=') => (Ne, 2),
        (b'!', _) => (Bang, 1),
        (b'^', b'=') => (CaretEq, 2),
        (b'^', _) => (Caret, 1),
        (b':', b'>') => return (Lexeme::Digraph(RBracket), 2),
        (b':', _) => (Colon, 1),
        (b'#', b'#') => (HashHash, 2),
        (b'#', _) => (Hash, 1),
        _ => return unusual(text),
    };
    (Lexeme::Punctuator(kind), length)
}

/// Whether `//` before the byte `next` opens a comment. Strict C89 has no such comments, but only
/// `a //* comment */ b` means something else there.
#[inline]
pub fn opens_line_comment(next: u8, dialect: Dialect) -> bool {
    next != b'*' || dialect.gnu || dialect.standard > Standard::C89
}

/// The number of ASCII identifier characters at the start of `text`.
#[inline(always)]
pub fn ascii_word_length(text: &[u8]) -> usize {
    let end = text.iter().position(|&byte| !IS_WORD[usize::from(byte)]);
    end.unwrap_or(text.len())
}

/// An identifier, or a literal with a prefix.
#[inline(always)]
fn word(text: &[u8], dialect: Dialect) -> (Lexeme, usize) {
    let length = ascii_word_length(text);
    match text.get(length) {
        Some(&quote @ (b'"' | b'\'')) if is_prefix(&text[..length], quote, dialect) => {
            literal(text, length)
        }
        Some(b'\\' | 0x80..) => extended_identifier(text, length),
        _ => (Lexeme::Spelled(TokenKind::Identifier), length),
    }
}

fn is_prefix(word: &[u8], quote: u8, dialect: Dialect) -> bool {
    match word {
        b"L" => true,
        b"u8" if quote == b'\'' => dialect.standard >= Standard::C23,
        b"u" | b"U" | b"u8" => dialect.gnu || dialect.standard >= Standard::C11,
        _ => false,
    }
}

/// An identifier that may go on, at `length`, with characters beyond ASCII.
#[cold]
fn extended_identifier(text: &[u8], mut length: usize) -> (Lexeme, usize) {
    let mut lexeme = Lexeme::Spelled(TokenKind::Identifier);
    while let Some((character, size)) = extended_character(&text[length..]) {
        if !unicode_ident::is_xid_continue(character) {
            break;
        }
        if text[length] == b'\\' {
            lexeme = Lexeme::EscapedIdentifier;
        }
        length += size;
        length += ascii_word_length(&text[length..]);
    }
    (lexeme, length)
}

/// The character beyond ASCII that `text` starts with, in UTF-8 or as an escape, and its length.
fn extended_character(text: &[u8]) -> Option<(char, usize)> {
    let (character, length) = match text {
        [b'\\', letter @ (b'u' | b'U'), digits @ ..] => {
            let digits = digits.get(..if *letter == b'u' { 4 } else { 8 })?;
            let add = |code: u32, &digit: &u8| Some(code << 4 | char::from(digit).to_digit(16)?);
            let code = digits.iter().try_fold(0, add)?;
            (char::from_u32(code)?, 2 + digits.len())
        }
        _ => {
            let chunk = text[..text.len().min(4)].utf8_chunks().next()?;
            let character = chunk.valid().chars().next()?;
            (character, character.len_utf8())
        }
    };
    (!character.is_ascii()).then_some((character, length))
}

/// The UTF-8 spelling of a [`Lexeme::EscapedIdentifier`].
pub fn unescape_identifier(mut text: &[u8]) -> String {
    let mut name = String::new();
    while let Some(&byte) = text.first() {
        let (character, length) = extended_character(text).unwrap_or((char::from(byte), 1));
        name.push(character);
        text = &text[length..];
    }
    name
}

#[cold]
fn unusual(text: &[u8]) -> (Lexeme, usize) {
    match extended_character(text) {
        Some((character, _)) if unicode_ident::is_xid_start(character) => {
            extended_identifier(text, 0)
        }
        Some((_, length)) => (Lexeme::Spelled(TokenKind::Other), length),
        None => (Lexeme::Spelled(TokenKind::Other), 1),
    }
}

fn number(text: &[u8], dialect: Dialect) -> (Lexeme, usize) {
    let mut length = 1;
    loop {
        length += ascii_word_length(&text[length..]);
        length += match text[length - 1..] {
            [_, b'.', ..] | [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 1,
            [_, b'\'', next, ..]
                if dialect.standard >= Standard::C23 && IS_WORD[usize::from(next)] =>
            {
                2
            }
            _ => return (Lexeme::Spelled(TokenKind::Number), length),
        };
    }
}

/// A literal whose opening quote is at `start`. One that its line ends takes the whole line.
fn literal(text: &[u8], start: usize) -> (Lexeme, usize) {
    let quote = text[start];
    let mut length = start + 1;
    loop {
        length += match text[length..] {
            [] | [b'\n' | b'\r', ..] => return (Lexeme::Spelled(TokenKind::Other), length),
            [b'\\', next, ..] if next != b'\n' && next != b'\r' => 2,
            [b'"', ..] if quote == b'"' => return (Lexeme::Spelled(TokenKind::String), length + 1),
            [b'\'', ..] if quote == b'\'' => return (Lexeme::Spelled(TokenKind::Char), length + 1),
            _ => 1,
        };
    }
}
