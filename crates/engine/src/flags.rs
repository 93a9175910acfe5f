//! Waiting for a peer of this node to write to shared memory, in place of a message.

use std::future::poll_fn;
use std::hint;
use std::task::Poll;

use tutti_transport::shm::{Bells, Commons};

use crate::requests::NONE;
use crate::task::task_of;
use crate::{Awaited, Engine, Envelope, Failure, Peer};

/// With a pause after each, these last about half a microsecond.
const LOOKS_PER_GLANCE: u32 = 24;

impl Engine {
    /// `None` in a simulation, where no rank may touch another's memory.
    pub fn commons(&self) -> Option<Commons> {
        (!self.is_simulated()).then(|| self.state().shm.commons())
    }

    /// `peers` must be on this node, and at least one.
    pub fn bells(&self, peers: impl Iterator<Item = Peer>) -> Bells {
        self.state().shm.bells(peers.map(|peer| peer.0))
    }

    /// Whether any peer is known to have ended.
    #[inline]
    pub fn has_losses(&self) -> bool {
        !self.lost.borrow().is_empty()
    }

    /// Whether a wait starts by spinning, as opposed to yielding the core.
    #[inline(always)]
    pub fn spins(&self) -> bool {
        !self.yields.get()
    }

    /// Spins for about as long as a peer that is running takes to answer, and returns whether `is_raised` held.
    #[inline(always)]
    pub fn glance(&self, mut is_raised: impl FnMut() -> bool) -> bool {
        self.glance_for(|| is_raised().then_some(())).is_some()
    }

    /// The same, for a look that finds something.
    #[inline(always)]
    pub fn glance_for<T>(&self, mut look: impl FnMut() -> Option<T>) -> Option<T> {
        let mut looks = 0;
        loop {
            let found = look();
            if found.is_some() || looks == LOOKS_PER_GLANCE || !self.spins() {
                return found;
            }
            looks += 1;
            hint::spin_loop();
        }
    }

    /// Makes progress until `is_raised`. Reports show the wait as one for a message from `from` with `envelope`.
    #[inline]
    pub fn wait_for_flag(
        &self,
        from: Peer,
        envelope: Envelope,
        is_raised: impl FnMut() -> bool,
    ) -> Result<(), Box<Failure>> {
        self.wait_on(|| Awaited::Arrival { from: Some(from), envelope }, is_raised)
    }

    /// The same within a task.
    #[inline]
    pub fn flag(
        &self,
        from: Peer,
        envelope: Envelope,
        mut is_raised: impl FnMut() -> bool,
    ) -> impl Future<Output = ()> {
        poll_fn(move |context| {
            if is_raised() {
                let state = &mut *self.state();
                state.flags_seen = state.flags_seen.wrapping_add(1);
                return Poll::Ready(());
            }
            let (state, task) = (&mut *self.state(), task_of(context));
            state.keep_polling(task);
            // A transfer that another branch of the task awaits must still be found, in case the task is given up.
            if state.requests[state.requests[task].next].waiter != task {
                state.requests[task].next = NONE;
            }
            (state.requests[task].peer, state.requests[task].envelope) = (Some(from), envelope);
            Poll::Pending
        })
    }
}
