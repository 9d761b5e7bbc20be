//! The functions and data that a kernel names: the module's, and those that preparing it adds.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    AbiParam, ExtFuncData, ExternalName, FuncRef, Function, GlobalValue, GlobalValueData, Inst,
    InstBuilder, LibCall, Signature, Type, UserExternalName, Value,
};
use cranelift_codegen::isa::CallConv;
use cranelift_module::{DataId, FuncId};

use crate::intrinsic::{INTRINSICS, Intrinsic};
use crate::launch::Fault;

// Namespaces of names. The first two are `cranelift_module`'s.
const FUNCTIONS: u32 = 0;
const DATA: u32 = 1;
const SHARED: u32 = 2;
const INTRINSIC: u32 = 3;
const REPORT: u32 = 4;
const REFUSED: u32 = 5;

/// The convention of every signature that is made here. Nothing depends on it.
pub const CONVENTION: CallConv = CallConv::SystemV;

/// The target of a direct call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    Declared(FuncId),
    LibCall(LibCall),
    Intrinsic(Intrinsic),
    /// Records a fault, whose detail is the argument.
    Report(Fault),
    /// Stands for something impossible, until it is known whether it can be reached. The number is
    /// that of its reason.
    Refused(u32),
    Unknown,
}

impl Callee {
    pub fn of(function: &Function, reference: FuncRef) -> Self {
        let name = &function.dfg.ext_funcs[reference].name;
        match (name, user_name(function, name)) {
            (&ExternalName::LibCall(call), _) => Self::LibCall(call),
            (_, Some((FUNCTIONS, index))) => Self::Declared(FuncId::from_u32(index)),
            (_, Some((INTRINSIC, index))) => Self::Intrinsic(INTRINSICS[index as usize].0),
            (_, Some((REPORT, code))) => Fault::from_code(code).map_or(Self::Unknown, Self::Report),
            (_, Some((REFUSED, index))) => Self::Refused(index),
            _ => Self::Unknown,
        }
    }

    /// Inserts a call, and gives its results.
    pub fn call(self, cursor: &mut FuncCursor, args: &[Value], results: &[Type]) -> Vec<Value> {
        let (namespace, index) = match self {
            Self::Declared(id) => (FUNCTIONS, id.as_u32()),
            Self::Intrinsic(intrinsic) => {
                let index = INTRINSICS.iter().position(|it| it.0 == intrinsic);
                (INTRINSIC, index.expect("the intrinsic exists") as u32)
            }
            Self::Report(fault) => (REPORT, fault as u32),
            Self::Refused(index) => (REFUSED, index),
            Self::LibCall(_) | Self::Unknown => unreachable!("{self:?} is replaced, never called"),
        };
        let function = &mut *cursor.func;
        let mut signature = Signature::new(CONVENTION);
        let types = args.iter().map(|&arg| function.dfg.value_type(arg));
        signature.params = types.map(AbiParam::new).collect();
        signature.returns = results.iter().copied().map(AbiParam::new).collect();
        let data = ExtFuncData {
            name: external_name(function, namespace, index),
            signature: function.import_signature(signature),
            colocated: true,
            patchable: false,
        };
        let reference = function.import_function(data);
        let call = cursor.ins().call(reference, args);
        cursor.func.dfg.inst_results(call).to_vec()
    }
}

/// Something whose address `symbol_value` gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    Data(DataId),
    /// Team memory through which a leader shares something with its group.
    Shared(u32),
}

impl Symbol {
    /// What `value` names, and the offset that it adds.
    pub fn of(function: &Function, value: GlobalValue) -> Option<(Self, i64)> {
        let GlobalValueData::Symbol { name, offset, .. } = &function.global_values[value] else {
            return None;
        };
        match user_name(function, name)? {
            (DATA, index) => Some((Self::Data(DataId::from_u32(index)), offset.bits())),
            (SHARED, index) => Some((Self::Shared(index), offset.bits())),
            _ => None,
        }
    }

    /// Inserts instructions that compute the address, with `offset` added.
    pub fn address(self, cursor: &mut FuncCursor, offset: i64) -> Value {
        let name = match self {
            Self::Data(id) => external_name(cursor.func, DATA, id.as_u32()),
            Self::Shared(index) => external_name(cursor.func, SHARED, index),
        };
        let value = cursor.func.create_global_value(GlobalValueData::Symbol {
            name,
            offset: 0.into(),
            colocated: true,
            tls: false,
        });
        let start = cursor.ins().symbol_value(I64, value);
        cursor.ins().iadd_imm_s(start, offset)
    }
}

fn user_name(function: &Function, name: &ExternalName) -> Option<(u32, u32)> {
    let &ExternalName::User(reference) = name else {
        return None;
    };
    let name = function.params.user_named_funcs().get(reference)?;
    Some((name.namespace, name.index))
}

fn external_name(function: &mut Function, namespace: u32, index: u32) -> ExternalName {
    let name = UserExternalName::new(namespace, index);
    ExternalName::User(function.declare_imported_user_function(name))
}

/// The instructions of a function, in the order of its layout.
pub fn instructions(function: &Function) -> impl Iterator<Item = Inst> {
    let layout = &function.layout;
    layout.blocks().flat_map(|block| layout.block_insts(block))
}
