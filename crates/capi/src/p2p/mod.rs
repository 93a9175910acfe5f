//! Sends, receives and probes.

use tutti_datatype::Buffer;

use crate::prelude::*;

/// Under `--check`, returns what the checked form gives. That takes copies of the arguments and leaves the request to
/// the caller, so that on the usual path neither has to be in memory.
macro_rules! when_checking {
    ($request:ident = $begin:expr) => {
        if check::is_on() {
            // SAFETY: the standard has the program keep the memory valid until the operation is complete.
            return $request.set(check::aside(move || unsafe { $begin })?);
        }
    };
    ($run:expr) => {
        if check::is_on() {
            // SAFETY: as above.
            return check::aside(move || unsafe { $run });
        }
    };
}

mod exchange;
mod probe;
mod receive;
mod send;

pub use self::exchange::*;
pub use self::probe::*;
pub use self::receive::*;
pub use self::send::*;

#[inline(always)]
fn buffer(process: &Process, address: Address, count: i64, datatype: DatatypeHandle) -> Result<Buffer> {
    // SAFETY: the standard has the program keep the memory valid until the operation is complete.
    unsafe { process.buffer(address.0, count, datatype) }
        // Programs written for MPICH signal with an empty message of no type.
        .or_else(|error| if count == 0 && datatype.is_null() { Ok(Buffer::empty()) } else { Err(error) })
}
