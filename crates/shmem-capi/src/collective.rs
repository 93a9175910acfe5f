//! Collectives on teams and active sets.

use tutti_datatype::{Basic, Operation};
use tutti_shmem::Call;
use tutti_shmem::collective::{self, Among};
pub use tutti_shmem::collective::{barrier_all, sync_all};
use tutti_shmem::team::TeamHandle;

pub const AND: Operation = Operation::BitAnd;
pub const OR: Operation = Operation::BitOr;
pub const XOR: Operation = Operation::BitXor;
pub const MAX: Operation = Operation::Max;
pub const MIN: Operation = Operation::Min;
pub const SUM: Operation = Operation::Sum;
pub const PROD: Operation = Operation::Product;

pub fn barrier(among: Among, call: Call) -> i32 {
    collective::barrier(call, among)
}

pub fn sync(among: Among, call: Call) -> i32 {
    collective::sync(call, among)
}

#[inline(never)]
pub unsafe fn broadcast(
    among: Among,
    dest: *mut u8,
    source: *const u8,
    count: usize,
    root: i32,
    width: usize,
    call: Call,
) -> i32 {
    collective::broadcast(call, among, dest, source, count, width, root)
}

macro_rules! exchanges {
    ($($name:ident),*) => {$(
        #[inline(never)]
        pub unsafe fn $name(among: Among, dest: *mut u8, source: *const u8, count: usize, width: usize, call: Call) -> i32 {
            collective::$name(call, among, dest, source, count, width)
        }
    )*};
}

exchanges!(collect, fcollect, alltoall);

#[inline(never)]
pub unsafe fn alltoalls(
    among: Among,
    dest: *mut u8,
    source: *const u8,
    dest_stride: isize,
    source_stride: isize,
    count: usize,
    width: usize,
    call: Call,
) -> i32 {
    collective::alltoalls(call, among, dest, source, dest_stride, source_stride, count, width)
}

#[inline(never)]
pub unsafe fn reduce(
    among: Among,
    dest: *mut u8,
    source: *const u8,
    count: usize,
    basic: Basic,
    operation: Operation,
    call: Call,
) -> i32 {
    collective::reduce(call, among, dest, source, count, basic, operation)
}

/// A negative count becomes a huge one, which is refused.
pub unsafe fn to_all(
    among: Among,
    dest: *mut u8,
    source: *const u8,
    count: i32,
    basic: Basic,
    operation: Operation,
    call: Call,
) {
    reduce(among, dest, source, count as usize, basic, operation, call);
}

#[inline(never)]
pub unsafe fn scan(
    team: TeamHandle,
    dest: *mut u8,
    source: *const u8,
    count: usize,
    basic: Basic,
    is_exclusive: bool,
    call: Call,
) -> i32 {
    collective::scan(call, team, dest, source, count, basic, is_exclusive)
}
