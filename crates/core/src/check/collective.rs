//! The checked forms of the collective calls, which begin by comparing the ranks' arguments.

use std::fmt::Debug;
use std::rc::Rc;

use tutti_engine::Outcome;

use super::Site;
use super::agreement::{Agreement, Entry};
use crate::collective::{Blocking, Nonblocking, Persistent};
use crate::comm::Comm;
use crate::error::Result;
use crate::handle::{CommHandle, RequestHandle};
use crate::process::Process;
use crate::request::{self, Stage};

/// Calls that are collective over their first communicator, and have no argument that must be the same on all ranks.
const CONSTRUCTORS: [&str; 18] = [
    "MPI_Comm_accept",
    "MPI_Comm_connect",
    "MPI_Comm_create",
    "MPI_Comm_disconnect",
    "MPI_Comm_dup",
    "MPI_Comm_dup_with_info",
    "MPI_Comm_spawn",
    "MPI_Comm_spawn_multiple",
    "MPI_Comm_split",
    "MPI_Comm_split_type",
    "MPI_Dist_graph_create",
    "MPI_Dist_graph_create_adjacent",
    "MPI_File_open",
    "MPI_Intercomm_merge",
    "MPI_Win_allocate",
    "MPI_Win_allocate_shared",
    "MPI_Win_create",
    "MPI_Win_create_dynamic",
];

/// One of the three ways to call a collective.
pub trait Checked<T> {
    /// `launch` makes the call as it is made without checking.
    fn check(self, process: &Process, comm: Rc<Comm>, entry: Entry, launch: impl FnOnce() -> Result<T>) -> Result<T>;
}

impl Checked<()> for Blocking {
    fn check(self, process: &Process, comm: Rc<Comm>, entry: Entry, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        let site = Site::here();
        process.check.memory.compare(process, &site, &entry.footprint);
        agree(process, comm, site, entry)?;
        launch()
    }
}

impl Checked<RequestHandle> for Nonblocking {
    fn check(
        self,
        process: &Process,
        comm: Rc<Comm>,
        entry: Entry,
        launch: impl FnOnce() -> Result<RequestHandle>,
    ) -> Result<RequestHandle> {
        beside(process, comm, entry, launch)
    }
}

/// Runs the comparison beside a nonblocking collective. The request completes when both have.
pub fn beside(
    process: &Process,
    comm: Rc<Comm>,
    mut entry: Entry,
    launch: impl FnOnce() -> Result<RequestHandle>,
) -> Result<RequestHandle> {
    let (engine, site, footprint) = (process.engine(), Site::here(), std::mem::take(&mut entry.footprint));
    let agreement = Agreement::new(engine, comm.clone(), site.clone(), entry);
    let launched = match launch() {
        Ok(request) => request,
        Err(error) => {
            // The other ranks wait for this one's part.
            engine.detach(engine.spawn(agreement.outcome()));
            return Err(error);
        }
    };
    let request = match process.requests.with(launched, request::Entry::stage) {
        Ok(Stage::Running(running)) => {
            let both = engine.spawn(async move {
                let Err(failure) = agreement.settle().await else { return engine.completion(running).await };
                engine.abandon(running);
                Outcome::failed(failure)
            });
            process.requests.with_mut(launched, |entry| entry.hand_over(both)).map(|()| launched)?
        }
        _ => process.track(comm, Some(engine.spawn(agreement.outcome())))?,
    };
    process.watch_request(request, site, footprint)?;
    process.check.memory.take(process, request);
    Ok(request)
}

impl Checked<RequestHandle> for Persistent {
    /// The standard lets the setting up wait for the other ranks, and the starts come in any order.
    fn check(
        self,
        process: &Process,
        comm: Rc<Comm>,
        mut entry: Entry,
        launch: impl FnOnce() -> Result<RequestHandle>,
    ) -> Result<RequestHandle> {
        let (site, footprint) = (Site::here(), std::mem::take(&mut entry.footprint));
        agree(process, comm, site.clone(), entry)?;
        let request = launch()?;
        process.watch_request(request, site, footprint).map(|()| request)
    }
}

/// For a constructor with arguments that must be the same on all ranks.
#[cold]
#[inline(never)]
pub fn constructor(process: &Process, comm: CommHandle, arguments: &[(&str, &dyn Debug)]) -> Result<()> {
    let mut entry = Entry::default();
    arguments.iter().for_each(|(name, value)| entry.term(name, format_args!("{value:?}")));
    agree(process, process.comm(comm)?, Site::here(), entry)
}

pub(super) fn before(process: &Process, call: &str, comm: CommHandle) {
    if CONSTRUCTORS.contains(&call.strip_suffix("_c").unwrap_or(call)) {
        // A bad handle or a lost rank is for the call itself to report.
        let _ = constructor(process, comm, &[]);
    }
}

pub(super) fn agree(process: &Process, comm: Rc<Comm>, site: Site, entry: Entry) -> Result<()> {
    let engine = process.engine();
    let task = engine.spawn(Agreement::new(engine, comm, site, entry).outcome());
    engine.wait(task).failure.map_or(Ok(()), |failure| Err(failure.into()))
}
