//! Process topologies. Every call may ignore `reorder`, and does.

use tutti_core::check::{self, collective::constructor};
use tutti_core::comm::Comm;
use tutti_core::group::selection::check_rank;
use tutti_core::info::Info;
use tutti_core::p2p::PROC_NULL;
use tutti_core::topology::cartesian::Cartesian;
use tutti_core::topology::distributed::{self, DistributedGraph, Link};
use tutti_core::topology::graph::Graph;
use tutti_core::topology::{Shape, dims};

use crate::group::rank_or;
use crate::prelude::*;

/// `MPI_CART`, `MPI_GRAPH` and `MPI_DIST_GRAPH`.
const CARTESIAN: i32 = 211;
const GRAPH: i32 = 212;
const DISTRIBUTED_GRAPH: i32 = 213;

pub fn topo_test(process: &Process, comm: CommHandle, status: Out<i32>) -> Result<()> {
    status.set(match process.comm(comm)?.shape() {
        None => UNDEFINED,
        Some(Shape::Cartesian(_)) => CARTESIAN,
        Some(Shape::Graph(_)) => GRAPH,
        Some(Shape::Distributed(_)) => DISTRIBUTED_GRAPH,
    })
}

pub fn dims_create(_: &Process, nodes: i32, extents: &mut [i32]) -> Result<()> {
    dims::fill(nodes, extents)
}

pub fn cart_create(
    process: &Process,
    comm: CommHandle,
    extents: &[i32],
    periods: &[bool],
    _reorder: bool,
    new: Out<CommHandle>,
) -> Result<()> {
    if check::is_on() {
        constructor(process, comm, &[("dims", &extents), ("periods", &periods)])?;
    }
    let comm = process.comm(comm)?;
    new.set(process.create_topology(&comm, Shape::Cartesian(read_grid(&comm, extents, periods)?), &Info::default())?)
}

pub fn cart_map(process: &Process, comm: CommHandle, extents: &[i32], periods: &[bool], rank: Out<i32>) -> Result<()> {
    let comm = process.comm(comm)?;
    rank.set(rank_or(UNDEFINED, comm.rank_among_first(read_grid(&comm, extents, periods)?.size())))
}

pub fn cart_sub(process: &Process, comm: CommHandle, is_kept: Array<bool>, new: Out<CommHandle>) -> Result<()> {
    let comm = process.comm(comm)?;
    let is_kept = is_kept.read(comm.cartesian()?.axes().len())?;
    if check::is_on() {
        constructor(process, comm.handle, &[("remain_dims", &is_kept)])?;
    }
    new.set(process.slice_grid(&comm, is_kept)?)
}

pub fn cartdim_get(process: &Process, comm: CommHandle, count: Out<i32>) -> Result<()> {
    count.set(process.comm(comm)?.cartesian()?.axes().len() as i32)
}

pub fn cart_get(
    process: &Process,
    comm: CommHandle,
    extents: OutArray<i32>,
    periods: OutArray<bool>,
    coordinates: OutArray<i32>,
) -> Result<()> {
    let comm = process.comm(comm)?;
    let grid = comm.cartesian()?;
    write_coordinates(grid, comm.rank(), &coordinates)?;
    extents.write(grid.axes().iter().map(|axis| axis.extent as i32))?;
    periods.write(grid.axes().iter().map(|axis| axis.is_periodic))
}

pub fn cart_coords(process: &Process, comm: CommHandle, rank: i32, coordinates: OutArray<i32>) -> Result<()> {
    let comm = process.comm(comm)?;
    write_coordinates(comm.cartesian()?, check_rank("rank", rank, comm.size())?, &coordinates)
}

pub fn cart_rank(process: &Process, comm: CommHandle, coordinates: Array<i32>, rank: Out<i32>) -> Result<()> {
    let comm = process.comm(comm)?;
    let grid = comm.cartesian()?;
    rank.set(grid.rank_at(&coordinates.read(grid.axes().len())?)? as i32)
}

pub fn cart_shift(
    process: &Process,
    comm: CommHandle,
    direction: i32,
    distance: i32,
    source: Out<i32>,
    destination: Out<i32>,
) -> Result<()> {
    let comm = process.comm(comm)?;
    let [behind, ahead] = comm.cartesian()?.shift(comm.rank(), direction, distance)?;
    source.set(rank_or(PROC_NULL, behind))?;
    destination.set(rank_or(PROC_NULL, ahead))
}

pub fn graph_create(
    process: &Process,
    comm: CommHandle,
    index: &[i32],
    edges: Array<i32>,
    _reorder: bool,
    new: Out<CommHandle>,
) -> Result<()> {
    if check::is_on() {
        constructor(process, comm, &[("index", &index)])?;
    }
    let comm = process.comm(comm)?;
    new.set(process.create_topology(&comm, Shape::Graph(read_graph(&comm, index, edges)?), &Info::default())?)
}

pub fn graph_map(process: &Process, comm: CommHandle, index: &[i32], edges: Array<i32>, rank: Out<i32>) -> Result<()> {
    let comm = process.comm(comm)?;
    rank.set(rank_or(UNDEFINED, comm.rank_among_first(read_graph(&comm, index, edges)?.size())))
}

pub fn graphdims_get(process: &Process, comm: CommHandle, nodes: Out<i32>, edges: Out<i32>) -> Result<()> {
    let comm = process.comm(comm)?;
    edges.set(comm.graph()?.edges().len() as i32)?;
    nodes.set(comm.size() as i32)
}

pub fn graph_get(process: &Process, comm: CommHandle, index: OutArray<i32>, edges: OutArray<i32>) -> Result<()> {
    let comm = process.comm(comm)?;
    write_numbers(comm.graph()?.index(), &index)?;
    write_numbers(comm.graph()?.edges(), &edges)
}

pub fn graph_neighbors_count(process: &Process, comm: CommHandle, rank: i32, count: Out<i32>) -> Result<()> {
    count.set(neighbours_of(&*process.comm(comm)?, rank)?.len() as i32)
}

pub fn graph_neighbors(process: &Process, comm: CommHandle, rank: i32, neighbours: OutArray<i32>) -> Result<()> {
    write_numbers(neighbours_of(&*process.comm(comm)?, rank)?, &neighbours)
}

pub fn dist_graph_create_adjacent(
    process: &Process,
    comm: CommHandle,
    sources: &[i32],
    source_weights: Option<Array<i32>>,
    destinations: &[i32],
    destination_weights: Option<Array<i32>>,
    info: InfoHandle,
    _reorder: bool,
    new: Out<CommHandle>,
) -> Result<()> {
    let comm = process.comm(comm)?;
    let graph = DistributedGraph {
        sources: read_links(&comm, "sources", sources, source_weights)?,
        destinations: read_links(&comm, "destinations", destinations, destination_weights)?,
        is_weighted: source_weights.is_some() || destination_weights.is_some(),
    };
    new.set(process.create_topology(&comm, Shape::Distributed(graph), &process.hints(info)?)?)
}

pub fn dist_graph_create(
    process: &Process,
    comm: CommHandle,
    sources: &[i32],
    degrees: &[i32],
    destinations: Array<i32>,
    weights: Option<Array<i32>>,
    info: InfoHandle,
    _reorder: bool,
    new: Out<CommHandle>,
) -> Result<()> {
    let comm = process.comm(comm)?;
    let edges = distributed::count_edges(degrees).and_then(|count| {
        let links = read_links(&comm, "destinations", &destinations.read(count)?, weights)?;
        distributed::edges(sources, degrees, links, comm.size())
    });
    new.set(process.create_distributed_graph(&comm, edges, weights.is_some(), &process.hints(info)?)?)
}

pub fn dist_graph_neighbors_count(
    process: &Process,
    comm: CommHandle,
    sources: Out<i32>,
    destinations: Out<i32>,
    is_weighted: Out<bool>,
) -> Result<()> {
    let comm = process.comm(comm)?;
    let graph = comm.distributed_graph()?;
    sources.set(graph.sources.len() as i32)?;
    destinations.set(graph.destinations.len() as i32)?;
    is_weighted.set(graph.is_weighted)
}

pub fn dist_graph_neighbors(
    process: &Process,
    comm: CommHandle,
    sources: OutArray<i32>,
    source_weights: Option<OutArray<i32>>,
    destinations: OutArray<i32>,
    destination_weights: Option<OutArray<i32>>,
) -> Result<()> {
    let comm = process.comm(comm)?;
    let graph = comm.distributed_graph()?;
    for (links, ranks, weights) in
        [(&graph.sources, sources, source_weights), (&graph.destinations, destinations, destination_weights)]
    {
        ranks.write(links.iter().map(|link| link.rank as i32))?;
        if let Some(weights) = weights.filter(|_| graph.is_weighted) {
            weights.write(links.iter().map(|link| link.weight))?;
        }
    }
    Ok(())
}

fn read_grid(comm: &Comm, extents: &[i32], periods: &[bool]) -> Result<Cartesian> {
    comm.require_intra()?;
    Cartesian::new(extents.iter().copied().zip(periods.iter().copied()), comm.size())
}

fn read_graph(comm: &Comm, index: &[i32], edges: Array<i32>) -> Result<Graph> {
    comm.require_intra()?;
    Graph::new(index, &edges.read(Graph::count_edges(index, comm.size())?)?, comm.size())
}

fn read_links(comm: &Comm, name: &str, ranks: &[i32], weights: Option<Array<i32>>) -> Result<Vec<Link>> {
    let values = weights.map(|weights| weights.read(ranks.len())).transpose()?;
    distributed::links([name, weights.map_or("", |weights| weights.name())], ranks, values.as_deref(), comm.size())
}

fn neighbours_of(comm: &Comm, rank: i32) -> Result<&[usize]> {
    Ok(comm.graph()?.neighbours(check_rank("rank", rank, comm.size())?))
}

fn write_coordinates(grid: &Cartesian, rank: usize, coordinates: &OutArray<i32>) -> Result<()> {
    coordinates.check(grid.axes().len())?;
    coordinates.write(grid.coordinates(rank).map(|coordinate| coordinate as i32))
}

fn write_numbers(numbers: &[usize], array: &OutArray<i32>) -> Result<()> {
    array.write(numbers.iter().map(|&number| number as i32))
}
