//! Damaged source, which must never crash the compiler.
