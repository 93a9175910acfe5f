//! Collects a platform's parts, and holds them to the limits.

use std::collections::HashMap;
use std::fmt::Arguments;

use super::error::mistake;
use super::resources::{Cable, Links};
use super::routing::{Kind, PointId, Topology, ZoneId};
use super::{Error, Host, HostId, Link, LinkId, Platform, Sharing, limits};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    Shared,
    FatPipe,
    SplitDuplex,
}

#[derive(Debug, Clone, Copy)]
pub struct Wire {
    pub bandwidth: f64,
    pub latency: f64,
    pub policy: Policy,
}

impl Wire {
    pub fn link_count(self) -> usize {
        if self.policy == Policy::SplitDuplex { 2 } else { 1 }
    }
}

pub struct Builder {
    pub platform: Platform,
    /// SimGrid numbers the hosts of all fat trees in one series, and picks ports by that number.
    pub fat_tree_hosts: usize,
    cables: HashMap<String, Cable>,
    /// Generated links enter `cables` only when a name is missed, as files seldom name them.
    indexed_links: usize,
}

impl Builder {
    pub fn new() -> Self {
        let mut links = Links::default();
        links.push(format_args!("__loopback__"), Link::new(10e9, 0.0, Sharing::FatPipe));
        let platform = Platform {
            hosts: Vec::new(),
            host_points: Vec::new(),
            links,
            has_link_profiles: false,
            topology: Topology::new(),
            config: Vec::new(),
            warnings: Vec::new(),
        };
        Self { platform, fat_tree_hosts: 0, cables: HashMap::new(), indexed_links: 0 }
    }

    pub fn topology(&mut self) -> &mut Topology {
        &mut self.platform.topology
    }

    /// Refuses what would pass a limit, before any of it is made.
    pub fn make_room(&self, hosts: usize, links: usize) -> Result<(), Error> {
        let hosts = hosts.saturating_add(self.platform.hosts.len());
        let links = links.saturating_add(self.platform.links.count() - 1);
        for (what, total, most) in [("hosts", hosts, limits::HOSTS), ("links", links, limits::LINKS)] {
            if total > most {
                return Err(mistake!("this makes {total} {what} or more, and the limit is {most}"));
            }
        }
        Ok(())
    }

    pub fn add_host(&mut self, zone: ZoneId, host: Host) -> Result<PointId, Error> {
        self.make_room(1, 0)?;
        let kind = Kind::Host(self.platform.hosts.len() as HostId);
        let point = self.topology().add_point(zone, &host.name, kind)?;
        self.platform.hosts.push(host);
        self.platform.host_points.push(point);
        Ok(point)
    }

    /// Adds a link of a cluster, for which the caller has made room.
    pub fn generate(&mut self, name: Arguments<'_>, wire: Wire) -> Cable {
        let sharing = if wire.policy == Policy::FatPipe { Sharing::FatPipe } else { Sharing::Shared };
        let link = Link::new(wire.bandwidth, wire.latency, sharing);
        let links = &mut self.platform.links;
        if wire.policy == Policy::SplitDuplex {
            let up = links.push(format_args!("{name}_UP"), link.clone());
            Cable { up, down: links.push(format_args!("{name}_DOWN"), link) }
        } else {
            let both = links.push(name, link);
            Cable { up: both, down: both }
        }
    }

    pub fn declare(&mut self, name: &str, wire: Wire) -> Result<Cable, Error> {
        self.make_room(0, wire.link_count())?;
        let cable = self.generate(format_args!("{name}"), wire);
        match self.cables.insert(name.to_owned(), cable) {
            None => Ok(cable),
            Some(_) => Err(mistake!("there is already a link \"{name}\"").advise("Rename one of them.")),
        }
    }

    pub fn cable_named(&mut self, name: &str) -> Result<Cable, Error> {
        let links = &self.platform.links;
        if !self.cables.contains_key(name) {
            for id in self.indexed_links as LinkId..links.count() as LinkId {
                let name = links.name(id);
                self.cables.entry(name.to_owned()).or_insert(Cable { up: id, down: id });
                if let Some(stem) = name.strip_suffix("_DOWN")
                    && links.name(id - 1).strip_suffix("_UP") == Some(stem)
                {
                    self.cables.entry(stem.to_owned()).or_insert(Cable { up: id - 1, down: id });
                }
            }
            self.indexed_links = links.count();
        }
        self.cables.get(name).copied().ok_or_else(|| {
            let known = (1..links.count() as LinkId).map(|id| links.name(id));
            let error = mistake!("there is no link \"{name}\"").suggest(name, known);
            error.advise("Declare it with <link>.")
        })
    }

    pub fn finish(self) -> Result<Platform, Error> {
        if self.platform.hosts.is_empty() {
            return Err(mistake!("the platform has no host").advise("Add a <host> or a <cluster>."));
        }
        Ok(self.platform)
    }
}
