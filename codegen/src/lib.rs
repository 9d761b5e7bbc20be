//! OpenMP for Cranelift.
