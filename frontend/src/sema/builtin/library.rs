//! The functions of the C library that are known without a declaration.

use super::{Call, Sema, float, general};
use crate::ast::{Address, BinaryOp, ExprId, ExprKind, FunctionId};
use crate::constant::{self, Value};
use crate::sema::Entity;

use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{FloatKind, IntKind, Qualifiers, Signature, TypeId};

/// Signatures, with the functions that have them. A signature has a letter of
/// [`Sema::type_by_letter`] for the result and each parameter, and a dot if it is variadic.
const FUNCTIONS: &[(&str, &str)] = &[
    ("v", "abort"),
    ("vi", "exit _exit _Exit"),
    ("vp", "free"),
    ("vpp", "__clear_cache"),
    ("vpz", "bzero"),
    ("vPpz", "bcopy"),
    ("pz", "malloc alloca"),
    ("pzz", "calloc aligned_alloc"),
    ("ppz", "realloc"),
    ("ppPz", "memcpy memmove mempcpy"),
    ("ppPzz", "__memcpy_chk __memmove_chk __mempcpy_chk"),
    ("ppiz", "memset"),
    ("ppizz", "__memset_chk"),
    ("pPiz", "memchr"),
    ("iPPz", "memcmp bcmp"),
    ("zS", "strlen"),
    ("zSz", "strnlen"),
    ("zSS", "strspn strcspn"),
    ("sS", "strdup"),
    ("sSz", "strndup"),
    ("sSi", "strchr strrchr index rindex"),
    ("sSS", "strstr strpbrk"),
    ("ssS", "strcpy strcat stpcpy"),
    ("ssSz", "strncpy strncat stpncpy"),
    ("ssSz", "__strcpy_chk __strcat_chk __stpcpy_chk"),
    ("ssSzz", "__strncpy_chk __strncat_chk __stpncpy_chk"),
    ("iSS", "strcmp strcasecmp"),
    ("iSSz", "strncmp strncasecmp"),
    ("ii", "abs putchar tolower toupper"),
    ("ii", "isalnum isalpha isblank iscntrl isdigit isgraph"),
    ("ii", "islower isprint ispunct isspace isupper isxdigit"),
    ("ll", "labs imaxabs"),
    ("LL", "llabs"),
    ("iS", "puts"),
    ("iS.", "printf"),
    ("ipS.", "fprintf"),
    ("isS.", "sprintf"),
    ("iszS.", "snprintf"),
    ("isizS.", "__sprintf_chk"),
    ("iszizS.", "__snprintf_chk"),
    ("iSa", "vprintf"),
    ("ipSa", "vfprintf"),
    ("isSa", "vsprintf"),
    ("iszSa", "vsnprintf"),
    ("isizSa", "__vsprintf_chk"),
    ("iszizSa", "__vsnprintf_chk"),
    ("iip", "fputc"),
    ("iSp", "fputs"),
    ("zPzzp", "fwrite"),
];

/// Those that come for `double`, and with the suffixes `f` and `l`.
const FAMILIES: &[(&str, &str)] = &[
    (
        "xx",
        "acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh",
    ),
    (
        "xx",
        "cbrt erf erfc exp exp10 exp2 expm1 lgamma sqrt tgamma",
    ),
    ("xx", "log log10 log1p log2 logb"),
    ("xx", "ceil fabs floor nearbyint rint round roundeven trunc"),
    (
        "xxx",
        "atan2 copysign fdim fmax fmin fmod hypot nextafter pow",
    ),
    ("xxx", "remainder"),
    ("xxxx", "fma"),
    ("xxi", "ldexp scalbn"),
    ("xxl", "scalbln"),
    ("xxI", "frexp"),
    ("xxxI", "remquo"),
    ("xxX", "modf"),
    ("vxXX", "sincos"),
    ("ix", "ilogb"),
    ("lx", "lrint lround"),
    ("Lx", "llrint llround"),
    ("xc", "cabs carg cimag creal"),
    (
        "cc",
        "cacos cacosh casin casinh catan catanh ccos ccosh csin csinh",
    ),
    ("cc", "cexp clog conj cproj csqrt ctan ctanh"),
    ("ccc", "cpow"),
];

/// A function's signature, and the floating type that it is for.
fn look_up(name: &str) -> Option<(&'static str, FloatKind)> {
    let find = |table: &[(&'static str, &str)], name: &str, kind| {
        let row = table
            .iter()
            .find(|row| row.1.split(' ').any(|it| it == name));
        Some((row?.0, kind))
    };
    find(FUNCTIONS, name, FloatKind::Double)
        .or_else(|| find(FAMILIES, name, FloatKind::Double))
        .or_else(|| find(FAMILIES, name.strip_suffix('f')?, FloatKind::Float))
        .or_else(|| find(FAMILIES, name.strip_suffix('l')?, FloatKind::LongDouble))
}

pub(super) fn is_known(name: &str) -> bool {
    look_up(name).is_some()
}

impl Sema<'_> {
    pub(in crate::sema) fn library_type(&mut self, name: &str) -> Option<TypeId> {
        let (signature, kind) = look_up(name)?;
        let letters = signature.trim_end_matches('.').chars();
        let types: Vec<_> = letters.map(|it| self.type_by_letter(it, kind)).collect();
        Some(self.unit.types.function(Signature {
            result: types[0],
            parameters: types[1..].into(),
            is_variadic: signature.ends_with('.'),
            has_prototype: true,
        }))
    }

    fn type_by_letter(&mut self, letter: char, kind: FloatKind) -> TypeId {
        let types = &mut self.unit.types;
        match letter {
            'i' => TypeId::INT,
            'l' => TypeId::LONG,
            'L' => TypeId::int(IntKind::LongLong),
            'z' => TypeId::ULONG,
            'x' => TypeId::float(kind),
            'c' => TypeId::complex(kind),
            'p' => TypeId::VOID_POINTER,
            'P' => types.pointer_to(TypeId::VOID.with(Qualifiers::CONST)),
            's' => types.pointer_to(TypeId::CHAR),
            'S' => types.pointer_to(TypeId::CHAR.with(Qualifiers::CONST)),
            'I' => types.pointer_to(TypeId::INT),
            'X' => types.pointer_to(TypeId::float(kind)),
            'a' => self.decayed(self.va_list),
            _ => TypeId::VOID,
        }
    }

    /// Calls the library's function, whatever the program means by that name.
    pub(super) fn library_call(
        &mut self,
        name: &str,
        arguments: &[ExprId],
        loc: Loc,
    ) -> Option<ExprId> {
        if let ("strlen", &[text]) = (name, arguments)
            && let Some(length) = self.literal_length(text, loc)
        {
            return Some(length);
        }
        let function = self.library_function(name, loc)?;
        let callee = self.function_designator(function, loc);
        let call = self.call(callee, arguments.into(), loc);
        Some(self.unless_safe(name, call).unwrap_or(call))
    }

    /// Makes a call such as `__memcpy_chk(to, from, length, room)` go to the plain function, which
    /// the optimiser knows, when the check cannot fail.
    fn unless_safe(&mut self, name: &str, checked: ExprId) -> Option<ExprId> {
        let plain = name.strip_prefix("__")?.strip_suffix("_chk")?;
        let ExprKind::Call { arguments, .. } = self.unit[checked].kind.clone() else {
            return None;
        };
        let (&room, rest) = arguments.split_last()?;
        if plain.ends_with("printf") || arguments.iter().any(|&it| self.unit.has_side_effects(it)) {
            return None;
        }
        let loc = self.loc(checked);
        let unknown = self.int(-1, TypeId::ULONG, loc);
        let mut condition = self.binary(BinaryOp::Equal, room, unknown, loc);
        if let (&[_, _, length], false) = (rest, plain == "strncat") {
            let fits = self.binary(BinaryOp::LessEqual, length, room, loc);
            condition = self.expr(ExprKind::Or(condition, fits), TypeId::INT, loc);
        }
        let kind = ExprKind::Conditional {
            condition,
            then: self.library_call(plain, rest, loc)?,
            otherwise: checked,
        };
        Some(self.expr(kind, self.ty(checked), loc))
    }

    pub(in crate::sema) fn library_function(
        &mut self,
        spelling: &str,
        loc: Loc,
    ) -> Option<FunctionId> {
        let name = self.names.intern(spelling);
        if let Some(&function) = self.library.get(&name) {
            return Some(function);
        }
        let ty = self.library_type(spelling)?;
        let function = self.new_external_function(name, ty, loc);
        self.library.insert(name, function);
        Some(function)
    }

    fn literal_length(&mut self, text: ExprId, loc: Loc) -> Option<ExprId> {
        let ty = self.value_type(text);
        self.unit.types.pointee(ty)?;
        let text = self.value(text);
        let Value::Address(Address::String(string), offset) = constant::evaluate(&self.unit, text)?
        else {
            return None;
        };
        let rest = self.unit[string]
            .bytes
            .get(usize::try_from(offset).ok()?..)?;
        let length = rest.iter().position(|&byte| byte == 0)?;
        Some(self.int(length as i128, TypeId::ULONG, loc))
    }

    /// Treats a call of a library function as that of a builtin, where that saves the call.
    pub(in crate::sema) fn intercept(
        &mut self,
        symbol: Symbol,
        arguments: &[ExprId],
        loc: Loc,
    ) -> Option<ExprId> {
        const NAMES: [&str; 12] = [
            "alloca", "strlen", "fabsl", "creal", "crealf", "creall", "cimag", "cimagf", "cimagl",
            "conj", "conjf", "conjl",
        ];
        let spelling = self.names.bytes(symbol);
        let name = NAMES.into_iter().find(|it| it.as_bytes() == spelling)?;
        let (&[argument], &Entity::Function(declared)) = (arguments, self.linked.get(&symbol)?)
        else {
            return None;
        };
        let call = Call {
            name,
            arguments,
            loc,
        };
        // No library has `alloca`, so it is built in however it is declared.
        let result = if name == "alloca" {
            self.general_builtin(general::Operation::Alloca, call)
        } else {
            let ty = self.library_type(name).filter(|_| self.options.builtins)?;
            if !self.unit.types.compatible(ty, self.unit[declared].ty) {
                return None;
            }
            match float::Operation::named(name) {
                Some(operation) => self.float_builtin(operation, call),
                None => return self.literal_length(argument, loc),
            }
        };
        Some(result.unwrap_or_else(|| self.error_expr(loc)))
    }
}
