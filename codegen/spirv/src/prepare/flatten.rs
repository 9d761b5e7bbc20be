//! Copies a kernel into a new function, with the body of each callee in place of its call.
//!
//! On the way, each instruction's location becomes the number of a [`Site`], a function's address
//! becomes a number, and a trap becomes a report followed by a return.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{
    Block, BlockArg, BlockCall, Function, GlobalValue, Inst, InstBuilder, InstBuilderBase,
    InstructionData, JumpTableData, Opcode, SourceLoc, StackSlot, TrapCode, Type, Value,
};
use cranelift_module::FuncId;
use forklift_optimise::{Assume, Definition};
use rustc_hash::FxHashMap;

use super::Notes;
use super::maths::constant;
use super::output::Output;
use crate::intrinsic::Intrinsic;
use crate::launch::Fault;
use crate::names::{Callee, Symbol};
use crate::program::{Program, Start, function_address};
use crate::refusal::{Reason, Refusal, Site};

/// Limits on what inlining makes, in instructions and in calls that are open at once.
const MAX_SIZE: usize = 500_000;
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy)]
pub enum Root<'a> {
    /// A kernel as it was defined. A leader keeps its calls of team functions.
    Kernel(&'a Definition, Start),
    /// A leader that has been flattened once, and whose calls the whole team now makes.
    Flattened(&'a Function),
}

pub fn flatten(program: &Program, root: Root, notes: &mut Notes) -> Result<Function, Refusal> {
    let (function, source) = match root {
        Root::Kernel(definition, _) => (&definition.function, Source::of(definition, None)),
        Root::Flattened(function) => (function, Source::Flattened),
    };
    let parameters = function.signature.params.iter();
    let mut output = Output::new(&parameters.map(|it| it.value_type).collect::<Vec<_>>());
    let args = output.enter(output.block);
    let body = output.new_block(&[]);
    output.jump(body, &[]);
    output.enter(body);
    let mut flattener = Flattener {
        program,
        notes,
        output,
        is_leading: matches!(root, Root::Kernel(_, Start::Leader)),
        open: Vec::new(),
        halves: FxHashMap::default(),
        queries: FxHashMap::default(),
    };
    if let Root::Kernel(definition, _) = root {
        flattener.open.push(definition.id);
    }
    let context = Context {
        source,
        returns_to: None,
        aborts_to: None,
        team_depth: 0,
    };
    flattener.copy_body(function, &args, context)?;
    Ok(flattener.output.function)
}

pub struct Flattener<'a> {
    pub program: &'a Program<'a>,
    pub notes: &'a mut Notes,
    pub output: Output,
    /// Calls of team functions are left for the second time.
    pub is_leading: bool,
    /// The functions that are being copied.
    pub open: Vec<FuncId>,
    /// The low and the high half of each 128-bit value that has been split.
    pub halves: FxHashMap<Value, [Value; 2]>,
    queries: FxHashMap<Intrinsic, Value>,
}

/// Where the code that is being copied comes from.
#[derive(Clone, Copy)]
pub enum Source {
    Definition {
        within: Option<(FuncId, SourceLoc)>,
        assume: Assume,
    },
    /// A supplied routine, all of which counts as the call at this site.
    Library(SourceLoc),
    Flattened,
}

impl Source {
    /// `call` is the site of the call to `definition`, unless that is the kernel.
    pub fn of(definition: &Definition, call: Option<SourceLoc>) -> Self {
        Self::Definition {
            within: call.map(|site| (definition.id, site)),
            assume: definition.hints.assume,
        }
    }
}

/// How one copy of a function fits into the kernel.
#[derive(Clone, Copy)]
pub struct Context {
    pub source: Source,
    /// Where a return goes, unless it ends the kernel.
    pub returns_to: Option<Block>,
    /// Where a trap goes, unless it ends the kernel. A team must still meet at its barrier.
    pub aborts_to: Option<Block>,
    pub team_depth: u32,
}

/// What has been made of a function's entities in one copy.
struct Frame<'f> {
    function: &'f Function,
    context: Context,
    values: SecondaryMap<Value, Option<Value>>,
    blocks: SecondaryMap<Block, Option<Block>>,
    slots: SecondaryMap<StackSlot, Option<StackSlot>>,
    /// Blocks that an edge has reached. In any such order a block comes after its dominators.
    waiting: Vec<Block>,
}

impl Frame<'_> {
    fn value(&self, value: Value) -> Value {
        let copy = self.values[self.function.dfg.resolve_aliases(value)];
        copy.expect("a definition dominates its uses")
    }

    fn define(&mut self, originals: &[Value], copies: &[Value]) {
        for (&original, &copy) in originals.iter().zip(copies) {
            self.values[original] = Some(copy);
        }
    }
}

impl Flattener<'_> {
    /// Copies `function`, starting at the end of the current block.
    pub fn copy_body(
        &mut self,
        function: &Function,
        args: &[Value],
        context: Context,
    ) -> Result<(), Refusal> {
        if self.output.function.dfg.num_insts() > MAX_SIZE || self.open.len() > MAX_DEPTH {
            return Err(self.refusal(Reason::TooLarge));
        }
        let entry = (function.layout.entry_block()).expect("a definition has a body");
        let mut frame = Frame {
            function,
            context,
            values: SecondaryMap::new(),
            blocks: SecondaryMap::new(),
            slots: SecondaryMap::new(),
            waiting: vec![entry],
        };
        frame.blocks[entry] = Some(self.output.block);
        frame.define(function.dfg.block_params(entry), args);
        while let Some(block) = frame.waiting.pop() {
            self.output.block = frame.blocks[block].expect("a waiting block has its copy");
            for inst in function.layout.block_insts(block) {
                self.output.site = self.site(context.source, function.srcloc(inst));
                let args = function.dfg.inst_args(inst).iter();
                let args: Vec<_> = args.map(|&arg| frame.value(arg)).collect();
                let results = self.instruction(&mut frame, inst, &args)?;
                frame.define(function.dfg.inst_results(inst), &results);
            }
        }
        Ok(())
    }

    fn site(&mut self, source: Source, location: SourceLoc) -> SourceLoc {
        match source {
            Source::Definition { within, assume } => self.notes.sites.add(Site {
                location,
                within,
                contracts: assume.contains(Assume::CONTRACT),
            }),
            Source::Library(site) => site,
            Source::Flattened => location,
        }
    }

    fn instruction(
        &mut self,
        frame: &mut Frame,
        inst: Inst,
        args: &[Value],
    ) -> Result<Vec<Value>, Refusal> {
        let (function, context) = (frame.function, frame.context);
        let dfg = &function.dfg;
        let results = dfg.inst_results(inst).iter();
        let types: Vec<_> = results.map(|&result| dfg.value_type(result)).collect();
        if let Some(results) = self.move_by_halves(function, inst, args, &types) {
            return Ok(results);
        }
        let mut data = dfg.insts[inst];
        match data {
            _ if data.opcode().is_terminator() => {
                self.terminator(frame, data, args)?;
                return Ok(Vec::new());
            }
            InstructionData::Call { func_ref, .. } => {
                return self.call(Callee::of(function, func_ref), args, &types, context);
            }
            InstructionData::CallIndirect { .. } => {
                return self.call_indirect(args[0], &args[1..], &types, context);
            }
            InstructionData::FuncAddr { func_ref, .. } => {
                let Callee::Declared(id) = Callee::of(function, func_ref) else {
                    return Ok(self.refuse(Reason::Instruction(data.opcode()), &types));
                };
                let address = function_address(id) as i64;
                return Ok(vec![self.output.cursor().ins().iconst(I64, address)]);
            }
            InstructionData::UnaryGlobalValue {
                opcode: Opcode::TlsValue,
                ..
            } => {
                return Ok(self.refuse(Reason::ThreadLocal, &types));
            }
            InstructionData::UnaryGlobalValue { global_value, .. } => {
                return Ok(self.symbol(function, global_value));
            }
            InstructionData::CondTrap { opcode, code, .. } => {
                let holds = match opcode {
                    Opcode::Trapz => IntCC::Equal,
                    _ => IntCC::NotEqual,
                };
                let traps = self.output.cursor().ins().icmp_imm_u(holds, args[0], 0);
                self.trap_if(traps, code, context);
                return Ok(Vec::new());
            }
            // A device may round the product, so the instruction that it has will not do.
            InstructionData::Ternary {
                opcode: Opcode::Fma,
                ..
            } if matches!(types[..], [F32 | F64]) => {
                return Ok(vec![self.routine("fma", args)?]);
            }
            InstructionData::IntAddTrap { code, .. } => {
                let (sum, wraps) = self.output.cursor().ins().uadd_overflow(args[0], args[1]);
                self.trap_if(wraps, code, context);
                return Ok(vec![sum]);
            }
            InstructionData::StackAddr {
                ref mut stack_slot, ..
            } => {
                let slot = function.sized_stack_slots[*stack_slot].clone();
                let create = || self.output.function.create_sized_stack_slot(slot);
                *stack_slot = *frame.slots[*stack_slot].get_or_insert_with(create);
            }
            InstructionData::UnaryConst { .. }
            | InstructionData::Shuffle { .. }
            | InstructionData::DynamicStackAddr { .. }
            | InstructionData::ExceptionHandlerAddress { .. } => {
                return Ok(self.refuse(Reason::Type(types[0]), &types));
            }
            _ => self.check_operands(data.opcode(), args, &types, context),
        }
        if let Some(flags) = data.memflags_mut() {
            let plain = dfg.mem_flags[*flags].with_alias_region(None);
            *flags = self.output.function.dfg.mem_flags.insert_unchecked(plain);
        }
        let mut cursor = self.output.cursor();
        let (copy, copies) = cursor.ins().build(data, dfg.ctrl_typevar(inst));
        copies.inst_args_mut(copy).copy_from_slice(args);
        Ok(copies.inst_results(copy).to_vec())
    }

    fn terminator(
        &mut self,
        frame: &mut Frame,
        data: InstructionData,
        args: &[Value],
    ) -> Result<(), Refusal> {
        let dfg = &frame.function.dfg;
        let calls = data.branch_destination(&dfg.jump_tables, &dfg.exception_tables);
        match data {
            InstructionData::Jump { destination, .. } => {
                let (target, args) = self.edge(frame, destination);
                self.output.cursor().ins().jump(target, &args);
            }
            InstructionData::Brif { blocks, .. } => {
                let [taken, other] = blocks.map(|call| self.edge(frame, call));
                let mut cursor = self.output.cursor();
                (cursor.ins()).brif(args[0], taken.0, &taken.1, other.0, &other.1);
            }
            InstructionData::BranchTable { .. } => {
                let mut copies = Vec::new();
                for &call in calls {
                    let (target, args) = self.edge(frame, call);
                    copies.push(self.output.function.dfg.block_call(target, &args));
                }
                let table = JumpTableData::new(copies[0], &copies[1..]);
                let table = self.output.function.create_jump_table(table);
                self.output.cursor().ins().br_table(args[0], table);
            }
            InstructionData::Trap { code, .. } => self.trap(code, frame.context),
            _ if data.opcode() == Opcode::Return => self.leave(frame.context.returns_to, args),
            _ => return Err(self.refusal(Reason::Instruction(data.opcode()))),
        }
        Ok(())
    }

    fn edge(&mut self, frame: &mut Frame, call: BlockCall) -> (Block, Vec<BlockArg>) {
        let dfg = &frame.function.dfg;
        let block = call.block(&dfg.value_lists);
        let copy = frame.blocks[block].unwrap_or_else(|| {
            let types: Vec<_> = dfg.block_param_types(block).collect();
            let copy = self.output.new_block(&types);
            let parameters = self.output.function.dfg.block_params(copy);
            frame.define(dfg.block_params(block), parameters);
            frame.blocks[block] = Some(copy);
            frame.waiting.push(block);
            copy
        });
        let args = call.args(&dfg.value_lists).filter_map(|arg| arg.as_value());
        (copy, args.map(|arg| frame.value(arg).into()).collect())
    }

    fn symbol(&mut self, function: &Function, value: GlobalValue) -> Vec<Value> {
        let Some((symbol, offset)) = Symbol::of(function, value) else {
            return self.refuse(Reason::Instruction(Opcode::SymbolValue), &[I64]);
        };
        vec![symbol.address(&mut self.output.cursor(), offset)]
    }

    /// The answer to a query, which is asked once, at the kernel's start.
    pub fn query(&mut self, query: Intrinsic) -> Value {
        *self.queries.entry(query).or_insert_with(|| {
            let function = &mut self.output.function;
            let entry = function.layout.entry_block().expect("it was made first");
            let mut cursor = FuncCursor::new(function).at_last_inst(entry);
            Callee::Intrinsic(query).call(&mut cursor, &[], &[I32])[0]
        })
    }

    /// Spells out the traps of a division or a conversion.
    fn check_operands(&mut self, opcode: Opcode, args: &[Value], types: &[Type], context: Context) {
        use Opcode::*;
        let (Source::Definition { assume, .. }, &[ty]) = (context.source, types) else {
            return;
        };
        let mut cursor = self.output.cursor();
        match opcode {
            _ if ty.bits() > 64 => {}
            Udiv | Sdiv | Urem | Srem if !assume.contains(Assume::NO_TRAPS) => {
                let by_zero = cursor.ins().icmp_imm_u(IntCC::Equal, args[1], 0);
                let least = i64::MIN >> (64 - ty.bits());
                let is_least = cursor.ins().icmp_imm_s(IntCC::Equal, args[0], least);
                let negates = cursor.ins().icmp_imm_s(IntCC::Equal, args[1], -1);
                let overflows = cursor.ins().band(is_least, negates);
                self.trap_if(by_zero, TrapCode::INTEGER_DIVISION_BY_ZERO, context);
                if opcode == Sdiv {
                    self.trap_if(overflows, TrapCode::INTEGER_OVERFLOW, context);
                }
            }
            FcvtToSint | FcvtToUint => {
                let float = cursor.func.dfg.value_type(args[0]);
                let end = 2f64.powi(ty.bits() as i32 - i32::from(opcode == FcvtToSint));
                let start = if opcode == FcvtToSint { -end } else { 0.0 };
                let whole = cursor.ins().trunc(args[0]);
                let sides = [
                    (FloatCC::LessThan, start),
                    (FloatCC::GreaterThanOrEqual, end),
                ];
                let [below, above] = sides.map(|(side, bound)| {
                    let bound = constant(&mut cursor, float, bound);
                    cursor.ins().fcmp(side, whole, bound)
                });
                let overflows = cursor.ins().bor(below, above);
                let is_nan = cursor.ins().fcmp(FloatCC::Unordered, whole, whole);
                self.trap_if(is_nan, TrapCode::BAD_CONVERSION_TO_INTEGER, context);
                self.trap_if(overflows, TrapCode::INTEGER_OVERFLOW, context);
            }
            _ => {}
        }
    }

    pub fn trap_if(&mut self, condition: Value, code: TrapCode, context: Context) {
        let rest = self.output.branch(condition);
        self.trap(code, context);
        self.output.enter(rest);
    }

    fn trap(&mut self, code: TrapCode, context: Context) {
        let code = i64::from(code.as_raw().get());
        let detail = self.output.cursor().ins().iconst(I64, code);
        self.abort(Fault::Trap, detail, context);
    }

    /// Ends the current block with a fault.
    pub fn abort(&mut self, fault: Fault, detail: Value, context: Context) {
        Callee::Report(fault).call(&mut self.output.cursor(), &[detail], &[]);
        self.leave(context.aborts_to, &[]);
    }

    fn leave(&mut self, target: Option<Block>, results: &[Value]) {
        match target {
            Some(target) => self.output.jump(target, results),
            None => _ = self.output.cursor().ins().return_(&[]),
        }
    }

    /// Marks this point as one that the kernel must not reach, and gives values of these types.
    pub fn refuse(&mut self, reason: Reason, types: &[Type]) -> Vec<Value> {
        self.notes.reasons.push(reason);
        let marker = Callee::Refused(self.notes.reasons.len() as u32 - 1);
        marker.call(&mut self.output.cursor(), &[], types)
    }

    fn refusal(&self, reason: Reason) -> Refusal {
        self.notes.sites.refuse(self.output.site, reason)
    }
}
