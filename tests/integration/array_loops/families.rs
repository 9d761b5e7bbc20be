//! The kernels that aim at one transformation each: nests, records, and idioms.

use super::generator::Kernel;

/// Where a nest with outer index `i` and inner index `j` finds an element. A row has `row` elements.
const LONG_OUTER: [&str; 7] = [
    "j * 50 + i",
    "j * row + i",
    "i",
    "i * 8 + j",
    "j",
    "i * (k + 4) + j",
    "(7 - j) * row + i",
];
const LONG_INNER: [&str; 6] = ["j", "j", "i * 50 + j", "i * row + j", "i", "j * 8 + i"];
/// What may be added to such an index to make a dependence between iterations.
const NUDGES: [&str; 8] = [
    "+ 1",
    "- 1",
    "- 50",
    "- row",
    "+ row - 1",
    "- 49",
    "+ 8",
    "+ k",
];

impl Kernel {
    /// An outer loop around one or two inner ones.
    pub fn nest(&mut self) -> String {
        let ty = self.ty;
        let is_outer_long = self.rng.u8(..3) > 0;
        let (layouts, long, short): (&[&str], _, _) = match is_outer_long {
            true => (&LONG_OUTER, "i", "j"),
            false => (&LONG_INNER, "j", "i"),
        };
        let start = self.pick(&["0", "0", "1", "k"]);
        let mut heads = [
            match self.rng.u8(..8) {
                0 => format!("{long} = n - 1; {long} >= 0; {long}--"),
                1 => format!("{long} = {start}; {long} < 44; {long}++"),
                _ => format!("{long} = {start}; {long} < n; {long}++"),
            },
            match self.rng.u8(..8) {
                0 => format!("{short} = k + 4; {short} > 0; {short}--"),
                1 if is_outer_long => "j = 0; j < (i & 7); j++".to_owned(),
                2 => format!("{short} = 0; {short} < 2 * k; {short}++"),
                _ => format!("{short} = 0; {short} < k + 5; {short}++"),
            },
        ];
        heads.rotate_left(usize::from(!is_outer_long));
        let home = self.pick(layouts);
        let inner = |kernel: &mut Self| {
            kernel.indices = vec![home.to_owned(); 6];
            if kernel.rng.bool() {
                let nudge = kernel.pick(&NUDGES);
                let other = kernel.pick(layouts).to_owned();
                kernel
                    .indices
                    .extend([format!("(long)({home}) {nudge}"), other]);
            }
            let places = std::mem::replace(
                &mut kernel.indices,
                layouts.iter().map(|&it| it.into()).collect(),
            );
            kernel
                .indices
                .extend([layouts[0], layouts[1]].map(String::from));
            let loads = format!("u = {}, w = {};", kernel.element(0), kernel.element(1));
            kernel.indices = places;
            let count = kernel.rng.u32(1..3);
            let steps: String = (0..count).map(|_| kernel.nested_statement()).collect();
            format!("for ({}) {{ {loads} {steps} }}", heads[1])
        };
        let mut body = inner(self);
        if self.rng.u8(..3) > 0 {
            if self.rng.u8(..4) == 0 {
                body += &inner(self);
            }
            let first = self.pick(&["t = x;", "t = own[i];", "t = a[i];", "t = i;"]);
            let last = match self.rng.u8(..7) {
                0 => format!("s = {};", self.arithmetic("s", "t")),
                1 => "if (t > s) s = t;".to_owned(),
                2 => "a[k * 50 + i] = a[i * 8 + k] = t;".to_owned(),
                3 => "a[k * 9 + i] = a[i * 8 + k * 9] = t;".to_owned(),
                _ => format!("{}[i] = t;", self.pick(&["a", "own"])),
            };
            body = format!("{first}\n    {body}\n    {last}");
        } else {
            // Nothing but the inner loop, and nothing carried: the two may change places.
            body = body.replace("t = ", "v = ").replace("s = ", "v = ");
        }
        let index = self.pick(&["int", "int", "long", "unsigned long", "unsigned"]);
        let index = if heads.concat().contains("--") {
            "int"
        } else {
            index
        };
        let row = self.pick(&["50", "n", "n + 3", "k + 3"]);
        format!(
            "{index} i = 0, j = 0;
  {ty} u, w, v;
  n = n < 0 ? 0 : n > 47 ? n / 3 : n;
  int row = {row};
  for ({}) {{
    {body}
  }}
  out_{ty}[0] = s;",
            heads[0]
        )
    }

    fn nested_statement(&mut self) -> String {
        let (place, other, value) = (self.place(), self.place(), self.smooth_value());
        match self.rng.u8(..9) {
            0 | 1 => format!("{place} = {};", self.arithmetic(&other, &value)),
            2 | 3 => format!("{place} = {};", self.arithmetic(&place, &value)),
            4 | 5 => format!("t = {};", self.arithmetic("t", &value)),
            6 => format!("t = {}; {place} = t;", self.arithmetic(&other, "t")),
            7 => format!("s = {};", self.arithmetic("s", &value)),
            _ => format!("{place} = {value};"),
        }
    }

    /// A value that needs no branch.
    fn smooth_value(&mut self) -> String {
        let ty = self.ty;
        match self.rng.u8(..5) {
            0 => "u".to_owned(),
            1 => self.function_of("w"),
            2 => format!("({ty}){}", self.pick(&["i", "(u < w ? u : x)"])),
            _ => self.arithmetic("u", "w"),
        }
    }

    /// A loop over records of 2 to 5 fields, which writes all of them or some.
    pub fn records(&mut self) -> String {
        let (ty, count) = (self.ty, self.rng.u32(2..6));
        let mut fields: Vec<u32> = (0..count).collect();
        self.rng.shuffle(&mut fields);
        fields.truncate(if self.rng.u8(..4) == 0 { 1 } else { 5 });
        let (are_alike, start) = (self.rng.bool(), self.rng.clone());
        let (mut values, mut stores) = (String::new(), String::new());
        let stores_last = self.rng.bool();
        for field in fields {
            if are_alike {
                self.rng = start.clone();
            }
            self.indices = vec![format!("{count} * i + {field}"); 5];
            let other = self.rng.u32(..2 * count);
            self.indices
                .extend([format!("{count} * i + {other}"), "i".to_owned()]);
            let (u, w, own) = (self.element(0), self.element(1), self.place());
            let value = self.smooth_value();
            let value = self.arithmetic(&own, &value);
            values += &format!("u = {u}, w = {w}; {ty} v{field} = {value};\n    ");
            let part = if stores_last {
                &mut stores
            } else {
                &mut values
            };
            *part += &format!("a[{count} * i + {field}] = v{field};\n    ");
        }
        format!("{ty} u, w;\n  for (int i = 0; i < n; i++) {{\n    {values}{stores}}}")
    }

    /// A loop with a search, a dot product, a value that is handed on, or accesses to reorder.
    pub fn idiom(&mut self) -> String {
        let ty = self.ty;
        self.indices = ["i", "i", "i + 1", "i + 3", "i - 1"]
            .map(String::from)
            .into();
        if self.rng.u8(..6) == 0 {
            self.indices = vec!["i * k".to_owned()];
        }
        let (first, second, third) = (self.place(), self.place(), self.place());
        let (value, order) = (self.smooth_value(), self.pick(&["<", ">", "<=", ">="]));
        let narrow = self.pick(&["i8", "u8", "i16", "u16"]);
        let [p, q] = [(); 2].map(|()| format!("fresh_{narrow}[i + {}]", self.rng.u8(..90)));
        let body = match self.rng.u8(..14) {
            0 => format!("if (u {order} s) s = u, at = i;"),
            1 => format!("if (s {order} u) s = u, at = i, t = w;"),
            2 => format!("if (u {order} s) s = u; if (w < t) t = w, at = i;"),
            3 => format!("if (u {order} w) at = i, t = {value};"),
            4 => format!("sum += (u32){p} * {q}; at ^= sum * (k > 2);"),
            5 => format!("sum += (u32){p} * {q} + {p};"),
            6 => format!(
                "int d = {p} - {q}; sum += {};",
                self.pick(&["(u32)d * d", "d < 0 ? -d : d"])
            ),
            7 => format!(
                "{first} = {}; s = t; t = {value};",
                self.arithmetic("s", "t")
            ),
            8 => format!("{first} = {}; t = {second};", self.arithmetic("t", &value)),
            9 => format!(
                "{first} = {value}; own[i] = {}; {third} = w;",
                self.arithmetic(&second, "u")
            ),
            10 => format!("if (k & 1) {first} = {value}; else if (n & 2) t = {second};"),
            11 => format!("a[k] = {};", self.arithmetic("a[k]", &value)),
            12 => format!("a[n] = {}; {first} = w;", self.arithmetic("a[n]", "a[k]")),
            _ => format!(
                "switch (picks[i]) {{ case 0: t = u; break; case 1: case 2: t = w; break; \
                 case 3: t = x; case 4: u = w; default: t = {value}; }} {first} = t;"
            ),
        };
        let loads = format!("{ty} u = {}, w = {};", self.element(0), self.element(1));
        format!(
            "int at = -1;
  u32 sum = k;
  for (int i = 0; i < n; i++) {{
    {loads}
    {body}
  }}
  out_{ty}[0] = s, out_{ty}[1] = t, digest += sum + 3L * at;"
        )
    }
}
