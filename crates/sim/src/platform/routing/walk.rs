//! Joins the routes of single zones into one from host to host.

use super::{Kind, Leg, PointId, ROOT, Routing, Search, Topology, ZoneId};
use crate::platform::error::mistake;
use crate::platform::{Error, LOOPBACK, LinkId, limits};

impl Topology {
    /// Appends the links, and returns the latency that Vivaldi zones add to theirs.
    pub fn route(&self, from: PointId, to: PointId, links: &mut Vec<LinkId>) -> Result<f64, Error> {
        let start = links.len();
        let mut walk = Walk { topology: self, links, distance: 0.0, legs: 0, depth: 0 };
        walk.between(from, to)?;
        if walk.links.len() == start && walk.distance == 0.0 {
            if from != to {
                let (zone, source, target) = self.meeting(from, to);
                return Err(self.unjoined(zone, source, target));
            }
            walk.links.push(LOOPBACK);
        }
        Ok(walk.distance)
    }

    /// The smallest zone around both points, and its members that are or hold them.
    pub fn meeting(&self, mut from: PointId, mut to: PointId) -> (ZoneId, PointId, PointId) {
        loop {
            let (here, there) = (self.points[from].zone, self.points[to].zone);
            if here == there {
                return (here, from, to);
            } else if self.zones[here].depth >= self.zones[there].depth {
                from = self.zones[here].point;
            } else {
                to = self.zones[there].point;
            }
        }
    }

    /// Of the bypasses between zones around the two points, the one nearest to them wins.
    fn bypass(&self, zone: ZoneId, from: PointId, to: PointId) -> Option<&Leg> {
        let bypasses = &self.zones[zone].bypasses;
        if bypasses.is_empty() {
            return None;
        }
        let outside = self.zones[zone].point;
        let around = |point| self.lineage(point).take_while(move |&point| point != outside).enumerate();
        let pairs = around(from).flat_map(|source| around(to).map(move |target| (source, target)));
        let found = pairs
            .filter_map(|((i, source), (j, target))| Some(((i.max(j), i.min(j), i), bypasses.get(&(source, target))?)));
        found.min_by_key(|&(order, _)| order).map(|(_, leg)| leg)
    }

    fn unjoined(&self, zone: ZoneId, from: PointId, to: PointId) -> Error {
        let (source, target) = (&self.points[from].name, &self.points[to].name);
        let advice = match (&self.zones[zone].routing, self.points[from].kind) {
            _ if zone == ROOT => "Put both in one <zone>, and join them with a <zoneRoute>.",
            (Routing::None, _) => "Give the zone another routing than \"None\".",
            (Routing::Declared(_), Kind::Zone(_)) => "Add a <zoneRoute>, or choose other hosts with a hostfile.",
            (Routing::Declared(_), _) => "Add a <route>, or choose other hosts with a hostfile.",
            (_, Kind::Zone(_)) => "Join zones within one whose routing is Full, Floyd or Dijkstra.",
            _ => "Give each host a <host_link>.",
        };
        let zone = self.zone_name(zone);
        mistake!("nothing in zone \"{zone}\" leads from \"{source}\" to \"{target}\"").advise(advice)
    }

    /// Where a route through a Vivaldi zone enters one of its members.
    fn vivaldi_gateway(&self, member: PointId) -> Result<PointId, Error> {
        let point = &self.points[member];
        if !matches!(point.kind, Kind::Zone(_)) {
            return Ok(member);
        }
        let name = format!("router_{}", point.name);
        let gateway = self.named(&name).filter(|&gateway| self.encloses(member, gateway));
        gateway.ok_or_else(|| {
            mistake!("zone \"{}\" has no gateway to the Vivaldi zone around it", point.name)
                .advise(format!("Give it a <router id=\"{name}\" coordinates=\"x y z\"/>."))
        })
    }

    fn coordinates_of(&self, point: PointId) -> Result<[f64; 3], Error> {
        self.coordinates.get(&point).copied().ok_or_else(|| {
            mistake!("\"{}\" is in a Vivaldi zone, but has no coordinates", self.points[point].name)
                .advise("Add coordinates=\"x y z\", in milliseconds.")
        })
    }
}

struct Walk<'a> {
    topology: &'a Topology,
    links: &'a mut Vec<LinkId>,
    distance: f64,
    legs: usize,
    depth: usize,
}

impl<'a> Walk<'a> {
    fn between(&mut self, from: PointId, to: PointId) -> Result<(), Error> {
        let topology = self.topology;
        let (zone, source, target) = topology.meeting(from, to);
        if let Some(leg) = topology.bypass(zone, from, to) {
            return self.follow(from, [leg], to);
        }
        let (first, last) = (&topology.points[source], &topology.points[target]);
        let direct = (source, target) == (from, to);
        match &topology.zones[zone].routing {
            Routing::Declared(graph) => match graph.legs(first.index, last.index) {
                Some(legs) => return self.follow(from, legs, to),
                // In a Full zone, SimGrid takes a host without a route to its gateway to be at the gateway.
                None if from == to || (direct && graph.search() == Search::Full) => {}
                None => return Err(topology.unjoined(zone, source, target)),
            },
            Routing::Star(star) if direct => star.route(first.index, last.index, self.links),
            Routing::Regular(regular) => regular.route(first.index, last.index, self.links),
            Routing::Vivaldi(star) => {
                let (exit, entry) = (topology.vivaldi_gateway(source)?, topology.vivaldi_gateway(target)?);
                let ([x1, y1, z1], [x2, y2, z2]) = (topology.coordinates_of(exit)?, topology.coordinates_of(entry)?);
                self.join(from, exit)?;
                star.route(first.index, last.index, self.links);
                // `hypot` would make the packages need glibc 2.35, which RHEL 9 lacks.
                let across = ((x1 - x2).powi(2) + (y1 - y2).powi(2)).sqrt();
                self.distance += (across + z1.abs() + z2.abs()) / 1000.0;
                self.join(entry, to)?;
            }
            Routing::None if from == to => {}
            Routing::None | Routing::Star(_) => return Err(topology.unjoined(zone, source, target)),
        }
        Ok(())
    }

    fn follow(&mut self, from: PointId, legs: impl IntoIterator<Item = &'a Leg>, to: PointId) -> Result<(), Error> {
        let mut at = from;
        for leg in legs {
            self.join(at, leg.exit)?;
            self.links.extend(&leg.links);
            at = leg.entry;
        }
        self.join(at, to)
    }

    fn join(&mut self, from: PointId, to: PointId) -> Result<(), Error> {
        if from == to {
            return Ok(());
        }
        self.legs += 1;
        self.depth += 1;
        if self.legs > limits::LEGS || self.depth > limits::LEG_DEPTH {
            let error = mistake!("the route does not end");
            return Err(error.advise("Look for bypass routes that lead into each other."));
        }
        self.between(from, to)?;
        self.depth -= 1;
        Ok(())
    }
}
