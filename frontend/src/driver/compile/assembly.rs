//! The object of a unit that has assembly language.
//!
//! What Cranelift made is written out as a listing, the unit's own assembly is added, and the
//! system's assembler takes both at once. So each can name the other's local symbols, as with gcc.

use std::path::Path;

use cranelift_object::object::{Object, ObjectSymbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::disassembly;
use super::listing::{self, Elf};
use crate::ast::Assembly;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::driver::invocation::{Goal, Invocation};
use crate::driver::{Error, Result, link, output};
use crate::source::Loc;

/// The name of the assembler's input, by which its messages are known.
const SOURCE: &str = "forkcc-unit.s";

/// The parts of a unit's assembly language that its object needs.
struct Pieces<'a>(Vec<(&'a [u8], Loc)>);

impl<'a> Pieces<'a> {
    /// Reports the statements that are needed and cannot be compiled.
    fn needed_by(object: &Elf, assembly: &'a Assembly, diagnostics: &mut Diagnostics) -> Self {
        let imports = object.symbols().filter(ObjectSymbol::is_undefined);
        let imports: FxHashSet<_> = imports.filter_map(|it| it.name().ok()).collect();
        let at_file_scope = assembly.at_file_scope.iter();
        let mut pieces: Vec<_> = at_file_scope.map(|(text, loc)| (&text[..], *loc)).collect();
        for wrapper in &assembly.wrappers {
            match &wrapper.source {
                _ if !imports.contains(&*wrapper.name) => {}
                Ok(source) => pieces.push((source, wrapper.loc)),
                Err(refusal) => diagnostics.error(wrapper.loc, refusal),
            }
        }
        Self(pieces)
    }

    /// Appends the pieces to a listing. Gives the number of each one's first line.
    fn append_to(&self, text: &mut Vec<u8>) -> Vec<(usize, Loc)> {
        let count = |text: &[u8]| memchr::memchr_iter(b'\n', text).count();
        text.extend(b"\n\t.text\n");
        let mut line = 1 + count(text);
        let append = |&(piece, loc): &(&[u8], Loc)| {
            let first = line;
            text.extend(piece);
            text.push(b'\n');
            line += count(piece) + 1;
            (first, loc)
        };
        self.0.iter().map(append).collect()
    }
}

/// The listing or the completed object, as the goal says. It also serves `-save-temps`.
pub fn result(
    source: &Path,
    object: Vec<u8>,
    assembly: &Assembly,
    invocation: &Invocation,
    diagnostics: &mut Diagnostics,
) -> Result<Option<Vec<u8>>> {
    if invocation.goal == Goal::Assembly {
        return readable(&object, assembly, invocation, diagnostics).map(Some);
    }
    if let Some(path) = invocation.saved_temporary(source, "s") {
        let listing = readable(&object, assembly, invocation, &mut Diagnostics::default())?;
        output::write(&path, &listing)?;
    }
    let object = complete(object, assembly, invocation, diagnostics)?;
    let saved = invocation.saved_temporary(source, "o");
    if let (Goal::Link, Some(path), Some(object)) = (invocation.goal, saved, &object) {
        output::write(&path, object)?;
    }
    Ok(object)
}

/// What `-S` writes for `object` and the unit's assembly language, which is not checked: some
/// programs use it only to pass constants to a script.
fn readable(
    object: &[u8],
    assembly: &Assembly,
    invocation: &Invocation,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<u8>> {
    let object = listing::parse(object)?;
    let mut text = listing::of(&object, &disassembly::of(&object, invocation)?)?;
    Pieces::needed_by(&object, assembly, diagnostics).append_to(&mut text);
    Ok(text)
}

/// Gives `object` with the unit's assembly language in it, unless there are errors.
pub fn complete(
    object: Vec<u8>,
    assembly: &Assembly,
    invocation: &Invocation,
    diagnostics: &mut Diagnostics,
) -> Result<Option<Vec<u8>>> {
    if assembly.is_empty() {
        return Ok(Some(object));
    }
    let parsed = listing::parse(&object)?;
    let pieces = Pieces::needed_by(&parsed, assembly, diagnostics);
    if diagnostics.has_errors() {
        return Ok(None);
    }
    if pieces.0.is_empty() {
        return Ok(Some(object));
    }
    let mut text = listing::of(&parsed, &FxHashMap::default())?;
    let starts = pieces.append_to(&mut text);
    let (assembled, messages) = assemble(&text, invocation)?;
    let located = messages.lines().filter_map(|it| locate(it, &starts));
    located.for_each(|diagnostic| diagnostics.push(diagnostic));
    if assembled.is_none() && !diagnostics.has_errors() {
        let message = format!("the assembler failed: {}", messages.trim());
        diagnostics.error(starts[0].1, message);
    }
    Ok(assembled)
}

/// The object, if the assembler made one, and what it said.
pub fn assemble(text: &[u8], invocation: &Invocation) -> Result<(Option<Vec<u8>>, String)> {
    let scratch = output::scratch_directory()?;
    let (source, object) = (scratch.path().join(SOURCE), scratch.path().join("unit.o"));
    output::write(&source, text)?;
    let mut command = link::assembler(invocation)?;
    command.env("LC_ALL", "C");
    command.arg("-c").arg(&source).arg("-o").arg(&object);
    let program = Path::new(command.get_program()).to_owned();
    let outcome = (command.output()).map_err(|cause| Error::file("run", &program, cause))?;
    let messages = String::from_utf8_lossy(&outcome.stderr).into_owned();
    Ok((std::fs::read(object).ok(), messages))
}

/// The number of the line that one of the assembler's messages is about.
pub fn line_of(message: &str) -> Option<usize> {
    message
        .split_once(SOURCE)?
        .1
        .split(':')
        .nth(1)?
        .parse()
        .ok()
}

/// Moves a message such as `unit.s:12: Error: text` to the `asm` that its line came from.
fn locate(message: &str, starts: &[(usize, Loc)]) -> Option<Diagnostic> {
    let line = line_of(message)?;
    let (_, rest) = message.split_once(SOURCE)?;
    let (_, rest) = rest.split_once(": ")?;
    let (level, text) = rest.split_once(": ")?;
    let &(_, loc) = starts.iter().rfind(|start| start.0 <= line)?;
    let text = format!("the assembler says: {text}");
    match &*level.to_lowercase() {
        "error" | "fatal error" => Some(Diagnostic::error(loc, text)),
        "warning" => Some(Diagnostic::warning("inline-asm", loc, text)),
        _ => None,
    }
}
