//! Events. They are raised inside the engine, where no callback may run, so they wait in a queue until a call ends.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::mem::offset_of;
use std::rc::Rc;

use tutti_datatype::Basic;
use tutti_engine::{Peer, Traffic};

use super::{at, bad_handle};
use crate::error::Result;
use crate::process::Process;

/// Events beyond this many undelivered ones are dropped.
const QUEUE_LIMIT: usize = 4096;
/// Callbacks run one at a time, on a thread of the program and without the lock, so nothing is required of them.
const REQUIRED: Safety = Safety::None;

pub const TICKS_PER_SECOND: i64 = 1_000_000_000;
/// The name and description of each source.
pub const SOURCES: [(&str, &str); 1] = [("engine", "This process's messaging, timed by the clock of MPI_Wtime.")];

pub struct Event {
    pub name: &'static str,
    pub description: &'static str,
    traffic: Traffic,
}

pub static EVENTS: [Event; 3] = [
    Event { name: "point_to_point_send", description: "A send has begun.", traffic: Traffic::PointToPoint },
    Event { name: "collective_send", description: "A collective has begun a send.", traffic: Traffic::Collective },
    Event { name: "one_sided_access", description: "A one-sided access has begun.", traffic: Traffic::OneSided },
];

/// What every event carries, as a tool copies it. Packed, so that it ends where its last element does.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Elements {
    pub bytes: u64,
    pub peer: i32,
}

pub const ELEMENT_NAMES: [&str; 2] = ["bytes", "peer"];
pub const ELEMENT_LAYOUT: [(Basic, usize); 2] =
    [(Basic::UnsignedLongLong, offset_of!(Elements, bytes)), (Basic::Int, offset_of!(Elements, peer))];

#[derive(Clone, Copy)]
pub struct Instance {
    pub timestamp: i64,
    pub elements: Elements,
}

/// What a callback can put up with, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Safety {
    None,
    MpiRestricted,
    ThreadSafe,
    AsyncSignalSafe,
}

#[derive(Clone, Copy)]
pub enum SourceOrder {
    Ordered,
}

pub struct EventCallback {
    /// Takes the instance and the registration.
    pub call: Box<dyn Fn(usize, usize, Safety)>,
    /// The handler of dropped events gets it too.
    pub user_data: *mut c_void,
}

/// Takes the count, the registration, the source and the user's data.
pub type DroppedCallback = Rc<dyn Fn(i64, usize, i32, Safety, *mut c_void)>;
pub type EventFreeCallback = Box<dyn Fn(usize, Safety)>;

#[derive(Default)]
pub(super) struct State {
    registrations: RefCell<BTreeMap<usize, Registration>>,
    queue: RefCell<VecDeque<(usize, Instance)>>,
    /// The registration whose callback is running.
    running: Cell<Option<usize>>,
    /// What that callback was given.
    instance: Cell<Option<(usize, Instance)>>,
    /// Present if that registration has been freed meanwhile.
    farewell: Cell<Option<EventFreeCallback>>,
}

struct Registration {
    traffic: Traffic,
    callbacks: BTreeMap<Safety, Rc<EventCallback>>,
    on_dropped: Option<DroppedCallback>,
    dropped: i64,
}

/// Marks a callback as running, until it returns or throws.
struct Running<'a>(&'a State);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.running.set(None);
        self.0.instance.set(None);
    }
}

pub fn get(index: i32) -> Result<&'static Event> {
    at(&EVENTS, index, "events")
}

pub fn timestamp() -> i64 {
    (tutti_sys::clock::program_time() * TICKS_PER_SECOND as f64) as i64
}

impl State {
    pub fn has_listeners(&self) -> bool {
        self.registrations.borrow().values().any(|registration| !registration.callbacks.is_empty())
    }

    pub fn raise(&self, traffic: Traffic, to: Peer, bytes: usize) {
        let (mut queue, mut now) = (self.queue.borrow_mut(), None);
        for (&handle, registration) in self.registrations.borrow_mut().iter_mut() {
            if registration.traffic != traffic || registration.callbacks.is_empty() {
                continue;
            }
            if queue.len() < QUEUE_LIMIT {
                let elements = Elements { bytes: bytes as u64, peer: to.0 as i32 };
                queue.push_back((handle, Instance { timestamp: *now.get_or_insert_with(timestamp), elements }));
            } else {
                registration.dropped += 1;
            }
        }
    }

    pub fn free_registrations(&self) {
        self.registrations.take();
        self.queue.take();
    }

    fn with<R>(&self, handle: usize, work: impl FnOnce(&mut Registration) -> R) -> Result<R> {
        self.registrations.borrow_mut().get_mut(&handle).map(work).ok_or_else(|| bad_handle(handle, "registration"))
    }
}

impl Process {
    pub fn new_registration(&self, event: &Event) -> usize {
        let handle = self.tools.new_handle();
        let fresh = Registration { traffic: event.traffic, callbacks: BTreeMap::new(), on_dropped: None, dropped: 0 };
        self.tools.events.registrations.borrow_mut().insert(handle, fresh);
        handle
    }

    pub fn check_registration(&self, handle: usize) -> Result<()> {
        self.tools.events.with(handle, |_| ())
    }

    /// `None` removes the callback of that level.
    pub fn set_event_callback(&self, handle: usize, safety: Safety, callback: Option<EventCallback>) -> Result<()> {
        self.tools.events.with(handle, |registration| match callback {
            Some(callback) => registration.callbacks.insert(safety, Rc::new(callback)),
            None => registration.callbacks.remove(&safety),
        })?;
        self.attach_tools();
        Ok(())
    }

    pub fn set_dropped_handler(&self, handle: usize, handler: Option<DroppedCallback>) -> Result<()> {
        self.tools.events.with(handle, |registration| registration.on_dropped = handler)
    }

    /// `farewell` runs once no other callback of the registration can.
    pub fn free_registration(&self, handle: usize, farewell: EventFreeCallback) -> Result<()> {
        let state = &self.tools.events;
        self.deliver_events();
        self.check_registration(handle)?;
        state.registrations.borrow_mut().remove(&handle);
        self.attach_tools();
        if state.running.get() == Some(handle) {
            state.farewell.set(Some(farewell));
        } else {
            self.unlocked(|| farewell(handle, REQUIRED));
        }
        Ok(())
    }

    pub fn event_instance(&self, handle: usize) -> Result<Instance> {
        let current = self.tools.events.instance.get().filter(|current| current.0 == handle);
        Ok(current.ok_or_else(|| bad_handle(handle, "event whose callback is running"))?.1)
    }

    /// Delivers only the events that are there already, so that other threads cannot keep this one busy for ever.
    pub(crate) fn deliver_events(&self) {
        let state = &self.tools.events;
        let waiting = state.queue.borrow().len();
        if waiting == 0 || state.running.get().is_some() {
            return;
        }
        for _ in 0..waiting {
            let Some((handle, instance)) = state.queue.borrow_mut().pop_front() else { break };
            self.call_back(handle, |_, callback| {
                let name = self.tools.new_handle();
                state.instance.set(Some((name, instance)));
                Some(move || (callback.call)(name, handle, REQUIRED))
            });
        }
        // The drops are newer than what was in the queue.
        let handles: Vec<_> = state.registrations.borrow().keys().copied().collect();
        for handle in handles {
            self.call_back(handle, |registration, callback| {
                let count = std::mem::take(&mut registration.dropped);
                let handler = registration.on_dropped.clone().filter(|_| count > 0)?;
                Some(move || handler(count, handle, 0, REQUIRED, callback.user_data))
            });
        }
    }

    /// Runs what `prepare` makes of a registration and its least demanding callback, if both are still there.
    fn call_back<F: Fn()>(
        &self,
        handle: usize,
        prepare: impl FnOnce(&mut Registration, Rc<EventCallback>) -> Option<F>,
    ) {
        let state = &self.tools.events;
        let prepared = state.with(handle, |registration| {
            let callback = registration.callbacks.values().next()?.clone();
            prepare(registration, callback)
        });
        let Ok(Some(call)) = prepared else { return };
        state.running.set(Some(handle));
        let _running = Running(state);
        self.unlocked(&call);
        if let Some(farewell) = state.farewell.take() {
            self.unlocked(|| farewell(handle, REQUIRED));
        }
    }
}
