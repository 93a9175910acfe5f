//! Reaching PEs that are not direct, through the engine's remote memory. All of this runs under the lock.

use std::cell::{Cell, OnceCell};
use std::io;
use std::ops::Range;
use std::rc::Rc;

use tutti_core::error::Result;
use tutti_datatype::Buffer;
use tutti_engine::remote::{Access, Completion, Exposure, Native, Offload, Region, Update};
use tutti_engine::{Context, Engine, Peer, Request};

use crate::globals::covers;
use crate::word::{Amo, Word};

/// A shorter put goes as a packet, which wakes its target and keeps its order without a round trip.
const SHORTEST_NATIVE_PUT: usize = 8 << 10;

/// This PE's symmetric memory, while others can reach it.
pub(crate) struct Exposed {
    engine: &'static Engine,
    key: Context,
    _exposure: Exposure,
    network: Option<Rc<Network>>,
}

struct Ranges(Vec<Range<usize>>);

impl Region for Ranges {
    fn covers(&self, address: usize, len: usize) -> bool {
        covers(&self.0, address, len)
    }
}

/// The network's own calls, for the arenas. Its atomics are not used, since they need not agree with the CPU's.
struct Network {
    offload: Box<dyn Offload>,
    arenas: OnceCell<Vec<Range<usize>>>,
}

impl Exposed {
    pub fn new(
        engine: &'static Engine,
        key: Context,
        arena: Range<usize>,
        variables: &[Range<usize>],
        may_offload: bool,
    ) -> io::Result<Self> {
        let ranges = Ranges([std::slice::from_ref(&arena), variables].concat());
        let _exposure = engine.expose(key, Rc::new(ranges))?;
        let offload = may_offload.then(|| engine.register_for_offload(arena.start, arena.len())).flatten();
        let network = offload.map(|offload| Rc::new(Network { offload, arenas: OnceCell::new() }));
        Ok(Self { engine, key, _exposure, network })
    }

    /// Empty if the network cannot reach this PE by itself.
    pub fn network_key(&self) -> Vec<u8> {
        self.network.as_ref().map_or_else(Vec::new, |network| network.offload.key())
    }

    /// Takes the keys and arenas of all PEs.
    pub fn meet(&self, keys: Vec<Vec<u8>>, arenas: impl Iterator<Item = Range<usize>>) {
        let Some(network) = &self.network else { return };
        let reachable = arenas.zip(&keys).map(|(arena, key)| if key.is_empty() { 0..0 } else { arena }).collect();
        network.arenas.get_or_init(|| reachable);
        let keys = (0..).map(Peer).zip(keys).filter(|(_, key)| !key.is_empty());
        keys.for_each(|(peer, key)| network.offload.meet(peer, key));
    }

    pub fn is_pinned(&self) -> bool {
        self.network.is_some()
    }

    pub fn orders(&self) -> Orders {
        let mut access = Access::new(self.engine, self.key);
        let natives = self.network.clone().map(|network| Rc::new(Natives { network, has_put: Cell::new(false) }));
        natives.iter().for_each(|natives| access.offload_to(natives.clone(), false));
        Orders { access, natives, has_packets: Cell::new(false), is_fenced: Cell::new(false) }
    }
}

/// One context's use of the network's own calls.
struct Natives {
    network: Rc<Network>,
    /// Since the last fence.
    has_put: Cell<bool>,
}

impl Offload for Natives {
    fn key(&self) -> Vec<u8> {
        self.network.offload.key()
    }

    fn meet(&self, peer: Peer, key: Vec<u8>) {
        self.network.offload.meet(peer, key);
    }

    unsafe fn start(&self, engine: &Engine, peer: Peer, address: usize, what: Native) -> Option<Request> {
        let is_registered = self.network.arenas.get()?[peer.0 as usize].contains(&address);
        match what {
            Native::Flush => {}
            Native::Get { .. } if is_registered => {}
            Native::Put { len, .. } if is_registered && len >= SHORTEST_NATIVE_PUT => self.has_put.set(true),
            _ => return None,
        }
        // SAFETY: the range is in the peer's arena, and the caller vouches for the rest.
        unsafe { self.network.offload.start(engine, peer, address, what) }
    }
}

/// One context's operations. Each leaves at once, since the program may make no further call.
pub(crate) struct Orders {
    access: Access,
    natives: Option<Rc<Natives>>,
    /// Whether packets may have changed memory since the last completion.
    has_packets: Cell<bool>,
    /// Whether a fence stands behind some of those, which a native put must not overtake.
    is_fenced: Cell<bool>,
}

impl Orders {
    /// `from` must stay as it is until `finish` or `quiet`.
    pub unsafe fn put(&self, pe: u32, there: Buffer, from: &Buffer) -> Result<()> {
        if from.len() >= SHORTEST_NATIVE_PUT && self.is_fenced.get() {
            self.quiet()?;
        }
        // SAFETY: the caller vouches for the buffer, and the target checks its range.
        unsafe { self.access.put(Peer(pe), there, from) };
        self.has_packets.set(true);
        self.access.send_now(Peer(pe));
        Ok(())
    }

    /// `to` must stay valid until `finish` or `quiet`.
    pub unsafe fn get(&self, pe: u32, there: Buffer, to: &Buffer) {
        // SAFETY: the caller vouches for the buffer, and the target checks its range.
        unsafe { self.access.get(Peer(pe), there, to) };
        self.access.send_now(Peer(pe));
    }

    /// Returns the old value if `fetches`.
    pub fn update<W: Word>(&self, pe: u32, address: usize, amo: Amo, mut operand: W, fetches: bool) -> Result<W> {
        let (mut old, width) = (W::default(), size_of::<W>());
        let update = Update::new(amo.operation(), W::BASIC).expect("all of them apply to unsigned integers");
        // SAFETY: both words outlive the order, which has finished or failed before this returns.
        unsafe {
            let operands = Buffer::bytes((&raw mut operand).cast(), if amo == Amo::Fetch { 0 } else { width });
            let (there, result) = (Buffer::bytes(address as _, width), Buffer::bytes((&raw mut old).cast(), width));
            self.access.update(Peer(pe), there, update, &operands, fetches.then_some(&result));
        }
        self.has_packets.set(true);
        self.finish(pe).map(|()| old)
    }

    pub fn compare_swap<W: Word>(&self, pe: u32, address: usize, expected: W, new: W) -> Result<W> {
        let mut old = W::default();
        let values = ((&raw const expected).cast(), (&raw const new).cast());
        // SAFETY: the words outlive the order, which has finished or failed before this returns.
        unsafe { self.access.compare_and_swap(Peer(pe), (address, W::BASIC), values, (&raw mut old).cast()) };
        self.finish(pe).map(|()| old)
    }

    /// Waits until the buffers of the orders to `pe` are free, and the results are there.
    pub fn finish(&self, pe: u32) -> Result<()> {
        Ok(self.access.complete(Peer(pe), Completion::Local)?)
    }

    /// Keeps later packets to `pe` behind the puts so far.
    pub fn follow_puts(&self, pe: u32) -> Result<()> {
        let has_put = self.natives.as_ref().is_some_and(|natives| natives.has_put.get());
        if has_put { Ok(self.access.complete(Peer(pe), Completion::Remote)?) } else { Ok(()) }
    }

    /// Packets keep their order by themselves.
    pub fn fence(&self) -> Result<()> {
        match &self.natives {
            Some(natives) if natives.has_put.get() => return self.quiet(),
            Some(_) => self.is_fenced.set(self.has_packets.get()),
            None => {}
        }
        Ok(())
    }

    pub fn quiet(&self) -> Result<()> {
        self.access.complete_all(Completion::Remote)?;
        // The wait has let other threads in, which may have given more orders.
        if self.access.is_idle() {
            self.natives.iter().for_each(|natives| natives.has_put.set(false));
            self.has_packets.set(false);
            self.is_fenced.set(false);
        }
        Ok(())
    }
}
