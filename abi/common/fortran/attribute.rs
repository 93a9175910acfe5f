//! Attributes. Fortran stores integers, and reads what C stored as the integer that is its address.

use std::ffi::c_void;
use std::{mem, ptr};

use tutti_capi::arguments::{CValue, enter};
use tutti_core::attribute::{Cache, Value, key};
use tutti_core::errhandler::Subject;
use tutti_core::handle::{Handle, kind};

use super::value::{Integer, abi_code, assign, c_handle, finish, value_of};
use crate::{c, f};

/// An INTEGER in the calls of MPI-1, and an address-sized one in the others.
pub trait Width: Copy + Default + PartialEq + 'static {
    fn narrowed(value: isize) -> Self;
    fn stored(self) -> Value;

    fn of(value: &Value) -> Self {
        Self::narrowed(match value {
            Value::Pointer(pointer) => pointer.expose_provenance() as isize,
            Value::Int(value) => **value as isize,
            Value::Aint(value) => **value,
        })
    }
}

impl Width for i32 {
    fn narrowed(value: isize) -> Self {
        value as i32
    }

    fn stored(self) -> Value {
        Value::int(self)
    }
}

impl Width for isize {
    fn narrowed(value: isize) -> Self {
        value
    }

    fn stored(self) -> Value {
        Value::aint(self)
    }
}

macro_rules! accessors {
    ($($set:ident $set_name:literal, $get:ident $c_get:ident $get_name:literal: $kind:ident, $width:ty, $subject:expr;)*) => {$(
        pub unsafe extern "C-unwind" fn $set(
            object: *mut Integer<kind::$kind>,
            keyval: *mut i32,
            value: *mut $width,
            ierror: *mut c::ErrorCode,
        ) {
            let object: Handle<kind::$kind> = value_of(object).load();
            let (keyval, value) = (c_keyval(keyval).load(), value_of(value).stored());
            let code = enter($set_name, true, $subject(object), |process| {
                Cache::with_attributes(process, object, |attributes| attributes.set(process, object, keyval, value))
            });
            finish(ierror, abi_code(code));
        }

        pub unsafe extern "C-unwind" fn $get(
            object: *mut Integer<kind::$kind>,
            keyval: *mut i32,
            value: *mut $width,
            flag: *mut i32,
            ierror: *mut c::ErrorCode,
        ) {
            unsafe extern "C-unwind" {
                #[allow(improper_ctypes)]
                fn $c_get(object: c::$kind, keyval: c::Keyval, value: *mut *mut c_void, flag: *mut i32) -> c::ErrorCode;
            }
            let (handle, keyval): (Handle<kind::$kind>, _) = (value_of(object).load(), c_keyval(keyval));
            let key = keyval.load();
            // C's function knows the ABI's values of these.
            if key::is_predefined_for(&<kind::$kind as kind::Kind>::INFO, key) {
                let mut pointer = ptr::null_mut();
                assign(flag, 0);
                finish(ierror, $c_get(c_handle(object), keyval, &mut pointer, flag));
                if value_of(flag) != 0 {
                    assign(value, Width::narrowed(predefined(key, pointer)));
                }
                return;
            }
            let code = enter($get_name, true, $subject(handle), |process| {
                let found = Cache::with_attributes(process, handle, |all| all.get::<kind::$kind>(process, key))?;
                assign(flag, found.is_some().into());
                found.inspect(|found| assign(value, Width::of(found)));
                Ok(())
            });
            finish(ierror, abi_code(code));
        }
    )*};
}

accessors! {
    attr_put "MPI_Attr_put", attr_get PMPI_Attr_get "MPI_Attr_get": Comm, i32, Subject::Comm;
    comm_set_attr "MPI_Comm_set_attr", comm_get_attr PMPI_Comm_get_attr "MPI_Comm_get_attr": Comm, isize, Subject::Comm;
    type_set_attr "MPI_Type_set_attr", type_get_attr PMPI_Type_get_attr "MPI_Type_get_attr": Datatype, isize, no_subject;
    win_set_attr "MPI_Win_set_attr", win_get_attr PMPI_Win_get_attr "MPI_Win_get_attr": Window, isize, Subject::Window;
}

fn no_subject(_: Handle<kind::Datatype>) -> Subject {
    Subject::None
}

unsafe fn c_keyval(keyval: *mut i32) -> c::Keyval {
    mem::transmute_copy(&f::c_keyval(value_of(keyval)))
}

/// The value of a predefined attribute, from what C gets.
unsafe fn predefined(key: i32, pointer: *mut c_void) -> isize {
    match key {
        key::WIN_BASE => pointer.expose_provenance() as isize,
        key::WIN_SIZE => value_of(pointer.cast()),
        _ => value_of(pointer.cast::<i32>()) as isize,
    }
}
