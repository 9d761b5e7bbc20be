//! From a source to what the runtime loads: each kernel's SPIR-V, and the data that they use.

use cranelift_codegen::ir::SourceLoc;
use cranelift_module::{DataId, FuncId, FuncOrDataId, Linkage, Module};
use forklift_abi::vulkan::{self as abi, Unit};
use forklift_spirv::{Program, function_address};
use rustc_hash::{FxHashMap, FxHashSet};

use super::library::{self, Shared};
use super::plan::Plan;
use super::source::Source;
use super::survey::Survey;
use super::{Error, Place, Refusal};
use crate::offload::Hook;

pub type Describe<'a> = &'a dyn Fn(SourceLoc) -> String;

/// Returns a unit with the kernels that could be made, why the others could not, and whether any
/// calls through a pointer.
pub fn build(source: &mut Source, describe: Describe) -> Result<(Unit, Vec<Refusal>, bool), Error> {
    let kernels = source.callers(Hook::Begin);
    let bodies: FxHashSet<_> = source
        .callers(Hook::Join)
        .into_iter()
        .map(|it| it.0)
        .collect();
    let shared = library::prepare(source)?;
    let mut builder = Builder {
        source,
        describe,
        shared,
        bodies,
        indices: FxHashMap::default(),
        listed: Vec::new(),
    };
    let (mut unit, mut refusals, mut calls_pointers) = (Unit::default(), Vec::new(), false);
    for (id, location) in kernels {
        let survey = Survey::of(builder.source, id, &builder.bodies);
        calls_pointers |= survey.calls_pointers;
        match builder.kernel(id, location, &survey)? {
            Ok(kernel) => unit.kernels.push(kernel),
            Err(refusal) => refusals.push(refusal),
        }
    }
    unit.data = builder.data();
    Ok((unit, refusals, calls_pointers))
}

struct Builder<'a> {
    source: &'a mut Source,
    describe: Describe<'a>,
    shared: Shared,
    /// The bodies of `parallel` constructs.
    bodies: FxHashSet<FuncId>,
    /// The data that the unit must list, and each one's place in that list.
    listed: Vec<DataId>,
    indices: FxHashMap<DataId, u32>,
}

impl Builder<'_> {
    fn kernel(
        &mut self,
        id: FuncId,
        location: SourceLoc,
        survey: &Survey,
    ) -> Result<Result<abi::Kernel, Refusal>, Error> {
        let (plan, own) = (Plan::new(survey), self.source.definitions.len());
        for &import in &survey.imports {
            let routine = library::define(self.source, &self.shared, plan, import)?;
            self.source.definitions.extend(routine);
        }
        let source = &*self.source;
        let mut program = Program::new(source.module.declarations(), &source.definitions);
        program.symbol_hints(source.symbol_hints.clone());
        self.shared.describe_to(&mut program);
        self.bodies
            .iter()
            .for_each(|&body| program.team_function(body));
        (source.addressed_functions().into_iter()).for_each(|it| program.address_taken(it));
        let translated = program.translate(id, plan.start);
        self.source.definitions.truncate(own);
        let shader = match translated {
            Ok(shader) => shader,
            Err(refusal) => return Ok(Err(self.explain(refusal, location))),
        };

        let mut kernel = abi::Kernel::default();
        kernel.name = self.source.name(id).to_owned();
        kernel.location = (self.describe)(location);
        kernel.features = shader.features.iter().map(|it| it.name().into()).collect();
        kernel.buffer_size = shader.buffer_size;
        let arguments = shader.arguments.iter().zip(0..);
        kernel.arguments = arguments
            .filter_map(|(&at, index)| Some((at?, index)))
            .collect();
        kernel.addresses = shader
            .data
            .iter()
            .map(|&(data, at)| (at, self.index(data)))
            .collect();
        kernel.scratch_per_invocation = shader.scratch_per_invocation;
        kernel.scratch_per_group = shader.scratch_per_group;
        (kernel.grid, kernel.group_size) = (plan.grid, plan.group_size);
        let site = |&site: &SourceLoc| if site.is_default() { location } else { site };
        kernel.sites = shader
            .fault_sites
            .iter()
            .map(site)
            .map(self.describe)
            .collect();
        kernel.words = shader.words;
        Ok(Ok(kernel))
    }

    fn explain(&self, refusal: forklift_spirv::Refusal, region: SourceLoc) -> Refusal {
        let place = |location: SourceLoc| {
            let location = if location.is_default() {
                region
            } else {
                location
            };
            Place {
                location,
                text: (self.describe)(location),
            }
        };
        // The names that the emitter makes up have a dot.
        let calls = refusal.calls.iter().rev().filter_map(|call| {
            let name = self.source.name(call.callee).split('#').next()?;
            (!name.is_empty() && !name.contains('.')).then(|| (name.into(), place(call.location)))
        });
        Refusal {
            calls: calls.collect(),
            place: place(refusal.location),
            region: place(region),
            reason: refusal.reason,
        }
    }

    fn index(&mut self, data: DataId) -> u32 {
        *self.indices.entry(data).or_insert_with(|| {
            self.listed.push(data);
            self.listed.len() as u32 - 1
        })
    }

    /// What the kernels use, what the host or another unit may, and all that this points to.
    fn data(&mut self) -> Vec<abi::Data> {
        let declared = self.source.module.declarations().get_data_objects();
        let visible = declared
            .filter(|(_, it)| it.linkage != Linkage::Local)
            .map(|it| it.0);
        for id in visible
            .filter(|it| self.source.data.contains_key(it))
            .collect::<Vec<_>>()
        {
            self.index(id);
        }
        let mut list = Vec::new();
        while let Some(&id) = self.listed.get(list.len()) {
            let declaration = self.source.module.declarations().get_data_decl(id);
            let mut data = abi::Data::default();
            if declaration.linkage != Linkage::Local {
                data.name = declaration.name.clone().unwrap_or_default();
            }
            let variable = self.source.data.get(&id).cloned();
            data.is_import = variable.is_none();
            let mut variable = variable.unwrap_or_default();
            for (offset, target) in std::mem::take(&mut variable.addresses) {
                match target {
                    FuncOrDataId::Func(id) => variable.put(offset, function_address(id)),
                    FuncOrDataId::Data(id) => data.addresses.push((offset, self.index(id))),
                }
            }
            (data.size, data.align) = (variable.size, variable.align);
            (data.is_weak, data.bytes) = (variable.is_weak, variable.bytes);
            list.push(data);
        }
        list
    }
}
