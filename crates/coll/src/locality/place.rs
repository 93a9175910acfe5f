//! Which core, caches, memory and socket of its node a rank is bound within.

use std::cell::OnceCell;

use tutti_engine::{Crossing, Engine, Peer};
use tutti_params::{Synthetic, Unit};
use tutti_sys::topology::{Part, Topology};

const NOWHERE: u32 = u32::MAX;

/// For each kind of unit, a number for the one that holds the rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place([u32; Unit::ALL.len()]);

impl Place {
    /// `holder` gives `None` for a rank that may run in several such units.
    pub fn new(holder: impl Fn(Unit) -> Option<u32>) -> Self {
        Self(Unit::ALL.map(|unit| if unit == Unit::Node { 0 } else { holder(unit).unwrap_or(NOWHERE) }))
    }

    pub fn holder(&self, unit: Unit) -> Option<u32> {
        Some(self.0[unit as usize]).filter(|&number| number != NOWHERE)
    }

    /// The widest boundary that may lie between the two.
    pub fn crossing_to(&self, other: &Self) -> Crossing {
        let boundaries = [(Unit::Socket, Crossing::Socket), (Unit::Numa, Crossing::Numa), (Unit::L3, Crossing::L3)];
        let divides = |unit| self.holder(unit).is_none() || self.holder(unit) != other.holder(unit);
        boundaries.into_iter().find(|&(unit, _)| divides(unit)).map_or(Crossing::Nothing, |(_, crossing)| crossing)
    }

    pub fn to_words(self) -> [u64; 4] {
        std::array::from_fn(|at| u64::from(self.0[2 * at]) | u64::from(self.0[2 * at + 1]) << 32)
    }

    pub fn from_words(words: [u64; 4]) -> Self {
        Self(std::array::from_fn(|at| (words[at / 2] >> (at % 2 * 32)) as u32))
    }
}

/// Finds this process's units, each when it is first asked for.
#[derive(Default)]
pub struct Locator {
    pretended: Synthetic,
    holders: [OnceCell<Option<u32>>; Unit::ALL.len()],
}

impl Locator {
    pub fn new(pretended: Synthetic) -> Self {
        Self { pretended, holders: Default::default() }
    }

    pub fn holder(&self, engine: &Engine, unit: Unit) -> Option<u32> {
        *self.holders[unit as usize].get_or_init(|| match self.pretended.cpus() {
            Some(_) => self.pretended.holder(unit, seat_on_node(engine)),
            None => Topology::allowed().holder(part_of(unit)),
        })
    }
}

fn seat_on_node(engine: &Engine) -> u32 {
    (0..engine.me().0).filter(|&rank| engine.shares_memory_with(Peer(rank))).count() as u32
}

fn part_of(unit: Unit) -> Part {
    match unit {
        Unit::Thread => Part::Thread,
        Unit::Core => Part::Core,
        Unit::L1 => Part::Cache(1),
        Unit::L2 => Part::Cache(2),
        Unit::L3 => Part::Cache(3),
        Unit::Numa => Part::Numa,
        Unit::Socket => Part::Package,
        Unit::Node => Part::Machine,
    }
}
