//! The `LD_PRELOAD` library of simulated ranks. It forks them from one loaded program ([`nursery`]), and makes their
//! clocks and sleeps virtual ([`rank`]).
//!
//! `cargo xtask install` builds it with the `audit` profile; other builds serve lints. Its constructor runs before
//! libc's and any sanitizer's, so it reaches the kernel through `libc::syscall` only.

#![cfg_attr(panic = "abort", no_std)]

mod clocks;
mod next;
mod nursery;
mod rank;
mod time;
mod variables;
mod waits;

use core::ffi::c_char;

use crate::variables::Variables;

#[link(name = "c")]
unsafe extern "C" {}

type Constructor = unsafe extern "C" fn(i32, *const *const c_char, *const *mut c_char);

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: Constructor = start;

unsafe extern "C" fn start(_count: i32, _arguments: *const *const c_char, environment: *const *mut c_char) {
    // SAFETY: the loader passes the process's variables, and there are no threads yet.
    let variables = unsafe { Variables::new(environment) };
    nursery::serve_if_asked(&variables);
    rank::join(&variables);
}

fn exit(status: i32) -> ! {
    loop {
        // SAFETY: it touches no memory.
        unsafe { libc::syscall(libc::SYS_exit_group, status) };
    }
}

fn fail(message: &str) -> ! {
    // SAFETY: the kernel only reads the message.
    unsafe { libc::syscall(libc::SYS_write, libc::STDERR_FILENO, message.as_ptr(), message.len()) };
    exit(1)
}

#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    fail("tutti: internal error in libtutti-preload.so\n")
}
