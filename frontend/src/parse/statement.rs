//! Statements and blocks.

use super::{PResult, Parser};
use crate::ast::{Arm, ExprId, StmtId, StmtKind};
use crate::sema::{Attributes, Marks};
use crate::source::Loc;
use crate::symbol::Keyword;
use crate::token::TokenKind;

impl Parser<'_> {
    /// The items of a block, up to and including its closing brace, whose location it returns.
    pub(super) fn block_items(&mut self, items: &mut Vec<StmtId>) -> PResult<Loc> {
        while !matches!(self.current.kind, TokenKind::RBrace | TokenKind::Eof) {
            self.block_item(items);
        }
        Ok(self.expect(TokenKind::RBrace)?.loc)
    }

    /// A label, a declaration or a statement, which may add any number of items. After an error, it
    /// moves on to the next.
    pub fn block_item(&mut self, items: &mut Vec<StmtId>) {
        self.recovering(|parser| parser.try_block_item(items));
    }

    fn try_block_item(&mut self, items: &mut Vec<StmtId>) -> PResult<()> {
        while self.eat_keyword(Keyword::Extension) {}
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        if self.at(TokenKind::PragmaStart) {
            items.extend(self.nested(|parser| parser.pragma_in_function(true))?);
        } else if let Some(label) = self.label()? {
            items.push(label);
        } else if self.eat_keyword(Keyword::Label) {
            self.local_labels()?;
        } else if self.at_declaration() {
            self.declaration(attributes, items)?;
        } else if !self.eat(TokenKind::Semicolon) {
            items.push(self.nested(Self::unlabeled_statement)?);
        }
        Ok(())
    }

    /// `name (, name)* ;` after `__label__`.
    fn local_labels(&mut self) -> PResult<()> {
        loop {
            let name = self.identifier()?;
            self.sema.declare_local_label(name.symbol, name.loc);
            if !self.eat(TokenKind::Comma) {
                return self.semicolon();
            }
        }
    }

    /// `name :`, `case value :`, `case low ... high :` or `default :`, if there is one.
    fn label(&mut self) -> PResult<Option<StmtId>> {
        let token = self.current;
        let label = match token.kind {
            TokenKind::Identifier if self.peek_nth(1).kind == TokenKind::Colon => {
                self.seek(self.position + 2);
                let mut attributes = Attributes::default();
                if self.at_keyword(Keyword::Attribute) {
                    self.attributes(&mut attributes)?;
                }
                let is_unused = attributes.marks.contains(Marks::UNUSED);
                return Ok(Some(self.sema.label(token.symbol, is_unused, token.loc)));
            }
            TokenKind::Keyword(Keyword::Case) => {
                self.bump();
                let (low, high) = self.constant_range()?;
                self.sema.case(low, high, token.loc)
            }
            TokenKind::Keyword(Keyword::Default) => {
                self.bump();
                self.sema.default_label(token.loc)
            }
            _ => return Ok(None),
        };
        self.expect(TokenKind::Colon)?;
        Ok(Some(label))
    }

    /// `constant-expression (... constant-expression)?`
    pub(super) fn constant_range(&mut self) -> PResult<(ExprId, Option<ExprId>)> {
        let first = self.conditional_expression()?;
        let is_range = self.eat(TokenKind::Ellipsis);
        Ok((
            first,
            is_range
                .then(|| self.conditional_expression())
                .transpose()?,
        ))
    }

    /// A statement that is a part of another, with its labels.
    pub fn statement(&mut self) -> PResult<StmtId> {
        self.nested(|parser| {
            let loc = parser.current.loc;
            let mut items = Vec::new();
            let statement = loop {
                parser.attributes(&mut Attributes::default())?;
                if parser.at(TokenKind::PragmaStart) {
                    if let Some(directive) = parser.pragma_in_function(false)? {
                        break directive;
                    }
                } else if let Some(label) = parser.label()? {
                    items.push(label);
                } else {
                    break parser.unlabeled_statement()?;
                }
            };
            if items.is_empty() {
                return Ok(statement);
            }
            items.push(statement);
            Ok(parser.sema.block(items, loc, loc))
        })
    }

    /// A statement in a scope of its own.
    pub fn structured_block(&mut self) -> PResult<StmtId> {
        self.scoped(Self::statement)
    }

    fn unlabeled_statement(&mut self) -> PResult<StmtId> {
        let loc = self.current.loc;
        let kind = match self.current.kind {
            TokenKind::LBrace => {
                self.bump();
                let mut items = Vec::new();
                let end = self.scoped(|parser| parser.block_items(&mut items))?;
                return Ok(self.sema.block(items, loc, end));
            }
            TokenKind::Semicolon => {
                self.bump();
                StmtKind::Empty
            }
            TokenKind::Keyword(
                keyword @ (Keyword::If
                | Keyword::Switch
                | Keyword::While
                | Keyword::Do
                | Keyword::For),
            ) => {
                self.bump();
                self.scoped(|parser| match keyword {
                    Keyword::If => parser.if_statement(),
                    Keyword::Switch => parser.switch_statement(),
                    Keyword::While => parser.while_statement(),
                    Keyword::Do => parser.do_statement(),
                    _ => parser.for_statement(),
                })?
            }
            _ => {
                let kind = self.simple_statement(loc)?;
                self.semicolon()?;
                kind
            }
        };
        Ok(self.sema.stmt(kind, loc))
    }

    /// A statement that ends with a semicolon, without it.
    fn simple_statement(&mut self, loc: Loc) -> PResult<StmtKind> {
        if self.eat_keyword(Keyword::Return) {
            let has_value = !self.at(TokenKind::Semicolon);
            let value = has_value.then(|| self.expression()).transpose()?;
            Ok(self.sema.return_statement(value, loc))
        } else if self.eat_keyword(Keyword::Break) {
            Ok(self.sema.break_statement(loc))
        } else if self.eat_keyword(Keyword::Continue) {
            Ok(self.sema.continue_statement(loc))
        } else if self.eat_keyword(Keyword::Goto) {
            if self.eat(TokenKind::Star) {
                let target = self.expression()?;
                return Ok(self.sema.computed_goto(target, loc));
            }
            let label = self.identifier()?;
            Ok(self.sema.goto(label.symbol, loc))
        } else if self.eat_keyword(Keyword::Asm) {
            self.asm_statement(loc)
        } else if self.at_keyword(Keyword::Else) {
            Err(self.fail(loc, "'else' without an 'if' before it"))
        } else if self.at_type_name() {
            Err(self.fail(loc, "a declaration cannot stand here: put braces around it"))
        } else {
            let expr = self.expression()?;
            Ok(StmtKind::Expr(self.sema.value(expr)))
        }
    }

    /// `( expression )`, to be tested.
    fn parenthesized_condition(&mut self) -> PResult<ExprId> {
        let expr = self.parenthesized(Self::expression)?;
        Ok(self.sema.condition(expr))
    }

    /// `( expression ) statement (else if ( expression ) statement)* (else statement)?`
    fn if_statement(&mut self) -> PResult<StmtKind> {
        let mut arms = Vec::with_capacity(1);
        let otherwise = loop {
            let condition = self.parenthesized_condition()?;
            let body = self.structured_block()?;
            arms.push(Arm { condition, body });
            if !self.eat_keyword(Keyword::Else) {
                break None;
            }
            if !self.eat_keyword(Keyword::If) {
                break Some(self.structured_block()?);
            }
        };
        let arms = arms.into();
        Ok(StmtKind::If { arms, otherwise })
    }

    /// `( expression ) statement`
    fn switch_statement(&mut self) -> PResult<StmtKind> {
        let value = self.parenthesized(Self::expression)?;
        self.sema.begin_switch(value);
        let body = self.structured_block()?;
        Ok(self.sema.finish_switch(body))
    }

    fn loop_body(&mut self) -> PResult<StmtId> {
        let checkpoint = self.sema.checkpoint();
        self.sema.begin_loop();
        let body = self.statement();
        self.sema.rewind(checkpoint);
        body
    }

    /// `( expression ) statement`
    fn while_statement(&mut self) -> PResult<StmtKind> {
        let condition = self.parenthesized_condition()?;
        let body = self.loop_body()?;
        Ok(StmtKind::While { condition, body })
    }

    /// `statement while ( expression ) ;`
    fn do_statement(&mut self) -> PResult<StmtKind> {
        let body = self.loop_body()?;
        self.expect(TokenKind::Keyword(Keyword::While))?;
        let condition = self.parenthesized_condition()?;
        self.semicolon()?;
        Ok(StmtKind::DoWhile { body, condition })
    }

    /// `( (declaration | expression? ;) expression? ; expression? ) statement`
    fn for_statement(&mut self) -> PResult<StmtKind> {
        self.expect(TokenKind::LParen)?;
        while self.eat_keyword(Keyword::Extension) {}
        let mut init = Vec::new();
        if self.at_declaration() || self.at_standard_attribute() {
            self.declaration(Attributes::default(), &mut init)?;
        } else {
            let loc = self.current.loc;
            let first = self.value_before(TokenKind::Semicolon)?;
            init.extend(first.map(|first| self.sema.stmt(StmtKind::Expr(first), loc)));
        }
        let condition = self.value_before(TokenKind::Semicolon)?;
        let condition = condition.map(|condition| self.sema.condition(condition));
        let step = self.value_before(TokenKind::RParen)?;
        Ok(StmtKind::For {
            init: init.into(),
            condition,
            step,
            body: self.loop_body()?,
        })
    }

    /// `expression? end`
    fn value_before(&mut self, end: TokenKind) -> PResult<Option<ExprId>> {
        if self.eat(end) {
            return Ok(None);
        }
        let expr = self.expression()?;
        self.expect(end)?;
        Ok(Some(self.sema.value(expr)))
    }
}
