//! `asm` statements. There is no assembler, so only those that do no work can be compiled.

use super::Sema;
use crate::ast::{Builtin, ExprId, ExprKind, StmtKind};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::TypeId;

/// An output or input.
pub struct AsmOperand {
    pub name: Option<Symbol>,
    pub constraint: Vec<u8>,
    pub expr: ExprId,
}

const REFUSAL: &str =
    "inline assembly is not supported, apart from an empty barrier, 'pause' and 'yield'";

impl Sema<'_> {
    pub fn asm_statement(
        &mut self,
        template: &[u8],
        outputs: &[AsmOperand],
        inputs: &[AsmOperand],
        loc: Loc,
    ) -> StmtKind {
        let words = template.split(|&it| it.is_ascii_whitespace() || it == b';');
        let builtin = match words.filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
            [] => Builtin::CompilerBarrier,
            [b"pause" | b"yield"] | [b"rep", b"nop"] => Builtin::SpinHint,
            _ => {
                self.note_in_body(|body| body.has_unsupported = true);
                return StmtKind::Expr(self.expr(
                    ExprKind::Unsupported(REFUSAL),
                    TypeId::VOID,
                    loc,
                ));
            }
        };
        // An output that shares its place with an input comes out as that went in.
        let mut untied: Vec<_> = outputs
            .iter()
            .map(|it| self.modifiable_operand(it, loc))
            .collect();
        let mut effects = Vec::new();
        for input in inputs {
            let tied = self
                .tied_output(input, outputs)
                .and_then(|it| untied.get_mut(it)?.take());
            effects.push(match tied {
                Some(target) => {
                    let value = self.cast(input.expr, self.ty(target), loc);
                    self.assign(target, value, loc)
                }
                None => input.expr,
            });
        }
        effects.extend(untied.into_iter().flatten());
        effects.retain(|&effect| self.unit.has_side_effects(effect));
        effects.push(self.expr(
            ExprKind::Builtin(builtin, Box::default()),
            TypeId::VOID,
            loc,
        ));
        let evaluate = |effect| {
            let value = self.value(effect);
            self.stmt(StmtKind::Expr(value), loc)
        };
        let items = effects.into_iter().map(evaluate).collect();
        StmtKind::Block { items, end: loc }
    }

    fn modifiable_operand(&mut self, output: &AsmOperand, loc: Loc) -> Option<ExprId> {
        match self.unit.types.is_array(self.ty(output.expr)) {
            true => Some(output.expr),
            false => self.modifiable(output.expr, loc),
        }
    }

    /// The output that an input's constraint names, as `"0"` or `"[name]"`.
    fn tied_output(&self, input: &AsmOperand, outputs: &[AsmOperand]) -> Option<usize> {
        match &input.constraint[..] {
            [b'[', name @ .., b']'] => (outputs.iter())
                .position(|it| it.name.is_some_and(|it| self.names.bytes(it) == name)),
            number => str::from_utf8(number).ok()?.parse().ok(),
        }
    }
}
