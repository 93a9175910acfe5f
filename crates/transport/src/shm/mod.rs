//! Packets through shared memory.
//!
//! Every rank has one queue that anybody may write to, and a few dedicated ones for busy senders.

mod cells;
mod commons;
mod consumer;
mod copier;
mod direct;
mod doorbell;
mod inlet;
mod producer;
mod queue;
mod seating;
mod segment;
mod sync;
mod tenancy;

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{compiler_fence, fence};

use tutti_sys::membarrier;

use self::cells::CellJudge;
pub use self::commons::{Bells, Commons};
use self::consumer::Consumer;
pub use self::copier::{Copier, SMALLEST_BULK};
pub use self::doorbell::Nap;
pub use self::inlet::Inlet;
use self::producer::Producer;
use self::seating::Seating;
use self::segment::{Desk, Segment};
use self::tenancy::Tenancy;
use crate::{Header, INLINE_PAYLOAD, MAX_PAYLOAD};

/// One rank's end of the transport.
pub struct Shm {
    rank: u32,
    seat: u32,
    outlets: Seating<Outlet>,
    /// The shared queue, then the dedicated ones in use.
    inlets: Vec<Consumer>,
    segment: Segment,
    /// Where scattered data is packed before it is copied past the cache.
    stage: Vec<u8>,
    /// A word in private memory. A peer that reads it knows that it is looking into the right process.
    _signature: Box<u64>,
}

/// Rings one rank's doorbell, from any thread.
#[derive(Clone)]
pub struct Bellpull {
    segment: Segment,
    seat: u32,
}

impl Bellpull {
    pub fn ring(&self) {
        waker_fence(&self.segment);
        self.segment.desk(self.seat).doorbell.ring();
    }
}

struct Outlet {
    producer: Producer,
    desk: *const Desk,
    seat: u32,
    tenancy: Tenancy,
    copier: Copier,
    cell_judge: CellJudge,
    /// Which inlet this peer has moved to, or 0.
    inlet: u32,
    /// Whether this peer's memory can be reached directly, once that has been tried.
    is_reachable: Option<bool>,
}

impl Outlet {
    #[inline(always)]
    fn takes_cell(&mut self) -> bool {
        self.producer.holds_a_cell() && self.cell_judge.admits()
    }

    #[inline(always)]
    fn desk(&self) -> &Desk {
        // SAFETY: the desk is in a segment that the `Shm` keeps mapped for as long as its outlets.
        unsafe { &*self.desk }
    }
}

impl Shm {
    /// Joins the node's segment, once per rank. `ranks` are the node's, in ascending order. They must agree on whether
    /// they outnumber the cores.
    pub fn attach(
        fd: BorrowedFd<'_>,
        rank: u32,
        ranks: impl ExactSizeIterator<Item = u32> + Clone,
        is_crowded: bool,
    ) -> io::Result<Self> {
        let segment = Segment::map(fd, ranks.len() as u32, is_crowded)?;
        let seat = ranks.clone().take_while(|&other| other != rank).count() as u32;
        if segment.desk(seat).pid.compare_exchange(0, std::process::id(), SeqCst, SeqCst).is_err() {
            let cause = format!("another process has already been rank {rank} of this job");
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, cause));
        }
        // In a crowd it is sleeping, not sending, that must be cheap.
        if is_crowded || !membarrier::accept_process_fences() {
            segment.common().wakers_fence.store(true, SeqCst);
        }
        let outlet = |seat| Outlet {
            // SAFETY: `self` keeps the segment mapped.
            producer: unsafe { Producer::new(segment.queue(seat, 0), false) },
            desk: segment.desk(seat),
            seat,
            tenancy: Tenancy::Counting { packets: 0 },
            copier: Copier::default(),
            cell_judge: CellJudge::default(),
            inlet: 0,
            is_reachable: None,
        };
        let outlets = Seating::new(ranks, outlet);
        // SAFETY: `self` keeps the segment mapped, and setting the pid above made this the rank's only process.
        let inlets = vec![unsafe { Consumer::new(segment.queue(seat, 0)) }];
        let signature = Box::new(direct::signature_of(rank, std::process::id()));
        segment.desk(seat).signature_address.store(&raw const *signature as usize, Relaxed);
        Ok(Self { rank, seat, outlets, inlets, segment, stage: Vec::with_capacity(MAX_PAYLOAD), _signature: signature })
    }

    /// Sends a packet whose `len` bytes of payload `fill` writes. Returns false if the peer's queue is full.
    #[inline(always)]
    pub fn try_send(&mut self, to: u32, header: Header, len: usize, fill: impl FnOnce(*mut u8)) -> bool {
        let to_cell = len > INLINE_PAYLOAD && self.outlets[to].takes_cell();
        self.push(to, header, len, to_cell, fill)
    }

    /// The same for at most `INLINE_PAYLOAD` bytes. It also refuses until the peer has a queue for this rank alone.
    #[inline(always)]
    pub fn try_send_short(&mut self, to: u32, header: Header, len: usize, fill: impl FnOnce(*mut u8)) -> bool {
        let Some(outlet) = self.outlets.in_run(to) else { return false };
        if len > INLINE_PAYLOAD
            || !outlet.producer.is_alone()
            || !outlet.producer.push(self.rank.into(), header, len, false, fill)
        {
            return false;
        }
        waker_fence(&self.segment);
        outlet.desk().doorbell.ring();
        true
    }

    #[inline(always)]
    fn push(&mut self, to: u32, header: Header, len: usize, to_cell: bool, fill: impl FnOnce(*mut u8)) -> bool {
        let mut outlet = &mut self.outlets[to];
        if !outlet.producer.is_alone() {
            self.consider_moving(to);
            outlet = &mut self.outlets[to];
        }
        if !outlet.producer.push(self.rank.into(), header, len, to_cell, fill) {
            return false;
        }
        waker_fence(&self.segment);
        outlet.desk().doorbell.ring();
        true
    }

    /// The same for a payload of `SMALLEST_BULK` bytes or more. `whole` is where it lies in one piece, if it does.
    ///
    /// # Safety
    /// `whole` must be readable for `len` bytes, which is at most `MAX_PAYLOAD`.
    pub unsafe fn try_send_bulk(
        &mut self,
        to: u32,
        header: Header,
        len: usize,
        whole: Option<*const u8>,
        fill: impl FnOnce(*mut u8),
    ) -> bool {
        if self.outlets[to].takes_cell() {
            let mut judge = std::mem::take(&mut self.outlets[to].cell_judge);
            let is_sent = self.push(to, header, len, true, |cell| {
                // SAFETY: it has room for the payload.
                unsafe { judge.inspect(cell, len) };
                fill(cell);
            });
            self.outlets[to].cell_judge = judge;
            return is_sent;
        }
        let (mut copier, stage) = (std::mem::take(&mut self.outlets[to].copier), self.stage.as_mut_ptr());
        let is_sent = self.push(to, header, len, false, |room| {
            if copier.take_plain_turn(len) {
                return fill(room);
            }
            let packed = whole.unwrap_or_else(|| {
                fill(stage);
                stage
            });
            // SAFETY: `packed` and `room` hold `len` bytes, and a payload in the ring starts a line.
            unsafe { copier.copy(packed, room, len) };
        });
        self.outlets[to].copier = copier;
        is_sent
    }

    #[inline(always)]
    pub fn has_rank(&self, rank: u32) -> bool {
        self.outlets.has(rank)
    }

    /// Arms this rank's doorbell for new packets, and for room at the peers in `stalled_on`.
    /// The caller then looks for work once more before it takes the nap.
    ///
    /// # Safety
    /// The nap must not outlive `self`. It borrows nothing, so that other threads can use `self` meanwhile.
    pub unsafe fn prepare_to_sleep<'a>(&self, stalled_on: impl Iterator<Item = u32> + Clone) -> Nap<'a> {
        // SAFETY: the caller's promise.
        let desk: &'a Desk = unsafe { &*self.outlets[self.rank].desk };
        let nap = desk.doorbell.arm();
        desk.awaits_room.store(stalled_on.clone().next().is_some(), Relaxed);
        stalled_on.for_each(|peer| self.outlets[peer].producer.mark_stalled());
        let wakers_fence = &self.segment.common().wakers_fence;
        if wakers_fence.load(Relaxed) || !membarrier::fence_processes() {
            if !wakers_fence.load(Relaxed) {
                wakers_fence.store(true, Relaxed);
            }
            fence(SeqCst);
        }
        nap
    }

    /// Wakes `peer`, which may be this rank, after a change to memory that it watches.
    #[inline]
    pub fn wake(&self, peer: u32) {
        waker_fence(&self.segment);
        self.outlets[peer].desk().doorbell.ring();
    }

    pub fn bellpull(&self, peer: u32) -> Bellpull {
        Bellpull { segment: self.segment.clone(), seat: self.outlets[peer].seat }
    }

    /// The same words for all ranks of the node: those of the first to propose any.
    pub fn agree_on(&self, proposal: [u64; 2]) -> [u64; 2] {
        std::array::from_fn(|word| {
            let ours = proposal[word].max(1);
            self.segment.common().agreed[word].compare_exchange(0, ours, Relaxed, Relaxed).err().unwrap_or(ours)
        })
    }

    pub fn show_port(&self, port: u16) {
        self.segment.desk(self.seat).port.store(port, Relaxed);
    }

    /// What `peer` has shown, or 0.
    pub fn port_of(&self, peer: u32) -> u16 {
        self.outlets[peer].desk().port.load(Relaxed)
    }

    /// Asks senders to keep larger payloads until a receive wants them.
    pub fn set_congested(&self, is_congested: bool) {
        self.segment.desk(self.seat).is_congested.store(is_congested, Relaxed);
    }

    #[inline(always)]
    pub fn is_congested(&self, peer: u32) -> bool {
        self.outlets[peer].desk().is_congested.load(Relaxed)
    }
}

/// Orders a publication before the look at a sleeper's flag. Usually the sleeper's `membarrier` does that for us.
#[inline(always)]
fn waker_fence(segment: &Segment) {
    if segment.common().wakers_fence.load(Relaxed) { fence(SeqCst) } else { compiler_fence(SeqCst) }
}

#[cfg(test)]
mod tests;
