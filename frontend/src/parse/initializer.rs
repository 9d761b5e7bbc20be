//! Initialisers and their designators.

use super::{PResult, Parser};
use crate::ast::VarId;
use crate::sema::{Cursor, Initialization, Subobject};
use crate::token::TokenKind;

impl Parser<'_> {
    /// `assignment-expression` or `{ initializer-list }`
    pub fn initializer(&mut self, var: VarId) -> PResult<()> {
        if !self.at(TokenKind::LBrace) {
            let value = self.assignment_expression()?;
            self.sema.initialize_with(var, value);
            return Ok(());
        }
        let mut init = self.sema.begin_initializer(var);
        let whole = init.whole();
        let parsed = self.braced_initializer(&mut init, whole);
        self.sema.finish_initializer(init);
        parsed
    }

    /// `{ (designation? initializer ,)* }`, where the last comma is optional.
    fn braced_initializer(&mut self, init: &mut Initialization, object: Subobject) -> PResult<()> {
        self.bump();
        let mut cursor = Cursor::new(object, &self.sema.unit.types);
        while !self.eat(TokenKind::RBrace) {
            let (first, loc) = (init.position(), self.current.loc);
            let is_designated = self.designation(&mut cursor)?;
            if self.at(TokenKind::LBrace) {
                let inner = self.sema.open_braces(init, &cursor, self.current.loc);
                self.nested(|parser| parser.braced_initializer(init, inner))?;
            } else {
                let value = self.assignment_expression()?;
                self.sema
                    .initialize_next(init, &mut cursor, is_designated, value);
            }
            self.sema.finish_element(init, &mut cursor, first, loc);
            if !self.eat(TokenKind::Comma) && !self.at(TokenKind::RBrace) {
                return Err(self.expected("',' or '}'"));
            }
        }
        self.sema.close_braces(init, &cursor);
        Ok(())
    }

    /// `(. name | [ index ] | [ first ... last ])+ =`, if there is one. Old GNU C also has `name :`
    /// and `[ index ]` alone.
    fn designation(&mut self, cursor: &mut Cursor) -> PResult<bool> {
        if self.at(TokenKind::Identifier) && self.peek_nth(1).kind == TokenKind::Colon {
            let name = self.bump();
            self.bump();
            self.sema
                .designate_member(cursor, true, name.symbol, name.loc);
            return Ok(true);
        }
        let (mut count, mut has_member) = (0, false);
        loop {
            if self.eat(TokenKind::Dot) {
                let name = self.identifier()?;
                self.sema
                    .designate_member(cursor, count == 0, name.symbol, name.loc);
                has_member = true;
            } else if self.eat(TokenKind::LBracket) {
                let (first, last) = self.constant_range()?;
                self.expect(TokenKind::RBracket)?;
                self.sema
                    .designate_elements(cursor, count == 0, first, last);
            } else {
                break;
            }
            count += 1;
        }
        if count > 0 && !self.eat(TokenKind::Eq) && (has_member || count > 1) {
            return Err(self.expected("'='"));
        }
        Ok(count > 0)
    }
}
