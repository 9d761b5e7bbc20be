//! A random loop nest under a random directive, with clauses whose results do not depend on timing.

use fastrand::Rng;

use super::header::{Header, pick};

/// Each ends with the directive that takes the clauses.
const DIRECTIVES: [&str; 13] = [
    "parallel for",
    "parallel for",
    "parallel\n#pragma omp for",
    "parallel\n#pragma omp for nowait",
    "parallel for simd",
    "simd",
    "parallel loop",
    "parallel masked taskloop",
    "parallel\n#pragma omp single\n#pragma omp taskloop simd",
    "teams distribute num_teams(2)",
    "teams distribute simd num_teams(2)",
    "teams distribute parallel for num_teams(2)",
    "teams loop num_teams(2)",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Rectangular,
    Slanted,
    Transformed,
}

struct Nest<'r> {
    random: &'r mut Rng,
    directive: &'static str,
    loops: Vec<Header>,
    /// How many loops the directive shares out.
    collapse: usize,
    clauses: Vec<String>,
    /// Each statement may use `hash`, which stands for the iteration.
    body: Vec<String>,
    /// The expressions to print, if any iteration ran.
    results: Vec<String>,
}

/// The body of a function that runs the nest and prints one line.
pub fn generate(random: &mut Rng) -> String {
    use Shape::*;
    let shape = pick(
        random,
        &[Rectangular, Rectangular, Rectangular, Slanted, Transformed],
    );
    let depth = random.usize(1..=3);
    let longest = [40, 9, 5][depth - 1];
    let loops = (0..depth).map(|level| match shape {
        Slanted => Header::slanted(random, level),
        _ => Header::rectangular(random, level, longest),
    });
    let mut nest = Nest {
        loops: loops.collect(),
        directive: pick(random, &DIRECTIVES),
        collapse: depth,
        clauses: vec!["reduction(+: count, sum)".to_owned()],
        body: vec!["count++, sum += hash;".to_owned()],
        results: vec!["count".to_owned(), "sum".to_owned()],
        random,
    };
    let mut transformations = String::new();
    if shape == Transformed {
        transformations = nest.transformations();
    } else if !(shape == Rectangular && nest.add_order()) {
        nest.add_last_values(shape);
    }
    nest.add_schedule(shape);
    nest.source(&transformations)
}

impl Nest<'_> {
    fn has(&self, leaf: &str) -> bool {
        self.directive.split_whitespace().any(|word| word == leaf)
    }

    fn add(&mut self, clause: &str, statement: &str, result: &str) {
        self.clauses.push(clause.to_owned());
        self.body.push(statement.to_owned());
        self.results.push(result.to_owned());
    }

    fn add_schedule(&mut self, shape: Shape) {
        if shape == Shape::Slanted || self.clauses.iter().any(|it| it.contains("inscan")) {
            return;
        }
        let amount = pick(self.random, &["1", "2", "5", "opaque(3)", "1000"]);
        if self.has("for") {
            let modifier = pick(self.random, &["", "", "monotonic: ", "simd: "]);
            let kind = pick(
                self.random,
                &["static", "dynamic", "guided", "runtime", "auto"],
            );
            let has_chunk = !matches!(kind, "runtime" | "auto") && self.random.bool();
            let chunk = if has_chunk {
                format!(", {amount}")
            } else {
                String::new()
            };
            self.clauses
                .push(format!("schedule({modifier}{kind}{chunk})"));
        }
        if self.has("distribute") && self.random.bool() {
            self.clauses
                .push(format!("dist_schedule(static, {})", self.random.u8(1..9)));
        }
        if self.has("taskloop") {
            let clause = pick(self.random, &["grainsize", "num_tasks"]);
            let modifier = pick(self.random, &["", "strict: "]);
            self.clauses.push(format!("{clause}({modifier}{amount})"));
        }
    }

    /// Sometimes makes each iteration depend on those before it.
    fn add_order(&mut self) -> bool {
        if !self.has("for") || self.has("distribute") || self.has("simd") {
            return false;
        }
        let link = "chain = mix(chain, hash);";
        match (self.random.u8(..5), &self.loops[..]) {
            (0, _) => self.add(
                "ordered",
                &format!("if (hash % 3) {{\n#pragma omp ordered\n{link} }}"),
                "chain",
            ),
            (
                1 | 2,
                [
                    Header {
                        variable,
                        backwards: Some(backwards),
                        value,
                        ..
                    },
                ],
            ) if !value.contains("cells") => {
                let wait = format!("#pragma omp ordered doacross(sink: {variable} {backwards})");
                let post = "#pragma omp ordered doacross(source:)";
                self.add("ordered(1)", &format!("{wait}\n{link}\n{post}"), "chain");
            }
            _ => return false,
        }
        true
    }

    /// Adds clauses that depend on which iteration is the last.
    fn add_last_values(&mut self, shape: Shape) {
        for each in &self.loops {
            if each.is_declared_outside && shape == Shape::Rectangular && self.random.bool() {
                self.clauses.push(format!("lastprivate({})", each.variable));
                self.results.push(each.value.clone());
            }
        }
        if self.has("loop") {
            return;
        }
        if self.random.bool() {
            self.add("lastprivate(last)", "last = hash;", "last");
        }
        if self.has("distribute") {
            return;
        }
        if !self.has("taskloop") && self.random.bool() {
            self.add(
                "lastprivate(conditional: rare)",
                "if (hash % 4 == 0) rare = hash;",
                "rare",
            );
        }
        if (self.has("for") || self.has("simd")) && self.random.bool() {
            self.add(
                "linear(position: 3)",
                "sum += mix(hash, position), position += 3;",
                "position",
            );
        }
    }

    /// The directives between the loop directive and the loops.
    fn transformations(&mut self) -> String {
        let mut lines = String::new();
        for _ in 0..self.random.u8(1..=2) {
            let loops = self.random.usize(1..=self.collapse);
            let directive = match self.random.u8(..4) {
                0 => "reverse".to_owned(),
                1 if loops > 1 => {
                    let mut order: Vec<String> = (1..=loops).map(|it| it.to_string()).collect();
                    self.random.shuffle(&mut order);
                    format!("interchange permutation({})", order.join(", "))
                }
                2 => {
                    self.collapse = 1;
                    format!("unroll partial({})", self.random.u8(1..5))
                }
                _ => {
                    self.collapse = loops;
                    let sizes: Vec<_> = (0..loops)
                        .map(|_| self.random.u8(1..5).to_string())
                        .collect();
                    format!("tile sizes({})", sizes.join(", "))
                }
            };
            lines = format!("#pragma omp {directive}\n{lines}");
        }
        // No directive covers the inner loops for certain, so their variables need a clause.
        let outside = self.loops.iter().filter(|each| each.is_declared_outside);
        self.clauses
            .extend(outside.map(|each| format!("private({})", each.variable)));
        lines
    }

    fn source(self, transformations: &str) -> String {
        let mut source =
            "  word count = 0, sum = 0, chain = 0, last = 0, rare = 0, position = 5;\n".to_owned();
        source.extend(self.loops.iter().map(|each| each.declarations.as_str()));
        let (directive, clauses) = (self.directive, self.clauses.join(" "));
        source += &format!(
            "#pragma omp {directive} collapse({}) {clauses}\n{transformations}",
            self.collapse
        );
        let mut hash = "1".to_owned();
        for each in &self.loops {
            source += &format!("  {}\n", each.text);
            hash = format!("mix({hash}, {})", each.value);
        }
        source += &format!(
            "  {{\nword hash = {hash};\n{}\n  }}\n",
            self.body.join("\n")
        );
        for result in &self.results {
            source += &format!("  if (count) printf(\"%llx \", {result});\n");
        }
        source + "  finish_line();\n"
    }
}
