//! Looks every row of the table up in the installed libraries.

use forklift_abi::{Entry, entry, offload};
use libloading::Library;

/// Opens a library, or says why the test can't run. CI must have them all.
fn open(name: &str) -> Option<Library> {
    // SAFETY: these libraries' initialisers have no preconditions.
    match unsafe { Library::new(name) } {
        Ok(library) => Some(library),
        Err(error) if std::env::var_os("CI").is_some() => panic!("{error}"),
        Err(error) => {
            eprintln!("skipped: {error}");
            None
        }
    }
}

fn exports(library: &Library, entry: &Entry) -> bool {
    // SAFETY: the symbol is never used.
    unsafe { library.get::<*const ()>(entry.name.as_bytes()) }.is_ok()
}

#[test]
fn libomp_exports_every_entry() {
    let Some(libomp) = open("libomp.so.5") else {
        return;
    };
    for entry in entry::ALL {
        assert!(exports(&libomp, entry), "{} is missing", entry.name);
    }
}

#[test]
fn libatomic_and_libc_export_every_system_entry() {
    // A look-up also searches the libraries that this one needs.
    let Some(libatomic) = open("libatomic.so.1") else {
        return;
    };
    for entry in entry::system::ALL {
        assert!(exports(&libatomic, entry), "{} is missing", entry.name);
    }
}

#[test]
fn libomptarget_and_libomp_export_every_offload_entry() {
    let mut paths = (19..=22).map(|it| format!("/usr/lib/llvm-{it}/lib/libomptarget.so.{it}.1"));
    let path = paths.find(|path| std::path::Path::new(path).exists());
    let Some(libomptarget) = open(path.as_deref().unwrap_or("libomptarget.so")) else {
        return;
    };
    for entry in offload::ALL.iter().chain(offload::host::ALL) {
        assert!(exports(&libomptarget, entry), "{} is missing", entry.name);
    }
}
