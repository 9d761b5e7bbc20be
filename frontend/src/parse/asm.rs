//! The three uses of `asm`: statements, names for the linker, and assembly at file scope.

use super::{PResult, Parser};
use crate::ast::{AsmStatement, StmtKind};
use crate::sema::{AsmOperand, Attributes};
use crate::source::Loc;
use crate::symbol::Keyword;
use crate::token::TokenKind;

impl Parser<'_> {
    /// `qualifier* ( template : outputs : inputs : clobbers : labels )`
    pub(super) fn asm_statement(&mut self, loc: Loc) -> PResult<StmtKind> {
        while [Keyword::Volatile, Keyword::Inline, Keyword::Goto]
            .iter()
            .any(|&it| self.eat_keyword(it))
        {}
        self.parenthesized(|parser| {
            let statement = AsmStatement {
                template: parser.string_literal()?,
                is_basic: parser.at(TokenKind::RParen),
                outputs: parser.asm_section(Self::asm_operand)?,
                inputs: parser.asm_section(Self::asm_operand)?,
                clobbers: parser.asm_section(Self::asm_word)?,
                labels: parser.asm_section(|it| it.identifier().map(|it| (it.symbol, it.loc)))?,
            };
            Ok(parser.sema.asm_statement(statement, loc))
        })
    }

    /// `(: (item (, item)*)?)?`
    fn asm_section<T>(&mut self, item: fn(&mut Self) -> PResult<T>) -> PResult<Vec<T>> {
        let mut items = Vec::new();
        if self.eat(TokenKind::Colon) && !self.at(TokenKind::Colon) && !self.at(TokenKind::RParen) {
            items.push(item(self)?);
            while self.list_continues(items.len())? {
                items.push(item(self)?);
            }
        }
        Ok(items)
    }

    /// `([ name ])? constraint ( expression )`
    fn asm_operand(&mut self) -> PResult<AsmOperand> {
        let mut name = None;
        if self.eat(TokenKind::LBracket) {
            name = Some(self.identifier()?.symbol);
            self.expect(TokenKind::RBracket)?;
        }
        Ok(AsmOperand {
            name,
            constraint: self.asm_word()?,
            expr: self.parenthesized(Self::expression)?,
        })
    }

    /// A constraint or a clobber.
    fn asm_word(&mut self) -> PResult<String> {
        Ok(String::from_utf8_lossy(&self.string_literal()?).into_owned())
    }

    /// `asm ( name )` after a declarator, if there is one.
    pub(super) fn asm_label(&mut self, attributes: &mut Attributes) -> PResult<()> {
        if self.eat_keyword(Keyword::Asm) {
            attributes.symbol.asm_name = Some(self.parenthesized(Self::linker_name)?);
        }
        Ok(())
    }

    /// `asm ( text ) ;`
    pub(super) fn file_scope_asm(&mut self) -> PResult<()> {
        let loc = self.bump().loc;
        let text = self.parenthesized(Self::string_literal)?;
        if !text.trim_ascii().is_empty() {
            self.sema.unit.assembly.at_file_scope.push((text, loc));
        }
        self.semicolon()
    }
}
