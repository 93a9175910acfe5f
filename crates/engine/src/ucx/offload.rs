//! Remote memory through UCX's own put, get and atomics.

use tutti_datatype::Buffer;
use tutti_transport::ucx::Region;

use crate::remote::{Native, Offload};
use crate::requests::Stage;
use crate::{Engine, Envelope, Peer, Request};

impl Engine {
    /// `None` if no carrier in use reaches memory by itself, or it refuses this range. Packets then do the work.
    pub fn register_for_offload(&self, address: usize, len: usize) -> Option<Box<dyn Offload>> {
        // SAFETY: the range is being exposed to the same peers, and for as long.
        let region = unsafe { self.state().far.ucx()?.register(address as *mut u8, len) };
        Some(Box::new(region.ok()?))
    }
}

impl Offload for Region {
    fn key(&self) -> Vec<u8> {
        Region::key(self).to_vec()
    }

    fn meet(&self, peer: Peer, key: Vec<u8>) {
        // SAFETY: the key has come from the peer's own `key`.
        unsafe { Region::meet(self, peer.0, key) }
    }

    unsafe fn start(&self, engine: &Engine, peer: Peer, address: usize, what: Native) -> Option<Request> {
        let state = &mut *engine.state();
        let ucx = state.far.ucx().filter(|ucx| ucx.has_moved(peer.0))?;
        let request = state.requests.add(Stage::Streaming, Some(peer), Envelope::default(), &Buffer::empty());
        // SAFETY: the caller's promise. The memory is recalled if the request ends in any other way.
        if unsafe { ucx.access(self, peer.0, address, what, request.token()) } {
            return Some(request);
        }
        state.requests.remove(request.index());
        None
    }
}
