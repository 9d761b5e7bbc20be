//! Joining a program's units into one image.
//!
//! A shader can call nothing outside itself. So if a kernel needs a function of another unit, the
//! CLIF of all units is merged and compiled here. Otherwise their compiled forms are kept.

use cranelift_codegen::ir::SourceLoc;
use forklift_abi::vulkan::{MAGIC, Unit, builtin};
use rustc_hash::FxHashSet;
use target_lexicon::Triple;

use super::{Error, portable, unit};

/// Makes the image for the runtime, from the [bytes](super::Compiled::bytes) of each unit that a
/// program for the host `target` has.
pub fn link(target: Triple, units: &[&[u8]]) -> Result<Vec<u8>, Error> {
    let parts: Option<Vec<_>> = units.iter().map(|unit| split(unit)).collect();
    let (compiled, portable): (Vec<_>, Vec<_>) = parts.ok_or(Error::Damaged)?.into_iter().unzip();
    let image = if compiled.iter().any(|unit| unit.is_empty()) {
        let (mut source, places) = portable::merge(target, &portable)?;
        let describe = |location: SourceLoc| {
            places
                .get(location.bits() as usize)
                .cloned()
                .unwrap_or_default()
        };
        let (unit, refusals, _) = unit::build(&mut source, &describe)?;
        if !refusals.is_empty() {
            return Err(Error::Refused(refusals));
        }
        unit.encode()
    } else {
        compiled.concat()
    };
    check_variables(&Unit::decode_all(&image).ok_or(Error::Damaged)?)?;
    Ok(image)
}

fn split(unit: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = unit.strip_prefix(&MAGIC)?.split_first_chunk()?;
    rest.split_at_checked(u64::from_le_bytes(*length) as usize)
}

fn check_variables(units: &[Unit]) -> Result<(), Error> {
    let data = || units.iter().flat_map(|unit| &unit.data);
    let mut known: FxHashSet<&str> = data()
        .filter(|it| !it.is_import)
        .map(|it| &*it.name)
        .collect();
    known.extend([builtin::OUTPUT, builtin::HEAP, builtin::DEVICES]);
    let missing = data().filter(|it| it.is_import && known.insert(&it.name));
    let missing: Vec<String> = missing.map(|it| it.name.clone()).collect();
    match missing.is_empty() {
        true => Ok(()),
        false => Err(Error::HostOnly(missing)),
    }
}
