//! A C compiler with OpenMP.
