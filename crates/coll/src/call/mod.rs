//! The context of one collective call: who takes part, and the transfers that algorithms are made of.

mod component;

use std::cell::OnceCell;

use smallvec::SmallVec;
use tutti_datatype::Buffer;
use tutti_engine::{Channel, Engine, Envelope, Failure, Group, Mode, Outcome, Request};

use crate::components::Level;
use crate::scratch::Scratch;
use crate::selection::{Algorithm, Facts};
use crate::{Collective, Selection, Team, Ticket};

/// Separates traffic within one group of an intercommunicator from traffic between the groups.
const LOCAL_GROUP_SALT: u64 = u64::from_be_bytes(*b"ownGroup");

/// One rank's view of one collective call.
///
/// Transfers return nothing: a failure is recorded and the algorithm carries on, so that no other rank is left waiting.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    team: &'a Team,
    engine: &'a Engine,
    channel: &'a Channel,
    /// The group that the ranks given to transfers refer to.
    peers: &'a Group,
    ticket: Ticket,
    /// Present within a part of the communicator, to which ranks then refer.
    level: Option<&'a Level>,
    /// Added to ranks in envelopes.
    first_source: usize,
    inter: bool,
    blocking: bool,
    exact: bool,
    failure: &'a OnceCell<Box<Failure>>,
}

/// A message was shorter than the collective's arguments imply. Travels in [`Failure::Task`].
#[derive(Debug, PartialEq, Eq)]
pub struct ShortMessage {
    pub source: i32,
    pub sent: usize,
    pub expected: usize,
}

/// A transfer that has started.
#[must_use]
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    request: Request,
    /// Bytes that must arrive; zero for a send.
    expected: usize,
}

/// Transfers that are awaited together.
pub(crate) type Batch = SmallVec<[Transfer; 8]>;

#[cold]
#[inline(never)]
fn spoil(failure: &OnceCell<Box<Failure>>, cause: std::io::Error) {
    failure.get_or_init(|| Box::new(Failure::Task(Box::new(cause))));
}

impl<'a> Call<'a> {
    #[inline]
    pub(crate) fn new<C: Collective>(
        team: &'a Team,
        engine: &'a Engine,
        channel: &'a Channel,
        ticket: Ticket,
        failure: &'a OnceCell<Box<Failure>>,
    ) -> Self {
        if let Err(cause) = tutti_sys::fault::step("a collective's transfers") {
            spoil(failure, cause);
        }
        let (peers, inter) = (channel.remote(), channel.is_inter());
        Self {
            team,
            engine,
            channel,
            peers,
            ticket,
            level: None,
            first_source: 0,
            inter,
            blocking: false,
            exact: C::EXACT,
            failure,
        }
    }

    #[inline]
    pub(crate) fn blocking(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }

    /// The same call among the ranks of this rank's own group.
    pub(crate) fn local(&self) -> Self {
        if !self.inter {
            return *self;
        }
        let ticket = Ticket { context: self.ticket.context.derive(LOCAL_GROUP_SALT), ..self.ticket };
        Self { peers: self.channel.local(), ticket, inter: false, ..*self }
    }

    #[inline]
    pub(crate) fn rank(&self) -> usize {
        self.channel.rank()
    }

    /// How many ranks can be addressed: on an intercommunicator, those of the remote group.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.peers.len()
    }

    #[inline]
    pub(crate) fn local_size(&self) -> usize {
        self.channel.local().len()
    }

    #[inline]
    pub(crate) fn is_inter(&self) -> bool {
        self.inter
    }

    /// The rank `distance` places up the ring, for a distance up to the size.
    #[inline]
    pub(crate) fn ahead(&self, distance: usize) -> usize {
        let sum = self.rank() + distance;
        sum.checked_sub(self.size()).unwrap_or(sum)
    }

    #[inline]
    pub(crate) fn behind(&self, distance: usize) -> usize {
        self.ahead(self.size() - distance)
    }

    /// Every other rank, starting from the next one so that ranks do not all address the same peer at once.
    #[inline]
    pub(crate) fn others(&self) -> impl Iterator<Item = usize> {
        (1..self.size()).map(|distance| self.ahead(distance))
    }

    #[inline]
    pub(crate) fn selection(&self) -> &'a Selection {
        &self.team.selection
    }

    #[inline]
    pub(crate) fn scratch(&self, len: usize) -> Scratch<'a> {
        Scratch::new(&self.selection().pool, len)
    }

    /// Picks the algorithm. `bytes` and `commutative` must be the same on all ranks.
    #[inline(always)]
    pub(crate) fn choose<A: Algorithm>(&self, bytes: usize, commutative: bool) -> A {
        let facts = Facts { ranks: self.size(), bytes, commutative, crowded: self.is_crowded() };
        let algorithm = self.selection().choose::<A>(self, facts);
        if self.selection().is_observed {
            self.team.observe(*self, algorithm, facts);
        }
        algorithm
    }

    /// Jobs and nodes differ in this, so it does not count where several take part.
    #[inline(always)]
    pub(crate) fn is_crowded(&self) -> bool {
        self.engine.is_crowded() && self.is_within_this_node()
    }

    #[inline(always)]
    pub(crate) fn is_within_this_node(&self) -> bool {
        self.engine.is_within_this_node(self.peers) && self.engine.is_within_this_node(self.channel.local())
    }

    /// Starts a send; `None` means that it is already complete.
    #[inline]
    pub(crate) fn start_send(&self, to: usize, buffer: &Buffer) -> Option<Transfer> {
        let (peer, envelope) = (self.peers.peer(to), self.envelope(self.rank()));
        let request = if self.is_spoiled() {
            self.engine.send(peer, envelope, &Buffer::empty(), Mode::Standard)
        } else {
            self.engine.send(peer, envelope, buffer, Mode::Standard)
        };
        request.map(|request| Transfer { request, expected: 0 })
    }

    #[inline]
    pub(crate) fn start_receive(&self, from: usize, buffer: &Buffer) -> Transfer {
        let request = self.engine.receive(Some(self.peers.peer(from)), self.envelope(from), buffer);
        Transfer { request, expected: buffer.len() }
    }

    #[inline]
    pub(crate) fn send_in(&self, batch: &mut Batch, to: usize, buffer: &Buffer) {
        if let Some(transfer) = self.start_send(to, buffer) {
            batch.push(transfer);
        }
    }

    #[inline]
    pub(crate) async fn complete(&self, transfer: Transfer) {
        let outcome = if self.blocking {
            self.engine.wait(transfer.request)
        } else {
            self.engine.completion(transfer.request).await
        };
        self.check(outcome, transfer.expected);
    }

    /// Completes and forgets every transfer of `batch`.
    #[inline]
    pub(crate) async fn complete_all(&self, batch: &mut Batch) {
        // Later transfers tend to finish last, so a task that starts from them is woken less often.
        while let Some(transfer) = batch.pop() {
            self.complete(transfer).await;
        }
    }

    #[inline]
    pub(crate) async fn send(&self, to: usize, buffer: &Buffer) {
        if self.blocking && !self.is_spoiled() {
            let envelope = self.envelope(self.rank());
            if let Err(failure) = self.engine.send_blocking(self.peers.peer(to), envelope, buffer, Mode::Standard) {
                self.fail(failure);
            }
        } else if let Some(transfer) = self.start_send(to, buffer) {
            self.complete(transfer).await;
        }
    }

    #[inline]
    pub(crate) async fn receive(&self, from: usize, buffer: &Buffer) {
        if self.blocking {
            let outcome = self.engine.receive_blocking(Some(self.peers.peer(from)), self.envelope(from), buffer);
            self.check(outcome, buffer.len());
        } else {
            self.complete(self.start_receive(from, buffer)).await;
        }
    }

    #[inline]
    pub(crate) async fn exchange(&self, to: usize, outgoing: &Buffer, from: usize, incoming: &Buffer) {
        let send = self.start_send(to, outgoing);
        self.receive(from, incoming).await;
        if let Some(send) = send {
            self.complete(send).await;
        }
    }

    /// This rank's transfer to itself, with the same checks as one to another rank.
    #[inline]
    pub(crate) fn copy(&self, from: &Buffer, to: &Buffer) {
        from.copy_to(to);
        let (source, sent, capacity) = (self.envelope(self.rank()).source, from.len(), to.len());
        if sent > capacity {
            self.fail(Box::new(Failure::Truncated { source, tag: self.ticket.tag, sent, capacity }));
        } else if sent < capacity {
            self.fell_short(source, sent, capacity);
        }
    }

    #[inline]
    pub(crate) fn envelope(&self, source: usize) -> Envelope {
        Envelope { context: self.ticket.context, source: (self.first_source + source) as i32, tag: self.ticket.tag }
    }

    /// After a failure this rank's data may be wrong. It then sends empty messages, so that its peers fail too.
    #[inline]
    fn is_spoiled(&self) -> bool {
        self.failure.get().is_some() && self.exact
    }

    #[inline]
    fn check(&self, outcome: Outcome, expected: usize) {
        if let Some(failure) = outcome.failure {
            self.fail(failure);
        } else if outcome.len < expected {
            self.fell_short(outcome.source, outcome.len, expected);
        }
    }

    #[cold]
    fn fell_short(&self, source: i32, sent: usize, expected: usize) {
        if self.exact {
            self.fail(Box::new(Failure::Task(Box::new(ShortMessage {
                source: self.rank_behind(source),
                sent,
                expected,
            }))));
        }
    }

    #[cold]
    pub(crate) fn fail(&self, mut failure: Box<Failure>) {
        if let Failure::Truncated { source, .. } | Failure::SplitElement { source, .. } = &mut *failure {
            *source = self.rank_behind(*source);
        }
        self.failure.get_or_init(|| failure);
    }
}
