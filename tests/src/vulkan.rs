//! Running programs on a software Vulkan device, and checking all that they hand it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::tools::runtimes;
use crate::{Outcome, Run, missing};

pub const FLAG: &str = "-fopenmp-targets=vulkan";

/// Lavapipe takes seconds to compile a large kernel, and more if it checks addresses.
const LIMIT: Duration = Duration::from_secs(300);

const LAYER_MANIFEST: &str = "/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";

/// The manifest of a lavapipe that cuts no loop short, if `make` has unpacked one.
pub fn lavapipe() -> Option<PathBuf> {
    Some(runtimes().join("lavapipe/icd.json")).filter(|file| file.is_file())
}

/// What this machine lacks to run programs on Vulkan, if anything.
pub fn lack() -> Option<String> {
    let has_layers = Path::new(LAYER_MANIFEST).is_file();
    let layers = (!has_layers).then(|| "vulkan-validationlayers".to_owned());
    layers.or(lavapipe().is_none().then(|| "lavapipe".to_owned()))
}

/// Whether programs can run on Vulkan. If not, something is [`missing`].
pub fn is_available() -> bool {
    lack().inspect(|what| missing(what)).is_none()
}

/// Runs a program on lavapipe, unless it names another driver. The validation layers, and
/// `spirv-val` on each module that the program launches, must have nothing to say.
pub fn run(program: &mut Command) -> Result<Outcome> {
    let defaults = [
        ("VK_ICD_FILENAMES", lavapipe().unwrap_or_default()),
        ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation".into()),
        ("MESA_SHADER_CACHE_DISABLE", "true".into()),
    ];
    for (name, value) in defaults {
        if program.get_envs().all(|(given, _)| given != name) {
            program.env(name, value);
        }
    }
    // Cargo's path starts where an older build of the runtime may lie.
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let others = env::split_paths(&path).filter(|it| !it.join("libforklift_vulkan.so").exists());
    program.env("LD_LIBRARY_PATH", env::join_paths(others)?);
    let modules = tempfile::tempdir()?;
    let outcome = program
        .env("FORKLIFT_VULKAN_DUMP", modules.path())
        .run_with(&[], LIMIT)?;
    validate_modules(modules.path())?;
    let is_silent =
        !(outcome.stdout.contains("Validation") || outcome.stderr.contains("Validation"));
    ensure!(
        is_silent,
        "{program:?}:\n{}{}",
        outcome.stdout,
        outcome.stderr
    );
    Ok(outcome)
}

/// A current `spirv-val`, if `make` could unpack one. Debian 12's accepts illegal casts.
pub fn validator() -> Option<PathBuf> {
    Some(runtimes().join("spirv-tools/bin/spirv-val")).filter(|file| file.is_file())
}

/// Has the [`validator`] check each module in a folder, and returns how many there are.
pub fn validate_modules(folder: &Path) -> Result<usize> {
    let mut count = 0;
    for file in fs::read_dir(folder)? {
        let path = file?.path();
        if path.extension() != Some(OsStr::new("spv")) {
            continue;
        }
        count += 1;
        if let Some(mut validator) = validator().map(Command::new) {
            validator
                .args(["--target-env", "vulkan1.2"])
                .arg(path)
                .succeed()?;
        }
    }
    Ok(count)
}
