//! Keeps the library's own timeouts real in a simulated rank, where libc's clocks and sleeps are replaced.
//!
//! A hidden definition takes all of this library's calls of a name, Rust's `std` included, and nobody else's.

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {}"
    };
}

macro_rules! keep_real {
    ($($name:ident),*) => {$(
        std::arch::global_asm!(
            concat!(".text\n.p2align 2\n.globl ", stringify!($name), "\n.hidden ", stringify!($name)),
            concat!(stringify!($name), ":"),
            jump!(),
            sym tutti_sys::real_time::$name,
        );
    )*};
}

keep_real!(clock_gettime, clock_nanosleep);
