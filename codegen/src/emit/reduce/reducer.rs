//! How one item of a reduction is initialised, combined and destroyed, wherever it lives.

use std::alloc::Layout;

use cranelift_codegen::ir::types::I8;
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use cranelift_frontend::Variable;
use cranelift_module::FuncId;

use super::Operator;
use crate::Emitter;
use crate::emit::clauses;
use crate::error::Result;

/// Where a value lives. A `Variable` and an address both convert to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// In a variable of the function's builder.
    Variable(Variable),
    /// In memory, at this address.
    Memory(Value),
}

impl From<Variable> for Place {
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl From<Value> for Place {
    fn from(address: Value) -> Self {
        Self::Memory(address)
    }
}

/// The type of a reduction's item, and how two of them are combined.
///
/// ```
/// # use forklift_codegen::{*, cranelift_codegen::ir::{types::I32, Value}};
/// # use {cranelift_module::FuncId, std::alloc::Layout};
/// # fn example(bins: Value, merge: FuncId, make_empty: FuncId, drop: FuncId) {
/// let histogram = Reducer::new(Operator::Add, I32).array(bins);
/// let set = Reducer::custom(Layout::new::<[u64; 3]>(), merge)
///     .initialiser(make_empty)
///     .destructor(drop);
/// # }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Reducer {
    pub(in crate::emit) recipe: Recipe,
    pub(in crate::emit) count: Option<Value>,
    least_align: usize,
    initialiser: Option<FuncId>,
    pub(super) reads_original: bool,
    pub(super) destructor: Option<FuncId>,
}

/// How two elements are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::emit) enum Recipe {
    BuiltIn(Operator, Type),
    Custom(Layout, FuncId),
}

impl Reducer {
    /// Reduces an integer, an `f32` or an `f64`. Copies start from the operator's identity.
    pub fn new(operator: Operator, ty: Type) -> Self {
        Self::of(Recipe::BuiltIn(operator, ty))
    }

    /// Reduces objects of the host's own type by calling `combine(into, from)` with two addresses.
    /// Copies start as zero bytes, and are combined in any order.
    pub fn custom(layout: Layout, combine: FuncId) -> Self {
        Self::of(Recipe::Custom(layout, combine))
    }

    fn of(recipe: Recipe) -> Self {
        Self {
            recipe,
            count: None,
            least_align: 1,
            initialiser: None,
            reads_original: false,
            destructor: None,
        }
    }

    clauses! {
        /// Reduces an array of `count` such elements, each one by itself.
        array(count: Value) => count = Some(count);
        /// Aligns the copies that tasks get to at least `1 << log2` bytes.
        align_log2(log2: u8) => least_align = 1 << log2.min(31);
        /// Starts each copy by calling `initialise(copy, original)` with two addresses.
        initialiser(initialise: FuncId) => initialiser = Some(initialise);
        /// Says that the initialiser reads what combining writes. A team then waits for all its
        /// copies to be made before it combines any; a league and a scan do not.
        reads_original() => reads_original = true;
        /// Calls `destroy(copy)` on each copy once it has been combined.
        destructor(destroy: FuncId) => destructor = Some(destroy);
    }

    /// The operator and type of an item that can live in a register.
    pub(in crate::emit) fn scalar(&self) -> Option<(Operator, Type)> {
        match (
            self.recipe,
            self.count,
            self.initialiser.or(self.destructor),
        ) {
            (Recipe::BuiltIn(operator, ty), None, None) => Some((operator, ty)),
            _ => None,
        }
    }

    pub(in crate::emit) fn has_destructor(&self) -> bool {
        self.destructor.is_some()
    }

    pub(in crate::emit) fn stride(&self) -> usize {
        match self.recipe {
            Recipe::BuiltIn(_, ty) => ty.bytes() as usize,
            Recipe::Custom(layout, _) => layout.size(),
        }
    }

    pub(in crate::emit) fn align(&self) -> usize {
        self.least_align.max(match self.recipe {
            Recipe::BuiltIn(_, ty) => ty.bytes() as usize,
            Recipe::Custom(layout, _) => layout.align(),
        })
    }

    /// The same reducer in another function, where `count` holds its length.
    pub(super) fn with_count(self, count: Option<Value>) -> Self {
        Self { count, ..self }
    }
}

impl Emitter<'_, '_> {
    /// Checks a reducer, and a place that is to hold one of its items.
    pub(in crate::emit) fn expect_item(
        &mut self,
        reducer: &Reducer,
        place: Place,
        operand: &'static str,
    ) -> Result<()> {
        match reducer.recipe {
            Recipe::BuiltIn(operator, ty) => self.expect_operator(operator, ty)?,
            Recipe::Custom(_, combine) => self.expect_callback(Some(combine), 2, "combiner")?,
        }
        self.expect_callback(reducer.initialiser, 2, "initialiser")?;
        self.expect_callback(reducer.destructor, 1, "destructor")?;
        match (place, reducer.scalar()) {
            (Place::Variable(variable), Some((_, ty))) => {
                self.expect_variable(variable, ty, operand)
            }
            _ => self.expect_storage(self.address_of(place)?, reducer.count, operand),
        }
    }

    pub(in crate::emit) fn address_of(&self, place: Place) -> Result<Value> {
        match place {
            Place::Memory(address) => Ok(address),
            Place::Variable(_) => Err(self.bad_operand("reduced item", "in memory")),
        }
    }

    pub(in crate::emit) fn read(&mut self, place: Place, ty: Type) -> Value {
        match place {
            Place::Variable(variable) => self.builder.use_var(variable),
            Place::Memory(address) => self.load(ty, address, 0),
        }
    }

    pub(in crate::emit) fn write(&mut self, place: Place, value: Value) {
        match place {
            Place::Variable(variable) => self.builder.def_var(variable, value),
            Place::Memory(address) => self.store(value, address, 0),
        }
    }

    /// Makes a new copy at `copy`. Returns its value if it is a scalar.
    pub(in crate::emit) fn initialise(
        &mut self,
        reducer: &Reducer,
        copy: Place,
        original: Place,
    ) -> Result<Option<Value>> {
        if let Some((operator, ty)) = reducer.scalar() {
            let identity = self.identity(operator, ty);
            self.write(copy, identity);
            return Ok(Some(identity));
        }
        let (copy, stride, count) = (self.address_of(copy)?, reducer.stride(), reducer.count);
        match (reducer.initialiser, reducer.recipe) {
            (Some(initialiser), _) => {
                let original = self.address_of(original)?;
                self.call_on_elements(initialiser, [copy, original], stride, count)?;
            }
            (None, Recipe::BuiltIn(operator, ty)) => {
                let identity = self.identity(operator, ty);
                self.for_elements([copy], stride, count, |this, [element]| {
                    this.store(identity, element, 0);
                    Ok(())
                })?;
            }
            (None, Recipe::Custom(..)) => {
                let (zero, size) = (self.ins().iconst(I8, 0), self.size_in_bytes(stride, count));
                let config = self.module.target_config();
                self.builder.call_memset(config, copy, zero, size);
            }
        }
        Ok(None)
    }

    pub(in crate::emit) fn combine(
        &mut self,
        reducer: &Reducer,
        into: Place,
        from: Place,
    ) -> Result<()> {
        if let Some((operator, ty)) = reducer.scalar() {
            let [old, new] = [into, from].map(|place| self.read(place, ty));
            let combined = self.apply(operator, ty, old, new);
            self.write(into, combined);
            return Ok(());
        }
        let bases = [self.address_of(into)?, self.address_of(from)?];
        let (stride, count) = (reducer.stride(), reducer.count);
        match reducer.recipe {
            Recipe::Custom(_, combine) => self.call_on_elements(combine, bases, stride, count),
            Recipe::BuiltIn(operator, ty) => {
                self.for_elements(bases, stride, count, |this, [into, from]| {
                    this.combine(&Reducer::new(operator, ty), into.into(), from.into())
                })
            }
        }
    }

    pub(in crate::emit) fn destroy(&mut self, reducer: &Reducer, copy: Place) -> Result<()> {
        let Some(destructor) = reducer.destructor else {
            return Ok(());
        };
        let copy = self.address_of(copy)?;
        self.call_on_elements(destructor, [copy], reducer.stride(), reducer.count)
    }
}
