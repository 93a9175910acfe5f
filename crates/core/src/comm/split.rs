//! Splitting a communicator by colour, or by the hardware that processes share.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use tutti_coll::Meeting;
use tutti_engine::{Channel, Context};

use super::hardware::{self, LEVELS};
use super::hints::RESOURCE_TYPE;
use super::{Comm, node};
use crate::error::{Class, Error, Result};
use crate::group::{Members, sets};
use crate::handle::{CommHandle, InfoHandle};
use crate::info::Info;
use crate::process::Process;

/// Stands for `MPI_UNDEFINED` in messages.
const NO_COLOUR: i32 = -1;
/// In a split by type, a key and the two halves of a node's identity come before the colours.
const FIRST_COLOUR: usize = 3;

/// The values are the standard ABI's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum SplitType {
    Shared = 221,
    HardwareUnguided = 222,
    HardwareGuided = 223,
    ResourceGuided = 224,
    // Open MPI's own types, in the order of the parts in `LEVELS`. A process that is bound within no such part ends up alone.
    Package = 0x7475_0000,
    Numa,
    Cache3,
    Cache2,
    Cache1,
    Core,
    Thread,
    /// MPICH's own: processes that see the directory which the hint `nbhd_common_dirname` names.
    Neighborhood = 0x7475_0100,
}

impl SplitType {
    pub const ALL: [Self; 12] = {
        use SplitType::*;
        [
            Shared,
            HardwareUnguided,
            HardwareGuided,
            ResourceGuided,
            Package,
            Numa,
            Cache3,
            Cache2,
            Cache1,
            Core,
            Thread,
            Neighborhood,
        ]
    };

    fn level(self) -> Option<hardware::Level> {
        LEVELS[1..].get(usize::try_from(self as i32 - Self::Package as i32).ok()?).copied()
    }
}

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

    /// An unguided split names the kind of hardware that it chose in `info`, if that is not null.
    pub fn split_comm_by_type(
        &self,
        parent: &Comm,
        by: Option<SplitType>,
        key: i32,
        info: InfoHandle,
    ) -> Result<CommHandle> {
        let hints = self.hints(info)?;
        // Some processes may pass `MPI_UNDEFINED`, so the message is the same for all types: a colour for each level.
        let mut vote = [NO_COLOUR; FIRST_COLOUR + LEVELS.len()];
        let is_by_set = by == Some(SplitType::ResourceGuided) && hints.get(RESOURCE_TYPE).is_none();
        let node = if is_by_set { 0 } else { node::identity(self, parent)? };
        let (head, colours) = vote.split_at_mut(FIRST_COLOUR);
        head.copy_from_slice(&[key, (node >> 32) as i32, node as i32]);
        match by {
            None => {}
            Some(SplitType::HardwareUnguided) => {
                let places = self.unlocked(|| hardware::places(LEVELS.map(|level| level.part)));
                colours.copy_from_slice(&places.map(|place| place.unwrap_or(NO_COLOUR)));
            }
            Some(by) => colours.fill(self.guided_colour(parent, by, &hints).unwrap_or(NO_COLOUR)),
        }
        let mut poll = Poll::take(self, parent, vote)?;
        let (column, resource) = match by {
            Some(SplitType::HardwareUnguided) => {
                let mut divides = |column| {
                    poll.tell_nodes_apart(column);
                    poll.divides(column)
                };
                let Some(level) = (0..LEVELS.len()).find(|level| divides(FIRST_COLOUR + level)) else {
                    return Ok(CommHandle::NULL);
                };
                (FIRST_COLOUR + level, Some(LEVELS[level].name))
            }
            _ => {
                poll.tell_nodes_apart(FIRST_COLOUR);
                let is_shared = by == Some(SplitType::Shared);
                (FIRST_COLOUR, if is_shared { Some(hardware::SHARED_MEMORY) } else { hints.get(RESOURCE_TYPE) })
            }
        };
        let Some(channel) = poll.channel(parent, column) else { return Ok(CommHandle::NULL) };
        let child = parent.child(channel);
        child.set_hints(&hints);
        if let Some(resource) = resource {
            child.hints.borrow_mut().set(RESOURCE_TYPE, resource);
            if by == Some(SplitType::HardwareUnguided) && !info.is_predefined() {
                self.info(info)?.borrow_mut().set(RESOURCE_TYPE, resource);
            }
        }
        self.register_comm(child)
    }

    fn guided_colour(&self, parent: &Comm, by: SplitType, hints: &Info) -> Option<i32> {
        if let Some(level) = by.level() {
            let [place] = self.unlocked(|| hardware::places([level.part]));
            return Some(place.unwrap_or(i32::MAX - parent.rank() as i32));
        }
        if by == SplitType::Neighborhood {
            let path = OsStr::from_bytes(hints.get_bytes(b"nbhd_common_dirname")?);
            return self.unlocked(|| directory_colour(path));
        }
        let resource = if by == SplitType::Shared { Some(hardware::SHARED_MEMORY) } else { hints.get(RESOURCE_TYPE) };
        if let Some(resource) = resource {
            let part = hardware::part_named(resource)?;
            return self.unlocked(|| hardware::places([part]))[0];
        }
        let name = hints
            .get_bytes(b"mpi_pset_name")
            .filter(|_| by == SplitType::ResourceGuided && parent.session.is_some())?;
        let set = self.process_set(name).ok()?;
        // Sets of one name, such as each process's mpi://SELF, are told apart by their first member in `parent`.
        parent.channel().local().peers().position(|peer| set.rank_of(peer).is_some()).map(|rank| rank as i32)
    }
}

/// The same for all processes of one node that find the same directory at `path`.
fn directory_colour(path: &OsStr) -> Option<i32> {
    let found = fs::metadata(path).ok().filter(fs::Metadata::is_dir)?;
    let mut hasher = DefaultHasher::new();
    (found.dev(), found.ino()).hash(&mut hasher);
    Some((hasher.finish() >> 33) as i32)
}

/// What every member has passed to a split: a key first, and one or more columns of colours.
struct Poll<const WIDTH: usize> {
    context: Context,
    local: Vec<i32>,
    /// Empty for an intracommunicator.
    remote: Vec<i32>,
}

impl<const WIDTH: usize> Poll<WIDTH> {
    fn take(process: &Process, parent: &Comm, vote: [i32; WIDTH]) -> Result<Self> {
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

    /// Renumbers a column of a split by type, so that no colour occurs on two nodes. All members get the same numbers.
    fn tell_nodes_apart(&mut self, column: usize) {
        let mut kinds: Vec<_> = self.votes().map(|vote| (vote[1], vote[2], vote[column])).collect();
        kinds.sort_unstable();
        kinds.dedup();
        let numbers: HashMap<_, i32> = kinds.into_iter().zip(0..).collect();
        let votes = self.local.chunks_mut(WIDTH).chain(self.remote.chunks_mut(WIDTH));
        for vote in votes.filter(|vote| vote[column] != NO_COLOUR) {
            vote[column] = numbers[&(vote[1], vote[2], vote[column])];
        }
    }

    fn votes(&self) -> impl Iterator<Item = &[i32]> {
        self.local.chunks(WIDTH).chain(self.remote.chunks(WIDTH))
    }

    /// Whether this column puts some members together without the others.
    fn divides(&self, column: usize) -> bool {
        self.votes().any(|vote| vote[column] != self.local[column])
    }

    /// `None` if this process has no colour, or nobody in the remote group shares it.
    fn channel(&self, parent: &Comm, column: usize) -> Option<Channel> {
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
