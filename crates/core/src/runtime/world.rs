//! The world model: `MPI_Init` and `MPI_Finalize`.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Release};

use tutti_engine::{Channel, Context};

use super::{Teardown, ThreadLevel, link, not_open, this_thread};
use crate::errhandler::report;
use crate::error::{Class, Error, Result};
use crate::handle::{CommHandle, InfoHandle};
use crate::process::Process;
use crate::{comm, dynamic};

const UNOPENED: u8 = 0;
const OPEN: u8 = 1;
const FINALIZING: u8 = 2;
const FINALIZED: u8 = 3;

const FINALIZE_SALT: u64 = u64::from_be_bytes(*b"finalize");

/// Written under the lock, and read without it so that signal handlers can ask.
static STAGE: AtomicU8 = AtomicU8::new(UNOPENED);

pub fn is_initialized() -> bool {
    STAGE.load(Acquire) != UNOPENED
}

/// Also true in a forked child, so that the exit handlers which it inherits leave MPI alone.
pub fn is_finalized() -> bool {
    STAGE.load(Acquire) == FINALIZED || link::is_forked()
}

impl Process {
    pub fn init(&self, level: ThreadLevel) -> Result<()> {
        refuse_second_init()?;
        let environment = self.info(InfoHandle::ENV)?;
        let runtime = self.open()?;
        // Opening may have waited for another thread, without the lock.
        let opened = refuse_second_init().and_then(|()| comm::open_world(self, &runtime));
        if let Err(error) = opened.and_then(|()| dynamic::meet_parent(self)) {
            self.close(&mut Teardown::new(self, "MPI_Init", None));
            return Err(error);
        }
        self.lifecycle.main_thread.set(Some((this_thread(), level)));
        STAGE.store(OPEN, Release);
        environment.borrow_mut().set("thread_level", level.name());
        Ok(())
    }

    /// Fails only if there was no `MPI_Init`. Exit handlers often finalize again, which is worth just a warning.
    pub fn finalize(&self) -> Result<()> {
        match STAGE.load(Acquire) {
            _ if link::is_forked() => {}
            UNOPENED if self.runtime().is_ok() => {
                let cause = "MPI_Init has not been called. A session ends with MPI_Session_finalize.";
                return Err(Error::new(Class::Other, cause));
            }
            UNOPENED => return Err(not_open()),
            OPEN => self.close_world(),
            _ => report::warn("MPI_Finalize", &Error::new(Class::Other, "MPI_Finalize has already been called.")),
        }
        Ok(())
    }

    fn close_world(&self) {
        STAGE.store(FINALIZING, Release);
        let mut teardown = Teardown::new(self, "MPI_Finalize", None);
        for handle in [CommHandle::SELF, CommHandle::WORLD] {
            teardown
                .step("deleting attributes", self.comm(handle).and_then(|comm| comm.attributes.discard(self, handle)));
        }
        if crate::check::is_on() {
            teardown.step("checking", crate::check::finalize(self));
        }
        teardown.finish_sends();
        teardown.step("waiting for the other ranks", self.meet_world());
        teardown.step("waiting for connected jobs", dynamic::meet_connected(self));
        teardown.finish();
        STAGE.store(FINALIZED, Release);
    }

    /// On a channel of its own, so that it works even if an error has left the world's collectives out of step.
    fn meet_world(&self) -> Result<()> {
        let world = self.comm(CommHandle::WORLD)?;
        let channel =
            Channel::intra(Context::WORLD.derive(FINALIZE_SALT), world.channel().local().clone(), world.rank());
        Ok(tutti_coll::barrier(self.engine(), &channel)?)
    }
}

fn refuse_second_init() -> Result<()> {
    match STAGE.load(Acquire) {
        UNOPENED => Ok(()),
        FINALIZED => {
            Err(Error::new(Class::Other, "MPI_Finalize has been called. To use MPI again, call MPI_Session_init."))
        }
        _ => Err(Error::new(Class::Other, "MPI is already initialized. MPI_Initialized tells whether it is.")),
    }
}
