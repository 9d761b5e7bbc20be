//! The operations of a GPU that CLIF lacks, as imported functions with reserved names.

use std::sync::LazyLock;

use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{AbiParam, Signature, Type};
use cranelift_codegen::isa::CallConv;
use cranelift_module::{FuncId, Linkage, Module, ModuleError};

/// A function that the translator supplies. The queries take nothing and return an `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Intrinsic {
    /// The number of this invocation in its group.
    LocalId,
    /// How many invocations a group has.
    GroupSize,
    /// The number of this group.
    GroupId,
    /// How many groups there are.
    GroupCount,
    /// The number of this invocation in its subgroup.
    SubgroupLane,
    /// How many invocations a subgroup can have.
    SubgroupSize,
    /// The number of this subgroup in its group.
    SubgroupId,
    /// How many subgroups a group has.
    SubgroupCount,
    /// How many calls of [team functions](crate::Program::team_function) enclose this point. It is
    /// a constant, so a branch on it costs nothing.
    TeamDepth,
    /// Waits for the whole group, and orders team and global memory within it.
    Barrier,
    /// Combines a value over the active lanes of a subgroup. The type is `i32`, `i64`, `f32` or
    /// `f64`, as suits the operation.
    SubgroupReduce(Combine, Type),
    /// Takes a value of one of those types and an `i32`, and gives the value in that lane.
    SubgroupShuffle(Type),
}

/// How a reduction combines values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Combine {
    Add,
    Mul,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    FloatMin,
    FloatMax,
    And,
    Or,
    Xor,
}

/// Every intrinsic that exists, with its name.
pub(crate) static INTRINSICS: LazyLock<Vec<(Intrinsic, String)>> = LazyLock::new(|| {
    use Combine::*;
    use Intrinsic::*;
    let mut all = vec![LocalId, GroupSize, GroupId, GroupCount, TeamDepth, Barrier];
    all.extend([SubgroupLane, SubgroupSize, SubgroupId, SubgroupCount]);
    for ty in [I32, I64, F32, F64] {
        let particular: &[_] = match ty.is_float() {
            true => &[FloatMin, FloatMax],
            false => &[SignedMin, SignedMax, UnsignedMin, UnsignedMax, And, Or, Xor],
        };
        let combines = [Add, Mul].iter().chain(particular);
        all.extend(combines.map(|&combine| SubgroupReduce(combine, ty)));
        all.push(SubgroupShuffle(ty));
    }
    all.into_iter().map(|it| (it, it.name())).collect()
});

impl Intrinsic {
    /// The name to import it by.
    pub fn name(self) -> String {
        let name = match self {
            Self::LocalId => "local_id",
            Self::GroupSize => "group_size",
            Self::GroupId => "group_id",
            Self::GroupCount => "group_count",
            Self::SubgroupLane => "subgroup_lane",
            Self::SubgroupSize => "subgroup_size",
            Self::SubgroupId => "subgroup_id",
            Self::SubgroupCount => "subgroup_count",
            Self::TeamDepth => "team_depth",
            Self::Barrier => "barrier",
            Self::SubgroupReduce(combine, ty) => &format!("subgroup_{}.{ty}", combine.name()),
            Self::SubgroupShuffle(ty) => &format!("subgroup_shuffle.{ty}"),
        };
        format!("spirv.{name}")
    }

    /// Its parameters and result. Any calling convention will do.
    pub fn signature(self, convention: CallConv) -> Signature {
        let (parameters, result) = match self {
            Self::Barrier => (vec![], None),
            Self::SubgroupReduce(_, ty) => (vec![ty], Some(ty)),
            Self::SubgroupShuffle(ty) => (vec![ty, I32], Some(ty)),
            _ => (vec![], Some(I32)),
        };
        let mut signature = Signature::new(convention);
        signature.params = parameters.into_iter().map(AbiParam::new).collect();
        signature.returns.extend(result.map(AbiParam::new));
        signature
    }

    /// Imports it into `module`.
    pub fn declare(self, module: &mut (impl Module + ?Sized)) -> Result<FuncId, Box<ModuleError>> {
        let signature = self.signature(module.isa().default_call_conv());
        Ok(module.declare_function(&self.name(), Linkage::Import, &signature)?)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        INTRINSICS.iter().find(|it| it.1 == name).map(|it| it.0)
    }

    /// Whether it gives the same throughout an invocation.
    pub(crate) fn is_query(self) -> bool {
        !matches!(
            self,
            Self::Barrier | Self::TeamDepth | Self::SubgroupReduce(..) | Self::SubgroupShuffle(_)
        )
    }
}

impl Combine {
    const fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Mul => "mul",
            Self::SignedMin => "smin",
            Self::SignedMax => "smax",
            Self::UnsignedMin => "umin",
            Self::UnsignedMax => "umax",
            Self::FloatMin => "fmin",
            Self::FloatMax => "fmax",
            Self::And => "and",
            Self::Or => "or",
            Self::Xor => "xor",
        }
    }
}
