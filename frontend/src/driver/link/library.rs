//! Finding libomp and the other libraries that objects need, and naming them to `cc`.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Linker, concatenate, operand};
use crate::driver::{Error, Result};
use crate::target::Target;

/// A library file, and whether the loader will find it by itself.
pub struct Library {
    pub path: PathBuf,
    pub needs_run_path: bool,
}

impl Linker<'_> {
    /// The library that an environment variable names, if it is set.
    pub fn library_from_environment(&self, variable: &str) -> Result<Option<Library>> {
        match env::var_os(variable).map(PathBuf::from) {
            Some(path) if !path.is_file() => Err(Error::file(
                "link",
                &path,
                format!("{variable} names no file"),
            )),
            path => Ok(path.map(|path| Library {
                path,
                needs_run_path: !self.is_static(),
            })),
        }
    }

    pub(super) fn find_libomp(&self) -> Result<Library> {
        if let Some(library) = self.library_from_environment("FORKCC_LIBOMP")? {
            return Ok(library);
        }
        let (names, advice): (&[&str], _) = match self.is_static() {
            true => (
                &["libomp.a"],
                "link without -static, since Debian has no package of it",
            ),
            false if self.invocation.options.target() == Target::HOST => (
                &["libomp.so.5", "libomp.so"],
                "install the package libomp5-19, or libomp5 (any version from 14 will do)",
            ),
            false => (
                &["libomp.so.5", "libomp.so"],
                "unpack the target's libomp5-19, and pass -L",
            ),
        };
        let find_in = |directory: &Path| {
            names
                .iter()
                .map(|name| directory.join(name))
                .find(|path| path.is_file())
        };
        self.find_library(find_in).ok_or_else(|| {
            let name = names[0];
            let help = "or set FORKCC_LIBOMP to its path";
            format!("cannot find the OpenMP runtime, {name}: {advice}, {help}").into()
        })
    }

    /// Asks `find_in` about each directory where a library may be, the user's first.
    pub fn find_library(&self, find_in: impl Fn(&Path) -> Option<PathBuf>) -> Option<Library> {
        let options = &self.invocation.options;
        let root = options
            .preprocessor
            .sysroot
            .as_deref()
            .unwrap_or(Path::new("/"));
        let (target, name) = (options.target(), options.target().name());
        let is_native = target == Target::HOST;

        let mut system = vec![format!("usr/lib/{name}"), format!("usr/{name}/lib")];
        if is_native || options.preprocessor.sysroot.is_some() {
            system.extend(["usr/lib64", "usr/lib", "usr/local/lib"].map(String::from));
        }
        let system: Vec<_> = system
            .iter()
            .map(|directory| root.join(directory))
            .collect();
        let from_environment = env::var_os("LIBRARY_PATH").unwrap_or_default();
        let from_environment = env::split_paths(&from_environment).filter(|_| is_native);
        // Debian keeps each version of LLVM in a tree of its own, off the loader's path.
        let private = (14..40).rev().filter(|_| is_native);
        let private = private.map(|version| root.join(format!("usr/lib/llvm-{version}/lib")));

        let user = self
            .invocation
            .library_directories
            .iter()
            .cloned()
            .chain(from_environment);
        user.chain(system.clone())
            .chain(private)
            .find_map(|directory| {
                Some(Library {
                    path: find_in(&directory)?,
                    needs_run_path: is_native && !self.is_static() && !system.contains(&directory),
                })
            })
    }

    /// The arguments that link `library`.
    ///
    /// CMake learns of the OpenMP runtime from the linker's command line, where it understands
    /// only `-lNAME`, and then takes `NAME` for the name of a file if it looks like one. So
    /// `libomp.so.5` is linked as `-llibomp.so.5`, through a link that has the name `ld` expects.
    pub fn library_arguments(&self, library: &Library) -> Result<Vec<OsString>> {
        let failed = |cause| Error::file("link", &library.path, cause);
        let path = std::path::absolute(&library.path).map_err(failed)?;
        let (Some(directory), Some(name)) = (path.parent(), path.file_name()) else {
            return Ok(vec![path.into()]);
        };
        if self.is_static() {
            return Ok(vec![path.into(), "-lm".into()]);
        }
        let link = self
            .scratch
            .join(concatenate(["lib".as_ref(), name, ".so".as_ref()]));
        if !link.exists() {
            std::os::unix::fs::symlink(&path, link).map_err(failed)?;
        }
        let mut arguments = vec![
            concatenate(["-L".as_ref(), self.scratch.as_ref()]),
            concatenate(["-L".as_ref(), directory.as_ref()]),
            concatenate(["-l".as_ref(), name]),
        ];
        if library.needs_run_path {
            arguments.extend(["-Xlinker", "-rpath", "-Xlinker"].map(OsString::from));
            arguments.push(directory.into());
        }
        Ok(arguments)
    }

    /// Atomic operations on wide objects call libatomic; other programs do not come to need it.
    pub(super) fn link_atomics_if_needed(&mut self) {
        let find_in =
            |directory: &Path| Some(directory.join("libatomic.so.1")).filter(|path| path.is_file());
        if let Some(library) = self.find_library(find_in).filter(|_| !self.is_static()) {
            self.runtime.push("-Wl,--push-state,--as-needed".into());
            self.runtime.push(operand(&library.path));
            self.runtime.push("-Wl,--pop-state".into());
        }
    }
}
