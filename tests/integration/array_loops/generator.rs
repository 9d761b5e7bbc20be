//! Writes C programs of random array loops that have no undefined behaviour.

use fastrand::Rng;

const TYPES: [&str; 10] = [
    "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64",
];
const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

pub struct Program {
    pub source: String,
    /// The text of each kernel, in the order of the lines that the program prints.
    pub kernels: Vec<String>,
}

/// The kinds of kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// One loop, with any statements.
    Mixed,
    Nests,
    Records,
    Idioms,
}

pub fn program(family: Family, seed: u64, count: usize) -> Program {
    let mut rng = Rng::with_seed(seed);
    let (mut kernels, mut runs) = (Vec::new(), String::new());
    for number in 0..count {
        let written = TYPES[number % TYPES.len()];
        let read = [(); 2].map(|()| {
            if rng.u8(..3) > 0 {
                written
            } else {
                TYPES[rng.usize(..TYPES.len())]
            }
        });
        let mut kernel = Kernel {
            rng: rng.fork(),
            ty: written,
            read,
            is_tame: rng.u8(..3) > 0,
            indices: Vec::new(),
        };
        kernels.push(kernel.function(family, number));
        runs += &format!(
            "  RUN(kernel{number}, {written}, {}, {})\n",
            read[0], read[1]
        );
    }
    let (harness, functions) = (include_str!("harness.h"), kernels.concat());
    let reach = match family {
        Family::Mixed | Family::Idioms => 420,
        Family::Nests | Family::Records => 700,
    };
    let source = format!(
        "enum {{ REACH = {reach} }};\n{harness}{functions}int main(void) {{\n  prepare();\n{runs}}}\n"
    );
    Program { source, kernels }
}

/// A function of arrays `a`, `b` and `c`, a length `n`, a small number `k` and a value `x`.
pub struct Kernel {
    pub rng: Rng,
    /// The type of `a`, of `x` and of all arithmetic.
    pub ty: &'static str,
    read: [&'static str; 2],
    /// Keeps to what is likely to be vectorised.
    is_tame: bool,
    /// If there are any, all indices are among these.
    pub indices: Vec<String>,
}

impl Kernel {
    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    /// One of the first `tame` numbers, or of the first `all`.
    fn choose(&mut self, tame: u32, all: u32) -> u32 {
        self.rng.u32(..if self.is_tame { tame } else { all })
    }

    fn is_float(&self) -> bool {
        self.ty.starts_with('f')
    }

    fn function(&mut self, family: Family, number: usize) -> String {
        let (ty, [b, c]) = (self.ty, self.read);
        let body = match family {
            Family::Mixed => self.mixed(),
            Family::Nests => self.nest(),
            Family::Records => self.records(),
            Family::Idioms => self.idiom(),
        };
        format!(
            "__attribute__((noinline))
void kernel{number}({ty} *a, {b} *b, {c} *c, int n, int k, {ty} x) {{
  {ty} s = x, t = 1, *p = a, *own = own_{ty} + REACH;
  {body}
}}
"
        )
    }

    fn mixed(&mut self) -> String {
        let ty = self.ty;
        let (declaration, head) = self.head();
        let count = 1 + self.choose(2, 3);
        let loads = format!("{ty} u = {}, w = {};", self.element(0), self.element(1));
        let statements: Vec<_> = (0..count).map(|_| self.statement()).collect();
        let body = statements.join("\n    ");
        let outer = self.pick(&["", "", "", "for (; k < 2; k++) "]);
        let last = self.pick(&["t", "t", "i"]);
        format!(
            "{declaration} i = 0;
  {outer}for ({head}) {{
    {loads}
    {body}
  }}
  out_{ty}[0] = s, out_{ty}[1] = {last};"
        )
    }

    /// The type of `i`, and a loop header that keeps it between 0 and 135.
    fn head(&mut self) -> (&'static str, String) {
        let signed = self.pick(&["int", "int", "long", "short"]);
        let any = self.pick(&["int", "long", "unsigned", "unsigned long", "unsigned char"]);
        let length = format!("({any})(n < 0 ? 0 : n)");
        match self.rng.u32(..15) {
            0..=2 => (signed, "i = 0; i < n; i++".to_owned()),
            3 => (signed, "i = k; i <= n; i++".to_owned()),
            4 => (signed, "i = n - 1; i >= 0; i--".to_owned()),
            5 => (signed, format!("i = 1; i < n; i += {}", self.rng.u32(2..4))),
            6 => (signed, "i = n; i > k; i -= 2".to_owned()),
            7 => (any, format!("i = 0; i != {length}; i++")),
            8 => (any, format!("i = k; i < {length}; i++")),
            9 => (any, format!("i = {length}; i > 0; i--")),
            10 => (
                any,
                format!(
                    "i = 0; i < {}; i++",
                    self.pick(&["1", "3", "5", "9", "12", "16", "19", "32", "45"])
                ),
            ),
            11 => (signed, "i = k; i < n && i < k + 20; i++".to_owned()),
            12 => (any, format!("i = 1; i <= {length}; i++")),
            13 => (any, "i = k; i < (n < 0 ? 0UL : n); i++".to_owned()),
            _ => ("int", "i = 0, p = a; p < a + n; p++, i++".to_owned()),
        }
    }

    fn index(&mut self) -> String {
        if let Some(index) = self.rng.choice(&self.indices) {
            return index.clone();
        }
        match self.choose(7, 14) {
            0..=4 => "i".to_owned(),
            5 => format!("i + {}", self.rng.u32(1..18)),
            6 => "i + k".to_owned(),
            7 => format!("(long)i - {}", self.rng.u32(1..6)),
            8 => "140 - i".to_owned(),
            9 => format!("2 * i + {}", self.rng.u32(..2)),
            10 => "k * i".to_owned(),
            11 => "picks[i]".to_owned(),
            12 => self.pick(&["k", "9", "30"]).to_owned(),
            _ => "n - (int)i".to_owned(),
        }
    }

    pub fn place(&mut self) -> String {
        match self.choose(5, 5 + u32::from(self.indices.is_empty())) {
            0..=3 => format!("a[{}]", self.index()),
            4 => format!("own[{}]", self.index()),
            _ => "*p".to_owned(),
        }
    }

    fn statement(&mut self) -> String {
        let (ty, place, value) = (self.ty, self.place(), self.value(2));
        match self.choose(9, 14) {
            0..=3 => format!("{place} = {value};"),
            4 => format!("{place} = {};", self.arithmetic(&place, &value)),
            5 => format!(
                "if ({}) {place} = {value}; else {place} = {};",
                self.condition(),
                self.value(1)
            ),
            6 => format!("s = {};", self.arithmetic("s", &value)),
            7 => format!(
                "{{ {ty} v = {value}; if (v {} s) s = v; }}",
                self.pick(&["<", ">"])
            ),
            8 => format!(
                "if ({}) s = {};",
                self.condition(),
                self.arithmetic("s", &value)
            ),
            9 => format!("if ({}) {place} = {value};", self.condition()),
            10 => format!("t = {value};"),
            11 => format!("{place} = {}; t = {value};", self.pick(&["s", "t"])),
            12 => format!("{place} = {value}; if ({}) {place} = x;", self.condition()),
            _ => format!(
                "if ({}) {};",
                self.condition(),
                self.pick(&["break", "continue"])
            ),
        }
    }

    fn condition(&mut self) -> String {
        let comparison = self.pick(&COMPARISONS);
        match self.rng.u32(..8) {
            0 => format!(
                "({}) {} ({})",
                self.condition(),
                self.pick(&["&&", "||", "&", "|"]),
                self.condition()
            ),
            1 => format!("b[i] {comparison} 3"),
            2 => format!("{} {comparison} 2", self.pick(&["k", "i"])),
            _ => format!("{} {comparison} {}", self.value(0), self.value(1)),
        }
    }

    fn value(&mut self, depth: u32) -> String {
        let ty = self.ty;
        if depth == 0 {
            return self.operand();
        }
        let (a, b) = (self.value(depth - 1), self.value(depth - 1));
        match self.rng.u32(..12) {
            0 | 1 => a,
            2 => format!("({} ? {a} : {b})", self.condition()),
            3 => format!("({a} {} {b} ? {a} : {b})", self.pick(&["<", ">"])),
            4 => format!("({ty})({})", self.condition()),
            5 | 6 => self.function_of(&a),
            _ => self.arithmetic(&a, &b),
        }
    }

    fn operand(&mut self) -> String {
        let ty = self.ty;
        match self.choose(12, 20) {
            0 => "x".to_owned(),
            1 => format!("({ty}){}", self.pick(&["i", "i", "2", "3", "-7"])),
            2..=10 => self.pick(&["u", "w"]).to_owned(),
            11..=13 => self.place(),
            choice => self.element(choice as usize % 2),
        }
    }

    /// An element of `b` or `c`. A float there is small unless `a` has its type and overlaps it.
    pub fn element(&mut self, which: usize) -> String {
        let is_cut = self.read[which].starts_with('f') && !self.is_float();
        let (ty, through) = (self.ty, if is_cut { "(int)" } else { "" });
        format!("({ty}){through}{}[{}]", ["b", "c"][which], self.index())
    }

    /// Integers are combined as unsigned ones, which cannot overflow.
    pub fn arithmetic(&mut self, a: &str, b: &str) -> String {
        let ty = self.ty;
        if self.is_float() {
            return format!("({a} {} {b})", self.pick(&["+", "+", "-", "*", "*", "/"]));
        }
        let unsigned = if ty.ends_with("64") { "u64" } else { "u32" };
        let operator = self.pick(&["+", "+", "-", "*", "&", "|", "^"]);
        format!("({ty})(({unsigned}){a} {operator} ({unsigned}){b})")
    }

    pub fn function_of(&mut self, a: &str) -> String {
        let ty = self.ty;
        if self.is_float() {
            let suffix = if ty == "f32" { "f" } else { "" };
            return match self.rng.u32(..8) {
                4 => format!("({ty})({a} {} 0.5)", self.pick(&["*", "-", "/", "<"])),
                5 => format!("{}{suffix}({a})", self.pick(&["floor", "ceil", "trunc"])),
                6 => format!("({ty})(int)(fabs({a}) < 1000 ? {a} : 0)"),
                0 => format!("(-{a})"),
                1 => format!("fabs{suffix}({a})"),
                2 => format!("sqrt{suffix}({a})"),
                3 => format!(
                    "{}{suffix}(fabs{suffix}({a}), fabs{suffix}(x))",
                    self.pick(&["fmin", "fmax"])
                ),
                _ => format!("({ty})({a} * 0.1)"),
            };
        }
        match self.rng.u32(..5) {
            0 => format!("({ty})~{a}"),
            1 => format!("({ty})({a} >> {})", self.pick(&["1", "5", "k"])),
            2 => format!(
                "({ty})((u64){a} << {})",
                self.pick(&["1", "6", "k", "(i & 7)"])
            ),
            3 => format!(
                "({ty})({a} {} {})",
                self.pick(&["/", "%"]),
                self.pick(&["2", "3", "8", "10", "(k + 1)"])
            ),
            _ => format!("({ty})({a} < 0 ? -(u64){a} : {a})"),
        }
    }
}
