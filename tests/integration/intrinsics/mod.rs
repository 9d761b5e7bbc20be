//! Every x86 intrinsic in gcc's headers gives the same results in forkcc, on seeded operands.
//!
//! Each call is a function of its own, with a `target` attribute for no more than it needs.

mod prototype;

use std::fmt::Write;

use anyhow::ensure;
use forklift_tests::{Result, Run, Sandbox, seeds, tool};

use self::prototype::Prototype;

/// How many of an intrinsic's immediates one seed tries.
const IMMEDIATES: usize = 5;

/// The functions, which both compilers build, and the list of them that the driver includes.
#[derive(Default)]
struct Calls {
    functions: String,
    list: String,
    count: usize,
}

impl Calls {
    fn add(&mut self, prototype: &Prototype, immediate: Option<u32>) -> Result<()> {
        let Prototype {
            name,
            extensions,
            result,
            parameters,
            ..
        } = prototype;
        let operand = |(index, ty): (usize, &String)| match ty.ends_with('*') {
            true => format!("(void *)&s->memory[{}]", 2 - index % 2),
            false => format!("*({ty} *)&s->operands[{index}]"),
        };
        let operands = parameters.iter().enumerate().map(operand);
        let immediate = immediate.map(|it| it.to_string());
        let arguments: Vec<_> = operands.chain(immediate.clone()).collect();
        let store = match result.as_str() {
            "void" => String::new(),
            _ => format!("*({result} *)&s->result = "),
        };
        let number = self.count;
        self.count += 1;
        let mut body = format!("{store}{name}({});", arguments.join(", "));
        // Only in a loop are the halves of a 256-bit vector joined.
        if name.starts_with("_mm256") {
            body = format!("do {body} while ((s = s->next));");
        }
        writeln!(
            self.functions,
            "__attribute__((target(\"{extensions}\"))) void NAME({number})(struct State *s) {{ \
             {body} }}"
        )?;
        let pointer = parameters.iter().position(|ty| ty.ends_with('*'));
        writeln!(
            self.list,
            "CALL({number}, \"{name} {}\", \"{}\", {}, {}, {})",
            immediate.unwrap_or_default(),
            extensions.split(',').next().unwrap_or_default(),
            prototype.rule(),
            parameters.len(),
            pointer.map_or(0, |index| index + 1),
        )?;
        Ok(())
    }
}

fn compare(level: &[&str]) -> Result<()> {
    if !cfg!(target_arch = "x86_64") || tool("gcc").is_none() {
        return Ok(());
    }
    let sandbox = Sandbox::new()?;
    sandbox.write("driver.c", include_str!("driver.c"))?;
    sandbox.write("state.h", include_str!("state.h"))?;
    let prototypes = prototype::all(&sandbox)?;
    ensure!(prototypes.len() > 1000, "gcc's headers were misread");
    for seed in seeds("INTRINSIC_SEEDS", 0..1)? {
        let mut random = fastrand::Rng::with_seed(seed + level.len() as u64);
        let mut calls = Calls::default();
        for prototype in &prototypes {
            let immediates = random.choose_multiple(prototype.immediates(), IMMEDIATES);
            if immediates.is_empty() {
                calls.add(prototype, None)?;
            }
            for immediate in immediates {
                calls.add(prototype, Some(immediate))?;
            }
        }
        let headers = "#include <x86intrin.h>\n#include \"state.h\"\n";
        sandbox.write("calls.c", headers.to_owned() + &calls.functions)?;
        sandbox.write("calls.h", calls.list)?;
        let mut ours = sandbox.forkcc();
        ours.args(level)
            .args(["-fverify-ir", "-fno-strict-aliasing", "-Werror"]);
        ours.args(["-DNAME(n)=ours_##n", "-c", "calls.c"])
            .succeed()?;
        let mut theirs = sandbox.command("gcc");
        theirs.args(["-DNAME(n)=theirs_##n", "calls.c", "driver.c", "calls.o"]);
        theirs.args(["-lm", "-o", "compare"]).succeed()?;
        sandbox.program("compare").arg(seed.to_string()).succeed()?;
    }
    Ok(())
}

#[test]
fn every_intrinsic_agrees_with_gcc_unoptimised() -> Result<()> {
    compare(&["-O0"])
}

#[test]
fn every_intrinsic_agrees_with_gcc_optimised() -> Result<()> {
    compare(&["-O2", "-ffp-contract=off"])
}
