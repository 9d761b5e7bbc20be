//! The options that ask about the compiler instead of compiling.

use std::ffi::OsString;
use std::path::Path;

use forklift_codegen::optimise::Pass;

use super::invocation::Invocation;
use super::{Result, link, output};
use crate::preprocess::{GNUC_VERSION, search_directories};

pub enum Query {
    Help,
    Version,
    DumpVersion,
    DumpMachine,
    Sysroot,
    /// A question about linking, which `cc` answers.
    Linker(OsString),
}

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn answer(query: &Query, invocation: &Invocation) -> Result {
    let options = &invocation.options;
    let gnuc = GNUC_VERSION.map(|number| number.to_string()).join(".");
    let text = match query {
        Query::Help => {
            let names: Vec<_> = Pass::ALL.iter().map(|pass| pass.name()).collect();
            let lines: Vec<_> = names.chunks(6).map(|names| names.join(" ")).collect();
            let passes = lines.join(&format!("\n{:30}", ""));
            include_str!("help.txt")
                .trim_end()
                .replace("{passes}", &passes)
        }
        // Meson recognises a compiler that takes gcc's options by the name of its maker.
        Query::Version => format!(
            "forkcc {VERSION}\nA C compiler with OpenMP and OpenACC, built on Cranelift.\n\
             It follows the options and the C dialect of the Free Software Foundation's gcc {gnuc}."
        ),
        // Makefiles choose their flags by it, so it agrees with `__GNUC__`.
        Query::DumpVersion => gnuc,
        Query::DumpMachine => options.target().name().to_owned(),
        Query::Sysroot => {
            let root = options.preprocessor.sysroot.as_deref();
            root.unwrap_or(Path::new("")).display().to_string()
        }
        Query::Linker(option) => {
            let mut command = link::cc(invocation)?;
            command.arg(option);
            return link::run(command, invocation);
        }
    };
    output::write(Path::new("-"), (text + "\n").as_bytes())
}

/// What `-v` prints. Build systems read the search path from it, in gcc's words.
pub fn configuration(invocation: &Invocation) -> String {
    let target = invocation.options.target().name();
    let mut text = format!("forkcc version {VERSION}\nTarget: {target}\nThread model: posix\n");
    if !invocation.inputs.is_empty() {
        let directories = search_directories(&invocation.options);
        for (kind, is_for_quotes) in [("\"...\"", true), ("<...>", false)] {
            text += &format!("#include {kind} search starts here:\n");
            for directory in &directories {
                if directory.is_for_quotes == is_for_quotes && directory.path.is_dir() {
                    text += &format!(" {}\n", directory.path.display());
                }
            }
        }
        text += "End of search list.\n";
    }
    text
}
