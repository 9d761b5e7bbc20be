//! Which of the front end's modules may know of which.

use std::fs;
use std::path::{Path, PathBuf};

use forklift_tests::{Result, repository};

/// A folder of `frontend/src`, and the words that its code must not hold.
const RULES: &[(&str, &[&str])] = &[
    ("ast", &["openmp", "openacc"]),
    ("types", &["openmp", "openacc"]),
    ("openmp", &["openacc"]),
    ("openmp/check", NO_GRAMMAR),
    ("openmp/header", NO_GRAMMAR),
    ("openacc/check", NO_GRAMMAR),
];
const NO_GRAMMAR: &[&str] = &["Parser", "Token", "TokenKind", "syntax"];

fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        match path.is_dir() {
            true => files.extend(files_under(&path)?),
            false => files.push(path),
        }
    }
    Ok(files)
}

/// The lines of code under a folder of the front end that `is_wrong`, each with its file.
fn offences(folder: &str, is_wrong: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let root = repository().join("frontend/src");
    let mut found = Vec::new();
    for file in files_under(&root.join(folder))? {
        let text = fs::read_to_string(&file)?;
        let code = text.lines().filter(|it| !it.trim().starts_with("//"));
        let wrong = code.filter(|line| is_wrong(line));
        found.extend(wrong.map(|line| format!("{}: {line}", file.display())));
    }
    Ok(found)
}

#[test]
fn modules_import_only_what_they_may() -> Result<()> {
    for (folder, forbidden) in RULES {
        let found = offences(folder, |line| {
            let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.any(|word| forbidden.contains(&word))
        })?;
        assert!(found.is_empty(), "{}", found.join("\n"));
    }
    Ok(())
}

#[test]
fn lowering_knows_directives_only_as_a_tree() -> Result<()> {
    let is_import = |line: &str| line.contains("crate::openmp") || line.contains("crate::openacc");
    assert_eq!(offences("lower", is_import)?, [""; 0]);
    Ok(())
}

#[test]
fn directives_add_no_methods_to_the_parser() -> Result<()> {
    for folder in ["openmp", "openacc"] {
        assert_eq!(
            offences(folder, |it| it.starts_with("impl Parser"))?,
            [""; 0]
        );
    }
    Ok(())
}
