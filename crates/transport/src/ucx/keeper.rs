//! UCX moves nothing unless it is called. The keeper is the thread that calls it while the program computes, sleeps or
//! has closed MPI. The end of the worker's life is here too, since the keeper must stop before that.

use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use tutti_sys::process::{self, Pid};
use tutti_sys::socket::{Interest, Poller};
use tutti_sys::thread::spawn_without_signals;

use super::hub::Hub;

/// How often the keeper looks whether the program still polls.
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
/// Once it has taken over, events wake it. It looks by itself only for those that the program's threads have disarmed.
const LONGEST_PAUSE: Duration = Duration::from_millis(64);
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(1);

/// The process that has made the worker, which a forked child is not.
static CLOSED_AT_EXIT: OnceLock<(Pid, Arc<Shared>)> = OnceLock::new();

pub struct Shared {
    /// `None` once it has been closed.
    hub: Mutex<Option<Hub>>,
    poller: Poller,
    ring: Box<dyn Fn() + Send + Sync>,
    /// Changes while the program's threads poll.
    pub pulse: AtomicU32,
    /// The keeper has found something, so the next poll must not be skipped.
    pub has_news: AtomicBool,
    is_resting: AtomicBool,
    is_exiting: AtomicBool,
}

impl Shared {
    pub fn start(hub: Hub, ring: Box<dyn Fn() + Send + Sync>) -> io::Result<Arc<Self>> {
        let (hub, poller) = (Mutex::new(Some(hub)), Poller::new()?);
        let (pulse, has_news, is_resting, is_exiting) = Default::default();
        let shared = Arc::new(Self { hub, poller, ring, pulse, has_news, is_resting, is_exiting });
        let theirs = shared.clone();
        spawn_without_signals("tutti-ucx", move || theirs.keep()).map(|_| shared)
    }

    /// `None` once the worker has been closed.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut Hub) -> R) -> Option<R> {
        self.lock().as_mut().map(work)
    }

    /// Has the bell rung at the next event.
    pub fn watch(&self) {
        // Without the keeper, a sleeper would miss it.
        if self.with(|hub| self.is_exiting.load(SeqCst) || hub.progress() || !self.arm(hub)) == Some(true) {
            self.tell();
        }
    }

    pub fn set_resting(&self, is_resting: bool) {
        self.is_resting.store(is_resting, SeqCst);
        if is_resting && self.is_exiting.load(SeqCst) {
            self.close();
        }
    }

    pub fn close(&self) {
        if let Some(hub) = self.lock().take() {
            hub.close();
        }
    }

    /// UCX's destructors must not find the worker in use.
    pub fn close_at_exit(self: &Arc<Self>) {
        if CLOSED_AT_EXIT.set((process::id(), self.clone())).is_ok() {
            process::at_exit(on_exit);
        }
    }

    fn keep(&self) {
        let (mut pause, mut last_pulse) = (SHORTEST_PAUSE, 0);
        loop {
            let is_woken = self.poller.wait(Some(Instant::now() + pause)).count() > 0;
            if is_woken {
                self.tell();
            }
            let pulse = self.pulse.load(Relaxed);
            if std::mem::replace(&mut last_pulse, pulse) != pulse {
                pause = SHORTEST_PAUSE;
                continue;
            }
            let mut hub = self.lock();
            let Some(hub) = hub.as_mut().filter(|_| !self.is_exiting.load(SeqCst)) else { return };
            pause = if hub.progress() {
                self.tell();
                Duration::ZERO
            } else if self.arm(hub) {
                (pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
            } else {
                Duration::ZERO
            };
        }
    }

    /// Returns false if an event is waiting.
    fn arm(&self, hub: &mut Hub) -> bool {
        // If it cannot be watched, the keeper still looks by itself.
        hub.worker.arm().map(|events| _ = self.poller.add_once(events, Interest::Input, 0)).is_some()
    }

    fn tell(&self) {
        self.has_news.store(true, SeqCst);
        (self.ring)();
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, Option<Hub>> {
        self.hub.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// If MPI is still open, a later handler may finalize it. Then only the keeper stops now.
extern "C" fn on_exit() {
    let Some((_, shared)) = CLOSED_AT_EXIT.get().filter(|(owner, _)| *owner == process::id()) else { return };
    shared.is_exiting.store(true, SeqCst);
    // A signal handler may have called `exit` while this very thread had the lock.
    let deadline = Instant::now() + PATIENCE_AT_EXIT;
    while matches!(shared.hub.try_lock(), Err(TryLockError::WouldBlock)) {
        if Instant::now() > deadline {
            return;
        }
        std::thread::yield_now();
    }
    if shared.is_resting.load(SeqCst) {
        shared.close();
    }
}
