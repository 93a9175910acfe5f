//! What the members of one world share on a node.
//!
//! A script may run one MPI program after another, so each rank's nth member joins the nth *world*. It has memory and
//! ports of its own.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;

use tutti_boot::board::Board;
use tutti_boot::nodes::{Directory, Doors, NodeRecord};
use tutti_sys::memory::memfd;

use super::Ground;
use crate::mpiexec::link::{ALL_WORLDS, End, Share};

#[derive(Default)]
pub struct Worlds {
    by_number: BTreeMap<u32, World>,
    /// The ranks that will join no more worlds.
    over: Vec<u32>,
}

pub struct World {
    pub job: u32,
    pub segment: OwnedFd,
    pub board: Board,
    pub board_fd: OwnedFd,
    /// By rank, until it has joined. Nobody else may keep one open, or a call to a dead rank would be accepted.
    pub listeners: BTreeMap<u32, OwnedFd>,
    /// Present once all nodes have opened the world.
    pub directory: Option<OwnedFd>,
    size: u32,
}

impl Worlds {
    pub fn get(&self, number: u32) -> Option<&World> {
        self.by_number.get(&number)
    }

    pub fn get_or_create(&mut self, number: u32, share: &Share, ground: &Ground) -> io::Result<&mut World> {
        if !self.by_number.contains_key(&number) {
            let (board, board_fd) = Board::create(share.size, ground.tuning())?;
            self.over.iter().for_each(|&rank| board.mark_ended(rank));
            // An odd step visits every number, and keeps the worlds of jobs with close numbers apart.
            let job = share.job.wrapping_add(number.wrapping_mul(0x9e37_79b9)).max(1);
            let (segment, listeners) = (memfd(c"tutti-segment", 0)?, BTreeMap::new());
            let world = World { job, segment, board, board_fd, listeners, directory: None, size: share.size };
            self.by_number.insert(number, world);
        }
        Ok(self.by_number.get_mut(&number).expect("it has just been made"))
    }

    /// Returns this node's record.
    pub fn open_doors(&mut self, number: u32, share: &Share, ground: &Ground) -> io::Result<String> {
        let Doors { listeners, record } = Doors::open(share.ranks.len(), &ground.params)?;
        let world = self.get_or_create(number, share, ground)?;
        let seats = share.ranks.iter().copied().zip(listeners);
        world.listeners = seats.filter(|(rank, _)| !world.board.has_ended(*rank)).collect();
        Ok(record.encode())
    }

    pub fn write_directory(&mut self, number: u32, table: &[String], share: &Share, ground: &Ground) -> io::Result<()> {
        let records: Option<Vec<_>> = table.iter().map(|record| NodeRecord::decode(record)).collect();
        let (records, secret) = records.zip(ground.secret).ok_or(io::ErrorKind::InvalidData)?;
        self.get_or_create(number, share, ground)?.directory =
            Some(Directory::write(&secret, &share.node_of, &records)?);
        Ok(())
    }

    pub fn mark_ended(&mut self, ends: &[End]) {
        for &End { rank, worlds } in ends {
            for (_, world) in self.by_number.range_mut(..worlds) {
                world.board.mark_ended(rank);
                world.listeners.remove(&rank);
            }
            self.over.extend((worlds == ALL_WORLDS).then_some(rank));
        }
        self.by_number.retain(|_, world| world.board.ended_count() < world.size);
    }

    pub fn boards(&self) -> impl Iterator<Item = &Board> {
        self.by_number.values().map(|world| &world.board)
    }
}
