//! Response files: `@FILE` stands for the arguments in `FILE`, quoted as gcc quotes them.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::driver::{Error, Result};
use crate::preprocess::read_source;

/// More files than this mean that one names itself.
const MOST_FILES: usize = 2000;

/// The arguments with every response file replaced, last first.
pub fn expand(arguments: impl Iterator<Item = OsString>) -> Result<Vec<OsString>> {
    let mut unread: Vec<_> = arguments.collect();
    let mut expanded = Vec::new();
    let mut files = 0;
    while let Some(argument) = unread.pop() {
        let name = argument.as_bytes().strip_prefix(b"@");
        // As in gcc, an argument that names no file is left alone.
        let path = name.map(|name| Path::new(OsStr::from_bytes(name)));
        let Some(path) = path.filter(|path| path.exists()) else {
            expanded.push(argument);
            continue;
        };
        files += 1;
        if files > MOST_FILES {
            return Err(Error::file(
                "read",
                path,
                "response files name each other without end",
            ));
        }
        let text = File::open(path).and_then(|file| read_source(file, 0));
        unread.extend(split(
            &text.map_err(|cause| Error::file("read", path, cause))?,
        ));
    }
    Ok(expanded)
}

/// The text of a response file that holds `arguments`.
pub fn join(arguments: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        text.push(b'"');
        for &byte in argument.as_bytes() {
            text.extend(b"\"\\".contains(&byte).then_some(b'\\'));
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

/// Unlike in a shell, a backslash quotes the next byte even between quotes, and `#` is no comment.
fn split(text: &[u8]) -> Vec<OsString> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut bytes = text.iter().copied();
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words
        .into_iter()
        .chain(word)
        .map(OsString::from_vec)
        .collect()
}
