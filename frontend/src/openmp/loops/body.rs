//! Fits a nest to its directive's clauses, and to the directives in its body.

use super::Gathered;
use crate::ast::directive::{LoopBody, LoopNest};
use crate::ast::{Node, StmtId, VarId};
use crate::openmp::nesting::{Contents, Scan};
use crate::openmp::syntax::{Attribute, DataItem, Header, ReductionModifier, SinkTerm};
use crate::openmp::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;

impl Parser<'_> {
    /// The nest of a loop directive. The header's items are left saying what becomes of the loops'
    /// own variables: either nothing, or `lastprivate`.
    pub(in crate::openmp) fn associated_loops(
        &mut self,
        header: &mut Header,
        first: StmtId,
        contents: &Contents,
        prelude: &mut Vec<StmtId>,
    ) -> PResult<LoopNest> {
        let mut gathered = match header.leaves[0].transforms_loops() {
            true => self.transformed_loops(header, first)?,
            false => self.shared_loops(header, first)?,
        };
        for (loc, terms) in &contents.sinks {
            self.check_sink(&gathered.nest, terms, *loc)?;
        }
        if header.has_reduction(ReductionModifier::Inscan) {
            self.split_at_scan(header, &mut gathered.nest, contents.scan.as_ref())?;
        }
        self.settle_loop_variables(header, &gathered)?;
        prelude.extend(gathered.lengths);
        Ok(gathered.nest)
    }

    fn shared_loops(&mut self, header: &Header, first: StmtId) -> PResult<Gathered> {
        let collapse = header.number(ClauseName::Collapse).unwrap_or(1) as usize;
        let Some(dimensions) = header.number(ClauseName::Ordered) else {
            return self.gather_loops(first, collapse, &header.name());
        };
        if (dimensions as usize) < collapse {
            let message =
                format!("'ordered({dimensions})' must cover all of 'collapse({collapse})'");
            return Err(self.fail(header.loc, message));
        }
        let mut gathered = self.gather_loops(first, dimensions as usize, &header.name())?;
        if !gathered.nest.transformations.is_empty() {
            return Err(self.fail(header.loc, "'ordered(n)' cannot apply to transformed loops"));
        }
        self.check_plain_nest(&gathered.nest, "'ordered(n)'")?;
        gathered.nest.collapse = collapse;
        Ok(gathered)
    }

    fn check_sink(&mut self, nest: &LoopNest, terms: &[SinkTerm], loc: Loc) -> PResult<()> {
        let variables = || nest.loops.iter().map(|each| each.var);
        if terms.iter().map(|term| term.variable.var).eq(variables()) {
            let leading = terms
                .iter()
                .zip(&nest.loops)
                .find(|(term, _)| term.offset != 0);
            if leading.is_none_or(|(term, each)| (term.offset > 0) == each.test.counts_up()) {
                self.sema.warn(
                    "openmp",
                    loc,
                    "this 'sink' is not an earlier iteration, so it may wait for ever",
                );
            }
            return Ok(());
        }
        let mut pairs = terms.iter().zip(variables());
        let wrong = pairs.find(|(term, var)| term.variable.var != *var);
        let names: Vec<String> = variables().map(|var| self.variable_name(var)).collect();
        let message = format!(
            "a 'sink' must name each loop's variable in order: '{}'",
            names.join(", ")
        );
        Err(self.fail(wrong.map_or(loc, |(term, _)| term.variable.loc), message))
    }

    fn split_at_scan(
        &mut self,
        header: &Header,
        nest: &mut LoopNest,
        scan: Option<&Scan>,
    ) -> PResult<()> {
        let (Some(scan), &LoopBody::Plain(body)) = (scan, &nest.body) else {
            return Err(self.fail(
                header.loc,
                "'reduction(inscan, ...)' needs a 'scan' directive in the loop",
            ));
        };
        self.check_plain_nest(nest, "'scan'")?;
        self.check_scan_list(header, scan)?;
        let unit = &self.sema.unit;
        let items = unit.block_items(body);
        let Some(position) = items.iter().position(|&item| item == scan.marker) else {
            return Err(self.fail(
                scan.loc,
                "'scan' must be directly inside the body of its loop",
            ));
        };
        let (before, after) = (items[..position].to_vec(), items[position + 1..].to_vec());
        let declared: Vec<VarId> = (before
            .iter()
            .filter_map(|&it| unit.declared_variable(Node::Stmt(it))))
        .collect();
        if let Some((var, loc)) = after
            .iter()
            .find_map(|&it| unit.find_use(it, |var| declared.contains(&var)))
        {
            let name = self.variable_name(var);
            return Err(self.fail(
                loc,
                format!("'{name}' is declared before 'scan', so it cannot be used after it"),
            ));
        }
        let (input, output) = if scan.inclusive {
            (before, after)
        } else {
            (after, before)
        };
        nest.body = LoopBody::Scan {
            input,
            output,
            inclusive: scan.inclusive,
        };
        Ok(())
    }

    fn check_scan_list(&mut self, header: &Header, scan: &Scan) -> PResult<()> {
        let reduced = || {
            header
                .items
                .iter()
                .filter(|item| item.reduction_modifier().is_some())
        };
        let unreduced = scan
            .list
            .iter()
            .find(|named| reduced().all(|it| it.var != named.var));
        let unscanned = reduced().find(|item| scan.list.iter().all(|it| it.var != item.var));
        let (var, loc) = match (unreduced, unscanned) {
            (Some(named), _) => (named.var, named.loc),
            (_, Some(item)) => (item.var, item.loc),
            _ => return Ok(()),
        };
        let name = self.variable_name(var);
        Err(self.fail(
            loc,
            format!("'{name}' must be in both 'reduction(inscan, ...)' and 'scan'"),
        ))
    }

    fn settle_loop_variables(&mut self, header: &mut Header, gathered: &Gathered) -> PResult<()> {
        use DirectiveName::{Distribute, Loop, Simd};
        let is_own = |var| gathered.nest.loops.iter().any(|each| each.var == var);
        // On a combined directive, `shared` speaks of the leaves around the loop.
        if header.leaves.len() > 1 {
            header
                .items
                .retain(|item| item.clause != ClauseName::Shared || !is_own(item.var));
        }
        for item in &header.items {
            let problem = match (item.attribute, is_own(item.var)) {
                (Attribute::Lastprivate { .. }, false) if header.has_leaf(Loop) => {
                    "on 'loop' only a loop variable can be"
                }
                (Attribute::Linear(_), false) if header.has_leaf(Distribute) => {
                    "with 'distribute' only a loop variable can be"
                }
                (_, false) | (Attribute::Private | Attribute::Lastprivate { .. }, _) => continue,
                (Attribute::Linear(_), _)
                    if header.has_leaf(Simd) && gathered.nest.loops.len() == 1 =>
                {
                    continue;
                }
                _ => "it is a loop variable, which is private",
            };
            let (name, clause) = (self.variable_name(item.var), item.clause);
            return Err(self.fail(
                item.loc,
                format!("'{name}' cannot be listed in '{clause}': {problem}"),
            ));
        }
        let keeps_all =
            header.has_leaf(Simd) || header.has_leaf(Loop) || header.leaves[0].transforms_loops();
        for &var in &gathered.outer_variables {
            let listed = header.items.iter().position(|item| item.var == var);
            let listed = listed.map(|position| header.items.remove(position));
            if listed.map_or(keeps_all, |item| item.clause != ClauseName::Private) {
                header.items.push(DataItem {
                    clause: ClauseName::Lastprivate,
                    var,
                    loc: header.loc,
                    attribute: Attribute::Lastprivate { conditional: false },
                });
            }
        }
        Ok(())
    }
}
