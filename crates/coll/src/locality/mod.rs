//! Where a node's ranks are, and the hierarchies that `xhc` and `acoll` build on that.

mod hierarchy;
mod partition;
mod place;
mod settings;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use tutti_datatype::Buffer;
use tutti_params::{ChunkSizes, Grouping};

pub use self::hierarchy::{Hierarchy, Rung};
use self::place::Place;
pub use self::settings::{Hints, Op, Site};
use self::settings::{Settings, Wish};
use crate::Call;

/// What a rank tells the others so that all make the same [`Plan`]: its place, and a digest of its settings.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
struct Card([u64; 5]);

/// The hierarchies and sizes for one group of ranks. It is the same on all of them.
pub struct Plan {
    places: Box<[Place]>,
    xhc: [Setting; Op::ALL.len()],
    acoll: Setting,
}

/// How `acoll`, or one operation of `xhc`, runs.
pub struct Setting {
    pub hierarchy: Rc<Hierarchy>,
    pub cico_max: usize,
    chunk_sizes: ChunkSizes,
}

impl Setting {
    #[inline]
    pub fn chunk_size(&self, level: usize) -> usize {
        self.chunk_sizes.at(level)
    }
}

impl Card {
    fn own(call: &Call<'_>) -> Self {
        let settings = Settings::of(call);
        let [a, b, c, d] = call.selection().site.place(call.engine(), &settings).to_words();
        Self([a, b, c, d, settings.digest()])
    }

    fn place(&self) -> Place {
        let Self([words @ .., _]) = *self;
        Place::from_words(words)
    }

    fn digest(&self) -> u64 {
        self.0[4]
    }
}

impl Plan {
    /// Rank 0 collects all cards and hands them out.
    pub(crate) async fn agree(call: &Call<'_>) -> Rc<Self> {
        let mut cards = vec![Card::own(call); call.size()];
        let first = cards.as_mut_ptr();
        // SAFETY: the ranks are within `cards`, which outlives the transfers, and any bytes make a card.
        let of = |rank: usize, count| unsafe { Buffer::bytes(first.add(rank).cast(), count * size_of::<Card>()) };
        if call.rank() == 0 {
            for rank in call.others() {
                call.receive(rank, &of(rank, 1)).await;
            }
            for rank in call.others() {
                call.send(rank, &of(0, call.size())).await;
            }
        } else {
            call.send(0, &of(call.rank(), 1)).await;
            call.receive(0, &of(0, call.size())).await;
        }
        Self::new(call, &cards)
    }

    /// `cards` has one for each rank.
    fn new(call: &Call<'_>, cards: &[Card]) -> Rc<Self> {
        let dissenter = cards.iter().position(|card| card.digest() != cards[0].digest());
        let settings = dissenter.map_or_else(|| Settings::of(call), |rank| Settings::in_dispute(call, rank));
        let places: Box<[Place]> = cards.iter().map(Card::place).collect();
        let mut built: Vec<(Grouping, Rc<Hierarchy>)> = Vec::new();
        let mut hierarchy = |grouping: &Grouping| {
            let at = built.iter().position(|(known, _)| known == grouping).unwrap_or_else(|| {
                built.push((grouping.clone(), Rc::new(Hierarchy::new(&places, grouping))));
                built.len() - 1
            });
            built[at].1.clone()
        };
        let mut grant = |wish: Wish| Setting {
            hierarchy: hierarchy(&wish.hierarchy),
            cico_max: wish.cico_max,
            chunk_sizes: wish.chunk_size,
        };
        let (xhc, acoll) = (settings.xhc.map(&mut grant), grant(settings.acoll));
        Rc::new(Self { places, xhc, acoll })
    }

    #[inline]
    pub fn xhc(&self, operation: Op) -> &Setting {
        &self.xhc[operation as usize]
    }

    #[inline]
    pub fn acoll(&self) -> &Setting {
        &self.acoll
    }

    /// Tells a tool that this rank has read `bytes` that `writer` wrote.
    #[inline(always)]
    pub(crate) fn count(&self, call: &Call<'_>, writer: usize, bytes: usize) {
        if call.engine().meter().is_some() {
            self.tell_meter(call, writer, bytes);
        }
    }

    #[cold]
    #[inline(never)]
    fn tell_meter(&self, call: &Call<'_>, writer: usize, bytes: usize) {
        if let Some(meter) = call.engine().meter().filter(|_| writer != call.rank()) {
            meter.count_node_transfer(self.places[call.rank()].crossing_to(&self.places[writer]), bytes);
        }
    }
}
