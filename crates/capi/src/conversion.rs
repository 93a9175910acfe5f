//! Handles as integers.

use tutti_core::handle::Kind;

use crate::prelude::*;

pub fn to_int<K: Kind>(handle: Handle<K>) -> i32 {
    handle.raw().cast_signed()
}

pub fn from_int<K: Kind>(value: i32) -> Handle<K> {
    Handle::from_raw(value.cast_unsigned())
}

pub use from_int as comm_fromint;
pub use from_int as errhandler_fromint;
pub use from_int as file_fromint;
pub use from_int as group_fromint;
pub use from_int as info_fromint;
pub use from_int as message_fromint;
pub use from_int as op_fromint;
pub use from_int as request_fromint;
pub use from_int as session_fromint;
pub use from_int as type_fromint;
pub use from_int as win_fromint;
pub use to_int as comm_toint;
pub use to_int as errhandler_toint;
pub use to_int as file_toint;
pub use to_int as group_toint;
pub use to_int as info_toint;
pub use to_int as message_toint;
pub use to_int as op_toint;
pub use to_int as request_toint;
pub use to_int as session_toint;
pub use to_int as type_toint;
pub use to_int as win_toint;
