//! `asm` statements, rewritten as calls of their wrappers: see [`crate::target::asm`].
//!
//! `asm goto("..." : "=r"(a[i]) : "r"(x) : : out)` becomes
//!
//! ```c
//! { T *p = &a[i];  struct { T output; X input; } operands;
//!   operands.input = x;  int exit = wrapper(&operands);  *p = operands.output;
//!   if (exit == 1) goto out; }
//! ```

mod idle;

pub use crate::ast::AsmOperand;

use super::{Declaration, Sema};
use crate::ast::arena::Id;
use crate::ast::{
    Address, Arm, AsmStatement, BinaryOp, ExprId, ExprKind, Linkage, Node, StmtId, StmtKind,
    Storage, VarId, Wrapper,
};
use crate::constant::{self, Value};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::target::asm::{self, Constant, Placed, Plan, Register, Site};
use crate::types::{IntKind, Member, RecordRules, TypeId, TypeKind};

/// As in gcc.
const MAX_OPERANDS: usize = 30;

/// The statements that stand for an `asm`, as they are made.
struct Expansion {
    items: Vec<StmtId>,
    loc: Loc,
}

impl Expansion {
    fn evaluate(&mut self, sema: &mut Sema, expr: ExprId) {
        self.items.push(sema.stmt(StmtKind::Expr(expr), self.loc));
    }

    /// Declares a variable, and gives its place.
    fn declare(&mut self, sema: &mut Sema, var: VarId) -> ExprId {
        self.items.push(sema.stmt(StmtKind::Declare(var), self.loc));
        sema.variable(var, self.loc)
    }

    /// The place of a hidden variable that holds `value`.
    fn hold(&mut self, sema: &mut Sema, value: ExprId) -> ExprId {
        let var = sema.hidden_local(value);
        self.declare(sema, var)
    }

    /// The same place, with any pointer that leads to it evaluated now and never again.
    fn pin(&mut self, sema: &mut Sema, place: ExprId) -> ExprId {
        let kind = match sema.unit[place].kind {
            ExprKind::Member { base, index } => {
                let base = self.pin(sema, base);
                ExprKind::Member { base, index }
            }
            ExprKind::Deref(pointer) if !is_fixed(sema, pointer) => {
                let pointer = self.hold(sema, pointer);
                ExprKind::Deref(sema.value(pointer))
            }
            _ => return place,
        };
        sema.expr(kind, sema.ty(place), sema.loc(place))
    }

    fn finish(self) -> StmtKind {
        let (items, end) = (self.items.into(), self.loc);
        StmtKind::Block { items, end }
    }
}

/// Whether an expression gives the same value whenever it is evaluated.
fn is_fixed(sema: &Sema, expr: ExprId) -> bool {
    let mut reads = false;
    sema.unit.walk(expr, |node| {
        reads |= matches!(node, Node::Expr(it) if matches!(sema.unit[it].kind, ExprKind::Load(_)));
        !reads
    });
    !reads && !sema.unit.has_side_effects(expr)
}

impl Sema<'_> {
    pub fn asm_statement(&mut self, mut written: AsmStatement, loc: Loc) -> StmtKind {
        let gotos = (written.labels.iter()).map(|&(name, loc)| self.goto(name, loc));
        let gotos: Vec<_> = gotos.collect();
        if written.outputs.len() + written.inputs.len() > MAX_OPERANDS {
            self.error(loc, format!("an 'asm' may have {MAX_OPERANDS} operands"));
            return StmtKind::Empty;
        }
        for output in &mut written.outputs {
            if !self.unit.types.is_array(self.ty(output.expr)) {
                let place = self.modifiable(output.expr, loc);
                output.expr = place.unwrap_or_else(|| self.error_expr(loc));
            }
        }
        let operands = written.outputs.iter().chain(&written.inputs);
        let operands: Vec<_> = operands.map(|it| it.expr).collect();
        if operands.iter().any(|&it| self.is_error(it)) {
            return StmtKind::Empty;
        }
        let items = Vec::new();
        let mut expansion = Expansion { items, loc };
        if idle::expand(self, &written, &mut expansion) {
            return expansion.finish();
        }

        // An operand may hold another statement, but all of those have their numbers by now.
        let serial = self.unit.assembly.wrappers.len();
        let name = format!("forkcc.asm.{serial}");
        let statement = describe(self, &written);
        let plan = Plan::new(&statement);
        let sites = plan.as_ref().map_or(&[][..], |plan| &plan.operands);
        let (exit, offsets) = call_wrapper(self, &name, &operands, sites, &mut expansion);
        let source = plan.and_then(|plan| plan.wrapper(&name, serial, &offsets));
        if source.is_err() {
            self.note_in_body(|body| body.has_unsupported = true);
        }
        (self.unit.assembly.wrappers).push(Wrapper { name, loc, source });

        let arm = |(goto, number)| {
            let number = self.int(number, TypeId::INT, loc);
            Arm {
                condition: self.binary(BinaryOp::Equal, exit, number, loc),
                body: self.stmt(goto, loc),
            }
        };
        let arms: Box<[_]> = gotos.into_iter().zip(1..).map(arm).collect();
        if !arms.is_empty() {
            let otherwise = None;
            let branch = self.stmt(StmtKind::If { arms, otherwise }, loc);
            expansion.items.push(branch);
        }
        expansion.finish()
    }

    /// Notes the register of `register T x asm("name")`, which holds it when it is an operand.
    pub(super) fn bind_register(&mut self, var: VarId, declaration: &Declaration) {
        let Some(name) = declaration.attributes.symbol.asm_name else {
            return;
        };
        let target = self.unit.types.target();
        let problem = match Register::named(target, &self.names.name(name)) {
            _ if !self.unit[var].is_register => "is given to a variable that is not 'register'",
            None => "is not the name of a register",
            Some(register) if register == Register::stack_pointer(target) => {
                "cannot hold a variable; '__builtin_frame_address(0)' tells where the stack is"
            }
            Some(register) => {
                self.unit.assembly.registers.insert(var, register);
                return;
            }
        };
        self.error(declaration.loc, format!("{} {problem}", self.quote(name)));
    }
}

fn describe<'a>(sema: &mut Sema, written: &'a AsmStatement) -> asm::Statement<'a> {
    let spell = |sema: &Sema, name: Symbol| sema.names.name(name).into_owned();
    let outputs = written.outputs.iter().map(|it| (it, true));
    let operands = outputs.chain(written.inputs.iter().map(|it| (it, false)));
    let operand = |(operand, is_output): (&AsmOperand, bool)| {
        let (expr, ty) = (operand.expr, sema.value_type(operand.expr));
        let is_array = sema.unit.types.is_array(sema.ty(expr));
        let size = (sema.unit.types.size_of(ty)).filter(|_| !sema.unit.types.is_void(ty));
        let register = match sema.unit[expr].kind {
            ExprKind::Var(var) => sema.unit.assembly.registers.get(&var).copied(),
            _ => None,
        };
        let is_local = matches!(sema.unit[expr].kind,
            ExprKind::Var(var) if sema.unit[var].storage == Storage::Automatic);
        let is_plain = !(is_array || sema.ty(expr).is_volatile() || sema.ty(expr).is_atomic());
        asm::Operand {
            is_copyable: !is_output && is_local && is_plain && size.is_some_and(|it| it <= 8),
            name: operand.name.map(|name| spell(sema, name)),
            constraint: operand.constraint.clone(),
            is_output,
            size: size.filter(|_| !(is_output && is_array)).unwrap_or(0),
            constant: (!is_output).then(|| constant_of(sema, expr)).flatten(),
            register,
        }
    };
    let operands = operands.map(operand).collect();
    asm::Statement {
        target: sema.unit.types.target(),
        template: &written.template,
        is_basic: written.is_basic,
        operands,
        clobbers: written.clobbers.clone(),
        labels: (written.labels.iter().map(|it| spell(sema, it.0))).collect(),
    }
}

fn constant_of(sema: &mut Sema, expr: ExprId) -> Option<Constant> {
    let ty = sema.value_type(expr);
    let types = &sema.unit.types;
    let bits = types.size_of(ty).filter(|_| types.is_scalar(ty))? * 8;
    let value = sema.value(expr);
    let (name, offset) = match constant::evaluate(&sema.unit, value)? {
        // As in gcc, the highest bit of any type counts as its sign.
        Value::Int(value) => {
            let unused = 64_u64.checked_sub(bits)?;
            return Some(Constant::Int((value as i64) << unused >> unused));
        }
        Value::Address(Address::Function(id), offset) => {
            let function = &sema.unit[id];
            (function.symbol.asm_name.unwrap_or(function.name), offset)
        }
        Value::Address(Address::Variable(var), offset) => (link_name(sema, var)?, offset),
        _ => return None,
    };
    let name = sema.names.name(name);
    Some(Constant::Address(match offset {
        0 => name.into_owned(),
        _ => format!("{name}{offset:+}"),
    }))
}

/// The name of a static variable in the object. A local one is given its name here.
fn link_name(sema: &mut Sema, var: VarId) -> Option<Symbol> {
    let variable = &sema.unit[var];
    let name = variable
        .name
        .filter(|_| variable.storage == Storage::Static)?;
    if variable.linkage != Linkage::None {
        return variable.symbol.asm_name.or(Some(name));
    }
    let unique = format!("{}.{}", sema.names.name(name), var.index());
    let unique = sema.names.intern(unique);
    Some(*sema.unit[var].symbol.asm_name.get_or_insert(unique))
}

/// Adds the call, and the assignments around it. Gives the place of its result, and the offset of
/// each operand in the structure.
fn call_wrapper(
    sema: &mut Sema,
    name: &str,
    operands: &[ExprId],
    sites: &[Placed],
    expansion: &mut Expansion,
) -> (ExprId, Vec<u64>) {
    let loc = expansion.loc;
    // What goes into each member, or else takes what comes out of it.
    let mut contents = Vec::new();
    let mut members = Vec::new();
    for (&expr, placed) in operands.iter().zip(sites) {
        let content = match placed.site {
            Site::Memory(_) => address_of(sema, expr, expansion),
            _ if placed.is_written => expansion.pin(sema, expr),
            _ => sema.value(expr),
        };
        let ty = match placed.site {
            Site::Flag(_) => TypeId::int(IntKind::UChar),
            _ => sema.unit.types.plain(sema.ty(content)),
        };
        contents.push(content);
        members.push(Member::new(None, ty, loc));
    }
    let record = sema.unit.types.new_record(None, false, loc);
    let layout = sema.unit.types.lay_out(&members, RecordRules::default());
    let offsets = layout.fields.iter().map(|field| field.offset).collect();
    if let TypeKind::Record(id) = sema.unit.types.kind(record) {
        sema.unit.types[id].layout = Some(layout);
    }
    let var = sema.new_local(None, record, loc);
    sema.unit[var].is_assigned = true;
    let base = expansion.declare(sema, var);
    let member = |sema: &mut Sema, index: usize| {
        let (ty, index) = (members[index].ty, index as u32);
        sema.expr(ExprKind::Member { base, index }, ty, loc)
    };

    let is_memory = |index: usize| matches!(sites[index].site, Site::Memory(_));
    for index in (0..sites.len()).filter(|&it| sites[it].is_read || is_memory(it)) {
        let (target, value) = (member(sema, index), sema.value(contents[index]));
        let store = sema.expr(ExprKind::Assign { target, value }, members[index].ty, loc);
        expansion.evaluate(sema, store);
    }
    let ty = (sema.unit.types).function_of(TypeId::INT, &[TypeId::VOID_POINTER]);
    let name = sema.names.intern(name);
    let wrapper = sema.new_external_function(name, ty, loc);
    let (callee, address) = (
        sema.function_designator(wrapper, loc),
        sema.address_of(base, loc),
    );
    let call = sema.call(callee, vec![address], loc);
    let exit = expansion.hold(sema, call);
    for index in (0..sites.len()).filter(|&it| sites[it].is_written && !is_memory(it)) {
        let value = member(sema, index);
        let store = sema.assign(contents[index], value, loc);
        expansion.evaluate(sema, store);
    }
    (exit, offsets)
}

/// The address of an operand in memory; for one that is only a value, of a copy.
fn address_of(sema: &mut Sema, expr: ExprId, expansion: &mut Expansion) -> ExprId {
    let loc = sema.loc(expr);
    if sema.unit.bit_field(expr).is_some() {
        return sema.reject(loc, "a bit-field cannot be a memory operand");
    }
    let place = match sema.unit.is_place(expr) {
        true => expr,
        false => expansion.hold(sema, expr),
    };
    sema.pointer_into(place, TypeId::VOID, loc)
}
