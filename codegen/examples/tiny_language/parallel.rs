//! The parallel forms. With `nests.rs`, this is all that the compiler knows of OpenMP.

use std::alloc::Layout;

use forklift_codegen::cranelift_codegen::ir::types::I64;
use forklift_codegen::cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use forklift_codegen::{
    Dependence, DependenceKind, For, Nest, Object, Parallel, Reducer, Reduction, Serial, Single,
    Task,
};

use crate::Result;
use crate::compile::{Compiler, Type};
use crate::syntax::Form::{self, List, Name};

const REFERENCE: Layout = Layout::new::<u64>();

impl Compiler<'_, '_, '_> {
    /// Runs `code` on a team. It shares every name, and `more` values.
    pub fn fork<const N: usize>(
        &mut self,
        clauses: Parallel,
        more: [Value; N],
        code: impl FnOnce(&mut Compiler, [Value; N]) -> Result,
    ) -> Result {
        let mut names = self.names.clone();
        let values = names.iter().map(|(_, (value, _))| *value);
        let captures: Vec<Value> = more.into_iter().chain(values).collect();
        let team = self.omp.parallel(clauses, &captures)?;
        self.omp.try_outline(team, |omp, body| {
            let (more, values) = body.captures().split_at(N);
            for ((_, (value, _)), captured) in names.iter_mut().zip(values) {
                *value = *captured;
            }
            code(&mut Compiler::new(omp, names), more.try_into()?)
        })
    }

    pub fn repeat(&mut self, index: &str, count: &Form, body: &[Form]) -> Result {
        let count = self.integer(count)?;
        let each = self.omp.begin_serial(Serial::new(count))?;
        self.block(&[(index, (each.index(), Type::Integer))], body)?;
        Ok(self.omp.end_loop(each)?)
    }

    /// A parallel loop. `fold` names an array to reduce, and the routine that merges two.
    pub fn each(
        &mut self,
        fold: Option<(&str, &str)>,
        index: &str,
        count: &Form,
        body: &[Form],
    ) -> Result {
        let count = self.integer(count)?;
        self.fork(Parallel::new().combined(), [count], |this, [count]| {
            let (mut clauses, mut bound) = (For::new(count), Vec::new());
            if let Some((name, merge)) = fold {
                let reducer = Reducer::custom(REFERENCE, this.routine(merge)?.0)
                    .initialiser(this.routine("empty")?.0)
                    .destructor(this.routine("release")?.0);
                let mine = this.new_variable();
                clauses = clauses.reduce(Reduction::new(reducer, mine, this.array(name)?));
                bound.push((name, (mine, Type::Array)));
            }
            let each = this.omp.begin_for(clauses)?;
            bound.push((index, (each.index(), Type::Integer)));
            this.block(&bound, body)?;
            Ok(this.omp.end_loop(each)?)
        })
    }

    pub fn wave(&mut self, names: [&str; 2], counts: [&Form; 2], body: &[Form]) -> Result {
        let counts = [self.integer(counts[0])?, self.integer(counts[1])?];
        self.fork(Parallel::new().combined(), counts, |this, counts| {
            // One thread runs a whole row, so only the cell above needs waiting for.
            let rows = For::new(Nest::new(&counts).collapse(1)).doacross();
            let each = this.omp.begin_for(rows)?;
            let [row, column] = [each.indices()[0], each.indices()[1]];
            let above = this.omp.builder().ins().iadd_imm_s(row, -1);
            this.omp.doacross_wait(&[above, column])?;
            let [row, column] = [row, column].map(|index| (index, Type::Integer));
            this.block(&[(names[0], row), (names[1], column)], body)?;
            this.omp.doacross_post()?;
            Ok(this.omp.end_loop(each)?)
        })
    }

    pub fn team(&mut self, body: &[Form]) -> Result {
        self.fork(Parallel::new(), [], |this, []| {
            let single = this.omp.begin_single(Single::new())?;
            this.block(&[], body)?;
            Ok(this.omp.end(single)?)
        })
    }

    /// A task may outlive the block that makes it, so it takes its own reference to each array.
    pub fn spawn(&mut self, mut body: &[Form]) -> Result {
        let mut task = Task::new();
        while let [List(access @ ("reads" | "writes"), operands), rest @ ..] = body
            && let [Name(name)] = operands[..]
        {
            let kind = if *access == "reads" {
                DependenceKind::In
            } else {
                DependenceKind::Out
            };
            let variable = self.array(name)?;
            let array = (self.omp.builder().ins()).load(I64, MemFlagsData::trusted(), variable, 0);
            (task, body) = (task.depend(Dependence::new(kind, array)), rest);
        }
        let (share, release) = (self.routine("share")?.0, self.routine("release")?.0);
        let (mut names, mut integers) = (self.names.clone(), Vec::new());
        for &(_, (value, ty)) in &names {
            let reference = Object::new(value, REFERENCE);
            match ty {
                Type::Integer => integers.push(value),
                Type::Array => {
                    task = task.firstprivate(reference.copier(share).destructor(release))
                }
            }
        }
        let task = self.omp.task(task, &integers)?;
        self.omp.try_outline(task, |omp, given| {
            let (mut integers, mut arrays) =
                (given.captures().iter(), given.firstprivates().iter());
            for (_, (value, ty)) in &mut names {
                let copies = if *ty == Type::Integer {
                    &mut integers
                } else {
                    &mut arrays
                };
                *value = *copies.next().expect("the task has a copy of each");
            }
            Compiler::new(omp, names).block(&[], body)
        })
    }

    fn array(&self, name: &str) -> Result<Value> {
        match self.look_up(name)? {
            (variable, Type::Array) => Ok(variable),
            _ => Err(format!("{name} is not an array").into()),
        }
    }
}
