//! The headers that a compiler must supply, which are built into forkcc.

/// The directory that they appear to be in.
pub const DIRECTORY: &str = "<forkcc>";

/// Where those that only x86-64 has appear to be.
pub const X86_DIRECTORY: &str = "<forkcc>/x86";

macro_rules! headers {
    ($($name:literal,)*) => {
        &[$(($name, include_bytes!(concat!("../../include/", $name))),)*]
    };
}

const HEADERS: &[(&str, &[u8])] = headers![
    "float.h",
    "iso646.h",
    "limits.h",
    "mm_malloc.h",
    "omp-tools.h",
    "omp.h",
    "omp_device_memory.h",
    "openacc.h",
    "sanitizer/asan_interface.h",
    "sanitizer/common_interface_defs.h",
    "sanitizer/lsan_interface.h",
    "sanitizer/tsan_interface.h",
    "stdalign.h",
    "stdarg.h",
    "stdatomic.h",
    "stdbool.h",
    "stdckdint.h",
    "stddef.h",
    "stdint.h",
    "stdnoreturn.h",
    "tgmath.h",
    "unwind.h",
    "x86/cpuid.h",
    "x86/emmintrin.h",
    "x86/immintrin.h",
    "x86/mmintrin.h",
    "x86/nmmintrin.h",
    "x86/pmmintrin.h",
    "x86/popcntintrin.h",
    "x86/smmintrin.h",
    "x86/tmmintrin.h",
    "x86/wmmintrin.h",
    "x86/x86gprintrin.h",
    "x86/x86intrin.h",
    "x86/xmmintrin.h",
];

/// The text of the header `name`, if it is one of these.
pub fn find(name: &[u8]) -> Option<&'static [u8]> {
    let header = HEADERS.iter().find(|header| header.0.as_bytes() == name);
    header.map(|header| header.1)
}
