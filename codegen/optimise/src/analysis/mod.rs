//! What the passes ask about a graph. None of it follows later changes to the graph.

pub mod alias;
pub mod assumption;
pub mod cfg;
pub mod induction;
pub mod nest;
pub mod origin;
pub mod polynomial;
pub mod variance;
