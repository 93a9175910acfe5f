//! Memory that peers read and write without its owner's help, through the engine's own packets on any carrier.
//!
//! A process [exposes](Engine::expose) a [`Region`] under a key that all who use it agree on. An origin reaches the
//! regions of that key through an [`Access`], by their owners' addresses. The owner checks each range, and carries out
//! one origin's orders in the order given, except that a get may see a later write. It does so in any round of progress,
//! and otherwise on a thread of its own. Whatever it carries out wakes its waits, so they may watch the memory.

mod access;
mod answers;
mod attendant;
mod completion;
mod link;
mod locks;
mod offload;
mod record;
mod serve;
mod update;

use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

pub use self::access::Access;
use self::attendant::Attendant;
pub use self::completion::Completion;
use self::link::Link;
use self::locks::Lock;
pub use self::locks::{Claim, LockKind};
pub use self::offload::{Atomic, Native, Offload};
use self::serve::Inflow;
pub use self::update::Update;
use crate::{Context, Engine, Peer};

/// Memory that is open to peers. Its methods run inside the engine, on any thread, and must not use the engine.
pub trait Region {
    /// Whether all of these bytes belong to it.
    fn covers(&self, address: usize, len: usize) -> bool;

    /// What keeps direct accumulates out. Without one, elements of up to 8 bytes are updated with the CPU's atomics.
    fn latch(&self) -> Option<&dyn Latch> {
        None
    }
}

/// A lock whose holders never wait for anything.
pub trait Latch {
    fn acquire(&self);
    fn release(&self);
}

/// Keeps a region open. Once it is dropped, the engine touches neither the region nor the buffers of orders to its key.
pub struct Exposure {
    engine: &'static Engine,
    key: u64,
}

#[derive(Default)]
pub(crate) struct Remote {
    /// Tells this process's streams from those of others, where only the header is known.
    name: u64,
    regions: BTreeMap<u64, Exposed>,
    links: BTreeMap<Peer, Link>,
    /// By the sender's name.
    inflows: BTreeMap<u64, Inflow>,
    /// Counts packets, for the attendant to see who handles them.
    arrivals: u64,
    attendant: Option<Attendant>,
    /// Where scattered values are combined.
    scratch: Vec<u8>,
}

struct Exposed {
    region: Rc<dyn Region>,
    lock: Lock,
    /// How many of each signal have come and not been taken.
    signals: BTreeMap<(Peer, u8), u32>,
}

impl Engine {
    /// Peers may use `key` once they have heard that this has returned.
    pub fn expose(&'static self, key: Context, region: Rc<dyn Region>) -> io::Result<Exposure> {
        tutti_sys::fault::step("exposing memory to other nodes")?;
        self.start_stand_in()?;
        let name = self.address(self.me());
        let remote = &mut self.state().remote;
        // A simulated rank serves whenever it blocks, also for times that its clock has passed.
        if remote.attendant.is_none() && !self.is_simulated() {
            remote.attendant = Some(Attendant::start(self)?);
        }
        remote.name = name;
        remote.regions.insert(key.0, Exposed { region, lock: Lock::default(), signals: BTreeMap::new() });
        Ok(Exposure { engine: self, key: key.0 })
    }
}

impl Exposure {
    /// Whether `from` has sent [`Access::signal`] more often than it has been taken.
    pub fn has_signal(&self, from: Peer, signal: u8) -> bool {
        self.engine.state().remote.regions[&self.key].signals.contains_key(&(from, signal))
    }

    /// Returns whether there was one.
    pub fn take_signal(&self, from: Peer, signal: u8) -> bool {
        let remote = &mut self.engine.state().remote;
        let signals = &mut remote.regions.get_mut(&self.key).expect("it is exposed").signals;
        let Some(count) = signals.remove(&(from, signal)) else { return false };
        if count > 1 {
            signals.insert((from, signal), count - 1);
        }
        true
    }
}

impl Drop for Exposure {
    fn drop(&mut self) {
        let mut state = self.engine.state();
        let Some(Exposed { region, lock, .. }) = state.remote.regions.remove(&self.key) else { return };
        state.dissolve(lock);
        state.remote.links.values_mut().for_each(|link| link.forsake(self.key));
        if state.remote.regions.is_empty() {
            state.far.sim.iter_mut().for_each(|sim| sim.dismiss_stand_in());
        }
        let attendant = if state.remote.regions.is_empty() { state.remote.attendant.take() } else { None };
        drop(state);
        if let Some(attendant) = attendant {
            attendant.dismiss(self.engine);
        }
        drop(region);
    }
}

impl Remote {
    fn link(&mut self, peer: Peer) -> &mut Link {
        self.links.entry(peer).or_default()
    }

    /// The region of `key`, if it covers these bytes.
    fn covering(&self, key: u64, address: usize, len: usize) -> Option<&Rc<dyn Region>> {
        self.regions.get(&key).map(|exposed| &exposed.region).filter(|region| region.covers(address, len))
    }

    /// For when the requests that need these peers have failed, and their backlogs are gone.
    pub(crate) fn forget(&mut self, is_lost: impl Fn(Peer) -> bool) {
        self.links.iter_mut().filter(|(peer, _)| is_lost(**peer)).for_each(|(_, link)| link.forget());
        self.inflows.retain(|_, inflow| !is_lost(inflow.from));
    }
}
