//! Writing results so that a file is either whole or absent.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use super::{Error, Result};

/// Whether `path` is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether both paths lead to one regular file.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let identity = |path: &Path| {
        let status = path.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((status.dev(), status.ino()))
    };
    identity(second).is_some_and(|second| identity(first) == Some(second))
}

/// Removes the result of an earlier run, which must not pass for this one's.
pub fn discard(path: &Path) {
    if !is_standard_stream(path) && path.symlink_metadata().is_ok_and(|status| status.is_file()) {
        _ = fs::remove_file(path);
    }
}

/// A directory that is removed when it is dropped.
pub fn scratch_directory() -> Result<tempfile::TempDir> {
    tempfile::TempDir::with_prefix("forkcc-")
        .map_err(|cause| Error::file("make a directory in", &std::env::temp_dir(), cause))
}

pub fn write(path: &Path, contents: &[u8]) -> Result {
    let written = if is_standard_stream(path) {
        let mut stream = io::stdout().lock();
        stream.write_all(contents).and_then(|()| stream.flush())
    } else if path
        .symlink_metadata()
        .is_ok_and(|status| !status.is_file())
    {
        // A device, a pipe or a link is written through, not replaced.
        fs::write(path, contents)
    } else {
        replace(path, contents)
    };
    written.map_err(|cause| match cause.kind() {
        // The reader has seen all that it wants.
        ErrorKind::BrokenPipe => Error::Reported,
        _ => Error::file("write", path, cause),
    })
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = tempfile::Builder::new()
        .prefix(".forkcc-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))
        .map_err(|cause| io::Error::from(cause.kind()))?;
    file.as_file_mut().write_all(contents)?;
    // Renaming over a file makes ext4 flush the new one, which can take longer than compiling it.
    discard(path);
    file.persist(path)?;
    Ok(())
}
