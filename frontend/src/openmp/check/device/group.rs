//! Gathers list items by the object that they lie in, and settles which pointers are attached.

use forklift_codegen::offload::MapKind;

use super::item::{Listed, Path, Selection, listed_extent, place_address, place_extent};
use crate::ast::directive::device::{AttachAction, Attachment, MapGroup, Reach};
use crate::ast::{ExprId, ExprKind, Storage, Unit, VarId};
use crate::sema::Sema;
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

pub fn map_groups(sema: &mut Sema, listed: Vec<Listed>, lifetime: Lifetime) -> Vec<MapGroup> {
    let mut objects: Vec<Vec<Listed>> = Vec::new();
    for new in listed {
        let joins = |old: &Listed| shares_storage(&sema.unit, old, &new, lifetime);
        match objects.iter_mut().find(|object| object.iter().any(joins)) {
            Some(object) => object.push(new),
            None => objects.push(vec![new]),
        }
    }
    // This list grows, for the object that holds a pointer may lie behind another.
    let mut next = 0;
    while let Some(object) = objects.get(next) {
        let first = object[0].clone();
        map_base_pointer(sema, &first, &mut objects, lifetime);
        next += 1;
    }

    let must_exist = |it: &Listed| it.item.kind.contains(MapKind::PRESENT);
    objects.sort_by_key(|it| (it[0].path.pointers.len(), !it.iter().any(must_exist)));
    let whole_roots: Vec<VarId> = (objects.iter().map(|object| &object[0].path))
        .filter_map(|path| path.pointers.is_empty().then_some(path.root))
        .collect();
    let groups = objects.into_iter().map(|object| {
        let is_root_mapped = whole_roots.contains(&object[0].path.root);
        map_group(sema, object, is_root_mapped, lifetime)
    });
    groups.collect()
}

/// A group with one item, which attaches nothing.
pub fn lone_group(sema: &mut Sema, listed: Listed) -> MapGroup {
    let (reach, base) = group_base(sema, &listed.path, listed.item.loc);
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
pub fn attachment_group(sema: &mut Sema, pointee: Listed) -> MapGroup {
    let (pointer, loc) = (pointee.path.pointers.last().copied(), pointee.item.loc);
    let mut group = lone_group(sema, pointee);
    group.items.clear();
    group.attachment =
        pointer.map(|pointer| attachment_of(sema, pointer, AttachAction::Count, loc));
    group
}

fn attachment_of(sema: &mut Sema, pointer: ExprId, action: AttachAction, loc: Loc) -> Attachment {
    let pointer = place_address(sema, pointer, loc);
    Attachment { pointer, action }
}

fn in_one_object(unit: &Unit, a: &Path, b: &Path) -> bool {
    a.root == b.root
        && match (a.pointers.last(), b.pointers.last()) {
            (Some(&a), Some(&b)) => unit.same_expression(a, b),
            (a, b) => a == b,
        }
}

/// Whether two items get one piece of storage. Lasting sections of one array do not, so that
/// they can be unmapped apart and what lies between them stays absent.
fn shares_storage(unit: &Unit, a: &Listed, b: &Listed, lifetime: Lifetime) -> bool {
    let are_sections = [a, b].map(|it| it.path.selection) == [Selection::Elements; 2];
    let stay_apart = lifetime == Lifetime::Lasting && are_sections && a.item.text != b.item.text;
    let are_single = a.iterators.is_empty() && b.iterators.is_empty();
    are_single && !stay_apart && in_one_object(unit, &a.path, &b.path)
}

/// Sees to it that the pointer to an item's object has a copy on the device, where it must.
fn map_base_pointer(sema: &mut Sema, to: &Listed, objects: &mut Vec<Vec<Listed>>, life: Lifetime) {
    let Some(&pointer) = to.path.pointers.last() else {
        return;
    };
    let Some(path) = Path::of(&sema.unit, pointer) else {
        return;
    };
    if path.selection == Selection::Whole || !to.iterators.is_empty() {
        return;
    }
    let holds = |it: &Vec<Listed>| {
        it[0].iterators.is_empty() && in_one_object(&sema.unit, &it[0].path, &path)
    };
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
    let (place, kind) = match (holder, &sema.unit[pointer].kind) {
        // Code that uses `p->data[0:p->n]` will want to read `p->n` too.
        (None, &ExprKind::Member { base, .. }) if life == Lifetime::Kernel => {
            (base, MapKind::TO | MapKind::IMPLICIT)
        }
        _ => (pointer, MapKind::IMPLICIT),
    };
    let extent = place_extent(sema, place, to.item.loc);
    let storage = listed_extent(sema, path, extent, name, kind | inherited, None);
    match holder {
        Some(holder) => objects[holder].push(storage),
        None => objects.push(vec![storage]),
    }
}

fn group_base(sema: &mut Sema, path: &Path, loc: Loc) -> (Reach, ExprId) {
    let Some(&pointer) = path.pointers.last() else {
        let root = sema.variable(path.root, loc);
        return (Reach::Root, place_address(sema, root, loc));
    };
    let reach = match sema.unit[pointer].kind {
        ExprKind::Var(_) => Reach::Pointee,
        _ => Reach::Deeper,
    };
    (reach, sema.value(pointer))
}

fn map_group(
    sema: &mut Sema,
    mut object: Vec<Listed>,
    root_mapped: bool,
    life: Lifetime,
) -> MapGroup {
    let first = object.remove(0);
    let (pointer, loc) = (first.path.pointers.last().copied(), first.item.loc);
    let mut group = lone_group(sema, first);
    group.items.extend(object.into_iter().map(|it| it.item));

    let unit = &sema.unit;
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
        (pointer.zip(action)).map(|(it, action)| attachment_of(sema, it, action, loc));
    group
}
