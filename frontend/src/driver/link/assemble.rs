//! Files of assembly language, which projects expect `$CC` to take.

use std::path::Path;
use std::process::Command;

use super::{cc, concatenate, operand, run};
use crate::driver::invocation::{Goal, Invocation, Language};
use crate::driver::{Error, Result, output};
use crate::options::MacroOption;
use crate::target::Target;

/// `cc`, with the options for its assembler.
pub fn assembler(invocation: &Invocation) -> Result<Command> {
    let mut command = cc(invocation)?;
    // `-march=` or a `target` attribute may have permitted any instruction. x86's takes all anyway.
    if invocation.options.target() == Target::Aarch64 {
        command.arg("-Wa,-march=all");
    }
    command.args(&invocation.assembler_options);
    Ok(command)
}

/// Has `cc` take `source` as far as the goal says.
pub fn assemble(
    invocation: &Invocation,
    source: &Path,
    language: Language,
    result: &Path,
) -> Result {
    let mut command = assembler(invocation)?;
    let features = invocation.options.extensions.macros();
    command.args(features.map(|name| format!("-D{name}")));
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
        Goal::Assembly => "-S",
        Goal::Check => "-fsyntax-only",
        Goal::Preprocessed | Goal::Dependencies => "-E",
        Goal::Clif | Goal::Spirv => {
            return Err(Error::file(
                "make CLIF or SPIR-V of",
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
