//! The headers that a compiler must supply, which are built into forkcc.

/// The directory that they appear to be in.
pub const DIRECTORY: &str = "<forkcc>";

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
    "omp.h",
    "omp_device_memory.h",
    "openacc.h",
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
];

/// The text of the header `name`, if it is one of these.
pub fn find(name: &[u8]) -> Option<&'static [u8]> {
    let header = HEADERS.iter().find(|header| header.0.as_bytes() == name);
    header.map(|header| header.1)
}
