//! The symmetric heap.

use tutti_shmem::{self as shmem, Call};

pub fn malloc(size: usize, call: Call) -> *mut u8 {
    shmem::malloc(call, size)
}

/// All of the heap is of one kind, so hints change nothing.
pub fn malloc_with_hints(size: usize, _hints: i64, call: Call) -> *mut u8 {
    shmem::malloc(call, size)
}

pub fn calloc(count: usize, size: usize, call: Call) -> *mut u8 {
    shmem::calloc(call, count, size)
}

pub fn align(alignment: usize, size: usize, call: Call) -> *mut u8 {
    shmem::align(call, alignment, size)
}

pub unsafe fn realloc(block: *mut u8, size: usize, call: Call) -> *mut u8 {
    shmem::realloc(call, block, size)
}

pub unsafe fn free(block: *mut u8, call: Call) {
    shmem::free(call, block);
}
