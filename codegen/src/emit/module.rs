//! What the emitter keeps for a whole module.

use std::fmt;
use std::sync::Arc;

use cranelift_module::{DataId, FuncId, Module};
use forklift_abi::flags::IdentFlags;
use rustc_hash::FxHashMap;

use super::Lowering;
use super::ir::instructions;
use super::reduce::Recipe;
use super::region::Token;
use crate::error::Result;
use crate::{Construct, Definition, Error};

/// A place in the source, for tools, the runtime's messages and the names of outlined functions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    names: Option<Arc<(String, String)>>,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

impl Location {
    /// A line and a column of `file`, inside the source function `function`.
    pub fn new(file: &str, function: &str, line: u32, column: u32) -> Self {
        Self {
            names: Some(Arc::new((file.into(), function.into()))),
            line,
            column,
        }
    }

    pub(crate) fn file(&self) -> &str {
        self.names.as_ref().map_or("unknown", |names| &names.0)
    }

    pub(crate) fn function(&self) -> &str {
        self.names.as_ref().map_or("unknown", |names| &names.1)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.names {
            Some(_) => write!(formatter, "{}:{}:{}", self.file(), self.line, self.column),
            None => formatter.write_str("an unknown location"),
        }
    }
}

/// The emitter's state for one `Module`.
///
/// Make one beside the module, get an [`Emitter`](crate::Emitter) from it wherever a construct is
/// due, and call [`finish`](Self::finish) before the module is finalised.
#[derive(Debug, Default)]
pub struct OpenMp {
    pub(super) lowering: Lowering,
    pub(super) definitions: Vec<Definition>,
    pub(super) promises: Vec<Promise>,
    pub(super) idents: FxHashMap<(Location, IdentFlags), DataId>,
    /// For each thread-private variable, the runtime's table of copies.
    pub(super) caches: FxHashMap<DataId, DataId>,
    /// By the recipe of each item, and whether it is a scalar or an array.
    pub(super) combiners: FxHashMap<Vec<(Recipe, bool, bool)>, FuncId>,
    /// What variadic calls go through, once one has needed it.
    pub(super) variadic_stub: Option<FuncId>,
    /// For each critical section on the host's threads, its handle.
    pub(super) lock_names: FxHashMap<String, DataId>,
    /// What tells this module from another, in which the ids above would mean something else.
    pub(super) first_import: Option<(&'static str, FuncId)>,
    /// The last suffix that made a symbol unique.
    pub(super) suffix: u32,
}

/// A token that has been handed out and has not come back.
#[derive(Debug)]
pub(super) struct Promise {
    pub token: Token,
    pub location: Location,
    pub is_body: bool,
}

impl OpenMp {
    /// State for a module in which no construct has been emitted yet.
    pub fn new(lowering: Lowering) -> Self {
        Self {
            lowering,
            ..Self::default()
        }
    }

    /// Hands over the functions that the emitter has built so far, for a host that optimises or
    /// compiles functions in its own way. They are declared in the module, and must be defined.
    pub fn take_definitions(&mut self) -> Vec<Definition> {
        std::mem::take(&mut self.definitions)
    }

    /// Checks that every construct was ended and every body built, then defines the functions that
    /// the emitter has built and the host has not taken.
    ///
    /// It refuses a function that has stack maps, which the host must compile itself to get.
    ///
    /// A JIT can go on emitting afterwards, and calls this before each `finalize_definitions`. An
    /// error is reported once, and none of the functions built since the last call may then run.
    pub fn finish(&mut self, module: &mut dyn Module) -> Result<()> {
        let definitions = self.take_definitions();
        if let Some(promise) = std::mem::take(&mut self.promises).pop() {
            let (construct, location) = (promise.token.construct(), promise.location);
            return Err(if promise.is_body {
                Error::MissingBody {
                    construct,
                    location,
                }
            } else {
                Error::Unclosed {
                    construct,
                    location,
                }
            });
        }
        if let Some(&Definition { id, .. }) = definitions.iter().find(|it| has_stack_maps(it)) {
            let function = module.declarations().get_function_decl(id).linkage_name(id);
            return Err(Error::LostStackMaps {
                function: function.into_owned(),
            });
        }
        let mut context = module.make_context();
        for definition in definitions {
            context.func = definition.function;
            module.define_function(definition.id, &mut context)?;
            module.clear_context(&mut context);
        }
        Ok(())
    }

    pub(super) fn promise(&mut self, what: Construct, location: &Location, is_body: bool) -> Token {
        let token = Token::new(what);
        self.promises.push(Promise {
            token: token.clone(),
            location: location.clone(),
            is_body,
        });
        token
    }

    pub(super) fn redeem(&mut self, token: &Token) -> Result<Promise> {
        let position = self.promises.iter().rposition(|open| open.token == *token);
        Ok(self.promises.remove(position.ok_or(token.foreign())?))
    }
}

fn has_stack_maps(Definition { function, .. }: &Definition) -> bool {
    instructions(function).any(|inst| function.dfg.user_stack_map_entries(inst).is_some())
}
