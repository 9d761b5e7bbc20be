//! OpenMP's vocabulary as data: the directives, their clauses, and how directives combine.
//!
//! It follows OpenMP 6.0, and keeps the older spellings.

/// Declares an enum whose variants are words of a directive.
macro_rules! words {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident { $($variant:ident = $spelling:literal,)* }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name {
            $($variant,)*
        }

        impl $name {
            pub const WORDS: &[(&str, Self)] = &[$(($spelling, Self::$variant),)*];

            pub fn spelling(self) -> &'static str {
                Self::WORDS[self as usize].0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str(self.spelling())
            }
        }
    };
}

mod clauses;
mod directives;

pub use clauses::ClauseName;
pub use directives::{Association, DirectiveName};

/// The leaves to which a clause applies: all that take it, unless a modifier names some.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeafSet(u128);

impl LeafSet {
    pub const ALL: Self = Self(u128::MAX);

    pub fn of(leaves: &[DirectiveName]) -> Self {
        Self(leaves.iter().fold(0, |bits, &leaf| bits | 1 << leaf as u32))
    }

    pub fn contains(self, leaf: DirectiveName) -> bool {
        self.overlaps(Self::of(&[leaf]))
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// The name of a directive with these leaves, as in `parallel for`.
pub fn combined_name(leaves: &[DirectiveName]) -> String {
    let words: Vec<_> = leaves.iter().map(|leaf| leaf.spelling()).collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn required_and_exclusive_clauses_are_allowed() {
        for &(_, directive) in DirectiveName::WORDS {
            let exclusive = directive.exclusive_clauses().iter().copied().flatten();
            for clause in exclusive.chain(directive.required_clauses()) {
                assert!(directive.allows(*clause), "'{clause}' on '{directive}'");
            }
        }
    }

    #[test]
    fn every_clause_has_a_directive() {
        for &(_, clause) in ClauseName::WORDS {
            let mut directives = DirectiveName::WORDS.iter();
            assert!(directives.any(|(_, name)| name.allows(clause)), "{clause}");
        }
    }
}
