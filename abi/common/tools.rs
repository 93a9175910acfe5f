//! The numbers and callbacks of the tool information interface. What [`super::callback`] says of callbacks holds here.

use std::ffi::c_void;
use std::rc::Rc;

use tutti_capi::arguments::CValue;
use tutti_capi::prelude::Result;
use tutti_core::tools::control::Scope;
use tutti_core::tools::event::{DroppedCallback, EventCallback, EventFreeCallback, Safety, SourceOrder};
use tutti_core::tools::performance::{Selected, VariableClass};
use tutti_core::tools::{Binding, Verbosity};

use super::own;
use crate::c::{ALL_PVAR_HANDLES, SAFETY_LEVELS, SOURCE_ORDERED};

/// One of the `MPI_T_` integer constants.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ToolConstant(i32);

macro_rules! outputs {
    ($($neutral:ident { $($variant:ident = $code:expr),* })*) => {$(
        impl CValue<$neutral> for ToolConstant {
            fn load(self) -> $neutral {
                unreachable!("no MPI function takes this constant")
            }

            fn store(value: $neutral) -> Self {
                Self(match value { $($neutral::$variant => $code),* })
            }
        }
    )*};
}

/// A number that is not listed loads as `None`.
macro_rules! inputs {
    ($($neutral:ident { $($variant:ident = $code:expr),* })*) => {$(
        impl CValue<Option<$neutral>> for ToolConstant {
            fn load(self) -> Option<$neutral> {
                [$(($code, $neutral::$variant)),*].into_iter().find(|known| known.0 == self.0).map(|known| known.1)
            }

            fn store(value: Option<$neutral>) -> Self {
                Self(match value { $(Some($neutral::$variant) => $code,)* None => -1 })
            }
        }
    )*};
}

outputs! {
    Verbosity {
        User = own::MPI_T_VERBOSITY_USER_BASIC,
        Tuner = own::MPI_T_VERBOSITY_TUNER_BASIC,
        Developer = own::MPI_T_VERBOSITY_MPIDEV_BASIC
    }
    Binding { NoObject = own::MPI_T_BIND_NO_OBJECT }
    Scope { ReadOnly = own::MPI_T_SCOPE_READONLY, Local = own::MPI_T_SCOPE_LOCAL, AllEqual = own::MPI_T_SCOPE_ALL_EQ }
    SourceOrder { Ordered = SOURCE_ORDERED }
}

inputs! {
    VariableClass {
        Level = own::MPI_T_PVAR_CLASS_LEVEL,
        Counter = own::MPI_T_PVAR_CLASS_COUNTER,
        Aggregate = own::MPI_T_PVAR_CLASS_AGGREGATE
    }
    Safety {
        None = SAFETY_LEVELS[0],
        MpiRestricted = SAFETY_LEVELS[1],
        ThreadSafe = SAFETY_LEVELS[2],
        AsyncSignalSafe = SAFETY_LEVELS[3]
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct PvarHandle(usize);

impl CValue<Selected> for PvarHandle {
    fn load(self) -> Selected {
        if self.0 == ALL_PVAR_HANDLES { Selected::All } else { Selected::One(self.0) }
    }

    fn store(value: Selected) -> Self {
        Self(if let Selected::One(handle) = value { handle } else { ALL_PVAR_HANDLES })
    }
}

fn code(safety: Safety) -> ToolConstant {
    CValue::store(Some(safety))
}

#[repr(transparent)]
pub struct EventFn(Option<extern "C-unwind" fn(usize, usize, ToolConstant, *mut c_void)>);

impl EventFn {
    pub fn wrap(self, _name: &str, user_data: *mut c_void) -> Result<Option<EventCallback>> {
        Ok(self.0.map(|function| EventCallback {
            call: Box::new(move |instance, handle, safety| function(instance, handle, code(safety), user_data)),
            user_data,
        }))
    }
}

#[repr(transparent)]
pub struct DroppedFn(Option<extern "C-unwind" fn(i64, usize, i32, ToolConstant, *mut c_void)>);

impl DroppedFn {
    pub fn wrap(self, _name: &str) -> Result<Option<DroppedCallback>> {
        let Some(function) = self.0 else { return Ok(None) };
        Ok(Some(Rc::new(move |count, handle, source, safety, data| {
            function(count, handle, source, code(safety), data)
        })))
    }
}

#[repr(transparent)]
pub struct EventFreeFn(Option<extern "C-unwind" fn(usize, ToolConstant, *mut c_void)>);

impl EventFreeFn {
    pub fn wrap(self, _name: &str, user_data: *mut c_void) -> Result<EventFreeCallback> {
        Ok(Box::new(move |handle, safety| self.0.map_or((), |function| function(handle, code(safety), user_data))))
    }
}
