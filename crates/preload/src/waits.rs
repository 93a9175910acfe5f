//! Waits for another thread or a descriptor. These take real time, since what ends them does.
//!
//! A virtual deadline is made a real one that is as far away. A wait that times out moves the virtual clock to its end,
//! or the caller would wait again.

use core::ffi::{c_int, c_void};

use libc::{CLOCK_MONOTONIC, CLOCK_REALTIME, clockid_t, timespec, timeval};

use crate::clocks::tutti_real_clock_gettime;
use crate::next::next;
use crate::rank::Clock;
use crate::time::{self, MILLISECOND, Nanoseconds};

/// What we pass on without looking.
type Object = *mut c_void;

const THRD_TIMEDOUT: c_int = 4;

/// Defines functions whose last argument is a deadline. Each names its clock, and how it tells of a timeout.
macro_rules! with_deadline {
    ($($name:ident($($argument:ident: $type:ty),*) on $kind:expr, $has_timed_out:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type,)* deadline: *const timespec) -> c_int {
            // SAFETY: the contract is the same.
            unsafe { until($kind, deadline, $has_timed_out, |deadline| next!($name($($argument,)* deadline) -> c_int)) }
        }
    )*};
}

with_deadline! {
    pthread_cond_clockwait(condition: Object, mutex: Object, kind: clockid_t) on kind, by_result;
    pthread_mutex_timedlock(mutex: Object) on CLOCK_REALTIME, by_result;
    pthread_mutex_clocklock(mutex: Object, kind: clockid_t) on kind, by_result;
    pthread_rwlock_timedrdlock(lock: Object) on CLOCK_REALTIME, by_result;
    pthread_rwlock_timedwrlock(lock: Object) on CLOCK_REALTIME, by_result;
    pthread_rwlock_clockrdlock(lock: Object, kind: clockid_t) on kind, by_result;
    pthread_rwlock_clockwrlock(lock: Object, kind: clockid_t) on kind, by_result;
    pthread_timedjoin_np(thread: libc::pthread_t, result: Object) on CLOCK_REALTIME, by_result;
    pthread_clockjoin_np(thread: libc::pthread_t, result: Object, kind: clockid_t) on kind, by_result;
    sem_timedwait(semaphore: Object) on CLOCK_REALTIME, by_errno;
    sem_clockwait(semaphore: Object, kind: clockid_t) on kind, by_errno;
    cnd_timedwait(condition: Object, mutex: Object) on CLOCK_REALTIME, |result| result == THRD_TIMEDOUT;
    mtx_timedlock(mutex: Object) on CLOCK_REALTIME, |result| result == THRD_TIMEDOUT;
}

/// Only libc knows the condition's clock. All virtual ones agree, so any will do.
#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_cond_timedwait(condition: Object, mutex: Object, deadline: *const timespec) -> c_int {
    // SAFETY: the contracts are the same.
    unsafe {
        match Clock::get() {
            Some(_) => pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, deadline),
            None => next!(pthread_cond_timedwait(condition, mutex, deadline) -> c_int),
        }
    }
}

/// Defines functions that return 0 after a time, which each finds among its arguments.
macro_rules! with_timeout {
    ($($name:ident($($argument:ident: $type:ty),*) lasts $length:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
            // SAFETY: the contract is the same, and a timeout's pointer is null or readable.
            unsafe { within($length, || next!($name($($argument),*) -> c_int)) }
        }
    )*};
}

with_timeout! {
    poll(files: Object, count: libc::nfds_t, timeout: c_int) lasts milliseconds(timeout);
    ppoll(files: Object, count: libc::nfds_t, timeout: *const timespec, mask: Object)
        lasts timeout.as_ref().and_then(time::of_timespec);
    select(count: c_int, reads: Object, writes: Object, errors: Object, timeout: *mut timeval)
        lasts timeout.as_ref().and_then(time::of_timeval);
    pselect(count: c_int, reads: Object, writes: Object, errors: Object, timeout: *const timespec, mask: Object)
        lasts timeout.as_ref().and_then(time::of_timespec);
    epoll_wait(poller: c_int, events: Object, room: c_int, timeout: c_int) lasts milliseconds(timeout);
    epoll_pwait(poller: c_int, events: Object, room: c_int, timeout: c_int, mask: Object) lasts milliseconds(timeout);
}

/// # Safety
/// `deadline` is null or readable.
unsafe fn until(
    kind: clockid_t,
    deadline: *const timespec,
    has_timed_out: fn(c_int) -> bool,
    wait: impl FnOnce(*const timespec) -> c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    let end = unsafe { deadline.as_ref() }.and_then(time::of_timespec).filter(|_| time::is_virtual(kind));
    let Some((clock, end)) = Clock::get().zip(end) else { return wait(deadline) };
    let mut now = time::to_timespec(0);
    // SAFETY: `now` is writable.
    unsafe { tutti_real_clock_gettime(kind, &mut now) };
    let real_end = time::of_timespec(&now).unwrap_or(0).saturating_add(end.saturating_sub(clock.peek()));
    let result = wait(&time::to_timespec(real_end));
    if has_timed_out(result) {
        clock.advance_to(end);
    }
    result
}

fn within(length: Option<Nanoseconds>, wait: impl FnOnce() -> c_int) -> c_int {
    let Some((clock, length)) = Clock::get().zip(length.filter(|&length| length > 0)) else { return wait() };
    let end = clock.peek().saturating_add(length);
    let result = wait();
    if result == 0 {
        clock.advance_to(end);
    }
    result
}

fn milliseconds(timeout: c_int) -> Option<Nanoseconds> {
    Nanoseconds::try_from(timeout).ok().map(|timeout| timeout * MILLISECOND)
}

fn by_result(result: c_int) -> bool {
    result == libc::ETIMEDOUT
}

fn by_errno(result: c_int) -> bool {
    // SAFETY: the word is this thread's.
    result != 0 && by_result(unsafe { *libc::__errno_location() })
}
