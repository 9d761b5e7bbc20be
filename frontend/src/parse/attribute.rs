//! `__attribute__((...))` and `[[...]]`.

use super::{PResult, Parser, optimize, target};
use crate::ast::FunctionFlags;
use crate::options::Visibility;
use crate::options::{TLS_MODELS, tls_model};
use crate::rules::{RuleChanges, Rules};
use crate::sema::{Attribute, Attributes, Format, Marks};
use crate::source::Loc;
use crate::symbol::{Keyword, Symbol};
use crate::target::Target;
use crate::token::{Token, TokenKind};

impl Parser<'_> {
    #[inline]
    pub(super) fn at_standard_attribute(&self) -> bool {
        self.at(TokenKind::LBracket) && self.peek_nth(1).kind == TokenKind::LBracket
    }

    /// Any number of attributes, in either syntax.
    #[inline]
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> PResult<()> {
        loop {
            if self.at_keyword(Keyword::Attribute) {
                self.gnu_attributes(attributes)?;
            } else if self.at_standard_attribute() {
                self.standard_attributes(attributes)?;
            } else {
                return Ok(());
            }
        }
    }

    /// `__attribute__ (( attribute? (, attribute?)* ))`
    fn gnu_attributes(&mut self, attributes: &mut Attributes) -> PResult<()> {
        self.bump();
        self.expect(TokenKind::LParen)?;
        self.expect(TokenKind::LParen)?;
        loop {
            if self.current.word().is_some() {
                self.attribute(attributes)?;
            }
            if !self.eat(TokenKind::Comma) {
                self.expect(TokenKind::RParen)?;
                return self.expect(TokenKind::RParen).map(drop);
            }
        }
    }

    /// `[[ (prefix ::)? attribute, ... ]]`
    fn standard_attributes(&mut self, attributes: &mut Attributes) -> PResult<()> {
        self.seek(self.position + 2);
        loop {
            if self.current.word().is_some() {
                let is_prefixed = [1, 2]
                    .iter()
                    .all(|&n| self.peek_nth(n).kind == TokenKind::Colon);
                let prefix = is_prefixed.then_some(self.current.symbol);
                self.seek(self.position + if is_prefixed { 3 } else { 0 });
                let options = self.sema.options;
                match prefix.map(|prefix| self.sema.names.bytes(prefix)) {
                    _ if self.current.word().is_none() => return Err(self.expected("an attribute")),
                    None | Some(b"gnu" | b"__gnu__") => self.attribute(attributes)?,
                    Some(b"omp" | b"__omp__") if options.openmp || options.openmp_simd => {
                        return Err(self.fail(
                            self.current.loc,
                            "an OpenMP attribute must begin a statement or declaration",
                        ));
                    }
                    Some(_) => {
                        let name = self.bump();
                        self.unknown_attribute(name);
                    }
                }
            }
            if !self.eat(TokenKind::Comma) {
                self.expect(TokenKind::RBracket)?;
                return self.expect(TokenKind::RBracket).map(drop);
            }
        }
    }

    fn skip_attribute_arguments(&mut self) {
        if self.at(TokenKind::LParen) {
            self.seek(self.position + self.distance_past_brackets(0));
        }
    }

    fn unknown_attribute(&mut self, name: Token) {
        let message = format!(
            "ignoring the unknown attribute {}",
            self.sema.quote(name.symbol)
        );
        self.sema.warn("attributes", name.loc, message);
        self.skip_attribute_arguments();
    }

    /// `name (( arguments ))?`
    fn attribute(&mut self, attributes: &mut Attributes) -> PResult<()> {
        let name = self.bump();
        let names = &*self.sema.names;
        let entry = self.attribute_names.entry(name.symbol);
        let Some(attribute) = *entry.or_insert_with(|| Attribute::named(&names.name(name.symbol)))
        else {
            self.unknown_attribute(name);
            return Ok(());
        };
        if self.at(TokenKind::LParen) && self.peek_nth(1).kind == TokenKind::RParen {
            self.skip_attribute_arguments();
        }
        let is_bare = !self.at(TokenKind::LParen);
        match attribute {
            Attribute::Hint => {}
            // It only names the function that frees the result, which may well alias something.
            Attribute::Function(FunctionFlags::MALLOC) if !is_bare => {}
            Attribute::Mark(marks) => attributes.marks |= marks,
            Attribute::Function(flags) => attributes.function |= flags,
            Attribute::StackProtector(is_on) => attributes.symbol.is_stack_protected = Some(is_on),
            Attribute::NoSanitize(Some(checks)) => {
                attributes.rules = attributes.rules.then(RuleChanges::turn(checks, false));
            }
            Attribute::Unoptimised => {
                let unoptimised = RuleChanges::turn(Rules::UNOPTIMISED, true);
                attributes.rules = attributes.rules.then(unoptimised);
            }
            Attribute::Unheeded => {
                let message = format!(
                    "the attribute {} has no effect",
                    self.sema.quote(name.symbol)
                );
                self.sema.warn("attributes", name.loc, message);
            }
            Attribute::Refused => {
                let message = format!(
                    "the attribute {} is not supported",
                    self.sema.quote(name.symbol)
                );
                self.fail(name.loc, message);
            }
            Attribute::Aligned if is_bare => {
                attributes.align = attributes.align.max(Some(Target::MAX_ALIGN as u32));
            }
            Attribute::Simd if is_bare => attributes.simd = Some(None),
            Attribute::Constructor if is_bare => attributes.constructor = Some(u16::MAX),
            Attribute::Destructor if is_bare => attributes.destructor = Some(u16::MAX),
            Attribute::WeakReference if is_bare => attributes.marks |= Marks::WEAK_REFERENCE,
            _ => {
                return self
                    .parenthesized(|parser| parser.attribute_arguments(attribute, attributes));
            }
        }
        self.skip_attribute_arguments();
        Ok(())
    }

    fn attribute_arguments(
        &mut self,
        attribute: Attribute,
        attributes: &mut Attributes,
    ) -> PResult<()> {
        match attribute {
            Attribute::Aligned => {
                let value = self.conditional_expression()?;
                attributes.align = attributes.align.max(self.sema.alignment(value));
            }
            Attribute::VectorSize => {
                let value = self.conditional_expression()?;
                attributes.vector_size = self.sema.vector_size(value);
            }
            Attribute::Constructor => attributes.constructor = self.small_constant()?,
            Attribute::Destructor => attributes.destructor = self.small_constant()?,
            Attribute::Mode => attributes.mode = Some(self.identifier()?.symbol),
            Attribute::Section => attributes.symbol.section = Some(self.linker_name()?),
            Attribute::Alias => attributes.symbol.alias = Some(self.linker_name()?),
            Attribute::WeakReference => {
                attributes.marks |= Marks::WEAK_REFERENCE;
                attributes.symbol.alias = Some(self.linker_name()?);
            }
            Attribute::Visibility => {
                let (loc, name) = (self.current.loc, self.string_literal()?);
                attributes.symbol.visibility = Some(self.visibility(&name, loc)?);
            }
            Attribute::TlsModel => {
                let (loc, name) = (self.current.loc, self.string_literal()?);
                let model = tls_model(&String::from_utf8_lossy(&name));
                let refusal = format!("the model must be {TLS_MODELS}");
                attributes.symbol.tls_model = Some(model.ok_or_else(|| self.fail(loc, refusal))?);
            }
            Attribute::Simd => {
                let loc = self.current.loc;
                attributes.simd = Some(Some(match &self.string_literal()?[..] {
                    b"inbranch" => true,
                    b"notinbranch" => false,
                    _ => return Err(self.fail(loc, "expected 'inbranch' or 'notinbranch'")),
                }));
            }
            Attribute::Cleanup => {
                let name = self.identifier()?;
                attributes.cleanup = self.sema.cleanup_function(name.symbol, name.loc);
            }
            Attribute::Format => {
                let style = self.identifier()?.symbol;
                self.expect(TokenKind::Comma)?;
                let string = self.small_constant()?;
                self.expect(TokenKind::Comma)?;
                let first = self.small_constant()?;
                attributes.format = Format::new(&self.sema.names.name(style), string, first);
            }
            Attribute::Target => {
                attributes.extensions = target::arguments(self, attributes.extensions)?
            }
            Attribute::NoSanitize(_) => {
                attributes.rules = attributes.rules.then(optimize::unchecked(self)?)
            }
            Attribute::Optimize => {
                attributes.rules = attributes.rules.then(optimize::options(self)?)
            }
            Attribute::Mark(_)
            | Attribute::Function(_)
            | Attribute::StackProtector(_)
            | Attribute::Unoptimised
            | Attribute::Hint
            | Attribute::Unheeded
            | Attribute::Refused => {}
        }
        Ok(())
    }

    pub(super) fn small_constant(&mut self) -> PResult<Option<u16>> {
        let value = self.conditional_expression()?;
        Ok(self
            .sema
            .bounded_constant(value, u16::MAX.into())
            .map(|it| it as u16))
    }

    /// A string that names a symbol or a section.
    pub(super) fn linker_name(&mut self) -> PResult<Symbol> {
        let (loc, name) = (self.current.loc, self.string_literal()?);
        if name.is_empty() || name.contains(&0) {
            return Err(self.fail(loc, "a name for the linker cannot be empty or hold a null"));
        }
        Ok(self.sema.names.intern(name))
    }

    pub(super) fn visibility(&mut self, name: &[u8], loc: Loc) -> PResult<Visibility> {
        match name {
            b"default" => Ok(Visibility::Default),
            b"protected" => Ok(Visibility::Protected),
            b"hidden" => Ok(Visibility::Hidden),
            b"internal" => Ok(Visibility::Internal),
            _ => Err(self.fail(
                loc,
                "expected 'default', 'protected', 'hidden' or 'internal'",
            )),
        }
    }
}
