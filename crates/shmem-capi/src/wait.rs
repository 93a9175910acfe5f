//! Waits, tests and locks.

use tutti_shmem::{self as shmem, Call, Ivar, Ivars, Values};

const CMP_NE: i32 = 1;

#[inline(never)]
pub unsafe fn wait_until<T: Ivar>(ivar: *mut T, cmp: i32, value: T, call: Call) {
    shmem::wait_until(call, ivar, cmp, value);
}

pub unsafe fn wait<T: Ivar>(ivar: *mut T, value: T, call: Call) {
    wait_until(ivar, CMP_NE, value, call);
}

#[inline(never)]
pub unsafe fn test<T: Ivar>(ivar: *mut T, cmp: i32, value: T, call: Call) -> i32 {
    shmem::test(call, ivar, cmp, value).into()
}

/// Makes the handlers for one value and for a vector of them. `$body` sees them as `$ivars`.
macro_rules! several {
    ($same:ident, $each:ident, |$waits:ident, $call:ident, $ivars:ident $(, $indices:ident)?| -> $result:ty $body:block) => {
        several!($same(T, Same), |$waits, $call, $ivars $(, $indices)?| -> $result $body);
        several!($each(*const T, Each), |$waits, $call, $ivars $(, $indices)?| -> $result $body);
    };
    ($name:ident($values:ty, $variant:ident), |$waits:ident, $call:ident, $ivars:ident $(, $indices:ident)?|
        -> $result:ty $body:block) => {
        #[inline(never)]
        pub unsafe fn $name<T: Ivar>(
            ivars: *mut T, count: usize, $($indices: *mut usize,)? status: *const i32, cmp: i32, values: $values,
            $waits: bool, $call: Call,
        ) -> $result {
            let $ivars = Ivars { ivars, count, status, cmp, values: Values::$variant(values) };
            $body
        }
    };
}

several!(all, all_vector, |waits, call, ivars| -> i32 {
    if waits {
        shmem::wait_all(call, ivars);
        return 1;
    }
    shmem::test_all(call, ivars).into()
});
several!(any, any_vector, |waits, call, ivars| -> usize {
    if waits { shmem::wait_any(call, ivars) } else { shmem::test_any(call, ivars) }
});
several!(some, some_vector, |waits, call, ivars, indices| -> usize {
    if waits { shmem::wait_some(call, ivars, indices) } else { shmem::test_some(call, ivars, indices) }
});

pub unsafe fn signal_fetch(signal: *const u64, call: Call) -> u64 {
    shmem::signal_fetch(call, signal)
}

pub unsafe fn signal_wait_until(signal: *mut u64, cmp: i32, value: u64, call: Call) -> u64 {
    shmem::signal_wait_until(call, signal, cmp, value)
}

pub unsafe fn set_lock(lock: *mut i64, call: Call) {
    shmem::set_lock(call, lock);
}

pub unsafe fn clear_lock(lock: *mut i64, call: Call) {
    shmem::clear_lock(call, lock);
}

pub unsafe fn test_lock(lock: *mut i64, call: Call) -> i32 {
    (!shmem::test_lock(call, lock)).into()
}
