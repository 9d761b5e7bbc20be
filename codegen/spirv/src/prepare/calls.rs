//! What becomes of a call as a kernel is flattened.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, ArgumentPurpose, Function, InstBuilder, Opcode, Signature};
use cranelift_codegen::ir::{TrapCode, Type, Value};
use cranelift_module::FuncId;

use super::flatten::{Context, Flattener, Source};
use super::library;
use super::output::new_slot;
use crate::intrinsic::Intrinsic;
use crate::launch::Fault;
use crate::names::{CONVENTION, Callee};
use crate::program::function_address;
use crate::refusal::{Reason, Refusal, Site};
use crate::spaces::Extent;

type Results = Result<Vec<Value>, Refusal>;

impl Flattener<'_> {
    /// `types` are those of the results.
    pub fn call(
        &mut self,
        callee: Callee,
        args: &[Value],
        types: &[Type],
        context: Context,
    ) -> Results {
        match callee {
            Callee::Declared(id) => self.call_declared(id, args, types, context),
            Callee::LibCall(call) => self.call_supplied(library::name(call), args, types, context),
            Callee::Intrinsic(Intrinsic::TeamDepth) => {
                let depth = i64::from(context.team_depth);
                Ok(vec![self.output.cursor().ins().iconst(I32, depth)])
            }
            Callee::Intrinsic(query) if query.is_query() => Ok(vec![self.query(query)]),
            Callee::Unknown => Ok(self.refuse(Reason::Instruction(Opcode::Call), types)),
            _ => Ok(callee.call(&mut self.output.cursor(), args, types)),
        }
    }

    /// Compares the pointer with the address of each function that the call could reach.
    pub fn call_indirect(
        &mut self,
        pointer: Value,
        args: &[Value],
        types: &[Type],
        context: Context,
    ) -> Results {
        let program = self.program;
        let known = self.output.constant(pointer);
        let mut addressed = program.addressed.iter();
        if let Some(&id) = addressed.find(|&&id| Some(function_address(id)) == known) {
            return self.call_declared(id, args, types, context);
        }
        let (site, join) = (self.output.site, self.output.new_block(types));
        for &id in &program.addressed {
            let signature = &program.declarations.get_function_decl(id).signature;
            if !self.fits(signature, args, types) || self.open.contains(&id) {
                continue;
            }
            let address = function_address(id) as i64;
            let is_it = (self.output.cursor().ins()).icmp_imm_u(IntCC::Equal, pointer, address);
            let others = self.output.branch(is_it);
            let results = self.call_declared(id, args, types, context)?;
            self.output.jump(join, &results);
            self.output.enter(others);
            self.output.site = site;
        }
        self.abort(Fault::BadCall, pointer, context);
        Ok(self.output.enter(join))
    }

    fn call_declared(
        &mut self,
        id: FuncId,
        args: &[Value],
        types: &[Type],
        mut context: Context,
    ) -> Results {
        let program = self.program;
        let Some(definition) = program.definitions.get(&id) else {
            return self.call_supplied(&program.name(id), args, types, context);
        };
        let is_for_team = program.team_functions.contains(&id);
        if !self.fits(&definition.function.signature, args, types)
            || is_for_team && !types.is_empty()
        {
            return Ok(self.refuse(Reason::Signature(program.name(id)), types));
        }
        if self.open.contains(&id) {
            return Ok(self.refuse(Reason::Recursion(program.name(id)), types));
        }
        if is_for_team && self.is_leading {
            return Ok(Callee::Declared(id).call(&mut self.output.cursor(), args, types));
        }
        context.team_depth += u32::from(is_for_team);
        let source = Source::of(definition, Some(self.output.site));
        self.open.push(id);
        let results = self.inline(&definition.function, source, args, types, context);
        self.open.pop();
        results
    }

    /// Calls a function that the program does not define.
    fn call_supplied(
        &mut self,
        name: &str,
        args: &[Value],
        types: &[Type],
        context: Context,
    ) -> Results {
        if let Some(intrinsic) = Intrinsic::named(name) {
            return match self.fits(&intrinsic.signature(CONVENTION), args, types) {
                true => self.call(Callee::Intrinsic(intrinsic), args, types, context),
                false => Ok(self.refuse(Reason::Signature(name.to_owned()), types)),
            };
        }
        if let Some(results) = self.expand_maths(name, args, types)? {
            return Ok(results);
        }
        // What `_FORTIFY_SOURCE` calls: the last argument is the size of the destination.
        if let ("__memcpy_chk" | "__memmove_chk" | "__memset_chk", &[_, _, size, room]) =
            (name, args)
            && [size, room].map(|it| self.output.type_of(it)) == [I64; 2]
        {
            let overflows = self
                .output
                .cursor()
                .ins()
                .icmp(IntCC::UnsignedGreaterThan, size, room);
            self.trap_if(overflows, TrapCode::HEAP_OUT_OF_BOUNDS, context);
            let plain = name.trim_start_matches('_').trim_end_matches("_chk");
            return self.call_supplied(plain, &args[..3], types, context);
        }
        let expanded = library::expand(&mut self.output, name, args, types);
        Ok(expanded.unwrap_or_else(|| self.refuse(Reason::Undefined(name.to_owned()), types)))
    }

    /// Copies a mathematical routine, whose arithmetic must stay exactly as it is written.
    pub fn inline_routine(&mut self, body: &Function, args: &[Value]) -> Result<Value, Refusal> {
        let site = self.notes.sites.add(Site {
            contracts: false,
            ..self.notes.sites.get(self.output.site)
        });
        let continuation = self.output.new_block(&[self.output.type_of(args[0])]);
        let context = Context {
            source: Source::Library(site),
            returns_to: Some(continuation),
            aborts_to: None,
            team_depth: 0,
        };
        self.copy_body(body, args, context)?;
        Ok(self.output.enter(continuation)[0])
    }

    fn inline(
        &mut self,
        function: &Function,
        source: Source,
        args: &[Value],
        types: &[Type],
        caller: Context,
    ) -> Results {
        let mut args = args.to_vec();
        for (parameter, arg) in function.signature.params.iter().zip(&mut args) {
            if let ArgumentPurpose::StructArgument(size) = parameter.purpose {
                *arg = self.copy_argument(*arg, size);
            }
        }
        let continuation = self.output.new_block(types);
        let context = Context {
            source,
            returns_to: Some(continuation),
            aborts_to: match caller.source {
                Source::Flattened => Some(continuation),
                _ => caller.aborts_to,
            },
            team_depth: caller.team_depth,
        };
        self.copy_body(function, &args, context)?;
        Ok(self.output.enter(continuation))
    }

    fn copy_argument(&mut self, original: Value, size: u32) -> Value {
        let size = u64::from(size);
        let slot = new_slot(&mut self.output.function, Extent { size, align: 16 });
        let copy = self.output.cursor().ins().stack_addr(I64, slot, 0);
        let size = self.output.cursor().ins().iconst(I64, size as i64);
        library::expand(&mut self.output, "memcpy", &[copy, original, size], &[]);
        copy
    }

    fn fits(&self, signature: &Signature, args: &[Value], results: &[Type]) -> bool {
        let type_of = |parameter: &AbiParam| parameter.value_type;
        let given = args.iter().map(|&arg| self.output.type_of(arg));
        signature.params.iter().map(type_of).eq(given)
            && (signature.returns.iter().map(type_of)).eq(results.iter().copied())
    }
}
