//! A metadirective's statement is parsed once for each outcome. This keeps the copies from
//! clashing over labels, and lets them share their `static` variables.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ast::{Linkage, Node, StmtId, StmtKind, Storage, VarId};
use crate::diagnostic::Checked;
use crate::openmp::check::Checker;
use crate::sema::Sema;
use crate::source::Loc;

/// The most copies of one statement that metadirectives inside one another may need.
const MOST_COPIES: usize = 256;

#[derive(Debug, Default)]
pub struct Copies {
    /// The number of outcomes of each metadirective around the cursor.
    outcomes: Vec<usize>,
    /// The `static` variables in their statements, by the position of the declaration.
    statics: FxHashMap<usize, VarId>,
}

impl Copies {
    /// The variable that the first copy made for a declaration. Its name now means that one.
    pub fn original_of(&mut self, sema: &mut Sema, var: VarId, position: usize) -> VarId {
        let variable = &sema.unit[var];
        let (ty, loc) = (variable.ty, variable.loc);
        let is_static_local =
            variable.storage != Storage::Automatic && variable.linkage == Linkage::None;
        let Some(name) = variable
            .name
            .filter(|_| is_static_local && !self.outcomes.is_empty())
        else {
            return var;
        };
        let original = *self.statics.entry(position).or_insert(var);
        if original == var {
            return var;
        }
        if sema.unit.types.is_variably_modified(ty) {
            let name = sema.quote(name);
            sema.error(
                loc,
                format!(
                    "{name} is static and its type has a variable length, \
                                     which is not supported under a metadirective"
                ),
            );
        }
        // A structure that the statement defines is a new type in each copy, with the same layout.
        sema.unit[original].ty = ty;
        sema.unit[var].is_referenced = true;
        sema.rebind(name, original, loc);
        original
    }
}

/// [`end_copies`] must follow the last outcome, unless this fails.
pub fn begin_copies(sema: &mut Sema, omp: &mut Checker, outcomes: usize, loc: Loc) -> Checked {
    if omp.copies.outcomes.iter().product::<usize>() * outcomes > MOST_COPIES {
        let message = format!("these metadirectives have more than {MOST_COPIES} outcomes");
        return Err(sema.fail(loc, message));
    }
    omp.copies.outcomes.push(outcomes);
    Ok(())
}

pub fn end_copies(omp: &mut Checker) {
    omp.copies.outcomes.pop();
}

/// Lets the current scope define anew the labels that a statement has.
pub fn hide_labels(sema: &mut Sema, statement: StmtId) {
    let (unit, mut labels) = (&sema.unit, BTreeMap::new());
    unit.search(statement, |node| -> Option<()> {
        if let Node::Stmt(stmt) = node
            && let StmtKind::Label(label) = unit[stmt].kind
            && let Some(name) = unit[label].name
        {
            labels.insert(name.index(), (name, unit[label].loc));
        }
        None
    });
    for (name, loc) in labels.into_values() {
        sema.declare_local_label(name, loc);
    }
}
