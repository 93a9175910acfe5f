//! The simulated machine: hosts, links and the routes between them, read from SimGrid's XML.

mod builder;
mod cluster;
mod error;
mod failure;
mod limits;
mod profile;
mod resources;
mod routing;
mod shorthand;
#[cfg(test)]
mod tests;
pub mod units;
mod xml;

use std::path::Path;

pub use error::Error;
pub use failure::Failure;
pub use profile::Profile;
use resources::Links;
pub use resources::{Host, Link, LinkProfiles, Sharing};
use routing::{Kind, PointId, Topology};

/// An index into [`Platform::hosts`].
pub type HostId = u32;
/// Links are numbered from 0 to [`Platform::link_count`].
pub type LinkId = u32;

/// Carries messages within a host for which the platform gives no route of its own.
pub const LOOPBACK: LinkId = 0;

#[derive(Debug)]
pub struct Platform {
    hosts: Vec<Host>,
    host_points: Vec<PointId>,
    links: Links,
    has_link_profiles: bool,
    topology: Topology,
    config: Vec<(String, String)>,
    warnings: Vec<String>,
}

impl Platform {
    pub fn read(file: &Path) -> Result<Self, Error> {
        let text = xml::read_text(file).map_err(|cause| Error::from(cause).in_file(file))?;
        Self::from_text(&text, file)
    }

    /// `file` names the text in errors, and profiles are looked for beside it.
    pub fn from_text(text: &str, file: &Path) -> Result<Self, Error> {
        xml::parse(text, file).map_err(|error| error.in_file(file))
    }

    /// A flat cluster from `hosts=64,bandwidth=100Gbps,latency=1us`.
    pub fn from_cluster(spec: &str) -> Result<Self, Error> {
        shorthand::parse(spec).map_err(|error| error.about("--cluster"))
    }

    /// In the order of their declaration.
    pub fn hosts(&self) -> &[Host] {
        &self.hosts
    }

    pub fn host_named(&self, name: &str) -> Option<HostId> {
        match self.topology.point(self.topology.named(name)?).kind {
            Kind::Host(host) => Some(host),
            _ => None,
        }
    }

    pub fn link(&self, id: LinkId) -> &Link {
        self.links.get(id)
    }

    pub fn link_count(&self) -> usize {
        self.links.count()
    }

    pub fn link_name(&self, id: LinkId) -> String {
        self.links.name(id).to_owned()
    }

    pub fn set_loopback(&mut self, bandwidth: f64, latency: f64) {
        *self.links.get_mut(LOOPBACK) = Link::new(bandwidth, latency, Sharing::FatPipe);
    }

    /// Appends the route's links, and returns its latency before any profile changes it.
    pub fn route(&self, from: HostId, to: HostId, links: &mut Vec<LinkId>) -> Result<f64, Error> {
        let start = links.len();
        let [source, target] = [from, to].map(|host| self.host_points[host as usize]);
        match self.topology.route(source, target, links) {
            Ok(distance) => {
                let latencies = links[start..].iter().map(|&link| self.link(link).latency);
                Ok(latencies.sum::<f64>() + distance)
            }
            Err(error) => {
                links.truncate(start);
                let [from, to] = [from, to].map(|host| &self.hosts[host as usize].name);
                Err(error.about(&format!("no route from host \"{from}\" to host \"{to}\"")))
            }
        }
    }

    /// The keys and values of the file's `<config>`.
    pub fn config(&self) -> &[(String, String)] {
        &self.config
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
