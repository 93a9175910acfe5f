//! Hosts and links.

use std::fmt::{Arguments, Write};
use std::sync::Arc;

use super::{LinkId, Profile};

#[derive(Debug, Clone)]
pub struct Host {
    pub name: String,
    /// Flop/s of one core, in the host's initial pstate.
    pub speed: f64,
    pub cores: u32,
    pub props: Arc<[(String, String)]>,
    /// A factor on `speed`.
    pub speed_profile: Option<Profile>,
    /// Zero while the host is off.
    pub state_profile: Option<Profile>,
}

impl Host {
    pub(super) fn new(name: String, speed: f64) -> Self {
        let props = Arc::default();
        Self { name, speed, cores: 1, props, speed_profile: None, state_profile: None }
    }

    /// Seconds that one core takes from `now`; infinite if its profile stops it for good.
    pub fn time_to_compute(&self, now: f64, flops: f64) -> f64 {
        let seconds = flops / self.speed;
        self.speed_profile.as_ref().map_or(seconds, |profile| profile.time_to_cover(now, seconds))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Flows divide the bandwidth.
    Shared,
    /// Each flow may have all of it.
    FatPipe,
}

#[derive(Debug, Clone)]
pub struct Link {
    /// Bytes a second.
    pub bandwidth: f64,
    /// Seconds.
    pub latency: f64,
    pub sharing: Sharing,
    pub profiles: Option<Box<LinkProfiles>>,
}

#[derive(Debug, Clone, Default)]
pub struct LinkProfiles {
    pub bandwidth: Option<Profile>,
    pub latency: Option<Profile>,
    /// Zero while the link is off.
    pub state: Option<Profile>,
}

impl Link {
    pub(super) fn new(bandwidth: f64, latency: f64, sharing: Sharing) -> Self {
        Self { bandwidth, latency, sharing, profiles: None }
    }

    pub fn bandwidth_at(&self, time: f64) -> f64 {
        let changed = self.profiles.as_ref().and_then(|all| all.bandwidth.as_ref()?.value_at(time));
        changed.unwrap_or(self.bandwidth)
    }

    pub fn latency_at(&self, time: f64) -> f64 {
        let changed = self.profiles.as_ref().and_then(|all| all.latency.as_ref()?.value_at(time));
        changed.unwrap_or(self.latency)
    }

    /// When the bandwidth or the latency next changes.
    pub fn next_change(&self, after: f64) -> Option<f64> {
        let profiles = self.profiles.as_ref()?;
        let both = profiles.bandwidth.iter().chain(&profiles.latency);
        both.filter_map(|profile| profile.next_change(after)).reduce(f64::min)
    }
}

/// A link as it is declared: a split-duplex one is two links, and any other is the same both ways.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Cable {
    pub up: LinkId,
    pub down: LinkId,
}

impl Cable {
    pub fn towards(self, up: bool) -> LinkId {
        if up { self.up } else { self.down }
    }
}

/// All links. Their names share one string, since a large cluster has millions.
#[derive(Debug, Default)]
pub(super) struct Links {
    links: Vec<Link>,
    names: String,
    name_ends: Vec<usize>,
}

impl Links {
    pub fn push(&mut self, name: Arguments<'_>, link: Link) -> LinkId {
        self.names.write_fmt(name).expect("a string takes any text");
        self.name_ends.push(self.names.len());
        self.links.push(link);
        (self.links.len() - 1) as LinkId
    }

    pub fn count(&self) -> usize {
        self.links.len()
    }

    pub fn get(&self, id: LinkId) -> &Link {
        &self.links[id as usize]
    }

    pub fn get_mut(&mut self, id: LinkId) -> &mut Link {
        &mut self.links[id as usize]
    }

    pub fn name(&self, id: LinkId) -> &str {
        let start = id.checked_sub(1).map_or(0, |before| self.name_ends[before as usize]);
        &self.names[start..self.name_ends[id as usize]]
    }
}
