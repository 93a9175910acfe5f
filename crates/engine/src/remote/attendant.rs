//! The thread that serves exposed regions while the program makes no progress.
//!
//! It sleeps on the rank's doorbell, like any wait. When rung it borrows the lock, which leaves the program's thread the
//! favourite. It moves packets and polls no task, so no callback of the program ever runs on it. Whenever it finds that
//! the program does the work itself, it stays away from the bell for a while, so that senders need not ring it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tutti_sys::lock::BiasedLock;
use tutti_transport::shm::Nap;

use crate::Engine;

const SHORTEST_ABSENCE: Duration = Duration::from_micros(100);
const LONGEST_ABSENCE: Duration = Duration::from_millis(4);
/// In case a carrier could not arrange to ring.
const LONGEST_NAP: Duration = Duration::from_secs(1);
const NAP_WHILE_STALLED: Duration = Duration::from_millis(10);

pub(super) struct Attendant {
    thread: JoinHandle<()>,
    is_dismissed: Arc<AtomicBool>,
}

/// The engine, for a thread that has yet to get its lock.
struct Premises {
    engine: &'static Engine,
    lock: &'static BiasedLock,
}

// SAFETY: the engine is used only while the lock is borrowed.
unsafe impl Send for Premises {}

impl Attendant {
    pub fn start(engine: &'static Engine) -> io::Result<Self> {
        let (premises, is_dismissed) = (Premises { engine, lock: engine.lock }, Arc::<AtomicBool>::default());
        let theirs = is_dismissed.clone();
        let thread = tutti_sys::thread::spawn_without_signals("tutti-remote", move || premises.attend(&theirs))?;
        Ok(Self { thread, is_dismissed })
    }

    /// The thread never waits for the lock, so its holder can wait for the thread.
    pub fn dismiss(self, engine: &Engine) {
        self.is_dismissed.store(true, SeqCst);
        engine.wake(engine.me());
        self.thread.thread().unpark();
        // A panic there has already been reported.
        let _ = self.thread.join();
    }
}

impl Premises {
    fn attend(self, is_dismissed: &AtomicBool) {
        let (mut absence, mut arrivals) = (SHORTEST_ABSENCE, 0);
        while !is_dismissed.load(SeqCst) {
            // A sleeper is rung too, and does the work. But one that sleeps on must not keep this thread looking.
            let is_needless = || absence < LONGEST_ABSENCE && self.engine.sleepers.get() > 0;
            let visit = self.lock.lend(|| if is_needless() { None } else { self.visit(&mut arrivals) });
            if let Some(Visit { nap, longest, was_useful }) = visit.flatten() {
                let began = Instant::now();
                nap.take(longest);
                if was_useful {
                    absence = SHORTEST_ABSENCE;
                }
                if was_useful || began.elapsed() >= absence {
                    continue;
                }
            }
            thread::park_timeout(absence);
            absence = LONGEST_ABSENCE.min(2 * absence);
        }
    }

    /// `None` if the program is at work in the engine, or others want the lock. `arrivals` is the count at the last visit.
    fn visit(&self, arrivals: &mut u64) -> Option<Visit> {
        let engine = self.engine;
        let before = engine.state().remote.arrivals;
        if std::mem::replace(arrivals, before) != before {
            return None;
        }
        let mut was_useful = false;
        loop {
            while self.serve(&mut was_useful) {
                if self.lock.is_wanted() {
                    return None;
                }
            }
            let nap = engine.arm_doorbell();
            if !self.serve(&mut was_useful) {
                let state = engine.state();
                *arrivals = state.remote.arrivals;
                let longest = if state.outbox.stalled.is_empty() { LONGEST_NAP } else { NAP_WHILE_STALLED };
                return Some(Visit { nap, longest, was_useful: was_useful || *arrivals != before });
            }
        }
    }

    /// Returns whether there was anything to do.
    fn serve(&self, has_sent: &mut bool) -> bool {
        let mut state = self.engine.state();
        let mut has_worked = state.poll_inlets();
        if !state.outbox.stalled.is_empty() {
            has_worked |= state.flush();
            *has_sent = true;
        }
        drop(state);
        if has_worked {
            self.engine.wake_sleepers();
        }
        has_worked
    }
}

struct Visit {
    nap: Nap<'static>,
    longest: Duration,
    was_useful: bool,
}
