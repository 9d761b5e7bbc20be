//! Calls to libomp, typed by the table in `forklift-abi`, and to the C library.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{F64, I8, I32, I64};
use cranelift_codegen::ir::{AbiParam, FuncRef, Inst, InstBuilder, Signature, Type, Value};
use cranelift_module::{DataDescription, DataId, FuncId, FuncOrDataId, Linkage};
use forklift_abi::flags::IdentFlags;
use forklift_abi::record::{Ident, Lock};
use forklift_abi::{self as abi, Entry, entry};

use super::Emitter;
use super::ir::POINTER;
use crate::Construct;
use crate::error::Result;

/// Something that can be an argument of type `ty`. An absent one is zero.
pub(crate) trait Argument {
    fn value(&self, emitter: &mut Emitter<'_, '_>, ty: Type) -> Value;
}

impl Argument for Value {
    fn value(&self, _: &mut Emitter<'_, '_>, _: Type) -> Value {
        *self
    }
}

impl Argument for i32 {
    fn value(&self, emitter: &mut Emitter<'_, '_>, ty: Type) -> Value {
        emitter.ins().iconst(ty, i64::from(*self))
    }
}

impl Argument for usize {
    fn value(&self, emitter: &mut Emitter<'_, '_>, ty: Type) -> Value {
        emitter.ins().iconst(ty, *self as i64)
    }
}

impl Argument for FuncId {
    fn value(&self, emitter: &mut Emitter<'_, '_>, _: Type) -> Value {
        emitter.function_address(*self)
    }
}

impl Argument for DataId {
    fn value(&self, emitter: &mut Emitter<'_, '_>, _: Type) -> Value {
        emitter.data_address(*self)
    }
}

impl<T: Argument> Argument for Option<T> {
    fn value(&self, emitter: &mut Emitter<'_, '_>, ty: Type) -> Value {
        match self {
            Some(argument) => argument.value(emitter, ty),
            None => emitter.ins().iconst(ty, 0),
        }
    }
}

fn clif_type(ty: abi::Type) -> Type {
    match ty {
        abi::Type::Bool => I8,
        abi::Type::I32 | abi::Type::U32 => I32,
        abi::Type::Pointer => POINTER,
        abi::Type::F64 => F64,
        _ => I64,
    }
}

/// What an `error` directive does once it has printed its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// The program goes on.
    Warning,
    /// The program aborts.
    Fatal,
}

impl Emitter<'_, '_> {
    /// Prints the C string at `message` with the current location: `error at(execution)`.
    ///
    /// ```
    /// # use forklift_codegen::{*, cranelift_codegen::ir::Value};
    /// # fn example(omp: &mut Emitter, message: Value) -> Result<(), Error> {
    /// omp.set_location(Location::new("solver.f90", "relax", 12, 3));
    /// omp.runtime_error(Severity::Warning, message)?;
    /// # Ok(()) }
    /// ```
    pub fn runtime_error(&mut self, severity: Severity, message: Value) -> Result<()> {
        self.admit(Construct::Error)?;
        self.expect(message, POINTER, "message")?;
        self.primitives().report(self, severity, message)
    }

    /// Calls one of the entries that take an ident and ignore it.
    pub(super) fn query(&mut self, entry: &Entry) -> Result<Value> {
        let no_ident = self.word(0);
        self.call_value(entry, &[no_ident])
    }

    /// libomp's number for the thread. The other lowerings pass a zero around in its place.
    pub(crate) fn gtid(&mut self) -> Result<Value> {
        match self.gtid {
            Some(gtid) => Ok(gtid),
            None if !self.has_libomp() => Ok(self.int(0)),
            None => self.query(&entry::GLOBAL_THREAD_NUM),
        }
    }

    /// Fetches the global thread id once for the rest of this call, and for the construct that it
    /// opens. The current block must dominate all of that.
    pub(crate) fn hold_gtid(&mut self) -> Result<Value> {
        let gtid = self.gtid()?;
        self.gtid = Some(gtid);
        Ok(gtid)
    }

    /// The address of an `ident_t` for the current location.
    pub(crate) fn ident(&mut self, flags: IdentFlags) -> Result<Value> {
        let key = (self.location.clone(), flags | IdentFlags::KMPC);
        let ident = match self.omp.idents.get(&key) {
            Some(&ident) => ident,
            None => {
                let ident = self.define_ident(key.1)?;
                self.omp.idents.insert(key, ident);
                ident
            }
        };
        Ok(self.data_address(ident))
    }

    /// Defines the record, with its text behind it in the same object.
    fn define_ident(&mut self, flags: IdentFlags) -> Result<DataId> {
        let at = &self.location;
        let [file, function] =
            [at.file(), at.function()].map(|name| name.replace([';', '\0'], "_"));
        let source = format!(";{file};{function};{};{};;", at.line, at.column);
        let mut bytes = vec![0; size_of::<Ident>()];
        for (offset, field) in [
            (offset_of!(Ident, flags), flags.bits()),
            (offset_of!(Ident, length), source.len() as u32),
        ] {
            bytes[offset..][..size_of::<u32>()].copy_from_slice(&field.to_le_bytes());
        }
        bytes.extend(source.bytes().chain([0]));

        let ident = self.module.declare_anonymous_data(false, false)?;
        let mut description = DataDescription::new();
        description.define(bytes.into());
        description.set_align(align_of::<Ident>() as u64);
        let itself = self.module.declare_data_in_data(ident, &mut description);
        let field = offset_of!(Ident, source) as u32;
        description.write_data_addr(field, itself, size_of::<Ident>() as i64);
        self.module.define_data(ident, &description)?;
        Ok(ident)
    }

    /// The lock of the critical sections called `name`. A weak definition merges with the common
    /// symbol that clang emits.
    pub(super) fn lock(&mut self, name: &str) -> Result<DataId> {
        let symbol = format!("{}{name}{}", Lock::PREFIX, Lock::SUFFIX);
        if let Some(FuncOrDataId::Data(lock)) = self.module.get_name(&symbol) {
            return Ok(lock);
        }
        let linkage = crate::singleton::linkage(self.module);
        let lock = self.module.declare_data(&symbol, linkage, true, false)?;
        if !linkage.is_definable() {
            return Ok(lock);
        }
        self.define_zeroed(lock, size_of::<Lock>())
    }

    /// Refers to `entry` for a call with `count` arguments. Those past its fixed ones are words.
    pub(super) fn import(&mut self, entry: &Entry, count: usize) -> Result<FuncRef> {
        if !self.has_libomp() && !entry::system::ALL.contains(entry) {
            return Err(self.unsupported());
        }
        let mut signature: Signature = self.module.make_signature();
        let parameter = |ty| AbiParam::new(clif_type(ty));
        let fixed = entry.parameters.iter().map(|fixed| parameter(fixed.ty));
        signature.params.extend(fixed);
        signature.returns.extend(entry.result.map(parameter));
        let id = self.declare_import(entry.name, &signature)?;
        signature.params.resize(count, AbiParam::new(POINTER));
        Ok(self.refer_as(id, signature))
    }

    /// A module holds one signature for each name, and the host's may differ from ours.
    fn declare_import(&mut self, name: &'static str, signature: &Signature) -> Result<FuncId> {
        let id = match self.module.get_name(name) {
            Some(FuncOrDataId::Func(id)) => id,
            _ => (self.module).declare_function(name, Linkage::Import, signature)?,
        };
        self.omp.first_import.get_or_insert((name, id));
        Ok(id)
    }

    /// Refers to `function` with `signature`, whatever it was declared with.
    pub(super) fn refer_as(&mut self, function: FuncId, signature: Signature) -> FuncRef {
        let callee = self
            .module
            .declare_func_in_func(function, self.builder.func);
        let dfg = &mut self.builder.func.dfg;
        dfg.signatures[dfg.ext_funcs[callee].signature] = signature;
        callee
    }

    /// The signature of a call with these arguments.
    pub(super) fn signature_for(&self, arguments: &[Value], results: &[Type]) -> Signature {
        let dfg = &self.builder.func.dfg;
        let types: Vec<Type> = arguments.iter().map(|&it| dfg.value_type(it)).collect();
        self.signature(&types, results)
    }

    /// Calls a function of the system, and returns its results.
    pub(super) fn call_named(
        &mut self,
        name: &'static str,
        arguments: &[Value],
        results: &[Type],
    ) -> Result<&[Value]> {
        let signature = self.signature_for(arguments, results);
        let function = self.declare_import(name, &signature)?;
        let callee = self.refer_as(function, signature);
        let call = self.ins().call(callee, arguments);
        Ok(self.builder.inst_results(call))
    }

    /// Calls `entry` with exactly these arguments.
    pub(crate) fn call(&mut self, entry: &Entry, arguments: &[Value]) -> Result<Inst> {
        let callee = self.import(entry, arguments.len())?;
        Ok(self.ins().call(callee, arguments))
    }

    pub(crate) fn call_value(&mut self, entry: &Entry, arguments: &[Value]) -> Result<Value> {
        let call = self.call(entry, arguments)?;
        Ok(self.builder.inst_results(call)[0])
    }

    /// Calls `entry` with `arguments` for all its parameters but `ident` and `gtid`.
    pub(crate) fn invoke_as(
        &mut self,
        flags: IdentFlags,
        entry: &Entry,
        arguments: &[&dyn Argument],
    ) -> Result<Inst> {
        let mut arguments = arguments.iter();
        let mut values = Vec::with_capacity(entry.parameters.len());
        for parameter in entry.parameters {
            values.push(match parameter.name {
                "ident" => self.ident(flags)?,
                "gtid" => self.gtid()?,
                _ => (arguments.next())
                    .expect("the emitter passes every parameter")
                    .value(self, clif_type(parameter.ty)),
            });
        }
        values.extend(arguments.map(|variadic| variadic.value(self, POINTER)));
        self.call(entry, &values)
    }

    pub(crate) fn invoke(&mut self, entry: &Entry, arguments: &[&dyn Argument]) -> Result<()> {
        self.invoke_as(IdentFlags::KMPC, entry, arguments).map(drop)
    }

    /// As `invoke`, for the result.
    pub(crate) fn ask(&mut self, entry: &Entry, arguments: &[&dyn Argument]) -> Result<Value> {
        let call = self.invoke_as(IdentFlags::KMPC, entry, arguments)?;
        Ok(self.builder.inst_results(call)[0])
    }
}
