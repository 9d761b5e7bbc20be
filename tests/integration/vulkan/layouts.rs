//! Seeded buffers must be laid out as clang's HLSL front end and glslang lay them out.

use std::fmt::Write;
use std::fs;

use anyhow::Context;
use fastrand::Rng;
use forklift_spirv::layout::{BufferLayout, LayoutError, Member, Packing, Shape};
use forklift_spirv::spirv::{Decoration, Op};
use forklift_tests::{Result, Run, Sandbox, seeds, tool};

use super::instructions;

const BUFFERS: usize = 40;

/// The members of a buffer, of which some have an explicit offset.
type Buffer = Vec<(Shape, Option<u32>)>;

fn shape(rng: &mut Rng, depth: u32) -> Shape {
    let bytes = [2, 4, 4, 8][rng.usize(..4)];
    match rng.usize(..if depth == 0 { 4 } else { 6 }) {
        0 | 1 => Shape::Scalar(bytes),
        2 | 3 => Shape::Vector(bytes, rng.u32(2..=4)),
        4 => Shape::array(shape(rng, depth - 1), rng.u32(1..4)),
        _ => Shape::Struct(
            (0..rng.usize(1..4))
                .map(|_| shape(rng, depth - 1))
                .collect(),
        ),
    }
}

fn lay_out(packing: Packing, buffer: &Buffer) -> Result<BufferLayout<usize>> {
    let members = buffer.iter().enumerate().map(|(key, (shape, offset))| {
        let member = Member::new(key, shape.clone());
        offset.iter().fold(member, |member, &it| member.at(it))
    });
    Ok(BufferLayout::new(packing, members)?)
}

/// Every other buffer starts with a member at an explicit offset, and has one further on.
fn buffers(rng: &mut Rng) -> Vec<Buffer> {
    let buffer = |index| {
        let mut members: Buffer = (0..rng.usize(2..9))
            .map(|_| (shape(rng, 2), None))
            .collect();
        if index % 2 == 1 {
            members[0] = (Shape::Scalar(4), Some(4 * rng.u32(..8)));
            members[1].1 = Some(32 * rng.u32(1..4));
        }
        members
    };
    (0..BUFFERS).map(buffer).collect()
}

fn offsets(layout: &BufferLayout<usize>) -> Vec<u32> {
    layout.members().map(|it| it.1).collect()
}

/// Source text in a shading language.
struct Writer {
    is_hlsl: bool,
    text: String,
    names: usize,
}

impl Writer {
    /// A new variable of this shape. The structures that it needs are added to the text.
    fn declaration(&mut self, mut shape: &Shape) -> String {
        let mut lengths = String::new();
        while let Shape::Array(element, count) = shape {
            lengths += &format!("[{count}]");
            shape = element;
        }
        let hlsl = |bytes: u32| ["half", "float", "double"][bytes as usize / 4];
        let ty = match *shape {
            Shape::Scalar(bytes) if self.is_hlsl => hlsl(bytes).into(),
            Shape::Vector(bytes, count) if self.is_hlsl => {
                format!("vector<{}, {count}>", hlsl(bytes))
            }
            Shape::Scalar(bytes) => format!("float{}_t", bytes * 8),
            Shape::Vector(bytes, count) => format!("f{}vec{count}", bytes * 8),
            Shape::Struct(ref members) => {
                let fields: String = members
                    .iter()
                    .map(|it| self.declaration(it) + ";")
                    .collect();
                self.text += &format!("struct S{} {{ {fields} }};\n", self.names);
                format!("S{}", self.names)
            }
            _ => unreachable!("no other shape is made"),
        };
        self.names += 1;
        format!("{ty} m{}{lengths}", self.names)
    }

    /// `head` begins the buffer of a number.
    fn write(is_hlsl: bool, buffers: &[Buffer], head: impl Fn(usize) -> String) -> Result<String> {
        let (text, names) = (String::new(), 0);
        let mut writer = Self {
            is_hlsl,
            text,
            names,
        };
        for (number, buffer) in buffers.iter().enumerate() {
            let mut members = String::new();
            for (shape, offset) in buffer {
                let member = writer.declaration(shape);
                match *offset {
                    None => write!(members, "{member};")?,
                    Some(at) if is_hlsl => {
                        let lane = ['x', 'y', 'z', 'w'][at as usize / 4 % 4];
                        write!(members, "{member} : packoffset(c{}.{lane});", at / 16)?;
                    }
                    Some(at) => write!(members, "layout(offset = {at}) {member};")?,
                }
            }
            writeln!(writer.text, "{} {{ {members} }};", head(number))?;
        }
        Ok(writer.text)
    }
}

/// The elements of a packed structure in LLVM's text: whether each is padding, and its size.
fn llvm_elements(module: &str, structure: &str) -> Option<Vec<(bool, u32)>> {
    let inside = structure.strip_prefix("<{ ")?.strip_suffix(" }>")?;
    let mut depth = 0;
    let elements = inside.split(|it| {
        depth += i32::from("<[(".contains(it)) - i32::from(">])".contains(it));
        it == ',' && depth == 0
    });
    let describe = |it: &str| Some((it.starts_with("target("), llvm_size(module, it)?));
    elements.map(str::trim).map(describe).collect()
}

fn llvm_definition<'a>(module: &'a str, name: &str) -> Option<&'a str> {
    let head = format!("{name} = type ");
    module.lines().find_map(|line| line.strip_prefix(&head))
}

fn llvm_size(module: &str, ty: &str) -> Option<u32> {
    let inside = &ty[1..ty.len() - 1];
    match ty {
        "half" => Some(2),
        "float" => Some(4),
        "double" => Some(8),
        _ if ty.starts_with('%') => llvm_size(module, llvm_definition(module, ty)?),
        _ if ty.starts_with("target(") => inside.rsplit(' ').next()?.parse().ok(),
        _ if ty.starts_with("<{") => Some(llvm_elements(module, ty)?.iter().map(|it| it.1).sum()),
        _ => {
            let (count, element) = inside.split_once(" x ")?;
            Some(count.parse::<u32>().ok()? * llvm_size(module, element)?)
        }
    }
}

#[test]
fn cbuffers_are_packed_as_clang_packs_them() -> Result<()> {
    let Some(clang) = tool("clang-22") else {
        return Ok(());
    };
    for seed in seeds("LAYOUT_SEEDS", 0..4)? {
        let (sandbox, buffers) = (Sandbox::new()?, buffers(&mut Rng::with_seed(seed)));
        let source = Writer::write(true, &buffers, |number| format!("cbuffer B{number}"))?;
        sandbox.write("buffers.hlsl", source)?;
        let mut command = sandbox.command(&clang);
        command.args([
            "-cc1",
            "-triple",
            "dxil-pc-shadermodel6.3-library",
            "-x",
            "hlsl",
        ]);
        command.args(["-fnative-half-type", "-emit-llvm", "-disable-llvm-passes"]);
        let module = command.args(["-o", "-", "buffers.hlsl"]).succeed()?;
        for (number, buffer) in buffers.iter().enumerate() {
            let elements = llvm_definition(&module, &format!("%__cblayout_B{number}"))
                .and_then(|structure| llvm_elements(&module, structure));
            let elements = elements.context("clang's type cannot be read")?.into_iter();
            let named = elements.map(|(is_padding, size)| ((!is_padding).then_some(0), size));
            let theirs = BufferLayout::from_elements(named)?;
            let ours = lay_out(Packing::CBuffer, buffer)?;
            assert_eq!(offsets(&ours), offsets(&theirs), "{buffer:?}");
        }
    }
    Ok(())
}

/// The offsets of the members of each block in a SPIR-V module.
fn block_offsets(words: &[u32]) -> Vec<Vec<u32>> {
    let decorations = |op, position: usize, decoration| {
        let is_it = move |it: &(Op, &[u32])| it.0 == op && it.1[position] == decoration as u32;
        instructions(words).filter(is_it).map(|it| it.1)
    };
    let offsets = |block: &[u32]| {
        let members = decorations(Op::MemberDecorate, 2, Decoration::Offset);
        members
            .filter(|it| it[0] == block[0])
            .map(|it| it[3])
            .collect()
    };
    decorations(Op::Decorate, 1, Decoration::Block)
        .map(offsets)
        .collect()
}

#[test]
fn blocks_are_packed_as_glslang_packs_them() -> Result<()> {
    let Some(glslang) = tool("glslangValidator") else {
        return Ok(());
    };
    let packings = [
        (Packing::Std140, "std140"),
        (Packing::Std430, "std430"),
        (Packing::Scalar, "scalar"),
    ];
    for seed in seeds("LAYOUT_SEEDS", 0..2)? {
        let (sandbox, buffers) = (Sandbox::new()?, buffers(&mut Rng::with_seed(seed)));
        for (packing, word) in packings {
            let head = |number| format!("layout({word}, binding = {number}) buffer B{number}");
            let source = format!(
                "#version 460\n#extension GL_EXT_scalar_block_layout : require\n\
                 #extension GL_EXT_shader_explicit_arithmetic_types : require\n\
                 {}void main() {{}}",
                Writer::write(false, &buffers, head)?
            );
            sandbox.write("buffers.comp", source)?;
            let mut command = sandbox.command(&glslang);
            command
                .args(["--target-env", "vulkan1.2", "buffers.comp"])
                .succeed()?;
            let module = fs::read(sandbox.path("comp.spv"))?;
            let words = module
                .as_chunks()
                .0
                .iter()
                .map(|&it| u32::from_le_bytes(it));
            let theirs = block_offsets(&words.collect::<Vec<_>>());
            assert_eq!(theirs.len(), BUFFERS);
            for (buffer, theirs) in buffers.iter().zip(theirs) {
                assert_eq!(
                    offsets(&lay_out(packing, buffer)?),
                    theirs,
                    "{word}: {buffer:?}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn padding_is_no_member_and_a_removed_member_leaves_a_hole() -> Result<()> {
    let members = [
        Member::new('a', Shape::Scalar(4)),
        Member::padding(Shape::Scalar(8)),
        Member::new('b', Shape::Scalar(2)),
        Member::new('c', Shape::Scalar(4)),
    ];
    let mut layout = BufferLayout::new(Packing::Scalar, members)?;
    layout.remove(&'b');
    assert_eq!(Vec::from_iter(layout.members()), [(&'a', 0), (&'c', 20)]);
    assert_eq!(layout.size(), 24);
    Ok(())
}

#[test]
fn an_impossible_layout_is_an_error() {
    let error = |members: Vec<Member<()>>| BufferLayout::new(Packing::CBuffer, members).err();
    let of = |shape| Member::new((), shape);
    let straddling = of(Shape::Vector(4, 3)).at(8);
    assert_eq!(error(vec![straddling]), Some(LayoutError::Misaligned(8)));
    let overlapping = vec![of(Shape::Scalar(8)).at(0), of(Shape::Scalar(4)).at(4)];
    assert_eq!(error(overlapping), Some(LayoutError::Overlap(4)));
    let huge = of(Shape::array(Shape::Scalar(4), 1 << 28));
    assert_eq!(error(vec![huge]), Some(LayoutError::TooLarge));
    assert_eq!(
        error(vec![of(Shape::Scalar(3))]),
        Some(LayoutError::BadShape)
    );
}
