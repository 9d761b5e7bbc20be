//! Finding headers and reading them, each only once.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::ops::{Index, IndexMut};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{embedded, limits};
use crate::lex::replace_trigraphs;
use crate::options::Options;
use crate::source::Text;
use crate::symbol::Symbol;
use crate::target::Target;

/// A header that the unit needs.
#[derive(Clone, Debug)]
pub struct Dependency {
    pub path: PathBuf,
    pub is_system: bool,
}

/// A directory of the search path.
#[derive(Clone, Debug)]
pub struct Directory {
    pub path: PathBuf,
    pub is_system: bool,
    /// Whether only `#include "..."` looks here.
    pub is_for_quotes: bool,
}

/// A file's device and inode, which are the same by whatever path it is reached.
pub type Identity = (u64, u64);

#[derive(Clone, Copy, Debug)]
pub struct HeaderId(usize);

pub struct Header {
    pub path: PathBuf,
    pub name: Arc<str>,
    pub text: Arc<Text>,
    /// `None` for a header that is built in.
    pub identity: Option<Identity>,
    /// A macro that, once defined, makes the whole file empty.
    pub guard: Option<Symbol>,
    is_listed: bool,
}

/// A header, and how it was reached.
#[derive(Clone, Copy)]
pub struct Found {
    pub id: HeaderId,
    /// The index of the directory where `#include_next` goes on, if it is on the search path.
    pub next_directory: Option<usize>,
    pub is_system: bool,
}

pub struct Headers {
    directories: Vec<Directory>,
    trigraphs: bool,
    all: Vec<Header>,
    /// Every path that was tried.
    by_path: FxHashMap<OsString, Option<HeaderId>>,
    /// Whether a subdirectory such as `bits` exists, which spares most failing calls of `open`.
    subdirectories: FxHashMap<OsString, bool>,
    dependencies: Vec<Dependency>,
}

/// The existing directories that are searched for headers, in order.
pub fn search_directories(options: &Options) -> Vec<Directory> {
    let settings = &options.preprocessor;
    let mut system = settings.system_directories.clone();
    if !settings.no_standard_directories {
        let root = settings.sysroot.as_deref().unwrap_or(Path::new("/"));
        let standard = options.target().include_directories();
        system.push(embedded::DIRECTORY.into());
        if options.target() == Target::X86_64 {
            system.push(embedded::X86_DIRECTORY.into());
        }
        system.extend(
            standard
                .iter()
                .map(|path| root.join(path.trim_start_matches('/'))),
        );
    }
    system.extend_from_slice(&settings.last_directories);

    // As in gcc, a system directory keeps its place even if `-I` names it too.
    let mut seen = Vec::new();
    let mut keep = |paths: &[PathBuf], is_system, is_for_quotes| -> Vec<Directory> {
        let mut is_new = |path: &Path| match fs::metadata(path) {
            Ok(status) => {
                let key = (status.dev(), status.ino(), is_for_quotes);
                let is_new = status.is_dir() && !seen.contains(&key);
                seen.push(key);
                is_new
            }
            Err(_) => path.starts_with(embedded::DIRECTORY),
        };
        let directory = |path: &PathBuf| Directory {
            path: path.clone(),
            is_system,
            is_for_quotes,
        };
        paths
            .iter()
            .filter(|path| is_new(path))
            .map(directory)
            .collect()
    };
    let system = keep(&system, true, false);
    let user = keep(&settings.user_directories, false, false);
    [keep(&settings.quote_directories, false, true), user, system].concat()
}

/// Reads a source file, unless it is too large. `expected` is a guess at its size.
pub fn read_source(source: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let too_large = || {
        let message = format!("it is larger than {} MiB", limits::FILE_SIZE >> 20);
        io::Error::new(ErrorKind::FileTooLarge, message)
    };
    if expected > limits::FILE_SIZE {
        return Err(too_large());
    }
    let mut text = Vec::with_capacity(expected as usize + 1);
    match source.take(limits::FILE_SIZE + 1).read_to_end(&mut text)? as u64 {
        size if size > limits::FILE_SIZE => Err(too_large()),
        _ => Ok(text),
    }
}

impl Headers {
    pub fn new(options: &Options) -> Self {
        Self {
            directories: search_directories(options),
            trigraphs: options.preprocessor.trigraphs,
            all: Vec::new(),
            by_path: FxHashMap::default(),
            subdirectories: FxHashMap::default(),
            dependencies: Vec::new(),
        }
    }

    /// The text that the lexer is to see for a file's contents.
    pub fn prepare(&self, contents: Vec<u8>) -> Arc<Text> {
        Text::new(match self.trigraphs {
            true => replace_trigraphs(contents),
            false => contents,
        })
    }

    /// Looks for `name` on the search path, from directory number `first` on.
    pub fn search(
        &mut self,
        name: &Path,
        first: usize,
        is_quoted: bool,
    ) -> io::Result<Option<Found>> {
        for index in first..self.directories.len() {
            let directory = &self.directories[index];
            if directory.is_for_quotes && !is_quoted {
                continue;
            }
            let (path, is_system) = (directory.path.join(name), directory.is_system);
            let is_nested = name.as_os_str().as_encoded_bytes().contains(&b'/');
            if is_nested
                && !path
                    .parent()
                    .is_some_and(|parent| self.is_directory(parent))
            {
                continue;
            }
            if let Some(id) = self.load(path)? {
                return Ok(Some(Found {
                    id,
                    next_directory: Some(index + 1),
                    is_system,
                }));
            }
        }
        Ok(None)
    }

    fn is_directory(&mut self, path: &Path) -> bool {
        if let Some(&exists) = self.subdirectories.get(path.as_os_str()) {
            return exists;
        }
        let exists = path.starts_with(embedded::DIRECTORY) || path.is_dir();
        self.subdirectories.insert(path.into(), exists);
        exists
    }

    /// The header at `path`, if there is one.
    pub fn load(&mut self, path: PathBuf) -> io::Result<Option<HeaderId>> {
        if let Some(&known) = self.by_path.get(path.as_os_str()) {
            return Ok(known);
        }
        let id = self.read(&path)?.map(|(text, identity)| {
            self.all.push(Header {
                name: path.to_string_lossy().into(),
                path: path.clone(),
                text,
                identity,
                guard: None,
                is_listed: identity.is_none(),
            });
            HeaderId(self.all.len() - 1)
        });
        self.by_path.insert(path.into(), id);
        Ok(id)
    }

    fn read(&self, path: &Path) -> io::Result<Option<(Arc<Text>, Option<Identity>)>> {
        let bytes = path.as_os_str().as_encoded_bytes();
        if let Some([b'/', name @ ..]) = bytes.strip_prefix(embedded::DIRECTORY.as_bytes()) {
            return Ok(embedded::find(name).map(|text| (Text::new(text), None)));
        }
        let file = match File::open(path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            result => result?,
        };
        let status = file.metadata()?;
        if status.is_dir() {
            return Ok(None);
        }
        let text = self.prepare(read_source(file, status.len())?);
        Ok(Some((text, Some((status.dev(), status.ino())))))
    }

    /// Notes that the unit depends on a header.
    pub fn depend_on(&mut self, found: Found) {
        if !std::mem::replace(&mut self[found.id].is_listed, true) {
            self.depend_on_path(self[found.id].path.clone(), found.is_system);
        }
    }

    pub fn depend_on_path(&mut self, path: PathBuf, is_system: bool) {
        self.dependencies.push(Dependency { path, is_system });
    }

    pub fn into_dependencies(self) -> Vec<Dependency> {
        self.dependencies
    }
}

impl Index<HeaderId> for Headers {
    type Output = Header;

    fn index(&self, id: HeaderId) -> &Header {
        &self.all[id.0]
    }
}

impl IndexMut<HeaderId> for Headers {
    fn index_mut(&mut self, id: HeaderId) -> &mut Header {
        &mut self.all[id.0]
    }
}
