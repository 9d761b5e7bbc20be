//! The meaning of C: scopes, declarations, type checking, and building the typed tree.
//!
//! The parser calls [`Sema`] as it recognises each construct, and no function here sees a token.
//! A violated constraint is reported and gives an expression or type that is marked as an error,
//! about which nothing more is said.

mod asm;
mod assign;
mod attribute;
mod builtin;
mod call;
mod conditional;
mod convert;
mod declare;
mod derive;
mod enumeration;
mod finish;
mod format;
mod function;
mod initializer;
mod jump;
pub mod limits;
mod linkage;
mod lint;
mod literal;
mod operator;
mod place;
mod record;
mod scope;
mod statement;
mod stores;
mod subobject;
mod synthesis;
mod variable;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::{
    Bits, Expr, ExprId, ExprKind, FunctionId, Initializer, Stmt, StmtId, StmtKind, StringId,
    StringLiteral, Unit, VarId, Variable,
};
use crate::constant::{self, IntType, Value};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::options::{Options, Standard};
use crate::source::{Loc, Sources};
use crate::symbol::{Interner, Symbol};
use crate::target::{Target, VaListField};
use crate::types::{Length, Member, RecordRules, TypeId, TypeKind, Types};

pub use asm::AsmOperand;
pub use attribute::{Attribute, Attributes, Marks, has_attribute, has_c_attribute};
pub use builtin::{TypedBuiltin, has_builtin};
pub use declare::{Declaration, Specifiers, StorageClass};
pub use derive::{Declarator, Derivation, Parameters};
pub use finish::Pragmas;
pub use format::Format;
pub use record::{Members, TagKind, TagUse};
pub use scope::{Entity, ScopeId};
pub use stores::Initialization;
pub use subobject::{Cursor, Subobject};

/// The state of the analysis of one translation unit.
pub struct Sema<'a> {
    pub unit: Unit,
    pub names: &'a mut Interner,
    pub sources: &'a Sources,
    pub options: &'a Options,
    pub diagnostics: &'a mut Diagnostics,
    pub pragmas: Pragmas,
    /// How many operands that are never evaluated surround the current point.
    pub unevaluated: u32,
    /// The hidden lengths of the array types just read, which the construct around them must still
    /// declare. Each construct takes those that were added since it began.
    pub pending_lengths: Vec<VarId>,
    scopes: scope::Scopes,
    /// Every name with linkage, whether or not a declaration of it is in scope.
    linked: FxHashMap<Symbol, Entity>,
    function: Option<function::FunctionState>,
    jumps: jump::Jumps,
    /// Outermost first.
    enclosing: Vec<statement::Enclosing>,
    strings: FxHashMap<StringLiteral, StringId>,
    /// The functions that builtins such as `__builtin_memcpy` call.
    library: FxHashMap<Symbol, FunctionId>,
    formats: FxHashMap<FunctionId, format::Format>,
    deprecated: FxHashSet<Entity>,
    /// The structures and unions whose bodies are being read.
    open_records: Vec<TypeId>,
    va_list: TypeId,
}

/// How much was open at some point, so that the parser can come back to it.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    scope: ScopeId,
    pending_lengths: usize,
    enclosing: usize,
    open_records: usize,
}

impl<'a> Sema<'a> {
    pub fn new(
        names: &'a mut Interner,
        sources: &'a Sources,
        options: &'a Options,
        target: Target,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let char_is_signed = options.signed_char.unwrap_or(target.char_is_signed());
        let mut sema = Self {
            unit: Unit::new(Types::new(target, char_is_signed)),
            scopes: scope::Scopes::new(names.len()),
            names,
            sources,
            options,
            diagnostics,
            pragmas: Pragmas::default(),
            unevaluated: 0,
            pending_lengths: Vec::new(),
            linked: FxHashMap::default(),
            function: None,
            jumps: jump::Jumps::default(),
            enclosing: Vec::new(),
            strings: FxHashMap::default(),
            library: FxHashMap::default(),
            formats: FxHashMap::default(),
            deprecated: FxHashSet::default(),
            open_records: Vec::new(),
            va_list: TypeId::ERROR,
        };
        sema.va_list = sema.define_va_list(target);
        for (name, ty) in [
            ("__builtin_va_list", sema.va_list),
            ("__int128_t", TypeId::INT128),
            ("__uint128_t", TypeId::UINT128),
        ] {
            let name = sema.names.intern(name);
            sema.bind(name, Entity::Typedef(ty), Loc::NONE);
        }
        sema
    }

    fn define_va_list(&mut self, target: Target) -> TypeId {
        let shape = target.va_list();
        let member = |&(name, field): &(&str, VaListField)| {
            let ty = match field {
                VaListField::Int => TypeId::INT,
                VaListField::Unsigned => TypeId::UINT,
                VaListField::Pointer => TypeId::VOID_POINTER,
            };
            Member::new(Some(self.names.intern(name)), ty, Loc::NONE)
        };
        let members: Vec<Member> = shape.fields.iter().map(member).collect();
        let types = &mut self.unit.types;
        let ty = types.new_record(Some(self.names.intern(shape.tag)), false, Loc::NONE);
        if let TypeKind::Record(id) = types.kind(ty) {
            types[id].layout = Some(types.lay_out(&members, RecordRules::default()));
        }
        if shape.is_array {
            types.array_of(ty, Length::Fixed(1))
        } else {
            ty
        }
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            scope: self.scope(),
            pending_lengths: self.pending_lengths.len(),
            enclosing: self.enclosing.len(),
            open_records: self.open_records.len(),
        }
    }

    /// Closes all that has been opened since a checkpoint.
    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        self.pop_scopes_within(checkpoint.scope);
        self.pending_lengths.truncate(checkpoint.pending_lengths);
        self.enclosing.truncate(checkpoint.enclosing);
        self.open_records.truncate(checkpoint.open_records);
    }

    pub fn is_at_least(&self, standard: Standard) -> bool {
        self.options.dialect.standard >= standard
    }

    pub fn error(&mut self, loc: Loc, message: impl Into<String>) {
        self.diagnostics.error(loc, message);
    }

    /// Reports an error, and returns an expression that stands for the faulty one.
    pub fn reject(&mut self, loc: Loc, message: impl Into<String>) -> ExprId {
        self.error(loc, message);
        self.error_expr(loc)
    }

    /// Reports an error about something that disagrees with an earlier declaration.
    fn conflict(&mut self, loc: Loc, message: String, earlier: Loc) {
        let mut diagnostic = Diagnostic::error(loc, message);
        if earlier != Loc::NONE {
            diagnostic = diagnostic.with_note(earlier, "the earlier one is here");
        }
        self.diagnostics.push(diagnostic);
    }

    pub fn warn(&mut self, name: &'static str, loc: Loc, message: impl Into<String>) {
        self.diagnostics.warning(name, loc, message);
    }

    /// Gives a warning that needs `-Wall`.
    pub fn lint(&mut self, name: &'static str, loc: Loc, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::lint(name, loc, message));
    }

    /// A type as messages spell it.
    pub fn display(&self, ty: TypeId) -> String {
        self.unit.types.display(ty, self.names)
    }

    /// A name in quotes, or a phrase for something that has none.
    pub fn quote(&self, name: impl Into<Option<Symbol>>) -> String {
        match name.into() {
            Some(name) => format!("'{}'", self.names.name(name)),
            None => "an unnamed object".to_owned(),
        }
    }

    fn ty(&self, expr: ExprId) -> TypeId {
        self.unit[expr].ty
    }

    fn loc(&self, expr: ExprId) -> Loc {
        self.unit[expr].loc
    }

    fn is_error(&self, expr: ExprId) -> bool {
        self.ty(expr).is_error()
    }

    pub fn stmt(&mut self, kind: StmtKind, loc: Loc) -> StmtId {
        self.unit.stmts.push(Stmt { kind, loc })
    }

    /// Adds a node as it is, unchecked.
    pub fn expr(&mut self, kind: ExprKind, ty: TypeId, loc: Loc) -> ExprId {
        self.unit.exprs.push(Expr { kind, ty, loc })
    }

    /// Adds a node, or the literal that it amounts to.
    fn folded(&mut self, kind: ExprKind, ty: TypeId, loc: Loc) -> ExprId {
        let mut expr = Expr { kind, ty, loc };
        let is_float = |ty| self.unit.types.is_float(ty);
        let uses_environment = match expr.kind {
            ExprKind::Binary(_, left, _) => is_float(self.ty(left)),
            ExprKind::Convert(operand) => is_float(ty) || is_float(self.ty(operand)),
            _ => false,
        };
        if !(uses_environment && self.observes_float_environment())
            && let Some(literal) = constant::fold(&self.unit, &expr)
        {
            expr.kind = literal;
        }
        self.unit.exprs.push(expr)
    }

    pub fn error_expr(&mut self, loc: Loc) -> ExprId {
        self.expr(ExprKind::Error, TypeId::ERROR, loc)
    }

    /// An integer or pointer constant, wrapped to its type.
    pub fn int(&mut self, value: i128, ty: TypeId, loc: Loc) -> ExprId {
        let value = IntType::of(&self.unit.types, ty).wrap(value);
        let ty = self.unit.types.plain(ty);
        self.expr(ExprKind::Int(Bits::new(value as u128)), ty, loc)
    }

    /// A `void` expression that does nothing.
    fn nothing(&mut self, loc: Loc) -> ExprId {
        let zero = self.int(0, TypeId::INT, loc);
        self.convert(zero, TypeId::VOID)
    }

    /// The value of an integer constant expression.
    pub fn int_constant(&mut self, expr: ExprId) -> Option<i128> {
        if !self.unit.types.is_integer(self.ty(expr)) {
            return None;
        }
        let expr = self.value(expr);
        match constant::evaluate(&self.unit, expr)? {
            Value::Int(value) => Some(IntType::of(&self.unit.types, self.ty(expr)).wrap(value)),
            _ => None,
        }
    }

    /// Like [`Self::int_constant`], but reports an expression that is not one.
    pub fn require_int_constant(&mut self, expr: ExprId) -> Option<i128> {
        let value = self.int_constant(expr);
        if value.is_none() && !self.is_error(expr) {
            self.error(self.loc(expr), "expected an integer constant expression");
        }
        value
    }

    /// Makes an automatic variable of the current function, without putting it in scope.
    fn new_local(&mut self, name: Option<Symbol>, ty: TypeId, loc: Loc) -> VarId {
        let var = self.unit.variables.push(Variable::new(name, ty, loc));
        self.adopt(var);
        var
    }

    /// Makes an automatic variable, and binds its name, if any, in the current scope.
    pub fn declare_local(&mut self, name: Option<Symbol>, ty: TypeId, loc: Loc) -> VarId {
        let var = self.new_local(name, ty, loc);
        if let Some(name) = name {
            self.bind(name, Entity::Variable(var), loc);
        }
        var
    }

    /// Makes a hidden variable whose initialiser is `value`. The caller must declare it.
    pub fn hidden_local(&mut self, value: ExprId) -> VarId {
        let value = self.value(value);
        let var = self.new_local(None, self.ty(value), self.loc(value));
        self.unit[var].initializer = Some(Initializer::Value(value));
        var
    }

    /// Evaluates `value` once, for an expression that `build` makes and that may use it many times.
    fn with_value(
        &mut self,
        value: ExprId,
        build: impl FnOnce(&mut Self, ExprId) -> ExprId,
    ) -> ExprId {
        let value = self.value(value);
        if let ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Error = self.unit[value].kind {
            return build(self, value);
        }
        let var = self.hidden_local(value);
        let place = self.variable(var, self.loc(value));
        let copy = self.value(place);
        let body = build(self, copy);
        self.bound(var, body)
    }

    /// Declares `var`, and then yields the value of `body`.
    fn bound(&mut self, var: VarId, body: ExprId) -> ExprId {
        let body = self.value(body);
        self.expr(ExprKind::Bind { var, body }, self.ty(body), self.loc(body))
    }

    /// Makes `expr` first compute the pending lengths from position `first` on.
    pub fn with_lengths(&mut self, first: usize, expr: ExprId) -> ExprId {
        let lengths = self.pending_lengths.split_off(first);
        if lengths.is_empty() || self.is_error(expr) {
            return expr;
        }
        let loc = self.loc(expr);
        let is_place = self.unit.is_place(expr);
        let body = if is_place {
            self.address_of(expr, loc)
        } else {
            expr
        };
        let result = (lengths.into_iter()).rfold(body, |body, var| self.bound(var, body));
        if is_place {
            self.deref(result, loc)
        } else {
            result
        }
    }

    /// Declares the pending lengths from position `first` on.
    pub fn declare_lengths(&mut self, first: usize, items: &mut Vec<StmtId>) {
        for var in self.pending_lengths.split_off(first) {
            items.push(self.stmt(StmtKind::Declare(var), self.unit[var].loc));
        }
    }
}
