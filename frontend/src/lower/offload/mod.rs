//! Device constructs, lowered onto the emitter.
//!
//! A unit that offloads is lowered twice. The host's lowering notes each target region that it
//! launches. The device's starts from those regions and from what `declare target` names, and
//! takes in whatever they refer to. Without a device, a region is a call of its host version, and
//! the data constructs do nothing.

mod data;
mod indirect;
mod maps;
mod resident;
mod target;

use std::hash::{DefaultHasher, Hash, Hasher};

use cranelift_module::{DataDescription, FuncId, FuncOrDataId, Module};
use forklift_codegen::object::ObjectFile;
use forklift_codegen::offload::{Entries, Kernel};
use forklift_codegen::{Error, Location};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::data::Cleanup;
use super::{FunctionLowerer, Input, UnitLowerer};
use crate::ast::directive::DirectiveId;
use crate::ast::directive::device::{Construct, DeviceType, MapperId};
use crate::ast::{Definition, FunctionId, Linkage, VarId};
use crate::debug::Records;
use crate::diagnostic::Diagnostics;
use crate::source::Loc;

type Result<T = ()> = std::result::Result<T, Error>;

/// The weak symbol by which a link knows that some object has OpenACC for a device.
pub const OPENACC_MARK: &str = "__forkcc_has_openacc";

/// Which lowering of a unit this is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Side {
    #[default]
    HostAlone,
    Host,
    Device,
}

#[derive(Default)]
pub(super) struct State {
    side: Side,
    /// Tells this unit's kernels and static variables from those of all others in the image.
    unit_tag: u64,
    entries: Entries,
    kernels: FxHashMap<DirectiveId, Kernel>,
    regions: Vec<Region>,
    mappers: FxHashMap<MapperId, FuncId>,
    /// The variables that device code uses without `declare target`, and that have been reported.
    strays: FxHashSet<VarId>,
}

/// A target region that the host launches.
pub struct Region {
    directive: DirectiveId,
    function: Option<FunctionId>,
    location: Location,
    kernel_name: String,
}

impl State {
    pub fn for_host(input: Input) -> Self {
        match input.options.offload_target {
            Some(_) => Self::new(Side::Host, input),
            None => Self::default(),
        }
    }

    /// A program may hold one file compiled in several ways, but those define different symbols.
    fn new(side: Side, input: Input) -> Self {
        let unit = input.unit;
        let functions = unit.functions.iter().map(|(_, it)| it);
        let functions = functions.filter(|it| it.linkage == Linkage::External && it.body.is_some());
        let variables = unit.variables.iter().map(|(_, it)| it);
        let variables = variables
            .filter(|it| it.linkage == Linkage::External && it.definition != Definition::Elsewhere);
        let mut hasher = DefaultHasher::new();
        let file = input.sources.main_file();
        (input.options.preprocessor.prefix_map.apply(file)).hash(&mut hasher);
        for name in (functions.map(|it| it.name)).chain(variables.filter_map(|it| it.name)) {
            input.names.bytes(name).hash(&mut hasher);
        }
        Self {
            side,
            unit_tag: hasher.finish(),
            ..Self::default()
        }
    }

    pub fn on_device(&self) -> bool {
        self.side == Side::Device
    }

    /// Whether constructs go to libomptarget. Those that a device meets run where they are.
    fn offloads(&self) -> bool {
        self.side == Side::Host
    }
}

/// Lowers for the device the `regions` of the host's lowering, and all that is declared for it.
pub fn lower_for_device<'u>(
    input: Input<'u>,
    regions: &[Region],
    object: &'u mut ObjectFile,
    diagnostics: &'u mut Diagnostics,
) -> Records {
    let state = State::new(Side::Device, input);
    let mut lowerer = UnitLowerer::new(input, state, object, diagnostics);
    lowerer.define_residents();
    lowerer.define_indirect_functions();
    for (id, function) in input.unit.functions.iter() {
        let device_type = input.unit.directives.offload.functions.get(&id);
        if device_type.is_some_and(|&it| it != DeviceType::Host)
            && function.linkage == Linkage::External
        {
            lowerer.function_id(id);
        }
    }
    for region in regions {
        lowerer.define_kernel(region);
    }
    lowerer.finish()
}

impl UnitLowerer<'_> {
    pub(super) fn is_on_gpu(&self) -> bool {
        self.offload.on_device() && self.options.offloads_to_vulkan
    }

    /// Ends the host's lowering.
    pub(super) fn finish_offload(&mut self) -> Vec<Region> {
        if self.offload.offloads() {
            self.define_residents();
            self.define_indirect_functions();
            self.lower_pending();
            if self.options.openacc {
                let marked = self.define_openacc_mark();
                self.report(Loc::NONE, marked);
            }
            let mut entries = std::mem::take(&mut self.offload.entries);
            entries.require(self.unit.directives.offload.requirements);
            let table = entries.define(self.object);
            if let Some(table) = self.report(Loc::NONE, table).flatten() {
                self.object.attributes(FuncOrDataId::Data(table)).keep = true;
            }
        }
        std::mem::take(&mut self.offload.regions)
    }

    fn define_openacc_mark(&mut self) -> Result {
        let linkage = cranelift_module::Linkage::Preemptible;
        let mark = (self.object).declare_data(OPENACC_MARK, linkage, false, false)?;
        let mut description = DataDescription::new();
        description.define_zeroinit(1);
        Ok(self.object.define_data(mark, &description)?)
    }
}

impl FunctionLowerer<'_, '_> {
    pub(super) fn device_construct(&mut self, id: DirectiveId, construct: &Construct) -> Result {
        match construct {
            Construct::Target(target) => self.scoped(|this| this.target(id, target)),
            Construct::Data(clauses, body) => self.scoped(|this| {
                this.begin_data_region(id, clauses)?;
                this.statement(*body);
                Ok(())
            }),
            Construct::Declare(clauses) => self.begin_data_region(id, clauses),
            Construct::Enter(clauses) => self.move_data(clauses, data::Motion::Enter),
            Construct::Exit(clauses) => self.move_data(clauses, data::Motion::Exit),
            Construct::Update(clauses) => self.move_data(clauses, data::Motion::Update),
        }
    }

    /// Refuses a direct call of a function whose `device_type` excludes this side.
    pub(super) fn check_device_type(&mut self, callee: FunctionId) {
        let stated = self.unit.directives.offload.functions.get(&callee);
        if self.parent.offload.on_device() && stated == Some(&DeviceType::Host) {
            let name = self.parent.names.name(self.unit[callee].name);
            self.error(format!(
                "'{name}' has 'device_type(host)', so a device cannot call it"
            ));
        }
    }
}
