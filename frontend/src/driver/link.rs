//! Linking and assembling, which the system's `cc` does, and finding the OpenMP runtime.

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::arguments::response;
use super::invocation::{Goal, Invocation, Language};
use super::{Error, Result, offload, output, write_error_stream};
use crate::options::MacroOption;
use crate::target::Target;

/// Set for `cc`, so that forkcc notices if it has been installed under that name.
const NESTED: &str = "FORKCC_IS_RUNNING_CC";

/// Inputs of more bytes than this go in a response file, as a command line is limited.
const LONGEST_INPUTS: usize = 64 << 10;

/// A library file, and whether the loader will find it by itself.
pub struct Library {
    pub path: PathBuf,
    pub needs_run_path: bool,
}

/// One program or shared library, ready to be linked.
pub struct Linker<'a> {
    pub invocation: &'a Invocation,
    pub scratch: &'a Path,
    inputs: Vec<OsString>,
    /// The arguments that link libomp and libomptarget, if they are needed.
    pub runtime: Vec<OsString>,
    has_image: bool,
}

impl<'a> Linker<'a> {
    pub fn new(
        invocation: &'a Invocation,
        inputs: Vec<OsString>,
        scratch: &'a Path,
    ) -> Result<Self> {
        let mut linker = Self {
            invocation,
            scratch,
            inputs,
            runtime: Vec::new(),
            has_image: false,
        };
        let omits_libraries = ["-r", "-nostdlib", "-nodefaultlibs"];
        if !omits_libraries
            .iter()
            .any(|option| invocation.has_link_option(option))
        {
            linker.has_image = offload::is_needed(invocation);
            let libomptarget = linker
                .has_image
                .then(|| linker.find_libomptarget())
                .transpose()?;
            if invocation.links_libomp || linker.has_image {
                linker.runtime = linker.library_arguments(&linker.find_libomp()?)?;
                linker.runtime.push("-pthread".into());
            }
            if let Some(library) = libomptarget {
                linker.runtime.extend(linker.library_arguments(&library)?);
            }
            linker.link_atomics_if_needed();
        }
        Ok(linker)
    }

    pub fn link(&self, program: &Path) -> Result {
        if self.has_image {
            return self.link_with_image(program);
        }
        run(self.command(&[], program)?, self.invocation)
    }

    /// The command that links the inputs, then `extra`, then the runtime.
    pub fn command(&self, extra: &[OsString], output: &Path) -> Result<Command> {
        let mut command = cc(self.invocation)?;
        command.args(&self.invocation.link_options);
        for directory in &self.invocation.library_directories {
            command.arg("-L").arg(operand(directory));
        }
        if self.inputs.iter().map(|input| input.len()).sum::<usize>() > LONGEST_INPUTS {
            let list = self.scratch.join("inputs");
            output::write(&list, &response::join(&self.inputs))?;
            command.arg(concatenate(["@".as_ref(), list.as_ref()]));
        } else {
            command.args(&self.inputs);
        }
        command.args(extra).args(&self.runtime);
        command.arg("-o").arg(operand(output));
        Ok(command)
    }

    pub fn is_static(&self) -> bool {
        self.invocation.has_link_option("-static") || self.invocation.has_link_option("-static-pie")
    }

    /// The library that an environment variable names, if it is set.
    pub fn library_from_environment(&self, variable: &str) -> Result<Option<Library>> {
        match env::var_os(variable).map(PathBuf::from) {
            Some(path) if !path.is_file() => Err(Error::file(
                "link",
                &path,
                format!("{variable} names no file"),
            )),
            path => Ok(path.map(|path| Library {
                path,
                needs_run_path: !self.is_static(),
            })),
        }
    }

    fn find_libomp(&self) -> Result<Library> {
        if let Some(library) = self.library_from_environment("FORKCC_LIBOMP")? {
            return Ok(library);
        }
        let (names, advice): (&[&str], _) = match self.is_static() {
            true => (
                &["libomp.a"],
                "link without -static, since Debian has no package of it",
            ),
            false if self.invocation.options.target() == Target::HOST => (
                &["libomp.so.5", "libomp.so"],
                "install the package libomp5-19, or libomp5 (any version from 14 will do)",
            ),
            false => (
                &["libomp.so.5", "libomp.so"],
                "unpack the target's libomp5-19, and pass -L",
            ),
        };
        let find_in = |directory: &Path| {
            names
                .iter()
                .map(|name| directory.join(name))
                .find(|path| path.is_file())
        };
        self.find_library(find_in).ok_or_else(|| {
            let name = names[0];
            let help = "or set FORKCC_LIBOMP to its path";
            format!("cannot find the OpenMP runtime, {name}: {advice}, {help}").into()
        })
    }

    /// Asks `find_in` about each directory where a library may be, the user's first.
    pub fn find_library(&self, find_in: impl Fn(&Path) -> Option<PathBuf>) -> Option<Library> {
        let options = &self.invocation.options;
        let root = options
            .preprocessor
            .sysroot
            .as_deref()
            .unwrap_or(Path::new("/"));
        let (target, name) = (options.target(), options.target().name());
        let is_native = target == Target::HOST;

        let mut system = vec![format!("usr/lib/{name}"), format!("usr/{name}/lib")];
        if is_native || options.preprocessor.sysroot.is_some() {
            system.extend(["usr/lib64", "usr/lib", "usr/local/lib"].map(String::from));
        }
        let system: Vec<_> = system
            .iter()
            .map(|directory| root.join(directory))
            .collect();
        let from_environment = env::var_os("LIBRARY_PATH").unwrap_or_default();
        let from_environment = env::split_paths(&from_environment).filter(|_| is_native);
        // Debian keeps each version of LLVM in a tree of its own, off the loader's path.
        let private = (14..40).rev().filter(|_| is_native);
        let private = private.map(|version| root.join(format!("usr/lib/llvm-{version}/lib")));

        let user = self
            .invocation
            .library_directories
            .iter()
            .cloned()
            .chain(from_environment);
        user.chain(system.clone())
            .chain(private)
            .find_map(|directory| {
                Some(Library {
                    path: find_in(&directory)?,
                    needs_run_path: is_native && !self.is_static() && !system.contains(&directory),
                })
            })
    }

    /// The arguments that link `library`.
    ///
    /// CMake learns of the OpenMP runtime from the linker's command line, where it understands
    /// only `-lNAME`, and then takes `NAME` for the name of a file if it looks like one. So
    /// `libomp.so.5` is linked as `-llibomp.so.5`, through a link that has the name `ld` expects.
    pub fn library_arguments(&self, library: &Library) -> Result<Vec<OsString>> {
        let failed = |cause| Error::file("link", &library.path, cause);
        let path = std::path::absolute(&library.path).map_err(failed)?;
        let (Some(directory), Some(name)) = (path.parent(), path.file_name()) else {
            return Ok(vec![path.into()]);
        };
        if self.is_static() {
            return Ok(vec![path.into(), "-lm".into()]);
        }
        let link = self
            .scratch
            .join(concatenate(["lib".as_ref(), name, ".so".as_ref()]));
        std::os::unix::fs::symlink(&path, link).map_err(failed)?;
        let mut arguments = vec![
            concatenate(["-L".as_ref(), self.scratch.as_ref()]),
            concatenate(["-L".as_ref(), directory.as_ref()]),
            concatenate(["-l".as_ref(), name]),
        ];
        if library.needs_run_path {
            arguments.extend(["-Xlinker", "-rpath", "-Xlinker"].map(OsString::from));
            arguments.push(directory.into());
        }
        Ok(arguments)
    }

    /// Atomic operations on wide objects call libatomic; other programs do not come to need it.
    fn link_atomics_if_needed(&mut self) {
        let find_in =
            |directory: &Path| Some(directory.join("libatomic.so.1")).filter(|path| path.is_file());
        if let Some(library) = self.find_library(find_in).filter(|_| !self.is_static()) {
            self.runtime.push("-Wl,--push-state,--as-needed".into());
            self.runtime.push(operand(&library.path));
            self.runtime.push("-Wl,--pop-state".into());
        }
    }
}

fn concatenate<const N: usize>(parts: [&std::ffi::OsStr; N]) -> OsString {
    parts.into_iter().collect()
}

/// `path` in a form that `cc` cannot take for an option or a response file.
pub fn operand(path: &Path) -> OsString {
    match path.as_os_str().as_encoded_bytes() {
        [b'-' | b'@', ..] => Path::new(".").join(path).into(),
        _ => path.into(),
    }
}

/// The system's compiler driver for the target, with no inputs yet.
pub fn cc(invocation: &Invocation) -> Result<Command> {
    if env::var_os(NESTED).is_some() {
        let message = "'cc' is forkcc itself; set FORKCC_CC to the gcc or clang that is to link";
        return Err(message.to_owned().into());
    }
    let program = env::var_os("FORKCC_CC").unwrap_or_else(|| match invocation.options.target() {
        Target::HOST => "cc".into(),
        target => format!("{}-gcc", target.name()).into(),
    });
    let mut command = Command::new(program);
    command
        .env(NESTED, "1")
        .args(invocation.verbose.then_some("-v"));
    if let Some(root) = &invocation.options.preprocessor.sysroot {
        command.arg(concatenate(["--sysroot=".as_ref(), root.as_ref()]));
    }
    Ok(command)
}

/// Runs a command that [`cc`] began. It prints its own errors.
pub fn run(mut command: Command, invocation: &Invocation) -> Result {
    let program = command.get_program().to_string_lossy().into_owned();
    if invocation.verbose {
        let words: Vec<_> = command
            .get_args()
            .map(|word| word.to_string_lossy())
            .collect();
        let words = shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default();
        write_error_stream(&format!("Running: {program} {words}\n"));
    }
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) if status.code().is_some() => Err(Error::Reported),
        Ok(status) => Err(format!("'{program}' was ended by {status}").into()),
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            let package = match invocation.options.target() {
                Target::HOST => "gcc".to_owned(),
                target => format!("gcc-{}", target.name().replace('_', "-")),
            };
            Err(
                format!("cannot find '{program}' to link with: install the package {package}")
                    .into(),
            )
        }
        Err(cause) => Err(Error::file("run", program.as_ref(), cause)),
    }
}

/// Has `cc` deal with a file of assembly language, as projects expect `$CC` to.
pub fn assemble(
    invocation: &Invocation,
    source: &Path,
    language: Language,
    result: &Path,
) -> Result {
    let mut command = cc(invocation)?;
    command.args(&invocation.assembler_options);
    let settings = &invocation.options.preprocessor;
    for directory in settings
        .user_directories
        .iter()
        .chain(&settings.system_directories)
    {
        command.arg("-I").arg(operand(directory));
    }
    for option in &settings.macros {
        let (flag, text) = match option {
            MacroOption::Define(text) => ("-D", text),
            MacroOption::Undefine(text) => ("-U", text),
        };
        command.arg(concatenate([
            flag.as_ref(),
            std::os::unix::ffi::OsStrExt::from_bytes(text),
        ]));
    }
    command.arg(match invocation.goal {
        Goal::Object | Goal::Link => "-c",
        Goal::Check => "-fsyntax-only",
        Goal::Preprocessed | Goal::Dependencies => "-E",
        Goal::Clif => {
            return Err(Error::file(
                "make CLIF of",
                source,
                "it is assembly language",
            ));
        }
    });
    command.arg(match language {
        Language::AssemblyWithMacros => "-xassembler-with-cpp",
        _ => "-xassembler",
    });
    let stream_or_file = |path: &Path| match output::is_standard_stream(path) {
        true => path.into(),
        false => operand(path),
    };
    command
        .arg(stream_or_file(source))
        .arg("-o")
        .arg(stream_or_file(result));
    run(command, invocation)
}
