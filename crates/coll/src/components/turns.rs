//! Keeps a communicator's nonblocking collectives in the order of their calls, however long each takes to set up.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use tutti_engine::Engine;

#[derive(Default)]
pub struct Turns {
    taken: Cell<u64>,
    queue: RefCell<VecDeque<u64>>,
}

/// Later calls wait until it is dropped.
pub struct Turn<'a>(&'a Turns, u64);

impl Turns {
    /// Joins the queue at its first poll, which for a task is at the call.
    pub async fn take(&self, engine: &Engine) -> Turn<'_> {
        let turn = Turn(self, self.taken.replace(self.taken.get() + 1));
        self.queue.borrow_mut().push_back(turn.1);
        engine.until(|| self.queue.borrow().front() == Some(&turn.1)).await;
        turn
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut queue = self.0.queue.borrow_mut();
        if let Ok(place) = queue.binary_search(&self.1) {
            queue.remove(place);
        }
    }
}
