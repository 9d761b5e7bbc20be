//! Gathers list items by the object that they lie in, and settles which pointers are attached.

use forklift_codegen::offload::MapKind;

use super::item::{Listed, Path, Selection};
use crate::ast::directive::device::{AttachAction, Attachment, MapGroup, Reach};
use crate::ast::{ExprId, ExprKind, Storage, VarId};
use crate::parse::Parser;
use crate::source::Loc;

/// How long the maps of a construct last, which decides what they may add to the user's items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// One target region, which must be able to follow each item's pointers from its variable.
    Kernel,
    /// One use of a mapper, which has the whole structure.
    Mapper,
    /// Later constructs see them, so they cover what was listed and no more.
    Lasting,
}

impl Parser<'_> {
    pub(crate) fn map_groups(&mut self, listed: Vec<Listed>, lifetime: Lifetime) -> Vec<MapGroup> {
        let mut objects: Vec<Vec<Listed>> = Vec::new();
        for new in listed {
            let joins = |old: &Listed| self.shares_storage(old, &new, lifetime);
            match objects.iter_mut().find(|object| object.iter().any(joins)) {
                Some(object) => object.push(new),
                None => objects.push(vec![new]),
            }
        }
        // This list grows, for the object that holds a pointer may lie behind another.
        let mut next = 0;
        while let Some(object) = objects.get(next) {
            let first = object[0].clone();
            self.map_base_pointer(&first, &mut objects, lifetime);
            next += 1;
        }

        let must_exist = |it: &Listed| it.item.kind.contains(MapKind::PRESENT);
        objects.sort_by_key(|it| (it[0].path.pointers.len(), !it.iter().any(must_exist)));
        let whole_roots: Vec<VarId> = (objects.iter().map(|object| &object[0].path))
            .filter_map(|path| path.pointers.is_empty().then_some(path.root))
            .collect();
        let groups = objects.into_iter().map(|object| {
            let is_root_mapped = whole_roots.contains(&object[0].path.root);
            self.map_group(object, is_root_mapped, lifetime)
        });
        groups.collect()
    }

    /// A group with one item, which attaches nothing.
    pub(super) fn lone_group(&mut self, listed: Listed) -> MapGroup {
        let (reach, base) = self.group_base(&listed.path, listed.item.loc);
        MapGroup {
            root: listed.path.root,
            reach,
            base,
            attachment: None,
            items: vec![listed.item],
            iterators: listed.iterators,
            binds: None,
        }
    }

    /// Attaches or detaches a pointer, and counts no reference.
    pub(crate) fn attachment_group(&mut self, pointee: Listed) -> MapGroup {
        let (pointer, loc) = (pointee.path.pointers.last().copied(), pointee.item.loc);
        let mut group = self.lone_group(pointee);
        group.items.clear();
        group.attachment =
            pointer.map(|pointer| self.attachment(pointer, AttachAction::Count, loc));
        group
    }

    fn attachment(&mut self, pointer: ExprId, action: AttachAction, loc: Loc) -> Attachment {
        let pointer = self.place_address(pointer, loc);
        Attachment { pointer, action }
    }

    fn in_one_object(&self, a: &Path, b: &Path) -> bool {
        a.root == b.root
            && match (a.pointers.last(), b.pointers.last()) {
                (Some(&a), Some(&b)) => self.sema.unit.same_expression(a, b),
                (a, b) => a == b,
            }
    }

    /// Whether two items get one piece of storage. Lasting sections of one array do not, so that
    /// they can be unmapped apart and what lies between them stays absent.
    fn shares_storage(&self, a: &Listed, b: &Listed, lifetime: Lifetime) -> bool {
        let are_sections = [a, b].map(|it| it.path.selection) == [Selection::Elements; 2];
        let stay_apart =
            lifetime == Lifetime::Lasting && are_sections && a.item.text != b.item.text;
        let are_single = a.iterators.is_empty() && b.iterators.is_empty();
        are_single && !stay_apart && self.in_one_object(&a.path, &b.path)
    }

    /// Sees to it that the pointer to an item's object has a copy on the device, where it must.
    fn map_base_pointer(&mut self, to: &Listed, objects: &mut Vec<Vec<Listed>>, life: Lifetime) {
        let Some(&pointer) = to.path.pointers.last() else {
            return;
        };
        let Some(path) = Path::of(&self.sema.unit, pointer) else {
            return;
        };
        if path.selection == Selection::Whole || !to.iterators.is_empty() {
            return;
        }
        let holds =
            |it: &Vec<Listed>| it[0].iterators.is_empty() && self.in_one_object(&it[0].path, &path);
        let holder = objects.iter().position(holds);
        let is_wanted = match (holder, life) {
            (Some(holder), _) if objects[holder][0].path.selection == Selection::Whole => false,
            (Some(_), Lifetime::Lasting) => path.selection == Selection::Member,
            (None, Lifetime::Lasting) => false,
            (Some(_), _) => true,
            // The variable itself is mapped implicitly, or is the mapper's structure.
            (None, _) => !path.pointers.is_empty(),
        };
        if !is_wanted {
            return;
        }
        let (name, inherited) = ((to.item.text, to.item.loc), to.item.kind & MapKind::HOLD);
        let (place, kind) = match (holder, &self.sema.unit[pointer].kind) {
            // Code that uses `p->data[0:p->n]` will want to read `p->n` too.
            (None, &ExprKind::Member { base, .. }) if life == Lifetime::Kernel => {
                (base, MapKind::TO | MapKind::IMPLICIT)
            }
            _ => (pointer, MapKind::IMPLICIT),
        };
        let extent = self.place_extent(place, to.item.loc);
        let storage = self.listed_extent(path, extent, name, kind | inherited, None);
        match holder {
            Some(holder) => objects[holder].push(storage),
            None => objects.push(vec![storage]),
        }
    }

    fn group_base(&mut self, path: &Path, loc: Loc) -> (Reach, ExprId) {
        let Some(&pointer) = path.pointers.last() else {
            let root = self.sema.variable(path.root, loc);
            return (Reach::Root, self.place_address(root, loc));
        };
        let reach = match self.sema.unit[pointer].kind {
            ExprKind::Var(_) => Reach::Pointee,
            _ => Reach::Deeper,
        };
        (reach, self.sema.value(pointer))
    }

    fn map_group(
        &mut self,
        mut object: Vec<Listed>,
        root_mapped: bool,
        life: Lifetime,
    ) -> MapGroup {
        let first = object.remove(0);
        let (pointer, loc) = (first.path.pointers.last().copied(), first.item.loc);
        let mut group = self.lone_group(first);
        group.items.extend(object.into_iter().map(|it| it.item));

        let unit = &self.sema.unit;
        let root = &unit[group.root];
        let is_resident = unit.directives.offload.is_resident(group.root);
        let action = match (group.reach, life) {
            (Reach::Root, _) => None,
            (Reach::Deeper, Lifetime::Mapper) => Some(AttachAction::Attach),
            (Reach::Deeper, Lifetime::Kernel) if group.iterators.is_empty() => {
                Some(AttachAction::Attach)
            }
            (Reach::Deeper, _) => Some(AttachAction::AttachIfPresent),
            (Reach::Pointee, Lifetime::Kernel) if root_mapped => Some(AttachAction::Attach),
            // Mapping a local pointer would have taken its address.
            (Reach::Pointee, Lifetime::Lasting)
                if root.is_address_taken || root.storage == Storage::Static =>
            {
                Some(AttachAction::AttachIfPresent)
            }
            (Reach::Pointee, _) => is_resident.then_some(AttachAction::AttachIfPresent),
        };
        group.attachment =
            (pointer.zip(action)).map(|(it, action)| self.attachment(it, action, loc));
        group
    }
}
