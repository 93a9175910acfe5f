//! The `MPIX_` functions, and others that only Open MPI has.
//!
//! A process that fails ends a Tutti job. So while a program runs, no process has failed and nothing is revoked, and
//! that is what the calls for fault tolerance say.
#![allow(non_snake_case, reason = "Open MPI chose the names")]

use std::ffi::c_char;

use tutti_capi::arguments::{CValue, OutSlot, enter};
use tutti_capi::prelude::*;
use tutti_core::errhandler::Subject;

use crate::c::{self, Comm, ErrorCode, Group, Info, Request, Session};
use crate::common::entry_points::*;
use crate::common::neutral;

#[allow(clippy::all, clippy::undocumented_unsafe_blocks)]
mod persistent_collectives {
    use crate::c;
    use crate::common::entry_points::*;

    include!(concat!(env!("OUT_DIR"), "/aliases.rs"));
}

/// Defines each function under its name and its profiling name. The body gets the lock and a valid communicator.
macro_rules! on_communicator {
    ($($name:ident $profiled:ident($comm:ident $(, $argument:ident: $type:ty)*) $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $profiled($comm: Comm $(, $argument: $type)*) -> ErrorCode {
            CValue::store(enter(stringify!($name), true, Subject::Comm($comm.load()), |process| {
                process.comm($comm.load())?;
                $body
            }))
        }

        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($comm: Comm $(, $argument: $type)*) -> ErrorCode {
            // SAFETY: both ask the same of the program.
            unsafe { $profiled($comm $(, $argument)*) }
        }
    )*};
}

on_communicator! {
    MPIX_Comm_revoke PMPIX_Comm_revoke(comm) Err(unsupported("Tutti cannot revoke a communicator."));
    MPIX_Comm_failure_ack PMPIX_Comm_failure_ack(comm) Ok(());
    MPIX_Comm_is_revoked PMPIX_Comm_is_revoked(comm, flag: Output<i32>) flag.set("flag", false);
    MPIX_Comm_ack_failed PMPIX_Comm_ack_failed(comm, _most: i32, acked: Output<i32>) acked.set("num_acked", 0_i32);
    MPIX_Comm_get_failed PMPIX_Comm_get_failed(comm, group: Output<Group>) group.set("failedgroup", GroupHandle::EMPTY);
    MPIX_Comm_failure_get_acked PMPIX_Comm_failure_get_acked(comm, group: Output<Group>)
        group.set("failedgrp", GroupHandle::EMPTY);
}

/// Where a program wants a result. Only C can make one, and it is null or writable.
#[repr(transparent)]
struct Output<C>(*mut C);

impl<C> Output<C> {
    fn set<T>(self, name: &str, value: T) -> Result<()>
    where
        C: CValue<T>,
    {
        // SAFETY: see the type.
        unsafe { OutSlot::new(self.0, name) }?.get().set(value)
    }
}

/// Defines each function, under both names, as a standard call with the same pointers.
macro_rules! as_standard_call {
    ($($name:ident $profiled:ident($($argument:ident: $type:ty),*) $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $profiled($($argument: $type),*) -> ErrorCode {
            // SAFETY: the program vouches for the pointers, as it would for the standard call.
            unsafe { $body }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> ErrorCode {
            // SAFETY: both ask the same of the program.
            unsafe { $profiled($($argument),*) }
        }
    )*};
}

as_standard_call! {
    MPIX_Comm_shrink PMPIX_Comm_shrink(comm: Comm, new: *mut Comm) PMPI_Comm_split(comm, 0, 0, new);
    MPIX_Comm_agree PMPIX_Comm_agree(comm: Comm, flag: *mut i32) {
        // A copy, since intercommunicators have no `MPI_IN_PLACE`.
        let mut own = flag.as_ref().copied().unwrap_or_default();
        PMPI_Allreduce(buffer(&mut own), buffer(flag), 1, predefined(neutral::MPI_INT), predefined(neutral::MPI_BAND), comm)
    };
    MPIX_Comm_iagree PMPIX_Comm_iagree(comm: Comm, flag: *mut i32, request: *mut Request) {
        let (int, and) = (predefined(neutral::MPI_INT), predefined(neutral::MPI_BAND));
        if is_inter(comm) {
            refuse("MPIX_Comm_iagree", Subject::Comm(comm.load()), "On an intercommunicator, use MPIX_Comm_agree.")
        } else {
            PMPI_Iallreduce(Address::IN_PLACE, buffer(flag), 1, int, and, comm, request)
        }
    };
}

fn is_inter(comm: Comm) -> bool {
    tutti_core::process::enter().comm(comm.load()).is_ok_and(|comm| comm.is_inter())
}

fn buffer(flag: *mut i32) -> Address {
    Address(flag.cast())
}

fn predefined<K: tutti_core::handle::Kind>(raw: i64) -> c::Opaque<K> {
    CValue::store(Handle::<K>::from_raw(raw as u32))
}

fn unsupported(cause: &'static str) -> Error {
    Error::new(Class::UnsupportedOperation, cause)
}

fn refuse(call: &'static str, subject: Subject, cause: &'static str) -> ErrorCode {
    CValue::store(enter(call, false, subject, |_| Err(unsupported(cause))))
}

/// Tutti takes no buffer in a device's memory.
#[unsafe(no_mangle)]
extern "C" fn MPIX_Query_cuda_support() -> i32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn MPIX_Query_rocm_support() -> i32 {
    0
}

#[unsafe(no_mangle)]
extern "C-unwind" fn OMPI_Affinity_str(_format: i32, _: *mut c_char, _: *mut c_char, _: *mut c_char) -> ErrorCode {
    refuse("OMPI_Affinity_str", Subject::None, "Use MPI_Get_hw_resource_info to learn where a rank is bound.")
}

/// Open MPI 5 has this, although the standard does not. Like any hint, these may be ignored.
#[unsafe(no_mangle)]
extern "C-unwind" fn PMPI_Session_set_info(session: Session, info: Info) -> ErrorCode {
    CValue::store(enter("MPI_Session_set_info", true, Subject::Session(session.load()), |process| {
        process.session(session.load())?;
        process.info(info.load()).map(drop)
    }))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn MPI_Session_set_info(session: Session, info: Info) -> ErrorCode {
    PMPI_Session_set_info(session, info)
}
