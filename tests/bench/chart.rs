//! The summary as an SVG bar chart.

use crate::report::ratio;
use crate::results::Compiler::{self, Forkcc, Gcc};
use crate::results::Measure;

const WIDTH: f64 = 760.0;
const LEFT: f64 = 250.0;
const RIGHT: f64 = 50.0;
const TOP: f64 = 56.0;
const ROW_HEIGHT: f64 = 38.0;
const BAR_HEIGHT: f64 = 13.0;
const SERIES: [(Compiler, &str, &str); 2] =
    [(Forkcc, "forkcc", "#d9600f"), (Gcc, "gcc", "#a9b1ba")];

pub fn draw(measures: &[Measure]) -> String {
    let means = |measure: &Measure| SERIES.map(|(compiler, ..)| measure.mean(compiler));
    let longest = measures
        .iter()
        .flat_map(means)
        .flatten()
        .fold(1.0, f64::max);
    let x = |ratio: f64| LEFT + ratio / longest * (WIDTH - LEFT - RIGHT);
    let bottom = TOP + ROW_HEIGHT * measures.len() as f64;

    let mut shapes = vec![
        rectangle((0.0, 0.0), (WIDTH, bottom + 8.0), "white"),
        text(
            (16.0, 24.0),
            "start",
            "As a fraction of the peer's; shorter is better",
        ),
        rectangle((x(1.0), TOP - 6.0), (1.0, bottom - TOP), "#57606a"),
        text((x(1.0), TOP - 10.0), "middle", "peer"),
    ];
    for (index, (_, name, colour)) in SERIES.into_iter().enumerate() {
        let left = 340.0 + 80.0 * index as f64;
        shapes.push(rectangle((left, 13.0), (BAR_HEIGHT, BAR_HEIGHT), colour));
        shapes.push(text((left + 18.0, 24.0), "start", name));
    }
    for (index, measure) in measures.iter().enumerate() {
        let mut y = TOP + ROW_HEIGHT * index as f64;
        shapes.push(text((LEFT - 10.0, y + 11.0), "end", &measure.title));
        for (compiler, _, colour) in SERIES {
            if let Some(mean) = measure.mean(compiler) {
                shapes.push(rectangle((LEFT, y), (x(mean) - LEFT, BAR_HEIGHT), colour));
                shapes.push(text((x(mean) + 5.0, y + 11.0), "start", &ratio(Some(mean))));
                y += BAR_HEIGHT + 1.0;
            }
        }
    }
    let size = format!(r#"width="{WIDTH}" height="{}""#, bottom + 8.0);
    let font = r#"font-family="sans-serif" font-size="12""#;
    let open = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>"#);
    format!("{open}\n{}\n</svg>\n", shapes.join("\n"))
}

fn rectangle((x, y): (f64, f64), (width, height): (f64, f64), colour: &str) -> String {
    format!(r#"<rect x="{x:.1}" y="{y}" width="{width:.1}" height="{height}" fill="{colour}"/>"#)
}

fn text((x, y): (f64, f64), anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y}" text-anchor="{anchor}">{words}</text>"#)
}
