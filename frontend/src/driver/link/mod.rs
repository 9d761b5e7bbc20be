//! Linking and assembling, which the system's `cc` does.

mod advice;
mod assemble;
mod library;
mod sanitiser;

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Child, Command, Stdio};

pub use self::assemble::{assemble, assembler};
pub use self::library::Library;
use super::arguments::response;
use super::invocation::Invocation;
use super::{Error, Result, offload, output, write_error_stream};
use crate::diagnostic::Level;
use crate::target::Target;

/// Set for `cc`, so that forkcc notices if it has been installed under that name.
const NESTED: &str = "FORKCC_IS_RUNNING_CC";

/// Inputs of more bytes than this go in a response file, as a command line is limited.
const LONGEST_INPUTS: usize = 64 << 10;

/// One program or shared library, ready to be linked.
pub struct Linker<'a> {
    pub invocation: &'a Invocation,
    pub scratch: &'a Path,
    inputs: Vec<OsString>,
    /// The arguments that link libomp and a sanitiser, if they are needed.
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
            if linker.has_image && linker.is_static() {
                let message = "a program that offloads cannot be linked with -static, \
                               as libomptarget and the Vulkan runtime are shared libraries";
                return Err(message.to_owned().into());
            }
            linker.runtime.extend(linker.sanitiser_option()?);
            if invocation.links_libomp || linker.has_image {
                let libomp = linker.libomp_arguments(linker.find_libomp()?)?;
                linker.runtime.extend(libomp);
                linker.runtime.push("-pthread".into());
            }
            linker.link_atomics_if_needed();
        }
        Ok(linker)
    }

    pub fn link(&self, program: &Path) -> Result {
        match self.has_image {
            true => self.link_with_image(program)?,
            false => run(self.command(&[], program)?, self.invocation)?,
        }
        if let Some(warning) = advice::for_two_runtimes(self, program) {
            self.invocation.say(Level::Warning, &warning);
        }
        Ok(())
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

/// Runs a command that [`cc`] began. Its messages are passed on, with any advice.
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
    let outcome = (command.stderr(Stdio::piped()).spawn()).and_then(Child::wait_with_output);
    let said = outcome.as_ref().map_or(&[][..], |it| &it.stderr);
    let said = String::from_utf8_lossy(said).into_owned();
    write_error_stream(&said);
    match outcome.map(|it| it.status) {
        Ok(status) if status.success() => Ok(()),
        Ok(status) if status.code().is_some() => {
            let advice = advice::for_failure(&said, invocation);
            Err(advice.map_or(Error::Reported, |it| it.to_owned().into()))
        }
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
