//! The neighbourhood collectives.

use tutti_coll::{Blocks, Edges, Neighbourhood};
use tutti_datatype::Buffer;

use super::arguments::{Layout, RECEIVE, SEND};
use crate::comm::Comm;
use crate::datatype::Data;
use crate::error::Result;
use crate::process::Process;
use crate::topology::{Neighbours, Shape};

pub unsafe fn neighbour_allgather(
    process: &Process,
    comm: &Comm,
    send: Data,
    receive: impl Layout,
) -> Result<Neighbourhood> {
    let (sources, destinations) = comm.neighbours()?;
    // SAFETY: the caller vouches for the memory.
    let (own, incoming) = unsafe { (send.argument(process, SEND)?, receive.blocks(process, RECEIVE, sources.len())?) };
    Ok(Neighbourhood {
        sends: edges(destinations, 0, |_| own.clone()),
        receives: edges(sources, 0, |index| incoming.block(index)),
    })
}

pub unsafe fn neighbour_alltoall<L: Layout>(
    process: &Process,
    comm: &Comm,
    send: L,
    receive: L,
) -> Result<Neighbourhood> {
    let (sources, destinations) = comm.neighbours()?;
    // SAFETY: the caller vouches for the memory.
    let (outgoing, incoming) =
        unsafe { (send.blocks(process, SEND, destinations.len())?, receive.blocks(process, RECEIVE, sources.len())?) };
    // On a grid, what goes forward arrives from behind. Both neighbours on a short periodic axis are one rank, so
    // the forward block must be sent first.
    let swap = usize::from(matches!(comm.shape(), Some(Shape::Cartesian(_))));
    Ok(Neighbourhood {
        sends: edges(destinations, swap, |index| outgoing.block(index)),
        receives: edges(sources, 0, |index| incoming.block(index)),
    })
}

/// Pairs neighbours with their blocks. A `swap` of 1 reverses each two; `MPI_PROC_NULL` neighbours are left out.
fn edges(neighbours: &Neighbours, swap: usize, block: impl Fn(usize) -> Buffer) -> Edges {
    (0..neighbours.len())
        .map(|index| index ^ swap)
        .filter_map(|index| Some((neighbours[index]?, block(index))))
        .collect()
}
