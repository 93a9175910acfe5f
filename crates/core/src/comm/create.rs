//! Duplicates, and communicators for a given group.

use std::rc::Rc;

use tutti_engine::Channel;

use super::{Comm, rendezvous};
use crate::errhandler::{NullOwner, Slot};
use crate::error::{Class, Error, Result};
use crate::group::{Group, Members, sets};
use crate::handle::{CommHandle, ErrhandlerHandle, GroupHandle, InfoHandle, kind};
use crate::info::Info;
use crate::process::Process;

impl Process {
    /// Needs no communication, so it also serves `MPI_Comm_idup`.
    pub fn duplicate_comm(&self, parent: &Comm, hints: Option<&Info>) -> Result<CommHandle> {
        let old = parent.channel();
        let (context, local) = (old.next_child(), old.local().clone());
        let mut child = parent.child(match old.is_inter() {
            true => Channel::inter(context, local, old.remote().clone(), old.rank()),
            false => Channel::intra(context, local, old.rank()),
        });
        child.topology = parent.topology.clone();
        if let Some(hints) = hints {
            child.set_hints(hints);
        }
        let handle = self.register_comm(child)?;
        if !parent.attributes.is_empty() {
            self.copy_attributes(parent, &*self.comm(handle)?)?;
        }
        Ok(handle)
    }

    fn copy_attributes(&self, parent: &Comm, child: &Comm) -> Result<()> {
        parent.attributes.copy_to(self, parent.handle, &child.attributes).inspect_err(|_| {
            // The failed copy is the error that the program needs to see.
            let _ = child.attributes.discard(self, child.handle);
            let _ = self.comms.remove(child.handle);
        })
    }

    /// Collective over `parent`. Only an intercommunicator needs communication.
    pub fn create_comm(&self, parent: &Comm, group: GroupHandle) -> Result<CommHandle> {
        let place = self.place_in(parent, group);
        if parent.is_inter() {
            let rank = place.as_ref().ok().and_then(|place| place.1);
            let handle = self.split_comm(parent, rank.map(|_| 0), rank.unwrap_or(0) as i32)?;
            return place.map(|_| handle);
        }
        // Taken before any error returns, so that the members' counts stay equal.
        let context = parent.channel().next_child();
        let (members, Some(rank)) = place? else { return Ok(CommHandle::NULL) };
        let context = context.derive(self.engine().address(members.peer(0)));
        self.register_comm(parent.child(Channel::intra(context, members, rank)))
    }

    /// Collective over `group` alone.
    pub fn create_comm_in_group(&self, parent: &Comm, group: GroupHandle, tag: i32) -> Result<CommHandle> {
        parent.require_intra()?;
        let spot = rendezvous::numbered(parent, tag)?;
        let (members, Some(rank)) = self.place_in(parent, group)? else { return Ok(CommHandle::NULL) };
        self.register_comm(parent.child(rendezvous::new_channel(self.engine(), spot, members, rank)?))
    }

    /// Collective over `group` alone. Errors go to `errhandler`.
    pub fn create_comm_from_group(
        &self,
        group: GroupHandle,
        tag: &[u8],
        hints: InfoHandle,
        errhandler: ErrhandlerHandle,
    ) -> Result<CommHandle> {
        self.create_without_parent(group, hints, errhandler, |members, rank| {
            rendezvous::new_channel(self.engine(), rendezvous::named(tag)?, members, rank).map(Some)
        })
    }

    /// `connect` takes the group's members and this process's rank, and is not called for an empty group.
    pub(super) fn create_without_parent(
        &self,
        group: GroupHandle,
        hints: InfoHandle,
        errhandler: ErrhandlerHandle,
        connect: impl FnOnce(Members, usize) -> Result<Option<Channel>>,
    ) -> Result<CommHandle> {
        let errhandler = Slot::new(self.errhandler::<kind::Comm>(errhandler)?);
        let create = || {
            let (group, hints) = (self.group(group)?, self.hints(hints)?);
            if group.members.is_empty() {
                return Ok(CommHandle::NULL);
            }
            let (runtime, rank) = (self.runtime()?, self.founding_rank(&group)?);
            let Some(channel) = connect(group.members, rank)? else { return Ok(CommHandle::NULL) };
            let comm = Comm::new(channel, runtime, group.session, errhandler.clone());
            comm.set_hints(&hints);
            self.register_comm(comm)
        };
        create().map_err(|error| error.raised_on(NullOwner::new::<kind::Comm>(errhandler)))
    }

    fn founding_rank(&self, group: &Group) -> Result<usize> {
        let is_open = match &group.session {
            Some(session) => self.session(session.handle).is_ok_and(|open| Rc::ptr_eq(&open, session)),
            None => self.comms.contains(CommHandle::WORLD),
        };
        if !is_open {
            return Err(Error::new(Class::Group, "The group comes from a session or world that has been finalized."));
        }
        let rank = group.members.rank_of(self.engine().me());
        rank.ok_or_else(|| Error::new(Class::Group, "This process is not in the group. Others pass MPI_GROUP_EMPTY."))
    }

    /// The members of `group`, which must all be in `parent`, and this process's rank among them.
    fn place_in(&self, parent: &Comm, group: GroupHandle) -> Result<(Members, Option<usize>)> {
        let members = self.group(group)?.members;
        if let Some(outsider) = sets::first_outsider(&members, parent.channel().local()) {
            let cause = format!("Rank {outsider} of the argument group is not in the group of {parent}.");
            return Err(Error::new(Class::Group, cause));
        }
        let rank = members.rank_of(self.engine().me());
        Ok((members, rank))
    }
}
