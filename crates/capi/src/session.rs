//! Sessions and their process sets.

use tutti_core::info::Info;
use tutti_core::session::PROCESS_SETS;

use crate::arguments::nth;
use crate::prelude::*;

pub fn session_init(
    process: &Process,
    info: InfoHandle,
    errhandler: ErrhandlerHandle,
    session: Out<SessionHandle>,
) -> Result<()> {
    session.set(process.open_session(info, errhandler)?)
}

pub fn session_finalize(process: &Process, session: &mut SessionHandle) -> Result<()> {
    process.close_session(*session)?;
    *session = SessionHandle::NULL;
    Ok(())
}

pub fn session_get_info(process: &Process, session: SessionHandle, info_used: Out<InfoHandle>) -> Result<()> {
    info_used.set(process.new_info(process.session(session)?.info.clone())?)
}

pub fn session_get_num_psets(
    process: &Process,
    session: SessionHandle,
    info: InfoHandle,
    count: Out<i32>,
) -> Result<()> {
    process.session(session)?;
    process.hints(info)?;
    count.set(PROCESS_SETS.len() as i32)
}

pub fn session_get_nth_pset(
    process: &Process,
    session: SessionHandle,
    info: InfoHandle,
    n: i32,
    pset_len: &mut i32,
    pset_name: OutString,
) -> Result<()> {
    process.session(session)?;
    process.hints(info)?;
    pset_name.write_sized(nth(PROCESS_SETS.into_iter(), n, "process sets")?.as_bytes(), pset_len, "pset_len")
}

pub fn session_get_pset_info(
    process: &Process,
    session: SessionHandle,
    pset_name: &CStr,
    info: Out<InfoHandle>,
) -> Result<()> {
    process.session(session)?;
    let size = process.process_set(pset_name.to_bytes())?.len();
    info.set(process.new_info(Info::from_iter([("mpi_size", size.to_string())]))?)
}

pub fn group_from_session_pset(
    process: &Process,
    session: SessionHandle,
    pset_name: &CStr,
    newgroup: Out<GroupHandle>,
) -> Result<()> {
    let session = process.session(session)?;
    newgroup.set(process.new_group(process.process_set(pset_name.to_bytes())?, Some(session))?)
}
