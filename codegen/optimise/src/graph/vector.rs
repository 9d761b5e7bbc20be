//! Making vectors of other vectors.

use cranelift_codegen::ir::types::I8;
use cranelift_codegen::ir::{ConstantData, Opcode, Type};

use super::{Graph, Id, Op};

/// The vector of `lane`s that has this many bits.
pub fn vector_type(lane: Type, bits: u32) -> Type {
    lane.by(bits / lane.bits()).expect("Cranelift names it")
}

impl Graph {
    /// 32-bit lanes, picked from those of `a` and then `b`, as a vector of type `ty`.
    pub fn shuffle_words(&mut self, ty: Type, a: Id, b: Id, words: &[u8]) -> Id {
        let bytes = words.iter().flat_map(|word| word * 4..word * 4 + 4);
        self.shuffle_bytes(ty, a, b, bytes.collect())
    }

    /// Before SSSE3, Cranelift needs a library call unless whole words move.
    pub fn shuffle_bytes(&mut self, ty: Type, a: Id, b: Id, bytes: ConstantData) -> Id {
        let masks = &mut self.output.dfg.immediates;
        let mask = self.shuffle_masks.entry(bytes);
        let mask = *mask.or_insert_with_key(|bytes| masks.push(bytes.clone()));
        let byte_vector = vector_type(I8, ty.bits());
        let args = [self.bitcast(byte_vector, a), self.bitcast(byte_vector, b)];
        let shuffled = self.node(Op::Shuffle(mask), byte_vector, &args);
        self.bitcast(ty, shuffled)
    }

    pub fn vector_constant(&mut self, ty: Type, bytes: ConstantData) -> Id {
        let handle = self.output.dfg.constants.insert(bytes);
        self.node(Op::Bytes(handle), ty, &[])
    }

    /// The halves of a 256-bit vector, the low one first.
    pub fn halves(&mut self, vector: Id) -> [Id; 2] {
        let ty = vector_type(self[vector].ty.lane_type(), 128);
        [0, 1].map(|half| self.node(Op::Half(half), ty, &[vector]))
    }

    pub fn join(&mut self, low: Id, high: Id) -> Id {
        let ty = vector_type(self[low].ty.lane_type(), 256);
        self.node(Op::Join, ty, &[low, high])
    }

    /// Recognises CLIF's spelling of [`Op::DotPairs`].
    pub(super) fn fold_pairwise_sum(&mut self, ty: Type, low: Id, high: Id) -> Option<Id> {
        let factors = |product: Id, widening: Opcode| {
            let (a, b) = self.as_binary(Opcode::Imul, product)?;
            Some([self.as_unary(widening, a)?, self.as_unary(widening, b)?])
        };
        let lows = factors(low, Opcode::SwidenLow).filter(|_| ty.lane_bits() == 32)?;
        (factors(high, Opcode::SwidenHigh)? == lows).then(|| self.node(Op::DotPairs, ty, &lows))
    }

    pub(super) fn fold_half(&mut self, half: u8, ty: Type, vector: Id) -> Option<Id> {
        match self[vector].op {
            Op::Join => Some(self[vector].args[usize::from(half)]),
            Op::Pure(Opcode::Splat) => Some(self.unary(Opcode::Splat, ty, self[vector].args[0])),
            _ => None,
        }
    }
}
