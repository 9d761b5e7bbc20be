//! Runs `optimise/filetests/PASS/*.clif`. `UPDATE_FILETESTS=1` rewrites the expected results.
//!
//! A file is CLIF, whose comments may hold the lines below. After [`EXPECTED`] comes the IR that the
//! pass leaves, for baseline x86-64. The code is also run, without the optimiser and with the pass.
//!
//! | Line | Meaning |
//! |---|---|
//! | `; after: PASS...` | Other passes that run too, beside `simplify` |
//! | `; cpu: NAME` | The IR is for this processor instead |
//! | `; unchanged` | The pass must leave the function alone. Otherwise it must not. |
//! | `; apart` | The two arrays are never passed overlapping |
//! | `; hint[N]: assume FLAG...` | For the first function, or the one at position N |
//! | `; hint: strict` | The floating-point environment is observed |
//! | `; hint: nsw vN...`, `; hint: exclusive vN...` | About values |
//! | `; hint: independent blockN` | About a loop |
//!
//! An access with the source location `@N` has class N.

use std::path::{Path, PathBuf};
use std::{env, fs};

use cranelift_codegen::ir::{Block, Value};
use cranelift_codegen::isa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_module::Module;
use forklift_optimise::{Access, Assume, Hints, Pointer};
use forklift_optimise::{Pass, Passes};

use crate::Result;
use crate::program::{Program, apart};

const EXPECTED: &str = "\n; expected:\n";

#[test]
fn each_pass_does_what_its_files_expect() -> Result {
    // Each release of Cranelift has its own manifest for these tests.
    let mut roots = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let has_tests =
        |root: &Path| Some(root.join("codegen/optimise/filetests")).filter(|at| at.is_dir());
    let root = roots.find_map(has_tests).ok_or("no filetests")?;
    let mut failures = String::new();
    for &pass in Pass::ALL {
        let entries = fs::read_dir(root.join(pass.name()))?;
        let paths: Vec<PathBuf> = entries
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<_>>()?;
        let mut changes = Vec::new();
        for path in paths {
            match run(pass, &path) {
                Ok(changed) => changes.push(changed),
                Err(error) => failures += &format!("{}: {error}\n", path.display()),
            }
        }
        if !changes.contains(&true) || !changes.contains(&false) {
            failures +=
                &format!("{pass:?} needs a test that it changes, and one that it must not\n");
        }
    }
    assert!(failures.is_empty(), "{failures}");
    Ok(())
}

/// Returns whether the pass changes the function.
fn run(pass: Pass, path: &Path) -> Result<bool> {
    let text = fs::read_to_string(path)?;
    let (source, expected) = text.split_once(EXPECTED).unwrap_or((&text, ""));
    let mut program = Program::parse(source)?;
    let directives = || source.lines().filter_map(|line| line.strip_prefix("; "));
    let mut passes = Passes::default();
    (Pass::ALL.iter()).for_each(|&other| passes.set(other, other == Pass::Simplify));
    for (key, words) in directives().filter_map(|line| line.split_once(": ")) {
        if key == "after" {
            for name in words.split(' ') {
                passes.set(name.parse()?, true);
            }
        } else if let Some(position) = key.strip_prefix("hint") {
            let position = position.trim_matches(['[', ']']).parse().unwrap_or(0);
            give_hint(&mut program.functions[position].1, words)?;
        }
    }
    for (function, hints) in &mut program.functions {
        let layout = &function.layout;
        for inst in layout.blocks().flat_map(|block| layout.block_insts(block)) {
            let class = u8::try_from(function.srcloc(inst).bits());
            class
                .into_iter()
                .for_each(|class| hints.access(inst, Access::class(class)));
        }
    }

    let cpu = directives().find_map(|line| line.strip_prefix("cpu: "));
    let mut final_form = |is_on| {
        passes.set(pass, is_on);
        dump(&program, cpu, passes, Pass::Schedule)
    };
    let changes = final_form(false)? != final_form(true)?;
    if changes == directives().any(|line| line == "unchanged") {
        return Err(format!("that the pass changes it is {changes}").into());
    }
    let is_apart = directives().any(|line| line == "apart");
    program.check(
        passes,
        apart(if is_apart { &[2000] } else { &[0, 8, 2000] }),
    )?;

    let dumped = dump(&program, cpu, passes, pass)?;
    let last = dumped.rsplit("; after ").next().unwrap_or_default();
    let actual: String = last
        .lines()
        .skip(1)
        .map(|line| format!("; {line}\n"))
        .collect();
    if env::var_os("UPDATE_FILETESTS").is_some() {
        fs::write(path, format!("{source}{EXPECTED}{actual}"))?;
    } else if actual != expected {
        return Err(format!("the result is\n{actual}").into());
    }
    Ok(changes)
}

fn give_hint(hints: &mut Hints, text: &str) -> Result {
    let (kind, words) = text.split_once(' ').unwrap_or((text, "-"));
    let number = |word: &str| word.trim_start_matches(char::is_alphabetic).parse();
    for word in words.split(' ') {
        match kind {
            "assume" => hints.assume |= Assume::from_name(word).ok_or("no such assumption")?,
            "strict" => hints.float_environment.traps = true,
            "nsw" => hints.no_signed_wrap(Value::from_u32(number(word)?)),
            "exclusive" => hints.pointer(Value::from_u32(number(word)?), Pointer::EXCLUSIVE),
            "independent" => hints.loop_at(Block::from_u32(number(word)?)).independent = u32::MAX,
            _ => return Err(format!("no hint is called {kind}").into()),
        }
    }
    Ok(())
}

fn dump(program: &Program, cpu: Option<&str>, passes: Passes, after: Pass) -> Result<String> {
    let flags = settings::Flags::new(settings::builder());
    let mut isa = isa::lookup_by_name("x86_64-unknown-linux-gnu")?;
    cpu.into_iter().try_for_each(|cpu| isa.enable(cpu))?;
    let isa = isa.finish(flags)?;
    let (module, mut definitions) = program.declare()?;
    let mut optimiser = Program::optimiser(passes);
    optimiser.optimise_module(&mut definitions, module.declarations(), &*isa);
    Ok(optimiser.dump_function(&definitions[0], &*isa, after))
}
