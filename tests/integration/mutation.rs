//! Damaged copies of the cases: each is compiled or gets a located error, and nothing else happens.
//!
//! `MUTATION_SEED` and `MUTATION_ROUNDS` choose another or a longer run.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::ensure;
use fastrand::Rng;
use forklift_tests::{Result, Run, Sandbox, repository};

/// One run of the compiler takes this many files, as starting it costs more than most of them.
const BATCH: usize = 25;

const INSERTIONS: &str = "( ) [ ] { } , ; : * & = ... . -> ? 0 -1 1e999 \
    0x7fffffffffffffff \"\" ' \" \
    /* \\ # ## \n#if \n#else \n#endif \n#define \n#include \n#undef \n#pragma _Pragma __VA_OPT__ \
    defined void int struct union enum typedef static extern const _Atomic _Complex sizeof typeof \
    case default goto break return __attribute__ __builtin_va_arg \u{e9} \0";

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

/// The cases that mention `word`, split into words and single characters.
fn corpus(word: &str) -> Result<Vec<Vec<String>>> {
    let mut paths = Vec::new();
    for folder in fs::read_dir(repository().join("tests/cases"))? {
        for file in fs::read_dir(folder?.path()).into_iter().flatten() {
            paths.push(file?.path());
        }
    }
    paths.retain(|path| path.extension().is_some_and(|it| it == "c"));
    paths.sort();
    let mut corpus = Vec::new();
    for path in paths {
        let text = fs::read(path)?;
        if String::from_utf8_lossy(&text).contains(word) {
            let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let pieces = text.chunk_by(|a, b| is_word(a) && is_word(b) || *b == b' ');
            corpus.push(
                pieces
                    .map(|it| String::from_utf8_lossy(it).into())
                    .collect(),
            );
        }
    }
    Ok(corpus)
}

/// A case with a few changes, most of them on lines that hold `word`.
fn mutant(corpus: &[Vec<String>], word: &str, rng: &mut Rng) -> String {
    let mut pieces = corpus[rng.usize(..corpus.len())].clone();
    let donor = &corpus[rng.usize(..corpus.len())];
    let place = |pieces: &[String], rng: &mut Rng| {
        let marked = (0..pieces.len()).filter(|&at| pieces[at].trim() == word);
        match rng
            .choice(marked.collect::<Vec<_>>())
            .filter(|_| rng.u8(..4) > 0)
        {
            Some(at) => (at + rng.usize(1..12)).min(pieces.len()),
            None => rng.usize(..=pieces.len()),
        }
    };
    for _ in 0..rng.usize(1..4) {
        let (start, from) = (place(&pieces, rng), place(donor, rng));
        let end = (start + rng.usize(..4)).min(pieces.len());
        let replacement = match rng.u8(..16) {
            0 => return pieces[..start].concat(),
            1..5 => String::new(),
            5..7 => pieces[start..end].concat().repeat(2),
            7..11 => donor[from..(from + rng.usize(1..9)).min(donor.len())].concat(),
            _ => format!(
                " {} ",
                rng.choice(INSERTIONS.split(' ').collect::<Vec<_>>())
                    .unwrap_or("")
            ),
        };
        pieces.splice(start..end, [replacement]);
    }
    pieces.concat()
}

fn survives(sandbox: &Sandbox, flags: &[&str], files: &[PathBuf]) -> Result<()> {
    let mut forkcc = sandbox.forkcc();
    forkcc
        .args(["-w", "-c", "-fopenmp", "-I"])
        .arg(repository().join("tests/cases/core"));
    let outcome = forkcc.args(flags).args(files).run()?;
    let is_unlocated =
        |line: &str| line.starts_with("forkcc: error") && !line.contains("stopped after");
    ensure!(
        matches!(outcome.status.code(), Some(0 | 1)) && !outcome.stderr.lines().any(is_unlocated),
        "{outcome}"
    );
    Ok(())
}

fn mutate(word: &str, flags: &[&str]) -> Result<()> {
    let (corpus, sandbox) = (corpus(word)?, Sandbox::new()?);
    let mut rng = Rng::with_seed(setting("MUTATION_SEED", 1));
    for round in 0..setting("MUTATION_ROUNDS", 8) {
        let flags = [flags, &[["-O0", "-O2"][round as usize % 2]]].concat();
        let write = |n| sandbox.write(format!("{n}.c"), mutant(&corpus, word, &mut rng));
        let files = (0..BATCH).map(write).collect::<Result<Vec<_>>>()?;
        if let Err(error) = survives(&sandbox, &flags, &files) {
            for file in files.chunks(1) {
                let source = fs::read_to_string(&file[0])?;
                survives(&sandbox, &flags, file).map_err(|error| error.context(source))?;
            }
            return Err(error);
        }
    }
    Ok(())
}

#[test]
fn damaged_c() -> Result<()> {
    mutate("struct", &[])
}

#[test]
fn damaged_macros() -> Result<()> {
    mutate("define", &[])
}

#[test]
fn damaged_openmp() -> Result<()> {
    mutate("omp", &[])
}

#[test]
fn damaged_openacc() -> Result<()> {
    mutate("acc", &["-fopenacc"])
}

/// Every prefix of a program that is not a whole program is an ordinary error.
#[test]
fn truncated_files() -> Result<()> {
    const PROGRAM: &str = "struct s { int a : 2, *b[2]; enum { E = 'x' } e; } f(int n, ...) { \
        _Pragma(\"omp parallel for\") for (int i = 0; i < n; i++) /* c */ \
        switch (i) { case 1: n; } \
        return (struct s){.b = {[1] = ({ \"s\"; &n; })}, n ? E : sizeof(int[n])}; }";
    let sandbox = Sandbox::new()?;
    let write = |length| sandbox.write(format!("{length}.c"), &PROGRAM[..length]);
    let files = (1..=PROGRAM.len()).map(write).collect::<Result<Vec<_>>>()?;
    survives(&sandbox, &[], &files)?;
    for length in 1..=PROGRAM.len() {
        let is_compiled = sandbox.path(format!("{length}.o")).exists();
        assert_eq!(
            is_compiled,
            length == PROGRAM.len(),
            "{}",
            &PROGRAM[..length]
        );
    }
    Ok(())
}
