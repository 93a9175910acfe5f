//! Fills a stage with data that another member only reads.

use std::cell::RefCell;

use tutti_datatype::Buffer;
use tutti_transport::shm::{Copier, SMALLEST_BULK};

use super::Round;

const LINE_BYTES: usize = 64;

impl Round<'_> {
    /// As `Buffer::pack`. For a single reader it bypasses the cache while that is faster, as messages do.
    ///
    /// # Safety
    /// As for `Buffer::pack`.
    pub(crate) unsafe fn pack_one_way(&self, buffer: &Buffer, offset: usize, to: *mut u8, len: usize) {
        let suits = len >= SMALLEST_BULK && self.size() == 2 && to.addr().is_multiple_of(LINE_BYTES);
        if let Some(from) = buffer.contiguous().filter(|_| suits) {
            let kept = self.kept(RefCell::<Copier>::default);
            let mut copier = kept.borrow_mut();
            if !copier.take_plain_turn(len) {
                // SAFETY: the caller's promise, and `to` starts a line.
                return unsafe { copier.copy(from.add(offset), to, len) };
            }
        }
        // SAFETY: the caller's promise.
        unsafe { buffer.pack(offset, to, len) }
    }
}
