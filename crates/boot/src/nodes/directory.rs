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
        let text_start = directory.text_start();
        let text_len = directory.words().get(text_start - 1).map(|&len| len as usize);
        if text_len.is_none_or(|text_len| text_start * size_of::<u32>() + text_len != len) {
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
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::nodes::Address;

    /// Nearly always with the separators in place, so that the parts get parsed.
    fn texts() -> impl Strategy<Value = String> {
        let parts = ["10.0.0.1/8", "::1/128", "1.2.3.4/33", "/", ",", ";", "7", "65536", "-1", "\u{e9}", "\0", ""];
        let field = || vec(prop::sample::select(parts.to_vec()), 0..3).prop_map(|parts| parts.join(","));
        (field(), field(), field()).prop_map(|(addresses, ports, host)| format!("{addresses};{ports};{host}"))
    }

    proptest! {
        #[test]
        fn any_records_that_decode_and_any_layout_are_refused_or_found_again(
            texts in vec(texts(), 0..40),
            node_of in vec(0..3u32, 0..4),
        ) {
            let decoded: Vec<_> = texts.iter().filter_map(|text| NodeRecord::decode(text)).collect();
            prop_assert!(decoded.iter().all(|record| NodeRecord::decode(&record.encode()).as_ref() == Some(record)));
            for records in (1..4).flat_map(|nodes| decoded.windows(nodes)) {
                let Ok(fd) = Directory::write(&Secret([0; 32]), &node_of, records) else { continue };
                let directory = Directory::open(fd.as_fd())?;
                for (rank, &node) in (0..).zip(&node_of) {
                    prop_assert_eq!(&directory.record(directory.node_of(rank)), &records[node as usize]);
                    prop_assert_eq!(directory.ranks_on(node)[directory.seat_of(rank) as usize], rank);
                }
                let file = File::from(fd);
                file.set_len(file.metadata()?.len() - 1)?;
                prop_assert!(Directory::open(file.as_fd()).is_err());
            }
        }

        #[test]
        fn garbage_opens_only_if_its_tables_fit(words in vec(prop_oneof![0..4u32, any::<u32>()], 0..30)) {
            let file = File::from(memfd(c"test", 0)?);
            file.write_all_at(&words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<_>>(), 0)?;
            prop_assert!(Directory::open(file.as_fd()).map_or(true, |found| found.text_start() <= words.len()));
        }
    }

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
        let port_of = |rank| directory.record(directory.node_of(rank)).ports[directory.seat_of(rank) as usize];
        assert_eq!([0, 1, 2, 3].map(port_of), [10, 11, 12, 13]);
        assert_eq!((directory.ranks_on(0), directory.ranks_on(1)), (&[0, 2, 3][..], &[1][..]));
        assert_eq!([directory.record(0), directory.record(1)], records);
        assert!(Directory::write(&secret, &[0, 1, 1, 0], &records).is_err());
    }
}
