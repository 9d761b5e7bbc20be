//! Declaration specifiers: storage classes, qualifiers, and the words that make up a type.

use super::{PResult, Parser};
use crate::ast::FunctionFlags;
use crate::options::Standard;
use crate::sema::{Attributes, Entity, Specifiers, StorageClass, TagKind};
use crate::source::Loc;
use crate::symbol::Keyword;
use crate::token::{Token, TokenKind};
use crate::types::{FloatKind, IntKind, Qualifiers, TypeId};

/// What a keyword means among specifiers.
#[derive(Clone, Copy)]
enum Specifier {
    Storage(StorageClass),
    ThreadLocal,
    Constexpr,
    Function(FunctionFlags),
    Qualifier(Qualifiers),
    Base(TypeId),
    Short,
    Long,
    Sign { is_signed: bool },
    Complex,
    Tag(TagKind),
    Typeof { keeps_qualifiers: bool },
    Inferred,
    Alignas,
    Attribute,
    Refused,
}

#[inline]
fn specifier(keyword: Keyword) -> Option<Specifier> {
    let float = |kind| Specifier::Base(TypeId::float(kind));
    Some(match keyword {
        Keyword::Typedef => Specifier::Storage(StorageClass::Typedef),
        Keyword::Extern => Specifier::Storage(StorageClass::Extern),
        Keyword::Static => Specifier::Storage(StorageClass::Static),
        Keyword::Auto => Specifier::Storage(StorageClass::Auto),
        Keyword::Register => Specifier::Storage(StorageClass::Register),
        Keyword::ThreadLocal => Specifier::ThreadLocal,
        Keyword::Constexpr => Specifier::Constexpr,
        Keyword::Inline => Specifier::Function(FunctionFlags::INLINE),
        Keyword::Noreturn => Specifier::Function(FunctionFlags::NO_RETURN),
        Keyword::Const => Specifier::Qualifier(Qualifiers::CONST),
        Keyword::Volatile => Specifier::Qualifier(Qualifiers::VOLATILE),
        Keyword::Restrict => Specifier::Qualifier(Qualifiers::RESTRICT),
        Keyword::Atomic => Specifier::Qualifier(Qualifiers::ATOMIC),
        Keyword::Void => Specifier::Base(TypeId::VOID),
        Keyword::Bool => Specifier::Base(TypeId::BOOL),
        Keyword::Char => Specifier::Base(TypeId::CHAR),
        Keyword::Int => Specifier::Base(TypeId::INT),
        Keyword::Int128 => Specifier::Base(TypeId::INT128),
        Keyword::Float => float(FloatKind::Float),
        Keyword::Double => float(FloatKind::Double),
        Keyword::Float32 => float(FloatKind::Float32),
        Keyword::Float32x => float(FloatKind::Float32x),
        Keyword::Float64 => float(FloatKind::Float64),
        Keyword::Float64x => float(FloatKind::Float64x),
        Keyword::Float128 => float(FloatKind::Float128),
        Keyword::Short => Specifier::Short,
        Keyword::Long => Specifier::Long,
        Keyword::Signed => Specifier::Sign { is_signed: true },
        Keyword::Unsigned => Specifier::Sign { is_signed: false },
        Keyword::Complex => Specifier::Complex,
        Keyword::Struct => Specifier::Tag(TagKind::Struct),
        Keyword::Union => Specifier::Tag(TagKind::Union),
        Keyword::Enum => Specifier::Tag(TagKind::Enum),
        Keyword::Typeof => Specifier::Typeof {
            keeps_qualifiers: true,
        },
        Keyword::TypeofUnqual => Specifier::Typeof {
            keeps_qualifiers: false,
        },
        Keyword::AutoType => Specifier::Inferred,
        Keyword::Alignas => Specifier::Alignas,
        Keyword::Attribute => Specifier::Attribute,
        Keyword::BitInt | Keyword::Float16 | Keyword::Imaginary => Specifier::Refused,
        _ => return None,
    })
}

/// The type specifiers and qualifiers read so far.
#[derive(Default)]
struct TypeWords {
    /// From a keyword such as `int`, which other keywords may modify.
    base: Option<TypeId>,
    /// From a typedef name, a tag or `typeof`.
    named: Option<TypeId>,
    shorts: u32,
    longs: u32,
    is_signed: Option<bool>,
    is_complex: bool,
    /// Something was given twice.
    has_conflict: bool,
    qualifiers: Qualifiers,
}

impl TypeWords {
    fn has_keywords(&self) -> bool {
        self.base.is_some()
            || self.shorts + self.longs > 0
            || self.is_signed.is_some()
            || self.is_complex
    }

    fn is_empty(&self) -> bool {
        self.named.is_none() && !self.has_keywords()
    }

    fn name(&mut self, ty: TypeId) {
        self.has_conflict |= self.named.replace(ty).is_some();
    }

    /// The type, if the words go together.
    fn resolve(&self) -> Option<TypeId> {
        if self.has_conflict || self.named.is_some() {
            return self
                .named
                .filter(|_| !self.has_conflict && !self.has_keywords());
        }
        let is_bare_complex = self.is_complex && self.shorts + self.longs == 0;
        let default = if is_bare_complex {
            TypeId::DOUBLE
        } else {
            TypeId::INT
        };
        let kind = match (
            self.base.unwrap_or(default),
            self.shorts,
            self.longs,
            self.is_signed,
        ) {
            (TypeId::DOUBLE, 0, 1, None) => return Some(TypeId::LONG_DOUBLE),
            (base, 0, 0, None) => return Some(base),
            (TypeId::CHAR, 0, 0, _) => IntKind::SChar,
            (TypeId::INT128, 0, 0, _) => IntKind::Int128,
            (TypeId::INT, 1, 0, _) => IntKind::Short,
            (TypeId::INT, 0, 0, _) => IntKind::Int,
            (TypeId::INT, 0, 1, _) => IntKind::Long,
            (TypeId::INT, 0, 2, _) => IntKind::LongLong,
            _ => return None,
        };
        Some(TypeId::int(if self.is_signed == Some(false) {
            kind.unsigned()
        } else {
            kind
        }))
    }
}

impl Parser<'_> {
    /// Whether a token can begin the specifiers of a declaration or a type name.
    #[inline]
    pub(super) fn starts_type_name(&self, token: Token) -> bool {
        match self.meaning(token) {
            TokenKind::Keyword(keyword) => specifier(keyword).is_some(),
            TokenKind::Identifier => {
                matches!(self.sema.lookup(token.symbol), Some(Entity::Typedef(_)))
            }
            _ => false,
        }
    }

    pub fn at_type_name(&self) -> bool {
        self.starts_type_name(self.current)
    }

    /// Whether the cursor is at an undeclared name that must have been meant as a type.
    pub(super) fn at_unknown_type(&self) -> bool {
        self.at(TokenKind::Identifier)
            && self.sema.lookup(self.current.symbol).is_none()
            && matches!(
                self.peek_nth(1).kind,
                TokenKind::Identifier | TokenKind::Star | TokenKind::Keyword(Keyword::Const)
            )
    }

    /// Any number of specifiers, in any order, after the given attributes.
    pub(super) fn specifiers(&mut self, attributes: Attributes) -> PResult<Specifiers> {
        let mut specifiers = Specifiers::new(TypeId::INT, self.current.loc);
        specifiers.attributes = attributes;
        let mut words = TypeWords::default();
        let start = self.position;
        loop {
            let token = self.current;
            let needs_type = words.is_empty() && !specifiers.is_inferred;
            match if needs_type {
                self.meaning(token)
            } else {
                token.kind
            } {
                TokenKind::Keyword(Keyword::Extension) => drop(self.bump()),
                TokenKind::Keyword(keyword) => match specifier(keyword) {
                    Some(Specifier::Tag(kind)) => {
                        words.name(self.tag_specifier(kind, self.position == start)?);
                        specifiers.has_tag_specifier = true;
                    }
                    Some(other) => self.keyword_specifier(other, &mut specifiers, &mut words)?,
                    None => break,
                },
                TokenKind::Identifier if needs_type => match self.type_named_here() {
                    Some(ty) => words.name(ty),
                    None => break,
                },
                TokenKind::LBracket if self.at_standard_attribute() => {
                    self.attributes(&mut specifiers.attributes)?;
                }
                _ => break,
            }
        }
        self.finish_specifiers(&mut specifiers, &words);
        Ok(specifiers)
    }

    /// Takes a typedef name, or a name that should have been one.
    fn type_named_here(&mut self) -> Option<TypeId> {
        let token = self.current;
        let ty = match self.sema.lookup(token.symbol) {
            Some(Entity::Typedef(ty)) => ty,
            _ if self.at_unknown_type() || self.peek_nth(1).kind == TokenKind::Identifier => {
                self.sema.unknown_type(token.symbol, token.loc);
                TypeId::ERROR
            }
            _ => return None,
        };
        self.bump();
        Some(ty)
    }

    fn keyword_specifier(
        &mut self,
        specifier: Specifier,
        specifiers: &mut Specifiers,
        words: &mut TypeWords,
    ) -> PResult<()> {
        if let Specifier::Attribute = specifier {
            return self.attributes(&mut specifiers.attributes);
        }
        let token = self.bump();
        match specifier {
            Specifier::Storage(class) => self.add_storage_class(class, specifiers, token.loc),
            Specifier::ThreadLocal => specifiers.is_thread_local = true,
            Specifier::Constexpr => {
                specifiers.is_constexpr = true;
                words.qualifiers |= Qualifiers::CONST;
            }
            Specifier::Function(flags) => specifiers.attributes.function |= flags,
            Specifier::Qualifier(Qualifiers::ATOMIC) if self.at(TokenKind::LParen) => {
                let ty = self.parenthesized(Self::type_name)?;
                if ty != ty.unqualified() {
                    self.fail(token.loc, "'_Atomic' does not apply to a qualified type");
                }
                words.name(self.sema.qualify(ty, Qualifiers::ATOMIC, token.loc));
            }
            Specifier::Qualifier(qualifier) => words.qualifiers |= qualifier,
            Specifier::Base(ty) => words.has_conflict |= words.base.replace(ty).is_some(),
            Specifier::Short => words.shorts += 1,
            Specifier::Long => words.longs += 1,
            Specifier::Sign { is_signed } => {
                words.has_conflict |= words.is_signed.replace(is_signed).is_some();
            }
            Specifier::Complex => words.is_complex = true,
            Specifier::Typeof { keeps_qualifiers } => {
                let ty = self.parenthesized(|parser| parser.unevaluated(Self::typeof_operand))?;
                let types = &mut self.sema.unit.types;
                words.name(if keeps_qualifiers {
                    ty
                } else {
                    types.without_qualifiers(ty)
                });
            }
            Specifier::Inferred => specifiers.is_inferred = true,
            Specifier::Alignas => {
                let align = self.parenthesized(Self::alignas_operand)?;
                specifiers.alignas = specifiers.alignas.max(align);
            }
            Specifier::Refused => {
                let message = format!("{} is not supported", self.sema.quote(token.symbol));
                return Err(self.fail(token.loc, message));
            }
            Specifier::Tag(_) | Specifier::Attribute => {}
        }
        Ok(())
    }

    fn add_storage_class(&mut self, class: StorageClass, specifiers: &mut Specifiers, loc: Loc) {
        let infers = self.sema.is_at_least(Standard::C23);
        match (specifiers.storage, class) {
            (None, _) => specifiers.storage = Some(class),
            (Some(StorageClass::Auto), other) | (Some(other), StorageClass::Auto) if infers => {
                specifiers.storage = Some(other);
                specifiers.is_inferred = true;
            }
            _ => drop(self.fail(loc, "a declaration can have only one storage class")),
        }
    }

    fn finish_specifiers(&mut self, specifiers: &mut Specifiers, words: &TypeWords) {
        let loc = specifiers.loc;
        if words.is_empty() {
            if specifiers.storage == Some(StorageClass::Auto)
                && self.sema.is_at_least(Standard::C23)
            {
                (specifiers.storage, specifiers.is_inferred) = (None, true);
            }
            specifiers.is_implicit_int = !specifiers.is_inferred;
            specifiers.ty = TypeId::INT.with(words.qualifiers);
            return;
        }
        let resolved = words.resolve().filter(|_| !specifiers.is_inferred);
        let ty = match (resolved, words.is_complex) {
            (Some(ty), false) => Ok(ty),
            (Some(ty), true) => (self.sema.unit.types.float_kind(ty).map(TypeId::complex))
                .ok_or("'_Complex' is supported only with floating types"),
            (None, _) if specifiers.has_tag_specifier => {
                Err("these specifiers name more than one type: is a ';' missing after the '}'?")
            }
            (None, _) => Err("these type specifiers do not go together"),
        };
        specifiers.ty = match ty {
            Ok(ty) => self.sema.qualify(ty, words.qualifiers, loc),
            Err(message) => {
                self.fail(loc, message);
                TypeId::ERROR
            }
        };
    }

    fn typeof_operand(&mut self) -> PResult<TypeId> {
        if self.at_type_name() {
            return self.type_name();
        }
        let operand = self.expression()?;
        Ok(self.sema.type_of(operand))
    }

    fn alignas_operand(&mut self) -> PResult<Option<u32>> {
        let loc = self.current.loc;
        let value = if self.at_type_name() {
            let ty = self.type_name()?;
            self.sema.align_of(ty, loc)
        } else {
            self.conditional_expression()?
        };
        Ok(self.sema.alignment(value))
    }

    /// The qualifiers and attributes after a `*` or a `[`.
    pub(super) fn qualifiers(&mut self, attributes: &mut Attributes) -> PResult<Qualifiers> {
        let mut qualifiers = Qualifiers::empty();
        loop {
            self.attributes(attributes)?;
            let TokenKind::Keyword(keyword) = self.current.kind else {
                return Ok(qualifiers);
            };
            let Some(Specifier::Qualifier(qualifier)) = specifier(keyword) else {
                return Ok(qualifiers);
            };
            qualifiers |= qualifier;
            self.bump();
        }
    }

    /// The specifiers of a member or a type name, which must name a type and no storage.
    pub(super) fn type_specifiers(&mut self, what: &str) -> PResult<Specifiers> {
        let start = self.position;
        let specifiers = self.specifiers(Attributes::default())?;
        if self.position == start {
            return Err(self.expected(what));
        }
        if specifiers.storage.is_some()
            || specifiers.is_thread_local
            || specifiers.is_constexpr
            || specifiers.is_inferred
            || specifiers
                .attributes
                .function
                .contains(FunctionFlags::INLINE)
        {
            self.fail(
                specifiers.loc,
                format!("{what} cannot have a storage class"),
            );
        }
        Ok(specifiers)
    }
}
