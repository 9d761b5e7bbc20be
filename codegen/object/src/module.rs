//! [`ObjectFile`] as a Cranelift [`Module`].

// `ModuleError` is large, but `Module` dictates it.
#![allow(clippy::result_large_err)]

use cranelift_codegen::Context;
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Signature;
use cranelift_codegen::isa::TargetIsa;
use cranelift_module::FuncOrDataId::{Data, Func};
use cranelift_module::{
    DataDescription, DataId, FuncId, Init, Linkage, Module, ModuleDeclarations, ModuleError,
    ModuleReloc, ModuleResult,
};

use super::ObjectFile;
use super::compile::{Code, Unwind};
use super::symbols::Body;
use forklift_optimise::{Definition, Hints};

impl Module for ObjectFile {
    fn isa(&self) -> &dyn TargetIsa {
        &*self.isa
    }

    fn declarations(&self) -> &ModuleDeclarations {
        &self.symbols.declarations
    }

    fn declare_function(
        &mut self,
        name: &str,
        linkage: Linkage,
        signature: &Signature,
    ) -> ModuleResult<FuncId> {
        let declarations = &mut self.symbols.declarations;
        Ok(declarations.declare_function(name, linkage, signature)?.0)
    }

    fn declare_anonymous_function(&mut self, signature: &Signature) -> ModuleResult<FuncId> {
        let declarations = &mut self.symbols.declarations;
        declarations.declare_anonymous_function(signature)
    }

    fn declare_data(
        &mut self,
        name: &str,
        linkage: Linkage,
        writable: bool,
        tls: bool,
    ) -> ModuleResult<DataId> {
        // `ModuleDeclarations` would panic on this.
        if let Some(earlier @ Data(_)) = self.get_name(name)
            && self.symbols.is_thread_local(earlier) != tls
        {
            return Err(ModuleError::IncompatibleDeclaration(name.to_owned()));
        }
        let declarations = &mut self.symbols.declarations;
        Ok(declarations.declare_data(name, linkage, writable, tls)?.0)
    }

    fn declare_anonymous_data(&mut self, writable: bool, tls: bool) -> ModuleResult<DataId> {
        let declarations = &mut self.symbols.declarations;
        declarations.declare_anonymous_data(writable, tls)
    }

    /// As [`ObjectFile::define`] without hints, so `context` holds no compiled code afterwards.
    fn define_function_with_control_plane(
        &mut self,
        id: FuncId,
        context: &mut Context,
        _: &mut ControlPlane,
    ) -> ModuleResult<()> {
        self.define(Definition::new(id, context.func.clone(), Hints::default()));
        Ok(())
    }

    fn define_function_bytes(
        &mut self,
        id: FuncId,
        align: u64,
        bytes: &[u8],
        relocations: &[ModuleReloc],
    ) -> ModuleResult<()> {
        let code = Code {
            align,
            unwind: Unwind::Unknown,
            ..Code::stub(bytes, relocations)
        };
        self.symbols.define(Func(id), Body::Code(Box::new(code)))
    }

    fn define_data(&mut self, id: DataId, data: &DataDescription) -> ModuleResult<()> {
        let relocations: Vec<_> = data.all_relocs(Reloc::Abs8).collect();
        let contents = match data.init {
            // The loader fills in no addresses in `.bss`.
            Init::Zeros { size } if !relocations.is_empty() => Init::Bytes {
                contents: vec![0; size].into(),
            },
            Init::Uninitialized => Init::Zeros { size: 0 },
            ref contents => contents.clone(),
        };
        let body = Body::Data {
            contents,
            relocations,
            align: data.align.unwrap_or(1),
        };
        self.symbols.define(Data(id), body)?;

        let attributes = self.attributes(Data(id));
        attributes.keep |= data.used;
        if data.custom_section.is_some() {
            attributes.section.clone_from(&data.custom_section);
        }
        Ok(())
    }
}
