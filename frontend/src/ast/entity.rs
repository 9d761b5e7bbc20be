//! What names denote: variables, functions and labels.

use super::{ExprId, FunctionId, Initializer, LabelId, StmtId, VarId};
use crate::constant::math;
use crate::options::{TlsModel, Visibility};
use crate::rules::{RuleChanges, Rules};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::target::Extensions;
use crate::target::vector_abi::SimdForm;
use crate::types::TypeId;

#[derive(Clone, Debug)]
pub struct Variable {
    /// `None` for a hidden variable or an unnamed parameter.
    pub name: Option<Symbol>,
    pub loc: Loc,
    /// The final type. An expression that names an array may have seen it still incomplete.
    pub ty: TypeId,
    pub storage: Storage,
    pub linkage: Linkage,
    pub definition: Definition,
    /// The alignment that the declaration asks for: see [`super::Unit::align_of`].
    pub align: Option<u32>,
    /// The function in which it is declared, unless it has linkage.
    pub owner: Option<FunctionId>,
    pub initializer: Option<Initializer>,
    /// The call that `__attribute__((cleanup))` makes on every way out of the scope.
    pub cleanup: Option<ExprId>,
    pub is_parameter: bool,
    pub is_register: bool,
    /// Whether `&`, or the decay of an array, is applied to it or to a member of it.
    pub is_address_taken: bool,
    /// Whether it or a member of it is the target of an assignment, `++` or `--`.
    pub is_assigned: bool,
    /// Whether any expression names it, or it has the `unused` attribute.
    pub is_referenced: bool,
    pub symbol: SymbolAttributes,
}

impl Variable {
    /// An automatic variable about which nothing else is known yet.
    pub fn new(name: Option<Symbol>, ty: TypeId, loc: Loc) -> Self {
        Self {
            name,
            loc,
            ty,
            storage: Storage::Automatic,
            linkage: Linkage::None,
            definition: Definition::Defined,
            align: None,
            owner: None,
            initializer: None,
            cleanup: None,
            is_parameter: false,
            is_register: false,
            is_address_taken: false,
            is_assigned: false,
            is_referenced: false,
            symbol: SymbolAttributes::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Automatic,
    Static,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// A local, `static` or not, or a hidden entity. Its name need not be unique in the unit.
    None,
    Internal,
    External,
}

/// Whether this unit provides a variable's storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Definition {
    /// Only `extern` declarations.
    Elsewhere,
    /// At file scope without an initialiser: zero, and a common symbol under `-fcommon`.
    Tentative,
    Defined,
}

/// How a variable or function appears in the object file.
#[derive(Clone, Copy, Debug, Default)]
pub struct SymbolAttributes {
    /// The name for the linker, from an asm label. Several entities may end up with one name.
    pub asm_name: Option<Symbol>,
    /// The linker name of a definition in this unit, for which this is another name.
    pub alias: Option<Symbol>,
    pub section: Option<Symbol>,
    /// From an attribute or a pragma; `None` leaves it to `-fvisibility`.
    pub visibility: Option<Visibility>,
    /// From `common` or `nocommon`; `None` leaves it to `-fcommon`.
    pub is_common: Option<bool>,
    /// From `tls_model`; `None` leaves it to `-ftls-model`.
    pub tls_model: Option<TlsModel>,
    /// From `stack_protect` or `no_stack_protector`.
    pub is_stack_protected: Option<bool>,
    pub is_weak: bool,
    /// It must be emitted even if nothing refers to it. The target of an alias is.
    pub is_used: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Symbol,
    /// The name in the definition, or else in the first declaration.
    pub loc: Loc,
    pub ty: TypeId,
    pub linkage: Linkage,
    pub flags: FunctionFlags,
    pub align: Option<u32>,
    /// Its priority as a constructor; 65535 if the attribute gives none.
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    /// The function of `<math.h>` that has its name.
    pub math: Option<math::Function>,
    /// From the `optimize` attributes and pragmas of its declarations.
    pub rules: RuleChanges,
    /// From their `target` attributes and pragmas.
    pub extensions: Extensions,
    /// From their `declare simd` directives and `simd` attributes.
    pub simd_forms: Vec<SimdForm>,
    pub symbol: SymbolAttributes,
    pub body: Option<Body>,
}

impl Function {
    /// A declaration without attributes.
    pub fn new(name: Symbol, ty: TypeId, linkage: Linkage, loc: Loc) -> Self {
        Self {
            name,
            loc,
            ty,
            linkage,
            flags: FunctionFlags::empty(),
            align: None,
            constructor: None,
            destructor: None,
            math: None,
            rules: RuleChanges::default(),
            extensions: Extensions::default(),
            simd_forms: Vec::new(),
            symbol: SymbolAttributes::default(),
            body: None,
        }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionFlags: u16 {
        /// Some declaration says `inline`.
        const INLINE = 1 << 0;
        /// The body is a C99 inline definition or a GNU `extern inline` one: it may be inlined or
        /// copied under a private name, but the symbol is defined elsewhere.
        const INLINE_ONLY = 1 << 1;
        const ALWAYS_INLINE = 1 << 2;
        const NO_INLINE = 1 << 3;
        const GNU_INLINE = 1 << 4;
        const NO_RETURN = 1 << 5;
        /// `setjmp` and its kin, by name or by attribute.
        const RETURNS_TWICE = 1 << 6;
        /// It reads no memory and has no effect.
        const CONST = 1 << 7;
        /// It may read memory, but has no effect.
        const PURE = 1 << 8;
        /// The pointer that it returns aliases nothing.
        const MALLOC = 1 << 9;
        const COLD = 1 << 10;
        /// An expression names it, or it has the `unused` attribute.
        const REFERENCED = 1 << 11;
        /// An expression uses it other than by calling it.
        const ADDRESS_TAKEN = 1 << 12;
        /// Discarding its result deserves a warning.
        const MUST_USE = 1 << 13;
        /// So far only a call has declared it.
        const IMPLICIT = 1 << 14;
        /// Some declaration at file scope says `extern`, or does not say `inline`.
        const DECLARED_EXTERNAL = 1 << 15;
    }
}

/// The definition of a function.
#[derive(Clone, Debug)]
pub struct Body {
    /// Their types are the types passed. In an old-style definition, a parameter that is passed
    /// promoted is a hidden variable here, and `block` declares the named one.
    pub parameters: Box<[VarId]>,
    /// A `Block`. It begins by declaring the hidden lengths in the parameters' types.
    pub block: StmtId,
    /// Every automatic variable: parameters, locals and hidden ones.
    pub locals: Vec<VarId>,
    /// The labels whose address is taken. The address of the one at index `i` is `i + 1`.
    pub computed_targets: Vec<LabelId>,
    pub rules: Rules,
    /// It calls a function that returns twice.
    pub calls_setjmp: bool,
    pub calls_alloca: bool,
    pub calls_va_start: bool,
    /// It uses a builtin whose value depends on the arguments that a call is written with.
    pub inspects_caller: bool,
    pub has_variable_length_arrays: bool,
    /// It contains an [`super::ExprKind::Unsupported`].
    pub has_unsupported: bool,
}

impl Body {
    /// A body without parameters or locals.
    pub fn new(block: StmtId) -> Self {
        Self {
            parameters: Box::default(),
            block,
            locals: Vec::new(),
            computed_targets: Vec::new(),
            rules: Rules::default(),
            calls_setjmp: false,
            calls_alloca: false,
            calls_va_start: false,
            inspects_caller: false,
            has_variable_length_arrays: false,
            has_unsupported: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Label {
    /// `None` for `case` and `default`.
    pub name: Option<Symbol>,
    pub loc: Loc,
    /// The innermost *guard* in scope at the label: an automatic variable that has a cleanup or a
    /// variable size. No jump enters the scope of a guard, so a `goto` releases the guards in
    /// scope, innermost first, until it comes to this one.
    pub guard: Option<VarId>,
}
