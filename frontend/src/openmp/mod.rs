//! OpenMP, from the tokens of a directive to the tree in [`crate::ast::directive`].
//!
//! | Module | Job |
//! |---|---|
//! | `table` | The directives and their clauses, as data |
//! | `syntax` | The grammar. It alone sees tokens, and hands each piece to `check` as it ends. |
//! | `header` | A directive as it was written, on its way from `syntax` to `check` |
//! | `check` | Restrictions, data sharing, and building the tree |

pub mod check;
pub mod header;
pub mod syntax;
pub mod table;

pub use check::variant::declare_definition;
pub use check::{Checker, finish_function, finish_unit, variable_declared};
pub use syntax::attribute::attributes_to_pragmas;
pub use syntax::directive::{at_file_scope, function_declared, in_function};
