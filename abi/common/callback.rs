//! A program's callbacks, and the closures that call them.
//!
//! Only C can make these values. Calling them is sound because the program has promised, by passing them to MPI,
//! that they have these signatures and stay callable. They may throw.

use std::ffi::c_void;
use std::ptr;

use tutti_capi::arguments::{CValue, null_argument};
use tutti_capi::prelude::{
    CancelCallback, ConversionCallback, Copying, DeleteCallback, ErrorCallback, ExtentCallback, FreeCallback,
    QueryCallback, Result, UserFunction,
};
use tutti_core::attribute::Value;
use tutti_core::error::SUCCESS;
use tutti_core::handle::{DatatypeHandle, Handle, Kind};

use crate::c::{Datatype, ErrorCode, Keyval, Status, is_dup_fn};

type Pointer = *mut c_void;

fn handle<C: CValue<Handle<K>>, K: Kind>(raw: u32) -> C {
    C::store(Handle::from_raw(raw))
}

fn neutral(code: ErrorCode) -> i32 {
    code.load()
}

/// Fortran's differs only in its `Type`.
#[repr(transparent)]
pub struct UserFn<Count, Type = Datatype>(Option<extern "C-unwind" fn(*const u8, *mut u8, &mut Count, &mut Type)>);

impl<Count: CValue<i64> + 'static, Type: CValue<DatatypeHandle> + 'static> UserFn<Count, Type> {
    pub fn wrap(self, name: &str) -> Result<UserFunction> {
        let function = self.0.ok_or_else(|| null_argument(name))?;
        Ok(UserFunction {
            call: Box::new(move |input, output, count, datatype| {
                function(input, output, &mut Count::store(count as i64), &mut Type::store(datatype));
            }),
            max_count: (1 << (8 * size_of::<Count>() - 1)) - 1,
        })
    }
}

#[repr(transparent)]
pub struct CopyFn<Object>(
    Option<extern "C-unwind" fn(Object, Keyval, Pointer, Pointer, &mut Pointer, &mut i32) -> ErrorCode>,
);

impl<Object> CopyFn<Object> {
    pub fn wrap<K: Kind>(self, _name: &str, state: Pointer) -> Result<Copying>
    where
        Object: CValue<Handle<K>> + 'static,
    {
        Ok(match self.0 {
            None => Copying::Never,
            Some(function) if is_dup_fn(function as usize) => Copying::Same,
            Some(function) => Copying::User(Box::new(move |object, key, value| {
                let (mut copy, mut is_copied) = (ptr::null_mut(), 0);
                let (object, key) = (handle(object), Keyval::store(key));
                match neutral(function(object, key, state, value.as_pointer(), &mut copy, &mut is_copied)) {
                    SUCCESS => Ok((is_copied != 0).then_some(Value::Pointer(copy))),
                    code => Err(code),
                }
            })),
        })
    }
}

#[repr(transparent)]
pub struct DeleteFn<Object>(Option<extern "C-unwind" fn(Object, Keyval, Pointer, Pointer) -> ErrorCode>);

impl<Object> DeleteFn<Object> {
    pub fn wrap<K: Kind>(self, _name: &str, state: Pointer) -> Result<Option<DeleteCallback>>
    where
        Object: CValue<Handle<K>> + 'static,
    {
        let Some(function) = self.0 else { return Ok(None) };
        Ok(Some(Box::new(move |object, key, value| {
            neutral(function(handle(object), Keyval::store(key), value.as_pointer(), state))
        })))
    }
}

#[repr(transparent)]
pub struct ErrhandlerFn<Object>(Option<unsafe extern "C-unwind" fn(*mut Object, *mut ErrorCode, ...)>);

impl<Object> ErrhandlerFn<Object> {
    pub fn wrap<K: Kind>(self, name: &str) -> Result<ErrorCallback>
    where
        Object: CValue<Handle<K>> + 'static,
    {
        let function = self.0.ok_or_else(|| null_argument(name))?;
        Ok(Box::new(move |object, code| {
            let mut code = ErrorCode::store(code);
            // SAFETY: see the module. The null ends the variable arguments for handlers that look for a message there.
            unsafe { function(&mut handle(object), &mut code, ptr::null::<u8>()) };
            neutral(code)
        }))
    }
}

/// Like the other two callbacks of a generalized request, it may be null, which does nothing.
#[repr(transparent)]
pub struct QueryFn(Option<extern "C-unwind" fn(Pointer, &mut Status) -> ErrorCode>);

impl QueryFn {
    pub fn wrap(self, _name: &str, state: Pointer) -> Result<QueryCallback> {
        Ok(Box::new(move |status| {
            let mut filled: Status = CValue::store(*status);
            let code = self.0.map_or(SUCCESS, |function| neutral(function(state, &mut filled)));
            *status = filled.load();
            code
        }))
    }
}

#[repr(transparent)]
pub struct FreeFn(Option<extern "C-unwind" fn(Pointer) -> ErrorCode>);

impl FreeFn {
    pub fn wrap(self, _name: &str, state: Pointer) -> Result<FreeCallback> {
        Ok(Box::new(move || self.0.map_or(SUCCESS, |function| neutral(function(state)))))
    }
}

#[repr(transparent)]
pub struct CancelFn(Option<extern "C-unwind" fn(Pointer, i32) -> ErrorCode>);

impl CancelFn {
    pub fn wrap(self, _name: &str, state: Pointer) -> Result<CancelCallback> {
        Ok(Box::new(move |is_complete| self.0.map_or(SUCCESS, |function| neutral(function(state, is_complete.into())))))
    }
}

#[repr(transparent)]
pub struct ConversionFn<Count>(
    Option<extern "C-unwind" fn(*mut u8, Datatype, Count, *mut u8, i64, Pointer) -> ErrorCode>,
);

impl<Count: CValue<i64> + 'static> ConversionFn<Count> {
    pub fn wrap(self, _name: &str, state: Pointer) -> Result<ConversionCallback> {
        let Some(function) = self.0 else { return Ok(None) };
        Ok(Some(Box::new(move |native, datatype, count, stored, position| {
            let (datatype, count) = (CValue::store(datatype), Count::store(count as i64));
            neutral(function(native, datatype, count, stored, position as i64, state))
        })))
    }
}

#[repr(transparent)]
pub struct ExtentFn(Option<extern "C-unwind" fn(Datatype, &mut isize, Pointer) -> ErrorCode>);

impl ExtentFn {
    pub fn wrap(self, name: &str, state: Pointer) -> Result<ExtentCallback> {
        let function = self.0.ok_or_else(|| null_argument(name))?;
        Ok(Box::new(move |datatype| {
            let mut extent = 0;
            (neutral(function(CValue::store(datatype), &mut extent, state)), extent)
        }))
    }
}
