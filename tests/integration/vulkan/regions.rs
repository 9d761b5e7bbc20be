//! Seeded target regions must give the same on the device as on the host.
//!
//! Each has a random shape, clauses and reduction, so that all the ways of laying teams and threads
//! on a grid meet loops of awkward lengths.

use fastrand::Rng;
use forklift_tests::vulkan::{self, FLAG};
use forklift_tests::{Result, Sandbox, seeds};

use super::{build, run};

const TYPES: [&str; 7] = [
    "signed char",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "float",
    "double",
];

/// Each operator with a statement that uses it, and with how many of `TYPES` it suits.
const REDUCTIONS: [(&str, &str, usize); 7] = [
    ("+", "total += value % 5", 7),
    ("max", "total = (T)value > total ? (T)value : total", 7),
    ("min", "total = (T)value < total ? (T)value : total", 7),
    ("&&", "total = total && value % 997", 7),
    ("||", "total = total || value % 997 == 0", 7),
    ("^", "total ^= value", 5),
    ("*", "total *= value % 31 ? 1u : 3u", 5),
];

/// The directives before the outer and the inner loop, and whether there are teams and threads.
const SHAPES: [(&str, &str, bool, bool); 7] = [
    ("teams distribute parallel for collapse(2)", "", true, true),
    ("teams distribute parallel for", "", true, true),
    ("teams distribute", "parallel for", true, false),
    ("teams distribute collapse(2)", "", true, false),
    ("teams distribute", "simd", true, false),
    ("parallel for collapse(2)", "", false, true),
    ("parallel for", "parallel for", false, true),
];

fn region(rng: &mut Rng, number: usize) -> String {
    let (operator, update, types) = REDUCTIONS[rng.usize(..REDUCTIONS.len())];
    let (outer, inner, has_teams, has_threads) = SHAPES[rng.usize(..SHAPES.len())];
    let ty = TYPES[rng.usize(..types)];
    let reduction = format!("reduction({operator}: total)");
    let mut clauses = reduction.clone();
    let count = rng.u32(1..200);
    let choices = [
        (has_teams, format!("num_teams({})", rng.u32(1..20))),
        (has_teams, format!("thread_limit({count})")),
        (
            has_teams,
            ["dist_schedule(static)", "dist_schedule(static, 5)"][rng.usize(..2)].into(),
        ),
        (
            has_threads,
            format!(
                "num_threads({})",
                [&count.to_string(), "rows + 1"][rng.usize(..2)]
            ),
        ),
        (
            has_threads,
            format!(
                "schedule({})",
                ["static", "static, 3", "guided"][rng.usize(..3)]
            ),
        ),
    ];
    for (_, clause) in choices.into_iter().filter(|it| it.0 && rng.usize(..3) == 0) {
        clauses = format!("{clauses} {clause}");
    }
    let inner = match inner {
        "" => String::new(),
        _ => format!("#pragma omp {inner} {reduction}"),
    };
    let (rows, columns, factor) = (rng.u32(..70), rng.u32(..150), rng.u32(..) | 1);
    format!(
        "
static double region_{number}(int on_device, int rows, int columns, unsigned *cells) {{
  typedef {ty} T;
  T total = 1;
#pragma omp target {outer} {clauses} if(target: on_device) map(cells[0:rows * columns])
  for (int row = 0; row < rows; row++)
{inner}
    for (int column = 0; column < columns; column++) {{
      unsigned value = (row * 1000 + column) * {factor}u >> 25;
      for (int round = 0; round < column % 3; round++) value = value * 7 % 127;
      cells[row * columns + column] += value + 1;
      {update};
    }}
  return total;
}}
static int check_{number}(void) {{
  static unsigned cells[2][70 * 150];
  double host = region_{number}(0, {rows}, {columns}, cells[0]);
  return host == region_{number}(1, {rows}, {columns}, cells[1]) &&
         !__builtin_memcmp(cells[0], cells[1], sizeof *cells);
}}"
    )
}

#[test]
fn random_regions_agree_with_the_host() -> Result<()> {
    if !vulkan::is_available() {
        return Ok(());
    }
    for seed in seeds("REGION_SEEDS", 0..3)? {
        let (sandbox, mut rng) = (Sandbox::new()?, Rng::with_seed(seed));
        let regions: Vec<_> = (1..=8).map(|number| region(&mut rng, number)).collect();
        let checks: String = (1..=8)
            .map(|it| format!("if (!check_{it}()) return 100 + {it};"))
            .collect();
        sandbox.write(
            "main.c",
            format!("{}\nint main(void) {{ {checks} }}", regions.concat()),
        )?;
        build(&sandbox, &[FLAG, "main.c"])?;
        let outcome = run(&sandbox, &[("OMP_TARGET_OFFLOAD", "mandatory")])?;
        let failed = outcome
            .status
            .code()
            .and_then(|code| regions.get(code.checked_sub(101)? as usize));
        assert!(
            outcome.status.success(),
            "seed {seed}: {}{}",
            outcome.stderr,
            failed.map_or("", |it| it)
        );
    }
    Ok(())
}
