//! Scans: reductions whose running value each iteration sees.
//!
//! A team makes two passes. In the first, each thread keeps the running values of its own block.
//! Then the threads take turns to note the original's value and to add their total to it. In the
//! second, each iteration gets the noted value combined with its running one.
//!
//! ```text
//! cells: noted | identity | first input | first two inputs | ... | total
//! ```

use cranelift_codegen::ir::{InstBuilder, Value};
use target_lexicon::OperatingSystem;

use super::chunks::Chunks;
use super::{Loop, Stage};
use crate::emit::board::Signals;
use crate::error::Result;
use crate::{Construct, Emitter, Error, Place, Reduction, scratch};

/// Whether an iteration's running value includes its own input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// It does.
    Inclusive,
    /// It has only those of earlier iterations.
    Exclusive,
}

#[derive(Debug)]
pub(super) struct Scanning {
    scan: Scan,
    /// Each reduction with its cells or, on one thread, with a place for a temporary.
    items: Vec<(Reduction, Place)>,
    /// What holds the temporaries that are in memory, so that a serial loop needs no libomp.
    /// Without it they are on the heap.
    spares: Option<scratch::Scope>,
    /// In a team, raised by each thread that has added its total.
    turns: Option<Signals>,
    has_input_ended: bool,
}

/// The cells before the first running value.
const NOTED: i64 = 0;
const IDENTITY: i64 = 1;

impl Emitter<'_, '_> {
    /// Splits the body of a loop that was begun with a [scan](crate::For::scan).
    ///
    /// The code before it puts an iteration's input in each private copy, which starts as the
    /// identity. The code after it finds there the original's first value, combined with the inputs
    /// so far. The input comes first in an exclusive scan too.
    ///
    /// The two parts may be two loops, so no value passes from one to the other, and `each` has new
    /// indices.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::{types::I64, Value}};
    /// # fn example(omp: &mut Emitter, count: Value, total: Value) -> Result<(), Error> {
    /// let sum = omp.builder().declare_var(I64);
    /// let prefix = Reduction::new(Reducer::new(Operator::Add, I64), sum, total);
    /// let mut each = omp.begin_for(For::new(count).reduce(prefix).scan(Scan::Exclusive))?;
    /// // Set `sum` to the length of row `each.index()`.
    /// omp.scan(&mut each)?;
    /// // `sum` is where row `each.index()` starts.
    /// omp.end_loop(each)?;
    /// # Ok(()) }
    /// ```
    pub fn scan(&mut self, each: &mut Loop) -> Result<()> {
        self.innermost(&each.token)?;
        let is_in_body = matches!(each.stage, Stage::Body);
        let scanning = (each.scanning.as_mut()).filter(|it| is_in_body && !it.has_input_ended);
        let scanning = scanning.ok_or(misplaced_scan("the input of a loop that has a scan"))?;
        scanning.has_input_ended = true;
        let (scan, items) = (scanning.scan, scanning.items.clone());
        let Some(turns) = scanning.turns else {
            return (items.iter()).try_for_each(|(item, spare)| self.step(scan, item, *spare));
        };

        let chunk = each.chunk();
        let done = self.ins().isub(each.iteration(), chunk.start);
        for (item, cells) in &items {
            let [before, after] = [0, 1].map(|more| self.cell(item, *cells, done, IDENTITY + more));
            self.assign(item, after?, &[before?, item.private])?;
            self.destroy(&item.reducer, item.private)?;
        }
        self.close_walk(&each.space, &each.walk, |_| Ok(()))?;

        let (zero, length) = (self.word(0), self.ins().isub(chunk.end, chunk.start));
        self.await_previous_thread(turns)?;
        for (item, cells) in &items {
            let noted = self.cell(item, *cells, zero, NOTED)?;
            let total = self.cell(item, *cells, length, IDENTITY)?;
            self.assign(item, noted, &[item.original])?;
            self.combine(&item.reducer, item.original, total)?;
        }
        self.raise_signal(turns)?;

        each.walk = self.open_walk(&each.space, &chunk);
        let done = self.ins().isub(each.iteration(), chunk.start);
        let included = i64::from(scan == Scan::Inclusive);
        for (item, cells) in &items {
            let noted = self.cell(item, *cells, zero, NOTED)?;
            let running = self.cell(item, *cells, done, IDENTITY + included)?;
            self.assign(item, item.private, &[noted, running])?;
        }
        Ok(())
    }

    /// Threads without iterations come last, so nobody waits for them.
    fn await_previous_thread(&mut self, turns: Signals) -> Result<()> {
        let member = self.member_index()?;
        self.if_then(member, |this| {
            let previous = this.ins().iadd_imm_s(member, -1);
            this.await_signal(turns, previous)
        })
    }

    /// One iteration of a scan on one thread, where the original holds the running value.
    fn step(&mut self, scan: Scan, item: &Reduction, spare: Place) -> Result<()> {
        if scan == Scan::Exclusive {
            self.assign(item, spare, &[item.original])?;
        }
        self.combine(&item.reducer, item.original, item.private)?;
        self.destroy(&item.reducer, item.private)?;
        if scan == Scan::Inclusive {
            return self.assign(item, item.private, &[item.original]);
        }
        self.assign(item, item.private, &[spare])?;
        self.destroy(&item.reducer, spare)
    }

    /// Makes a new item at `to` that combines `parts`, in order.
    fn assign(&mut self, item: &Reduction, to: Place, parts: &[Place]) -> Result<()> {
        let rest = match (item.reducer.scalar(), parts) {
            (Some((_, ty)), [first, rest @ ..]) => {
                let value = self.read(*first, ty);
                self.write(to, value);
                rest
            }
            _ => self
                .initialise(&item.reducer, to, item.original)
                .map(|_| parts)?,
        };
        (rest.iter()).try_for_each(|&part| self.combine(&item.reducer, to, part))
    }

    fn cell(&mut self, item: &Reduction, cells: Place, index: Value, more: i64) -> Result<Place> {
        let (cells, size) = (self.address_of(cells)?, self.item_size(item));
        let index = self.ins().iadd_imm_s(index, more);
        let offset = self.ins().imul(index, size);
        Ok(self.ins().iadd(cells, offset).into())
    }

    fn item_size(&mut self, item: &Reduction) -> Value {
        self.size_in_bytes(item.reducer.stride(), item.reducer.count)
    }

    /// Scratch storage asks Linux's C library about threads, which a lowering that suits any target
    /// must not.
    fn has_scratch_storage(&self) -> bool {
        let is_linux = self.module.isa().triple().operating_system == OperatingSystem::Linux;
        self.is_on_gpu() || self.has_libomp() && is_linux
    }

    pub(super) fn begin_serial_scan(
        &mut self,
        scan: Scan,
        items: Vec<Reduction>,
    ) -> Result<Scanning> {
        let mut spares = None;
        let with_spare = |item: Reduction| {
            if let Some((_, ty)) = item.reducer.scalar() {
                return Ok((item, self.builder.declare_var(ty).into()));
            }
            let (size, align) = (self.item_size(&item), item.reducer.align());
            if !self.has_scratch_storage() {
                return Ok((item, self.heap(size, align)?.into()));
            }
            let scope =
                spares.get_or_insert_with(|| scratch::Scope::open(self.builder, self.module));
            Ok((
                item,
                scope
                    .allocate(self.builder, self.module, size, align as u64)?
                    .into(),
            ))
        };
        Ok(Scanning {
            scan,
            items: items.into_iter().map(with_spare).collect::<Result<_>>()?,
            spares,
            turns: None,
            has_input_ended: false,
        })
    }

    /// Makes the cells for the thread's one chunk.
    pub(super) fn begin_team_scan(
        &mut self,
        scan: Scan,
        items: Vec<Reduction>,
        chunks: &Chunks,
        turns: Signals,
    ) -> Result<Scanning> {
        let (zero, count) = (self.word(0), self.cell_count(chunks));
        let with_cells = |item: Reduction| {
            let size = self.item_size(&item);
            let size = self.ins().imul(size, count);
            let cells = self.heap(size, item.reducer.align())?.into();
            let identity = self.cell(&item, cells, zero, IDENTITY)?;
            self.assign(&item, identity, &[])?;
            Ok((item, cells))
        };
        Ok(Scanning {
            scan,
            items: items.into_iter().map(with_cells).collect::<Result<_>>()?,
            spares: None,
            turns: Some(turns),
            has_input_ended: false,
        })
    }

    fn cell_count(&mut self, chunks: &Chunks) -> Value {
        let length = self.ins().isub(chunks.current.end, chunks.current.start);
        self.ins().iadd_imm_s(length, IDENTITY + 1)
    }

    /// At the top of an iteration.
    pub(super) fn begin_input(&mut self, each: &Loop) -> Result<()> {
        let mut items = each.scanning.iter().flat_map(|scanning| &scanning.items);
        items.try_for_each(|(item, _)| self.assign(item, item.private, &[]))
    }

    /// At the bottom of an iteration.
    pub(super) fn end_output(&mut self, each: &Loop) -> Result<()> {
        let Some(scanning) = &each.scanning else {
            return Ok(());
        };
        if !scanning.has_input_ended {
            return Err(misplaced_scan(
                "to split the body of a loop that has a scan",
            ));
        }
        (scanning.items.iter()).try_for_each(|(item, _)| self.destroy(&item.reducer, item.private))
    }

    /// After the thread's chunk.
    pub(super) fn release_team_scan(&mut self, each: &Loop) -> Result<()> {
        let shared = each
            .scanning
            .iter()
            .filter(|scanning| scanning.turns.is_some());
        for (item, cells) in shared.flat_map(|scanning| &scanning.items) {
            if item.reducer.has_destructor() {
                let count = self.cell_count(&each.chunks);
                self.for_each(count, |this, index| {
                    let cell = this.cell(item, *cells, index, 0)?;
                    this.destroy(&item.reducer, cell)
                })?;
            }
            self.free(self.address_of(*cells)?)?;
        }
        Ok(())
    }

    /// After the loop.
    pub(super) fn end_scan(&mut self, each: &Loop) -> Result<()> {
        match &each.scanning {
            &Some(Scanning {
                turns: Some(turns), ..
            }) => self.close_signals(turns),
            Some(Scanning {
                spares: Some(scope),
                ..
            }) => Ok(scope.close(self.builder, self.module)?),
            Some(Scanning { items, .. }) => items.iter().try_for_each(|(_, spare)| match *spare {
                Place::Memory(address) => self.free(address),
                Place::Variable(_) => Ok(()),
            }),
            None => Ok(()),
        }
    }
}

fn misplaced_scan(needs: &'static str) -> Error {
    let construct = Construct::Scan;
    Error::Misplaced { construct, needs }
}
