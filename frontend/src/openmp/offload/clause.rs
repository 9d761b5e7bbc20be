//! The clauses that only device constructs have.

use forklift_codegen::offload::{MapKind, Requirements};

use super::implicit::{Category, Treatment};
use super::item::{Listed, Path, Selection};
use crate::ast::directive::IteratorRange;
use crate::ast::directive::device::{Allocator, Binding, Capture, MapGroup};
use crate::ast::{ExprId, ExprKind, VarId};
use crate::openmp::{ClauseName, DirectiveName, ListItem};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::token::TokenKind;
use crate::types::TypeId;

#[derive(Debug)]
pub enum Clause {
    /// `map`, `to` or `from`.
    Map(Vec<Listed>),
    Device(ExprId),
    Defaultmap(Loc, Treatment, Option<Category>),
    /// `is_device_ptr` or `has_device_addr`.
    OnDevice(Vec<(Capture, Loc)>),
    /// `use_device_ptr` or `use_device_addr`.
    UseDevice(Vec<MapGroup>),
    /// The allocators to make, and the arrays of traits that they need.
    UsesAllocators(Vec<Allocator>, Vec<VarId>),
}

impl Clause {
    /// Whether it maps all or part of the variable's own storage.
    pub fn maps(&self, var: VarId) -> bool {
        let is_part = |it: &Listed| it.path.root == var && it.path.pointers.is_empty();
        matches!(self, Self::Map(items) if items.iter().any(is_part))
    }
}

/// A word before the colon of `map`, `to` or `from`.
#[derive(Clone, Copy)]
enum Modifier {
    Type(MapKind),
    Flag(MapKind),
    SelfMap,
    Mapper,
    Iterator,
}

const TO_FROM: MapKind = MapKind::TO.union(MapKind::FROM);

/// Those of `to` and `from` come first.
const MODIFIERS: &[(&str, Modifier)] = &[
    ("present", Modifier::Flag(MapKind::PRESENT)),
    ("mapper", Modifier::Mapper),
    ("iterator", Modifier::Iterator),
    ("always", Modifier::Flag(MapKind::ALWAYS)),
    ("close", Modifier::Flag(MapKind::CLOSE)),
    ("ompx_hold", Modifier::Flag(MapKind::HOLD)),
    ("self", Modifier::SelfMap),
    ("to", Modifier::Type(MapKind::TO)),
    ("from", Modifier::Type(MapKind::FROM)),
    ("tofrom", Modifier::Type(TO_FROM)),
    ("alloc", Modifier::Type(MapKind::empty())),
    ("storage", Modifier::Type(MapKind::empty())),
    ("release", Modifier::Type(MapKind::empty())),
    ("delete", Modifier::Type(MapKind::DELETE)),
];
const MOTION_MODIFIERS: usize = 3;

#[derive(Default)]
struct Modifiers {
    map_type: Option<MapKind>,
    flags: MapKind,
    /// `None` also for `mapper(default)`.
    mapper: Option<Symbol>,
    iterators: Vec<IteratorRange>,
}

fn map_types(directive: DirectiveName) -> &'static [&'static str] {
    match directive {
        DirectiveName::TargetEnterData => &["to", "tofrom", "alloc", "storage"],
        DirectiveName::TargetExitData => &["from", "tofrom", "release", "storage", "delete"],
        _ => &["to", "from", "tofrom", "alloc", "storage"],
    }
}

impl Parser<'_> {
    /// The parenthesised arguments of a device clause on the leaf `directive`.
    pub(crate) fn offload_clause(
        &mut self,
        name: ClauseName,
        directive: DirectiveName,
        loc: Loc,
    ) -> PResult<Clause> {
        self.in_parentheses(|parser| match name {
            ClauseName::Map => parser.map_clause(directive).map(Clause::Map),
            ClauseName::To => parser.motion_clause(MapKind::TO),
            ClauseName::From => parser.motion_clause(MapKind::FROM),
            ClauseName::Device => parser.device_clause(),
            ClauseName::Defaultmap => parser.defaultmap_clause(loc),
            ClauseName::IsDevicePtr => parser
                .device_pointers(name.spelling())
                .map(Clause::OnDevice),
            ClauseName::HasDeviceAddr => parser.has_device_addr_clause(),
            ClauseName::UseDevicePtr | ClauseName::UseDeviceAddr => parser.use_device_clause(name),
            _ => parser.uses_allocators_clause(),
        })
    }

    /// `[modifier[,] ... :] items`
    pub(super) fn map_clause(&mut self, directive: DirectiveName) -> PResult<Vec<Listed>> {
        let modifiers = self.map_modifiers(MODIFIERS, directive)?;
        let kind = modifiers.map_type.unwrap_or(TO_FROM) | modifiers.flags;
        self.modified_items(modifiers, |parser, item| parser.mapped_item(item, kind))
    }

    fn motion_clause(&mut self, direction: MapKind) -> PResult<Clause> {
        let allowed = &MODIFIERS[..MOTION_MODIFIERS];
        let modifiers = self.map_modifiers(allowed, DirectiveName::TargetUpdate)?;
        let kind = direction | modifiers.flags;
        let listed = self.modified_items(modifiers, |parser, item| parser.moved_item(item, kind));
        listed.map(Clause::Map)
    }

    fn modified_items(
        &mut self,
        modifiers: Modifiers,
        take_apart: impl Fn(&mut Self, &ListItem) -> PResult<Listed>,
    ) -> PResult<Vec<Listed>> {
        let mut all = Vec::new();
        for item in self.list_items()? {
            let mut listed = take_apart(self, &item)?;
            if let Some(name) = modifiers.mapper {
                let ty = self.sema.unit[item.place].ty;
                listed.item.mapper = Some(self.named_mapper(name, ty, item.loc)?);
            }
            self.iterate_item(&mut listed, &item, &modifiers.iterators);
            all.push(listed);
        }
        Ok(all)
    }

    /// Whether a colon follows within the clause, outside any brackets.
    pub(crate) fn has_modifiers(&self) -> bool {
        let mut depth = 0;
        for ahead in 0.. {
            match self.peek_nth(ahead).kind {
                TokenKind::LParen | TokenKind::LBracket => depth += 1,
                TokenKind::RParen | TokenKind::RBracket if depth > 0 => depth -= 1,
                TokenKind::Colon if depth == 0 => return true,
                TokenKind::Question | TokenKind::Semicolon if depth == 0 => break,
                TokenKind::RParen | TokenKind::PragmaEnd | TokenKind::Eof => break,
                _ => {}
            }
        }
        false
    }

    fn map_modifiers(
        &mut self,
        allowed: &[(&str, Modifier)],
        directive: DirectiveName,
    ) -> PResult<Modifiers> {
        let mut found = Modifiers::default();
        let mut seen = Vec::new();
        let has_modifiers = self.has_modifiers();
        while has_modifiers && (seen.is_empty() || !self.eat(TokenKind::Colon)) {
            let token = self.peek();
            let word = self.sema.names.name(token.symbol).into_owned();
            let modifier = match self.at_word("iterator") {
                true => Modifier::Iterator,
                false => self.one_of("modifier", allowed)?,
            };
            if seen.contains(&token.symbol) {
                return Err(self.fail(token.loc, format!("'{word}' is given twice")));
            }
            seen.push(token.symbol);
            match modifier {
                Modifier::Type(_) if !map_types(directive).contains(&&*word) => {
                    let message = format!("the map type '{word}' is not allowed on '{directive}'");
                    return Err(self.fail(token.loc, message));
                }
                Modifier::Type(_) if found.map_type.is_some() => {
                    return Err(self.fail(token.loc, format!("'{word}' is a second map type")));
                }
                Modifier::Type(kind) => found.map_type = Some(kind),
                Modifier::Flag(flag) => found.flags |= flag,
                Modifier::SelfMap => self.require_shared_memory(token.loc)?,
                Modifier::Mapper => found.mapper = self.in_parentheses(Self::mapper_name)?,
                Modifier::Iterator => found.iterators = self.iterator_modifier()?,
            }
            self.eat(TokenKind::Comma);
        }
        Ok(found)
    }

    /// In unified shared memory, and only there, every map is a self map.
    fn require_shared_memory(&mut self, loc: Loc) -> PResult<()> {
        let requirements = self.sema.unit.directives.offload.requirements;
        if requirements.contains(Requirements::UNIFIED_SHARED_MEMORY) {
            return Ok(());
        }
        let message = "the 'self' modifier needs 'requires unified_shared_memory' or 'self_maps'";
        Err(self.fail(loc, message))
    }

    /// `[device_num:] expression`
    fn device_clause(&mut self) -> PResult<Clause> {
        if self.has_modifiers() {
            let loc = self.peek().loc;
            if self.one_of("modifier", &[("device_num", false), ("ancestor", true)])? {
                let message = "'device(ancestor:)' is not supported: a device cannot call the host";
                return Err(self.fail(loc, message));
            }
            self.expect(TokenKind::Colon)?;
        }
        self.integer_argument(TypeId::INT).map(Clause::Device)
    }

    /// `treatment [: category]`
    fn defaultmap_clause(&mut self, loc: Loc) -> PResult<Clause> {
        let treatment = self.one_of("implicit behaviour", Treatment::WORDS)?;
        let category = match self.eat(TokenKind::Colon) {
            true => self.one_of("variable category", Category::WORDS)?,
            false => None,
        };
        Ok(Clause::Defaultmap(loc, treatment, category))
    }

    /// A list of pointer variables that hold device addresses.
    pub(crate) fn device_pointers(&mut self, clause: &str) -> PResult<Vec<(Capture, Loc)>> {
        let mut captures = Vec::new();
        for item in self.list_items()? {
            let unit = &self.sema.unit;
            let capture = match unit[item.place].kind {
                ExprKind::Var(var) if unit.types.is_pointer(unit[var].ty) => Capture::Value(var),
                // OpenMP 5.2 still takes an array here, as if it were in `has_device_addr`.
                ExprKind::Var(var) if unit.types.is_array(unit[var].ty) => Capture::Address(var),
                _ => {
                    let text = self.item_text(&item);
                    let message = format!("'{text}' in '{clause}' is not a pointer variable");
                    return Err(self.fail(item.loc, message));
                }
            };
            captures.push((capture, item.loc));
        }
        Ok(captures)
    }

    fn has_device_addr_clause(&mut self) -> PResult<Clause> {
        let mut captures = Vec::new();
        for item in self.list_items()? {
            let path = self.rebindable_path(&item)?;
            if path.pointers.is_empty() {
                self.sema.unit[path.root].is_address_taken = true;
                captures.push((Capture::Address(path.root), item.loc));
            } else {
                captures.push((Capture::Value(path.root), item.loc));
            }
        }
        Ok(Clause::OnDevice(captures))
    }

    fn use_device_clause(&mut self, name: ClauseName) -> PResult<Clause> {
        let items = self.list_items()?;
        let follows_pointers = name == ClauseName::UseDevicePtr;
        let groups = (items.iter()).map(|item| self.use_device_group(item, follows_pointers));
        groups.collect::<PResult<_>>().map(Clause::UseDevice)
    }

    /// Finds an item on the device, to rebind its variable. `follows_pointers` makes a pointer
    /// variable stand for what it points to.
    pub(crate) fn use_device_group(
        &mut self,
        item: &ListItem,
        follows_pointers: bool,
    ) -> PResult<MapGroup> {
        let path = self.rebindable_path(item)?;
        let unit = &self.sema.unit;
        let is_pointer = unit.types.is_pointer(unit[item.place].ty);
        let is_variable = matches!(unit[item.place].kind, ExprKind::Var(_));
        let listed = if follows_pointers && is_pointer && is_variable {
            self.listed_pointee(path, item.place, item.loc)
        } else {
            let mut extent = self.place_extent(item.place, item.loc);
            extent.bytes = self.sema.int(0, TypeId::ULONG, item.loc);
            let name = self.sema.unit[path.root].name.unwrap_or(Symbol::EMPTY);
            self.listed_extent(path, extent, (name, item.loc), MapKind::empty(), None)
        };
        let binding = match listed.path.pointers.is_empty() {
            true => Binding::Address,
            false => Binding::Pointer,
        };
        let mut group = self.lone_group(listed);
        group.binds = Some(binding);
        Ok(group)
    }

    /// The path of an item that lies in its variable, or that the variable points to.
    fn rebindable_path(&mut self, item: &ListItem) -> PResult<Path> {
        let path = self.item_path(item)?;
        let is_variable =
            |&pointer: &ExprId| matches!(self.sema.unit[pointer].kind, ExprKind::Var(_));
        if path.pointers.iter().all(is_variable) && path.selection != Selection::Member {
            return Ok(path);
        }
        let text = self.item_text(item);
        Err(self.fail(
            item.loc,
            format!("'{text}' is not a variable or a section of one"),
        ))
    }
}
