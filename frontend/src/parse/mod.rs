//! A recursive-descent parser for C, which has [`Sema`] check and build each construct as it ends.
//!
//! Each function is named for the rule that it reads. A syntax error is reported once and unwinds,
//! as [`Reported`], to the nearest statement, member or declaration, where parsing resumes.

mod asm;
mod attribute;
mod declaration;
mod declarator;
mod directives;
mod expression;
mod initializer;
mod optimize;
mod pragma;
mod primary;
mod recovery;
mod specifier;
mod statement;
mod tagged;
mod target;
mod words;

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ast::Unit;
use crate::diagnostic::{Checked, Diagnostics};
use crate::options::{Options, Standard};
use crate::sema::limits::{MAX_LIST_ITEMS, MAX_NESTING, MAX_OPERATOR_CHAIN};
use crate::sema::{Attribute, Sema};
use crate::source::{Loc, Sources};
use crate::symbol::{Interner, Keyword, Symbol};
use crate::target::Target;
use crate::token::{Token, TokenKind};
use crate::{openacc, openmp};

pub use crate::diagnostic::Reported;

pub type PResult<T> = Checked<T>;

/// Parses and checks a translation unit. The result can be lowered only if no error was reported.
pub fn parse(
    mut tokens: Vec<Token>,
    names: &mut Interner,
    sources: &Sources,
    options: &Options,
    target: Target,
    diagnostics: &mut Diagnostics,
) -> Unit {
    openmp::attributes_to_pragmas(&mut tokens, names, options, diagnostics);
    let mut parser = Parser {
        sema: Sema::new(names, sources, options, target, diagnostics),
        omp: openmp::Checker::default(),
        acc: openacc::Checker::default(),
        tokens,
        is_in_excerpt: false,
        position: 0,
        current: Token::new(TokenKind::Eof, Symbol::EMPTY, Loc::NONE),
        nesting: 0,
        chain: 0,
        has_given_up: false,
        attribute_names: FxHashMap::default(),
    };
    parser.seek(0);
    parser.translation_unit();
    parser.sema.unit
}

pub struct Parser<'a> {
    pub sema: Sema<'a>,
    pub omp: openmp::Checker,
    pub acc: openacc::Checker,
    /// They end with an `Eof`, which the cursor never passes.
    tokens: Vec<Token>,
    /// Whether they are those of [`Self::with_tokens`].
    is_in_excerpt: bool,
    position: usize,
    /// The token at `position`.
    current: Token,
    nesting: u32,
    /// A bound on how many operators lie on one path through what has been read at this depth.
    chain: u32,
    /// The end of the file or a limit has been reported, so any other error would follow from it.
    has_given_up: bool,
    /// System headers repeat a few attributes thousands of times.
    attribute_names: FxHashMap<Symbol, Option<Attribute>>,
}

impl Parser<'_> {
    fn translation_unit(&mut self) {
        while !self.at(TokenKind::Eof) && !self.must_stop() {
            self.chain = 0;
            self.external_declaration();
        }
        if !self.must_stop() {
            self.finish_directives();
            self.sema.finish();
        }
    }

    #[inline]
    pub fn peek(&self) -> Token {
        self.current
    }

    #[inline]
    pub fn peek_nth(&self, n: usize) -> Token {
        let token = self.tokens.get(self.position + n).or(self.tokens.last());
        token.copied().unwrap_or(self.current)
    }

    pub fn position(&self) -> usize {
        self.position
    }

    #[inline]
    pub fn seek(&mut self, position: usize) {
        self.position = position.min(self.tokens.len().saturating_sub(1));
        self.current = self.peek_nth(0);
    }

    #[inline]
    pub fn bump(&mut self) -> Token {
        let token = self.current;
        if let Some(&next) = self.tokens.get(self.position + 1) {
            self.position += 1;
            self.current = next;
        }
        token
    }

    #[inline]
    pub fn at(&self, kind: TokenKind) -> bool {
        self.current.kind == kind
    }

    #[inline]
    pub fn eat(&mut self, kind: TokenKind) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    pub fn at_keyword(&self, keyword: Keyword) -> bool {
        self.at(TokenKind::Keyword(keyword))
    }

    pub fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.eat(TokenKind::Keyword(keyword))
    }

    #[inline]
    pub fn expect(&mut self, kind: TokenKind) -> PResult<Token> {
        if self.at(kind) {
            Ok(self.bump())
        } else {
            Err(self.expected(&kind.describe()))
        }
    }

    pub fn identifier(&mut self) -> PResult<Token> {
        self.expect(TokenKind::Identifier)
    }

    /// The kind of a token. From `gnu99` on, a keyword that C23 added counts as one unless the
    /// program has declared that name.
    #[inline]
    fn meaning(&self, token: Token) -> TokenKind {
        match (token.kind, token.symbol.keyword()) {
            (TokenKind::Identifier, Some(keyword))
                if self.sema.options.dialect.gnu
                    && self.sema.is_at_least(Standard::C99)
                    && self.sema.lookup(token.symbol).is_none() =>
            {
                TokenKind::Keyword(keyword)
            }
            (kind, _) => kind,
        }
    }

    pub fn tokens(&self, range: Range<usize>) -> &[Token] {
        &self.tokens[range]
    }

    /// Parses from other tokens, and then comes back to the cursor.
    pub fn with_tokens<T>(
        &mut self,
        mut tokens: Vec<Token>,
        parse: impl FnOnce(&mut Self) -> T,
    ) -> T {
        tokens.push(Token::new(TokenKind::Eof, Symbol::EMPTY, self.current.loc));
        let outer = std::mem::replace(&mut self.tokens, tokens);
        let was_in_excerpt = std::mem::replace(&mut self.is_in_excerpt, true);
        let position = self.position;
        self.seek(0);
        let parsed = parse(self);
        (self.tokens, self.is_in_excerpt) = (outer, was_in_excerpt);
        self.seek(position);
        parsed
    }

    /// `( inside )`
    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> PResult<T>) -> PResult<T> {
        self.expect(TokenKind::LParen)?;
        let parsed = inside(self)?;
        self.expect(TokenKind::RParen)?;
        Ok(parsed)
    }

    /// Parses something one level deeper. Every recursion of the parser passes through here.
    #[inline]
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> PResult<T>) -> PResult<T> {
        if self.nesting >= MAX_NESTING {
            return Err(self.give_up(format!("this is nested more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let outer = std::mem::take(&mut self.chain);
        let parsed = parse(self);
        self.chain = self.chain.max(outer);
        self.nesting -= 1;
        parsed
    }

    /// Takes an operator that makes the tree deeper, although the parser does not recurse for it.
    #[inline]
    fn chained_operator(&mut self) -> PResult<Loc> {
        self.chain += 1;
        if self.chain > MAX_OPERATOR_CHAIN {
            let message = format!("more than {MAX_OPERATOR_CHAIN} operators follow one another");
            return Err(self.give_up(message));
        }
        Ok(self.bump().loc)
    }

    /// Takes the comma that continues a list of limited length, which has `count` items so far.
    #[inline]
    fn list_continues(&mut self, count: usize) -> PResult<bool> {
        if count >= MAX_LIST_ITEMS && self.at(TokenKind::Comma) {
            return Err(self.give_up(format!("this list has more than {MAX_LIST_ITEMS} items")));
        }
        Ok(self.eat(TokenKind::Comma))
    }

    /// Parses something in a scope of its own.
    pub fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.sema.scope();
        self.sema.push_scope();
        let parsed = parse(self);
        self.sema.pop_scopes_within(outer);
        parsed
    }

    /// Parses an operand that is never evaluated.
    fn unevaluated<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.unevaluated_if(true, parse)
    }

    #[inline]
    fn unevaluated_if<T>(&mut self, is_dead: bool, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.sema.unevaluated += u32::from(is_dead);
        let parsed = parse(self);
        self.sema.unevaluated -= u32::from(is_dead);
        parsed
    }
}
