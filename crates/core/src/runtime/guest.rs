//! Lets OpenSHMEM open the runtime, as a session does. It owns no MPI object, so it frees none.

use super::{Teardown, link};
use crate::error::Result;
use crate::process::Process;

impl Process {
    /// Each success must be paired with one [`Process::dismiss_guest`].
    pub fn admit_guest(&self) -> Result<()> {
        self.open()?;
        self.lifecycle.has_guest.set(true);
        link::launcher().map(|launcher| launcher.set_in_shmem(true))
    }

    pub(crate) fn has_guest(&self) -> bool {
        self.lifecycle.has_guest.get()
    }

    /// Comes before the guest's last barrier.
    pub fn prepare_guests_end(&self) {
        if self.lifecycle.opens.get() == 1 {
            self.engine().stop_connecting_ucx();
        }
    }

    /// Gives one warning for each kind of failure among the steps of a teardown.
    pub fn warn_of<const N: usize>(&self, call: &'static str, steps: [(&str, Result<()>); N]) {
        self.teardown_after(call, steps);
    }

    /// `steps` are those that the guest has taken.
    pub fn dismiss_guest<const N: usize>(&self, call: &'static str, steps: [(&str, Result<()>); N]) {
        let mut teardown = self.teardown_after(call, steps);
        // MPI's own sends may be received after this.
        teardown.step("finishing sends", self.engine().drain_except(|_| true).map_err(Into::into));
        teardown.step("reaching the launcher", link::check_launcher());
        self.lifecycle.has_guest.set(false);
        let _ = link::launcher().map(|launcher| launcher.set_in_shmem(false));
        self.close(&mut teardown);
    }

    fn teardown_after<const N: usize>(&self, call: &'static str, steps: [(&str, Result<()>); N]) -> Teardown<'_> {
        let mut teardown = Teardown::new(self, call, None);
        steps.into_iter().for_each(|(what, outcome)| teardown.step(what, outcome));
        teardown
    }
}
