//! Storage from OpenMP's allocators, for the `allocate` clause and directive.

use cranelift_codegen::ir::Value;

use super::Result;
use super::outline::carry;
use crate::ast::VarId;
use crate::ast::directive::Allocation;
use crate::lower::{Address, FunctionLowerer, Place, scope};

/// Storage to give back on every way out of a scope.
#[derive(Clone)]
pub(in crate::lower) struct Cleanup(Address);

/// An [`Allocation`] whose allocator has been evaluated.
#[derive(Clone, Copy)]
pub(super) struct Allocator {
    handle: Value,
    align: u64,
}

carry!(Allocator: handle);

impl FunctionLowerer<'_, '_> {
    pub(super) fn allocator(&mut self, var: VarId, allocation: Allocation) -> Allocator {
        let handle = self.scalar_clause(allocation.allocator);
        Allocator {
            handle: handle.unwrap_or_else(|| self.word(0)),
            align: self.unit.align_of(var).max(allocation.align.unwrap_or(1)),
        }
    }

    /// Storage that lasts until the current scope closes.
    pub(super) fn allocate(&mut self, allocator: Allocator, size: Value) -> Result<Address> {
        let pointer = (self.omp()).allocate(size, allocator.align, allocator.handle)?;
        let address = self.lasting_address(pointer);
        self.push_cleanup(scope::Cleanup::Directive(Cleanup(address)));
        Ok(address)
    }

    pub(super) fn allocate_variable(&mut self, allocator: Allocator, var: VarId) -> Result<Place> {
        let ty = self.unit[var].ty;
        let size = self.size_of(ty);
        Ok(Place::in_memory(self.allocate(allocator, size)?, ty))
    }

    /// The storage of a local that is being declared, if an `allocate` directive provides it.
    pub(in crate::lower) fn allocated_local(&mut self, var: VarId) -> Result<Option<Place>> {
        let Some(&allocation) = self.unit.directives.allocated.get(&var) else {
            return Ok(None);
        };
        let allocator = self.allocator(var, allocation);
        self.allocate_variable(allocator, var).map(Some)
    }

    pub(in crate::lower) fn directive_cleanup(&mut self, cleanup: Cleanup) -> Result {
        let pointer = self.pointer(cleanup.0);
        self.omp().deallocate(pointer)
    }
}
