//! Linking a program that has device code.
//!
//! Only the linker knows which members of an archive a program needs, so the host is linked twice.
//! The first result holds the device objects of exactly those inputs. They are linked into one
//! image, and the second link adds an object that contains the image and registers it.

pub mod container;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use forklift_codegen::object::{ObjectFile, Settings};
use forklift_codegen::offload::{define_image_routines, register_image};
use object::{Object, ObjectSymbol};
use rustc_hash::FxHashSet;

use super::invocation::{Input, Invocation};
use super::link::{self, Library, Linker};
use super::{Error, Result, write_error_stream};

/// Before every constructor that a program can have, since those may offload.
const REGISTRATION_PRIORITY: u16 = 1;

/// To check libomptarget's own references, the linker would read all of libLLVM, which takes seven
/// times as long as the rest of a small link.
const TRUST_LIBRARIES: &str = "-Wl,--allow-shlib-undefined";

/// Whether the program is to have a device image. Build systems do not always repeat the
/// compiler's flags when they link, so an input with device code asks for one too.
pub fn is_needed(invocation: &Invocation) -> bool {
    let has_device_code = |input: &Input| match input {
        Input::Source(..) => false,
        Input::Object(path) => container::is_in(path),
        Input::LinkerOption(option) => {
            let name = option.to_str().and_then(|it| it.strip_prefix("-l"));
            let archive = name.map(|name| format!("lib{name}.a"));
            let mut directories = invocation.library_directories.iter();
            archive.is_some_and(|name| directories.any(|it| container::is_in(&it.join(&name))))
        }
    };
    invocation.options.offload_target.is_some() || invocation.inputs.iter().any(has_device_code)
}

impl Linker<'_> {
    pub(super) fn find_libomptarget(&self) -> Result<Library> {
        if self.is_static() {
            let message = "a program that offloads cannot be linked with -static, \
                           as libomptarget is only a shared library";
            return Err(message.to_owned().into());
        }
        if let Some(library) = self.library_from_environment("FORKCC_LIBOMPTARGET")? {
            return Ok(library);
        }
        let find_in = |directory: &Path| {
            let names = (19..40).rev().map(|it| format!("libomptarget.so.{it}.1"));
            names.map(|it| directory.join(it)).find(|it| it.is_file())
        };
        self.find_library(find_in).ok_or_else(|| {
            "cannot find the offloading runtime, libomptarget 19 or later: install the package \
             libomp5-19 or liboffload-22, or set FORKCC_LIBOMPTARGET to its path; without \
             -fopenmp-targets, target regions run on the host"
                .to_owned()
                .into()
        })
    }

    pub(super) fn link_with_image(&self, program: &Path) -> Result {
        let host = self.link_host_alone()?;
        let host = parse(&host)?;
        let image = self.link_image(&container::unpack(&host)?)?;
        check_references(&parse(&image)?, &host)?;
        let registration = self.generate("registration.o", |object| {
            let register = register_image(object, &image)?;
            object.add_constructor(register, Some(REGISTRATION_PRIORITY));
            Ok(())
        })?;
        link::run(
            self.command(&[registration, TRUST_LIBRARIES.into()], program)?,
            self.invocation,
        )
    }

    /// Links with all sections and symbols kept. Its warnings are left to the second link.
    fn link_host_alone(&self) -> Result<Vec<u8>> {
        let path = self.scratch.join("host");
        let keep = "-Wl,--no-gc-sections,--strip-debug";
        let mut command = self.command(&[keep.into(), TRUST_LIBRARIES.into()], &path)?;
        match command.output() {
            Ok(output) if output.status.success() => {}
            Ok(output) if !output.stderr.is_empty() => {
                write_error_stream(&String::from_utf8_lossy(&output.stderr));
                return Err(Error::Reported);
            }
            _ => link::run(command, self.invocation)?,
        }
        read(&path)
    }

    fn link_image(&self, objects: &[&[u8]]) -> Result<Vec<u8>> {
        let path = self.scratch.join("image.so");
        let mut command = link::cc(self.invocation)?;
        // The host must not capture the device's symbols, and threads may outlive the registration.
        command.args(["-shared", "-Wl,-Bsymbolic,-z,nodelete"]);
        for (index, object) in objects.iter().enumerate() {
            command.arg(self.write(&format!("device-{index}.o"), object)?);
        }
        command.arg(self.generate("routines.o", |object| define_image_routines(object))?);
        command.args(&self.runtime).arg("-lm");
        command.arg("-o").arg(link::operand(&path));
        link::run(command, self.invocation)?;
        read(&path)
    }

    /// Makes an object in the scratch directory.
    fn generate(
        &self,
        name: &str,
        define: impl FnOnce(&mut ObjectFile) -> std::result::Result<(), forklift_codegen::Error>,
    ) -> Result<OsString> {
        let settings = Settings::new(self.invocation.options.triple.clone());
        let mut object = ObjectFile::new(name, settings).map_err(|it| it.to_string())?;
        define(&mut object).map_err(|it| it.to_string())?;
        let finished = object.finish(None).map_err(|it| it.to_string())?;
        self.write(name, &finished.bytes)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<OsString> {
        let path: PathBuf = self.scratch.join(name);
        std::fs::write(&path, bytes).map_err(|cause| Error::file("write", &path, cause))?;
        Ok(link::operand(&path))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::file("read", path, cause))
}

fn parse(linked: &[u8]) -> Result<object::File<'_>> {
    object::File::parse(linked)
        .map_err(|it| format!("cannot read the linker's output: {it}").into())
}

/// The image may use shared libraries, but none of the host's own functions and variables. It
/// would fail to load, or work on the host's data.
fn check_references(image: &object::File, host: &object::File) -> Result {
    let imports = image
        .dynamic_symbols()
        .filter(|it| it.is_undefined() && !it.is_weak());
    let imports: FxHashSet<&str> = imports.filter_map(|it| it.name().ok()).collect();
    let own = host
        .symbols()
        .filter(|it| it.is_global() && !it.is_undefined());
    let own = own.filter_map(|it| it.name().ok());
    let mut missing: Vec<&str> = own.filter(|it| imports.contains(it)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    missing.sort_unstable();
    Err(format!(
        "device code uses '{}', which only the host has: where it is defined, put it in \
         'omp declare target', 'acc routine' or 'acc declare', and compile with -fopenmp-targets",
        missing.join("', '")
    )
    .into())
}
