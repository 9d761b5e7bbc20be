//! The command line: which inputs go through which steps, and where the results are put.

mod arguments;
mod compile;
mod depfile;
mod invocation;
mod link;
mod output;
mod query;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use self::compile::Compiler;
use self::invocation::{Goal, Input, Invocation, Language};
use self::link::Linker;
use crate::diagnostic::Level;

/// The parser and lowering recurse once for each level of nesting that they allow. Only the pages
/// that are touched cost memory.
const STACK_SIZE: usize = 512 << 20;

/// The exit status for a fault of the compiler's own, as in gcc.
const INTERNAL_ERROR: u8 = 4;

/// Why a step failed.
#[derive(Debug)]
enum Error {
    /// The user has been told.
    Reported,
    Message(String),
}

type Result<T = ()> = std::result::Result<T, Error>;

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

impl Error {
    /// The error of an `action` on a file, such as "read".
    fn file(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::Message(format!("cannot {action} '{}': {cause}", path.display()))
    }
}

/// Does what the `forkcc` command does with these arguments, which exclude the program's name.
///
/// Messages go to standard error. The status is 0 for success and 1 if an input or an option is
/// at fault.
///
/// ```no_run
/// let status = forkcc::run(["-fopenmp", "-O2", "-c", "prog.c"]);
/// assert_eq!(status, std::process::ExitCode::SUCCESS);
/// ```
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let mut invocation = Invocation::default();
    let parsed = arguments::parse(arguments.into_iter().map(Into::into), &mut invocation);
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
        match thread.spawn_scoped(scope, || parsed.and_then(|()| execute(&invocation))) {
            Ok(thread) => thread.join(),
            Err(cause) => Ok(Err(format!("cannot start a thread: {cause}").into())),
        }
    });
    match outcome.map(|result| invocation.settle(result)) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(_)) => ExitCode::FAILURE,
        Err(_) => {
            invocation.say(
                Level::Error,
                "internal error; please report it, with the input",
            );
            INTERNAL_ERROR.into()
        }
    }
}

fn execute(invocation: &Invocation) -> Result {
    for warning in &invocation.remarks {
        invocation.say(Level::Warning, warning);
    }
    if invocation.verbose {
        write_error_stream(&query::configuration(invocation));
    }
    if let Some(query) = &invocation.query {
        return query::answer(query, invocation);
    }
    if invocation.inputs.is_empty() && invocation.verbose {
        return Ok(());
    }
    invocation.check_files()?;
    match invocation.goal {
        Goal::Link => build_program(invocation),
        _ => translate_each(invocation),
    }
}

/// Takes each source as far as `-c`, `-E` or their like say, going on after one that fails.
fn translate_each(invocation: &Invocation) -> Result {
    let compiler = Compiler::new(invocation);
    let mut result = Ok(());
    for input in &invocation.inputs {
        match input {
            Input::Source(path, language) => {
                let translated = compiler.translate(path, *language, &invocation.output_for(path));
                result = result.and(invocation.settle(translated));
            }
            Input::Object(path) => {
                let message = format!("'{}' is unused, as nothing is linked", path.display());
                invocation.say(Level::Warning, &message);
            }
            Input::LinkerOption(_) => {}
        }
    }
    result
}

/// Compiles the sources into a scratch directory, and links them with the other inputs.
fn build_program(invocation: &Invocation) -> Result {
    let program = invocation.output.as_deref().unwrap_or(Path::new("a.out"));
    let scratch = tempfile::TempDir::with_prefix("forkcc-")
        .map_err(|cause| Error::file("make a directory in", &std::env::temp_dir(), cause))?;
    let compiler = Compiler::new(invocation);
    let mut inputs = Vec::new();
    let mut result = Ok(());
    for (index, input) in invocation.inputs.iter().enumerate() {
        match input {
            Input::Source(path, language) => {
                // The linker names the object in its messages.
                let mut name = OsString::from(format!("{index}-"));
                name.push(invocation::renamed(path, "o"));
                let object = scratch.path().join(name);
                let translated = compiler.translate(path, *language, &object);
                result = result.and(invocation.settle(translated));
                inputs.push(link::operand(&object));
            }
            Input::Object(path) => inputs.push(link::operand(path)),
            Input::LinkerOption(option) => inputs.push(option.clone()),
        }
    }
    result = result.and_then(|()| Linker::new(invocation, inputs, scratch.path())?.link(program));
    if result.is_err() {
        output::discard(program);
    }
    result
}

impl Invocation {
    fn say(&self, level: Level, message: &str) {
        if level == Level::Error || !self.warnings.is_silent {
            write_error_stream(&self.style().unlocated(level, message));
        }
    }

    /// Shows the error of `result`, if it has one that has not been shown.
    fn settle(&self, result: Result) -> Result {
        if let Err(Error::Message(message)) = &result {
            self.say(Level::Error, message);
        }
        result.or(Err(Error::Reported))
    }

    /// Refuses a set of files that cannot be what was meant, before any is overwritten.
    fn check_files(&self) -> Result {
        let sources = self.inputs.iter().filter_map(|input| match input {
            Input::Source(path, language) => Some((path, *language)),
            _ => None,
        });
        let needs_source = self.goal != Goal::Link;
        let is_file = |input: &Input| !matches!(input, Input::LinkerOption(_));
        if self.inputs.is_empty() || (needs_source && !self.inputs.iter().any(is_file)) {
            return Err("no input files".to_owned().into());
        }
        if needs_source && self.output.is_some() && sources.clone().count() > 1 {
            return Err("'-o' names one file, but each source makes its own"
                .to_owned()
                .into());
        }
        for (path, language) in sources {
            if language == Language::Header && matches!(self.goal, Goal::Link | Goal::Object) {
                let reason = "forkcc has no precompiled headers; check it with -fsyntax-only";
                return Err(Error::file("compile", path, reason));
            }
        }
        let paths = self.inputs.iter().filter_map(|input| match input {
            Input::Source(path, _) | Input::Object(path) => Some(path),
            Input::LinkerOption(_) => None,
        });
        paths
            .filter(|path| !output::is_standard_stream(path))
            .try_for_each(|path: &PathBuf| {
                path.metadata()
                    .map_err(|cause| Error::file("read", path, cause))?;
                match &self.output {
                    Some(output) if output::is_same_file(path, output) => {
                        Err(Error::file("write", output, "it is also an input"))
                    }
                    _ => Ok(()),
                }
            })
    }
}

/// Writes to standard error in one piece, so that parallel jobs do not mix their lines.
fn write_error_stream(text: &str) {
    // There is nowhere to report a failure to.
    _ = std::io::stderr().write_all(text.as_bytes());
}
