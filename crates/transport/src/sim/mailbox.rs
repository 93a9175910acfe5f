//! A rank's end of the simulation. One thread at a time may write notices or read letters; any may do the rest.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use tutti_sys::futex;
use tutti_sys::memory::Mapping;

use super::hall::Hall;
use super::slot::{Costs, Slot, State};
use super::tube::{TUBE_BYTES, Tube};
use super::wire::{Letter, Notice};

const NAP_WHILE_FULL: Duration = Duration::from_micros(20);

pub struct Mailbox {
    hall: Hall,
    tubes: Mapping,
    rank: u32,
}

/// Letters that stay readable until the rank blocks again.
pub struct Inbox<'a>(Tube<'a>, usize);

impl Inbox<'_> {
    pub fn read(self, mut take: impl FnMut(Letter, &[u8])) {
        let is_sound = self.0.read(0, self.1, |_, letter, payload| take(letter, payload));
        assert!(is_sound, "the program has overwritten the simulator's memory");
    }
}

impl Mailbox {
    pub fn attach(fd: BorrowedFd<'_>, rank: u32) -> io::Result<Self> {
        let (hall, tubes) = Hall::open(fd, rank)?;
        hall.slot(rank).pid.store(std::process::id(), SeqCst);
        Ok(Self { hall, tubes, rank })
    }

    pub fn hall(&self) -> &Hall {
        &self.hall
    }

    pub fn slot(&self) -> &Slot {
        self.hall.slot(self.rank)
    }

    pub fn costs(&self) -> &Costs {
        &self.slot().costs
    }

    /// The overhead of the given kind, as numbered in [`Costs::overheads`].
    pub fn overhead(&self, kind: usize, payload: usize) -> f64 {
        let [start, end] = self.costs().overheads[kind];
        let (pieces, payload) = (&self.hall.pieces()[start as usize..end as usize], payload as f64);
        let piece = pieces.iter().rfind(|&&[above, ..]| above < payload).or(pieces.first());
        piece.map_or(0.0, |[_, seconds, per_byte]| seconds + per_byte * payload)
    }

    /// The rank's time. It never lags behind the scheduler's.
    pub fn time(&self) -> f64 {
        self.slot().time().max(self.hall.now())
    }

    /// Adds to the rank's time, and gives what that was before.
    pub fn advance(&self, seconds: f64) -> f64 {
        let now = self.hall.now();
        let later = |bits| Some((f64::from_bits(bits).max(now) + seconds).to_bits());
        f64::from_bits(self.slot().clock.fetch_update(Relaxed, Relaxed, later).unwrap_or_default()).max(now)
    }

    /// Adds time that has already been spent. The scheduler's may have passed meanwhile, if the rank was absent.
    pub fn charge(&self, seconds: f64) {
        let later = |bits| Some((f64::from_bits(bits) + seconds).to_bits());
        let _ = self.slot().clock.fetch_update(Relaxed, Relaxed, later);
    }

    fn tube(&self, which: usize) -> Tube<'_> {
        Tube { marks: &self.slot().outbox_marks, start: self.tubes.as_ptr().wrapping_add(which * TUBE_BYTES) }
    }

    /// `fill` writes `len` bytes, which is at most one payload. If the tube is full, this waits for the scheduler to
    /// empty it, in real time only.
    pub fn write(&self, time: f64, notice: Notice, len: usize, mut fill: impl FnMut(*mut u8)) {
        while !self.tube(0).push(time, notice, len, &mut fill) {
            self.hall.call(self.rank, true);
            futex::wait(&Default::default(), 0, NAP_WHILE_FULL);
        }
        if self.slot().is_absent.load(SeqCst) != 0 || matches!(notice, Notice::Resume) {
            self.hall.call(self.rank, true);
        }
    }

    /// Hands over to the scheduler, and gives the word to [`Mailbox::nap`] on. The inbox must have been read.
    pub fn block(&self, awaited: u64) -> u32 {
        let slot = self.slot();
        let ticket = State::Blocked.set_in(slot.state.load(Relaxed).wrapping_add(4));
        slot.state.store(ticket, SeqCst);
        self.write(self.time(), Notice::Block { ticket, awaited }, 0, |_| {});
        self.hall.call(self.rank, false);
        ticket
    }

    /// Sleeps while the state is `state` and the rank has not blocked again. Gives the state for that ticket.
    pub fn nap(&self, ticket: u32, state: State, longest: Duration) -> State {
        futex::wait(&self.slot().state, state.set_in(ticket), longest);
        self.state_since(ticket)
    }

    pub fn state_since(&self, ticket: u32) -> State {
        let word = self.slot().state.load(SeqCst);
        if State::Running.set_in(word) == State::Running.set_in(ticket) { State::of(word) } else { State::Running }
    }

    /// Ends the sleep of a rank, which may be this one, without the scheduler.
    pub fn interrupt(&self, rank: u32) {
        let slot = self.hall.slot(rank);
        slot.rouse(slot.state.load(SeqCst), State::Running);
    }

    /// The letters that have come, if any. No more come until the rank blocks again.
    pub fn collect(&self) -> Option<Inbox<'_>> {
        let slot = self.slot();
        (State::of(slot.state.load(SeqCst)) == State::Served).then(|| {
            slot.state.fetch_and(!3, SeqCst);
            Inbox(self.tube(1), slot.inbox_len.load(Relaxed) as usize)
        })
    }
}
