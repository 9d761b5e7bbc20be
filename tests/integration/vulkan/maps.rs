//! Seeded sequences of maps must leave the host and the device as they do with libomptarget.
#![cfg(target_arch = "x86_64")]

use std::fmt::Write;

use fastrand::Rng;
use forklift_tests::vulkan::{self, FLAG};
use forklift_tests::{Result, Run, Sandbox, seeds};

use super::{PLUGIN, build, run};

/// Storage that is mapped without `to` is filled at once, so that no step reads what is undefined.
const PRELUDE: &str = r#"
#include <omp.h>
#include <stdio.h>
enum { ARRAYS = 4, N = 12 };
static int cells[ARRAYS][N + 4], device[N];
static struct { int *cells, tag; } holder[ARRAYS];

static void fill_if_new(int *array, int was_present) {
  if (!was_present) omp_target_memset(omp_get_mapped_ptr(array, 0), 1, N * sizeof(int), 0);
}

static void change(int *array, int amount) {
#pragma omp target map(tofrom: array[0:N])
  for (int i = 0; i < N; i++) array[i] += amount + i;
}

static void follow(int which) {
  int *array = holder[which].cells = cells[which];
#pragma omp target map(tofrom: holder[which].tag, holder[which].cells[0:N])
  holder[which].tag += holder[which].cells[3]++;
  printf("%d %d;", holder[which].tag, holder[which].cells == array);
}

static void show(void) {
  for (int which = 0; which < ARRAYS; which++) {
    int *copy = omp_get_mapped_ptr(cells[which], 0);
    if (copy) omp_target_memcpy(device, copy, sizeof device, 0, 0, omp_get_initial_device(), 0);
    for (int i = 0; i < N; i++) printf(" %d/%d", cells[which][i], copy ? device[i] : -1);
  }
  puts("");
}
"#;

fn steps(rng: &mut Rng, count: usize, depth: usize, out: &mut String) -> Result<()> {
    for _ in 0..count {
        let which = rng.usize(..4);
        let start = rng.usize(..12);
        let whole = "p[0:N]".to_owned();
        let part = format!("p[{start}:{}]", rng.usize(..=12 - start));
        let modifier = ["", "", "always, "][rng.usize(..3)];
        let pick = |rng: &mut Rng, words: &[&'static str]| words[rng.usize(..words.len())];
        let fill = |kind: &str| {
            if kind.starts_with("to") {
                ""
            } else {
                "fill_if_new(p, was);"
            }
        };
        writeln!(
            out,
            "{{ int *p = cells[{which}], was = omp_target_is_present(p, 0);"
        )?;
        match rng.usize(..if depth < 3 { 9 } else { 8 }) {
            0 => {
                let kind = pick(rng, &["to", "alloc"]);
                writeln!(
                    out,
                    "#pragma omp target enter data map({modifier}{kind}: {whole})"
                )?;
                *out += fill(kind);
            }
            1 => writeln!(
                out,
                "if (was) {{\n#pragma omp target enter data map({modifier}to: {part})\n}}"
            )?,
            2 => {
                let (kind, item) = (pick(rng, &["from", "release", "delete"]), [whole, part]);
                let item = &item[rng.usize(..2)];
                writeln!(
                    out,
                    "#pragma omp target exit data map({modifier}{kind}: {item})"
                )?;
            }
            3 | 4 => writeln!(
                out,
                "#pragma omp target update {}({part})",
                pick(rng, &["to", "from"])
            )?,
            5 => writeln!(out, "p[{start}] = {};", rng.u16(..))?,
            6 => writeln!(out, "change(p, {});", rng.u8(..))?,
            7 => writeln!(out, "follow({which});")?,
            _ => {
                let kind = pick(rng, &["to", "tofrom", "from", "alloc"]);
                let hold = pick(rng, &["", "ompx_hold, "]);
                writeln!(
                    out,
                    "#pragma omp target data map({hold}{modifier}{kind}: {whole})"
                )?;
                writeln!(out, "{{ {}", fill(kind))?;
                steps(rng, 6, depth + 1, out)?;
                *out += "}";
            }
        }
        *out += "} show();\n";
    }
    Ok(())
}

#[test]
fn sequences_of_maps_agree_with_libomptarget() -> Result<()> {
    if !vulkan::is_available() {
        return Ok(());
    }
    for seed in seeds("MAP_SEEDS", 0..4)? {
        let (sandbox, mut body) = (Sandbox::new()?, String::new());
        steps(&mut Rng::with_seed(seed), 150, 0, &mut body)?;
        sandbox.write("main.c", format!("{PRELUDE}int main(void) {{\n{body}}}"))?;
        build(&sandbox, &[PLUGIN, "-O0", "main.c"])?;
        let expected = sandbox.program("main").succeed()?;
        build(&sandbox, &[FLAG, "-O0", "main.c"])?;
        let staging = (
            "FORKLIFT_VULKAN_STAGING",
            if seed % 2 == 0 { "0" } else { "1" },
        );
        let actual = run(&sandbox, &[staging])?.success()?.stdout;
        let difference = actual
            .lines()
            .zip(expected.lines())
            .position(|(a, b)| a != b);
        assert!(
            actual == expected,
            "seed {seed} differs at step {difference:?}:\n{body}"
        );
    }
    Ok(())
}
