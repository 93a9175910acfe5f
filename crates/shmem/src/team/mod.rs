//! Teams.

use tutti_mpi::error::Result;

use crate::world::World;

pub(crate) fn open(_world: &'static World) -> Result<()> {
    Ok(())
}

pub(crate) fn close(_world: &'static World) {}
