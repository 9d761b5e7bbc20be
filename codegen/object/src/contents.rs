//! What has been defined in an object, for a back end other than Cranelift's.

use cranelift_module::FuncOrDataId::{Data, Func};
use cranelift_module::{DataId, FuncId, Init, Linkage, ModuleReloc};
use forklift_optimise::{Definition, SymbolHints};

use super::symbols::Body;
use super::{Error, ObjectFile};

/// The functions and data of an [`ObjectFile`], not yet compiled.
#[derive(Default)]
#[non_exhaustive]
pub struct Contents {
    /// The functions that were given as CLIF. An alias of one has a copy.
    pub definitions: Vec<Definition>,
    /// The functions that another object's definition would replace.
    pub weak_functions: Vec<FuncId>,
    /// The data objects that are defined.
    pub data: Vec<DataContents>,
    /// What may be assumed about the symbols.
    pub symbol_hints: SymbolHints,
}

/// A data object's definition.
#[non_exhaustive]
pub struct DataContents {
    /// Which one it is.
    pub id: DataId,
    /// Its bytes.
    pub init: Init,
    /// The 64-bit addresses in it.
    pub relocations: Vec<ModuleReloc>,
    /// Its alignment in bytes.
    pub align: u64,
    /// Whether another object's definition would replace it.
    pub is_weak: bool,
}

impl ObjectFile {
    /// Takes out all that has been defined, instead of finishing the object, which can still
    /// declare symbols. It must have been made with [`Settings::optimise`](super::Settings), as
    /// otherwise its functions are compiled already.
    pub fn take_contents(&mut self) -> Result<Contents, Error> {
        if let Some(error) = self.first_error.take() {
            return Err(error);
        }
        if self.settings.optimise.is_none() {
            return Err(Error::Format("its functions are compiled already".into()));
        }
        let mut contents = Contents {
            definitions: std::mem::take(&mut self.held),
            symbol_hints: std::mem::take(&mut self.symbol_hints),
            ..Contents::default()
        };
        for &symbol in &self.symbols.defined {
            let entry = &self.symbols[symbol];
            let is_weak =
                entry.attributes.weak || self.symbols.linkage(symbol) == Some(Linkage::Preemptible);
            let data = |id, init, relocations, align| -> Result<_, Error> {
                Ok(DataContents {
                    id,
                    init,
                    relocations,
                    align: self.symbols.alignment(symbol, align)?,
                    is_weak: is_weak || matches!(entry.body, Body::Common { .. }),
                })
            };
            match (symbol, entry.body.clone()) {
                (
                    Data(id),
                    Body::Data {
                        contents: init,
                        relocations,
                        align,
                    },
                ) => {
                    if let Some(bytes) = self.symbols.small_contents(id) {
                        contents.symbol_hints.contents(id, bytes);
                    }
                    contents.data.push(data(id, init, relocations, align)?);
                }
                (Data(id), Body::Common { size, align }) => {
                    let init = Init::Zeros {
                        size: size as usize,
                    };
                    contents.data.push(data(id, init, Vec::new(), align)?);
                }
                (Func(id), Body::Alias(target)) => {
                    let original = contents.definitions.iter().find(|it| Func(it.id) == target);
                    let copy = original
                        .map(|it| Definition::new(id, it.function.clone(), it.hints.clone()));
                    contents.definitions.extend(copy);
                }
                _ => {}
            }
            if let (Func(id), true) = (symbol, is_weak) {
                contents.weak_functions.push(id);
            }
        }
        Ok(contents)
    }
}
