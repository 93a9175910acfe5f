//! Waiting for memory to change: a short spin without the lock, and then the engine's wait.

use std::hint;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};

use tutti_core::error::Result;
use tutti_engine::{Awaited, Engine, Peer};
use tutti_sys::clock;

use crate::world::World;

pub(crate) const SPINS: u32 = 512;
const POLLS_PER_PROGRESS: u32 = 256;
/// How long a wait stays alert for stores through `shmem_ptr`. Afterwards it sees them when a nap of the engine ends.
const ALERT_SECONDS: f64 = 0.25;
/// Watching a far PE costs a connection, so only a long wait does.
const SECONDS_PER_LOSS_CHECK: f64 = 0.2;

/// Whether a PE that polls must let the engine run each time, to share its core or to serve far PEs.
static MUST_GIVE_WAY: AtomicBool = AtomicBool::new(false);
/// Threads may lose each other's counts.
static FAILED_POLLS: AtomicU32 = AtomicU32::new(0);

pub(crate) fn configure(world: &World) {
    MUST_GIVE_WAY.store(world.spins == 0, Relaxed);
}

/// For calls that programs spin on, but also use for other things.
#[inline(always)]
pub(crate) fn may_be_polling() {
    if MUST_GIVE_WAY.load(Relaxed) {
        give_way();
    }
}

/// Says that a test has found nothing.
#[inline(always)]
pub(crate) fn poll_failed() {
    let polls = FAILED_POLLS.load(Relaxed).wrapping_add(1);
    FAILED_POLLS.store(polls, Relaxed);
    if polls.is_multiple_of(POLLS_PER_PROGRESS) || MUST_GIVE_WAY.load(Relaxed) {
        give_way();
    }
}

#[inline(never)]
fn give_way() {
    let Some(world) = World::current() else { return };
    world.locked(|process| {
        process.engine().progress();
        process.engine().poll_failed();
    });
}

impl World {
    /// The closures may run under the lock. `is_done` is not called after it has held.
    #[inline(always)]
    pub fn wait(&self, awaited: impl Fn() -> Awaited, mut is_done: impl FnMut() -> bool) -> Result<()> {
        for _ in 0..self.spins + 1 {
            if is_done() {
                return Ok(());
            }
            hint::spin_loop();
        }
        self.wait_in_engine(&awaited, &mut is_done)
    }

    #[inline(never)]
    fn wait_in_engine(&self, awaited: &dyn Fn() -> Awaited, is_done: &mut dyn FnMut() -> bool) -> Result<()> {
        let control = self.place(self.me).control.expect("a PE is direct to itself");
        control.watchers.fetch_add(1, SeqCst);
        let outcome = self.locked(|process| {
            let (engine, began) = (process.engine(), clock::now());
            let (mut vigil, mut next_check, mut lost, mut done) = (None, began + SECONDS_PER_LOSS_CHECK, None, false);
            engine.wait_on(awaited, || {
                done = done || is_done();
                if !done {
                    let now = clock::now();
                    let is_alert = control.is_pointed_at.load(Relaxed) && now - began < ALERT_SECONDS;
                    vigil = is_alert.then(|| vigil.take().unwrap_or_else(|| engine.keep_vigil()));
                    if now >= next_check {
                        (next_check, lost) = (now + SECONDS_PER_LOSS_CHECK, self.first_lost(engine, awaited()));
                        // A peer may do its part and end straight away.
                        done = lost.is_some() && is_done();
                    }
                }
                done || lost.is_some()
            })?;
            lost.filter(|_| !done).map_or(Ok(()), |peer| Err(Box::new(engine.loss_of(peer)).into()))
        });
        control.watchers.fetch_sub(1, SeqCst);
        outcome
    }

    /// No PE ends before all have come to `shmem_finalize`, so any that is lost may be the one awaited.
    fn first_lost(&self, engine: &Engine, awaited: Awaited) -> Option<Peer> {
        match awaited {
            Awaited::Object { peers, .. } if !peers.is_empty() => peers.into_iter().find(|&peer| engine.is_lost(peer)),
            _ => {
                // Each PE watches its neighbours and one far PE, which between them covers all.
                let is_watched = |&pe: &u32| self.is_direct(pe) || pe == (self.me + 1) % self.size;
                (0..self.size).filter(is_watched).map(Peer).find(|&peer| engine.is_lost(peer))
            }
        }
    }
}
