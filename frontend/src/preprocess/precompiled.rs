//! What stands for a precompiled header, for the build systems that ask for one.
//!
//! Reading a header is quick enough. But Meson puts only the precompiled file on the search path,
//! so that file must lead back to the header.

use std::io;
use std::path::Path;

pub const EXTENSION: &str = "gch";

/// The contents of the precompiled form of `header`.
pub fn contents(header: &Path) -> io::Result<Vec<u8>> {
    let path = std::path::absolute(header)?;
    let name = path.as_os_str().as_encoded_bytes();
    if name.iter().any(|byte| b"\"\n\r".contains(byte)) {
        return Err(io::Error::other("'#include' cannot name it"));
    }
    Ok([b"#include \"", name, b"\"\n"].concat())
}
