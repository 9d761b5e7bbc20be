//! forkcc's command line.
