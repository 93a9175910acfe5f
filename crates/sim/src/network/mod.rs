//! Messages as flows: each waits out its route's latency, then drains at its share of the links. No I/O.

mod agenda;
mod sharing;
#[cfg(test)]
mod tests;
mod traffic;

pub use traffic::LinkUse;

use crate::platform::{self, HostId, LinkId, Platform};
use crate::settings::{NetworkModel, Settings};
use agenda::Agenda;
use sharing::Sharing;
use traffic::Traffic;

/// What a message carries besides its payload.
const HEADER_BYTES: u64 = 16;
/// The part of a flow's share that its acknowledgements take on the way back.
const CROSS_TRAFFIC: f64 = 0.05;

pub struct Network<'p> {
    platform: &'p Platform,
    model: NetworkModel,
    precision: f64,
    now: f64,
    /// Flows that have ended stay here, so that their lists are used again.
    flows: Vec<Flow>,
    unused: Vec<u32>,
    agenda: Agenda,
    sharing: Sharing,
    traffic: Traffic,
    started: u64,
    carried: u64,
    /// Scratch: the events of an instant, and the shared links of a flow.
    due: Vec<(u64, u32, f64)>,
    loads: Vec<(u32, f64)>,
}

#[derive(Default)]
struct Flow {
    token: u64,
    serial: u64,
    bytes: u64,
    route: Vec<LinkId>,
    way_back: Vec<LinkId>,
    /// Without what profiles add.
    latency: f64,
    /// The bandwidth of the slowest link when the flow started.
    slowest: f64,
    bandwidth_factor: f64,
    is_draining: bool,
    /// `left` bytes remained at the time `since`, and go at `rate`.
    left: f64,
    since: f64,
    rate: f64,
    /// When a profile next changes one of its links.
    next_change: f64,
}

impl<'p> Network<'p> {
    pub fn new(platform: &'p Platform, settings: &Settings) -> Self {
        Network {
            platform,
            model: settings.network.clone(),
            precision: settings.precision,
            now: 0.0,
            flows: Vec::new(),
            unused: Vec::new(),
            agenda: Agenda::default(),
            sharing: Sharing::default(),
            traffic: Traffic::new(platform.link_count()),
            started: 0,
            carried: 0,
            due: Vec::new(),
            loads: Vec::new(),
        }
    }

    /// Starts a message between two hosts, at a time that may be ahead of the network's. Fails if there is no route.
    pub fn start(&mut self, now: f64, from: usize, to: usize, payload: u64, token: u64) -> Result<(), platform::Error> {
        if self.unused.is_empty() {
            self.unused.push(self.flows.len() as u32);
            self.flows.push(Flow::default());
        }
        let id = self.unused[self.unused.len() - 1];
        let (flow, platform) = (&mut self.flows[id as usize], self.platform);
        flow.route.clear();
        flow.way_back.clear();
        flow.latency = platform.route(from as HostId, to as HostId, &mut flow.route)?;
        if self.model.has_cross_traffic() {
            platform.route(to as HostId, from as HostId, &mut flow.way_back)?;
        }
        self.unused.pop();

        let bytes = payload.saturating_add(HEADER_BYTES);
        let (latency_factor, bandwidth_factor) = self.model.factors(bytes);
        (flow.token, flow.serial, flow.bytes, flow.bandwidth_factor) = (token, self.started, bytes, bandwidth_factor);
        flow.slowest = flow.bandwidths_at(platform, now).fold(f64::MAX, f64::min);
        flow.is_draining = false;
        self.started += 1;
        self.agenda.set(id, now + flow.latency_at(platform, now) * latency_factor);
        Ok(())
    }

    /// The time of the next event, at which no message need end. None if no flow will ever move.
    pub fn next_event(&mut self) -> Option<f64> {
        let now = self.now;
        self.sharing.solve(|id, share| {
            let flow = &mut self.flows[id as usize];
            let rate = share * flow.bandwidth_factor;
            if rate != flow.rate {
                flow.drain_until(now);
                flow.rate = rate;
                self.agenda.set(id, flow.end().min(flow.next_change));
            }
        });
        self.agenda.first_time().map(|time| time.max(now))
    }

    /// Runs until `to`, and gives the tokens of the messages that end: those of one instant in the order of starting.
    pub fn advance(&mut self, to: f64, mut ended: impl FnMut(u64)) {
        while let Some(time) = self.next_event().filter(|&time| time <= to || time - to < self.precision) {
            self.now = time.min(to).max(self.now);
            self.run_instant(&mut ended);
            if self.now >= to {
                break;
            }
        }
        self.now = self.now.max(to);
    }

    /// The links that were busy for longest, in that order.
    pub fn busiest_links(&self, most: usize) -> Vec<LinkUse> {
        self.traffic.busiest(most, self.now)
    }

    pub fn flows_started(&self) -> u64 {
        self.started
    }

    /// The payload of the messages that have ended.
    pub fn bytes_carried(&self) -> u64 {
        self.carried
    }

    fn run_instant(&mut self, ended: &mut impl FnMut(u64)) {
        let (now, precision) = (self.now, self.precision);
        let mut due = std::mem::take(&mut self.due);
        while let Some((time, id)) = self.agenda.pop_if(|time| time <= now || time - now < precision) {
            due.push((self.flows[id as usize].serial, id, time));
        }
        due.sort_unstable_by_key(|&(serial, ..)| serial);
        for (_, id, time) in due.drain(..) {
            let flow = &mut self.flows[id as usize];
            if flow.is_draining {
                self.sharing.remove(id);
            } else {
                // As in SimGrid, a route without links takes only its latency.
                flow.left = if flow.route.is_empty() { 0.0 } else { flow.bytes as f64 };
                (flow.is_draining, flow.since, flow.rate) = (true, now, 0.0);
                flow.route.iter().for_each(|&link| self.traffic.enter(link, now));
            }
            if flow.end() <= time.max(now) {
                flow.route.iter().for_each(|&link| self.traffic.leave(link, now, flow.bytes as f64));
                self.carried = self.carried.saturating_add(flow.bytes - HEADER_BYTES);
                self.unused.push(id);
                ended(flow.token);
            } else {
                flow.drain_until(now);
                self.claim_share(id, time.max(now));
            }
        }
        self.due = due;
    }

    /// Enters a flow in the sharing, with its links as they are at `time`.
    fn claim_share(&mut self, id: u32, time: f64) {
        let (flow, platform) = (&mut self.flows[id as usize], self.platform);
        let latency = flow.latency_at(platform, time);
        let crossing: f64 = flow.bandwidths_at(platform, time).map(|rate| self.model.weight_bytes() / rate).sum();
        let weight = if latency > 0.0 { 1.0 / (latency + crossing) } else { 1.0 };
        let mut cap = flow.slowest.min(self.model.window() / (2.0 * latency));

        (flow.rate, flow.next_change) = (0.0, f64::INFINITY);
        let forward = flow.route.iter().map(|&link| (link, 1.0));
        for (link_id, part) in forward.chain(flow.way_back.iter().map(|&link| (link, CROSS_TRAFFIC))) {
            let link = platform.link(link_id);
            let bandwidth = link.bandwidth_at(time);
            flow.next_change = flow.next_change.min(link.next_change(time).unwrap_or(f64::INFINITY));
            if matches!(link.sharing, platform::Sharing::FatPipe) {
                cap = cap.min(bandwidth / part);
                continue;
            }
            let number = self.traffic.number(link_id);
            self.sharing.set_capacity(number, bandwidth);
            match self.loads.iter_mut().find(|(known, _)| *known == number) {
                Some((_, load)) => *load += part,
                None => self.loads.push((number, part)),
            }
        }
        self.sharing.add(id, weight, cap, self.loads.drain(..));
        if flow.next_change.is_finite() {
            self.agenda.set(id, flow.next_change);
        }
    }
}

impl Flow {
    fn end(&self) -> f64 {
        if self.left > 0.0 { self.since + self.left / self.rate } else { self.since }
    }

    fn drain_until(&mut self, now: f64) {
        self.left = (self.left - self.rate * (now - self.since)).max(0.0);
        self.since = now;
    }

    fn latency_at(&self, platform: &Platform, time: f64) -> f64 {
        let links = self.route.iter().map(|&link| platform.link(link));
        (self.latency + links.map(|link| link.latency_at(time) - link.latency).sum::<f64>()).max(0.0)
    }

    /// Leaves out a link that a profile has stopped: that holds the flow only while it lasts.
    fn bandwidths_at(&self, platform: &Platform, time: f64) -> impl Iterator<Item = f64> {
        self.route.iter().map(move |&link| platform.link(link).bandwidth_at(time)).filter(|&bandwidth| bandwidth > 0.0)
    }
}
