//! The header of one random loop. Its variable never overflows, but it often comes close.

use fastrand::Rng;

/// A C type, and the values that a loop's variable may take in it.
#[derive(Clone, Copy)]
struct Type {
    name: &'static str,
    least: i128,
    most: i128,
}

const fn integer(name: &'static str, bits: u32, is_signed: bool) -> Type {
    let least = if is_signed { -(1 << (bits - 1)) } else { 0 };
    Type {
        name,
        least,
        most: least + (1 << bits) - 1,
    }
}

/// Its values are indices into `cells`.
const POINTER: Type = integer("short *", 12, false);
const LONG: Type = integer("long", 64, true);
const TYPES: [Type; 9] = [
    integer("signed char", 8, true),
    integer("unsigned char", 8, false),
    integer("short", 16, true),
    integer("unsigned short", 16, false),
    integer("int", 32, true),
    integer("unsigned", 32, false),
    LONG,
    integer("unsigned long", 64, false),
    POINTER,
];

pub struct Header {
    pub variable: String,
    /// Declares the operands, and the variable unless the loop does.
    pub declarations: String,
    pub text: String,
    pub is_declared_outside: bool,
    /// The variable as a `word` that is the same in every run.
    pub value: String,
    /// For a constant step: what leads to the iteration before, as in `- 3`.
    pub backwards: Option<String>,
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

impl Header {
    fn new(random: &mut Rng, depth: usize) -> Self {
        let variable = format!("i{depth}");
        Self {
            value: format!("(word){variable}"),
            variable,
            declarations: String::new(),
            text: String::new(),
            is_declared_outside: random.bool(),
            backwards: None,
        }
    }

    /// A loop of up to `longest` iterations whose bounds depend on no other.
    pub fn rectangular(random: &mut Rng, depth: usize, longest: i128) -> Self {
        let mut header = Self::new(random, depth);
        let ty = pick(random, &TYPES);
        let trips = random.i128(0..=longest);
        let widest = (ty.most - ty.least) / (trips + 2);
        let stride = pick(random, &[1, 1, 2, 3, 7, widest]).min(widest);
        let (lowest, highest) = (ty.least, ty.most - (trips + 1) * stride);
        let low = pick(random, &[lowest, highest, -trips]).clamp(lowest, highest);
        // The variable starts one step inside the span, and leaves the loop at its far end.
        let (sign, before) = if random.bool() {
            (1, low)
        } else {
            (-1, low + (trips + 1) * stride)
        };
        let (start, last) = (before + sign * stride, before + sign * trips * stride);

        let slack = sign * random.i128(0..stride);
        let (test, bound) = match random.u8(..5) {
            0 if stride == 1 => ("!=", last + sign),
            0..3 => (if sign > 0 { "<" } else { ">" }, last + slack + sign),
            _ => (if sign > 0 { "<=" } else { ">=" }, last + slack),
        };
        let is_widened = ty.most < LONG.most && ty.name != POINTER.name && random.u8(..4) == 0;
        let start = header.operand(random, "start", ty, start);
        let bound = header.operand(random, "bound", if is_widened { LONG } else { ty }, bound);
        let step = match test == "!=" || (stride < 8 && random.bool()) {
            true => header.constant_step(random, sign * stride),
            false => {
                let ty = if ty.name == POINTER.name { LONG } else { ty };
                let amount = header.operand(random, "step", ty, stride);
                header.step(random, sign > 0, &amount)
            }
        };
        if ty.name == POINTER.name {
            header.value = format!("(word)({} - cells)", header.variable);
        }
        header.finish(random, ty.name, [&start, test, &bound, &step])
    }

    /// A short loop over `int`s. Its bounds may depend on the loop just outside it.
    pub fn slanted(random: &mut Rng, depth: usize) -> Self {
        let mut header = Self::new(random, depth);
        let sign = pick(random, &[1, -1]);
        let [start, bound] = [-sign, sign].map(|side| {
            let offset = side * random.i128(-1..5);
            match (depth.checked_sub(1), random.u8(..4)) {
                (None, _) | (_, 0) => offset.to_string(),
                (Some(outer), 1) => format!("i{outer} + {offset}"),
                (Some(outer), 2) => format!("{offset} - i{outer}"),
                (Some(outer), _) => format!("2 * i{outer} + {offset}"),
            }
        });
        let test = pick(random, if sign > 0 { &["<", "<="] } else { &[">", ">="] });
        let stride = random.i128(1..=3);
        let step = header.constant_step(random, sign * stride);
        header.finish(random, "int", [&start, test, &bound, &step])
    }

    /// A constant, or a variable whose value is known only when the program runs.
    fn operand(&mut self, random: &mut Rng, role: &str, ty: Type, value: i128) -> String {
        let spell = |bits: String| match ty.name == POINTER.name {
            true => format!("(cells + {bits})"),
            false => format!("({}){bits}", ty.name),
        };
        let bits = format!("{:#x}ull", value as u64);
        if random.bool() {
            return spell(bits);
        }
        let name = format!("{}_{role}", self.variable);
        self.declarations += &format!(
            "  {} {name} = {};\n",
            ty.name,
            spell(format!("opaque({bits})"))
        );
        name
    }

    fn constant_step(&mut self, random: &mut Rng, step: i128) -> String {
        self.backwards = Some(format!(
            "{} {}",
            if step > 0 { '-' } else { '+' },
            step.abs()
        ));
        let name = &self.variable;
        match (step, random.u8(..3)) {
            (1, 0) => format!("{name}++"),
            (-1, 0) => format!("--{name}"),
            (_, 1) => self.step(random, step < 0, &(-step.abs()).to_string()),
            _ => self.step(random, step > 0, &step.abs().to_string()),
        }
    }

    fn step(&self, random: &mut Rng, is_added: bool, amount: &str) -> String {
        let (name, operator) = (&self.variable, if is_added { '+' } else { '-' });
        match random.u8(..3) {
            0 if is_added => format!("{name} = {amount} + {name}"),
            1 => format!("{name} = {name} {operator} {amount}"),
            _ => format!("{name} {operator}= {amount}"),
        }
    }

    fn finish(mut self, random: &mut Rng, ty: &str, [start, test, bound, step]: [&str; 4]) -> Self {
        let name = &self.variable;
        let mirrored: String = test.chars().map(mirror).collect();
        let condition = match random.u8(..4) {
            0 => format!("{bound} {mirrored} {name}"),
            _ => format!("{name} {test} {bound}"),
        };
        let mut declarator = format!("{ty} {name}");
        if self.is_declared_outside {
            self.declarations += &format!("  {declarator};\n");
            declarator = name.clone();
        }
        self.text = format!("for ({declarator} = {start}; {condition}; {step})");
        self
    }
}

fn mirror(character: char) -> char {
    match character {
        '<' => '>',
        '>' => '<',
        other => other,
    }
}
