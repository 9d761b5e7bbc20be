//! The meaning of directives. No function here sees a token.
//!
//! Each takes what it needs: the unit, [`Sema`] to build nodes and report errors, or the state in
//! [`Checker`].
//!
//! | Step | Modules |
//! |---|---|
//! | Check a clause | `argument`, `clause`, `item`, `depend`, `reduction`, `induction` |
//! | Note what a declarative directive says | `declarative`, `groupprivate`, `variant` and others |
//! | Check a construct's place, and the code that it applies to | `nesting`, `loops`, `atomic` |
//! | Split it into leaves | `construct`, `device`, `node` |
//! | At the end of the function, check jumps and settle sharing | `jumps`, `sharing` |

pub mod argument;
pub mod atomic;
pub mod clause;
pub mod construct;
pub mod declarative;
pub mod declare_simd;
pub mod depend;
pub mod device;
pub mod groupprivate;
pub mod induction;
pub mod item;
pub mod jumps;
pub mod loops;
pub mod nesting;
pub mod node;
pub mod reduction;
pub mod sharing;
pub mod variant;

use rustc_hash::FxHashMap;

use self::declarative::{Declared, refuse_unended_directives, refuse_waiting_directives};
use self::device::Devices;
use self::device::declare::{finish_devices, put_variable_on_device};
use self::groupprivate::{Groupprivate, select_team_copies};
use self::induction::DeclaredInduction;
use self::jumps::check_jumps;
use self::nesting::Region;
use self::reduction::DeclaredReduction;
use self::sharing::{Origin, settle_sharing};
use self::variant::copies::Copies;
use self::variant::{Variants, select_variants};
use super::header::Header;
use super::table::ClauseName;
use crate::ast::directive::DirectiveId;
use crate::ast::{ExprKind, StmtId, VarId};
use crate::diagnostic::Checked;
use crate::sema::Sema;
use crate::source::Loc;
use crate::symbol::Symbol;

/// What the checks remember between directives.
#[derive(Debug, Default)]
pub struct Checker {
    /// The constructs whose bodies are being parsed, outermost first.
    regions: Vec<Region>,
    /// How many directives around the cursor are in error, so that its context is not known.
    broken_regions: usize,
    /// Whether an error has kept a construct of the current function out of the tree.
    has_lost_construct: bool,
    /// The leaves of the current function.
    unsettled: FxHashMap<DirectiveId, Origin>,
    /// The first `critical` construct of each name, and its hint.
    critical_hints: FxHashMap<Symbol, (Loc, u64)>,
    reductions: Vec<DeclaredReduction>,
    inductions: Vec<DeclaredInduction>,
    groupprivate: Groupprivate,
    declared: Declared,
    variants: Variants,
    copies: Copies,
    offload: Devices,
}

impl Checker {
    pub fn is_outside_constructs(&self) -> bool {
        self.regions.is_empty()
    }

    /// Until [`Self::leave_broken_region`], the place of a directive is not checked.
    pub fn enter_broken_region(&mut self) {
        self.has_lost_construct = true;
        self.broken_regions += 1;
    }

    pub fn leave_broken_region(&mut self) {
        self.broken_regions -= 1;
    }
}

/// Gives the variable that a declaration stands for. `position` tells declarations apart.
pub fn variable_declared(sema: &mut Sema, omp: &mut Checker, var: VarId, position: usize) -> VarId {
    put_variable_on_device(sema, omp, var);
    refuse_waiting_directives(sema, omp);
    omp.copies.original_of(sema, var, position)
}

/// Finishes the directives in the body of the current function.
pub fn finish_function(sema: &mut Sema, omp: &mut Checker, block: StmtId) {
    select_variants(sema, omp);
    select_team_copies(sema, omp);
    let is_whole = !std::mem::take(&mut omp.has_lost_construct);
    if !omp.unsettled.is_empty() {
        check_jumps(sema, omp, block);
        if is_whole {
            settle_sharing(sema, omp, block);
        }
        omp.unsettled.clear();
    }
}

pub fn finish_unit(sema: &mut Sema, omp: &mut Checker) {
    refuse_waiting_directives(sema, omp);
    refuse_unended_directives(sema, omp);
    finish_devices(sema, omp);
}

pub fn error_at_compilation(sema: &mut Sema, header: &Header) -> Checked {
    let mut text = "'error' directive".to_owned();
    if let Some(message) = header.expr(ClauseName::Message) {
        let unit = &sema.unit;
        let literal = match unit[unit.without_conversions(message)].kind {
            ExprKind::AddressOf(place) => Some(&unit[place].kind),
            _ => None,
        };
        let Some(&ExprKind::String(literal)) = literal else {
            let problem = "'message' needs a string literal, unless 'at(execution)' is given";
            return Err(sema.fail(unit[message].loc, problem));
        };
        text = String::from_utf8_lossy(&unit[literal].bytes)
            .trim_end_matches('\0')
            .to_owned();
    }
    match header.is_fatal() {
        true => sema.error(header.loc, text),
        false => sema.warn("openmp", header.loc, text),
    }
    Ok(())
}
