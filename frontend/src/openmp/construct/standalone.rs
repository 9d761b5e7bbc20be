//! The directives that are statements by themselves.

use super::Chain;
use crate::ast::directive::{Construct, DependKind, Dependence, DepobjAction, Sink};
use crate::ast::{ExprId, StmtId};
use crate::openmp::nesting::{Contents, Scan};
use crate::openmp::syntax::{Argument, Doacross, Header, Operand, find_argument};
use crate::openmp::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::types::TypeId;

impl Parser<'_> {
    pub(in crate::openmp) fn standalone(&mut self, mut header: Header) -> PResult<StmtId> {
        self.check_clauses(&header)?;
        self.check_nesting(&header)?;
        let (name, loc) = (header.leaves[0], header.loc);
        let construct = match (name, header.operand) {
            _ if name.is_for_device() => {
                let mut chain = Chain::new(header, None, Contents::default());
                let leaf = self.device_leaf(&mut chain, None)?;
                chain.prelude.push(leaf);
                return Ok(self.sequence(chain.prelude, loc));
            }
            (DirectiveName::Scan, _) => return self.scan(&header),
            (DirectiveName::Interop, _) => return self.interop(header),
            (DirectiveName::Barrier, _) => Construct::Barrier,
            (DirectiveName::Taskyield, _) => Construct::Taskyield,
            (DirectiveName::Taskwait, _) => self.taskwait(&mut header)?,
            (DirectiveName::Ordered, _) => self.doacross(&mut header)?,
            (DirectiveName::Flush, Operand::List) if header.memory_order().is_some() => {
                return Err(self.fail(loc, "'flush' takes a memory order or a list, not both"));
            }
            (DirectiveName::Flush, _) => Construct::Flush,
            (_, Operand::Object(object)) => {
                Construct::Depobj(object, self.depobj_action(&mut header, object)?)
            }
            (_, Operand::Cancelled(kind)) => {
                if let Some(contents) = self.contents() {
                    contents.is_cancelled = true;
                }
                let condition = header.condition(name);
                match name {
                    DirectiveName::Cancel => Construct::Cancel { kind, condition },
                    _ => Construct::CancellationPoint(kind),
                }
            }
            _ => Construct::Error {
                fatal: header.is_fatal(),
                message: header.expr(ClauseName::Message),
            },
        };
        Ok(self.plain_leaf(name, construct, loc))
    }

    fn scan(&mut self, header: &Header) -> PResult<StmtId> {
        let inclusive = header.has(ClauseName::Inclusive);
        let marker = self.sequence(Vec::new(), header.loc);
        let scan = Scan {
            loc: header.loc,
            marker,
            inclusive,
            list: header.variables(if inclusive {
                ClauseName::Inclusive
            } else {
                ClauseName::Exclusive
            }),
        };
        match self
            .contents()
            .and_then(|contents| contents.scan.replace(scan))
        {
            Some(_) => Err(self.fail(header.loc, "a loop can have only one 'scan' directive")),
            None => Ok(marker),
        }
    }

    fn taskwait(&mut self, header: &mut Header) -> PResult<Construct> {
        let dependences = self.dependences(header);
        let nowait = header.has(ClauseName::Nowait);
        let is_exclusive =
            |it: &Dependence| matches!(it, Dependence::On(DependKind::MutexInOutSet, _));
        let problem = if dependences
            .iter()
            .flat_map(|it| &it.dependences)
            .any(is_exclusive)
        {
            "'taskwait' cannot depend with 'mutexinoutset'"
        } else if nowait && dependences.is_empty() {
            "'taskwait' takes 'nowait' only together with 'depend'"
        } else if header.expr(ClauseName::Nowait).is_some() {
            "the condition of 'nowait' on 'taskwait' must be a constant"
        } else {
            return Ok(Construct::Taskwait {
                dependences,
                nowait,
            });
        };
        Err(self.fail(header.loc, problem))
    }

    fn doacross(&mut self, header: &mut Header) -> PResult<Construct> {
        let clauses = header.take_arguments(|argument| match argument {
            Argument::Doacross(clause) => Ok(clause),
            other => Err(other),
        });
        if let Some(contents) = self.contents() {
            contents.has_doacross = true;
        }
        if let [Doacross::Source] = clauses[..] {
            return Ok(Construct::DoacrossSource);
        }
        let mut sinks = Vec::new();
        for clause in clauses {
            sinks.push(match clause {
                Doacross::Source => {
                    return Err(self.fail(
                        header.loc,
                        "'source' must be the only clause of its 'ordered'",
                    ));
                }
                Doacross::SinkOnPrevious => Sink::Previous,
                Doacross::Sink(loc, terms) => {
                    let offsets = terms.iter().map(|term| term.offset).collect();
                    if let Some(contents) = self.contents() {
                        contents.sinks.push((loc, terms));
                    }
                    Sink::Offsets(offsets)
                }
            });
        }
        Ok(Construct::DoacrossSink(sinks))
    }

    fn depobj_action(&mut self, header: &mut Header, object: ExprId) -> PResult<DepobjAction> {
        self.sema.modifiable(object, header.loc);
        self.sema.address_of(object, header.loc);
        let mut clauses = self.dependences(header);
        let names_object = |it: &Dependence| matches!(it, Dependence::Object(_));
        let destroyed = header.expr(ClauseName::Destroy);
        let problem = match clauses.pop() {
            _ if header.clauses.len() > 1 => "'depobj' takes only one clause",
            Some(clause) if clause.dependences.iter().any(names_object) => {
                "a depend object cannot be made from another"
            }
            Some(clause) => return Ok(DepobjAction::Init(clause)),
            None if destroyed.is_some_and(|it| !self.sema.unit.same_expression(it, object)) => {
                "'destroy' must name the object of its 'depobj'"
            }
            None => {
                let kind = find_argument!(header, Argument::DependKind(kind) => kind);
                return Ok(kind.map_or(DepobjAction::Destroy, DepobjAction::Update));
            }
        };
        Err(self.fail(header.loc, problem))
    }

    /// No device here has a foreign runtime, so every object is `omp_interop_none`, which is zero.
    /// What remains is to keep the directive's place among the tasks.
    fn interop(&mut self, mut header: Header) -> PResult<StmtId> {
        let loc = header.loc;
        let mut statements = Vec::from_iter(self.wait_for_dependences(&mut header));
        let initialised = header.variables(ClauseName::Init).into_iter();
        let mut objects: Vec<_> = initialised
            .map(|it| self.sema.variable(it.var, it.loc))
            .collect();
        objects.extend(
            header
                .clauses
                .iter()
                .filter_map(|clause| match clause.argument {
                    Argument::Expr(object) if clause.name == ClauseName::Destroy => Some(object),
                    _ => None,
                }),
        );
        for object in objects {
            let place = &self.sema.unit[object];
            if !self.is_omp_type(place.ty, "omp_interop_t") {
                return Err(self.fail(
                    place.loc,
                    "'interop' needs a variable of type 'omp_interop_t'",
                ));
            }
            let none = self.sema.int(0, TypeId::INT, loc);
            let assignment = self.sema.assign(object, none, loc);
            statements.push(self.evaluate(assignment));
        }
        Ok(self.sequence(statements, loc))
    }

    /// A `taskwait` with the header's `depend` clauses, if it has any.
    pub(in crate::openmp) fn wait_for_dependences(
        &mut self,
        header: &mut Header,
    ) -> Option<StmtId> {
        let dependences = self.dependences(header);
        let nowait = header.has(ClauseName::Nowait) && header.leaves == [DirectiveName::Interop];
        (!dependences.is_empty()).then(|| {
            self.plain_leaf(
                DirectiveName::Taskwait,
                Construct::Taskwait {
                    dependences,
                    nowait,
                },
                header.loc,
            )
        })
    }
}
