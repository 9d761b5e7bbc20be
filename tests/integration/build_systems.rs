//! CMake, Meson, autoconf and MPI projects.
