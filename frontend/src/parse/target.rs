//! The `target` attribute and pragma, which let some functions use more instructions.

use super::{PResult, Parser};
use crate::target::{Extensions, Target};
use crate::token::TokenKind;

/// `string (, string)*`: applies the arguments of `target` to `extensions`.
pub(super) fn arguments(parser: &mut Parser, mut extensions: Extensions) -> PResult<Extensions> {
    let options = parser.sema.options;
    loop {
        let (loc, list) = (parser.current.loc, parser.string_literal()?);
        let list = String::from_utf8_lossy(&list);
        // On AArch64 it only permits instructions, which no intrinsic of ours needs.
        let items = list
            .split(',')
            .map(str::trim)
            .filter(|_| options.target() == Target::X86_64);
        for item in items {
            let Some(changed) = extensions.with_target(item) else {
                let message = format!("ignoring the unknown target '{item}'");
                parser.sema.warn("attributes", loc, message);
                continue;
            };
            extensions = changed;
            let wanted = match item.strip_prefix("arch=") {
                Some(processor) => Extensions::of_processor(processor),
                None => options.extensions.with_target(item),
            };
            if wanted.is_some_and(|wanted| wanted | options.extensions != wanted) {
                let message = format!("'{item}' cannot forbid what the command line permits");
                parser.sema.warn("attributes", loc, message);
            }
        }
        if !parser.eat(TokenKind::Comma) {
            return Ok(extensions);
        }
    }
}
