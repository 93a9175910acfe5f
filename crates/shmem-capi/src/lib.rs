//! OpenSHMEM's C entry points, which a library exports by naming this crate. They convert, and decide nothing.
//!
//! The entry points are generated from `api/shmem`. Their handlers are `#[inline(never)]`, so that all names of an
//! operation share one body. Each handler's caller is a C program, and owes it what the standard asks of the arguments.
#![allow(clippy::too_many_arguments, reason = "the standard sets the signatures")]
#![allow(unsafe_op_in_unsafe_fn, reason = "a handler only passes its caller's promise on")]

mod atomic;
mod collective;
mod element;
mod heap;
#[macro_use]
mod long_double;
mod rma;
mod setup;
mod team;
mod wait;

#[allow(non_snake_case, unused_variables)]
mod entry_points {
    use std::ffi::c_char;

    use tutti_datatype::Basic;
    use tutti_shmem::collective::Among;
    use tutti_shmem::team::{Config, TeamHandle};
    use tutti_shmem::{Call, Ctx};

    use crate::{atomic, collective, heap, rma, setup, team, wait};

    include!(concat!(env!("OUT_DIR"), "/entry_points.rs"));

    // Executables hold copies of these, made when they are loaded. So the values never change.
    #[unsafe(export_name = "oshmem_ctx_default")]
    static DEFAULT_CONTEXT: Ctx = Ctx::DEFAULT;
    #[unsafe(export_name = "oshmem_team_world")]
    static WORLD: TeamHandle = TeamHandle::WORLD;
    #[unsafe(export_name = "oshmem_team_shared")]
    static SHARED: TeamHandle = TeamHandle::SHARED;
}

/// Where a call is to put a result.
fn required<T>(pointer: *mut T, name: &str, call: tutti_shmem::Call) -> *mut T {
    if pointer.is_null() {
        refuse_null(name, call);
    }
    pointer
}

#[cold]
fn refuse_null(name: &str, call: tutti_shmem::Call) -> ! {
    tutti_shmem::fail(call, &format!("The argument {name} is NULL."))
}
