//! What can only be settled at the end of the translation unit.

use rustc_hash::FxHashMap;

use super::{Entity, Sema};
use crate::ast::{
    Definition, Function, FunctionFlags, FunctionId, Linkage, SymbolAttributes, VarId, Variable,
};
use crate::options::Visibility;
use crate::rules::RuleChanges;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::target::Extensions;
use crate::types::{Length, TypeKind};

/// What the pragmas so far have asked for.
#[derive(Default)]
pub struct Pragmas {
    /// The greatest alignment of a member.
    pub pack: Option<u32>,
    pushed_packs: Vec<(Option<Symbol>, Option<u32>)>,
    pub visibility: Vec<Visibility>,
    /// `#pragma STDC`, at file scope.
    pub standard: RuleChanges,
    /// `#pragma GCC optimize`.
    pub optimize: RuleChanges,
    /// `#pragma GCC target`.
    pub target: Extensions,
    /// What each `#pragma GCC push_options` has saved.
    pub pushed_options: Vec<(RuleChanges, Extensions)>,
    /// `#pragma forkcc intrinsics`, with which the headers of intrinsics make their names known.
    pub has_intrinsics: bool,
    /// `#pragma weak name` and `#pragma weak name = target`.
    pub weak: Vec<(Symbol, Option<Symbol>, Loc)>,
    /// `#pragma redefine_extname old new`.
    pub renamed: Vec<(Symbol, Symbol)>,
}

impl Pragmas {
    pub fn push_pack(&mut self, name: Option<Symbol>) {
        self.pushed_packs.push((name, self.pack));
    }

    /// Goes back to the last push, or to the last of that name; false if there is none.
    pub fn pop_pack(&mut self, name: Option<Symbol>) -> bool {
        let found = self
            .pushed_packs
            .iter()
            .rposition(|it| name.is_none() || it.0 == name);
        if let Some(index) = found {
            self.pack = self.pushed_packs[index].1;
            self.pushed_packs.truncate(index);
        }
        found.is_some()
    }
}

impl Sema<'_> {
    pub fn finish(&mut self) {
        for (name, target, loc) in std::mem::take(&mut self.pragmas.weak) {
            self.make_weak(name, target, loc);
        }
        for (old, new) in std::mem::take(&mut self.pragmas.renamed) {
            if let Some(symbol) = self
                .linked
                .get(&old)
                .copied()
                .and_then(|it| self.symbol_of(it))
            {
                symbol.asm_name.get_or_insert(new);
            }
        }
        self.resolve_aliases();
        self.unit
            .variables
            .ids()
            .for_each(|var| self.finish_global(var));
        self.unit
            .functions
            .ids()
            .for_each(|id| self.finish_static_function(id));
    }

    fn symbol_of(&mut self, entity: Entity) -> Option<&mut SymbolAttributes> {
        match entity {
            Entity::Variable(var) => Some(&mut self.unit[var].symbol),
            Entity::Function(function) => Some(&mut self.unit[function].symbol),
            _ => None,
        }
    }

    fn make_weak(&mut self, name: Symbol, target: Option<Symbol>, loc: Loc) {
        let unit = &mut self.unit;
        let entity = match (
            self.linked.get(&name),
            target.and_then(|it| self.linked.get(&it)),
        ) {
            (Some(&entity), _) => entity,
            (None, Some(&Entity::Function(target))) => {
                let alias = Function::new(name, unit[target].ty, Linkage::External, loc);
                Entity::Function(unit.functions.push(alias))
            }
            (None, Some(&Entity::Variable(target))) => {
                Entity::Variable(unit.variables.push(Variable {
                    storage: unit[target].storage,
                    linkage: Linkage::External,
                    definition: Definition::Elsewhere,
                    ..Variable::new(Some(name), unit[target].ty, loc)
                }))
            }
            (None, _) => return,
        };
        self.linked.insert(name, entity);
        if let Some(symbol) = self.symbol_of(entity) {
            symbol.is_weak = true;
            symbol.alias = symbol.alias.or(target);
        }
    }

    /// Points each alias at a definition, through any other aliases, and marks that as used.
    fn resolve_aliases(&mut self) {
        let unit = &self.unit;
        let variables = unit
            .variables
            .iter()
            .filter(|it| it.1.linkage != Linkage::None);
        let variables = variables.filter_map(|(id, it)| {
            let is_defined = it.definition != Definition::Elsewhere;
            Some((
                Entity::Variable(id),
                it.name?,
                it.symbol,
                it.loc,
                is_defined,
            ))
        });
        let functions = (unit.functions.iter()).map(|(id, it)| {
            (
                Entity::Function(id),
                it.name,
                it.symbol,
                it.loc,
                it.body.is_some(),
            )
        });
        let all = variables
            .chain(functions)
            .filter(|it| it.4 || it.2.alias.is_some());
        let all: Vec<_> = all.collect();
        if all.iter().all(|it| it.2.alias.is_none()) {
            return;
        }
        let by_name = all
            .iter()
            .map(|it| (it.2.asm_name.unwrap_or(it.1), (it.0, it.2.alias)));
        let by_name: FxHashMap<_, _> = by_name.collect();
        for &(entity, name, symbol, loc, _) in &all {
            let Some(first) = symbol.alias else { continue };
            let chain = std::iter::successors(Some(first), |it| by_name.get(it)?.1);
            let last = chain
                .take(super::limits::MAX_NESTING as usize)
                .last()
                .unwrap_or(first);
            let problem = match by_name.get(&last) {
                Some(&(target, None))
                    if std::mem::discriminant(&target) == std::mem::discriminant(&entity) =>
                {
                    self.symbol_of(target)
                        .into_iter()
                        .for_each(|it| it.is_used = true);
                    self.symbol_of(entity)
                        .into_iter()
                        .for_each(|it| it.alias = Some(last));
                    continue;
                }
                Some((_, None)) => "is a different kind of thing",
                _ => "is not defined in this file",
            };
            let (name, first) = (self.quote(name), self.quote(first));
            self.error(
                loc,
                format!("{name} is an alias of {first}, which {problem}"),
            );
        }
    }

    fn finish_global(&mut self, var: VarId) {
        let Variable {
            name,
            loc,
            ty,
            linkage,
            definition,
            symbol,
            is_referenced,
            ..
        } = self.unit[var];
        if linkage == Linkage::None || definition == Definition::Elsewhere {
            return;
        }
        if let TypeKind::Array {
            element,
            length: Length::Unknown,
        } = self.unit.types.kind(ty)
        {
            let message = format!("{} is taken to have one element", self.quote(name));
            self.warn("tentative-definition-array", loc, message);
            self.unit[var].ty = self.unit.types.array_of(element, Length::Fixed(1));
        }
        self.check_storage(var);
        if linkage == Linkage::Internal
            && !is_referenced
            && !symbol.is_used
            && !ty.is_const()
            && !ty.is_volatile()
        {
            self.lint(
                "unused-variable",
                loc,
                format!("unused variable {}", self.quote(name)),
            );
        }
    }

    fn finish_static_function(&mut self, id: FunctionId) {
        let function = &self.unit[id];
        let &Function {
            name,
            loc,
            flags,
            symbol,
            ..
        } = function;
        if function.linkage != Linkage::Internal || symbol.alias.is_some() {
            return;
        }
        let is_referenced = flags.contains(FunctionFlags::REFERENCED);
        if function.body.is_none() {
            // As with gcc, the linker is left to find it.
            self.unit[id].linkage = Linkage::External;
            if is_referenced {
                let message = format!("{} is static and used, but never defined", self.quote(name));
                self.warn("undefined-internal", loc, message);
            }
        } else if !is_referenced
            && !flags.contains(FunctionFlags::INLINE)
            && !symbol.is_used
            && function.constructor.or(function.destructor).is_none()
        {
            self.lint(
                "unused-function",
                loc,
                format!("unused function {}", self.quote(name)),
            );
        }
    }
}
