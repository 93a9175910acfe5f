//! Arguments in forms that no ABI shows through, and what entry points use to make them.
//!
//! The constructors are unsafe, and all ask the same: that a pointer which is not null is valid for what the standard
//! says of that argument. Handlers can then use the values safely.

mod array;
mod entry;
mod status;
mod string;
mod value;

pub(crate) use self::array::nth;
pub use self::array::{Array, InOutArray, Items, OutArray, array_length};
pub use self::entry::{abort_on_panic, enter, enter_short, enter_tools, without_lock};
pub use self::status::{CStatus, OutStatus, OutStatuses, null_if_ignored, read_except_error};
pub use self::string::{Argument, ArgumentList, OutString, read_string};
pub(crate) use self::value::data;
pub use self::value::{Address, CValue, InOutSlot, Out, OutSlot, UNDEFINED, read};
use tutti_core::error::{Class, Error};
use tutti_core::handle::DatatypeHandle;
pub use tutti_core::request::{CancelCallback, FreeCallback, QueryCallback};
pub use tutti_core::status::Status;

/// A program's reduction. Like every callback it must run without the lock.
pub struct UserFunction {
    /// Takes `invec`, `inoutvec`, the count and the datatype.
    pub call: Box<dyn Fn(*const u8, *mut u8, usize, DatatypeHandle)>,
    /// The most elements that one call can take.
    pub max_count: usize,
}

#[cold]
#[inline(never)]
pub fn null_argument(name: &str) -> Error {
    Error::new(Class::Arg, format!("The argument {name} is a null pointer."))
}
