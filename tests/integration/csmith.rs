//! Random programs, against gcc.
