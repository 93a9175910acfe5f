//! Conversions between C and Fortran. The ABI's types do the work on the way in and out.

use crate::prelude::*;

pub fn same<K>(handle: Handle<K>) -> Handle<K> {
    handle
}

pub fn copy(from: &Status, to: OutStatus) -> Result<()> {
    if to.is_ignored() {
        return Err(Error::new(Class::Arg, "The status to fill in is null or MPI_STATUS_IGNORE."));
    }
    to.set(from);
    to.set_error(from.error);
    Ok(())
}

pub use copy as status_c2f;
pub use copy as status_c2f08;
pub use copy as status_f082c;
pub use copy as status_f082f;
pub use copy as status_f2c;
pub use copy as status_f2f08;
pub use same as comm_c2f;
pub use same as comm_f2c;
pub use same as errhandler_c2f;
pub use same as errhandler_f2c;
pub use same as file_c2f;
pub use same as file_f2c;
pub use same as group_c2f;
pub use same as group_f2c;
pub use same as info_c2f;
pub use same as info_f2c;
pub use same as message_c2f;
pub use same as message_f2c;
pub use same as op_c2f;
pub use same as op_f2c;
pub use same as request_c2f;
pub use same as request_f2c;
pub use same as session_c2f;
pub use same as session_f2c;
pub use same as type_c2f;
pub use same as type_f2c;
pub use same as win_c2f;
pub use same as win_f2c;
