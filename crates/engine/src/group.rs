//! Processes, and ordered sets of them.

use std::cell::OnceCell;
use std::rc::Rc;

/// A process that this one can reach. The ranks of its own job come first, under their own numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Peer(pub u32);

/// An ordered set of peers. A run of consecutive peers, such as a whole job, takes no memory.
#[derive(Clone, Debug, Default)]
pub struct Group {
    len: u32,
    first: u32,
    list: Option<Rc<List>>,
}

#[derive(Debug)]
struct List {
    peers: Box<[Peer]>,
    end: u32,
    /// The ranks in the order of their peers, sorted at the first search.
    by_peer: OnceCell<Box<[u32]>>,
}

impl Group {
    pub fn new(peers: Vec<Peer>) -> Self {
        let len = peers.len() as u32;
        if peers.windows(2).all(|pair| pair[0].0 + 1 == pair[1].0) {
            return Self { len, first: peers.first().map_or(0, |peer| peer.0), list: None };
        }
        let end = peers.iter().map(|peer| peer.0 + 1).max().unwrap_or(0);
        Self { len, first: 0, list: Some(Rc::new(List { peers: peers.into(), end, by_peer: OnceCell::new() })) }
    }

    /// The first `len` peers.
    pub fn range(len: u32) -> Self {
        Self { len, first: 0, list: None }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn peer(&self, rank: usize) -> Peer {
        debug_assert!(rank < self.len());
        match &self.list {
            None => Peer(self.first + rank as u32),
            Some(list) => list.peers[rank],
        }
    }

    #[inline(always)]
    pub fn get(&self, rank: usize) -> Option<Peer> {
        match &self.list {
            None => (rank < self.len()).then(|| Peer(self.first + rank as u32)),
            Some(list) => list.peers.get(rank).copied(),
        }
    }

    /// One more than the highest peer.
    #[inline]
    pub(crate) fn end(&self) -> u32 {
        self.list.as_ref().map_or(self.first + self.len, |list| list.end)
    }

    pub fn peers(&self) -> impl ExactSizeIterator<Item = Peer> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|rank| self.peer(rank))
    }

    pub fn rank_of(&self, peer: Peer) -> Option<usize> {
        let Some(list) = &self.list else {
            return peer.0.checked_sub(self.first).filter(|&rank| rank < self.len).map(|rank| rank as usize);
        };
        let peer_of = |rank: &u32| list.peers[*rank as usize];
        let by_peer = list.by_peer.get_or_init(|| {
            let mut ranks: Box<[u32]> = (0..self.len).collect();
            ranks.sort_unstable_by_key(peer_of);
            ranks
        });
        by_peer.binary_search_by_key(&peer, peer_of).ok().map(|place| by_peer[place] as usize)
    }
}

impl PartialEq for Group {
    fn eq(&self, other: &Self) -> bool {
        match (&self.list, &other.list) {
            (None, None) => (self.first, self.len) == (other.first, other.len),
            (Some(ours), Some(theirs)) => ours.peers == theirs.peers,
            _ => false,
        }
    }
}

impl Eq for Group {}
