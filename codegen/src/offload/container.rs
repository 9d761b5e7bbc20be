//! How a device object travels inside a host object.
//!
//! It is a record in [`SECTION`], which linkers must concatenate and need never load: `FORKLIFT`,
//! then the format's version and the object's length as little-endian 64-bit numbers, then the
//! object.

/// The section of a host object that holds its device code.
pub const SECTION: &str = ".forklift.device";
const MAGIC: [u8; 8] = *b"FORKLIFT";
const VERSION: u64 = 1;

/// Why the records of a section can't be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unreadable {
    /// A record is cut short, or is none.
    #[error("the device code in the section '{SECTION}' of an input is damaged")]
    Damaged,
    /// A record has this version, which comes from a later release.
    #[error(
        "an input has device code in format {0}, and this compiler reads format {VERSION}: \
         compile it again"
    )]
    Version(u64),
}

/// The record for a device object.
pub fn pack(object: &[u8]) -> Vec<u8> {
    let [version, length] = [VERSION, object.len() as u64].map(u64::to_le_bytes);
    [&MAGIC[..], &version, &length, object].concat()
}

/// The device objects in the contents of a section.
pub fn unpack(mut section: &[u8]) -> Result<Vec<&[u8]>, Unreadable> {
    let mut objects = Vec::new();
    while !section.is_empty() {
        let &[MAGIC, version, length, ..] = section.as_chunks().0 else {
            return Err(Unreadable::Damaged);
        };
        let [version, length] = [version, length].map(u64::from_le_bytes);
        if version != VERSION {
            return Err(Unreadable::Version(version));
        }
        let parts = section[3 * MAGIC.len()..].split_at_checked(length as usize);
        let (object, rest) = parts.ok_or(Unreadable::Damaged)?;
        objects.push(object);
        section = rest;
    }
    Ok(objects)
}
