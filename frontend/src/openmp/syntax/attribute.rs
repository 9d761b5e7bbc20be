//! Directives that are spelled as attributes: `omp::directive(...)` and `omp::sequence(...)`.
//!
//! Each becomes a pragma in front of its attribute list, so the parser knows only one spelling.

use crate::diagnostic::Diagnostics;
use crate::options::Options;
use crate::source::Loc;
use crate::symbol::{Interner, Symbol};
use crate::token::{Token, TokenKind};

/// How deeply `sequence` may nest.
const DEEPEST_SEQUENCE: usize = 64;

pub fn attributes_to_pragmas(
    tokens: &mut Vec<Token>,
    names: &mut Interner,
    options: &Options,
    diagnostics: &mut Diagnostics,
) {
    if !(options.openmp || options.openmp_simd) || !tokens.windows(2).any(opens_attributes) {
        return;
    }
    let mut rewriter = Rewriter {
        omp: names.intern("omp"),
        names,
        diagnostics,
        output: Vec::with_capacity(tokens.len()),
    };
    let mut rest = &tokens[..];
    while let Some(&first) = rest.first() {
        if opens_attributes(rest) {
            rest = rewriter.specifier(rest);
        } else {
            rewriter.output.push(first);
            rest = &rest[1..];
        }
    }
    *tokens = rewriter.output;
}

fn opens_attributes(tokens: &[Token]) -> bool {
    matches!(tokens, [a, b, ..] if a.kind == TokenKind::LBracket && b.kind == a.kind)
}

/// The runs of tokens between the commas of a list, and what follows from its closing bracket on.
fn split_list(tokens: &[Token]) -> (Vec<&[Token]>, &[Token]) {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0usize);
    let mut end = tokens.len();
    for (position, token) in tokens.iter().enumerate() {
        match token.kind {
            TokenKind::LParen | TokenKind::LBracket | TokenKind::LBrace => depth += 1,
            TokenKind::RParen | TokenKind::RBracket | TokenKind::RBrace if depth > 0 => depth -= 1,
            TokenKind::RParen | TokenKind::RBracket | TokenKind::RBrace | TokenKind::Eof => {
                end = position;
                break;
            }
            TokenKind::Comma if depth == 0 => {
                items.push(&tokens[start..position]);
                start = position + 1;
            }
            _ => {}
        }
    }
    items.push(&tokens[start..end]);
    (items, &tokens[end..])
}

struct Rewriter<'a> {
    omp: Symbol,
    names: &'a Interner,
    diagnostics: &'a mut Diagnostics,
    output: Vec<Token>,
}

impl Rewriter<'_> {
    /// Rewrites the `[[...]]` that `tokens` start with, and returns what follows it.
    fn specifier<'t>(&mut self, tokens: &'t [Token]) -> &'t [Token] {
        let (attributes, rest) = split_list(&tokens[2..]);
        let is_closed =
            matches!(rest, [a, b, ..] if a.kind == TokenKind::RBracket && b.kind == a.kind);
        if !is_closed || attributes.iter().all(|it| self.unprefixed(it).is_none()) {
            self.output.extend(&tokens[..tokens.len() - rest.len()]);
            return rest;
        }
        let mut others = Vec::new();
        for attribute in attributes {
            match self.unprefixed(attribute) {
                Some(ours) => self.attribute(ours, attribute[0].loc, 0),
                None => others.push(attribute),
            }
        }
        for attribute in others {
            self.output
                .extend([&tokens[..2], attribute, &rest[..2]].concat());
        }
        &rest[2..]
    }

    /// What follows `omp::`.
    fn unprefixed<'t>(&self, attribute: &'t [Token]) -> Option<&'t [Token]> {
        let [prefix, first, second, rest @ ..] = attribute else {
            return None;
        };
        let is_ours = matches!(self.names.bytes(prefix.word()?), b"omp" | b"__omp__");
        (is_ours && [first.kind, second.kind] == [TokenKind::Colon; 2]).then_some(rest)
    }

    fn attribute(&mut self, tokens: &[Token], loc: Loc, depth: usize) {
        if let [name, open, inner @ .., close] = tokens
            && (open.kind, close.kind) == (TokenKind::LParen, TokenKind::RParen)
        {
            match name.word().map(|word| self.names.bytes(word)) {
                Some(b"directive" | b"__directive__") => return self.pragma(inner, loc, close.loc),
                Some(b"sequence" | b"__sequence__") if depth < DEEPEST_SEQUENCE => {
                    for part in split_list(inner).0 {
                        let loc = part.first().map_or(loc, |first| first.loc);
                        self.attribute(self.unprefixed(part).unwrap_or(part), loc, depth + 1);
                    }
                    return;
                }
                _ => {}
            }
        }
        let message = "an OpenMP attribute must be 'omp::directive(...)' or 'omp::sequence(...)'";
        self.diagnostics.error(loc, message);
    }

    fn pragma(&mut self, directive: &[Token], start: Loc, end: Loc) {
        self.output.extend([
            Token::new(TokenKind::PragmaStart, Symbol::EMPTY, start),
            Token::new(TokenKind::Identifier, self.omp, start),
        ]);
        self.output.extend(directive);
        (self.output).push(Token::new(TokenKind::PragmaEnd, Symbol::EMPTY, end));
    }
}
