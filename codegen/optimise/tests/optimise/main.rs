//! The optimiser on CLIF that no C compiler made, run on `cranelift-jit`.

mod filetests;
mod generated;
mod generator;
mod hints;
mod machine;
mod program;
mod safe_languages;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
