//! What only a whole process shows: its messages, and what happens as it ends.

use std::process::{Command, Output};

use cranelift_codegen::ir::AbiParam;
use cranelift_codegen::ir::types::I64;
use cranelift_module::{DataDescription, Linkage};
use forklift_codegen::*;

use crate::code::Code;
use crate::harness::{Outcome, Program, linked};

const HI: i64 = i64::from_le_bytes(*b"hi\0\0\0\0\0\0");

/// Runs `program` as `main`, with three threads. It has no cells and no exit status.
fn output(lowering: Lowering, program: impl Program) -> Outcome<Output> {
    let folder = linked(lowering, &program, "-Wl,--defsym=main=program")?;
    let mut command = Command::new(folder.path().join("linked"));
    Ok(command.env("OMP_NUM_THREADS", "3").output()?)
}

#[test]
fn each_further_thread_constructs_and_destroys_its_own_variable() -> Outcome {
    let output = output(Lowering::Tuned, |omp, unused| {
        let (_, module) = omp.parts();
        let (mut signature, mut zero) = (module.make_signature(), DataDescription::new());
        signature.params.push(AbiParam::new(I64));
        let puts = module.declare_function("puts", Linkage::Import, &signature)?;
        let data = module.declare_data("text", Linkage::Export, true, false)?;
        zero.define_zeroinit(8);
        zero.set_align(8);
        module.define_data(data, &zero)?;
        let text = ThreadPrivate::new(data, 8)
            .constructor(puts)
            .destructor(puts);
        (0..2).try_for_each(|_| {
            omp.in_team(unused, |omp, _| {
                let mine = omp.thread_private(text)?;
                omp.barrier()?;
                omp.set(mine, 0, HI);
                Ok(())
            })
        })
    })?;
    assert_eq!(String::from_utf8(output.stdout)?, "\n\nhi\nhi\n");
    Ok(())
}

#[test]
fn a_warning_names_its_file() -> Outcome {
    for (lowering, place) in [
        (Lowering::Tuned, "my_file.x:12:3"),
        (Lowering::Serial, "my;file.x:12:3"),
    ] {
        let output = output(lowering, |omp, _| {
            let text = omp.int(HI);
            let message = omp.share(text)?;
            omp.set_location(Location::new("my;file.x", "main", 12, 3));
            omp.runtime_error(Severity::Warning, message)
        })?;
        let printed = String::from_utf8(output.stderr)?;
        assert!(
            printed.contains(place) && printed.contains("hi"),
            "{printed}"
        );
    }
    Ok(())
}
