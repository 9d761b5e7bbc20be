//! Figures, and the goals that they are held to.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// The yardstick. It goes first, so that its results are the expected ones.
    Clang,
    Gcc,
    Forkcc,
}

impl Compiler {
    pub const ALL: [Self; 3] = [Self::Clang, Self::Gcc, Self::Forkcc];
}

/// One thing measured, with the least figure of each compiler that took part.
pub struct Row {
    pub name: String,
    least: [Option<f64>; 3],
}

impl Row {
    pub fn figure(&self, compiler: Compiler) -> Option<f64> {
        self.least[compiler as usize]
    }
}

#[derive(Default)]
pub struct Rows(Vec<Row>);

impl Rows {
    pub fn record(&mut self, name: &str, compiler: Compiler, figure: f64) {
        let index = self.0.iter().position(|row| row.name == name);
        let index = index.unwrap_or_else(|| {
            self.0.push(Row {
                name: name.to_owned(),
                least: [None; 3],
            });
            self.0.len() - 1
        });
        let least = &mut self.0[index].least[compiler as usize];
        *least = Some(least.map_or(figure, |least| least.min(figure)));
    }
}

/// The most that forkcc's figures should be, as fractions of the yardstick's.
#[derive(Clone, Copy)]
pub struct Goal {
    pub mean: f64,
    pub each: Option<f64>,
}

impl Goal {
    pub fn mean(mean: f64) -> Self {
        Self { mean, each: None }
    }

    pub fn and_each(mut self, each: f64) -> Self {
        self.each = Some(each);
        self
    }
}

/// Rows that are summed up in one ratio.
pub struct Measure {
    pub title: String,
    pub goal: Goal,
    pub rows: Vec<Row>,
    /// Its figures are bytes, not seconds.
    pub in_bytes: bool,
    /// The yardstick of each row is the least figure among these.
    peers: &'static [Compiler],
}

impl Measure {
    pub fn new(title: &str, goal: Goal, rows: Rows) -> Self {
        Self {
            title: title.to_owned(),
            goal,
            rows: rows.0,
            in_bytes: false,
            peers: &[Compiler::Clang],
        }
    }

    pub fn in_bytes(mut self) -> Self {
        self.in_bytes = true;
        self
    }

    /// Judges each row by the better of clang and gcc.
    pub fn over_better_peer(mut self) -> Self {
        self.peers = &[Compiler::Clang, Compiler::Gcc];
        self
    }

    /// A compiler's figure in `row` over the yardstick's.
    pub fn ratio(&self, row: &Row, compiler: Compiler) -> Option<f64> {
        let peers = self.peers.iter().filter_map(|&peer| row.figure(peer));
        Some(row.figure(compiler)? / peers.reduce(f64::min)?)
    }

    /// The geometric mean of a compiler's ratios.
    pub fn mean(&self, compiler: Compiler) -> Option<f64> {
        let ratios = self.rows.iter().map(|row| self.ratio(row, compiler));
        let logarithms: Option<f64> = ratios.map(|ratio| Some(ratio?.ln())).sum();
        Some((logarithms? / self.rows.len() as f64).exp())
    }

    /// The row in which forkcc does worst, and its ratio there.
    pub fn worst(&self) -> Option<(&Row, f64)> {
        let rows = self.rows.iter();
        let ratios = rows.filter_map(|row| Some((row, self.ratio(row, Compiler::Forkcc)?)));
        ratios.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub fn meets_goal(&self) -> bool {
        let mean = self.mean(Compiler::Forkcc);
        let worst = self.worst().zip(self.goal.each);
        mean.is_some_and(|mean| mean <= self.goal.mean)
            && worst.is_none_or(|((_, worst), each)| worst <= each)
    }
}
