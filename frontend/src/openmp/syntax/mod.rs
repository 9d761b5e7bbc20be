//! The grammar of directives: functions that take the parser, each named for the rule that it reads.
//!
//! It reports what is wrong with the words. What needs a type, a value or the context is left to
//! [`super::check`].

pub mod argument;
pub mod attribute;
pub mod clause;
pub mod data;
pub mod declarative;
pub mod declare_simd;
pub mod depend;
pub mod device;
pub mod directive;
pub mod header;
pub mod induction;
pub mod item;
pub mod metadirective;
pub mod modifier;
pub mod reduction;
pub mod selector;
pub mod transform;
pub mod variant;
