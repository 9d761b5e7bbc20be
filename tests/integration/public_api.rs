//! Each crate's `public-api.txt` lists all that it exports, so that any change shows in review.
//!
//! The listing is read off rustdoc's pages, which stable Rust can make and which see through macros
//! and re-exports. `make api` rewrites it.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, ensure};
use forklift_tests::{Package, Result, cargo, published_packages, repository, run_cargo};
use regex_lite::Regex;

/// Traits that no user relies on, or that come and go with the version of Rust.
const UNLISTED_TRAITS: [&str; 6] = [
    "Freeze",
    "RefUnwindSafe",
    "StructuralPartialEq",
    "Unpin",
    "UnsafeUnpin",
    "UnwindSafe",
];

#[test]
fn the_listings_are_current() -> Result<()> {
    let mut rustdoc = cargo();
    rustdoc.args(["doc", "--locked", "--workspace", "--all-features"]);
    run_cargo(rustdoc.arg("--no-deps"))?;

    let reader = Reader::new()?;
    for Package { name, folder } in published_packages()? {
        let library = name.replace('-', "_");
        let actual = reader.listing(&repository().join("target/doc").join(library))?;
        let path = folder.join("public-api.txt");
        if env::var_os("UPDATE_API").is_some() {
            fs::write(&path, &actual)?;
        }
        let listed = fs::read_to_string(&path).unwrap_or_default();
        let differences = listed.lines().zip(actual.lines());
        let first = differences.take_while(|(a, b)| a == b).count() + 1;
        ensure!(
            listed.lines().eq(actual.lines()),
            "the exports differ from {}:{first}; if that is meant, run `make api`",
            path.display()
        );
    }
    Ok(())
}

/// Patterns in rustdoc's HTML.
struct Reader {
    item_link: Regex,
    re_export: Regex,
    declaration: Regex,
    member: Regex,
    implementation: Regex,
    markup: Regex,
    line_break: Regex,
}

impl Reader {
    fn new() -> Result<Self> {
        let header = r#"(?s:.*?)class="code-header">((?s:.*?))</h[34]>"#;
        Ok(Self {
            item_link: Regex::new(r#"<li><a href="([^"\x23]+\.html)">([\w:]+)</a></li>"#)?,
            re_export: Regex::new(r#"<dt id="reexport\.[^>]*>(.*?)</dt>"#)?,
            declaration: Regex::new(r#"(?s)<pre class="rust item-decl">(.*?)</pre>"#)?,
            member: Regex::new(&format!(
                r#"class="(?:method|associatedconstant)">{header}"#
            ))?,
            implementation: Regex::new(&format!(r#"class="impl">{header}"#))?,
            markup: Regex::new(r"(?s)<summary.*?</summary>|<[^>]*>|ⓘ")?,
            line_break: Regex::new(r",?\n(\))|(\()\n *")?,
        })
    }

    fn listing(&self, folder: &Path) -> Result<String> {
        let read = |page: &Path| fs::read_to_string(folder.join(page));
        let all = read("all.html".as_ref()).context("rustdoc wrote no list of items")?;
        let mut entries = Vec::new();
        for link in self.item_link.captures_iter(&all) {
            let (page, name) = (Path::new(&link[1]), &link[2]);
            entries.push(format!("{name}\n{}", self.item(&read(page)?)));
            let module = read(&page.with_file_name("index.html"))?;
            let prefix = name.rsplit_once("::").map_or("crate", |(module, _)| module);
            let re_exports = self.find(&self.re_export, &module);
            entries.extend(re_exports.map(|line| format!("{prefix}\n    {line}\n")));
        }
        ensure!(!entries.is_empty(), "rustdoc's pages have changed shape");
        entries.sort();
        entries.dedup();
        Ok(entries.concat())
    }

    /// An item's declaration, its own members and its traits, indented.
    fn item(&self, page: &str) -> String {
        let blanket = r#"<h2 id="blanket-implementations""#;
        let page = page.split_once(blanket).map_or(page, |(before, _)| before);
        let mut members: Vec<_> = self.find(&self.member, page).map(one_line).collect();
        members.sort();
        let implementations = self.find(&self.implementation, page).map(one_line);
        let mut traits: Vec<_> = implementations.filter_map(trait_of).collect();
        traits.sort();
        let traits = (!traits.is_empty()).then(|| format!("impl {}", traits.join(", ")));

        let parts: Vec<_> = self.find(&self.declaration, page).collect();
        let parts = parts.iter().chain(&members).chain(&traits);
        let lines = parts.flat_map(|part| part.lines());
        lines.map(|line| format!("    {line}\n")).collect()
    }

    /// The plain text of each match's group.
    fn find(&self, pattern: &Regex, page: &str) -> impl Iterator<Item = String> {
        pattern.captures_iter(page).map(|found| {
            let html = found[1].replace("</div>", "\n");
            let html = html.replace(r#"<div class="where">"#, " ");
            let text = self.markup.replace_all(&html, "");
            let text = self.line_break.replace_all(text.trim(), "$1$2");
            html_escape::decode_html_entities(&text).into_owned()
        })
    }
}

fn one_line(text: String) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The trait in the header of an `impl`, if it has one that is listed.
fn trait_of(header: String) -> Option<String> {
    let (generics_and_trait, _) = header.split_once(" for ")?;
    let name = match generics_and_trait.strip_prefix("impl ") {
        Some(name) => name,
        None => generics_and_trait.split_once("> ")?.1,
    };
    (!UNLISTED_TRAITS.contains(&name.trim_start_matches('!'))).then(|| name.to_owned())
}
