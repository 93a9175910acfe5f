//! What lives from the first open to the last close, where `MPI_Init` and each session count as one open.

mod fork;
mod guest;
pub mod link;
mod simulation;
mod teardown;
mod thread;
pub mod world;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tutti_coll::{NodeMap, Selection};
use tutti_params::{Inputs, Loaded, Params};

pub(crate) use self::teardown::Teardown;
use self::thread::Thread;
pub use self::thread::ThreadLevel;
pub(crate) use self::thread::this_thread;
use crate::error::{Class, Error, Result};
use crate::process::Process;
use crate::{check, datatype, file, group, op, p2p, request};

const RETRY_WHILE_CLOSING: Duration = Duration::from_micros(100);

pub struct Runtime {
    pub params: Params,
    pub selection: Rc<Selection>,
}

#[derive(Default)]
pub struct State {
    current: RefCell<Option<Rc<Runtime>>>,
    opens: Cell<usize>,
    /// Whether one of them is OpenSHMEM's.
    has_guest: Cell<bool>,
    /// The thread that is in the last close. Callbacks run there, so other threads can get the lock meanwhile.
    closer: Cell<Option<Thread>>,
    /// The thread that called `MPI_Init`, and its level. With sessions alone, the thread that opened the first.
    main_thread: Cell<Option<(Thread, ThreadLevel)>>,
}

impl Process {
    pub fn runtime(&self) -> Result<Rc<Runtime>> {
        self.lifecycle.current.borrow().clone().ok_or_else(not_open)
    }

    pub fn thread_level(&self) -> Result<ThreadLevel> {
        Ok(self.lifecycle.main_thread.get().ok_or_else(not_open)?.1)
    }

    pub fn is_thread_main(&self) -> Result<bool> {
        Ok(self.lifecycle.main_thread.get().ok_or_else(not_open)?.0 == this_thread())
    }

    /// Waits for no other rank. Each success must be paired with one [`Process::close`].
    pub(crate) fn open(&self) -> Result<Rc<Runtime>> {
        let state = &self.lifecycle;
        while state.closer.get().is_some_and(|closer| closer != this_thread()) && !link::is_forked() {
            self.unlocked(|| std::thread::sleep(RETRY_WHILE_CLOSING));
        }
        if link::is_forked() {
            return Err(not_open());
        }
        if state.opens.get() == 0 {
            self.start_runtime()?;
        }
        state.opens.update(|opens| opens + 1);
        self.runtime()
    }

    fn start_runtime(&self) -> Result<()> {
        let loaded = Loaded::read(&Inputs::of_this_process());
        let mut loaded = loaded.map_err(|error| Error::new(Class::Arg, error.to_string()))?;
        let mut params = self.with_written_values(loaded.params.clone());
        let is_victim = params.fault_rank.is_none_or(|rank| rank == link::expected_rank());
        tutti_sys::fault::fail_at(if is_victim { params.fault_step } else { 0 });
        let launcher = link::join(&params)?;
        if let Some(tuning) = launcher.tuning() {
            loaded.tune(tuning);
            params = self.with_written_values(loaded.params);
        }
        let params = if launcher.simulation().is_some() { simulation::restrict(params) } else { params };
        self.start_engine(launcher)?.configure(&params);
        self.engine().start_ucx(&params).map_err(|error| Error::new(Class::Other, error.to_string()))?;
        if params.crash_backtrace {
            launcher.report_crashes();
        }
        let is_profiled = self.start_profile(launcher)?;
        self.lifecycle.current.replace(Some(Rc::new(Runtime {
            selection: Rc::new(self.select_collectives(&params)?.metered(is_profiled)),
            params,
        })));
        self.lifecycle.main_thread.set(Some((this_thread(), ThreadLevel::Multiple)));
        self.predefine_objects();
        launcher.set_in_mpi(true);
        self.set_open(true);
        check::open(self, &self.runtime()?.params);
        self.attach_tools();
        Ok(())
    }

    pub fn select_collectives(&self, params: &Params) -> Result<Selection> {
        let engine = self.engine();
        let nodes = engine.spans_nodes().then(|| Box::new(|peer| engine.node_of(peer)) as NodeMap);
        Selection::with_components(params, engine, nodes)
            .map_err(|cause| Error::new(Class::Other, format!("Cannot set up collectives: {cause}.")))
    }

    fn predefine_objects(&self) {
        group::open(self);
        datatype::open(self);
        op::open(self);
    }

    /// Returns nothing, so that no `?` can cut it short.
    pub(crate) fn close(&self, teardown: &mut Teardown<'_>) {
        let state = &self.lifecycle;
        if state.opens.get() == 1 {
            state.closer.set(Some(this_thread()));
            teardown.step("freeing requests", request::close(self));
            teardown.step("freeing messages", p2p::close(self));
            teardown.step("freeing datatypes", datatype::close(self));
            teardown.step("freeing operations", op::close(self));
            let selection = self.runtime().map(|runtime| runtime.selection.clone());
            if state.opens.get() == 1 {
                teardown.step("closing collective components", selection.and_then(|it| Ok(it.close()?)));
            }
            group::close(self);
            crate::dynamic::close(self);
            state.closer.set(None);
            if state.opens.get() > 1 {
                // A callback has opened a session and left it open.
                self.predefine_objects();
            }
        }
        state.opens.update(|opens| opens - 1);
        if state.opens.get() == 0 {
            self.set_open(false);
            check::close(self);
            file::forget_settings(self);
            state.main_thread.set(None);
            state.current.take();
            self.engine().rest();
            link::leave();
        }
    }
}

#[cold]
pub(crate) fn not_open() -> Error {
    let cause = if link::is_forked() {
        "This process was forked from a rank. Only the rank itself can use MPI."
    } else if world::is_finalized() {
        "MPI_Finalize has already been called."
    } else {
        "MPI is not initialized. Call MPI_Init or MPI_Session_init first."
    };
    Error::new(Class::Other, cause)
}
