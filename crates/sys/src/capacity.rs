//! How much the machine can hold.

use std::mem::MaybeUninit;

/// The bytes of memory and swap together, or `usize::MAX` if the kernel does not say.
pub fn memory() -> usize {
    let mut facts = MaybeUninit::<libc::sysinfo>::zeroed();
    // SAFETY: the call only writes to `facts`, for which zeroes are valid too.
    let (status, facts) = unsafe { (libc::sysinfo(facts.as_mut_ptr()), facts.assume_init()) };
    let units = facts.totalram as usize + facts.totalswap as usize;
    if status == 0 { units.saturating_mul(facts.mem_unit as usize) } else { usize::MAX }
}
