//! What to tell someone whose link has failed, or has made a program with two OpenMP runtimes.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cranelift_object::object::elf::{DT_NEEDED, FileHeader64};
use cranelift_object::object::read::elf::{Dyn, FileHeader};
use cranelift_object::object::{LittleEndian, ReadCache};

use super::Linker;
use crate::driver::invocation::{Input, Invocation};

/// The option that would mend what a linker has complained of.
pub fn for_failure(messages: &str, invocation: &Invocation) -> Option<&'static str> {
    let lacks = |prefix: &str| {
        let undefined = messages.lines().filter(|line| line.contains("undefined"));
        let mut words = undefined.flat_map(|line| line.split([' ', '`', '\'', '‘']));
        !invocation.links_libomp && words.any(|word| word.starts_with(prefix))
    };
    let overflows = [
        "relocation truncated to fit",
        "failed to convert GOTPCREL",
        "relocation overflow",
        "PC32 out of range",
    ];
    if ["omp_", "__kmpc_", "GOMP_"].into_iter().any(lacks) {
        Some("the OpenMP runtime is missing: compile and link with -fopenmp")
    } else if overflows.iter().any(|it| messages.contains(it)) {
        Some("the static data may exceed 2 GiB: compile every file and link with -mcmodel=medium")
    } else {
        None
    }
}

/// A warning, if loading `program` brings in both libgomp and libomp.
pub fn for_two_runtimes(linker: &Linker, program: &Path) -> Option<String> {
    // Each library, with the file that needs it.
    let mut loaded: Vec<(OsString, PathBuf)> = Vec::new();
    let mut unread = vec![program.to_owned()];
    while let Some(file) = unread.pop() {
        for name in needed_by(&file).unwrap_or_default() {
            if loaded.iter().all(|it| it.0 != name) {
                unread.extend(find(linker, &name));
                loaded.push((name, file.clone()));
            }
        }
    }
    let user_of = |runtime: &str| {
        let is_runtime = |name: &OsStr| name.as_bytes().starts_with(runtime.as_bytes());
        Some(loaded.iter().find(|it| is_runtime(&it.0))?.1.display())
    };
    let (of_gomp, of_omp) = (user_of("libgomp.so")?, user_of("libomp.so")?);
    Some(format!(
        "two OpenMP runtimes will be loaded: libgomp for '{of_gomp}', and libomp for '{of_omp}'. \
         They share no threads unless libomp comes first, and serves both: link the program with \
         forkcc -fopenmp, and without libgomp"
    ))
}

fn find(linker: &Linker, name: &OsStr) -> Option<PathBuf> {
    let find_in = |directory: &Path| Some(directory.join(name)).filter(|path| path.is_file());
    let beside_input = linker
        .invocation
        .inputs
        .iter()
        .find_map(|input| match input {
            Input::Object(path) if path.as_os_str() == name => Some(path.clone()),
            Input::Object(path) if path.to_string_lossy().contains(".so") => {
                find_in(path.parent()?)
            }
            _ => None,
        });
    beside_input.or_else(|| Some(linker.find_library(find_in)?.path))
}

/// The shared libraries that a file names.
fn needed_by(path: &Path) -> Option<Vec<OsString>> {
    let file = &ReadCache::new(path.is_file().then(|| File::open(path))?.ok()?);
    let header = FileHeader64::<LittleEndian>::parse(file).ok()?;
    let sections = header.sections(LittleEndian, file).ok()?;
    let (entries, strings) = sections.dynamic(LittleEndian, file).ok()??;
    let strings = sections.strings(LittleEndian, file, strings).ok()?;
    let needed = entries
        .iter()
        .filter(|it| it.d_tag(LittleEndian) == DT_NEEDED);
    let names = needed.filter_map(|it| it.string(LittleEndian, strings).ok());
    Some(names.map(|name| OsStr::from_bytes(name).into()).collect())
}
