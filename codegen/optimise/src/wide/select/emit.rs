//! Writing instructions, in the shapes that most have.

use cranelift_codegen::ir::Type;
use iced_x86::Code;
use regalloc2::{RegClass, VReg};

use super::Selector;
use crate::wide::machine::{Arg, Args, Inst, Kind, Value};

impl Selector<'_> {
    pub(super) fn fresh(&mut self, ty: Type) -> Value {
        let class = match ty.is_int() {
            true => RegClass::Int,
            false => RegClass::Float,
        };
        let register = VReg::new(self.function.register_count, class);
        self.function.register_count += 1;
        Value { register, ty }
    }

    pub(super) fn emit(&mut self, code: Code, kind: Kind, args: &[Arg]) {
        let block = &mut self.function.blocks[self.numbers[self.output]];
        block.insts.push(Inst {
            code,
            kind,
            args: Args::from_slice(args),
            location: self.location,
        });
    }

    /// An instruction whose first operand is a new register.
    pub(super) fn define(&mut self, code: Code, kind: Kind, ty: Type, sources: &[Arg]) -> Value {
        let result = self.fresh(ty);
        let args: Args = [Arg::Def(result)].iter().chain(sources).copied().collect();
        self.emit(code, kind, &args);
        result
    }

    /// An instruction that overwrites its first operand.
    pub(super) fn update(&mut self, code: Code, kind: Kind, from: Value, sources: &[Arg]) -> Value {
        let to = self.fresh(from.ty);
        let first = [Arg::Update { from, to }];
        let args: Args = first.iter().chain(sources).copied().collect();
        self.emit(code, kind, &args);
        to
    }

    /// As [`Self::define`], unless the block has the same instruction already.
    pub(super) fn share(&mut self, code: Code, ty: Type, sources: &[Arg]) -> Value {
        let key = (code, Args::from_slice(sources));
        if let Some(known) = self.shared.get(&key) {
            return known.cast(ty);
        }
        let result = self.define(code, Kind::Pure, ty, sources);
        self.shared.insert(key, result);
        result
    }

    pub(super) fn unary(&mut self, code: Code, ty: Type, a: Value) -> Value {
        self.define(code, Kind::Pure, ty, &[Arg::Source(a)])
    }

    pub(super) fn binary(&mut self, code: Code, a: Value, b: Value) -> Value {
        self.define(code, Kind::Pure, a.ty, &[Arg::Use(a), Arg::Source(b)])
    }

    pub(super) fn commutative(&mut self, code: Code, a: Value, b: Value) -> Value {
        self.define(code, Kind::Commutes, a.ty, &[Arg::Use(a), Arg::Source(b)])
    }

    pub(super) fn binary_imm(&mut self, code: Code, a: Value, b: Value, byte: u8) -> Value {
        self.share(code, a.ty, &[Arg::Use(a), Arg::Source(b), Arg::byte(byte)])
    }
}
