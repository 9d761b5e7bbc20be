//! The line table.

use std::path::Path;

use cranelift_codegen::gimli::write::{FileId, LineProgram, LineString};
use cranelift_codegen::gimli::{Encoding, LineEncoding};
use cranelift_module::FuncOrDataId::Func;
use rustc_hash::FxHashMap;

use super::{Function, Position, Unit};
use crate::object::compile::Code;
use crate::object::elf::address_of;

pub(super) struct Lines<'a> {
    pub program: LineProgram,
    files: FxHashMap<&'a Path, FileId>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(encoding: Encoding, unit: &Unit<'a>) -> Self {
        let [directory, file] = [unit.directory, unit.file].map(line_string);
        let steps = LineEncoding::default();
        Self {
            program: LineProgram::new(encoding, steps, directory, None, file, None),
            files: FxHashMap::default(),
        }
    }

    pub(super) fn file(&mut self, path: &'a Path) -> FileId {
        *self.files.entry(path).or_insert_with(|| {
            let directory = self.program.default_directory();
            self.program.add_file(line_string(path), directory, None)
        })
    }

    pub(super) fn add_function(&mut self, unit: &Unit<'a>, function: &Function, code: &Code) {
        let Some(mut current) = unit.position(function.location) else {
            return;
        };
        let start = address_of(Func(function.id), 0);
        self.program.begin_sequence(Some(start));
        self.add_row(0, current, true);

        let mut in_prologue = true;
        let mut location = function.location;
        for run in &code.map.runs {
            if std::mem::replace(&mut location, run.location) == run.location {
                continue;
            }
            let position = unit.position(location);
            let Some(position) = position.filter(|&position| position != current) else {
                continue;
            };
            let new_line = (position.file, position.line) != (current.file, current.line);
            self.program.row().prologue_end = in_prologue;
            self.add_row(run.start, position, new_line || in_prologue);
            (current, in_prologue) = (position, false);
        }
        self.program.end_sequence(code.bytes.len() as u64);
    }

    fn add_row(&mut self, offset: u32, position: Position<'a>, is_statement: bool) {
        let file = self.file(position.file);
        let row = self.program.row();
        row.address_offset = offset.into();
        row.file = file;
        row.line = position.line.into();
        row.column = position.column.into();
        row.is_statement = is_statement;
        self.program.generate_row();
    }
}

/// Text as DWARF can hold it: without nulls, and for a path not empty.
pub(super) fn dwarf_text(text: &[u8]) -> Vec<u8> {
    let text: Vec<u8> = text.iter().copied().filter(|&byte| byte != 0).collect();
    if text.is_empty() { b".".into() } else { text }
}

fn line_string(path: &Path) -> LineString {
    LineString::String(dwarf_text(path.as_os_str().as_encoded_bytes()))
}
