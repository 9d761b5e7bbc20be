//! libomptarget's entry points, records and flags.
//!
//! Data is described by six parallel arrays of 64-bit words, one row for each piece of storage:
//! the *base* that the program indexes from, where the piece *begins*, its *size*, its
//! [`MapType`], its *name* as `;name;file;line;column;;`, and its *mapper*. Rows are mapped first
//! to last, and unmapped last to first. A `device` of -1 is the default device.
//!
//! Everything here was run on releases 19 and 22, which is why `since` is never below 19.

use crate::Address;

entries! {
    /// Starts the library and hands it a [`Descriptor`]. Until this has been called, even
    /// `omp_get_num_devices` crashes.
    REGISTER_LIB = __tgt_register_lib(descriptor: Pointer), since 19;
    /// Undoes that. Call it through [`system::ATEXIT`], before the plugins are destroyed.
    UNREGISTER_LIB = __tgt_unregister_lib(descriptor: Pointer), since 19;

    /// Maps the [`KernelArguments`], runs the kernel whose [`OffloadEntry`] has the address `id`,
    /// and unmaps them. Any result but 0 asks the caller to run the host version.
    ///
    /// The kernel gets one pointer that it should ignore, then one word for each row that is a
    /// [`MapType::PARAMETER`].
    KERNEL = __tgt_target_kernel(
        ident: Pointer, device: I64, teams: I32, threads: I32, id: Pointer, arguments: Pointer,
    ) -> I32, since 19;
    /// Maps rows.
    DATA_BEGIN = __tgt_target_data_begin_mapper(
        ident: Pointer, device: I64, count: I32, bases: Pointer, begins: Pointer, sizes: Pointer,
        types: Pointer, names: Pointer, mappers: Pointer,
    ), since 19;
    /// Unmaps rows.
    DATA_END = __tgt_target_data_end_mapper(
        ident: Pointer, device: I64, count: I32, bases: Pointer, begins: Pointer, sizes: Pointer,
        types: Pointer, names: Pointer, mappers: Pointer,
    ), since 19;
    /// Copies rows that are mapped, and skips the others.
    DATA_UPDATE = __tgt_target_data_update_mapper(
        ident: Pointer, device: I64, count: I32, bases: Pointer, begins: Pointer, sizes: Pointer,
        types: Pointer, names: Pointer, mappers: Pointer,
    ), since 19;
    /// Adds a row to those that replace a row with a mapper. The library calls
    /// `mapper(handle, base, begin, size, type, name)` each time that it meets such a row, and
    /// counts no reference for the first row that the mapper adds.
    PUSH_MAPPER_COMPONENT = __tgt_push_mapper_component(
        handle: Pointer, base: Pointer, begin: Pointer, size: I64, map_type: I64, name: Pointer,
    ), since 19;

    /// The device's counterpart of a host address, or null if it has none.
    GET_MAPPED_PTR = omp_get_mapped_ptr(address: Pointer, device: I32) -> Pointer, since 19;
    /// Fills device memory.
    MEMSET = omp_target_memset(
        address: Pointer, byte: I32, size: U64, device: I32,
    ) -> Pointer, since 19;
}

/// The routines of libomp that offloading needs.
pub mod host {
    entries! {
        /// The device of a construct that names none.
        GET_DEFAULT_DEVICE = omp_get_default_device() -> I32, since 14;
        /// The host's number, which is the number of devices.
        GET_INITIAL_DEVICE = omp_get_initial_device() -> I32, since 14;
        /// How many devices there are beside the host.
        GET_NUM_DEVICES = omp_get_num_devices() -> I32, since 14;
        /// Always true, even in a kernel, so an image needs its own.
        IS_INITIAL_DEVICE = omp_is_initial_device() -> I32, since 14;
        /// Always the host's number, even in a kernel, so an image needs its own.
        GET_DEVICE_NUM = omp_get_device_num() -> I32, since 14;
        /// How many parallel regions enclose the caller.
        GET_LEVEL = omp_get_level() -> I32, since 14;
        /// How many of those have several threads.
        GET_ACTIVE_LEVEL = omp_get_active_level() -> I32, since 14;
        /// How many such regions may nest.
        GET_MAX_ACTIVE_LEVELS = omp_get_max_active_levels() -> I32, since 14;
        /// Sets that, for the current task.
        SET_MAX_ACTIVE_LEVELS = omp_set_max_active_levels(levels: I32), since 14;
        /// Limits the teams that the current task starts.
        SET_THREAD_LIMIT = __kmpc_set_thread_limit(ident: Pointer, gtid: I32, limit: I32), since 19;
    }
}

/// What offloading needs of the C library.
pub mod system {
    entries! {
        /// Has a function called at exit. glibc links it statically.
        ATEXIT = atexit(function: Pointer) -> I32, since 14;
    }
}

/// `omp_initial_device`, which programs use for the host, and the entry points for the default.
pub const INITIAL_DEVICE: i64 = -1;

bitflags::bitflags! {
    /// What to do with one row.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct MapType: u64 {
        /// Copy to the device if the storage is new.
        const TO = 0x1;
        /// Copy to the host if this is the last reference.
        const FROM = 0x2;
        /// Copy in any case.
        const ALWAYS = 0x4;
        /// Drop all references.
        const DELETE = 0x8;
        /// The base is the address of a pointer, whose copy is made to point at the storage.
        /// Unless the row is also a [member](Self::MEMBER_OF), this leaks a reference to the
        /// pointer. A pointer that has no copy gets one.
        const POINTER_AND_POINTEE = 0x10;
        /// The kernel gets the device's counterpart of the base.
        const PARAMETER = 0x20;
        /// That counterpart replaces the base in the array. Release 19 works it out as if storage
        /// that is not mapped began at null.
        const RETURN = 0x40;
        /// The kernel gets a copy of its own.
        const PRIVATE = 0x80;
        /// The base is a value, and nothing is mapped.
        const LITERAL = 0x100;
        /// The storage may extend beyond what is mapped already.
        const IMPLICIT = 0x200;
        /// Make a copy even in unified shared memory.
        const CLOSE = 0x400;
        /// It is fatal if the storage is not mapped already.
        const PRESENT = 0x1000;
        /// Use the second reference count, which is OpenACC's structured one.
        const HOLD = 0x2000;
        /// One more than the index of the row that holds this one and counts the reference.
        const MEMBER_OF = 0xFFFF << 48;
    }

    /// The `data` of the entry that has the flag [`OffloadEntry::REQUIRES`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Requires: u32 {
        /// `unified_address`.
        const UNIFIED_ADDRESS = 0x4;
        /// `unified_shared_memory`. It also copies each global's value to the device at start-up.
        const UNIFIED_SHARED_MEMORY = 0x8;
    }
}

impl MapType {
    /// Marks a member of the row at this index. The library uses the index only to align a row
    /// that a member follows at once, so one that is too large does no harm.
    pub fn member_of(parent: usize) -> Self {
        Self::from_bits_retain((parent as u64 + 1).min(0xFFFF) << 48)
    }
}

/// `__tgt_offload_entry`: pairs a host address with a symbol of the image.
///
/// This is the layout of release 19. Release 22 recognises a table of these by its first
/// `address` not being null; its own, longer layout crashes 19.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct OffloadEntry {
    /// A variable, or any unique byte for a kernel.
    pub address: Address,
    /// The C string that names the exported symbol.
    pub name: Address,
    /// The variable's size, or 0 for a kernel.
    pub size: u64,
    /// 0, [`Self::LINK`] or [`Self::REQUIRES`].
    pub flags: u32,
    /// [`Requires`], in the entry for them.
    pub data: u32,
}

impl OffloadEntry {
    /// The variable is the pointer through which the device reaches a `link` variable.
    pub const LINK: u32 = 0x1;
    /// The entry states requirements.
    pub const REQUIRES: u32 = 0x10;
}

/// `__tgt_device_image`. For the x86-64 host plugin, the bytes are an ELF shared object.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Image {
    /// The first byte.
    pub start: Address,
    /// Past the last byte.
    pub end: Address,
    /// The first [`OffloadEntry`].
    pub entries_start: Address,
    /// Past the last one.
    pub entries_end: Address,
}

/// `__tgt_bin_desc`: the images and entries of one executable or shared library.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    /// How many images there are.
    pub image_count: u32,
    padding: u32,
    /// The array of [`Image`]s.
    pub images: Address,
    /// The first [`OffloadEntry`].
    pub entries_start: Address,
    /// Past the last one.
    pub entries_end: Address,
}

/// `KernelArgsTy`: the rows and the shape of one launch.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct KernelArguments {
    /// [`Self::VERSION`].
    pub version: u32,
    /// How many rows there are.
    pub count: u32,
    /// The arrays of bases, begins, sizes, types, names and mappers.
    pub columns: [Address; 6],
    /// The iterations of the loop that the teams share, or 0 if that is not known.
    pub trip_count: u64,
    /// 0 for a launch that the caller waits for.
    pub flags: u64,
    /// The number of teams in each dimension; 0 leaves it to the device.
    pub teams: [u32; 3],
    /// The limit on each team's threads, likewise.
    pub threads: [u32; 3],
    /// Bytes of memory for each team to share.
    pub team_memory: u32,
    padding: u32,
}

impl KernelArguments {
    /// The version of this layout.
    pub const VERSION: u32 = 3;
}

const _: () = assert!(size_of::<OffloadEntry>() == 32 && size_of::<KernelArguments>() == 104);
