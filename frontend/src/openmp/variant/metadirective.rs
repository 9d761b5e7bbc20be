//! `metadirective`. Each variant that may be selected is parsed with its own copy of the statement.

use std::collections::BTreeMap;

use super::selector::{Context, Selector, candidates};
use crate::ast::directive::{ByDevice, Construct};
use crate::ast::{Node, StmtId, StmtKind};
use crate::openmp::directive::{Placement, Position};
use crate::openmp::table::Association;
use crate::openmp::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;

/// The most copies of one statement that metadirectives inside one another may need.
const MOST_COPIES: usize = 256;

/// A `when` or `otherwise` clause.
struct Alternative {
    selector: Selector,
    /// The token at which its directive starts, unless that is `nothing`.
    directive: Option<usize>,
}

/// What all the alternatives of a metadirective apply to.
#[derive(Clone, Copy)]
struct Site {
    placement: Placement,
    /// The token after the metadirective.
    next: usize,
    has_statement: bool,
    loc: Loc,
}

/// The alternatives to try in a context, best first. Only the last has no condition.
fn outcomes<'a>(
    whens: &'a [Alternative],
    otherwise: &'a Alternative,
    context: &Context,
) -> Vec<&'a Alternative> {
    let selectors: Vec<&Selector> = whens.iter().map(|it| &it.selector).collect();
    let positions = candidates(&selectors, context).into_iter();
    let mut chosen: Vec<_> = positions.map(|position| &whens[position]).collect();
    if chosen.iter().all(|it| it.selector.condition.is_some()) {
        chosen.push(otherwise);
    }
    chosen
}

impl Parser<'_> {
    /// From after the name, to the end of the statement if there is one.
    pub(in crate::openmp) fn metadirective(
        &mut self,
        name: DirectiveName,
        placement: Placement,
        loc: Loc,
    ) -> PResult<StmtId> {
        if placement.resume.is_some() {
            self.fail(loc, "a metadirective cannot select another");
            return self.recover_from_directive(placement, false, loc);
        }
        let clauses = self.alternatives(name, loc);
        let Ok((whens, otherwise)) =
            clauses.and_then(|it| self.end_directive(placement).map(|()| it))
        else {
            return self.recover_from_directive(placement, false, loc);
        };
        let choices = (self.contexts()).map(|context| outcomes(&whens, &otherwise, &context));
        let next = self.position();
        let mut all = choices.host.iter().chain(&choices.device);
        let site = Site {
            placement: Placement {
                resume: Some(next),
                is_delimited: name == DirectiveName::BeginMetadirective,
                ..placement
            },
            next,
            has_statement: all.any(|it| self.takes_statement(it)),
            loc,
        };
        let selected = self.copy_for_each(&choices, site);
        if site.placement.is_delimited && !self.eat_pragma(DirectiveName::EndMetadirective)? {
            return Err(self.fail(loc, "'begin metadirective' has no 'end metadirective'"));
        }
        selected
    }

    fn copy_for_each(
        &mut self,
        choices: &ByDevice<Vec<&Alternative>>,
        site: Site,
    ) -> PResult<StmtId> {
        let ByDevice { host, device } = choices;
        let is_alike = host.len() == device.len()
            && host.iter().zip(device).all(|(&a, &b)| std::ptr::eq(a, b));
        let own = host.len() + if is_alike { 0 } else { device.len() };
        let copies = self.omp.variants.copies.max(1) * own;
        if site.placement.position == Position::FileScope && own > 1 {
            let message = "a metadirective outside a function must have one outcome";
            return Err(self.fail(site.loc, message));
        }
        if copies > MOST_COPIES {
            let message = format!("these metadirectives have more than {MOST_COPIES} outcomes");
            return Err(self.fail(site.loc, message));
        }
        let outer = std::mem::replace(&mut self.omp.variants.copies, copies);
        let selected = match is_alike {
            true => self.first_that_holds(host, site, &mut None),
            false => self.by_device(choices, site),
        };
        self.omp.variants.copies = outer;
        selected
    }

    /// The `when` clauses, and what applies if none does.
    fn alternatives(
        &mut self,
        name: DirectiveName,
        loc: Loc,
    ) -> PResult<(Vec<Alternative>, Alternative)> {
        let mut whens = Vec::new();
        let mut otherwise = Alternative {
            selector: Selector::default(),
            directive: None,
        };
        self.each_clause(&[name], loc, |parser, clause, _| {
            parser.in_parentheses(|parser| {
                if clause == ClauseName::When {
                    let selector = parser.selector()?;
                    parser.expect(TokenKind::Colon)?;
                    let directive = parser.skip_variant()?;
                    whens.push(Alternative {
                        selector,
                        directive,
                    });
                } else {
                    otherwise.directive = parser.skip_variant()?;
                }
                Ok(())
            })
        })?;
        Ok((whens, otherwise))
    }

    /// Moves past a directive in parentheses, and gives its start.
    fn skip_variant(&mut self) -> PResult<Option<usize>> {
        let start = self.position();
        let is_nothing = self.at(TokenKind::RParen) || self.leaf_name()? == DirectiveName::Nothing;
        self.skip_to_closer();
        Ok((!is_nothing).then_some(start))
    }

    fn takes_statement(&mut self, alternative: &Alternative) -> bool {
        let resume = self.position();
        let name = alternative.directive.and_then(|start| {
            self.seek(start);
            self.eat_leaf_name()
        });
        let is_doacross = self.at_word("depend") || self.at_word("doacross");
        self.seek(resume);
        name.is_some_and(|name| match name {
            DirectiveName::Ordered => !is_doacross,
            _ => matches!(name.association(), Association::Block | Association::Loop),
        })
    }

    fn by_device(&mut self, choices: &ByDevice<Vec<&Alternative>>, site: Site) -> PResult<StmtId> {
        let mut first_copy = None;
        let construct = Construct::ByDevice(ByDevice {
            host: self.first_that_holds(&choices.host, site, &mut first_copy)?,
            device: self.first_that_holds(&choices.device, site, &mut first_copy)?,
        });
        Ok(self.plain_leaf(DirectiveName::Metadirective, construct, site.loc))
    }

    /// A chain of `if` statements with a copy of the statement in each arm.
    fn first_that_holds(
        &mut self,
        alternatives: &[&Alternative],
        site: Site,
        first_copy: &mut Option<StmtId>,
    ) -> PResult<StmtId> {
        let mut rest = None;
        for alternative in alternatives.iter().rev() {
            let errors = self.sema.diagnostics.error_count();
            let statement = match *first_copy {
                Some(first) => self.scoped(|parser| {
                    parser.hide_labels(first);
                    parser.alternative_statement(alternative, site)
                })?,
                None => self.alternative_statement(alternative, site)?,
            };
            first_copy.get_or_insert(statement);
            // Another copy would only repeat the errors.
            if self.failed_since(errors) {
                return Ok(statement);
            }
            rest = Some(match alternative.selector.condition {
                Some(condition) => self.branch(condition, statement, rest),
                None => statement,
            });
        }
        Ok(rest.unwrap_or_else(|| self.sequence(Vec::new(), site.loc)))
    }

    /// Lets the current scope define anew the labels that a statement has.
    fn hide_labels(&mut self, statement: StmtId) {
        let (unit, mut labels) = (&self.sema.unit, BTreeMap::new());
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
            self.sema.declare_local_label(name, loc);
        }
    }

    fn alternative_statement(&mut self, alternative: &Alternative, site: Site) -> PResult<StmtId> {
        let mut statements = Vec::new();
        self.seek(alternative.directive.unwrap_or(site.next));
        statements.push(match alternative.directive {
            Some(_) => self.directive(site.placement)?,
            None => self.no_directive(site.placement, site.loc)?,
        });
        if self.position() == site.next && (site.has_statement || site.placement.is_delimited) {
            statements.push(self.associated_statement(site.placement)?);
        }
        Ok(self.sequence(statements, site.loc))
    }
}
