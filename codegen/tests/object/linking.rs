//! What the linker and the loader make of an object's symbols.

use std::fs;
use std::process::Command;

use cranelift_module::FuncOrDataId::{Data, Func};
use cranelift_module::{DataDescription, Linkage, Module};
use cranelift_object::object::{self, Object, ObjectSection, ObjectSymbol};
use forklift_codegen::object::{Error, ObjectFile};

use crate::{Result, define, settings};

/// Links the object with a C program, runs that, and returns what it prints.
fn run(object: ObjectFile, program: &str) -> Result<String> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("ours.o"), object.finish(None)?.bytes)?;
    fs::write(folder.path().join("main.c"), program)?;
    let mut link = Command::new("cc");
    link.args(["-pie", "-fPIE", "-fcommon", "main.c", "ours.o"]);
    link.arg("-Wl,--fatal-warnings,--gc-sections,-z,text");
    assert!(link.current_dir(&folder).status()?.success());
    let output = Command::new(folder.path().join("a.out")).output()?;
    assert!(output.status.success(), "{output:?}");
    Ok(String::from_utf8(output.stdout)?)
}

/// A function that prints one letter.
fn printer(name: &str, letter: char) -> String {
    let code = u32::from(letter);
    let body = format!("v0 = iconst.i32 {code}\nv1 = call fn0(v0)\nreturn");
    format!("function %{name}() {{\nfn0 = %putchar(i32) -> i32\nblock0:\n{body}\n}}")
}

#[test]
fn constructors_and_destructors_run_by_priority() -> Result {
    let mut object = ObjectFile::new("startup", settings())?;
    for (letter, priority) in [('c', None), ('b', Some(2000)), ('a', Some(300))] {
        let clif = printer(&letter.to_string(), letter);
        let function = define(&mut object, Linkage::Local, &clif)?[0];
        object.add_constructor(function, priority);
        object.add_destructor(function, priority);
    }
    assert_eq!(run(object, "int main(void) {}")?, "abccba");
    Ok(())
}

#[test]
fn weak_common_and_aliased_symbols_resolve() -> Result {
    let mut object = ObjectFile::new("symbols", settings())?;
    let signature = object.make_signature();
    let replaced = define(&mut object, Linkage::Export, &printer("replaced", 'x'))?[0];
    object.attributes(Func(replaced)).weak = true;
    let target = define(&mut object, Linkage::Local, &printer("target", 't'))?[0];
    let alias = object.declare_function("alias", Linkage::Export, &signature)?;
    object.define_alias(Func(alias), Func(target));
    let common = object.declare_data("common", Linkage::Export, true, false)?;
    object.define_common(common, 8, 4096);

    let absent = object.declare_function("absent", Linkage::Import, &signature)?;
    object.attributes(Func(absent)).weak = true;
    let mut table = DataDescription::new();
    table.define_zeroinit(16);
    table.set_custom_section("table");
    for (offset, function) in [(0, absent), (8, replaced)] {
        let function = object.declare_func_in_data(function, &mut table);
        table.write_function_addr(offset, function);
    }
    let id = object.declare_anonymous_data(true, false)?;
    object.define_data(id, &table)?;
    object.attributes(Data(id)).align = Some(8);

    let program = r#"
        #include <stdio.h>
        extern void alias(void), (*__start_table[])(void);
        long common;
        void replaced(void) { putchar('r'); }
        int main(void) {
          long *volatile address = &common;
          alias();
          __start_table[1]();
          printf(" %d %ld", __start_table[0] == 0, (long)address % 4096);
        }"#;
    assert_eq!(run(object, program)?, "tr 1 0");
    Ok(())
}

#[test]
fn sections_are_named_by_choice_or_after_their_symbols() -> Result {
    for separate in [false, true] {
        let mut settings = settings();
        (settings.function_sections, settings.data_sections) = (separate, separate);
        let mut ours = ObjectFile::new("sections", settings)?;
        define(&mut ours, Linkage::Export, &printer("usual", 'u'))?;
        let chosen = define(&mut ours, Linkage::Export, &printer("chosen", 'c'))?[0];
        ours.attributes(Func(chosen)).section = Some("mine.subsection".to_owned());
        for (name, tls, section) in [
            ("zeros", false, None),
            ("kept", false, Some(".bss.mine")),
            ("threads", true, Some(".tdata.mine")),
        ] {
            let id = ours.declare_data(name, Linkage::Export, true, tls)?;
            let mut data = DataDescription::new();
            data.define_zeroinit(8);
            ours.define_data(id, &data)?;
            ours.attributes(Data(id)).section = section.map(str::to_owned);
        }

        let bytes = ours.finish(None)?.bytes;
        let file = object::File::parse(&*bytes)?;
        let by_symbol = |usual, own| if separate { own } else { usual };
        for (symbol, expected, size_in_file) in [
            ("usual", by_symbol(".text", ".text.usual"), None),
            ("chosen", "mine.subsection", None),
            ("zeros", by_symbol(".bss", ".bss.zeros"), Some(0)),
            ("kept", ".bss.mine", Some(0)),
            ("threads", ".tdata.mine", Some(8)),
        ] {
            let index = file
                .symbol_by_name(symbol)
                .and_then(|it| it.section_index());
            let section = file.section_by_index(index.ok_or("it is not defined")?)?;
            assert_eq!(section.name()?, expected);
            let size = section.data()?.len();
            assert!(size_in_file.is_none_or(|expected| size == expected));
        }
        assert!(file.section_by_name(".relamine.subsection").is_some());
    }
    Ok(())
}

#[test]
fn backtraces_pass_through() -> Result {
    let clif = "
        function %relay() -> i32 {
            fn0 = %depth() -> i32
        block0:
            v0 = call fn0()
            return v0
        }";
    let mut object = ObjectFile::new("unwind", settings())?;
    define(&mut object, Linkage::Export, clif)?;
    let program = r#"
        #include <execinfo.h>
        #include <stdio.h>
        int relay(void);
        int depth(void) { void *frames[32]; return backtrace(frames, 32); }
        int main(void) { printf("%d", relay() - depth()); }"#;
    assert_eq!(run(object, program)?, "1");
    Ok(())
}

#[test]
fn a_local_symbol_must_be_defined_only_if_it_is_used() -> Result {
    for (linkage, is_used) in [(Linkage::Local, false), (Linkage::Export, true)] {
        let mut object = ObjectFile::new("local", settings())?;
        object.declare_function("ghost", Linkage::Local, &object.make_signature())?;
        let clif = "function %caller() {\nfn0 = %ghost()\nblock0:\ncall fn0()\nreturn\n}";
        define(&mut object, linkage, clif)?;
        match object.finish(None) {
            Err(Error::Undefined(name)) => assert!(is_used && name == "ghost"),
            other => assert!(!is_used && other.is_ok()),
        }
    }
    Ok(())
}
