//! The tables that lead the system's unwinder to the handlers of `try_call`s, in the format of
//! gcc's language-specific data area.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::gimli::{DW_EH_PE_omit, DW_EH_PE_udata4, leb128};
use cranelift_module::FuncOrDataId::{Data, Func};
use cranelift_module::{DataDescription, DataId, FuncId, Module};
use forklift_optimise::release;
use rustc_hash::FxHashMap;

use super::symbols::Body;
use super::{Error, ObjectFile};

/// A call that has a default handler, by offsets in its function.
#[derive(Clone, Copy)]
pub(super) struct LandingPad {
    pub return_address: u32,
    pub handler: u32,
}

pub(super) fn of(code: &CompiledCode) -> Vec<LandingPad> {
    let pad = |(return_address, handler)| LandingPad {
        return_address,
        handler,
    };
    release::default_handlers(code).map(pad).collect()
}

/// The data that unwind tables refer to.
pub(super) struct Tables {
    /// Holds the personality routine's address, so that no table needs relocating as it is loaded.
    pub personality: DataId,
    pub by_function: FxHashMap<FuncId, DataId>,
}

pub(super) fn define(object: &mut ObjectFile, routine: FuncId) -> Result<Option<Tables>, Error> {
    let mut by_function = FxHashMap::default();
    for symbol in object.symbols.defined.clone() {
        if let (Func(id), Body::Code(code)) = (symbol, &object.symbols[symbol].body)
            && !code.landing_pads.is_empty()
        {
            let mut data = DataDescription::new();
            data.define(table(&code.landing_pads).into());
            by_function.insert(id, define_kept(object, &data)?);
        }
    }
    if by_function.is_empty() {
        return Ok(None);
    }
    let mut data = DataDescription::new();
    data.define(Box::new([0; 8]));
    data.set_align(8);
    let routine = object.declare_func_in_data(routine, &mut data);
    data.write_function_addr(0, routine);
    Ok(Some(Tables {
        personality: define_kept(object, &data)?,
        by_function,
    }))
}

fn define_kept(object: &mut ObjectFile, data: &DataDescription) -> Result<DataId, Error> {
    let id = object.declare_anonymous_data(false, false)?;
    object.define_data(id, data)?;
    object.attributes(Data(id)).keep = true;
    Ok(id)
}

fn table(pads: &[LandingPad]) -> Vec<u8> {
    const CLEAN_UP: u8 = 0;
    let mut calls = Vec::new();
    for pad in pads {
        // The unwinder looks up the last byte of the call.
        let range_and_handler = [pad.return_address - 1, 1, pad.handler];
        calls.extend(range_and_handler.map(u32::to_le_bytes).concat());
        calls.push(CLEAN_UP);
    }
    // Offsets count from the function's start, and there is no table of types.
    let header = [DW_EH_PE_omit.0, DW_EH_PE_omit.0, DW_EH_PE_udata4.0];
    let length = leb128::write::Leb128::unsigned(calls.len() as u64);
    [&header, length.bytes(), &calls].concat()
}
