//! Structure, union and enumeration specifiers.

use super::declarator::Naming;
use super::{PResult, Parser};
use crate::sema::{Attributes, Members, TagKind, TagUse};
use crate::source::Loc;
use crate::symbol::Keyword;
use crate::token::TokenKind;
use crate::types::TypeId;

impl Parser<'_> {
    /// `(struct | union | enum) tag? (: type)? body?`; `is_first` if no specifier precedes it.
    pub(super) fn tag_specifier(&mut self, kind: TagKind, is_first: bool) -> PResult<TypeId> {
        let mut loc = self.bump().loc;
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let mut tag = None;
        if self.at(TokenKind::Identifier) {
            let name = self.bump();
            (tag, loc) = (Some(name.symbol), name.loc);
        }
        let mut underlying = None;
        if kind == TagKind::Enum
            && self.at(TokenKind::Colon)
            && self.starts_type_name(self.peek_nth(1))
        {
            self.bump();
            underlying = Some(self.nested(|parser| parser.type_specifiers("a type"))?.ty);
        }
        let usage = match self.current.kind {
            TokenKind::LBrace => TagUse::Definition,
            _ if tag.is_none() => return Err(self.expected("a tag or '{'")),
            TokenKind::Semicolon if is_first => TagUse::Declaration,
            _ => TagUse::Reference,
        };
        let ty = self.sema.tagged_type(kind, tag, usage, loc);
        if let Some(underlying) = underlying {
            self.sema.fix_underlying_type(ty, underlying, loc);
        }
        if self.eat(TokenKind::LBrace) {
            self.nested(|parser| match kind {
                TagKind::Enum => parser.enumerators(ty, attributes, loc),
                _ => parser.members(ty, attributes, loc),
            })?;
        }
        Ok(ty)
    }

    /// The attributes after a body, of which only the GNU ones belong to the type.
    fn trailing_attributes(&mut self, attributes: &mut Attributes) -> PResult<()> {
        match self.at_keyword(Keyword::Attribute) {
            true => self.attributes(attributes),
            false => Ok(()),
        }
    }

    /// `member-declaration* }`
    fn members(&mut self, ty: TypeId, mut attributes: Attributes, loc: Loc) -> PResult<()> {
        let mut members = self.sema.begin_record(ty);
        let lengths = self.sema.pending_lengths.len();
        while !matches!(self.current.kind, TokenKind::RBrace | TokenKind::Eof) {
            self.recovering(|parser| parser.member_declaration(&mut members));
        }
        self.sema.pending_lengths.truncate(lengths);
        self.expect(TokenKind::RBrace)?;
        self.trailing_attributes(&mut attributes)?;
        self.sema.finish_record(members, &attributes, loc);
        Ok(())
    }

    /// `specifiers (declarator? (: width)?),* ;`
    fn member_declaration(&mut self, members: &mut Members) -> PResult<()> {
        while self.eat_keyword(Keyword::Extension) {}
        match self.meaning(self.current) {
            TokenKind::Semicolon => return self.semicolon(),
            TokenKind::PragmaStart => return self.pragma_outside_function(),
            TokenKind::Keyword(Keyword::StaticAssert) => return self.static_assertion(),
            _ => {}
        }
        let specifiers = self.type_specifiers("a member")?;
        if self.eat(TokenKind::Semicolon) {
            self.sema.add_anonymous_member(members, &specifiers);
            return Ok(());
        }
        loop {
            let naming = if self.at(TokenKind::Colon) {
                Naming::Abstract
            } else {
                Naming::Named
            };
            let mut declarator = self.declarator(&specifiers, naming)?;
            let has_width = self.eat(TokenKind::Colon);
            let width = has_width
                .then(|| self.conditional_expression())
                .transpose()?;
            self.attributes(&mut declarator.attributes)?;
            self.sema
                .add_member(members, &specifiers, &declarator, width);
            if !self.eat(TokenKind::Comma) {
                // gcc forgives a missing semicolon after the last member.
                return if self.at(TokenKind::RBrace) {
                    Ok(())
                } else {
                    self.semicolon()
                };
            }
        }
    }

    /// `(name (= constant-expression)? ,)+ }`, where the last comma is optional.
    fn enumerators(&mut self, ty: TypeId, mut attributes: Attributes, loc: Loc) -> PResult<()> {
        let mut enumeration = self.sema.begin_enumeration(ty);
        loop {
            let name = self.identifier()?;
            self.attributes(&mut Attributes::default())?;
            let has_value = self.eat(TokenKind::Eq);
            let value = has_value
                .then(|| self.conditional_expression())
                .transpose()?;
            self.sema
                .add_enumerator(&mut enumeration, name.symbol, value, name.loc);
            let has_comma = self.eat(TokenKind::Comma);
            if self.eat(TokenKind::RBrace) {
                break;
            } else if !has_comma {
                return Err(self.expected("',' or '}'"));
            }
        }
        self.trailing_attributes(&mut attributes)?;
        self.sema.finish_enumeration(enumeration, &attributes, loc);
        Ok(())
    }
}
