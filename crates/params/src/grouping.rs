//! How collectives within a node group their ranks and cut their data, in the notation of Open MPI's `xhc`.

use std::ops::RangeInclusive;

use crate::kind::{ByteSize, Kind};
use crate::machine::Unit;

const LARGEST_CHUNK: usize = 1 << 30;

/// A list of ways to group ranks, such as `l3,numa:2,socket`. Each is a level of a hierarchy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Grouping {
    text: String,
    pub levels: Vec<Partition>,
}

/// One level, such as `[0..3]+[4,6]+numa?8`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Partition {
    /// Groups that are given by their ranks.
    pub listed: Vec<Vec<RangeInclusive<u32>>>,
    /// What the other ranks share with their groups. Without it, each is alone.
    pub shared: Option<(Unit, Split)>,
}

/// How the ranks that share a unit are divided further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Split {
    Into(u32),
    AtMost(u32),
}

impl Kind for Grouping {
    type Value = Self;

    fn takes() -> String {
        format!(
            "a list with commas of {}, each with an optional :GROUPS or ?RANKS, or of [RANKS]+[RANKS]",
            Unit::takes()
        )
    }

    fn parse(text: &str) -> Option<Self> {
        let mut is_in_list = false;
        let levels = text.split(|sign| {
            is_in_list = sign == '[' || (is_in_list && sign != ']');
            sign == ',' && !is_in_list
        });
        let levels = levels.filter(|level| !level.trim().is_empty()).map(partition).collect::<Option<_>>()?;
        Some(Self { text: text.into(), levels })
    }

    fn show(grouping: &Self) -> String {
        grouping.text.clone()
    }
}

fn partition(text: &str) -> Option<Partition> {
    let mut partition = Partition { listed: Vec::new(), shared: None };
    for item in text.split('+').map(str::trim) {
        // A unit takes all ranks that are left.
        if partition.shared.is_some() {
            return None;
        }
        match item.strip_prefix('[') {
            Some(list) => partition.listed.push(list.strip_suffix(']')?.split(',').map(ranks).collect::<Option<_>>()?),
            None => partition.shared = Some(shared_unit(item)?),
        }
    }
    Some(partition)
}

fn ranks(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty())
}

fn shared_unit(text: &str) -> Option<(Unit, Split)> {
    let positive = |number: &str| number.trim().parse().ok().filter(|&number| number > 0);
    let (name, split) = match (text.split_once(':'), text.split_once('?')) {
        (Some((name, groups)), _) => (name, Split::Into(positive(groups)?)),
        (None, Some((name, ranks))) => (name, Split::AtMost(positive(ranks)?)),
        (None, None) => (text, Split::Into(1)),
    };
    Some((Unit::parse(name.trim())?, split))
}

/// A size for each level of a hierarchy, from the bottom. The last also serves the levels above.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChunkSizes(Vec<usize>);

impl ChunkSizes {
    #[inline]
    pub fn at(&self, level: usize) -> usize {
        self.0[level.min(self.0.len() - 1)]
    }
}

impl Kind for ChunkSizes {
    type Value = Self;

    fn takes() -> String {
        "a size up to 1GiB such as 16KiB, or a list with commas of one for each level".into()
    }

    fn parse(text: &str) -> Option<Self> {
        // To Open MPI, these two mean no limit.
        let size = |text: &str| match text.trim() {
            "0" | "-1" => Some(LARGEST_CHUNK),
            size => ByteSize::parse(size).filter(|size| (1..=LARGEST_CHUNK).contains(size)),
        };
        text.split(',').map(size).collect::<Option<_>>().map(Self)
    }

    fn show(sizes: &Self) -> String {
        sizes.0.iter().map(ByteSize::show).collect::<Vec<_>>().join(",")
    }
}
