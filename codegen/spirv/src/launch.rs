//! What a kernel expects of whoever launches it.
//!
//! A kernel is a compute shader named `main`, for a grid of one dimension. Its only descriptor is a
//! uniform buffer at set 0, binding 0, which starts with the three addresses below. The arguments
//! and the addresses of data objects follow, where [`Kernel`](crate::Kernel) says.
//!
//! Every kernel needs Vulkan 1.2 with `bufferDeviceAddress`, `shaderInt64` and `vulkanMemoryModel`.
//! What only some need is a [`Feature`].

use spirv::Capability;

/// Holds the address of [`STATUS_SIZE`] bytes that start as zeros. The first fault leaves there a
/// 32-bit [`Fault`], a 32-bit index into [`Kernel::fault_sites`](crate::Kernel::fault_sites), and
/// a 64-bit detail.
pub const STATUS_OFFSET: u32 = 0;
/// Holds the address of the scratch memory, aligned to 16. Each group needs
/// `scratch_per_group + group size * scratch_per_invocation` bytes.
pub const SCRATCH_OFFSET: u32 = 8;
/// Holds the address of the mapped ranges, if addresses are checked: a count, then the start and
/// the end of each range, sorted and disjoint. All are 64-bit. Scratch memory must be among them.
pub const RANGES_OFFSET: u32 = 16;
/// The size of the status. Its second half takes the accesses that fail their check.
pub const STATUS_SIZE: u32 = 32;

/// The specialisation constant for the number of invocations in a group. The default is 1.
pub const GROUP_SIZE_ID: u32 = 0;
/// The boolean specialisation constant that checks each access to global memory. It is off.
pub const CHECK_ADDRESSES_ID: u32 = 1;
/// The boolean specialisation constant that detects a driver which ends loops early. It is on.
pub const CHECK_LOOPS_ID: u32 = 2;

/// What went wrong in a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// An invocation trapped. The detail is Cranelift's trap code.
    Trap = 1,
    /// An access was outside the mapped ranges. The detail is its address.
    Unmapped = 2,
    /// The driver ended a loop early, so the results are wrong.
    LoopCutShort = 3,
    /// An indirect call named no function that could be called there. The detail is the pointer.
    BadCall = 4,
    /// An access that promised to be aligned was not. The detail is its address.
    Misaligned = 5,
}

impl Fault {
    /// The fault that the first word of a status stands for.
    pub fn from_code(code: u32) -> Option<Self> {
        let all = [
            Self::Trap,
            Self::Unmapped,
            Self::LoopCutShort,
            Self::BadCall,
            Self::Misaligned,
        ];
        all.into_iter().find(|&fault| fault as u32 == code)
    }
}

/// Something that only some kernels need of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// Values of type `f64`.
    Float64,
    /// Bytes in global memory.
    Storage8,
    /// 16-bit values in global memory.
    Storage16,
    /// 64-bit atomics in global memory.
    Int64Atomics,
    /// Reductions over a subgroup.
    SubgroupArithmetic,
    /// Reading a value of another lane.
    SubgroupShuffle,
    /// Either of those on 64-bit integers.
    SubgroupInt64,
    /// Infinities, NaNs and the sign of zero in `f32`.
    SpecialFloat32,
    /// The same in `f64`.
    SpecialFloat64,
}

impl Feature {
    /// What Vulkan calls it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Float64 => "shaderFloat64",
            Self::Storage8 => "storageBuffer8BitAccess",
            Self::Storage16 => "storageBuffer16BitAccess",
            Self::Int64Atomics => "shaderBufferInt64Atomics",
            Self::SubgroupArithmetic => "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT",
            Self::SubgroupShuffle => "VK_SUBGROUP_FEATURE_SHUFFLE_BIT",
            Self::SubgroupInt64 => "shaderSubgroupExtendedTypes",
            Self::SpecialFloat32 => "shaderSignedZeroInfNanPreserveFloat32",
            Self::SpecialFloat64 => "shaderSignedZeroInfNanPreserveFloat64",
        }
    }

    pub(crate) const fn capability(self) -> Capability {
        match self {
            Self::Float64 => Capability::Float64,
            Self::Storage8 => Capability::StorageBuffer8BitAccess,
            Self::Storage16 => Capability::StorageBuffer16BitAccess,
            Self::Int64Atomics => Capability::Int64Atomics,
            Self::SubgroupArithmetic => Capability::GroupNonUniformArithmetic,
            Self::SubgroupShuffle => Capability::GroupNonUniformShuffle,
            Self::SubgroupInt64 => Capability::GroupNonUniform,
            Self::SpecialFloat32 | Self::SpecialFloat64 => Capability::SignedZeroInfNanPreserve,
        }
    }
}
