//! Values that a function puts in its frame for bodies to reach.
//!
//! Each call to `share` has one slot. In a loop, a task of one iteration may therefore still be
//! using the slot when the next overwrites it. So each wait for tasks, and the end of a body,
//! searches the code so far for a path from a task to the filling of its slot that passes no wait.

use cranelift_codegen::ir::{Block, Function, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Emitter;
use super::ir::WORD;
use crate::error::Result;
use crate::{Construct, Error};

/// What each block does to the slots, in order, from the first call to `share` on.
#[derive(Debug, Default)]
pub(super) struct Shares(FxHashMap<Block, Vec<Event>>);

#[derive(Debug)]
enum Event {
    /// The slot at this address gets its value.
    Fill(Value),
    /// A task is made with these captures.
    Lend(Vec<Value>),
    Wait,
}

impl Shares {
    fn is_any_overwritten(&self, function: &Function) -> bool {
        self.0.iter().any(|(&block, events)| {
            events.iter().enumerate().any(|(index, event)| {
                matches!(event, Event::Lend(captures)
                    if self.is_refilled(function, captures, block, index))
            })
        })
    }

    /// Whether a slot among `captures` can be filled after this event of this block, before a wait.
    fn is_refilled(
        &self,
        function: &Function,
        captures: &[Value],
        at: Block,
        event: usize,
    ) -> bool {
        let is_captured =
            |slot| (captures.iter()).any(|&it| function.dfg.resolve_aliases(it) == slot);
        let (mut seen, mut pending) = (FxHashSet::default(), vec![(at, event)]);
        'paths: while let Some((block, first)) = pending.pop() {
            for event in self.0.get(&block).into_iter().flatten().skip(first) {
                match *event {
                    Event::Fill(slot) if is_captured(slot) => return true,
                    Event::Wait => continue 'paths,
                    _ => {}
                }
            }
            let unseen = function
                .block_successors(block)
                .filter(|&it| seen.insert(it));
            pending.extend(unseen.map(|next| (next, 0)));
        }
        false
    }
}

impl Emitter<'_, '_> {
    /// Puts `value` in the frame and returns its address, which a body can capture to share it or
    /// to reduce into it. Load from there to read it back.
    ///
    /// In a loop, every iteration has the same address. So a task that captures it must be waited
    /// for before the next `share`, or the wait after the loop is an error. To give each task a
    /// value of its own, capture the value itself, or use
    /// [`Task::firstprivate`](crate::Task::firstprivate).
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::{types::I64, *}};
    /// # fn example(omp: &mut Emitter, zero: Value) -> Result<(), Error> {
    /// let total = omp.share(zero)?;
    /// let team = omp.parallel(Parallel::new(), &[total])?;
    /// let sum = omp.builder().ins().load(I64, MemFlagsData::trusted(), total, 0);
    /// # Ok(()) }
    /// ```
    pub fn share(&mut self, value: Value) -> Result<Value> {
        self.admit(Construct::Allocate)?;
        let size = self.capture_types(&[value])?[0].bytes() as usize;
        let address = self.shared_slot(size, size.min(2 * WORD));
        self.store(value, address, 0);
        self.note(Event::Fill(address));
        Ok(address)
    }

    /// Notes a task that may run after its maker has gone on.
    pub(super) fn lend_shares(&mut self, captures: &[Value]) {
        if !self.state.shares.0.is_empty() {
            self.note(Event::Lend(captures.to_vec()));
        }
    }

    /// Notes a wait for tasks, and checks that none of their slots was filled again before it.
    pub(super) fn reclaim_shares(&mut self) -> Result<()> {
        if self.state.shares.0.is_empty() {
            return Ok(());
        }
        self.note(Event::Wait);
        if self.state.shares.is_any_overwritten(self.builder.func) {
            return Err(Error::Operand {
                construct: Construct::Task,
                operand: "captures",
                expected: "free of addresses that `share` fills again before a wait".into(),
            });
        }
        Ok(())
    }

    fn note(&mut self, event: Event) {
        if let Some(block) = self.builder.current_block() {
            self.state.shares.0.entry(block).or_default().push(event);
        }
    }
}
