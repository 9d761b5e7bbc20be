//! The Vulkan device: compiling a unit's kernels, and finding the runtime.

use std::env::{self, consts};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cranelift_codegen::ir::SourceLoc;
use forklift_codegen::object::ObjectFile;
use forklift_codegen::offload::vulkan::{self, Compiled, Frontend, Reason, Refusal};

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::driver::link::{Library, Linker};
use crate::driver::{Result, output};
use crate::lower::Input;
use crate::source::Loc;

const RUNTIME: &str = "libforklift_vulkan";

/// Where the runtime may be, from forkcc's own directory: after `make install`, after the command
/// that [`install_command`] gives, and in Cargo's target directory.
const RUNTIME_DIRECTORIES: [&str; 4] = [
    "../lib/forklift",
    "../lib/forklift/release/deps",
    "deps",
    ".",
];

impl Frontend for Input<'_> {
    fn describe(&self, location: SourceLoc) -> String {
        if location.is_default() || to_loc(location) == Loc::NONE {
            return self.sources.main_file().to_owned();
        }
        let at = self
            .sources
            .position(self.sources.file_loc(to_loc(location)));
        let file = self.options.preprocessor.prefix_map.apply(at.file);
        format!("{file}:{}:{}", at.line, at.column)
    }

    /// The system's libraries have no device code.
    fn may_be_linked(&self, name: &str) -> bool {
        self.unit.functions.iter().any(|(_, function)| {
            let symbol = function.symbol.asm_name.unwrap_or(function.name);
            self.names.bytes(symbol) == name.as_bytes() && !self.sources.is_system(function.loc)
        })
    }
}

fn to_loc(location: SourceLoc) -> Loc {
    Loc::from_bits(location.bits())
}

/// Compiles a lowered unit, unless there are errors.
pub fn compile(
    object: ObjectFile,
    input: Input,
    diagnostics: &mut Diagnostics,
) -> Option<Compiled> {
    if diagnostics.has_errors() {
        return None;
    }
    match vulkan::compile(object, &input) {
        Ok(compiled) => return Some(compiled),
        Err(vulkan::Error::Refused(refusals)) => {
            refusals.iter().for_each(|it| diagnostics.push(explain(it)));
        }
        Err(error) => diagnostics.error(Loc::NONE, error.to_string()),
    }
    None
}

/// Returns the first module, which belongs in `a.spv`, and writes the others to `a.2.spv` and so on.
pub fn write_modules(first: &Path, modules: Vec<Vec<u8>>) -> Result<Vec<u8>> {
    let mut modules = modules.into_iter();
    let none = "the file has no target region that can be compiled without another file";
    let own = modules.next().ok_or_else(|| none.to_owned())?;
    for (module, number) in modules.zip(2..) {
        if output::is_standard_stream(first) {
            return Err("the file has several kernels, so '-o' must name a file"
                .to_owned()
                .into());
        }
        output::write(&first.with_extension(format!("{number}.spv")), &module)?;
    }
    Ok(own)
}

fn explain(refusal: &Refusal) -> Diagnostic {
    let lacks = |what| format!("{what} is not available on the device");
    let message = match &refusal.reason {
        Reason::Undefined(name) if name.starts_with("forkcc.x87") => lacks("'long double'"),
        Reason::Undefined(name) if name.contains("asm") && name.contains('.') => lacks("'asm'"),
        Reason::Type(ty) if ty.is_vector() => lacks("a vector type"),
        Reason::Type(ty) if ty.bits() > 64 => lacks("a 128-bit type, such as 'long double',"),
        reason => reason.to_string(),
    };
    let mut error = Diagnostic::error(to_loc(refusal.place.location), message);
    for (name, call) in &refusal.calls {
        error = error.with_note(
            to_loc(call.location),
            format!("in '{name}', called from here"),
        );
    }
    error.with_note(
        to_loc(refusal.region.location),
        "in this region, which runs on the device",
    )
}

impl Linker<'_> {
    pub(super) fn find_vulkan_runtime(&self) -> Result<Library> {
        if let Some(library) = self.library_from_environment("FORKCC_VULKAN")? {
            return Ok(library);
        }
        let own = env::current_exe().unwrap_or_default();
        let own = own.parent().unwrap_or(Path::new("."));
        let installed = RUNTIME_DIRECTORIES
            .iter()
            .find_map(|it| runtime_in(&own.join(it)));
        let installed = installed.map(|path| Library {
            path,
            needs_run_path: true,
        });
        installed
            .or_else(|| self.find_library(runtime_in))
            .ok_or_else(|| {
                let command = install_command(own.parent().unwrap_or(own));
                format!("cannot find the Vulkan runtime, {RUNTIME}.so; this adds it:\n  {command}")
                    .into()
            })
    }
}

/// The runtime has no `soname`, since Cargo chooses its file's name. A program then asks the loader
/// for the name that it was linked by.
pub(super) fn link_arguments(runtime: &Library) -> Vec<OsString> {
    let path = std::path::absolute(&runtime.path).unwrap_or_else(|_| runtime.path.clone());
    let name = path.file_name().and_then(|it| it.to_str());
    let name = name.and_then(|it| it.strip_prefix("lib")?.strip_suffix(".so"));
    let (Some(name), Some(directory)) = (name, path.parent()) else {
        return vec![path.into()];
    };
    let mut arguments = vec!["-L".into(), directory.into(), format!("-l{name}").into()];
    if runtime.needs_run_path {
        arguments.extend(["-Xlinker", "-rpath", "-Xlinker"].map(OsString::from));
        arguments.push(directory.into());
    }
    arguments
}

/// Cargo puts a hash in the name unless the source is a local directory. The newest build counts.
fn runtime_in(directory: &Path) -> Option<PathBuf> {
    let files = directory.canonicalize().ok()?.read_dir().ok()?.flatten();
    let builds = files.filter(|file| {
        let name = file.file_name();
        (name.to_str())
            .is_some_and(|it| it.starts_with(RUNTIME) && it.ends_with(consts::DLL_SUFFIX))
    });
    let newest = builds.max_by_key(|file| file.metadata().and_then(|it| it.modified()).ok());
    newest.map(|file| file.path())
}

/// `cargo install` delivers only programs, but it leaves its builds where it is told to.
fn install_command(prefix: &Path) -> String {
    let sibling = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("runtime-vulkan");
    let (sibling, prefix) = (sibling.to_string_lossy(), prefix.to_string_lossy());
    let source = match Path::new(&*sibling).is_dir() {
        true => ["--path", &sibling],
        false => [
            "forklift-vulkan",
            concat!("--version=", env!("CARGO_PKG_VERSION")),
        ],
    };
    let builds = format!("{prefix}/lib/forklift");
    let words = ["cargo", "install", "--force"].into_iter().chain(source);
    shlex::try_join(words.chain(["--root", &prefix, "--target-dir", &builds])).unwrap_or_default()
}
