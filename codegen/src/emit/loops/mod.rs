//! Loops: `for`, `sections`, `distribute`, and those that one thread runs alone.
//!
//! All have one shape. A source hands the thread chunks of the nest's iterations, and a walk visits
//! those of one chunk:
//!
//! ```text
//! initialise the reductions
//! for chunk in source { for indices in chunk { body }; if chunk ends the nest { last } }
//! combine the reductions; barrier
//! ```

mod begin;
mod chunks;
mod dynamic;
mod end;
mod kinds;
mod nest;
mod ordered;
mod progress;
mod scan;
mod schedule;

use std::ops::Range;

use cranelift_codegen::ir::{Block, Value};

pub use kinds::{Distribute, For, Schedule, Sections, Serial};
pub use nest::Nest;
pub(super) use ordered::Turn;
pub use scan::Scan;

use super::board::Signals;
use super::reduce::Reductions;
use super::region::Token;
use chunks::Chunks;
use nest::{Space, Walk};
use ordered::Sequence;
use scan::Scanning;

/// An open loop, with the builder in its body.
///
/// After the body may come [`begin_last`](crate::Emitter::begin_last), then any number of
/// [`begin_latest`](crate::Emitter::begin_latest). [`end_loop`](crate::Emitter::end_loop) ends it.
#[derive(Debug)]
#[must_use = "pass it to `Emitter::end_loop`"]
pub struct Loop {
    token: Token,
    space: Space,
    chunks: Chunks,
    walk: Walk,
    stage: Stage,
    scanning: Option<Scanning>,
    sections: Option<SectionCursor>,
    board: Option<Value>,
    /// Raised by each thread that has made its copies, if copying out must wait for that.
    arrivals: Option<Signals>,
    is_nowait: bool,
    is_combined: bool,
    is_monotonic: bool,
    /// No thread can have left the team since the loop began.
    is_gathered: bool,
}

impl Loop {
    /// The index of the outermost loop, counted from zero.
    pub fn index(&self) -> Value {
        self.walk.indices[0]
    }

    /// The index of each loop of the nest, outermost first.
    pub fn indices(&self) -> &[Value] {
        &self.walk.indices
    }

    /// How many iterations of the whole nest come before this one in serial order.
    pub fn iteration(&self) -> Value {
        self.walk.iteration
    }

    /// The chunk that this iteration is part of, for [`Nest::range`].
    pub fn chunk(&self) -> Range<Value> {
        self.chunks.current.clone()
    }

    /// The header of the innermost loop, for [`Hints::loop_at`](crate::Hints::loop_at). That is how
    /// `simd` and `order(concurrent)` tell the optimiser that iterations are independent.
    pub fn header(&self) -> Block {
        self.walk.header
    }
}

/// Which part of a loop the host is emitting.
#[derive(Clone, Copy, Debug)]
enum Stage {
    Body,
    /// A block that runs after the last iteration, and where it leads.
    Last(Block),
    /// A block that copies out a conditional value, where it leads, and the board that it uses.
    Latest(Block, Option<Value>),
}

#[derive(Clone, Copy, Debug)]
struct SectionCursor {
    count: u32,
    begun: u32,
    /// Where the open section leads.
    join: Option<Block>,
}

/// What the constructs inside a loop need to know of it.
#[derive(Debug)]
pub(crate) struct LoopState {
    pub(super) reductions: Reductions,
    /// Where cancellation or failure leads.
    pub(super) exit: Option<Block>,
    pub(super) is_cancellable: bool,
    pub(super) has_scan: bool,
    sequence: Sequence,
    space: Space,
    /// The current iteration, while the body is being emitted.
    indices: Option<Vec<Value>>,
}

impl LoopState {
    pub(super) fn is_in_body(&self) -> bool {
        self.indices.is_some()
    }
}
