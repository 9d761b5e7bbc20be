//! The C library's functions on bytes, written out where they are called.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, LibCall, MemFlagsData, Type, Value};

use super::output::Output;

/// A copy or a fill up to this many bytes needs no loop, so that its stack slots can be promoted.
const MAX_STRAIGHT: u64 = 128;

const ALIGNED: MemFlagsData = MemFlagsData::trusted();
const ANYWHERE: MemFlagsData = MemFlagsData::new().with_notrap();

/// What the C library calls one of Cranelift's library calls.
pub fn name(call: LibCall) -> &'static str {
    match call {
        LibCall::Memcpy => "memcpy",
        LibCall::Memmove => "memmove",
        LibCall::Memset => "memset",
        LibCall::Memcmp => "memcmp",
        LibCall::CeilF32 => "ceilf",
        LibCall::CeilF64 => "ceil",
        LibCall::FloorF32 => "floorf",
        LibCall::FloorF64 => "floor",
        LibCall::TruncF32 => "truncf",
        LibCall::TruncF64 => "trunc",
        LibCall::NearestF32 => "nearbyintf",
        LibCall::NearestF64 => "nearbyint",
        LibCall::FmaF32 => "fmaf",
        LibCall::FmaF64 => "fma",
        _ => "a routine of the host's",
    }
}

/// Writes out a call that wants results of these `types`, if it is to one of these functions.
pub fn expand(
    output: &mut Output,
    name: &str,
    args: &[Value],
    types: &[Type],
) -> Option<Vec<Value>> {
    let given: Vec<_> = args.iter().map(|&arg| output.type_of(arg)).collect();
    let result = match (name, &given[..], types) {
        ("memcpy" | "memmove", [I64, I64, I64], [] | [I64]) => {
            match straight_pieces(output, args[2]) {
                Some(pieces) => copy_straight(&mut output.cursor(), args[0], args[1], &pieces),
                None if name == "memcpy" => copy(output, args[0], args[1], args[2]),
                None => move_bytes(output, args[0], args[1], args[2]),
            }
            args[0]
        }
        ("memset", [I64, I8 | I32, I64], [] | [I64]) => {
            fill(output, args[0], args[1], args[2]);
            args[0]
        }
        ("memcmp", [I64, I64, I64], [I32]) => compare(output, args, false),
        ("strcmp", [I64, I64], [I32]) | ("strncmp", [I64, I64, I64], [I32]) => {
            compare(output, args, true)
        }
        ("strlen", [I64], [I64]) => length(output, args[0]),
        ("strchr" | "strrchr", [I64, I32], [I64]) => find(output, args, name == "strchr"),
        ("strcpy", [I64, I64], [I64]) => {
            let length = length(output, args[1]);
            let size = output.cursor().ins().iadd_imm_u(length, 1);
            copy(output, args[0], args[1], size);
            args[0]
        }
        ("abs", [I32], [I32]) | ("labs" | "llabs", [I64], [I64]) => {
            output.cursor().ins().iabs(args[0])
        }
        _ => return None,
    };
    Some(vec![result; types.len()])
}

/// The offsets and types of accesses that cover `size` bytes, if it is a small constant.
fn straight_pieces(output: &Output, size: Value) -> Option<Vec<(i32, Type)>> {
    let size = output.constant(size).filter(|&size| size <= MAX_STRAIGHT)? as u16;
    let (mut pieces, mut offset) = (Vec::new(), 0);
    while offset < size {
        let bytes = 8.min(1 << (size - offset).ilog2());
        pieces.push((offset.into(), Type::int_with_byte_size(bytes)?));
        offset += bytes;
    }
    Some(pieces)
}

/// Loads everything before it stores anything, so the ranges may overlap.
fn copy_straight(cursor: &mut FuncCursor, to: Value, from: Value, pieces: &[(i32, Type)]) {
    let load =
        |&(offset, ty): &(i32, Type)| (offset, cursor.ins().load(ty, ANYWHERE, from, offset));
    for (offset, value) in pieces.iter().map(load).collect::<Vec<_>>() {
        cursor.ins().store(ANYWHERE, value, to, offset);
    }
}

fn copy(output: &mut Output, to: Value, from: Value, size: Value) {
    words_then_bytes(output, &[to, from], size, |cursor, ty, offset| {
        let value = load(cursor, ty, from, offset);
        store(cursor, value, to, offset);
    });
}

fn move_bytes(output: &mut Output, to: Value, from: Value, size: Value) {
    let start = output.cursor().ins().iconst(I64, 0);
    count(output, start, size, 1, |cursor, step| {
        let last = cursor.ins().iadd_imm_s(size, -1);
        let mirrored = cursor.ins().isub(last, step);
        let goes_forward = cursor.ins().icmp(IntCC::UnsignedLessThan, to, from);
        let offset = cursor.ins().select(goes_forward, step, mirrored);
        let byte = load(cursor, I8, from, offset);
        store(cursor, byte, to, offset);
    });
}

fn fill(output: &mut Output, to: Value, value: Value, size: Value) {
    let pieces = straight_pieces(output, size);
    let mut cursor = output.cursor();
    let wide = cursor.ins().uextend(I64, value);
    let byte = cursor.ins().band_imm_u(wide, 0xff);
    let pattern = cursor.ins().imul_imm_u(byte, 0x0101_0101_0101_0101);
    let piece = |cursor: &mut FuncCursor, ty| match ty {
        I64 => pattern,
        _ => cursor.ins().ireduce(ty, pattern),
    };
    let Some(pieces) = pieces else {
        return words_then_bytes(output, &[to], size, |cursor, ty, offset| {
            let value = piece(cursor, ty);
            store(cursor, value, to, offset);
        });
    };
    for (offset, ty) in pieces {
        let value = piece(&mut cursor, ty);
        cursor.ins().store(ANYWHERE, value, to, offset);
    }
}

/// Compares the bytes at two addresses, up to the count in a third argument if there is one.
fn compare(output: &mut Output, args: &[Value], ends_at_nul: bool) -> Value {
    let (header, exit) = (output.new_block(&[I64]), output.new_block(&[I32]));
    let start = output.cursor().ins().iconst(I64, 0);
    output.jump(header, &[start]);
    let offset = output.enter(header)[0];
    if let Some(&size) = args.get(2) {
        let is_done = output.cursor().ins().icmp(IntCC::Equal, offset, size);
        let rest = output.branch(is_done);
        let same = output.cursor().ins().iconst(I32, 0);
        output.jump(exit, &[same]);
        output.enter(rest);
    }
    let mut cursor = output.cursor();
    let [left, right] = [args[0], args[1]].map(|base| {
        let byte = load(&mut cursor, I8, base, offset);
        cursor.ins().uextend(I32, byte)
    });
    let difference = cursor.ins().isub(left, right);
    let mut goes_on = cursor.ins().icmp(IntCC::Equal, left, right);
    if ends_at_nul {
        let is_text = cursor.ins().icmp_imm_u(IntCC::NotEqual, left, 0);
        goes_on = cursor.ins().band(goes_on, is_text);
    }
    let next = cursor.ins().iadd_imm_u(offset, 1);
    (cursor.ins()).brif(goes_on, header, &[next.into()], exit, &[difference.into()]);
    output.enter(exit)[0]
}

fn length(output: &mut Output, text: Value) -> Value {
    let (header, exit) = (output.new_block(&[I64]), output.new_block(&[]));
    let start = output.cursor().ins().iconst(I64, 0);
    output.jump(header, &[start]);
    let offset = output.enter(header)[0];
    let mut cursor = output.cursor();
    let byte = load(&mut cursor, I8, text, offset);
    let next = cursor.ins().iadd_imm_u(offset, 1);
    cursor.ins().brif(byte, header, &[next.into()], exit, &[]);
    output.enter(exit);
    offset
}

/// The address of the first or the last place where a string has a character, or null.
fn find(output: &mut Output, args: &[Value], wants_first: bool) -> Value {
    let (header, exit) = (output.new_block(&[I64; 2]), output.new_block(&[I64]));
    let null = output.cursor().ins().iconst(I64, 0);
    output.jump(header, &[args[0], null]);
    let state = output.enter(header);
    let (address, earlier, mut cursor) = (state[0], state[1], output.cursor());
    let (byte, wanted) = (
        cursor.ins().load(I8, ALIGNED, address, 0),
        cursor.ins().ireduce(I8, args[1]),
    );
    let differs = cursor.ins().icmp(IntCC::NotEqual, byte, wanted);
    let found = cursor.ins().select(differs, earlier, address);
    let mut goes_on = cursor.ins().icmp_imm_u(IntCC::NotEqual, byte, 0);
    if wants_first {
        goes_on = cursor.ins().band(goes_on, differs);
    }
    let next = cursor.ins().iadd_imm_u(address, 1);
    (cursor.ins()).brif(
        goes_on,
        header,
        &[next.into(), found.into()],
        exit,
        &[found.into()],
    );
    output.enter(exit)[0]
}

/// Covers `size` bytes: by words as far as `addresses` are all aligned, and then by bytes.
fn words_then_bytes(
    output: &mut Output,
    addresses: &[Value],
    size: Value,
    access: impl Fn(&mut FuncCursor, Type, Value),
) {
    let mut cursor = output.cursor();
    let zero = cursor.ins().iconst(I64, 0);
    let mut words = cursor.ins().band_imm_s(size, -4);
    for &address in addresses {
        let misalignment = cursor.ins().band_imm_u(address, 3);
        words = cursor.ins().select(misalignment, zero, words);
    }
    count(output, zero, words, 4, |cursor, at| access(cursor, I32, at));
    count(output, words, size, 1, |cursor, at| access(cursor, I8, at));
}

fn count(
    output: &mut Output,
    start: Value,
    end: Value,
    step: i64,
    body: impl FnOnce(&mut FuncCursor, Value),
) {
    let header = output.new_block(&[I64]);
    output.jump(header, &[start]);
    let index = output.enter(header)[0];
    let goes_on = (output.cursor().ins()).icmp(IntCC::UnsignedLessThan, index, end);
    let exit = output.branch(goes_on);
    body(&mut output.cursor(), index);
    let next = output.cursor().ins().iadd_imm_u(index, step);
    output.jump(header, &[next]);
    output.enter(exit);
}

fn load(cursor: &mut FuncCursor, ty: Type, base: Value, offset: Value) -> Value {
    let address = cursor.ins().iadd(base, offset);
    cursor.ins().load(ty, ALIGNED, address, 0)
}

fn store(cursor: &mut FuncCursor, value: Value, base: Value, offset: Value) {
    let address = cursor.ins().iadd(base, offset);
    cursor.ins().store(ALIGNED, value, address, 0);
}
