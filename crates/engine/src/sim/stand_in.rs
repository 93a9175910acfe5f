//! The thread that serves exposed memory once the scheduler has given up waiting for the program.
//!
//! A program may spin, outside MPI, on memory that a peer is to write. In a run that repeats exactly, the thread sleeps.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use tutti_sys::futex;
use tutti_sys::lock::BiasedLock;
use tutti_transport::sim::{ANYTHING, Mailbox, State as Sleep};

use crate::Engine;

const LONGEST_NAP: Duration = Duration::from_secs(3600);
const RETRY: Duration = Duration::from_micros(200);

struct StandIn {
    engine: &'static Engine,
    lock: &'static BiasedLock,
    mailbox: &'static Mailbox,
}

// SAFETY: the engine is used only while the lock is borrowed.
unsafe impl Send for StandIn {}

impl Engine {
    /// The thread lasts as long as the process.
    pub(crate) fn start_stand_in(&'static self) -> io::Result<()> {
        if let Some(mailbox) = self.mailbox.filter(|_| !self.state().sim().has_stand_in) {
            let stand_in = StandIn { engine: self, lock: self.lock, mailbox };
            tutti_sys::thread::spawn_without_signals("tutti-remote", move || stand_in.run())?;
            self.state().sim().has_stand_in = true;
            self.expect_spinning();
        }
        Ok(())
    }
}

impl StandIn {
    fn run(self) {
        let (is_absent, mut ticket) = (&self.mailbox.slot().is_absent, None);
        loop {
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
