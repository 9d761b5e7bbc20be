//! Statements, and the jumps between them.

use cranelift_codegen::ir::{Block, InstBuilder, SourceLoc, types::I32};
use rustc_hash::FxHashMap;

use super::scope::Depth;
use super::{FunctionLowerer, exit};
use crate::ast::{Arm, ExprId, LabelId, Node, StmtId, StmtKind};

/// Where a `break` or a `continue` goes.
#[derive(Clone, Copy)]
struct Destination {
    block: Block,
    depth: Depth,
    is_used: bool,
}

#[derive(Clone, Copy)]
struct Label {
    block: Block,
    /// How many labels were placed before it, once it has been placed itself.
    position: Option<usize>,
}

/// The places that statements may jump to.
#[derive(Default)]
pub(super) struct Jumps {
    on_break: Option<Destination>,
    on_continue: Option<Destination>,
    labels: FxHashMap<LabelId, Label>,
    labels_placed: usize,
    /// The block that all computed gotos share. It takes the number of the label.
    dispatch: Option<Block>,
}

/// Selects the destination of `break` or that of `continue`.
type JumpKind = fn(&mut Jumps) -> &mut Option<Destination>;

impl Jumps {
    pub fn labels_placed(&self) -> usize {
        self.labels_placed
    }

    /// Whether control may come back to this point.
    pub fn may_repeat(&self) -> bool {
        self.on_continue.is_some() || self.labels_placed > 0
    }

    pub fn position_of(&self, label: LabelId) -> Option<usize> {
        self.labels.get(&label)?.position
    }
}

impl FunctionLowerer<'_, '_> {
    pub fn statement(&mut self, stmt: StmtId) {
        if self.is_broken || self.is_dead() && !self.contains_label(stmt, |_| true) {
            return;
        }
        let unit = self.unit;
        self.set_loc(unit[stmt].loc);
        match &unit[stmt].kind {
            StmtKind::Empty => {}
            &StmtKind::Expr(expr) => self.discard(expr),
            &StmtKind::Declare(var) => self.declare(var),
            StmtKind::Block { items, end } => self.in_block(stmt, items, |this| {
                this.set_loc(*end);
            }),
            StmtKind::If { arms, otherwise } => self.if_statement(arms, *otherwise),
            &StmtKind::While { condition, body } => self.for_loop(Some(condition), None, body),
            &StmtKind::DoWhile { body, condition } => self.do_loop(body, condition),
            &StmtKind::For {
                ref init,
                condition,
                step,
                body,
            } => self.in_block(stmt, init, |this| {
                this.set_loc(unit[stmt].loc);
                this.for_loop(condition, step, body);
            }),
            StmtKind::Switch(switch) => {
                let exit = self.builder.create_block();
                self.dispatch_switch(switch, exit);
                self.breakable(exit, |this| this.statement(switch.body));
                self.fall_into(exit);
            }
            &StmtKind::Label(label) => self.place_label(label),
            &StmtKind::Goto(label) => {
                let (block, depth) = (self.label_block(label), self.depth_at(label));
                exit::go_to(self, block, depth);
            }
            &StmtKind::ComputedGoto(target) => self.computed_goto(target),
            StmtKind::Break => self.leave(|jumps| &mut jumps.on_break),
            StmtKind::Continue => self.leave(|jumps| &mut jumps.on_continue),
            &StmtKind::Return(value) => {
                let value = value.map(|value| self.value(value));
                self.return_from_function(value);
            }
            &StmtKind::Directive(directive) => {
                let outcome = self.directive(directive);
                self.check(outcome);
            }
        }
    }

    pub fn statements(&mut self, items: &[StmtId]) {
        items.iter().for_each(|&item| self.statement(item));
    }

    /// Runs `lower` on code that no `goto` enters or leaves. Its labels are made afresh, so that
    /// one function may hold several copies of it.
    pub fn with_own_labels<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let labels = std::mem::take(&mut self.jumps.labels);
        let dispatch = self.jumps.dispatch.take();
        let result = lower(self);
        if self.jumps.dispatch.is_some() {
            let next = self.builder.create_block();
            self.jump(next, &[]);
            self.finish_computed_gotos();
            self.start_block(next);
        }
        (self.jumps.labels, self.jumps.dispatch) = (labels, dispatch);
        result
    }

    /// Runs `lower` on the body of a loop. Both its end and a `continue` lead to what follows.
    pub fn continuable<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.skippable(|jumps| &mut jumps.on_continue, lower)
    }

    /// Runs `lower`, in which the jump of one kind leads to what follows.
    fn skippable<T>(&mut self, kind: JumpKind, lower: impl FnOnce(&mut Self) -> T) -> T {
        let block = self.builder.create_block();
        let (result, is_used) = self.with_destination(kind, block, lower);
        if is_used {
            self.fall_into(block);
        }
        result
    }

    fn breakable(&mut self, exit: Block, lower: impl FnOnce(&mut Self)) {
        self.with_destination(|jumps| &mut jumps.on_break, exit, lower);
    }

    /// Also gives whether any jump went to `block`.
    fn with_destination<T>(
        &mut self,
        kind: JumpKind,
        block: Block,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> (T, bool) {
        let destination = Destination {
            block,
            depth: self.depth(),
            is_used: false,
        };
        let outer = kind(&mut self.jumps).replace(destination);
        let result = lower(self);
        let inner = std::mem::replace(kind(&mut self.jumps), outer);
        (result, inner.is_some_and(|it| it.is_used))
    }

    /// Lowers the `items` of a block and then its `rest`, in a scope of their own.
    fn in_block(&mut self, block: StmtId, items: &[StmtId], rest: impl FnOnce(&mut Self)) {
        let scope = self.open_scope();
        let outer = (self.scopes.block, self.scopes.labels_before_block);
        self.scopes.block = Some(block);
        self.scopes.labels_before_block = self.jumps.labels_placed;
        self.statements(items);
        rest(self);
        (self.scopes.block, self.scopes.labels_before_block) = outer;
        self.close_scope(scope);
        self.recycle(items);
    }

    /// Whether a jump from outside could reach a label in `stmt` that `is_wanted`.
    pub fn contains_label(&self, stmt: StmtId, is_wanted: impl Fn(LabelId) -> bool) -> bool {
        let mut found = false;
        self.unit.walk(stmt, |node| {
            let Node::Stmt(stmt) = node else { return false };
            found |= matches!(self.unit[stmt].kind, StmtKind::Label(label) if is_wanted(label));
            !found
        });
        found
    }

    fn if_statement(&mut self, arms: &[Arm], otherwise: Option<StmtId>) {
        let end = self.builder.create_block();
        for (index, arm) in arms.iter().enumerate() {
            let is_last = index + 1 == arms.len() && otherwise.is_none();
            let then = self.builder.create_block();
            let next = if is_last {
                end
            } else {
                self.builder.create_block()
            };
            self.branch(arm.condition, then, next);
            self.start_block(then);
            self.statement(arm.body);
            if !is_last {
                self.jump(end, &[]);
                self.start_block(next);
            }
        }
        self.statements(otherwise.as_slice());
        self.fall_into(end);
    }

    fn start_loop(&mut self) -> Block {
        let header = self.builder.create_block();
        if self.parent.is_optimising() {
            self.hints.loop_at(header).location = SourceLoc::new(self.loc.bits());
        }
        self.jump(header, &[]);
        self.start_open_block(header);
        header
    }

    fn loop_body(&mut self, body: StmtId, exit: Block) {
        self.breakable(exit, |this| this.continuable(|this| this.statement(body)));
    }

    fn for_loop(&mut self, condition: Option<ExprId>, step: Option<ExprId>, body: StmtId) {
        let header = self.start_loop();
        let exit = self.builder.create_block();
        if let Some(condition) = condition {
            let first = self.builder.create_block();
            self.branch(condition, first, exit);
            self.start_block(first);
        }
        self.loop_body(body, exit);
        if let Some(step) = step.filter(|_| !self.is_dead()) {
            self.set_loc(self.unit[step].loc);
            self.discard(step);
        }
        self.jump(header, &[]);
        self.builder.seal_block(header);
        self.start_block(exit);
    }

    fn do_loop(&mut self, body: StmtId, condition: ExprId) {
        // Macros are full of `do { } while (0)`, which is no loop at all.
        if self.unit.int_value(condition) == Some(0) {
            let once = |this: &mut Self| this.continuable(|this| this.statement(body));
            return self.skippable(|jumps| &mut jumps.on_break, once);
        }
        let (header, exit) = (self.start_loop(), self.builder.create_block());
        self.loop_body(body, exit);
        self.branch(condition, header, exit);
        self.builder.seal_block(header);
        self.start_block(exit);
    }

    fn leave(&mut self, kind: JumpKind) {
        let Some(destination) = kind(&mut self.jumps) else {
            return self.error("this statement cannot leave its region");
        };
        destination.is_used = true;
        let Destination { block, depth, .. } = *destination;
        exit::go_to(self, block, depth);
    }

    pub fn label_block(&mut self, label: LabelId) -> Block {
        let new = || Label {
            block: self.builder.create_block(),
            position: None,
        };
        self.jumps.labels.entry(label).or_insert_with(new).block
    }

    /// Gives one block to each run of `case` labels directly in the body of a switch.
    pub fn merge_adjacent_cases(&mut self, body: StmtId) {
        let unit = self.unit;
        let StmtKind::Block { items, .. } = &unit[body].kind else {
            return;
        };
        let case = |item: StmtId| match unit[item].kind {
            StmtKind::Label(label) if unit[label].name.is_none() => Some(label),
            _ => None,
        };
        for pair in items.windows(2) {
            if let (Some(first), Some(second)) = (case(pair[0]), case(pair[1])) {
                let (block, position) = (self.label_block(first), None);
                self.jumps.labels.insert(second, Label { block, position });
            }
        }
    }

    fn place_label(&mut self, label: LabelId) {
        let block = self.label_block(label);
        if self.unit[label].name.is_none() {
            self.jumps.labels.remove(&label);
            if self.builder.current_block() != Some(block) {
                self.fall_into(block);
            }
            return;
        }
        self.jump(block, &[]);
        let position = Some(self.jumps.labels_placed);
        self.jumps.labels.insert(label, Label { block, position });
        self.jumps.labels_placed += 1;
        self.start_open_block(block);
    }

    /// As with gcc, a computed goto runs no clean-ups.
    fn computed_goto(&mut self, target: ExprId) {
        let address = self.scalar(target);
        let number = self.builder.ins().ireduce(I32, address);
        let dispatch = *self.jumps.dispatch.get_or_insert_with(|| {
            let block = self.builder.create_block();
            self.builder.append_block_param(block, I32);
            block
        });
        self.jump(dispatch, &[number]);
        self.start_dead_block();
    }

    /// Fills the block that computed gotos lead to, now that their labels are placed.
    pub fn finish_computed_gotos(&mut self) {
        let Some(dispatch) = self.jumps.dispatch.take() else {
            return;
        };
        let unit = self.unit;
        let body = self.source.and_then(|source| unit[source].body.as_ref());
        let targets = body.iter().flat_map(|body| &body.computed_targets);
        let nowhere = self.builder.create_block();
        let block_of = |label| self.jumps.labels.get(label).map_or(nowhere, |it| it.block);
        let blocks: Vec<_> = [nowhere].into_iter().chain(targets.map(block_of)).collect();
        self.start_block(dispatch);
        let number = self.builder.block_params(dispatch)[0];
        self.jump_table(number, &blocks, nowhere);
        self.start_block(nowhere);
        self.trap();
    }
}
