//! A lock that costs a few plain loads and stores for as long as only one thread uses it.
//!
//! The first thread to lock becomes the favourite. It announces itself in `favourite_inside` and then checks that it
//! is still the favourite, with no fence in between: a second thread pays for that fence, once, with `membarrier`,
//! when it takes the favour away for good. From then on this is an ordinary futex lock.

use std::hint;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, compiler_fence};
use std::time::{Duration, Instant};

use crate::{futex, membarrier};

const NOBODY_YET: usize = 0;
const NOBODY_EVER: usize = 1;
const ON_LOAN: usize = 2;

const FREE: u32 = 0;
const HELD: u32 = 1;
const HELD_WITH_SLEEPERS: u32 = 2;

const SPINS_BEFORE_SLEEP: u32 = 200;

#[derive(Debug, Default)]
pub struct BiasedLock {
    favourite: AtomicUsize,
    /// Written by the favourite alone.
    favourite_inside: AtomicBool,
    /// Whether the holder came in through `word`. Written by the holder alone.
    holder_took_word: AtomicBool,
    word: AtomicU32,
    queued: AtomicU32,
}

/// Holds the lock until it is dropped.
#[must_use]
pub struct Guard<'a>(&'a BiasedLock);

impl Drop for Guard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.release();
    }
}

/// The same for the favourite, which must not give the lock up meanwhile.
#[must_use]
pub struct FavouriteGuard<'a>(&'a BiasedLock);

impl Drop for FavouriteGuard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.favourite_inside.store(false, Release);
    }
}

impl BiasedLock {
    pub const fn new() -> Self {
        Self {
            favourite: AtomicUsize::new(NOBODY_YET),
            favourite_inside: AtomicBool::new(false),
            holder_took_word: AtomicBool::new(false),
            word: AtomicU32::new(FREE),
            queued: AtomicU32::new(0),
        }
    }

    /// Not reentrant.
    #[inline(always)]
    pub fn lock(&self) -> Guard<'_> {
        self.acquire();
        Guard(self)
    }

    /// Never waits.
    #[inline(always)]
    pub fn lock_as_favourite(&self) -> Option<FavouriteGuard<'_>> {
        self.enter_as_favourite(this_thread()).then(|| FavouriteGuard(self))
    }

    /// For a caller that may have interrupted the holder, as a signal handler does. Gives up after `patience`.
    #[cold]
    pub fn lock_within(&self, patience: Duration) -> Option<Guard<'_>> {
        let me = this_thread();
        if self.favourite.load(Relaxed) == me {
            let is_held = self.favourite_inside.load(Relaxed) || self.holder_took_word.load(Relaxed);
            return (!is_held).then(|| self.lock());
        }
        let deadline = Instant::now() + patience;
        let has_won = self.word.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
            || self.queue_for_word(|| Instant::now() < deadline);
        // A failed loan may have hidden that this thread is the favourite, and is inside.
        if has_won && self.favourite.load(Relaxed) == me && self.favourite_inside.load(Relaxed) {
            self.release_word();
            return None;
        }
        has_won.then(|| {
            self.settle_favour(me);
            Guard(self)
        })
    }

    /// Runs `work` under the lock if that is free, and leaves the favour where it is. `work` must not give the lock up.
    pub fn lend<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        if self.favourite_inside.load(Relaxed) || self.word.compare_exchange(FREE, HELD, Acquire, Relaxed).is_err() {
            return None;
        }
        let favourite = self.favourite.load(Relaxed);
        if favourite > NOBODY_EVER {
            self.favourite.store(ON_LOAN, SeqCst);
            fence_favourite();
        }
        let result = (!self.favourite_inside.load(Acquire)).then(work);
        self.favourite.store(favourite, Release);
        self.free_word();
        result
    }

    /// Runs `work` without the lock, and takes it again afterwards, also when `work` unwinds.
    ///
    /// # Safety
    /// This thread holds the lock, and `work` touches nothing that the lock protects without locking again.
    #[inline]
    pub unsafe fn unlocked<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Retake<'a>(&'a BiasedLock);
        impl Drop for Retake<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.acquire();
            }
        }
        self.release();
        let _retake = Retake(self);
        work()
    }

    /// Whether more than one thread has come for the lock, so that its holder must not dawdle.
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.favourite.load(Relaxed) == NOBODY_EVER
    }

    /// Whether another thread is trying to get in right now.
    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.queued.load(Relaxed) != 0
    }

    #[inline(always)]
    fn acquire(&self) {
        let me = this_thread();
        if !self.enter_as_favourite(me) {
            self.acquire_word(me);
        }
    }

    #[inline(always)]
    fn enter_as_favourite(&self, me: usize) -> bool {
        if self.favourite.load(Relaxed) == me {
            self.favourite_inside.store(true, Relaxed);
            compiler_fence(SeqCst);
            if self.favourite.load(Acquire) == me {
                return true;
            }
            self.favourite_inside.store(false, Release);
        }
        false
    }

    #[inline(always)]
    fn release(&self) {
        if self.holder_took_word.load(Relaxed) {
            self.release_word();
        } else {
            self.favourite_inside.store(false, Release);
        }
    }

    #[cold]
    fn acquire_word(&self, me: usize) {
        if self.word.compare_exchange(FREE, HELD, Acquire, Relaxed).is_err() {
            self.queue_for_word(|| true);
        }
        self.settle_favour(me);
    }

    /// For a thread that has just won the word.
    fn settle_favour(&self, me: usize) {
        match self.favourite.load(Relaxed) {
            NOBODY_EVER => {}
            NOBODY_YET => self.favourite.store(if membarrier::can_fence_threads() { me } else { NOBODY_EVER }, Relaxed),
            favourite if favourite == me => {}
            _ => self.end_favour(),
        }
        self.holder_took_word.store(true, Relaxed);
    }

    fn queue_for_word(&self, is_patient: impl Fn() -> bool) -> bool {
        self.queued.fetch_add(1, Relaxed);
        let mut won = (0..SPINS_BEFORE_SLEEP).any(|_| {
            hint::spin_loop();
            self.word.load(Relaxed) == FREE && self.word.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
        });
        while !won {
            won = self.word.swap(HELD_WITH_SLEEPERS, Acquire) == FREE;
            if won || !is_patient() {
                break;
            }
            futex::wait(&self.word, HELD_WITH_SLEEPERS, Duration::from_secs(1));
        }
        self.queued.fetch_sub(1, Relaxed);
        won
    }

    fn end_favour(&self) {
        self.favourite.store(NOBODY_EVER, SeqCst);
        fence_favourite();
        while self.favourite_inside.load(Acquire) {
            std::thread::yield_now();
        }
    }

    #[cold]
    fn release_word(&self) {
        self.holder_took_word.store(false, Relaxed);
        self.free_word();
    }

    fn free_word(&self) {
        if self.word.swap(FREE, Release) == HELD_WITH_SLEEPERS {
            futex::wake_one(&self.word);
        }
    }
}

fn fence_favourite() {
    if !membarrier::fence_threads() {
        // A filter installed after start-up forbids the call. No store stays in a core's buffer this long.
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The thread pointer: unlike a thread-local variable in a shared library, reading it needs no call.
#[inline(always)]
pub fn this_thread() -> usize {
    let pointer: usize;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the ABI keeps the thread control block's own address in its first word.
    unsafe {
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(nostack, preserves_flags, pure, nomem));
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        // SAFETY: the call has no preconditions.
        pointer = unsafe { libc::pthread_self() } as usize;
    }
    pointer
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_exclude_each_other_while_the_favour_ends() {
        const THREADS: usize = 3;
        const TURNS: usize = 2000;
        for _ in 0..20 {
            let (lock, count) = (BiasedLock::new(), AtomicUsize::new(0));
            std::thread::scope(|scope| {
                for _ in 0..THREADS {
                    scope.spawn(|| {
                        for _ in 0..TURNS {
                            let _held = lock.lock();
                            let seen = count.load(Relaxed);
                            hint::spin_loop();
                            count.store(seen + 1, Relaxed);
                        }
                    });
                }
            });
            assert_eq!(count.into_inner(), THREADS * TURNS);
        }
    }

    #[test]
    fn a_loan_excludes_the_favourite_and_leaves_it_the_favour() {
        const LOANS: usize = 500;
        let (lock, count, mut turns) = (BiasedLock::new(), AtomicUsize::new(0), 0);
        let count_up = || count.store(hint::black_box(count.load(Relaxed)) + 1, Relaxed);
        drop(lock.lock());
        let was_shared = lock.is_shared();
        std::thread::scope(|scope| {
            let borrower = scope.spawn(|| std::iter::repeat_with(|| lock.lend(count_up)).flatten().take(LOANS).count());
            while !borrower.is_finished() {
                let held = lock.lock();
                count_up();
                turns += 1;
                drop(held);
                std::thread::yield_now();
            }
        });
        assert_eq!((count.into_inner(), lock.is_shared()), (turns + LOANS, was_shared));
    }

    #[test]
    fn another_thread_gets_in_while_the_holder_is_unlocked() {
        let lock = BiasedLock::new();
        drop(lock.lock());
        let _held = lock.lock();
        // SAFETY: the lock is held, and protects nothing.
        unsafe { lock.unlocked(|| std::thread::scope(|scope| drop(scope.spawn(|| drop(lock.lock()))))) };
        assert!(lock.is_shared());
    }

    #[test]
    fn a_holder_that_asks_again_is_refused_with_or_without_the_favour() {
        let lock = BiasedLock::new();
        for round in 0..3 {
            let held = lock.lock();
            assert!(lock.lock_within(Duration::ZERO).is_none());
            drop(held);
            assert!(lock.lock_within(Duration::ZERO).is_some());
            if round == 1 {
                std::thread::scope(|scope| _ = scope.spawn(|| drop(lock.lock())));
            }
        }
    }
}
