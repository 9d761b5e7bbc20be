//! The directives that say something about declarations, or about the whole unit.

mod simd;

use super::syntax::{Argument, Header, Named, find_argument};
use super::{ClauseName, DirectiveName};
use crate::ast::directive::Allocation;
use crate::ast::{FunctionId, Linkage, MemoryOrder, Storage, VarId};
use crate::diagnostic::Diagnostic;
use crate::parse::{PResult, Parser};
use crate::sema::Parameters;
use crate::source::Loc;

/// The handles of the predefined allocators, from `omp_null_allocator` on.
const PREDEFINED_ALLOCATORS: std::ops::RangeInclusive<i128> = 0..=8;

/// What declarative directives have said so far.
#[derive(Debug, Default)]
pub struct Declared {
    /// From `requires atomic_default_mem_order`.
    pub atomic_order: Option<MemoryOrder>,
    /// The first `atomic` construct that gives no order.
    pub first_default_order: Option<Loc>,
    /// The clauses of all `requires` directives.
    pub required: Vec<ClauseName>,
    /// The directives that wait for the declaration of a function.
    waiting: Vec<Waiting>,
    /// The `begin assumes` and `begin declare variant` directives that are not ended yet.
    open: Vec<(DirectiveName, Loc)>,
}

/// A directive whose clauses can be read only once its function's parameters are known.
#[derive(Debug)]
struct Waiting {
    name: DirectiveName,
    loc: Loc,
    /// The token after its name.
    position: usize,
}

impl Parser<'_> {
    /// A declarative directive, from after its name to its end.
    pub(super) fn declarative(&mut self, name: DirectiveName, loc: Loc) -> PResult<()> {
        use DirectiveName::*;
        match name {
            Threadprivate => self.threadprivate(),
            Allocate => self.allocate_directive(loc),
            Requires => self.requires(loc),
            DeclareReduction => self.declare_reduction(loc),
            DeclareSimd | DeclareVariant => {
                let position = self.position();
                self.omp.declared.waiting.push(Waiting {
                    name,
                    loc,
                    position,
                });
                self.skip_to_closer();
                Ok(())
            }
            Assumes => self.header(vec![name], loc).map(drop),
            BeginAssumes => {
                self.omp.declared.open.push((name, loc));
                self.header(vec![name], loc).map(drop)
            }
            BeginDeclareVariant => {
                self.omp.declared.open.push((name, loc));
                self.begin_declare_variant(loc)
            }
            EndAssumes => self.end_of(BeginAssumes, name, loc),
            EndDeclareVariant => {
                self.end_declare_variant();
                self.end_of(BeginDeclareVariant, name, loc)
            }
            _ => self.offload_declarative(name, loc),
        }
    }

    fn end_of(&mut self, begin: DirectiveName, end: DirectiveName, loc: Loc) -> PResult<()> {
        match self.omp.declared.open.pop_if(|open| open.0 == begin) {
            Some(_) => Ok(()),
            None => Err(self.fail(loc, format!("'{end}' has no '{begin}'"))),
        }
    }

    pub(super) fn refuse_unended_directives(&mut self) {
        for (name, loc) in std::mem::take(&mut self.omp.declared.open) {
            let end = name.spelling().replace("begin", "end");
            self.fail(loc, format!("'{name}' has no '{end}'"));
        }
    }

    /// Reads the directives that stand before the declaration of a function.
    pub(super) fn apply_to_function(
        &mut self,
        function: FunctionId,
        parameters: Option<&Parameters>,
    ) {
        let variables = parameters.map_or(&[][..], |parameters| &parameters.variables);
        let resume = self.position();
        for Waiting {
            name,
            loc,
            position,
        } in std::mem::take(&mut self.omp.declared.waiting)
        {
            self.seek(position);
            // An error has been reported, and the declaration itself is sound.
            let _ = match name {
                DirectiveName::DeclareSimd => self.scoped(|parser| {
                    if let Some(parameters) = parameters {
                        parser.sema.restore_scope(&parameters.scope);
                    }
                    parser.declare_simd(variables, loc)
                }),
                _ => self.declare_variant(function, variables, loc),
            };
        }
        self.seek(resume);
    }

    pub(super) fn refuse_waiting_directives(&mut self) {
        for Waiting { name, loc, .. } in std::mem::take(&mut self.omp.declared.waiting) {
            self.fail(
                loc,
                format!("'{name}' must be followed by the declaration of a function"),
            );
        }
    }

    /// The position among `parameters` of the one that is named at the cursor.
    pub(super) fn parameter_position(&mut self, parameters: &[VarId]) -> PResult<(usize, Loc)> {
        let name = self.identifier()?;
        match parameters
            .iter()
            .position(|&it| self.sema.unit[it].name == Some(name.symbol))
        {
            Some(position) => Ok((position, name.loc)),
            None => {
                let message = format!(
                    "{} is not a parameter of this function",
                    self.sema.quote(name.symbol)
                );
                Err(self.fail(name.loc, message))
            }
        }
    }

    /// Whether a directive about a variable stands in the scope that declares it.
    fn is_beside_declaration(&self, var: VarId) -> bool {
        self.sema.unit[var]
            .name
            .is_some_and(|name| self.sema.is_declared_here(name))
    }

    /// `threadprivate(list)`
    fn threadprivate(&mut self) -> PResult<()> {
        for Named { var, loc } in
            self.in_parentheses(|it| it.comma_separated(Self::named_variable))?
        {
            let unit = &self.sema.unit;
            let problem = match unit[var].storage {
                Storage::Thread => continue,
                Storage::Automatic => "it is not static",
                _ if !self.is_beside_declaration(var) => "it is declared in another scope",
                _ if !unit.types.is_complete(unit[var].ty) => "its type is incomplete",
                _ if unit[var].is_referenced => "it has been used already",
                _ if unit.directives.offload.is_resident(var) => "it is on the device",
                Storage::Static => {
                    self.sema.unit[var].storage = Storage::Thread;
                    continue;
                }
            };
            let name = self.variable_name(var);
            return Err(self.fail(
                loc,
                format!("'{name}' cannot be made threadprivate: {problem}"),
            ));
        }
        Ok(())
    }

    /// `allocate(list) [allocator(a)] [align(n)]`
    fn allocate_directive(&mut self, loc: Loc) -> PResult<()> {
        let list = self.in_parentheses(Self::variable_list)?;
        let header = self.header(vec![DirectiveName::Allocate], loc)?;
        let allocation = Allocation {
            allocator: header.expr(ClauseName::Allocator),
            align: header.number(ClauseName::Align),
        };
        for Named { var, loc } in list {
            if let Some(problem) = self.allocation_problem(var, allocation) {
                let name = self.variable_name(var);
                return Err(self.fail(
                    loc,
                    format!("'allocate' cannot apply to '{name}': {problem}"),
                ));
            }
            let unit = &mut self.sema.unit;
            if unit[var].storage == Storage::Automatic {
                unit[var].is_address_taken = true;
                unit.directives.allocated.insert(var, allocation);
                self.sema.raise_barrier(
                    "the scope of a variable that has an 'allocate' directive",
                    None,
                    loc,
                );
            } else if let Some(align) = allocation.align {
                // Every predefined allocator hands out the host's ordinary memory.
                unit[var].align = Some(align.max(unit.align_of(var)) as u32);
            }
        }
        Ok(())
    }

    fn allocation_problem(&mut self, var: VarId, allocation: Allocation) -> Option<&'static str> {
        let handle = allocation.allocator.map(|it| self.sema.int_constant(it));
        let is_predefined =
            handle.is_none_or(|it| it.is_some_and(|it| PREDEFINED_ALLOCATORS.contains(&it)));
        let unit = &self.sema.unit;
        let is_later = |other: VarId| {
            other >= var && unit[other].name.is_some() && unit[other].linkage == Linkage::None
        };
        Some(if unit[var].is_parameter {
            "it is a parameter"
        } else if !self.is_beside_declaration(var) {
            "it is declared in another scope"
        } else if unit.directives.allocated.contains_key(&var) {
            "it has an 'allocate' directive already"
        } else if unit[var].storage != Storage::Automatic && !is_predefined {
            "it is static, so it needs a predefined allocator"
        } else if allocation
            .allocator
            .is_some_and(|it| unit.find_use(it, is_later).is_some())
        {
            "its allocator must be declared before it"
        } else {
            return None;
        })
    }

    fn requires(&mut self, loc: Loc) -> PResult<()> {
        let header = self.header(vec![DirectiveName::Requires], loc)?;
        if !self.sema.at_file_scope() {
            return Err(self.fail(loc, "'requires' must be at file scope"));
        }
        for clause in &header.clauses {
            match clause.name {
                ClauseName::AtomicDefaultMemOrder => self.require_atomic_order(&header)?,
                ClauseName::DynamicAllocators => {}
                name => self.offload_requires(name, clause.loc),
            }
            self.omp.declared.required.push(clause.name);
        }
        Ok(())
    }

    fn require_atomic_order(&mut self, header: &Header) -> PResult<()> {
        let order = find_argument!(header, Argument::MemoryOrder(order) => order);
        let declared = &mut self.omp.declared;
        let earlier = std::mem::replace(&mut declared.atomic_order, order);
        let error = |problem| {
            Diagnostic::error(header.loc, format!("'atomic_default_mem_order' {problem}"))
        };
        let diagnostic = match (earlier, declared.first_default_order) {
            (Some(_), _) if earlier != order => error("has been given another order already"),
            (None, Some(first)) => error("must precede every 'atomic' that it applies to")
                .with_note(first, "this one gives no order"),
            _ => return Ok(()),
        };
        Err(self.refuse(diagnostic))
    }
}
