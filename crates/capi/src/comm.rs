//! Communicators.

use tutti_core::check::collective::{beside, constructor};
use tutti_core::check::{self, plans::Entry};
use tutti_core::comm::SplitType;

use crate::prelude::*;

#[inline(always)]
pub fn comm_rank(process: &Process, comm: CommHandle, rank: Out<i32>) -> Result<()> {
    rank.set(process.comms.with(comm, |comm| comm.rank())? as i32)
}

#[inline(always)]
pub fn comm_size(process: &Process, comm: CommHandle, size: Out<i32>) -> Result<()> {
    size.set(process.comms.with(comm, |comm| comm.size())? as i32)
}

pub fn comm_test_inter(process: &Process, comm: CommHandle, flag: Out<bool>) -> Result<()> {
    flag.set(process.comm(comm)?.is_inter())
}

pub fn comm_remote_size(process: &Process, comm: CommHandle, size: Out<i32>) -> Result<()> {
    let comm = process.comm(comm)?;
    comm.require_inter()?;
    size.set(comm.remote_size() as i32)
}

pub fn comm_group(process: &Process, comm: CommHandle, group: Out<GroupHandle>) -> Result<()> {
    let comm = process.comm(comm)?;
    group.set(process.new_group(comm.channel().local().clone(), comm.session.clone())?)
}

pub fn comm_remote_group(process: &Process, comm: CommHandle, group: Out<GroupHandle>) -> Result<()> {
    let comm = process.comm(comm)?;
    comm.require_inter()?;
    group.set(process.new_group(comm.channel().remote().clone(), comm.session.clone())?)
}

pub fn comm_compare(process: &Process, first: CommHandle, second: CommHandle, result: Out<i32>) -> Result<()> {
    result.set(process.comm(first)?.compare(&*process.comm(second)?) as i32)
}

pub fn comm_set_name(process: &Process, comm: CommHandle, name: &CStr) -> Result<()> {
    process.comm(comm)?.set_name(name.to_bytes());
    Ok(())
}

pub fn comm_get_name(process: &Process, comm: CommHandle, name: OutString, length: Out<i32>) -> Result<()> {
    length.set(name.write(if comm.is_null() { b"MPI_COMM_NULL".into() } else { process.comm(comm)?.name() })?)
}

pub fn comm_set_info(process: &Process, comm: CommHandle, info: InfoHandle) -> Result<()> {
    process.comm(comm)?.set_hints(&process.hints(info)?);
    Ok(())
}

pub fn comm_get_info(process: &Process, comm: CommHandle, info: Out<InfoHandle>) -> Result<()> {
    info.set(process.new_info(process.comm(comm)?.hints())?)
}

pub fn comm_dup(process: &Process, comm: CommHandle, new: Out<CommHandle>) -> Result<()> {
    new.set(process.duplicate_comm(&*process.comm(comm)?, None)?)
}

pub fn comm_dup_with_info(process: &Process, comm: CommHandle, info: InfoHandle, new: Out<CommHandle>) -> Result<()> {
    new.set(process.duplicate_comm(&*process.comm(comm)?, Some(&process.hints(info)?))?)
}

pub fn comm_idup(process: &Process, comm: CommHandle, new: Out<CommHandle>, request: Out<RequestHandle>) -> Result<()> {
    comm_idup_with_info(process, comm, InfoHandle::NULL, new, request)
}

pub fn comm_idup_with_info(
    process: &Process,
    comm: CommHandle,
    info: InfoHandle,
    new: Out<CommHandle>,
    request: Out<RequestHandle>,
) -> Result<()> {
    let parent = process.comm(comm)?;
    let launch = || comm_dup_with_info(process, comm, info, new).and_then(|()| process.track(parent.clone(), None));
    request.set(if check::is_on() { beside(process, parent.clone(), Entry::default(), launch) } else { launch() }?)
}

pub fn comm_create(process: &Process, comm: CommHandle, group: GroupHandle, new: Out<CommHandle>) -> Result<()> {
    new.set(process.create_comm(&*process.comm(comm)?, group)?)
}

pub fn comm_create_group(
    process: &Process,
    comm: CommHandle,
    group: GroupHandle,
    tag: i32,
    new: Out<CommHandle>,
) -> Result<()> {
    new.set(process.create_comm_in_group(&*process.comm(comm)?, group, tag)?)
}

pub fn comm_create_from_group(
    process: &Process,
    group: GroupHandle,
    tag: &CStr,
    info: InfoHandle,
    errhandler: ErrhandlerHandle,
    new: Out<CommHandle>,
) -> Result<()> {
    new.set(process.create_comm_from_group(group, tag.to_bytes(), info, errhandler)?)
}

pub fn comm_split(process: &Process, comm: CommHandle, colour: i32, key: i32, new: Out<CommHandle>) -> Result<()> {
    new.set(process.split_comm(&*process.comm(comm)?, (colour != UNDEFINED).then_some(colour), key)?)
}

pub fn comm_split_type(
    process: &Process,
    comm: CommHandle,
    split_type: i32,
    key: i32,
    info: InfoHandle,
    new: Out<CommHandle>,
) -> Result<()> {
    let by = SplitType::ALL.into_iter().find(|&known| known as i32 == split_type);
    // With an unknown type this process still takes part, so that none waits for it.
    let part = process.split_comm_by_type(&*process.comm(comm)?, by, key, info)?;
    if by.is_none() && split_type != UNDEFINED {
        let cause =
            format!("The argument split_type is {split_type}. It takes MPI_UNDEFINED or an MPI_COMM_TYPE_ constant.");
        return Err(Error::new(Class::Arg, cause));
    }
    new.set(part)
}

pub fn intercomm_create(
    process: &Process,
    local: CommHandle,
    local_leader: i32,
    through: CommHandle,
    remote_leader: i32,
    tag: i32,
    new: Out<CommHandle>,
) -> Result<()> {
    if check::is_on() {
        constructor(process, local, &[("local_leader", &local_leader)])?;
    }
    new.set(process.create_intercomm(&*process.comm(local)?, local_leader, through, remote_leader, tag)?)
}

pub fn intercomm_create_from_groups(
    process: &Process,
    local: GroupHandle,
    local_leader: i32,
    remote: GroupHandle,
    remote_leader: i32,
    tag: &CStr,
    info: InfoHandle,
    errhandler: ErrhandlerHandle,
    new: Out<CommHandle>,
) -> Result<()> {
    let (local, remote) = ((local, local_leader), (remote, remote_leader));
    new.set(process.create_intercomm_from_groups(local, remote, tag.to_bytes(), info, errhandler)?)
}

pub fn intercomm_merge(process: &Process, comm: CommHandle, is_high: bool, new: Out<CommHandle>) -> Result<()> {
    new.set(process.merge_intercomm(&*process.comm(comm)?, is_high)?)
}

pub fn comm_free(process: &Process, comm: &mut CommHandle) -> Result<()> {
    process.free_comm(*comm).map(|()| *comm = CommHandle::NULL)
}
