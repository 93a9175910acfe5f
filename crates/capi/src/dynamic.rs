//! Dynamic processes.

use crate::prelude::*;

pub fn comm_disconnect(process: &Process, comm: &mut CommHandle) -> Result<()> {
    process.disconnect_comm(*comm).map(|()| *comm = CommHandle::NULL)
}
