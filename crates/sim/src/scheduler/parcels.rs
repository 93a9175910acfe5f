//! The packets of remote memory. Those that a rank sends to one peer at one time form a *convoy*, which is one flow.

use std::collections::{HashMap, VecDeque};

use tutti_transport::Header;
use tutti_transport::sim::Letter;

use super::agenda::Event;
use super::{PARCELS, Scheduler};

struct Convoy {
    number: u64,
    time: f64,
    packets: Vec<(Header, Vec<u8>)>,
    has_left: bool,
    has_arrived: bool,
}

#[derive(Default)]
pub(super) struct Parcels {
    /// By sender and receiver, in the order in which they must be delivered.
    lines: HashMap<(u32, u32), VecDeque<Convoy>>,
    pairs: HashMap<u64, (u32, u32)>,
    count: u64,
    due: Vec<u64>,
}

impl Parcels {
    pub fn mark_due(&mut self, convoy: u64) {
        self.due.push(convoy);
    }

    fn find(&mut self, number: u64) -> ((u32, u32), &mut Convoy) {
        let pair = self.pairs[&number];
        let line = self.lines.get_mut(&pair).expect("a convoy is in its line");
        let place = line.partition_point(|convoy| convoy.number < number);
        (pair, &mut line[place])
    }
}

impl Scheduler<'_> {
    pub(super) fn add_parcel(&mut self, from: u32, to: u32, time: f64, header: Header, payload: &[u8]) {
        let packet = (header, payload.to_vec());
        let Parcels { lines, pairs, count, .. } = &mut self.parcels;
        let line = lines.entry((from, to)).or_default();
        if let Some(last) = line.back_mut().filter(|last| last.time == time && !last.has_left) {
            return last.packets.push(packet);
        }
        *count += 1;
        let number = *count | PARCELS;
        pairs.insert(number, (from, to));
        line.push_back(Convoy { number, time, packets: vec![packet], has_left: false, has_arrived: false });
        self.agenda.add(time + self.draw_delay(from, to.into(), time), from, Event::Departure(number));
    }

    pub(super) fn dispatch_parcels(&mut self) -> Result<(), String> {
        for number in std::mem::take(&mut self.parcels.due) {
            let ((from, to), convoy) = self.parcels.find(number);
            convoy.has_left = true;
            let bytes = convoy.packets.iter().map(|(_, payload)| payload.len() as u64).sum();
            self.start_flow(from, to, bytes, number)?;
        }
        Ok(())
    }

    pub(super) fn on_convoy_arrived(&mut self, number: u64) {
        let (pair @ (from, to), convoy) = self.parcels.find(number);
        convoy.has_arrived = true;
        let Parcels { lines, pairs, .. } = &mut self.parcels;
        let line = lines.get_mut(&pair).expect("a convoy is in its line");
        while let Some(convoy) = line.pop_front_if(|convoy| convoy.has_arrived) {
            pairs.remove(&convoy.number);
            for (header, payload) in convoy.packets {
                self.seats.post(to, Letter::Packet { from, header }, payload);
            }
        }
        if line.is_empty() {
            lines.remove(&pair);
        }
    }
}
