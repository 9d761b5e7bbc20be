//! The C library's headers.
