//! Boards: shared memory through which the ranks of one node run collectives, with no messages.
//!
//! A board serves one [`Series`] of calls. Each call is a [`Round`], in which a member *posts* what it was called with,
//! beside small data, and *hears* the posts that it needs. Posts rotate through several notes, and larger data through a
//! *stage*, so nobody waits for an acknowledgement until it is far ahead.

mod arena;
mod block_shortcut;
pub(crate) mod flat;
mod heading;
mod layout;
mod one_way;
mod round;
mod series;
mod shortcut;
mod slot;
mod stage;
mod waiting;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use tutti_transport::shm::Bells;

use self::arena::Arena;
use self::heading::KINDS;
pub use self::heading::{Heading, Kind};
use self::layout::{Common, Desk, REFUSED, UNDECIDED};
pub use self::layout::{FLAGS, NOTE_BYTES, STAGE_BYTES};
pub use self::round::{Posted, Round};
pub use self::series::{SeriesTable, Supply};
pub use self::shortcut::Shortcut;
use self::slot::Spot;
use self::stage::Claims;
pub use self::waiting::OtherCall;
use crate::Call;
use crate::locality::Plan;

/// One member's end of a board.
pub struct Board {
    desks: *const Desk,
    own: *const Desk,
    rank: usize,
    size: usize,
    /// The last round that this member has begun.
    round: Cell<u64>,
    /// A round that all others are known to have left.
    settled: Cell<u64>,
    /// Those of the other members.
    bells: Bells,
    /// For each kind, the calls shorter than this may take a [`Shortcut`].
    shortcuts: [Cell<usize>; KINDS],
    /// What a shortcut that gave up has posted for the next round.
    early: Cell<Option<Spot>>,
    plan: Rc<Plan>,
    claims: Claims,
    kept: RefCell<Vec<Rc<dyn Any>>>,
    first_unit: usize,
    supply: Supply,
}

impl Board {
    /// `first_unit` starts a run of desks that one member has taken for all.
    fn join(call: &Call<'_>, supply: &Supply, first_unit: usize, plan: Rc<Plan>) -> Self {
        let desks: *const Desk = supply.desks.address_of(first_unit).cast();
        Self {
            desks,
            own: desks.wrapping_add(call.rank()),
            rank: call.rank(),
            size: call.size(),
            round: Cell::new(0),
            settled: Cell::new(0),
            bells: call.engine().bells(call.others().map(|rank| call.peer(rank))),
            shortcuts: Default::default(),
            early: Cell::new(None),
            plan,
            claims: Claims::default(),
            kept: RefCell::default(),
            first_unit,
            supply: supply.clone(),
        }
    }

    /// Says that all calls of `kind` up to `len` move nothing, go to [`flat`] or have short blocks, and that nobody needs to be told.
    pub fn open_shortcut(&self, kind: Kind, len: usize) {
        if len == 0 && kind != Kind::Barrier || self.size <= flat::MOST_RANKS_READING_ALL {
            self.shortcuts[kind as usize].update(|limit| limit.max(len + 1));
        }
    }

    /// Learns how far the others are.
    #[inline(never)]
    fn catch_up(&self) {
        let slowest = self.others().map(|rank| self.finished_by(rank)).fold(self.round.get(), u64::min);
        self.settled.update(|settled| settled.max(slowest));
    }

    #[cold]
    #[inline(never)]
    fn ring_rarely(&self) {
        self.bells.ring();
    }

    #[inline(always)]
    fn has_shortcut(&self, heading: Heading) -> bool {
        heading.len < self.shortcuts[heading.kind as usize].get()
    }

    #[inline(always)]
    fn desk(&self, rank: usize) -> &Desk {
        assert!(rank < self.size);
        // SAFETY: the board has a desk for each member, and `supply` keeps it mapped.
        unsafe { &*self.desks.add(rank) }
    }

    #[inline(always)]
    fn own(&self) -> &Desk {
        // SAFETY: as for `desk`.
        unsafe { &*self.own }
    }

    #[inline(always)]
    fn first(&self) -> &Desk {
        // SAFETY: as for `desk`.
        unsafe { &*self.desks }
    }

    #[inline(always)]
    fn common(&self) -> &Common {
        &self.first().common.0
    }

    #[inline(always)]
    fn others(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.rank).chain(self.rank + 1..self.size)
    }

    #[inline(always)]
    fn finished_by(&self, rank: usize) -> u64 {
        self.desk(rank).finished.0.load(Acquire)
    }

    /// The first member's unit. Whoever asks first decides for all.
    fn stage(&self) -> Option<usize> {
        let (word, stages): (_, &Arena) = (&self.common().stage, &self.supply.stages);
        if word.load(Acquire) == UNDECIDED {
            let taken = stages.take(self.size);
            let is_late = word.compare_exchange(UNDECIDED, taken.map_or(REFUSED, |unit| unit + 1), AcqRel, Relaxed);
            taken.filter(|_| is_late.is_err()).inspect(|&unit| stages.give_back(unit, self.size));
        }
        self.decided_stage()
    }

    #[inline]
    fn decided_stage(&self) -> Option<usize> {
        Some(self.common().stage.load(Acquire)).filter(|&word| word != REFUSED)?.checked_sub(1)
    }
}

/// The last member to leave gives the memory back, so leaving never waits.
impl Drop for Board {
    fn drop(&mut self) {
        if self.common().gone.fetch_add(1, AcqRel) + 1 == self.size {
            self.decided_stage().inspect(|&unit| self.supply.stages.give_back(unit, self.size));
            (0..self.size).for_each(|rank| self.desk(rank).clear());
            self.supply.desks.give_back(self.first_unit, self.size);
        }
    }
}
