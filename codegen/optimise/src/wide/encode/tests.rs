//! The encoder beside objdump: every shape of operand, with random registers and offsets.

use std::process::Command;

use cranelift_codegen::ir::types::{F32, F32X4, F32X8, I8, I16, I32};
use fastrand::Rng;
use regalloc2::{SpillSlot, VReg};

use super::*;
use crate::wide::link::PROBE;
use crate::wide::machine::{self, Condition, Kind, Value};

/// Each instruction's offset and text, or `None` if objdump is missing.
fn disassemble(code: &[u8]) -> Option<Vec<(usize, String)>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, code).unwrap();
    let mut objdump = Command::new("objdump");
    objdump.args([
        "-D",
        "-bbinary",
        "-mi386:x86-64",
        "-Mintel",
        "--no-show-raw-insn",
    ]);
    let output = objdump.arg(file.path()).output().ok();
    let Some(output) = output.filter(|output| output.status.success()) else {
        assert!(std::env::var_os("CI").is_none(), "objdump is missing");
        eprintln!("skipped: there is no objdump for x86-64");
        return None;
    };
    let line = |line: &str| {
        let (offset, text) = line.split_once(":\t")?;
        let words: Vec<&str> = text.split_whitespace().collect();
        Some((
            usize::from_str_radix(offset.trim(), 16).ok()?,
            words.join(" "),
        ))
    };
    let text = String::from_utf8(output.stdout).unwrap();
    Some(text.lines().filter_map(line).collect())
}

fn name(number: usize, ty: Type) -> String {
    let old = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].get(number);
    match (old, ty) {
        (_, F32X8) => format!("ymm{number}"),
        (_, F32 | F32X4) => format!("xmm{number}"),
        (Some(old), I8) => format!("{}l", old.trim_end_matches('x')),
        (Some(old), I16) => (*old).to_owned(),
        (Some(old), I32) => format!("e{old}"),
        (Some(old), _) => format!("r{old}"),
        (None, I8) => format!("r{number}b"),
        (None, I16) => format!("r{number}w"),
        (None, I32) => format!("r{number}d"),
        (None, _) => format!("r{number}"),
    }
}

/// Makes up the operands of one instruction, their places, and what objdump should call them.
struct Operands<'a> {
    rng: &'a mut Rng,
    args: machine::Args,
    places: Vec<Allocation>,
    texts: Vec<String>,
}

impl Operands<'_> {
    fn register(&mut self, ty: Type) -> (Value, String) {
        let (class, number) = match ty.is_int() {
            true => (
                RegClass::Int,
                [self.rng.usize(..4), self.rng.usize(6..16)][self.rng.usize(..2)],
            ),
            false => (RegClass::Float, self.rng.usize(..16)),
        };
        self.places.push(Allocation::reg(PReg::new(number, class)));
        let register = VReg::new(0, class);
        (Value { register, ty }, name(number, ty))
    }

    /// `d`efine, `u`se, `m`emory, `s`pilled, `i`mmediate or `a`gain.
    fn add(&mut self, shape: char, ty: Type) {
        let size = ["BYTE", "WORD", "DWORD", "QWORD", "XMMWORD", "YMMWORD"];
        let size = size[ty.bytes().ilog2() as usize];
        let (arg, text) = match shape {
            'd' | 'u' => {
                let (value, text) = self.register(ty);
                (
                    if shape == 'd' {
                        Arg::Def(value)
                    } else {
                        Arg::Use(value)
                    },
                    text,
                )
            }
            's' => {
                let (value, slot) = (self.register(ty).0, self.rng.usize(1..100));
                self.places.pop();
                self.places.push(Allocation::stack(SpillSlot::new(slot)));
                (
                    Arg::Source(value),
                    format!("{size} PTR [rsp+{:#x}]", 8 * slot),
                )
            }
            'm' => {
                let (base, mut text) = self.register(I64);
                let index = self.rng.bool().then(|| {
                    let ((index, name), scale) = (self.register(I64), 1 << self.rng.u8(..4));
                    text += &format!("+{name}*{scale}");
                    (index.register, scale)
                });
                let distance = self.rng.choice([0, 1, 127, 128, 129, 70_000]).unwrap();
                let (sign, offset) = self
                    .rng
                    .choice([('+', distance), ('-', -distance)])
                    .unwrap();
                if distance > 0 {
                    text += &format!("{sign}{distance:#x}");
                }
                let base = Some(base.register);
                let address = Address {
                    base,
                    index,
                    offset,
                };
                (Arg::Memory(address), format!("{size} PTR [{text}]"))
            }
            'i' => {
                let byte = self.rng.u8(2..);
                (Arg::byte(byte), format!("{byte:#x}"))
            }
            _ => (Arg::Again, self.texts[0].clone()),
        };
        self.args.push(arg);
        self.texts.push(text);
    }
}

#[test]
fn objdump_reads_the_operands_that_were_meant() {
    use Code::*;
    let forms: &[(Code, &str, &str, &[Type])] = &[
        (Mov_rm8_r8, "mov", "mu", &[I8, I8]),
        (Mov_rm16_r16, "mov", "mu", &[I16, I16]),
        (Movzx_r32_rm8, "movzx", "du", &[I32, I8]),
        (Movsx_r64_rm16, "movsx", "dm", &[I64, I16]),
        (Movsxd_r64_rm32, "movsxd", "ds", &[I64, I32]),
        (Test_rm8_r8, "test", "ua", &[I8, I8]),
        (VEX_Sarx_r64_rm64_r64, "sarx", "dmu", &[I64; 3]),
        (VEX_Vpxor_ymm_ymm_ymmm256, "vpxor", "daa", &[F32X8; 3]),
        (VEX_Vaddss_xmm_xmm_xmmm32, "vaddss", "dus", &[F32; 3]),
        (
            VEX_Vshufps_ymm_ymm_ymmm256_imm8,
            "vshufps",
            "dumi",
            &[F32X8; 4],
        ),
        (
            VEX_Vpblendvb_ymm_ymm_ymmm256_ymm,
            "vpblendvb",
            "dusu",
            &[F32X8; 4],
        ),
        (
            VEX_Vmaskmovps_m256_ymm_ymm,
            "vmaskmovps",
            "muu",
            &[F32X8; 3],
        ),
        (
            VEX_Vextractf128_xmmm128_ymm_imm8,
            "vextractf128",
            "dui",
            &[F32X4, F32X8, I8],
        ),
        (
            VEX_Vpinsrq_xmm_xmm_rm64_imm8,
            "vpinsrq",
            "duui",
            &[F32X4, F32X4, I64, I8],
        ),
    ];
    let (mut rng, mut encoder, mut expected) = (Rng::with_seed(1), Encoder::new(64), Vec::new());
    for &(code, mnemonic, shapes, types) in forms.iter().cycle().take(3000) {
        let mut operands = Operands {
            rng: &mut rng,
            args: Default::default(),
            places: Vec::new(),
            texts: Vec::new(),
        };
        (shapes.chars().zip(types)).for_each(|(shape, &ty)| operands.add(shape, ty));
        let inst = Inst {
            code,
            kind: Kind::Pure,
            args: operands.args,
            location: SourceLoc::default(),
        };
        encoder.encode(&place(&inst, &operands.places), 0).unwrap();
        expected.push(format!("{mnemonic} {}", operands.texts.join(",")));
    }
    let Some(found) = disassemble(&encoder.take_buffer()) else {
        return;
    };
    // `r13` cannot be a base without an offset.
    let found = found.iter().map(|line| line.1.replace("+0x0]", "]"));
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn jumps_and_constants_are_found_near_and_far() {
    let result = Value {
        register: VReg::new(0, RegClass::Int),
        ty: I32,
    };
    let pooled = Arg::Memory(Address {
        base: None,
        index: None,
        offset: 4,
    });
    let inst = |code, args: &[Arg]| Inst {
        code,
        kind: Kind::Effect,
        args: args.into(),
        location: SourceLoc::default(),
    };
    let block = |insts, exit, successors: &[usize]| machine::Block {
        insts,
        exit,
        successors: successors
            .iter()
            .map(|&to| regalloc2::Block::new(to))
            .collect(),
        ..Default::default()
    };
    for length in [1, 8, 9, 10, 11, 40] {
        let test = [pooled, Arg::Immediate(OpKind::Immediate32, 7)];
        let body = (0..length).map(|_| inst(Code::Cmp_rm32_imm32, &test));
        let load = inst(Code::Mov_r32_rm32, &[Arg::Def(result), pooled]);
        let mut blocks = vec![
            block(vec![load], Exit::Jump, &[1]),
            block(body.collect(), Exit::Branch(Condition::Less), &[3, 2]),
            block(Vec::new(), Exit::Jump, &[1]),
            block(Vec::new(), Exit::Return(result.register), &[]),
        ];
        blocks[1].is_hot = true;
        let function = Function {
            blocks,
            register_count: 1,
            pool: b"....pool".to_vec(),
        };
        let allocation = crate::wide::allocate::allocate(&function).unwrap();
        let code = encode(&function, &allocation).unwrap().code;
        let Some(lines) = disassemble(&code[..code.len() - 8]) else {
            return;
        };
        let tests: Vec<_> = lines
            .iter()
            .filter(|line| line.1.starts_with("cmp"))
            .collect();
        let target = format!(",0x7 # {:#x}", code.len() - 4);
        assert!(tests.len() == length && tests.iter().all(|line| line.1.ends_with(&target)));
        assert_eq!(tests[0].0 % LOOP_ALIGNMENT, 0);
        let jumps = lines.iter().filter(|line| line.1.starts_with('j'));
        let jumps: Vec<_> = jumps.map(|line| line.1.clone()).collect();
        assert_eq!(jumps, [format!("jge {:#x}", tests[0].0)]);
    }
}

#[test]
fn each_jump_of_the_probe_leads_to_its_verdict() {
    let Some(lines) = disassemble(&PROBE.concat()) else {
        return;
    };
    let done = lines.iter().find(|line| line.1 == "lea eax,[rsi+0x1]");
    let done = format!(" {:#x}", done.unwrap().0);
    let jumps: Vec<_> = lines
        .iter()
        .filter(|line| line.1.starts_with('j'))
        .collect();
    assert!(jumps.len() == 3 && jumps.iter().all(|line| line.1.ends_with(&done)));
}
