//! Starting sends.

use tutti_datatype::Buffer;
use tutti_transport::{Header, INLINE_PAYLOAD};

use crate::engine::State;
use crate::outbox::Item;
use crate::requests::Stage;
use crate::{Context, Engine, Envelope, Failure, Peer, Request, wire};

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

    /// The same for a contiguous buffer, in few instructions if it fits into a slot. It may refuse for no reason.
    #[inline(always)]
    pub fn try_send_plain(&self, to: Peer, envelope: Envelope, buffer: &Buffer) -> bool {
        let (Some(start), len) = (buffer.contiguous(), buffer.len()) else { return false };
        let header = envelope.header(wire::EAGER);
        if len > INLINE_PAYLOAD {
            // SAFETY: these are the buffer's bytes.
            return unsafe { self.try_send_bytes(to, header.words[0], header.words[1], start, len) };
        }
        let state = &mut *self.state();
        len <= state.limits.always_eager
            && state.outbox.stalled.is_empty()
            && self.meter().is_none()
            && state.shm.try_send_short(
                to.0,
                header,
                len,
                #[inline(always)]
                // SAFETY: the transport gives room for `len` bytes.
                |room| unsafe { buffer.pack(0, room, len) },
            )
    }

    /// Takes the envelope as the words of a header, which fit into registers.
    #[inline(never)]
    unsafe fn try_send_bytes(&self, to: Peer, first: u64, second: u64, start: *mut u8, len: usize) -> bool {
        let envelope = Envelope::of(Header { kind: wire::EAGER, words: [first, second] });
        // SAFETY: the caller vouches for the bytes.
        self.state().is_near(to) && self.try_send(to, envelope, &unsafe { Buffer::bytes(start, len) })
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
