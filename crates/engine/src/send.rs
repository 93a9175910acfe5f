//! Starting sends.

use tutti_datatype::Buffer;

use crate::engine::State;
use crate::outbox::Item;
use crate::requests::Stage;
use crate::{Context, Engine, Envelope, Failure, Peer, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Standard,
    /// Completes only after a receive has matched.
    Synchronous,
}

impl Engine {
    /// Starts a send. `None` means that it is already complete.
    #[inline(always)]
    pub fn send(&self, to: Peer, envelope: Envelope, buffer: &Buffer, mode: Mode) -> Option<Request> {
        if mode == Mode::Standard && self.try_send(to, envelope, buffer) {
            return None;
        }
        Some(self.start_send(to, envelope.context, envelope.source, envelope.tag, buffer, mode))
    }

    #[inline(always)]
    pub fn send_blocking(&self, to: Peer, envelope: Envelope, buffer: &Buffer, mode: Mode) -> Result<(), Box<Failure>> {
        match self.send(to, envelope, buffer, mode) {
            None => Ok(()),
            Some(request) => self.wait(request).failure.map_or(Ok(()), Err),
        }
    }

    /// Sends a message only if that completes at once.
    #[inline(always)]
    pub fn try_send(&self, to: Peer, envelope: Envelope, buffer: &Buffer) -> bool {
        let state = &mut *self.state();
        let is_sent =
            state.is_eager(to, buffer.len()) && state.outbox.is_clear_for(to) && state.try_eager(to, envelope, buffer);
        if is_sent {
            self.count_send(to, envelope.context, buffer.len());
        }
        is_sent
    }

    /// Takes the envelope in parts, so that the callers' short path can keep it in registers.
    #[inline(never)]
    fn start_send(&self, to: Peer, context: Context, source: i32, tag: i32, buffer: &Buffer, mode: Mode) -> Request {
        self.count_send(to, context, buffer.len());
        let state = &mut *self.state();
        let send = state.requests.add(Stage::Queued, Some(to), Envelope { context, source, tag }, buffer);
        if self.is_simulated() {
            state.send_simulated(to, send, mode);
            return send;
        }
        let is_eager = mode == Mode::Standard && state.is_eager(to, buffer.len());
        if !state.outbox.is_clear_for(to) {
            state.flush();
        }
        state.post(to, if is_eager { Item::Eager(send) } else { Item::Offer(send) });
        send
    }
}

impl State {
    #[inline(always)]
    fn is_eager(&self, to: Peer, len: usize) -> bool {
        len <= self.limits.always_eager
            || match self.is_near(to) {
                true => len <= self.limits.eager && !self.shm.is_congested(to.0),
                false => len <= self.limits.far_eager && !self.far.congested.contains(&to),
            }
    }
}
