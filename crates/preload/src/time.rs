//! Times and lengths of time, in nanoseconds. Every virtual clock shows the time since the simulation began.

use libc::{clockid_t, timespec, timeval};

pub type Nanoseconds = u64;

pub const SECOND: Nanoseconds = 1_000_000_000;
pub const MILLISECOND: Nanoseconds = 1_000_000;
pub const MICROSECOND: Nanoseconds = 1_000;

/// Clocks of processor time stay real.
pub fn is_virtual(clock: clockid_t) -> bool {
    use libc::{CLOCK_BOOTTIME, CLOCK_MONOTONIC, CLOCK_MONOTONIC_COARSE, CLOCK_MONOTONIC_RAW};
    use libc::{CLOCK_REALTIME, CLOCK_REALTIME_COARSE, CLOCK_TAI};
    matches!(clock, CLOCK_REALTIME | CLOCK_REALTIME_COARSE | CLOCK_TAI | CLOCK_BOOTTIME)
        || matches!(clock, CLOCK_MONOTONIC | CLOCK_MONOTONIC_COARSE | CLOCK_MONOTONIC_RAW)
}

/// `None` for what libc or the kernel is to refuse.
pub fn of_timespec(time: &timespec) -> Option<Nanoseconds> {
    let fraction = u64::try_from(time.tv_nsec).ok().filter(|&fraction| fraction < SECOND)?;
    Some(u64::try_from(time.tv_sec).ok()?.saturating_mul(SECOND).saturating_add(fraction))
}

pub fn of_timeval(time: &timeval) -> Option<Nanoseconds> {
    let fraction = u64::try_from(time.tv_usec).ok()?.saturating_mul(MICROSECOND);
    Some(u64::try_from(time.tv_sec).ok()?.saturating_mul(SECOND).saturating_add(fraction))
}

pub fn of_seconds(seconds: f64) -> Nanoseconds {
    (seconds * SECOND as f64 + 0.5) as Nanoseconds
}

pub fn to_seconds(time: Nanoseconds) -> f64 {
    time as f64 / SECOND as f64
}

pub fn to_timespec(time: Nanoseconds) -> timespec {
    timespec { tv_sec: (time / SECOND) as _, tv_nsec: (time % SECOND) as _ }
}
