//! What a front end knows and CLIF cannot say.
//!
//! [`Hints`] travel beside one function, [`SymbolHints`] beside a module. All are optional: without
//! any, CLIF means what Cranelift says. Traps keep their codes and their order, and an address is
//! an integer. Each hint is a promise, and a program that breaks one has undefined behaviour.
//!
//! Hints name the values, instructions and blocks that a `FunctionBuilder` has just returned, so
//! they can be given while building; a value from `use_var` is fine too.

// Only the optimiser reads hints.
#![cfg_attr(not(feature = "passes"), allow(dead_code))]

use std::sync::Arc;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, SourceLoc, Value};
use cranelift_module::{DataId, FuncId};
use rustc_hash::FxHashMap;

/// A function that has been built and not yet compiled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Definition {
    /// The declaration that this defines.
    pub id: FuncId,
    /// The body, which passes Cranelift's verifier.
    pub function: Function,
    /// What is known about the body.
    pub hints: Hints,
}

impl Definition {
    /// Pairs a finished body with its declaration and its hints.
    pub fn new(id: FuncId, function: Function, hints: Hints) -> Self {
        Self {
            id,
            function,
            hints,
        }
    }
}

/// Facts about one function.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// Whether calls to this function should be replaced by its body.
    pub inlining: Inlining,
    /// Only the code of this module's definitions refers to this function: no data does, and no
    /// other object. The optimiser drops it when the last reference has gone.
    pub removable: bool,
    /// Short for adding [`Assume::FAST_MATH`] to [`Self::assume`].
    pub fast_math: bool,
    /// The freedoms that the source language gives, beyond what CLIF does.
    pub assume: Assume,
    /// What the function can see of the floating-point unit's state.
    pub float_environment: FloatEnvironment,
    /// The function is compiled as it was built, and takes no part in inlining.
    pub unoptimised: bool,
    /// Extensions that the function may use beyond the module's, by Cranelift's names less `has_`.
    /// It is inlined only into a function that has them all.
    pub features: Vec<String>,
    /// No loop of the function becomes a [`Leaf`](crate::Leaf), which would add to its size and
    /// use AVX2.
    pub narrow_vectors: bool,
    /// The function calls one that returns twice, such as `setjmp`. It is left exactly as built.
    pub returns_twice: bool,

    pub(crate) values: SecondaryMap<Value, ValueFlags>,
    pub(crate) accesses: SecondaryMap<Inst, Access>,
    pub(crate) pointers: Vec<(Value, Pointer)>,
    pub(crate) accumulators: Vec<Value>,
    pub(crate) loops: FxHashMap<Block, LoopHints>,
}

impl Hints {
    /// Promises that the `iadd`, `isub`, `imul`, `ineg` or `ishl` that made `result` does not
    /// overflow as a signed operation, or that its `ireduce` or `fcvt_to_sint_sat` has a value
    /// that fits. This is what lets a narrow index become a pointer.
    pub fn no_signed_wrap(&mut self, result: Value) {
        self.values[result] |= ValueFlags::NO_SIGNED_WRAP;
    }

    /// Promises that the `iadd` or `isub` that made `result` moves the pointer in its first operand
    /// within one object. Otherwise the result may point into any object whose address has escaped.
    pub fn in_bounds(&mut self, result: Value) {
        self.values[result] |= ValueFlags::IN_BOUNDS;
    }

    /// Describes a load or a store.
    pub fn access(&mut self, inst: Inst, access: Access) {
        self.accesses[inst] = access;
    }

    /// Describes a parameter, or another pointer that is computed once in each call.
    pub fn pointer(&mut self, value: Value, pointer: Pointer) {
        self.pointers.push((value, pointer));
    }

    /// Lets the floating-point sum, product, minimum or maximum that starts from `initial` be
    /// gathered in any order. `initial` must serve nothing else: make a constant for it.
    pub fn accumulator(&mut self, initial: Value) {
        self.accumulators.push(initial);
    }

    /// The hints of the loop whose back edges lead to `header`.
    pub fn loop_at(&mut self, header: Block) -> &mut LoopHints {
        self.loops.entry(header).or_default()
    }

    /// Drops what names the values, instructions and blocks of a body that has been replaced.
    pub(crate) fn forget_entities(&mut self) {
        self.values.clear();
        self.accesses.clear();
        self.pointers.clear();
        self.accumulators.clear();
        self.loops.clear();
    }

    pub(crate) fn assumptions(&self) -> Assume {
        match self.fast_math {
            true => self.assume | Assume::FAST_MATH,
            false => self.assume,
        }
    }
}

bitflags::bitflags! {
    /// What may be taken for granted throughout a function. The default is nothing.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Assume: u32 {
        /// No load, store or integer division traps, whatever its flags say. So one that is unused
        /// may be dropped. Explicit traps stay.
        const NO_TRAPS = 1;
        /// Every `iadd` or `isub` that moves a pointer is [in bounds](Hints::in_bounds).
        const IN_BOUNDS = 1 << 1;
        /// A loop with no call and no volatile or atomic access does not run on because its counter
        /// wraps around.
        const FINITE_LOOPS = 1 << 2;

        /// Floating-point sums and products may be regrouped.
        const REASSOCIATE = 1 << 8;
        /// A division may become a product with the reciprocal.
        const RECIPROCAL = 1 << 9;
        /// No operand or result is a NaN.
        const NO_NANS = 1 << 10;
        /// No operand or result is infinite.
        const NO_INFINITIES = 1 << 11;
        /// The sign of a zero does not matter.
        const NO_SIGNED_ZEROS = 1 << 12;
        /// Mathematical functions may be a few units in the last place off.
        const APPROXIMATE_FUNCTIONS = 1 << 13;
        /// A product and a sum may be fused, and so rounded once.
        const CONTRACT = 1 << 14;
        /// Floating-point exceptions are masked, so a division or a root may run although its guard
        /// fails.
        const MASKED_EXCEPTIONS = 1 << 15;
        /// Nothing reads what mathematical functions leave in `errno`.
        const NO_ERRNO = 1 << 16;

        /// All the floating-point freedoms.
        const FAST_MATH = 0x1ff << 8;
    }
}

/// What a function can see of the floating-point unit's state. The default is nothing. With either
/// part, each floating-point operation runs as and where it is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FloatEnvironment {
    /// Exceptions may trap, or their flags may be tested.
    pub traps: bool,
    /// The rounding mode may be other than to nearest.
    pub rounding: bool,
}

bitflags::bitflags! {
    /// Facts about the operation that made a value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct ValueFlags: u8 {
        const NO_SIGNED_WRAP = 1;
        const IN_BOUNDS = 2;
    }
}

/// Whether a function's body should replace the calls to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Inlining {
    /// Never. This is a must for a function that looks at its own frame, as `va_start` does, or
    /// whose hidden effects last until it returns.
    Never,
    /// If it is small, or removable and called once.
    #[default]
    Auto,
    /// As `Auto`, with a more generous idea of small.
    Preferred,
    /// Wherever it can be done.
    Always,
}

/// What a load or a store may touch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access(u16);

impl Access {
    /// Anything, which is the default.
    pub const ANY: Self = Self(0);
    /// Anything, and the access happens exactly as written. Cranelift itself needs a
    /// `sequence_point` on either side of it.
    pub const VOLATILE: Self = Self(1);

    /// Memory of one class, such as a source type. A load never reads what a store of another
    /// class wrote, though a store may reuse the memory of any. The numbers are the front end's
    /// own, and hold across a module.
    pub const fn class(number: u8) -> Self {
        Self(number as u16 + 2)
    }

    /// As the text form shows it, after a space.
    pub(crate) fn describe(self) -> String {
        match self {
            Self::ANY => String::new(),
            Self::VOLATILE => " volatile".to_owned(),
            Self(number) => format!(" class({})", number - 2),
        }
    }

    pub(crate) fn excludes(self, other: Self) -> bool {
        self.0 > Self::VOLATILE.0 && other.0 > Self::VOLATILE.0 && self != other
    }
}

/// What a pointer points to, for as long as the function runs.
///
/// Other threads and the functions that this one calls may still change that memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub(crate) exclusive: bool,
    pub(crate) readable: u64,
}

impl Pointer {
    /// Memory that overlaps no stack slot, no described data object and the target of no other
    /// described pointer, unless neither is written. Pointers of unknown origin may reach it.
    pub const DISTINCT: Self = Self {
        exclusive: false,
        readable: 0,
    };
    /// As `DISTINCT`, and the function reaches it only through pointers that it derives from this
    /// one: C's `restrict` on a parameter. Any sum that starts from it stays in its object. This is
    /// the one promise about a pointer that survives inlining.
    pub const EXCLUSIVE: Self = Self {
        exclusive: true,
        readable: 0,
    };

    /// Adds that the first `bytes` can be read at any time, so a load may leave its condition.
    #[must_use]
    pub const fn readable(self, bytes: u64) -> Self {
        Self {
            readable: bytes,
            ..self
        }
    }
}

/// Facts and wishes about one loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoopHints {
    /// This many consecutive iterations may run in lockstep, whatever memory they touch outside
    /// the stack slots whose addresses the loop uses. `u32::MAX` sets no limit; 0 promises nothing.
    pub independent: u32,
    /// How many iterations the source would like to run together, or 0. It chooses among the ways
    /// in which the loop can be vectorised, and promises nothing.
    pub preferred_lanes: u32,
    /// Keep the loop scalar.
    pub scalar: bool,
    /// How far to unroll it.
    pub unroll: Unroll,
    /// Where remarks about the loop point. Without it, only changes to the loop are reported.
    pub location: SourceLoc,
}

/// How far to unroll a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unroll {
    /// As the optimiser sees fit.
    #[default]
    Auto,
    /// This many times; 1 keeps the loop as it is.
    By(u32),
    /// Completely, if the trip count is a constant.
    Full,
}

/// Facts about a module's functions and data objects.
#[derive(Clone, Debug, Default)]
pub struct SymbolHints {
    pub(crate) callees: SecondaryMap<FuncId, Callee>,
    pub(crate) library_names: SecondaryMap<FuncId, Option<Arc<str>>>,
    pub(crate) data: SecondaryMap<DataId, Option<DataHints>>,
    pub(crate) contents: SecondaryMap<DataId, Option<Arc<[u8]>>>,
}

impl SymbolHints {
    /// Says what calling `function` does.
    pub fn callee(&mut self, function: FuncId, callee: Callee) {
        self.callees[function] = callee;
    }

    /// Promises that `function` is the C library's mathematical function `name`, such as `expf`, and
    /// lets a vectorised loop compute it in place, without `errno` and to within 4 units in the last
    /// place. That is done only under [`Assume::APPROXIMATE_FUNCTIONS`] with [`Assume::NO_ERRNO`], or
    /// in an [independent](LoopHints::independent) loop. Its [`Callee`] must be given too.
    pub fn library_function(&mut self, function: FuncId, name: &str) {
        self.library_names[function] = Some(name.into());
    }

    /// Promises that `data` overlaps no other described object, and returns its further hints.
    pub fn data(&mut self, data: DataId) -> &mut DataHints {
        self.data[data].get_or_insert_default()
    }

    /// Visits each described data object, and withdraws the hints of those that `keep` rejects.
    pub fn retain_data(&mut self, mut keep: impl FnMut(DataId, &mut DataHints) -> bool) {
        for (id, hints) in self.data.iter_mut() {
            hints.take_if(|hints| !keep(id, hints));
        }
    }

    /// Gives the bytes that `data` starts with, among which is no address. If it is described and
    /// nothing writes to it, loads from it become constants.
    pub fn contents(&mut self, data: DataId, bytes: &[u8]) {
        self.contents[data] = Some(bytes.into());
    }
}

/// What a call does. Cranelift's own library calls, such as `call_memcpy`, are known already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Callee {
    /// Anything, which includes waiting for other threads.
    #[default]
    Unknown,
    /// Does not return, so the path to it is cold.
    NoReturn,
    /// Has effects of its own, but neither touches memory that the program can see nor waits for a
    /// thread that does.
    Inaccessible,
    /// Only computes its result, from its arguments and from memory.
    Pure,
    /// Only computes its result, from its arguments alone.
    Const,
    /// As `Const`, but may also set the C library's `errno`.
    Math,
    /// As `Math`, and is the square root of an `f32` or `f64`.
    Sqrt,
    /// As `Math`, and raises one `f32` or `f64` to the power of another.
    Pow,
    /// Returns null or fresh memory, as `malloc` does.
    Allocate,
    /// `memcpy`. The two ranges may also be the very same.
    Memcpy,
    /// `memmove`.
    Memmove,
    /// `memset`.
    Memset,
}

/// Facts about a data object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DataHints {
    /// How many of its bytes can be read at any time. Leave it 0 if the symbol may be undefined.
    pub readable: u64,
    /// Nothing writes to it.
    pub constant: bool,
    /// Only the code of this module's definitions refers to it: no data does, and no other object.
    /// The optimiser then finds out whether any pointer can reach it.
    pub internal: bool,
}
