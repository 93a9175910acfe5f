//! Hints to the processor's caches. They change no memory, and any address will do.

pub const LINE: usize = 64;

/// Starts to fetch a line for reading.
#[inline(always)]
pub fn fetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Starts to take a line from other cores, for writing.
#[inline(always)]
pub fn claim<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and processors without this one ignore it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _address, options(nostack, preserves_flags, readonly));
    }
}

/// Lets `pauses` go by, and keeps later loads from starting meanwhile.
#[inline(always)]
pub fn hold_back(pauses: u32) {
    if pauses != 0 {
        (0..pauses).for_each(|_| std::hint::spin_loop());
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has SSE2.
        unsafe {
            std::arch::x86_64::_mm_lfence();
        }
    }
}
