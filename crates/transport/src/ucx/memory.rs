//! Put, get and atomics on memory that a peer has registered.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{io, ptr, slice};

use super::Ucx;
use super::ffi::*;
use super::hub::Hub;
use super::keeper::Shared;
use super::letter::Letter;
use super::loading::hushed;
use super::signal::Operation;
use super::worker::Worker;

/// Registered memory of this process, with the keys to its counterparts in others.
pub struct Region {
    shared: Arc<Shared>,
    number: u64,
    key: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
pub enum Access {
    Put {
        from: *const u8,
        len: usize,
    },
    Get {
        to: *mut u8,
        len: usize,
    },
    /// On 4 or 8 aligned bytes, and atomic against the target's CPU too. `result` gets the old value, unless it is null.
    Atomic {
        kind: Atomic,
        width: usize,
        operand: u64,
        result: *mut u8,
    },
    /// Ends when the earlier accesses have taken effect.
    Flush,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Add,
    And,
    Or,
    Xor,
    Swap,
    CompareSwap { expected: u64 },
}

/// The hub holds these, so that none outlives the worker.
#[derive(Default)]
pub struct Registry {
    last_number: u64,
    mappings: BTreeMap<u64, Mapping>,
}

struct Mapping {
    /// Null for an empty region.
    memory: Handle,
    packed_keys: BTreeMap<u32, Vec<u8>>,
    keys: BTreeMap<u32, Handle>,
}

impl Ucx {
    /// # Safety
    /// Peers that get the key can read and write the range, until the region is dropped.
    pub unsafe fn register(&self, address: *mut u8, len: usize) -> io::Result<Region> {
        tutti_sys::fault::step("registering memory with UCX")?;
        let register = |Hub { worker, registry, .. }: &mut Hub| {
            let mut mapping = Mapping { memory: ptr::null_mut(), packed_keys: BTreeMap::new(), keys: BTreeMap::new() };
            let key = if len == 0 { Ok(Vec::new()) } else { mapping.map(worker, address, len) };
            registry.last_number += 1;
            registry.mappings.insert(registry.last_number, mapping);
            (registry.last_number, key)
        };
        let (number, key) = self.shared.with(register).ok_or_else(|| io::Error::other("the process is exiting"))?;
        let mut region = Region { shared: self.shared.clone(), number, key: Vec::new() };
        region.key = key?;
        Ok(region)
    }

    /// Starts an access, whose `token` arrives like a bulk's. Returns false if UCX cannot do it, which for a
    /// flush means that there is nothing to wait for.
    ///
    /// # Safety
    /// The range must lie within the peer's region, and local memory must stay until the token has arrived or been recalled.
    pub unsafe fn access(&mut self, region: &Region, peer: u32, address: usize, access: Access, token: u64) -> bool {
        if matches!(access, Access::Atomic { .. }) && !self.has_atomics {
            return false;
        }
        self.be_thorough();
        // SAFETY: the caller's promise.
        let start = |hub: &mut Hub| unsafe { hub.access(region.number, peer, address as u64, access, token) };
        self.has_moved(peer) && self.shared.with(start) == Some(true)
    }
}

impl Region {
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// # Safety
    /// `key` must be that of a region of `peer`.
    pub unsafe fn meet(&self, peer: u32, key: Vec<u8>) {
        self.shared.with(|hub| hub.registry.mappings.get_mut(&self.number)?.packed_keys.insert(peer, key));
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        self.shared.with(|hub| hub.registry.mappings.remove(&self.number).map(|it| it.release(&hub.worker)));
    }
}

impl Registry {
    pub fn release(&mut self, worker: &Worker) {
        std::mem::take(&mut self.mappings).into_values().for_each(|mapping| mapping.release(worker));
    }
}

impl Mapping {
    fn map(&mut self, &Worker { api, context, .. }: &Worker, address: *mut u8, length: usize) -> io::Result<Vec<u8>> {
        let field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
        let params = MapParams { field_mask, address, length, ..Default::default() };
        let (mut key, mut len) = (ptr::null_mut(), 0);
        // SAFETY: the key is copied before it is given back.
        unsafe {
            api.check(hushed(|| (api.ucp_mem_map)(context, &params, &mut self.memory)))?;
            api.check((api.ucp_rkey_pack)(context, self.memory, &mut key, &mut len))?;
            let copy = slice::from_raw_parts(key, len).to_vec();
            (api.ucp_rkey_buffer_release)(key);
            Ok(copy)
        }
    }

    fn key_to(&mut self, api: &Api, peer: u32, endpoint: Handle) -> Option<Handle> {
        if let Some(packed) = self.packed_keys.remove(&peer).filter(|packed| !packed.is_empty()) {
            let mut key = ptr::null_mut();
            // SAFETY: `meet` vouches for the key, and the endpoint is open.
            api.check(hushed(|| unsafe { (api.ucp_ep_rkey_unpack)(endpoint, packed.as_ptr(), &mut key) })).ok()?;
            self.keys.insert(peer, key);
        }
        self.keys.get(&peer).copied()
    }

    fn release(self, &Worker { api, context, .. }: &Worker) {
        // SAFETY: each is released once, while the worker is open.
        unsafe {
            self.keys.into_values().for_each(|key| (api.ucp_rkey_destroy)(key));
            if !self.memory.is_null() {
                (api.ucp_mem_unmap)(context, self.memory);
            }
        }
    }
}

impl Hub {
    unsafe fn access(&mut self, region: u64, peer: u32, address: u64, access: Access, token: u64) -> bool {
        // A broken link swallows it, and the loss of the peer ends the wait.
        let Some(endpoint) = self.endpoint(peer) else { return true };
        let api = self.worker.api;
        let key = self.registry.mappings.get_mut(&region).and_then(|mapping| mapping.key_to(api, peer, endpoint));
        let Some(key) = key.or(matches!(access, Access::Flush).then(ptr::null_mut)) else { return false };
        let mut operation = Operation::new(peer, Some(token), Letter::default());
        if let Access::Atomic { width, result, .. } = access {
            operation.result = (!result.is_null()).then_some((result, width));
        }
        // SAFETY: the endpoint and the key are open, the letter stays in place, and the caller vouches for the rest.
        let started = self.worker.try_start(operation, 0, |letter, params| unsafe {
            match access {
                Access::Put { from, len } => (api.ucp_put_nbx)(endpoint, from, len, address, key, params),
                Access::Get { to, len } => (api.ucp_get_nbx)(endpoint, to, len, address, key, params),
                Access::Flush => (api.ucp_ep_flush_nbx)(endpoint, params),
                Access::Atomic { kind, width, operand, result } => {
                    let (code, first) = kind.code_and_first_operand(operand);
                    // The reply replaces the new value of a compare-and-swap.
                    letter.head.words = [operand, first].map(|word| at_front(word, width));
                    let [reply, first] = &mut letter.head.words;
                    params.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
                    params.datatype = (width as u64) << UCP_DATATYPE_SHIFT | UCP_DATATYPE_CONTIG;
                    if !result.is_null() || matches!(kind, Atomic::Swap | Atomic::CompareSwap { .. }) {
                        params.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
                        params.reply_buffer = ptr::from_mut(reply).cast();
                    }
                    (api.ucp_atomic_op_nbx)(endpoint, code, first, 1, address, key, params)
                }
            }
        });
        match started {
            Ok(()) => self.lend(peer, token),
            Err((_, status)) if matches!(access, Access::Flush) => self.sever(peer, api.describe(status)),
            Err(_) => return false,
        }
        true
    }
}

impl Atomic {
    fn code_and_first_operand(self, operand: u64) -> (u32, u64) {
        match self {
            Self::Add => (UCP_ATOMIC_OP_ADD, operand),
            Self::And => (UCP_ATOMIC_OP_AND, operand),
            Self::Or => (UCP_ATOMIC_OP_OR, operand),
            Self::Xor => (UCP_ATOMIC_OP_XOR, operand),
            Self::Swap => (UCP_ATOMIC_OP_SWAP, operand),
            Self::CompareSwap { expected } => (UCP_ATOMIC_OP_CSWAP, expected),
        }
    }
}

/// The word whose first `width` bytes hold `value`.
fn at_front(value: u64, width: usize) -> u64 {
    if cfg!(target_endian = "big") { value << (64 - 8 * width) } else { value }
}
