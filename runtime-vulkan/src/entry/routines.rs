//! OpenMP's device memory routines. They report a failure by their result.

use std::ffi::c_void;

use crate::device::Device;
use crate::error::{self, Error, Result};
use crate::mapping::{host_bytes, host_bytes_mut};
use crate::runtime::{self, is_host};
use crate::table::{Lifetime, Mapping};

const FAILURE: i32 = -1;

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut c_void;
    fn free(memory: *mut c_void);
}

/// Only a failure that the program cannot have foreseen stops it.
fn attempt<T>(device: i32, work: impl FnOnce(&mut Device) -> Result<T>) -> Option<T> {
    match runtime::with_device(device.into(), work) {
        Ok(result) => Some(result),
        Err(Error::NoSuchDevice { .. } | Error::NoRoomFor(_) | Error::NotDeviceMemory { .. }) => {
            None
        }
        Err(error) => error::stop(error),
    }
}

fn status(has_worked: bool) -> i32 {
    if has_worked { 0 } else { FAILURE }
}

/// # Safety
/// Where an end is the host, it must have `size` bytes.
unsafe fn copy(
    (to, to_device): (u64, i32),
    (from, from_device): (u64, i32),
    size: u64,
) -> Option<()> {
    let (target, source) = (to..to.checked_add(size)?, from..from.checked_add(size)?);
    // SAFETY: the caller vouches for the host's bytes.
    unsafe {
        match [to_device, from_device].map(|it| is_host(it.into())) {
            [true, true] => {
                std::ptr::copy(from as *const u8, to as *mut u8, size as usize);
                Some(())
            }
            [false, true] => attempt(to_device, |it| it.memory.write(to, host_bytes(&source))),
            [true, false] => attempt(from_device, |it| {
                it.memory.read(from, host_bytes_mut(&target))
            }),
            [false, false] => {
                let bytes = attempt(from_device, |it| {
                    let mut bytes = vec![0; size.min(it.memory.room_at(from) + 1) as usize];
                    it.memory.read(from, &mut bytes).map(|()| bytes)
                })?;
                attempt(to_device, |it| it.memory.write(to, &bytes))
            }
        }
    }
}

fn mapped_address(host: u64, device: i32) -> u64 {
    if host == 0 || is_host(device.into()) {
        return host;
    }
    let byte = host..host.saturating_add(1);
    let found = attempt(device, |it| {
        Ok(it.table.find(&byte).map(|it| it.translate(host)))
    });
    found.flatten().unwrap_or(0)
}

exports! {
    fn omp_get_num_devices() -> i32 {
        runtime::device_count() as i32
    }

    fn omp_get_initial_device() -> i32 {
        runtime::device_count() as i32
    }

    fn omp_target_alloc(size: u64, device: i32) -> u64 {
        match size {
            0 => 0,
            _ if is_host(device.into()) => malloc(size as usize) as u64,
            _ => attempt(device, |it| it.memory.allocate(size, 0)).unwrap_or(0),
        }
    }

    fn omp_target_free(memory: u64, device: i32) {
        if is_host(device.into()) {
            // SAFETY: it came from `omp_target_alloc`.
            unsafe { free(memory as _) };
        } else if memory != 0 {
            let freed = runtime::with_device(device.into(), |it| it.memory.free(memory));
            freed.unwrap_or_else(|error| error::stop(format_args!("omp_target_free: {error}")));
        }
    }

    fn omp_get_mapped_ptr(host: u64, device: i32) -> u64 {
        mapped_address(host, device)
    }

    fn omp_target_is_present(host: u64, device: i32) -> i32 {
        (mapped_address(host, device) != 0).into()
    }

    fn omp_target_is_accessible(_host: u64, _size: u64, device: i32) -> i32 {
        is_host(device.into()).into()
    }

    fn omp_target_associate_ptr(host: u64, memory: u64, size: u64, offset: u64, device: i32) -> i32 {
        let (range, memory) = (host..host.saturating_add(size), memory.wrapping_add(offset));
        let associate = |device: &mut Device| {
            if let Some(old) = device.table.find(&range) {
                return Ok(old.host == range && old.device == memory);
            }
            device.table.insert(Mapping::new(range.clone(), memory, Lifetime::Associated));
            Ok(true)
        };
        status(host != 0 && size > 0 && attempt(device, associate) == Some(true))
    }

    fn omp_target_disassociate_ptr(host: u64, device: i32) -> i32 {
        let disassociate = |device: &mut Device| {
            let can_go = device.table.find(&(host..host)).is_some_and(|it| {
                it.lifetime == Lifetime::Associated && *it.count(true) == 0
            });
            Ok(can_go && device.table.remove(host).is_some())
        };
        status(attempt(device, disassociate) == Some(true))
    }

    fn omp_target_memcpy(
        to: u64, from: u64, size: u64, to_offset: u64, from_offset: u64, to_device: i32,
        from_device: i32,
    ) -> i32 {
        if size == 0 || to == 0 || from == 0 {
            return status(size == 0);
        }
        let (to, from) = (to.wrapping_add(to_offset), from.wrapping_add(from_offset));
        // SAFETY: the caller vouches for both ends.
        status(unsafe { copy((to, to_device), (from, from_device), size) }.is_some())
    }

    fn omp_target_memset(to: u64, byte: i32, size: usize, device: i32) -> u64 {
        if is_host(device.into()) {
            // SAFETY: the caller vouches for it.
            unsafe { host_bytes_mut(&(to..to + size as u64)) }.fill(byte as u8);
            return to;
        }
        attempt(device, |it| it.memory.fill(to, size, byte as u8)).map_or(0, |()| to)
    }
}
