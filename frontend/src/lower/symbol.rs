//! The unit's symbols: their names, linkage and attributes, and the declaration of functions.
//!
//! Several entities may have one name in the object, through asm labels or builtins. They all
//! stand for the one that defines it, if one does.

use std::borrow::Cow;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::Signature;
use cranelift_module::FuncOrDataId::{Data, Func};
use cranelift_module::{DataId, FuncId, FuncOrDataId, Linkage, Module, ModuleReloc};
use forklift_codegen::{Callee, object};
use rustc_hash::FxHashMap;

use super::{Pending, UnitLowerer};
use crate::ast::arena::Id;
use crate::ast::{self, Function, FunctionFlags, FunctionId, StringId, SymbolAttributes, Unit};
use crate::ast::{VarId, Variable};
use crate::options::{Pic, Visibility};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::target::{Stub, VARIADIC_THUNK, VARIADIC_THUNK_DISPLACEMENT};
use crate::types::TypeId;

/// A function or a variable of static storage.
#[derive(Clone, Copy)]
pub(super) enum Entity {
    Function(FunctionId),
    Variable(VarId),
}

#[derive(Default)]
pub(super) struct Symbols {
    /// The entity that defines each name in the object.
    pub definitions: FxHashMap<Symbol, Entity>,
    pub variables: FxHashMap<VarId, DataId>,
    pub strings: FxHashMap<StringId, DataId>,
    functions: FxHashMap<FunctionId, FuncId>,
    /// Private copies of the inline definitions of functions that are defined elsewhere.
    inline_copies: FxHashMap<FunctionId, FuncId>,
    stubs: FxHashMap<Stub, FuncId>,
    variadic_thunks: FxHashMap<FuncId, FuncId>,
}

pub(super) fn link_name(function: &Function) -> Symbol {
    function.symbol.asm_name.unwrap_or(function.name)
}

pub(super) fn defines_function(function: &Function) -> bool {
    function.symbol.alias.is_some()
        || function.body.is_some() && !function.flags.contains(FunctionFlags::INLINE_ONLY)
}

pub(super) fn defines_variable(variable: &Variable) -> bool {
    variable.symbol.alias.is_some() || variable.definition != ast::Definition::Elsewhere
}

/// The name of a variable in the object, unless it is ours to choose.
pub(super) fn variable_link_name(variable: &Variable) -> Option<Symbol> {
    let name = variable
        .name
        .filter(|_| variable.linkage != ast::Linkage::None);
    variable.symbol.asm_name.or(name)
}

impl Symbols {
    pub fn new(unit: &Unit) -> Self {
        let functions = unit.functions.iter().filter(|(_, it)| defines_function(it));
        let functions = functions.map(|(id, it)| (link_name(it), Entity::Function(id)));
        let variables = unit.variables.iter().filter(|(_, it)| defines_variable(it));
        let variables =
            variables.filter_map(|(id, it)| Some((variable_link_name(it)?, Entity::Variable(id))));
        Self {
            definitions: functions.chain(variables).collect(),
            ..Self::default()
        }
    }

    pub fn is_defined_here(&self, function: &Function) -> bool {
        self.definitions.contains_key(&link_name(function))
    }
}

impl<'u> UnitLowerer<'u> {
    /// The symbol of a function. If the unit defines it, the definition is now pending.
    pub(super) fn function_id(&mut self, id: FunctionId) -> FuncId {
        if let Some(&known) = self.symbols.functions.get(&id) {
            return known;
        }
        let function = &self.unit[id];
        let is_defined = defines_function(function);
        if !is_defined
            && let Some(&Entity::Function(other)) =
                self.symbols.definitions.get(&link_name(function))
        {
            return self.function_id(other);
        }
        let name = self.names.name(link_name(function));
        let linkage = linkage(is_defined, function.linkage, &function.symbol);
        let signature = self.definition_convention(id).signature;
        let func_id = self.declare_function(&name, linkage, &signature, function.loc);
        self.symbols.functions.insert(id, func_id);
        self.apply_attributes(Func(func_id), linkage, &function.symbol);
        self.object.attributes(Func(func_id)).align = function.align.map(u64::from);
        if self.is_optimising() {
            let effects = self.effects(id);
            self.object.symbol_hints().callee(func_id, effects);
            if let (Callee::Math | Callee::Pow | Callee::Const, Some(name)) =
                (effects, self.library_name(id))
            {
                let name = name.to_owned();
                self.object.symbol_hints().library_function(func_id, &name);
            }
        }
        if let Some(target) = function.symbol.alias {
            self.define_alias(Func(func_id), target, function.loc);
        } else if is_defined {
            self.pending.push(Pending::Function(id, func_id));
        }
        func_id
    }

    /// The function that a direct call in `caller` goes to. Where the unit has only an inline
    /// definition, that may be a private copy of it.
    pub(super) fn callee_id(&mut self, id: FunctionId, caller: Option<FunctionId>) -> FuncId {
        let function = &self.unit[id];
        let has = |flag| function.flags.contains(flag);
        // A GNU inline wrapper that calls its own name means the real function.
        let is_wanted = has(FunctionFlags::ALWAYS_INLINE)
            || !has(FunctionFlags::GNU_INLINE)
            || self.is_optimising();
        let is_copied = has(FunctionFlags::INLINE_ONLY)
            && is_wanted
            && !(has(FunctionFlags::GNU_INLINE) && caller == Some(id))
            && function.body.as_ref().is_some_and(|it| !it.has_unsupported);
        if !is_copied {
            return self.function_id(id);
        }
        if let Some(&known) = self.symbols.inline_copies.get(&id) {
            return known;
        }
        let name = self.private_name(Some(function.name), id);
        let signature = self.definition_convention(id).signature;
        let copy = self.declare_function(&name, Linkage::Local, &signature, function.loc);
        self.symbols.inline_copies.insert(id, copy);
        self.pending.push(Pending::Function(id, copy));
        copy
    }

    /// A name for an entity without linkage, which no other symbol has.
    pub(super) fn private_name(&self, name: Option<Symbol>, id: impl Id) -> String {
        let name = name.map_or(Cow::Borrowed("literal"), |name| self.names.name(name));
        let name = format!("{name}.{}", id.index());
        match self.object.get_name(&name) {
            Some(_) => format!("{name}.local"),
            None => name,
        }
    }

    pub(super) fn library_id(&mut self, name: &str, signature: &Signature, loc: Loc) -> FuncId {
        let symbol = self.names.get(name);
        match symbol.and_then(|symbol| self.symbols.definitions.get(&symbol)) {
            Some(&Entity::Function(own)) => self.function_id(own),
            _ => self.declare_function(name, Linkage::Import, signature, loc),
        }
    }

    /// A name that is known already keeps its signature.
    pub(super) fn declare_function(
        &mut self,
        name: &str,
        linkage: Linkage,
        signature: &Signature,
        loc: Loc,
    ) -> FuncId {
        if let (Linkage::Import, Some(Func(id))) = (linkage, self.object.get_name(name)) {
            return id;
        }
        let declared = self.object.declare_function(name, linkage, signature);
        self.report(loc, declared).unwrap_or_else(|| {
            let stand_in = self.object.declare_anonymous_function(signature);
            stand_in.expect("a function without a name clashes with nothing")
        })
    }

    pub(super) fn apply_attributes(
        &mut self,
        id: FuncOrDataId,
        linkage: Linkage,
        symbol: &SymbolAttributes,
    ) {
        let default = linkage.is_definable().then_some(self.options.visibility);
        let visibility = symbol.visibility.or(default);
        let section = symbol.section.map(|name| self.names.name(name).into());
        let attributes = self.object.attributes(id);
        attributes.keep |= symbol.is_used && linkage.is_definable();
        attributes.section = section;
        if linkage != Linkage::Local {
            attributes.weak |= symbol.is_weak;
            attributes.visibility = match visibility.unwrap_or_default() {
                Visibility::Default => object::Visibility::Default,
                Visibility::Protected => object::Visibility::Protected,
                Visibility::Hidden | Visibility::Internal => object::Visibility::Hidden,
            };
        }
    }

    pub(super) fn define_alias(&mut self, alias: FuncOrDataId, target: Symbol, loc: Loc) {
        let id = match self.symbols.definitions.get(&target).copied() {
            Some(Entity::Function(function)) => Func(self.function_id(function)),
            Some(Entity::Variable(var)) => Data(self.data_id(var)),
            None => {
                let name = self.names.name(target);
                let message = format!("the target '{name}' of this alias is not defined");
                return self.diagnostics.error(loc, message);
            }
        };
        self.object.define_alias(alias, id);
    }

    pub(super) fn stub_id(&mut self, stub: Stub, loc: Loc) -> FuncId {
        if let Some(&known) = self.symbols.stubs.get(&stub) {
            return known;
        }
        let id = self.declare_function(&stub.name(), Linkage::Local, &stub.signature(), loc);
        let code = stub.code(self.target);
        if stub.has_frame() {
            let defined = self.object.define_function_bytes(id, 1, &code, &[]);
            self.report(loc, defined);
        } else {
            self.object.define_stub(id, &code, &[]);
        }
        if stub.is_pure() {
            self.object.symbol_hints().callee(id, Callee::Const);
        }
        self.symbols.stubs.insert(stub, id);
        id
    }

    /// A stub that runs some x86 instructions and returns. Its name spells them.
    pub(super) fn instruction_stub(
        &mut self,
        code: &[u8],
        signature: &Signature,
        is_pure: bool,
        loc: Loc,
    ) -> FuncId {
        const RET: u8 = 0xC3;
        let name = code.iter().fold("forkcc.x86.".to_owned(), |name, byte| {
            format!("{name}{byte:02x}")
        });
        if let Some(Func(known)) = self.object.get_name(&name) {
            return known;
        }
        let id = self.declare_function(&name, Linkage::Local, signature, loc);
        self.object.define_stub(id, &[code, &[RET]].concat(), &[]);
        if is_pure {
            self.object.symbol_hints().callee(id, Callee::Const);
        }
        id
    }

    /// Whether a call is sure to reach code of ours, which needs no count of vector registers.
    pub(super) fn is_own_code(&self, callee: FuncId, ty: TypeId) -> bool {
        let is_variadic = (self.unit.types.signature(ty)).is_some_and(|it| it.is_variadic);
        match self.object.declarations().get_function_decl(callee).linkage {
            Linkage::Export if is_variadic => self.options.pic == Pic::Executable,
            linkage => linkage.is_final(),
        }
    }

    /// The way into a function that may expect a count of vector registers.
    pub(super) fn variadic_entry(&mut self, callee: FuncId, loc: Loc) -> FuncId {
        if let Some(&known) = self.symbols.variadic_thunks.get(&callee) {
            return known;
        }
        let declaration = self.object.declarations().get_function_decl(callee);
        let name = format!("{}.variadic", declaration.linkage_name(callee));
        let signature = declaration.signature.clone();
        let thunk = self.declare_function(&name, Linkage::Local, &signature, loc);
        let jump = ModuleReloc {
            offset: VARIADIC_THUNK_DISPLACEMENT,
            kind: Reloc::X86CallPLTRel4,
            name: Func(callee).into(),
            addend: -4,
        };
        self.object.define_stub(thunk, &VARIADIC_THUNK, &[jump]);
        self.symbols.variadic_thunks.insert(callee, thunk);
        thunk
    }
}

pub(super) fn linkage(is_defined: bool, in_c: ast::Linkage, symbol: &SymbolAttributes) -> Linkage {
    match in_c {
        _ if !is_defined => Linkage::Import,
        ast::Linkage::None | ast::Linkage::Internal => Linkage::Local,
        ast::Linkage::External if symbol.is_weak => Linkage::Preemptible,
        ast::Linkage::External => Linkage::Export,
    }
}
