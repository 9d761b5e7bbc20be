//! How a device object travels inside a host object.
//!
//! It is a record in a section that linkers concatenate and never load: [`MAGIC`], then the
//! format's version and the object's length as little-endian 64-bit numbers, then the object.

use std::fs::File;
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ReadCache, ReadRef};

pub const SECTION: &str = ".forklift.device";
const MAGIC: [u8; 8] = *b"FORKLIFT";
const VERSION: u64 = 1;

pub fn pack(object: &[u8]) -> Vec<u8> {
    let [version, length] = [VERSION, object.len() as u64].map(u64::to_le_bytes);
    [&MAGIC[..], &version, &length, object].concat()
}

/// The device objects of all that went into a linked file.
pub fn unpack<'a>(linked: &object::File<'a>) -> Result<Vec<&'a [u8]>, String> {
    let damaged = || format!("the device code in the section '{SECTION}' of an input is damaged");
    let mut rest = match linked.section_by_name(SECTION) {
        Some(section) => section.data().map_err(|_| damaged())?,
        None => &[],
    };
    let mut objects = Vec::new();
    while !rest.is_empty() {
        let &[MAGIC, version, length, ..] = rest.as_chunks().0 else {
            return Err(damaged());
        };
        let [version, length] = [version, length].map(u64::from_le_bytes);
        if version != VERSION {
            return Err(format!(
                "an input has device code in format {version}, and this forkcc reads format \
                 {VERSION}: compile it again"
            ));
        }
        let parts = rest[3 * MAGIC.len()..].split_at_checked(length as usize);
        let (object, after) = parts.ok_or_else(damaged)?;
        objects.push(object);
        rest = after;
    }
    Ok(objects)
}

/// Whether an object, or any member of an archive, has device code. What can't be read has none,
/// and is the linker's to complain of.
pub fn is_in(path: &Path) -> bool {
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
