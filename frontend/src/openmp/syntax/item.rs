//! List items that stand for storage: lvalues, array sections and shaped pointers.

use std::ops::Range;

use crate::ast::directive::Extent;
use crate::ast::{BinaryOp, ExprId, ExprKind, Unit};
use crate::parse::{PResult, Parser, Reported};
use crate::source::Loc;
use crate::token::{TokenFlags, TokenKind};
use crate::types::{Length, TypeId, TypeKind};

#[derive(Clone, Debug)]
pub struct ListItem {
    pub loc: Loc,
    pub tokens: Range<usize>,
    /// The item as an ordinary place, in which each section stands as its first element.
    pub place: ExprId,
    /// In source order. A plain subscript that follows a section is a section of length one.
    pub sections: Vec<Section>,
}

/// `base[lower : length : stride]`. The bounds are `long`s.
#[derive(Clone, Copy, Debug)]
pub struct Section {
    /// The place of an array, or the value of a pointer.
    pub base: ExprId,
    /// The place of the first element.
    pub element: ExprId,
    pub lower: ExprId,
    pub length: ExprId,
    pub stride: Option<ExprId>,
}

impl ListItem {
    /// Whether it is known to hold nothing.
    pub fn is_empty(&self, unit: &Unit) -> bool {
        (self.sections.iter()).any(|section| unit.int_value(section.length) == Some(0))
    }

    /// The last sections, which are the dimensions of one array, and those before them.
    fn split_sections(&self) -> (&[Section], &[Section]) {
        let mut first = self.sections.len();
        let mut inner = self.place;
        while first > 0 && self.sections[first - 1].element == inner {
            first -= 1;
            inner = self.sections[first].base;
        }
        self.sections.split_at(first)
    }

    /// Whether its constant bounds show that its elements are not adjacent.
    fn has_gaps(&self, unit: &Unit) -> bool {
        let is_long = |section: &Section| unit.int_value(section.length).is_some_and(|n| n > 1);
        let is_partial = |section: &Section| {
            let length = unit.int_value(section.length);
            unit.int_value(section.lower).is_some_and(|lower| lower > 0)
                || fixed_length(unit, section.base)
                    .zip(length)
                    .is_some_and(|(all, n)| n < all)
        };
        let (leading, dimensions) = self.split_sections();
        let mut inner = dimensions.iter().skip_while(|it| !is_long(it)).skip(1);
        leading.iter().any(is_long) || inner.any(is_partial)
    }
}

fn fixed_length(unit: &Unit, array: ExprId) -> Option<i128> {
    match unit.types.kind(unit[array].ty) {
        TypeKind::Array {
            length: Length::Fixed(length),
            ..
        } => Some(length.into()),
        _ => None,
    }
}

impl Parser<'_> {
    pub(crate) fn list_items(&mut self) -> PResult<Vec<ListItem>> {
        self.comma_separated(Self::list_item)
    }

    pub(crate) fn list_item(&mut self) -> PResult<ListItem> {
        let (start, loc) = (self.position(), self.peek().loc);
        let mut sections = Vec::new();
        let mut place = self.item_base()?;
        while !self.sema.unit[place].ty.is_error() {
            let token = self.peek();
            place = match token.kind {
                TokenKind::LBracket => {
                    let section = self.section(place)?;
                    sections.push(section);
                    section.element
                }
                TokenKind::Dot | TokenKind::Arrow => {
                    if self.bump().kind == TokenKind::Arrow {
                        place = self.sema.deref(place, token.loc);
                    }
                    let member = self.identifier()?;
                    self.sema.member(place, member.symbol, member.loc)
                }
                _ => break,
            };
        }
        let item = ListItem {
            loc,
            tokens: start..self.position(),
            place,
            sections,
        };
        let unit = &self.sema.unit;
        if unit[place].ty.is_error() {
            return Err(Reported);
        }
        if !unit.is_place(place) || unit.types.is_function(unit[place].ty) {
            let text = self.item_text(&item);
            return Err(self.fail(loc, format!("'{text}' is not a variable or other object")));
        }
        Ok(item)
    }

    /// The expression before the first section, or the whole item if it has none.
    fn item_base(&mut self) -> PResult<ExprId> {
        if self.at_shape(0) {
            return self.shaped_pointer();
        }
        if self.at(TokenKind::LParen) && self.at_shape(1) {
            return self.in_parentheses(Self::shaped_pointer);
        }
        let Some(length) = self.distance_to_section() else {
            return self.conditional_expression();
        };
        if length == 0 || !(self.at(TokenKind::Identifier) || self.at(TokenKind::LParen)) {
            return Err(self.expected("an array or pointer before the array section"));
        }
        let start = self.position();
        let tokens = self.tokens(start..start + length).to_vec();
        self.seek(start + length);
        self.with_tokens(tokens, |parser| {
            let base = parser.unary_expression()?;
            if !parser.at(TokenKind::Eof) {
                return Err(parser.expected("an array section"));
            }
            Ok(base)
        })
    }

    fn distance_to_section(&self) -> Option<usize> {
        use TokenKind::{Colon, Comma, LBracket};
        let mut distance = 0;
        loop {
            distance = self.scan_ahead(distance, |kind| matches!(kind, LBracket | Comma | Colon));
            if self.peek_nth(distance).kind != LBracket {
                return None;
            }
            if self.colon_follows(distance + 1) {
                return Some(distance);
            }
            distance = self.scan_ahead(distance + 1, |_| false) + 1;
        }
    }

    fn at_shape(&self, ahead: usize) -> bool {
        self.peek_nth(ahead).kind == TokenKind::LParen
            && self.peek_nth(ahead + 1).kind == TokenKind::LBracket
    }

    /// `([n][m]...) pointer`: the array of that shape at which the pointer points.
    fn shaped_pointer(&mut self) -> PResult<ExprId> {
        let loc = self.bump().loc;
        let mut sizes = Vec::new();
        while self.eat(TokenKind::LBracket) {
            sizes.push(self.positive_argument("a shape's size", TypeId::LONG)?);
            self.expect(TokenKind::RBracket)?;
        }
        self.expect(TokenKind::RParen)?;
        let operand = self.unary_expression()?;
        let pointer = self.sema.value(operand);
        let types = &self.sema.unit.types;
        let pointee = types.pointee(self.sema.unit[pointer].ty);
        let Some(mut ty) = pointee.filter(|&ty| types.is_complete(ty)) else {
            return Err(self.fail(
                loc,
                "only a pointer to a complete type can be given a shape",
            ));
        };
        let mut lengths = Vec::new();
        for &size in sizes.iter().rev() {
            let size = self.sema.convert(size, TypeId::ULONG);
            let length = self.sema.hidden_local(size);
            lengths.push(length);
            ty = self.sema.unit.types.array_of(ty, Length::Variable(length));
        }
        let ty = self.sema.unit.types.pointer_to(ty);
        let mut shaped = self.sema.convert(pointer, ty);
        for var in lengths {
            let kind = ExprKind::Bind { var, body: shaped };
            shaped = self.sema.expr(kind, ty, loc);
        }
        Ok(self.sema.deref(shaped, loc))
    }

    /// `[index]` or `[[lower] : [length] [: [stride]]]`
    fn section(&mut self, base: ExprId) -> PResult<Section> {
        let loc = self.bump().loc;
        let is_array = self.sema.unit.types.is_array(self.sema.unit[base].ty);
        let base = if is_array {
            base
        } else {
            self.sema.value(base)
        };
        let lower = self.section_bound()?;
        let length = if self.eat(TokenKind::Colon) {
            self.section_bound()?
        } else if lower.is_some() {
            Some(self.sema.int(1, TypeId::LONG, loc))
        } else {
            return Err(self.expected("a subscript"));
        };
        let stride = match self.eat(TokenKind::Colon) {
            true => self.section_bound()?,
            false => None,
        };
        self.expect(TokenKind::RBracket)?;

        let lower = lower.unwrap_or_else(|| self.sema.int(0, TypeId::LONG, loc));
        let element = self.sema.subscript(base, lower, loc);
        if self.sema.unit[element].ty.is_error() {
            return Err(Reported);
        }
        let length = match length {
            Some(length) => length,
            None => self.remaining_length(base, lower, stride, loc)?,
        };
        let section = Section {
            base,
            element,
            lower,
            length,
            stride: stride.filter(|&stride| self.sema.unit.int_value(stride) != Some(1)),
        };
        self.check_section_bounds(&section, loc)?;
        Ok(section)
    }

    fn section_bound(&mut self) -> PResult<Option<ExprId>> {
        let is_given = !self.at(TokenKind::Colon) && !self.at(TokenKind::RBracket);
        (is_given.then(|| self.integer_argument(TypeId::LONG))).transpose()
    }

    /// The length of a section that runs to the end of its array.
    fn remaining_length(
        &mut self,
        array: ExprId,
        lower: ExprId,
        stride: Option<ExprId>,
        loc: Loc,
    ) -> PResult<ExprId> {
        let sema = &mut self.sema;
        let size = match sema.unit.types.kind(sema.unit[array].ty) {
            TypeKind::Array {
                length: Length::Fixed(size),
                ..
            } => sema.int(size.into(), TypeId::LONG, loc),
            TypeKind::Array {
                length: Length::Variable(size),
                ..
            } => {
                let size = sema.variable(size, loc);
                sema.convert(size, TypeId::LONG)
            }
            _ => {
                let message = "this array section needs a length, as the array's size is unknown";
                return Err(self.fail(loc, message));
            }
        };
        let remaining = sema.binary(BinaryOp::Subtract, size, lower, loc);
        let Some(stride) = stride else {
            return Ok(remaining);
        };
        let one = sema.int(1, TypeId::LONG, loc);
        let slack = sema.binary(BinaryOp::Subtract, stride, one, loc);
        let rounded = sema.binary(BinaryOp::Add, remaining, slack, loc);
        Ok(sema.binary(BinaryOp::Divide, rounded, stride, loc))
    }

    fn check_section_bounds(&mut self, section: &Section, loc: Loc) -> PResult<()> {
        let unit = &self.sema.unit;
        let lower = unit.int_value(section.lower);
        let length = unit.int_value(section.length);
        let stride = section.stride.and_then(|stride| unit.int_value(stride));
        // An array that ends a structure may be longer than its type says.
        let is_member = matches!(unit[section.base].kind, ExprKind::Member { .. });
        let size = fixed_length(unit, section.base).filter(|&size| !is_member || size > 1);
        let problem = if length.is_some_and(|length| length < 0) {
            "has a negative length"
        } else if stride.is_some_and(|stride| stride <= 0) {
            "has a stride that is not positive"
        } else if size.is_some() && lower.is_some_and(|lower| lower < 0) {
            "starts before its array"
        } else if size.is_some_and(|size| lower.unwrap_or(0) + length.unwrap_or(0) > size) {
            "runs past the end of its array"
        } else {
            return Ok(());
        };
        Err(self.fail(loc, format!("this array section {problem}")))
    }

    /// The item as it was written.
    pub(crate) fn item_text(&self, item: &ListItem) -> String {
        self.spelling_of(item.tokens.clone())
    }

    pub(in crate::openmp) fn spelling_of(&self, tokens: Range<usize>) -> String {
        let mut text = Vec::new();
        for token in self.tokens(tokens) {
            if token.flags.contains(TokenFlags::SPACE_BEFORE) && !text.is_empty() {
                text.push(b' ');
            }
            text.extend(token.spelling(self.sema.names));
        }
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The storage of an item, which must be contiguous.
    pub(crate) fn item_extent(&mut self, item: &ListItem) -> PResult<Extent> {
        if item.has_gaps(&self.sema.unit) {
            let text = self.item_text(item);
            return Err(self.fail(item.loc, format!("'{text}' is not contiguous in memory")));
        }
        self.item_span(item)
    }

    /// Where an item starts, and how many bytes its elements hold.
    pub(super) fn item_span(&mut self, item: &ListItem) -> PResult<Extent> {
        let (unit, loc) = (&self.sema.unit, item.loc);
        let ty = unit[item.place].ty;
        let problem = if item.sections.iter().any(|it| it.stride.is_some()) {
            Some("has a stride, which only 'target update' allows")
        } else if unit.bit_field(item.place).is_some() {
            Some("is a bit-field, which has no address")
        } else if !unit.types.is_complete(ty) {
            Some("has an incomplete type")
        } else {
            None
        };
        if let Some(problem) = problem {
            let text = self.item_text(item);
            return Err(self.fail(loc, format!("'{text}' {problem}")));
        }
        let mut bytes = self.sema.size_of(ty, loc);
        for section in item.split_sections().1 {
            let length = self.sema.convert(section.length, TypeId::ULONG);
            bytes = self.sema.binary(BinaryOp::Multiply, bytes, length, loc);
        }
        let begin = self.sema.address_of(item.place, loc);
        Ok(Extent { begin, bytes })
    }
}
