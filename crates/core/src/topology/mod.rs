//! Virtual topologies. Ranks are never reordered.

pub mod cartesian;
pub mod dims;
pub mod distributed;
pub mod graph;

use std::rc::Rc;

use self::cartesian::Cartesian;
use self::distributed::{DistributedGraph, Link};
use self::graph::Graph;
use crate::comm::Comm;
use crate::error::{Class, Error, Result};
use crate::group::sets;
use crate::handle::CommHandle;
use crate::info::Info;
use crate::process::Process;

pub enum Shape {
    Cartesian(Cartesian),
    Graph(Graph),
    Distributed(DistributedGraph),
}

/// Ranks in the order of a neighbourhood collective's blocks. `None` lies beyond the edge of a grid.
pub type Neighbours = [Option<usize>];

/// A shape as one process sees it.
pub struct Topology {
    shape: Shape,
    sources: Box<Neighbours>,
    destinations: Box<Neighbours>,
}

impl Topology {
    fn new(shape: Shape, rank: usize) -> Rc<Self> {
        let both_ways = |ranks: Box<Neighbours>| (ranks.clone(), ranks);
        let ranks = |links: &[Link]| links.iter().map(|link| Some(link.rank)).collect();
        let (sources, destinations) = match &shape {
            Shape::Cartesian(grid) => both_ways(grid.neighbours(rank).into()),
            Shape::Graph(graph) => both_ways(graph.neighbours(rank).iter().copied().map(Some).collect()),
            Shape::Distributed(graph) => (ranks(&graph.sources), ranks(&graph.destinations)),
        };
        Rc::new(Self { shape, sources, destinations })
    }
}

impl Comm {
    pub fn shape(&self) -> Option<&Shape> {
        self.topology.as_ref().map(|topology| &topology.shape)
    }

    /// The sources and the destinations.
    pub fn neighbours(&self) -> Result<(&Neighbours, &Neighbours)> {
        let topology = self.topology.as_ref().ok_or_else(|| self.lacks("a topology"))?;
        Ok((&topology.sources, &topology.destinations))
    }

    pub fn cartesian(&self) -> Result<&Cartesian> {
        match self.shape() {
            Some(Shape::Cartesian(grid)) => Ok(grid),
            _ => Err(self.lacks("a Cartesian topology")),
        }
    }

    pub fn graph(&self) -> Result<&Graph> {
        match self.shape() {
            Some(Shape::Graph(graph)) => Ok(graph),
            _ => Err(self.lacks("a graph topology")),
        }
    }

    pub fn distributed_graph(&self) -> Result<&DistributedGraph> {
        match self.shape() {
            Some(Shape::Distributed(graph)) => Ok(graph),
            _ => Err(self.lacks("a distributed graph topology")),
        }
    }

    /// The rank that this process would have in a topology of `size` processes.
    pub fn rank_among_first(&self, size: usize) -> Option<usize> {
        (self.rank() < size).then_some(self.rank())
    }

    fn lacks(&self, wanted: &str) -> Error {
        let has = match self.shape() {
            None => "none",
            Some(Shape::Cartesian(_)) => "a Cartesian one",
            Some(Shape::Graph(_)) => "a graph",
            Some(Shape::Distributed(_)) => "a distributed graph",
        };
        Error::new(Class::Topology, format!("This call needs {wanted}, and {self} has {has}."))
    }
}

impl Process {
    /// Gives `shape` to as many of the first processes as it has room for. Needs no communication.
    pub fn create_topology(&self, parent: &Comm, shape: Shape, hints: &Info) -> Result<CommHandle> {
        parent.require_intra()?;
        let size = match &shape {
            Shape::Cartesian(grid) => grid.size(),
            Shape::Graph(graph) => graph.size(),
            Shape::Distributed(_) => parent.size(),
        };
        self.arrange(parent, (0..size).collect(), shape, hints)
    }

    /// `edges` are those that this process specifies. If they are invalid it still takes part, so that none waits.
    pub fn create_distributed_graph(
        &self,
        parent: &Comm,
        edges: Result<Vec<(usize, Link)>>,
        is_weighted: bool,
        hints: &Info,
    ) -> Result<CommHandle> {
        parent.require_intra()?;
        let (channel, valid_edges) = (parent.channel(), edges.as_deref().unwrap_or_default());
        let graph = distributed::distribute(self.engine(), channel, channel.next_child(), valid_edges, is_weighted)?;
        let handle = self.create_topology(parent, Shape::Distributed(graph), hints)?;
        edges.map(|_| handle).or_else(|error| self.free_comm(handle).and(Err(error)))
    }

    /// Splits a grid into grids of the kept axes. Needs no communication.
    ///
    /// With no axis kept, the standard speaks of one grid without dimensions. As in `MPI_Cart_create`, rank 0 gets it.
    pub fn slice_grid(&self, parent: &Comm, is_kept: impl IntoIterator<Item = bool>) -> Result<CommHandle> {
        let (slice, ranks) = parent.cartesian()?.slice(parent.rank(), is_kept);
        let ranks = if slice.axes().is_empty() { vec![0] } else { ranks };
        self.arrange(parent, ranks, Shape::Cartesian(slice), &Info::default())
    }

    /// `ranks` are those in `parent`, ascending.
    fn arrange(&self, parent: &Comm, ranks: Vec<usize>, shape: Shape, hints: &Info) -> Result<CommHandle> {
        let context = parent.channel().next_child();
        let Ok(rank) = ranks.binary_search(&parent.rank()) else { return Ok(CommHandle::NULL) };
        let (context, everyone) = (context.derive(ranks[0] as u64), parent.channel().local());
        let members = if ranks.len() == everyone.len() { everyone.clone() } else { sets::pick(everyone, ranks) };
        let mut child = parent.child(tutti_engine::Channel::intra(context, members, rank));
        child.topology = Some(Topology::new(shape, rank));
        child.set_hints(hints);
        self.register_comm(child)
    }
}
