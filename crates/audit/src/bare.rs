//! What compiled Rust expects of `std` and libc. Volatile accesses keep the loops from becoming calls of themselves.

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    crate::kernel::write_error([b"tutti: internal error in libtutti-audit.so\n"]);
    crate::kernel::exit(1)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcpy(to: *mut u8, from: *const u8, count: usize) -> *mut u8 {
    // SAFETY: C's rules for this function.
    (0..count).for_each(|index| unsafe { to.add(index).write_volatile(*from.add(index)) });
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memset(to: *mut u8, byte: i32, count: usize) -> *mut u8 {
    // SAFETY: C's rules for this function.
    (0..count).for_each(|index| unsafe { to.add(index).write_volatile(byte as u8) });
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, count: usize) -> i32 {
    // SAFETY: C's rules for this function.
    let at = |bytes: *const u8, index| i32::from(unsafe { bytes.add(index).read_volatile() });
    (0..count).map(|index| at(left, index) - at(right, index)).find(|&difference| difference != 0).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bcmp(left: *const u8, right: *const u8, count: usize) -> i32 {
    // SAFETY: the rules are the same.
    unsafe { memcmp(left, right, count) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strlen(text: *const u8) -> usize {
    // SAFETY: C's rules for this function.
    (0..).take_while(|&index| unsafe { text.add(index).read_volatile() } != 0).count()
}
