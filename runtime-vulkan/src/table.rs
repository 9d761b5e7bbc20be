//! Which of the host's storage has a copy on one device, and how many references it has.

use std::collections::BTreeMap;
use std::ops::Range;

/// A stretch of the host's storage and its copy.
pub struct Mapping {
    pub host: Range<u64>,
    /// The address that the program indexes it from, which may lie outside it.
    pub base: u64,
    pub device: u64,
    pub lifetime: Lifetime,
    /// OpenMP's reference count, and OpenACC's structured one.
    counts: [u64; 2],
    /// The address of each pointer in it that is attached, and its value on the device.
    pub attached: BTreeMap<u64, u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Counted,
    /// A variable of an image.
    Resident,
    /// From `omp_target_associate_ptr`.
    Associated,
}

impl Mapping {
    /// It has no references yet.
    pub fn new(host: Range<u64>, device: u64, lifetime: Lifetime) -> Self {
        Self {
            base: host.start,
            host,
            device,
            lifetime,
            counts: [0; 2],
            attached: BTreeMap::new(),
        }
    }

    pub fn translate(&self, host: u64) -> u64 {
        self.device.wrapping_add(host.wrapping_sub(self.host.start))
    }

    pub fn contains(&self, range: &Range<u64>) -> bool {
        range.is_empty() || self.host.start <= range.start && range.end <= self.host.end
    }

    /// The part of `range` that it has.
    pub fn clamp(&self, range: Range<u64>) -> Range<u64> {
        let [start, end] =
            [range.start, range.end].map(|it| it.clamp(self.host.start, self.host.end));
        start..end
    }

    pub fn count(&mut self, is_hold: bool) -> &mut u64 {
        &mut self.counts[usize::from(is_hold)]
    }

    /// Storage that is not counted has more references than can be dropped.
    pub fn references(&self) -> u64 {
        match self.lifetime {
            Lifetime::Counted => self.counts.iter().sum(),
            _ => u64::MAX,
        }
    }
}

/// Mappings, which never overlap, by their first address on the host.
#[derive(Default)]
pub struct Table(BTreeMap<u64, Mapping>);

impl Table {
    /// A mapping that overlaps `range`. An empty range is a pointer, which also matches the gap
    /// between a mapping and its base.
    pub fn find(&mut self, range: &Range<u64>) -> Option<&mut Mapping> {
        let at = range.start;
        let before = self.0.range(..=at).next_back().map(|it| it.1);
        let after = self.0.range(at..).next().map(|it| it.1);
        let found = if range.is_empty() {
            let before = before.filter(|it| at < it.host.end.max(it.base));
            before.or(after.filter(|it| at >= it.base))
        } else {
            let before = before.filter(|it| at < it.host.end);
            before.or(after.filter(|it| it.host.start < range.end))
        };
        let key = found?.host.start;
        self.0.get_mut(&key)
    }

    pub fn insert(&mut self, mapping: Mapping) {
        self.0.insert(mapping.host.start, mapping);
    }

    pub fn remove(&mut self, start: u64) -> Option<Mapping> {
        self.0.remove(&start)
    }
}
