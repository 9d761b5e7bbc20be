//! Choices by context: `declare variant`, `dispatch` and `metadirective`.
//!
//! The context changes only where a construct or a function begins or ends. At each such point,
//! the calls that were parsed since the last one are redirected.

mod dispatch;
mod metadirective;
mod selector;

use rustc_hash::FxHashMap;

use self::dispatch::Dispatch;
use self::selector::{Context, Selector, candidates};
use super::{ClauseName, DirectiveName};
use crate::ast::arena::Id;
use crate::ast::directive::ByDevice;
use crate::ast::{Expr, ExprId, ExprKind, FunctionFlags, FunctionId, VarId};
use crate::parse::{PResult, Parser};
use crate::sema::{Declaration, Entity, StorageClass};
use crate::source::Loc;
use crate::token::TokenKind;

#[derive(Debug, Default)]
pub struct Variants {
    by_base: FxHashMap<FunctionId, Vec<Variant>>,
    /// How many of the unit's expressions have been searched for calls.
    searched: usize,
    /// The selectors of the `begin declare variant` directives around the cursor.
    open: Vec<Selector>,
    /// How many times the metadirectives around the cursor have it parsed, if there are any.
    copies: usize,
}

#[derive(Clone, Debug)]
struct Variant {
    function: FunctionId,
    selector: Selector,
    /// The positions of the arguments that `dispatch` turns into device pointers.
    device_pointers: Vec<usize>,
}

impl<T> ByDevice<T> {
    fn both(value: T) -> Self
    where
        T: Copy,
    {
        Self {
            host: value,
            device: value,
        }
    }

    fn map<U>(self, mut convert: impl FnMut(T) -> U) -> ByDevice<U> {
        ByDevice {
            host: convert(self.host),
            device: convert(self.device),
        }
    }
}

impl Parser<'_> {
    /// The context of the cursor. With no device to compile for, both are the host's.
    fn contexts(&self) -> ByDevice<Context> {
        use DirectiveName::Target;
        let function = self.sema.current_function();
        let mut variants = self.omp.variants.by_base.values().flatten();
        let own = variants.find(|it| Some(it.function) == function);
        let mut constructs = own
            .map(|it| it.selector.constructs.clone())
            .unwrap_or_default();
        constructs.extend(self.omp.regions.iter().flat_map(|region| &region.leaves));
        constructs.drain(..constructs.iter().rposition(|&it| it == Target).unwrap_or(0));
        let host = Context {
            constructs,
            is_on_device: false,
        };
        let mut device = host.clone();
        if self.sema.options.offload_target.is_some() && function.is_some() {
            device.is_on_device = true;
            if device.constructs.first() != Some(&Target) {
                device.constructs.insert(0, Target);
            }
        }
        ByDevice { host, device }
    }

    /// `(variant) match(selector) [adjust_args(...)]`, before the declaration of `base`.
    pub(super) fn declare_variant(
        &mut self,
        base: FunctionId,
        parameters: &[VarId],
        loc: Loc,
    ) -> PResult<()> {
        let mut variant = Variant {
            function: self.in_parentheses(|parser| parser.variant_function(base))?,
            selector: Selector::default(),
            device_pointers: Vec::new(),
        };
        let mut adjustment = None;
        let leaves = [DirectiveName::DeclareVariant];
        self.each_clause(&leaves, loc, |parser, name, loc| {
            match name {
                ClauseName::Match => variant.selector = parser.in_parentheses(Self::selector)?,
                ClauseName::AdjustArgs => {
                    adjustment = Some(loc);
                    let adjusted = parser.in_parentheses(|it| it.adjusted_arguments(parameters))?;
                    variant.device_pointers.extend(adjusted);
                }
                _ => return Err(parser.fail(loc, format!("'{name}' is not supported"))),
            }
            Ok(())
        })?;
        let is_for = |construct| variant.selector.constructs.contains(&construct);
        if let Some(loc) = adjustment.filter(|_| !is_for(DirectiveName::Dispatch)) {
            let message = "'adjust_args' needs a selector with 'construct={dispatch}'";
            return Err(self.fail(loc, message));
        }
        let unit = &self.sema.unit;
        let (function, ty) = (&unit[variant.function], unit[base].ty);
        if unit.types.compatible(function.ty, ty) {
            self.add_variant(base, variant);
        } else if !is_for(DirectiveName::Simd) {
            // Only a variant for vectors may differ, and none is ever called.
            let (name, ty) = (self.sema.quote(function.name), self.sema.display(ty));
            let message = format!("{name} cannot be a variant: its type is not '{ty}'");
            return Err(self.fail(loc, message));
        }
        Ok(())
    }

    fn add_variant(&mut self, base: FunctionId, variant: Variant) {
        self.select_variants();
        self.sema.unit[variant.function].flags |= FunctionFlags::REFERENCED;
        self.omp
            .variants
            .by_base
            .entry(base)
            .or_default()
            .push(variant);
    }

    fn variant_function(&mut self, base: FunctionId) -> PResult<FunctionId> {
        let name = self.identifier()?;
        let problem = match self.sema.lookup(name.symbol) {
            Some(Entity::Function(function)) if function == base => {
                "it is the base function itself"
            }
            Some(Entity::Function(function)) => return Ok(function),
            _ => "it is not a function that has been declared",
        };
        let message = format!(
            "{} cannot be a variant: {problem}",
            self.sema.quote(name.symbol)
        );
        Err(self.fail(name.loc, message))
    }

    /// `nothing : list` or `need_device_ptr : list`. Gives the positions that need a change.
    fn adjusted_arguments(&mut self, parameters: &[VarId]) -> PResult<Vec<usize>> {
        let is_changed = self.one_of(
            "adjustment",
            &[("nothing", false), ("need_device_ptr", true)],
        )?;
        self.expect(TokenKind::Colon)?;
        let mut positions = Vec::new();
        for (position, loc) in self.comma_separated(|it| it.parameter_position(parameters))? {
            let parameter = parameters[position];
            if is_changed
                && !self
                    .sema
                    .unit
                    .types
                    .is_pointer(self.sema.unit[parameter].ty)
            {
                let name = self.variable_name(parameter);
                return Err(self.fail(
                    loc,
                    format!("'{name}' in 'need_device_ptr' is not a pointer"),
                ));
            }
            positions.extend(is_changed.then_some(position));
        }
        Ok(positions)
    }

    pub(super) fn begin_declare_variant(&mut self, loc: Loc) -> PResult<()> {
        let mut selector = Selector::default();
        let parsed = self.each_clause(
            &[DirectiveName::BeginDeclareVariant],
            loc,
            |parser, _, _| {
                selector = parser.in_parentheses(Self::selector)?;
                Ok(())
            },
        );
        if let Some(outer) = self.omp.variants.open.last().cloned() {
            selector.inherit(&outer);
            self.add_condition(&mut selector, outer.condition);
        }
        self.omp.variants.open.push(selector);
        parsed
    }

    pub(super) fn end_declare_variant(&mut self) {
        self.omp.variants.open.pop();
    }

    /// Moves to the end of a `begin declare variant` that can never match. What lies between may
    /// be written for another compiler or machine, so it is not even parsed.
    pub(super) fn skip_unselected_variants(&mut self) {
        let has_device = self.sema.options.offload_target.is_some();
        let can_match = |it: &Selector| it.holds_on(false) || it.holds_on(has_device);
        if self.omp.variants.open.last().is_none_or(can_match) {
            return;
        }
        let mut depth = 0usize;
        while !self.at(TokenKind::Eof) {
            let start = self.position();
            match self.eat_pragma_name() {
                Some(DirectiveName::BeginDeclareVariant) => depth += 1,
                Some(DirectiveName::EndDeclareVariant) if depth == 0 => return self.seek(start),
                Some(DirectiveName::EndDeclareVariant) => depth -= 1,
                _ => self.seek(start + 1),
            }
        }
    }

    /// Declares a function that is about to be defined. Inside `begin declare variant`, the
    /// definition is a variant, under a name of its own, of the function that it names.
    pub(crate) fn omp_declare_definition(&mut self, declaration: &mut Declaration) -> FunctionId {
        let Some(selector) = self.omp.variants.open.last().cloned() else {
            return self.sema.declare_function(declaration);
        };
        declaration.is_definition = false;
        let base = self.sema.declare_function(declaration);
        let count = self.omp.variants.by_base.get(&base).map_or(0, Vec::len);
        let name = format!("{}.variant.{count}", self.sema.names.name(declaration.name));
        declaration.name = self.sema.names.intern(name);
        (declaration.is_definition, declaration.storage) = (true, Some(StorageClass::Static));
        let function = self.sema.declare_function(declaration);
        let device_pointers = Vec::new();
        self.add_variant(
            base,
            Variant {
                function,
                selector,
                device_pointers,
            },
        );
        function
    }

    /// Redirects the calls that have been parsed since the context last changed.
    pub(super) fn select_variants(&mut self) {
        let count = self.sema.unit.exprs.len();
        let first = std::mem::replace(&mut self.omp.variants.searched, count);
        if self.omp.variants.by_base.is_empty() {
            return;
        }
        let contexts = self.contexts();
        for call in (first..count).map(ExprId::from_index) {
            self.redirect(call, &contexts, None);
        }
        self.omp.variants.searched = self.sema.unit.exprs.len();
    }

    /// Makes a call go to the best variant of its function.
    fn redirect(
        &mut self,
        call: ExprId,
        contexts: &ByDevice<Context>,
        dispatch: Option<&Dispatch>,
    ) {
        let unit = &self.sema.unit;
        let ExprKind::Call { callee, .. } = unit[call].kind else {
            return;
        };
        let Some(base) = unit.direct_callee(callee) else {
            return;
        };
        let Some(all) = self.omp.variants.by_base.get(&base) else {
            return;
        };
        // A variant that calls its base function means that function.
        if all
            .iter()
            .any(|it| Some(it.function) == self.sema.current_function())
        {
            return;
        }
        let selectors: Vec<&Selector> = all.iter().map(|it| &it.selector).collect();
        let choose = |context| -> Vec<Variant> {
            candidates(&selectors, context)
                .into_iter()
                .map(|it| all[it].clone())
                .collect()
        };
        let (on_host, on_device) = (choose(&contexts.host), choose(&contexts.device));
        let original = unit[call].clone();
        let host = self.variant_call(&original, &on_host, dispatch);
        self.sema.unit[call].kind = self.sema.unit[host].kind.clone();
        if on_host
            .iter()
            .map(|it| it.function)
            .ne(on_device.iter().map(|it| it.function))
        {
            if on_host
                .iter()
                .chain(&on_device)
                .any(|it| it.selector.condition.is_some())
            {
                let message =
                    "a call cannot choose its variant both by device and by a run-time condition";
                return self.sema.error(original.loc, message);
            }
            let chosen = ByDevice {
                host: on_host,
                device: on_device,
            };
            let functions = chosen.map(|variants| variants.first().map_or(base, |it| it.function));
            self.sema.unit.directives.variants.insert(call, functions);
        }
    }

    /// A call of the first variant whose condition holds, or else the original call.
    fn variant_call(
        &mut self,
        original: &Expr,
        variants: &[Variant],
        dispatch: Option<&Dispatch>,
    ) -> ExprId {
        let Expr { ty, loc, .. } = *original;
        let mut rest = self.sema.unit.exprs.push(original.clone());
        for variant in variants.iter().rev() {
            let mut call = original.clone();
            if let ExprKind::Call { callee, arguments } = &mut call.kind {
                let function = self.sema.function_designator(variant.function, loc);
                let pointer = self.sema.unit[*callee].ty;
                *callee = self.sema.expr(ExprKind::AddressOf(function), pointer, loc);
                for &position in &variant.device_pointers {
                    if let (Some(argument), Some(dispatch)) =
                        (arguments.get_mut(position), dispatch)
                    {
                        *argument = self.device_pointer(*argument, dispatch);
                    }
                }
            }
            let then = self.sema.unit.exprs.push(call);
            rest = match variant.selector.condition {
                Some(condition) => self.sema.expr(
                    ExprKind::Conditional {
                        condition,
                        then,
                        otherwise: rest,
                    },
                    ty,
                    loc,
                ),
                None => then,
            };
        }
        rest
    }
}
