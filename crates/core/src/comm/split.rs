//! Splitting a communicator by colour.

use tutti_coll::Meeting;
use tutti_engine::{Channel, Context};

use super::Comm;
use crate::error::{Class, Error, Result};
use crate::group::{Members, sets};
use crate::handle::CommHandle;
use crate::process::Process;

/// Stands for `MPI_UNDEFINED` in messages.
pub(super) const NO_COLOUR: i32 = -1;

impl Process {
    /// A process with a negative colour still takes part before it fails, so that none waits for it.
    pub fn split_comm(&self, parent: &Comm, colour: Option<i32>, key: i32) -> Result<CommHandle> {
        let poll = Poll::take(self, parent, [key, colour.unwrap_or(NO_COLOUR)])?;
        if let Some(colour @ ..0) = colour {
            let cause = format!("The argument color is {colour}. It must be MPI_UNDEFINED or not negative.");
            return Err(Error::new(Class::Arg, cause));
        }
        poll.channel(parent, 1).map_or(Ok(CommHandle::NULL), |channel| self.register_comm(parent.child(channel)))
    }
}

/// What every member has passed to a split: a key first, and one or more columns of colours.
pub(super) struct Poll<const WIDTH: usize> {
    context: Context,
    pub local: Vec<i32>,
    /// Empty for an intracommunicator.
    pub remote: Vec<i32>,
}

impl<const WIDTH: usize> Poll<WIDTH> {
    pub fn take(process: &Process, parent: &Comm, vote: [i32; WIDTH]) -> Result<Self> {
        let (engine, channel) = (process.engine(), parent.channel());
        let context = channel.next_child();
        let gathered = tutti_coll::allgather(engine, channel, &vote);
        if !parent.is_inter() {
            return Ok(Self { context, local: gathered?, remote: Vec::new() });
        }
        // Also after a failure, which not every member may have seen.
        let local = engine.block_on(Meeting::blocking(engine, &**channel).local().allgather(&vote));
        Ok(Self { context, remote: gathered?, local: local? })
    }

    /// `None` if this process has no colour, or nobody in the remote group shares it.
    pub fn channel(&self, parent: &Comm, column: usize) -> Option<Channel> {
        let old = parent.channel();
        let colour = self.local[old.rank() * WIDTH + column];
        let context = self.context.derive(u64::try_from(colour).ok()?);
        let select = |members: &Members, votes: &[i32]| {
            let mut ranks: Vec<usize> =
                (0..members.len()).filter(|rank| votes[rank * WIDTH + column] == colour).collect();
            ranks.sort_by_key(|rank| votes[rank * WIDTH]);
            sets::pick(members, ranks)
        };
        let local = select(old.local(), &self.local);
        let rank = local.rank_of(old.local().peer(old.rank()))?;
        if !old.is_inter() {
            return Some(Channel::intra(context, local, rank));
        }
        let remote = select(old.remote(), &self.remote);
        (!remote.is_empty()).then(|| Channel::inter(context, local, remote, rank))
    }
}
