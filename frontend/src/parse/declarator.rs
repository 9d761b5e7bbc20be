//! Declarators, parameter lists and type names.

use smallvec::SmallVec;

use super::{PResult, Parser};
use crate::options::Standard;
use crate::sema::{Attributes, Declarator, Derivation, Parameters, Specifiers};
use crate::symbol::Keyword;
use crate::token::TokenKind;
use crate::types::{Length, Qualifiers, TypeId};

/// Whether a declarator has a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    Named,
    Abstract,
    /// That of a parameter.
    Either,
}

impl Parser<'_> {
    /// `specifiers abstract-declarator`
    pub fn type_name(&mut self) -> PResult<TypeId> {
        self.nested(|parser| {
            let specifiers = parser.type_specifiers("a type name")?;
            let declarator = parser.declarator(&specifiers, Naming::Abstract)?;
            Ok(parser.sema.named_type(&specifiers, &declarator))
        })
    }

    /// A declarator, with the attributes after it.
    pub(super) fn declarator(
        &mut self,
        specifiers: &Specifiers,
        naming: Naming,
    ) -> PResult<Declarator> {
        let mut declarator = Declarator {
            name: None,
            loc: self.current.loc,
            derivations: SmallVec::new(),
            attributes: specifiers.attributes,
        };
        self.derivations(&mut declarator, naming)?;
        Ok(declarator)
    }

    /// `(* qualifiers)* (name | ( declarator ))? ([ length ] | ( parameters ))*`
    fn derivations(&mut self, declarator: &mut Declarator, naming: Naming) -> PResult<()> {
        self.attributes(&mut declarator.attributes)?;
        let mut pointers: SmallVec<[Qualifiers; 8]> = SmallVec::new();
        while self.eat(TokenKind::Star) {
            pointers.push(self.qualifiers(&mut declarator.attributes)?);
        }
        if self.at(TokenKind::Identifier) && naming != Naming::Abstract {
            let name = self.bump();
            (declarator.name, declarator.loc) = (Some(name.symbol), name.loc);
        } else if self.at(TokenKind::LParen) && (naming == Naming::Named || !self.at_parameters()) {
            self.parenthesized(|parser| {
                parser.nested(|parser| parser.derivations(declarator, naming))
            })?;
        } else if naming == Naming::Named {
            return Err(self.expected("a name"));
        }
        loop {
            self.attributes(&mut declarator.attributes)?;
            let derivation = if self.eat(TokenKind::LBracket) {
                self.array_suffix()?
            } else if self.eat(TokenKind::LParen) {
                Derivation::Function(self.nested(|parser| parser.scoped(Self::parameters))?)
            } else {
                break;
            };
            declarator.derivations.push(derivation);
        }
        (declarator.derivations).extend(pointers.into_iter().rev().map(Derivation::Pointer));
        Ok(())
    }

    /// Whether the parenthesis at the cursor opens a parameter list, rather than a declarator.
    fn at_parameters(&self) -> bool {
        let mut ahead = 1;
        while self.peek_nth(ahead).kind == TokenKind::Keyword(Keyword::Attribute) {
            ahead = self.distance_past_brackets(ahead + 1);
        }
        let next = self.peek_nth(ahead);
        match next.kind {
            TokenKind::RParen | TokenKind::Ellipsis => true,
            TokenKind::LBracket => self.peek_nth(ahead + 1).kind == TokenKind::LBracket,
            _ => self.starts_type_name(next),
        }
    }

    /// `static? qualifiers static? (assignment-expression | *)? ]`
    fn array_suffix(&mut self) -> PResult<Derivation> {
        let mut is_static = self.eat_keyword(Keyword::Static);
        let qualifiers = self.qualifiers(&mut Attributes::default())?;
        is_static = is_static || self.eat_keyword(Keyword::Static);
        let length = if self.at(TokenKind::RBracket) && !is_static {
            Length::Unknown
        } else if self.at(TokenKind::Star) && self.peek_nth(1).kind == TokenKind::RBracket {
            self.bump();
            Length::Unspecified
        } else {
            let length = self.assignment_expression()?;
            self.sema.array_length(length)
        };
        self.expect(TokenKind::RBracket)?;
        Ok(Derivation::Array {
            length,
            qualifiers,
            is_static,
        })
    }

    /// A parameter list or an identifier list, and the closing parenthesis.
    fn parameters(&mut self) -> PResult<Box<Parameters>> {
        let lengths = self.sema.pending_lengths.len();
        let mut parameters = Box::new(Parameters {
            first_variable: self.sema.unit.variables.len(),
            ..Parameters::default()
        });
        if self.at(TokenKind::RParen) {
            parameters.has_prototype = self.sema.is_at_least(Standard::C23);
        } else if self.at(TokenKind::Identifier)
            && matches!(self.peek_nth(1).kind, TokenKind::Comma | TokenKind::RParen)
            && !self.at_type_name()
        {
            while parameters.names.is_empty() || self.list_continues(parameters.names.len())? {
                let name = self.identifier()?;
                parameters.names.push((name.symbol, name.loc));
            }
        } else {
            parameters.has_prototype = true;
            self.parameter_declarations(&mut parameters)?;
        }
        if !self.eat(TokenKind::RParen) {
            return Err(self.expected("',' or ')'"));
        }
        parameters.lengths = self.sema.pending_lengths.split_off(lengths);
        // Only a definition needs the scope again, and most lists are in prototypes.
        if !matches!(self.current.kind, TokenKind::Semicolon | TokenKind::Comma) {
            parameters.scope = self.sema.save_scope();
        }
        Ok(parameters)
    }

    /// `void`, or `(specifiers declarator?),* (, ...)?`
    fn parameter_declarations(&mut self, parameters: &mut Parameters) -> PResult<()> {
        loop {
            if self.eat(TokenKind::Ellipsis) {
                parameters.is_variadic = true;
                return Ok(());
            }
            let start = self.position;
            let specifiers = self.specifiers(Attributes::default())?;
            if self.position == start {
                if !self.at(TokenKind::Identifier) {
                    return Err(self.expected("a parameter"));
                }
                self.sema
                    .unknown_type(self.current.symbol, self.current.loc);
                return Err(super::Reported);
            }
            if self.at(TokenKind::RParen)
                && parameters.variables.is_empty()
                && specifiers.ty == TypeId::VOID
                && specifiers.storage.is_none()
            {
                return Ok(());
            }
            let declarator = self.declarator(&specifiers, Naming::Either)?;
            parameters
                .variables
                .push(self.sema.declare_parameter(&specifiers, &declarator));
            if !self.list_continues(parameters.variables.len())? {
                return Ok(());
            }
        }
    }
}
