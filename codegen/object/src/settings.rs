//! What to compile for and how, and the Cranelift settings that follow from it.

use std::num::NonZeroUsize;

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, Triple};

use super::Error;
use forklift_optimise::{Pass, Passes};

/// How an [`ObjectFile`](super::ObjectFile) is compiled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// x86-64 or AArch64 Linux.
    pub target: Triple,
    /// The processor whose instructions may be used.
    pub cpu: Cpu,
    /// Further extensions that may be used, by Cranelift's names less `has_`: `avx2`, `lse`.
    pub features: Vec<String>,
    /// The optimiser's passes, or `None` to compile as quickly as possible.
    pub optimise: Option<Passes>,
    /// Optimised code gets no padding before its loops, and no copies of a jump table's dispatch.
    pub favour_size: bool,
    /// Even an optimised function that needs no stack sets up a frame pointer, so that a profiler
    /// which follows those sees its caller.
    pub leaf_frames: bool,
    /// Verifies each function before it is optimised, after every pass, and at the end.
    pub verify: bool,
    /// The most threads to use, the caller's included. The default is one for each core.
    pub threads: Option<NonZeroUsize>,
    /// A jobserver that must grant each thread beyond the caller's.
    pub jobserver: Option<jobserver::Client>,
    /// Keeps the lines and frame layouts that a [`debug::Unit`](super::debug::Unit) refers to.
    pub debug: bool,
    /// Fills in [`Finished::listing`](super::Finished::listing).
    pub listing: bool,
    /// Fills in [`Finished::dump`](super::Finished::dump), after each time that this pass runs.
    pub dump_after: Option<Pass>,
    /// Gives each function a section of its own, for the linker's `--gc-sections`.
    pub function_sections: bool,
    /// Gives each data object a section of its own.
    pub data_sections: bool,
}

/// The processor to compile for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cpu {
    /// Any processor of the architecture.
    #[default]
    Baseline,
    /// The one that is compiling.
    Native,
    /// An x86-64 processor or level by its usual name: `haswell`, `znver3`, `x86-64-v3`.
    Named(String),
}

/// Extensions that every processor with the first also has. Cranelift's presets leave some out.
const IMPLIED: [(&str, &str); 7] = [
    ("has_avx512f", "has_avx2"),
    ("has_avx2", "has_avx"),
    ("has_fma", "has_avx"),
    ("has_avx", "has_sse42"),
    ("has_sse42", "has_sse41"),
    ("has_sse41", "has_ssse3"),
    ("has_ssse3", "has_sse3"),
];

impl Settings {
    /// Settings for unoptimised code that runs on any processor of `target`.
    pub fn new(target: Triple) -> Self {
        Self {
            target,
            cpu: Cpu::Baseline,
            features: Vec::new(),
            optimise: None,
            favour_size: false,
            leaf_frames: false,
            verify: false,
            threads: None,
            jobserver: None,
            debug: false,
            listing: false,
            dump_after: None,
            function_sections: false,
            data_sections: false,
        }
    }

    /// The instruction set that these settings select, as an object made with them has it.
    pub fn isa(&self) -> Result<OwnedTargetIsa, Error> {
        let unsupported = || Error::Target(self.target.to_string());
        let known = matches!(
            self.target.architecture,
            Architecture::X86_64 | Architecture::Aarch64(Aarch64Architecture::Aarch64)
        );
        if !known || self.target.binary_format != BinaryFormat::Elf {
            return Err(unsupported());
        }
        let mut builder = isa::lookup(self.target.clone()).map_err(|_| unsupported())?;
        self.select_extensions(&mut builder)?;

        let flags = self.shared_flags();
        let mut isa = builder.finish(flags.clone()).map_err(|_| unsupported())?;
        for (extension, implied) in IMPLIED {
            let flag = |name| isa.isa_flags().into_iter().find(|flag| flag.name == name);
            let has = |name| flag(name).and_then(|flag| flag.as_bool()) == Some(true);
            if has(extension) && !has(implied) {
                builder.enable(implied).map_err(|_| unsupported())?;
                isa = builder.finish(flags.clone()).map_err(|_| unsupported())?;
            }
        }
        Ok(isa)
    }

    fn select_extensions(&self, builder: &mut isa::Builder) -> Result<(), Error> {
        match &self.cpu {
            Cpu::Baseline => {}
            Cpu::Native => {
                let is_host = self.target.architecture == Triple::host().architecture;
                if !is_host || cranelift_native::infer_native_flags(builder).is_err() {
                    return Err(Error::Cpu("native".to_owned()));
                }
            }
            Cpu::Named(name) => builder.enable(name).map_err(|_| Error::Cpu(name.clone()))?,
        }
        for feature in &self.features {
            let outcome = builder.enable(&format!("has_{feature}"));
            outcome.map_err(|_| Error::Feature(feature.clone()))?;
        }
        Ok(())
    }

    fn shared_flags(&self) -> settings::Flags {
        let switch = |on: bool| if on { "true" } else { "false" };
        let (allocator, alignment) = match self.optimise {
            Some(_) => ("backtracking", "5"),
            None => ("single_pass", "2"),
        };
        let mut flags = settings::builder();
        for (name, value) in [
            // Cranelift's own rewriting would undo the order that the optimiser has chosen.
            ("opt_level", "none"),
            ("regalloc_algorithm", allocator),
            ("log2_min_function_alignment", alignment),
            ("enable_verifier", switch(self.verify)),
            ("preserve_frame_pointers", "true"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("is_pic", "true"),
            ("use_colocated_libcalls", "true"),
            ("tls_model", "elf_gd"),
            ("enable_llvm_abi_extensions", "true"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        settings::Flags::new(flags)
    }
}
