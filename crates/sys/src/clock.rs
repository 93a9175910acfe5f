//! The machine's clock, and the way by which a simulation takes over the program's.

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

/// What the library that is preloaded into simulated ranks needs for the program's clocks and sleeps. Times are seconds.
#[repr(C)]
pub struct Simulator {
    /// The rank's time, free of charge. Any thread may call it.
    pub peek: extern "C" fn() -> f64,
    /// Gives the time and charges for the reading. NaN means that this cannot be done now.
    pub read: extern "C" fn() -> f64,
    /// False means that this cannot be done now.
    pub sleep: extern "C" fn(f64) -> bool,
}

/// Makes this thread's clocks and sleeps those of the simulator. Returns the virtual time that it has used until now.
pub fn simulate(simulator: &'static Simulator) -> f64 {
    type Attach = Option<extern "C" fn(&'static Simulator) -> f64>;
    // SAFETY: the name is a C string, and `crates/preload` gives the function this type.
    let attach: Attach = unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"tutti_clock_attach".as_ptr())) };
    attach.map_or(0.0, |attach| attach(simulator))
}

/// The functions that Tutti's libraries use in place of libc's, which are virtual in a simulated rank.
pub mod real {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;
    use std::sync::atomic::AtomicPtr;
    use std::sync::atomic::Ordering::Relaxed;

    use libc::{clockid_t, timespec};

    static READ: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

    /// # Safety
    /// As for libc's.
    pub unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
        let known = READ.load(Relaxed);
        let read = if known.is_null() { find() } else { known };
        // SAFETY: both functions that `find` looks for have this type.
        unsafe { std::mem::transmute::<*mut c_void, unsafe extern "C" fn(clockid_t, *mut timespec) -> c_int>(read)(clock, time) }
    }

    #[cold]
    fn find() -> *mut c_void {
        // SAFETY: the names are C strings, and libc has the second. The first's absence is not left for `dlerror`.
        let read = unsafe {
            let past_preloaded = libc::dlsym(libc::RTLD_DEFAULT, c"tutti_real_clock_gettime".as_ptr());
            if past_preloaded.is_null() { libc::dlsym(libc::RTLD_DEFAULT, c"clock_gettime".as_ptr()) } else { past_preloaded }
        };
        READ.store(read, Relaxed);
        read
    }

    /// # Safety
    /// As for libc's.
    pub unsafe extern "C" fn clock_nanosleep(clock: clockid_t, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int {
        // SAFETY: the caller's promise.
        let result = unsafe { libc::syscall(libc::SYS_clock_nanosleep, clock, flags, time, left) };
        if result == 0 { 0 } else { std::io::Error::last_os_error().raw_os_error().unwrap_or(libc::EINVAL) }
    }
}
