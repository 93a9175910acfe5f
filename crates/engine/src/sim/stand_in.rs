//! The thread that serves exposed memory once the scheduler has given up waiting for the program.
//!
//! A program may spin, outside MPI, on memory that a peer is to write. In a run that repeats exactly, the thread sleeps.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::JoinHandle;
use std::time::Duration;

use tutti_sys::futex;
use tutti_sys::lock::BiasedLock;
use tutti_transport::sim::{ANYTHING, Mailbox, State as Sleep};

use super::Sim;
use crate::Engine;

const LONGEST_NAP: Duration = Duration::from_secs(3600);
const RETRY: Duration = Duration::from_micros(100);

pub(crate) struct StandIn {
    thread: JoinHandle<()>,
    is_dismissed: Arc<AtomicBool>,
}

struct Post {
    engine: &'static Engine,
    lock: &'static BiasedLock,
    mailbox: &'static Mailbox,
}

// SAFETY: the engine is used only while the lock is borrowed.
unsafe impl Send for Post {}

impl Engine {
    /// Outside a simulation it does nothing.
    pub(crate) fn start_stand_in(&'static self) -> io::Result<()> {
        if let Some(mailbox) = self.mailbox.filter(|_| self.state().sim().stand_in.is_none()) {
            let (post, is_dismissed) = (Post { engine: self, lock: self.lock, mailbox }, Arc::<AtomicBool>::default());
            let theirs = is_dismissed.clone();
            let thread = tutti_sys::thread::spawn_without_signals("tutti-remote", move || post.attend(&theirs))?;
            self.state().sim().stand_in = Some(StandIn { thread, is_dismissed });
            self.expect_spinning();
        }
        Ok(())
    }
}

impl Sim {
    /// The thread never waits for the lock, so its holder can wait for the thread.
    pub fn dismiss_stand_in(&mut self) {
        let Some(StandIn { thread, is_dismissed }) = self.stand_in.take() else { return };
        is_dismissed.store(true, SeqCst);
        self.resume();
        // The word is the scheduler's, so a thread that is just falling asleep on it can miss one wake.
        while !thread.is_finished() {
            futex::wake_all(&self.mailbox.slot().is_absent);
            std::thread::sleep(RETRY);
        }
        // A panic there has already been reported.
        let _ = thread.join();
    }
}

impl Post {
    fn attend(self, is_dismissed: &AtomicBool) {
        let (is_absent, mut ticket) = (&self.mailbox.slot().is_absent, None);
        while !is_dismissed.load(SeqCst) {
            match ticket.map(|ticket| (ticket, self.mailbox.state_since(ticket))) {
                Some((ticket, state @ (Sleep::Blocked | Sleep::Idle))) => {
                    self.mailbox.nap(ticket, state, LONGEST_NAP);
                }
                Some((_, Sleep::Running)) => ticket = None,
                None if is_absent.load(SeqCst) == 0 => futex::wait(is_absent, 0, LONGEST_NAP),
                Some((_, Sleep::Served)) | None => match self.lock.lend(|| self.serve()).flatten() {
                    Some(next) => ticket = Some(next),
                    None => std::thread::sleep(RETRY),
                },
            }
        }
    }

    /// Blocks in the program's place, unless that is waiting itself.
    fn serve(&self) -> Option<u32> {
        let engine = Some(self.engine).filter(|engine| engine.sleepers.get() == 0)?;
        engine.state().read_letters();
        engine.state().flush();
        engine.block(ANYTHING)
    }
}
