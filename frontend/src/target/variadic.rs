//! The callee's side of a variadic call: saving the argument registers, `va_start` and `va_arg`.
//!
//! Both targets save the general registers, and after them the vector ones, in one slot. A
//! `va_list` has an offset into each part, and a pointer to the next argument on the stack.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    Block, InstBuilder, MemFlagsData, StackSlot, StackSlotData, StackSlotKind, Value,
};
use cranelift_frontend::FunctionBuilder;

use super::Target;
use super::abi::{Class, Convention, Piece, Shape, Usage, VECTOR_REGISTERS};

/// What `va_start` needs to know about its function.
#[derive(Clone, Copy, Debug)]
pub struct SavedRegisters {
    slot: StackSlot,
    /// What the named parameters took.
    named: Usage,
}

/// How a `va_list` finds the saved registers of one kind.
#[derive(Clone, Copy)]
struct Bank {
    /// Where the list holds the offset of the next register, and the pointer that it counts from.
    offset_field: i32,
    base_field: i32,
    /// The offset once all are taken.
    end: i64,
    register_size: i64,
    /// Where in the slot the registers end.
    slot_end: i64,
}

const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

/// The saved frame pointer and the return address lie between a frame and its stack arguments.
const FRAME_RECORD: i64 = 16;

impl Target {
    /// The general and the vector bank.
    fn banks(self) -> [Bank; 2] {
        let general_end = 8 * self.general_registers() as i64;
        let vector_end = general_end + 16 * VECTOR_REGISTERS as i64;
        let bank = |offset_field, base_field, register_size, slot_end| Bank {
            offset_field,
            base_field,
            end: if self == Self::X86_64 { slot_end } else { 0 },
            register_size,
            slot_end,
        };
        match self {
            Self::X86_64 => [bank(0, 16, 8, general_end), bank(4, 16, 16, vector_end)],
            Self::Aarch64 => [bank(24, 8, 8, general_end), bank(28, 16, 16, vector_end)],
        }
    }

    /// Where a `va_list` holds the address of the next argument on the stack.
    fn stack_field(self) -> i32 {
        match self {
            Self::X86_64 => 8,
            Self::Aarch64 => 0,
        }
    }

    /// How many registers of each bank are left after `used`.
    fn spare_registers(self, used: Usage) -> [usize; 2] {
        let general = self.general_registers() - used.general;
        [general, VECTOR_REGISTERS - used.vector]
    }

    /// Saves the spare registers among the `parameters` of a function that has them.
    pub fn save_registers(
        self,
        builder: &mut FunctionBuilder,
        convention: &Convention,
        parameters: &[Value],
    ) -> SavedRegisters {
        let (banks, named) = (self.banks(), convention.used);
        let slot = new_slot(builder, banks[1].slot_end as u64);
        let mut registers = parameters[convention.first_spare..].iter();
        for (bank, spare) in banks.into_iter().zip(self.spare_registers(named)) {
            for (left, &value) in (1..=spare as i64).rev().zip(&mut registers) {
                let offset = bank.slot_end - left * bank.register_size;
                builder.ins().stack_store(I64, value, slot, offset as i32);
            }
        }
        SavedRegisters { slot, named }
    }

    pub fn va_start(self, builder: &mut FunctionBuilder, list: Value, saved: SavedRegisters) {
        let slot = builder.ins().stack_addr(I64, saved.slot, 0);
        for (bank, spare) in self
            .banks()
            .into_iter()
            .zip(self.spare_registers(saved.named))
        {
            let base = builder.ins().iadd_imm_s(slot, bank.slot_end - bank.end);
            builder.ins().store(FLAGS, base, list, bank.base_field);
            let offset = bank.end - spare as i64 * bank.register_size;
            let offset = builder.ins().iconst(I32, i64::from(offset as u32));
            builder.ins().store(FLAGS, offset, list, bank.offset_field);
        }
        let frame = builder.ins().get_frame_pointer(I64);
        let skipped = FRAME_RECORD + saved.named.stack as i64;
        let next = builder.ins().iadd_imm_s(frame, skipped);
        builder.ins().store(FLAGS, next, list, self.stack_field());
    }

    /// Takes the next argument from a list, and gives an address at which it can be read.
    pub fn va_arg(self, builder: &mut FunctionBuilder, list: Value, shape: &Shape) -> Value {
        let align = self.argument_align(shape);
        match self.classify(shape) {
            Class::Registers(pieces) => self.take(builder, list, &pieces, shape.size, align),
            Class::Memory | Class::X87(_) => self.take_from_stack(builder, list, shape.size, align),
            Class::Reference => {
                let pointer = self.take(builder, list, &Piece::words(8), 8, 8);
                builder.ins().load(I64, FLAGS, pointer, 0)
            }
        }
    }

    /// Takes an argument that is in registers if enough of them were left.
    fn take(
        self,
        builder: &mut FunctionBuilder,
        list: Value,
        pieces: &[Piece],
        size: u64,
        align: u64,
    ) -> Value {
        let [on_stack, end] = [(); 2].map(|()| builder.create_block());
        let result = builder.append_block_param(end, I64);
        let (banks, needed) = (self.banks(), Usage::of(pieces));
        let mut offsets = [None; 2];
        for (index, count) in [needed.general, needed.vector].into_iter().enumerate() {
            let is_even_pair = self == Self::Aarch64 && index == 0 && count == 2 && align == 16;
            offsets[index] = (count > 0)
                .then(|| self.claim(builder, list, banks[index], count, is_even_pair, on_stack));
        }
        let mut cursors = [0, 1].map(|index| {
            let (bank, (first, next)) = (banks[index], offsets[index]?);
            builder.ins().store(FLAGS, next, list, bank.offset_field);
            let base = builder.ins().load(I64, FLAGS, list, bank.base_field);
            let first = builder.ins().sextend(I64, first);
            Some((builder.ins().iadd(base, first), 0))
        });
        let address = match (pieces, cursors) {
            ([only], [Some((register, _)), _] | [_, Some((register, _))])
                if u64::from(only.size) == size =>
            {
                register
            }
            _ => {
                let slot = new_slot(builder, size);
                for piece in pieces {
                    let index = usize::from(!piece.ty.is_int());
                    if let Some((registers, offset)) = &mut cursors[index] {
                        let value = builder.ins().load(piece.ty, FLAGS, *registers, *offset);
                        let to = piece.offset as i32;
                        builder.ins().stack_store(I64, value, slot, to);
                        *offset += banks[index].register_size as i32;
                    }
                }
                builder.ins().stack_addr(I64, slot, 0)
            }
        };
        builder.ins().jump(end, &[address.into()]);
        builder.switch_to_block(on_stack);
        builder.seal_block(on_stack);
        let address = self.take_from_stack(builder, list, size, align);
        builder.ins().jump(end, &[address.into()]);
        builder.switch_to_block(end);
        builder.seal_block(end);
        builder.ensure_inserted_block();
        result
    }

    /// Goes to `on_stack` unless `count` registers of a bank are left. Gives the offsets of the
    /// first of them, and of the next one after them.
    fn claim(
        self,
        builder: &mut FunctionBuilder,
        list: Value,
        bank: Bank,
        count: usize,
        is_even_pair: bool,
        on_stack: Block,
    ) -> (Value, Value) {
        let mut first = builder.ins().load(I32, FLAGS, list, bank.offset_field);
        if is_even_pair {
            let beyond = builder.ins().iadd_imm_s(first, 15);
            first = builder.ins().band_imm_s(beyond, -16);
        }
        let bytes = count as i64 * bank.register_size;
        let next = builder.ins().iadd_imm_s(first, bytes);
        let at_most = IntCC::SignedLessThanOrEqual;
        let fits = builder.ins().icmp_imm_s(at_most, next, bank.end);
        // On AArch64, no later argument takes the registers that this one found too few.
        if self == Self::Aarch64 {
            let end = builder.ins().iconst(I32, bank.end);
            let kept = builder.ins().select(fits, next, end);
            builder.ins().store(FLAGS, kept, list, bank.offset_field);
        }
        let claimed = builder.create_block();
        builder.ins().brif(fits, claimed, &[], on_stack, &[]);
        builder.switch_to_block(claimed);
        builder.seal_block(claimed);
        (first, next)
    }

    fn take_from_stack(
        self,
        builder: &mut FunctionBuilder,
        list: Value,
        size: u64,
        align: u64,
    ) -> Value {
        let mut address = builder.ins().load(I64, FLAGS, list, self.stack_field());
        if align > 8 {
            let beyond = builder.ins().iadd_imm_s(address, align as i64 - 1);
            address = builder.ins().band_imm_s(beyond, -(align as i64));
        }
        let size = size.next_multiple_of(8) as i64;
        let next = builder.ins().iadd_imm_s(address, size);
        builder.ins().store(FLAGS, next, list, self.stack_field());
        address
    }
}

fn new_slot(builder: &mut FunctionBuilder, size: u64) -> StackSlot {
    let size = size.next_multiple_of(16) as u32;
    builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 4))
}
