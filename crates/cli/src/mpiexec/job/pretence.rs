//! Several nodes on one machine, for `pretend_nodes`.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use tutti_boot::nodes::{Directory, Doors, Secret};

use crate::mpiexec::plan::Plan;

pub struct Pretence {
    pub node_of: Vec<u32>,
    pub doors: Vec<Doors>,
    directory: OwnedFd,
}

impl Pretence {
    pub fn new(plan: &Plan) -> io::Result<Option<Self>> {
        let nodes @ 2.. = plan.nodes.len() as u32 else { return Ok(None) };
        let node_of = plan.node_of_rank();
        let open = |node| Doors::open(node_of.iter().filter(|&&other| other == node).count(), &plan.params);
        let doors = (0..nodes).map(open).collect::<io::Result<Vec<_>>>()?;
        let records: Vec<_> = doors.iter().map(|doors| doors.record.clone()).collect();
        Ok(Some(Self { directory: Directory::write(&Secret::random()?, &node_of, &records)?, node_of, doors }))
    }

    pub fn descriptors_for(&self, rank: u32) -> [BorrowedFd<'_>; 2] {
        let node = self.node_of[rank as usize];
        let seat = self.node_of[..rank as usize].iter().filter(|&&other| other == node).count();
        [self.directory.as_fd(), self.doors[node as usize].listeners[seat].as_fd()]
    }
}
