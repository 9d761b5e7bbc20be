//! `printf`, which records its arguments for the runtime to format when the kernel has ended.
//!
//! A string may have changed by then, or be gone. So it is copied first, if the format is a literal
//! that shows which arguments are strings.

use cranelift_codegen::ir::types::{F32, F64, I8, I64};
use cranelift_codegen::ir::{
    ExtFuncData, ExternalName, Function, GlobalValueData, InstBuilder, InstructionData,
    UserExternalName, Value,
};
use cranelift_module::{DataId, FuncOrDataId, Linkage, Module};
use forklift_abi::vulkan::builtin::{OUTPUT, TEXT_RECORD};

use super::{ALIGNED, Outcome, builtin, field, heap, resize, type_of};
use crate::Emitter;
use crate::emit::WORD;
use crate::error::Result;
use crate::offload::vulkan::names::{callee, instructions};
use crate::offload::vulkan::source::{Source, Variable, symbol};

/// Begins the name of `printf` for one call. A [`Role`] for each argument follows, then its types.
pub(super) const PREFIX: &str = "printf.";

/// The C library's names for it, each with the position of its format.
const NAMES: [(&str, usize); 2] = [("printf", 0), ("__printf_chk", 1)];

/// What becomes of an argument.
type Role = char;
const DROPPED: Role = '-';
const KEPT: Role = 'w';
const COPIED: Role = 's';

/// The formats of the routines that print through `printf`.
#[derive(Clone, Copy)]
pub(super) struct Formats {
    pub line: DataId,
    pub character: DataId,
    pub assertion: DataId,
}

impl Formats {
    pub fn define(source: &mut Source) -> Result<Self> {
        let mut define = |text: &str| -> Result<DataId> {
            let id = source.module.declare_anonymous_data(false, false)?;
            let variable = Variable {
                size: text.len() as u64 + 1,
                bytes: text.into(),
                ..Variable::default()
            };
            source.data.insert(id, variable);
            Ok(id)
        };
        Ok(Self {
            line: define("%s\n")?,
            character: define("%c")?,
            assertion: define("%s:%u: assertion '%s' failed\n")?,
        })
    }
}

/// Points each call of the C library's `printf` at an import that is made for it.
pub(super) fn split_variadic_calls(source: &mut Source) -> Result<()> {
    for (name, position) in NAMES {
        let Some(FuncOrDataId::Func(printf)) = source.module.get_name(name) else {
            continue;
        };
        if source.definitions.iter().any(|it| it.id == printf) {
            continue;
        }
        for function in source.definitions.iter_mut().map(|it| &mut it.function) {
            let calls = instructions(function).filter(|&it| callee(function, it) == Some(printf));
            for call in calls.collect::<Vec<_>>() {
                let literal = |&value: &Value| {
                    let id = data_at(function, value)?;
                    let is_fixed = !source.module.declarations().get_data_decl(id).writable;
                    source
                        .data
                        .get(&id)
                        .filter(|_| is_fixed)
                        .map(|it| &it.bytes[..])
                };
                let arguments = function.dfg.inst_args(call);
                let format = arguments.get(position).and_then(literal);
                let strings = string_arguments(format.unwrap_or_default());
                let role = |(index, argument): (usize, _)| match index.checked_sub(position) {
                    None => DROPPED,
                    Some(at) if strings.contains(&at) && literal(argument).is_none() => COPIED,
                    Some(_) => KEPT,
                };
                let roles: String = arguments.iter().enumerate().map(role).collect();

                let signature = function.dfg.call_signature(call).expect("it is a call");
                let types = &function.dfg.signatures[signature];
                let name = format!("{PREFIX}{roles}{types}");
                let id = source
                    .module
                    .declare_function(&name, Linkage::Import, types)?;
                let name = UserExternalName::new(0, id.as_u32());
                let name = ExternalName::user(function.declare_imported_user_function(name));
                let data = ExtFuncData {
                    name,
                    signature,
                    colocated: false,
                    patchable: false,
                };
                let own = function.import_function(data);
                if let InstructionData::Call { func_ref, .. } = &mut function.dfg.insts[call] {
                    *func_ref = own;
                }
            }
        }
    }
    Ok(())
}

/// The data object whose address a value plainly is.
fn data_at(function: &Function, value: Value) -> Option<DataId> {
    let inst = function.dfg.value_def(value).inst()?;
    let InstructionData::UnaryGlobalValue { global_value, .. } = function.dfg.insts[inst] else {
        return None;
    };
    match function.global_values[global_value] {
        GlobalValueData::Symbol {
            name: ExternalName::User(name),
            offset,
            ..
        } if offset.bits() == 0 => {
            let name = &function.params.user_named_funcs()[name];
            match symbol(name.namespace, name.index) {
                FuncOrDataId::Data(id) => Some(id),
                FuncOrDataId::Func(_) => None,
            }
        }
        _ => None,
    }
}

/// The arguments that a format prints as whole strings, counted from the format itself. One with a
/// precision need not have an end.
fn string_arguments(format: &[u8]) -> Vec<usize> {
    let (mut bytes, mut argument, mut strings) = (format.iter(), 0, Vec::new());
    while bytes.any(|&it| it == b'%') {
        let mut is_whole = true;
        for &byte in &mut bytes {
            argument += usize::from(byte == b'*');
            is_whole &= !matches!(byte, b'.' | b'l');
            if !b"-+ #'.*0123456789hljzt".contains(&byte) {
                argument += usize::from(byte != b'%');
                strings.extend((byte == b's' && is_whole).then_some(argument));
                break;
            }
        }
    }
    strings
}

/// The body of an import that [`split_variadic_calls`] has named.
pub(super) fn one_call(omp: &mut Emitter, name: &str, parameters: &[Value]) -> Result<Outcome> {
    let mut arguments = Vec::new();
    for (role, &parameter) in name[PREFIX.len()..].chars().zip(parameters) {
        match role {
            DROPPED => {}
            COPIED if type_of(omp, parameter) == I64 => arguments.push(preserve(omp, parameter)?),
            _ => arguments.push(parameter),
        }
    }
    printf(omp, &arguments)
}

/// The address of a copy of a string that lasts until it is printed, if there is room for one.
pub(super) fn preserve(omp: &mut Emitter, string: Value) -> Result<Value> {
    let (pool, result) = (builtin(omp, OUTPUT)?, omp.variable(I64, string));
    omp.if_then(string, |omp| {
        let bytes = size_of_string(omp, string);
        let padded = omp.align_up(bytes, WORD);
        let size = field(omp, padded, WORD);
        heap::take(omp, pool, size, |omp, record, _| {
            let words = omp.ins().udiv_imm_u(padded, WORD as i64);
            let header = omp.ins().bor_imm_s(words, TEXT_RECORD as i64);
            omp.ins().store(ALIGNED, header, record, 0);
            let (copy, config) = (field(omp, record, WORD), omp.module.target_config());
            omp.builder.call_memcpy(config, copy, string, bytes);
            omp.builder.def_var(result, copy);
            Ok(())
        })
    })?;
    Ok(omp.builder.use_var(result))
}

/// Its length, with the zero that ends it.
fn size_of_string(omp: &mut Emitter, string: Value) -> Value {
    let (next, again) = (omp.variable(I64, string), omp.loop_header());
    let address = omp.builder.use_var(next);
    let (byte, past) = (
        omp.ins().load(I8, ALIGNED, address, 0),
        field(omp, address, 1),
    );
    omp.builder.def_var(next, past);
    omp.leave_if(byte, again);
    omp.builder.seal_block(again);
    omp.ins().isub(past, string)
}

/// It returns 0, as the length of the text is not known yet.
fn printf(omp: &mut Emitter, arguments: &[Value]) -> Result<Outcome> {
    let mut words = Vec::new();
    for &argument in arguments {
        words.push(match type_of(omp, argument) {
            F64 => omp.bits_of(argument, F64),
            ty if ty == F32 || ty.bits() > I64.bits() => return Ok(Outcome::Unknown),
            _ => resize(omp, argument, I64),
        });
    }
    let (pool, count) = (builtin(omp, OUTPUT)?, omp.word(words.len() as i64));
    words.insert(0, count);
    let size = omp.word((words.len() * WORD) as i64);
    heap::take(omp, pool, size, |omp, record, _| {
        for (&word, offset) in words.iter().zip((0..).step_by(WORD)) {
            omp.ins().store(ALIGNED, word, record, offset);
        }
        Ok(())
    })?;
    Ok(Outcome::Done)
}

pub(super) fn print(omp: &mut Emitter, format: DataId, arguments: &[Value]) -> Result<()> {
    let format = omp.data_address(format);
    printf(omp, &[&[format], arguments].concat()).map(drop)
}
