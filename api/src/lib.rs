//! The table of MPI functions, and the generators that read it.
//!
//! `table/CHAPTER.txt` has one entry for each function. A line that starts with a space continues the entry above.
//!
//! ```text
//! Waitall(count: length, array_of_requests: inout request[count], array_of_statuses: out status[])
//! Wtime() -> double unlocked
//! ```
//!
//! A parameter is `NAME: [large_only] [optional] [out|inout|ref] KIND`, with [`kind`] listing the kinds. `ref` is an
//! input that C passes by address, and an `optional` pointer may be null.
//! An array has brackets, which hold the parameter or constant that gives its length, if one does.
//! A function has a `_c` form when one of its kinds is wider there; a `large_only` parameter exists only in that form.
//! A function needs MPI to be open, unless it is marked `anytime`, or `unlocked`, which also does not take the lock.
//! One marked `tool` belongs to `MPI_T`, whose errors reach no handler.
//! The handler of a function marked `sized` takes `large: bool`, which says whether the `_c` form was called.
#![forbid(unsafe_code)]

pub mod abi;
pub mod constants;
pub mod entry_points;
pub mod fortran_entry;
pub mod handlers;
pub mod header;
pub mod kind;
pub mod modules;
pub mod shmem;
pub mod table;

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
