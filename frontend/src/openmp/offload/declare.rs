//! `declare target` and `requires`: what a device has before any construct runs.
//!
//! Functions need no closure here: the device's lowering compiles whatever device code refers to.

use forklift_codegen::offload::Requirements;

use crate::ast::directive::device::{DeviceType, Residence};
use crate::ast::{Address, FunctionId, Initializer, Linkage, Storage, VarId};
use crate::diagnostic::Diagnostic;
use crate::openmp::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::sema::Entity;
use crate::source::Loc;
use crate::token::{Token, TokenKind};

#[derive(Clone, Copy)]
enum DeclareClause {
    List(Residence),
    DeviceType,
    Indirect,
}

/// Those of `begin declare target` come first.
const CLAUSES: &[(&str, DeclareClause)] = &[
    ("device_type", DeclareClause::DeviceType),
    ("indirect", DeclareClause::Indirect),
    ("enter", DeclareClause::List(Residence::Enter)),
    ("to", DeclareClause::List(Residence::Enter)),
    ("link", DeclareClause::List(Residence::Link)),
    ("local", DeclareClause::List(Residence::Local)),
];
const BEGIN_CLAUSES: usize = 2;

const DEVICE_TYPES: &[(&str, DeviceType)] = &[
    ("any", DeviceType::Any),
    ("host", DeviceType::Host),
    ("nohost", DeviceType::NoHost),
];

impl Parser<'_> {
    /// The rest of a declarative device directive.
    pub(crate) fn offload_declarative(&mut self, name: DirectiveName, loc: Loc) -> PResult<()> {
        match name {
            DirectiveName::DeclareMapper => self.declare_mapper(loc),
            DirectiveName::DeclareTarget if self.at(TokenKind::LParen) => {
                let names = self.in_parentheses(Self::name_list)?;
                let mut names = names.into_iter();
                names.try_for_each(|it| self.declare_target(it, Residence::Enter, DeviceType::Any))
            }
            DirectiveName::DeclareTarget => self.declare_target_clauses(CLAUSES, loc),
            DirectiveName::BeginDeclareTarget => {
                self.declare_target_clauses(&CLAUSES[..BEGIN_CLAUSES], loc)
            }
            DirectiveName::EndDeclareTarget => match self.omp.offload.regions.pop() {
                Some(_) => Ok(()),
                None => Err(self.fail(loc, "'end declare target' has no 'begin declare target'")),
            },
            _ => Err(self.fail(loc, format!("'{name}' is not supported"))),
        }
    }

    /// Without a list, the directive applies to all declarations up to its `end`.
    fn declare_target_clauses(
        &mut self,
        allowed: &[(&str, DeclareClause)],
        loc: Loc,
    ) -> PResult<()> {
        let (mut listed, mut device_type) = (Vec::new(), None);
        while !self.at_directive_end() {
            let clause_loc = self.peek().loc;
            match self.one_of("clause", allowed)? {
                DeclareClause::List(residence) => {
                    let names = self.in_parentheses(Self::name_list)?;
                    listed.extend(names.into_iter().map(|name| (name, residence)));
                }
                DeclareClause::DeviceType if device_type.is_some() => {
                    return Err(self.fail(clause_loc, "'device_type' is given twice"));
                }
                DeclareClause::DeviceType => {
                    let choice = |parser: &mut Self| parser.one_of("device type", DEVICE_TYPES);
                    device_type = Some(self.in_parentheses(choice)?);
                }
                DeclareClause::Indirect => self.indirect_clause(clause_loc)?,
            }
            self.eat(TokenKind::Comma);
        }
        let device_type = device_type.unwrap_or_default();
        if listed.is_empty() {
            self.omp.offload.regions.push((loc, device_type));
        }
        let mut listed = listed.into_iter();
        listed.try_for_each(|(name, residence)| self.declare_target(name, residence, device_type))
    }

    /// Without a device, a host's function pointer is right as it is.
    fn indirect_clause(&mut self, loc: Loc) -> PResult<()> {
        let mut is_indirect = true;
        if self.at(TokenKind::LParen) {
            let value = self.in_parentheses(Self::conditional_expression)?;
            is_indirect = self.sema.require_int_constant(value) != Some(0);
        }
        if is_indirect && self.sema.options.offload_target.is_some() {
            let message = "'indirect' is not supported: take the function's address on the device";
            return Err(self.fail(loc, message));
        }
        Ok(())
    }

    fn name_list(&mut self) -> PResult<Vec<Token>> {
        let mut names = vec![self.identifier()?];
        while self.eat(TokenKind::Comma) {
            names.push(self.identifier()?);
        }
        Ok(names)
    }

    fn declare_target(&mut self, name: Token, residence: Residence, on: DeviceType) -> PResult<()> {
        let fault = match self.sema.lookup(name.symbol) {
            Some(Entity::Variable(_)) if on == DeviceType::Host => return Ok(()),
            Some(Entity::Variable(var)) => return self.declare_resident(var, residence, name.loc),
            Some(Entity::Function(_)) if residence != Residence::Enter => {
                "is a function, so it belongs in an 'enter' clause"
            }
            Some(Entity::Function(function)) => {
                let functions = &mut self.sema.unit.directives.offload.functions;
                if *functions.entry(function).or_insert(on) == on {
                    return Ok(());
                }
                "was declared with another 'device_type'"
            }
            Some(_) => "is neither a variable nor a function",
            None => "is undeclared",
        };
        let message = format!("'{}' {fault}", self.sema.names.name(name.symbol));
        Err(self.fail(name.loc, message))
    }

    /// Gives a variable a place on the device for the whole run.
    pub(crate) fn declare_resident(&mut self, var: VarId, how: Residence, loc: Loc) -> PResult<()> {
        let unit = &mut self.sema.unit;
        let fault = match unit.variables[var].storage {
            Storage::Automatic => "is not static, so it cannot stay on a device",
            Storage::Thread => "is thread-local, so it cannot be on a device",
            Storage::Static
                if *unit.directives.offload.variables.entry(var).or_insert(how) == how =>
            {
                return Ok(());
            }
            Storage::Static => "was put on the device by another kind of clause",
        };
        let message = format!("'{}' {fault}", self.variable_name(var));
        Err(self.fail(loc, message))
    }

    pub(crate) fn offload_function_declared(&mut self, function: FunctionId) {
        self.acc_function_declared(function);
        if let Some(&(_, device_type)) = self.omp.offload.regions.last() {
            let functions = &mut self.sema.unit.directives.offload.functions;
            functions.entry(function).or_insert(device_type);
        }
    }

    pub(crate) fn offload_variable_declared(&mut self, var: VarId) {
        let unit = &mut self.sema.unit;
        let is_global = unit[var].storage == Storage::Static && unit[var].linkage != Linkage::None;
        if is_global && (self.omp.offload.regions.last()).is_some_and(|it| it.1 != DeviceType::Host)
        {
            let variables = &mut unit.directives.offload.variables;
            variables.entry(var).or_insert(Residence::Enter);
        }
    }

    pub(crate) fn offload_requires(&mut self, clause: ClauseName, loc: Loc) {
        let requirement = match clause {
            ClauseName::UnifiedAddress => Requirements::UNIFIED_ADDRESS,
            ClauseName::UnifiedSharedMemory | ClauseName::SelfMaps => {
                Requirements::UNIFIED_SHARED_MEMORY
            }
            _ => {
                return self
                    .sema
                    .error(loc, format!("no device supports '{clause}'"));
            }
        };
        let requirements = &mut self.sema.unit.directives.offload.requirements;
        let is_new = !requirements.contains(requirement);
        *requirements |= requirement;
        if is_new && let Some(first) = self.omp.offload.first_construct {
            let message = format!("'requires {clause}' must precede every device construct");
            let error = Diagnostic::error(loc, message).with_note(first, "the first is here");
            self.sema.diagnostics.push(error);
        }
    }

    pub(crate) fn offload_finish(&mut self) {
        if let Some(&(loc, _)) = self.omp.offload.regions.last() {
            (self.sema).error(loc, "this 'declare target' has no 'end declare target'");
        }
        self.acc_finish();
        self.enter_initialisers_targets();
    }

    /// A variable whose address initialises one on the device is on the device too.
    pub(super) fn enter_initialisers_targets(&mut self) {
        let unit = &mut self.sema.unit;
        let variables = &mut unit.directives.offload.variables;
        let has_copy = |(&var, &how): (&VarId, &Residence)| (how != Residence::Link).then_some(var);
        let mut pending: Vec<VarId> = variables.iter().filter_map(has_copy).collect();
        while let Some(var) = pending.pop() {
            let Some(Initializer::Data(data)) = &unit.variables[var].initializer else {
                continue;
            };
            for relocation in &data.relocations {
                if let Address::Variable(target) = relocation.target
                    && !variables.contains_key(&target)
                {
                    variables.insert(target, Residence::Enter);
                    pending.push(target);
                }
            }
        }
    }
}
