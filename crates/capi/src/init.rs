//! The start and end of the world model.

use tutti_core::runtime::{ThreadLevel, link, world};

use crate::prelude::*;

pub fn init(process: &Process) -> Result<()> {
    process.init(ThreadLevel::Single)
}

pub fn init_thread(process: &Process, required: i32, provided: Out<i32>) -> Result<()> {
    let level = ThreadLevel::from_code(required)?;
    process.init(level)?;
    provided.set(level as i32)
}

pub fn finalize(process: &Process) -> Result<()> {
    process.finalize()
}

pub fn initialized(flag: Out<bool>) -> Result<()> {
    flag.set(world::is_initialized())
}

pub fn finalized(flag: Out<bool>) -> Result<()> {
    flag.set(world::is_finalized())
}

pub fn query_thread(process: &Process, provided: Out<i32>) -> Result<()> {
    provided.set(process.thread_level()? as i32)
}

pub fn is_thread_main(process: &Process, flag: Out<bool>) -> Result<()> {
    flag.set(process.is_thread_main()?)
}

/// Ends the whole job, whatever the communicator, as the standard allows.
pub fn abort(_comm: CommHandle, errorcode: i32) -> Result<()> {
    link::abort(errorcode)
}
