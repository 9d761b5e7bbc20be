//! How well a context selector matches (OpenMP 5.2, sections 7.2 and 7.3).

use crate::ast::directive::ByDevice;
use crate::ast::{ExprId, Unit};
use crate::openmp::check::Checker;
use crate::openmp::table::{ClauseName, DirectiveName};
use crate::sema::Sema;
use crate::target::Target;

#[derive(Clone, Debug, Default)]
pub struct Selector {
    /// Outermost first.
    pub constructs: Vec<DirectiveName>,
    pub traits: Vec<Trait>,
    /// What must also hold when the program runs.
    pub condition: Option<ExprId>,
}

#[derive(Clone, Debug)]
pub struct Trait {
    /// As it was written, without its score.
    pub text: String,
    pub holds: ByDevice<bool>,
    pub weight: Weight,
}

#[derive(Clone, Copy, Debug)]
pub enum Weight {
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
pub enum TraitName {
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

pub fn add_condition(sema: &mut Sema, selector: &mut Selector, condition: Option<ExprId>) {
    let both = selector.condition.into_iter().chain(condition);
    selector.condition = both.reduce(|a, b| sema.and(a, b, sema.unit[b].loc));
}

pub fn requirement_trait(omp: &Checker, clause: ClauseName) -> Trait {
    Trait {
        text: clause.to_string(),
        holds: ByDevice::both(omp.declared.required.contains(&clause)),
        weight: Weight::Score(0),
    }
}

pub fn property_holds(unit: &Unit, omp: &Checker, name: TraitName, word: &str) -> ByDevice<bool> {
    let (architectures, instruction_sets): (&[&str], &[&str]) = match unit.types.target() {
        Target::X86_64 => (&["x86_64", "x86-64", "x86"], &["sse", "sse2"]),
        Target::Aarch64 => (&["aarch64", "arm64"], &["neon"]),
    };
    match (name, word) {
        (TraitName::Kind, "host" | "nohost") => ByDevice {
            host: word == "host",
            device: word != "host",
        },
        (TraitName::Kind, "any" | "cpu") | (TraitName::Vendor, "forklift" | "unknown") => {
            ByDevice::both(true)
        }
        (TraitName::Arch, word) => ByDevice::both(architectures.contains(&word)),
        (TraitName::Isa, word) => ByDevice::both(instruction_sets.contains(&word)),
        (TraitName::Requires, word) => {
            ByDevice::both(omp.declared.required.iter().any(|it| it.spelling() == word))
        }
        _ => ByDevice::both(false),
    }
}
