//! Loop transformations, as arithmetic on indices.
//!
//! Each loop, written or generated, is a *level* with a trip count. A transformation replaces
//! levels of a tree by new ones, and leaves a *link* that gets the old index back from the new.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, SourceLoc, Value};

use super::header::trips;
use crate::error::Result;
use crate::{Construct, Emitter, Error, Nest, Unroll};

/// One loop of some [`Loops`], written or generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(pub(super) usize);

/// Rectangular loops, and what OpenMP's transformations make of them.
///
/// Each transformation names the outermost loop that it applies to, and returns the loops that it
/// generates, so that others can apply to those. The bodies stay as they were: a [`Walk`] emits the
/// loops around them, and gives each the indices of its written loops.
///
/// ```
/// # use forklift_codegen::{*, loops::*, cranelift_codegen::ir::Value};
/// # fn example(omp: &mut Emitter, [rows, columns, size]: [Value; 3]) -> Result<(), Error> {
/// let mut loops = Loops::new(omp, &[rows, columns])?;
/// loops.tile(omp, loops.outer_nest()[0], &[size, size])?;
/// // The team shares out the grid of tiles.
/// let each = omp.begin_for(For::new(loops.nest(2)?))?;
/// let mut walk = loops.walk_inside(omp, &each)?;
/// while let Some(visit) = walk.next_body(omp)? {
///     let [row, column] = [visit.indices[0], visit.indices[1]];
/// }
/// omp.end_loop(each)?;
/// # Ok(()) }
/// ```
///
/// [`Walk`]: super::Walk
#[derive(Clone, Debug, Default)]
pub struct Loops {
    pub(super) levels: Vec<LevelData>,
    pub(super) links: Vec<Link>,
    pub(super) top: Vec<Item>,
    /// For each body, the written loops around it.
    pub(super) bodies: Vec<Vec<Level>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct LevelData {
    pub count: Value,
    pub unroll: Unroll,
    pub location: SourceLoc,
}

#[derive(Clone, Debug)]
pub(super) enum Item {
    Loop(Level, Vec<Item>),
    /// What the loop `part` held, in the loop `fused` that it has become part of.
    Fused {
        part: Level,
        fused: Level,
        items: Vec<Item>,
    },
    Body(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Link {
    /// `whole = grid * size + within`, where the size is the count of `within`.
    Grid {
        whole: Level,
        grid: Level,
        within: Level,
    },
    Reverse {
        forward: Level,
        backward: Level,
    },
    /// `whole = first + part`.
    Part {
        whole: Level,
        part: Level,
        first: Value,
    },
}

impl Loops {
    /// One nest with these trip counts, outermost first. Its body has the number 0.
    pub fn new(omp: &mut Emitter, counts: &[Value]) -> Result<Self> {
        let mut loops = Self::default();
        loops.add(omp, None, counts)?;
        Ok(loops)
    }

    /// Adds a nest with a body of its own, whose number is how many nests came before, and returns
    /// its loops. It follows the others at the top, or in the written loop `outer`, which then has
    /// no body but the nests that it holds.
    pub fn add(
        &mut self,
        omp: &mut Emitter,
        outer: Option<Level>,
        counts: &[Value],
    ) -> Result<Vec<Level>> {
        omp.admit(Construct::Serial)?;
        if counts.is_empty() {
            return Err(omp.bad_operand("nest", "one or more loops"));
        }
        let around = |outer| {
            let mut nests = self.bodies.iter();
            let around = nests.find_map(|it| it.get(..=it.iter().position(|&it| it == outer)?));
            around.map(<[Level]>::to_vec).ok_or(needs("a written loop"))
        };
        let around = outer.map(around).transpose()?.unwrap_or_default();
        let mut levels = Vec::new();
        for &count in counts {
            omp.expect(count, I64, "trip count")?;
            levels.push(Level(self.levels.len()));
            self.levels.push(LevelData {
                count: omp.at_least(count, 0),
                unroll: Unroll::Auto,
                location: omp.builder.srcloc(),
            });
        }
        let nest = wrap(&levels, vec![Item::Body(self.bodies.len())]);
        self.bodies.push([around, levels.clone()].concat());
        let items = match outer {
            Some(outer) => self.inside(outer)?,
            None => &mut self.top,
        };
        items.retain(|item| !matches!(item, Item::Body(_)));
        items.extend(nest);
        Ok(levels)
    }

    /// The loops at the top, in the order in which they run.
    pub fn sequence(&self) -> Vec<Level> {
        self.top.iter().filter_map(Item::level).collect()
    }

    /// The loops directly inside `outer`, in the order in which they run.
    pub fn sequence_in(&mut self, outer: Level) -> Result<Vec<Level>> {
        Ok(self.inside(outer)?.iter().filter_map(Item::level).collect())
    }

    /// The loops that are nested perfectly around everything, outermost first.
    pub fn outer_nest(&self) -> Vec<Level> {
        perfect_nest(&self.top).map(|(level, _)| level).collect()
    }

    /// The first `depth` loops of the [outer nest](Self::outer_nest), for a construct to run.
    pub fn nest(&self, depth: usize) -> Result<Nest> {
        Ok(Nest::new(&self.counts(depth)?))
    }

    /// The trip counts of the first `depth` loops of the outer nest.
    pub fn counts(&self, depth: usize) -> Result<Vec<Value>> {
        let levels = self.outer_nest();
        let levels = levels.get(..depth).ok_or(too_shallow())?;
        Ok(levels.iter().map(|&level| self.count(level)).collect())
    }

    /// Says where remarks on a loop, and on those that are generated from it later, point.
    pub fn locate(&mut self, level: Level, location: SourceLoc) -> Result<()> {
        self.inside(level)?;
        self.levels[level.0].location = location;
        Ok(())
    }

    /// `tile`: returns the loops over the grid of tiles, then those over one tile.
    pub fn tile(&mut self, omp: &mut Emitter, outer: Level, sizes: &[Value]) -> Result<Vec<Level>> {
        let [grid, within] = self.grid(omp, outer, sizes)?;
        self.replace_nest(outer, sizes.len(), [grid, within].concat())
    }

    /// `stripe`: returns the loops over the offsets in a cell of the grid, then those over the grid.
    pub fn stripe(
        &mut self,
        omp: &mut Emitter,
        outer: Level,
        sizes: &[Value],
    ) -> Result<Vec<Level>> {
        let [grid, within] = self.grid(omp, outer, sizes)?;
        self.replace_nest(outer, sizes.len(), [within, grid].concat())
    }

    /// `unroll`, for a loop that nothing else applies to. Where something applies to the loop that
    /// `unroll partial` generates, [tile](Self::tile) by the factor instead.
    pub fn unroll(&mut self, level: Level, unroll: Unroll) -> Result<()> {
        self.inside(level)?;
        self.levels[level.0].unroll = unroll;
        Ok(())
    }

    /// `reverse`.
    pub fn reverse(&mut self, forward: Level) -> Result<Level> {
        self.inside(forward)?;
        let backward = self.generate(forward, self.count(forward));
        self.links.push(Link::Reverse { forward, backward });
        self.replace_nest(forward, 1, vec![backward])?;
        Ok(backward)
    }

    /// `interchange`: `order` has, for each new position, the old one, counted from 0 at `outer`.
    pub fn interchange(&mut self, outer: Level, order: &[usize]) -> Result<Vec<Level>> {
        if !(0..order.len()).all(|position| order.contains(&position)) {
            return Err(needs("a permutation of its loops"));
        }
        let old = self.nest_from(outer, order.len())?;
        let new = order.iter().map(|&position| old[position]).collect();
        self.replace_nest(outer, order.len(), new)
    }

    /// `split`: returns one loop for each count, each with a copy of what `whole` held. One count is
    /// `None`, OpenMP's `omp_fill`, and takes the iterations that the others leave.
    pub fn split(
        &mut self,
        omp: &mut Emitter,
        whole: Level,
        counts: &[Option<Value>],
    ) -> Result<Vec<Level>> {
        omp.admit(Construct::Serial)?;
        if counts.iter().filter(|count| count.is_none()).count() != 1 {
            return Err(omp.bad_operand("counts", "given for all parts but one"));
        }
        let items = self.inside(whole)?.clone();
        let (mut left, mut given) = (self.count(whole), Vec::new());
        for &count in counts {
            let count = omp.clause(count, I64, "count")?.map(|count| {
                let count = omp.at_least(count, 0);
                let count = omp.ins().umin(count, left);
                left = omp.ins().isub(left, count);
                count
            });
            given.push(count);
        }
        let (mut first, mut parts) = (omp.word(0), Vec::new());
        for count in given.into_iter().map(|count| count.unwrap_or(left)) {
            let part = self.generate(whole, count);
            self.links.push(Link::Part { whole, part, first });
            first = omp.ins().iadd(first, count);
            parts.push(part);
        }
        let (siblings, position) = self.find(whole)?;
        let loops = parts.iter().map(|&part| Item::Loop(part, items.clone()));
        siblings.splice(position..=position, loops);
        Ok(parts)
    }

    /// `fuse`, of loops that follow each other. Each iteration of the result runs the iteration
    /// with the same index of every part that has one.
    pub fn fuse(&mut self, omp: &mut Emitter, parts: &[Level]) -> Result<Level> {
        omp.admit(Construct::Serial)?;
        let apart = || needs("loops that follow each other");
        let (&first, others) = parts.split_first().ok_or_else(apart)?;
        let (siblings, start) = self.find(first)?;
        let span = start..start + parts.len();
        let found = siblings.get(span.clone()).ok_or_else(apart)?.iter();
        if !found.map(Item::level).eq(parts.iter().copied().map(Some)) {
            return Err(apart());
        } else if others.is_empty() {
            return Ok(first);
        }
        let longer = |count, &other: &Level| omp.ins().umax(count, self.count(other));
        let count = others.iter().fold(self.count(first), longer);
        let fused = self.generate(first, count);
        let (siblings, _) = self.find(first)?;
        let items = siblings.drain(span).map(|item| match item {
            Item::Loop(part, items) => Item::Fused { part, fused, items },
            other => other,
        });
        let whole = Item::Loop(fused, items.collect());
        siblings.insert(start, whole);
        Ok(fused)
    }

    /// The values that it holds: see [`Steps::values_mut`](super::Steps::values_mut).
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let firsts = self.links.iter_mut().filter_map(|link| match link {
            Link::Part { first, .. } => Some(first),
            _ => None,
        });
        (self.levels.iter_mut().map(|level| &mut level.count)).chain(firsts)
    }

    pub(super) fn count(&self, level: Level) -> Value {
        self.levels[level.0].count
    }

    fn generate(&mut self, origin: Level, count: Value) -> Level {
        self.levels.push(LevelData {
            count,
            unroll: Unroll::Auto,
            ..self.levels[origin.0]
        });
        Level(self.levels.len() - 1)
    }

    /// Makes the loops over a grid with cells of `sizes`, and those over one cell.
    fn grid(
        &mut self,
        omp: &mut Emitter,
        outer: Level,
        sizes: &[Value],
    ) -> Result<[Vec<Level>; 2]> {
        omp.admit(Construct::Serial)?;
        let [mut grids, mut withins] = [Vec::new(), Vec::new()];
        for (whole, &size) in self.nest_from(outer, sizes.len())?.into_iter().zip(sizes) {
            let (size, count) = (omp.integer(size, I64, "size")?, self.count(whole));
            let size = omp.at_least(size, 1);
            let cells = trips(omp, count, size, false);
            let cells = omp.ins().select(count, cells, count);
            let [grid, within] = [cells, size].map(|count| self.generate(whole, count));
            self.links.push(Link::Grid {
                whole,
                grid,
                within,
            });
            grids.push(grid);
            withins.push(within);
        }
        Ok([grids, withins])
    }

    /// `outer` and the loops that are nested perfectly in it, `depth` in all.
    fn nest_from(&mut self, outer: Level, depth: usize) -> Result<Vec<Level>> {
        let inner = perfect_nest(self.inside(outer)?).map(|(level, _)| level);
        let levels: Vec<_> = std::iter::once(outer).chain(inner).take(depth).collect();
        match levels.len() == depth && depth > 0 {
            true => Ok(levels),
            false => Err(too_shallow()),
        }
    }

    /// Puts `levels` around what the `depth` loops from `outer` on hold.
    fn replace_nest(
        &mut self,
        outer: Level,
        depth: usize,
        levels: Vec<Level>,
    ) -> Result<Vec<Level>> {
        let (siblings, position) = self.find(outer)?;
        let innermost = perfect_nest(&siblings[position..=position]).nth(depth - 1);
        let items = innermost.ok_or(too_shallow())?.1.to_vec();
        siblings.splice(position..=position, wrap(&levels, items));
        Ok(levels)
    }

    fn inside(&mut self, level: Level) -> Result<&mut Vec<Item>> {
        let (siblings, position) = self.find(level)?;
        siblings[position].items_mut().ok_or(too_shallow())
    }

    /// The list that holds the loop `level`, and its position there.
    fn find(&mut self, level: Level) -> Result<(&mut Vec<Item>, usize)> {
        let (mut found, mut lists) = (Vec::new(), vec![&mut self.top]);
        while let Some(items) = lists.pop() {
            match items.iter().position(|item| item.level() == Some(level)) {
                Some(position) => found.push((items, position)),
                None => lists.extend(items.iter_mut().filter_map(Item::items_mut)),
            }
        }
        let only = found.pop().filter(|_| found.is_empty());
        only.ok_or(needs("a loop that has been neither replaced nor copied"))
    }
}

impl Item {
    fn level(&self) -> Option<Level> {
        match *self {
            Self::Loop(level, _) => Some(level),
            _ => None,
        }
    }

    fn items_mut(&mut self) -> Option<&mut Vec<Item>> {
        match self {
            Self::Loop(_, items) | Self::Fused { items, .. } => Some(items),
            Self::Body(_) => None,
        }
    }
}

/// Each loop that is alone in `items` or in the loop before, with what it holds.
pub(super) fn perfect_nest(items: &[Item]) -> impl Iterator<Item = (Level, &[Item])> {
    fn only_loop(items: &[Item]) -> Option<(Level, &[Item])> {
        match items {
            [Item::Loop(level, items)] => Some((*level, items)),
            _ => None,
        }
    }
    std::iter::successors(only_loop(items), |&(_, items)| only_loop(items))
}

fn wrap(levels: &[Level], items: Vec<Item>) -> Vec<Item> {
    (levels.iter().rev()).fold(items, |items, &level| vec![Item::Loop(level, items)])
}

fn needs(needs: &'static str) -> Error {
    let construct = Construct::Serial;
    Error::Misplaced { construct, needs }
}

pub(super) fn too_shallow() -> Error {
    needs("as many perfectly nested loops as it applies to")
}
