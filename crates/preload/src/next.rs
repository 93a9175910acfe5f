//! Finds the functions that ours stand in front of.

use core::ffi::{CStr, c_void};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

/// Calls the next definition of a function. The caller vouches for its type and arguments.
macro_rules! next {
    ($name:ident($($argument:expr),*) -> $result:ty) => {{
        static FOUND: core::sync::atomic::AtomicPtr<core::ffi::c_void> = core::sync::atomic::AtomicPtr::new(core::ptr::null_mut());
        let name = core::ffi::CStr::from_bytes_with_nul_unchecked(concat!(stringify!($name), "\0").as_bytes());
        let function: unsafe extern "C" fn($($crate::next::inferred!($argument)),*) -> $result =
            core::mem::transmute($crate::next::find(&FOUND, name));
        function($($argument),*)
    }};
}

macro_rules! inferred {
    ($argument:expr) => {
        _
    };
}

pub(crate) use {inferred, next};

pub fn find(found: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
    if found.load(Relaxed).is_null() {
        // SAFETY: the names are C strings.
        let address = unsafe {
            // Before glibc 2.36, `dlsym` would give the function for conditions of another layout.
            let has_old_version = cfg!(target_arch = "x86_64") && name == c"pthread_cond_timedwait";
            match has_old_version {
                true => libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), c"GLIBC_2.3.2".as_ptr()),
                false => libc::dlsym(libc::RTLD_NEXT, name.as_ptr()),
            }
        };
        if address.is_null() {
            crate::fail("tutti: this program's libc lacks a function that simulated clocks need; glibc 2.31 has all\n");
        }
        found.store(address, Relaxed);
    }
    found.load(Relaxed)
}
