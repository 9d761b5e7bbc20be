//! `declare` and `routine`.

use super::clause::Clauses;
use super::data::DeviceLeaf;
use super::table::{Clause, Directive};
use crate::ast::directive::device::{DeviceType, Residence};
use crate::ast::{FunctionId, StmtId, StmtKind, Storage};
use crate::openmp::DirectiveName;
use crate::parse::{PResult, Parser};
use crate::sema::Entity;
use crate::source::Loc;
use crate::token::TokenKind;

impl Parser<'_> {
    /// A static variable stays on the device for the whole run, and other data to the end of the
    /// current block.
    pub(super) fn acc_declare(&mut self, mut clauses: Clauses, loc: Loc) -> PResult<StmtId> {
        self.acc_make_visible(&clauses);
        for (clause, listed) in std::mem::take(&mut clauses.maps) {
            let (var, loc) = (listed.path.root, listed.item.loc);
            let is_static = self.sema.unit[var].storage == Storage::Static;
            match clause {
                Clause::Link => self.declare_resident(var, Residence::Link, loc)?,
                Clause::Create | Clause::Copyin | Clause::DeviceResident
                    if is_static && listed.path.pointers.is_empty() =>
                {
                    self.declare_resident(var, Residence::Enter, loc)?;
                }
                _ if self.sema.at_file_scope() => {
                    let text = self.sema.names.name(listed.item.text);
                    let message = format!("'{text}' can be declared like this only in a function");
                    return Err(self.fail(loc, message));
                }
                _ => clauses.maps.push((clause, listed)),
            }
        }
        if clauses.maps.is_empty() {
            return Ok(self.sema.stmt(StmtKind::Empty, loc));
        }
        let name = DirectiveName::TargetData;
        self.acc_device_leaf(name, clauses, DeviceLeaf::default(), loc)
    }

    /// `[(function)] clauses`
    pub(super) fn acc_routine(&mut self, loc: Loc) -> PResult<()> {
        let mut function = None;
        if self.at(TokenKind::LParen) {
            let name = self.in_parentheses(Self::identifier)?;
            let Some(Entity::Function(named)) = self.sema.lookup(name.symbol) else {
                let message = format!("'{}' is not a function", self.sema.names.name(name.symbol));
                return Err(self.fail(name.loc, message));
            };
            function = Some(named);
        }
        let clauses = self.acc_clauses(Directive::Routine, loc)?;
        self.acc_finish();
        self.acc().next_routine = Some((loc, clauses.has(Clause::Gang)));
        if let Some(function) = function {
            self.acc_function_declared(function);
        }
        Ok(())
    }

    pub(crate) fn acc_function_declared(&mut self, function: FunctionId) {
        let Some((_, is_gang)) = self.acc().next_routine.take() else {
            return;
        };
        let functions = &mut self.sema.unit.directives.offload.functions;
        functions.insert(function, DeviceType::Any);
        if is_gang {
            self.acc().gang_routines.insert(function);
        }
    }

    /// Reports a `routine` directive that no function followed.
    pub(crate) fn acc_finish(&mut self) {
        if let Some((loc, _)) = self.acc().next_routine.take() {
            (self.sema).error(loc, "'acc routine' must name a function, or precede one");
        }
    }
}
