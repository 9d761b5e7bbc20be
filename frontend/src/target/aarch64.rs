//! The classes of the Procedure Call Standard for the Arm 64-bit Architecture, section 6.8.

use cranelift_codegen::ir::types;

use super::abi::{Class, LeafKind, Piece, Pieces, Shape};

pub(super) fn classify(shape: &Shape) -> Class {
    match homogeneous_members(shape) {
        Some(members) => Class::Registers(members),
        None if shape.size > 16 => Class::Reference,
        None => Class::Registers(Piece::words(shape.size)),
    }
}

/// The members of an aggregate of at most four like floats or short vectors, without padding.
fn homogeneous_members(shape: &Shape) -> Option<Pieces> {
    let first = shape.leaves.first()?;
    let ty = match (first.kind, first.size) {
        (LeafKind::Float, 4) => types::F32,
        (LeafKind::Float | LeafKind::Vector | LeafKind::LoneFloat, 8) => types::F64,
        (LeafKind::Float, 16) => types::F128,
        (LeafKind::Vector, 16) => types::F64X2,
        _ => return None,
    };
    let leaves = || shape.leaves.iter();
    let is_vector = |kind| matches!(kind, LeafKind::Vector | LeafKind::LoneFloat);
    let is_like = |kind| kind == first.kind || is_vector(kind) && is_vector(first.kind);
    let alike = leaves().all(|leaf| is_like(leaf.kind) && leaf.size == first.size);
    if !alike || shape.size > 4 * first.size {
        return None;
    }
    let member = |offset| {
        let is_covered = leaves().any(|leaf| leaf.offset == offset);
        is_covered.then(|| Piece::new(offset, first.size, ty))
    };
    let offsets = (0..shape.size).step_by(first.size as usize);
    offsets.map(member).collect()
}
