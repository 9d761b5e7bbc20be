//! Context selectors, as in `device = {kind(host)}, user = {condition(n > 9)}`.

use super::argument::{
    condition_argument, constant_argument, integer_argument, refuse_unsupported,
};
use super::clause::memory_order_word;
use super::header::leaf_name;
use crate::ast::directive::ByDevice;
use crate::ast::{BinaryOp, ExprId};
use crate::openmp::check::variant::selector::{
    Selector, Trait, TraitName, Weight, add_condition, property_holds, requirement_trait,
};
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::token::TokenKind;
use crate::types::TypeId;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Set {
    Construct,
    Device,
    TargetDevice,
    Implementation,
    User,
}

const SETS: &[(&str, Set)] = &[
    ("construct", Set::Construct),
    ("device", Set::Device),
    ("target_device", Set::TargetDevice),
    ("implementation", Set::Implementation),
    ("user", Set::User),
];

/// The last is for `target_device` alone.
const DEVICE_TRAITS: &[(&str, TraitName)] = &[
    ("kind", TraitName::Kind),
    ("arch", TraitName::Arch),
    ("isa", TraitName::Isa),
    ("vendor", TraitName::Vendor),
    ("device_num", TraitName::DeviceNum),
];

const IMPLEMENTATION_TRAITS: &[(&str, TraitName)] = &[
    ("vendor", TraitName::Vendor),
    ("extension", TraitName::Extension),
    ("requires", TraitName::Requires),
    ("atomic_default_mem_order", TraitName::AtomicOrder),
    (
        "dynamic_allocators",
        TraitName::Requirement(ClauseName::DynamicAllocators),
    ),
    (
        "reverse_offload",
        TraitName::Requirement(ClauseName::ReverseOffload),
    ),
    (
        "unified_address",
        TraitName::Requirement(ClauseName::UnifiedAddress),
    ),
    (
        "unified_shared_memory",
        TraitName::Requirement(ClauseName::UnifiedSharedMemory),
    ),
];

/// `set = { trait, ... }, ...`
pub fn context_selector(parser: &mut Parser) -> PResult<Selector> {
    let mut selector = Selector::default();
    let mut seen = Vec::new();
    parser.comma_separated(|parser| {
        let name = parser.peek();
        let set = parser.one_of("selector set", SETS)?;
        if seen.contains(&set) {
            let message = format!(
                "a selector can have the set {} only once",
                parser.sema.quote(name.symbol)
            );
            return Err(parser.fail(name.loc, message));
        }
        seen.push(set);
        parser.expect(TokenKind::Eq)?;
        parser.expect(TokenKind::LBrace)?;
        match set {
            Set::Construct => selector.constructs = parser.comma_separated(construct_trait)?,
            _ => trait_set(parser, set, &mut selector)?,
        }
        parser.expect(TokenKind::RBrace)
    })?;
    Ok(selector)
}

fn construct_trait(parser: &mut Parser) -> PResult<DirectiveName> {
    let name = leaf_name(parser)?;
    // The properties of `simd` describe vector variants, and none is ever called.
    if name == DirectiveName::Simd && parser.eat(TokenKind::LParen) {
        parser.skip_to_closer();
        parser.expect(TokenKind::RParen)?;
    }
    Ok(name)
}

fn trait_set(parser: &mut Parser, set: Set, selector: &mut Selector) -> PResult<()> {
    let names = match set {
        Set::Device => &DEVICE_TRAITS[..DEVICE_TRAITS.len() - 1],
        Set::TargetDevice => DEVICE_TRAITS,
        Set::Implementation => IMPLEMENTATION_TRAITS,
        _ => &[("condition", TraitName::Condition)],
    };
    let (first, mut device) = (selector.traits.len(), None);
    parser.comma_separated(|parser| {
        refuse_unsupported(parser, &["uid"])?;
        let name = parser.one_of("trait", names)?;
        let (found, value) = match name {
            TraitName::Requirement(clause) => (requirement_trait(&parser.omp, clause), None),
            _ => parser.in_parentheses(|it| trait_properties(it, name))?,
        };
        selector.traits.push(found);
        match name {
            TraitName::DeviceNum => device = value,
            _ => add_condition(&mut parser.sema, selector, value),
        }
        Ok(())
    })?;
    if set == Set::TargetDevice {
        defer_to_run_time(parser, selector, first, device);
    }
    Ok(())
}

/// Makes the traits from `first` on apply to a device that a number selects.
fn defer_to_run_time(
    parser: &mut Parser,
    selector: &mut Selector,
    first: usize,
    device: Option<ExprId>,
) {
    let traits = &mut selector.traits[first..];
    let on_host = traits.iter().all(|it| it.holds.host);
    let on_device =
        parser.sema.options.offload_target.is_some() && traits.iter().all(|it| it.holds.device);
    for each in traits {
        each.holds = ByDevice::both(on_host || on_device);
    }
    if on_host != on_device && parser.sema.options.offload_target.is_some() {
        let loc = parser.peek().loc;
        let device = device.unwrap_or_else(|| {
            parser
                .sema
                .call_routine("omp_get_default_device", TypeId::INT, &[], loc)
        });
        let host = parser
            .sema
            .call_routine("omp_get_initial_device", TypeId::INT, &[], loc);
        let op = if on_host {
            BinaryOp::Equal
        } else {
            BinaryOp::NotEqual
        };
        let condition = parser.sema.binary(op, device, host, loc);
        add_condition(&mut parser.sema, selector, Some(condition));
    }
}

/// `[score(n) :] property, ...`, and the value of a property that is not a constant.
fn trait_properties(parser: &mut Parser, name: TraitName) -> PResult<(Trait, Option<ExprId>)> {
    let spelling = parser.spelling_of(parser.position() - 2..parser.position());
    let mut weight = match name {
        TraitName::Kind => Weight::AboveConstructs(0),
        TraitName::Arch => Weight::AboveConstructs(1),
        TraitName::Isa => Weight::AboveConstructs(2),
        _ => Weight::Score(0),
    };
    let loc = parser.peek().loc;
    if parser.colon_follows(0) && parser.eat_word("score") {
        let score = parser.in_parentheses(|it| constant_argument(it, "score"))?;
        weight = match (weight, u64::try_from(score)) {
            (Weight::Score(_), Ok(score)) => Weight::Score(score),
            (Weight::Score(_), _) => return Err(parser.fail(loc, "a 'score' cannot be negative")),
            _ => return Err(parser.fail(loc, "a device's trait cannot have a 'score'")),
        };
        parser.expect(TokenKind::Colon)?;
    }
    let start = parser.position();
    let (holds, value) = match name {
        TraitName::DeviceNum => (
            ByDevice::both(true),
            Some(integer_argument(parser, TypeId::INT)?),
        ),
        TraitName::Condition => {
            let condition = condition_argument(parser)?;
            let constant = parser.sema.int_constant(condition);
            (
                ByDevice::both(constant != Some(0)),
                constant.is_none().then_some(condition),
            )
        }
        _ => {
            let all = parser.comma_separated(|parser| trait_property(parser, name))?;
            let holds = ByDevice {
                host: all.iter().all(|it| it.host),
                device: all.iter().all(|it| it.device),
            };
            (holds, None)
        }
    };
    let text = spelling
        + &parser
            .spelling_of(start..parser.position())
            .replace(['"', ' '], "");
    Ok((
        Trait {
            text,
            holds,
            weight,
        },
        value,
    ))
}

/// Whether one property of a trait holds.
fn trait_property(parser: &mut Parser, name: TraitName) -> PResult<ByDevice<bool>> {
    if name == TraitName::Requires && parser.eat_word("atomic_default_mem_order") {
        return parser.in_parentheses(|parser| trait_property(parser, TraitName::AtomicOrder));
    }
    if name == TraitName::AtomicOrder {
        let order = memory_order_word(parser)?;
        return Ok(ByDevice::both(
            parser.omp.default_atomic_order() == Some(order),
        ));
    }
    let word = match parser.eat(TokenKind::String) {
        true => parser
            .spelling_of(parser.position() - 1..parser.position())
            .replace('"', ""),
        false => parser.word()?.0,
    };
    Ok(property_holds(&parser.sema.unit, &parser.omp, name, &word))
}
