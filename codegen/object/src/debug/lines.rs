//! The line table.

use std::path::Path;

use cranelift_codegen::gimli::write::{FileId, LineProgram, LineString};
use cranelift_codegen::gimli::{Encoding, LineEncoding};
use cranelift_module::FuncOrDataId::Func;
use rustc_hash::FxHashMap;

use super::{Function, Position, Unit};
use crate::compile::Code;
use crate::elf::address_of;

pub(super) struct Lines<'a> {
    pub program: LineProgram,
    files: FxHashMap<&'a Path, FileId>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(encoding: Encoding, unit: &Unit<'a>) -> Self {
        let [directory, file] =
            [unit.directory, unit.file].map(|path| LineString::String(unit.path_text(path)));
        let steps = LineEncoding::default();
        Self {
            program: LineProgram::new(encoding, steps, directory, None, file, None),
            files: FxHashMap::default(),
        }
    }

    pub(super) fn file(&mut self, unit: &Unit<'a>, path: &'a Path) -> FileId {
        *self.files.entry(path).or_insert_with(|| {
            let directory = self.program.default_directory();
            let name = LineString::String(unit.path_text(path));
            self.program.add_file(name, directory, None)
        })
    }

    pub(super) fn add_function(&mut self, unit: &Unit<'a>, function: &Function, code: &Code) {
        let Some(mut current) = unit.position(function.location) else {
            return;
        };
        let start = address_of(Func(function.id), 0);
        self.program.begin_sequence(Some(start));
        self.add_row(unit, 0, current, true);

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
            self.add_row(unit, run.start, position, new_line || in_prologue);
            (current, in_prologue) = (position, false);
        }
        self.program.end_sequence(code.bytes.len() as u64);
    }

    fn add_row(
        &mut self,
        unit: &Unit<'a>,
        offset: u32,
        position: Position<'a>,
        is_statement: bool,
    ) {
        let file = self.file(unit, position.file);
        let row = self.program.row();
        row.address_offset = offset.into();
        row.file = file;
        row.line = position.line.into();
        row.column = position.column.into();
        row.is_statement = is_statement;
        self.program.generate_row();
    }
}
