//! `printf` for kernels. They record their arguments, and the C library formats them here.

use std::ffi::{CString, c_char, c_int};

use forklift_abi::vulkan::builtin::TEXT_RECORD;

use crate::error::{Error, Result};
use crate::gpu::Memory;

unsafe extern "C" {
    fn printf(format: *const c_char, ...) -> c_int;
}

/// Makes the calls in a kernel's output.
pub fn replay(mut words: &[u64], memory: &mut Memory) -> Result {
    while let [header, rest @ ..] = words {
        let record = rest.split_at_checked((header & !TEXT_RECORD) as usize);
        let Some(([format, arguments @ ..], later)) = record else {
            return Err(Error::Print("has had its records overwritten".into()));
        };
        if header & TEXT_RECORD == 0 {
            let format = read_string(memory, *format)?;
            print(format.as_bytes(), arguments, memory)?;
        }
        words = later;
    }
    Ok(())
}

/// Prints one conversion at a time, each with the text before it.
fn print(mut format: &[u8], arguments: &[u64], memory: &mut Memory) -> Result {
    let mut arguments = arguments.iter().copied();
    let mut next = || (arguments.next()).ok_or(Error::Print("has too few arguments".into()));
    while !format.is_empty() {
        let text = format.iter().take_while(|&&it| it != b'%').count();
        let is_modifier = |byte: &&u8| b"-+ #'.*0123456789hljzt".contains(byte);
        let modifiers = format.iter().skip(text + 1).take_while(is_modifier).count();
        let conversion = format.get(text + 1 + modifiers).copied();
        let length = text + conversion.map_or(0, |_| modifiers + 2);

        let mut piece = format[..text].to_vec();
        for &byte in &format[text..length] {
            match byte {
                b'*' => piece.extend((next()? as i32).to_string().bytes()),
                _ => piece.push(byte),
            }
        }
        let is_wide = piece[text..].contains(&b'l');
        let piece = CString::new(piece).unwrap_or_default();
        let piece = piece.as_ptr();
        // SAFETY: the piece has at most one conversion, which gets the kind of value that it reads.
        unsafe {
            match conversion.map(char::from) {
                None | Some('%') => printf(piece),
                Some('d' | 'i' | 'o' | 'u' | 'x' | 'X' | 'c' | 'p') => printf(piece, next()?),
                Some('a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G') => {
                    printf(piece, f64::from_bits(next()?))
                }
                Some('s') if !is_wide => printf(piece, read_string(memory, next()?)?.as_ptr()),
                Some(other) => return Err(Error::Print(format!("cannot convert '%{other}'"))),
            };
        }
        format = if conversion.is_some() {
            &format[length..]
        } else {
            &[]
        };
    }
    Ok(())
}

/// Reads up to a zero, or to the end of that piece of memory.
fn read_string(memory: &mut Memory, address: u64) -> Result<CString> {
    let room = memory.room_at(address);
    if room == 0 {
        let problem = "was given a string that is not mapped, or is a local variable";
        return Err(Error::Print(problem.into()));
    }
    let mut bytes = Vec::new();
    while !bytes.contains(&0) && (bytes.len() as u64) < room {
        bytes.resize((2 * bytes.len() + 256).min(room as usize), 0);
        memory.read(address, &mut bytes)?;
    }
    bytes.truncate(bytes.iter().take_while(|&&it| it != 0).count());
    Ok(CString::new(bytes).unwrap_or_default())
}
