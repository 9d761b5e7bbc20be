//! The tree of debugging entries: the unit, its functions, their scopes and their variables.

use cranelift_codegen::gimli::write::{
    AttributeValue, DwarfUnit, Expression, Range, RangeList, Sections, UnitEntryId,
};
use cranelift_codegen::gimli::{self, DwAt, DwTag, Encoding, Format};
use cranelift_codegen::ir::SourceLoc;
use cranelift_module::FuncOrDataId::{self, Data, Func};
use cranelift_module::{FuncId, Linkage};

use super::lines::Lines;
use super::{Function, Storage, Unit, Variable, dwarf_text};
use crate::Error;
use crate::compile::Code;
use crate::elf::{DwarfSection, Writer, address_of};

/// Version 4 says all that we need, and more tools read it.
const ENCODING: Encoding = Encoding {
    format: Format::Dwarf32,
    version: 4,
    address_size: 8,
};

pub(crate) fn write(writer: &mut Writer<'_>, unit: &Unit<'_>) -> Result<(), Error> {
    let mut entries = Entries {
        unit,
        writer,
        dwarf: DwarfUnit::new(ENCODING),
        lines: Lines::new(ENCODING, unit),
        types: Vec::new(),
    };
    entries.add_unit();
    let mut dwarf = entries.dwarf;
    dwarf.unit.line_program = entries.lines.program;

    let mut sections = Sections::new(DwarfSection::default());
    dwarf.write(&mut sections).map_err(Error::format)?;
    sections.for_each(|id, section| writer.add_dwarf(id, section))
}

pub(super) struct Entries<'a, 'u> {
    pub unit: &'a Unit<'u>,
    pub writer: &'a Writer<'a>,
    pub dwarf: DwarfUnit,
    lines: Lines<'u>,
    /// The entry for each of the unit's types but `void`.
    pub types: Vec<Option<UnitEntryId>>,
}

impl Entries<'_, '_> {
    pub(super) fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    pub(super) fn set_number(&mut self, entry: UnitEntryId, name: DwAt, number: u64) {
        self.set(entry, name, AttributeValue::Udata(number));
    }

    pub(super) fn set_flag(&mut self, entry: UnitEntryId, name: DwAt) {
        self.set(entry, name, AttributeValue::FlagPresent);
    }

    pub(super) fn set_name(&mut self, entry: UnitEntryId, name: &str) {
        self.set_text(entry, gimli::DW_AT_name, name.as_bytes());
    }

    /// An expression for the address of `storage` in a frame of `function`.
    pub(super) fn address(&self, function: Option<FuncId>, storage: Storage) -> Option<Expression> {
        let slot_offset = |slot| self.writer.code(function?)?.map.slot_offset(slot);
        let mut expression = Expression::new();
        match storage {
            Storage::Slot(slot, offset) => {
                expression.op_fbreg(slot_offset(slot)? + i64::from(offset));
            }
            Storage::Behind(slot) => {
                expression.op_fbreg(slot_offset(slot)?);
                expression.op_deref();
            }
            Storage::Data(data) if self.writer.holds(Data(data)) => {
                expression.op_addr(address_of(Data(data), 0));
                if self.writer.symbols().is_thread_local(Data(data)) {
                    // AArch64's linkers have no relocation for this; debuggers use the symbol.
                    self.writer.is_x86().then_some(())?;
                    expression.op(gimli::DW_OP_GNU_push_tls_address);
                }
            }
            _ => return None,
        }
        Some(expression)
    }

    fn set_text(&mut self, entry: UnitEntryId, name: DwAt, text: &[u8]) {
        let text = self.dwarf.strings.add(dwarf_text(text));
        self.set(entry, name, AttributeValue::StringRef(text));
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: Vec<Range>) {
        let ranges = self.dwarf.unit.ranges.add(RangeList(ranges));
        let ranges = AttributeValue::RangeListRef(ranges);
        self.set(entry, gimli::DW_AT_ranges, ranges);
    }

    fn set_declared_at(&mut self, entry: UnitEntryId, location: SourceLoc) {
        if let Some(position) = self.unit.position(location) {
            let file = AttributeValue::FileIndex(Some(self.lines.file(self.unit, position.file)));
            self.set(entry, gimli::DW_AT_decl_file, file);
            self.set_number(entry, gimli::DW_AT_decl_line, position.line.into());
        }
    }

    fn mark_if_external(&mut self, entry: UnitEntryId, symbol: FuncOrDataId) {
        if self.writer.symbols().linkage(symbol) != Some(Linkage::Local) {
            self.set_flag(entry, gimli::DW_AT_external);
        }
    }

    fn add_unit(&mut self) {
        let (unit, root) = (self.unit, self.dwarf.unit.root());
        self.set_text(root, gimli::DW_AT_producer, unit.producer.as_bytes());
        let language = AttributeValue::Language(unit.language);
        self.set(root, gimli::DW_AT_language, language);
        for (name, path) in [
            (gimli::DW_AT_name, unit.file),
            (gimli::DW_AT_comp_dir, unit.directory),
        ] {
            self.set_text(root, name, &unit.path_text(path));
        }
        let base = AttributeValue::Address(gimli::write::Address::Constant(0));
        self.set(root, gimli::DW_AT_low_pc, base);

        self.add_types();
        self.add_variables(root, gimli::DW_TAG_variable, None, &unit.globals);
        let mut ranges = Vec::new();
        for function in &unit.functions {
            let leaves = self.leaves_of(function);
            for function in [function].into_iter().chain(&leaves) {
                if let Some(code) = self.writer.code(function.id) {
                    self.add_function(function, code);
                    ranges.push(code_range(function.id, 0..code.bytes.len() as u32));
                }
            }
        }
        if !ranges.is_empty() {
            self.set_ranges(root, ranges);
        }
    }

    /// They go by their symbols' names, so that a breakpoint on their owner is not hit twice.
    fn leaves_of(&self, owner: &Function) -> Vec<Function> {
        let describe = |&id: &FuncId| {
            let first = self.writer.code(id)?.map.runs.first()?;
            let name = self.writer.symbols().name(Func(id)).into();
            Some(Function::new(id, name, first.location))
        };
        let code = self.writer.code(owner.id).into_iter();
        (code.flat_map(|code| &code.leaves).filter_map(describe)).collect()
    }

    fn add_function(&mut self, function: &Function, code: &Code) {
        self.lines.add_function(self.unit, function, code);

        let root = self.dwarf.unit.root();
        let entry = self.dwarf.unit.add(root, gimli::DW_TAG_subprogram);
        self.set_name(entry, &function.name);
        self.mark_if_external(entry, Func(function.id));
        self.set_declared_at(entry, function.location);
        self.set_flag(entry, gimli::DW_AT_prototyped);
        if let Some(result) = function.result {
            self.set_type(entry, result);
        }
        let start = AttributeValue::Address(address_of(Func(function.id), 0));
        self.set(entry, gimli::DW_AT_low_pc, start);
        self.set_number(entry, gimli::DW_AT_high_pc, code.bytes.len() as u64);
        let mut frame = Expression::new();
        frame.op(gimli::DW_OP_call_frame_cfa);
        let frame = AttributeValue::Exprloc(frame);
        self.set(entry, gimli::DW_AT_frame_base, frame);

        let id = Some(function.id);
        let parameter = gimli::DW_TAG_formal_parameter;
        self.add_variables(entry, parameter, id, &function.parameters);
        self.add_variables(entry, gimli::DW_TAG_variable, id, &function.variables);
        self.add_scopes(entry, function, code);
    }

    fn add_scopes(&mut self, body: UnitEntryId, function: &Function, code: &Code) {
        let mut blocks: Vec<UnitEntryId> = Vec::new();
        for scope in &function.scopes {
            let parent = scope.parent.and_then(|parent| blocks.get(parent));
            let parent = parent.copied().unwrap_or(body);
            let pieces =
                (!scope.variables.is_empty()).then(|| code.map.code_of(&scope.instructions));
            let Some(pieces) = pieces.filter(|pieces| !pieces.is_empty()) else {
                blocks.push(parent);
                continue;
            };
            let block = self.dwarf.unit.add(parent, gimli::DW_TAG_lexical_block);
            let ranges = pieces.into_iter().map(|at| code_range(function.id, at));
            self.set_ranges(block, ranges.collect());
            let id = Some(function.id);
            self.add_variables(block, gimli::DW_TAG_variable, id, &scope.variables);
            blocks.push(block);
        }
    }

    fn add_variables(
        &mut self,
        parent: UnitEntryId,
        tag: DwTag,
        function: Option<FuncId>,
        variables: &[Variable],
    ) {
        for variable in variables {
            let entry = self.dwarf.unit.add(parent, tag);
            self.set_name(entry, &variable.name);
            self.set_type(entry, variable.ty);
            self.set_declared_at(entry, variable.location);
            if let (None, Storage::Data(data)) = (function, variable.storage) {
                self.mark_if_external(entry, Data(data));
            }
            if let Some(location) = self.location(function, variable.storage, &variable.history) {
                self.set(entry, gimli::DW_AT_location, location);
            }
        }
    }
}

fn code_range(function: FuncId, bytes: std::ops::Range<u32>) -> Range {
    Range::StartEnd {
        begin: address_of(Func(function), bytes.start),
        end: address_of(Func(function), bytes.end),
    }
}
