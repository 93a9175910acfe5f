//! The launcher connection and the engine. Both are made once and stay until the process ends.

use std::os::fd::AsFd;
use std::sync::OnceLock;

use tutti_boot::{Launcher, abort_status};
use tutti_engine::{Engine, Roster, Setup};
use tutti_params::Params;
use tutti_sys::process::{exit_now, stdio};
use tutti_sys::socket::close_in_children;

use super::fork;
pub use super::fork::is_forked;
use crate::error::{Class, Error, Result};
use crate::process::{self, Process};

/// Outside the lock, because `MPI_Abort` is called from signal handlers.
static LAUNCHER: OnceLock<Result<Launcher, String>> = OnceLock::new();

/// Connects on first use, which waits for no other rank.
pub fn launcher() -> Result<&'static Launcher> {
    let connection = LAUNCHER.get_or_init(|| Launcher::connect().map_err(|error| error.to_string()));
    connection.as_ref().map_err(|cause| cannot_join(cause))
}

/// Under a foreign launcher, the first call waits for the other ranks.
pub(super) fn join(params: &Params) -> Result<&'static Launcher> {
    let launcher = launcher()?;
    launcher.meet(params).map(|()| launcher).map_err(cannot_join)
}

fn cannot_join(cause: &str) -> Error {
    Error::new(Class::Other, format!("Cannot join the job: {cause}."))
}

pub(crate) fn launcher_lost() -> Error {
    let sign = launcher().ok().and_then(Launcher::sign_of_loss).map(|sign| format!(": {sign}")).unwrap_or_default();
    Error::new(Class::ProcAborted, format!("The launcher that started this job is gone{sign}."))
}

/// This process's rank, as far as that can be told without connecting.
pub(super) fn expected_rank() -> u32 {
    let connected = LAUNCHER.get().and_then(|launcher| launcher.as_ref().ok()).map(Launcher::rank);
    connected.unwrap_or_else(Launcher::expected_rank)
}

/// The name of the simulated host, if there is one, and otherwise of this machine.
pub fn processor_name() -> String {
    let connected = LAUNCHER.get().and_then(|launcher| launcher.as_ref().ok());
    connected.map_or_else(tutti_sys::process::host_name, Launcher::host_name)
}

/// Fails if the launcher has gone. A teardown that never had to wait has not noticed that.
pub(super) fn check_launcher() -> Result<()> {
    if launcher()?.probe_loss() { Err(launcher_lost()) } else { Ok(()) }
}

/// Ends the job, without taking the lock. A forked child ends only itself.
pub fn abort(code: i32) -> ! {
    match launcher() {
        Ok(launcher) => launcher.abort(code),
        Err(_) => {
            stdio::flush_output();
            exit_now(abort_status(code).into())
        }
    }
}

/// From now on this rank may exit without failing the job.
pub(super) fn leave() {
    if let Ok(launcher) = launcher() {
        launcher.set_in_mpi(false);
    }
}

impl Process {
    /// # Panics
    /// If MPI has never been open.
    #[inline(always)]
    pub fn engine(&self) -> &'static Engine {
        self.engine.get().expect("entry points check that MPI is open")
    }

    pub(super) fn start_engine(&self, launcher: &'static Launcher) -> Result<&'static Engine> {
        if let Some(engine) = self.engine.get() {
            return Ok(engine);
        }
        let engine = Engine::new(Setup {
            lock: process::lock(),
            job: launcher.job(),
            rank: launcher.rank(),
            size: launcher.size(),
            segment: launcher.segment(),
            cluster: launcher.cluster(),
            simulation: launcher.simulation().map(|simulation| &simulation.directory),
            crowded: launcher.is_crowded(),
            roster: Box::new(Board(launcher)),
        });
        let engine = engine
            .map_err(|error| Error::new(Class::Other, format!("Cannot set up shared memory or sockets: {error}.")))?;
        fork::watch();
        launcher.cluster().inspect(|cluster| close_in_children(cluster.listener.as_fd()));
        let engine = &*Box::leak(Box::new(engine));
        self.engine.set(Some(engine));
        super::simulation::start(engine);
        crate::diagnosis::start(self, engine, launcher);
        Ok(engine)
    }
}

struct Board(&'static Launcher);

impl Roster for Board {
    fn has_ended(&self, rank: u32) -> bool {
        self.0.has_ended(rank)
    }

    fn ended_count(&self) -> u32 {
        self.0.ended_count()
    }

    fn is_launcher_lost(&self) -> bool {
        self.0.is_lost()
    }
}
