//! Attribute keys whose callbacks are each written for C or for C++.

use std::ffi::c_void;
use std::ptr;

use tutti_capi::arguments::{CValue, enter};
use tutti_core::attribute::{Copying, DeleteCallback, Value};
use tutti_core::errhandler::Subject;
use tutti_core::error::SUCCESS;
use tutti_core::handle::kind;

use super::object::{Object, Wrapped};
use crate::c::{CopyFn, DeleteFn, ErrorCode, Keyval, Opaque};

type Pointer = *mut c_void;
type Copy<K> = extern "C-unwind" fn(&Object<Opaque<K>>, Keyval, Pointer, Pointer, &mut Pointer, &mut bool) -> ErrorCode;
type Delete<K> = extern "C-unwind" fn(&mut Object<Opaque<K>>, Keyval, Pointer, Pointer) -> ErrorCode;

fn copying<K: Wrapped + 'static>(function: Copy<K>, state: Pointer) -> Copying {
    Copying::User(Box::new(move |object, key, value| {
        let (mut copy, mut is_copied) = (ptr::null_mut(), false);
        let code =
            function(&K::object(object), CValue::store(key), state, value.as_pointer(), &mut copy, &mut is_copied);
        match code.load() {
            SUCCESS => Ok(is_copied.then_some(Value::Pointer(copy))),
            code => Err(code),
        }
    }))
}

fn deleting<K: Wrapped + 'static>(function: Delete<K>, state: Pointer) -> DeleteCallback {
    Box::new(move |object, key, value| {
        function(&mut K::object(object), CValue::store(key), value.as_pointer(), state).load()
    })
}

macro_rules! creators {
    ($($kind:ident, $call:literal: $name:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C-unwind" fn $name(
            c_copy: CopyFn<Opaque<kind::$kind>>,
            c_delete: DeleteFn<Opaque<kind::$kind>>,
            copy: Option<Copy<kind::$kind>>,
            delete: Option<Delete<kind::$kind>>,
            state: Pointer,
            keyval: &mut Keyval,
        ) -> ErrorCode {
            CValue::store(enter($call, true, Subject::None, |process| {
                let copy = copy.map_or_else(|| c_copy.wrap("copy_fn", state), |copy| Ok(copying(copy, state)))?;
                let delete = match delete {
                    Some(delete) => Some(deleting(delete, state)),
                    None => c_delete.wrap("delete_fn", state)?,
                };
                *keyval = CValue::store(process.keyvals.create::<kind::$kind>(copy, delete)?);
                Ok(())
            }))
        }
    )*};
}

creators! {
    Comm, "MPI::Comm::Create_keyval":
    _ZN3MPI4Comm16do_create_keyvalEPFiP19ompi_communicator_tiPvS3_S3_PiEPFiS2_iS3_S3_EPFiRKS0_iS3_S3_S3_RbEPFiRS0_iS3_S3_ES3_Ri;
    Datatype, "MPI::Datatype::Create_keyval":
    _ZN3MPI8Datatype16do_create_keyvalEPFiP15ompi_datatype_tiPvS3_S3_PiEPFiS2_iS3_S3_EPFiRKS0_iS3_PKvS3_RbEPFiRS0_iS3_S3_ES3_Ri;
    Window, "MPI::Win::Create_keyval":
    _ZN3MPI3Win16do_create_keyvalEPFiP10ompi_win_tiPvS3_S3_PiEPFiS2_iS3_S3_EPFiRKS0_iS3_S3_S3_RbEPFiRS0_iS3_S3_ES3_Ri;
}
