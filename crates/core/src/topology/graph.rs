//! Graphs that every process knows whole.

use crate::error::{Class, Error, Result};
use crate::group::selection::check_rank;

#[derive(Debug)]
pub struct Graph {
    /// Where each node's edges end.
    ends: Vec<usize>,
    edges: Vec<usize>,
}

impl Graph {
    /// `index` holds the running total of the nodes' degrees. The graph may have up to `available` nodes.
    pub fn new(index: &[i32], edges: &[i32], available: usize) -> Result<Self> {
        Self::count_edges(index, available)?;
        let check = |(at, &node)| check_rank(format_args!("edges[{at}]"), node, index.len());
        let edges = edges.iter().enumerate().map(check).collect::<Result<_>>()?;
        Ok(Self { ends: index.iter().map(|&end| end as usize).collect(), edges })
    }

    /// Checks `index`, which says how long the array of edges is.
    pub fn count_edges(index: &[i32], available: usize) -> Result<usize> {
        if index.len() > available {
            let cause =
                format!("The argument nnodes is {}, but the communicator has {available} processes.", index.len());
            return Err(Error::new(Class::Arg, cause));
        }
        let total = index.iter().enumerate().try_fold(0, |before, (at, &end)| {
            if end >= before {
                return Ok(end);
            }
            let cause = format!("The argument index[{at}] is {end}. As a running total, it must be at least {before}.");
            Err(Error::new(Class::Arg, cause))
        });
        Ok(total? as usize)
    }

    pub fn size(&self) -> usize {
        self.ends.len()
    }

    pub fn index(&self) -> &[usize] {
        &self.ends
    }

    pub fn edges(&self) -> &[usize] {
        &self.edges
    }

    pub fn neighbours(&self, rank: usize) -> &[usize] {
        &self.edges[rank.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[rank]]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loops_repeats_and_lone_nodes_are_kept() {
        let graph = Graph::new(&[3, 3, 5], &[2, 2, 0, 0, 0], 4).unwrap();
        assert_eq!([0, 1, 2].map(|rank| graph.neighbours(rank)), [&[2, 2, 0][..], &[], &[0, 0]]);
    }

    #[test]
    fn malformed_graphs_are_refused() {
        assert_eq!(Graph::new(&[2, 1], &[0], 4).unwrap_err().class(), Class::Arg);
        assert_eq!(Graph::new(&[-1], &[], 4).unwrap_err().class(), Class::Arg);
        assert_eq!(Graph::new(&[0, 0], &[], 1).unwrap_err().class(), Class::Arg);
        assert_eq!(Graph::new(&[1, 1], &[2], 4).unwrap_err().class(), Class::Rank);
    }
}
