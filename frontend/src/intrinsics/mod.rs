//! The x86 intrinsics, as data: the tables in `x86/` give each a signature and a formula.
//!
//! No header declares them, so including one costs next to nothing. The type checker looks up an
//! undeclared name here, and `lower/intrinsic/` evaluates the formula to CLIF.
//!
//! # Rows
//!
//! ```text
//! [sse2 avx2]
//! _mm*_subs_{epu8 epu16}: $, $ -> $ = usub_sat(a, b)
//! low(a, x) = insert(a, x, 0)
//! ```
//!
//! - A heading names the extension that the following rows need, and that for `_mm256_` names.
//! - `*` stands for both nothing and `256`. A name that ends in `_si` gets its width appended.
//! - Braces make a row for each word in them, and `$` stands for that word.
//! - The operands are `a`, `b`, `c` and `d`, and the immediate is `k`. [`Kind`] lists their types.
//! - A row without a signature is a helper. An indented line continues the one before.
//!
//! # Formulas
//!
//! Operators are C's, and work on constants, scalars and vectors. The right operand is converted to
//! the type of the left. `>>` is logical, `<` is signed, and `a[i]` is a lane. A call is to another
//! row, to a CLIF instruction, whose result type comes first if it needs one, or to one of these:
//!
//! | Call | Meaning |
//! |---|---|
//! | `epi16(x)`, `like(y, x)` | `x` in that type, or in that of `y`. A scalar fills a vector. |
//! | `ints(x)`, `bits(x)`, `lane(x)` | `x` as integers; the width and the type of its lanes |
//! | `pick(a, b, index)` | A shuffle. `index` is evaluated for each lane `i` of `n`. |
//! | `build(type, x)`, `each(type, x)` | A vector of `x`, or its effects, for each lane `i` of `n` |
//! | `insert(a, x, i)` | `a` with `x` in lane `i` |
//! | `below(x, y)`, `unordered(x, y)` | The comparisons that have no operator |
//! | `lo(a)`, `hi(a)` | The halves of a `/256` operand |
//! | `argument(i)` | An operand by its position; the last is -1 |
//! | `load(type, address, offset)`, `store(address, offset, x)` | Accesses that may alias anything |
//! | `spare()` | The address of 8 unused bytes |
//! | `then(x, y)` | `y`, after the effects of `x` |
//! | `machine("code", type, operands)` | A call of these bytes, in which `k` is the immediate |
//! | `effect("code", type, operands)` | The same, if it does more than compute its result |
//!
//! Cranelift's vectors have 128 bits. So a 256-bit form is evaluated twice, on the halves of its
//! operands, with `half` being 0 and then 1.

mod formula;
mod kind;

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

pub use self::formula::{Formula, Operator};
pub use self::kind::{Kind, Width};
use crate::target::Extensions;

const TABLES: [&str; 7] = [
    include_str!("x86/float.txt"),
    include_str!("x86/integer.txt"),
    include_str!("x86/lanes.txt"),
    include_str!("x86/memory.txt"),
    include_str!("x86/mmx.txt"),
    include_str!("x86/scalar.txt"),
    include_str!("x86/special.txt"),
];

static INDEX: LazyLock<Index> = LazyLock::new(Index::new);

/// One intrinsic, by its position in the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intrinsic(u16);

/// The types of an intrinsic's operands and of its result.
pub struct Signature {
    pub parameters: Vec<Kind>,
    pub result: Kind,
    /// The type that `$` stands for, if it is one.
    pub family: Option<Kind>,
}

/// A formula with named parameters and no types.
pub struct Helper {
    parameters: &'static str,
    body: Body,
}

/// The text of a formula, which is parsed when it is first needed.
struct Body(&'static str, OnceLock<Formula>);

struct Entry {
    name: String,
    /// What `$` stands for.
    member: &'static str,
    signature: &'static str,
    extension: &'static str,
    body: Body,
}

#[derive(Default)]
struct Index {
    entries: Vec<Entry>,
    by_name: FxHashMap<String, Intrinsic>,
    helpers: FxHashMap<&'static str, Helper>,
}

impl Intrinsic {
    pub fn named(name: &str) -> Option<Self> {
        INDEX.by_name.get(name).copied()
    }

    fn entry(self) -> &'static Entry {
        &INDEX.entries[usize::from(self.0)]
    }

    pub fn name(self) -> &'static str {
        &self.entry().name
    }

    /// The extension that it needs, if `available` lacks it.
    pub fn missing_extension(self, available: Extensions) -> Option<&'static str> {
        Some(self.entry().extension).filter(|name| !available.has(name))
    }

    pub fn formula(self) -> &'static Formula {
        self.entry().body.formula()
    }

    pub fn signature(self) -> Signature {
        let entry = self.entry();
        let width = match entry.name.starts_with("_mm256_") {
            true => Width::Halved,
            false => Width::Xmm,
        };
        let kind = |word: &str| {
            Kind::named(&word.replace('$', entry.member), width).expect("the table names a type")
        };
        let (parameters, result) = split(entry.signature, "->");
        let result = kind(result);
        let parameters = match parameters {
            "" => Vec::new(),
            "lane" => vec![result.lane()],
            "lanes" => vec![result.lane(); result.lane_count()],
            _ => parameters.split(", ").map(kind).collect(),
        };
        Signature {
            parameters,
            result,
            family: Kind::named(entry.member, width),
        }
    }
}

impl Helper {
    pub fn named(name: &str) -> Option<&'static Self> {
        INDEX.helpers.get(name)
    }

    pub fn parameters(&self) -> impl Iterator<Item = &'static str> {
        self.parameters.split(", ")
    }

    pub fn formula(&self) -> &Formula {
        self.body.formula()
    }
}

impl Body {
    fn new(text: &'static str) -> Self {
        Self(text, OnceLock::new())
    }

    fn formula(&self) -> &Formula {
        self.1.get_or_init(|| Formula::parse(self.0))
    }
}

impl Index {
    fn new() -> Self {
        let mut index = Self::default();
        let mut heading = "";
        for row in TABLES.into_iter().flat_map(rows) {
            if row.starts_with('[') {
                heading = row.trim_matches(['[', ']']);
                continue;
            }
            let (head, body) = split(row, "=");
            if let Some((pattern, signature)) = head.split_once(':') {
                index.add_family(pattern, signature, heading, body);
            } else {
                let (name, parameters) = split(head.trim_end_matches(')'), "(");
                let body = Body::new(body);
                index.helpers.insert(name, Helper { parameters, body });
            }
        }
        index
    }

    fn add_family(
        &mut self,
        pattern: &'static str,
        signature: &'static str,
        heading: &'static str,
        body: &'static str,
    ) {
        let (before, rest) = pattern.split_once('{').unwrap_or((pattern, "}"));
        let (members, after) = split(rest, "}");
        let (narrow, wide) = heading.split_once(' ').unwrap_or((heading, heading));
        let widths = if before.contains('*') { 2 } else { 1 };
        for width in ["", "256"].into_iter().take(widths) {
            for member in members.split(' ') {
                let mut name = [&before.replace('*', width), member, after].concat();
                let is_wide = name.starts_with("_mm256_");
                if name.ends_with("_si") {
                    name += if is_wide { "256" } else { "128" };
                }
                let intrinsic = Intrinsic(self.entries.len() as u16);
                self.by_name.insert(name.clone(), intrinsic);
                self.entries.push(Entry {
                    name,
                    member,
                    signature,
                    extension: if is_wide { wide } else { narrow },
                    body: Body::new(body),
                });
            }
        }
    }
}

/// The rows of a table, each with its continuation lines.
fn rows(mut table: &'static str) -> impl Iterator<Item = &'static str> {
    let next = move || {
        let mut breaks = table.match_indices('\n').map(|(at, _)| at + 1);
        let row;
        (row, table) = table.split_at(breaks.find(|&at| !table[at..].starts_with(' '))?);
        Some(row.trim_end())
    };
    std::iter::from_fn(next).filter(|row| !row.is_empty() && !row.starts_with('#'))
}

fn split(text: &'static str, separator: &str) -> (&'static str, &'static str) {
    let (before, after) = text.split_once(separator).expect("the row is well formed");
    (before.trim(), after.trim())
}
