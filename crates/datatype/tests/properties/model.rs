//! Random datatypes, each beside its type map written out element by element from the standard's definitions.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use tutti_datatype::{Basic, Block, Datatype, Distributed, Family, Order, Slice};

#[derive(Clone, Debug)]
pub struct Model {
    pub datatype: Datatype,
    pub map: Map,
}

#[derive(Clone, Debug, Default)]
pub struct Map {
    pub entries: Vec<(Basic, isize)>,
    /// The lower and upper bounds of the pieces, and whether `resized` set them.
    bounds: Vec<(isize, isize, bool)>,
}

impl Map {
    /// The lower and upper bound, and whether they are explicit.
    pub fn bounds(&self) -> Option<(isize, isize, bool)> {
        let explicit = self.bounds.iter().any(|bound| bound.2);
        let deciding = || self.bounds.iter().filter(|bound| bound.2 == explicit);
        Some((deciding().map(|bound| bound.0).min()?, deciding().map(|bound| bound.1).max()?, explicit))
    }

    pub fn extent(&self) -> isize {
        self.bounds().map_or(0, |(low, high, _)| high - low)
    }

    /// The displacement of each packed byte of `count` elements.
    pub fn bytes(&self, count: usize) -> Vec<isize> {
        let array = Map::placed(row(self, 0, count));
        array.entries.iter().flat_map(|&(basic, at)| at..at + basic.size() as isize).collect()
    }

    fn placed<'a>(copies: impl IntoIterator<Item = (&'a Map, isize)>) -> Map {
        let mut whole = Map::default();
        for (map, shift) in copies {
            whole.entries.extend(map.entries.iter().map(|&(basic, at)| (basic, at + shift)));
            whole.bounds.extend(map.bounds().map(|(low, high, explicit)| (low + shift, high + shift, explicit)));
        }
        Map { bounds: whole.bounds().into_iter().collect(), ..whole }
    }

    fn padded(mut self) -> Map {
        let alignment = self.entries.iter().map(|(basic, _)| basic.alignment()).max().unwrap_or(1) as isize;
        if let Some((low, mut high, false)) = self.bounds() {
            while (high - low) % alignment != 0 {
                high += 1;
            }
            self.bounds = vec![(low, high, false)];
        }
        self
    }

    fn resized(self, low: isize, extent: isize) -> Map {
        Map { bounds: vec![(low, low + extent, true)], ..self }
    }
}

fn row(map: &Map, start: isize, len: usize) -> impl Iterator<Item = (&Map, isize)> {
    (0..len as isize).map(move |index| (map, start + index * map.extent()))
}

pub fn basic(basic: Basic) -> Model {
    let entries = match basic.family() {
        Family::Pair(value, index) => vec![(value, 0), (index, value.size().next_multiple_of(index.size()) as isize)],
        _ => vec![(basic, 0)],
    };
    let bounds = entries.iter().map(|&(basic, at)| (at, at + basic.size() as isize, false)).collect();
    Model { datatype: Datatype::basic(basic), map: Map { entries, bounds }.padded() }
}

/// Types nested a few levels deep over `leaves`.
pub fn models(leaves: &'static [Basic]) -> impl Strategy<Value = Model> {
    let nested = select(leaves).prop_map(basic).prop_recursive(4, 24, 3, |inner| {
        let inner = inner.prop_filter("too many elements", |model| model.map.entries.len() < 200);
        prop_oneof![
            (inner.clone(), 0..12usize).prop_map(|(old, count)| contiguous(&old, count)),
            (inner.clone(), 0..12usize, 0..4usize, -4..6isize).prop_map(|(old, a, b, c)| vector(&old, a, b, c)),
            (inner.clone(), vec((0..12usize, -200..200isize), 0..5)).prop_map(|(old, blocks)| hindexed(&old, blocks)),
            (inner.clone(), 1..3usize, vec(-9..9isize, 0..20))
                .prop_map(|(old, len, starts)| hindexed(&old, starts.iter().map(|start| (len, 8 * start)).collect())),
            vec((inner.clone(), 0..4usize, -8..8isize), 0..4).prop_map(|members| structure(&members)),
            (inner.clone(), -8..8isize, -20..40isize).prop_map(|(old, low, extent)| Model {
                datatype: old.datatype.resized(low, extent).unwrap(),
                map: old.map.resized(low, extent),
            }),
            (inner.clone(), vec((0..3usize, 0..4usize, 0..2usize), 1..4), orders())
                .prop_map(|(old, dimensions, order)| subarray(&old, &dimensions, order)),
            (inner, vec((0..9usize, 1..5usize, 1..4usize, 0..12usize), 1..3), orders())
                .prop_map(|(old, dimensions, order)| darray(&old, &dimensions, order)),
        ]
    });
    nested.prop_filter("too many elements", |model| model.map.entries.len() < 1000)
}

fn orders() -> impl Strategy<Value = Order> {
    select(&[Order::C, Order::Fortran])
}

fn contiguous(old: &Model, count: usize) -> Model {
    Model { datatype: Datatype::contiguous(count, &old.datatype).unwrap(), map: Map::placed(row(&old.map, 0, count)) }
}

fn vector(old: &Model, count: usize, len: usize, stride: isize) -> Model {
    let blocks = (0..count as isize).flat_map(|index| row(&old.map, index * stride * old.map.extent(), len));
    Model { datatype: Datatype::vector(count, len, stride, &old.datatype).unwrap(), map: Map::placed(blocks) }
}

fn hindexed(old: &Model, blocks: Vec<(usize, isize)>) -> Model {
    let map = Map::placed(blocks.iter().flat_map(|&(len, start)| row(&old.map, start, len)));
    Model { datatype: Datatype::hindexed(blocks, &old.datatype).unwrap(), map }
}

fn structure(members: &[(Model, usize, isize)]) -> Model {
    let blocks =
        members.iter().map(|(old, len, at)| Block { len: *len, displacement: 4 * at, datatype: &old.datatype });
    let map = Map::placed(members.iter().flat_map(|(old, len, at)| row(&old.map, 4 * at, *len))).padded();
    Model { datatype: Datatype::structure(blocks).unwrap(), map }
}

fn subarray(old: &Model, dimensions: &[(usize, usize, usize)], order: Order) -> Model {
    let slices: Vec<_> =
        dimensions.iter().map(|&(start, len, after)| Slice { size: start + len + after, start, len }).collect();
    let masks = slices
        .iter()
        .map(|slice| (0..slice.size).map(|at| at >= slice.start && at < slice.start + slice.len).collect());
    Model {
        datatype: Datatype::subarray(&slices, order, &old.datatype).unwrap(),
        map: selected(&old.map, masks.collect(), order),
    }
}

fn darray(old: &Model, dimensions: &[(usize, usize, usize, usize)], order: Order) -> Model {
    let share =
        |&(size, block, processes, rank): &_| Distributed { size, block, processes, coordinate: rank % processes };
    let shares: Vec<_> = dimensions.iter().map(share).collect();
    let masks = shares
        .iter()
        .map(|share| (0..share.size).map(|at| at / share.block % share.processes == share.coordinate).collect());
    Model {
        datatype: Datatype::darray(&shares, order, &old.datatype).unwrap(),
        map: selected(&old.map, masks.collect(), order),
    }
}

/// The elements of an array whose index in every dimension is marked in that dimension's mask.
fn selected(old: &Map, mut masks: Vec<Vec<bool>>, order: Order) -> Map {
    if order == Order::C {
        masks.reverse();
    }
    let total: usize = masks.iter().map(Vec::len).product();
    let is_marked = |linear: usize| {
        masks.iter().try_fold(linear, |rest, mask| mask[rest % mask.len()].then(|| rest / mask.len())).is_some()
    };
    let chosen = (0..total).filter(|&linear| is_marked(linear)).map(|linear| (old, linear as isize * old.extent()));
    Map::placed(chosen).resized(0, total as isize * old.extent())
}

/// Patterned memory that holds the given displacements.
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    bytes: Vec<u8>,
    low: isize,
}

impl Memory {
    pub fn around(displacements: &[isize], seed: usize) -> Memory {
        let low = displacements.iter().min().unwrap_or(&0) - 8;
        let len = (displacements.iter().max().unwrap_or(&0) + 8 - low) as usize;
        Memory { bytes: (0..len).map(|index| ((index * 7 + seed) % 251) as u8).collect(), low }
    }

    pub fn address(&mut self) -> *mut u8 {
        self.bytes.as_mut_ptr().wrapping_offset(-self.low)
    }

    pub fn at(&mut self, displacement: isize) -> &mut u8 {
        &mut self.bytes[(displacement - self.low) as usize]
    }

    pub fn gather(&mut self, displacements: &[isize]) -> Vec<u8> {
        displacements.iter().map(|&displacement| *self.at(displacement)).collect()
    }

    pub fn scatter(&mut self, displacements: &[isize], bytes: &[u8]) {
        displacements.iter().zip(bytes).for_each(|(&displacement, &byte)| *self.at(displacement) = byte);
    }
}

/// Whether data may be written through these displacements.
pub fn are_distinct(displacements: &[isize]) -> bool {
    displacements.iter().collect::<std::collections::HashSet<_>>().len() == displacements.len()
}
