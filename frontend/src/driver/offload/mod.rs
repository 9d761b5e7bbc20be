//! Linking a program that has device code, in the steps that the library's `offload::link` sets.

pub mod vulkan;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cranelift_object::object::{self, Object};
pub use forklift_codegen::offload::container;
use forklift_codegen::offload::link::{
    DeviceCode, IMAGE_OPTIONS, KEEP_DEVICE_CODE, LinkError, has_device_code,
};

use super::invocation::{Input, Invocation};
use super::link::{self, Library, Linker};
use super::{Error, Result, write_error_stream};
use crate::diagnostic::Level;
use crate::lower::offload::OPENACC_MARK;

/// To check libomptarget's own references, the linker would read all of libLLVM, which takes seven
/// times as long as the rest of a small link. So the first link leaves libomptarget out and checks
/// the references of the user's libraries, and the last one checks those of the objects.
const CHECK_ONLY_LIBRARIES: &str = "-Wl,--unresolved-symbols=ignore-in-object-files";
const CHECK_ONLY_OBJECTS: &str = "-Wl,--allow-shlib-undefined";

impl From<LinkError> for Error {
    fn from(error: LinkError) -> Self {
        Self::Message(match error {
            LinkError::HostOnly(_) => format!(
                "{error}: where it is defined, put it in 'omp declare target', 'acc routine' or \
                 'acc declare', and compile with -fopenmp-targets"
            ),
            _ => error.to_string(),
        })
    }
}

/// Whether the program is to have a device image. Build systems do not always repeat the
/// compiler's flags when they link, so an input with device code asks for one too.
pub fn is_needed(invocation: &Invocation) -> bool {
    let asks = |input: &Input| match input {
        Input::Source(..) => false,
        Input::Object(path) => has_device_code(path),
        Input::LinkerOption(option) => {
            let name = option.to_str().and_then(|it| it.strip_prefix("-l"));
            let archive = name.map(|name| format!("lib{name}.a"));
            let mut directories = invocation.library_directories.iter();
            archive.is_some_and(|name| directories.any(|it| has_device_code(&it.join(&name))))
        }
    };
    invocation.options.offload_target.is_some() || invocation.inputs.iter().any(asks)
}

impl Linker<'_> {
    /// The arguments that link the runtime for one kind of device.
    fn offload_runtime(&self, is_vulkan: bool) -> Result<Vec<OsString>> {
        match is_vulkan {
            true => Ok(vulkan::link_arguments(&self.find_vulkan_runtime()?)),
            false => self.library_arguments(&self.find_libomptarget()?),
        }
    }

    fn find_libomptarget(&self) -> Result<Library> {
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
        let device = DeviceCode::gather(self.invocation.options.triple.clone(), &host)?;
        let (for_vulkan, for_plugin) = device.count_by_device();
        let is_vulkan =
            for_vulkan > 0 || for_plugin == 0 && self.invocation.options.offloads_to_vulkan;
        if is_vulkan && for_plugin > 0 {
            let message = "some inputs were compiled for another device than Vulkan, so their \
                           target regions run on the host, and only while no data is mapped";
            self.invocation.say(Level::Warning, message);
        }
        let runtime = self.offload_runtime(is_vulkan)?;
        let registration = match is_vulkan {
            true => device.vulkan_registration()?,
            false => device.registration(&self.link_image(&device.image_objects()?, &runtime)?)?,
        };
        let registration = self.write("registration.o", &registration)?;
        let mut extra = vec![registration, CHECK_ONLY_OBJECTS.into()];
        if object::File::parse(&*host).is_ok_and(|it| it.symbol_by_name(OPENACC_MARK).is_some()) {
            extra.push(self.compile_openacc_environment()?);
        }
        let mut command = self.command(&extra, program)?;
        command.args(runtime);
        link::run(command, self.invocation)
    }

    fn compile_openacc_environment(&self) -> Result<OsString> {
        let source = self.write("openacc.c", include_bytes!("openacc_environment.c"))?;
        let object = link::operand(&self.scratch.join("openacc.o"));
        let target = format!("--target={}", self.invocation.options.triple);
        let options = [&target, "-std=c17", "-nostdinc", "-w", "-c", "-o"].map(OsString::from);
        match super::run(options.into_iter().chain([object.clone(), source])) {
            ExitCode::SUCCESS => Ok(object),
            _ => Err(Error::Reported),
        }
    }

    /// Its warnings are left to the last link.
    fn link_host_alone(&self) -> Result<Vec<u8>> {
        let path = self.scratch.join("host");
        let command = || self.command(&[KEEP_DEVICE_CODE.into()], &path);
        let quick = command()?.arg(CHECK_ONLY_LIBRARIES).output();
        if quick.is_ok_and(|output| output.status.success()) {
            return read(&path);
        }
        // What a library lacks may be in libomptarget, or allowed by the user's options.
        let mut command = command()?;
        let runtime = self.offload_runtime(self.invocation.options.offloads_to_vulkan)?;
        match command.args(runtime).output() {
            Ok(output) if output.status.success() => {}
            Ok(output) if !output.stderr.is_empty() => {
                write_error_stream(&String::from_utf8_lossy(&output.stderr));
                return Err(Error::Reported);
            }
            _ => link::run(command, self.invocation)?,
        }
        read(&path)
    }

    fn link_image(&self, objects: &[Vec<u8>], runtime: &[OsString]) -> Result<Vec<u8>> {
        let path = self.scratch.join("image.so");
        let mut command = link::cc(self.invocation)?;
        command.args(IMAGE_OPTIONS);
        for (index, object) in objects.iter().enumerate() {
            command.arg(self.write(&format!("device-{index}.o"), object)?);
        }
        command.args(&self.runtime).args(runtime).arg("-lm");
        command.arg("-o").arg(link::operand(&path));
        link::run(command, self.invocation)?;
        read(&path)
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
