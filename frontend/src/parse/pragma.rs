//! The pragmas that reach the parser. Those of OpenMP and OpenACC are handed on.

use super::{PResult, Parser, optimize, target};
use crate::ast::StmtId;
use crate::symbol::Symbol;
use crate::token::{Token, TokenKind};

impl Parser<'_> {
    /// A pragma at file scope or among members.
    pub(super) fn pragma_outside_function(&mut self) -> PResult<()> {
        self.bump();
        match self.bump() {
            Token {
                symbol: Symbol::OMP,
                ..
            } => self.nested(Self::omp_declaration),
            Token {
                symbol: Symbol::ACC,
                ..
            } => self.nested(Self::acc_declaration),
            word => self.plain_pragma(word),
        }
    }

    /// A pragma where a statement may stand, and the statement if it is a directive.
    pub(super) fn pragma_in_function(&mut self, in_compound: bool) -> PResult<Option<StmtId>> {
        self.bump();
        match self.bump() {
            Token {
                symbol: Symbol::OMP,
                ..
            } => self.omp_statement(in_compound).map(Some),
            Token {
                symbol: Symbol::ACC,
                ..
            } => self.acc_statement(in_compound).map(Some),
            word => self.plain_pragma(word).map(|()| None),
        }
    }

    fn plain_pragma(&mut self, word: Token) -> PResult<()> {
        match self.sema.names.bytes(word.symbol) {
            b"pack" => self.parenthesized(Self::pack)?,
            b"weak" => {
                let name = self.identifier()?;
                let is_alias = self.eat(TokenKind::Eq);
                let target = is_alias.then(|| self.identifier()).transpose()?;
                (self.sema.pragmas.weak).push((name.symbol, target.map(|it| it.symbol), name.loc));
            }
            b"redefine_extname" => {
                let names = (self.identifier()?.symbol, self.identifier()?.symbol);
                self.sema.pragmas.renamed.push(names);
            }
            b"forkcc" => {
                self.identifier()?;
                self.sema.pragmas.has_intrinsics = true;
            }
            b"STDC" => optimize::standard_pragma(self)?,
            _ => self.gcc_pragma()?,
        }
        self.expect(TokenKind::PragmaEnd).map(drop)
    }

    fn eat_spelling(&mut self, spelling: &[u8]) -> bool {
        self.sema.names.bytes(self.current.symbol) == spelling && self.eat(TokenKind::Identifier)
    }

    /// `n?`, `push (, name)? (, n)?` or `pop (, name)?`
    fn pack(&mut self) -> PResult<()> {
        let loc = self.current.loc;
        let is_push = self.eat_spelling(b"push");
        if !is_push && !self.eat_spelling(b"pop") {
            let is_reset = self.at(TokenKind::RParen);
            self.sema.pragmas.pack = if is_reset {
                None
            } else {
                self.pack_alignment()?
            };
            return Ok(());
        }
        let mut name = None;
        if self.peek_nth(1).kind == TokenKind::Identifier && self.eat(TokenKind::Comma) {
            name = Some(self.bump().symbol);
        }
        if is_push {
            self.sema.pragmas.push_pack(name);
        } else if !self.sema.pragmas.pop_pack(name) {
            self.sema
                .warn("pragmas", loc, "'#pragma pack(pop)' has no 'push' to match");
        }
        if self.eat(TokenKind::Comma) {
            self.sema.pragmas.pack = self.pack_alignment()?;
        }
        Ok(())
    }

    fn pack_alignment(&mut self) -> PResult<Option<u32>> {
        let loc = self.current.loc;
        match self.small_constant()? {
            None | Some(0) => Ok(None),
            Some(align @ (1 | 2 | 4 | 8 | 16)) => Ok(Some(align.into())),
            Some(_) => Err(self.fail(loc, "'#pragma pack' takes 1, 2, 4, 8 or 16")),
        }
    }

    /// What follows `#pragma GCC`.
    fn gcc_pragma(&mut self) -> PResult<()> {
        let name = self.identifier()?;
        let pragmas = &mut self.sema.pragmas;
        match self.sema.names.bytes(name.symbol) {
            b"push_options" => pragmas
                .pushed_options
                .push((pragmas.optimize, pragmas.target)),
            b"pop_options" => match pragmas.pushed_options.pop() {
                Some(pushed) => (pragmas.optimize, pragmas.target) = pushed,
                None => {
                    let message = "'#pragma GCC pop_options' has no 'push_options' to match";
                    self.sema.warn("pragmas", name.loc, message);
                }
            },
            b"reset_options" => (pragmas.optimize, pragmas.target) = Default::default(),
            b"target" => {
                let so_far = pragmas.target;
                let arguments = |parser: &mut Self| target::arguments(parser, so_far);
                self.sema.pragmas.target = match self.at(TokenKind::LParen) {
                    true => self.parenthesized(arguments)?,
                    false => arguments(self)?,
                };
            }
            b"optimize" => {
                if self.sema.current_function().is_some() {
                    let message = "'#pragma GCC optimize' applies only to later functions";
                    self.sema.warn("pragmas", name.loc, message);
                }
                let changes = match self.at(TokenKind::LParen) {
                    true => self.parenthesized(optimize::options)?,
                    false => optimize::options(self)?,
                };
                self.sema.pragmas.optimize = self.sema.pragmas.optimize.then(changes);
            }
            _ => self.visibility_pragma()?,
        }
        Ok(())
    }

    /// `push ( name ) | pop`
    fn visibility_pragma(&mut self) -> PResult<()> {
        if self.eat_spelling(b"pop") {
            self.sema.pragmas.visibility.pop();
        } else if self.eat_spelling(b"push") {
            let visibility = self.parenthesized(|parser| {
                let name = parser.current.spelling(parser.sema.names).to_vec();
                let visibility = parser.visibility(&name, parser.current.loc)?;
                parser.bump();
                Ok(visibility)
            })?;
            self.sema.pragmas.visibility.push(visibility);
        } else {
            return Err(self.expected("'push' or 'pop'"));
        }
        Ok(())
    }
}
