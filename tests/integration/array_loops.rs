//! Generated array loops, optimised against unoptimised.
