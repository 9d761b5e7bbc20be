//! Where the members of a constant buffer lie.
//!
//! A [`BufferLayout`] maps each member to its offset, as LLVM's `Frontend/HLSL/CBuffer.cpp` does:
//! padding is no member, and removing a member leaves the others in place. It is either computed
//! by a [`Packing`], or read from a structure that has been laid out already.
//!
//! ```
//! use forklift_spirv::layout::{BufferLayout, Member, Packing, Shape};
//!
//! let members = [
//!     Member::new("scale", Shape::Scalar(4)),
//!     Member::new("weights", Shape::array(Shape::Scalar(4), 2)),
//!     Member::new("bias", Shape::Scalar(4)),
//! ];
//! let mut layout = BufferLayout::new(Packing::CBuffer, members)?;
//! layout.remove(&"weights");
//! assert_eq!(layout.offset(&"weights"), None);
//! assert_eq!(layout.offset(&"bias"), Some(36));
//! # Ok::<(), forklift_spirv::layout::LayoutError>(())
//! ```

/// The size of a register of a cbuffer, which is also that of std140's `vec4`.
const ROW: u32 = 16;

/// The rules by which members are placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Packing {
    /// HLSL's, as clang has them: arrays, their elements and structures start a row of 16 bytes,
    /// nothing else straddles one, and a member may use what the last row before it leaves. A
    /// vector of two or four is aligned to its size, which is stricter than DXC is.
    CBuffer,
    /// GLSL's for uniform blocks: as `Std430`, with arrays and structures aligned to 16.
    Std140,
    /// GLSL's for storage blocks: a vector is aligned to its size, one of three as one of four.
    Std430,
    /// Everything is aligned to its scalars. Unlike in C, a member may lie in the padding that
    /// would end a structure or an array.
    Scalar,
}

/// The type of a member, as far as layout cares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// A number of so many bytes: 1, 2, 4 or 8.
    Scalar(u32),
    /// The bytes of a component, and how many there are: 2, 3 or 4.
    Vector(u32, u32),
    /// An element, and how many there are.
    Array(Box<Shape>, u32),
    /// Members in order.
    Struct(Vec<Shape>),
}

impl Shape {
    /// An array of `count` elements.
    pub fn array(element: Shape, count: u32) -> Self {
        Self::Array(Box::new(element), count)
    }
}

/// Why members cannot be laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LayoutError {
    /// A scalar or a vector has a size that no shading language has.
    #[error("a scalar or a vector has an impossible size")]
    BadShape,
    /// The packing lets nothing of this shape start at this explicit offset.
    #[error("offset {0} is not aligned for its member")]
    Misaligned(u32),
    /// The member at this offset starts inside another.
    #[error("the member at offset {0} overlaps another")]
    Overlap(u32),
    /// The buffer would not fit 32-bit offsets.
    #[error("the buffer is larger than 4 GiB")]
    TooLarge,
}

/// What is to be placed. `K` is whatever names it.
#[derive(Clone, Debug)]
pub struct Member<K> {
    key: Option<K>,
    shape: Shape,
    offset: Option<u32>,
}

impl<K> Member<K> {
    /// A member that goes after those before it.
    pub fn new(key: K, shape: Shape) -> Self {
        Self {
            key: Some(key),
            shape,
            offset: None,
        }
    }

    /// Something that takes room, and is no member.
    pub fn padding(shape: Shape) -> Self {
        Self {
            key: None,
            shape,
            offset: None,
        }
    }

    /// Fixes the offset, as `packoffset` and `layout(offset = …)` do.
    #[must_use]
    pub fn at(self, offset: u32) -> Self {
        Self {
            offset: Some(offset),
            ..self
        }
    }
}

/// The offsets of a buffer's members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BufferLayout<K> {
    /// Sorted by offset.
    members: Vec<(K, u32)>,
    size: u32,
}

impl<K> BufferLayout<K> {
    /// Lays out `members`. One without an explicit offset follows all those before it. In a
    /// cbuffer it also follows those with one, wherever they are declared.
    pub fn new(
        packing: Packing,
        members: impl IntoIterator<Item = Member<K>>,
    ) -> Result<Self, LayoutError> {
        let mut members: Vec<_> = members.into_iter().collect();
        if packing == Packing::CBuffer {
            members.sort_by_key(|member| member.offset.is_none());
        }
        let mut placed = Vec::new();
        let mut end = 0;
        for member in members {
            let extent = packing.extent(&member.shape)?;
            let offset = packing.place(member.offset.unwrap_or(end), extent)?;
            if let Some(wanted) = member.offset.filter(|&wanted| wanted != offset) {
                return Err(LayoutError::Misaligned(wanted));
            }
            let own_end = add(offset, extent.size)?;
            end = end.max(own_end);
            placed.push((member.key, offset, own_end));
        }
        placed.sort_by_key(|&(_, offset, _)| offset);
        if let Some(pair) = placed.windows(2).find(|pair| pair[1].1 < pair[0].2) {
            return Err(LayoutError::Overlap(pair[1].1));
        }
        let named = |(key, offset, _): (Option<K>, _, _)| Some((key?, offset));
        Ok(Self {
            members: placed.into_iter().filter_map(named).collect(),
            size: end,
        })
    }

    /// Reads a structure that is laid out already, with no gaps between its elements: each is given
    /// by its size, and by its name unless it is padding or a member that has been removed.
    pub fn from_elements(
        elements: impl IntoIterator<Item = (Option<K>, u32)>,
    ) -> Result<Self, LayoutError> {
        let (mut members, mut size) = (Vec::new(), 0);
        for (key, bytes) in elements {
            members.extend(key.map(|key| (key, size)));
            size = add(size, bytes)?;
        }
        Ok(Self { members, size })
    }

    /// The members with their offsets, in the order of their offsets.
    pub fn members(&self) -> impl Iterator<Item = (&K, u32)> {
        self.members.iter().map(|(key, offset)| (key, *offset))
    }

    /// Where the last member or padding ends. Removing a member does not change it.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// Removes the members that `keep` rejects. The others stay where they are.
    pub fn retain(&mut self, mut keep: impl FnMut(&K) -> bool) {
        self.members.retain(|(key, _)| keep(key));
    }
}

impl<K: PartialEq> BufferLayout<K> {
    /// The offset of a member, unless it has been removed.
    pub fn offset(&self, key: &K) -> Option<u32> {
        self.members().find(|it| it.0 == key).map(|it| it.1)
    }

    /// Removes a member. The others stay where they are.
    pub fn remove(&mut self, key: &K) {
        self.retain(|other| other != key);
    }
}

#[derive(Clone, Copy)]
struct Extent {
    size: u32,
    align: u32,
}

impl Packing {
    /// The distance between the elements of an array of `element`.
    pub fn stride(self, element: &Shape) -> Result<u32, LayoutError> {
        let extent = self.extent(element)?;
        round_up(extent.size, self.aggregate_alignment(extent.align))
    }

    fn aggregate_alignment(self, of_parts: u32) -> u32 {
        match self {
            Self::CBuffer | Self::Std140 => of_parts.max(ROW),
            Self::Std430 | Self::Scalar => of_parts,
        }
    }

    /// The first offset from `start` on at which something may lie.
    fn place(self, start: u32, extent: Extent) -> Result<u32, LayoutError> {
        let offset = round_up(start, extent.align)?;
        match self == Self::CBuffer && extent.size > ROW - offset % ROW {
            true => round_up(offset, ROW),
            false => Ok(offset),
        }
    }

    fn extent(self, shape: &Shape) -> Result<Extent, LayoutError> {
        let (size, align) = match *shape {
            Shape::Scalar(bytes @ (1 | 2 | 4 | 8)) => (bytes, bytes),
            Shape::Vector(bytes @ (1 | 2 | 4 | 8), count @ 2..=4) => {
                let natural = bytes * count.next_power_of_two();
                let align = match self {
                    Self::Scalar => bytes,
                    Self::CBuffer if count == 3 => bytes,
                    Self::CBuffer | Self::Std140 | Self::Std430 => natural,
                };
                (bytes * count, align)
            }
            Shape::Scalar(_) | Shape::Vector(..) => return Err(LayoutError::BadShape),
            Shape::Array(ref element, count) => {
                let extent = self.extent(element)?;
                let align = self.aggregate_alignment(extent.align);
                let stride = round_up(extent.size, align)?;
                let size = stride.checked_mul(count).ok_or(LayoutError::TooLarge)?;
                match self {
                    Self::CBuffer | Self::Scalar => {
                        (size.saturating_sub(stride - extent.size), align)
                    }
                    _ => (size, align),
                }
            }
            Shape::Struct(ref members) => {
                let (mut end, mut align) = (0, 1);
                for member in members {
                    let extent = self.extent(member)?;
                    end = add(self.place(end, extent)?, extent.size)?;
                    align = extent.align.max(align);
                }
                let align = self.aggregate_alignment(align);
                match self {
                    Self::CBuffer => (end, ROW),
                    Self::Scalar => (end, align),
                    _ => (round_up(end, align)?, align),
                }
            }
        };
        Ok(Extent { size, align })
    }
}

fn add(offset: u32, size: u32) -> Result<u32, LayoutError> {
    offset.checked_add(size).ok_or(LayoutError::TooLarge)
}

fn round_up(offset: u32, align: u32) -> Result<u32, LayoutError> {
    (offset.checked_next_multiple_of(align)).ok_or(LayoutError::TooLarge)
}
