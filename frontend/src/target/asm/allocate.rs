//! Giving registers to operands, the most constrained first.
//!
//! An output shares a register with an input only if it is tied to it, or no other is left.

use super::constraint::{Kind, Wish};
use super::register::{self, Bank, Register, RegisterSet};
use super::template::Template;
use super::{Placed, Refusal, Site, Statement};
use crate::target::Target;

pub const TOO_FEW_REGISTERS: &str =
    "the operands of this 'asm' need the same register, or more registers than there are";

/// An operand's need for a register.
struct Demand {
    operand: usize,
    choices: RegisterSet,
    size: u64,
    /// Whether it occupies the register as the template starts, and as it ends.
    at_start: bool,
    at_end: bool,
}

pub fn allocate(
    statement: &Statement,
    template: &Template,
    wishes: &[Wish],
    clobbers: RegisterSet,
) -> Result<Vec<Placed>, Refusal> {
    let mut demands: Vec<_> = (0..wishes.len())
        .filter_map(|operand| demand(statement, template, wishes, operand))
        .collect();
    demands.sort_by_key(|it| (it.choices.len(), !(it.at_start && it.at_end)));

    let target = statement.target;
    let preserved = register::preserved(target);
    let (mut at_start, mut at_end) = (RegisterSet::default(), RegisterSet::default());
    let mut given = vec![None; wishes.len()];
    for demand in demands {
        let span = |first: Register| match first.is_pair_for(demand.size) {
            true => [first, first.next()].into_iter().collect(),
            false => RegisterSet::from(first),
        };
        let is_free = |&it: &Register| {
            // To clobber an x87 input is to say that the template pops it.
            let may_be_clobbered = demand.choices.len() == 1 || it.bank == Bank::X87;
            !(demand.at_start && at_start.meets(span(it))
                || demand.at_end && at_end.meets(span(it))
                || !may_be_clobbered && clobbers.meets(span(it)))
        };
        let cost = |&it: &Register| {
            let is_shared = (at_start | at_end | template.named_registers).meets(span(it));
            let is_frame = it == Register::frame_pointer(target);
            // The x87's inputs must lie together at the top of its stack.
            (
                is_shared && it.bank != Bank::X87,
                is_frame,
                preserved.meets(span(it)),
            )
        };
        let register = demand.choices.iter().filter(is_free).min_by_key(cost);
        let register = register.ok_or(TOO_FEW_REGISTERS)?;
        if demand.at_start {
            at_start = at_start | span(register);
        }
        if demand.at_end {
            at_end = at_end | span(register);
        }
        given[demand.operand] = Some(register);
    }

    let place = |(index, wish): (usize, &Wish)| {
        let operand = &statement.operands[index];
        let in_register_of = |owner: usize| given[owner].map(Site::Register);
        let site = match wish.kind.clone() {
            Kind::Register(_) => in_register_of(index).ok_or(TOO_FEW_REGISTERS)?,
            Kind::Tied(output) => in_register_of(output).ok_or(TOO_FEW_REGISTERS)?,
            Kind::Memory => Site::Memory(given[index]),
            Kind::Stack(word) => Site::Stack(word),
            Kind::Constant(constant) => Site::Constant(constant),
            Kind::Flag(condition) => Site::Flag(condition),
        };
        if let (&Kind::Tied(output), &Site::Register(register)) = (&wish.kind, &site) {
            let is_pair = |index: usize| register.is_pair_for(statement.operands[index].size);
            if !register.holds(operand.size) || is_pair(index) && !is_pair(output) {
                return Err(format!(
                    "operand {index} does not fit in its output's register"
                ));
            }
        }
        Ok(Placed {
            site,
            is_read: !operand.constraint.contains('='),
            is_written: operand.is_output,
            is_replaced: operand.constraint.contains('+') || matches!(wish.kind, Kind::Tied(_)),
            size: operand.size,
        })
    };
    wishes.iter().enumerate().map(place).collect()
}

/// Spares the registers that would hold the addresses of local variables. gcc needs none for those,
/// so a kernel may have counted on all the others. AArch64 has enough.
pub fn copy_to_stack(statement: &Statement, template: &Template, wishes: &mut [Wish]) {
    let target = statement.target;
    let moves_stack = (template.named_registers).contains(Register::stack_pointer(target))
        || memchr::memmem::find(statement.template, b"push").is_some();
    if target != Target::X86_64 || moves_stack {
        return;
    }
    let operands = wishes.iter_mut().zip(&statement.operands);
    let copied = operands.filter(|(wish, it)| matches!(wish.kind, Kind::Memory) && it.is_copyable);
    for (word, (wish, _)) in copied.enumerate() {
        wish.kind = Kind::Stack(word);
    }
}

fn demand(
    statement: &Statement,
    template: &Template,
    wishes: &[Wish],
    index: usize,
) -> Option<Demand> {
    let (operand, wish) = (&statement.operands[index], &wishes[index]);
    match wish.kind {
        Kind::Register(mut choices) => {
            let with_high_byte = choices & RegisterSet::of(Bank::General, 0..4);
            if statement.target == Target::X86_64
                && template.modifiers_of(index).any(|it| it == Some('h'))
                && with_high_byte.len() > 0
            {
                choices = with_high_byte;
            }
            let is_tied =
                (wishes.iter()).any(|it| matches!(it.kind, Kind::Tied(to) if to == index));
            // An output of the x87 is pushed onto its inputs, and overwrites none.
            let is_early = wish.is_early && choices.iter().all(|it| it.bank != Bank::X87);
            Some(Demand {
                operand: index,
                choices,
                size: operand.size,
                at_start: !operand.constraint.contains('=') || is_tied || is_early,
                at_end: operand.is_output,
            })
        }
        Kind::Memory if template.modifiers_of(index).next().is_some() => Some(Demand {
            operand: index,
            choices: register::general(statement.target),
            size: Target::POINTER_SIZE,
            at_start: true,
            at_end: false,
        }),
        _ => None,
    }
}
