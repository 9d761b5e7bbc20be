//! Seeded kernels must compute the same on the device as on the host.
//!
//! Each is a web of `goto`s, often irreducible, over integers of every width, floats, and bytes in
//! private and mapped memory that it reads as other types. No operation has undefined behaviour.

use fastrand::Rng;
use forklift_tests::vulkan::{self, FLAG};
use forklift_tests::{Result, Sandbox, seeds};

use super::{build, run};

const INTEGERS: [&str; 8] = [
    "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t",
];
const BLOCKS: usize = 7;

/// A kernel's result is a hash of its variables. Each lane starts from other values.
const PROGRAM: &str = "
#include <math.h>
#include <stdint.h>
#include <string.h>
enum { LANES = 40, BYTES = 48 };
#define GET(T, at) ({ T got; memcpy(&got, at, sizeof got); got; })
#define PUT(T, at, value) ({ T put = value; memcpy(at, &put, sizeof put); })
static uint64_t kernel(uint64_t seed, unsigned char *mapped) {
  unsigned char own[BYTES] = {1, 2, 3}, *either = seed & 1 ? own : mapped;
  float f = seed % 1000 / 7.0f;
  double d = (int)seed / 3.0;
  int fuel = 25;
  BODY
end:;
  uint64_t hash = (isnan(f) ? 0 : GET(uint32_t, &f)) ^ (isnan(d) ? 0 : GET(uint64_t, &d));
  uint64_t all[] = {v0, v1, v2, v3, v4, v5, v6, v7};
  for (int i = 0; i < BYTES; i++) hash = hash * 1000003 + own[i] + all[i % 8];
  return hash;
}
int main(void) {
  static struct { uint64_t hash; unsigned char bytes[BYTES]; } lanes[2][LANES];
  for (int side = 0; side < 2; side++) {
    __auto_type lane = lanes[side];
#pragma omp target teams distribute parallel for if(target: side) map(lane[0:LANES])
    for (int i = 0; i < LANES; i++) lane[i].hash = kernel(i * 0x9e3779b97f4a7c15, lane[i].bytes);
  }
  return memcmp(lanes[0], lanes[1], sizeof *lanes) != 0;
}";

fn pick<'a>(rng: &mut Rng, words: &[&'a str]) -> &'a str {
    words[rng.usize(..words.len())]
}

fn address(rng: &mut Rng) -> String {
    let base = pick(rng, &["own", "mapped", "either"]);
    match rng.bool() {
        true => format!("{base} + {}", rng.usize(..40)),
        false => format!("{base} + (uint8_t)v{} % 40", rng.usize(..8)),
    }
}

fn integer(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return match rng.usize(..6) {
            0 => format!("{}u", rng.u64(..) >> rng.u32(..64)),
            1 => format!("GET({}, {})", pick(rng, &INTEGERS), address(rng)),
            _ => format!("v{}", rng.usize(..8)),
        };
    }
    let ty = pick(rng, &INTEGERS);
    let [a, b] = [(); 2].map(|()| format!("({ty})({})", integer(rng, depth - 1)));
    match rng.usize(..12) {
        0..4 => format!("{a} {} {b}", pick(rng, &["+", "-", "*", "&", "|", "^"])),
        4 => format!("({a} | 1) {} (({b} | 2) & ~1)", pick(rng, &["/", "%"])),
        5 => format!("{a} {} ({b} & 31)", pick(rng, &["<<", ">>"])),
        6 => format!("{a} {} {b}", pick(rng, &["<", ">=", "==", "&&", "||"])),
        7 => format!("{a} < {b} ? {a} : ~{b}"),
        8 => {
            let name = pick(rng, &["popcountl", "clzl", "ctzl", "bswap32", "bswap64"]);
            format!("__builtin_{name}({a} | 4096)")
        }
        9 => {
            let name = pick(rng, &["add", "sub"]);
            format!("({{ {ty} r; int o = __builtin_{name}_overflow({a}, {b}, &r); r + o; }})")
        }
        10 => format!("fabs({0}) < 1e9 ? (int){0} : {a}", pick(rng, &["f", "d"])),
        _ => format!("f {} d", pick(rng, &["<", ">=", "!="])),
    }
}

fn statement(rng: &mut Rng) -> String {
    let (value, float) = (integer(rng, 2), pick(rng, &["f", "d"]));
    match rng.usize(..8) {
        0 | 1 => format!("PUT({}, {}, {value});", pick(rng, &INTEGERS), address(rng)),
        2 => {
            let [operator, ty] = [&["+", "-", "*", "/"], &INTEGERS[..6]].map(|it| pick(rng, it));
            format!("{float} = {float} / 3 {operator} ({ty})({value});")
        }
        3 => {
            let name = pick(
                rng,
                &["floor", "ceil", "trunc", "rint", "round", "sqrt", "-"],
            );
            format!("{float} = {name}(f - d * 0.3);")
        }
        _ => format!("v{} ^= {value};", rng.usize(..8)),
    }
}

fn body(rng: &mut Rng) -> String {
    let declare = |(index, ty)| format!("{ty} v{index} = seed >> {};\n", 7 * index);
    let mut text: String = INTEGERS.into_iter().enumerate().map(declare).collect();
    for block in 0..BLOCKS {
        text += &format!("b{block}: if (!fuel--) goto end;\n");
        text.extend((0..rng.usize(1..4)).map(|_| statement(rng) + "\n"));
        let [x, y, z] = [(); 3].map(|()| rng.usize(..BLOCKS));
        let test = integer(rng, 1);
        text += &match rng.bool() {
            true => format!("if (({test}) & 1) goto b{x};\n"),
            false => format!(
                "switch (({test}) & 7) {{ case 0: goto b{x}; case 1: case 2: goto b{y}; \
                 case 3: v0++; case 5: goto b{z}; }}\n"
            ),
        };
    }
    text + "goto b0;"
}

#[test]
fn random_kernels_agree_with_the_host() -> Result<()> {
    if !vulkan::is_available() {
        return Ok(());
    }
    for seed in seeds("KERNEL_SEEDS", 0..4)? {
        let (sandbox, body) = (Sandbox::new()?, body(&mut Rng::with_seed(seed)));
        sandbox.write("main.c", PROGRAM.replace("BODY", &body))?;
        let flags = [FLAG, "-w", "-fwrapv", "-ffp-contract=off", "main.c", "-lm"];
        build(&sandbox, &flags)?;
        let outcome = run(&sandbox, &[("OMP_TARGET_OFFLOAD", "mandatory")])?;
        assert!(
            outcome.status.success(),
            "seed {seed}: {}{body}",
            outcome.stderr
        );
    }
    Ok(())
}
