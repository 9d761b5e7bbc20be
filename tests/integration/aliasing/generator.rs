//! Writes C functions that reach one object in several ways, and have no undefined behaviour.

use fastrand::Rng;

pub const SIGNATURE: &str = "void *a, void *also_a, void *b, void *also_b, int n, uintptr_t zero";

/// Each writes the body of a kernel, which adds what it sees to `h`.
pub const FAMILIES: [fn(&mut Rng) -> String; 3] = [private_variables, retyping, integer_addresses];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// A pointer to `own`, or else to `other`, by way of integers. Both are aligned to 8 bytes.
fn route(rng: &mut Rng, own: &str, other: &str, condition: &str) -> String {
    let (bits, other_bits) = (format!("(uintptr_t){own}"), format!("(uintptr_t){other}"));
    let route = match rng.u8(..12) {
        0 => format!("zero + {bits}"),
        1 => format!("({bits} + 7) & -8"),
        2 => format!("(({bits} | 1) ^ zero) - 1"),
        3 => format!("{other_bits} + ({bits} - {other_bits})"),
        4 => format!("{other_bits} + hidden({bits} - {other_bits})"),
        5 => format!("({bits} ^ {other_bits} ^ zero) ^ {other_bits}"),
        6 => format!("{bits} / 8 * 8"),
        7 => format!("({condition}) ? {own} : {other}"),
        8 => format!("either({condition}, {own}, {other})"),
        9 => format!("((uintptr_t[]){{{bits}, {other_bits}}})[({condition}) != 0]"),
        _ => own.to_owned(),
    };
    format!("(({own}_type *)({route}))")
}

/// A `simd` loop whose iterations each have two arrays of their own.
fn private_variables(rng: &mut Rng) -> String {
    let ty = pick(rng, &["int", "long", "float", "double"]);
    let align = pick(rng, &["8", "16", "64"]);
    let declaration = format!("_Alignas({align}) {ty} t[2], u[2];");
    let element = |rng: &mut Rng| {
        let [own, other] = if rng.bool() { ["t", "u"] } else { ["u", "t"] };
        let array = route(rng, own, other, "v & 2");
        format!("{array}[{}]", pick(rng, &["0", "1", "v & 1", "i & 1"]))
    };
    // The divisions make vectors worth their cost.
    let (written, first, second) = (element(rng), element(rng), element(rng));
    let work = format!(
        "t[0] = v, t[1] = v + 1, u[0] = i, u[1] = 7;
    {written} = {first} + v * 2;
    out[i] = {second} / 3.0 / (v + 1.0) / (i + 5.0);"
    );
    // `hidden` goes through a variable that the iterations would share.
    let work = work.replace("hidden", "");
    let (outside, clause, inside) = match rng.bool() {
        true => (&*declaration, " private(t, u)", ""),
        false => ("", "", &*declaration),
    };
    format!(
        "typedef {ty} t_type, u_type;
  double out[WORDS];
  {outside}
#pragma omp simd{clause}
  for (int i = 0; i < n; i++) {{
    int v = ((long *)a)[i];
    {inside}
    {work}
  }}
  for (int i = 0; i < n; i++) h = h * 31 + (long)(out[i] * 1e6);"
    )
}

/// Stores and loads of four arrays, in loops and branches, by addresses that were integers.
fn integer_addresses(rng: &mut Rng) -> String {
    let element = |rng: &mut Rng| {
        let mut arrays = ["x", "y", "fixed", "heap"];
        rng.shuffle(&mut arrays);
        let array = match rng.bool() {
            true => route(rng, arrays[0], arrays[1], "n & 1"),
            false => arrays[0].to_owned(),
        };
        format!("{array}[{}]", pick(rng, &["0", "0", "1", "i & 1"]))
    };
    let mut statements = String::new();
    for _ in 0..rng.u8(2..6) {
        let head = pick(rng, &["", "", "if (h & 4) ", "for (i = 0; i < n; i++) "]);
        let [read, first, second] = [(); 3].map(|()| element(rng));
        statements += &format!(
            "\n  {head}{{ {first} = {read} + 1; {second} = h % 99; h = h * 31 + {read}; }}"
        );
    }
    format!(
        "typedef long x_type, y_type, fixed_type, heap_type;
  long x[2] = {{1, 2}}, y[2] = {{3, 4}}, *heap = calloc(2, sizeof(long));
  int i = 0;{statements}
  for (i = 0; i < 2; i++) h = h * 31 + x[i] + 3 * y[i] + 5 * fixed[i] + 7 * heap[i];
  free(heap);"
    )
}

/// Each row has the types of one size.
const SAME_SIZE: [&[&str]; 2] = [&["long", "double", "pointer"], &["int", "float"]];

/// The effective type of the first two elements of `a` and of `b`, where it is certain.
type Effective = [[Option<&'static str>; 2]; 2];

/// Stores of several types to allocated memory. Each load has the type that was stored last,
/// whether or not `a` and `b` are the same.
fn retyping(rng: &mut Rng) -> String {
    let types = SAME_SIZE[rng.usize(..SAME_SIZE.len())];
    let mut effective = Effective::default();
    let mut text = String::from("long last = n;");
    for _ in 0..rng.u8(2..5) {
        let head = pick(
            rng,
            &["", "", "if (h & 4) ", "for (int i = 0; i < n; i++) "],
        );
        let mut inside = match head.starts_with("for") {
            true => Effective::default(),
            false => effective,
        };
        let accesses = (0..rng.u8(2..8)).map(|_| typed_access(rng, types, &mut inside));
        let accesses: Vec<_> = accesses.collect();
        text += &format!("\n  {head}{{\n    {}\n  }}", accesses.join("\n    "));
        let pairs = (effective.as_flattened_mut().iter_mut()).zip(inside.as_flattened());
        for (before, &after) in pairs {
            *before = after.filter(|_| head.is_empty() || *before == after);
        }
    }
    text
}

fn typed_access(rng: &mut Rng, types: &[&'static str], effective: &mut Effective) -> String {
    let (region, index) = (rng.usize(..2), usize::from(rng.u8(..4) == 0));
    let name = pick(rng, &[["a", "also_a"], ["b", "also_b"]][region]);
    if let Some(ty) = effective[region][index].filter(|_| rng.bool()) {
        return format!("last = (long)(({ty} *){name})[{index}], h = h * 31 + last;");
    }
    let ty = pick(rng, types);
    effective[region][index] = Some(ty);
    effective[1 - region][index].take_if(|other| *other != ty);
    let value = pick(rng, &["last", "last", "0L", "(h % 99)"]);
    format!("(({ty} *){name})[{index}] = ({ty}){value};")
}
