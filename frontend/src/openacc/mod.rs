//! OpenACC, parsed into the tree of OpenMP directives.
//!
//! | OpenACC | becomes |
//! |---|---|
//! | `parallel` | `target` around `parallel`: a gang is a thread |
//! | `serial`, `kernels` | `target` |
//! | a loop that gangs share | `for`, with its own `parallel` in `kernels` |
//! | any other loop | `simd` if it says `vector`, else the loop as it is |
//! | `data`, `host_data`, `enter data`, ... | `target data` and its kin |
//!
//! Every construct is finished before the host goes on, which satisfies all of `async` and `wait`.

mod clause;
mod compute;
mod data;
mod declare;
mod loops;
mod private;
mod table;
mod usage;

use rustc_hash::FxHashSet;

use self::clause::Clauses;
use self::table::{Clause, Directive};
use crate::ast::{BinaryOp, ExprId, ExprKind, FunctionId, StmtId, StmtKind};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::TypeId;

/// What the parser remembers between OpenACC directives.
#[derive(Debug, Default)]
pub struct ParseState {
    /// The compute construct that is being parsed.
    region: Option<compute::Region>,
    /// The `loop` directives that are being parsed, outermost first.
    loops: Vec<loops::OpenLoop>,
    /// What enclosing `data` constructs and earlier `declare` directives said.
    visible: Vec<data::Visible>,
    /// A `routine` directive that waits for its function, and whether it says `gang`.
    next_routine: Option<(Loc, bool)>,
    gang_routines: FxHashSet<FunctionId>,
}

impl Parser<'_> {
    fn acc(&mut self) -> &mut ParseState {
        &mut self.omp.offload.acc
    }

    /// The rest of a directive at file scope, after `acc`.
    pub(crate) fn acc_declaration(&mut self) -> PResult<()> {
        let (directive, loc) = self.acc_name()?;
        match directive {
            Directive::Routine => self.acc_routine(loc),
            Directive::Declare => {
                let clauses = self.acc_clauses(directive, loc)?;
                self.acc_declare(clauses, loc).map(drop)
            }
            _ => Err(self.fail(loc, format!("'{directive}' must be inside a function"))),
        }
    }

    /// The rest of a directive in a function, after `acc`, with the statement that it applies to.
    pub(crate) fn acc_statement(&mut self, in_compound: bool) -> PResult<StmtId> {
        let (directive, loc) = self.acc_name()?;
        if directive.stands_alone() && !in_compound {
            let message = format!("'{directive}' must be an item of a block: add braces around it");
            return Err(self.fail(loc, message));
        }
        if !directive.is_allowed_on_device() && self.acc().region.is_some() {
            let message = format!("'{directive}' cannot be inside a compute construct");
            return Err(self.fail(loc, message));
        }
        match directive {
            Directive::Atomic => return self.atomic_directive(loc),
            Directive::Routine => {
                self.acc_routine(loc)?;
                return Ok(self.sema.stmt(StmtKind::Empty, loc));
            }
            _ => {}
        }
        let mut clauses = self.acc_clauses(directive, loc)?;
        let mut items = std::mem::take(&mut clauses.prelude);
        let statement = match directive {
            Directive::Compute(kind, is_combined) => {
                self.acc_compute(kind, is_combined, clauses, loc)?
            }
            Directive::Loop => self.acc_loop(clauses, false, loc)?,
            // Its data lasts to the end of the block that it is in, so it must not get its own.
            Directive::Declare => return self.acc_declare(clauses, loc),
            Directive::Set => self.acc_set(&clauses, loc),
            Directive::Cache | Directive::Init | Directive::Shutdown | Directive::Wait => {
                self.sema.stmt(StmtKind::Empty, loc)
            }
            _ => self.acc_data(directive, clauses, loc)?,
        };
        items.push(statement);
        Ok(self.acc_block(items, loc))
    }

    fn acc_name(&mut self) -> PResult<(Directive, Loc)> {
        let loc = self.peek().loc;
        let directive = match self.one_of("OpenACC directive", Directive::FIRST_WORDS)? {
            Directive::Compute(kind, _) => Directive::Compute(kind, self.eat_word("loop")),
            moving @ (Directive::EnterData | Directive::ExitData) => {
                self.one_of("directive", &[("data", moving)])?
            }
            directive => directive,
        };
        Ok((directive, loc))
    }

    /// All device numbers are OpenMP's.
    fn acc_set(&mut self, clauses: &Clauses, loc: Loc) -> StmtId {
        let number = match clauses.device_num {
            _ if clauses.names_host => {
                Some(self.call_routine("omp_get_initial_device", TypeId::INT, &[], loc))
            }
            Some(number) => {
                // A negative number asks for the default.
                let zero = self.sema.int(0, TypeId::INT, loc);
                Some(self.acc_bounded(number, zero, BinaryOp::Greater, loc))
            }
            None if clauses.has(Clause::DeviceType) => Some(self.sema.int(0, TypeId::INT, loc)),
            None => None,
        };
        let choose = |it| self.call_routine("omp_set_default_device", TypeId::VOID, &[it], loc);
        let mut calls = Vec::from_iter(number.map(choose));
        // Only the routines of openacc.h can see the default queue.
        calls.extend(clauses.default_async.map(|queue| {
            let name = self.sema.names.intern("acc_set_default_async");
            match self.sema.lookup(name) {
                Some(_) => self.call_routine("acc_set_default_async", TypeId::VOID, &[queue], loc),
                None => queue,
            }
        }));
        let calls = calls
            .into_iter()
            .map(|it| self.sema.stmt(StmtKind::Expr(it), loc));
        let calls = calls.collect();
        let body = self.acc_block(calls, loc);
        match clauses.condition {
            Some(condition) => self.branch(condition, body, None),
            None => body,
        }
    }

    /// `value` if `value op bound` holds, else `bound`. Only `bound` may be evaluated twice.
    fn acc_bounded(&mut self, value: ExprId, bound: ExprId, op: BinaryOp, loc: Loc) -> ExprId {
        let var = self.sema.hidden_local(value);
        let value = self.sema.variable(var, loc);
        let holds = self.sema.binary(op, value, bound, loc);
        let body = self.sema.conditional(holds, value, bound, loc);
        let bind = ExprKind::Bind { var, body };
        self.sema.expr(bind, TypeId::INT, loc)
    }

    fn acc_block(&mut self, items: Vec<StmtId>, loc: Loc) -> StmtId {
        match items[..] {
            [only] => only,
            _ => {
                let items = items.into();
                self.sema.stmt(StmtKind::Block { items, end: loc }, loc)
            }
        }
    }

    /// Parses something in a scope of its own.
    fn acc_scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.sema.push_scope();
        let parsed = parse(self);
        self.sema.pop_scope();
        parsed
    }

    fn acc_end_of_directive(&mut self) -> PResult<()> {
        self.expect(TokenKind::PragmaEnd).map(drop)
    }
}
