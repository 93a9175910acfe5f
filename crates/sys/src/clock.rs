//! The one clock. What programs and profiles read may belong to a simulator; what timeouts read is always real.

use std::sync::OnceLock;

/// A simulated rank's clock.
pub struct Simulated {
    pub peek: fn() -> f64,
    /// Also charges what the program has computed, and the reading itself.
    pub read: fn() -> f64,
}

static SIMULATED: OnceLock<Simulated> = OnceLock::new();

/// Holds until the process ends.
pub fn simulate(clock: Simulated) {
    let _ = SIMULATED.set(clock);
}

/// What `MPI_Wtime` gives.
#[inline]
pub fn wtime() -> f64 {
    SIMULATED.get().map_or_else(now, |clock| (clock.read)())
}

/// The same time for a tool, whose readings cost the program nothing.
#[inline]
pub fn program_time() -> f64 {
    SIMULATED.get().map_or_else(now, |clock| (clock.peek)())
}

/// The CPU seconds that this thread has used.
pub fn thread_cpu() -> f64 {
    read(libc::clock_gettime, libc::CLOCK_THREAD_CPUTIME_ID)
}

/// Real seconds since a moment that is the same for all processes of this machine.
#[inline]
pub fn now() -> f64 {
    read(libc::clock_gettime, libc::CLOCK_MONOTONIC)
}

/// The resolution of [`now`], in seconds.
pub fn tick() -> f64 {
    read(libc::clock_getres, libc::CLOCK_MONOTONIC)
}

#[inline]
fn read(
    call: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int,
    clock: libc::clockid_t,
) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both calls only write to `time`, and cannot fail for these clocks.
    unsafe { call(clock, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
