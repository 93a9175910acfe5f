//! Error handlers, classes and codes.

use tutti_core::errhandler::{Handled, call_handler};

use crate::prelude::*;

pub fn comm_create_errhandler(
    process: &Process,
    callback: ErrorCallback,
    errhandler: Out<ErrhandlerHandle>,
) -> Result<()> {
    errhandler.set(process.create_errhandler::<kind::Comm>(callback)?)
}

pub fn win_create_errhandler(
    process: &Process,
    callback: ErrorCallback,
    errhandler: Out<ErrhandlerHandle>,
) -> Result<()> {
    errhandler.set(process.create_errhandler::<kind::Window>(callback)?)
}

pub fn file_create_errhandler(
    process: &Process,
    callback: ErrorCallback,
    errhandler: Out<ErrhandlerHandle>,
) -> Result<()> {
    errhandler.set(process.create_errhandler::<kind::File>(callback)?)
}

pub fn session_create_errhandler(
    process: &Process,
    callback: ErrorCallback,
    errhandler: Out<ErrhandlerHandle>,
) -> Result<()> {
    errhandler.set(process.create_errhandler::<kind::Session>(callback)?)
}

pub fn errhandler_free(process: &Process, errhandler: &mut ErrhandlerHandle) -> Result<()> {
    process.free_errhandler(*errhandler)?;
    *errhandler = ErrhandlerHandle::NULL;
    Ok(())
}

pub fn set<K: Handled>(process: &Process, object: Handle<K>, errhandler: ErrhandlerHandle) -> Result<()> {
    K::owner(process, object)?.errhandler().set(process.errhandler::<K>(errhandler)?);
    Ok(())
}

pub fn get<K: Handled>(process: &Process, object: Handle<K>, errhandler: Out<ErrhandlerHandle>) -> Result<()> {
    errhandler.set(process.hold_errhandler(K::owner(process, object)?.errhandler().get())?)
}

pub fn call<K: Handled>(process: &Process, object: Handle<K>, errorcode: i32) -> Result<()> {
    let call = format!("MPI_{}_call_errhandler", K::PREFIX);
    call_handler(process, &call, Some(K::owner(process, object)?), &process.codes.raised_by_program(errorcode));
    Ok(())
}

pub use call as comm_call_errhandler;
pub use call as file_call_errhandler;
pub use call as session_call_errhandler;
pub use call as win_call_errhandler;
pub use get as comm_get_errhandler;
pub use get as file_get_errhandler;
pub use get as session_get_errhandler;
pub use get as win_get_errhandler;
pub use set as comm_set_errhandler;
pub use set as file_set_errhandler;
pub use set as session_set_errhandler;
pub use set as win_set_errhandler;

pub fn error_class(process: &Process, errorcode: i32, errorclass: Out<i32>) -> Result<()> {
    errorclass.set(process.codes.class_of(errorcode)?)
}

pub fn error_string(process: &Process, errorcode: i32, string: OutString, resultlen: Out<i32>) -> Result<()> {
    resultlen.set(string.write(process.codes.text_of(errorcode)?)?)
}

pub fn add_error_class(process: &Process, errorclass: Out<i32>) -> Result<()> {
    errorclass.set(process.codes.add_class())
}

pub fn add_error_code(process: &Process, errorclass: i32, errorcode: Out<i32>) -> Result<()> {
    errorcode.set(process.codes.add_code(errorclass)?)
}

pub fn add_error_string(process: &Process, errorcode: i32, string: &CStr) -> Result<()> {
    process.codes.set_text(errorcode, string.to_bytes())
}

pub fn remove_error_class(process: &Process, errorclass: i32) -> Result<()> {
    process.codes.remove_class(errorclass)
}

pub fn remove_error_code(process: &Process, errorcode: i32) -> Result<()> {
    process.codes.remove_code(errorcode)
}

pub fn remove_error_string(process: &Process, errorcode: i32) -> Result<()> {
    process.codes.remove_text(errorcode)
}
