//! Computations on hosts that have fewer cores than ranks. They share the cores equally.

use std::collections::HashMap;

use super::Scheduler;
use super::agenda::Event;
use crate::platform::HostId;

#[derive(Default)]
pub(super) struct Cores(HashMap<HostId, Load>);

#[derive(Default)]
struct Load {
    jobs: Vec<Job>,
    /// The share of a core that each has had since `since`.
    share: f64,
    since: f64,
    version: u64,
}

struct Job {
    rank: u32,
    alarm: u64,
    /// On a core of its own.
    seconds_left: f64,
}

impl Cores {
    fn load_at(&mut self, host: HostId, now: f64) -> &mut Load {
        let load = self.0.entry(host).or_default();
        let done = (now - std::mem::replace(&mut load.since, now)) * load.share;
        load.jobs.iter_mut().for_each(|job| job.seconds_left -= done);
        load
    }
}

impl Scheduler<'_> {
    pub(super) fn compute(&mut self, rank: u32, alarm: u64, flops: f64) {
        let host = self.hosts[rank as usize];
        let seconds_left = self.platform.hosts()[host as usize].time_to_compute(self.now, flops);
        self.cores.load_at(host, self.now).jobs.push(Job { rank, alarm, seconds_left });
        self.share_cores(host);
    }

    pub(super) fn on_cores_due(&mut self, host: HostId, version: u64) {
        if self.cores.0[&host].version != version {
            return;
        }
        let jobs = &mut self.cores.load_at(host, self.now).jobs;
        let least = jobs.iter().map(|job| job.seconds_left).fold(f64::INFINITY, f64::min);
        let done: Vec<Job> = jobs.extract_if(.., |job| job.seconds_left <= least + self.precision).collect();
        done.into_iter().for_each(|job| self.ring(job.rank, job.alarm));
        self.share_cores(host);
    }

    fn share_cores(&mut self, host: HostId) {
        let (load, cores) = (self.cores.load_at(host, self.now), self.platform.hosts()[host as usize].cores);
        load.share = (f64::from(cores) / load.jobs.len() as f64).min(1.0);
        load.version += 1;
        if let Some(first) = load.jobs.iter().min_by(|a, b| a.seconds_left.total_cmp(&b.seconds_left)) {
            let end = self.now + first.seconds_left.max(0.0) / load.share;
            self.agenda.add(end, first.rank, Event::Cores { host, version: load.version });
        }
    }
}
