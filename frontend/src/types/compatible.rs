//! Compatible and composite types (C17 6.2.7).

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Length, Signature, SignatureId, TypeId, TypeKind, Types};

/// Pairs of signatures already met. Typedefs let a short program name a function type whose
/// spelling is exponentially long, so no pair is examined twice.
type Compared = FxHashSet<(SignatureId, SignatureId)>;
type Composed = FxHashMap<(SignatureId, SignatureId), TypeId>;

impl Types {
    /// Whether two types are compatible, qualifiers included.
    pub fn compatible(&self, a: TypeId, b: TypeId) -> bool {
        self.qualified_match(a, b, &mut Compared::default())
    }

    /// Whether two types are compatible when their outermost qualifiers are ignored.
    pub fn compatible_unqualified(&self, a: TypeId, b: TypeId) -> bool {
        self.kinds_match(a, b, &mut Compared::default())
    }

    fn qualified_match(&self, a: TypeId, b: TypeId, seen: &mut Compared) -> bool {
        a.qualifiers() == b.qualifiers() && self.kinds_match(a, b, seen)
    }

    fn kinds_match(&self, a: TypeId, b: TypeId, seen: &mut Compared) -> bool {
        use TypeKind::{Array, Enum, Error, Function, Int, Pointer};
        match (self.kind(a), self.kind(b)) {
            (a, b) if a == b => true,
            (Error, _) | (_, Error) => true,
            (Enum(id), Int(kind)) | (Int(kind), Enum(id)) => self[id].underlying == kind,
            (Pointer(a), Pointer(b)) => self.qualified_match(a, b, seen),
            (
                Array { element, length },
                Array {
                    element: other,
                    length: other_length,
                },
            ) => match (length, other_length) {
                (Length::Fixed(a), Length::Fixed(b)) if a != b => false,
                _ => self.kinds_match(element, other, seen),
            },
            (Function(a), Function(b)) => {
                !seen.insert((a, b)) || self.signatures_match(&self[a], &self[b], seen)
            }
            _ => false,
        }
    }

    fn signatures_match(&self, a: &Signature, b: &Signature, seen: &mut Compared) -> bool {
        if !self.kinds_match(a.result, b.result, seen) {
            return false;
        }
        if a.has_prototype && b.has_prototype {
            let mut pairs = a.parameters.iter().zip(&b.parameters);
            return a.is_variadic == b.is_variadic
                && a.parameters.len() == b.parameters.len()
                && pairs.all(|(&a, &b)| {
                    self.kinds_match(a, b, seen)
                        || self.is_transparent_for(a, b, seen)
                        || self.is_transparent_for(b, a, seen)
                });
        }
        let prototype = if a.has_prototype { a } else { b };
        let survives = |&ty: &TypeId| self.kinds_match(ty, self.promoted_argument(ty), seen);
        !prototype.is_variadic && prototype.parameters.iter().all(survives)
    }

    /// Whether `union` is a transparent union with a member of type `ty`.
    fn is_transparent_for(&self, union: TypeId, ty: TypeId, seen: &mut Compared) -> bool {
        self.record(union).is_some_and(|it| it.is_transparent)
            && (self.fields(union).iter()).any(|field| self.kinds_match(field.ty, ty, seen))
    }

    /// The result of the default argument promotions.
    pub fn promoted_argument(&self, ty: TypeId) -> TypeId {
        match self.promoted(ty) {
            TypeId::FLOAT => TypeId::DOUBLE,
            promoted => promoted,
        }
    }

    /// The type that says all that two compatible types say. It has the qualifiers of `a`.
    pub fn composite(&mut self, a: TypeId, b: TypeId) -> TypeId {
        self.compose(a, b, &mut Composed::default())
    }

    fn compose(&mut self, a: TypeId, b: TypeId, done: &mut Composed) -> TypeId {
        use TypeKind::{Array, Function, Pointer};
        match (self.kind(a), self.kind(b)) {
            (left, right) if left == right => a,
            (Pointer(left), Pointer(right)) => {
                let pointee = self.compose(left, right, done);
                self.pointer_to(pointee).with(a.qualifiers())
            }
            (
                Array { element, length },
                Array {
                    element: other,
                    length: other_length,
                },
            ) => {
                let element = self.compose(element, other, done);
                let length = match (length, other_length) {
                    (_, Length::Fixed(_)) | (Length::Unknown, _) => other_length,
                    (Length::Unspecified, Length::Variable(_)) => other_length,
                    _ => length,
                };
                self.array_of(element, length)
            }
            (Function(left), Function(right)) => {
                if let Some(&ty) = done.get(&(left, right)) {
                    return ty;
                }
                let (mut merged, mut other) = (self[left].clone(), self[right].clone());
                if !merged.has_prototype {
                    std::mem::swap(&mut merged, &mut other);
                }
                merged.result = self.compose(merged.result, other.result, done);
                for (parameter, &other) in merged.parameters.iter_mut().zip(&other.parameters) {
                    *parameter = self.compose(*parameter, other, done);
                }
                let ty = self.function(merged);
                done.insert((left, right), ty);
                ty
            }
            _ => a,
        }
    }
}
