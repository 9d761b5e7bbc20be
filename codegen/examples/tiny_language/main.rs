//! A compiler for a small Lisp-like language that is parallel through OpenMP, and knows no C.
//!
//! Its values are integers and counted references to arrays. `demo.tiny` shows every form:
//!
//! | Form | Meaning | OpenMP |
//! |---|---|---|
//! | `(each i n ...)` | A parallel loop | `parallel for` |
//! | `(fold x f i n ...)` | The same, with an `x` for each thread that `f` merges | `reduction` |
//! | `(wave i n j m ...)` | A grid whose cells follow those above and to the left | doacross |
//! | `(pairs i j n ...)` | A triangle: every `j` below every `i` below `n` | `collapse(2)` |
//! | `(tiles s i n j m ...)` | A grid that is shared out in squares of side `s` | `tile` |
//! | `(team ...)` | A block whose tasks run on all threads | `parallel`, `single` |
//! | `(spawn (reads x) (writes y) ...)`, `(sync)` | A task, and a wait | `task`, `taskwait` |

mod compile;
mod library;
mod nests;
mod parallel;
mod syntax;

use forklift_codegen::cranelift_module::default_libcall_names;
use forklift_codegen::jit::{Runtime, cranelift_jit::JITBuilder};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result {
    let program = syntax::parse(include_str!("demo.tiny"))?;
    let mut builder = JITBuilder::new(default_libcall_names())?;
    builder.symbols(library::ROUTINES.map(|routine| (routine.symbol(), routine.address)));
    let mut module = Runtime::load()?.module(builder)?;

    let id = compile::program(&mut module, &program)?;
    module.finalize_definitions()?;
    let code = module.get_finalized_function(id);
    // SAFETY: a program takes and returns nothing.
    unsafe { std::mem::transmute::<*const u8, extern "C" fn()>(code)() };

    assert_eq!(library::printed(), [998_001, 6, 42, 8, 184_756, 45, 2450]);
    assert_eq!(library::live_arrays(), 0, "every array is destroyed");
    Ok(())
}

#[test]
fn the_demo_prints_its_results_and_leaks_nothing() -> Result {
    main()
}
