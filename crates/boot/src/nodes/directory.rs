//! Where each rank of a job is. A node's ranks share one copy, and each touches only the pages that it needs.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;

use tutti_sys::memory::{Mapping, memfd};

use super::{NodeRecord, Secret};

const SECRET_WORDS: usize = size_of::<Secret>() / size_of::<u32>();
const HEAD_WORDS: usize = SECRET_WORDS + 2;

/// Words: the secret, the numbers of ranks and of nodes, each rank's node, each rank's seat, the ranks by node, where
/// each node's ranks start, where each node's record starts. The records follow.
#[derive(Debug)]
pub struct Directory {
    memory: Mapping,
    ranks: usize,
    nodes: usize,
}

impl Directory {
    /// `node_of` has an index into `records` for each rank.
    pub fn write(secret: &Secret, node_of: &[u32], records: &[NodeRecord]) -> io::Result<OwnedFd> {
        let misfit = || io::Error::new(io::ErrorKind::InvalidData, "the nodes' records do not match the job's layout");
        let (mut by_node, mut seats) = (vec![Vec::new(); records.len()], Vec::new());
        for (rank, &node) in (0..).zip(node_of) {
            let neighbours: &mut Vec<u32> = by_node.get_mut(node as usize).ok_or_else(misfit)?;
            seats.push(neighbours.len() as u32);
            neighbours.push(rank);
        }
        if by_node.iter().zip(records).any(|(ranks, record)| ranks.len() != record.ports.len()) {
            return Err(misfit());
        }
        let texts: Vec<_> = records.iter().map(NodeRecord::encode).collect();
        let words = [
            &[node_of.len() as u32, records.len() as u32],
            node_of,
            &seats,
            &by_node.concat(),
            &starts(by_node.iter().map(Vec::len)),
            &starts(texts.iter().map(String::len)),
        ];
        let words = words.into_iter().flatten().flat_map(|word| word.to_ne_bytes());
        let bytes: Vec<u8> = secret.0.into_iter().chain(words).chain(texts.concat().into_bytes()).collect();
        let file = File::from(memfd(c"tutti-directory", bytes.len())?);
        file.write_all_at(&bytes, 0).map(|()| file.into())
    }

    pub fn open(fd: BorrowedFd<'_>) -> io::Result<Self> {
        let file = File::from(fd.try_clone_to_owned()?);
        let len = file.metadata()?.len() as usize;
        let mut directory = Self { memory: Mapping::shared(file.as_fd(), len)?, ranks: 0, nodes: 0 };
        if let Some(&[ranks, nodes]) = directory.words().get(SECRET_WORDS..HEAD_WORDS) {
            (directory.ranks, directory.nodes) = (ranks as usize, nodes as usize);
        }
        if directory.words().len() < directory.text_start() {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "the directory of nodes is cut short"));
        }
        Ok(directory)
    }

    pub fn secret(&self) -> Secret {
        Secret(*self.bytes().first_chunk().expect("`open` has checked the length"))
    }

    pub fn node_count(&self) -> u32 {
        self.nodes as u32
    }

    #[inline]
    pub fn node_of(&self, rank: u32) -> u32 {
        self.column(0)[rank as usize]
    }

    /// The rank's index among those of its node.
    #[inline]
    pub fn seat_of(&self, rank: u32) -> u32 {
        self.column(1)[rank as usize]
    }

    /// In ascending order.
    pub fn ranks_on(&self, node: u32) -> &[u32] {
        &self.column(2)[self.span(0, node)]
    }

    pub fn record(&self, node: u32) -> NodeRecord {
        let text = &self.bytes()[self.text_start() * size_of::<u32>()..][self.span(1, node)];
        str::from_utf8(text).ok().and_then(NodeRecord::decode).expect("`write` has encoded it")
    }

    pub fn port_of(&self, rank: u32) -> u16 {
        self.record(self.node_of(rank)).ports[self.seat_of(rank) as usize]
    }

    #[inline]
    fn column(&self, number: usize) -> &[u32] {
        &self.words()[HEAD_WORDS + number * self.ranks..][..self.ranks]
    }

    fn span(&self, table: usize, node: u32) -> std::ops::Range<usize> {
        let starts = &self.words()[HEAD_WORDS + 3 * self.ranks + table * (self.nodes + 1)..][..=self.nodes];
        starts[node as usize] as usize..starts[node as usize + 1] as usize
    }

    fn text_start(&self) -> usize {
        HEAD_WORDS + 3 * self.ranks + 2 * (self.nodes + 1)
    }

    #[inline]
    fn words(&self) -> &[u32] {
        // SAFETY: the mapping is page-aligned, lives as long as `self`, and nobody writes to it.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), self.memory.len() / size_of::<u32>()) }
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: as in `words`.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr(), self.memory.len()) }
    }
}

/// Where each of consecutive parts starts, and where the last ends.
fn starts(lengths: impl Iterator<Item = usize>) -> Vec<u32> {
    let ends = lengths.scan(0, |end, len| {
        *end += len as u32;
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nodes::Address;

    #[test]
    fn every_rank_is_found_in_an_uneven_layout() {
        let addresses = ["10.0.0.1/24", "fd00::1/64"].map(|text| Address::parse(text).unwrap()).to_vec();
        let records = [
            NodeRecord { host: "a;b".into(), addresses, ports: vec![10, 12, 13] },
            NodeRecord { host: "c".into(), addresses: vec![], ports: vec![11] },
        ];
        let secret = Secret::random().unwrap();
        let directory = Directory::open(Directory::write(&secret, &[0, 1, 0, 0], &records).unwrap().as_fd()).unwrap();
        assert_eq!((directory.secret(), directory.node_count()), (secret, 2));
        assert_eq!([0, 1, 2, 3].map(|rank| directory.port_of(rank)), [10, 11, 12, 13]);
        assert_eq!((directory.ranks_on(0), directory.ranks_on(1)), (&[0, 2, 3][..], &[1][..]));
        assert_eq!([directory.record(0), directory.record(1)], records);
        assert!(Directory::write(&secret, &[0, 1, 1, 0], &records).is_err());
    }
}
