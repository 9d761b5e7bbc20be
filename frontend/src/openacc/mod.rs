//! OpenACC, parsed into the tree of OpenMP directives.
//!
//! | OpenACC | becomes |
//! |---|---|
//! | `parallel` | `target` around `parallel`: a gang is a thread |
//! | `serial`, `kernels` | `target` |
//! | a loop that gangs share | `for`, with its own `parallel` in `kernels` |
//! | any other loop | `simd` if it says `vector`, else the loop as it is |
//! | `data`, `host_data`, `enter data`, ... | `target data` and its kin |
//!
//! Every construct is finished before the host goes on, which satisfies all of `async` and `wait`.

mod check;
mod clauses;
mod syntax;
mod table;

pub use check::Checker;
pub use check::declare::{finish_unit, function_declared};
pub use syntax::{at_file_scope, in_function};
