//! The tree of zones, and how each finds a way between its members.

mod declared;
mod dragonfly;
mod fat_tree;
mod regular;
mod star;
mod torus;
mod walk;

use std::collections::HashMap;
use std::sync::Arc;

pub use declared::{Graph, Leg, Search};
pub use dragonfly::Dragonfly;
pub use fat_tree::FatTree;
pub use regular::{Regular, Shape};
pub use star::{Spoke, Star};
pub use torus::Torus;

use super::error::mistake;
use super::{Error, HostId, limits};

pub type PointId = usize;
pub type ZoneId = usize;

/// Holds the file's outermost zones.
pub const ROOT: ZoneId = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Host(HostId),
    Router,
    Zone(ZoneId),
}

/// A member of a zone.
#[derive(Debug)]
pub struct Point {
    pub name: Arc<str>,
    pub kind: Kind,
    pub zone: ZoneId,
    /// Its number among the zone's members.
    pub index: usize,
}

#[derive(Debug)]
pub enum Routing {
    None,
    Declared(Graph),
    Star(Star),
    Vivaldi(Star),
    Regular(Regular),
}

#[derive(Debug)]
struct Zone {
    point: PointId,
    depth: usize,
    members: usize,
    routing: Routing,
    bypasses: HashMap<(PointId, PointId), Leg>,
}

#[derive(Debug)]
pub struct Topology {
    points: Vec<Point>,
    zones: Vec<Zone>,
    names: HashMap<Arc<str>, PointId>,
    coordinates: HashMap<PointId, [f64; 3]>,
}

impl Topology {
    pub fn new() -> Self {
        let root = Point { name: "<platform>".into(), kind: Kind::Zone(ROOT), zone: ROOT, index: 0 };
        let zone = Zone { point: 0, depth: 0, members: 0, routing: Routing::None, bypasses: HashMap::new() };
        Self { points: vec![root], zones: vec![zone], names: HashMap::new(), coordinates: HashMap::new() }
    }

    pub fn point(&self, id: PointId) -> &Point {
        &self.points[id]
    }

    pub fn named(&self, name: &str) -> Option<PointId> {
        self.names.get(name).copied()
    }

    pub fn find(&self, name: &str) -> Result<PointId, Error> {
        self.named(name).ok_or_else(|| {
            let known = self.points[1..].iter().map(|point| &*point.name);
            mistake!("there is no host, router or zone \"{name}\"").suggest(name, known)
        })
    }

    pub fn zone_name(&self, zone: ZoneId) -> &str {
        &self.points[self.zones[zone].point].name
    }

    pub fn routing_mut(&mut self, zone: ZoneId) -> &mut Routing {
        &mut self.zones[zone].routing
    }

    pub fn add_point(&mut self, zone: ZoneId, name: &str, kind: Kind) -> Result<PointId, Error> {
        if name.len() > limits::NAME_BYTES {
            return Err(mistake!("a name has {} bytes, and the limit is {}", name.len(), limits::NAME_BYTES));
        }
        let (id, name) = (self.points.len(), Arc::<str>::from(name));
        if self.names.insert(name.clone(), id).is_some() {
            let error = mistake!("there is already a host, router or zone \"{name}\"");
            return Err(error.advise("Their names must differ across the whole platform."));
        }
        self.points.push(Point { name, kind, zone, index: self.zones[zone].members });
        self.zones[zone].members += 1;
        Ok(id)
    }

    pub fn add_zone(&mut self, parent: ZoneId, name: &str, routing: Routing) -> Result<ZoneId, Error> {
        let id = self.zones.len();
        let point = self.add_point(parent, name, Kind::Zone(id))?;
        let depth = self.zones[parent].depth + 1;
        self.zones.push(Zone { point, depth, members: 0, routing, bypasses: HashMap::new() });
        Ok(id)
    }

    pub fn place(&mut self, point: PointId, coordinates: [f64; 3]) {
        self.coordinates.insert(point, coordinates);
    }

    /// Returns false if the two already have a bypass.
    pub fn add_bypass(&mut self, zone: ZoneId, ends: (PointId, PointId), leg: Leg) -> bool {
        self.zones[zone].bypasses.insert(ends, leg).is_none()
    }

    /// Whether `inner` is `outer`, or lies within it.
    pub fn encloses(&self, outer: PointId, inner: PointId) -> bool {
        self.lineage(inner).any(|point| point == outer)
    }

    /// The point, and then each zone around it, without the root.
    fn lineage(&self, point: PointId) -> impl Iterator<Item = PointId> {
        std::iter::successors(Some(point), |&point| {
            let zone = self.points[point].zone;
            (zone != ROOT).then(|| self.zones[zone].point)
        })
    }
}
