//! Which passes run, and what they report.

use std::fmt;
use std::str::FromStr;

use cranelift_codegen::ir::SourceLoc;

macro_rules! passes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A pass that can be switched off alone.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Pass {
            $($(#[$doc])* $variant,)*
        }

        impl Pass {
            /// Every pass.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that [`str::parse`] accepts.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

passes! {
    /// Replaces calls by the callee's body.
    Inline = "inline",
    /// Expands short copies and fills, and square roots.
    Builtins = "builtins",
    /// Keeps stack slots in registers, field by field.
    Promote = "promote",
    /// Folds constants, applies identities and computes each value once.
    Simplify = "simplify",
    /// Reuses loaded and stored values, and drops overwritten stores.
    Forward = "forward",
    /// Turns short branches into selects.
    IfConvert = "if-convert",
    /// Moves a loop's test to its end.
    Rotate = "rotate",
    /// Moves invariant values, loads and stores out of loops.
    Hoist = "hoist",
    /// Replaces a short loop by a copy of its body for each iteration.
    Flatten = "flatten",
    /// Gives a loop whose only calls are rare a copy without them.
    SplitCold = "split-cold",
    /// Hands what one iteration stores to the next in a register.
    Carry = "carry",
    /// Runs several iterations of a loop at once.
    Vectorise = "vectorise",
    /// Repeats the body of a small loop.
    Unroll = "unroll",
    /// Joins stores to neighbouring addresses, and the arithmetic behind them, into vectors.
    Pack = "pack",
    /// Steps addresses along instead of computing them from indices.
    Strength = "strength",
    /// Orders instructions and blocks for Cranelift's back end.
    Schedule = "schedule",
    /// Drops the bounds checks that a loop's test implies, and tests for others before the loop.
    BoundsChecks = "bounds-checks",
    /// Splits a loop whose accesses may fault into strips that cannot, for the vectoriser.
    StripMine = "strip-mine",
    /// Fuses products with sums, where the target can and the function allows it.
    Contract = "contract",
    /// On x86-64, gives vectorised loops 256-bit vectors, in leaf functions of their own.
    Wide = "wide",
    /// Does so for a target that may lack AVX2 too, and chooses between the two at run time.
    Dispatch = "dispatch",
    /// Makes a test that does not vary before its loop, and copies loops for strides of 1.
    Unswitch = "unswitch",
    /// Lets two loops change places, so that the inner one goes along rows.
    Interchange = "interchange",
    /// Lets several iterations of an outer loop share one run of the loops inside it.
    Jam = "jam",
    /// Copies a loop that updates a fixed place, for the case that its other accesses miss that.
    AliasChecks = "alias-checks",
    /// Computes the C library's mathematical functions in place, in loops that can then be vectorised.
    Maths = "maths",
    /// Jumps from one case of a state machine straight to the next, which makes cycles irreducible.
    StateMachines = "state-machines",
}

/// No pass has this name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no optimiser pass is called '{0}'")]
pub struct UnknownPass(String);

impl FromStr for Pass {
    type Err = UnknownPass;

    fn from_str(name: &str) -> Result<Self, UnknownPass> {
        let own_name = match name {
            "sroa" => "promote",
            "gvn" => "forward",
            "licm" => "hoist",
            "slp" => "pack",
            name => name,
        };
        let found = Self::ALL.iter().find(|pass| pass.name() == own_name);
        found.copied().ok_or_else(|| UnknownPass(name.to_owned()))
    }
}

/// A set of passes. The default holds them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Passes {
    disabled: u32,
}

impl Passes {
    /// Switches `pass` on or off.
    pub fn set(&mut self, pass: Pass, enabled: bool) {
        self.disabled &= !(1 << pass as u32);
        self.disabled |= u32::from(!enabled) << pass as u32;
    }

    /// Whether `pass` runs.
    pub fn contains(self, pass: Pass) -> bool {
        self.disabled & (1 << pass as u32) == 0
    }
}

/// What became of a loop, or why a function was skipped. It displays as a phrase for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// Where the loop is.
    pub location: SourceLoc,
    /// The pass that speaks.
    pub pass: Pass,
    /// Whether the pass changed the loop. If not, the phrase says why.
    pub applied: bool,
    pub(crate) message: String,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
