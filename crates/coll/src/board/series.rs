//! The calls that all members make in one order, and how they come by a board.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use tutti_datatype::Buffer;
use tutti_engine::{Engine, Lane};
use tutti_params::Params;

use super::Board;
use super::arena::Arena;
use crate::call::Batch;
use crate::components::turns::Turns;
use crate::locality::Plan;
use crate::{Call, Ticket};

const NO_ROOM: usize = usize::MAX;

/// Where boards come from.
#[derive(Clone)]
pub struct Supply {
    pub(super) desks: Arena,
    pub(super) stages: Arena,
}

#[derive(Default)]
pub struct Series {
    /// How many calls have gone without a board.
    calls: Cell<u32>,
    /// `None` if there will never be one.
    board: OnceCell<Option<Box<Board>>>,
    pub turns: Turns,
}

/// A communicator's series. It uses boards either whole or within a level of `han`, never both.
#[derive(Default)]
pub struct SeriesTable {
    blocking: Series,
    nonblocking: Rc<Series>,
    persistent: RefCell<BTreeMap<i32, Rc<Series>>>,
}

impl Supply {
    pub fn new(params: &Params, engine: &Engine) -> Option<Self> {
        let commons = engine.commons()?;
        Some(Self {
            desks: Arena::of_desks(&commons, params.coll_board_limit),
            stages: Arena::of_stages(&commons, params.coll_stage_limit),
        })
    }
}

impl SeriesTable {
    #[inline(always)]
    pub fn blocking(&self) -> &Series {
        &self.blocking
    }

    /// `None` for the blocking series.
    #[inline]
    pub fn of_tasks(&self, ticket: Ticket) -> Option<Rc<Series>> {
        if ticket.is_on(Lane::Nonblocking) {
            Some(self.nonblocking.clone())
        } else {
            ticket.is_on(Lane::Persistent).then(|| self.persistent.borrow_mut().entry(ticket.tag).or_default().clone())
        }
    }

    /// The board of a call that is not blocking, unless earlier calls still use it.
    #[inline(always)]
    pub fn with_idle_board<T>(
        &self,
        persistent: Option<Ticket>,
        use_it: impl FnOnce(&Board) -> Option<T>,
    ) -> Option<T> {
        let kept = persistent.map(|ticket| (self.persistent.borrow(), ticket.tag));
        let series = if let Some((all, tag)) = &kept { all.get(tag)? } else { &self.nonblocking };
        use_it(series.board().filter(|_| series.turns.is_free())?)
    }

    pub fn release(&self, persistent: Ticket) {
        self.persistent.borrow_mut().remove(&persistent.tag);
    }
}

impl Series {
    #[inline(always)]
    pub fn board(&self) -> Option<&Board> {
        self.board.get()?.as_deref()
    }

    pub fn is_refused(&self) -> bool {
        self.board.get().is_some_and(Option::is_none)
    }

    /// Counts a call, unless `patience` calls have been counted or one has not been put off. Returns whether it did.
    pub fn puts_off(&self, patience: u32) -> bool {
        let is_early = self.calls.get() < patience;
        self.calls.update(|calls| if is_early { calls + 1 } else { u32::MAX });
        is_early
    }

    /// Sets up the board, or finds that there is no room, in the same call on all members. The caller has the turn.
    pub async fn decide(&self, call: &Call<'_>, supply: &Supply) {
        if self.board.get().is_none() {
            let board = found(call, supply).await;
            self.board.get_or_init(|| board);
        }
    }
}

/// Rank 0 takes desks for all, and says where they are. It has heard from everyone by then, so the boards that all had
/// freed are back.
async fn found(call: &Call<'_>, supply: &Supply) -> Option<Box<Board>> {
    let (plan, first_unit) = (Plan::agree(call).await, Cell::new(NO_ROOM));
    // SAFETY: the cell outlives the transfers, and any bytes are a number.
    let word = unsafe { Buffer::bytes(first_unit.as_ptr().cast(), size_of::<usize>()) };
    if call.rank() == 0 {
        if !call.has_failed() {
            first_unit.set(supply.desks.take(call.size()).unwrap_or(NO_ROOM));
        }
        let mut sends = Batch::new();
        call.others().for_each(|rank| call.send_in(&mut sends, rank, &word));
        call.complete_all(&mut sends).await;
    } else {
        call.receive(0, &word).await;
    }
    (first_unit.get() != NO_ROOM).then(|| Box::new(Board::join(call, supply, first_unit.get(), plan)))
}
