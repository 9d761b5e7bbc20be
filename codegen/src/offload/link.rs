//! Gathering a program's device code at link time.
//!
//! Each host object carries its device object in a [`container`]. Only the linker knows which
//! members of an archive a program needs, so the host is linked twice:
//!
//! 1. Link it with [`KEEP_DEVICE_CODE`]. The result has the device objects of exactly the inputs
//!    that it needs, and [`DeviceCode::gather`] finds them.
//! 2. Link their [`image_objects`](DeviceCode::image_objects) with [`IMAGE_OPTIONS`] and libomp.
//! 3. Link the host again, with the image's [`registration`](DeviceCode::registration).
//!
//! For Vulkan, the library itself links the units: step 2 is `DeviceCode::vulkan_registration`.
//!
//! This module runs no program, and writes no file.

use std::fs::File;
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, ReadRef};
use rustc_hash::FxHashSet;
use target_lexicon::Triple;

use super::container::{self, SECTION, Unreadable};
#[cfg(feature = "vulkan")]
use super::vulkan;
use super::{define_image_routines, register_image};
use crate::object::{ObjectFile, Settings};

/// The option of `cc` for the first link, which must keep all sections and symbols.
pub const KEEP_DEVICE_CODE: &str = "-Wl,--no-gc-sections,--strip-debug";

/// The options of `cc` for an image. The host must not capture the device's symbols, and threads
/// may outlive the registration.
pub const IMAGE_OPTIONS: [&str; 2] = ["-shared", "-Wl,-Bsymbolic,-z,nodelete"];

/// Before every constructor that a program can have, since those may offload.
const REGISTRATION_PRIORITY: u16 = 1;

/// Why a program's device code could not be gathered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// A linked file is no ELF.
    #[error("cannot read the linker's output: {0}")]
    Output(String),
    /// An input's device code can't be read.
    #[error(transparent)]
    Container(#[from] Unreadable),
    /// The image refers to these functions and variables of the host. It would fail to load, or
    /// work on the host's data.
    #[error("device code uses '{}', which only the host has", .0.join("', '"))]
    HostOnly(Vec<String>),
    /// The units for Vulkan could not be linked.
    #[cfg(feature = "vulkan")]
    #[error(transparent)]
    Vulkan(#[from] vulkan::Error),
    /// The emitter failed on an object that completes the program.
    #[error(transparent)]
    Emit(#[from] crate::Error),
    /// Such an object could not be written.
    #[error(transparent)]
    Object(#[from] crate::object::Error),
}

/// The device code of all that went into a linked file.
#[derive(Debug)]
pub struct DeviceCode<'a> {
    target: Triple,
    host: object::File<'a>,
    objects: Vec<&'a [u8]>,
}

impl<'a> DeviceCode<'a> {
    /// Reads the result of the first link.
    pub fn gather(target: Triple, linked: &'a [u8]) -> Result<Self, LinkError> {
        let host = parse(linked)?;
        let section = host.section_by_name(SECTION).map(|section| section.data());
        let section = section.transpose().map_err(|_| Unreadable::Damaged)?;
        Ok(Self {
            objects: container::unpack(section.unwrap_or_default())?,
            target,
            host,
        })
    }

    /// The objects of the image: those of the inputs, and one with
    /// [its routines](define_image_routines).
    pub fn image_objects(&self) -> Result<Vec<Vec<u8>>, LinkError> {
        let mut routines = self.new_object("routines.o")?;
        define_image_routines(&mut routines)?;
        let gathered = self.objects.iter().map(|object| object.to_vec());
        Ok(gathered.chain([routines.finish(None)?.bytes]).collect())
    }

    /// An object for the host that contains the linked `image`, and registers it on start-up.
    pub fn registration(&self, image: &[u8]) -> Result<Vec<u8>, LinkError> {
        self.check_references(&parse(image)?)?;
        self.register(image)
    }

    /// How many of the inputs have code for Vulkan, and how many for libomptarget's host plugin. A
    /// program has one runtime, and so an image of only one kind.
    #[cfg(feature = "vulkan")]
    pub fn count_by_device(&self) -> (usize, usize) {
        let units = self.objects.iter().filter(|it| vulkan::is_unit(it)).count();
        (units, self.objects.len() - units)
    }

    /// An object for the host that contains all the code for Vulkan, and registers it on start-up.
    #[cfg(feature = "vulkan")]
    pub fn vulkan_registration(&self) -> Result<Vec<u8>, LinkError> {
        let units: Vec<_> = self
            .objects
            .iter()
            .copied()
            .filter(|it| vulkan::is_unit(it))
            .collect();
        match vulkan::link(self.target.clone(), &units) {
            Err(vulkan::Error::HostOnly(names)) => Err(LinkError::HostOnly(names)),
            image => self.register(&image?),
        }
    }

    fn register(&self, image: &[u8]) -> Result<Vec<u8>, LinkError> {
        let mut object = self.new_object("registration.o")?;
        let register = register_image(&mut object, image)?;
        object.add_constructor(register, Some(REGISTRATION_PRIORITY));
        Ok(object.finish(None)?.bytes)
    }

    fn new_object(&self, name: &str) -> Result<ObjectFile, LinkError> {
        Ok(ObjectFile::new(name, Settings::new(self.target.clone()))?)
    }

    /// The image may use shared libraries, but nothing that the host itself defines.
    fn check_references(&self, image: &object::File) -> Result<(), LinkError> {
        let imports = (image.dynamic_symbols()).filter(|it| it.is_undefined() && !it.is_weak());
        let imports: FxHashSet<&str> = imports.filter_map(|it| it.name().ok()).collect();
        let own = (self.host.symbols()).filter(|it| it.is_global() && !it.is_undefined());
        let used = (own.filter_map(|it| it.name().ok())).filter(|it| imports.contains(it));
        let mut used: Vec<_> = used.map(str::to_owned).collect();
        used.sort_unstable();
        match used.is_empty() {
            true => Ok(()),
            false => Err(LinkError::HostOnly(used)),
        }
    }
}

fn parse(linked: &[u8]) -> Result<object::File<'_>, LinkError> {
    object::File::parse(linked).map_err(|cause| LinkError::Output(cause.to_string()))
}

/// Whether an object, or any member of an archive, has device code. What can't be read has none,
/// and is the linker's to complain of.
pub fn has_device_code(path: &Path) -> bool {
    fn has_section<'a>(data: impl ReadRef<'a>) -> bool {
        object::File::parse(data).is_ok_and(|file| file.section_by_name(SECTION).is_some())
    }
    let Ok(file) = File::open(path).map(ReadCache::new) else {
        return false;
    };
    let Ok(archive) = ArchiveFile::parse(&file) else {
        return has_section(&file);
    };
    archive.members().map_while(Result::ok).any(|member| {
        let (offset, size) = member.file_range();
        has_section(file.range(offset, size))
    })
}
