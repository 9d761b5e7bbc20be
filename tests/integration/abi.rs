//! The platform's calling convention and layouts, against gcc.
