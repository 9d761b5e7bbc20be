//! The items of reductions: their originals, their private copies, and users' combiners.

use std::alloc::Layout;

use cranelift_codegen::ir::{AbiParam, InstBuilder, Value, types::I64};
use cranelift_module::{FuncId, Linkage, Module};
use forklift_codegen::{self as omp, Operator, Reducer};
use rustc_hash::FxHashMap;

use super::outline::{Loans, carry};
use super::sharing::{Originals, Reach};
use super::{Clauses, Result};
use crate::ast::directive::{ReducerId, Reduction, ReductionOperator};
use crate::ast::{ExprId, VarId};
use crate::lower::place::Site;
use crate::lower::{Address, FunctionLowerer, Operand, Place};
use crate::source::Loc;
use crate::types::TypeId;

/// Threads have small stacks, and a section is often of a large array on the heap.
const LARGEST_SECTION_IN_FRAME: u64 = 64 << 10;

/// The combiner and the initialiser of each `declare reduction` that has been used.
pub(super) type Callbacks = FxHashMap<ReducerId, (FuncId, Option<FuncId>)>;

/// An item whose expressions have been evaluated.
#[derive(Clone, Copy)]
pub(super) struct Reduced {
    pub clause: Reduction,
    /// The item, or its first element.
    pub original: Place,
    /// The number of elements, unless it is a single one.
    count: Option<Value>,
    /// For a section, its distance in bytes from the start of the array.
    offset: Option<Value>,
}

carry!(Reduced: original, count, offset);

impl Reduced {
    /// Whether the emitter can keep it in a register.
    pub fn is_scalar(&self) -> bool {
        self.count.is_none() && !matches!(self.clause.operator, ReductionOperator::Custom(_))
    }
}

/// A layout that the type checker has let through.
pub(super) fn layout(size: u64, align: u64) -> Layout {
    Layout::from_size_align(size as usize, align as usize).expect("objects have a limited size")
}

impl FunctionLowerer<'_, '_> {
    pub(super) fn reduced(
        &mut self,
        clause: Reduction,
        reach: Reach,
        loans: &mut Loans,
    ) -> Reduced {
        let ty = self.unit[clause.var].ty;
        let (mut original, bytes, offset) = match clause.section {
            Some(section) => {
                let (begin, bytes) = self.extent(section);
                let whole = self.variable_place(clause.var);
                let base = if self.types.is_pointer(ty) {
                    self.load(whole).scalar()
                } else {
                    self.address_of(whole)
                };
                let offset = self.builder.ins().isub(begin, base);
                (Place::at(begin, clause.element), Some(bytes), Some(offset))
            }
            None => {
                let bytes = self.types.is_array(ty).then(|| self.size_of(ty));
                // A user's combiner takes addresses.
                let is_custom = matches!(clause.operator, ReductionOperator::Custom(_));
                let reach = if is_custom { Reach::Team } else { reach };
                (self.reachable(clause.var, reach, loans), bytes, None)
            }
        };
        if let Some(address) = self.scalar_clause(clause.original) {
            original = Place::at(address, original.ty);
        }
        let size = self.fixed_size(clause.element).max(1);
        let count = bytes.map(|bytes| match self.constant_bits(bytes) {
            Some(bytes) => self.word(bytes / size),
            None => self.builder.ins().udiv_imm_u(bytes, size as i64),
        });
        Reduced {
            clause,
            original,
            count,
            offset,
        }
    }

    /// Binds each reduced variable to a private copy, which the emitter is to initialise.
    pub(super) fn private_reductions(
        &mut self,
        originals: &Originals,
    ) -> Result<Vec<omp::Reduction>> {
        let private = |item| self.private_reduction(item, originals);
        originals.reductions.iter().map(private).collect()
    }

    pub(super) fn private_reduction(
        &mut self,
        item: &Reduced,
        originals: &Originals,
    ) -> Result<omp::Reduction> {
        let Reduction { var, task, .. } = item.clause;
        let mut private = if item.offset.is_some() {
            let storage = self.section_storage(item, originals)?;
            let pointer = self.pointer(storage);
            self.bind_reduced(item, pointer);
            Place::in_memory(storage, item.clause.element)
        } else {
            self.new_private(var, originals)?
        };
        if private.address().is_none() && (task || !item.is_scalar()) {
            private = self.new_local_in_memory(var);
            self.rebind(var, private);
        }
        let [private, original] = [private, item.original].map(|place| self.emitter_place(place));
        let reduction = omp::Reduction::new(self.reducer(item)?, private, original);
        Ok(reduction.flagged(task, omp::Reduction::with_tasks))
    }

    pub(super) fn emitter_place(&mut self, place: Place) -> omp::Place {
        match place.site {
            Site::Variable(variable) => variable.into(),
            _ => self.address_of(place).into(),
        }
    }

    fn section_storage(&mut self, item: &Reduced, originals: &Originals) -> Result<Address> {
        let element = item.clause.element;
        let (size, align) = (self.fixed_size(element), self.types.align_of(element));
        let count = item.count.unwrap_or_else(|| self.word(1));
        let known = self
            .constant_bits(count)
            .and_then(|it| it.checked_mul(size));
        let bytes = self.builder.ins().imul_imm_u(count, size as i64);
        Ok(match (originals.allocator(item.clause.var), known) {
            (Some(allocator), _) => self.allocate(allocator, bytes)?,
            (None, Some(bytes @ ..=LARGEST_SECTION_IN_FRAME)) => self.new_storage(bytes, align),
            (None, _) => Address::of(self.new_scratch(bytes, align)),
        })
    }

    /// Makes the item's variable lead to the copy of the item at `copy`.
    fn bind_reduced(&mut self, item: &Reduced, copy: Value) {
        let (var, ty) = (item.clause.var, self.unit[item.clause.var].ty);
        let base = (item.offset).map_or(copy, |offset| self.builder.ins().isub(copy, offset));
        let mut place = Place::at(base, ty);
        if item.offset.is_some() && self.types.is_pointer(ty) {
            place = self.new_local(var);
            self.store(place, Operand::Scalar(base));
        }
        self.rebind(var, place);
    }

    /// The reducer and the address of an item that tasks take part in.
    pub(super) fn task_reduction(&mut self, item: &Reduced) -> Result<(Reducer, Value)> {
        Ok((self.reducer(item)?, self.address_of(item.original)))
    }

    /// In a task, binds an item to this thread's copy. Gives the item with that as its original.
    pub(super) fn join_reduction(&mut self, item: &Reduced) -> Result<Reduced> {
        let (reducer, address) = self.task_reduction(item)?;
        let copy = self.omp().in_reduction(reducer, address)?;
        self.bind_reduced(item, copy);
        let original = Place::at(copy, item.original.ty);
        Ok(Reduced { original, ..*item })
    }

    fn reducer(&mut self, item: &Reduced) -> Result<Reducer> {
        let reducer = self.element_reducer(item.clause.operator, item.clause.element)?;
        let align = self.unit.align_of(item.clause.var).ilog2() as u8;
        Ok(reducer.given(item.count, Reducer::array).align_log2(align))
    }

    fn element_reducer(&mut self, operator: ReductionOperator, element: TypeId) -> Result<Reducer> {
        use ReductionOperator::*;
        let is_bool = self.types.is_bool(element);
        let is_unsigned = self.types.is_integer(element) && !self.types.is_signed(element);
        let operator = match operator {
            Custom(id) => return self.custom_reducer(id, element),
            // A `_Bool` holds only 0 or 1, at the start too.
            Add | Max if is_bool => Operator::LogicalOr,
            Multiply | BitAnd | Min if is_bool => Operator::LogicalAnd,
            Add => Operator::Add,
            Multiply => Operator::Mul,
            BitAnd => Operator::And,
            BitOr => Operator::Or,
            BitXor => Operator::Xor,
            LogicalAnd => Operator::LogicalAnd,
            LogicalOr => Operator::LogicalOr,
            Min if is_unsigned => Operator::UnsignedMin,
            Max if is_unsigned => Operator::UnsignedMax,
            Min => Operator::Min,
            Max => Operator::Max,
        };
        Ok(Reducer::new(operator, self.scalar_type(element)))
    }

    fn custom_reducer(&mut self, id: ReducerId, element: TypeId) -> Result<Reducer> {
        let (unit, (combiner, initialiser)) = (self.unit, self.callbacks(id)?);
        let declared = &unit.directives[id];
        let reads_original = |expr| unit.mentions(expr, declared.omp_orig);
        let layout = layout(self.fixed_size(element), self.types.align_of(element));
        Ok(Reducer::custom(layout, combiner)
            .given(initialiser, Reducer::initialiser)
            .flagged(
                declared.initializer.is_some_and(reads_original),
                Reducer::reads_original,
            ))
    }

    fn callbacks(&mut self, id: ReducerId) -> Result<(FuncId, Option<FuncId>)> {
        if let Some(&known) = self.parent.openmp.reducers.get(&id) {
            return Ok(known);
        }
        let reducer = &self.unit.directives[id];
        let number = self.parent.openmp.reducers.len();
        let mut define = |role, variables, expr| {
            self.callback(
                &format!("omp_{role}.{number}"),
                reducer.loc,
                variables,
                expr,
            )
        };
        let combiner = define(
            "combiner",
            [reducer.omp_out, reducer.omp_in],
            reducer.combiner,
        )?;
        let initialiser = (reducer.initializer)
            .map(|expr| define("initializer", [reducer.omp_priv, reducer.omp_orig], expr));
        let callbacks = (combiner, initialiser.transpose()?);
        self.parent.openmp.reducers.insert(id, callbacks);
        Ok(callbacks)
    }

    /// Defines a function that takes the addresses of two variables and evaluates `expr`.
    fn callback(
        &mut self,
        name: &str,
        loc: Loc,
        variables: [VarId; 2],
        expr: ExprId,
    ) -> Result<FuncId> {
        let mut signature = self.parent.object.make_signature();
        signature.params = vec![AbiParam::new(I64); 2];
        let id = (self.parent.object).declare_function(name, Linkage::Local, &signature)?;
        self.parent.build_function(id, None, loc, |this| {
            for (var, pointer) in variables.into_iter().zip(this.parameters()) {
                this.bind(var, Place::at(pointer, this.unit[var].ty));
            }
            this.discard(expr);
            Ok(())
        });
        Ok(id)
    }
}
