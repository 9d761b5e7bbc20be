//! Tokens, as the lexer makes them and the parser reads them.

use std::borrow::Cow;

use bitflags::bitflags;

use crate::source::Loc;
use crate::symbol::{Interner, Keyword, Symbol};

/// One token. The preprocessor's output ends with a single [`TokenKind::Eof`].
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub flags: TokenFlags,
    /// The spelling of a name, keyword or literal; a literal's includes its prefix and quotes.
    pub symbol: Symbol,
    pub loc: Loc,
}

const _: () = assert!(size_of::<Token>() == 12);

bitflags! {
    /// What the preprocessor must remember about a token besides its spelling.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct TokenFlags: u8 {
        /// White space or a comment precedes it.
        const SPACE_BEFORE = 1;
        /// It is the first of its line.
        const LINE_START = 1 << 1;
        /// It names a macro that was being expanded when it was seen, so it is never replaced.
        const NO_EXPAND = 1 << 2;
        /// It was spelled as a digraph, such as `<%`.
        const DIGRAPH = 1 << 3;
    }
}

macro_rules! token_kinds {
    ($($punctuator:ident = $spelling:literal,)*) => {
        /// The class of a token.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum TokenKind {
            Identifier,
            /// An identifier that the dialect reserves. Only the preprocessor's output has these.
            Keyword(Keyword),
            /// A preprocessing number, which need not be a valid constant.
            Number,
            /// A character constant, with escapes not yet interpreted.
            Char,
            /// A string literal, with escapes not yet interpreted and neighbours not yet joined.
            String,
            /// Opens a pragma for the parser; the next token is its first word, such as `omp`.
            PragmaStart,
            PragmaEnd,
            /// A stray character or an unterminated literal. The parser never sees one.
            Other,
            Eof,
            $($punctuator,)*
        }

        impl TokenKind {
            /// The spelling of a punctuator.
            pub fn punctuator(self) -> Option<&'static str> {
                match self {
                    $(Self::$punctuator => Some($spelling),)*
                    _ => None,
                }
            }
        }
    };
}

token_kinds! {
    LParen = "(",
    RParen = ")",
    LBracket = "[",
    RBracket = "]",
    LBrace = "{",
    RBrace = "}",
    Dot = ".",
    Arrow = "->",
    PlusPlus = "++",
    MinusMinus = "--",
    Amp = "&",
    Star = "*",
    Plus = "+",
    Minus = "-",
    Tilde = "~",
    Bang = "!",
    Slash = "/",
    Percent = "%",
    Shl = "<<",
    Shr = ">>",
    Lt = "<",
    Gt = ">",
    Le = "<=",
    Ge = ">=",
    EqEq = "==",
    Ne = "!=",
    Caret = "^",
    Pipe = "|",
    AmpAmp = "&&",
    PipePipe = "||",
    Question = "?",
    Colon = ":",
    Semicolon = ";",
    Ellipsis = "...",
    Eq = "=",
    StarEq = "*=",
    SlashEq = "/=",
    PercentEq = "%=",
    PlusEq = "+=",
    MinusEq = "-=",
    ShlEq = "<<=",
    ShrEq = ">>=",
    AmpEq = "&=",
    CaretEq = "^=",
    PipeEq = "|=",
    Comma = ",",
    Hash = "#",
    HashHash = "##",
}

impl TokenKind {
    /// How a message names a token of this kind, as in "expected ';'".
    pub fn describe(self) -> Cow<'static, str> {
        match self {
            Self::Identifier => "an identifier".into(),
            Self::Keyword(keyword) => format!("'{}'", keyword.spelling()).into(),
            Self::Number => "a number".into(),
            Self::Char => "a character constant".into(),
            Self::String => "a string literal".into(),
            Self::PragmaStart => "'#pragma'".into(),
            Self::PragmaEnd => "the end of the pragma".into(),
            Self::Eof => "the end of the file".into(),
            _ => match self.punctuator() {
                Some(spelling) => format!("'{spelling}'").into(),
                None => "a stray character".into(),
            },
        }
    }
}

impl Token {
    pub fn new(kind: TokenKind, symbol: Symbol, loc: Loc) -> Self {
        Self {
            kind,
            flags: TokenFlags::empty(),
            symbol,
            loc,
        }
    }

    /// The spelling of an identifier or keyword: pragmas and attributes treat both as words.
    pub fn word(self) -> Option<Symbol> {
        matches!(self.kind, TokenKind::Identifier | TokenKind::Keyword(_)).then_some(self.symbol)
    }

    /// The token as it was written.
    pub fn spelling(self, interner: &Interner) -> &[u8] {
        match self.kind.punctuator() {
            Some(spelling) if !self.flags.contains(TokenFlags::DIGRAPH) => spelling.as_bytes(),
            _ => interner.bytes(self.symbol),
        }
    }

    /// How a message names this token, as in "found 'x'".
    pub fn describe(self, interner: &Interner) -> String {
        match self.spelling(interner) {
            [] => self.kind.describe().into_owned(),
            spelling => format!("'{}'", String::from_utf8_lossy(spelling)),
        }
    }
}
