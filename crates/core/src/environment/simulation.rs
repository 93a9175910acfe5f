//! What a program may ask of a simulation: time for work that it leaves out, and buffers that take no memory.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::os::fd::AsFd;
use std::sync::{Mutex, PoisonError};
use std::{env, ptr};

use tutti_boot::Simulated;
use tutti_boot::protocol::SIMULATED_VARIABLE;
use tutti_sys::memory::Mapping;

use crate::process;
use crate::runtime::link;

/// A buffer repeats at least so many bytes of the fold.
const LEAST_PERIOD: usize = 1 << 20;
/// Each repetition is a mapping, of which Linux lets a process have 65,530.
const MOST_REPETITIONS: usize = 4096;

/// By address.
static FOLDED: Mutex<BTreeMap<usize, Mapping>> = Mutex::new(BTreeMap::new());

pub fn is_simulated() -> bool {
    simulation().is_some()
}

/// Does nothing before MPI is first opened.
pub fn execute_flops(flops: f64) {
    let process = process::enter();
    if let Some(engine) = process.engine.get().filter(|_| flops > 0.0 && flops.is_finite() && !link::is_forked()) {
        engine.execute_flops(flops);
    }
}

/// For work that takes this machine so long.
pub fn execute_seconds(seconds: f64) {
    simulation().into_iter().for_each(|simulation| execute_flops(seconds * simulation.host_speed));
}

/// Like `malloc`. In a simulation, the whole pages between each start and end in `folded` are everybody's.
pub fn allocate(size: usize, folded: &[[usize; 2]]) -> *mut c_void {
    let Some(simulation) = simulation().filter(|_| size > 0) else {
        // SAFETY: `malloc` has no requirements.
        return unsafe { libc::malloc(size) };
    };
    let wanted = (size / MOST_REPETITIONS).next_power_of_two();
    let period = wanted.clamp(LEAST_PERIOD, Simulated::FOLD_BYTES);
    let ranges = folded.iter().map(|&[start, end]| start..end);
    Mapping::folded(size, ranges, simulation.fold.as_fd(), period).map_or(ptr::null_mut(), |mapping| {
        let start = mapping.as_ptr();
        FOLDED.lock().unwrap_or_else(PoisonError::into_inner).insert(start.addr(), mapping);
        start.cast()
    })
}

/// # Safety
/// `buffer` is null, or comes from [`allocate`] or `malloc` and is not used any more.
pub unsafe fn free(buffer: *mut c_void) {
    if FOLDED.lock().unwrap_or_else(PoisonError::into_inner).remove(&buffer.addr()).is_none() {
        // SAFETY: by the caller's promise it comes from `malloc`.
        unsafe { libc::free(buffer) };
    }
}

/// Asks no launcher in a real job.
fn simulation() -> Option<&'static Simulated> {
    env::var_os(SIMULATED_VARIABLE).and_then(|_| link::launcher().ok()?.simulation())
}
