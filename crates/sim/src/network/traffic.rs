//! The links that have been used, numbered in that order, and what each has carried.

use crate::platform::LinkId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinkUse {
    pub link: LinkId,
    /// Of the flows that have ended, with their headers.
    pub bytes: f64,
    /// Seconds during which a flow drained through it.
    pub busy: f64,
}

pub(super) struct Traffic {
    /// One more than each link's number, or 0: the pages of unused links are never touched.
    numbers: Vec<u32>,
    meters: Vec<Meter>,
}

struct Meter {
    total: LinkUse,
    flows: u32,
    busy_since: f64,
}

impl Traffic {
    pub fn new(links: usize) -> Traffic {
        Traffic { numbers: vec![0; links], meters: Vec::new() }
    }

    pub fn number(&mut self, link: LinkId) -> u32 {
        let number = &mut self.numbers[link as usize];
        if *number == 0 {
            self.meters.push(Meter { total: LinkUse { link, bytes: 0.0, busy: 0.0 }, flows: 0, busy_since: 0.0 });
            *number = self.meters.len() as u32;
        }
        *number - 1
    }

    pub fn enter(&mut self, link: LinkId, now: f64) {
        let meter = self.meter(link);
        if meter.flows == 0 {
            meter.busy_since = now;
        }
        meter.flows += 1;
    }

    pub fn leave(&mut self, link: LinkId, now: f64, bytes: f64) {
        let meter = self.meter(link);
        meter.flows -= 1;
        meter.total.bytes += bytes;
        if meter.flows == 0 {
            meter.total.busy += now - meter.busy_since;
        }
    }

    pub fn busiest(&self, most: usize, now: f64) -> Vec<LinkUse> {
        let so_far = |meter: &Meter| {
            let unfinished = if meter.flows > 0 { now - meter.busy_since } else { 0.0 };
            LinkUse { busy: meter.total.busy + unfinished, ..meter.total }
        };
        let mut used: Vec<_> = self.meters.iter().map(so_far).filter(|used| used.busy + used.bytes > 0.0).collect();
        // Links that were busy for the same flows differ only by rounding.
        let coarse = |used: &LinkUse| used.busy as f32;
        used.sort_by(|a, b| {
            coarse(b).total_cmp(&coarse(a)).then(b.bytes.total_cmp(&a.bytes)).then(a.link.cmp(&b.link))
        });
        used.truncate(most);
        used
    }

    fn meter(&mut self, link: LinkId) -> &mut Meter {
        let number = self.number(link);
        &mut self.meters[number as usize]
    }
}
