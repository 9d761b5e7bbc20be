//! The symbols that leaves add to a module.
//!
//! A function is optimised without its module, perhaps on another thread. So it first knows them by
//! names in a namespace of their own, which a [`Linker`] then replaces.

// `ModuleError` is large, but `Module` dictates it.
#![allow(clippy::result_large_err)]

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, ExtFuncData, ExternalName, FuncRef, Function, GlobalValue, GlobalValueData,
    Signature, UserExternalName,
};
use cranelift_codegen::isa::CallConv;
use cranelift_module::{
    DataDescription, DataId, FuncId, Linkage, Module, ModuleRelocTarget, ModuleResult,
};

use super::Leaf;

const NAMESPACE: u32 = u32::from_be_bytes(*b"leaf");

#[derive(Clone, Copy)]
pub enum Symbol {
    /// A byte that holds a [`Verdict`], or 0 before the probe has run.
    Verdict,
    /// Takes the address of that byte, and stores the verdict. It changes no register, so its
    /// callers need not keep their values in the few that other calls spare.
    Probe,
    Leaf(usize),
}

/// Whether the processor and the system can run a leaf.
#[derive(Clone, Copy)]
pub enum Verdict {
    Unable = 1,
    Able = 2,
}

pub const PROBE: &[&[u8]] = &[
    &[0x50, 0x51, 0x52, 0x53, 0x56],       // push rax, rcx, rdx, rbx, rsi
    &[0x31, 0xf6],                         // xor esi, esi
    &[0x31, 0xc0],                         // xor eax, eax
    &[0x0f, 0xa2],                         // cpuid
    &[0x83, 0xf8, 0x07],                   // cmp eax, 7
    &[0x72, 0x2f],                         // jb done
    &[0xb8, 0x01, 0x00, 0x00, 0x00],       // mov eax, 1
    &[0x0f, 0xa2],                         // cpuid
    &[0xf7, 0xd1],                         // not ecx
    &[0xf7, 0xc1, 0x00, 0x10, 0x80, 0x18], // test ecx, FMA | POPCNT | OSXSAVE | AVX
    &[0x75, 0x1e],                         // jnz done
    &[0x31, 0xc9],                         // xor ecx, ecx
    &[0x0f, 0x01, 0xd0],                   // xgetbv
    &[0xf7, 0xd0],                         // not eax
    &[0xa8, 0x06],                         // test al, XMM | YMM: the system saves them
    &[0x75, 0x13],                         // jnz done
    &[0xb8, 0x07, 0x00, 0x00, 0x00],       // mov eax, 7
    &[0x0f, 0xa2],                         // cpuid
    &[0xf7, 0xd3],                         // not ebx
    &[0xf7, 0xc3, 0x20, 0x01, 0x00, 0x00], // test ebx, AVX2 | BMI2
    &[0x40, 0x0f, 0x94, 0xc6],             // sete sil
    &[0x8d, 0x46, 0x01],                   // done: lea eax, [rsi + 1]
    &[0x88, 0x07],                         // mov [rdi], al
    &[0x5e, 0x5b, 0x5a, 0x59, 0x58],       // pop them
    &[0xc3],                               // ret
];

impl Symbol {
    fn name(self, function: &mut Function) -> ExternalName {
        let index = match self {
            Self::Verdict => 0,
            Self::Probe => 1,
            Self::Leaf(number) => 2 + number as u32,
        };
        let name = UserExternalName::new(NAMESPACE, index);
        ExternalName::user(function.declare_imported_user_function(name))
    }

    /// That of a function. It is the same on every system.
    fn signature(self) -> Signature {
        let (returns, call_conv) = match self {
            Self::Leaf(_) => (vec![AbiParam::new(I32)], CallConv::SystemV),
            _ => (Vec::new(), CallConv::PreserveAll),
        };
        Signature {
            params: vec![AbiParam::new(I64)],
            returns,
            call_conv,
        }
    }
}

pub fn import_function(function: &mut Function, symbol: Symbol) -> FuncRef {
    let data = ExtFuncData {
        name: symbol.name(function),
        signature: function.import_signature(symbol.signature()),
        colocated: false,
        patchable: false,
    };
    function.import_function(data)
}

pub fn import_verdict(function: &mut Function) -> GlobalValue {
    let data = GlobalValueData::Symbol {
        name: Symbol::Verdict.name(function),
        offset: 0.into(),
        colocated: false,
        tls: false,
    };
    function.create_global_value(data)
}

/// Declares the leaves of one module, and defines what they share.
#[derive(Debug, Default)]
pub struct Linker {
    dispatch: Option<(DataId, FuncId)>,
}

/// The symbols that one function's leaves have got.
#[derive(Debug)]
pub struct Linked {
    dispatch: Option<(DataId, FuncId)>,
    leaves: Vec<FuncId>,
}

impl Linker {
    /// Declares the `leaves` that `owner` calls. Defining them is up to the caller.
    pub fn declare(
        &mut self,
        module: &mut impl Module,
        owner: FuncId,
        leaves: &[Leaf],
    ) -> ModuleResult<Linked> {
        if self.dispatch.is_none() && leaves.iter().any(|leaf| leaf.is_dispatched) {
            let verdict = module.declare_anonymous_data(true, false)?;
            let mut unknown = DataDescription::new();
            unknown.define_zeroinit(1);
            module.define_data(verdict, &unknown)?;
            let probe = module.declare_anonymous_function(&Symbol::Probe.signature())?;
            module.define_function_bytes(probe, 16, &PROBE.concat(), &[])?;
            self.dispatch = Some((verdict, probe));
        }
        let declare = |number: usize| {
            let signature = Symbol::Leaf(number).signature();
            // A profiler shows this name.
            let owner = module.declarations().get_function_decl(owner).name.as_ref();
            match owner.map(|owner| format!("{owner}.avx2.{number}")) {
                Some(name) if module.get_name(&name).is_none() => {
                    module.declare_function(&name, Linkage::Local, &signature)
                }
                _ => module.declare_anonymous_function(&signature),
            }
        };
        Ok(Linked {
            dispatch: self.dispatch,
            leaves: (0..leaves.len()).map(declare).collect::<Result<_, _>>()?,
        })
    }
}

impl Linked {
    /// The declaration of each leaf.
    pub fn leaves(&self) -> &[FuncId] {
        &self.leaves
    }

    /// Has the owner use the declared names, before it is compiled.
    pub fn rename(&self, function: &mut Function) {
        for (reference, name) in &function.params.user_named_funcs().clone() {
            if let Some(name) = self.resolve(name.namespace, name.index) {
                function.params.reset_user_func_name(reference, name);
            }
        }
    }

    /// The same for one of its relocations, afterwards.
    pub fn retarget(&self, target: &mut ModuleRelocTarget) {
        if let ModuleRelocTarget::User { namespace, index } = *target
            && let Some(name) = self.resolve(namespace, index)
        {
            *target = ModuleRelocTarget::user(name.namespace, name.index);
        }
    }

    fn resolve(&self, namespace: u32, index: u32) -> Option<UserExternalName> {
        let function = |id: FuncId| UserExternalName::new(0, id.as_u32());
        Some(match index {
            _ if namespace != NAMESPACE => return None,
            0 => UserExternalName::new(1, self.dispatch?.0.as_u32()),
            1 => function(self.dispatch?.1),
            _ => function(*self.leaves.get(index as usize - 2)?),
        })
    }
}
