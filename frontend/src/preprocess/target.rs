//! The feature macros follow `#pragma GCC target`, as in gcc. The parser obeys the rest of it.

use super::{Preprocessor, unquote};
use crate::target::{Extensions, Target};
use crate::token::{Token, TokenKind};

/// What `#pragma GCC target` has added to the command line's extensions.
#[derive(Default)]
pub(super) struct TargetPragmas {
    current: Extensions,
    pushed: Vec<Extensions>,
}

/// Obeys `#pragma GCC action operands`.
pub(super) fn update_macros(preprocessor: &mut Preprocessor, action: &str, operands: &[Token]) {
    if preprocessor.options.target() != Target::X86_64 {
        return;
    }
    let (pragmas, interner) = (
        &mut preprocessor.target_pragmas,
        &mut *preprocessor.interner,
    );
    let before = pragmas.current;
    match action {
        "push_options" => pragmas.pushed.push(before),
        "pop_options" => pragmas.current = pragmas.pushed.pop().unwrap_or(before),
        "reset_options" => pragmas.current = Extensions::default(),
        _ => {
            for token in operands.iter().filter(|it| it.kind == TokenKind::String) {
                let list = unquote(token.spelling(interner));
                for item in String::from_utf8_lossy(&list).split(',') {
                    let changed = pragmas.current.with_target(item.trim());
                    pragmas.current = changed.unwrap_or(pragmas.current);
                }
            }
        }
    }
    // Any macro that stands for 1 can lend its definition.
    let one = preprocessor.macros.get(interner.intern("__STDC__"));
    let after = pragmas.current | preprocessor.options.extensions;
    for name in (before | pragmas.current).macros() {
        let definition = one.filter(|_| after.macros().any(|it| it == name));
        preprocessor.macros.set(interner.intern(name), definition);
    }
}
