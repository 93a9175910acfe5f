//! `p` and `g` for `long double`, which Rust cannot pass. A few instructions move the value to or from memory.

/// Defines an entry point. Its second half gets the value's address after the other arguments.
macro_rules! long_double {
    ($access:ident $name:ident($($ctx:ident)?) $call:expr) => {
        const _: () = {
            unsafe extern "C-unwind" fn in_memory($($ctx: Ctx,)? remote: *mut u8, pe: i32, value: *mut u8) {
                let ctx = long_double!(@either $($ctx,)? Ctx::DEFAULT);
                long_double!(@move $access, remote, value, pe, ctx, $call);
            }

            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name() {
                long_double!(@bridge $access $($ctx)?, in_memory)
            }
        };
    };
    (@either $first:expr $(, $second:expr)?) => { $first };
    (@move p, $remote:ident, $value:ident, $($rest:expr),*) => { rma::put::<16>($remote, $value, 1, $($rest),*) };
    (@move g, $remote:ident, $value:ident, $($rest:expr),*) => { rma::get::<16>($value, $remote, 1, $($rest),*) };
    (@bridge $access:ident, $half:ident) => { bridge!($access, "rdx", "x2", $half) };
    (@bridge $access:ident ctx, $half:ident) => { bridge!($access, "rcx", "x3", $half) };
}

/// An argument lies on the stack, and a result in the x87's first register.
#[cfg(target_arch = "x86_64")]
macro_rules! bridge {
    (p, $register:literal, $_:literal, $half:ident) => {
        std::arch::naked_asm!(concat!("lea ", $register, ", [rsp + 8]"), "jmp {}", sym $half)
    };
    (g, $register:literal, $_:literal, $half:ident) => {
        std::arch::naked_asm!(
            ".cfi_startproc; sub rsp, 24; .cfi_def_cfa_offset 32",
            concat!("mov ", $register, ", rsp"),
            "call {}",
            "fld tbyte ptr [rsp]",
            "add rsp, 24; .cfi_def_cfa_offset 8; ret; .cfi_endproc",
            sym $half,
        )
    };
}

/// Both an argument and a result lie in `q0`.
#[cfg(target_arch = "aarch64")]
macro_rules! bridge {
    ($access:ident, $_:literal, $register:literal, $half:ident) => {
        std::arch::naked_asm!(
            "stp x29, x30, [sp, -32]!; mov x29, sp; str q0, [sp, 16]",
            concat!("add ", $register, ", sp, 16"),
            "bl {}",
            "ldr q0, [sp, 16]; ldp x29, x30, [sp], 32; ret",
            sym $half,
        )
    };
}
