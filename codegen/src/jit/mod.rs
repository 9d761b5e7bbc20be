//! libomp for code that `cranelift-jit` compiles into the running process, on Linux.
//!
//! The host needs no OpenMP at link time. It loads a [`Runtime`], and has that make its modules:
//!
//! ```
//! use cranelift_module::default_libcall_names;
//! use forklift_codegen::jit::{Runtime, cranelift_jit::JITBuilder};
//!
//! let runtime = Runtime::load()?;
//! let builder = JITBuilder::new(default_libcall_names())?;
//! let module = runtime.module(builder)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Any number of modules may be built and run at once, from any threads. Each host thread that
//! starts a parallel region leads a team of its own. Critical sections of one name exclude each
//! other across modules, as they do across linked objects.
//!
//! Keep a module for as long as its code or its tasks may run, and for ever if it has a
//! thread-private variable with a destructor. A host thread that may end before the process does
//! must run code with tasks through [`Runtime::on_lasting_thread`].

mod lasting;
mod library;
mod singletons;
mod thread_private;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

pub use cranelift_jit;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module};
use forklift_abi::OLDEST_VERSION;

use crate::singleton;
use library::Library;

/// The OpenMP runtime of this process. Once loaded it stays, as its threads may outlive any owner.
#[derive(Clone, Copy, Debug)]
pub struct Runtime {
    libomp: Library,
}

/// Why a [`Runtime`] cannot be had or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No library could be opened.
    #[error("cannot load the OpenMP runtime ({reason}): install LLVM's libomp, Debian's libomp5")]
    #[non_exhaustive]
    Missing {
        /// What the system's loader said.
        reason: String,
    },
    /// The library lacks an entry point, so it is an old libomp or none at all.
    #[error("{} lacks {entry}: libomp {OLDEST_VERSION} or later is needed", library.display())]
    #[non_exhaustive]
    TooOld {
        /// The library.
        library: PathBuf,
        /// The first entry point that it lacks.
        entry: &'static str,
    },
    /// The process has another OpenMP runtime already, and libomp aborts when it finds a second.
    #[error("cannot use {}: this process has loaded another libomp", library.display())]
    #[non_exhaustive]
    Conflict {
        /// The library that was asked for.
        library: PathBuf,
    },
    /// The builder's instruction set has `is_pic` on, which this `cranelift-jit` does not support.
    #[error("a JIT module needs the setting is_pic=false")]
    PositionIndependent,
}

impl Runtime {
    /// Uses the libomp that the process has already, or else loads the system's.
    ///
    /// The loader's usual search applies, so `LD_LIBRARY_PATH` can choose another.
    pub fn load() -> Result<Self, Error> {
        library::find_libomp().map(|libomp| Self { libomp })
    }

    /// Loads the libomp at `path`, such as one that is shipped beside the host.
    ///
    /// The library's initialisers run, so it must be trusted as the host's own code is.
    pub fn load_from(path: impl AsRef<Path>) -> Result<Self, Error> {
        library::open_libomp(path.as_ref()).map(|libomp| Self { libomp })
    }

    /// Makes a module whose code can call the runtime: through the emitter, and by importing any
    /// `omp_*` routine. Symbols that `builder` was given by name take precedence.
    pub fn module(&self, mut builder: JITBuilder) -> Result<JITModule, Error> {
        let runtime = *self;
        builder.symbol_lookup_fn(Box::new(move |name| {
            singletons::address(name).or_else(|| runtime.symbol(name))
        }));
        // A builder does not show its settings, and `JITModule::new` asserts this one.
        let module = catch_unwind(AssertUnwindSafe(|| JITModule::new(builder)));
        let mut module = module.map_err(|_| Error::PositionIndependent)?;
        module
            .declare_data(singleton::IMPORTED, Linkage::Import, false, false)
            .expect("a new module has no names");
        Ok(module)
    }

    /// Runs `job` on a thread that never ends, and waits for it. A panic in it goes on here.
    ///
    /// libomp may crash after a thread that has made tasks has ended, whoever compiled the code. So
    /// a short-lived thread calls code with tasks in this way. Jobs that overlap run on different
    /// threads, which later jobs reuse, along with settings such as `omp_set_num_threads`.
    pub fn on_lasting_thread<R: Send>(&self, job: impl FnOnce() -> R + Send) -> R {
        lasting::run(job)
    }

    /// The address of one of the runtime's routines, for the host to call: `omp_set_num_threads`.
    pub fn symbol(&self, name: &str) -> Option<*const u8> {
        // libomp's dependencies are searched too, but the C library's names are the host's to give.
        let is_ours = ["omp_", "kmp_", "__kmpc_"].map(|prefix| name.starts_with(prefix));
        match is_ours.contains(&true) {
            true => self.libomp.symbol(name),
            false if name.starts_with("__atomic_") => library::libatomic()?.symbol(name),
            false => None,
        }
    }
}
