//! What tori, fat trees and dragonflies share: their routes are computed from hosts' numbers.

use std::fmt::Arguments;

use super::{Dragonfly, FatTree, Spoke, Torus};
use crate::platform::error::mistake;
use crate::platform::resources::Cable;
use crate::platform::{Error, LinkId, limits, units};

/// Takes each cable in the order of its number: its name, and how many links wide it is.
pub type Lay<'a> = dyn FnMut(Arguments<'_>, usize) + 'a;

#[derive(Debug)]
pub enum Shape {
    Torus(Torus),
    FatTree(FatTree),
    Dragonfly(Dragonfly),
}

impl Shape {
    pub fn hosts(&self) -> usize {
        match self {
            Self::Torus(torus) => torus.hosts(),
            Self::FatTree(tree) => tree.hosts(),
            Self::Dragonfly(fly) => fly.hosts(),
        }
    }

    pub fn cables_and_switches(&self) -> (usize, usize) {
        match self {
            Self::Torus(torus) => (torus.cables(), 0),
            Self::FatTree(tree) => tree.cables_and_switches(),
            Self::Dragonfly(fly) => fly.cables_and_switches(),
        }
    }

    pub fn lay_cables(&self, lay: &mut Lay<'_>) {
        match self {
            Self::Torus(torus) => torus.lay_cables(lay),
            Self::FatTree(tree) => tree.lay_cables(lay),
            Self::Dragonfly(fly) => fly.lay_cables(lay),
        }
    }
}

#[derive(Debug)]
pub struct Regular {
    shape: Shape,
    hosts: Vec<Spoke>,
    cables: Vec<Cable>,
    /// One for each switch, or none at all.
    limiters: Vec<LinkId>,
}

impl Regular {
    pub fn new(shape: Shape, hosts: Vec<Spoke>, cables: Vec<Cable>, limiters: Vec<LinkId>) -> Self {
        Self { shape, hosts, cables, limiters }
    }

    /// As in SimGrid, the cluster's router is no distance from any host.
    pub fn route(&self, from: usize, to: usize, links: &mut Vec<LinkId>) {
        if from.max(to) >= self.hosts.len() {
            return;
        }
        if let Some(loopback) = self.hosts[from].loopback.filter(|_| from == to) {
            return links.push(loopback);
        }
        let mut path = Path { cluster: self, links };
        match &self.shape {
            Shape::Torus(torus) => torus.route(from, to, &mut path),
            Shape::FatTree(tree) => tree.route(from, to, &mut path),
            Shape::Dragonfly(fly) => fly.route(from, to, &mut path),
        }
    }
}

/// Turns what a route passes into links.
pub struct Path<'a> {
    cluster: &'a Regular,
    links: &'a mut Vec<LinkId>,
}

impl Path<'_> {
    pub fn host(&mut self, host: usize) {
        self.links.extend(self.cluster.hosts[host].limiter);
    }

    pub fn switch(&mut self, switch: usize) {
        self.links.extend(self.cluster.limiters.get(switch));
    }

    pub fn cable(&mut self, cable: usize, up: bool) {
        self.links.push(self.cluster.cables[cable].towards(up));
    }
}

/// Reads `2;4,4;1,2` as lists of numbers.
pub fn lists(text: &str) -> Result<Vec<Vec<usize>>, Error> {
    let list = |list: &str| {
        if list.split(',').count() > limits::DIMENSIONS {
            return Err(mistake!("a list has more than the limit of {} numbers", limits::DIMENSIONS));
        }
        list.split(',').map(|number| Ok(units::count(number)? as usize)).collect()
    };
    text.split(';').map(list).collect()
}

/// Saturates, so that an absurd shape meets the limits on hosts and links.
pub fn product(factors: &[usize]) -> usize {
    factors.iter().fold(1, |product, &factor| product.saturating_mul(factor))
}
