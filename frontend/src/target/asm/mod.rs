//! GNU inline assembly.
//!
//! Cranelift cannot take foreign instructions into a function. So each statement becomes a small
//! function of its own, its *wrapper*, which takes the address of a structure with one member for
//! each operand. It loads the inputs, runs the template, stores the outputs, and returns the number
//! of the `asm goto` label that was taken, or 0. The system's assembler does the rest.

mod aarch64;
mod allocate;
mod constraint;
mod register;
mod scan;
mod template;
mod x86_64;

use std::fmt::{Display, Formatter, Write};

use self::register::RegisterSet;
use self::template::Template;
use super::Target;

pub use self::register::Register;
pub use self::scan::{is_idle, names_in};

/// Why a statement cannot be compiled.
pub type Refusal = String;

/// An `asm` statement, with what its C expressions have shown.
pub struct Statement<'a> {
    pub target: Target,
    pub template: &'a [u8],
    /// Without a colon, `%` means nothing in the template.
    pub is_basic: bool,
    /// The outputs, then the inputs.
    pub operands: Vec<Operand>,
    pub clobbers: Vec<String>,
    /// The names of the labels of an `asm goto`.
    pub labels: Vec<String>,
}

pub struct Operand {
    pub name: Option<String>,
    pub constraint: String,
    pub is_output: bool,
    /// In bytes; 0 if no register could hold it.
    pub size: u64,
    pub constant: Option<Constant>,
    /// The register that its variable is declared to be in.
    pub register: Option<Register>,
    /// It is an input, and a copy in one word of memory would serve as well as its variable.
    pub is_copyable: bool,
}

#[derive(Clone, Debug)]
pub enum Constant {
    Int(i64),
    /// A symbol's name, with an offset if need be.
    Address(String),
}

impl Display for Constant {
    fn fmt(&self, formatter: &mut Formatter) -> std::fmt::Result {
        match self {
            Self::Int(value) => value.fmt(formatter),
            Self::Address(name) => name.fmt(formatter),
        }
    }
}

/// Where an operand is while the template runs.
#[derive(Clone, Debug)]
pub enum Site {
    /// With 16 bytes in general registers, the next register holds the high half.
    Register(Register),
    /// At the address in a register, which it needs only if the template names it.
    Memory(Option<Register>),
    /// A copy, this many words above the stack pointer.
    Stack(usize),
    Constant(Constant),
    /// A condition of the flags, such as `nz`.
    Flag(String),
}

/// An operand that has been given its site.
#[derive(Clone, Debug)]
pub struct Placed {
    pub site: Site,
    pub is_read: bool,
    pub is_written: bool,
    /// It is an input that shares its register with an output, by `+` or by number.
    is_replaced: bool,
    size: u64,
}

/// A register that the wrapper fills from the structure, or stores there.
#[derive(Clone, Copy)]
struct Transfer {
    register: Register,
    offset: u64,
    size: u64,
}

/// All that a target needs to write the code around a template.
struct Frame<'a> {
    loads: Vec<Transfer>,
    stores: Vec<Transfer>,
    /// The offsets of the operands that are copied to the stack, the lowest there first.
    copies: Vec<u64>,
    /// Each condition, and the offset of its byte.
    flags: Vec<(&'a str, u64)>,
    /// The clobbers, and the inputs that an output replaces.
    consumed: RegisterSet,
    /// The registers that the wrapper must give back as it got them.
    saved: Vec<Register>,
    /// Holds the structure's address while outputs are stored.
    base: Register,
}

/// A statement whose operands have their sites.
pub struct Plan<'a> {
    statement: &'a Statement<'a>,
    template: Template<'a>,
    clobbers: RegisterSet,
    pub operands: Vec<Placed>,
}

impl<'a> Plan<'a> {
    pub fn new(statement: &'a Statement<'a>) -> Result<Self, Refusal> {
        let template = Template::parse(statement)?;
        let clobbers = register::clobbered(statement.target, &statement.clobbers)?;
        let mut wishes = constraint::choose(statement)?;
        let operands =
            allocate::allocate(statement, &template, &wishes, clobbers).or_else(|_| {
                allocate::copy_to_stack(statement, &template, &mut wishes);
                allocate::allocate(statement, &template, &wishes, clobbers)
            })?;
        Ok(Self {
            operands,
            statement,
            template,
            clobbers,
        })
    }

    /// The source of the wrapper `name`. `serial` is what `%=` stands for, and `offsets` say where
    /// each operand, or the address of one in memory, lies in the structure.
    pub fn wrapper(&self, name: &str, serial: usize, offsets: &[u64]) -> Result<Vec<u8>, Refusal> {
        let target = self.statement.target;
        let labels = 1..=self.statement.labels.len();
        let labels: Vec<_> = labels.map(|exit| format!(".L{name}.{exit}")).collect();
        let body = (self.template).expand(target, &self.operands, &labels, serial)?;
        let frame = self.frame(offsets)?;
        let declared = frame.loads.iter().chain(&frame.stores);
        let declared = declared.fold(self.clobbers, |all, it| all | it.register.into());
        scan::check_out_of_line(target, &body, &labels, declared)?;

        let mut before = Code(format!(
            "\n\t.text\n\t.p2align 4\n\t.type {name}, %function\n{name}:\n"
        ));
        before.line(".cfi_startproc");
        match target {
            Target::X86_64 => x86_64::enter(&frame, &mut before),
            Target::Aarch64 => aarch64::enter(&frame, &mut before),
        }
        let mut after = Code("\n".to_owned());
        for exit in 0..=labels.len() {
            if exit > 0 {
                after.0 += &format!("{}:\n", labels[exit - 1]);
            }
            after.line(".cfi_remember_state");
            match target {
                Target::X86_64 => x86_64::leave(&frame, exit, &mut after),
                Target::Aarch64 => aarch64::leave(&frame, exit, &mut after),
            }
            after.line(".cfi_restore_state");
        }
        after.line(".cfi_endproc");
        after.line(format!(".size {name}, . - {name}"));
        Ok([before.0.as_bytes(), b"\t", &body, after.0.as_bytes()].concat())
    }

    fn frame(&self, offsets: &[u64]) -> Result<Frame<'_>, Refusal> {
        let target = self.statement.target;
        let (mut loads, mut stores, mut flags) = (Vec::new(), Vec::new(), Vec::new());
        let (mut consumed, mut copies) = (self.clobbers, Vec::new());
        for (operand, &offset) in self.operands.iter().zip(offsets) {
            match &operand.site {
                &Site::Register(register) => {
                    let parts = transfers(register, offset, operand.size);
                    loads.extend(parts.iter().filter(|_| operand.is_read));
                    stores.extend(parts.iter().filter(|_| operand.is_written));
                    if operand.is_replaced {
                        consumed = consumed | register.into();
                    }
                }
                &Site::Memory(Some(register)) => {
                    loads.extend(transfers(register, offset, Target::POINTER_SIZE));
                }
                Site::Stack(_) => copies.push(offset),
                Site::Flag(condition) => flags.push((&condition[..], offset)),
                Site::Memory(None) | Site::Constant(_) => {}
            }
        }
        let registers_of = |transfers: &[Transfer]| -> RegisterSet {
            transfers.iter().map(|it| it.register).collect()
        };
        let preserved = register::preserved(target);
        let free = register::general(target) - registers_of(&stores);
        let base = free.iter().min_by_key(|&it| preserved.contains(it));
        let base = base.ok_or(allocate::TOO_FEW_REGISTERS)?;
        // A template that names a register may well change it without saying so.
        let touched = registers_of(&loads)
            | registers_of(&stores)
            | self.clobbers
            | self.template.named_registers
            | base.into();
        Ok(Frame {
            loads,
            stores,
            copies,
            flags,
            consumed,
            saved: (touched & preserved).iter().collect(),
            base,
        })
    }
}

fn transfers(register: Register, offset: u64, size: u64) -> Vec<Transfer> {
    let part = |register, offset, size| Transfer {
        register,
        offset,
        size,
    };
    match register.is_pair_for(size) {
        true => vec![
            part(register, offset, 8),
            part(register.next(), offset + 8, 8),
        ],
        false => vec![part(register, offset, size)],
    }
}

/// Assembly language in the making.
struct Code(String);

impl Code {
    fn line(&mut self, text: impl Display) {
        // Writing to a string cannot fail.
        _ = writeln!(self.0, "\t{text}");
    }
}
