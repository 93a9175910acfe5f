//! Building the world. The PEs agree on the outcome of each step, so all succeed or all fail.

use std::cell::RefCell;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use tutti_core::error::Result;
use tutti_core::process::Process;
use tutti_core::runtime::link;
use tutti_core::window::handover::{Inbox, SocketName, deliver};
use tutti_engine::{Context, Peer};
use tutti_sys::memory::memfd;

use super::segment::{Layout, Segment};
use super::{Members, settings};
use crate::call::{cannot, say};
use crate::far::Exposed;
use crate::globals::{Image, page_size};
use crate::heap::Heap;
use crate::place::{Area, Place};
use crate::wait::SPINS;
use crate::world::{Guarded, SCRATCH_BYTES, World};

const MEETINGS: u64 = u64::from_be_bytes(*b"meetings");
const MEMORY: u64 = u64::from_be_bytes(*b"symmetry");

/// What each PE tells the others first.
#[derive(Clone, Copy)]
struct Offer {
    heap_len: usize,
    globals: Area,
    fingerprint: usize,
    inbox: SocketName,
    wants_messages: bool,
}

impl Offer {
    fn encode(self) -> [usize; 6] {
        let Self { heap_len, globals, fingerprint, inbox, wants_messages } = self;
        [heap_len, globals.start, globals.len, fingerprint, inbox.0, wants_messages.into()]
    }

    fn decode([heap_len, start, len, fingerprint, inbox, wants_messages]: [usize; 6]) -> Self {
        let globals = Area { start, len, mapped: None };
        Self { heap_len, globals, fingerprint, inbox: SocketName(inbox), wants_messages: wants_messages != 0 }
    }
}

pub(super) fn build(process: &Process, key: Context) -> Result<World> {
    let (engine, runtime, size) = (process.engine(), process.runtime()?, link::launcher()?.size());
    let (me, image, members) = (engine.me().0, Image::of_program(), Members::new(engine, key.derive(MEETINGS), size));
    let on_node: Vec<u32> = (0..size).filter(|&pe| engine.shares_memory_with(Peer(pe))).collect();
    let offer = || {
        let (name, hull) = (SocketName::fresh(), image.hull());
        let inbox = (on_node[0] != me).then(|| Inbox::open(name)).transpose().map_err(cannot("open a socket"))?;
        let by_default = || settings::default_heap_bytes(on_node.len(), engine.spans_nodes());
        let offer = Offer {
            heap_len: settings::heap_bytes()?.unwrap_or_else(by_default).next_multiple_of(page_size()),
            globals: Area { start: hull.start, len: hull.len(), mapped: None },
            fingerprint: image.fingerprint,
            inbox: name,
            wants_messages: runtime.params.window_transport.is_some(),
        };
        Ok((inbox, offer.encode()))
    };
    let (inbox, offers) = members.agree(offer())?;
    let offers: Vec<Offer> = offers.into_iter().map(Offer::decode).collect();

    let forces_messages = offers.iter().any(|offer| offer.wants_messages);
    let neighbours = if forces_messages { vec![me] } else { on_node };
    let (seat, is_spread) = (neighbours.partition_point(|&pe| pe < me), neighbours.len() < size as usize);
    let heap_len = offers.iter().map(|offer| offer.heap_len).max().unwrap_or(0);
    let their_offers = || neighbours.iter().map(|&pe| offers[pe as usize]);
    let layout = Layout::new(heap_len, their_offers().map(|offer| offer.globals.len));
    let what = format!("map heaps of {heap_len} bytes (SHMEM_SYMMETRIC_SIZE) for this node's {} PEs", neighbours.len());
    let file = (seat == 0).then(|| distribute(&layout, their_offers().skip(1))).transpose().map_err(cannot(&what));
    let (file, _) = members.agree(file.map(|file| (file, [])))?;

    let map = || {
        let file = file.map_or_else(|| inbox.expect("all but the first have one").take(), Ok);
        let shared_image = (neighbours.len() > 1).then_some(&image);
        let segment = file.and_then(|file| Segment::map(file, layout, seat, shared_image)).map_err(cannot(&what))?;
        let arena = segment.arena.clone();
        let expose = || Exposed::new(engine, key.derive(MEMORY), arena.clone(), &image.variables, !forces_messages);
        let exposed = is_spread.then(expose).transpose().map_err(cannot("open memory to other nodes"))?;
        Ok(((exposed, segment), [arena.start]))
    };
    let (memory, arenas) = members.agree(map())?;
    let arena_len = memory.1.arena.len();
    if let Some(exposed) = &memory.0 {
        exposed.meet(members.exchange(&exposed.network_key())?, arenas.iter().map(|&[start]| start..start + arena_len));
    }
    let (exposed, segment) = memory;

    let far_place = |(offer, &[start]): (&Offer, &[usize; 1])| Place {
        arena: Area { start, len: arena_len, mapped: None },
        globals: offer.globals,
        control: None,
    };
    let mut places: Vec<Place> = offers.iter().zip(&arenas).map(far_place).collect();
    let mut doorbells = vec![None; size as usize];
    for (seat, &pe) in neighbours.iter().enumerate() {
        let (place, (arena, globals, control)) = (&mut places[pe as usize], segment.part(seat));
        place.arena.mapped = Some(if pe == me { place.arena.start } else { arena });
        place.globals.mapped = Some(if pe == me { place.globals.start } else { globals });
        place.control = Some(control);
        doorbells[pe as usize] = Some(engine.doorbell(Peer(pe)));
    }
    let (heap_start, is_debugged) = (segment.arena.start + SCRATCH_BYTES, settings::is_set("DEBUG"));
    if me == 0 {
        settings::announce(heap_len);
    }
    if is_debugged {
        let (globals, direct) = (image.hull(), neighbours.len());
        let details = format!(
            "The heap is {heap_len} bytes at {heap_start:#x}, and the globals are {} bytes at {:#x}.\n\
             {direct} of {size} PEs are reached through shared memory.",
            globals.len(),
            globals.start
        );
        say("OpenSHMEM starts", &details);
    }
    let yields = runtime.params.yield_when_idle.unwrap_or(engine.is_crowded());
    Ok(World {
        me,
        size,
        key,
        runs_one_program: offers.iter().all(|offer| offer.fingerprint == image.fingerprint),
        spins: if yields || is_spread || forces_messages { 0 } else { SPINS },
        places,
        doorbells,
        image,
        members: Guarded::new(members),
        heap: Guarded::new(RefCell::new(Heap::new(heap_start, heap_len, segment.alignment, is_debugged))),
        exposed: Guarded::new(exposed),
        _segment: segment,
    })
}

fn distribute(layout: &Layout, mut others: impl Iterator<Item = Offer>) -> io::Result<OwnedFd> {
    let file = memfd(c"tutti-symmetric", layout.len())?;
    others.try_for_each(|offer| deliver(offer.inbox, file.as_fd())).map(|()| file)
}
