//! The builtins that ask about expressions, guide the compiler, or reach into the stack frame.

use super::{Call, Sema};
use crate::ast::{Address, Builtin, ExprId, ExprKind, FunctionFlags};
use crate::constant::{self, SizeKind, Value};
use crate::target::Target;
use crate::types::{Qualifiers, TypeId, TypeKind};

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Alloca,
    AlignedAlloca,
    Assume,
    AssumeAligned,
    Choose,
    ClassifyType,
    Expect { count: usize },
    ExtractAddress,
    Frame(Builtin),
    FunctionName,
    IsConstant,
    Line,
    ObjectSize,
    Prefetch,
    RoundingMode,
    Shuffle,
    ShuffleByConstants,
    Statement(Builtin),
    VaArgPack(Builtin),
    VaCopy,
    VaEnd,
    VaStart,
}

impl Operation {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "FUNCTION" => Self::FunctionName,
            "LINE" => Self::Line,
            "alloca" => Self::Alloca,
            "alloca_with_align" => Self::AlignedAlloca,
            "assume" => Self::Assume,
            "assume_aligned" => Self::AssumeAligned,
            "choose_expr" => Self::Choose,
            "classify_type" => Self::ClassifyType,
            "constant_p" => Self::IsConstant,
            "expect" => Self::Expect { count: 2 },
            "expect_with_probability" => Self::Expect { count: 3 },
            "extract_return_addr" => Self::ExtractAddress,
            "flt_rounds" => Self::RoundingMode,
            "frame_address" => Self::Frame(Builtin::FrameAddress),
            "ia32_pause" => Self::Statement(Builtin::SpinHint),
            "object_size" | "dynamic_object_size" => Self::ObjectSize,
            "prefetch" => Self::Prefetch,
            "return_address" => Self::Frame(Builtin::ReturnAddress),
            "shuffle" => Self::Shuffle,
            "shufflevector" => Self::ShuffleByConstants,
            "trap" => Self::Statement(Builtin::Trap),
            "unreachable" => Self::Statement(Builtin::Unreachable),
            "va_arg_pack" => Self::VaArgPack(Builtin::ArgumentPack),
            "va_arg_pack_len" => Self::VaArgPack(Builtin::ArgumentPackLength),
            "va_copy" => Self::VaCopy,
            "va_end" => Self::VaEnd,
            "va_start" | "c23_va_start" => Self::VaStart,
            _ => return None,
        })
    }
}

impl Sema<'_> {
    pub(super) fn general_builtin(&mut self, operation: Operation, call: Call) -> Option<ExprId> {
        let loc = call.loc;
        Some(match operation {
            Operation::Alloca => {
                self.exactly::<1>(call)?;
                self.alloca(call, Target::MAX_ALIGN)?
            }
            Operation::AlignedAlloca => {
                self.exactly::<2>(call)?;
                let bits = self.constant_operand(call, 1, 8..=1 << 31)? as u64;
                if !bits.is_power_of_two() {
                    return self.misuse(call, 1, "a power of two");
                }
                self.alloca(call, Target::MAX_ALIGN.max(bits / 8))?
            }
            Operation::Assume => {
                self.exactly::<1>(call)?;
                self.nothing(loc)
            }
            Operation::AssumeAligned => self.same_pointer(call, 2..=3)?,
            Operation::ExtractAddress => self.same_pointer(call, 1..=1)?,
            Operation::Prefetch => {
                let pointer = self.same_pointer(call, 1..=3)?;
                let nothing = self.nothing(loc);
                self.after_effects_of(pointer, nothing)
            }
            Operation::Choose => {
                let [condition, then, otherwise] = self.exactly(call)?;
                match self.require_int_constant(condition)? {
                    0 => otherwise,
                    _ => then,
                }
            }
            Operation::ClassifyType => {
                let [operand] = self.exactly(call)?;
                let ty = self.value_type(operand);
                self.int(self.type_class(ty), TypeId::INT, loc)
            }
            Operation::Expect { count } => {
                self.check_count(call, count..=count)?;
                let value = self.passed_as(call, 0, TypeId::LONG)?;
                let expected = self.passed_as(call, 1, TypeId::LONG)?;
                self.primitive(Builtin::Expect, &[value, expected], TypeId::LONG, loc)
            }
            Operation::Frame(builtin) => {
                self.exactly::<1>(call)?;
                self.constant_operand(call, 0, 0..=0)?;
                self.primitive(builtin, &[], TypeId::VOID_POINTER, loc)
            }
            Operation::RoundingMode => {
                self.exactly::<0>(call)?;
                self.primitive(Builtin::RoundingMode, &[], TypeId::INT, loc)
            }
            Operation::FunctionName => {
                self.exactly::<0>(call)?;
                let name = self.function_name(loc);
                self.value(name)
            }
            Operation::IsConstant => {
                let [operand] = self.exactly(call)?;
                let is_constant = self.is_known_constant(operand);
                self.int(is_constant.into(), TypeId::INT, loc)
            }
            Operation::Line => {
                self.exactly::<0>(call)?;
                self.int(self.sources.position(loc).line.into(), TypeId::INT, loc)
            }
            Operation::ObjectSize => self.object_size(call)?,
            Operation::Shuffle => self.shuffle(call)?,
            Operation::ShuffleByConstants => self.shuffle_by_constants(call)?,
            Operation::Statement(builtin) => {
                self.exactly::<0>(call)?;
                self.primitive(builtin, &[], TypeId::VOID, loc)
            }
            Operation::VaArgPack(builtin) => {
                self.exactly::<0>(call)?;
                // Where a call is not expanded, it goes to the function that the wrapper stands for.
                self.note_in_body(|body| {
                    (body.inspects_caller, body.has_unsupported) = (true, true)
                });
                let flags = self.current_function().map(|it| self.unit[it].flags);
                let kind = match flags.is_some_and(|it| it.contains(FunctionFlags::ALWAYS_INLINE)) {
                    true => ExprKind::Builtin(builtin, Box::default()),
                    false => {
                        ExprKind::Unsupported("this builtin needs an 'always_inline' function")
                    }
                };
                self.expr(kind, TypeId::INT, loc)
            }
            Operation::VaCopy => {
                let [to, from] = self.exactly(call)?;
                let lists = [self.va_list_address(to)?, self.va_list_address(from)?];
                self.primitive(Builtin::VaCopy, &lists, TypeId::VOID, loc)
            }
            Operation::VaEnd => {
                let [list] = self.exactly(call)?;
                let list = self.va_list_address(list)?;
                self.convert(list, TypeId::VOID)
            }
            Operation::VaStart => self.va_start(call)?,
        })
    }

    /// Only at the end of the unit is it known which variables never change.
    fn object_size(&mut self, call: Call) -> Option<ExprId> {
        self.exactly::<2>(call)?;
        let bits = self.constant_operand(call, 1, 0..=3)?;
        let kind = SizeKind {
            is_of_member: bits & 1 != 0,
            is_minimum: bits & 2 != 0,
        };
        let pointer = self.same_pointer(call, 2..=2)?;
        let size = match constant::object_size(&self.unit, self.names, pointer, kind, &|_| None) {
            _ if self.unit.has_side_effects(pointer) => kind.unknown(),
            Some(size) => size,
            None if self.current_function().is_none() => kind.unknown(),
            None => {
                self.note_in_body(|body| body.inspects_caller = true);
                let builtin = Builtin::ObjectSize(kind);
                return Some(self.primitive(builtin, &[pointer], TypeId::ULONG, call.loc));
            }
        };
        Some(self.int(size.into(), TypeId::ULONG, call.loc))
    }

    fn va_start(&mut self, call: Call) -> Option<ExprId> {
        self.check_count(call, 1..=2)?;
        let list = self.va_list_address(call.arguments[0])?;
        let function = self.current_function();
        let signature = function.and_then(|it| self.unit.types.signature(self.unit[it].ty));
        if !signature.is_some_and(|it| it.is_variadic) {
            return Some(self.reject(call.loc, "'va_start' needs a variadic function"));
        }
        self.note_in_body(|body| body.calls_va_start = true);
        Some(self.primitive(Builtin::VaStart, &[list], TypeId::VOID, call.loc))
    }

    fn alloca(&mut self, call: Call, align: u64) -> Option<ExprId> {
        let size = self.passed_as(call, 0, TypeId::ULONG)?;
        self.note_in_body(|body| body.calls_alloca = true);
        let log2_align = align.ilog2() as u8;
        let builtin = Builtin::Alloca { log2_align };
        Some(self.primitive(builtin, &[size], TypeId::VOID_POINTER, call.loc))
    }

    /// The first argument as a `void *`. The others are hints.
    fn same_pointer(
        &mut self,
        call: Call,
        count: std::ops::RangeInclusive<usize>,
    ) -> Option<ExprId> {
        self.check_count(call, count)?;
        let pointee = TypeId::VOID.with(Qualifiers::CONST | Qualifiers::VOLATILE);
        let any_pointer = self.unit.types.pointer_to(pointee);
        let pointer = self.passed_as(call, 0, any_pointer)?;
        let pointer = self.convert(pointer, TypeId::VOID_POINTER);
        Some(self.ignoring(call, 1, pointer))
    }

    fn is_known_constant(&mut self, operand: ExprId) -> bool {
        let ty = self.value_type(operand);
        if !self.unit.types.is_scalar(ty) {
            return false;
        }
        let value = self.value(operand);
        match constant::evaluate(&self.unit, value) {
            _ if matches!(
                self.unit[value].kind,
                ExprKind::Builtin(Builtin::ObjectSize(_), _)
            ) =>
            {
                true
            }
            Some(Value::Address(base, offset)) => matches!(base, Address::String(_)) && offset == 0,
            value => value.is_some(),
        }
    }

    /// gcc's number for the class of a promoted type.
    fn type_class(&self, ty: TypeId) -> i128 {
        match self.unit.types.kind(ty) {
            TypeKind::Void => 0,
            TypeKind::Int(_) | TypeKind::Enum(_) => 1,
            TypeKind::Pointer(_) => 5,
            TypeKind::Float(_) => 8,
            TypeKind::Complex(_) => 9,
            TypeKind::Record(id) => 12 + i128::from(self.unit.types[id].is_union),
            _ => -1,
        }
    }
}
