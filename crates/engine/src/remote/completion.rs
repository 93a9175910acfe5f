//! Waiting for orders. An answer confirms all orders before it, so a flush is sent only after puts and updates.

use super::link::Order;
use super::record::Verb;
use super::{Access, Native};
use crate::{Awaited, Engine, Failure, Outcome, Peer, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// The buffers are free, and the results are there.
    Local,
    /// Also, the target has carried out the orders.
    Remote,
}

/// What one access has ordered from one peer since its last remote completion.
#[derive(Default)]
pub(super) struct Outstanding {
    last: u64,
    last_answered: u64,
    natives: Vec<Request>,
    needs_native_flush: bool,
}

impl Outstanding {
    pub fn note(&mut self, number: u64, is_answered: bool) {
        self.last = number;
        if is_answered {
            self.last_answered = number;
        }
    }

    fn has_natives(&self) -> bool {
        self.needs_native_flush || !self.natives.is_empty()
    }

    pub fn note_native(&mut self, engine: &Engine, request: Request, native: Native) {
        if self.natives.len() == self.natives.capacity() {
            self.natives.retain(|&request| engine.take_success(request).is_none());
        }
        self.natives.push(request);
        self.needs_native_flush |= match native {
            Native::Put { .. } => true,
            Native::Atomic { result, .. } => result.is_null(),
            Native::Get { .. } | Native::Flush => false,
        };
    }
}

impl Access {
    /// Waits for the orders to `peer`, and reports the first that was refused since the last time.
    pub fn complete(&self, peer: Peer, completion: Completion) -> Result<(), Box<Failure>> {
        self.complete_at(&[peer], completion)
    }

    /// The same for all peers at once.
    pub fn complete_all(&self, completion: Completion) -> Result<(), Box<Failure>> {
        let peers: Vec<Peer> = self.outstanding.borrow().keys().copied().collect();
        self.complete_at(&peers, completion)
    }

    /// Whether all orders so far have been waited for, and carried out.
    pub fn is_idle(&self) -> bool {
        self.outstanding.borrow().is_empty()
    }

    /// Makes `peer` carry out the orders so far before any later one. Packets keep that order by themselves.
    pub fn fence(&self, peer: Peer) -> Result<(), Box<Failure>> {
        if self.offload.is_some() { self.complete(peer, Completion::Remote) } else { Ok(()) }
    }

    /// A request for the local completion of the orders to `peer` so far. `None` if they have completed.
    pub fn request(&self, peer: Peer) -> Option<Request> {
        let (engine, mut watchers, mut natives) = (self.engine, Vec::new(), Vec::new());
        self.begin(peer, Completion::Local, &mut watchers, &mut natives);
        if natives.is_empty() && watchers.len() <= 1 {
            return watchers.pop();
        }
        Some(engine.spawn(async move {
            let mut failure = None;
            for watcher in watchers {
                failure = failure.or(engine.completion(watcher).await.failure);
            }
            engine.until(|| natives.iter().all(|&native| engine.is_complete(native))).await;
            failure.map_or(Outcome::DONE, Outcome::failed)
        }))
    }

    /// Lets go of what the network does by itself. Dropping the key's exposure does that for all other orders.
    pub fn abandon(&self) {
        let natives = self.outstanding.take().into_values().flat_map(|outstanding| outstanding.natives);
        natives.for_each(|native| self.engine.abandon(native));
    }

    /// So that a packet cannot overtake what the network does by itself.
    pub(super) fn complete_natives(&self, peer: Peer) -> Result<(), Box<Failure>> {
        let has_natives = self.outstanding.borrow().get(&peer).is_some_and(Outstanding::has_natives);
        if has_natives { self.complete(peer, Completion::Remote) } else { Ok(()) }
    }

    pub(super) fn ask_for_confirmation(&self, peer: Peer) {
        let last = self.outstanding.borrow().get(&peer).map_or(0, |outstanding| outstanding.last);
        let state = &mut *self.engine.state();
        if state.remote.link(peer).last_asking < last {
            state.give_order(peer, Order::new(Verb::Flush, [0; 2], self.key));
        }
    }

    fn complete_at(&self, peers: &[Peer], completion: Completion) -> Result<(), Box<Failure>> {
        let (engine, mut watchers, mut natives) = (self.engine, Vec::new(), Vec::new());
        peers.iter().for_each(|&peer| self.begin(peer, completion, &mut watchers, &mut natives));
        let mut awaited = watchers.iter().chain(&natives).peekable();
        let mut outcome = engine.wait_on(
            || Awaited::Outside("a target of one-sided operations"),
            || {
                while awaited.next_if(|&&request| engine.is_complete(request)).is_some() {}
                awaited.peek().is_none()
            },
        );
        for watcher in watchers {
            engine.give_up(watcher);
            outcome = outcome.and(engine.take(watcher).failure.map_or(Ok(()), Err));
        }
        peers.iter().fold(outcome, |outcome, &peer| outcome.and(self.finish(peer)))
    }

    /// Lists the requests to wait for. Other threads may be waiting for the same `natives`.
    fn begin(&self, peer: Peer, completion: Completion, watchers: &mut Vec<Request>, natives: &mut Vec<Request>) {
        if completion == Completion::Remote {
            self.ask_for_confirmation(peer);
        }
        if let Some(outstanding) = self.outstanding.borrow_mut().get_mut(&peer) {
            if completion == Completion::Remote
                && std::mem::take(&mut outstanding.needs_native_flush)
                && let Some(offload) = &self.offload
            {
                // SAFETY: a flush names no memory.
                outstanding.natives.extend(unsafe { offload.start(self.engine, peer, 0, Native::Flush) });
            }
            natives.extend(&outstanding.natives);
            let (state, last, last_answered) = (&mut *self.engine.state(), outstanding.last, outstanding.last_answered);
            let to_confirm = if completion == Completion::Remote { last } else { last_answered };
            watchers.extend(state.watch(peer, to_confirm, true));
            watchers.extend((to_confirm < last).then(|| state.watch(peer, last, false)).flatten());
        }
        self.send_now(peer);
    }

    fn finish(&self, peer: Peer) -> Result<(), Box<Failure>> {
        let (engine, mut all, mut failure) = (self.engine, self.outstanding.borrow_mut(), None);
        if let Some(outstanding) = all.get_mut(&peer) {
            for native in outstanding.natives.extract_if(.., |native| engine.is_complete(*native)) {
                failure = failure.or(engine.take(native).failure);
            }
            let is_confirmed = engine.state().remote.link(peer).confirmed >= outstanding.last;
            if is_confirmed && !outstanding.has_natives() {
                all.remove(&peer);
            }
        }
        for refusal in engine.state().remote.link(peer).refusals.extract_if(.., |refusal| refusal.key == self.key) {
            failure.get_or_insert_with(|| Box::new(refusal.failure(peer)));
        }
        failure.map_or(Ok(()), Err)
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        self.abandon();
    }
}
