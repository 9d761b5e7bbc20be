//! The code of the simplest constructs, to review. `UPDATE_SNAPSHOTS=1` rewrites the files.

use std::fmt::Write;
use std::path::Path;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{ExternalName, Function};
use cranelift_module::{FuncId, Module};
use forklift_codegen::*;

use crate::code::Code;
use crate::harness::{ON_LIBOMP, Outcome, Program, build, object_for};

/// A function's blocks, with its callees by name.
fn listing(function: &Function, module: &dyn Module) -> String {
    let text = function.to_string();
    let mut blocks = text[text.find("\nblock").unwrap_or(0)..].replace("}\n", "");
    for (callee, data) in function.dfg.ext_funcs.iter().rev() {
        if let ExternalName::User(name) = data.name {
            let id = FuncId::from_u32(function.params.user_named_funcs()[name].index);
            let name = module.declarations().get_function_decl(id).linkage_name(id);
            blocks = blocks.replace(&format!(" {callee}"), &format!(" {name}"));
        }
    }
    let lines = blocks.lines().filter(|line| !line.is_empty());
    (lines.map(|line| line.split("  ;").next().unwrap_or(line).to_owned() + "\n")).collect()
}

fn snapshot(name: &str, program: impl Program) -> Outcome {
    let mut text = String::new();
    for lowering in ON_LIBOMP {
        let mut object = object_for("x86_64-unknown-linux-gnu".parse()?);
        let mut openmp = OpenMp::new(lowering);
        let main = build(&mut openmp, &mut object, &program)?;
        for Definition { id, function, .. } in [main].into_iter().chain(openmp.take_definitions()) {
            let name = object.declarations().get_function_decl(id).linkage_name(id);
            writeln!(
                text,
                "; {lowering:?}: {name}\n{}",
                listing(&function, &object)
            )?;
        }
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/emitter/snapshots");
    let path = folder.join(name).with_extension("clif");
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, &text)?;
    }
    assert!(
        std::fs::read_to_string(path)?.lines().eq(text.lines()),
        "now:\n{text}"
    );
    Ok(())
}

#[test]
fn single_at_the_end_of_a_team() -> Outcome {
    snapshot("single", |omp, cells| omp.in_single(cells, |_, _| Ok(())))
}

#[test]
fn static_loop() -> Outcome {
    snapshot("static", |omp, count| {
        let each = omp.begin_for(For::new(count).nowait())?;
        omp.end_loop(each)
    })
}

#[test]
fn dynamic_parallel_for() -> Outcome {
    snapshot("dynamic", |omp, count| {
        omp.fork(Parallel::new().combined(), count, |omp, count| {
            let each = omp.begin_for(For::new(count).schedule(Schedule::Dynamic))?;
            omp.end_loop(each)
        })
    })
}

#[test]
fn reduction() -> Outcome {
    snapshot("reduction", |omp, total| {
        let sum = Reduction::new(Reducer::new(Operator::Add, I64), omp.var(0), total);
        let scope = omp.begin_scope(Scope::new().reduce(sum))?;
        omp.end(scope)
    })
}

#[test]
fn task() -> Outcome {
    snapshot("task", |omp, cells| {
        omp.spawn(Task::new(), cells, |_, _| Ok(()))
    })
}
