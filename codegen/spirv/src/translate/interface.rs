//! A kernel's side of the [launch](crate::launch): its uniform buffer, its place in the grid, and
//! the checks that it reports in the status.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

use cranelift_codegen::ir::{Function, InstructionData, SourceLoc, Value};
use cranelift_module::DataId;
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Capability, Decoration, LoopControl, Op, Scope, StorageClass};

use super::code::Code;
use crate::intrinsic::Intrinsic;
use crate::launch::{self, Fault};
use crate::layout::{BufferLayout, Member, Packing, Shape};
use crate::module::{Id, Type};
use crate::names::{Symbol, instructions};
use crate::spaces::{Extent, Object, Spaces};

/// A member of the uniform buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Status,
    Scratch,
    Ranges,
    Argument(Value),
    Data(DataId),
}

impl Input {
    /// A narrow argument has a word to itself.
    fn bytes(self, function: &Function) -> u32 {
        match self {
            Self::Argument(value) => function.dfg.value_type(value).bytes().clamp(4, 8),
            _ => 8,
        }
    }
}

/// Lays out a kernel's inputs. An unused argument leaves a hole, so the others' offsets depend on
/// the signature alone.
pub fn lay_out(function: &Function, spaces: &Spaces) -> BufferLayout<Input> {
    let dfg = &function.dfg;
    let (mut used, mut data) = (BTreeSet::new(), BTreeSet::new());
    for inst in instructions(function) {
        used.extend(dfg.inst_values(inst));
        if let InstructionData::UnaryGlobalValue { global_value, .. } = dfg.insts[inst]
            && let Some((symbol @ Symbol::Data(id), _)) = Symbol::of(function, global_value)
            && !spaces.homes.contains_key(&Object::Team(symbol))
        {
            data.insert(id);
        }
    }
    let member = |input: Input| Member::new(input, Shape::Scalar(input.bytes(function)));
    let mut members = vec![
        member(Input::Status).at(launch::STATUS_OFFSET),
        member(Input::Scratch).at(launch::SCRATCH_OFFSET),
        member(Input::Ranges).at(launch::RANGES_OFFSET),
    ];
    let parameters = dfg.block_params(function.layout.entry_block().expect("it has a body"));
    members.extend(parameters.iter().map(|&it| member(Input::Argument(it))));
    members.extend(data.into_iter().map(|id| member(Input::Data(id))));
    let mut layout = BufferLayout::new(Packing::Std140, members).expect("scalars always fit");
    layout.retain(|input| !matches!(input, Input::Argument(value) if !used.contains(value)));
    layout
}

pub struct Interface<'a> {
    code: &'a Code,
    buffer: Id,
    /// The index and the type of each member, which is an integer.
    members: FxHashMap<Input, (u32, Id)>,
    group_size: Id,
    built_ins: RefCell<FxHashMap<BuiltIn, Id>>,
    /// Functions, which are written when they are first called.
    reporter: OnceCell<Id>,
    checker: OnceCell<Id>,
    sites: RefCell<FxHashMap<SourceLoc, u32>>,
}

impl<'a> Interface<'a> {
    pub fn new(code: &'a Code, function: &Function, layout: &BufferLayout<Input>) -> Self {
        let type_of = |(input, _): (&Input, u32)| code.int_type(input.bytes(function) * 8);
        let types: Vec<_> = layout.members().map(type_of).collect();
        let block = code.ty(Type::Struct(types.clone()));
        let buffer = global_variable(code, StorageClass::Uniform, block);
        let (word, one) = (code.int_type(32), code.word(1));
        let triple = code.ty(Type::Vector(word, 3));
        let mut module = code.module();
        module.decorate(block, Decoration::Block, &[]);
        module.decorate(buffer, Decoration::DescriptorSet, &[0]);
        module.decorate(buffer, Decoration::Binding, &[0]);
        let mut members = FxHashMap::default();
        for (index, (&input, offset)) in (0..).zip(layout.members()) {
            module.decorate_member(block, index, Decoration::Offset, &[offset]);
            members.insert(input, (index, types[index as usize]));
        }
        let group_size = module.global(Op::SpecConstant, word, &[1]);
        module.decorate(group_size, Decoration::SpecId, &[launch::GROUP_SIZE_ID]);
        let sizes = module.global(Op::SpecConstantComposite, triple, &[group_size, one, one]);
        module.decorate(sizes, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as u32]);
        Self {
            code,
            buffer,
            members,
            group_size,
            built_ins: RefCell::default(),
            reporter: OnceCell::new(),
            checker: OnceCell::new(),
            sites: RefCell::default(),
        }
    }

    /// The places that faults name, by their numbers.
    pub fn into_sites(self) -> Vec<SourceLoc> {
        let mut sites = Vec::from_iter(self.sites.into_inner());
        sites.sort_by_key(|site| site.1);
        sites.into_iter().map(|site| site.0).collect()
    }

    pub fn input(&self, input: Input) -> Id {
        let (code, (index, ty)) = (self.code, self.members[&input]);
        code.get(code.element(self.buffer, ty, code.word(index)))
    }

    /// The answer to one of the intrinsics that are [queries](Intrinsic::is_query).
    pub fn query(&self, query: Intrinsic) -> Id {
        let (code, word) = (self.code, self.code.int_type(32));
        let built_in = match query {
            Intrinsic::GroupSize => return code.unary(Op::CopyObject, self.group_size),
            Intrinsic::LocalId => BuiltIn::LocalInvocationId,
            Intrinsic::GroupId => BuiltIn::WorkgroupId,
            Intrinsic::GroupCount => BuiltIn::NumWorkgroups,
            Intrinsic::SubgroupLane => BuiltIn::SubgroupLocalInvocationId,
            Intrinsic::SubgroupSize => BuiltIn::SubgroupSize,
            Intrinsic::SubgroupId => BuiltIn::SubgroupId,
            Intrinsic::SubgroupCount => BuiltIn::NumSubgroups,
            _ => unreachable!("{query:?} is no query"),
        };
        let has_axes = matches!(
            query,
            Intrinsic::LocalId | Intrinsic::GroupId | Intrinsic::GroupCount
        );
        let mut built_ins = self.built_ins.borrow_mut();
        let variable = *built_ins.entry(built_in).or_insert_with(|| {
            let ty = if has_axes {
                code.ty(Type::Vector(word, 3))
            } else {
                word
            };
            let variable = global_variable(code, StorageClass::Input, ty);
            (code.module()).decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
            variable
        });
        if has_axes {
            return code.get(code.element(variable, word, code.word(0)));
        }
        code.module().require(Capability::GroupNonUniform);
        code.get(variable)
    }

    fn site(&self, location: SourceLoc) -> Id {
        let mut sites = self.sites.borrow_mut();
        let next = sites.len() as u32;
        self.code.word(*sites.entry(location).or_insert(next))
    }

    pub fn report(&self, fault: Fault, location: SourceLoc, detail: Id) {
        self.report_at(self.code.word(fault as u32), self.site(location), detail);
    }

    fn report_at(&self, fault: Id, site: Id, detail: Id) {
        let code = self.code;
        let (word, long) = (code.int_type(32), code.int_type(64));
        let reporter = *self.reporter.get_or_init(|| {
            code.function(&[word, word, long], |args| {
                let status = self.input(Input::Status);
                let field = |at, ty| code.pointer(code.with_constant(Op::IAdd, status, at), ty);
                let (scope, zero) = (code.word(Scope::QueueFamily as u32), code.word(0));
                let claim = [field(0, word), scope, zero, zero, args[0], zero];
                let earlier = code.op(Op::AtomicCompareExchange, word, &claim);
                code.when(code.equals(earlier, 0), || {
                    code.set(field(4, word), args[1]);
                    code.set(field(8, long), args[2]);
                });
                None
            })
        });
        let call = [reporter, fault, site, detail];
        code.op(Op::FunctionCall, code.ty(Type::Void), &call);
    }

    /// `address` if it is not checked or is fit for the access, and otherwise a harmless one.
    pub fn checked(&self, address: Id, extent: Extent, location: SourceLoc) -> Id {
        let code = self.code;
        let (word, long) = (code.int_type(32), code.int_type(64));
        let checker = *self.checker.get_or_init(|| {
            let is_on = self.switch(launch::CHECK_ADDRESSES_ID, Op::SpecConstantFalse);
            code.function(&[long, long, long, word], |args| {
                let &[address, size, low_bits, site] = args else {
                    unreachable!("it has four parameters");
                };
                let result = code.variable_from(address);
                code.when(is_on, || {
                    let excess = code.binary(Op::BitwiseAnd, address, low_bits);
                    let is_misaligned = code.compare(Op::INotEqual, excess, code.long(0));
                    let is_unmapped = self.is_unmapped(address, size);
                    code.when(
                        code.binary(Op::BitwiseOr, is_unmapped, is_misaligned),
                        || {
                            let [unmapped, misaligned] =
                                [Fault::Unmapped, Fault::Misaligned].map(|it| code.word(it as u32));
                            self.report_at(
                                code.select(is_unmapped, unmapped, misaligned),
                                site,
                                address,
                            );
                            let spare = u64::from(launch::STATUS_SIZE / 2);
                            let status = self.input(Input::Status);
                            code.set(result, code.with_constant(Op::IAdd, status, spare));
                        },
                    );
                });
                Some(code.get(result))
            })
        });
        let [size, low_bits] = [extent.size, extent.align - 1].map(|it| code.long(it));
        let call = [checker, address, size, low_bits, self.site(location)];
        code.op(Op::FunctionCall, long, &call)
    }

    /// Bisects the ranges for the last that starts at or before `address`.
    fn is_unmapped(&self, address: Id, size: Id) -> Id {
        let code = self.code;
        let ranges = self.input(Input::Ranges);
        let load = |address| code.get(code.pointer(address, code.int_type(64)));
        let field = |index, offset| {
            let pair = code.binary(Op::IAdd, ranges, code.with_constant(Op::IMul, index, 16));
            load(code.with_constant(Op::IAdd, pair, offset))
        };
        let [low, high, end] =
            [code.long(0), load(ranges), code.long(0)].map(|it| code.variable_from(it));
        code.repeat(LoopControl::DONT_UNROLL, || {
            let (first, last) = (code.get(low), code.get(high));
            code.leave_if(code.compare(Op::UGreaterThanEqual, first, last));
            let sum = code.binary(Op::IAdd, first, last);
            let middle = code.with_constant(Op::ShiftRightLogical, sum, 1);
            let starts_before = code.compare(Op::ULessThanEqual, field(middle, 8), address);
            code.if_else(starts_before, |starts_before| match starts_before {
                true => {
                    code.set(end, field(middle, 16));
                    code.set(low, code.with_constant(Op::IAdd, middle, 1));
                }
                false => code.set(high, middle),
            });
        });
        let last_byte = code.binary(Op::IAdd, address, code.with_constant(Op::ISub, size, 1));
        let furthest = code.glsl(spirv::GlslStd450Op::UMax, &[address, last_byte]);
        code.compare(Op::UGreaterThanEqual, furthest, code.get(end))
    }

    /// Older versions of lavapipe give an invocation 65535 iterations in all, and then run each loop
    /// once. So a loop at the kernel's end, whose count no compiler can know, comes up short.
    pub fn check_loops(&self) {
        let code = self.code;
        let is_on = self.switch(launch::CHECK_LOOPS_ID, Op::SpecConstantTrue);
        code.when(is_on, || {
            let status = code.resize(self.input(Input::Status), 32);
            let zero = code.with_constant(Op::BitwiseAnd, status, 3);
            // Two would not do: a driver may step the counter once ahead of the loop.
            let wanted = code.with_constant(Op::IAdd, zero, 4);
            let is_short = code.compare(Op::INotEqual, code.count(wanted, |_| ()), wanted);
            code.when(is_short, || {
                self.report(Fault::LoopCutShort, SourceLoc::default(), code.long(0));
            });
        });
    }

    /// A boolean specialisation constant.
    fn switch(&self, number: u32, default: Op) -> Id {
        let ty = self.code.ty(Type::Bool);
        let mut module = self.code.module();
        let constant = module.global(default, ty, &[]);
        module.decorate(constant, Decoration::SpecId, &[number]);
        constant
    }
}

pub fn global_variable(code: &Code, class: StorageClass, ty: Id) -> Id {
    let pointer = code.ty(Type::Pointer(class, ty));
    code.module().global(Op::Variable, pointer, &[class as u32])
}
