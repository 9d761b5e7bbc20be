//! Dependences, their iterators, and depend objects.

use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::loops::Steps;
use forklift_codegen::{self as omp, DependenceKind, Serial};

use super::Result;
use crate::ast::ExprId;
use crate::ast::directive::{DependClause, DependKind, Dependence, DepobjAction, IteratorRange};
use crate::lower::{FunctionLowerer, Operand};
use crate::types::TypeId;

/// The evaluated `depend` clauses of a directive.
#[derive(Default)]
#[must_use]
pub(super) struct Dependences {
    fixed: Vec<omp::Dependence>,
    /// The depend objects that hold the clauses with iterators.
    lists: Vec<Value>,
}

impl Dependences {
    pub fn items(&self) -> impl Iterator<Item = omp::Dependence> {
        let lists = self.lists.iter().copied().map(omp::Dependence::depobj);
        self.fixed.iter().copied().chain(lists)
    }
}

fn dependence_kind(kind: DependKind) -> DependenceKind {
    match kind {
        DependKind::In => DependenceKind::In,
        DependKind::Out => DependenceKind::Out,
        DependKind::InOut => DependenceKind::InOut,
        DependKind::MutexInOutSet => DependenceKind::MutexInOutSet,
        DependKind::InOutSet => DependenceKind::InOutSet,
    }
}

impl FunctionLowerer<'_, '_> {
    pub(super) fn dependences(&mut self, clauses: &[DependClause]) -> Result<Dependences> {
        let mut all = Dependences::default();
        for clause in clauses {
            if clause.iterators.is_empty() {
                (all.fixed).extend(clause.dependences.iter().map(|&item| self.dependence(item)));
            } else {
                all.lists.push(self.new_depobj(clause)?);
            }
        }
        Ok(all)
    }

    pub(super) fn release_dependences(&mut self, dependences: Dependences) -> Result {
        (dependences.lists.into_iter()).try_for_each(|list| self.omp().destroy_depobj(list))
    }

    fn dependence(&mut self, dependence: Dependence) -> omp::Dependence {
        match dependence {
            Dependence::On(kind, extent) => {
                let (address, bytes) = self.extent(extent);
                omp::Dependence::new(dependence_kind(kind), address).length(bytes)
            }
            Dependence::AllMemory => omp::Dependence::all_memory(),
            Dependence::Object(handle) => omp::Dependence::depobj(self.scalar(handle)),
        }
    }

    fn new_depobj(&mut self, clause: &DependClause) -> Result<Value> {
        let ranges = self.iterator_steps(&clause.iterators)?;
        let total = self.new_register(TypeId::LONG);
        let zero = self.word(0);
        self.store(total, Operand::Scalar(zero));
        self.iterate(&clause.iterators, &ranges, |this| {
            for &dependence in &clause.dependences {
                let length = match dependence {
                    Dependence::Object(handle) => {
                        let handle = this.scalar(handle);
                        this.omp().depobj_len(handle)?
                    }
                    _ => this.word(1),
                };
                let before = this.load(total).scalar();
                let after = this.builder.ins().iadd(before, length);
                this.store(total, Operand::Scalar(after));
            }
            Ok(())
        })?;
        let capacity = self.load(total).scalar();
        let list = self.omp().new_depobj(capacity)?;
        self.iterate(&clause.iterators, &ranges, |this| {
            clause.dependences.iter().try_for_each(|&dependence| {
                let dependence = this.dependence(dependence);
                this.omp().add_to_depobj(list, dependence)
            })
        })?;
        Ok(list)
    }

    /// Runs the code of `lower` for every combination of the iterators' values.
    pub(in crate::lower) fn for_each_iteration(
        &mut self,
        iterators: &[IteratorRange],
        lower: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let ranges = self.iterator_steps(iterators)?;
        self.iterate(iterators, &ranges, lower)
    }

    pub(in crate::lower) fn iterate(
        &mut self,
        iterators: &[IteratorRange],
        ranges: &[Steps],
        lower: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        self.scoped(|this| {
            let mut loops = Vec::new();
            for (iterator, &range) in iterators.iter().zip(ranges) {
                let place = this.new_local(iterator.var);
                this.rebind(iterator.var, place);
                let each = this.omp().begin_serial(Serial::new(range.count()))?;
                this.set_loop_variable(iterator.var, range, each.index())?;
                loops.push(each);
            }
            lower(this)?;
            (loops.into_iter().rev()).try_for_each(|each| this.omp().end_loop(each))
        })
    }

    pub(super) fn depobj(&mut self, object: ExprId, action: &DepobjAction) -> Result {
        let object = self.place(object);
        let handle = match *action {
            DepobjAction::Init(ref clause) => self.new_depobj(clause)?,
            DepobjAction::Update(kind) => {
                let handle = self.load(object).scalar();
                return self.omp().update_depobj(handle, dependence_kind(kind));
            }
            DepobjAction::Destroy => {
                let handle = self.load(object).scalar();
                self.omp().destroy_depobj(handle)?;
                self.word(0)
            }
        };
        self.store(object, Operand::Scalar(handle));
        Ok(())
    }
}
