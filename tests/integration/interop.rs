//! Objects from forkcc and from clang in one program.
