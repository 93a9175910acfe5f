//! Weighted max-min sharing, repaired after each change instead of solved anew.
//!
//! A flow's *level* is its share over its weight. Shares are max-min exactly when each flow is at its cap or has a
//! *bottleneck*: a full link on which no flow has a higher level. So a change can only reach the flows whose bottleneck
//! it touches, then those whose bottleneck these touch, and so on. They are *opened* and filled again into the room that
//! the others leave. If that fills a link below the level of a closed flow, that flow is opened too.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Levels that differ by less than this ratio are equal but for rounding.
const SAME_LEVEL: f64 = 1.0 + 1e-11;
/// After this many fillings all connected flows are opened, so that one more is the last.
const NARROW_FILLINGS: u32 = 3;

/// Flows and links have small numbers, chosen by the caller.
#[derive(Default)]
pub(super) struct Sharing {
    flows: Vec<Flow>,
    links: Vec<Link>,
    open_flows: Vec<u32>,
    open_links: Vec<u32>,
    /// Links that have lost a flow.
    relieved: Vec<u32>,
    /// By the bits of a level, which sort as the level does. A link's entry may be lower than its level has become.
    limits: BinaryHeap<Reverse<(u64, Limit)>>,
    too_high: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Limit {
    Link(u32),
    Cap(u32),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Absent,
    Closed,
    Rising,
    Filled,
}

#[derive(Default)]
struct Flow {
    state: State,
    /// Whether it is in `open_flows`, where a flow that was removed may linger.
    is_listed: bool,
    weight: f64,
    /// The level of its cap.
    top_level: f64,
    level: f64,
    bottleneck: Option<u32>,
    crossings: Vec<Crossing>,
}

struct Crossing {
    link: u32,
    /// Where the flow is among the link's users.
    place: u32,
    /// The link's load for each unit of the flow's level.
    demand: f64,
}

#[derive(Default)]
struct Link {
    capacity: f64,
    /// Of the flows that are not rising.
    load: f64,
    /// Of the rising flows, and their number.
    demand: f64,
    rising: u32,
    /// How many flows have their bottleneck here.
    held: u32,
    is_open: bool,
    /// Each flow, and which of its crossings this is.
    users: Vec<(u32, u32)>,
}

impl Sharing {
    pub fn set_capacity(&mut self, link: u32, capacity: f64) {
        let link = grown(&mut self.links, link);
        if std::mem::replace(&mut link.capacity, capacity) != capacity {
            for &(user, _) in &link.users {
                self.flows[user as usize].list(user, &mut self.open_flows);
            }
        }
    }

    /// Each link comes with the part of the share that loads it. `cap` must be finite if there is no link.
    pub fn add(&mut self, id: u32, weight: f64, cap: f64, links: impl Iterator<Item = (u32, f64)>) {
        let flow = grown(&mut self.flows, id);
        (flow.state, flow.weight, flow.top_level, flow.level) = (State::Closed, weight, cap / weight, 0.0);
        for (link, part) in links {
            let users = &mut self.links[link as usize].users;
            users.push((id, flow.crossings.len() as u32));
            flow.crossings.push(Crossing { link, place: users.len() as u32 - 1, demand: part * weight });
        }
        flow.list(id, &mut self.open_flows);
    }

    pub fn remove(&mut self, id: u32) {
        let flow = &mut self.flows[id as usize];
        flow.state = State::Absent;
        if let Some(bottleneck) = flow.bottleneck.take() {
            self.links[bottleneck as usize].held -= 1;
        }
        let level = flow.level;
        while let Some(Crossing { link: index, place, demand }) = self.flows[id as usize].crossings.pop() {
            let link = &mut self.links[index as usize];
            link.users.swap_remove(place as usize);
            if let Some(&(moved, crossing)) = link.users.get(place as usize) {
                self.flows[moved as usize].crossings[crossing as usize].place = place;
            }
            // Rounding errors end with the last user.
            link.load = if link.users.is_empty() { 0.0 } else { link.load - demand * level };
            if link.held > 0 {
                self.relieved.push(index);
            }
        }
    }

    /// Tells the share of each flow that is new or whose share may have changed.
    pub fn solve(&mut self, mut shared: impl FnMut(u32, f64)) {
        self.open_flows.retain(|&id| {
            let flow = &mut self.flows[id as usize];
            flow.is_listed = flow.state != State::Absent;
            flow.is_listed
        });
        while let Some(link) = self.relieved.pop() {
            self.open_link(link, false);
        }
        for filling in 0.. {
            self.open(filling >= NARROW_FILLINGS);
            self.fill();
            if self.too_high.is_empty() {
                break;
            }
            for id in self.too_high.drain(..) {
                self.flows[id as usize].list(id, &mut self.open_flows);
            }
        }
        for id in self.open_flows.drain(..) {
            let flow = &mut self.flows[id as usize];
            (flow.state, flow.is_listed) = (State::Closed, false);
            shared(id, flow.level * flow.weight);
        }
    }

    /// Takes the listed flows' load off their links, and lists the flows that this reaches.
    fn open(&mut self, all_connected: bool) {
        let mut next = 0;
        while let Some(&id) = self.open_flows.get(next) {
            next += 1;
            let flow = &mut self.flows[id as usize];
            flow.state = State::Rising;
            if let Some(bottleneck) = flow.bottleneck.take() {
                self.links[bottleneck as usize].held -= 1;
            }
            let level = flow.level;
            for crossing in 0..flow.crossings.len() {
                let Crossing { link: index, demand, .. } = self.flows[id as usize].crossings[crossing];
                self.open_link(index, all_connected);
                let link = &mut self.links[index as usize];
                link.load -= demand * level;
                link.demand += demand;
                link.rising += 1;
            }
        }
    }

    fn open_link(&mut self, index: u32, all_users: bool) {
        let link = &mut self.links[index as usize];
        if std::mem::replace(&mut link.is_open, true) {
            return;
        }
        (link.demand, link.rising) = (0.0, 0);
        self.open_links.push(index);
        if all_users || link.held > 0 {
            for &(user, _) in &link.users {
                let flow = &mut self.flows[user as usize];
                if all_users || flow.bottleneck == Some(index) {
                    flow.list(user, &mut self.open_flows);
                }
            }
        }
    }

    /// Raises the open flows' levels together, and stops each at the first limit that it meets.
    fn fill(&mut self) {
        self.list_limits();
        let mut rising = self.open_flows.len();
        while rising > 0
            && let Some(Reverse((bits, limit))) = self.limits.pop()
        {
            let listed = f64::from_bits(bits);
            match limit {
                Limit::Cap(id) if self.flows[id as usize].state == State::Rising => {
                    self.stop(id, listed, None);
                    rising -= 1;
                }
                Limit::Link(index) if self.links[index as usize].rising > 0 => match self.links[index as usize].level()
                {
                    level if level > listed * SAME_LEVEL => self.limits.push(Reverse((level.to_bits(), limit))),
                    level => rising -= self.stop_users(index, level),
                },
                _ => {}
            }
        }
    }

    fn list_limits(&mut self) {
        let mut limits = std::mem::take(&mut self.limits).into_vec();
        limits.clear();
        for index in self.open_links.drain(..) {
            let link = &mut self.links[index as usize];
            link.is_open = false;
            if link.rising as usize == link.users.len() {
                link.load = 0.0;
            }
            if link.rising > 0 {
                limits.push(Reverse((link.level().to_bits(), Limit::Link(index))));
            }
        }
        for &id in &self.open_flows {
            let flow = &self.flows[id as usize];
            let fills_alone = |crossing: &Crossing| {
                crossing.demand * flow.top_level * SAME_LEVEL >= self.links[crossing.link as usize].capacity
            };
            if !flow.crossings.iter().any(fills_alone) {
                limits.push(Reverse((flow.top_level.to_bits(), Limit::Cap(id))));
            }
        }
        self.limits = limits.into();
    }

    /// The link is full at `level`. Gives the number of flows that this stops.
    fn stop_users(&mut self, link: u32, level: f64) -> usize {
        let mut stopped = 0;
        for place in 0..self.links[link as usize].users.len() {
            let (user, _) = self.links[link as usize].users[place];
            let flow = &self.flows[user as usize];
            if flow.state == State::Rising {
                self.stop(user, level, Some(link));
                stopped += 1;
            } else if flow.state == State::Closed && flow.level > level * SAME_LEVEL {
                self.too_high.push(user);
            }
        }
        self.links[link as usize].held += stopped;
        stopped as usize
    }

    fn stop(&mut self, id: u32, level: f64, bottleneck: Option<u32>) {
        let flow = &mut self.flows[id as usize];
        (flow.state, flow.level, flow.bottleneck) = (State::Filled, level, bottleneck);
        for &Crossing { link, demand, .. } in &flow.crossings {
            let link = &mut self.links[link as usize];
            link.load += demand * level;
            link.demand -= demand;
            link.rising -= 1;
        }
    }
}

impl Flow {
    fn list(&mut self, id: u32, open_flows: &mut Vec<u32>) {
        if !std::mem::replace(&mut self.is_listed, true) {
            open_flows.push(id);
        }
    }
}

impl Link {
    /// The level at which the rising flows fill it.
    fn level(&self) -> f64 {
        let room = self.capacity - self.load;
        if room > 0.0 { (room / self.demand.max(f64::MIN_POSITIVE)).min(f64::MAX) } else { 0.0 }
    }
}

fn grown<T: Default>(items: &mut Vec<T>, index: u32) -> &mut T {
    if items.len() <= index as usize {
        items.resize_with(index as usize + 1, T::default);
    }
    &mut items[index as usize]
}
