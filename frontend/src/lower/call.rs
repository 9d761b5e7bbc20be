//! Calls: of the program's functions, of library routines, and of stubs.

use cranelift_codegen::entity::packed_option::ReservedValue;
use cranelift_codegen::ir::{FuncRef, Inst, InstBuilder, Signature, Value, types::I64};
use cranelift_module::{FuncId, Module};
use smallvec::{SmallVec, smallvec};

use super::{FunctionLowerer, Operand, expansion, unwinding};
use crate::ast::{ExprId, FunctionFlags, FunctionId};
use crate::target::abi::{Convention, Extra, Returning};
use crate::target::{Stub, Target};
use crate::types::TypeId;

/// An evaluated argument, and the type that it is passed as.
#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub value: Operand,
    pub ty: TypeId,
}

impl Argument {
    pub fn scalar(value: Value, ty: TypeId) -> Self {
        let value = Operand::Scalar(value);
        Self { value, ty }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Callee<'a> {
    Direct(FuncId),
    /// A routine of libgcc, libatomic or libc, by name.
    Library(&'a str),
    Pointer(Value),
    /// A pointer to a function that may want to know how many vector registers are in use.
    VariadicPointer(Value),
}

#[derive(Clone, Copy)]
enum Resolved {
    Symbol(FuncId),
    Pointer(Value),
}

impl FunctionLowerer<'_, '_> {
    pub fn call(&mut self, call: ExprId, callee: ExprId, arguments: &[ExprId]) -> Operand {
        let unit = self.unit;
        let result = unit[call].ty;
        let Some(function) = unit.direct_callee(callee) else {
            let pointer = self.scalar(callee);
            let pointer = self.callable(pointer);
            let callee = if self.needs_vector_count(unit[callee].ty) {
                Callee::VariadicPointer(pointer)
            } else {
                Callee::Pointer(pointer)
            };
            let arguments = self.arguments(call, arguments);
            return self.emit_call(callee, result, &arguments);
        };
        let function = self.chosen_callee(call, function);
        self.check_device_type(function);
        let (written, arguments) = (arguments, self.arguments(call, arguments));
        let replaced = self.replaced_call(function, &arguments);
        let known = self.check(replaced).flatten();
        known
            .or_else(|| self.expand_library_call(function, result, &arguments))
            .or_else(|| expansion::expand(self, function, written, &arguments, result))
            .unwrap_or_else(|| self.call_as(function, result, &arguments))
    }

    fn arguments(&mut self, call: ExprId, arguments: &[ExprId]) -> SmallVec<[Argument; 6]> {
        let mut evaluated = SmallVec::new();
        for &argument in arguments {
            match expansion::pack(self, argument) {
                Some(pack) => evaluated.extend_from_slice(pack),
                None => evaluated.push(Argument {
                    value: self.value(argument),
                    ty: self.unit[argument].ty,
                }),
            }
        }
        self.set_loc(self.unit[call].loc);
        evaluated
    }

    /// Without a prototype, any function may turn out to be variadic.
    fn needs_vector_count(&self, function: TypeId) -> bool {
        let signature = self.types.signature(function);
        self.parent.target.counts_vector_arguments()
            && !self.parent.is_on_gpu()
            && signature.is_none_or(|it| it.is_variadic || !it.has_prototype)
    }

    /// The call has its own idea of the result, if it came before the function's declaration.
    fn call_as(&mut self, id: FunctionId, result: TypeId, arguments: &[Argument]) -> Operand {
        let function = &self.unit[id];
        let caller = expansion::is_within(self, id).then_some(id);
        // glibc's inline `putchar` writes to a stream, and a GPU has none.
        let name = self.parent.names.bytes(self.unit[id].name);
        let mut callee = match self.parent.is_on_gpu() && name == b"putchar" {
            true => self.parent.function_id(id),
            false => self.parent.callee_id(id, caller),
        };
        if self.needs_vector_count(function.ty) && !self.parent.is_own_code(callee, function.ty) {
            callee = self.parent.variadic_entry(callee, self.loc);
        }
        super::intrinsic::check_abi(self, id, result, arguments);
        if function.flags.contains(FunctionFlags::COLD) {
            self.mark_cold();
        }
        let returns_twice = function.flags.contains(FunctionFlags::RETURNS_TWICE);
        let scope = self.alloca_scope.filter(|_| returns_twice);
        let checkpoint = scope.map(|scope| (scope, scope.checkpoint(&mut self.builder)));
        let value = self.emit_call(Callee::Direct(callee), result, arguments);
        if let Some((scope, checkpoint)) = checkpoint {
            let outcome = scope.rewind(&mut self.builder, self.parent.object, checkpoint);
            self.check(outcome);
        }
        if function.flags.contains(FunctionFlags::NO_RETURN) {
            self.trap();
        }
        value
    }

    pub fn call_library(&mut self, name: &str, result: TypeId, arguments: &[Argument]) -> Operand {
        self.emit_call(Callee::Library(name), result, arguments)
    }

    pub fn emit_call(&mut self, callee: Callee, result: TypeId, arguments: &[Argument]) -> Operand {
        let may_unwind = !matches!(callee, Callee::Library(_));
        let (convention, stub) = self.call_convention(callee, result, arguments);
        let signature = convention.signature;
        let mut values: SmallVec<[_; 8]> =
            smallvec![Value::reserved_value(); signature.params.len()];
        let destination = matches!(convention.result, Returning::Memory).then(|| {
            let address = self.new_temporary(result);
            values[0] = self.pointer(address);
            address
        });
        for (passing, &argument) in convention.arguments.iter().zip(arguments) {
            self.pass_argument(passing, argument, &mut values);
        }
        let mut callee = self.resolve(callee, &signature);
        if let (Some(stub), Some(last)) = (stub, values.last_mut()) {
            *last = match callee {
                Resolved::Symbol(id) => self.symbol_address(id),
                Resolved::Pointer(pointer) => pointer,
            };
            callee = Resolved::Symbol(self.parent.stub_id(stub, self.loc));
        }
        for (value, parameter) in values.iter_mut().zip(&signature.params) {
            if value.is_reserved_value() {
                *value = self.zero(parameter.value_type);
            }
        }
        let inst = match callee {
            Resolved::Symbol(id) => self.call_id(id, signature, &values),
            Resolved::Pointer(pointer) => {
                let signature = self.builder.import_signature(signature);
                let ins = self.builder.ins();
                ins.call_indirect(signature, pointer, &values)
            }
        };
        let results = match may_unwind {
            true => unwinding::results_of(self, inst),
            false => SmallVec::from_slice(self.builder.inst_results(inst)),
        };
        match destination {
            Some(address) => self.operand_at(address, result),
            None => self.receive_result(&convention.result, result, &results),
        }
    }

    /// The convention of a call, and the stub that it must go through, if Cranelift cannot make it.
    fn call_convention(
        &mut self,
        callee: Callee,
        result: TypeId,
        arguments: &[Argument],
    ) -> (Convention, Option<Stub>) {
        let types = || arguments.iter().map(|argument| argument.ty);
        let plain = self.parent.convention(result, types(), Extra::Nothing);
        let (stack, align) = (plain.used.stack as u32, plain.stack_align as u32);
        let stub = match callee {
            _ if plain.stack_align > Target::MAX_ALIGN => Stub::AlignedIndirect { stack, align },
            Callee::VariadicPointer(_) => Stub::VariadicIndirect(stack),
            _ => return (plain, None),
        };
        let extended = self.parent.convention(result, types(), Extra::StackWord);
        (extended, Some(stub))
    }

    fn resolve(&mut self, callee: Callee, signature: &Signature) -> Resolved {
        match callee {
            Callee::Direct(id) => Resolved::Symbol(id),
            Callee::Library(name) => {
                Resolved::Symbol(self.parent.library_id(name, signature, self.loc))
            }
            Callee::Pointer(pointer) | Callee::VariadicPointer(pointer) => {
                Resolved::Pointer(pointer)
            }
        }
    }

    /// A module knows one signature for each function, but C may call one in several ways.
    fn call_id(&mut self, id: FuncId, signature: Signature, arguments: &[Value]) -> Inst {
        let callee = if *self.parent.declared_signature(id) == signature {
            self.function_ref(id)
        } else {
            let function = &mut *self.builder.func;
            let callee = self.parent.object.declare_func_in_func(id, function);
            let declared = function.dfg.ext_funcs[callee].signature;
            function.dfg.signatures[declared] = signature;
            callee
        };
        self.builder.ins().call(callee, arguments)
    }

    pub fn function_ref(&mut self, id: FuncId) -> FuncRef {
        let (object, function) = (&mut *self.parent.object, &mut *self.builder.func);
        let declare = || object.declare_func_in_func(id, function);
        *self.function_refs.entry(id).or_insert_with(declare)
    }

    pub fn function_address(&mut self, function: FunctionId) -> Value {
        let id = self.parent.function_id(function);
        self.symbol_address(id)
    }

    fn symbol_address(&mut self, id: FuncId) -> Value {
        let function = self.function_ref(id);
        self.builder.ins().func_addr(I64, function)
    }

    pub fn call_stub(&mut self, stub: Stub, arguments: &[Value]) -> Inst {
        let id = self.parent.stub_id(stub, self.loc);
        let callee = self.function_ref(id);
        self.builder.ins().call(callee, arguments)
    }

    pub fn stub_value(&mut self, stub: Stub, arguments: &[Value]) -> Value {
        let call = self.call_stub(stub, arguments);
        self.builder.inst_results(call)[0]
    }
}
