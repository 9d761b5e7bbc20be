//! Types spelled as C, for diagnostics.

use super::{Length, Qualifiers, Signature, TypeId, TypeKind, Types};
use crate::symbol::{Interner, Symbol};

/// Parameter lists nested deeper than this are abbreviated.
const MAX_NESTED_PARAMETER_LISTS: u32 = 2;

impl Types {
    /// Spells a type as a C type name, such as `const char *(*)[3]`.
    pub fn display(&self, ty: TypeId, names: &Interner) -> String {
        self.spell(ty, names, 0)
    }

    fn spell(&self, mut ty: TypeId, names: &Interner, nesting: u32) -> String {
        let tagged = |keyword: &str, tag: Option<Symbol>| {
            let tag = tag.map_or("<anonymous>".into(), |tag| names.name(tag).to_string());
            format!("{keyword} {tag}")
        };
        let mut declarator = String::new();
        let base = loop {
            let kind = self.kind(ty);
            if declarator.starts_with('*') && (self.is_array(ty) || self.is_function(ty)) {
                declarator = format!("({})", declarator.trim_end());
            }
            ty = match kind {
                TypeKind::Pointer(pointee) => {
                    declarator.insert_str(0, &format!("*{}", prefix(ty.qualifiers())));
                    pointee
                }
                TypeKind::Array { element, length } => {
                    declarator += &match length {
                        Length::Fixed(length) => format!("[{length}]"),
                        Length::Variable(_) | Length::Unspecified => "[*]".into(),
                        Length::Unknown => "[]".into(),
                    };
                    element
                }
                TypeKind::Function(id) => {
                    declarator += &format!("({})", self.parameters(&self[id], names, nesting));
                    self[id].result
                }
                TypeKind::Error => break "<error>".into(),
                TypeKind::Void => break "void".into(),
                TypeKind::Int(kind) => break kind.name().into(),
                TypeKind::Float(kind) => break kind.name().into(),
                TypeKind::Complex(kind) => break format!("{} _Complex", kind.name()),
                TypeKind::Vector { element, lanes } => {
                    break format!("__vector({lanes}) {}", self.display(element, names));
                }
                TypeKind::Enum(id) => break tagged("enum", self[id].tag),
                TypeKind::Record(id) if self[id].is_union => break tagged("union", self[id].tag),
                TypeKind::Record(id) => break tagged("struct", self[id].tag),
            };
        };
        let space = if declarator.starts_with('[') { "" } else { " " };
        let text = format!("{}{base}{space}{declarator}", prefix(ty.qualifiers()));
        text.trim_end().to_owned()
    }

    fn parameters(&self, signature: &Signature, names: &Interner, nesting: u32) -> String {
        if nesting >= MAX_NESTED_PARAMETER_LISTS {
            return "...".into();
        }
        let spell = |&ty| self.spell(ty, names, nesting + 1);
        let mut list: Vec<String> = signature.parameters.iter().map(spell).collect();
        if signature.is_variadic {
            list.push("...".into());
        } else if list.is_empty() && signature.has_prototype {
            list.push("void".into());
        }
        list.join(", ")
    }
}

/// The keywords of some qualifiers, each followed by a space.
fn prefix(qualifiers: Qualifiers) -> String {
    [
        (Qualifiers::ATOMIC, "_Atomic "),
        (Qualifiers::CONST, "const "),
        (Qualifiers::VOLATILE, "volatile "),
        (Qualifiers::RESTRICT, "restrict "),
    ]
    .into_iter()
    .filter_map(|(qualifier, word)| qualifiers.contains(qualifier).then_some(word))
    .collect()
}
