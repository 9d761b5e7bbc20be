//! Compiles CLIF with and without the optimiser, and compares what the two do.

use std::collections::HashMap;
use std::mem;

use cranelift_codegen::ir::{Function, Opcode, TrapCode};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, default_libcall_names};
use forklift_optimise::{Callee, Definition, Hints, SymbolHints};
use forklift_optimise::{Leaf, Linker, Optimiser, Pass, Passes, Remark};

use crate::Result;
use crate::machine::{Code, MEMORY, Memory};

/// The signature of `u0:0`, the function that is run.
pub const MAIN: &str = "function u0:0(i64, i64, i64) -> i64 system_v";

/// `u0:0`, then `u0:3` and so on. Any may call `u0:1`, an identity on `i64` that the optimiser
/// cannot see, and `u0:2`, the C library's `sqrt`.
#[derive(Clone)]
pub struct Program {
    pub functions: Vec<(Function, Hints)>,
}

pub struct Compiled {
    code: Code,
    traps: HashMap<usize, TrapCode>,
    pub function: Function,
    pub remarks: Vec<Remark>,
}

/// Where the two arrays start in memory, and the length.
pub type Input = ([usize; 2], i64);

extern "C" fn opaque(value: i64) -> i64 {
    value
}

extern "C" fn sqrt(value: f64) -> f64 {
    value.sqrt()
}

impl Program {
    pub fn parse(text: &str) -> Result<Self> {
        let functions = cranelift_reader::parse_functions(text)?.into_iter();
        let functions = functions.map(|function| (function, Hints::default()));
        Ok(Self {
            functions: functions.collect(),
        })
    }

    pub fn with_body(body: &str, hints: Hints) -> Result<Self> {
        let mut program = Self::parse(&format!("{MAIN} {{{body}}}"))?;
        program.functions[0].1 = hints;
        Ok(program)
    }

    pub fn declare(&self) -> Result<(JITModule, Vec<Definition>)> {
        let flags = [("preserve_frame_pointers", "true")];
        let mut builder = JITBuilder::with_flags(&flags, default_libcall_names())?;
        builder.symbol("opaque", opaque as *const u8);
        builder.symbol("root", sqrt as *const u8);
        let mut module = JITModule::new(builder);
        let mut definitions = Vec::new();
        for (function, hints) in self.functions.iter().cloned() {
            let id = module.declare_anonymous_function(&function.signature)?;
            definitions.push(Definition::new(id, function, hints));
            if definitions.len() == 1 {
                for name in ["opaque", "root"] {
                    module.declare_function(name, Linkage::Import, &module.make_signature())?;
                }
            }
        }
        Ok((module, definitions))
    }

    pub fn optimiser(passes: Passes) -> Optimiser {
        let mut symbols = SymbolHints::default();
        symbols.callee(FuncId::from_u32(2), Callee::Sqrt);
        symbols.library_function(FuncId::from_u32(2), "sqrt");
        Optimiser::new(passes, symbols)
    }

    pub fn compile(&self, passes: Option<Passes>) -> Result<Compiled> {
        let (mut module, mut definitions) = self.declare()?;
        let mut remarks = Vec::new();
        if let Some(mut optimiser) = passes.map(Self::optimiser) {
            optimiser.optimise_module(&mut definitions, module.declarations(), module.isa());
            let mut linker = Linker::default();
            for definition in &mut definitions {
                let (said, leaves) = optimiser.optimise_with_leaves(definition, module.isa());
                remarks.extend(said);
                let linked = linker.declare(&mut module, definition.id, &leaves)?;
                linked.rename(&mut definition.function);
                for (&id, leaf) in linked.leaves().iter().zip(&leaves) {
                    module.define_function_bytes(id, Leaf::ALIGNMENT, leaf.code(), &[])?;
                }
            }
        }
        let mut sites = Vec::new();
        for Definition { id, function, .. } in &definitions {
            let mut context = module.make_context();
            context.func = function.clone();
            (module.define_function(*id, &mut context))
                .map_err(|error| format!("{error:?}\n{function}"))?;
            let code = context.compiled_code().ok_or("no code")?;
            sites.extend((code.buffer.traps().iter()).map(|trap| (*id, trap.offset, trap.code)));
        }
        module.finalize_definitions()?;
        let address = |id| module.get_finalized_function(id);
        let located = |(id, offset, code)| (address(id) as usize + offset as usize, code);
        Ok(Compiled {
            // SAFETY: it has this signature, and dropping a module does not free its code.
            code: unsafe { mem::transmute::<*const u8, Code>(address(definitions[0].id)) },
            traps: sites.into_iter().map(located).collect(),
            function: definitions.remove(0).function,
            remarks,
        })
    }

    /// Checks that `passes` change neither the result, nor the trap, nor what is left in memory.
    pub fn check(
        &self,
        passes: Passes,
        inputs: impl IntoIterator<Item = Input>,
    ) -> Result<Compiled> {
        let (plain, optimised) = (self.compile(None)?, self.compile(Some(passes))?);
        let mut contents = vec![0; MEMORY];
        // Small numbers with many zeros, and no NaN, whose payload may differ.
        let mut rng = fastrand::Rng::with_seed(1);
        for word in contents.chunks_mut(4) {
            word[0] = if rng.u8(..4) == 0 { 0 } else { rng.u8(..) };
        }
        let mut memories = [Memory::new(), Memory::new()];
        for input in inputs {
            let [before, after] = &mut memories;
            before.bytes().copy_from_slice(&contents);
            after.bytes().copy_from_slice(&contents);
            let (expected, actual) = (plain.run(before, input), optimised.run(after, input));
            if expected != actual || before.bytes() != after.bytes() {
                let (input, output) = (format!("{input:?}"), &optimised.function);
                return Err(
                    format!("on {input}: {actual:?} for {expected:?}, from\n{output}").into(),
                );
            }
        }
        Ok(optimised)
    }
}

impl Compiled {
    /// Gives the result, or else the trap's code if the trap table has it.
    pub fn run(
        &self,
        memory: &mut Memory,
        (arrays, length): Input,
    ) -> std::result::Result<i64, Option<TrapCode>> {
        let outcome = memory.run(self.code, arrays, length);
        outcome.map_err(|address| self.traps.get(&address).copied())
    }

    /// What `pass` said when it changed a loop.
    pub fn applied(&self, pass: Pass) -> String {
        let applied = |remark: &&Remark| remark.applied && remark.pass == pass;
        let remark = self.remarks.iter().find(applied);
        remark.map(Remark::to_string).unwrap_or_default()
    }

    pub fn has(&self, opcode: Opcode) -> bool {
        let (dfg, layout) = (&self.function.dfg, &self.function.layout);
        let mut insts = layout.blocks().flat_map(|block| layout.block_insts(block));
        insts.any(|inst| dfg.insts[inst].opcode() == opcode)
    }
}

/// Lengths around those of vectors, with the second array at each of `gaps` after the first.
pub fn apart(gaps: &[usize]) -> impl Iterator<Item = Input> {
    let lengths = (0..20).chain([31, 32, 33, 47, 64, 69]);
    lengths.flat_map(|length| gaps.iter().map(move |gap| ([4000, 4000 + gap], length)))
}

/// Arrays that run into the guard page at different iterations, or into each other.
pub fn at_the_end() -> impl Iterator<Item = Input> {
    let pairs = [
        [0, 9000],
        [8, 9000],
        [203, 9000],
        [9000, 0],
        [9000, 136],
        [320, 168],
        [96, 104],
    ];
    let from_end = pairs.map(|pair| pair.map(|room| MEMORY - room));
    (from_end.into_iter()).flat_map(|arrays| [0, 1, 12, 70, 700].map(|length| (arrays, length)))
}
