//! The predefined macros, as the text of a header. They follow gcc's, which glibc relies on.

use std::fmt::{Display, Write};

use crate::options::{Options, Pic, StackProtector, Standard};
use crate::rules::Rules;
use crate::target::LongDouble;

/// The version of gcc whose language forkcc claims. Earlier ones shared `const` variables even
/// under `default(none)`, and programs choose their clauses by this number.
pub const GNUC_VERSION: [u32; 3] = [9, 1, 0];

/// The macros that are the same for every target and every option.
const FIXED: &str = include_str!("predefined.h");

/// An integer type, as gcc spells it, with the suffix of its constants.
#[derive(Clone, Copy)]
struct Integer {
    name: &'static str,
    max: &'static str,
    suffix: &'static str,
}

const fn integer(name: &'static str, max: &'static str, suffix: &'static str) -> Integer {
    Integer { name, max, suffix }
}

const INT: Integer = integer("int", "0x7fffffff", "");
const UNSIGNED: Integer = integer("unsigned int", "0xffffffff", "U");
const LONG: Integer = integer("long int", "0x7fffffffffffffff", "L");
const UNSIGNED_LONG: Integer = integer("long unsigned int", "0xffffffffffffffff", "UL");

/// The signed and the unsigned type of each width.
const EXACT: [(u32, [Integer; 2]); 4] = [
    (
        8,
        [
            integer("signed char", "0x7f", ""),
            integer("unsigned char", "0xff", ""),
        ],
    ),
    (
        16,
        [
            integer("short int", "0x7fff", ""),
            integer("short unsigned int", "0xffff", ""),
        ],
    ),
    (32, [INT, UNSIGNED]),
    (64, [LONG, UNSIGNED_LONG]),
];

/// The characteristics of a floating-point format (C17 5.2.4.2.2), in the order of their names.
struct Format {
    counts: [i32; 7],
    values: [&'static str; 4],
}

const COUNTS: [&str; 7] = [
    "MANT_DIG",
    "DIG",
    "DECIMAL_DIG",
    "MIN_EXP",
    "MAX_EXP",
    "MIN_10_EXP",
    "MAX_10_EXP",
];
const VALUES: [&str; 4] = ["MAX", "MIN", "EPSILON", "DENORM_MIN"];

const SINGLE: Format = Format {
    counts: [24, 6, 9, -125, 128, -37, 38],
    values: [
        "3.40282347e+38",
        "1.17549435e-38",
        "1.19209290e-7",
        "1.40129846e-45",
    ],
};
const DOUBLE: Format = Format {
    counts: [53, 15, 17, -1021, 1024, -307, 308],
    values: [
        "1.7976931348623157e+308",
        "2.2250738585072014e-308",
        "2.2204460492503131e-16",
        "4.9406564584124654e-324",
    ],
};
const X87: Format = Format {
    counts: [64, 18, 21, -16381, 16384, -4931, 4932],
    values: [
        "0x1.fffffffffffffffep+16383",
        "0x1p-16382",
        "0x1p-63",
        "0x1p-16445",
    ],
};
const QUAD: Format = Format {
    counts: [113, 33, 36, -16381, 16384, -4931, 4932],
    values: [
        "0x1.ffffffffffffffffffffffffffffp+16383",
        "0x1p-16382",
        "0x1p-112",
        "0x1p-16494",
    ],
};

struct Header(String);

impl Header {
    fn define(&mut self, name: impl Display, value: impl Display) {
        // Writing to a string cannot fail.
        _ = writeln!(self.0, "#define {name} {value}");
    }

    fn define_if(&mut self, condition: bool, name: &str) {
        if condition {
            self.define(name, 1);
        }
    }

    fn integer(&mut self, prefix: impl Display, integer: Integer) {
        let Integer { name, max, suffix } = integer;
        self.define(format_args!("__{prefix}_TYPE__"), name);
        self.define(
            format_args!("__{prefix}_MAX__"),
            format_args!("{max}{suffix}"),
        );
    }

    fn constant_maker(&mut self, prefix: impl Display, integer: Integer) {
        let paste = if integer.suffix.is_empty() {
            ""
        } else {
            " ## "
        };
        self.define(
            format_args!("__{prefix}_C(c)"),
            format_args!("c{paste}{}", integer.suffix),
        );
    }

    fn float(&mut self, prefix: &str, suffix: &str, format: &Format) {
        for (name, count) in COUNTS.iter().zip(format.counts) {
            match count {
                ..0 => self.define(
                    format_args!("__{prefix}_{name}__"),
                    format_args!("({count})"),
                ),
                _ => self.define(format_args!("__{prefix}_{name}__"), count),
            }
        }
        for (name, value) in VALUES.iter().zip(format.values) {
            self.define(
                format_args!("__{prefix}_{name}__"),
                format_args!("{value}{suffix}"),
            );
        }
        if prefix.len() <= "LDBL".len() {
            for name in ["DENORM", "INFINITY", "QUIET_NAN"] {
                self.define(format_args!("__{prefix}_HAS_{name}__"), 1);
            }
        }
    }
}

/// The definitions that precede every translation unit.
pub fn text(options: &Options) -> String {
    let mut header = Header(String::with_capacity(16 << 10));
    standard_macros(&mut header, options);
    if !options.preprocessor.only_standard_macros {
        header.0.push_str(FIXED);
        identity_macros(&mut header, options);
        type_macros(&mut header, options);
        option_macros(&mut header, options);
        rule_macros(&mut header, options.rules);
    }
    if !options.freestanding && !options.preprocessor.no_standard_directories {
        header.0 += "#if __has_include(<stdc-predef.h>)\n#include <stdc-predef.h>\n#endif\n";
    }
    header.0
}

fn standard_macros(header: &mut Header, options: &Options) {
    header.define("__STDC__", 1);
    header.define("__STDC_HOSTED__", u8::from(!options.freestanding));
    header.define("__STDC_UTF_16__", 1);
    header.define("__STDC_UTF_32__", 1);
    let version = match options.dialect.standard {
        Standard::C89 => None,
        Standard::C99 => Some("199901L"),
        Standard::C11 => Some("201112L"),
        Standard::C17 => Some("201710L"),
        Standard::C23 => Some("202311L"),
    };
    if let Some(version) = version {
        header.define("__STDC_VERSION__", version);
    }
    if options.openmp {
        header.define("_OPENMP", options.openmp_version);
    }
    if options.openacc {
        header.define("_OPENACC", 201811);
    }
    if options.offload_target.is_some() {
        header.define("__FORKCC_OFFLOAD__", 1);
        header.define_if(!options.offloads_to_vulkan, "__FORKCC_OFFLOAD_CPU__");
    }
}

fn identity_macros(header: &mut Header, options: &Options) {
    let names = ["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"];
    for (name, number) in names.iter().zip(GNUC_VERSION) {
        header.define(name, number);
    }
    header.define("__FORKCC__", 1);
    header.define("__FORKCC_MAJOR__", env!("CARGO_PKG_VERSION_MAJOR"));
    header.define("__FORKCC_MINOR__", env!("CARGO_PKG_VERSION_MINOR"));
    header.define("__FORKCC_PATCHLEVEL__", env!("CARGO_PKG_VERSION_PATCH"));
    header.define(
        "__VERSION__",
        concat!("\"forkcc ", env!("CARGO_PKG_VERSION"), "\""),
    );
    for (name, value) in options.target().identifying_macros() {
        header.define(name, value);
    }
    for name in options.extensions.macros() {
        header.define(name, 1);
    }
    header.define_if(options.dialect.gnu, "linux");
    header.define_if(options.dialect.gnu, "unix");
}

fn type_macros(header: &mut Header, options: &Options) {
    let target = options.target();
    for (index, sign) in ["", "U"].into_iter().enumerate() {
        let long = [LONG, UNSIGNED_LONG][index];
        for (width, types) in EXACT {
            let (exact, fast) = (types[index], if width == 8 { types[index] } else { long });
            header.integer(format_args!("{sign}INT{width}"), exact);
            header.integer(format_args!("{sign}INT_LEAST{width}"), exact);
            header.integer(format_args!("{sign}INT_FAST{width}"), fast);
            header.constant_maker(format_args!("{sign}INT{width}"), exact);
        }
        header.integer(format_args!("{sign}INTPTR"), long);
        header.integer(format_args!("{sign}INTMAX"), long);
        header.constant_maker(format_args!("{sign}INTMAX"), long);
    }
    header.integer("SIZE", UNSIGNED_LONG);
    header.integer("PTRDIFF", LONG);
    header.integer("WINT", UNSIGNED);
    header.integer("SIG_ATOMIC", INT);
    let (wchar, wchar_min) = match target.wchar_is_signed() {
        true => (INT, "(-__WCHAR_MAX__ - 1)"),
        false => (UNSIGNED, "0U"),
    };
    header.integer("WCHAR", wchar);
    header.define("__WCHAR_MIN__", wchar_min);
    header.define_if(!options.char_is_signed(), "__CHAR_UNSIGNED__");

    let extended = match target.long_double() {
        LongDouble::X87 => {
            header.define("__SIZEOF_FLOAT128__", 16);
            &X87
        }
        LongDouble::Quad => &QUAD,
    };
    header.float("FLT", "F", &SINGLE);
    header.float("DBL", "", &DOUBLE);
    header.float("LDBL", "L", extended);
    header.float("FLT32", "F32", &SINGLE);
    header.float("FLT64", "F64", &DOUBLE);
    header.float("FLT128", "F128", &QUAD);
    header.float("FLT32X", "F32x", &DOUBLE);
    header.float("FLT64X", "F64x", extended);
}

fn rule_macros(header: &mut Header, rules: Rules) {
    let has = |rule| rules.contains(rule);
    header.define_if(rules.is_fast_math(), "__FAST_MATH__");
    header.define_if(!has(Rules::MATH_ERRNO), "__NO_MATH_ERRNO__");
    header.define_if(has(Rules::ROUNDING_MATH), "__ROUNDING_MATH__");
    header.define(
        "__FINITE_MATH_ONLY__",
        u8::from(has(Rules::FINITE_MATH_ONLY)),
    );
    let conformance = |conforms| if conforms { 2 } else { 0 };
    header.define("__GCC_IEC_559", conformance(rules.conforms()));
    let complex = conformance(rules.conforms() && !has(Rules::LIMITED_RANGE));
    header.define("__GCC_IEC_559_COMPLEX", complex);
}

fn option_macros(header: &mut Header, options: &Options) {
    header.define_if(!options.dialect.gnu, "__STRICT_ANSI__");
    header.define_if(options.gnu89_inline, "__GNUC_GNU_INLINE__");
    header.define_if(!options.gnu89_inline, "__GNUC_STDC_INLINE__");
    header.define_if(options.opt_level > 0, "__OPTIMIZE__");
    header.define_if(
        options.rules.contains(Rules::CHECK_RACES),
        "__SANITIZE_THREAD__",
    );
    header.define_if(
        options.rules.contains(Rules::CHECK_ADDRESSES),
        "__SANITIZE_ADDRESS__",
    );
    header.define_if(options.optimise_size, "__OPTIMIZE_SIZE__");
    header.define_if(options.opt_level == 0, "__NO_INLINE__");
    header.define_if(options.exceptions, "__EXCEPTIONS");
    match options.stack_protector {
        StackProtector::None => {}
        StackProtector::Plain => header.define("__SSP__", 1),
        StackProtector::All => header.define("__SSP_ALL__", 2),
        StackProtector::Strong => header.define("__SSP_STRONG__", 3),
        StackProtector::Explicit => header.define("__SSP_EXPLICIT__", 4),
    }
    header.define_if(options.pthread || options.openmp, "_REENTRANT");
    if options.pic == Pic::Executable {
        header.define("__PIE__", 2);
        header.define("__pie__", 2);
    }
}
