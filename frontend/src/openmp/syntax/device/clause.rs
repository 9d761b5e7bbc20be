//! The clauses that only device constructs have.

use forklift_codegen::offload::MapKind;

use super::allocator::uses_allocators_clause;
use super::mapper::mapper_name;
use crate::ast::directive::IteratorRange;
use crate::ast::directive::device::Capture;
use crate::openmp::check::device::clause::{
    DeviceClause, capture_addresses, capture_pointers, require_shared_memory, use_device_group,
};
use crate::openmp::check::device::implicit::{Category, Treatment};
use crate::openmp::check::device::item::{Listed, mapped_item, moved_item};
use crate::openmp::check::device::iterate::iterate_item;
use crate::openmp::check::device::mapper::named_mapper;
use crate::openmp::header::item::ListItem;
use crate::openmp::syntax::argument::{integer_argument, refuse_unsupported};
use crate::openmp::syntax::depend::iterator_modifier;
use crate::openmp::syntax::item::{list_item, list_items, map_item};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::token::TokenKind;
use crate::types::TypeId;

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

/// The parenthesised arguments of a device clause on the leaf `directive`.
pub fn device_argument(
    parser: &mut Parser,
    name: ClauseName,
    directive: DirectiveName,
    loc: Loc,
) -> PResult<DeviceClause> {
    parser.in_parentheses(|parser| match name {
        ClauseName::Map => map_clause(parser, directive).map(DeviceClause::Map),
        ClauseName::To => motion_clause(parser, MapKind::TO),
        ClauseName::From => motion_clause(parser, MapKind::FROM),
        ClauseName::Device => device_clause(parser),
        ClauseName::Defaultmap => defaultmap_clause(parser, loc),
        ClauseName::IsDevicePtr => {
            device_pointers(parser, name.spelling()).map(DeviceClause::OnDevice)
        }
        ClauseName::HasDeviceAddr => has_device_addr_clause(parser),
        ClauseName::UseDevicePtr | ClauseName::UseDeviceAddr => use_device_clause(parser, name),
        _ => uses_allocators_clause(parser),
    })
}

/// `[modifier[,] ... :] items`
pub fn map_clause(parser: &mut Parser, directive: DirectiveName) -> PResult<Vec<Listed>> {
    let modifiers = map_modifiers(parser, MODIFIERS, directive)?;
    let kind = modifiers.map_type.unwrap_or(TO_FROM) | modifiers.flags;
    modified_items(parser, modifiers, map_item, |parser, item| {
        mapped_item(&mut parser.sema, &parser.omp, item, kind)
    })
}

fn motion_clause(parser: &mut Parser, direction: MapKind) -> PResult<DeviceClause> {
    let allowed = &MODIFIERS[..MOTION_MODIFIERS];
    let modifiers = map_modifiers(parser, allowed, DirectiveName::TargetUpdate)?;
    let kind = direction | modifiers.flags;
    let listed = modified_items(parser, modifiers, list_item, |parser, item| {
        moved_item(&mut parser.sema, &parser.omp, item, kind)
    });
    listed.map(DeviceClause::Map)
}

fn modified_items(
    parser: &mut Parser,
    modifiers: Modifiers,
    item: fn(&mut Parser) -> PResult<ListItem>,
    take_apart: impl Fn(&mut Parser, &ListItem) -> PResult<Listed>,
) -> PResult<Vec<Listed>> {
    let mut all = Vec::new();
    for item in parser.comma_separated(item)? {
        let mut listed = take_apart(parser, &item)?;
        if let Some(name) = modifiers.mapper {
            let ty = parser.sema.unit[item.place].ty;
            listed.item.mapper = Some(named_mapper(
                &mut parser.sema,
                &parser.omp,
                name,
                ty,
                item.loc,
            )?);
        }
        iterate_item(&mut parser.sema, &mut listed, &item, &modifiers.iterators);
        all.push(listed);
    }
    Ok(all)
}

fn map_modifiers(
    parser: &mut Parser,
    allowed: &[(&str, Modifier)],
    directive: DirectiveName,
) -> PResult<Modifiers> {
    let mut found = Modifiers::default();
    let mut seen = Vec::new();
    let has_modifiers = parser.colon_follows(0);
    while has_modifiers && (seen.is_empty() || !parser.eat(TokenKind::Colon)) {
        let token = parser.peek();
        let word = parser.sema.names.name(token.symbol).into_owned();
        refuse_unsupported(parser, &["ref_ptr", "ref_ptee", "ref_ptr_ptee"])?;
        let modifier = match parser.at_word("iterator") {
            true => Modifier::Iterator,
            false => parser.one_of("modifier", allowed)?,
        };
        if seen.contains(&token.symbol) {
            return Err(parser.fail(token.loc, format!("'{word}' is given twice")));
        }
        seen.push(token.symbol);
        match modifier {
            Modifier::Type(_) if !map_types(directive).contains(&&*word) => {
                let message = format!("the map type '{word}' is not allowed on '{directive}'");
                return Err(parser.fail(token.loc, message));
            }
            Modifier::Type(_) if found.map_type.is_some() => {
                return Err(parser.fail(token.loc, format!("'{word}' is a second map type")));
            }
            Modifier::Type(kind) => found.map_type = Some(kind),
            Modifier::Flag(flag) => found.flags |= flag,
            Modifier::SelfMap => require_shared_memory(&mut parser.sema, token.loc)?,
            Modifier::Mapper => found.mapper = parser.in_parentheses(mapper_name)?,
            Modifier::Iterator => found.iterators = iterator_modifier(parser)?,
        }
        parser.eat(TokenKind::Comma);
    }
    Ok(found)
}

/// `[device_num:] expression`
fn device_clause(parser: &mut Parser) -> PResult<DeviceClause> {
    if parser.colon_follows(0) {
        let loc = parser.peek().loc;
        if parser.one_of("modifier", &[("device_num", false), ("ancestor", true)])? {
            let message = "'device(ancestor:)' is not supported: a device cannot call the host";
            return Err(parser.fail(loc, message));
        }
        parser.expect(TokenKind::Colon)?;
    }
    integer_argument(parser, TypeId::INT).map(DeviceClause::Device)
}

/// `treatment [: category]`
fn defaultmap_clause(parser: &mut Parser, loc: Loc) -> PResult<DeviceClause> {
    refuse_unsupported(parser, &["private", "self"])?;
    let treatment = parser.one_of("implicit behaviour", Treatment::WORDS)?;
    let category = match parser.eat(TokenKind::Colon) {
        true => parser.one_of("variable category", Category::WORDS)?,
        false => None,
    };
    Ok(DeviceClause::Defaultmap(loc, treatment, category))
}

/// A list of pointer variables that hold device addresses.
pub fn device_pointers(parser: &mut Parser, clause: &str) -> PResult<Vec<(Capture, Loc)>> {
    let items = list_items(parser)?;
    capture_pointers(&mut parser.sema, &items, clause)
}

fn has_device_addr_clause(parser: &mut Parser) -> PResult<DeviceClause> {
    let items = list_items(parser)?;
    capture_addresses(&mut parser.sema, &items)
}

fn use_device_clause(parser: &mut Parser, name: ClauseName) -> PResult<DeviceClause> {
    let items = list_items(parser)?;
    let follows_pointers = name == ClauseName::UseDevicePtr;
    let groups =
        (items.iter()).map(|item| use_device_group(&mut parser.sema, item, follows_pointers));
    groups.collect::<PResult<_>>().map(DeviceClause::UseDevice)
}
