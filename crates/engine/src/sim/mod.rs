//! A rank of a simulation: every peer is far, itself too, and all that it sends goes to the scheduler.
//!
//! The scheduler matches a message with a receive that was posted in time, so that the rank wakes only once the message
//! has crossed the network. A message that finds none is shown to the rank as an offer, and is matched here.

mod letters;
mod stand_in;
mod time;
mod wait;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::Ordering::Relaxed;

use tutti_datatype::Buffer;
use tutti_sys::memory::memfd;
use tutti_transport::shm::Shm;
use tutti_transport::sim::{Label, MEMORY_VARIABLE, Mailbox, Notice};
use tutti_transport::{Header, MAX_PAYLOAD};

pub use self::time::{simulated_time, simulated_wait};
use crate::engine::State;
use crate::requests::Stage;
use crate::{Context, Engine, Envelope, Mode, Peer, Request, wire};

/// How much of large messages a rank streams before it lets their receivers catch up.
const STREAMED_PER_TURN: usize = 2 * MAX_PAYLOAD;

/// Indices of `Costs::overheads`.
const SEND: usize = 0;
const NONBLOCKING_SEND: usize = 1;
const RECEIVE: usize = 2;

pub(crate) struct Sim {
    pub mailbox: &'static Mailbox,
    me: Peer,
    /// The ticket and the token with which the rank has blocked.
    blocked: Option<(u32, u64)>,
    /// The rank answers for a time that its own clock may have passed.
    is_serving: bool,
    streamed: usize,
    alarms_set: u32,
    /// Those that somebody waits for, and once they have rung, whether nothing was on its way.
    alarms: BTreeMap<u64, Option<bool>>,
    /// When the program began to poll in vain.
    polling_since: Option<f64>,
    rounds_since_block: u32,
    pub may_have_tasks: bool,
    /// A thread without the lock may end a wait.
    pub has_doorbells: bool,
    stand_in: Option<stand_in::StandIn>,
}

impl Sim {
    pub fn attach(me: Peer) -> io::Result<Self> {
        tutti_sys::fault::step("joining the simulation")?;
        let unset = || io::Error::other(format!("{MEMORY_VARIABLE} has been removed from the environment"));
        let memory =
            File::options().read(true).write(true).open(std::env::var_os(MEMORY_VARIABLE).ok_or_else(unset)?)?;
        let mailbox = &*Box::leak(Box::new(Mailbox::attach(memory.as_fd(), me.0)?));
        time::attach(mailbox);
        Ok(Self {
            mailbox,
            me,
            blocked: None,
            is_serving: false,
            streamed: 0,
            alarms_set: 0,
            alarms: BTreeMap::new(),
            polling_since: None,
            rounds_since_block: 0,
            may_have_tasks: false,
            has_doorbells: false,
            stand_in: None,
        })
    }

    /// A segment whose only rank is none of the job's.
    pub fn empty_segment(size: u32) -> io::Result<Shm> {
        Shm::attach(memfd(c"tutti-segment", 0)?.as_fd(), size, size..size + 1, true)
    }

    pub fn tell(&mut self, notice: Notice) {
        self.write(self.mailbox.time(), notice, 0, |_| {});
    }

    fn write(&mut self, time: f64, notice: Notice, len: usize, fill: impl FnMut(*mut u8)) {
        self.resume();
        self.mailbox.write(time, notice, len, fill);
    }

    /// Another thread may have blocked for the whole rank. It blocks again once it gets the lock.
    fn resume(&mut self) {
        if self.blocked.take().is_some() {
            self.mailbox.interrupt(self.me.0);
            self.mailbox.write(self.mailbox.time(), Notice::Resume, 0, |_| {});
        }
    }

    pub fn wake(&mut self, peer: Peer) {
        if peer == self.me { self.resume() } else { self.tell(Notice::Nudge { to: peer.0 }) }
    }

    /// Starts a message. Without a token, the send is complete.
    fn send(&mut self, to: Peer, envelope: Envelope, buffer: &Buffer, token: u64, mode: Mode, may_be_read: bool) {
        let len = buffer.len();
        let is_detached = token == 0 || time::is_in_buffered_send();
        if time::is_in_nonblocking_call() {
            self.mailbox.advance(self.mailbox.overhead(NONBLOCKING_SEND, len));
        } else if is_detached || mode == Mode::Synchronous {
            self.mailbox.advance(self.mailbox.overhead(SEND, len));
        }
        let address = buffer.contiguous().filter(|_| may_be_read).map_or(0, |start| start as u64);
        let send = Notice::Send { is_detached, to: to.0, label: envelope.into(), token, len: len as u64, address };
        let (carried, time) = (if token == 0 || len <= MAX_PAYLOAD { len } else { 0 }, self.mailbox.time());
        for offset in (0..carried.max(1)).step_by(MAX_PAYLOAD) {
            let piece = MAX_PAYLOAD.min(carried - offset);
            let notice = if offset + piece == carried { send } else { Notice::Part };
            // SAFETY: the range lies within the buffer, and the mailbox gives room for it.
            self.write(time, notice, piece, |room| unsafe { buffer.pack(offset, room, piece) });
        }
        self.polling_since = None;
    }

    /// # Safety
    /// The range must lie within the buffer, and fit into one packet.
    pub unsafe fn try_send(&mut self, to: Peer, header: Header, buffer: &Buffer, offset: usize, len: usize) -> bool {
        let (to, token, now) = (to.0, header.words[0], self.mailbox.hall().now());
        let (time, notice) = match header.kind {
            wire::EAGER => {
                self.send(Peer(to), Envelope::of(header), buffer, 0, Mode::Standard, false);
                return true;
            }
            wire::CANCELLED | wire::TAKEN if let Some(message) = message_of(token) => {
                let is_discarded = header.kind == wire::TAKEN;
                self.tell(if is_discarded { Notice::Discard { message } } else { Notice::Withdrawn { message } });
                return true;
            }
            wire::DATA if token != 0 && self.streamed >= STREAMED_PER_TURN => return false,
            wire::REMOTE | wire::DATA if token == 0 => {
                self.polling_since = None;
                (if self.is_serving { now } else { self.mailbox.time() }, Notice::Parcel { to, header })
            }
            // The message has already crossed the network, and only its bytes are left to copy.
            _ => {
                self.streamed += len;
                (now, Notice::Packet { to, header })
            }
        };
        // SAFETY: the caller vouches for the range, and the mailbox gives room for it.
        self.write(time, notice, len, |room| unsafe { buffer.pack(offset, room, len) });
        true
    }

    /// The largest standard send that goes in one packet and completes at once.
    pub fn eager_limit(&self) -> usize {
        (self.mailbox.hall().rules().detached_threshold.saturating_sub(1) as usize).min(MAX_PAYLOAD)
    }

    pub fn is_gone(&self, rank: u32) -> bool {
        self.mailbox.hall().gone()[rank as usize].load(Relaxed)
    }
}

/// What stands for a message or an alarm where a token is expected. No request has the index 0.
fn token_of(number: u32) -> u64 {
    (u64::from(number) + 1) << 32
}

fn message_of(token: u64) -> Option<u32> {
    (token as u32 == 0).then(|| ((token >> 32) as u32).checked_sub(1)).flatten()
}

impl From<Envelope> for Label {
    fn from(Envelope { context, source, tag }: Envelope) -> Self {
        Self { context: context.0, source, tag }
    }
}

impl From<Label> for Envelope {
    fn from(Label { context, source, tag }: Label) -> Self {
        Self { context: Context(context), source, tag }
    }
}

impl Engine {
    #[inline(always)]
    pub fn is_simulated(&self) -> bool {
        self.mailbox.is_some()
    }

    /// Says that the program may spin, outside MPI, on memory that other ranks change.
    pub fn expect_spinning(&self) {
        self.mailbox.inspect(|mailbox| mailbox.slot().may_spin.store(true, Relaxed));
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn receive_simulated(&self, from: Option<Peer>, envelope: Envelope, buffer: &Buffer) -> Request {
        let state = &mut *self.state();
        // An offer that has been shown is no longer the scheduler's to match.
        state.sim().resume();
        state.read_letters();
        let receive = state.requests.add(Stage::Posted, from, envelope, buffer);
        match state.unexpected.find(envelope) {
            None => {
                state.posted.push(&mut state.requests, receive.index());
                state.sim().tell(Notice::Post { label: envelope.into(), token: receive.token() });
            }
            Some(found) => state.deliver_unexpected(found, receive.index()),
        }
        receive
    }
}

impl State {
    pub(crate) fn sim(&mut self) -> &mut Sim {
        self.far.sim.as_mut().expect("the job is simulated")
    }

    /// For a send that is `Queued`.
    #[cold]
    pub(crate) fn send_simulated(&mut self, to: Peer, send: Request, mode: Mode) {
        let entry = &mut self.requests[send.index()];
        let sim = self.far.sim.as_mut().expect("the job is simulated");
        let is_small = (entry.buffer.len() as u64) < sim.mailbox.hall().rules().detached_threshold;
        let is_detached = mode == Mode::Standard && is_small;
        let token = if is_detached { 0 } else { send.token() };
        sim.send(to, entry.envelope, &entry.buffer, token, mode, self.limits.single_copy);
        entry.stage = Stage::Offered;
        if is_detached {
            self.complete(send.index());
        }
    }

    /// Only the scheduler knows whether the request has matched.
    #[cold]
    pub(crate) fn cancel_simulated(&mut self, request: Request) {
        let token = request.token();
        match (self.requests.stage_of(request), self.requests[request.index()].peer) {
            (Stage::Posted, _) => self.sim().tell(Notice::Unpost { token }),
            (Stage::Offered, Some(to)) => self.sim().tell(Notice::Recall { to: to.0, token }),
            _ => {}
        }
    }

    /// Starts the flow of an offer that `receive` has matched, and returns whether `token` names such an offer.
    pub(crate) fn take_simulated(&mut self, receive: u32, token: u64) -> bool {
        let Some(message) = message_of(token) else { return false };
        let token = self.requests.at(receive).token();
        self.sim().tell(Notice::Take { message, token });
        true
    }
}
