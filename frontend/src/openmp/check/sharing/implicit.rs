//! The rules that decide a variable's fate, and the restrictions that depend on the leaves around.

use rustc_hash::FxHashSet;

use super::frame::Use;
use super::{DefaultSharing, Origin, Settler};
use crate::ast::directive::{Construct, DirectiveId, Shared};
use crate::ast::{Linkage, StmtKind, Storage, VarId};
use crate::diagnostic::Diagnostic;
use crate::openmp::table::DirectiveName;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Shared,
    Private,
    Firstprivate,
}

impl Settler<'_, '_> {
    /// Completes the lists of a leaf that becomes a function of its own.
    pub fn settle_outlined(&mut self, id: DirectiveId, origin: &Origin, uses: Vec<Use>) {
        let sharing = &mut self.sema.unit.directives[id].sharing;
        let listed: FxHashSet<VarId> = sharing.shared.drain(..).map(|it| it.var).collect();
        for usage in uses {
            let var = usage.var;
            if self.sema.unit[var].storage == Storage::Thread
                || self.omp.groupprivate.is_storage(var)
            {
                self.note(usage);
                continue;
            }
            let fate = match listed.contains(&var) {
                true => Fate::Shared,
                false => self.implicit_fate(id, origin, usage),
            };
            let unit = &mut self.sema.unit;
            let sharing = &mut unit.directives[id].sharing;
            match fate {
                Fate::Private => sharing.private.push(var),
                Fate::Firstprivate => sharing.firstprivate.push(var),
                Fate::Shared => sharing.shared.push(Shared {
                    var,
                    written: usage.is_written,
                }),
            }
            if fate == Fate::Shared && origin.name.generates_tasks() {
                let variable = &mut unit[var];
                variable.is_address_taken |= variable.is_assigned || usage.is_written;
            }
            if fate != Fate::Private {
                let is_written = usage.is_written && fate == Fate::Shared;
                self.note(Use {
                    is_written,
                    ..usage
                });
            }
        }
    }

    fn implicit_fate(&mut self, id: DirectiveId, origin: &Origin, usage: Use) -> Fate {
        let unit = &self.sema.unit;
        let variable = &unit[usage.var];
        let is_scalar = unit.types.is_scalar(variable.ty);
        let copied_if = |is_copied| {
            if is_copied {
                Fate::Firstprivate
            } else {
                Fate::Shared
            }
        };
        if variable.name.is_none() {
            // A length, or the value of a clause.
            let is_fixed = variable.storage == Storage::Automatic && !variable.is_assigned;
            return copied_if(is_scalar && is_fixed);
        }
        let is_global = variable.linkage != Linkage::None;
        let clause = match origin.default {
            DefaultSharing::Shared => return Fate::Shared,
            DefaultSharing::ScalarsFirstprivate => return copied_if(is_scalar),
            DefaultSharing::AroundDevice => return copied_if(!self.is_mapped_in(id, usage.var)),
            DefaultSharing::Private if !is_global && !usage.is_excused => return Fate::Private,
            DefaultSharing::Firstprivate if !is_global => return Fate::Firstprivate,
            DefaultSharing::None if !usage.is_excused => "none",
            DefaultSharing::Private if !usage.is_excused => "private",
            DefaultSharing::Firstprivate if !usage.is_excused => "firstprivate",
            _ => {
                return copied_if(
                    origin.name.generates_tasks() && !self.is_shared_by_team(usage.var),
                );
            }
        };
        let name = self.sema.variable_name(usage.var);
        let help = match origin.default {
            DefaultSharing::None => "list it in 'shared', 'private', 'firstprivate' or 'reduction'",
            _ => "this default does not apply to variables at file scope",
        };
        let message =
            format!("'{name}' needs a data-sharing clause, because of 'default({clause})'");
        let note = format!("on this '{}'", origin.name);
        let diagnostic =
            Diagnostic::error(usage.loc, message).with_note(unit.directives[id].loc, note);
        self.sema.refuse(diagnostic.with_help(help));
        Fate::Shared
    }

    /// Whether the device construct that is a task's body needs the original of a variable.
    fn is_mapped_in(&self, task: DirectiveId, var: VarId) -> bool {
        let unit = &self.sema.unit;
        if let Construct::Task(_, body) = unit.directives[task].construct
            && let StmtKind::Directive(inner) = unit[body].kind
            && let Construct::Device(device) = &unit.directives[inner].construct
        {
            return device.needs_original(var);
        }
        false
    }

    /// Whether a name means the same object to all threads of the team, where the walk is.
    pub fn is_shared_by_team(&self, var: VarId) -> bool {
        let unit = &self.sema.unit;
        for frame in self.frames[self.depth_of(var).min(self.frames.len())..]
            .iter()
            .rev()
        {
            let is_copied = match frame.default {
                DefaultSharing::Private | DefaultSharing::Firstprivate => true,
                DefaultSharing::ScalarsFirstprivate => unit.types.is_scalar(unit[var].ty),
                _ => false,
            };
            if frame.private.contains(&var) || (is_copied && !frame.shared.contains(&var)) {
                return false;
            }
            if matches!(frame.name, DirectiveName::Parallel | DirectiveName::Teams) {
                return true;
            }
        }
        unit[var].storage == Storage::Static
    }

    /// The leaf that made the threads that run the code where the walk is.
    pub fn team(&self) -> Option<DirectiveName> {
        use DirectiveName::{Parallel, Target, Teams};
        let mut names = self.frames.iter().map(|frame| frame.name);
        names.rfind(|name| matches!(name, Parallel | Teams | Target))
    }

    /// Checks the clauses that demand something of a variable in the code around their leaf.
    pub fn check_originals(&mut self, id: DirectiveId, origin: &Origin) {
        // A target region's only thread has nobody to share with.
        let team = self.team();
        if team == Some(DirectiveName::Target)
            || (team.is_none() && origin.name == DirectiveName::Distribute)
        {
            return;
        }
        for item in &origin.shared_originals {
            if !self.is_shared_by_team(item.var) {
                let (name, clause) = (self.sema.variable_name(item.var), item.clause);
                let message = format!(
                    "'{name}' is in '{clause}' on '{}', so it must be shared",
                    origin.name
                );
                let help = format!("here each thread has its own '{name}'");
                self.sema.fail_with_help(item.loc, message, help);
            }
        }
        let directive = &self.sema.unit.directives[id];
        if let Construct::Single { copyprivate, .. } = &directive.construct
            && let Some(&var) = copyprivate.iter().find(|&&var| {
                self.sema.unit[var].storage != Storage::Thread && self.is_shared_by_team(var)
            })
        {
            let name = self.sema.variable_name(var);
            let message =
                format!("'{name}' is in 'copyprivate', so it must be private or threadprivate");
            self.sema.fail(directive.loc, message);
        }
    }
}
