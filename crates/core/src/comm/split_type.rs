//! Splitting a communicator by the hardware that processes share.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use super::hardware::{self, LEVELS};
use super::hints::RESOURCE_TYPE;
use super::split::{NO_COLOUR, Poll};
use super::{Comm, node};
use crate::error::Result;
use crate::handle::{CommHandle, InfoHandle};
use crate::info::Info;
use crate::process::Process;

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
    // Open MPI's own types, in the order of the parts in `LEVELS`. A process bound within none ends up alone.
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

impl<const WIDTH: usize> Poll<WIDTH> {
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
}
