//! Offloading from CLIF built by hand, run on libomptarget's x86-64 host plugin.
#![cfg(target_arch = "x86_64")]

use std::fs;
use std::path::Path;
use std::process::Command;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{DataDescription, FuncId, Linkage, Module};
use forklift_codegen::object::{ObjectFile, Settings};
use forklift_codegen::offload::{self, Device, Entries, Kernel, Launch, Map, MapKind, Section};
use forklift_codegen::{Body, Construct, Emitter, Error, FunctionState, Location, OpenMp};
use target_lexicon::Triple;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
type Emitted<T = ()> = std::result::Result<T, Error>;

const TO_FROM: MapKind = MapKind::TO.union(MapKind::FROM);
const MEMORY: MemFlagsData = MemFlagsData::trusted();
/// The program's data: it is written to standard output at the end.
const WORDS: [i64; 4] = [1, 2, 3, 4];

/// The folder and the path of each libomptarget that is installed. CI must have one.
fn runtimes() -> Vec<(String, String)> {
    let paths = |version| {
        let folder = format!("/usr/lib/llvm-{version}/lib");
        let library = format!("{folder}/libomptarget.so.{version}.1");
        Path::new(&library).exists().then_some((folder, library))
    };
    let found: Vec<_> = (19..=22).filter_map(paths).collect();
    if found.is_empty() {
        assert!(std::env::var_os("CI").is_none(), "libomptarget is missing");
        eprintln!("skipped: libomptarget is missing");
    }
    found
}

fn new_object() -> Result<ObjectFile> {
    let mut settings = Settings::new(Triple::host());
    settings.verify = true;
    Ok(ObjectFile::new("offload", settings)?)
}

fn define(
    object: &mut ObjectFile,
    openmp: &mut OpenMp,
    id: FuncId,
    build: impl FnOnce(&mut Emitter) -> Emitted,
) -> Emitted {
    let mut context = object.make_context();
    context.func.signature = object
        .declarations()
        .get_function_decl(id)
        .signature
        .clone();
    let (mut variables, mut state) = (FunctionBuilderContext::new(), FunctionState::default());
    let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    build(&mut openmp.emitter(&mut state, &mut builder, object))?;
    state.finish()?;
    builder.finalize(object.target_config());
    object.define_function(id, &mut context)?;
    openmp.finish(object)
}

/// The one region of these tests: multiplies the word at an address, which it may first load.
fn scale(omp: &mut Emitter, body: &Body, is_indirect: bool) -> Emitted {
    let [mut cell, factor] = body.capture_array()?;
    let builder = omp.builder();
    if is_indirect {
        cell = builder.ins().load(I64, MEMORY, cell, 0);
    }
    let old = builder.ins().load(I64, MEMORY, cell, 0);
    let new = builder.ins().imul(old, factor);
    builder.ins().store(MEMORY, new, cell, 0);
    Ok(())
}

struct Program {
    words: Value,
    kernel: Kernel,
    is_indirect: bool,
}

impl Program {
    fn word(&self, omp: &mut Emitter, index: i64) -> Value {
        omp.builder().ins().iadd_imm_s(self.words, 8 * index)
    }

    fn map(&self, omp: &mut Emitter, index: i64, kind: MapKind) -> Map {
        let (word, size) = (self.word(omp, index), number(omp, 8));
        Map::new(word, Section::new(word, size, kind))
    }

    fn scale(&self, omp: &mut Emitter, device: Device, cell: Map, factor: i64) -> Emitted {
        let maps = [cell.parameter(), Map::value(number(omp, factor))];
        let host_version = omp.launch(Launch::new(device).kernel(self.kernel), &maps)?;
        omp.outline(host_version, |omp, body| scale(omp, body, self.is_indirect))
    }
}

fn number(omp: &mut Emitter, value: i64) -> Value {
    omp.builder().ins().iconst(I64, value)
}

fn device_object(is_indirect: bool) -> Result<Vec<u8>> {
    let (mut object, mut openmp) = (new_object()?, OpenMp::default());
    let kernel = openmp.kernel(&mut object, "scale", 2, &Location::default())?;
    define(&mut object, &mut openmp, kernel.id(), |omp| {
        let body = omp.enter(kernel)?;
        scale(omp, &body, is_indirect)?;
        omp.leave(body)
    })?;
    offload::define_image_routines(&mut object)?;
    Ok(object.finish(None)?.bytes)
}

fn host_object(
    object: &mut ObjectFile,
    is_indirect: bool,
    main: impl FnOnce(&mut Emitter, &Program) -> Emitted,
) -> Emitted {
    let words = object.declare_anonymous_data(true, false)?;
    let mut description = DataDescription::new();
    description.define(WORDS.map(i64::to_le_bytes).concat().into());
    description.set_align(8);
    object.define_data(words, &description)?;
    let mut entries = Entries::default();
    let kernel = entries.kernel(object, "scale")?;
    entries.define(object)?;

    let mut signature = object.make_signature();
    signature.returns.push(AbiParam::new(I32));
    let id = object.declare_function("main", Linkage::Export, &signature)?;
    signature.params = vec![AbiParam::new(I64); 3];
    let write = object.declare_function("write", Linkage::Import, &signature)?;
    define(object, &mut OpenMp::default(), id, |omp| {
        let (builder, module) = omp.parts();
        let write = module.declare_func_in_func(write, builder.func);
        let words = module.declare_data_in_func(words, builder.func);
        let words = builder.ins().symbol_value(I64, words);
        let program = Program {
            words,
            kernel,
            is_indirect,
        };
        main(omp, &program)?;
        let arguments = [
            number(omp, 1),
            words,
            number(omp, size_of_val(&WORDS) as i64),
        ];
        omp.builder().ins().call(write, &arguments);
        let success = omp.builder().ins().iconst(I32, 0);
        omp.builder().ins().return_(&[success]);
        Ok(())
    })
}

/// Runs `main` on each runtime that is installed, and compares the words that it leaves.
fn check(
    is_indirect: bool,
    expected: [i64; 4],
    main: impl FnOnce(&mut Emitter, &Program) -> Emitted,
) -> Result {
    let folder = tempfile::tempdir()?;
    let cc = |arguments: &[&str]| -> Result {
        let status = Command::new("cc")
            .args(arguments)
            .current_dir(&folder)
            .status()?;
        assert!(status.success());
        Ok(())
    };
    fs::write(folder.path().join("device.o"), device_object(is_indirect)?)?;
    cc(&["-shared", "-Wl,-Bsymbolic", "device.o", "-o", "image"])?;
    let mut object = new_object()?;
    host_object(&mut object, is_indirect, main)?;
    let register = offload::register_image(&mut object, &fs::read(folder.path().join("image"))?)?;
    object.add_constructor(register, None);
    fs::write(folder.path().join("host.o"), object.finish(None)?.bytes)?;

    for (directory, runtime) in runtimes() {
        cc(&[
            "host.o",
            "-l:libomp.so.5",
            &runtime,
            "-Wl,--allow-shlib-undefined",
        ])?;
        let mut program = Command::new(folder.path().join("a.out"));
        let output = program.env("LD_LIBRARY_PATH", directory).output()?;
        assert!(output.status.success(), "{runtime}: {output:?}");
        let words = output.stdout.as_chunks().0.iter();
        let words: Vec<_> = words.map(|&bytes| i64::from_le_bytes(bytes)).collect();
        assert_eq!(words, expected, "{runtime}");
    }
    Ok(())
}

#[test]
fn a_result_comes_back_only_if_it_is_mapped_from_or_computed_on_the_host() -> Result {
    check(false, [10, 2, 30, 40], |omp, program| {
        let [never, host] = [0, -1].map(|it| number(omp, it));
        let launches = [
            (Device::new(), TO_FROM),
            (Device::new(), MapKind::TO),
            (Device::new().condition(never), MapKind::TO),
            (Device::new().number(host), MapKind::TO),
        ];
        (0..).zip(launches).try_for_each(|(index, (device, kind))| {
            let cell = program.map(omp, index, kind);
            program.scale(omp, device, cell, 10)
        })
    })
}

#[test]
fn mapped_data_moves_only_when_it_is_updated_or_unmapped() -> Result {
    check(false, [5, 50, 0, 4], |omp, program| {
        let device = Device::new();
        let held = [(0, MapKind::TO), (2, MapKind::FROM | MapKind::ZERO)];
        let held = held.map(|(index, kind)| program.map(omp, index, kind));
        let entered = [program.map(omp, 1, TO_FROM)];
        let region = omp.begin_data(device, &held)?;
        omp.enter_data(device, &entered)?;
        for round in 0..2 {
            for index in 0..2 {
                let cell = program.map(omp, index, TO_FROM);
                program.scale(omp, device, cell, 5)?;
            }
            if round == 0 {
                let first = program.map(omp, 0, MapKind::FROM);
                omp.update_data(device, &[first])?;
            }
        }
        omp.end_data(region)?;
        omp.exit_data(device, &entered)
    })
}

#[test]
fn a_mapper_takes_along_what_a_pointer_points_to() -> Result {
    check(true, [0, 2, 3, 28], |omp, program| {
        let mapper = omp.mapper(8)?;
        let id = mapper.id();
        omp.outline(mapper, |omp, body| {
            let ([pointer], size) = (body.capture_array()?, number(omp, 8));
            let cell = omp.builder().ins().load(I64, MEMORY, pointer, 0);
            omp.map_members(&[Map::new(cell, Section::new(cell, size, TO_FROM)).attach(pointer)])
        })?;
        let (pointer, cell, size) = (program.words, program.word(omp, 3), number(omp, 8));
        omp.builder().ins().store(MEMORY, cell, pointer, 0);
        let map = Map::new(pointer, Section::new(pointer, size, TO_FROM).mapper(id));
        program.scale(omp, Device::new(), map, 7)?;
        // The host's pointer must be as it was.
        let after = omp.builder().ins().load(I64, MEMORY, pointer, 0);
        let change = omp.builder().ins().isub(after, cell);
        omp.builder().ins().store(MEMORY, change, pointer, 0);
        Ok(())
    })
}

#[test]
fn misuse_is_a_typed_error() -> Result {
    let error = |main: fn(&mut Emitter, &Program) -> Emitted| -> Result<Error> {
        Ok(host_object(&mut new_object()?, false, main).unwrap_err())
    };
    let value_as_data = error(|omp, it| omp.enter_data(Device::new(), &[Map::value(it.words)]))?;
    assert!(matches!(
        value_as_data,
        Error::Clauses {
            construct: Construct::TargetData,
            ..
        }
    ));
    let outside_mapper = error(|omp, _| omp.map_members(&[]))?;
    assert!(matches!(
        outside_mapper,
        Error::Misplaced {
            construct: Construct::Mapper,
            ..
        }
    ));
    let unclosed = error(|omp, _| omp.begin_data(Device::new(), &[]).map(drop))?;
    assert!(matches!(
        unclosed,
        Error::Unclosed {
            construct: Construct::TargetData,
            ..
        }
    ));
    let narrow = error(|omp, program| {
        let value = omp.builder().ins().iconst(I32, 1);
        program.scale(omp, Device::new(), Map::value(value), 2)
    })?;
    assert!(matches!(
        narrow,
        Error::Operand {
            construct: Construct::Target,
            ..
        }
    ));
    Ok(())
}
