//! Figures as Markdown tables, which read well in a terminal too.

use std::fs;
use std::path::Path;

use anyhow::Context;
use forklift_tests::Result;

use crate::chart;
use crate::results::Compiler::{Clang, Forkcc, Gcc};
use crate::results::{Measure, Row};

const BEGIN: &str = "<!-- begin: written by make bench -->\n";
const END: &str = "<!-- end: written by make bench -->\n";

pub fn summary(measures: &[Measure]) -> String {
    let line = |measure: &Measure| {
        let worst = measure.worst().filter(|_| measure.rows.len() > 1);
        let each = measure.goal.each.map(|each| format!(", each {each:.1}"));
        [
            measure.title.clone(),
            ratio(measure.mean(Forkcc)),
            worst.map_or_else(String::new, |(row, worst)| {
                format!("{worst:.2} {}", row.name)
            }),
            ratio(measure.mean(Gcc)),
            format!("{:.2}{}", measure.goal.mean, each.unwrap_or_default()),
            if measure.meets_goal() { "yes" } else { "no" }.to_owned(),
        ]
    };
    let heads = [
        "Measure, over clang's unless said",
        "forkcc",
        "Worst",
        "gcc",
        "Goal",
        "Met",
    ];
    table(heads, measures.iter().map(line))
}

pub fn details(measure: &Measure) -> String {
    table(
        DETAIL_HEADS,
        (measure.rows.iter()).map(|row| detail(measure, row, &row.name)),
    )
}

/// Rewrites the generated part of `performance.md`, and its chart.
pub fn update_docs(docs: &Path, conditions: &str, measures: &[Measure]) -> Result<()> {
    let mut figures = format!("{conditions}\n\n{}\n", summary(measures));
    figures += "![The ratios of the table as bars](performance.svg)\n\n";
    let (single, several): (Vec<_>, Vec<_>) = measures.iter().partition(|m| m.rows.len() == 1);
    let single = single.iter().map(|m| detail(m, &m.rows[0], &m.title));
    figures += &format!("### SQLite\n\n{}\n", table(DETAIL_HEADS, single));
    for measure in several {
        figures += &format!("### {}\n\n{}\n", measure.title, details(measure));
    }

    let page = docs.join("performance.md");
    let text = fs::read_to_string(&page)?;
    let (before, rest) = text.split_once(BEGIN).context("the page lacks its marks")?;
    let (_, after) = rest
        .split_once(END)
        .context("the page lacks its end mark")?;
    fs::write(page, format!("{before}{BEGIN}\n{figures}{END}{after}"))?;
    Ok(fs::write(
        docs.join("performance.svg"),
        chart::draw(measures),
    )?)
}

const DETAIL_HEADS: [&str; 5] = ["", "forkcc", "clang", "gcc", "Ratio"];

fn detail(measure: &Measure, row: &Row, name: &str) -> [String; 5] {
    let figure = |compiler| match row.figure(compiler) {
        None => String::new(),
        Some(bytes) if measure.in_bytes => format!("{:.0} MiB", bytes / f64::from(1 << 20)),
        Some(seconds) if seconds >= 1.0 => format!("{seconds:.2} s"),
        Some(seconds) => format!("{:.1} ms", seconds * 1e3),
    };
    [
        name.to_owned(),
        figure(Forkcc),
        figure(Clang),
        figure(Gcc),
        ratio(measure.ratio(row, Forkcc)),
    ]
}

pub fn ratio(ratio: Option<f64>) -> String {
    match ratio {
        None => String::new(),
        Some(small) if small < 0.2 => format!("{small:.3}"),
        Some(ratio) => format!("{ratio:.2}"),
    }
}

fn table<const N: usize>(heads: [&str; N], lines: impl Iterator<Item = [String; N]>) -> String {
    let mut lines: Vec<_> = [heads.map(str::to_owned)]
        .into_iter()
        .chain(lines)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widest = lines.iter().map(|line| line[column].len()).max();
        widest.unwrap_or(0)
    });
    lines.insert(1, widths.map(|width| "-".repeat(width)));
    let format = |line: &[String; N]| {
        let cells = line.iter().zip(widths);
        let cells: String = cells
            .map(|(cell, width)| format!("| {cell:width$} "))
            .collect();
        cells + "|\n"
    };
    lines.iter().map(format).collect()
}
