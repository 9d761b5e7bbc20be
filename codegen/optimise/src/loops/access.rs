//! A load or a store in a loop, and how its address moves.

use crate::analysis::alias::Location;
use crate::analysis::induction::{Affine, Inductions};
use crate::graph::{Graph, Id};

pub struct Access {
    pub id: Id,
    pub is_store: bool,
    /// In bytes.
    pub size: i64,
    pub location: Location,
    /// The address, if it moves evenly.
    pub affine: Option<Affine>,
}

impl Access {
    pub fn new(graph: &mut Graph, inductions: &mut Inductions, id: Id, location: Location) -> Self {
        Self {
            id,
            is_store: graph[id].op.is_store(),
            size: graph.accessed_type(id).bytes().into(),
            location,
            affine: inductions.affine(graph, graph[id].args[0]),
        }
    }

    /// How many bytes the address moves in each iteration, if that is a constant.
    pub fn stride(&self) -> Option<i64> {
        self.affine.as_ref()?.stride.as_constant()
    }

    /// If `other` keeps a constant distance: that, and the stride of both.
    pub fn fixed_distance_to(&self, other: &Self) -> Option<(i64, i64)> {
        let (from, to) = (&self.affine.as_ref()?.start, &other.affine.as_ref()?.start);
        let stride = self
            .stride()
            .filter(|&stride| other.stride() == Some(stride))?;
        (from.terms == to.terms).then(|| (to.constant.wrapping_sub(from.constant), stride))
    }

    /// Whether the two share a byte when `other` starts `distance` bytes after this one.
    pub fn meets(&self, other: &Self, distance: i64) -> bool {
        -other.size < distance && distance < self.size
    }
}
