//! Source files, and locations in them and in macro expansions.
//!
//! Each inclusion of a file takes a range of the lower half of a 32-bit space, one number per
//! byte. Each macro expansion takes a range of the upper half, one number per byte of the macro's
//! body. So a location is four bytes, yet leads to the whole chain of macros and includes.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use crate::symbol::Symbol;

/// A place in a file or in a macro expansion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Loc(u32);

impl Loc {
    /// No place at all.
    pub const NONE: Self = Self(0);
    const FIRST_IN_MACRO: u32 = 1 << 31;

    /// The number of this location, which is never `u32::MAX`: it fits Cranelift's `SourceLoc`.
    pub const fn bits(self) -> u32 {
        self.0
    }

    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// The location `bytes` further on in the same file or macro body.
    pub const fn offset(self, bytes: usize) -> Self {
        Self(self.0 + bytes as u32)
    }

    const fn is_in_macro(self) -> bool {
        self.0 >= Self::FIRST_IN_MACRO
    }
}

/// The contents of a file, shared by all its inclusions.
#[derive(Debug)]
pub struct Text {
    bytes: Cow<'static, [u8]>,
    line_starts: OnceLock<Vec<u32>>,
}

impl Text {
    pub fn new(bytes: impl Into<Cow<'static, [u8]>>) -> Arc<Self> {
        const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
        let mut bytes = bytes.into();
        if bytes.starts_with(BYTE_ORDER_MARK) {
            bytes.to_mut().drain(..BYTE_ORDER_MARK.len());
        }
        Arc::new(Self {
            bytes,
            line_starts: OnceLock::new(),
        })
    }

    /// The contents, without a byte order mark.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let bytes = self.bytes();
            let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
                .filter(|&end| !bytes[end..].starts_with(b"\r\n"));
            [0].into_iter()
                .chain(ends.map(|end| end as u32 + 1))
                .collect()
        })
    }

    /// The zero-based line that holds `offset`, and the offset at which that line starts.
    fn line_at(&self, offset: u32) -> (u32, u32) {
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= offset) - 1;
        (line as u32, starts[line])
    }

    /// The line that holds `offset`, without its line break.
    fn line_text(&self, offset: u32) -> &[u8] {
        let (line, start) = self.line_at(offset);
        let next = self.line_starts().get(line as usize + 1);
        let end = next.map_or(self.bytes.len(), |&next| next as usize);
        match &self.bytes[start as usize..end] {
            [text @ .., b'\r', b'\n'] | [text @ .., b'\r' | b'\n'] | text => text,
        }
    }
}

/// One inclusion of a file.
#[derive(Debug)]
struct File {
    start: Loc,
    text: Arc<Text>,
    included_at: Loc,
    /// Never empty; in order of offset.
    regions: Vec<Region>,
}

/// A stretch of a file with one name and numbering. `#line` starts a new one.
#[derive(Clone, Debug)]
struct Region {
    offset: u32,
    name: Arc<str>,
    /// What to add to a zero-based physical line to get the line that is reported.
    line_shift: u32,
    is_system: bool,
}

/// One expansion of a macro.
#[derive(Debug)]
struct Expansion {
    start: Loc,
    body: Loc,
    call: Loc,
    name: Symbol,
}

/// A location as people read it. Lines and columns count from 1, columns in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
}

/// The step from a token of a macro expansion back to the macro.
#[derive(Clone, Copy, Debug)]
pub struct MacroStep {
    pub name: Symbol,
    /// Where the token stands in the macro's definition.
    pub spelling: Loc,
    /// Where the macro was used, perhaps in another expansion.
    pub call: Loc,
}

/// All files and macro expansions of one translation unit.
#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<File>,
    expansions: Vec<Expansion>,
    file_bytes: u32,
    expansion_bytes: u32,
}

impl Sources {
    /// The bytes of all files, counting each inclusion. It bounds the time that reading takes.
    pub const MAX_TEXT: u32 = 512 << 20;
    /// Past this many expansions, tokens are located at the macro's use, to bound the memory.
    const MAX_EXPANSIONS: usize = 1 << 22;

    /// Records an inclusion and returns the location of its first byte, unless space has run out.
    pub fn add_file(
        &mut self,
        name: Arc<str>,
        text: Arc<Text>,
        included_at: Loc,
        is_system: bool,
    ) -> Option<Loc> {
        let start = Loc(self.file_bytes + 1);
        let end = u32::try_from(start.0 as usize + text.bytes().len()).ok()?;
        self.file_bytes = Some(end).filter(|&end| end <= Self::MAX_TEXT)?;
        let regions = vec![Region {
            offset: 0,
            name,
            line_shift: 1,
            is_system,
        }];
        self.files.push(File {
            start,
            text,
            included_at,
            regions,
        });
        Some(start)
    }

    /// Records that the macro `name`, whose body is `length` bytes at `body`, is expanded at
    /// `call`. Returns the location that stands for `body` in this expansion, if there is space.
    pub fn add_expansion(
        &mut self,
        name: Symbol,
        body: Loc,
        length: u32,
        call: Loc,
    ) -> Option<Loc> {
        let start = Loc(Loc::FIRST_IN_MACRO + self.expansion_bytes);
        let has_space = length < u32::MAX - start.0 && self.expansions.len() < Self::MAX_EXPANSIONS;
        has_space.then(|| {
            self.expansion_bytes += length;
            self.expansions.push(Expansion {
                start,
                body,
                call,
                name,
            });
            start
        })
    }

    /// From `loc` to the end of its file, changes the name, the number of the line that holds
    /// `loc`, or whether it counts as a system header.
    pub fn start_region(
        &mut self,
        loc: Loc,
        name: Option<Arc<str>>,
        line: Option<u32>,
        is_system: Option<bool>,
    ) {
        let Some(index) = self.file_index(loc) else {
            return;
        };
        let file = &mut self.files[index];
        let offset = loc.0 - file.start.0;
        let old = file.region_at(offset);
        let region = Region {
            offset,
            name: name.unwrap_or_else(|| old.name.clone()),
            line_shift: line.map_or(old.line_shift, |line| {
                line.wrapping_sub(file.text.line_at(offset).0)
            }),
            is_system: is_system.unwrap_or(old.is_system),
        };
        file.regions.push(region);
    }

    /// The macro expansion that `loc` is part of, if any.
    pub fn macro_step(&self, loc: Loc) -> Option<MacroStep> {
        if !loc.is_in_macro() {
            return None;
        }
        let after = self.expansions.partition_point(|e| e.start.0 <= loc.0);
        let expansion = &self.expansions[after.checked_sub(1)?];
        Some(MacroStep {
            name: expansion.name,
            spelling: Loc(expansion.body.0 + (loc.0 - expansion.start.0)),
            call: expansion.call,
        })
    }

    /// The place in a file that `loc` comes from: for a macro's token, the outermost use.
    pub fn file_loc(&self, mut loc: Loc) -> Loc {
        while let Some(step) = self.macro_step(loc) {
            loc = step.call;
        }
        loc
    }

    fn file_index(&self, loc: Loc) -> Option<usize> {
        let after = self.files.partition_point(|file| file.start.0 <= loc.0);
        after.checked_sub(1).filter(|_| loc.0 <= self.file_bytes)
    }

    fn locate(&self, loc: Loc) -> Option<(&File, u32)> {
        let loc = self.file_loc(loc);
        let file = &self.files[self.file_index(loc)?];
        Some((file, loc.0 - file.start.0))
    }

    /// The file, line and column of [`Self::file_loc`], as `#line` has adjusted them.
    /// [`Loc::NONE`] is at line 0 of the main file.
    pub fn position(&self, loc: Loc) -> Position<'_> {
        let Some((file, offset)) = self.locate(loc) else {
            return Position {
                file: self.main_file(),
                line: 0,
                column: 0,
            };
        };
        let region = file.region_at(offset);
        let (line, line_start) = file.text.line_at(offset);
        Position {
            file: &region.name,
            line: line.wrapping_add(region.line_shift),
            column: offset - line_start + 1,
        }
    }

    /// The name of the file that is being compiled, as it was given.
    pub fn main_file(&self) -> &str {
        self.files.first().map_or("", |file| &file.regions[0].name)
    }

    /// The text of the line that [`Self::position`] points into, without its line break.
    pub fn line_text(&self, loc: Loc) -> &[u8] {
        (self.locate(loc)).map_or(&[], |(file, offset)| file.text.line_text(offset))
    }

    /// The file that holds `loc`, the location of its first byte, and the offset of `loc` in it.
    pub fn text_at(&self, loc: Loc) -> Option<(Arc<Text>, Loc, usize)> {
        let (file, offset) = self.locate(loc)?;
        Some((file.text.clone(), file.start, offset as usize))
    }

    /// The `#include` that brought in the file of `loc`.
    pub fn included_at(&self, loc: Loc) -> Option<Loc> {
        let (file, _) = self.locate(loc)?;
        Some(file.included_at).filter(|&at| at != Loc::NONE)
    }

    /// A key that sorts locations in the order in which the preprocessor came to them.
    pub fn reading_order(&self, loc: Loc) -> impl Ord + use<> {
        let innermost = Some(self.file_loc(loc));
        let chain = std::iter::successors(innermost, |&loc| self.included_at(loc));
        let mut path: Vec<u32> = chain.map(Loc::bits).collect();
        path.reverse();
        // The main file has the first locations, but is read after what the options bring in.
        (self.file_index(Loc(path[0])) == Some(0), path)
    }

    /// Whether the token at `loc` was written in a system header, even if a macro moved it.
    pub fn is_system(&self, loc: Loc) -> bool {
        let spelling = self.macro_step(loc).map_or(loc, |step| step.spelling);
        self.locate(spelling)
            .is_some_and(|(file, offset)| file.region_at(offset).is_system)
    }
}

impl File {
    fn region_at(&self, offset: u32) -> &Region {
        &self.regions[self.regions.partition_point(|r| r.offset <= offset) - 1]
    }
}
