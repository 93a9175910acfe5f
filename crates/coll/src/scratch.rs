//! Temporary memory: inline when small, otherwise from a bounded pool whose pages stay mapped between calls.

use std::cell::{RefCell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ops::Range;

use tutti_datatype::Buffer;

/// Every scratch address is a multiple of this, which suits all of MPI's basic types.
pub(crate) const ALIGNMENT: usize = 16;
const INLINE_BYTES: usize = 128;
/// The most memory that a runtime keeps between calls.
const POOL_BYTES: usize = 8 << 20;
const POOL_BLOCKS: usize = 16;

#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "only gives the size")] [u8; 64]);

/// Uninitialised memory: only the capacity is used.
type Block = Vec<CacheLine>;

/// Blocks that earlier calls have finished with, oldest first.
#[derive(Default)]
pub(crate) struct Pool(RefCell<Vec<Block>>);

/// Uninitialised bytes. It must not move once its address is taken, which holds for a local of an `async fn`.
pub(crate) struct Scratch<'a> {
    inline: UnsafeCell<MaybeUninit<[u128; INLINE_BYTES / 16]>>,
    block: Option<(Block, &'a Pool)>,
    len: usize,
}

impl<'a> Scratch<'a> {
    #[inline(always)]
    pub fn new(pool: &'a Pool, len: usize) -> Self {
        let block = (len > INLINE_BYTES).then(|| (pool.take(len), pool));
        Self { inline: UnsafeCell::new(MaybeUninit::uninit()), block, len }
    }

    #[inline]
    pub fn address(&self) -> *mut u8 {
        match &self.block {
            Some((block, _)) => block.as_ptr().cast_mut().cast(),
            None => self.inline.get().cast(),
        }
    }

    /// A buffer over some of the bytes. Transfers that use it must complete before `self` is dropped.
    #[inline]
    pub fn part(&self, range: Range<usize>) -> Buffer {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range lies within this scratch, and algorithms complete their transfers before they return.
        unsafe { Buffer::bytes(self.address().add(range.start), range.len()) }
    }

    #[inline]
    pub fn whole(&self) -> Buffer {
        self.part(0..self.len)
    }
}

impl Drop for Scratch<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some((block, pool)) = self.block.take() {
            pool.give_back(block);
        }
    }
}

impl Pool {
    #[inline(never)]
    fn take(&self, len: usize) -> Block {
        let mut blocks = self.0.borrow_mut();
        // The block used last is the most likely to be in the cache.
        match blocks.iter().rposition(|block| bytes(block) >= len) {
            Some(index) => blocks.remove(index),
            None => {
                let len = if len <= POOL_BYTES { len.next_power_of_two() } else { len };
                Block::with_capacity(len.div_ceil(size_of::<CacheLine>()))
            }
        }
    }

    #[inline(never)]
    fn give_back(&self, block: Block) {
        if bytes(&block) > POOL_BYTES {
            return;
        }
        let mut blocks = self.0.borrow_mut();
        blocks.push(block);
        while blocks.len() > POOL_BLOCKS || blocks.iter().map(bytes).sum::<usize>() > POOL_BYTES {
            blocks.remove(0);
        }
    }
}

fn bytes(block: &Block) -> usize {
    block.capacity() * size_of::<CacheLine>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_scratch_is_reused() {
        let pool = Pool::default();
        let first = Scratch::new(&pool, 100_000).address();
        assert_eq!(Scratch::new(&pool, 70_000).address(), first);
    }

    #[test]
    fn the_pool_stays_bounded() {
        let pool = Pool::default();
        drop((0..40).map(|shift| Scratch::new(&pool, 1024 << (shift % 16))).collect::<Vec<_>>());
        let blocks = pool.0.borrow();
        assert!(blocks.len() <= POOL_BLOCKS && blocks.iter().map(bytes).sum::<usize>() <= POOL_BYTES);
    }
}
