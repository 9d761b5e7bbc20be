//! The start and end of a target region's function, on the host and on a device.
//!
//! A region begins as a new initial task, in no team. But the host version, and a kernel on the
//! host plugin, run on the thread that met the construct. If that thread is in a parallel region,
//! the function puts itself in a team of one, from which it may fork again.

use cranelift_codegen::ir::types::{I8, I32};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Value};
use cranelift_frontend::Variable;
use cranelift_module::{Linkage, Module};
use forklift_abi::entry;
use forklift_abi::offload::host;

use super::Hook;
use super::image::declare_device_number;
use super::mapper::MapperState;
use crate::emit::POINTER;
use crate::error::Result;
use crate::{Construct, Emitter, Location, OpenMp, Outlined};

/// How a function receives what it was given.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    HostVersion,
    /// A pointer to ignore comes first, and the device's number last.
    Kernel,
    /// For elements of this size.
    Mapper(usize),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum BodyState {
    /// Whether the function has put itself in a team of one.
    Region(Variable),
    Mapper(MapperState),
}

impl OpenMp {
    /// Declares, in a device's module, the kernel that [`Entries::kernel`](super::Entries::kernel)
    /// named on the host. Build it between [`Emitter::enter`] and [`Emitter::leave`]; it captures
    /// one `i64` for each of the launch's `parameters`.
    pub fn kernel(
        &mut self,
        module: &mut dyn Module,
        name: &str,
        parameters: usize,
        location: &Location,
    ) -> Result<Outlined> {
        let mut signature = module.make_signature();
        signature.params = vec![AbiParam::new(POINTER); parameters + 2];
        let id = module.declare_function(name, Linkage::Export, &signature)?;
        Ok(self.expect_kernel(id, signature, location))
    }
}

impl Emitter<'_, '_> {
    /// Limits the threads of every team that the rest of a target region starts: `thread_limit` on
    /// `target`. It needs libomp 19.
    pub fn limit_threads(&mut self, limit: Value) -> Result<()> {
        self.admit(Construct::Target)?;
        let Some(BodyState::Region(is_isolated)) = self.offload_body() else {
            return Err(self.misplaced("the body of a target region"));
        };
        let limit = self.integer(limit, I32, "thread limit")?;
        if self.is_on_gpu() {
            return Hook::Limit.call(self, &[limit]);
        }
        if self.is_alone() {
            return Ok(());
        }
        // The team of one also keeps the limit from outlasting the region.
        let is_already = self.builder.use_var(is_isolated);
        self.if_else(is_already, |_| Ok(()), |this| this.isolate(is_isolated))?;
        self.invoke(&host::SET_THREAD_LIMIT, &[&limit])
    }

    /// Returns the captures.
    pub(crate) fn enter_offload(
        &mut self,
        shape: Shape,
        parameters: &[Value],
    ) -> Result<(Vec<Value>, BodyState)> {
        let captures = match (shape, parameters) {
            (Shape::Mapper(stride), _) => return self.enter_mapper(stride, parameters),
            (Shape::Kernel, [_, captures @ .., _]) if self.is_on_gpu() => {
                Hook::Begin.call(self, &[])?;
                captures
            }
            (Shape::Kernel, [_, captures @ .., number]) => {
                let variable = declare_device_number(self.module, Linkage::Import)?;
                let (address, number) = (
                    self.data_address(variable),
                    self.ins().ireduce(I32, *number),
                );
                self.store(number, address, 0);
                captures
            }
            _ => parameters,
        };
        let no = self.ins().iconst(I8, 0);
        let is_isolated = self.variable(I8, no);
        if self.has_libomp() {
            let is_in_team = self.ask(&host::GET_LEVEL, &[])?;
            self.if_then(is_in_team, |this| this.isolate(is_isolated))?;
        }
        Ok((captures.to_vec(), BodyState::Region(is_isolated)))
    }

    pub(crate) fn leave_offload(&mut self, state: BodyState) -> Result<()> {
        match state {
            BodyState::Region(_) if !self.has_libomp() => Ok(()),
            BodyState::Region(is_isolated) => {
                let is_isolated = self.builder.use_var(is_isolated);
                self.if_then(is_isolated, |this| {
                    this.invoke(&entry::END_SERIALIZED_PARALLEL, &[])
                })
            }
            BodyState::Mapper(mapper) => {
                self.close_counted(mapper.elements);
                Ok(())
            }
        }
    }

    fn isolate(&mut self, is_isolated: Variable) -> Result<()> {
        self.invoke(&entry::SERIALIZED_PARALLEL, &[])?;
        let active = self.ask(&host::GET_ACTIVE_LEVEL, &[])?;
        let allowed = self.ask(&host::GET_MAX_ACTIVE_LEVELS, &[])?;
        let one_more = self.ins().iadd_imm_s(active, 1);
        let allowed = self.ins().smax(allowed, one_more);
        self.invoke(&host::SET_MAX_ACTIVE_LEVELS, &[&allowed])?;
        let yes = self.ins().iconst(I8, 1);
        self.builder.def_var(is_isolated, yes);
        Ok(())
    }
}
