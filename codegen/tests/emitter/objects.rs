//! The harness's programs as object files, linked and loaded.

use std::process::Command;

use cranelift_codegen::settings::{self, Configurable};
use cranelift_module::default_libcall_names;
use cranelift_object::{ObjectBuilder, ObjectModule};
use forklift_codegen::object::{ObjectFile, Settings};
use forklift_codegen::optimise::Passes;
use forklift_codegen::{Lowering, OpenMp};
use target_lexicon::Triple;
use tempfile::TempDir;

use crate::harness::{Main, ON_LIBOMP, Outcome, Program, THREADS, build, define};

/// Runs the program from an optimised object, and from a plain one.
pub fn run_both(lowering: Lowering, program: &impl Program, run: impl Fn(Main)) -> Outcome {
    from_library(linked(lowering, program, "-shared")?, &run)?;
    from_library(
        link(&plain_object(lowering, program)?, lowering, "-shared")?,
        &run,
    )
}

pub fn object_for(target: Triple) -> ObjectFile {
    let mut settings = Settings::new(target);
    settings.verify = true;
    settings.optimise = Some(Passes::default());
    ObjectFile::new("test", settings).expect("the target is supported")
}

/// A folder in which the file `linked` holds the program, as `flag` asks the linker for it.
pub fn linked(lowering: Lowering, program: &impl Program, flag: &str) -> Outcome<TempDir> {
    let (mut object, mut openmp) = (object_for(Triple::host()), OpenMp::new(lowering));
    let main = build(&mut openmp, &mut object, program)?;
    for definition in openmp.take_definitions().into_iter().chain([main]) {
        object.define(definition);
    }
    openmp.finish(&mut object)?;
    link(&object.finish(None)?.bytes, lowering, flag)
}

/// The program as Cranelift alone optimises and writes it.
fn plain_object(lowering: Lowering, program: &impl Program) -> Outcome<Vec<u8>> {
    let mut flags = settings::builder();
    for (name, value) in [
        ("is_pic", "true"),
        ("tls_model", "elf_gd"),
        ("opt_level", "speed"),
    ] {
        flags.set(name, value)?;
    }
    let isa = cranelift_native::builder()?.finish(settings::Flags::new(flags))?;
    let mut module = ObjectModule::new(ObjectBuilder::new(isa, "test", default_libcall_names())?);
    let mut openmp = OpenMp::new(lowering);
    let main = build(&mut openmp, &mut module, program)?;
    define(&mut module, main)?;
    openmp.finish(&mut module)?;
    Ok(module.finish().emit()?)
}

/// Links with no runtime but the one that the lowering is said to need.
fn link(object: &[u8], lowering: Lowering, flag: &str) -> Outcome<TempDir> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("test.o"), object)?;
    let mut link = Command::new("cc");
    link.args([
        flag,
        "test.o",
        "-o",
        "linked",
        "-l:libatomic.so.1",
        "-Wl,--no-undefined",
    ]);
    if ON_LIBOMP.contains(&lowering) {
        link.arg("-l:libomp.so.5");
    } else if lowering == Lowering::HostThreads {
        let (name, address) = THREADS.symbol();
        link.arg(format!("-Wl,--defsym={name}={address:p}"));
    }
    assert!(link.current_dir(&folder).status()?.success());
    Ok(folder)
}

fn from_library(folder: TempDir, run: impl Fn(Main)) -> Outcome {
    let output = folder.path().join("linked");
    // SAFETY: it has no initialisers, and `build` gave `program` this signature. The runtime may
    // keep pointers into it, so it stays loaded.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(output)?));
        run(*library.get::<Main>(b"program")?);
    }
    Ok(())
}
