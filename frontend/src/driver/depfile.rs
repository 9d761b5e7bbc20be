//! The `-M` options: a rule for make that lists the files that an object depends on.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::invocation::{Goal, Invocation, renamed};
use super::{Error, Result, output};
use crate::preprocess::Dependency;

#[derive(Default)]
pub struct DepfileOptions {
    pub is_wanted: bool,
    /// `-MM` or `-MMD`.
    pub omit_system_headers: bool,
    /// `-MF`.
    pub path: Option<PathBuf>,
    pub targets: Vec<RuleTarget>,
    /// `-MP`: an empty rule for each header, so that deleting one does not stop make.
    pub add_empty_rules: bool,
}

pub enum RuleTarget {
    /// `-MT`: text in make's syntax.
    Verbatim(OsString),
    /// `-MQ`: the name of a file.
    File(PathBuf),
}

/// The side of a rule's colon on which a name stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Target,
    Prerequisite,
}

/// Writes the rule for `source`.
pub fn write(invocation: &Invocation, source: &Path, headers: &[Dependency]) -> Result {
    let options = &invocation.depfile;
    let is_listed = |header: &&Dependency| !(header.is_system && options.omit_system_headers);
    let headers = headers.iter().filter(is_listed).map(|header| &*header.path);
    let main = Some(source).filter(|path| !output::is_standard_stream(path));

    let mut rule = targets(invocation, source)?.join(&b' ');
    rule.push(b':');
    for (index, path) in main.into_iter().chain(headers.clone()).enumerate() {
        rule.extend(if index == 0 { " " } else { " \\\n " }.bytes());
        rule.extend(escape(path, Side::Prerequisite)?);
    }
    rule.push(b'\n');
    for path in headers.filter(|_| options.add_empty_rules) {
        rule.extend(escape(path, Side::Target)?);
        rule.extend(b":\n");
    }

    let path = match (&options.path, &invocation.output) {
        (Some(path), _) => path.clone(),
        (None, output) if invocation.goal == Goal::Dependencies => {
            output.clone().unwrap_or_else(|| "-".into())
        }
        (None, Some(output)) => output.with_extension("d"),
        (None, None) => renamed(source, "d"),
    };
    if output::is_same_file(source, &path) {
        return Err(Error::file("write", &path, "it is also an input"));
    }
    output::write(&path, &rule)
}

fn targets(invocation: &Invocation, source: &Path) -> Result<Vec<Vec<u8>>> {
    let spell = |target: &RuleTarget| match target {
        RuleTarget::Verbatim(text) => Ok(text.as_encoded_bytes().to_vec()),
        RuleTarget::File(path) => escape(path, Side::Target),
    };
    if !invocation.depfile.targets.is_empty() {
        return invocation.depfile.targets.iter().map(spell).collect();
    }
    let output = invocation
        .output
        .clone()
        .filter(|_| invocation.goal > Goal::Preprocessed);
    let object = output.unwrap_or_else(|| renamed(source, "o"));
    Ok(vec![escape(&object, Side::Target)?])
}

/// `path` in the form that make reads as that one file.
fn escape(path: &Path, side: Side) -> Result<Vec<u8>> {
    let name: &OsStr = path.strip_prefix(".").unwrap_or(path).as_ref();
    let name = name.as_encoded_bytes();
    // make has no way to quote these: they would end the rule, or start a command.
    if name.iter().any(|byte| b"\n\r;".contains(byte)) || name.ends_with(b"\\") {
        let name = path.to_string_lossy();
        return Err(format!("a rule for make cannot name the file {name:?}").into());
    }
    let mut text = Vec::with_capacity(name.len());
    for &byte in name {
        let is_special = match byte {
            b' ' | b'\t' | b'#' | b':' => true,
            b'%' => side == Side::Target,
            b'|' => side == Side::Prerequisite,
            _ => false,
        };
        if is_special {
            // Backslashes are themselves special only before a special character.
            let backslashes = text.iter().rev().take_while(|&&byte| byte == b'\\').count();
            text.resize(text.len() + backslashes + 1, b'\\');
        }
        match byte {
            b'$' => text.extend(b"$$"),
            // In a target, a plain `=` would make the rule an assignment.
            b'=' if side == Side::Target => text.extend(b"$(strip =)"),
            _ => text.push(byte),
        }
    }
    Ok(text)
}
