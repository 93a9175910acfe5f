//! Groups: ordered sets of processes. Everything here is local.

pub mod selection;
pub mod sets;

use std::rc::Rc;

/// The processes of a group or communicator, in rank order.
pub use tutti_engine::Group as Members;

use crate::error::Result;
use crate::handle::{GroupHandle, Table, kind};
use crate::process::Process;
use crate::session::Session;

#[derive(Clone)]
pub struct Group {
    pub members: Members,
    /// `None` in the world model.
    pub session: Option<Rc<Session>>,
}

pub type State = Table<kind::Group, Group>;

pub fn open(process: &Process) {
    process.groups.predefine(GroupHandle::EMPTY, Group { members: Members::range(0), session: None });
}

/// Frees the groups that the program has left behind.
pub fn close(process: &Process) {
    process.groups.drain();
}

impl Process {
    pub fn group(&self, handle: GroupHandle) -> Result<Group> {
        self.groups.get(handle)
    }

    /// Gives the program a handle, which is `MPI_GROUP_EMPTY` if there are no members.
    pub fn new_group(&self, members: Members, session: Option<Rc<Session>>) -> Result<GroupHandle> {
        if members.is_empty() { Ok(GroupHandle::EMPTY) } else { self.groups.insert(Group { members, session }) }
    }

    /// `MPI_GROUP_EMPTY` may be freed too, because any constructor may return it.
    pub fn free_group(&self, handle: GroupHandle) -> Result<()> {
        if handle == GroupHandle::EMPTY { Ok(()) } else { self.groups.remove(handle).map(drop) }
    }

    /// Applies one of the operations in [`sets`].
    pub fn combine_groups(
        &self,
        first: GroupHandle,
        second: GroupHandle,
        operation: fn(&Members, &Members) -> Members,
    ) -> Result<GroupHandle> {
        let (first, second) = (self.group(first)?, self.group(second)?);
        self.new_group(operation(&first.members, &second.members), first.session.or(second.session))
    }

    /// `select` takes the group's size and returns the ranks to keep, as the functions in [`selection`] do.
    pub fn subgroup(
        &self,
        handle: GroupHandle,
        select: impl FnOnce(usize) -> Result<Vec<usize>>,
    ) -> Result<GroupHandle> {
        let Group { members, session } = self.group(handle)?;
        self.new_group(sets::pick(&members, select(members.len())?), session)
    }
}
