//! The arrays that describe a construct's data, read into rows, with mappers expanded.

use std::ffi::{CStr, c_char};
use std::ops::Range;

use forklift_abi::offload::MapType;

/// The arrays of bases, begins, sizes, types, names and mappers. The last two may be null.
pub type Columns = [*mut u64; 6];

type Mapper = unsafe extern "C" fn(*mut Vec<Row>, u64, u64, u64, u64, u64);

/// One piece of the host's storage. Whoever makes a row vouches for its addresses.
#[derive(Clone, Copy)]
pub struct Row {
    pub base: u64,
    pub begin: u64,
    pub size: u64,
    pub map_type: MapType,
    name: u64,
    has_mapper: bool,
    /// Its index in the arrays, unless it comes from a mapper.
    pub index: Option<usize>,
}

impl Row {
    /// # Safety
    /// The addresses must be as good as the type needs, and `name` null or a C string.
    pub unsafe fn new(base: u64, begin: u64, size: u64, map_type: u64, name: u64) -> Self {
        Self {
            base,
            begin,
            // A section of negative length is empty.
            size: (size as i64).max(0) as u64,
            map_type: MapType::from_bits_retain(map_type),
            name,
            has_mapper: false,
            index: None,
        }
    }

    /// # Safety
    /// The columns must hold `count` rows as libomptarget takes them.
    pub unsafe fn read_all(columns: Columns, count: usize) -> Vec<Self> {
        let mut rows = Vec::with_capacity(count);
        for index in 0..count {
            // SAFETY: the caller vouches for the columns, and so for the mappers in them.
            unsafe {
                let cell = |column: *mut u64| column.as_ref().map_or(0, |_| *column.add(index));
                let [base, begin, size, map_type, name, mapper] = columns.map(cell);
                let mut row = Self::new(base, begin, size, map_type, name);
                row.index = Some(index);
                match std::mem::transmute::<usize, Option<Mapper>>(mapper as usize) {
                    Some(mapper) if row.is_mapped() => {
                        // The mapper's rows replace it, but it may still be a parameter.
                        row.has_mapper = true;
                        rows.push(row);
                        let first = rows.len();
                        mapper(&mut rows, base, begin, size, map_type, name);
                        if let Some(first) = rows.get_mut(first) {
                            first.map_type |= MapType::MEMBER_OF;
                        }
                    }
                    _ => rows.push(row),
                }
            }
        }
        rows
    }

    pub fn is(&self, map_type: MapType) -> bool {
        self.map_type.intersects(map_type)
    }

    /// Whether it concerns the table of mappings.
    pub fn is_mapped(&self) -> bool {
        !self.is(MapType::LITERAL | MapType::PRIVATE) && !self.has_mapper
    }

    pub fn range(&self) -> Range<u64> {
        self.begin..self.begin.saturating_add(self.size)
    }

    /// The address that the program indexes from.
    pub fn origin(&self) -> u64 {
        match self.is(MapType::POINTER_AND_POINTEE) {
            // SAFETY: the base of such a row is the address of a pointer.
            true => unsafe { (self.base as *const u64).read_unaligned() },
            false => self.base,
        }
    }

    /// The device's counterpart of the origin, given that of `begin`.
    pub fn origin_from(&self, begin: u64) -> u64 {
        begin.wrapping_add(self.origin().wrapping_sub(self.begin))
    }

    /// How a message names it.
    pub fn describe(&self) -> String {
        let bytes = format!("{} bytes at {:#x}", self.size, self.begin);
        // SAFETY: `new` was promised a C string.
        match unsafe { fields(self.name as *const c_char) }.first() {
            Some(name) => format!("'{name}' ({bytes})"),
            None => format!("the data of {bytes}"),
        }
    }
}

/// The fields of a string such as `;name;file;line;column;;`.
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe fn fields(text: *const c_char) -> Vec<String> {
    if text.is_null() {
        return Vec::new();
    }
    // SAFETY: the caller vouches for it.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    text.split(';').skip(1).map(str::to_owned).collect()
}
