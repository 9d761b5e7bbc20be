//! Threads, listings and errors.

use std::num::NonZeroUsize;

use cranelift_module::Linkage;
use forklift_codegen::object::{Cpu, Error, ObjectFile, Settings};
use forklift_codegen::optimise::Passes;

use crate::{Result, define, settings};

const CALLER: &str = "
    function %caller() {
        fn0 = %callee()
    block0:
        call fn0()
        return
    }";

/// The object for enough functions, of very different sizes, to keep several threads busy.
fn large_object(settings: Settings) -> Result<Vec<u8>> {
    let mut object = ObjectFile::new("large", settings)?;
    for number in 0..60 {
        let steps = 1 + number * 37 % 200;
        let step = |at: usize| format!("v{} = imul v{at}, v0\n", at + 1);
        let body: String = (0..steps).map(step).collect();
        let head = format!("function %f{number}(i64) -> i64");
        let clif = format!("{head} {{\nblock0(v0: i64):\n{body}return v{steps}\n}}");
        define(&mut object, Linkage::Export, &clif)?;
    }
    Ok(object.finish(None)?.bytes)
}

fn failure(linkage: Linkage, clif: &str) -> Result<Error> {
    let mut object = ObjectFile::new("faulty", settings())?;
    define(&mut object, linkage, clif)?;
    Ok(object.finish(None).err().ok_or("it was accepted")?)
}

#[test]
fn bytes_do_not_depend_on_threads_or_tokens() -> Result {
    for optimise in [None, Some(Passes::default())] {
        let build = |threads, jobserver| {
            let mut settings = settings();
            settings.optimise = optimise;
            settings.threads = NonZeroUsize::new(threads);
            settings.jobserver = jobserver;
            large_object(settings)
        };
        let serial = build(1, None)?;
        assert!(build(5, None)? == serial);
        for tokens in [0, 2] {
            let jobserver = jobserver::Client::new(tokens)?;
            assert!(build(5, Some(jobserver.clone()))? == serial);
            assert_eq!(jobserver.available()?, tokens);
        }
    }
    Ok(())
}

#[test]
fn the_listing_names_symbols() -> Result {
    let mut settings = settings();
    settings.listing = true;
    let mut object = ObjectFile::new("listed", settings)?;
    define(&mut object, Linkage::Export, CALLER)?;
    let listing = object.finish(None)?.listing;
    assert!(listing.starts_with("function %caller()"), "{listing}");
    assert!(listing.contains("call fn0()  ; %callee\n"), "{listing}");
    Ok(())
}

#[test]
fn invalid_clif_is_reported_by_name() -> Result {
    let clif = "function %lacks_result() -> i32 {\nblock0:\nreturn\n}";
    let error = failure(Linkage::Export, clif)?;
    assert!(matches!(&error, Error::Verifier { name, .. } if name == "lacks_result"));
    assert!(error.function().is_some());
    Ok(())
}

#[test]
fn a_huge_frame_is_reported_by_name() -> Result {
    let clif = "function %huge() {\nss0 = explicit_slot 2000000000\nblock0:\nreturn\n}";
    let error = failure(Linkage::Export, clif)?;
    assert!(matches!(&error, Error::TooLarge { name, .. } if name == "huge"));
    Ok(())
}

#[test]
fn what_cranelift_cannot_compile_is_an_error() -> Result {
    let clif = "
        function %narrow(f128) -> f128 {
        block0(v0: f128):
            v1 = fadd v0, v0
            return v1
        }";
    let error = failure(Linkage::Export, clif)?;
    assert!(matches!(&error, Error::Compile { name, .. } if name == "narrow"));
    Ok(())
}

#[test]
fn a_second_definition_is_an_error() -> Result {
    let error = failure(Linkage::Export, &CALLER.repeat(2))?;
    assert_eq!(
        error.to_string(),
        "Duplicate definition of identifier: caller"
    );
    Ok(())
}

#[test]
fn processors_imply_their_older_extensions() -> Result {
    let mut settings = Settings::new("x86_64-unknown-linux-gnu".parse()?);
    settings.cpu = Cpu::Named("x86-64-v3".to_owned());
    let flags = settings.isa()?.isa_flags();
    let avx = flags.iter().find(|flag| flag.name == "has_avx");
    assert_eq!(avx.and_then(|flag| flag.as_bool()), Some(true));

    settings.cpu = Cpu::Named("z80".to_owned());
    assert!(matches!(settings.isa(), Err(Error::Cpu(_))));
    let foreign = Settings::new("x86_64-apple-darwin".parse()?);
    assert!(matches!(foreign.isa(), Err(Error::Target(_))));
    Ok(())
}
