//! Random functions with loops, checks, trapping operations and addresses built as integers.
//!
//! No address is stored or returned, so the outcome does not depend on where a frame lies.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{
    AbiParam, ExtFuncData, ExternalName, FuncRef, Function, InstBuilder, MemFlagsData, Signature,
    StackSlot, StackSlotData, StackSlotKind, TrapCode, Type, UserExternalName, Value,
};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use fastrand::Rng;

const SLOT_WORDS: i64 = 4;
const ORDERS: [IntCC; 6] = [
    IntCC::UnsignedLessThan,
    IntCC::UnsignedLessThan,
    IntCC::UnsignedLessThanOrEqual,
    IntCC::SignedLessThan,
    IntCC::SignedLessThanOrEqual,
    IntCC::NotEqual,
];

struct Generator<'a> {
    builder: FunctionBuilder<'a>,
    rng: Rng,
    arrays: [Value; 2],
    length: Value,
    variables: [Variable; 3],
    slots: [StackSlot; 2],
    opaque: FuncRef,
    /// The innermost loop's counter, as an `i64`.
    index: Option<Value>,
    /// Set in a loop that keeps to what can be vectorised: the type of its elements.
    regular: Option<Type>,
}

fn signature(params: usize) -> Signature {
    let mut signature = Signature::new(CallConv::SystemV);
    signature.params = vec![AbiParam::new(I64); params];
    signature.returns.push(AbiParam::new(I64));
    signature
}

pub fn function(seed: u64) -> Function {
    let mut function = Function::with_name_signature(Default::default(), signature(3));
    let name = function.declare_imported_user_function(UserExternalName::new(0, 1));
    let opaque = ExtFuncData {
        name: ExternalName::User(name),
        signature: function.import_signature(signature(1)),
        colocated: false,
        patchable: false,
    };
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let params = builder.block_params(entry).to_vec();
    let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 8 * SLOT_WORDS as u32, 3);
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        arrays: [params[0], params[1]],
        length: params[2],
        variables: [(); 3].map(|()| builder.declare_var(I64)),
        slots: [(); 2].map(|()| builder.create_sized_stack_slot(slot.clone())),
        opaque: builder.import_function(opaque),
        index: None,
        regular: None,
        builder,
    };
    generator.body();
    generator.builder.seal_all_blocks();
    function
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn constant(&mut self, value: i64) -> Value {
        self.builder.ins().iconst(I64, value)
    }

    fn code(&mut self) -> TrapCode {
        TrapCode::unwrap_user(self.rng.u8(1..9))
    }

    fn flags(&mut self) -> MemFlagsData {
        MemFlagsData::new().with_trap_code(Some(self.code()))
    }

    fn slot_words(&mut self) -> Vec<Value> {
        let words =
            (self.slots.into_iter()).flat_map(|slot| (0..SLOT_WORDS).map(move |n| (slot, n)));
        let address = |(slot, word)| self.builder.ins().stack_addr(I64, slot, word as i32 * 8);
        words.map(address).collect()
    }

    fn body(&mut self) {
        for variable in self.variables {
            self.builder.def_var(variable, self.length);
        }
        for address in self.slot_words() {
            (self.builder.ins()).store(MemFlagsData::new(), self.length, address, 0);
        }
        self.statements(2);
        let mut parts = self
            .variables
            .map(|variable| self.builder.use_var(variable))
            .to_vec();
        for address in self.slot_words() {
            parts.push(
                self.builder
                    .ins()
                    .load(I64, MemFlagsData::new(), address, 0),
            );
        }
        let hash = parts.into_iter().reduce(|hash, part| {
            let scaled = self.builder.ins().imul_imm_s(hash, 31);
            self.builder.ins().iadd(scaled, part)
        });
        self.builder.ins().return_(hash.as_slice());
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u8(1..4) {
            let kinds = if depth == 0 { 5 } else { 11 };
            match self.rng.u8(..kinds) {
                0..3 => self.store(),
                3 => self.assign(),
                4 => self.check(),
                5 => self.branch(depth),
                _ => self.counted_loop(depth),
            }
        }
    }

    fn assign(&mut self) {
        let (variable, value) = (self.pick(&self.variables.clone()), self.value(2));
        let old = self.builder.use_var(variable);
        let new = self.builder.ins().iadd(old, value);
        self.builder.def_var(variable, new);
    }

    fn store(&mut self) {
        let (mut value, (address, ty), flags) = (self.value(2), self.place(), self.flags());
        if ty != I64 {
            value = self.builder.ins().ireduce(ty, value);
        }
        self.builder.ins().store(flags, value, address, 0);
    }

    /// A bounds check, as a conditional trap or as a branch to a trap.
    fn check(&mut self) {
        let (index, offset) = (
            self.index.unwrap_or(self.length),
            self.pick(&[0, 0, 1, -1, 3]),
        );
        let mut index = self.builder.ins().iadd_imm_s(index, offset);
        let other = self.pick(&[18, 40, 1000, -1]);
        let other = self.constant(other);
        let mut bound = self.pick(&[self.length, other, other]);
        if self.rng.u8(..4) == 0 {
            [index, bound] = [index, bound].map(|value| self.builder.ins().ireduce(I32, value));
        }
        let (order, code) = (self.pick(&ORDERS), self.code());
        let passes = self.builder.ins().icmp(order, index, bound);
        if self.rng.bool() {
            self.builder.ins().trapz(passes, code);
            return;
        }
        let [onward, failure] = [(); 2].map(|()| self.builder.create_block());
        self.builder.ins().brif(passes, onward, &[], failure, &[]);
        self.builder.switch_to_block(failure);
        self.builder.ins().trap(code);
        self.builder.switch_to_block(onward);
    }

    fn branch(&mut self, depth: u32) {
        let (value, [taken, other, join]) =
            (self.value(1), [(); 3].map(|()| self.builder.create_block()));
        let odd = self.builder.ins().band_imm_s(value, 1);
        self.builder.ins().brif(odd, taken, &[], other, &[]);
        for arm in [taken, other] {
            self.builder.switch_to_block(arm);
            if arm == taken || self.rng.bool() {
                self.statements(depth - 1);
            }
            self.builder.ins().jump(join, &[]);
        }
        self.builder.switch_to_block(join);
    }

    fn counted_loop(&mut self, depth: u32) {
        let (ty, order) = (self.pick(&[I64, I64, I32]), self.pick(&ORDERS));
        let (start, step) = match order {
            IntCC::NotEqual => (0, 1),
            _ => (self.pick(&[0, 0, 1]), self.pick(&[1, 1, 1, 2])),
        };
        // A nest of long loops would take too long to run.
        let short = self.builder.ins().band_imm_s(self.length, 15);
        let mut bound = if self.index.is_some() {
            short
        } else {
            self.length
        };
        if ty == I32 {
            bound = self.builder.ins().ireduce(I32, bound);
        }
        let [header, body, exit] = [(); 3].map(|()| self.builder.create_block());
        let counter = self.builder.append_block_param(header, ty);
        let start = self.builder.ins().iconst(ty, start);
        self.builder.ins().jump(header, &[start.into()]);
        self.builder.switch_to_block(header);
        let goes_on = self.builder.ins().icmp(order, counter, bound);
        self.builder.ins().brif(goes_on, body, &[], exit, &[]);

        self.builder.switch_to_block(body);
        let outer = (self.index, self.regular);
        self.index = Some(match ty {
            I64 => counter,
            _ if self.rng.bool() => self.builder.ins().sextend(I64, counter),
            _ => self.builder.ins().uextend(I64, counter),
        });
        self.regular = self.pick(&[None, Some(I8), Some(I32), Some(I64)]);
        self.statements(if self.regular.is_some() { 0 } else { depth - 1 });
        (self.index, self.regular) = outer;
        let next = self.builder.ins().iadd_imm_s(counter, step);
        self.builder.ins().jump(header, &[next.into()]);
        self.builder.switch_to_block(exit);
    }

    fn place(&mut self) -> (Value, Type) {
        if self.regular.is_none() && self.rng.u8(..3) == 0 {
            return (self.slot_address(), I64);
        }
        let any = self.pick(&[I8, I16, I32, I64]);
        let (ty, array) = (self.regular.unwrap_or(any), self.pick(&self.arrays.clone()));
        let (stride, shift) = (self.pick(&[1, 1, 1, 1, 1, 0, 2, -1]), self.rng.i64(-1..3));
        let index = self.index.unwrap_or(self.length);
        let index = self.builder.ins().imul_imm_s(index, stride);
        let index = self.builder.ins().iadd_imm_s(index, shift);
        let offset = self.builder.ins().imul_imm_s(index, i64::from(ty.bytes()));
        (self.sum(array, offset), ty)
    }

    fn sum(&mut self, a: Value, b: Value) -> Value {
        let (a, b) = if self.rng.bool() { (a, b) } else { (b, a) };
        self.builder.ins().iadd(a, b)
    }

    /// A word of a slot, by one of the ways in which an integer can come to point there.
    fn slot_address(&mut self) -> Value {
        let mut bases = self
            .slots
            .map(|slot| self.builder.ins().stack_addr(I64, slot, 0));
        self.rng.shuffle(&mut bases);
        let ([own, other], word) = (bases, self.value(0));
        let word = self.builder.ins().band_imm_s(word, SLOT_WORDS - 1);
        let base = match self.rng.u8(..6) {
            0 => {
                let distance = self.builder.ins().isub(own, other);
                let hidden = self.hidden(distance);
                self.sum(other, hidden)
            }
            1 => self.builder.ins().band_imm_s(own, -8),
            2 => self.builder.ins().select(word, own, other),
            3 => {
                let both = self.builder.ins().bxor(own, other);
                self.builder.ins().bxor(both, other)
            }
            _ => own,
        };
        let offset = self.builder.ins().imul_imm_s(word, 8);
        self.sum(base, offset)
    }

    fn hidden(&mut self, value: Value) -> Value {
        let call = self.builder.ins().call(self.opaque, &[value]);
        self.builder.inst_results(call)[0]
    }

    fn value(&mut self, depth: u32) -> Value {
        if depth == 0 {
            let variable = self.pick(&self.variables.clone());
            let constant = self.pick(&[0, 1, -1, 2, 7, i64::MIN]);
            let (variable, constant) = (self.builder.use_var(variable), self.constant(constant));
            let changing = if self.regular.is_some() {
                self.length
            } else {
                variable
            };
            return self.pick(&[changing, constant, self.index.unwrap_or(self.length)]);
        }
        let kinds = if self.regular.is_some() { 8 } else { 13 };
        let kind = self.rng.u8(..kinds);
        if kind < 5 {
            let ((address, ty), flags) = (self.place(), self.flags());
            let loaded = self.builder.ins().load(ty, flags, address, 0);
            return if ty == I64 {
                loaded
            } else {
                self.builder.ins().sextend(I64, loaded)
            };
        }
        let (a, b, code) = (self.value(depth - 1), self.value(depth - 1), self.code());
        let ins = self.builder.ins();
        match kind {
            5 => ins.iadd(a, b),
            6 => ins.isub(a, b),
            7 => ins.bxor(a, b),
            8 => ins.sdiv(a, b),
            9 => ins.urem(a, b),
            10 => ins.uadd_overflow_trap(a, b, code),
            11 => {
                let float = ins.fcvt_from_sint(F64, a);
                let narrow = self.builder.ins().fcvt_to_sint(I32, float);
                self.builder.ins().sextend(I64, narrow)
            }
            _ => self.hidden(a),
        }
    }
}
