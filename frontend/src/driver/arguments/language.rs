//! The names of languages and standards, and the extensions of their files.

use std::ffi::OsStr;
use std::path::Path;

use super::refused;
use crate::driver::invocation::Language;
use crate::driver::{Error, Result};
use crate::options::{Dialect, Standard};

pub fn dialect(name: &str) -> Result<Dialect> {
    let mut prefixes = ["gnu", "c", "iso9899:"].iter();
    let standard = match prefixes.find_map(|prefix| name.strip_prefix(prefix)) {
        Some("89" | "90" | "1990" | "199409") => Standard::C89,
        Some("99" | "9x" | "1999") => Standard::C99,
        Some("11" | "1x" | "2011") => Standard::C11,
        Some("17" | "18" | "2017" | "2018") => Standard::C17,
        Some("23" | "2x" | "2024") => Standard::C23,
        _ => {
            let known = "the standards are c89, c99, c11, c17 and c23, and gnu89 to gnu23";
            return Err(refused(&format!("-std={name}"), known));
        }
    };
    let gnu = name.starts_with("gnu");
    Ok(Dialect { standard, gnu })
}

pub fn language_named(name: &str) -> Result<Option<Language>> {
    Ok(Some(match name {
        "none" => return Ok(None),
        "c" => Language::C,
        "c-header" => Language::Header,
        "cpp-output" => Language::PreprocessedC,
        "assembler" => Language::Assembly,
        "assembler-with-cpp" => Language::AssemblyWithMacros,
        _ => return Err(refused(&format!("-x {name}"), "forkcc compiles only C")),
    }))
}

/// The language that a file's name tells; `None` for one that is the linker's.
pub fn language_of(path: &Path) -> Result<Option<Language>> {
    /// The files that `cc` would compile, were they passed on to it.
    const OTHER_LANGUAGES: &str = "C cc cp cpp CPP cxx c++ ii H hh hp hpp HPP hxx h++ tcc m mi mm \
        M mii f for ftn F FOR fpp FPP FTN f90 f95 f03 f08 F90 F95 F03 F08 go d ads adb cu";
    Ok(Some(match path.extension().and_then(OsStr::to_str) {
        Some("c") => Language::C,
        Some("h") => Language::Header,
        Some("i") => Language::PreprocessedC,
        Some("s") => Language::Assembly,
        Some("S" | "sx") => Language::AssemblyWithMacros,
        Some(other) if OTHER_LANGUAGES.split(' ').any(|known| known == other) => {
            return Err(Error::file("compile", path, "forkcc compiles only C"));
        }
        _ if path.as_os_str() == "-" => Language::C,
        _ => return Ok(None),
    }))
}
