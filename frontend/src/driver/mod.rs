//! The command line: which inputs go through which steps, and where the results are put.

mod arguments;
mod compile;
mod depfile;
mod invocation;
mod link;
mod offload;
mod output;
mod query;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

pub(crate) use self::arguments::is_tuning_option;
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
        let thread = std::thread::Builder::new().stack_size(stack_size());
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

/// `ulimit -v` counts untouched pages too, so under it the stack takes only a small share.
fn stack_size() -> usize {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: `limit` is valid for writing. A failure leaves it as it is.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    STACK_SIZE.min((limit.rlim_cur / 16) as usize)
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
    let translate = |source: &Path, language: Language| {
        let result = invocation.output_for(source, language);
        if language.is_assembly() {
            return link::assemble(invocation, source, language, &result);
        }
        if invocation.goal != Goal::Check {
            output::discard(&result);
        }
        let contents = compiler.translate(source, language)?;
        contents.map_or(Ok(()), |contents| output::write(&result, &contents))
    };
    let mut result = Ok(());
    for input in &invocation.inputs {
        match input {
            Input::Source(path, language) => {
                result = result.and(invocation.settle(translate(path, *language)));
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

/// Compiles the sources, and links them with the other inputs.
fn build_program(invocation: &Invocation) -> Result {
    let program = invocation.program();
    output::discard(program);
    // Objects wait in memory, so that an interrupted compile leaves no scratch directory.
    let compiler = Compiler::new(invocation);
    let compile = |input: &Input| match input {
        Input::Source(path, language) if !language.is_assembly() => {
            invocation.settle(compiler.translate(path, *language))
        }
        _ => Ok(None),
    };
    let objects: Vec<_> = invocation.inputs.iter().map(compile).collect();

    let scratch = tempfile::TempDir::with_prefix("forkcc-")
        .map_err(|cause| Error::file("make a directory in", &std::env::temp_dir(), cause))?;
    let mut inputs = Vec::new();
    for (input, contents) in invocation.inputs.iter().zip(objects) {
        inputs.push(match input {
            Input::Source(path, language) => {
                // The linker names the object in its messages.
                let mut name = OsString::from(format!("{}-", inputs.len()));
                name.push(invocation::renamed(path, "o"));
                let object = scratch.path().join(name);
                match contents? {
                    Some(contents) => output::write(&object, &contents)?,
                    None => link::assemble(invocation, path, *language, &object)?,
                }
                link::operand(&object)
            }
            Input::Object(path) => link::operand(path),
            Input::LinkerOption(option) => option.clone(),
        });
    }
    let linked = Linker::new(invocation, inputs, scratch.path())?.link(program);
    linked.inspect_err(|_| output::discard(program))
}

impl Invocation {
    fn say(&self, level: Level, message: &str) {
        if level == Level::Error || !self.warnings.is_silent {
            write_error_stream(&self.style().unlocated(level, message));
        }
    }

    /// Shows the error of `result`, if it has one that has not been shown.
    fn settle<T>(&self, result: Result<T>) -> Result<T> {
        if let Err(Error::Message(message)) = &result {
            self.say(Level::Error, message);
        }
        result.or(Err(Error::Reported))
    }

    /// Refuses a set of files that cannot be what was meant, before any is overwritten.
    fn check_files(&self) -> Result {
        let sources = self
            .inputs
            .iter()
            .filter(|input| matches!(input, Input::Source(..)));
        let needs_source = self.goal != Goal::Link;
        let is_file = |input: &Input| !matches!(input, Input::LinkerOption(_));
        if self.inputs.is_empty() || (needs_source && !self.inputs.iter().any(is_file)) {
            return Err("no input files".to_owned().into());
        }
        if needs_source && self.output.is_some() && sources.count() > 1 {
            return Err("'-o' names one file, but each source makes its own"
                .to_owned()
                .into());
        }
        self.inputs.iter().try_for_each(|input| match input {
            Input::Source(path, language) if needs_source => {
                check_input(path, &self.output_for(path, *language))
            }
            Input::Source(path, _) | Input::Object(path) => check_input(path, self.program()),
            Input::LinkerOption(_) => Ok(()),
        })
    }
}

fn check_input(path: &Path, result: &Path) -> Result {
    if output::is_standard_stream(path) {
        return Ok(());
    }
    (path.metadata()).map_err(|cause| Error::file("read", path, cause))?;
    match output::is_same_file(path, result) {
        true => Err(Error::file("write", result, "it is also an input")),
        false => Ok(()),
    }
}

/// Writes to standard error in one piece, so that parallel jobs do not mix their lines.
fn write_error_stream(text: &str) {
    // There is nowhere to report a failure to.
    _ = std::io::stderr().write_all(text.as_bytes());
}
