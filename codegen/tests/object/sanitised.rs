//! The sanitiser's pass on CLIF that no C compiler made.

use std::fs;
use std::process::Command;

use cranelift_module::{Linkage, Module};
use forklift_codegen::object::ObjectFile;
use forklift_codegen::sanitise::{Check, Frame, Sanitiser};
use forklift_codegen::{Definition, Hints};

use crate::{Result, settings};

/// Stores a byte in a slot of 12, at 11 plus the number of arguments.
const MAIN: &str = "
    function %main(i32) -> i32 {
        ss0 = explicit_slot 12
    block0(v0: i32):
        v1 = stack_addr.i64 ss0+10
        v2 = uextend.i64 v0
        v3 = iadd v1, v2
        istore8 v0, v3
        v4 = iconst.i32 0
        return v4
    }";

#[test]
fn an_overflow_is_found_in_a_slot_that_no_one_described() -> Result {
    let mut object = ObjectFile::new("overflow", settings())?;
    let mut function = cranelift_reader::parse_functions(MAIN)?.remove(0);
    function.signature.call_conv = object.isa().default_call_conv();
    let id = object.declare_function("main", Linkage::Export, &function.signature)?;
    let mut main = Definition::new(id, function, Hints::default());
    let mut sanitiser = Sanitiser::new(Check::Addresses);
    sanitiser.instrument(&mut object, &mut main, &mut Frame::default())?;
    object.define(main);
    let startup = sanitiser.finish(&mut object, "overflow")?;
    object.add_constructor(startup.constructor, None);

    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("ours.o"), object.finish(None)?.bytes)?;
    let mut link = Command::new("cc");
    link.args(["-fsanitize=address", "ours.o"]);
    assert!(link.current_dir(&folder).status()?.success());
    let mut program = Command::new(folder.path().join("a.out"));
    assert!(program.status()?.success());
    let report = String::from_utf8(program.arg("beyond").output()?.stderr)?;
    assert!(report.contains("stack-buffer-overflow"), "{report}");
    Ok(())
}
