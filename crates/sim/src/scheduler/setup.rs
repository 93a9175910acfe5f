//! What ranks need to know of the platform and the settings.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;

use tutti_transport::sim::{Costs, Hall, Rules};

use crate::platform::{HostId, Platform};
use crate::settings::Settings;

pub(super) fn build_hall(platform: &Platform, settings: &Settings, hosts: &[HostId]) -> io::Result<(Hall, OwnedFd)> {
    let rules = Rules {
        detached_threshold: settings.detached_threshold,
        init_seconds: settings.init,
        test_seconds: settings.test,
        probe_seconds: settings.iprobe,
        growth: if settings.grow_injected_times { 1.0 } else { 0.0 },
        flops_per_cpu_second: if settings.simulate_computation { settings.host_speed } else { 0.0 },
        cpu_threshold: settings.cpu_threshold,
    };
    let mut tenants = HashMap::<HostId, u32>::new();
    hosts.iter().for_each(|&host| *tenants.entry(host).or_default() += 1);
    let (mut pieces, mut costs) = (Vec::new(), Vec::with_capacity(hosts.len()));
    let mut previous: [[u32; 2]; 3] = Default::default();
    for id in hosts {
        let host = &platform.hosts()[*id as usize];
        let overheads = settings.overheads_of(host).map_err(io::Error::other)?;
        for (overhead, range) in [overheads.send, overheads.isend, overheads.receive].iter().zip(&mut previous) {
            let own = overhead.pieces().iter().map(|&(above, seconds, per_byte)| [above as f64, seconds, per_byte]);
            if !own.clone().eq(pieces[range[0] as usize..range[1] as usize].iter().copied()) {
                let start = pieces.len() as u32;
                pieces.extend(own);
                *range = [start, pieces.len() as u32];
            }
        }
        let is_contended = tenants[id] > host.cores || host.speed_profile.is_some();
        costs.push(Costs { flops_per_second: host.speed, is_contended: is_contended.into(), overheads: previous });
    }
    Hall::create(rules, settings.wtime, &costs, &pieces)
}
