//! Takes an error to the right handler.

use tutti_params::{InitialErrhandler, Params};

use super::{Errhandler, Handled, Owner, report};
use crate::error::Error;
use crate::handle::{CommHandle, FileHandle, SessionHandle, WindowHandle};
use crate::process::Process;

/// The object that a call is about. It gets the errors that name no owner of their own.
#[derive(Clone, Copy, Debug)]
pub enum Subject {
    None,
    Comm(CommHandle),
    Window(WindowHandle),
    File(FileHandle),
    Session(SessionHandle),
}

/// Runs the handler for an error in `call`, and gives the code to return if the program goes on.
#[cold]
#[inline(never)]
pub fn raise(process: &Process, call: &str, subject: Subject, error: Error) -> i32 {
    let owner = match error.owner().cloned().or_else(|| find(process, subject)) {
        Some(owner) if owner.errhandler().chosen().is_some() => Some(owner),
        // Programs written for MPICH expect the world's handler to serve objects that were never given one.
        Some(owner) => with_chosen_handler(process, CommHandle::WORLD).or(Some(owner)),
        None => fallback(process),
    };
    let code = call_handler(process, call, owner, &error);
    if code == error.code() { error.returned() } else { code }
}

/// Runs `owner`'s handler, or the initial one. Gives the code, which a program's handler may have changed.
pub fn call_handler(process: &Process, call: &str, owner: Option<Owner>, error: &Error) -> i32 {
    process.codes.remember(call, error);
    let Some(owner) = owner else {
        let returns = Params::load().is_ok_and(|params| params.initial_errhandler == InitialErrhandler::Return);
        return if returns { error.code() } else { report::fatal(call, error) };
    };
    match owner.errhandler().get() {
        Errhandler::AreFatal | Errhandler::Abort => report::fatal(call, error),
        Errhandler::Return => error.code(),
        Errhandler::User(user) => {
            let (handle, code) = (owner.raw_handle(), error.code());
            process.unlocked(|| (user.callback)(handle, code))
        }
    }
}

fn find(process: &Process, subject: Subject) -> Option<Owner> {
    match subject {
        Subject::Comm(handle) => Handled::owner(process, handle).ok(),
        Subject::Window(handle) => Handled::owner(process, handle).ok(),
        Subject::Session(handle) => Handled::owner(process, handle).ok(),
        Subject::File(handle) => Some(Handled::owner(process, handle).unwrap_or_else(|_| process.files.null())),
        Subject::None => None,
    }
}

/// The standard gives errors without an object to `MPI_COMM_SELF`. Before MPI 4.0 it gave them to `MPI_COMM_WORLD`,
/// so a program that has chosen a handler only there is served by that one.
fn fallback(process: &Process) -> Option<Owner> {
    with_chosen_handler(process, CommHandle::SELF).or_else(|| with_chosen_handler(process, CommHandle::WORLD))
}

fn with_chosen_handler(process: &Process, comm: CommHandle) -> Option<Owner> {
    find(process, Subject::Comm(comm)).filter(|comm| comm.errhandler().chosen().is_some())
}
