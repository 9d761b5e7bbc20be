//! Addresses, loads and stores, and the constants and inputs that are loaded too.

use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{Opcode, Type};
use iced_x86::{Code, OpKind};

use super::Selector;
use super::integer::register_type;
use super::shuffle::broadcast;
use crate::graph::{Id, Op};
use crate::wide::machine::{Address, Arg, Kind, Value};

/// A loop keeps no more constants and inputs than this in vector registers.
const MAX_HOISTED: usize = 12;

fn load_code(ty: Type) -> Code {
    match ty {
        I8 => Code::Movzx_r32_rm8,
        I16 => Code::Movzx_r32_rm16,
        I32 | I64 => sized!(ty, Mov_r _rm),
        F32 => Code::VEX_Vmovss_xmm_m32,
        F64 => Code::VEX_Vmovsd_xmm_m64,
        _ => packed_unary!(Vmovups, ty),
    }
}

fn store_code(ty: Type) -> Code {
    match ty {
        I8 => Code::Mov_rm8_r8,
        I16 => Code::Mov_rm16_r16,
        I32 | I64 => sized!(ty, Mov_rm _r),
        F32 => Code::VEX_Vmovss_m32_xmm,
        F64 => Code::VEX_Vmovsd_m64_xmm,
        _ if ty.bits() == 128 => Code::VEX_Vmovups_xmmm128_xmm,
        _ => Code::VEX_Vmovups_ymmm256_ymm,
    }
}

impl Selector<'_> {
    /// Takes apart the sum `id`, as far as this block computes it.
    pub(super) fn address(&mut self, id: Id) -> Address {
        let (graph, (rest, offset)) = (self.graph, self.graph.addressing(id));
        let is_local = |id: Id| self.homes[id].expand() == Some(self.block);
        let scaled = |id: Id| match graph.as_binary_imm(Opcode::Ishl, id) {
            Some((index, amount @ 1..=3)) if is_local(id) => (index, 1 << amount),
            _ => (id, 1),
        };
        let (base, index) = match graph.as_binary(Opcode::Iadd, rest) {
            Some((a, b)) if is_local(rest) && scaled(b).1 < scaled(a).1 => (b, Some(scaled(a))),
            Some((a, b)) if is_local(rest) => (a, Some(scaled(b))),
            _ => (rest, None),
        };
        Address {
            base: Some(self.value(base).register),
            index: index.map(|(index, scale)| (self.value(index).register, scale)),
            offset,
        }
    }

    pub(super) fn load(&mut self, id: Id) -> Value {
        let graph = self.graph;
        let (ty, address) = (graph[id].ty, self.address(graph[id].args[0]));
        let Some(mask) = graph.machine_operands(id).nth(1) else {
            return self.read(load_code(ty), Kind::Move(ty.bytes()), ty, Some(address));
        };
        let code = match ty.bits() {
            256 => Code::VEX_Vmaskmovps_ymm_ymm_m256,
            _ => Code::VEX_Vmaskmovps_xmm_xmm_m128,
        };
        let args = [Arg::Use(self.value(mask)), Arg::Memory(address)];
        self.define(code, Kind::Pure, ty, &args)
    }

    pub(super) fn store(&mut self, id: Id) {
        let graph = self.graph;
        let address = Arg::Memory(self.address(graph[id].args[0]));
        let operands = graph.machine_operands(id).skip(1);
        let operands: Vec<Value> = operands.map(|operand| self.value(operand)).collect();
        let value = operands[0];
        let Some(&mask) = operands.get(1) else {
            let args = [address, Arg::Use(value)];
            return self.emit(store_code(value.ty), Kind::Effect, &args);
        };
        let code = match value.ty.bits() {
            256 => Code::VEX_Vmaskmovps_m256_ymm_ymm,
            _ => Code::VEX_Vmaskmovps_m128_xmm_xmm,
        };
        self.emit(
            code,
            Kind::Effect,
            &[address, Arg::Use(mask), Arg::Use(value)],
        );
    }

    /// Without an address, `code` clears the register.
    fn read(&mut self, code: Code, kind: Kind, ty: Type, address: Option<Address>) -> Value {
        let sources = match address {
            Some(address) => &[Arg::Memory(address)][..],
            None => &[Arg::Again, Arg::Again],
        };
        self.define(code, kind, register_type(ty), sources).cast(ty)
    }

    /// As [`Self::read`], ahead of the loop if this is an innermost one.
    fn hoist(&mut self, code: Code, kind: Kind, ty: Type, address: Option<Address>) -> Value {
        let around = self.nest.innermost(self.block).map(|at| &self.nest[at]);
        let Some(data) = around.filter(|data| data.is_innermost && !self.graph[self.block].cold)
        else {
            return self.read(code, kind, ty, address);
        };
        let hoisted = self.hoisted.entry(data.preheader).or_default();
        if let Some(known) = (hoisted.iter()).find(|known| (known.0, known.1) == (code, address)) {
            return known.2.cast(ty);
        }
        let vectors = hoisted.iter().filter(|known| !known.2.ty.is_int());
        if !ty.is_int() && vectors.count() >= MAX_HOISTED {
            return self.read(code, kind, ty, address);
        }
        self.output = data.preheader;
        let value = self.read(code, kind, ty, address);
        self.output = self.block;
        (self.hoisted.entry(data.preheader).or_default()).push((code, address, value));
        value
    }

    /// A constant or an input, or a vector with one in every lane.
    pub(super) fn invariant(&mut self, id: Id) -> Value {
        let (graph, ty) = (self.graph, self.graph[id].ty);
        let lane = graph.as_unary(Opcode::Splat, id).unwrap_or(id);
        match graph[lane].op {
            Op::Const(bits) => self.constant(ty, bits),
            Op::Bytes(handle) => self.pooled(ty, graph.output.dfg.constants.get(handle).as_slice()),
            Op::Input(offset) => {
                let address = Some(Address {
                    base: Some(self.value(graph[graph.entry].params[0]).register),
                    index: None,
                    offset: offset as i32,
                });
                match lane == id {
                    true => self.hoist(load_code(ty), Kind::Move(ty.bytes()), ty, address),
                    false => self.hoist(broadcast(ty), Kind::Pure, ty, address),
                }
            }
            op => unreachable!("a leaf gets {op:?} as an input"),
        }
    }

    /// The value with these low bits in every lane.
    pub(super) fn constant(&mut self, ty: Type, bits: i64) -> Value {
        // A `mov` leaves the flags alone.
        if ty.is_int() && (ty != I64 || i32::try_from(bits).is_ok()) {
            let (code, kind) = match ty {
                I64 => (Code::Mov_rm64_imm32, OpKind::Immediate32to64),
                _ => (Code::Mov_r32_imm32, OpKind::Immediate32),
            };
            let immediate = [Arg::Immediate(kind, bits)];
            return (self.define(code, Kind::Pure, register_type(ty), &immediate)).cast(ty);
        } else if bits == 0 {
            return self.hoist(packed!(Vpxor, ty), Kind::Pure, ty, None);
        }
        let lane = &bits.to_le_bytes()[..ty.lane_type().bytes() as usize];
        self.pooled(ty, &lane.repeat(ty.lane_count() as usize))
    }

    pub(super) fn pooled(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let pool = &mut self.function.pool;
        let offset = *self.pool.entry(bytes.to_vec()).or_insert_with(|| {
            pool.resize(pool.len().next_multiple_of(bytes.len()), 0);
            pool.extend_from_slice(bytes);
            (pool.len() - bytes.len()) as i32
        });
        let address = Address {
            base: None,
            index: None,
            offset,
        };
        self.hoist(load_code(ty), Kind::Move(ty.bytes()), ty, Some(address))
    }
}
