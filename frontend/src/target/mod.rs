//! All that depends on the target machine: type sizes, argument classes, `va_list` and stubs.
//!
//! Both targets are little-endian LP64 Linux. `short`, `int`, `long`, `long long` and `__int128`
//! take 2, 4, 8, 8 and 16 bytes, `long double` and `_Float128` 16, and each scalar is aligned to
//! its size. `size_t` is `unsigned long`; `ptrdiff_t`, `intmax_t` and `int64_t` are `long`.

mod aarch64;
pub mod abi;
pub mod asm;
mod extensions;
mod stub;
mod variadic;
pub mod vector_abi;
mod x86_64;

use target_lexicon::{Architecture, Environment, OperatingSystem, Triple};

pub use extensions::Extensions;
pub use stub::{Stub, VARIADIC_THUNK, VARIADIC_THUNK_DISPLACEMENT};
pub use variadic::SavedRegisters;

/// A machine that forkcc generates code for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    X86_64,
    Aarch64,
}

/// The representation of `long double`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LongDouble {
    /// The x87's 80 bits, followed by six bytes of padding.
    X87,
    /// IEEE 754 binary128, the same as `_Float128`.
    Quad,
}

/// The definition of `__builtin_va_list`.
#[derive(Clone, Copy, Debug)]
pub struct VaListShape {
    /// The tag of the structure.
    pub tag: &'static str,
    /// Its members, in order.
    pub fields: &'static [(&'static str, VaListField)],
    /// Whether `va_list` is an array of one such structure, rather than the structure itself.
    pub is_array: bool,
}

/// The type of a member of `va_list`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VaListField {
    Int,
    Unsigned,
    Pointer,
}

impl Target {
    /// The machine that forkcc itself runs on.
    pub const HOST: Self = if cfg!(target_arch = "aarch64") {
        Self::Aarch64
    } else {
        Self::X86_64
    };

    /// The size and alignment of a pointer, and of `long`.
    pub const POINTER_SIZE: u64 = 8;

    /// The alignment of `max_align_t`, of the stack, and of a bare `__attribute__((aligned))`.
    pub const MAX_ALIGN: u64 = 16;

    /// The target that a triple such as `aarch64-linux-gnu` names, if it is supported.
    pub fn from_name(name: &str) -> Option<Self> {
        let triple: Triple = name.parse().ok()?;
        if triple.operating_system != OperatingSystem::Linux
            || !matches!(triple.environment, Environment::Gnu | Environment::Unknown)
        {
            return None;
        }
        [Self::X86_64, Self::Aarch64]
            .into_iter()
            .find(|target| target.architecture() == triple.architecture)
    }

    /// The name that gcc and Debian's directories use for this target.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64-linux-gnu",
            Self::Aarch64 => "aarch64-linux-gnu",
        }
    }

    /// The triple that Cranelift knows this target by.
    pub fn triple(self) -> Triple {
        Triple {
            architecture: self.architecture(),
            vendor: target_lexicon::Vendor::Unknown,
            operating_system: OperatingSystem::Linux,
            environment: Environment::Gnu,
            binary_format: target_lexicon::BinaryFormat::Elf,
        }
    }

    fn architecture(self) -> Architecture {
        match self {
            Self::X86_64 => Architecture::X86_64,
            Self::Aarch64 => Architecture::Aarch64(target_lexicon::Aarch64Architecture::Aarch64),
        }
    }

    /// Whether plain `char` is signed.
    pub fn char_is_signed(self) -> bool {
        self == Self::X86_64
    }

    /// Whether `wchar_t` is `int`, rather than `unsigned int`.
    pub fn wchar_is_signed(self) -> bool {
        self == Self::X86_64
    }

    pub fn long_double(self) -> LongDouble {
        match self {
            Self::X86_64 => LongDouble::X87,
            Self::Aarch64 => LongDouble::Quad,
        }
    }

    /// Whether the type of an unnamed bit-field, even of width zero, aligns its structure.
    pub fn unnamed_bit_fields_align(self) -> bool {
        self == Self::Aarch64
    }

    /// Whether acquiring and releasing take a fence, or hold for all loads and stores.
    pub fn reorders_memory(self) -> bool {
        self == Self::Aarch64
    }

    /// The alignment of a `vector_size` type of `size` bytes.
    pub fn vector_align(self, size: u64) -> u64 {
        match self {
            Self::X86_64 => size,
            Self::Aarch64 => size.min(16),
        }
    }

    pub fn va_list(self) -> VaListShape {
        use VaListField::{Int, Pointer, Unsigned};
        match self {
            Self::X86_64 => VaListShape {
                tag: "__va_list_tag",
                fields: &[
                    ("gp_offset", Unsigned),
                    ("fp_offset", Unsigned),
                    ("overflow_arg_area", Pointer),
                    ("reg_save_area", Pointer),
                ],
                is_array: true,
            },
            Self::Aarch64 => VaListShape {
                tag: "__va_list",
                fields: &[
                    ("__stack", Pointer),
                    ("__gr_top", Pointer),
                    ("__vr_top", Pointer),
                    ("__gr_offs", Int),
                    ("__vr_offs", Int),
                ],
                is_array: false,
            },
        }
    }

    /// Where the C library's headers may be, in the order of search.
    pub fn include_directories(self) -> Vec<String> {
        let name = self.name();
        let first = if self == Self::HOST {
            "/usr/local/include".to_owned()
        } else {
            format!("/usr/{name}/include")
        };
        vec![
            first,
            format!("/usr/include/{name}"),
            "/usr/include".to_owned(),
        ]
    }

    /// The macros that identify the architecture, with their values.
    pub fn identifying_macros(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::X86_64 => &[
                ("__x86_64__", "1"),
                ("__x86_64", "1"),
                ("__amd64__", "1"),
                ("__amd64", "1"),
                ("__MMX__", "1"),
                ("__SSE__", "1"),
                ("__SSE2__", "1"),
                ("__SSE_MATH__", "1"),
                ("__SSE2_MATH__", "1"),
            ],
            Self::Aarch64 => &[
                ("__aarch64__", "1"),
                ("__AARCH64EL__", "1"),
                ("__ARM_64BIT_STATE", "1"),
                ("__ARM_ARCH", "8"),
                ("__ARM_ARCH_ISA_A64", "1"),
                ("__ARM_PCS_AAPCS64", "1"),
            ],
        }
    }
}
