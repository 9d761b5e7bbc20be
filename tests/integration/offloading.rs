//! Offloading across objects, libraries and runtimes.
