//! The [`Shortcut`] for `acoll`'s short blocks, where they are plain bytes back to back. Its posts are `acoll`'s own.

use super::layout::NOTE_BYTES;
use super::shortcut::copy;
use super::slot::Slot;
use super::{Heading, Kind, Shortcut};

impl Shortcut<'_> {
    /// # Safety
    /// `send` must hold `len` bytes, and `receive` as many for each rank.
    #[inline(always)]
    pub unsafe fn allgather(self, send: *const u8, receive: *mut u8, len: usize) -> Option<()> {
        let slot = self.enter(Heading { kind: Kind::Allgather, root: 0, len: len * self.size() })?;
        // SAFETY: the caller vouches for both, and each post of this call holds a block.
        unsafe {
            self.offer(slot, len, |room| copy(send, room, len))?;
            copy_own(send, receive.add(slot.rank() * len), len);
            self.take_all(slot, len, |_| 0, receive, len)
        }
    }

    /// # Safety
    /// `send` and `receive`, which may be equal, must hold `len` bytes for each rank.
    #[inline(always)]
    pub unsafe fn alltoall(self, send: *const u8, receive: *mut u8, len: usize) -> Option<()> {
        let slot = self.enter(Heading { kind: Kind::Alltoall, root: 0, len })?;
        let own = slot.rank() * len;
        // SAFETY: the caller vouches for both, and each post of this call holds a block for each other rank.
        unsafe {
            self.offer_each(slot, send, len)?;
            copy_own(send.add(own), receive.add(own), len);
            self.take_all(
                slot,
                len * (slot.size() - 1),
                |source| slot.index_of(source, slot.rank()) * len,
                receive,
                len,
            )
        }
    }

    /// # Safety
    /// `own` must hold `len` bytes, and at the root `all` as many for each rank.
    #[inline(always)]
    pub unsafe fn gather(self, own: *const u8, all: *mut u8, len: usize, root: usize) -> Option<()> {
        let slot = self.enter(Heading { kind: Kind::Gather, root, len })?;
        // SAFETY: the caller vouches for both, and the others' posts hold a block each.
        unsafe {
            if slot.rank() != root {
                self.offer(slot, len, |room| copy(own, room, len))?;
                return self.close(slot);
            }
            self.offer(slot, 0, |_| {})?;
            copy_own(own, all.add(root * len), len);
            self.take_all(slot, len, |_| 0, all, len)
        }
    }

    /// # Safety
    /// As for [`Self::gather`].
    #[inline(always)]
    pub unsafe fn scatter(self, all: *const u8, own: *mut u8, len: usize, root: usize) -> Option<()> {
        let slot = self.enter(Heading { kind: Kind::Scatter, root, len })?;
        // SAFETY: the caller vouches for both, and the root's post holds a block for each other rank.
        unsafe {
            if slot.rank() == root {
                self.offer_each(slot, all, len)?;
                copy_own(all.add(root * len), own, len);
            } else {
                self.offer(slot, 0, |_| {})?;
                if len > 0 {
                    self.hear(slot, root)?;
                    let room = slot.room_of(root, len * (slot.size() - 1));
                    copy(room.add(slot.index_of(root, slot.rank()) * len), own, len);
                }
            }
        }
        self.close(slot)
    }

    /// Has `fill` write `total` bytes and posts them, unless an earlier attempt has.
    #[inline(always)]
    pub(super) fn offer(&self, slot: Slot<'_>, total: usize, fill: impl FnOnce(*mut u8)) -> Option<()> {
        let board = slot.board;
        if board.early.get().is_none() {
            let (start, room) = if total <= NOTE_BYTES { (0, slot.note()) } else { board.claim_at_once(total)? };
            fill(room);
            board.early.set(Some(slot.write_note(start, 0)));
            slot.ring();
            if total > NOTE_BYTES {
                board.prepare_next_claim(total);
            }
        }
        Some(())
    }

    #[inline(always)]
    unsafe fn offer_each(&self, slot: Slot<'_>, blocks: *const u8, len: usize) -> Option<()> {
        let (lower, higher) = (slot.rank() * len, (slot.size() - slot.rank() - 1) * len);
        // SAFETY: the caller vouches for `blocks`, and there is room for all but this rank's.
        self.offer(slot, lower + higher, |room| unsafe {
            copy(blocks.add(lower + len), room, higher);
            copy(blocks, room.add(higher), lower);
        })
    }

    /// Each other rank offers `total` bytes, among which this rank's are at `offset`.
    #[inline(always)]
    unsafe fn take_all(
        &self,
        slot: Slot<'_>,
        total: usize,
        offset: impl Fn(usize) -> usize,
        blocks: *mut u8,
        len: usize,
    ) -> Option<()> {
        if len > 0 {
            self.hear_all(slot)?;
            for source in (0..slot.size()).filter(|&source| source != slot.rank()) {
                // SAFETY: the caller vouches for `blocks` and for what the posts hold.
                unsafe { copy(slot.room_of(source, total).add(offset(source)), blocks.add(source * len), len) };
            }
        }
        self.close(slot)
    }

    #[inline(always)]
    pub(super) fn close(&self, slot: Slot<'_>) -> Option<()> {
        slot.board.early.set(None);
        self.finish(slot)
    }
}

/// In place, the two are one.
#[inline(always)]
unsafe fn copy_own(from: *const u8, to: *mut u8, len: usize) {
    if from != to {
        // SAFETY: the caller vouches for `len` bytes at both.
        unsafe { copy(from, to, len) };
    }
}
