//! Hosts and links that a profile turns off. No MPI job survives the loss of one that it uses.

use std::fmt;

use super::{HostId, Platform};

#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    pub time: f64,
    /// Such as `state profile of host "n1"`.
    profile: String,
}

impl Failure {
    pub fn earliest(failures: impl IntoIterator<Item = Self>) -> Option<Self> {
        failures.into_iter().min_by(|a, b| a.time.total_cmp(&b.time))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} has it off at {} s, and the job needs it", self.profile, self.time)?;
        f.write_str("\n  Remove the profile, or choose other hosts with a hostfile.")
    }
}

impl Platform {
    /// The first failure of one of these hosts.
    pub fn host_failure(&self, hosts: &[HostId]) -> Option<Failure> {
        Failure::earliest(hosts.iter().filter_map(|&host| {
            let host = &self.hosts[host as usize];
            let time = host.state_profile.as_ref()?.next_zero(0.0)?;
            Some(Failure { time, profile: format!("state profile of host \"{}\"", host.name) })
        }))
    }

    /// The first failure, from `now` on, of a link on the route. A bandwidth that stays 0 is one.
    pub fn route_failure(&self, from: HostId, to: HostId, now: f64) -> Option<Failure> {
        if !self.has_link_profiles {
            return None;
        }
        let mut route = Vec::new();
        self.route(from, to, &mut route).ok()?;
        let profiled = route.into_iter().filter_map(|id| Some((id, self.link(id).profiles.as_ref()?)));
        Failure::earliest(profiled.flat_map(|(id, profiles)| {
            let state = profiles.state.as_ref().and_then(|state| state.next_zero(now));
            let bandwidth = profiles.bandwidth.as_ref().and_then(|bandwidth| bandwidth.lasting_zero());
            [("state", state), ("bandwidth", bandwidth)].into_iter().filter_map(move |(kind, time)| {
                Some(Failure { time: time?, profile: format!("{kind} profile of link \"{}\"", self.links.name(id)) })
            })
        }))
    }
}
