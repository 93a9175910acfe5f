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
use tutti_mpi::attribute::Value;
use tutti_mpi::error::SUCCESS;

use super::{Datatype, Status};

type Pointer = *mut c_void;
/// A handle of any kind.
type Object = usize;

/// `MPI_COMM_DUP_FN` and its kin.
const DUP_FN: usize = 1;

#[repr(transparent)]
pub struct UserFn<Count>(Option<extern "C-unwind" fn(*const u8, *mut u8, &mut Count, &mut Datatype)>);

impl<Count: CValue<i64> + 'static> UserFn<Count> {
    pub fn wrap(self, name: &str) -> Result<UserFunction> {
        let function = self.0.ok_or_else(|| null_argument(name))?;
        Ok(UserFunction {
            call: Box::new(move |input, output, count, datatype| {
                function(input, output, &mut Count::store(count as i64), &mut CValue::store(datatype));
            }),
            max_count: (1 << (8 * size_of::<Count>() - 1)) - 1,
        })
    }
}

#[repr(transparent)]
pub struct CopyFn(Option<extern "C-unwind" fn(Object, i32, Pointer, Pointer, &mut Pointer, &mut i32) -> i32>);

impl CopyFn {
    pub fn wrap(self, _name: &str, state: Pointer) -> Result<Copying> {
        Ok(match self.0 {
            None => Copying::Never,
            Some(function) if function as usize == DUP_FN => Copying::Same,
            Some(function) => Copying::User(Box::new(move |object, key, value| {
                let (mut copy, mut is_copied) = (ptr::null_mut(), 0);
                match function(object as Object, key, state, value.as_pointer(), &mut copy, &mut is_copied) {
                    SUCCESS => Ok((is_copied != 0).then_some(Value::Pointer(copy))),
                    code => Err(code),
                }
            })),
        })
    }
}

#[repr(transparent)]
pub struct DeleteFn(Option<extern "C-unwind" fn(Object, i32, Pointer, Pointer) -> i32>);

impl DeleteFn {
    pub fn wrap(self, _name: &str, state: Pointer) -> Result<Option<DeleteCallback>> {
        let Some(function) = self.0 else { return Ok(None) };
        Ok(Some(Box::new(move |object, key, value| function(object as Object, key, value.as_pointer(), state))))
    }
}

#[repr(transparent)]
pub struct ErrhandlerFn(Option<unsafe extern "C-unwind" fn(*mut Object, *mut i32, ...)>);

impl ErrhandlerFn {
    pub fn wrap(self, name: &str) -> Result<ErrorCallback> {
        let function = self.0.ok_or_else(|| null_argument(name))?;
        Ok(Box::new(move |object, mut code| {
            // SAFETY: see the module. The null ends the variable arguments for handlers that look for a message there.
            unsafe { function(&mut (object as Object), &mut code, ptr::null::<u8>()) };
            code
        }))
    }
}

/// Like the other two callbacks of a generalized request, it may be null, which does nothing.
#[repr(transparent)]
pub struct QueryFn(Option<extern "C-unwind" fn(Pointer, &mut Status) -> i32>);

impl QueryFn {
    pub fn wrap(self, _name: &str, state: Pointer) -> Result<QueryCallback> {
        Ok(Box::new(move |status| {
            let mut filled: Status = CValue::store(*status);
            let code = self.0.map_or(SUCCESS, |function| function(state, &mut filled));
            *status = filled.load();
            code
        }))
    }
}

#[repr(transparent)]
pub struct FreeFn(Option<extern "C-unwind" fn(Pointer) -> i32>);

impl FreeFn {
    pub fn wrap(self, _name: &str, state: Pointer) -> Result<FreeCallback> {
        Ok(Box::new(move || self.0.map_or(SUCCESS, |function| function(state))))
    }
}

#[repr(transparent)]
pub struct CancelFn(Option<extern "C-unwind" fn(Pointer, i32) -> i32>);

impl CancelFn {
    pub fn wrap(self, _name: &str, state: Pointer) -> Result<CancelCallback> {
        Ok(Box::new(move |is_complete| self.0.map_or(SUCCESS, |function| function(state, is_complete.into()))))
    }
}

#[repr(transparent)]
pub struct ConversionFn<Count>(Option<extern "C-unwind" fn(*mut u8, Datatype, Count, *mut u8, i64, Pointer) -> i32>);

impl<Count: CValue<i64> + 'static> ConversionFn<Count> {
    pub fn wrap(self, _name: &str, state: Pointer) -> Result<ConversionCallback> {
        let Some(function) = self.0 else { return Ok(None) };
        Ok(Some(Box::new(move |native, datatype, count, stored, position| {
            function(native, CValue::store(datatype), Count::store(count as i64), stored, position as i64, state)
        })))
    }
}

#[repr(transparent)]
pub struct ExtentFn(Option<extern "C-unwind" fn(Datatype, &mut isize, Pointer) -> i32>);

impl ExtentFn {
    pub fn wrap(self, name: &str, state: Pointer) -> Result<ExtentCallback> {
        let function = self.0.ok_or_else(|| null_argument(name))?;
        Ok(Box::new(move |datatype| {
            let mut extent = 0;
            (function(CValue::store(datatype), &mut extent, state), extent)
        }))
    }
}
