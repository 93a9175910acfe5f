//! Progress, and the one loop in which every blocking call ends.

use std::hint;
use std::time::Duration;

use tutti_sys::clock;
use tutti_transport::shm::Nap;

use crate::requests::Stage;
use crate::{Awaited, Engine, Failure, Outcome, Request};

/// A launcher cannot ring a doorbell, so a sleeper looks this often for peers that have ended.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

const LONG_YIELD_SECONDS: f64 = 1e-3;
/// How many short yields make up for a long one.
const LONG_YIELD_WEIGHT: u32 = 16;
const SECONDS_WITHOUT_YIELDS: f64 = 0.05;

const SPINS_PER_CLOCK_READ: u32 = 64;
const FAILED_POLLS_PER_LOSS_CHECK: u32 = 1 << 14;

/// How long a wait has had nothing to do.
#[derive(Default)]
struct Idleness {
    spins: u32,
    sleep_at: Option<f64>,
    is_tired: bool,
}

impl Engine {
    /// Does what can be done without waiting.
    #[inline]
    pub fn progress(&self) {
        if self.is_simulated() {
            self.progress_simulated();
        }
        self.step();
    }

    /// Returns whether there was anything to do.
    #[inline(always)]
    pub(crate) fn step(&self) -> bool {
        let mut state = self.state();
        let mut has_worked = state.poll_inlets();
        if !state.outbox.stalled.is_empty() {
            has_worked |= state.flush();
        }
        let has_tasks = !state.ready.is_empty() || !state.watching.is_empty();
        drop(state);
        if has_tasks {
            has_worked |= self.run_tasks();
        }
        if has_worked {
            self.wake_sleepers();
        }
        has_worked
    }

    /// One of this process's other threads may be asleep, waiting for what has just happened.
    #[inline(always)]
    pub(crate) fn wake_sleepers(&self) {
        if self.sleepers.get() != 0 {
            self.wake(self.me());
        }
    }

    /// Says that a test or probe found nothing. A program that polls is waiting too.
    #[inline]
    pub fn poll_failed(&self) {
        self.heed_questions(None);
        if self.is_simulated() {
            return self.poll_failed_simulated();
        }
        self.failed_polls.update(|polls| polls.wrapping_add(1));
        if self.failed_polls.get().is_multiple_of(FAILED_POLLS_PER_LOSS_CHECK) {
            self.state().rescue_streams();
            // The requests carry the failure.
            let _ = self.notice_losses();
        }
        if self.yields.get() || self.lock.is_shared() {
            self.give_way();
        }
    }

    #[inline(always)]
    pub fn wait(&self, request: Request) -> Outcome {
        self.wait_for(request);
        self.take_success(request).unwrap_or_else(|| self.take(request))
    }

    /// Returns when `request` is complete.
    #[inline(always)]
    pub fn wait_for(&self, request: Request) {
        if !self.is_complete(request) {
            self.block_for(request);
        }
    }

    #[inline(never)]
    fn block_for(&self, request: Request) {
        self.state().awaited = request.index();
        if self.wait_on(|| Awaited::Requests(vec![request]), || self.is_complete(request)).is_err() {
            self.give_up(request);
        }
    }

    /// Makes progress until `is_done`, which may use the engine. Whoever makes it true from outside must call `wake`.
    #[inline]
    pub fn wait_until(&self, is_done: impl FnMut() -> bool) -> Result<(), Box<Failure>> {
        self.wait_on(|| Awaited::Transfers, is_done)
    }

    /// The same, and says what it waits for. A wait that no rank of this job ends must say [`Awaited::Outside`].
    #[inline]
    pub fn wait_on(
        &self,
        awaited: impl Fn() -> Awaited,
        mut is_done: impl FnMut() -> bool,
    ) -> Result<(), Box<Failure>> {
        let mut idleness = Idleness::default();
        while !is_done() {
            if self.step() {
                idleness = Idleness::default();
                if self.lock.is_shared() {
                    self.let_others_in();
                }
            } else if !idleness.is_tired {
                self.linger(&mut idleness, &awaited);
            } else if self.sleep(&mut is_done, &mut idleness, &awaited)? {
                break;
            }
        }
        Ok(())
    }

    /// Waits until everything that this process has promised to send is in its peers' hands.
    pub fn drain(&self) -> Result<(), Box<Failure>> {
        self.drain_except(|_| false)
    }

    /// The same, but for the detached requests that `is_exempt` accepts.
    pub fn drain_except(&self, is_exempt: impl Fn(Request) -> bool) -> Result<(), Box<Failure>> {
        let is_drained = || {
            let state = &mut *self.state();
            let is_owed = |index, stage| stage != Stage::Posted && !is_exempt(state.requests.at(index));
            state.outbox.stalled.is_empty()
                && state.far.net.as_mut().is_none_or(|net| net.is_flushed())
                && state.far.ucx().is_none_or(|ucx| ucx.is_flushed())
                && !state.requests.in_flight().any(|(index, entry)| entry.is_detached && is_owed(index, entry.stage))
        };
        self.wait_on(|| Awaited::DetachedSends, is_drained)?;
        self.state().far.take_undelivered().map_or(Ok(()), |failure| Err(Box::new(failure)))
    }

    #[inline(always)]
    fn linger(&self, idleness: &mut Idleness, awaited: &dyn Fn() -> Awaited) {
        idleness.spins += 1;
        let must_share = self.yields.get() || self.lock.is_shared();
        if must_share {
            self.linger_politely(idleness);
        } else {
            hint::spin_loop();
        }
        if must_share || idleness.spins.is_multiple_of(SPINS_PER_CLOCK_READ) {
            self.heed_questions(Some(awaited));
            let now = clock::now();
            idleness.is_tired |= now >= *idleness.sleep_at.get_or_insert(now + self.spin_seconds.get());
        }
    }

    /// Yielding to a process that computes costs its whole time slice, whereas a sleeper runs as soon as it is rung.
    #[inline(never)]
    fn linger_politely(&self, idleness: &mut Idleness) {
        let before = clock::now();
        if before < self.yields_resume_at.get() {
            idleness.is_tired = true;
            return;
        }
        self.give_way();
        let lost = clock::now() - before;
        // One long yield may be an accident.
        let is_long = lost > LONG_YIELD_SECONDS;
        self.long_yields.update(|score| if is_long { score + LONG_YIELD_WEIGHT } else { score.saturating_sub(1) });
        if self.long_yields.get() > 2 * LONG_YIELD_WEIGHT {
            self.long_yields.set(2 * LONG_YIELD_WEIGHT);
            self.yields_resume_at.set(before + lost + SECONDS_WITHOUT_YIELDS);
        }
    }

    /// Offers the core and the lock to others.
    #[inline(never)]
    pub(crate) fn give_way(&self) {
        // SAFETY: callers of the engine hold the lock, and yielding touches nothing.
        unsafe { self.lock.unlocked(std::thread::yield_now) };
    }

    #[cold]
    fn let_others_in(&self) {
        if self.lock.is_wanted() {
            self.give_way();
        }
    }

    /// Sleeps unless there is work after all. Returns whether it saw `is_done` hold.
    #[cold]
    fn sleep(
        &self,
        is_done: &mut dyn FnMut() -> bool,
        idleness: &mut Idleness,
        awaited: &dyn Fn() -> Awaited,
    ) -> Result<bool, Box<Failure>> {
        if self.is_simulated() {
            return self.wait_simulated(is_done, awaited).map(|()| true);
        }
        self.heed_questions(Some(awaited));
        if self.yield_for_vigil() {
            return Ok(false);
        }
        let nap = self.arm_doorbell();
        if self.step() || self.state().rescue_streams() {
            *idleness = Idleness::default();
            return Ok(false);
        }
        if is_done() {
            return Ok(true);
        }
        if self.doze(nap)? || self.take_nap(nap) {
            return Ok(false);
        }
        match self.notice_losses() {
            Ok(()) => Ok(self.stall(nap, is_done, awaited)),
            Err(_) if is_done() => Ok(true),
            Err(failure) => Err(failure),
        }
    }

    /// The caller then looks for work once more before it takes the nap.
    pub(crate) fn arm_doorbell(&self) -> Nap<'_> {
        let state = &mut *self.state();
        let stalled_on = state.outbox.stalled.iter().copied().filter(|&peer| state.shm.has_rank(peer));
        // SAFETY: the nap borrows `self`.
        let nap = unsafe { state.shm.prepare_to_sleep(stalled_on) };
        state.far.net.iter_mut().for_each(|net| net.prepare_to_sleep());
        state.far.ucx().into_iter().for_each(|ucx| ucx.prepare_to_sleep());
        nap
    }

    /// Returns whether the doorbell has rung.
    pub(crate) fn take_nap(&self, nap: Nap<'_>) -> bool {
        self.sleepers.update(|sleepers| sleepers + 1);
        // SAFETY: callers of the engine hold the lock, and a nap touches only the doorbell.
        let was_rung = unsafe { self.lock.unlocked(|| nap.take(LONGEST_SLEEP)) };
        self.sleepers.update(|sleepers| sleepers - 1);
        was_rung
    }
}
