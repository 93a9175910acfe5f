//! The tool information interface, `MPI_T`. It works whether or not MPI is open.

pub mod category;
pub mod control;
pub mod enumeration;
pub mod event;
pub mod performance;

use std::cell::Cell;

use tutti_engine::{Meter, Peer, Traffic};

use crate::error::{Class, Error, Result};
use crate::process::Process;

/// No ABI has a predefined handle of this interface at or above it.
const FIRST_HANDLE: usize = 0x1000;

#[derive(Default)]
pub struct State {
    inits: Cell<usize>,
    handles_made: Cell<usize>,
    control: control::State,
    performance: performance::State,
    events: event::State,
}

/// Who a variable or an event is meant for.
#[derive(Clone, Copy)]
pub enum Verbosity {
    User,
    Tuner,
    Developer,
}

/// The kind of object that a variable or an event is about.
#[derive(Clone, Copy)]
pub enum Binding {
    NoObject,
}

impl State {
    pub fn init(&self) {
        self.inits.update(|inits| inits + 1);
    }

    pub fn check_initialized(&self) -> Result<()> {
        if self.inits.get() == 0 {
            return Err(Error::new(Class::ToolNotInitialized, "Call MPI_T_init_thread first."));
        }
        Ok(())
    }

    /// Handles of all kinds are numbered together and never reused, so a stale or wrong one names nothing.
    fn new_handle(&self) -> usize {
        FIRST_HANDLE + self.handles_made.replace(self.handles_made.get() + 1)
    }
}

impl Process {
    /// The last one frees every handle. Values written to control variables stay.
    pub fn finalize_tools(&self) {
        let tools = &self.tools;
        self.deliver_events();
        tools.inits.update(|inits| inits.saturating_sub(1));
        if tools.inits.get() == 0 {
            tools.control.free_handles();
            tools.performance.free_sessions();
            tools.events.free_registrations();
            self.attach_tools();
        }
    }

    /// Puts the meter and the watch on calls in place exactly while some tool needs them.
    pub(crate) fn attach_tools(&self) {
        let (has_listeners, is_profiled) = (self.tools.events.has_listeners(), self.profile.is_recording());
        if let Some(engine) = self.engine.get() {
            let is_metered = is_profiled || has_listeners || self.tools.performance.is_counting();
            engine.set_meter(is_metered.then_some(self.forever()));
        }
        if self.is_open() {
            self.set_open(true);
            if has_listeners || is_profiled || crate::check::is_on() || self.engine().is_simulated() {
                self.watch_calls();
            }
        }
    }
}

/// The engine has room for one meter, which serves all tools.
impl Meter for Process {
    fn count_message(&self, traffic: Traffic, to: Peer, bytes: usize) {
        self.profile.count_message(traffic, to, bytes);
        self.tools.performance.count(traffic, bytes);
        self.tools.events.raise(traffic, to, bytes);
    }

    fn count_algorithm(&self, operation: &str, algorithm: &str, ranks: usize, bytes: usize) {
        self.profile.count_algorithm(operation, algorithm, ranks, bytes);
    }

    fn count_node_transfer(&self, crossing: tutti_engine::Crossing, bytes: usize) {
        self.tools.performance.count_node_transfer(crossing, bytes);
    }
}

/// `what` is a plural.
pub fn at<'a, T>(items: &'a [T], index: i32, what: &str) -> Result<&'a T> {
    usize::try_from(index).ok().and_then(|index| items.get(index)).ok_or_else(|| {
        let cause = format!("The index is {index}, but there are {} {what}, counted from 0.", items.len());
        Error::new(Class::ToolInvalidIndex, cause)
    })
}

/// `found` is the outcome of a search for `name`.
pub fn index_of(found: Option<usize>, name: &[u8], what: &str) -> Result<i32> {
    found.map(|index| index as i32).ok_or_else(|| {
        Error::new(Class::ToolInvalidName, format!("There is no {what} {:?}.", String::from_utf8_lossy(name)))
    })
}

fn bad_handle(handle: usize, what: &str) -> Error {
    Error::new(Class::ToolInvalidHandle, format!("The handle {handle:#x} names no {what}."))
}
