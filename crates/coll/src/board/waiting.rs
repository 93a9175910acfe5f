//! One call on a board: what a member waits for, and how that fails.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use tutti_engine::Failure;

use super::heading::SPOILED;
use super::{Posted, Round};

/// A rank has made another collective call than this one, or named another root. Travels in [`Failure::Task`].
#[derive(Debug, PartialEq, Eq)]
pub struct OtherCall {
    pub rank: i32,
}

/// While it lasts, members ring when they leave a round.
struct Impatience<'a>(&'a AtomicUsize);

impl Drop for Impatience<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Round<'_> {
    /// Posts, and waits for the post of `rank`, which must be of the same call.
    #[inline]
    pub(crate) async fn hear(&self, rank: usize) -> Option<Posted> {
        self.post();
        self.listen(rank).await.map(|()| self.posted(rank))
    }

    #[inline]
    pub(crate) async fn hear_all(&self) -> Option<()> {
        self.post();
        self.listen_to_all().await
    }

    /// Hears `rank`, whose note must begin with `word`.
    pub(crate) async fn hear_word(&self, rank: usize, word: usize) -> Option<()> {
        // SAFETY: the note is aligned, and its member has posted it and now leaves it alone.
        let theirs = unsafe { self.hear(rank).await?.note.cast::<usize>().read() };
        if theirs != word {
            self.fail_by_call(rank);
        }
        (theirs == word).then_some(())
    }

    /// Hears `rank`, and waits until its counter is at least `count`.
    #[inline]
    pub(crate) async fn reach(&self, rank: usize, flag: usize, count: u64) -> Option<Posted> {
        let posted = self.hear(rank).await?;
        let is_reached = || self.count(rank, flag) >= count;
        if !self.glance(is_reached) {
            self.wait(rank, || is_reached() || !self.agrees_with(rank)).await?;
        }
        // It may have failed and gone on to a later round.
        self.verify(rank).map(|()| posted)
    }

    /// Waits for the note of `rank`.
    #[inline(always)]
    pub(crate) async fn listen(&self, rank: usize) -> Option<()> {
        if !self.glance(|| self.agrees_with(rank)) {
            self.wait(rank, || self.post_of(rank).is_some()).await?;
            self.verify(rank)?;
        }
        Some(())
    }

    #[inline(always)]
    pub(super) async fn listen_to_all(&self) -> Option<()> {
        for rank in 0..self.size() {
            if rank != self.rank() {
                self.listen(rank).await?;
            }
        }
        self.settle();
        Some(())
    }

    /// Waits for the other member of a pair, and gives the first word of its data.
    #[inline(always)]
    pub(super) async fn listen_to_partner(&self) -> Option<u64> {
        let partner = self.rank() ^ 1;
        if !self.glance(|| self.partners_word().is_some()) {
            self.wait(partner, || self.post_of(partner).is_some()).await?;
        }
        let word = self.partners_word().or_else(|| self.disagree(partner).map(|()| 0))?;
        self.settle();
        Some(word)
    }

    /// Waits until all other members have left `round`.
    pub(super) async fn outlast(&self, round: u64) -> Option<()> {
        if round <= self.board.settled.get() {
            return Some(());
        }
        let mut settled = self.number - 1;
        for rank in self.board.others() {
            let has_left = || self.board.finished_by(rank) >= round;
            if !self.glance(has_left) {
                let impatience = Impatience(&self.board.common().impatient);
                impatience.0.fetch_add(1, SeqCst);
                self.wait(rank, has_left).await?;
            }
            settled = settled.min(self.board.finished_by(rank));
        }
        self.board.settled.set(settled);
        Some(())
    }

    /// A task does not spin, because the program may have work to do.
    #[inline(always)]
    fn glance(&self, mut holds: impl FnMut() -> bool) -> bool {
        if self.call.is_blocking() { self.call.engine().glance(holds) } else { holds() }
    }

    /// Waits until `holds`, which is up to `rank`.
    #[inline(always)]
    async fn wait(&self, rank: usize, holds: impl Fn() -> bool) -> Option<()> {
        let engine = self.call.engine();
        // A counter may seem to fall while its member moves on to the next round.
        let has_held = Cell::new(false);
        let holds = || has_held.get() || (holds() && !has_held.replace(true));
        let is_over = || holds() || (engine.has_losses() && self.deserter().is_some());
        if self.call.is_blocking() {
            self.block(rank, is_over);
        } else {
            engine.flag(self.call.peer(rank), self.call.envelope(rank), is_over).await;
        }
        if holds() { Some(()) } else { self.mourn() }
    }

    #[inline(never)]
    fn block(&self, rank: usize, is_over: impl Fn() -> bool) {
        if let Err(failure) = self.call.engine().wait_for_flag(self.call.peer(rank), self.call.envelope(rank), is_over)
        {
            self.call.fail(failure);
        }
    }

    /// A member that has ended without doing its part. Whoever is awaited may be waiting for that one.
    #[cold]
    fn deserter(&self) -> Option<usize> {
        let is_lost = |rank| self.call.engine().is_lost(self.call.peer(rank));
        self.board.others().find(|&rank| is_lost(rank) && self.board.finished_by(rank) < self.number)
    }

    #[cold]
    fn mourn(&self) -> Option<()> {
        let loss = self.deserter().map(|rank| self.call.engine().loss_of(self.call.peer(rank)));
        self.call.fail(Box::new(loss.unwrap_or(Failure::Abandoned)));
        None
    }

    #[inline(always)]
    fn verify(&self, rank: usize) -> Option<()> {
        if self.agrees_with(rank) { Some(()) } else { self.disagree(rank) }
    }

    #[cold]
    fn fail_by_call(&self, rank: usize) {
        self.call.fail(Box::new(Failure::Task(Box::new(OtherCall { rank: self.call.outer_rank_of(rank) }))));
    }

    /// Records the failure that a message from `rank` would have caused.
    #[cold]
    fn disagree(&self, rank: usize) -> Option<()> {
        let (stamp, len) = self.post_of(rank).unwrap_or((self.stamp, 0));
        if self.deserter().is_some() {
            return self.mourn();
        } else if stamp & !SPOILED != self.stamp {
            self.fail_by_call(rank);
        } else {
            self.call.fail_by_length(rank, if len as usize == self.len { 0 } else { len as usize }, self.len);
        }
        None
    }
}
