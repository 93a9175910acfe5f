//! libc's clocks and sleeps. Each function has the contract of the one that it replaces.

use core::ffi::{c_int, c_uint, c_void};
use core::ptr::null_mut;

use libc::{CLOCK_MONOTONIC, CLOCK_REALTIME, clockid_t, time_t, timespec, timeval};

use crate::next::next;
use crate::rank::Clock;
use crate::time::{self, MICROSECOND, Nanoseconds, SECOND};

const TIME_UTC: c_int = 1;

/// Tutti's own libraries look for this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tutti_real_clock_gettime(kind: clockid_t, now: *mut timespec) -> c_int {
    // SAFETY: the contract is the same.
    unsafe { next!(clock_gettime(kind, now) -> c_int) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(kind: clockid_t, now: *mut timespec) -> c_int {
    // SAFETY: the pointer is null or writable.
    unsafe {
        match (Clock::get(), now.as_mut()) {
            (Some(clock), Some(now)) if time::is_virtual(kind) => *now = time::to_timespec(clock.read()),
            _ => return tutti_real_clock_gettime(kind, now),
        }
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gettimeofday(now: *mut timeval, zone: *mut c_void) -> c_int {
    // SAFETY: the contract is the same, and the pointers are null or writable.
    unsafe {
        let Some((clock, now)) = Clock::get().zip(now.as_mut()) else { return next!(gettimeofday(now, zone) -> c_int) };
        let time = clock.read();
        let result = if zone.is_null() { 0 } else { next!(gettimeofday(&raw mut *now, zone) -> c_int) };
        *now = timeval { tv_sec: (time / SECOND) as _, tv_usec: (time % SECOND / MICROSECOND) as _ };
        result
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn time(copy: *mut time_t) -> time_t {
    // SAFETY: the contract is the same, and the pointer is null or writable.
    unsafe {
        let Some(clock) = Clock::get() else { return next!(time(copy) -> time_t) };
        let now = (clock.read() / SECOND) as time_t;
        copy.as_mut().into_iter().for_each(|copy| *copy = now);
        now
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timespec_get(now: *mut timespec, base: c_int) -> c_int {
    // SAFETY: the contracts are the same.
    unsafe {
        if base != TIME_UTC {
            return next!(timespec_get(now, base) -> c_int);
        }
        if clock_gettime(CLOCK_REALTIME, now) == 0 { base } else { 0 }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_nanosleep(
    kind: clockid_t,
    flags: c_int,
    wanted: *const timespec,
    left: *mut timespec,
) -> c_int {
    // SAFETY: the contract is the same, and the pointers are null or valid.
    unsafe {
        let time = wanted.as_ref().and_then(time::of_timespec).filter(|_| time::is_virtual(kind));
        let Some((clock, time)) = Clock::get().zip(time) else {
            return next!(clock_nanosleep(kind, flags, wanted, left) -> c_int);
        };
        let (start, is_deadline) = (clock.peek(), flags & libc::TIMER_ABSTIME != 0);
        let length = if is_deadline { time.saturating_sub(start) } else { time };
        if clock.skip(length) {
            return 0;
        }
        let mut unslept = time::to_timespec(0);
        let error =
            next!(clock_nanosleep(CLOCK_MONOTONIC, 0 as c_int, &time::to_timespec(length), &raw mut unslept) -> c_int);
        clock.advance_to(start.saturating_add(length.saturating_sub(time::of_timespec(&unslept).unwrap_or(0))));
        left.as_mut().filter(|_| error == libc::EINTR && !is_deadline).into_iter().for_each(|left| *left = unslept);
        error
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nanosleep(wanted: *const timespec, left: *mut timespec) -> c_int {
    // SAFETY: the contracts are the same but for how they report an error.
    unsafe {
        match clock_nanosleep(CLOCK_REALTIME, 0, wanted, left) {
            0 => return 0,
            error => *libc::__errno_location() = error,
        }
    }
    -1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn thrd_sleep(wanted: *const timespec, left: *mut timespec) -> c_int {
    // SAFETY: as above.
    match unsafe { clock_nanosleep(CLOCK_REALTIME, 0, wanted, left) } {
        0 => 0,
        libc::EINTR => -1,
        _ => -2,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn usleep(microseconds: c_uint) -> c_int {
    // SAFETY: the length outlives the call.
    unsafe { nanosleep(&time::to_timespec(Nanoseconds::from(microseconds) * MICROSECOND), null_mut()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sleep(seconds: c_uint) -> c_uint {
    let mut left = time::to_timespec(0);
    // SAFETY: both outlive the call.
    unsafe { nanosleep(&time::to_timespec(Nanoseconds::from(seconds) * SECOND), &mut left) };
    left.tv_sec as c_uint
}
