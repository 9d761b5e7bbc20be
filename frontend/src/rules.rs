//! The rules of arithmetic and aliasing, which may differ from one function to the next.
//!
//! Options set them for a unit. `#pragma GCC optimize`, the `optimize` attribute and `#pragma STDC`
//! then change them for some functions.

use forklift_codegen::sanitise::Check;

bitflags::bitflags! {
    /// What a function's code means where C, or gcc, leaves a choice.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Rules: u32 {
        /// Signed overflow wraps.
        const WRAPV = 1 << 0;
        /// Types may be used to tell accesses apart.
        const STRICT_ALIASING = 1 << 1;
        /// `sqrt` and its like set `errno`.
        const MATH_ERRNO = 1 << 2;
        /// The program may observe floating-point exceptions.
        const TRAPPING_MATH = 1 << 3;
        /// The program may change the rounding mode.
        const ROUNDING_MATH = 1 << 4;
        const SIGNED_ZEROS = 1 << 5;
        const ASSOCIATIVE_MATH = 1 << 6;
        const RECIPROCAL_MATH = 1 << 7;
        const FINITE_MATH_ONLY = 1 << 8;
        /// A function of `<math.h>` may be replaced by something less exact.
        const APPROXIMATE_FUNCTIONS = 1 << 9;
        /// Complex products and quotients may use the textbook formulas.
        const LIMITED_RANGE = 1 << 10;
        /// A product and a sum may be fused.
        const CONTRACT = 1 << 11;
        /// The function is compiled as at `-O0`.
        const UNOPTIMISED = 1 << 12;
        /// No floating-point exception traps. Without either this or `TRAPPING_MATH`, an operation
        /// may be dropped or moved, but never runs where the program would have skipped it.
        const MASKED_EXCEPTIONS = 1 << 13;
        /// `-fsanitize=thread`.
        const CHECK_RACES = 1 << 14;
        /// `-fsanitize=address`.
        const CHECK_ADDRESSES = 1 << 15;
        /// A loop without effects may run for ever because its counter wraps.
        const ENDLESS_LOOPS = 1 << 16;

        /// What `#pragma STDC FENV_ACCESS ON` asks for.
        const ENVIRONMENT = Self::TRAPPING_MATH.bits() | Self::ROUNDING_MATH.bits();
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self::STRICT_ALIASING | Self::MATH_ERRNO | Self::SIGNED_ZEROS
    }
}

impl Rules {
    /// As in gcc, sums are regrouped only if neither traps nor the sign of zero matter.
    pub fn may_reassociate(self) -> bool {
        self.contains(Self::ASSOCIATIVE_MATH)
            && !self.intersects(Self::SIGNED_ZEROS | Self::TRAPPING_MATH)
    }

    /// Whether enough of `-ffast-math` remains to define `__FAST_MATH__`.
    pub fn is_fast_math(self) -> bool {
        self.contains(Self::APPROXIMATE_FUNCTIONS | Self::FINITE_MATH_ONLY)
            && !self.intersects(Self::SIGNED_ZEROS | Self::TRAPPING_MATH | Self::MATH_ERRNO)
    }

    /// Whether results are those of IEC 60559.
    pub fn conforms(self) -> bool {
        let liberties =
            Self::APPROXIMATE_FUNCTIONS | Self::FINITE_MATH_ONLY | Self::RECIPROCAL_MATH;
        self.contains(Self::SIGNED_ZEROS) && !self.intersects(liberties)
    }

    /// The rule that `-fsanitize=` or `no_sanitize` means by `name`, if there is one.
    pub fn of_sanitiser(name: &str) -> Option<Self> {
        match name {
            "thread" => Some(Self::CHECK_RACES),
            "address" => Some(Self::CHECK_ADDRESSES),
            "all" => Some(Self::CHECK_RACES | Self::CHECK_ADDRESSES),
            _ => None,
        }
    }

    /// What is checked at run time.
    pub fn check(self) -> Option<Check> {
        let races = self.contains(Self::CHECK_RACES).then_some(Check::Races);
        races.or(self
            .contains(Self::CHECK_ADDRESSES)
            .then_some(Check::Addresses))
    }

    #[must_use]
    pub fn with(self, changes: RuleChanges) -> Self {
        (self - changes.cleared) | changes.set
    }
}

/// The net effect of a sequence of options on the [`Rules`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuleChanges {
    set: Rules,
    cleared: Rules,
}

impl Default for RuleChanges {
    fn default() -> Self {
        Self::turn(Rules::empty(), true)
    }
}

impl RuleChanges {
    pub fn turn(rules: Rules, is_on: bool) -> Self {
        let (set, cleared) = match is_on {
            true => (rules, Rules::empty()),
            false => (Rules::empty(), rules),
        };
        Self { set, cleared }
    }

    /// These changes, and then `later`, which win.
    #[must_use]
    pub fn then(self, later: Self) -> Self {
        Self {
            set: self.set.with(later),
            cleared: (self.cleared - later.set) | later.cleared,
        }
    }

    /// These changes, as far as they leave `rules` alone.
    #[must_use]
    pub fn except(self, rules: Rules) -> Self {
        Self {
            set: self.set - rules,
            cleared: self.cleared - rules,
        }
    }

    /// What an option does, given without its `-f`; `None` if it is not about the rules.
    pub fn of_option(option: &str) -> Option<Self> {
        let (name, is_on) = (option.strip_prefix("no-")).map_or((option, true), |it| (it, false));
        let rule = match name {
            "wrapv" => Rules::WRAPV,
            "strict-overflow" => return Some(Self::turn(Rules::WRAPV, !is_on)),
            "finite-loops" => return Some(Self::turn(Rules::ENDLESS_LOOPS, !is_on)),
            "strict-aliasing" => Rules::STRICT_ALIASING,
            "math-errno" => Rules::MATH_ERRNO,
            "trapping-math" => {
                let masked = Self::turn(Rules::MASKED_EXCEPTIONS, !is_on);
                return Some(masked.then(Self::turn(Rules::TRAPPING_MATH, is_on)));
            }
            "rounding-math" => Rules::ROUNDING_MATH,
            "signed-zeros" => Rules::SIGNED_ZEROS,
            "associative-math" => Rules::ASSOCIATIVE_MATH,
            "reciprocal-math" => Rules::RECIPROCAL_MATH,
            "finite-math-only" => Rules::FINITE_MATH_ONLY,
            "cx-limited-range" => Rules::LIMITED_RANGE,
            "fp-contract=fast" => Rules::CONTRACT,
            // `on` allows it only within one expression, and the optimiser sees no expressions.
            "fp-contract=on" | "fp-contract=off" => {
                return Some(Self::turn(Rules::CONTRACT, false));
            }
            "unsafe-math-optimizations" => return Some(Self::unsafe_math(is_on)),
            "fast-math" => return Some(Self::fast_math(is_on)),
            _ => return None,
        };
        Some(Self::turn(rule, is_on))
    }

    fn unsafe_math(is_on: bool) -> Self {
        let liberties = Rules::ASSOCIATIVE_MATH
            | Rules::RECIPROCAL_MATH
            | Rules::APPROXIMATE_FUNCTIONS
            | Rules::MASKED_EXCEPTIONS;
        let duties = match is_on {
            true => Rules::SIGNED_ZEROS | Rules::TRAPPING_MATH,
            false => Rules::SIGNED_ZEROS,
        };
        Self::turn(liberties, is_on).then(Self::turn(duties, !is_on))
    }

    pub fn fast_math(is_on: bool) -> Self {
        let liberties = Rules::FINITE_MATH_ONLY | Rules::LIMITED_RANGE;
        let duties = match is_on {
            true => Rules::MATH_ERRNO | Rules::ROUNDING_MATH,
            false => Rules::MATH_ERRNO,
        };
        Self::unsafe_math(is_on)
            .then(Self::turn(liberties, is_on))
            .then(Self::turn(duties, !is_on))
    }

    /// What a level does in an `optimize` attribute, given without its `-O`.
    pub fn of_level(level: &str) -> Option<Self> {
        let optimised = Self::turn(Rules::UNOPTIMISED, false);
        match level {
            "" | "s" | "z" => Some(optimised),
            "g" => Some(Self::turn(Rules::UNOPTIMISED, true)),
            "fast" => Some(optimised.then(Self::fast_math(true))),
            _ => Some(Self::turn(
                Rules::UNOPTIMISED,
                level.parse::<u32>().ok()? == 0,
            )),
        }
    }
}
