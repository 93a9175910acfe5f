//! The one clock. `MPI_Wtime` and every wait read time here, so that a simulator can own it.

/// Seconds since a moment that is the same for all processes of this machine.
#[inline]
pub fn now() -> f64 {
    read(libc::clock_gettime)
}

/// The resolution of [`now`], in seconds.
pub fn tick() -> f64 {
    read(libc::clock_getres)
}

#[inline]
fn read(call: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both calls only write to `time`, and cannot fail for the monotonic clock.
    unsafe { call(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
