//! The x86 intrinsics, and the builtins that ask about the processor.

use super::{Call, Sema};
use crate::ast::{BinaryOp, Builtin, Definition, ExprId, ExprKind, Linkage, Storage, Variable};
use crate::intrinsics::{Intrinsic, Kind};
use crate::source::Loc;
use crate::target::Target;
use crate::types::{Length, TypeId};

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Intrinsic(Intrinsic),
    CpuInit,
    CpuIs,
    CpuSupports,
}

/// In the order of their bits: 32 in the last word of libgcc's `__cpu_model`, and the others in
/// its `__cpu_features2`.
const FEATURES: &str = "\
    cmov mmx popcnt sse sse2 sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f bmi \
    bmi2 aes pclmul avx512vl avx512bw avx512dq avx512cd avx512er avx512pf avx512vbmi avx512ifma \
    avx5124vnniw avx5124fmaps avx512vpopcntdq avx512vbmi2 gfni vpclmulqdq avx512vnni avx512bitalg \
    avx512bf16 avx512vp2intersect 3dnow 3dnowp adx abm cldemote clflushopt clwb clzero cmpxchg16b \
    cmpxchg8b enqcmd f16c fsgsbase fxsave hle ibt lahf_lm lm lwp lzcnt movbe movdir64b movdiri \
    mwaitx osxsave pconfig pku prefetchwt1 prfchw ptwrite rdpid rdrnd rdseed rtm serialize sgx sha \
    shstk tbm tsxldtrk vaes waitpkg wbnoinvd xsave xsavec xsaveopt xsaves amx-tile amx-int8 \
    amx-bf16 uintr hreset kl aeskle widekl avxvnni avx512fp16 x86-64 x86-64-v2 x86-64-v3 x86-64-v4";

/// The values of the first three words of `__cpu_model`, from 1: vendors, types and subtypes.
const MODELS: [&str; 3] = [
    "intel amd",
    "atom|bonnell core2 corei7 amdfam10h amdfam15h silvermont|slm knl btver1 btver2 amdfam17h knm \
     goldmont goldmont-plus tremont amdfam19h",
    "nehalem westmere sandybridge barcelona shanghai istanbul bdver1 bdver2 bdver3 bdver4 znver1 \
     ivybridge haswell broadwell skylake skylake-avx512 cannonlake icelake-client icelake-server \
     znver2 cascadelake tigerlake cooperlake sapphirerapids alderlake znver3 rocketlake",
];

impl Operation {
    /// Names without `__builtin_` are known only once a header has asked for them.
    pub fn named(name: &str, target: Target, has_header: bool) -> Option<Self> {
        match name {
            _ if target != Target::X86_64 => None,
            "__builtin_cpu_init" => Some(Self::CpuInit),
            "__builtin_cpu_is" => Some(Self::CpuIs),
            "__builtin_cpu_supports" => Some(Self::CpuSupports),
            _ if has_header || name.starts_with("__builtin_ia32_") => {
                Intrinsic::named(name).map(Self::Intrinsic)
            }
            _ => None,
        }
    }
}

pub(super) fn check(sema: &mut Sema, operation: Operation, call: Call) -> Option<ExprId> {
    let loc = call.loc;
    let position = |list: &str, name: &str| {
        list.split(' ')
            .position(|names| names.split('|').any(|it| it == name))
    };
    let (word, op, constant) = match operation {
        Operation::Intrinsic(intrinsic) => return check_intrinsic(sema, intrinsic, call),
        Operation::CpuInit => {
            sema.exactly::<0>(call)?;
            let (name, ty) = (
                sema.names.intern("__cpu_indicator_init"),
                sema.unit.types.function_of(TypeId::INT, &[]),
            );
            let function = sema.new_external_function(name, ty, loc);
            let callee = sema.function_designator(function, loc);
            return Some(sema.call(callee, Vec::new(), loc));
        }
        Operation::CpuIs => {
            let name = literal_argument(sema, call)?;
            let Some((index, value)) =
                (0..3).find_map(|it| Some((it, position(MODELS[it], &name)?)))
            else {
                return sema.misuse(call, 0, "the name of a processor");
            };
            let word = libgcc_word(sema, "__cpu_model", index, loc);
            (word, BinaryOp::Equal, value as i128 + 1)
        }
        Operation::CpuSupports => {
            let word_and_bit = |bit| match bit / 32 {
                0 => ("__cpu_model", 3, bit),
                word => ("__cpu_features2", word - 1, bit % 32),
            };
            let name = literal_argument(sema, call)?;
            let Some((table, index, bit)) = position(FEATURES, &name).map(word_and_bit) else {
                return sema.misuse(call, 0, "the name of an extension");
            };
            (
                libgcc_word(sema, table, index, loc),
                BinaryOp::BitAnd,
                1 << bit,
            )
        }
    };
    let constant = sema.int(constant, TypeId::UINT, loc);
    let outcome = sema.binary(op, word, constant, loc);
    let holds = sema.convert(outcome, TypeId::BOOL);
    Some(sema.convert(holds, TypeId::INT))
}

fn check_intrinsic(sema: &mut Sema, intrinsic: Intrinsic, call: Call) -> Option<ExprId> {
    let signature = intrinsic.signature();
    let count = signature.parameters.len();
    sema.check_count(call, count..=count)?;
    let mut operands = Vec::with_capacity(count);
    for (index, kind) in signature.parameters.into_iter().enumerate() {
        let ty = kind.c_type(&mut sema.unit.types);
        let mut operand = sema.passed_as(call, index, ty)?;
        if matches!(kind, Kind::Immediate { .. })
            && let Some(value) = sema.int_constant(operand)
        {
            operand = sema.int(value, ty, call.loc);
        }
        operands.push(operand);
    }
    let ty = signature.result.c_type(&mut sema.unit.types);
    let kind = ExprKind::Builtin(Builtin::Intrinsic(intrinsic), operands.into());
    Some(sema.expr(kind, ty, call.loc))
}

fn literal_argument(sema: &mut Sema, call: Call) -> Option<String> {
    let [argument] = sema.exactly(call)?;
    let ExprKind::String(string) = sema.unit[argument].kind else {
        return sema.misuse(call, 0, "a string literal");
    };
    let text = String::from_utf8_lossy(&sema.unit[string].bytes);
    Some(text.trim_end_matches('\0').to_owned())
}

/// A word of one of the tables in which libgcc's constructor describes the processor.
fn libgcc_word(sema: &mut Sema, table: &str, index: usize, loc: Loc) -> ExprId {
    let ty = sema.unit.types.array_of(TypeId::UINT, Length::Unknown);
    let var = sema.unit.variables.push(Variable {
        storage: Storage::Static,
        linkage: Linkage::External,
        definition: Definition::Elsewhere,
        ..Variable::new(Some(sema.names.intern(table)), ty, loc)
    });
    // Not through `Sema::variable`, as `default(none)` must not ask for a clause about it.
    let table = sema.expr(ExprKind::Var(var), ty, loc);
    let index = sema.int(index as i128, TypeId::INT, loc);
    sema.subscript(table, index, loc)
}
