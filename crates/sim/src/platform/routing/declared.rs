//! Zones whose routes the file lists. Searches are made when first needed, and kept.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::OnceLock;

use super::PointId;
use crate::platform::LinkId;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Search {
    Full,
    Floyd,
    Dijkstra,
}

/// One declared route, from the host or router `exit` to the host or router `entry`.
#[derive(Debug)]
pub struct Leg {
    pub exit: PointId,
    pub entry: PointId,
    pub links: Vec<LinkId>,
}

#[derive(Debug)]
struct Edge {
    from: usize,
    to: usize,
    leg: Leg,
}

/// For each member, the last edge of a path, or `NO_EDGE`.
type Tree = Box<[u32]>;
const NO_EDGE: u32 = u32::MAX;

#[derive(Debug, Default)]
struct Vertex {
    outgoing: Vec<u32>,
    incoming: Vec<u32>,
    /// Its place in the order in which routes first name the members.
    appearance: Option<usize>,
    tree: OnceLock<Tree>,
}

#[derive(Debug)]
pub struct Graph {
    search: Search,
    edges: Vec<Edge>,
    between: HashMap<(usize, usize), u32>,
    vertices: Vec<Vertex>,
}

impl Graph {
    pub fn new(search: Search) -> Self {
        Self { search, edges: Vec::new(), between: HashMap::new(), vertices: Vec::new() }
    }

    pub fn search(&self) -> Search {
        self.search
    }

    /// Returns false if the two members already have a route.
    pub fn add(&mut self, from: usize, to: usize, leg: Leg) -> bool {
        let id = self.edges.len() as u32;
        if self.between.insert((from, to), id).is_some() {
            return false;
        }
        self.edges.push(Edge { from, to, leg });
        if self.search != Search::Full {
            self.vertices.resize_with(self.vertices.len().max(from.max(to) + 1), Vertex::default);
            self.vertices[from].appearance.get_or_insert(2 * id as usize);
            self.vertices[to].appearance.get_or_insert(2 * id as usize + 1);
            if from != to {
                self.vertices[from].outgoing.push(id);
                self.vertices[to].incoming.push(id);
            }
        }
        true
    }

    /// The declared routes that together lead from one member to another over the fewest links.
    pub fn legs(&self, from: usize, to: usize) -> Option<Vec<&Leg>> {
        if self.search == Search::Full || from == to {
            return Some(vec![&self.edge(*self.between.get(&(from, to))?).leg]);
        }
        if from.max(to) >= self.vertices.len() {
            return None;
        }
        let (mut legs, mut at) = (Vec::new(), to);
        while at != from {
            let edge = self.edges.get(self.last_edge(from, at) as usize)?;
            if legs.len() == self.vertices.len() {
                return None;
            }
            legs.push(&edge.leg);
            at = edge.from;
        }
        legs.reverse();
        Some(legs)
    }

    /// Most hosts hang from a single router, and need no search of their own.
    fn last_edge(&self, from: usize, to: usize) -> u32 {
        if let [only] = *self.vertices[to].incoming {
            return only;
        }
        if self.search == Search::Floyd {
            return self.vertices[to].tree.get_or_init(|| self.floyd_into(to))[from];
        }
        let from = match *self.vertices[from].outgoing {
            [only] if self.edge(only).to == to => return only,
            [only] => self.edge(only).to,
            _ => from,
        };
        self.vertices[from].tree.get_or_init(|| self.dijkstra_from(from))[to]
    }

    /// Of equally near members, the one that the file's routes name first is expanded first.
    fn dijkstra_from(&self, source: usize) -> Tree {
        let mut tree: Tree = vec![NO_EDGE; self.vertices.len()].into();
        let mut best = vec![usize::MAX; self.vertices.len()];
        best[source] = 0;
        let mut queue = BinaryHeap::from([Reverse((0, None, source))]);
        while let Some(Reverse((cost, _, at))) = queue.pop() {
            if cost > best[at] {
                continue;
            }
            for &id in &self.vertices[at].outgoing {
                let Edge { to, leg, .. } = self.edge(id);
                let cost = cost + leg.links.len();
                if cost < best[*to] {
                    (best[*to], tree[*to]) = (cost, id);
                    queue.push(Reverse((cost, self.vertices[*to].appearance, *to)));
                }
            }
        }
        tree
    }

    /// One column of Floyd and Warshall's table, without the cubic cost of the rest. Of the
    /// shortest paths, their algorithm keeps one whose highest inner member is lowest, and ends
    /// it as the path from that member ends.
    fn floyd_into(&self, target: usize) -> Tree {
        let mut tree: Tree = vec![NO_EDGE; self.vertices.len()].into();
        let mut best = vec![(usize::MAX, None); self.vertices.len()];
        best[target] = (0, None);
        let mut queue = BinaryHeap::from([Reverse((best[target], target))]);
        while let Some(Reverse(((cost, highest), at))) = queue.pop() {
            if (cost, highest) > best[at] {
                continue;
            }
            let highest = highest.max(Some(at).filter(|&at| at != target));
            for &id in &self.vertices[at].incoming {
                let Edge { from, leg, .. } = self.edge(id);
                let label = (cost + leg.links.len(), highest);
                if label < best[*from] {
                    best[*from] = label;
                    tree[*from] = highest.map_or(id, |inner| tree[inner]);
                    queue.push(Reverse((label, *from)));
                }
            }
        }
        tree
    }

    fn edge(&self, id: u32) -> &Edge {
        &self.edges[id as usize]
    }
}
