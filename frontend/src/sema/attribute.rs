//! Attributes: which ones exist, and what they do to types.

use super::Sema;
use super::format::Format;
use super::limits::{MAX_ALIGNMENT, MAX_VECTOR_SIZE};
use crate::ast::{ExprId, FunctionFlags, FunctionId, SymbolAttributes};
use crate::rules::{RuleChanges, Rules};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::target::{Extensions, Target};
use crate::types::{FloatFormat, FloatKind, IntKind, TypeId};

bitflags::bitflags! {
    /// The attributes without arguments that are not about functions alone.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Marks: u16 {
        const PACKED = 1 << 0;
        const UNUSED = 1 << 1;
        const USED = 1 << 2;
        const WEAK = 1 << 3;
        const WEAK_REFERENCE = 1 << 4;
        const COMMON = 1 << 5;
        const NO_COMMON = 1 << 6;
        const MAY_ALIAS = 1 << 7;
        const TRANSPARENT_UNION = 1 << 8;
        const DEPRECATED = 1 << 9;
    }
}

/// All the attributes of one declaration or type.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    pub marks: Marks,
    pub function: FunctionFlags,
    pub align: Option<u32>,
    pub vector_size: Option<u32>,
    pub mode: Option<Symbol>,
    pub cleanup: Option<FunctionId>,
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    pub format: Option<Format>,
    pub rules: RuleChanges,
    pub extensions: Extensions,
    /// From `simd`, with whether its argument asks for a mask.
    pub simd: Option<Option<bool>>,
    pub symbol: SymbolAttributes,
}

/// How an attribute is treated.
#[derive(Clone, Copy, Debug)]
pub enum Attribute {
    Mark(Marks),
    Function(FunctionFlags),
    Alias,
    Aligned,
    Cleanup,
    Constructor,
    Destructor,
    Format,
    Mode,
    /// With the checks that it turns off, unless its arguments name them.
    NoSanitize(Option<Rules>),
    Optimize,
    Section,
    Simd,
    StackProtector(bool),
    TlsModel,
    Target,
    Unoptimised,
    VectorSize,
    Visibility,
    WeakReference,
    /// It only tunes the code or its warnings.
    Hint,
    /// It promises something that a correct program can do without, and draws a warning.
    Unheeded,
    /// It changes the meaning of the program in a way that is not implemented.
    Refused,
}

impl Attribute {
    /// Looks up a name, with or without its surrounding underscores.
    pub fn named(name: &str) -> Option<Self> {
        Some(match without_underscores(name) {
            "packed" => Self::Mark(Marks::PACKED),
            "unused" | "maybe_unused" => Self::Mark(Marks::UNUSED),
            "used" | "retain" => Self::Mark(Marks::USED),
            "weak" => Self::Mark(Marks::WEAK),
            "common" => Self::Mark(Marks::COMMON),
            "nocommon" => Self::Mark(Marks::NO_COMMON),
            "may_alias" => Self::Mark(Marks::MAY_ALIAS),
            "transparent_union" => Self::Mark(Marks::TRANSPARENT_UNION),
            "deprecated" | "unavailable" => Self::Mark(Marks::DEPRECATED),
            "always_inline" => Self::Function(FunctionFlags::ALWAYS_INLINE),
            "noinline" | "noipa" => Self::Function(FunctionFlags::NO_INLINE),
            "gnu_inline" => Self::Function(FunctionFlags::GNU_INLINE),
            "noreturn" | "_Noreturn" => Self::Function(FunctionFlags::NO_RETURN),
            "returns_twice" => Self::Function(FunctionFlags::RETURNS_TWICE),
            "const" | "__const" => Self::Function(FunctionFlags::CONST),
            "pure" => Self::Function(FunctionFlags::PURE),
            "malloc" => Self::Function(FunctionFlags::MALLOC),
            "cold" => Self::Function(FunctionFlags::COLD),
            "warn_unused_result" | "nodiscard" => Self::Function(FunctionFlags::MUST_USE),
            "alias" => Self::Alias,
            "aligned" => Self::Aligned,
            "cleanup" => Self::Cleanup,
            "constructor" => Self::Constructor,
            "destructor" => Self::Destructor,
            "format" => Self::Format,
            "mode" => Self::Mode,
            "no_sanitize" => Self::NoSanitize(None),
            "no_sanitize_address" | "no_address_safety_analysis" => {
                Self::NoSanitize(Some(Rules::CHECK_ADDRESSES))
            }
            "no_sanitize_thread" => Self::NoSanitize(Some(Rules::CHECK_RACES)),
            "optimize" => Self::Optimize,
            "optnone" => Self::Unoptimised,
            "section" => Self::Section,
            "simd" => Self::Simd,
            "stack_protect" => Self::StackProtector(true),
            "no_stack_protector" => Self::StackProtector(false),
            "tls_model" => Self::TlsModel,
            "target" => Self::Target,
            "vector_size" => Self::VectorSize,
            "visibility" => Self::Visibility,
            "weakref" => Self::WeakReference,
            "nothrow" | "leaf" | "nonnull" => Self::Hint,
            name if HINTS.split(' ').any(|it| it == name) => Self::Hint,
            name if UNHEEDED.split(' ').any(|it| it == name) => Self::Unheeded,
            name if REFUSED.split(' ').any(|it| it == name) => Self::Refused,
            _ => return None,
        })
    }
}

const HINTS: &str = "\
    access alloc_align alloc_size artificial assume assume_aligned cdecl counted_by \
    designated_init error externally_visible fallthrough fastcall fd_arg fd_arg_read fd_arg_write \
    flatten format_arg gcc_struct hot no_icf no_instrument_function \
    no_profile_instrument_function no_sanitize_coverage no_sanitize_undefined no_split_stack \
    no_stack_limit nocf_check noclone nonstring noplt null_terminated_string_arg regparm \
    reproducible returns_nonnull sentinel stdcall sysv_abi tainted_args target_clones \
    uninitialized unsequenced warn_if_not_aligned warn_unused warning";

const UNHEEDED: &str = "\
    cf_check force_align_arg_pointer function_return indirect_branch no_reorder \
    patchable_function_entry zero_call_used_regs";

const REFUSED: &str = "copy ext_vector_type ifunc interrupt ms_abi ms_struct naked \
    no_caller_saved_registers overloadable scalar_storage_order symver";

pub(super) fn without_underscores(name: &str) -> &str {
    let bare = name.strip_prefix("__").and_then(|it| it.strip_suffix("__"));
    bare.unwrap_or(name)
}

/// The answer to `__has_attribute`. Programs that ask about `target` go on to use intrinsics,
/// which only x86-64 has.
pub fn has_attribute(name: &str, target: Target) -> bool {
    !matches!(
        Attribute::named(name),
        None | Some(Attribute::Unheeded | Attribute::Refused)
    ) && (target == Target::X86_64 || !without_underscores(name).starts_with("target"))
}

/// The answer to `__has_c_attribute`: the date of a standard attribute.
pub fn has_c_attribute(name: &str) -> Option<u32> {
    match without_underscores(name) {
        "deprecated" | "fallthrough" | "maybe_unused" => Some(201904),
        "nodiscard" => Some(202003),
        "noreturn" | "_Noreturn" => Some(202202),
        "reproducible" | "unsequenced" => Some(202207),
        _ => None,
    }
}

impl Sema<'_> {
    /// The value of `_Alignas` or `aligned`; zero asks for nothing.
    pub fn alignment(&mut self, expr: ExprId) -> Option<u32> {
        let value = self.require_int_constant(expr).filter(|&it| it != 0)?;
        let align = u32::try_from(value).ok();
        let align = align.filter(|&it| it.is_power_of_two() && it <= MAX_ALIGNMENT);
        if align.is_none() {
            let message = format!("an alignment must be a power of two, at most {MAX_ALIGNMENT}");
            self.error(self.loc(expr), message);
        }
        align
    }

    /// The value of an attribute's argument, which must lie between 0 and `max`.
    pub fn bounded_constant(&mut self, expr: ExprId, max: u32) -> Option<u32> {
        let value = self.require_int_constant(expr)?;
        let value = u32::try_from(value).ok().filter(|&it| it <= max);
        if value.is_none() {
            self.error(self.loc(expr), format!("expected a value from 0 to {max}"));
        }
        value
    }

    pub fn vector_size(&mut self, expr: ExprId) -> Option<u32> {
        self.bounded_constant(expr, MAX_VECTOR_SIZE as u32)
    }

    /// Applies `mode` and `vector_size` to the type that a declaration's specifiers name.
    pub(super) fn resized(&mut self, mut ty: TypeId, attributes: &Attributes, loc: Loc) -> TypeId {
        let qualifiers = ty.qualifiers();
        if let Some(mode) = attributes.mode
            && !ty.is_error()
        {
            ty = self.with_mode(ty, mode).unwrap_or_else(|| {
                let (mode, ty) = (self.quote(mode), self.display(ty));
                self.error(loc, format!("the mode {mode} is not supported for '{ty}'"));
                TypeId::ERROR
            });
        }
        if let Some(size) = attributes.vector_size
            && !ty.is_error()
        {
            ty = self.vector(ty, size, loc);
        }
        ty.with(qualifiers)
    }

    fn with_mode(&self, ty: TypeId, mode: Symbol) -> Option<TypeId> {
        let types = &self.unit.types;
        let int =
            |size| IntKind::of_size(size, types.is_signed(ty)).filter(|_| types.is_integer(ty));
        let mode = self.names.name(mode);
        let (format, class) = match without_underscores(&mode) {
            "QI" | "byte" => return int(1).map(TypeId::int),
            "HI" => return int(2).map(TypeId::int),
            "SI" => return int(4).map(TypeId::int),
            "DI" | "word" | "pointer" | "unwind_word" => return int(8).map(TypeId::int),
            "TI" => return int(16).map(TypeId::int),
            mode => mode.split_at_checked(1)?,
        };
        let is_x87 = types.format(FloatKind::LongDouble) == FloatFormat::X87;
        let kind = match format {
            "S" => FloatKind::Float,
            "D" => FloatKind::Double,
            "X" if is_x87 => FloatKind::LongDouble,
            "T" if is_x87 => FloatKind::Float128,
            "T" => FloatKind::LongDouble,
            _ => return None,
        };
        match class {
            "F" if types.is_float(ty) => Some(TypeId::float(kind)),
            "C" if types.is_complex(ty) => Some(TypeId::complex(kind)),
            _ => None,
        }
    }

    fn vector(&mut self, element: TypeId, size: u32, loc: Loc) -> TypeId {
        let types = &mut self.unit.types;
        let element = types
            .int_kind(element)
            .map_or(types.plain(element), TypeId::int);
        let lane = types.size_of(element).unwrap_or(0) as u32;
        let message = if !types.is_real(element) || types.is_bool(element) || lane > 8 {
            format!("vectors of '{}' are not supported", self.display(element))
        } else if !size.is_power_of_two() || size < lane {
            "a vector's size must be its element's size times a power of two".to_owned()
        } else {
            return types.vector_of(element, size / lane);
        };
        self.error(loc, message);
        TypeId::ERROR
    }

    /// Applies the attributes that a typedef or type name gives to its type.
    pub(super) fn variant(&mut self, mut ty: TypeId, attributes: &Attributes) -> TypeId {
        if ty.is_error() || self.unit.types.is_function(ty) {
            return ty;
        }
        if let Some(align) = attributes.align {
            ty = self.unit.types.aligned(ty, align);
        }
        if attributes.marks.contains(Marks::MAY_ALIAS) {
            ty = self.unit.types.aliasing(ty);
        }
        if attributes.marks.contains(Marks::TRANSPARENT_UNION) {
            self.make_transparent(ty);
        }
        ty
    }
}
