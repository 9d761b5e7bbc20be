//! Parallel loops whose shape the library works out: a triangle, and a tiled grid.

use forklift_codegen::cranelift_codegen::ir::InstBuilder;
use forklift_codegen::cranelift_codegen::ir::types::I64;
use forklift_codegen::loops::{Cursor, Header, Loops, Search, Test};
use forklift_codegen::{Emitter, For, Parallel};

use crate::Result;
use crate::compile::{Compiler, Type};
use crate::syntax::Form;

impl Compiler<'_, '_, '_> {
    /// Each thread gets as many pairs as any other, however long their rows are.
    pub fn pairs(&mut self, names: [&str; 2], count: &Form, body: &[Form]) -> Result {
        let count = self.integer(count)?;
        self.fork(Parallel::new().combined(), [count], |this, [count]| {
            let omp = &mut *this.omp;
            let zero = omp.builder().ins().iconst(I64, 0);
            let rows = Header::new(zero, Test::Less, count).steps(omp)?;
            let enter_row = |omp: &mut Emitter, search: &mut Search| {
                let row = Header::new(zero, Test::Less, search.values()[0]).steps(omp)?;
                search.enter(omp, row)
            };
            let mut counting = Cursor::new(omp, rows, &[I64])?.count(omp)?;
            enter_row(omp, &mut counting)?;
            let total = counting.census(omp)?.total;

            let cursor = Cursor::new(omp, rows, &[I64])?;
            let each = omp.begin_for(For::new(total))?;
            let mut pair = cursor.seek(omp, each.index())?;
            enter_row(omp, &mut pair)?;
            let bound = [0, 1].map(|depth| (names[depth], (pair.values()[depth], Type::Integer)));
            this.block(&bound, body)?;
            Ok(this.omp.end_loop(each)?)
        })
    }

    pub fn tiles(
        &mut self,
        names: [&str; 2],
        [size, rows, columns]: [&Form; 3],
        body: &[Form],
    ) -> Result {
        let shape = [
            self.integer(size)?,
            self.integer(rows)?,
            self.integer(columns)?,
        ];
        self.fork(
            Parallel::new().combined(),
            shape,
            |this, [size, rows, columns]| {
                let mut loops = Loops::new(this.omp, &[rows, columns])?;
                loops.tile(this.omp, loops.outer_nest()[0], &[size, size])?;
                let each = this.omp.begin_for(For::new(loops.nest(2)?))?;
                let mut walk = loops.walk_inside(this.omp, &each)?;
                while let Some(cell) = walk.next_body(this.omp)? {
                    let bound =
                        [0, 1].map(|depth| (names[depth], (cell.indices[depth], Type::Integer)));
                    this.block(&bound, body)?;
                }
                Ok(this.omp.end_loop(each)?)
            },
        )
    }
}
