//! 128-bit values that are only moved, as front ends make them to copy and to clear memory.
//!
//! Each is loaded and stored as two 64-bit halves. The whole is still defined from them, but is
//! dead unless the kernel computes with it, and only then is it refused.

use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{
    Endianness, Function, Inst, InstBuilder, InstructionData, MemFlagsData, Opcode, Type, Value,
};

use super::flatten::Flattener;

const HALF: i32 = 8;

impl Flattener<'_> {
    /// Copies an instruction of `function` by halves if it can, and gives its results.
    pub fn move_by_halves(
        &mut self,
        function: &Function,
        inst: Inst,
        args: &[Value],
        types: &[Type],
    ) -> Option<Vec<Value>> {
        let (dfg, data) = (&function.dfg, function.dfg.insts[inst]);
        let flags = MemFlagsData::new().with_notrap();
        let offsets = data
            .load_store_offset()
            .and_then(|it| Some([it, it.checked_add(HALF)?]));
        if data.opcode() == Opcode::Store {
            for (&half, offset) in self.halves.get(&args[0])?.iter().zip(offsets?) {
                self.output
                    .cursor()
                    .ins()
                    .store(flags, half, args[1], offset);
            }
            return Some(Vec::new());
        }
        let ty = *types.first().filter(|ty| ty.bits() == I128.bits())?;
        let is_zero = args
            .first()
            .is_some_and(|&it| self.output.constant(it) == Some(0));
        let mut cursor = self.output.cursor();
        let halves = match (data, data.opcode()) {
            (_, Opcode::Load) => offsets?.map(|at| cursor.ins().load(I64, flags, args[0], at)),
            (
                InstructionData::UnaryConst {
                    constant_handle, ..
                },
                _,
            ) => {
                let bytes = dfg.constants.get(constant_handle).as_slice();
                let &[low, high] = bytes.as_chunks().0 else {
                    return None;
                };
                [low, high].map(|half| cursor.ins().iconst(I64, i64::from_le_bytes(half)))
            }
            (_, Opcode::Splat | Opcode::Uextend) if is_zero => [cursor.ins().iconst(I64, 0); 2],
            _ => return None,
        };
        let mut whole = cursor.ins().iconcat(halves[0], halves[1]);
        if ty != I128 {
            let flags = MemFlagsData::new().with_endianness(Endianness::Little);
            whole = cursor.ins().bitcast(ty, flags, whole);
        }
        self.halves.insert(whole, halves);
        Some(vec![whole])
    }
}
