//! The end of a request's life.

use crate::engine::State;
use crate::requests::{NONE, Stage};
use crate::{ANY_SOURCE, ANY_TAG, Engine, Failure, Outcome, Request, wire};

impl Engine {
    #[inline(always)]
    pub fn is_complete(&self, request: Request) -> bool {
        // Another thread may have given it back.
        matches!(self.state().requests.stage_of(request), Stage::Complete | Stage::Free)
    }

    /// Gives back a request if it is complete and has neither failed nor been cancelled.
    #[inline(always)]
    pub fn take_success(&self, request: Request) -> Option<Outcome> {
        let requests = &mut self.state().requests;
        let entry = requests.get_mut(request.index())?;
        let Outcome { source, tag, len, cancelled: false, failure: None } = entry.outcome else { return None };
        if entry.stage != Stage::Complete {
            return None;
        }
        // Field by field: moving the whole outcome would wait for the narrower stores that have just written it.
        (entry.outcome.source, entry.outcome.tag, entry.outcome.len) = (ANY_SOURCE, ANY_TAG, 0);
        requests.release(request.index());
        Some(Outcome { source, tag, len, ..Outcome::DONE })
    }

    /// Gives back a complete request.
    #[inline(always)]
    pub fn take(&self, request: Request) -> Outcome {
        let requests = &mut self.state().requests;
        debug_assert_eq!(requests.stage_of(request), Stage::Complete);
        requests.remove(request.index())
    }

    /// Lets a request go on alone. [`Engine::drain`] waits for it if it is a send.
    pub fn detach(&self, request: Request) {
        if self.is_complete(request) {
            self.take(request);
        } else {
            self.state().requests[request.index()].is_detached = true;
        }
    }

    /// Cancels a send or receive that has not been matched. Either way the request completes as usual.
    pub fn cancel(&self, request: Request) {
        let mut state = self.state();
        match (state.requests.stage_of(request), state.requests[request.index()].peer) {
            _ if self.is_simulated() => state.cancel_simulated(request),
            (Stage::Posted | Stage::Queued, _) => state.complete_cancelled(request.index()),
            (Stage::Offered, Some(peer)) => {
                let note = state.offer_note(wire::CANCEL, request);
                state.notify(peer, note);
            }
            _ => {}
        }
        drop(state);
        self.wake_sleepers();
    }

    /// Ends a request now, and gives it back. Its memory is not touched afterwards.
    pub fn abandon(&self, request: Request) {
        self.give_up(request);
        self.take(request);
    }

    /// Completes a request now, with a failure if it has not finished.
    pub fn give_up(&self, request: Request) {
        let stage = self.state().requests.stage_of(request);
        match stage {
            Stage::Free | Stage::Complete => {}
            Stage::Task => self.give_up_task(request),
            Stage::Offered => {
                self.cancel(request);
                self.state().fail(request.index(), Failure::Abandoned);
            }
            _ => self.state().fail(request.index(), Failure::Abandoned),
        }
    }
}

impl State {
    /// The entry's outcome is final, and it is on no list.
    #[inline(always)]
    pub(crate) fn complete(&mut self, index: u32) {
        let entry = &mut self.requests[index];
        entry.stage = Stage::Complete;
        self.may_post_more |= index == self.awaited || self.posted.is_empty();
        if entry.waiter != NONE || entry.is_detached {
            self.pass_on(index);
        }
    }

    #[inline(never)]
    fn pass_on(&mut self, index: u32) {
        match self.requests[index].waiter {
            NONE => drop(self.requests.remove(index)),
            task => {
                self.ready.push_back(self.requests.at(task));
                self.may_post_more = true;
            }
        }
    }

    pub(crate) fn complete_cancelled(&mut self, index: u32) {
        self.cut_short(index, Outcome { cancelled: true, ..Outcome::DONE });
    }

    pub(crate) fn fail(&mut self, index: u32, failure: Failure) {
        self.cut_short(index, Outcome::failed(Box::new(failure)));
    }

    fn cut_short(&mut self, index: u32, outcome: Outcome) {
        self.recall(self.requests.at(index));
        self.await_assistant(index);
        if self.requests[index].stage == Stage::Posted {
            self.posted.remove(&mut self.requests, index);
            if self.far.sim.is_some() && !outcome.cancelled {
                self.cancel_simulated(self.requests.at(index));
            }
        }
        self.requests[index].outcome = outcome;
        self.complete(index);
    }
}
