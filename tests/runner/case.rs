//! A case, and what its comments ask for.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use forklift_tests::{Result, Target, vulkan};

/// A message that the compiler must give.
pub struct Expected {
    pub line: usize,
    /// What its text must contain.
    pub words: Vec<String>,
}

pub struct Case {
    /// `FOLDER/STEM`.
    pub name: String,
    pub path: PathBuf,
    pub environment: Vec<(String, String)>,
    /// Further flags for each way to build it. The first way has none.
    pub variants: Vec<Vec<String>>,
    pub errors: Vec<Expected>,
    pub warnings: Vec<Expected>,
    /// Why `-fsanitize=thread` would report it, if it would.
    pub race: Vec<String>,
    flags: Vec<String>,
    targets: Vec<String>,
    text: String,
}

impl Case {
    /// The C files directly in the folders of `root`. Those further down are parts of cases.
    pub fn find_all(root: &Path) -> Result<Vec<Self>> {
        let mut cases = Vec::new();
        for folder in entries(root)?.iter().filter(|entry| entry.is_dir()) {
            for path in entries(folder)? {
                if path.extension().is_some_and(|extension| extension == "c") {
                    let name = path.strip_prefix(root)?.with_extension("");
                    let name = name.display().to_string();
                    cases.push(Self::read(&name, path).context(name)?);
                }
            }
        }
        Ok(cases)
    }

    fn read(name: &str, path: PathBuf) -> Result<Self> {
        let text = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
        let header = |key| -> Result<Vec<_>> {
            let lines = text.lines().filter_map(|line| line.strip_prefix(key));
            lines.map(words).collect()
        };
        let marks = |key| -> Result<Vec<_>> {
            let lines = text.lines().zip(1..);
            let marked = lines.filter_map(|(text, line)| Some((text.split_once(key)?.1, line)));
            let expected = |(rest, line)| words(rest).map(|words| Expected { line, words });
            marked.map(expected).collect()
        };
        let assignment = |word: &String| {
            let (name, value) = word.split_once('=').context("ENV takes NAME=value")?;
            Ok((name.to_owned(), value.to_owned()))
        };
        let environment = header("// ENV:")?.concat();
        Ok(Self {
            name: name.to_owned(),
            path,
            environment: environment.iter().map(assignment).collect::<Result<_>>()?,
            variants: [vec![Vec::new()], header("// ALSO:")?].concat(),
            errors: marks("// ERROR:")?,
            warnings: marks("// WARNING:")?,
            race: header("// RACY:")?.concat(),
            flags: header("// FLAGS:")?.concat(),
            targets: header("// TARGET:")?.concat(),
            text,
        })
    }

    /// Whether it is a program to run, and not one that must be refused.
    pub fn is_run(&self) -> bool {
        self.errors.is_empty()
    }

    pub fn is_parallel(&self) -> bool {
        self.mentions("omp") || self.mentions("acc")
    }

    pub fn reduces(&self) -> bool {
        self.mentions("reduction")
    }

    pub fn makes_tasks(&self) -> bool {
        self.mentions("task") || self.mentions("taskloop")
    }

    pub fn offloads(&self) -> bool {
        let mut flags = self.flags.iter();
        flags.any(|flag| flag.starts_with("-fopenmp-targets="))
    }

    pub fn needs_vulkan(&self) -> bool {
        self.flags.iter().any(|flag| flag == vulkan::FLAG)
    }

    /// Whether it has a device in any of its builds, and gives no reason to keep off this one.
    pub fn suits_vulkan(&self) -> bool {
        let mut flags = self.flags.iter().chain(self.variants.iter().flatten());
        flags.any(|flag| flag.starts_with("-fopenmp-targets="))
            && !self.text.contains("\n// NO VULKAN: ")
    }

    pub fn allows(&self, target: Target) -> bool {
        self.targets.is_empty() || self.targets.contains(&target.to_string())
    }

    /// The command that builds it. It runs in the case's folder, so flags can name further files.
    pub fn compiler(&self, target: Target, output: &Path) -> Command {
        let mut command = target.forkcc();
        command.current_dir(self.path.with_file_name(""));
        command.arg("-fopenmp").args(&self.flags).arg(&self.path);
        command.arg("-o").arg(output);
        command.arg(if self.is_run() { "-lm" } else { "-c" });
        command
    }

    fn mentions(&self, word: &str) -> bool {
        let mut words = self.text.split(|c: char| !c.is_alphanumeric());
        words.any(|found| found == word)
    }
}

fn words(text: &str) -> Result<Vec<String>> {
    shlex::split(text).with_context(|| format!("unbalanced quotes in `{text}`"))
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
