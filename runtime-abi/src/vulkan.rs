//! What a compiler hands to Forklift's Vulkan runtime, and what kernels and the runtime share.
//!
//! A device image is any number of encoded [`Unit`]s, one after another. The runtime links their
//! variables by name. A unit is [`MAGIC`], then its fields in the order of their declaration:
//! numbers are little-endian, and a list or a string is a 32-bit length and then its items.

use alloc::string::String;
use alloc::vec::Vec;

/// The first bytes of a unit. The last is the version of the format.
pub const MAGIC: [u8; 8] = *b"FORKSPV\x01";

/// Declares a structure that is encoded field by field.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $field:ident: $ty:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$about])* pub $field: $ty,)*
        }

        impl Field for $name {
            fn write(&self, out: &mut Vec<u8>) {
                $(self.$field.write(out);)*
            }

            fn read(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Field::read(input)?,)* })
            }
        }
    };
}

record! {
    /// The device code of one source file.
    Unit {
        /// The variables and constants that it defines or uses.
        data: Vec<Data>,
        /// Its target regions.
        kernels: Vec<Kernel>,
    }
}

record! {
    /// An object in device memory.
    Data {
        /// The name by which other units and the host's entries find it, or nothing.
        name: String,
        /// Whether another unit defines it, or the runtime does.
        is_import: bool,
        /// Whether another definition of the name takes precedence.
        is_weak: bool,
        /// Its size in bytes.
        size: u64,
        /// Its alignment in bytes.
        align: u64,
        /// Its first bytes. The rest are zero.
        bytes: Vec<u8>,
        /// The offset of each address in it, with the index of that data in the unit. The address
        /// is added to the eight bytes there.
        addresses: Vec<(u32, u32)>,
    }
}

record! {
    /// A compute shader. Its inputs are in a uniform buffer: see [`launch`].
    Kernel {
        /// The name in the host's entry.
        name: String,
        /// Where the region is in the source, for messages.
        location: String,
        /// The SPIR-V module, whose entry point is `main`.
        words: Vec<u32>,
        /// The optional features that it needs, by Vulkan's names.
        features: Vec<String>,
        /// The size of the uniform buffer.
        buffer_size: u32,
        /// The offset there of each argument that is used, with the argument's index.
        arguments: Vec<(u32, u32)>,
        /// The offset there of each address that it needs, with the index of that data.
        addresses: Vec<(u32, u32)>,
        /// Bytes of scratch memory for each invocation.
        scratch_per_invocation: u64,
        /// Bytes of scratch memory for each work-group.
        scratch_per_group: u64,
        /// How its teams and threads lie on work-groups.
        grid: Grid,
        /// The size of work-group that suits it, or 0 to leave that to the runtime.
        group_size: u32,
        /// The places in the source that a fault can name.
        sites: Vec<String>,
    }
}

/// How a kernel's teams and threads lie on work-groups. It runs correctly on a grid of any size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grid {
    /// There is one team, which is one work-group.
    #[default]
    OneGroup,
    /// Each team is a work-group, and takes one iteration of the region's loop at a time.
    GroupPerIteration,
    /// Each team is a work-group, and each of its threads takes an iteration.
    GroupPerTeam,
    /// Each team has one thread, and is an invocation.
    InvocationPerTeam,
    /// There is one team, whose threads are the invocations of all work-groups.
    OneWideTeam,
}

impl Grid {
    const ALL: [Self; 5] = [
        Self::OneGroup,
        Self::GroupPerIteration,
        Self::GroupPerTeam,
        Self::InvocationPerTeam,
        Self::OneWideTeam,
    ];
}

impl Unit {
    /// The bytes of this unit in an image.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = MAGIC.to_vec();
        self.write(&mut out);
        out
    }

    /// The units of an image, unless it is damaged or in another format.
    pub fn decode_all(mut image: &[u8]) -> Option<Vec<Self>> {
        let mut units = Vec::new();
        while !image.is_empty() {
            image = image.strip_prefix(&MAGIC)?;
            units.push(Self::read(&mut image).filter(Self::is_consistent)?);
        }
        Some(units)
    }

    fn is_consistent(&self) -> bool {
        let fits = |&(offset, _): &(u32, u32), size: u64| u64::from(offset) + 8 <= size;
        let all_fit = |addresses: &[(u32, u32)], size| {
            (addresses.iter()).all(|it| fits(it, size) && (it.1 as usize) < self.data.len())
        };
        let data = |it: &Data| it.bytes.len() as u64 <= it.size && all_fit(&it.addresses, it.size);
        let kernel = |it: &Kernel| {
            let size = it.buffer_size.into();
            all_fit(&it.addresses, size) && it.arguments.iter().all(|it| fits(it, size))
        };
        self.data.iter().all(data) && self.kernels.iter().all(kernel)
    }
}

/// A unit before it is compiled, which an object also holds, for kernels that call into other
/// units. The runtime never sees one.
pub mod portable {
    use super::{Data, Field, String, Vec};

    record! {
        /// The functions and data of one source file.
        Portable {
            /// How many of the symbols are functions, which come first. CLIF calls function `n`
            /// `u0:n`, and the data that is `n` places after them `u1:n`.
            function_count: u32,
            /// All that it defines or uses.
            symbols: Vec<Symbol>,
            /// The places in the source, by the numbers of CLIF's locations.
            places: Vec<String>,
        }
    }

    record! {
        /// A function or an object.
        Symbol {
            /// Its name and linkage, and an object's contents. Addresses are of symbols.
            data: Data,
            /// Whether other units cannot name it.
            is_local: bool,
            /// A function as CLIF text, which has no blocks if it is imported.
            clif: String,
        }
    }

    impl Portable {
        /// Its bytes in an object.
        pub fn encode(&self) -> Vec<u8> {
            let mut out = Vec::new();
            self.write(&mut out);
            out
        }

        /// Reads those bytes, unless they are damaged.
        pub fn decode(mut bytes: &[u8]) -> Option<Self> {
            Self::read(&mut bytes)
        }
    }
}

/// What every launch passes: a uniform buffer at set 0 and binding 0, and three specialisation
/// constants.
pub mod launch {
    /// Where the buffer has the address of a zeroed [`Status`].
    pub const STATUS_OFFSET: u32 = 0;
    /// Where it has the address of the scratch memory.
    pub const SCRATCH_OFFSET: u32 = 8;
    /// Where it has the address of the ranges that may be accessed, when those are checked: their
    /// number, then each one's start and end, in order.
    pub const RANGES_OFFSET: u32 = 16;

    /// The constant that is the size of a work-group.
    pub const GROUP_SIZE_ID: u32 = 0;
    /// The constant that asks for each access to be checked.
    pub const CHECK_ADDRESSES_ID: u32 = 1;
    /// The constant that asks for a check that the driver has cut no loop short.
    pub const CHECK_LOOPS_ID: u32 = 2;

    /// The first thing that went wrong in a kernel.
    #[repr(C)]
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Status {
        /// 0, or one of this type's constants.
        pub fault: u32,
        /// An index into [`Kernel::sites`](super::Kernel::sites).
        pub site: u32,
        /// The trap's code, or the address that was not mapped.
        pub detail: u64,
        spare: [u64; 2],
    }

    impl Status {
        /// A trap was reached.
        pub const TRAP: u32 = 1;
        /// A pointer led outside device memory.
        pub const UNMAPPED: u32 = 2;
        /// The driver ended a loop early.
        pub const LOOP_CUT_SHORT: u32 = 3;
        /// A function pointer led to no function of the device.
        pub const BAD_CALL: u32 = 4;
        /// A pointer was not aligned for its type.
        pub const MISALIGNED: u32 = 5;
    }
}

/// The data that the runtime defines for kernels to import.
pub mod builtin {
    /// A [`Pool`] of the calls of `printf`. Each is 64-bit words: their number, and the arguments.
    pub const OUTPUT: &str = "__forklift_output_1";
    /// Set in that number, marks words that are no call, but a string that one points to.
    pub const TEXT_RECORD: u64 = 1 << 63;
    /// The [`Pool`] of `malloc`. It is emptied after a kernel if nothing in it is in use.
    pub const HEAP: &str = "__forklift_heap_1";
    /// The [`Devices`].
    pub const DEVICES: &str = "__forklift_devices_1";

    /// The header of memory that kernels take from the front.
    #[repr(C, align(16))]
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Pool {
        /// How many bytes follow the header.
        pub size: u32,
        /// How many of them have been taken.
        pub taken: u32,
        /// How many pieces have not been given back.
        pub in_use: u32,
        /// How many requests there was no room for.
        pub refused: u32,
    }

    /// What a kernel can ask about devices.
    #[repr(C)]
    #[derive(Clone, Copy, Debug)]
    pub struct Devices {
        /// The number of the one that it runs on.
        pub own: u32,
        /// How many there are.
        pub count: u32,
    }
}

trait Field: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(input: &mut &[u8]) -> Option<Self>;
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Field for $ty {
            fn write(&self, out: &mut Vec<u8>) {
                out.extend(self.to_le_bytes());
            }

            fn read(input: &mut &[u8]) -> Option<Self> {
                let bytes;
                (bytes, *input) = input.split_first_chunk()?;
                Some(Self::from_le_bytes(*bytes))
            }
        }
    )*};
}
numbers!(u8, u32, u64);

impl Field for bool {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        u8::read(input).map(|byte| byte != 0)
    }
}

impl Field for Grid {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(*self as u8);
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        Self::ALL.get(usize::from(u8::read(input)?)).copied()
    }
}

impl<A: Field, B: Field> Field for (A, B) {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        Some((A::read(input)?, B::read(input)?))
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        (self.len() as u32).write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        (0..u32::read(input)?).map(|_| T::read(input)).collect()
    }
}

impl Field for String {
    fn write(&self, out: &mut Vec<u8>) {
        self.as_bytes().to_vec().write(out);
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Field::read(input)?).ok()
    }
}
