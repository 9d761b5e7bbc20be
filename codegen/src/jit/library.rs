//! Finding, checking and keeping shared libraries.

use std::path::Path;
use std::sync::OnceLock;

use forklift_abi::{OLDEST_VERSION, entry};
use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_LOCAL, RTLD_NOW};

use super::Error;

/// What Debian calls libomp, and what LLVM's own builds do.
const NAMES: [&str; 2] = ["libomp.so.5", "libomp.so"];

/// A library that is never unloaded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Library(&'static unix::Library);

impl Library {
    fn keep(library: unix::Library) -> Self {
        Self(Box::leak(Box::new(library)))
    }

    /// The program, and all libraries that were loaded for everyone to see.
    fn process() -> Self {
        static PROCESS: OnceLock<Library> = OnceLock::new();
        *PROCESS.get_or_init(|| Self::keep(unix::Library::this()))
    }

    pub(super) fn symbol(self, name: &str) -> Option<*const u8> {
        address(self.0, name)
    }
}

pub(super) fn find_libomp() -> Result<Library, Error> {
    let process = Library::process();
    if process.symbol(entry::FORK_CALL.name).is_some() {
        check(process.0, Path::new("the process's OpenMP runtime"))?;
        return Ok(process);
    }
    let [usual, other] = NAMES.map(Path::new);
    open_libomp(usual).or_else(|first| match (first, open_libomp(other)) {
        (first, Err(Error::Missing { .. })) => Err(first),
        (_, second) => second,
    })
}

pub(super) fn open_libomp(path: &Path) -> Result<Library, Error> {
    // A library that is refused must not become visible to the rest of the process.
    let private = open(path, RTLD_LOCAL)?;
    check(&private, path)?;
    let fork = entry::FORK_CALL.name;
    let is_alone = || {
        let first = Library::process().symbol(fork);
        first.is_none() || first == address(&private, fork)
    };
    // Another thread may publish another library meanwhile, so the question is asked twice.
    if is_alone() {
        let published = Library::keep(open(path, RTLD_GLOBAL)?);
        if is_alone() {
            return Ok(published);
        }
    }
    Err(Error::Conflict {
        library: path.into(),
    })
}

/// The library behind atomic operations that the processor lacks, if the system has it.
pub(super) fn libatomic() -> Option<Library> {
    static LIBATOMIC: OnceLock<Option<Library>> = OnceLock::new();
    let load = || open(Path::new("libatomic.so.1"), RTLD_LOCAL).ok();
    *LIBATOMIC.get_or_init(|| load().map(Library::keep))
}

fn open(path: &Path, visibility: i32) -> Result<unix::Library, Error> {
    // SAFETY: the runtimes' initialisers and finalisers have no preconditions.
    let opened = unsafe { unix::Library::open(Some(path), RTLD_NOW | visibility) };
    opened.map_err(|error| Error::Missing {
        reason: error.to_string(),
    })
}

/// libomp does not tell its version, but the entry points that the emitter calls do.
fn check(library: &unix::Library, path: &Path) -> Result<(), Error> {
    let mut needed = entry::ALL.iter().filter(|row| row.since <= OLDEST_VERSION);
    match needed.find(|row| address(library, row.name).is_none()) {
        None => Ok(()),
        Some(lacking) => Err(Error::TooOld {
            library: path.into(),
            entry: lacking.name,
        }),
    }
}

fn address(library: &unix::Library, name: &str) -> Option<*const u8> {
    // SAFETY: the symbol is taken as a bare address, and not read.
    let symbol = unsafe { library.get::<*const u8>(name.as_bytes()) };
    symbol.ok().map(|symbol| *symbol)
}
