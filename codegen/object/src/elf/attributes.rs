//! What a symbol's entry says beyond its `Linkage`.

use cranelift_module::{FuncOrDataId, Linkage};
use cranelift_object::object::write::SymbolSection;
use cranelift_object::object::{SymbolFlags, SymbolScope, elf};

use super::Writer;
use crate::symbols::Body;
use crate::{Error, Visibility};

pub(super) fn apply(writer: &mut Writer<'_>, id: FuncOrDataId) -> Result<(), Error> {
    let symbols = writer.symbols;
    let (attributes, body) = (&symbols[id].attributes, &symbols[id].body);
    let linkage = symbols.linkage(id).unwrap_or(Linkage::Import);
    let is_local = linkage == Linkage::Local;
    let place = match *body {
        Body::Alias(_) => {
            let target = writer
                .object
                .symbol(writer.entries[&symbols.resolve_alias(id)?]);
            Some((target.section, target.value, target.size))
        }
        Body::Common { .. } if is_local => {
            let name = symbols.name(id);
            return Err(Error::Format(format!("'{name}' is both local and common")));
        }
        Body::Common { size, align } => {
            Some((SymbolSection::Common, symbols.alignment(id, align)?, size))
        }
        _ => None,
    };

    let entry = writer.object.symbol_mut(writer.entries[&id]);
    if let Some(place) = place {
        (entry.section, entry.value, entry.size) = place;
    }
    entry.weak = match body {
        _ if is_local => false,
        Body::Common { .. } => false,
        Body::Undefined => attributes.weak,
        _ => attributes.weak || linkage == Linkage::Preemptible,
    };
    entry.scope = match (linkage, attributes.visibility) {
        (Linkage::Local, _) => SymbolScope::Compilation,
        (Linkage::Hidden, _) | (_, Visibility::Hidden) => SymbolScope::Linkage,
        _ => SymbolScope::Dynamic,
    };
    if entry.scope == SymbolScope::Dynamic
        && attributes.visibility == Visibility::Protected
        && let SymbolFlags::Elf { st_other, .. } =
            writer.object.symbol_flags_mut(writer.entries[&id])
    {
        #[allow(clippy::useless_conversion, reason = "newer Cranelifts need it")]
        let protected = elf::STV_PROTECTED.into();
        *st_other = protected;
    }
    Ok(())
}
