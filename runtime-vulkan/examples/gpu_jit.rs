//! A JIT that runs `cells[i] = i * i` on a GPU, with no C, no linker and no file.

use forklift_codegen::cranelift_codegen::ir::types::I64;
use forklift_codegen::cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, SourceLoc};
use forklift_codegen::cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use forklift_codegen::cranelift_module::{FuncId, Module, default_libcall_names};
use forklift_codegen::jit::Runtime;
use forklift_codegen::jit::cranelift_jit::JITBuilder;
use forklift_codegen::object::{ObjectFile, Settings};
use forklift_codegen::offload::{Device, Entries, Launch, Map, MapKind, Section, vulkan};
use forklift_codegen::optimise::Passes;
use forklift_codegen::{
    Body, Distribute, Emitter, Error, FunctionState, Location, Lowering, OpenMp, Teams,
};
use target_lexicon::Triple;

type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const LENGTH: usize = 1000;
const KERNEL: &str = "squares";

/// The region. It is built twice: for the device, and for a host that has none.
fn squares(omp: &mut Emitter, region: &Body) -> Result<(), Error> {
    let league = omp.teams(Teams::new(), region.captures())?;
    omp.outline(league, |omp, body| {
        let [cells] = body.capture_array()?;
        let length = omp.builder().ins().iconst(I64, LENGTH as i64);
        let each = omp.begin_distribute(Distribute::new(length))?;
        let builder = omp.builder();
        let square = builder.ins().imul(each.index(), each.index());
        let offset = builder.ins().imul_imm_s(each.index(), 8);
        let cell = builder.ins().iadd(cells, offset);
        builder
            .ins()
            .store(MemFlagsData::trusted(), square, cell, 0);
        omp.end_loop(each)
    })
}

/// Defines a declared function, whose entry block is open when `build` is called.
fn define(
    openmp: &mut OpenMp,
    module: &mut dyn Module,
    id: FuncId,
    build: impl FnOnce(&mut Emitter) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut context, mut variables) = (module.make_context(), FunctionBuilderContext::new());
    context.func.signature = module
        .declarations()
        .get_function_decl(id)
        .signature
        .clone();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let mut state = FunctionState::default();
    build(&mut openmp.emitter(&mut state, &mut builder, module))?;
    state.finish()?;
    builder.finalize(module.target_config());
    module.define_function(id, &mut context)?;
    openmp.finish(module)
}

struct Language;

impl vulkan::Frontend for Language {
    fn describe(&self, _: SourceLoc) -> String {
        KERNEL.to_owned()
    }
}

fn device_image() -> Result<Vec<u8>> {
    let mut settings = Settings::new(Triple::host());
    settings.optimise = Some(Passes::default());
    let (mut object, mut openmp) = (
        ObjectFile::new(KERNEL, settings)?,
        OpenMp::new(Lowering::Gpu),
    );
    let kernel = openmp.kernel(&mut object, KERNEL, 1, &Location::default())?;
    define(&mut openmp, &mut object, kernel.id(), |omp| {
        let region = omp.enter(kernel)?;
        squares(omp, &region)?;
        omp.leave(region)
    })?;
    let unit = vulkan::compile(object, &Language)?.bytes();
    Ok(vulkan::link(Triple::host(), &[&unit])?)
}

fn main() -> Result {
    let mut builder = JITBuilder::new(default_libcall_names())?;
    builder.symbols(forklift_vulkan::symbols());
    let mut module = Runtime::load()?.module(builder)?;
    let mut entries = Entries::default();
    let kernel = entries.kernel(&mut module, KERNEL)?;
    let table = entries.define(&mut module)?.ok_or("there is no kernel")?;

    let mut signature = module.make_signature();
    signature.params.push(AbiParam::new(I64));
    let id = module.declare_anonymous_function(&signature)?;
    define(&mut OpenMp::default(), &mut module, id, |omp| {
        let builder = omp.builder();
        let entry = builder.current_block().expect("it is open");
        let cells = builder.block_params(entry)[0];
        let size = builder.ins().iconst(I64, 8 * LENGTH as i64);
        let maps = [Map::new(cells, Section::new(cells, size, MapKind::FROM)).parameter()];
        let on_host = omp.launch(Launch::new(Device::new()).kernel(kernel).teams(), &maps)?;
        omp.outline(on_host, squares)?;
        omp.builder().ins().return_(&[]);
        Ok(())
    })?;
    module.finalize_definitions()?;

    let (start, size) = module.get_finalized_data(table);
    let mut cells = [0; LENGTH];
    // SAFETY: the table is the emitter's, and the function stays within the array that it is given.
    unsafe {
        let table = std::slice::from_raw_parts(start, size);
        let _registered = forklift_vulkan::register(&device_image()?, table)?;
        let code = module.get_finalized_function(id);
        std::mem::transmute::<*const u8, extern "C" fn(&mut [usize; LENGTH])>(code)(&mut cells);
    }
    assert!(cells.into_iter().eq((0..LENGTH).map(|i| i * i)));
    match forklift_vulkan::device_names() {
        Ok(names) => println!("The squares are right. They come from {}.", names[0]),
        Err(_) => println!("The squares are right. They come from the host."),
    }
    Ok(())
}

#[test]
fn the_results_are_right() -> Result {
    main()
}
