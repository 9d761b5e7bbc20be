//! Generated loop nests, against the serial program.
