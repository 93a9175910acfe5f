//! Giving orders. None waits for its target, unless very many are waiting to leave.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tutti_datatype::{Basic, Buffer, Operation};

use super::completion::Outstanding;
use super::link::Order;
use super::offload::atomic_of;
use super::record::Verb;
use super::{Atomic, Native, Offload, Update};
use crate::{Awaited, Context, Engine, Failure, Peer};

/// So that a fast origin cannot fill its memory with orders for a slow target.
const MOST_QUEUED: usize = 4096;

/// A sequence of orders to the regions of one key, which is completed apart from other such sequences.
///
/// A buffer called `there` holds the target's addresses. All others must stay valid until the order has completed
/// locally, which is why the orders are `unsafe`.
pub struct Access {
    pub(super) engine: &'static Engine,
    pub(super) key: u64,
    pub(super) outstanding: RefCell<BTreeMap<Peer, Outstanding>>,
    pub(super) offload: Option<Rc<dyn Offload>>,
    offloads_atomics: bool,
}

#[allow(clippy::missing_safety_doc)]
impl Access {
    pub fn new(engine: &'static Engine, key: Context) -> Self {
        let name = engine.address(engine.me());
        engine.state().remote.name = name;
        Self { engine, key: key.0, outstanding: RefCell::default(), offload: None, offloads_atomics: false }
    }

    /// Offers runs of bytes to `offload`, and single words too if no region has a latch. The caller then checks all
    /// ranges itself, and only [`Access::fence`] keeps orders in order.
    pub fn offload_to(&mut self, offload: Rc<dyn Offload>, offloads_atomics: bool) {
        (self.offload, self.offloads_atomics) = (Some(offload), offloads_atomics);
    }

    /// Writes all of `from`, for which `there` must have room.
    pub unsafe fn put(&self, peer: Peer, there: Buffer, from: &Buffer) {
        assert!(from.len() <= there.len());
        let native = from.contiguous().map(|start| Native::Put { from: start, len: from.len() });
        if !from.is_empty() && !self.try_offload(peer, &there, native) {
            let there = there.truncated(from.len());
            self.give(peer, Order { there, data: from.clone(), ..Order::new(Verb::Put, [0; 2], self.key) });
        }
    }

    /// Reads all of `there`, for which `to` must have room.
    pub unsafe fn get(&self, peer: Peer, there: Buffer, to: &Buffer) {
        assert!(there.len() <= to.len());
        let native = to.contiguous().map(|start| Native::Get { to: start, len: there.len() });
        if !there.is_empty() && !self.try_offload(peer, &there, native) {
            self.give(peer, Order { there, result: to.clone(), ..Order::new(Verb::Get, [0; 2], self.key) });
        }
    }

    /// Combines all `operands` with the first values of `there`, each atomically. `result` gets all its old values.
    pub unsafe fn update(&self, peer: Peer, there: Buffer, update: Update, operands: &Buffer, result: Option<&Buffer>) {
        assert!(operands.len() <= there.len() && result.is_none_or(|result| there.len() <= result.len()));
        let (verb, there) = match result {
            Some(_) => (Verb::Fetch, there),
            None => (Verb::Update, there.truncated(operands.len())),
        };
        let native = || {
            let (kind, width) = (atomic_of(update)?, self.width_to_offload(&there, update.basic())?);
            let operand = match update.operation() {
                Operation::NoOp => 0,
                // SAFETY: the operands are one word.
                _ => unsafe { word(operands.contiguous().filter(|_| operands.len() == width)?, width) },
            };
            let result = result.map_or(Some(std::ptr::null_mut()), Buffer::contiguous)?;
            Some(Native::Atomic { kind, width, operand, result })
        };
        if !there.is_empty() && !self.try_offload(peer, &there, native()) {
            let (data, result, element) =
                (operands.clone(), result.cloned().unwrap_or_default(), update.basic().size());
            self.give(peer, Order { there, data, result, element, ..Order::new(verb, update.encode(), self.key) });
        }
    }

    /// On one element. `expected` and `new` are read before this returns.
    pub unsafe fn compare_and_swap(
        &self,
        peer: Peer,
        (address, basic): (usize, Basic),
        (expected, new): (*const u8, *const u8),
        result: *mut u8,
    ) {
        let (len, update) = (basic.size(), Update::new(Operation::Replace, basic).expect("all types can be replaced"));
        // SAFETY: each pointer holds one element, and the order keeps the copy that its data points to.
        unsafe {
            let there = Buffer::bytes(address as *mut u8, len);
            let native = self.width_to_offload(&there, basic).map(|width| {
                let kind = Atomic::CompareSwap { expected: word(expected, width) };
                Native::Atomic { kind, width, operand: word(new, width), result }
            });
            if !self.try_offload(peer, &there, native) {
                let mut _kept = [expected, new].map(|value| std::slice::from_raw_parts(value, len)).concat();
                let (data, result) = (Buffer::bytes(_kept.as_mut_ptr(), 2 * len), Buffer::bytes(result, len));
                self.give(
                    peer,
                    Order { there, data, result, _kept, ..Order::new(Verb::Swap, update.encode(), self.key) },
                );
            }
        }
    }

    /// Counts up at the [`Exposure`](super::Exposure) of `peer`, once the earlier orders to it are done there.
    pub fn signal(&self, peer: Peer, signal: u8) -> Result<(), Box<Failure>> {
        let ordered = self.complete_natives(peer);
        self.engine.state().give_order(peer, Order::new(Verb::Signal, [signal, 0], self.key));
        self.send_now(peer);
        ordered
    }

    /// Short orders otherwise wait for company until the next round of progress.
    pub fn send_now(&self, peer: Peer) {
        self.engine.state().push_remote(peer);
    }

    fn give(&self, peer: Peer, order: Order) {
        let is_answered = order.head.verb.is_answered();
        let number = self.engine.state().give_order(peer, order);
        self.outstanding.borrow_mut().entry(peer).or_default().note(number, is_answered);
        let queued = || self.engine.state().remote.link(peer).queue.len();
        if queued() >= MOST_QUEUED {
            // A loss empties the queue, and the next completion reports it.
            let has_room = || self.engine.is_lost(peer) || queued() < MOST_QUEUED / 2;
            let _ = self.engine.wait_on(|| Awaited::Outside("room for one-sided operations"), has_room);
        }
    }

    fn width_to_offload(&self, there: &Buffer, basic: Basic) -> Option<usize> {
        let width = Some(basic.size()).filter(|&width| self.offloads_atomics && matches!(width, 4 | 8))?;
        (there.len() == width && there.contiguous()?.addr().is_multiple_of(width)).then_some(width)
    }

    fn try_offload(&self, peer: Peer, there: &Buffer, native: Option<Native>) -> bool {
        let (Some(offload), Some(address), Some(native)) = (&self.offload, there.contiguous(), native) else {
            return false;
        };
        // SAFETY: whoever gives the order vouches for both sides.
        let Some(request) = (unsafe { offload.start(self.engine, peer, address as usize, native) }) else {
            return false;
        };
        self.outstanding.borrow_mut().entry(peer).or_default().note_native(self.engine, request, native);
        true
    }
}

unsafe fn word(at: *const u8, width: usize) -> u64 {
    // SAFETY: the caller vouches for a word of 4 or 8 bytes.
    unsafe { if width == 4 { at.cast::<u32>().read_unaligned().into() } else { at.cast::<u64>().read_unaligned() } }
}
