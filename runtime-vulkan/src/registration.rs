//! Images that a JIT registers by hand, as it has no linker to gather their entries.

use std::sync::Arc;

use crate::image::Image;
use crate::runtime;

/// Keeps an image's kernels and variables on the devices, until it is dropped.
#[must_use = "dropping it unregisters the image"]
pub struct Registration(Arc<Image>);

/// Makes the kernels of `image` available to launches, or gives the reason that it cannot.
///
/// `entries` is the table that pairs them with the host's addresses, as it lies in the JIT's
/// memory: in `forklift-codegen`, the data that `Entries::define` returns.
///
/// # Safety
/// `entries` must be an array of [`forklift_abi::offload::OffloadEntry`], and the image's kernels
/// must be fit to run.
pub unsafe fn register(image: &[u8], entries: &[u8]) -> Result<Registration, String> {
    let table = entries.as_ptr_range();
    // SAFETY: the caller vouches for the table.
    let image = unsafe { Image::new(0, &[image], table.start as u64..table.end as u64) };
    let image = Arc::new(image.map_err(|error| error.to_string())?);
    runtime::change_images(|images| images.push(Arc::clone(&image)));
    Ok(Registration(image))
}

impl Drop for Registration {
    fn drop(&mut self) {
        runtime::change_images(|images| images.retain(|it| !Arc::ptr_eq(it, &self.0)));
    }
}
