//! Context selectors: their grammar, and how well one matches (OpenMP 5.2, sections 7.2 and 7.3).

use crate::ast::directive::ByDevice;
use crate::ast::{BinaryOp, ExprId};
use crate::openmp::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::target::Target;
use crate::token::TokenKind;
use crate::types::TypeId;

#[derive(Clone, Debug, Default)]
pub struct Selector {
    /// Outermost first.
    pub constructs: Vec<DirectiveName>,
    traits: Vec<Trait>,
    /// What must also hold when the program runs.
    pub condition: Option<ExprId>,
}

#[derive(Clone, Debug)]
struct Trait {
    /// As it was written, without its score.
    text: String,
    holds: ByDevice<bool>,
    weight: Weight,
}

#[derive(Clone, Copy, Debug)]
enum Weight {
    Score(u64),
    /// A power of two, this many places above that of any construct.
    AboveConstructs(u32),
}

/// The place where a choice is made.
#[derive(Clone, Debug)]
pub struct Context {
    /// Outermost first.
    pub constructs: Vec<DirectiveName>,
    pub is_on_device: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Set {
    Construct,
    Device,
    TargetDevice,
    Implementation,
    User,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    Kind,
    Arch,
    Isa,
    Vendor,
    DeviceNum,
    Extension,
    Requires,
    AtomicOrder,
    Requirement(ClauseName),
    Condition,
}

const SETS: &[(&str, Set)] = &[
    ("construct", Set::Construct),
    ("device", Set::Device),
    ("target_device", Set::TargetDevice),
    ("implementation", Set::Implementation),
    ("user", Set::User),
];
/// The last is for `target_device` alone.
const DEVICE_TRAITS: &[(&str, Name)] = &[
    ("kind", Name::Kind),
    ("arch", Name::Arch),
    ("isa", Name::Isa),
    ("vendor", Name::Vendor),
    ("device_num", Name::DeviceNum),
];
const IMPLEMENTATION_TRAITS: &[(&str, Name)] = &[
    ("vendor", Name::Vendor),
    ("extension", Name::Extension),
    ("requires", Name::Requires),
    ("atomic_default_mem_order", Name::AtomicOrder),
    (
        "dynamic_allocators",
        Name::Requirement(ClauseName::DynamicAllocators),
    ),
    (
        "reverse_offload",
        Name::Requirement(ClauseName::ReverseOffload),
    ),
    (
        "unified_address",
        Name::Requirement(ClauseName::UnifiedAddress),
    ),
    (
        "unified_shared_memory",
        Name::Requirement(ClauseName::UnifiedSharedMemory),
    ),
];

impl Selector {
    /// Whether all that is known when compiling matches.
    pub fn matches(&self, context: &Context) -> bool {
        self.holds_on(context.is_on_device) && self.construct_score(context).is_some()
    }

    pub fn holds_on(&self, is_on_device: bool) -> bool {
        self.traits.iter().all(|it| {
            if is_on_device {
                it.holds.device
            } else {
                it.holds.host
            }
        })
    }

    /// Adds the traits of the selector of an enclosing `begin declare variant`.
    pub fn inherit(&mut self, outer: &Self) {
        self.constructs
            .splice(..0, outer.constructs.iter().copied());
        self.traits.extend_from_slice(&outer.traits);
    }

    fn construct_score(&self, context: &Context) -> Option<u128> {
        let mut rest = &context.constructs[..];
        let mut score = 0u128;
        for wanted in self.constructs.iter().rev() {
            rest = &rest[..rest.iter().rposition(|it| it == wanted)?];
            score = score.saturating_add(power_of_two(rest.len() as u32));
        }
        Some(score)
    }

    fn score(&self, context: &Context) -> u128 {
        let weights = self.traits.iter().map(|it| match it.weight {
            Weight::Score(score) => score.into(),
            Weight::AboveConstructs(places) => {
                power_of_two(context.constructs.len() as u32 + places)
            }
        });
        weights
            .chain(self.construct_score(context))
            .fold(1, u128::saturating_add)
    }

    fn is_within(&self, other: &Self) -> bool {
        self.constructs
            .iter()
            .all(|it| other.constructs.contains(it))
            && self
                .traits
                .iter()
                .all(|it| other.traits.iter().any(|their| their.text == it.text))
    }
}

fn power_of_two(exponent: u32) -> u128 {
    1 << exponent.min(u128::BITS - 1)
}

/// The positions of the selectors to try, best first, up to the first that has no condition.
pub fn candidates(selectors: &[&Selector], context: &Context) -> Vec<usize> {
    let mut matching: Vec<usize> = (0..selectors.len())
        .filter(|&it| selectors[it].matches(context))
        .collect();
    let all = matching.clone();
    matching.sort_by_key(|&position| {
        let own = selectors[position];
        let is_surpassed = all
            .iter()
            .any(|&it| own.is_within(selectors[it]) && !selectors[it].is_within(own));
        std::cmp::Reverse(if is_surpassed { 0 } else { own.score(context) })
    });
    let last = matching
        .iter()
        .position(|&it| selectors[it].condition.is_none());
    matching.truncate(last.map_or(usize::MAX, |last| last + 1));
    matching
}

impl Parser<'_> {
    /// `set = { trait, ... }, ...`
    pub(super) fn selector(&mut self) -> PResult<Selector> {
        let mut selector = Selector::default();
        let mut seen = Vec::new();
        self.comma_separated(|parser| {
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
                Set::Construct => {
                    selector.constructs = parser.comma_separated(Self::construct_trait)?
                }
                _ => parser.trait_set(set, &mut selector)?,
            }
            parser.expect(TokenKind::RBrace)
        })?;
        Ok(selector)
    }

    fn construct_trait(&mut self) -> PResult<DirectiveName> {
        let name = self.leaf_name()?;
        // The properties of `simd` describe vector variants, and none is ever called.
        if name == DirectiveName::Simd && self.eat(TokenKind::LParen) {
            self.skip_to_closer();
            self.expect(TokenKind::RParen)?;
        }
        Ok(name)
    }

    fn trait_set(&mut self, set: Set, selector: &mut Selector) -> PResult<()> {
        let names = match set {
            Set::Device => &DEVICE_TRAITS[..DEVICE_TRAITS.len() - 1],
            Set::TargetDevice => DEVICE_TRAITS,
            Set::Implementation => IMPLEMENTATION_TRAITS,
            _ => &[("condition", Name::Condition)],
        };
        let (first, mut device) = (selector.traits.len(), None);
        self.comma_separated(|parser| {
            let name = parser.one_of("trait", names)?;
            let (found, value) = match name {
                Name::Requirement(clause) => (parser.requirement_trait(clause), None),
                _ => parser.in_parentheses(|it| it.trait_properties(name))?,
            };
            selector.traits.push(found);
            match name {
                Name::DeviceNum => device = value,
                _ => parser.add_condition(selector, value),
            }
            Ok(())
        })?;
        if set == Set::TargetDevice {
            self.defer_to_run_time(selector, first, device);
        }
        Ok(())
    }

    pub(super) fn add_condition(&mut self, selector: &mut Selector, condition: Option<ExprId>) {
        let both = selector.condition.into_iter().chain(condition);
        selector.condition = both.reduce(|a, b| self.sema.and(a, b, self.sema.unit[b].loc));
    }

    /// Makes the traits from `first` on apply to a device that a number selects.
    fn defer_to_run_time(&mut self, selector: &mut Selector, first: usize, device: Option<ExprId>) {
        let traits = &mut selector.traits[first..];
        let on_host = traits.iter().all(|it| it.holds.host);
        let on_device =
            self.sema.options.offload_target.is_some() && traits.iter().all(|it| it.holds.device);
        for each in traits {
            each.holds = ByDevice::both(on_host || on_device);
        }
        if on_host != on_device && self.sema.options.offload_target.is_some() {
            let loc = self.peek().loc;
            let device = device.unwrap_or_else(|| {
                self.call_routine("omp_get_default_device", TypeId::INT, &[], loc)
            });
            let host = self.call_routine("omp_get_initial_device", TypeId::INT, &[], loc);
            let op = if on_host {
                BinaryOp::Equal
            } else {
                BinaryOp::NotEqual
            };
            let condition = self.sema.binary(op, device, host, loc);
            self.add_condition(selector, Some(condition));
        }
    }

    fn requirement_trait(&self, clause: ClauseName) -> Trait {
        Trait {
            text: clause.to_string(),
            holds: ByDevice::both(self.omp.declared.required.contains(&clause)),
            weight: Weight::Score(0),
        }
    }

    /// `[score(n) :] property, ...`, and the value of a property that is not a constant.
    fn trait_properties(&mut self, name: Name) -> PResult<(Trait, Option<ExprId>)> {
        let spelling = self.spelling_of(self.position() - 2..self.position());
        let mut weight = match name {
            Name::Kind => Weight::AboveConstructs(0),
            Name::Arch => Weight::AboveConstructs(1),
            Name::Isa => Weight::AboveConstructs(2),
            _ => Weight::Score(0),
        };
        let loc = self.peek().loc;
        if self.colon_follows(0) && self.eat_word("score") {
            let score = self.in_parentheses(|it| it.constant_argument("score"))?;
            weight = match (weight, u64::try_from(score)) {
                (Weight::Score(_), Ok(score)) => Weight::Score(score),
                (Weight::Score(_), _) => return Err(self.fail(loc, "a 'score' cannot be negative")),
                _ => return Err(self.fail(loc, "a device's trait cannot have a 'score'")),
            };
            self.expect(TokenKind::Colon)?;
        }
        let start = self.position();
        let (holds, value) = match name {
            Name::DeviceNum => (
                ByDevice::both(true),
                Some(self.integer_argument(TypeId::INT)?),
            ),
            Name::Condition => {
                let condition = self.condition_argument()?;
                let constant = self.sema.int_constant(condition);
                (
                    ByDevice::both(constant != Some(0)),
                    constant.is_none().then_some(condition),
                )
            }
            _ => {
                let all = self.comma_separated(|parser| parser.property(name))?;
                let holds = ByDevice {
                    host: all.iter().all(|it| it.host),
                    device: all.iter().all(|it| it.device),
                };
                (holds, None)
            }
        };
        let text = spelling
            + &self
                .spelling_of(start..self.position())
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
    fn property(&mut self, name: Name) -> PResult<ByDevice<bool>> {
        if name == Name::Requires && self.eat_word("atomic_default_mem_order") {
            return self.in_parentheses(|parser| parser.property(Name::AtomicOrder));
        }
        if name == Name::AtomicOrder {
            let order = self.memory_order_word()?;
            return Ok(ByDevice::both(
                self.omp.declared.atomic_order == Some(order),
            ));
        }
        let word = match self.eat(TokenKind::String) {
            true => self
                .spelling_of(self.position() - 1..self.position())
                .replace('"', ""),
            false => self.word()?.0,
        };
        let (architectures, instruction_sets): (&[&str], &[&str]) =
            match self.sema.unit.types.target() {
                Target::X86_64 => (&["x86_64", "x86-64", "x86"], &["sse", "sse2"]),
                Target::Aarch64 => (&["aarch64", "arm64"], &["neon"]),
            };
        Ok(match (name, word.as_str()) {
            (Name::Kind, "host" | "nohost") => ByDevice {
                host: word == "host",
                device: word != "host",
            },
            (Name::Kind, "any" | "cpu") | (Name::Vendor, "forklift" | "unknown") => {
                ByDevice::both(true)
            }
            (Name::Arch, word) => ByDevice::both(architectures.contains(&word)),
            (Name::Isa, word) => ByDevice::both(instruction_sets.contains(&word)),
            (Name::Requires, word) => ByDevice::both(
                self.omp
                    .declared
                    .required
                    .iter()
                    .any(|it| it.spelling() == word),
            ),
            _ => ByDevice::both(false),
        })
    }
}
