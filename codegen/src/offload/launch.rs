//! `target`: maps data, runs a kernel, and falls back on the host version.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_abi::offload::{self as abi, KernelArguments, MapType};

use super::body::Shape;
use super::rows::{define_string, passed_row};
use super::{Device, Kernel, Map, MapKind};
use crate::emit::{WORD, clauses};
use crate::error::Result;
use crate::{Construct, Emitter, Outlined};

/// The clauses of a launch.
///
/// The numbers of teams, threads and iterations let a device size itself. They bind nothing: the
/// region's own `teams` does that.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    device: Device,
    kernel: Option<Kernel>,
    has_teams: bool,
    num_teams: Option<Value>,
    thread_limit: Option<Value>,
    trip_count: Option<Value>,
}

impl Launch {
    /// A launch that runs the host version, until it is given a kernel.
    pub fn new(device: Device) -> Self {
        Self {
            device,
            kernel: None,
            has_teams: false,
            num_teams: None,
            thread_limit: None,
            trip_count: None,
        }
    }

    clauses! {
        /// The region's version in the device image.
        kernel(kernel: Kernel) => kernel = Some(kernel);
        /// The region is a `teams` construct.
        teams() => has_teams = true;
        /// The most teams that it asks for.
        num_teams(count: Value) => num_teams = Some(count);
        /// The most threads in each team.
        thread_limit(limit: Value) => thread_limit = Some(limit);
        /// The iterations of the loop that the teams share.
        trip_count(count: Value) => trip_count = Some(count);
    }
}

impl Emitter<'_, '_> {
    /// Runs a target region and waits for it. For `nowait` and `depend`, launch it from a
    /// [`task`](Self::task).
    ///
    /// It returns the host version, which runs if no device does. Its captures are the bases of the
    /// maps that are parameters. Under `OMP_TARGET_OFFLOAD=mandatory`, a launch that fails stops
    /// the program instead. See [the module](crate::offload) for an example.
    pub fn launch(&mut self, launch: Launch, maps: &[Map]) -> Result<Outlined> {
        self.admit(Construct::Target)?;
        self.expect_condition(launch.device.condition)?;
        self.expect_maps(maps)?;
        let is_zeroed = maps.iter().any(|map| map.has_kind(MapKind::ZERO));
        self.forbid(is_zeroed, "a map that zeroes: put a data region around it")?;

        let parameters = maps.iter().filter(|map| map.is_parameter);
        let arguments: Vec<Value> = parameters.map(|map| map.base).collect();
        let version = self.declare_offload_body(arguments.len(), Shape::HostVersion)?;
        let fall_back = |this: &mut Self| {
            this.call_function(version.id(), &arguments);
            Ok(())
        };
        let Some(kernel) = launch.kernel else {
            return fall_back(self).map(|()| version);
        };

        let not_tried = self.ins().iconst(I32, 1);
        let status = self.variable(I32, not_tried);
        self.on_device(launch.device, |this, device| {
            let result = this.run_kernel(launch, kernel, device, maps)?;
            this.builder.def_var(status, result);
            Ok(())
        })?;
        let status = self.builder.use_var(status);
        self.if_then(status, fall_back)?;
        Ok(version)
    }

    fn run_kernel(
        &mut self,
        launch: Launch,
        kernel: Kernel,
        device: Value,
        maps: &[Map],
    ) -> Result<Value> {
        self.expect_data(kernel.0, "kernel")?;
        let mut rows = Vec::new();
        for map in maps {
            self.add_rows(map, MapType::PARAMETER, &mut rows)?;
        }
        // Nothing else tells a kernel which device it is on.
        let (size, literal) = (
            self.word(WORD as i64),
            MapType::LITERAL | MapType::PARAMETER,
        );
        let mut number = passed_row(device, size, literal | MapType::IMPLICIT);
        number.name = Some(define_string(self.module, ";device number;;0;0;;")?);
        rows.push(number);
        let table = self.fill_table(&abi::KERNEL, &rows, device)?;

        // To the runtime, -1 teams is a region without `teams`, and 0 is its own choice.
        let unstated = self
            .ins()
            .iconst(I32, if launch.has_teams { 0 } else { -1 });
        let teams = self.clause(launch.num_teams, I32, "number of teams")?;
        let teams = teams.unwrap_or(unstated);
        let threads = self.clause(launch.thread_limit, I32, "thread limit")?;
        let trip_count = self.clause(launch.trip_count, I64, "trip count")?;
        let trip_count = trip_count.map(|count| self.at_least(count, 0));

        let arguments = self.slot(size_of::<KernelArguments>(), WORD);
        for offset in (0..size_of::<KernelArguments>()).step_by(WORD) {
            self.store_constant(I64, 0, arguments, offset);
        }
        let version = self.ins().iconst(I32, i64::from(KernelArguments::VERSION));
        let count = self.ins().iconst(I32, rows.len() as i64);
        for (value, offset) in [
            (Some(version), offset_of!(KernelArguments, version)),
            (Some(count), offset_of!(KernelArguments, count)),
            (trip_count, offset_of!(KernelArguments, trip_count)),
            (Some(teams), offset_of!(KernelArguments, teams)),
            (threads, offset_of!(KernelArguments, threads)),
        ] {
            if let Some(value) = value {
                self.store(value, arguments, offset);
            }
        }
        for (index, column) in self.columns(table, 0).into_iter().enumerate() {
            let offset = offset_of!(KernelArguments, columns) + index * WORD;
            self.store(column, arguments, offset);
        }
        self.ask(
            &abi::KERNEL,
            &[&device, &teams, &threads, &kernel.0, &arguments],
        )
    }
}
