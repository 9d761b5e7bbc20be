//! Running a target region: its arguments, the size of its grid, and what it leaves behind.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use forklift_abi::offload::{KernelArguments, MapType};
use forklift_abi::vulkan::builtin::{self, Pool};
use forklift_abi::vulkan::launch::{RANGES_OFFSET, SCRATCH_OFFSET, STATUS_OFFSET, Status};
use forklift_abi::vulkan::{Grid, Kernel};

use crate::device::Device;
use crate::error::{self, Error, Result};
use crate::gpu::Adapter;
use crate::image::Item;
use crate::mapping::{self, host_bytes};
use crate::print;
use crate::rows::Row;
use crate::settings::{Policy, SETTINGS};

const USUAL_GROUP_SIZE: u32 = 128;

/// A grid is made smaller if it would need more scratch memory than this.
const MOST_SCRATCH: u64 = 256 << 20;

/// Maps the rows, runs the kernel that the host knows by the address `id`, and unmaps them.
/// Returns false if there is no such kernel and the host's version can take its place.
pub fn run(device: &mut Device, id: u64, rows: &[Row], request: &KernelArguments) -> Result<bool> {
    let mut images = device.images.iter().enumerate();
    let found = images.find_map(|(index, it)| Some((index, *it.image.kernels.get(&id)?)));
    let Some((image, item)) = found else {
        let is_harmless = SETTINGS.policy != Policy::Mandatory && !device.holds_data();
        return is_harmless.then_some(false).ok_or(Error::NoKernel);
    };
    for row in rows.iter().filter(|it| it.is_mapped()) {
        mapping::enter(&mut device.table, &mut device.memory, row)?;
    }
    let mut launch = Launch {
        device,
        temporaries: Vec::new(),
    };
    let parameters = (rows.iter()).filter(|it| it.index.is_some() && it.is(MapType::PARAMETER));
    let arguments: Vec<u64> = parameters
        .map(|it| launch.argument(it))
        .collect::<Result<_>>()?;
    launch.dispatch(image, item, &arguments, request)?;
    for address in launch.temporaries {
        device.memory.free(address)?;
    }
    mapping::leave(&mut device.table, &mut device.memory, rows).map(|()| true)
}

struct Launch<'a> {
    device: &'a mut Device,
    /// Memory that only this launch uses.
    temporaries: Vec<u64>,
}

impl Launch<'_> {
    fn temporary(&mut self, size: u64, like: u64) -> Result<u64> {
        let address = self.device.memory.allocate(size, like)?;
        self.temporaries.push(address);
        Ok(address)
    }

    fn argument(&mut self, row: &Row) -> Result<u64> {
        if row.is(MapType::LITERAL) {
            return Ok(row.base);
        }
        if row.is(MapType::PRIVATE) {
            let copy = self.temporary(row.size, row.begin)?;
            if row.is(MapType::TO) {
                // SAFETY: the row asks to be read.
                (self.device.memory).write(copy, unsafe { host_bytes(&row.range()) })?;
            }
            return Ok(row.origin_from(copy));
        }
        // A pointer to nothing that is mapped keeps its value.
        let mapping = self.device.table.find(&row.range());
        Ok(row.origin_from(mapping.map_or(row.begin, |it| it.translate(row.begin))))
    }

    fn dispatch(
        &mut self,
        index: usize,
        item: Item,
        arguments: &[u64],
        request: &KernelArguments,
    ) -> Result {
        let (loaded, adapter) = (&self.device.images[index], self.device.memory.queue.adapter);
        let (image, base) = (Arc::clone(&loaded.image), loaded.base);
        let kernel = &image.units[item.0].kernels[item.1];
        if let Some(feature) = kernel.features.iter().find(|it| !adapter.has(it)) {
            let (feature, device) = (feature.clone(), adapter.name.clone());
            return Err(Error::MissingFeature { feature, device });
        }
        let (groups, size) = grid(kernel, request, adapter);
        if SETTINGS.reports_launches {
            let (place, device) = (&kernel.location, &adapter.name);
            error::report(format_args!(
                "{place}: {groups} x {size} invocations on '{device}'"
            ));
        }

        let mut words = vec![(STATUS_OFFSET, self.device.status.address)];
        let mut builtins = Vec::new();
        for &(offset, argument) in &kernel.arguments {
            // The kernel's first parameter is one that libomptarget keeps for itself.
            let value = arguments.get((argument as usize).wrapping_sub(1));
            words.push((offset, *value.ok_or(Error::BadImage)?));
        }
        for &(offset, data) in &kernel.addresses {
            let address = match image.data((item.0, data as usize)) {
                (_, Some(offset)) => base + offset,
                (data, None) => {
                    let address = self.device.builtin(&data.name)?;
                    builtins.push((&*data.name, address));
                    address
                }
            };
            words.push((offset, address));
        }
        let scratch = u64::from(groups) * scratch_of_group(kernel, size);
        if scratch > 0 {
            words.push((SCRATCH_OFFSET, self.temporary(scratch, 0)?));
        }
        if SETTINGS.checks_addresses {
            words.push((RANGES_OFFSET, self.list_ranges()?));
        }

        let device = &mut *self.device;
        let buffer = device.compute.arguments.bytes();
        let buffer = buffer.get_mut(..kernel.buffer_size as usize);
        let buffer = buffer.ok_or(Error::TooManyArguments(kernel.buffer_size))?;
        for (offset, word) in words {
            let field = buffer
                .get_mut(offset as usize..)
                .and_then(<[_]>::first_chunk_mut);
            *field.ok_or(Error::BadImage)? = word.to_le_bytes();
        }
        device.status.bytes().fill(0);
        let queue = &mut device.memory.queue;
        // SAFETY: the kernel is part of the program, and is trusted as its host code is.
        unsafe {
            let pipeline = match device.images[index].pipelines.entry((item, size)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    dump(kernel);
                    new.insert(device.compute.compile(queue, &kernel.words, size)?)
                }
            };
            device.compute.dispatch(queue, pipeline, groups)?;
        }
        // What it printed may explain its fault.
        for (name, address) in builtins {
            tidy(device, name, address)?;
        }
        fault(device, kernel)
    }

    /// Puts the ranges that a kernel may access into device memory.
    fn list_ranges(&mut self) -> Result<u64> {
        let ranges: Vec<_> = self.device.memory.pieces().collect();
        let bounds = ranges.iter().flat_map(|it| [it.start, it.end]);
        let words = std::iter::once(ranges.len() as u64).chain(bounds);
        let bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        let address = self.temporary(bytes.len() as u64, 0)?;
        self.device.memory.write(address, &bytes)?;
        Ok(address)
    }
}

/// Saves a kernel's module, if the environment asks for that.
fn dump(kernel: &Kernel) {
    let Some(folder) = &SETTINGS.dump else {
        return;
    };
    let path = folder.join(kernel.name.replace('/', "_") + ".spv");
    let bytes: Vec<_> = kernel
        .words
        .iter()
        .flat_map(|it| it.to_le_bytes())
        .collect();
    if let Err(reason) = std::fs::write(&path, bytes) {
        error::report(format_args!(
            "warning: cannot write {}: {reason}",
            path.display()
        ));
    }
}

fn scratch_of_group(kernel: &Kernel, size: u32) -> u64 {
    kernel.scratch_per_group + u64::from(size) * kernel.scratch_per_invocation
}

/// The number of work-groups, and their size.
fn grid(kernel: &Kernel, request: &KernelArguments, adapter: &Adapter) -> (u32, u32) {
    let stated = |number: u32| Some(number).filter(|&it| it as i32 > 0);
    let (teams, limits) = (stated(request.teams[0]), &adapter.limits);
    let size = match (
        kernel.grid,
        stated(kernel.group_size),
        stated(request.threads[0]),
    ) {
        (Grid::InvocationPerTeam | Grid::OneWideTeam, ..) => USUAL_GROUP_SIZE,
        (_, Some(suited), Some(limit)) => suited.min(limit),
        (_, suited, limit) => suited.or(limit).unwrap_or(USUAL_GROUP_SIZE),
    };
    let affordable = (MOST_SCRATCH / kernel.scratch_per_invocation.max(1)).max(1);
    let size = (size.min(affordable as u32))
        .min(limits.max_compute_work_group_invocations)
        .min(limits.max_compute_work_group_size[0]);

    // Enough groups to fill the device. More would only add to the cost of reductions.
    let (usual, most) = if adapter.is_software() {
        // It runs each subgroup's loop to its end, and a stride of 2^n would keep to few cache sets.
        (8, 127)
    } else {
        (256, 4096)
    };
    let for_loop = |per_group: u32| match request.trip_count {
        0 => usual,
        count => count.div_ceil(per_group.into()).min(most) as u32,
    };
    let groups = match (kernel.grid, teams) {
        (Grid::GroupPerIteration | Grid::GroupPerTeam, Some(teams)) => teams,
        (Grid::InvocationPerTeam, Some(teams)) => teams.div_ceil(size),
        (Grid::GroupPerIteration, None) => for_loop(1),
        (Grid::GroupPerTeam | Grid::InvocationPerTeam, None) => for_loop(size),
        (Grid::OneWideTeam, _) => (most as u32).div_ceil(4),
        _ => 1,
    };
    let affordable = (MOST_SCRATCH / scratch_of_group(kernel, size).max(1)).max(1);
    let groups = groups.min(affordable as u32);
    (groups.min(limits.max_compute_work_group_count[0]), size)
}

/// Prints what a kernel has printed, or takes back the heap that it has freed.
fn tidy(device: &mut Device, name: &str, address: u64) -> Result {
    if name == builtin::DEVICES {
        return Ok(());
    }
    let pool = device.read_pool(address)?;
    if name == builtin::OUTPUT {
        let mut words = vec![[0; 8]; pool.taken as usize / 8];
        let start = address + size_of::<Pool>() as u64;
        device.memory.read(start, words.as_flattened_mut())?;
        let words: Vec<u64> = words.into_iter().map(u64::from_le_bytes).collect();
        print::replay(&words, &mut device.memory)?;
        if pool.refused > 0 {
            let lost = pool.refused;
            error::report(format_args!(
                "warning: no room was left for {lost} calls of 'printf'"
            ));
        }
    } else if pool.in_use > 0 {
        return Ok(());
    }
    device.empty_pool(address)
}

fn fault(device: &mut Device, kernel: &Kernel) -> Result {
    // SAFETY: the buffer is larger than a status, which is only numbers.
    let status = unsafe { (device.status.bytes().as_ptr().cast::<Status>()).read_unaligned() };
    let site = kernel.sites.get(status.site as usize);
    let site = || site.unwrap_or(&kernel.location).clone();
    Err(match status.fault {
        0 => return Ok(()),
        Status::UNMAPPED => Error::Unmapped {
            address: status.detail,
            site: site(),
        },
        Status::MISALIGNED => Error::Misaligned {
            address: status.detail,
            site: site(),
        },
        Status::LOOP_CUT_SHORT => Error::LoopCutShort(device.memory.queue.adapter.name.clone()),
        Status::BAD_CALL => Error::BadCall(site()),
        _ => Error::Trap(site()),
    })
}
