//! The entry points that compiled constructs call.

use std::sync::Arc;

use forklift_abi::offload::{Descriptor, KernelArguments, MapType};
use forklift_abi::record::Ident;

use crate::device::Device;
use crate::error::{Result, stop};
use crate::image::Image;
use crate::rows::{Columns, Row, fields};
use crate::{launch, mapping, runtime};

/// Does a construct's work on a device, or stops the program.
///
/// # Safety
/// The ident and the columns must be as libomptarget takes them.
unsafe fn construct(
    ident: Option<&Ident>,
    device: i64,
    count: u32,
    columns: Columns,
    work: impl FnOnce(&mut Device, &[Row]) -> Result,
) {
    // Here -1 is the default device. The emitter always asks libomp for its number instead.
    let device = if device == -1 { 0 } else { device };
    if !runtime::offloads_to(device) {
        return;
    }
    // SAFETY: the caller vouches for the columns.
    let rows = unsafe { Row::read_all(columns, count as usize) };
    let Err(error) = runtime::with_device(device, |device| work(device, &rows)) else {
        return;
    };
    // SAFETY: and for the ident.
    match &unsafe { fields(ident.map_or(0, |it| it.source) as _) }[..] {
        [file, _, line, column, ..] => stop(format_args!("{file}:{line}:{column}: {error}")),
        _ => stop(error),
    }
}

exports! {
    fn __tgt_register_lib(descriptor: &Descriptor) {
        // SAFETY: the caller vouches for it.
        let image = unsafe { Image::read(descriptor) }.unwrap_or_else(|error| stop(error));
        runtime::change_images(|images| images.push(Arc::new(image)));
    }

    fn __tgt_unregister_lib(descriptor: *const Descriptor) {
        runtime::change_images(|images| images.retain(|it| it.key != descriptor as u64));
    }

    /// libomp looks this up for `omp_get_num_devices` and `omp_get_initial_device`.
    fn __tgt_get_num_devices() -> i32 {
        runtime::device_count() as i32
    }

    fn __tgt_target_kernel(
        ident: Option<&Ident>, device: i64, _teams: i32, _threads: i32, id: u64,
        request: &KernelArguments,
    ) -> i32 {
        let columns = request.columns.map(|it| it as *mut u64);
        let mut has_run = false;
        let run = |device: &mut Device, rows: &[Row]| {
            launch::run(device, id, rows, request).map(|result| has_run = result)
        };
        // SAFETY: the caller vouches for all of them.
        unsafe { construct(ident, device, request.count, columns, run) };
        if has_run { 0 } else { -1 }
    }

    fn __tgt_target_data_begin_mapper(
        ident: Option<&Ident>, device: i64, count: u32, bases: *mut u64, begins: *mut u64,
        sizes: *mut u64, types: *mut u64, names: *mut u64, mappers: *mut u64,
    ) {
        let columns = [bases, begins, sizes, types, names, mappers];
        let enter = |device: &mut Device, rows: &[Row]| {
            for row in rows.iter().filter(|it| it.is_mapped()) {
                let begin = mapping::enter(&mut device.table, &mut device.memory, row)?;
                if let Some(index) = row.index.filter(|_| row.is(MapType::RETURN)) {
                    // SAFETY: the row was read from there.
                    unsafe { *bases.add(index) = row.origin_from(begin) };
                }
            }
            Ok(())
        };
        // SAFETY: the caller vouches for all of them.
        unsafe { construct(ident, device, count, columns, enter) };
    }

    fn __tgt_target_data_end_mapper(
        ident: Option<&Ident>, device: i64, count: u32, bases: *mut u64, begins: *mut u64,
        sizes: *mut u64, types: *mut u64, names: *mut u64, mappers: *mut u64,
    ) {
        let columns = [bases, begins, sizes, types, names, mappers];
        let leave = |device: &mut Device, rows: &[Row]| {
            mapping::leave(&mut device.table, &mut device.memory, rows)
        };
        // SAFETY: the caller vouches for all of them.
        unsafe { construct(ident, device, count, columns, leave) };
    }

    fn __tgt_target_data_update_mapper(
        ident: Option<&Ident>, device: i64, count: u32, bases: *mut u64, begins: *mut u64,
        sizes: *mut u64, types: *mut u64, names: *mut u64, mappers: *mut u64,
    ) {
        let columns = [bases, begins, sizes, types, names, mappers];
        let update = |device: &mut Device, rows: &[Row]| {
            let mut rows = rows.iter().filter(|it| it.is_mapped());
            rows.try_for_each(|row| mapping::update(&mut device.table, &mut device.memory, row))
        };
        // SAFETY: the caller vouches for all of them.
        unsafe { construct(ident, device, count, columns, update) };
    }

    fn __tgt_push_mapper_component(
        rows: &mut Vec<Row>, base: u64, begin: u64, size: u64, map_type: u64, name: u64,
    ) {
        // SAFETY: the mapper vouches for its row.
        rows.push(unsafe { Row::new(base, begin, size, map_type, name) });
    }
}
