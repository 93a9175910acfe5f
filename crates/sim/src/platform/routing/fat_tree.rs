//! A fat tree. Level 0 holds the hosts. A node is known by the subtree that it is over, and by
//! which of that subtree's top switches it is.

use super::regular::{Lay, Path, lists, product};
use crate::platform::Error;
use crate::platform::error::mistake;

/// A level, and the cables up from it.
#[derive(Debug)]
struct Level {
    /// How many nodes of this level a switch of the next has below it.
    children: usize,
    parents: usize,
    /// Between a node and each of its parents.
    cables: usize,
    /// Hosts in one subtree.
    span: usize,
    /// Nodes over one subtree.
    width: usize,
    nodes: usize,
    first_cable: usize,
    /// The number of the next level's first switch.
    first_parent: usize,
}

#[derive(Debug)]
pub struct FatTree {
    levels: Vec<Level>,
    cables: usize,
    switches: usize,
    /// Added to a host's number when a port is chosen.
    pub first_position: usize,
}

impl FatTree {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let advice = "A fat tree takes \"levels;children;parents;cables\", with one number a level in each list, as in \"2;4,4;1,2;1,2\".";
        let wrong = || mistake!("\"{text}\" does not describe a fat tree").advise(advice);
        let lists = lists(text).map_err(|error| error.advise(advice))?;
        let [height, children, parents, cables] = &*lists else { return Err(wrong()) };
        if [children, parents, cables].iter().any(|list| *height != [list.len()]) {
            return Err(wrong());
        }
        let nodes = |level| product(&parents[..level]).saturating_mul(product(&children[level..]));
        let mut tree = Self { levels: Vec::new(), cables: 0, switches: 0, first_position: 0 };
        for level in 0..children.len() {
            tree.levels.push(Level {
                children: children[level],
                parents: parents[level],
                cables: cables[level],
                span: product(&children[..level]),
                width: product(&parents[..level]),
                nodes: nodes(level),
                first_cable: tree.cables,
                first_parent: tree.switches,
            });
            tree.cables = tree.cables.saturating_add(product(&[nodes(level), parents[level], cables[level]]));
            tree.switches = tree.switches.saturating_add(nodes(level + 1));
        }
        Ok(tree)
    }

    pub fn hosts(&self) -> usize {
        self.levels[0].nodes
    }

    pub fn cables_and_switches(&self) -> (usize, usize) {
        (self.cables, self.switches)
    }

    pub fn lay_cables(&self, lay: &mut Lay<'_>) {
        for (height, level) in self.levels.iter().enumerate() {
            for node in 0..level.nodes {
                for port in 0..level.ports() {
                    lay(format_args!("level_{height}_node_{node}_port_{port}"), 1);
                }
            }
        }
    }

    pub fn route(&self, from: usize, to: usize, path: &mut Path<'_>) {
        path.host(from);
        let (mut height, mut top) = (0, 0);
        for level in &self.levels {
            let port = (self.first_position + to) / level.width % level.ports();
            path.cable(level.cable(from, top, port), true);
            top += port % level.parents * level.width;
            path.switch(level.parent(from, top));
            height += 1;
            if level.parent(from, top) == level.parent(to, top) {
                break;
            }
        }
        let mut port_above = None;
        for (below, level) in self.levels[..height].iter().enumerate().rev() {
            let child = to / level.span % level.children;
            let cable = level.cable_down(self.first_position + from, child, port_above);
            port_above = Some(child + cable * level.children);
            let parent = top / level.width;
            top %= level.width;
            path.cable(level.cable(to, top, parent + cable * level.parents), false);
            match below.checked_sub(1) {
                Some(lower) => path.switch(self.levels[lower].parent(to, top)),
                None => path.host(to),
            }
        }
    }
}

impl Level {
    fn ports(&self) -> usize {
        self.parents * self.cables
    }

    /// The cable at a port of the node `top` over `host`.
    fn cable(&self, host: usize, top: usize, port: usize) -> usize {
        self.first_cable + (host / self.span * self.width + top) * self.ports() + port
    }

    /// The number of the next level's switch `top` over `host`.
    fn parent(&self, host: usize, top: usize) -> usize {
        self.first_parent + host / (self.span * self.children) * self.width * self.parents + top
    }

    /// The source picks among parallel cables. But SimGrid first scans on from the port number
    /// that it took one level up, and takes any later port that leads to the child.
    fn cable_down(&self, source: usize, child: usize, port_above: Option<usize>) -> usize {
        let scanned = port_above.map(|port| (port + self.children - child) / self.children);
        scanned.filter(|&cable| cable < self.cables).unwrap_or(source % self.cables)
    }
}
