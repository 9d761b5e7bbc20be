//! What the environment asks of the runtime.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

/// `OMP_TARGET_OFFLOAD`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    Default,
    Mandatory,
    Disabled,
}

pub struct Settings {
    pub policy: Policy,
    /// Only devices whose names contain this, in lower case, are used.
    pub device: String,
    pub checks_addresses: bool,
    /// Treat every device as a discrete one.
    pub always_stages: bool,
    pub reports_launches: bool,
    /// The folder that gets a copy of each module that is launched.
    pub dump: Option<PathBuf>,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let text = |name| env::var(name).unwrap_or_default().trim().to_lowercase();
    let flag = |name| !matches!(&*text(name), "" | "0" | "false");
    Settings {
        policy: match &*text("OMP_TARGET_OFFLOAD") {
            "mandatory" => Policy::Mandatory,
            "disabled" => Policy::Disabled,
            _ => Policy::Default,
        },
        device: text("FORKLIFT_VULKAN_DEVICE"),
        checks_addresses: flag("FORKLIFT_VULKAN_CHECK"),
        always_stages: flag("FORKLIFT_VULKAN_STAGING"),
        reports_launches: flag("FORKLIFT_VULKAN_INFO"),
        dump: (env::var_os("FORKLIFT_VULKAN_DUMP").filter(|it| !it.is_empty())).map(PathBuf::from),
    }
});
