//! Tables of which most pages are never used.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

/// Pairs that start as zeroes, and cost memory only where they are written. `calloc` would clear a table this small.
pub struct Pairs<const N: usize>(NonNull<[[u32; 2]; N]>);

// SAFETY: it owns its memory, as a `Box` does.
unsafe impl<const N: usize> Send for Pairs<N> {}
// SAFETY: as above.
unsafe impl<const N: usize> Sync for Pairs<N> {}

impl<const N: usize> Pairs<N> {
    const LAYOUT: Layout = Layout::new::<[[u32; 2]; N]>();
}

impl<const N: usize> Default for Pairs<N> {
    fn default() -> Self {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the kernel picks a free address, so no existing memory changes.
        let start = unsafe { libc::mmap(ptr::null_mut(), Self::LAYOUT.size(), access, flags, -1, 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        Self(start.unwrap_or_else(|| handle_alloc_error(Self::LAYOUT)))
    }
}

impl<const N: usize> Deref for Pairs<N> {
    type Target = [[u32; 2]; N];

    #[inline]
    fn deref(&self) -> &Self::Target {
        // SAFETY: the memory is ours, and any bytes are valid pairs.
        unsafe { self.0.as_ref() }
    }
}

impl<const N: usize> DerefMut for Pairs<N> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        // SAFETY: as above.
        unsafe { self.0.as_mut() }
    }
}

impl<const N: usize> Drop for Pairs<N> {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and no reference to it is left.
        unsafe { libc::munmap(self.0.as_ptr().cast(), Self::LAYOUT.size()) };
    }
}
