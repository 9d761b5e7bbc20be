//! Writes C programs of random loops over vectors, with no undefined behaviour.
//!
//! A kernel has 32-byte vectors `w0` to `w3`, 16-byte ones `h00` to `h11`, and integers `s0` to
//! `s2`. A statement on 16 bytes is written for both halves, as code for SSE is unrolled, but often
//! with something between them.

use fastrand::Rng;

const LANES: [(&str, u32); 6] = [
    ("u8", 8),
    ("u16", 16),
    ("u32", 32),
    ("u64", 64),
    ("f32", 32),
    ("f64", 64),
];
const INTEGERS: [&str; 8] = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"];
const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];
/// In a statement on 16 bytes, this stands for the number of the half.
const HALF: char = '@';

/// The source, and the text of each kernel in the order of the lines that the program prints.
pub fn program(seed: u64, count: usize) -> (String, Vec<String>) {
    let mut rng = Rng::with_seed(seed);
    let (mut kernels, mut runs) = (Vec::new(), String::new());
    for (number, &(ty, bits)) in LANES.iter().cycle().take(count).enumerate() {
        let rng = rng.fork();
        kernels.push(Kernel { rng, ty, bits }.function(number));
        runs += &format!("  run_{ty}(kernel{number});\n");
    }
    let (harness, functions) = (include_str!("harness.h"), kernels.concat());
    let source = format!("{harness}{functions}int main(void) {{\n{runs}}}\n");
    (source, kernels)
}

struct Kernel {
    rng: Rng,
    /// The type of a lane, and its size.
    ty: &'static str,
    bits: u32,
}

impl Kernel {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn is_float(&self) -> bool {
        self.ty.starts_with('f')
    }

    fn lanes(&self, bytes: u32) -> u32 {
        bytes * 8 / self.bits
    }

    fn function(&mut self, number: usize) -> String {
        let (ty, lanes) = (self.ty, self.lanes(32));
        let body: Vec<_> = (0..self.rng.u32(2..6)).map(|_| self.statement(2)).collect();
        let body = body.join("\n    ");
        let first = self.place(32);
        format!(
            "__attribute__((noinline)) u64 kernel{number}({ty} *a, {ty} *b, {ty} *c, int n, u64 x) {{
  {ty}_32 *v = ({ty}_32 *)a, w0 = v[0], w1 = v[1], w2 = v[2], w3 = {{0}};
  {ty}_16 *u = ({ty}_16 *)b, h00 = u[0], h01 = u[1], h10 = u[3], h11 = u[2];
  u64 s0 = x, s1 = x >> 60, s2 = 0;
  for (int i = 0; i < n * {lanes}; i += {lanes}) {{
    w3 += {first};
    {body}
  }}
  v[-9] = w0, v[-8] = w1, v[-7] = w2, v[-6] = w3;
  u[-30] = h00, u[-29] = h01, u[-28] = h10, u[-27] = h11;
  return s0 + 3 * s1 + 5 * s2;
}}
"
        )
    }

    fn statement(&mut self, depth: u32) -> String {
        let ty = self.ty;
        match self.rng.u32(..if depth == 0 { 7 } else { 14 }) {
            0 | 1 => self.assignment(32),
            2 => format!("{} = {};", self.place(32), self.vector(32, 1)),
            3 | 4 => format!("s{} += {};", self.rng.u32(..3), self.scalar(2)),
            5 => format!("{} = ({ty})(u8){};", self.lane(), self.scalar(1)),
            6 => format!("b[i + {}] = {};", self.rng.u32(..9), self.lane()),
            7 => {
                let [a, b] = [(); 2].map(|()| self.statement(depth - 1));
                format!("if ({}) {{ {a} }} else {{ {b} }}", self.condition())
            }
            8 => format!(
                "if ({} && s0 % 8 == 0) {};",
                self.condition(),
                self.pick(&["break", "continue", "return s1"])
            ),
            9 => format!(
                "for (int j = s1 % 3; j < 3; j++) {{ {} }}",
                self.statement(depth - 1)
            ),
            _ => self.both_halves(depth - 1),
        }
    }

    fn both_halves(&mut self, depth: u32) -> String {
        let loads = format!("h{}{HALF} = {};", self.rng.u32(..2), self.place(16));
        let [loads, [low, high]] = [loads, self.assignment(16)]
            .map(|text| ["0", "1"].map(|half| text.replace(HALF, half)));
        let rest = match self.rng.u32(..6) {
            0 => format!("{low} {} {high}", self.statement(depth)),
            1 => format!("if ({}) {low} else {high}", self.condition()),
            2 => format!("{high} if ({}) {low}", self.condition()),
            3 => format!("{high} {low}"),
            _ => format!("{low} {high}"),
        };
        format!("{} {rest}", loads.join(" "))
    }

    fn assignment(&mut self, bytes: u32) -> String {
        let target = match self.rng.bool() {
            true => self.variable(bytes),
            false => self.place(bytes),
        };
        format!("{target} = {};", self.vector(bytes, 2))
    }

    fn variable(&mut self, bytes: u32) -> String {
        match bytes {
            32 => format!("w{}", self.rng.u32(..4)),
            _ => format!("h{}{HALF}", self.rng.u32(..2)),
        }
    }

    fn place(&mut self, bytes: u32) -> String {
        let (ty, array, step) = (self.ty, self.pick(&["a", "b", "c"]), self.lanes(16));
        let index = self.pick(&["i", "i", "i", "i + 1", "i + 4", "s2 % 8", "0"]);
        let half = match bytes {
            32 => '0',
            _ => HALF,
        };
        format!("(*({ty}_{bytes} *)({array} + {index} + {half} * {step}))")
    }

    fn lane(&mut self) -> String {
        format!("{}[{}]", self.variable(32), self.rng.u32(..self.lanes(32)))
    }

    fn vector(&mut self, bytes: u32, depth: u32) -> String {
        let (ty, bits) = (self.ty, self.bits);
        let (vector, signed) = (format!("{ty}_{bytes}"), format!("i{bits}_{bytes}"));
        if depth == 0 {
            return match self.rng.u32(..10) {
                0 => format!("(({vector}){{0}} + ({ty})(u8)s1)"),
                1 => format!("({vector}){{1, 2}}"),
                2..=5 => self.place(bytes),
                _ => self.variable(bytes),
            };
        }
        let [a, b] = [(); 2].map(|()| self.vector(bytes, depth - 1));
        match self.rng.u32(..12) {
            0 => a,
            1 => format!("(-{a})"),
            2 | 3 => {
                let picks = self.shuffle(self.lanes(bytes));
                format!("__builtin_shuffle({a}, {b}, ({signed}){{{picks}}})")
            }
            4 => {
                let as_signed = format!("({signed})");
                let view = match self.is_float() || self.rng.bool() {
                    true => "",
                    false => &as_signed,
                };
                let (other, comparison) = (self.variable(bytes), self.pick(&COMPARISONS));
                format!(
                    "({{ {signed} m = ({signed})({view}{a} {comparison} {view}{other}); \
                     ({vector})((m & ({signed}){b}) | (~m & ({signed}){other})); }})"
                )
            }
            5 => format!("({} ? {a} : {b})", self.condition()),
            _ if self.is_float() => format!("({a} {} {b})", self.pick(&["+", "-", "*", "/"])),
            6 | 7 => {
                let amount = self.pick(&["1", "5", "(int)(s1 % 8)"]);
                let bits = self.pick(&["8", "16", "32", "64"]);
                let (sign, shift) = self
                    .rng
                    .choice([('i', ">>"), ('u', ">>"), ('u', "<<")])
                    .unwrap();
                format!("({vector})(({sign}{bits}_{bytes}){a} {shift} {amount})")
            }
            _ => format!("({a} {} {b})", self.pick(&["+", "-", "*", "&", "|", "^"])),
        }
    }

    /// Picks from two vectors. Most are in a shape that some instruction has.
    fn shuffle(&mut self, lanes: u32) -> String {
        let unit = 1 << self.rng.u32(..lanes.ilog2());
        let (units, sources) = (lanes / unit, self.rng.u32(1..=2));
        let (shape, side) = (self.rng.u32(..6), self.rng.u32(..2));
        let mut picks: Vec<u32> = Vec::new();
        for at in 0..units {
            picks.push(match shape {
                0 => at + units * self.rng.u32(..2),
                1 => at / 2 + at % 2 * units + side * units / 2,
                2 => 2 * at + side,
                3 if at >= units / 2 => picks[(at - units / 2) as usize] + units / 2,
                3 => self.rng.u32(..units / 2) + units * self.rng.u32(..sources),
                _ => self.rng.u32(..units * sources),
            });
        }
        let picks = picks.iter().flat_map(|pick| pick * unit..(pick + 1) * unit);
        Vec::from_iter(picks.map(|pick| pick.to_string())).join(", ")
    }

    fn condition(&mut self) -> String {
        let comparison = self.pick(&COMPARISONS);
        let negation = self.pick(&["", "!"]);
        let [a, b] = match self.rng.u32(..3) {
            0 => [self.lane(), self.lane()],
            1 => [self.scalar(0), self.scalar(0)],
            _ => [format!("{} % 3", self.scalar(0)), "1".to_owned()],
        };
        format!("{negation}({a} {comparison} {b})")
    }

    /// An integer of any type.
    fn scalar(&mut self, depth: u32) -> String {
        let ty = self.pick(&INTEGERS);
        if depth == 0 {
            let constants = ["3", "-2", "200", "0x80000000", "0x123456789a"];
            return match self.rng.u32(..6) {
                0 => format!("({ty}){}", self.pick(&constants)),
                1 if !self.is_float() => format!("({ty}){}", self.lane()),
                2 if !self.is_float() => format!("({ty})c[i + 1]"),
                _ => format!("({ty}){}", self.pick(&["s0", "s0", "s1", "s2", "i"])),
            };
        }
        let [a, b] = [(); 2].map(|()| self.scalar(depth - 1));
        let value = match self.rng.u32(..11) {
            0 => format!("{} ? {a} : {b}", self.condition()),
            1 => format!("{a} {} {b} ? {a} : {b}", self.pick(&["<", ">"])),
            2 => format!("{a} {} {b}", self.pick(&COMPARISONS)),
            3 => format!("{a} {} ({b} & 15)", self.pick(&[">>", "* 1UL <<"])),
            4 => format!("{a} {} (({b} & 63) + 1)", self.pick(&["/", "%"])),
            5 => format!("{a} {}", self.pick(&["/ 7", "% 10", "/ -4", ">> 3"])),
            6 => format!("(i64)(({}){a} / 4)", self.pick(&["f32", "f64"])),
            7 => format!("{}({a})", self.pick(&["~", "-(u64)", "__builtin_bswap32"])),
            _ => {
                let (wide, operator) = (self.pick(&["u32", "u64"]), ["+", "-", "*", "&", "|", "^"]);
                format!("({wide}){a} {} ({wide}){b}", self.pick(&operator))
            }
        };
        format!("({ty})({value})")
    }
}
