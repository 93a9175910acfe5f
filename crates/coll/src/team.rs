//! What a communicator keeps for its collectives, and the two ways to drive one.

use std::cell::{OnceCell, RefCell};
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use tutti_engine::{Channel, Engine, Failure, Lane};

use crate::board::{Board, Shortcut};
use crate::components::Holdings;
use crate::components::operation::Operation;
use crate::locality::Hints;
use crate::{Call, Collective, Selection};

/// The collective state of one communicator. Making one neither allocates nor communicates.
pub struct Team {
    pub(crate) selection: Rc<Selection>,
    /// Each pair of operation and choice that `coll_base_verbose` has already reported.
    pub(crate) reported: RefCell<Vec<(&'static str, String)>>,
    holdings: OnceCell<Box<Holdings>>,
}

/// A collective's place in its communicator's order. Take it at the call, never inside a future.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub(crate) context: tutti_engine::Context,
    pub(crate) tag: i32,
}

impl Ticket {
    /// These are counted apart from blocking calls. The standard wants one order for both, but programs that Open MPI
    /// accepts start one on either side of a barrier.
    #[inline]
    pub fn nonblocking(channel: &Channel) -> Self {
        Self::on(channel, Lane::Nonblocking)
    }

    /// For a blocking collective, or one of the library's own.
    #[inline]
    pub fn next(channel: &Channel) -> Self {
        Self::on(channel, Lane::Collective)
    }

    /// For a persistent collective. Every start reuses it, so starts need no common order.
    pub fn persistent(channel: &Channel) -> Self {
        Self::on(channel, Lane::Persistent)
    }

    #[inline]
    pub(crate) fn is_on(self, lane: Lane) -> bool {
        self.context == self.context.without_lane().lane(lane)
    }

    #[inline]
    fn on(channel: &Channel, lane: Lane) -> Self {
        Self { context: channel.context().lane(lane), tag: channel.next_tag(lane) }
    }
}

impl Team {
    #[inline]
    pub fn new(selection: Rc<Selection>) -> Self {
        Self { selection, reported: RefCell::default(), holdings: OnceCell::new() }
    }

    /// Gives up what is kept for a persistent collective that will not be started again.
    pub fn release(&self, persistent: Ticket) {
        self.holdings.get().inspect(|holdings| holdings.release(persistent));
    }

    /// Takes an info key. Returns whether it takes effect, or what is wrong with its value.
    pub fn set_hint(&self, key: &str, value: &str) -> Result<bool, String> {
        if Hints::knows(key) { self.hints().set(key, value) } else { Ok(false) }
    }

    pub(crate) fn hints(&self) -> &Hints {
        &self.holdings().hints
    }

    pub(crate) fn holdings(&self) -> &Holdings {
        self.holdings.get_or_init(Box::default)
    }

    /// Runs `collective` to its end. The result is the first transfer that failed.
    #[inline]
    pub fn run<C: Collective>(&self, engine: &Engine, channel: &Channel, collective: &C) -> Result<(), Box<Failure>> {
        let ticket = Ticket::next(channel);
        let shortcut = self.board().and_then(|board| Shortcut::new(board, engine, Some((channel, ticket))));
        if shortcut.and_then(|shortcut| collective.attempt(shortcut)).is_some() {
            return Ok(());
        }
        let failure = OnceCell::new();
        let call = Call::new::<C>(self, engine, channel, ticket, &failure).blocking(true);
        if !self.selection.components.consider(&call, collective).is_some_and(|it| self.offer(&call, &it)) {
            finish(collective.run(&call));
        }
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// Tries a blocking call without ever giving up the lock. If that fails, the next call must be the same, to `run`.
    #[inline(always)]
    pub fn run_briefly(
        &self,
        engine: &Engine,
        channel: &Channel,
        attempt: impl FnOnce(Shortcut<'_>) -> Option<()>,
    ) -> Option<()> {
        attempt(Shortcut::new(self.board().filter(|_| engine.spins())?, engine, None)?)?;
        Ticket::next(channel);
        Some(())
    }

    /// Tries to finish a nonblocking or persistent call at its start. If that fails, a task must `perform` it at once.
    /// A nonblocking call needs no ticket for this.
    #[inline(always)]
    pub fn perform_briefly(
        &self,
        engine: &Engine,
        persistent: Option<Ticket>,
        attempt: impl FnOnce(Shortcut<'_>) -> Option<()>,
    ) -> Option<()> {
        self.holdings.get()?.series.with_idle_board(
            persistent,
            #[inline(always)]
            |board| attempt(Shortcut::new(board, engine, None)?),
        )
    }

    #[inline(always)]
    fn board(&self) -> Option<&Board> {
        self.holdings.get()?.series.blocking().board()
    }

    /// Runs `collective` inside a task of the engine, which must poll it to its end.
    pub async fn perform<C: Collective>(
        &self,
        engine: &Engine,
        channel: &Channel,
        ticket: Ticket,
        collective: &C,
    ) -> Result<(), Box<Failure>> {
        let failure = OnceCell::new();
        let (call, components) = (Call::new::<C>(self, engine, channel, ticket, &failure), &self.selection.components);
        let is_served = match components.consider(&call, collective) {
            Some(operation) => Box::pin(components.serve(&call, &operation)).await,
            None => false,
        };
        if !is_served {
            collective.run(&call).await;
        }
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// Returns whether a component has served the call.
    #[inline(never)]
    fn offer(&self, call: &Call<'_>, operation: &Operation<'_>) -> bool {
        finish(self.selection.components.serve(call, operation))
    }
}

/// Drives a future whose leaves block, which takes a single poll.
#[inline(always)]
pub(crate) fn finish<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("a blocking collective never suspends"),
    }
}
