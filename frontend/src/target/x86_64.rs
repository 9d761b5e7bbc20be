//! The classes of the System V AMD64 ABI, section 3.2.3, for a machine without AVX.

use cranelift_codegen::ir::types;

use super::abi::{Class, Leaf, LeafKind, Piece, Pieces, Shape};

/// The class of eight bytes of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Eightbyte {
    Padding,
    Integer,
    Sse,
    SseUp,
    X87,
    X87Up,
    Memory,
}

use Eightbyte::{Integer, Memory, Padding, Sse, SseUp, X87, X87Up};

impl Eightbyte {
    fn merge(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Padding, class) | (class, Padding) => class,
            (Memory, _) | (_, Memory) => Memory,
            (Integer, _) | (_, Integer) => Integer,
            (X87 | X87Up, _) | (_, X87 | X87Up) => Memory,
            _ => Sse,
        }
    }
}

/// The classes of the first and the second eightbyte that a leaf touches.
fn leaf_classes(leaf: Leaf) -> [Eightbyte; 2] {
    match leaf.kind {
        LeafKind::EmptyArray => [Padding; 2],
        LeafKind::LoneFloat => [Memory; 2],
        LeafKind::BitField => [Integer; 2],
        _ if !leaf.offset.is_multiple_of(leaf.size) => [Memory; 2],
        LeafKind::Integer => [Integer; 2],
        LeafKind::Vector if leaf.size < 8 => [Integer; 2],
        LeafKind::Float | LeafKind::Vector => [Sse, SseUp],
        LeafKind::X87 => [X87, X87Up],
    }
}

pub(super) fn classify(shape: &Shape) -> Class {
    if shape.is_complex && shape.leaves[0].kind == LeafKind::X87 {
        return Class::X87(2);
    }
    if shape.size > 16 {
        return Class::Memory;
    }
    let mut classes = [Padding; 2];
    for &leaf in &shape.leaves {
        let touched = leaf.offset / 8..(leaf.offset + leaf.size).div_ceil(8);
        for (index, class) in touched.zip(leaf_classes(leaf)) {
            classes[index as usize] = classes[index as usize].merge(class);
        }
    }
    let mut pieces = Pieces::new();
    match classes {
        [X87, X87Up] => return Class::X87(1),
        [Sse, SseUp] => pieces.push(Piece::new(0, 16, types::F64X2)),
        _ => {
            for (offset, class) in [0, 8].into_iter().zip(classes) {
                let size = shape.size.saturating_sub(offset).min(8);
                match class {
                    Padding => {}
                    Integer => pieces.push(Piece::word(offset, shape.size)),
                    Sse | SseUp if size < 8 => pieces.push(Piece::new(offset, 4, types::F32)),
                    Sse | SseUp => pieces.push(Piece::new(offset, 8, types::F64)),
                    X87 | X87Up | Memory => return Class::Memory,
                }
            }
        }
    }
    Class::Registers(pieces)
}
