//! Keeps a communicator's nonblocking collectives in the order of their calls, however long each takes.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use tutti_engine::{Engine, Request};

use crate::Call;

#[derive(Default)]
pub struct Turns {
    is_taken: Cell<bool>,
    queued: Cell<u64>,
    /// The tasks that wait, each with its number. One whose number is gone has been given the turn.
    queue: RefCell<VecDeque<(u64, Request)>>,
}

/// Later calls wait until it is dropped.
pub struct Turn<'a> {
    turns: &'a Turns,
    engine: &'a Engine,
    /// While it is in the queue.
    number: Option<u64>,
}

impl Turns {
    #[inline(always)]
    pub fn is_free(&self) -> bool {
        !self.is_taken.get()
    }

    #[inline(always)]
    pub fn try_take<'a>(&'a self, engine: &'a Engine) -> Option<Turn<'a>> {
        (!self.is_taken.replace(true)).then(|| Turn { turns: self, engine, number: None })
    }

    /// Joins the queue at its first poll, which for a task is at the call.
    pub async fn take<'a>(&'a self, call: &Call<'a>) -> Turn<'a> {
        let engine = call.engine();
        if let Some(turn) = self.try_take(engine) {
            return turn;
        }
        let (task, number) = (engine.this_task().await, self.queued.replace(self.queued.get() + 1));
        self.queue.borrow_mut().push_back((number, task));
        let mut turn = Turn { turns: self, engine, number: Some(number) };
        let has_come = || self.queue.borrow().front().is_none_or(|&(first, _)| first > number);
        engine.parked_until(call.envelope(call.rank()), has_come).await;
        turn.number = None;
        turn
    }
}

impl Turn<'_> {
    #[inline(never)]
    fn pass_on(&self) {
        let mut queue = self.turns.queue.borrow_mut();
        if let Some(place) = self.number.and_then(|own| queue.binary_search_by_key(&own, |entry| entry.0).ok()) {
            queue.remove(place);
        } else if let Some((_, next)) = queue.pop_front() {
            self.engine.unpark(next);
        } else {
            self.turns.is_taken.set(false);
        }
    }
}

impl Drop for Turn<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.turns.queue.borrow().is_empty() { self.turns.is_taken.set(false) } else { self.pass_on() }
    }
}
