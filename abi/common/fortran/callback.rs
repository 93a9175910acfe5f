//! A Fortran program's callbacks, which take everything by address, and the predefined ones.
//!
//! Each type has the name of its kind in the table. Calling one is sound because the program has promised, by passing
//! it to MPI, that it has this interface.
#![allow(non_camel_case_types, dead_code, reason = "the generator names the types, and not every ABI has large forms")]

use tutti_capi::arguments::{CValue, null_argument};
use tutti_capi::prelude::{
    CancelCallback, ConversionCallback, Copying, DeleteCallback, ErrorCallback, ExtentCallback, FreeCallback,
    QueryCallback, Result,
};
use tutti_core::error::SUCCESS;
use tutti_core::handle::{Handle, kind};

use super::attribute::Width;
use super::entry_points::NULL_CONVERSIONS;
use super::value::{Integer, abi_code, assign, value_of};
use crate::c;
use crate::f::Kind;

pub type user_fn = c::UserFn<i32, Datatype>;
pub type user_fn_c = c::UserFn<i64, Datatype>;
pub type copy_fn = CopyFn<kind::Comm, i32>;
pub type comm_copy_attr_fn = CopyFn<kind::Comm, isize>;
pub type type_copy_attr_fn = CopyFn<kind::Datatype, isize>;
pub type win_copy_attr_fn = CopyFn<kind::Window, isize>;
pub type delete_fn = DeleteFn<kind::Comm, i32>;
pub type comm_delete_attr_fn = DeleteFn<kind::Comm, isize>;
pub type type_delete_attr_fn = DeleteFn<kind::Datatype, isize>;
pub type win_delete_attr_fn = DeleteFn<kind::Window, isize>;
pub type comm_errhandler_fn = ErrhandlerFn<kind::Comm>;
pub type file_errhandler_fn = ErrhandlerFn<kind::File>;
pub type session_errhandler_fn = ErrhandlerFn<kind::Session>;
pub type win_errhandler_fn = ErrhandlerFn<kind::Window>;
pub type datarep_conversion_fn = ConversionFn<i32>;
pub type datarep_conversion_fn_c = ConversionFn<i64>;
pub type datarep_extent_fn_c = datarep_extent_fn;

type Code = c::ErrorCode;
type Datatype = Integer<kind::Datatype>;

type Copier<K, W> = extern "C-unwind" fn(&mut Integer<K>, &mut c::Keyval, &mut W, &mut W, &mut W, &mut i32, &mut Code);

#[repr(transparent)]
pub struct CopyFn<K, W>(Option<Copier<K, W>>);

impl<K: Kind + 'static, W: Width> CopyFn<K, W> {
    pub unsafe fn wrap(self, _name: &str, state: *mut u8) -> Result<Copying> {
        let Some(function) = self.0 else { return Ok(Copying::Never) };
        let state: W = value_of(state.cast());
        Ok(Copying::User(Box::new(move |object, key, value| {
            let (old, mut new, mut is_copied) = (W::of(value), W::default(), 0);
            let (object, key) = (&mut integer(object), &mut CValue::store(key));
            match code_of(|code| function(object, key, &mut { state }, &mut { old }, &mut new, &mut is_copied, code)) {
                // A plain copy of what C stored must read the same in C.
                SUCCESS => Ok((is_copied != 0).then(|| if new == old { value.clone() } else { new.stored() })),
                code => Err(code),
            }
        })))
    }
}

type Deleter<K, W> = extern "C-unwind" fn(&mut Integer<K>, &mut c::Keyval, &mut W, &mut W, &mut Code);

#[repr(transparent)]
pub struct DeleteFn<K, W>(Option<Deleter<K, W>>);

impl<K: Kind + 'static, W: Width> DeleteFn<K, W> {
    pub unsafe fn wrap(self, _name: &str, state: *mut u8) -> Result<Option<DeleteCallback>> {
        let Some(function) = self.0 else { return Ok(None) };
        let state: W = value_of(state.cast());
        Ok(Some(Box::new(move |object, key, value| {
            code_of(|code| {
                function(&mut integer(object), &mut CValue::store(key), &mut W::of(value), &mut { state }, code)
            })
        })))
    }
}

#[repr(transparent)]
pub struct ErrhandlerFn<K>(Option<extern "C-unwind" fn(&mut Integer<K>, &mut Code)>);

impl<K: Kind + 'static> ErrhandlerFn<K> {
    pub fn wrap(self, name: &str) -> Result<ErrorCallback> {
        let function = self.0.ok_or_else(|| null_argument(name))?;
        Ok(Box::new(move |object, code| {
            let mut code = abi_code(code);
            function(&mut integer(object), &mut code);
            code.load()
        }))
    }
}

/// A generalized request's callbacks get the program's own `extra_state`, since programs count in it.
#[repr(transparent)]
pub struct grequest_query_fn(Option<extern "C-unwind" fn(*mut u8, &mut c::Status, &mut Code)>);

impl grequest_query_fn {
    pub fn wrap(self, _name: &str, state: *mut u8) -> Result<QueryCallback> {
        Ok(Box::new(move |status| {
            let mut filled: c::Status = CValue::store(*status);
            let code = self.0.map_or(SUCCESS, |function| code_of(|code| function(state, &mut filled, code)));
            *status = filled.load();
            code
        }))
    }
}

#[repr(transparent)]
pub struct grequest_free_fn(Option<extern "C-unwind" fn(*mut u8, &mut Code)>);

impl grequest_free_fn {
    pub fn wrap(self, _name: &str, state: *mut u8) -> Result<FreeCallback> {
        Ok(Box::new(move || self.0.map_or(SUCCESS, |function| code_of(|code| function(state, code)))))
    }
}

#[repr(transparent)]
pub struct grequest_cancel_fn(Option<extern "C-unwind" fn(*mut u8, &mut i32, &mut Code)>);

impl grequest_cancel_fn {
    pub fn wrap(self, _name: &str, state: *mut u8) -> Result<CancelCallback> {
        Ok(Box::new(move |is_complete| {
            self.0.map_or(SUCCESS, |function| code_of(|code| function(state, &mut is_complete.into(), code)))
        }))
    }
}

type Converter<N> = extern "C-unwind" fn(*mut u8, &mut Datatype, &mut N, *mut u8, &mut i64, &mut isize, &mut Code);

#[repr(transparent)]
pub struct ConversionFn<Count>(Option<Converter<Count>>);

impl<Count: CValue<i64> + 'static> ConversionFn<Count> {
    pub unsafe fn wrap(self, _name: &str, state: *mut u8) -> Result<ConversionCallback> {
        let is_null = |function: usize| NULL_CONVERSIONS.iter().any(|&null| null as usize == function);
        let Some(function) = self.0.filter(|&function| !is_null(function as usize)) else { return Ok(None) };
        let state: isize = value_of(state.cast());
        Ok(Some(Box::new(move |native, datatype, count, stored, position| {
            let (datatype, count) = (&mut CValue::store(datatype), &mut Count::store(count as i64));
            code_of(|code| function(native, datatype, count, stored, &mut (position as i64), &mut { state }, code))
        })))
    }
}

#[repr(transparent)]
pub struct datarep_extent_fn(Option<extern "C-unwind" fn(&mut Datatype, &mut isize, &mut isize, &mut Code)>);

impl datarep_extent_fn {
    pub unsafe fn wrap(self, name: &str, state: *mut u8) -> Result<ExtentCallback> {
        let function = self.0.ok_or_else(|| null_argument(name))?;
        let state: isize = value_of(state.cast());
        Ok(Box::new(move |datatype| {
            let mut extent = 0;
            (code_of(|code| function(&mut CValue::store(datatype), &mut extent, &mut { state }, code)), extent)
        }))
    }
}

type Unused = *mut u8;

pub unsafe extern "C" fn duplicate<W>(
    _: Unused,
    _: Unused,
    _: Unused,
    old: *mut W,
    new: *mut W,
    flag: *mut i32,
    ierror: *mut i32,
) {
    assign(new, value_of(old));
    assign(flag, 1);
    assign(ierror, SUCCESS);
}

pub unsafe extern "C" fn copy_nothing<W>(
    _: Unused,
    _: Unused,
    _: Unused,
    _: *mut W,
    _: *mut W,
    flag: *mut i32,
    ierror: *mut i32,
) {
    assign(flag, 0);
    assign(ierror, SUCCESS);
}

pub unsafe extern "C" fn delete_nothing<W>(_: Unused, _: Unused, _: *mut W, _: *mut W, ierror: *mut i32) {
    assign(ierror, SUCCESS);
}

/// `MPI_CONVERSION_FN_NULL` is known by its address, and MPI never calls it.
pub extern "C" fn convert_nothing() {}

fn integer<K: Kind>(raw: u32) -> Integer<K> {
    CValue::store(Handle::<K>::from_raw(raw))
}

/// A callback that never sets its `ierror` has succeeded.
fn code_of(call: impl FnOnce(&mut Code)) -> i32 {
    let mut code = abi_code(SUCCESS);
    call(&mut code);
    code.load()
}
