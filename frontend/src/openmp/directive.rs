//! The parser's ways in, and the choice of what to do with a directive.

use super::syntax::{Argument, Header, find_argument};
use super::table::{Association, combined_name};
use super::{ClauseName, DirectiveName};
use crate::ast::{ExprKind, FunctionId, StmtId, VarId};
use crate::parse::{PResult, Parser};
use crate::sema::Parameters;
use crate::source::Loc;
use crate::token::TokenKind;

/// Where a directive stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    FileScope,
    /// Among the declarations and statements of a block.
    BlockItem,
    /// Where C needs exactly one statement, as after `if (...)`.
    Substatement,
}

#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub position: Position,
    /// For a variant of a metadirective: the token after that metadirective.
    pub resume: Option<usize>,
    /// Whether it applies to everything up to an `end metadirective`.
    pub is_delimited: bool,
}

impl Placement {
    fn new(position: Position) -> Self {
        Self {
            position,
            resume: None,
            is_delimited: false,
        }
    }
}

impl Parser<'_> {
    /// The rest of a directive at file scope, after `omp`.
    pub(crate) fn omp_declaration(&mut self) -> PResult<()> {
        self.directive(Placement::new(Position::FileScope))
            .map(drop)
    }

    /// The rest of a directive in a function, after `omp`, with the statement that it applies to.
    pub(crate) fn omp_statement(&mut self, in_compound: bool) -> PResult<StmtId> {
        self.directive(Placement::new(match in_compound {
            true => Position::BlockItem,
            false => Position::Substatement,
        }))
    }

    /// The rest of OpenACC's `atomic`, which is spelled like OpenMP's.
    pub(crate) fn atomic_directive(&mut self, loc: Loc) -> PResult<StmtId> {
        let placement = Placement::new(Position::Substatement);
        let header = self.header(vec![DirectiveName::Atomic], loc)?;
        self.end_directive(placement)?;
        self.construct(header, placement)
    }

    pub(crate) fn omp_function_declared(
        &mut self,
        function: FunctionId,
        parameters: Option<&Parameters>,
    ) {
        self.offload_function_declared(function);
        self.apply_to_function(function, parameters);
    }

    pub(crate) fn omp_variable_declared(&mut self, var: VarId) {
        self.offload_variable_declared(var);
        self.refuse_waiting_directives();
    }

    /// Finishes the directives in the body of the current function.
    pub(crate) fn omp_function_body(&mut self, block: StmtId) {
        self.select_variants();
        let is_whole = !std::mem::take(&mut self.omp.has_lost_construct);
        if !self.omp.unsettled.is_empty() {
            self.check_jumps(block);
            if is_whole {
                self.settle_sharing(block);
            }
            self.omp.unsettled.clear();
        }
    }

    pub(crate) fn omp_finish(&mut self) {
        self.refuse_waiting_directives();
        self.refuse_unended_directives();
        self.offload_finish();
    }

    /// A directive from its name on. After an error in its own tokens, parsing goes on behind it.
    pub(super) fn directive(&mut self, placement: Placement) -> PResult<StmtId> {
        let loc = self.peek().loc;
        if self.is_switched_off() {
            self.skip_directive(placement);
            return self.no_directive(placement, loc);
        }
        let Ok(leaves) = self.directive_name() else {
            return self.recover_from_directive(placement, false, loc);
        };
        let first = leaves[0];
        if matches!(
            first,
            DirectiveName::Metadirective | DirectiveName::BeginMetadirective
        ) {
            return self.metadirective(first, placement, loc);
        }
        let has_body = matches!(first.association(), Association::Block | Association::Loop);
        let header = self.placed_header(leaves, placement, loc);
        match header.and_then(|header| self.end_directive(placement).map(|()| header)) {
            Ok(Some(header)) => self.executable(header, placement),
            Ok(None) => {
                self.skip_unselected_variants();
                self.no_directive(placement, loc)
            }
            Err(_) => {
                let has_body = has_body && first != DirectiveName::Ordered;
                self.recover_from_directive(placement, has_body, loc)
            }
        }
    }

    /// Reads a directive to its end, and gives its header unless nothing of it is left to run.
    fn placed_header(
        &mut self,
        leaves: Vec<DirectiveName>,
        placement: Placement,
        loc: Loc,
    ) -> PResult<Option<Header>> {
        let name = combined_name(&leaves);
        let association = leaves[0].association();
        if association == Association::Declarative {
            self.check_is_block_item(&name, placement, loc)?;
            return self.declarative(leaves[0], loc).map(|()| None);
        }
        let header = self.header(leaves, loc)?;
        match header.leaves[0] {
            DirectiveName::Nothing => return Ok(None),
            DirectiveName::EndMetadirective => {
                return Err(self.fail(loc, "'end metadirective' has no 'begin metadirective'"));
            }
            DirectiveName::Error
                if find_argument!(header, Argument::AtExecution(true) => ()).is_none() =>
            {
                return self.error_at_compilation(&header).map(|()| None);
            }
            _ => {}
        }
        if placement.position == Position::FileScope {
            return Err(self.fail(loc, format!("'{name}' must be inside a function")));
        }
        if header.stands_alone() {
            self.check_is_block_item(&name, placement, loc)?;
        }
        Ok(Some(header))
    }

    fn check_is_block_item(&mut self, name: &str, placement: Placement, loc: Loc) -> PResult<()> {
        if placement.position != Position::Substatement {
            return Ok(());
        }
        let message = format!("'{name}' cannot be the whole body of another statement");
        Err(self.fail_with_help(loc, message, "put braces around it"))
    }

    fn executable(&mut self, mut header: Header, placement: Placement) -> PResult<StmtId> {
        let is_stray_scan = header.leaves == [DirectiveName::Scan] && self.omp.regions.is_empty();
        if !self.sema.options.openmp && (is_stray_scan || !header.keep_only_simd()) {
            return self.no_directive(placement, header.loc);
        }
        match header.leaves[0] {
            DirectiveName::Assume => self.associated_statement(placement),
            DirectiveName::Dispatch => self.dispatch(header, placement),
            _ if header.stands_alone() => {
                let loc = header.loc;
                let statement = self.standalone(header);
                Ok(statement.unwrap_or_else(|_| self.sequence(Vec::new(), loc)))
            }
            _ => self.construct(header, placement),
        }
    }

    /// Whether `-fopenmp-simd` leaves out the directive at the cursor.
    fn is_switched_off(&mut self) -> bool {
        use DirectiveName::*;
        if self.sema.options.openmp {
            return false;
        }
        let start = self.position();
        let mut applies = self.at_word("ordered");
        while let Some(leaf) = self.eat_leaf_name() {
            applies |= leaf.transforms_loops()
                || matches!(leaf, Simd | Loop | Scan | DeclareSimd | DeclareReduction);
        }
        self.seek(start);
        !applies
    }

    /// Moves from the end of a directive's own tokens to what follows it.
    pub(super) fn end_directive(&mut self, placement: Placement) -> PResult<()> {
        self.expect_directive_end()?;
        match placement.resume {
            Some(position) => self.seek(position),
            None => drop(self.expect(TokenKind::PragmaEnd)?),
        }
        Ok(())
    }

    pub(super) fn skip_directive(&mut self, placement: Placement) {
        if let Some(position) = placement.resume {
            return self.seek(position);
        }
        while !self.at(TokenKind::Eof) && self.bump().kind != TokenKind::PragmaEnd {}
    }

    pub(super) fn recover_from_directive(
        &mut self,
        placement: Placement,
        has_body: bool,
        loc: Loc,
    ) -> PResult<StmtId> {
        self.skip_directive(placement);
        if placement.position == Position::FileScope || self.at(TokenKind::RBrace) {
            return Ok(self.sequence(Vec::new(), loc));
        }
        self.omp.has_lost_construct = true;
        self.omp.broken_regions += 1;
        let statement = match has_body {
            true => self.associated_statement(placement),
            false => self.no_directive(placement, loc),
        };
        self.omp.broken_regions -= 1;
        statement
    }

    /// What stands in the place of a directive that has no effect at run time.
    pub(super) fn no_directive(&mut self, placement: Placement, loc: Loc) -> PResult<StmtId> {
        if placement.position == Position::Substatement || placement.is_delimited {
            return self.associated_statement(placement);
        }
        Ok(self.sequence(Vec::new(), loc))
    }

    pub(super) fn associated_statement(&mut self, placement: Placement) -> PResult<StmtId> {
        match placement.is_delimited {
            true => self.block_items_until(DirectiveName::EndMetadirective),
            false => self.structured_block(),
        }
    }

    /// The items of a block up to its closing brace or to a directive of this name, in a scope.
    pub(super) fn block_items_until(&mut self, separator: DirectiveName) -> PResult<StmtId> {
        let loc = self.peek().loc;
        let mut items = Vec::new();
        self.sema.push_scope();
        while !self.at(TokenKind::RBrace) && !self.at(TokenKind::Eof) && !self.at_pragma(separator)
        {
            self.block_item(&mut items);
        }
        self.sema.pop_scope();
        Ok(self.sequence(items, loc))
    }

    /// Whether a pragma with a directive of this name starts at the cursor.
    pub(super) fn at_pragma(&mut self, name: DirectiveName) -> bool {
        let start = self.position();
        let is_there = self.eat_pragma_name() == Some(name);
        self.seek(start);
        is_there
    }

    /// Takes as much of `#pragma omp name` as there is.
    pub(super) fn eat_pragma_name(&mut self) -> Option<DirectiveName> {
        (self.eat(TokenKind::PragmaStart) && self.eat_word("omp")).then(|| self.eat_leaf_name())?
    }

    /// Takes a whole pragma that has no clauses, if it is at the cursor.
    pub(super) fn eat_pragma(&mut self, name: DirectiveName) -> PResult<bool> {
        if !self.at_pragma(name) {
            return Ok(false);
        }
        self.eat_pragma_name();
        self.header(vec![name], self.peek().loc)?;
        self.expect(TokenKind::PragmaEnd).map(|_| true)
    }

    fn error_at_compilation(&mut self, header: &Header) -> PResult<()> {
        let mut text = "'error' directive".to_owned();
        if let Some(message) = header.expr(ClauseName::Message) {
            let unit = &self.sema.unit;
            let literal = match unit[unit.without_conversions(message)].kind {
                ExprKind::AddressOf(place) => Some(&unit[place].kind),
                _ => None,
            };
            let Some(&ExprKind::String(literal)) = literal else {
                let problem = "'message' needs a string literal, unless 'at(execution)' is given";
                return Err(self.fail(unit[message].loc, problem));
            };
            text = String::from_utf8_lossy(&unit[literal].bytes)
                .trim_end_matches('\0')
                .to_owned();
        }
        match header.is_fatal() {
            true => self.sema.error(header.loc, text),
            false => self.sema.warn("openmp", header.loc, text),
        }
        Ok(())
    }
}

impl Header {
    fn stands_alone(&self) -> bool {
        let has_body = matches!(
            self.leaves[0].association(),
            Association::Block | Association::Loop
        );
        !has_body || self.is_doacross()
    }

    /// Cuts it down to what applies under `-fopenmp-simd`. False if nothing does.
    fn keep_only_simd(&mut self) -> bool {
        use DirectiveName::{Loop, Ordered, Simd};
        if self.leaves == [Ordered] {
            self.clauses
                .retain(|clause| clause.name == ClauseName::Simd);
            return !self.clauses.is_empty();
        }
        if self.has_leaf(Simd) || self.has_leaf(Loop) {
            self.leaves = vec![Simd];
            self.clauses.retain(|clause| Simd.allows(clause.name));
            self.items.retain(|item| Simd.allows(item.clause));
        }
        true
    }
}
