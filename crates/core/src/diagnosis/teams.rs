//! OpenSHMEM's teams, which have channels but are no communicators.

use std::rc::Rc;

use tutti_engine::Channel;

use crate::process::Process;

pub struct TeamChannel {
    pub name: String,
    pub channel: Rc<Channel>,
    /// Whether the channel's tags count its collectives, which shows who has not entered one.
    pub counts_calls: bool,
}

pub(crate) type TeamLister = fn(&Process) -> Vec<TeamChannel>;

impl Process {
    /// Deadlock reports call `lister` under the lock.
    pub fn list_teams_with(&self, lister: TeamLister) {
        self.team_lister.set(Some(lister));
    }

    pub(super) fn teams(&self) -> Vec<TeamChannel> {
        self.team_lister.get().map_or_else(Vec::new, |lister| lister(self))
    }
}
