//! The description of mapped data, from which every array that libomptarget reads is made.

use cranelift_codegen::ir::Value;
use cranelift_module::FuncId;

use super::MapKind;
use crate::Emitter;
use crate::emit::{POINTER, clauses};
use crate::error::Result;

/// Contiguous bytes, and what mapping does to them.
#[derive(Clone, Debug)]
pub struct Section {
    pub(super) begin: Value,
    pub(super) size: Value,
    pub(super) kind: MapKind,
    pub(super) mapper: Option<FuncId>,
    pub(super) name: Option<String>,
}

impl Section {
    /// `size` bytes from the address `begin`. With a size of zero, it finds storage that is mapped
    /// already and makes none.
    pub fn new(begin: Value, size: Value, kind: MapKind) -> Self {
        Self {
            begin,
            size,
            kind,
            mapper: None,
            name: None,
        }
    }

    clauses! {
        /// Leaves it to a [mapper](Emitter::mapper) to say what is copied of each element, and
        /// what else is mapped with it.
        mapper(mapper: FuncId) => mapper = Some(mapper);
        /// What the runtime calls it in its messages.
        name(name: &str) => name = Some(name.to_owned());
    }
}

/// One object of a construct: parts of it that are mapped, or a value that a region gets.
///
/// A list of these is mapped in order and unmapped in reverse, so what holds a pointer must come
/// before what it points to.
#[derive(Clone, Debug)]
pub struct Map {
    pub(super) base: Value,
    pub(super) form: Form,
    pub(super) sections: Vec<Section>,
    pub(super) attachment: Option<Attachment>,
    pub(super) is_parameter: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Storage,
    Value,
    /// Of this many bytes.
    Copy(Value),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Attachment {
    pub pointer: Value,
    pub is_conditional: bool,
}

impl Map {
    /// Maps a section of the object at `base`, the address that the program indexes it from.
    pub fn new(base: Value, section: Section) -> Self {
        Self {
            base,
            form: Form::Storage,
            sections: vec![section],
            attachment: None,
            is_parameter: false,
        }
    }

    /// A parameter that is this `i64` on the device too.
    pub fn value(value: Value) -> Self {
        Self {
            base: value,
            form: Form::Value,
            sections: Vec::new(),
            attachment: None,
            is_parameter: true,
        }
    }

    /// A parameter that points to these bytes as they are at the launch. The region must not
    /// write them: its host version gets the original.
    pub fn copy(address: Value, size: Value) -> Self {
        Self {
            form: Form::Copy(size),
            ..Self::value(address)
        }
    }

    /// Maps another member of the object. The sections get one piece of storage, which spans them
    /// all, and one reference count; each is copied as its own kind says.
    #[must_use]
    pub fn member(mut self, section: Section) -> Self {
        self.sections.push(section);
        self
    }

    clauses! {
        /// Asks for the device's counterpart of the base: as a parameter of a launch, or from
        /// [`DataRegion::addresses`](super::DataRegion::addresses). If there is none, it is the
        /// base itself.
        parameter() => is_parameter = true;
        /// Points the device's copy of the pointer at this address, whose value is the base, at the
        /// device's copy of the object. The pointer must be mapped already, or by an earlier map.
        attach(pointer: Value) => attachment = Some(Attachment { pointer, is_conditional: false });
        /// As [`attach`](Self::attach), if the pointer is mapped. A launch looks before it maps
        /// anything. Not for mappers.
        attach_if_present(pointer: Value) =>
            attachment = Some(Attachment { pointer, is_conditional: true });
    }

    pub(super) fn has_kind(&self, kind: MapKind) -> bool {
        self.sections
            .iter()
            .any(|section| section.kind.contains(kind))
    }

    pub(super) fn is_conditional(&self) -> bool {
        self.attachment.is_some_and(|it| it.is_conditional)
    }
}

/// How many words libomptarget passes to a mapper.
pub(super) const MAPPER_PARAMETERS: usize = 6;

impl Emitter<'_, '_> {
    pub(super) fn expect_maps(&self, maps: &[Map]) -> Result<()> {
        for map in maps {
            self.expect(map.base, POINTER, "base")?;
            if let Form::Copy(size) = map.form {
                self.expect(size, POINTER, "size")?;
            }
            if let Some(attachment) = map.attachment {
                self.expect(attachment.pointer, POINTER, "pointer's address")?;
            }
            let has_parts = map.attachment.is_some() || !map.sections.is_empty();
            let problem = "members or an attachment for a value or a copy";
            self.forbid(map.form != Form::Storage && has_parts, problem)?;
            for section in &map.sections {
                self.expect(section.begin, POINTER, "section's address")?;
                self.expect(section.size, POINTER, "size")?;
                self.expect_callback(section.mapper, MAPPER_PARAMETERS, "mapper")?;
                self.expect_unpinned(section.mapper, "mapper")?;
            }
        }
        Ok(())
    }

    /// For the constructs that run no region.
    pub(super) fn expect_storage_maps(&self, maps: &[Map]) -> Result<()> {
        let is_passed = maps.iter().any(|map| map.form != Form::Storage);
        self.forbid(is_passed, "a value or a copy among its maps")?;
        self.expect_maps(maps)
    }
}
