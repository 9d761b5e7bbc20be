//! The vector variants of a `declare simd` function, which callers built by gcc count on.
//!
//! Each is a stub from [`vector_abi`], and a loop that calls the function for each active lane.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I64, I64X2};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, SourceLoc, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_module::FuncOrDataId::Func;
use cranelift_module::{Linkage, Module, ModuleReloc};
use forklift_codegen::Access;
use rustc_hash::FxHashSet;

use super::call::{Argument, Callee};
use super::representation::int_type;
use super::{Address, FunctionLowerer, Operand, Place, UnitLowerer, symbol};
use crate::ast::{self, FunctionId};
use crate::target::vector_abi::{self, Arrival, Mask, Scalar, Variant, Variation};
use crate::types::TypeId;

/// The scalar function.
struct Original {
    id: FunctionId,
    result: TypeId,
    parameters: Vec<TypeId>,
}

pub(super) fn export(lowerer: &mut UnitLowerer, id: FunctionId) {
    let unit = lowerer.unit;
    let function = &unit[id];
    let is_exported = function.linkage == ast::Linkage::External && !lowerer.offload.on_device();
    let has_variants = |it: &&ast::Body| !function.simd_forms.is_empty() && !it.calls_va_start;
    let Some(body) = (function.body.as_ref()).filter(|it| is_exported && has_variants(it)) else {
        return;
    };
    let original = Original {
        id,
        result: lowerer.result_type(function.ty),
        parameters: (body.parameters.iter().map(|&it| unit[it].ty.unqualified())).collect(),
    };
    let types = &unit.types;
    let mut describe = |&ty: &TypeId| {
        let shape = lowerer.shape(ty);
        Scalar {
            is_lane: (types.is_real(ty) || types.is_pointer(ty)) && shape.size <= 8,
            is_float: types.is_float(ty),
            shape,
        }
    };
    let result = (!types.is_void(original.result)).then(|| describe(&original.result));
    let parameters: Vec<_> = original.parameters.iter().map(describe).collect();

    // A definition usually repeats the directive of its declaration.
    let mut seen = FxHashSet::default();
    let target = lowerer.target;
    for form in function
        .simd_forms
        .iter()
        .filter(|it| it.roles.len() <= parameters.len())
    {
        for variant in form.variants(target, result.as_ref(), &parameters) {
            if seen.insert(variant.prefix.clone()) {
                define(lowerer, &original, &variant);
            }
        }
    }
}

fn define(lowerer: &mut UnitLowerer, original: &Original, variant: &Variant) {
    let function = &lowerer.unit[original.id];
    let name = variant.prefix.clone() + &lowerer.names.name(symbol::link_name(function));
    // The program may have a better one of its own.
    if (lowerer.names.get(&name)).is_some_and(|it| lowerer.symbols.definitions.contains_key(&it)) {
        return;
    }
    let mut signature = Signature::new(CallConv::SystemV);
    signature.params.push(AbiParam::new(I64));
    let lanes = format!("{name}.lanes");
    let lanes = lowerer.declare_function(&lanes, Linkage::Local, &signature, function.loc);
    lowerer.build_function(lanes, None, function.loc, |lowerer| {
        // The loop is not the program's, so `-fopt-info` should not report it.
        lowerer.builder.set_srcloc(SourceLoc::default());
        call_for_each_lane(lowerer, original, variant);
        Ok(())
    });

    if let Some(Func(called)) = lowerer.object.get_name(&name) {
        signature = lowerer.declared_signature(called).clone();
    }
    let linkage = symbol::linkage(true, function.linkage, &function.symbol);
    let stub = lowerer.declare_function(&name, linkage, &signature, function.loc);
    lowerer.apply_attributes(Func(stub), linkage, &function.symbol);
    let (code, (offset, kind, addend)) = variant.stub();
    let call = ModuleReloc {
        offset,
        kind,
        name: Func(lanes).into(),
        addend,
    };
    let defined = lowerer
        .object
        .define_function_bytes(stub, 16, &code, &[call]);
    lowerer.report(function.loc, defined);
}

fn call_for_each_lane(lowerer: &mut FunctionLowerer, original: &Original, variant: &Variant) {
    let frame = Address::of(lowerer.parameters()[0]).punned_if(true);
    let arrivals = variant.arguments.iter();
    let values: Vec<_> = arrivals.map(|it| gather(lowerer, frame, &it.1)).collect();
    let mask = (variant.mask.as_ref()).map(|(mask, it)| (mask, gather(lowerer, frame, it)));
    let mut results = frame.plus(vector_abi::RESULT);
    if variant.returns_in_memory {
        let destination = lowerer.read(I64, frame, Access::ANY);
        lowerer.write(destination, results, Access::ANY);
        results = Address::of(destination);
    }

    let [top, active, next, end] = [(); 4].map(|()| lowerer.builder.create_block());
    let counter = lowerer.builder.declare_var(I64);
    let zero = lowerer.word(0);
    lowerer.builder.def_var(counter, zero);
    lowerer.jump(top, &[]);
    lowerer.start_open_block(top);
    let lane = lowerer.builder.use_var(counter);
    match mask {
        Some((mask, address)) => {
            let is_active = is_active(lowerer, mask, address, lane);
            lowerer.branch_on(is_active, active, next);
        }
        None => lowerer.jump(active, &[]),
    }

    lowerer.start_block(active);
    let argument = |position| Argument {
        value: argument(lowerer, original, variant, &values, position, lane),
        ty: original.parameters[position],
    };
    let arguments: Vec<_> = (0..values.len()).map(argument).collect();
    let callee = Callee::Direct(lowerer.parent.function_id(original.id));
    let result = lowerer.emit_call(callee, original.result, &arguments);
    if !lowerer.types.is_void(original.result) {
        let address = element(lowerer, results, lane, lowerer.fixed_size(original.result));
        lowerer.store(Place::in_memory(address, original.result), result);
    }

    lowerer.fall_into(next);
    let following = lowerer.builder.ins().iadd_imm_s(lane, 1);
    lowerer.builder.def_var(counter, following);
    let lanes = lowerer.word(variant.lanes);
    let has_more = (lowerer.builder.ins()).icmp(IntCC::SignedLessThan, following, lanes);
    lowerer.branch_on(has_more, top, end);
    lowerer.start_block(end);
}

/// Where all of an argument can be read.
fn gather(lowerer: &mut FunctionLowerer, frame: Address, arrival: &Arrival) -> Address {
    let parts = match arrival {
        &Arrival::Reference(offset) => {
            return Address::of(lowerer.read(I64, frame.plus(offset), Access::ANY));
        }
        Arrival::Parts(parts) => &parts[..],
    };
    let last = match parts {
        [] => return frame,
        [only] if only.in_value == 0 => return frame.plus(only.in_frame),
        [.., last] => last,
    };
    // A short part is copied as a whole word, and the next then overwrites the excess.
    let whole = lowerer.new_storage(last.in_value + last.size.next_multiple_of(8), 16);
    for part in parts {
        let unit = if part.size.is_multiple_of(16) {
            I64X2
        } else {
            I64
        };
        for offset in (0..part.size).step_by(unit.bytes() as usize) {
            let bytes = lowerer.read(unit, frame.plus(part.in_frame + offset), Access::ANY);
            lowerer.write(bytes, whole.plus(part.in_value + offset), Access::ANY);
        }
    }
    whole.punned_if(true)
}

fn element(lowerer: &mut FunctionLowerer, array: Address, index: Value, size: u64) -> Address {
    let (first, size) = (lowerer.pointer(array), lowerer.word(size));
    let offset = lowerer.builder.ins().imul(index, size);
    Address::of(lowerer.builder.ins().iadd(first, offset)).punned_if(true)
}

/// Not zero if a lane is active.
fn is_active(lowerer: &mut FunctionLowerer, mask: &Mask, address: Address, lane: Value) -> Value {
    match *mask {
        Mask::Lanes(size) => {
            let address = element(lowerer, address, lane, size);
            lowerer.read(int_type(size), address, Access::ANY)
        }
        Mask::Bits(per_word) => {
            let shift = lowerer.word(per_word.ilog2().into());
            let index = lowerer.builder.ins().ushr(lane, shift);
            let address = element(lowerer, address, index, 8);
            let word = lowerer.read(I64, address, Access::ANY);
            let bit = lowerer.builder.ins().band_imm_s(lane, per_word as i64 - 1);
            let shifted = lowerer.builder.ins().ushr(word, bit);
            lowerer.builder.ins().band_imm_s(shifted, 1)
        }
    }
}

/// What the parameter at `position` is in one lane.
fn argument(
    lowerer: &mut FunctionLowerer,
    original: &Original,
    variant: &Variant,
    values: &[Address],
    position: usize,
    lane: Value,
) -> Operand {
    let (ty, address) = (original.parameters[position], values[position]);
    let step = match variant.arguments[position].0 {
        Variation::Uniform => return lowerer.operand_at(address, ty),
        Variation::Vector => {
            let address = element(lowerer, address, lane, lowerer.fixed_size(ty));
            return lowerer.operand_at(address, ty);
        }
        Variation::Linear(step) => lowerer.word(step as u64),
        Variation::LinearBy { position, scale } => {
            let ty = original.parameters[position];
            let count = lowerer.operand_at(values[position], ty);
            let count = lowerer.convert(count, ty, TypeId::LONG).scalar();
            let scale = lowerer.word(scale as u64);
            lowerer.builder.ins().imul(count, scale)
        }
    };
    let first = lowerer.operand_at(address, ty).scalar();
    let distance = lowerer.builder.ins().imul(lane, step);
    let distance = lowerer.resize(distance, lowerer.type_of(first), true);
    Operand::Scalar(lowerer.builder.ins().iadd(first, distance))
}
