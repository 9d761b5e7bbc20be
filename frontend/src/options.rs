//! The settings that decide what a translation unit means and how it is compiled.
//!
//! The driver fills them in from the command line; what only the driver needs is not here.

use std::path::PathBuf;

use forklift_codegen::object::Cpu;
pub use forklift_codegen::object::TlsModel;
use forklift_codegen::optimise::{Pass, Passes};
use target_lexicon::{Architecture, Triple};

use crate::rules::Rules;
use crate::target::{Extensions, Target};

/// An edition of ISO C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standard {
    C89,
    C99,
    C11,
    #[default]
    C17,
    C23,
}

/// The language that `-std=` selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub standard: Standard,
    /// Whether GNU extensions may take names that ISO C leaves to programs, such as `asm`.
    pub gnu: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            standard: Standard::default(),
            gnu: true,
        }
    }
}

/// Where position-independent code may end up. All code that forkcc makes is of that kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pic {
    /// In an executable, where nothing can preempt the unit's definitions.
    #[default]
    Executable,
    /// In a shared library too (`-fPIC`).
    Library,
}

/// The ELF visibility of a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Protected,
    Hidden,
    Internal,
}

/// The names that [`tls_model`] knows, for messages.
pub const TLS_MODELS: &str = "global-dynamic, local-dynamic, initial-exec or local-exec";

pub fn tls_model(name: &str) -> Option<TlsModel> {
    match name {
        "global-dynamic" | "local-dynamic" => Some(TlsModel::Dynamic),
        "initial-exec" => Some(TlsModel::InitialExec),
        "local-exec" => Some(TlsModel::LocalExec),
        _ => None,
    }
}

/// Which functions check that nothing has overrun their frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StackProtector {
    #[default]
    None,
    /// Those that keep anything in memory: `-fstack-protector`, which covers fewer in gcc.
    Plain,
    All,
    /// As `Plain`.
    Strong,
    /// Those with the attribute `stack_protect`.
    Explicit,
}

/// The settings of the preprocessor alone.
#[derive(Clone, Debug, Default)]
pub struct PreprocessorOptions {
    /// `-D` and `-U`, in order.
    pub macros: Vec<MacroOption>,
    /// `-iquote`.
    pub quote_directories: Vec<PathBuf>,
    /// `-I`.
    pub user_directories: Vec<PathBuf>,
    /// `-isystem`.
    pub system_directories: Vec<PathBuf>,
    /// `-idirafter`.
    pub last_directories: Vec<PathBuf>,
    /// `-nostdinc`.
    pub no_standard_directories: bool,
    /// `--sysroot`.
    pub sysroot: Option<PathBuf>,
    /// `-imacros`.
    pub macro_files: Vec<PathBuf>,
    /// `-include`.
    pub forced_includes: Vec<PathBuf>,
    /// `-trigraphs`, which the strict dialects before C23 imply.
    pub trigraphs: bool,
    /// `-undef`: predefine only what ISO C asks for.
    pub only_standard_macros: bool,
    /// `-MG`: a missing header is a dependency, not an error.
    pub allow_missing_headers: bool,
    /// `-fmacro-prefix-map=OLD=NEW`, for `__FILE__`.
    pub prefix_map: PrefixMap,
}

/// A `-D` or `-U` option.
#[derive(Clone, Debug)]
pub enum MacroOption {
    /// `NAME`, `NAME=BODY` or `NAME(PARAMETERS)=BODY`.
    Define(Vec<u8>),
    Undefine(Vec<u8>),
}

/// Replacements for the leading directories of paths that are written into the output.
#[derive(Clone, Debug, Default)]
pub struct PrefixMap(pub Vec<(String, String)>);

impl PrefixMap {
    /// Applies the last rule that matches.
    pub fn apply(&self, path: &str) -> String {
        let replace = |(old, new): &(String, String)| {
            let rest = path.strip_prefix(old)?;
            Some(format!("{new}{rest}"))
        };
        let replaced = self.0.iter().rev().find_map(replace);
        replaced.unwrap_or_else(|| path.to_owned())
    }
}

/// Everything that the phases of a compilation need to know about the command line.
#[derive(Clone, Debug)]
pub struct Options {
    pub dialect: Dialect,
    pub preprocessor: PreprocessorOptions,

    /// x86-64 or AArch64 Linux.
    pub triple: Triple,
    /// `-march=`.
    pub cpu: Cpu,
    /// `-mavx2` and its like, by Cranelift's names.
    pub cpu_features: Vec<String>,
    /// All that the two permit on x86-64.
    pub extensions: Extensions,

    /// 0 to 3.
    pub opt_level: u8,
    /// `-Os` or `-Oz`.
    pub optimise_size: bool,
    /// The optimiser's passes that run from `-O1` on.
    pub passes: Passes,
    /// `-fopt-info`: report which loops were vectorised, and why others were not.
    pub opt_info: bool,
    /// `-fdump-after=PASS`.
    pub dump_after: Option<Pass>,
    /// `-fverify-ir`: run Cranelift's verifier, and the optimiser's after every pass.
    pub verify: bool,
    /// `-g`.
    pub debug: bool,
    /// `-fdebug-prefix-map=OLD=NEW`.
    pub debug_prefix_map: PrefixMap,

    pub pic: Pic,
    /// `-fvisibility=`: that of definitions which state none.
    pub visibility: Visibility,
    /// `-fcommon`: tentative definitions become common symbols.
    pub common: bool,
    /// `-fno-omit-frame-pointer`, `-mno-omit-leaf-frame-pointer`.
    pub leaf_frames: bool,
    /// `-ffunction-sections`.
    pub function_sections: bool,
    /// `-fdata-sections`.
    pub data_sections: bool,
    /// `-ftls-model=`.
    pub tls_model: TlsModel,
    /// `-mcmodel=medium` or `large`: big arrays lie after all other data.
    pub large_data: bool,
    pub stack_protector: StackProtector,
    /// `-fexceptions`: unwinding the stack runs clean-ups.
    pub exceptions: bool,

    /// `-fwrapv`, `-ffast-math` and their like. A function may have other rules.
    pub rules: Rules,
    /// Whether library functions are known by name; off with `-fno-builtin`.
    pub builtins: bool,
    /// `-ffreestanding`.
    pub freestanding: bool,
    /// `-fsigned-char` or `-funsigned-char`; `None` is the target's choice.
    pub signed_char: Option<bool>,
    /// Whether `inline` has its GNU C89 meaning.
    pub gnu89_inline: bool,
    /// `-pthread`.
    pub pthread: bool,

    /// `-fopenmp`.
    pub openmp: bool,
    /// `-fopenmp-simd` without `-fopenmp`: only `simd` and its kin apply, with no runtime.
    pub openmp_simd: bool,
    /// Whether every construct goes through the runtime: `-fopenmp-runtime-calls`, or `-O0`.
    pub openmp_runtime_calls: bool,
    /// The value of `_OPENMP`.
    pub openmp_version: u32,
    /// `-fopenmp-targets=`: the device that target regions are compiled for.
    pub offload_target: Option<Triple>,
    /// That device is Vulkan, whose data is laid out as the host's is.
    pub offloads_to_vulkan: bool,
    /// `-fopenacc`.
    pub openacc: bool,
}

impl Options {
    pub fn target(&self) -> Target {
        match self.triple.architecture {
            Architecture::X86_64 => Target::X86_64,
            _ => Target::Aarch64,
        }
    }

    /// Whether plain `char` is signed.
    pub fn char_is_signed(&self) -> bool {
        self.signed_char.unwrap_or(self.target().char_is_signed())
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dialect: Dialect::default(),
            preprocessor: PreprocessorOptions::default(),
            triple: Target::HOST.triple(),
            cpu: Cpu::Baseline,
            cpu_features: Vec::new(),
            extensions: Extensions::default(),
            opt_level: 0,
            optimise_size: false,
            passes: Passes::default(),
            opt_info: false,
            dump_after: None,
            verify: false,
            debug: false,
            debug_prefix_map: PrefixMap::default(),
            pic: Pic::default(),
            visibility: Visibility::default(),
            common: false,
            leaf_frames: false,
            function_sections: false,
            data_sections: false,
            tls_model: TlsModel::Dynamic,
            large_data: false,
            stack_protector: StackProtector::None,
            exceptions: false,
            rules: Rules::default(),
            builtins: true,
            freestanding: false,
            signed_char: None,
            gnu89_inline: false,
            pthread: false,
            openmp: false,
            openmp_simd: false,
            openmp_runtime_calls: false,
            // OpenMP 5.0: Meson refuses a compiler that claims any later version.
            openmp_version: 201811,
            offload_target: None,
            offloads_to_vulkan: false,
            openacc: false,
        }
    }
}
