//! The books that are kept for one peer: order, flow control and receipts. There is no I/O here.

use std::collections::BTreeMap;

use super::letter::Letter;

/// The weight of packets that a peer may be made to hold while its program computes.
const WINDOW: u64 = 1 << 20;

#[derive(Default)]
pub struct Sending {
    packets: u64,
    weight: u64,
    weight_taken: u64,
    /// These three count packets and bulks.
    sent: u64,
    queried: u64,
    confirmed: u64,
}

#[derive(Default)]
pub struct Receiving {
    /// Packets wait until all that the peer has sent over TCP has been read.
    is_admitted: bool,
    next_number: u64,
    early: BTreeMap<u64, Letter>,
    weight_taken: u64,
    weight_reported: u64,
    arrived: u64,
    query: Option<u64>,
}

impl Sending {
    pub fn has_room(&self) -> bool {
        self.weight < self.weight_taken + WINDOW
    }

    pub fn enter_packet(&mut self, letter: &mut Letter) {
        letter.head.number = self.packets;
        self.packets += 1;
        self.weight += letter.weight();
        self.sent += 1;
    }

    pub fn enter_bulk(&mut self) {
        self.sent += 1;
    }

    pub fn is_confirmed(&self) -> bool {
        self.confirmed >= self.sent
    }

    /// The words of a query, unless one that covers everything is out.
    pub fn due_query(&mut self) -> Option<[u64; 2]> {
        (std::mem::replace(&mut self.queried, self.sent) < self.sent).then_some([self.sent, 0])
    }

    /// Receipts too may overtake each other.
    pub fn enter_receipt(&mut self, [arrived, weight_taken]: [u64; 2]) {
        self.confirmed = self.confirmed.max(arrived);
        self.weight_taken = self.weight_taken.max(weight_taken);
    }
}

impl Receiving {
    pub fn enter_packet(&mut self, letter: Letter, mut deliver: impl FnMut(Letter)) {
        self.arrived += 1;
        if self.is_admitted && letter.head.number == self.next_number {
            self.next_number += 1;
            deliver(letter);
            self.admit(deliver);
        } else {
            self.early.insert(letter.head.number, letter);
        }
    }

    /// Delivers the packets whose turn has come.
    pub fn admit(&mut self, mut deliver: impl FnMut(Letter)) {
        self.is_admitted = true;
        while let Some(letter) = self.early.remove(&self.next_number) {
            self.next_number += 1;
            deliver(letter);
        }
    }

    pub fn enter_bulk(&mut self) {
        self.arrived += 1;
    }

    pub fn enter_taken(&mut self, weight: u64) {
        self.weight_taken += weight;
    }

    pub fn enter_query(&mut self, [count, _]: [u64; 2]) {
        self.query = self.query.max(Some(count));
    }

    pub fn due_receipt(&mut self) -> Option<[u64; 2]> {
        let is_asked_for = self.query.take_if(|count| *count <= self.arrived).is_some();
        (is_asked_for || self.weight_taken - self.weight_reported >= WINDOW / 4).then(|| {
            self.weight_reported = self.weight_taken;
            [self.arrived, self.weight_taken]
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn numbered(sending: &mut Sending, len: usize) -> Letter {
        let mut letter = Letter { bytes: vec![0; len], ..Letter::default() };
        sending.enter_packet(&mut letter);
        letter
    }

    proptest! {
        #[test]
        fn packets_come_out_in_order(order in Just(Vec::from_iter(0..20)).prop_shuffle(), admitted_at in 0..20usize) {
            let (mut sending, mut receiving, mut lengths) = (Sending::default(), Receiving::default(), Vec::new());
            let mut letters: Vec<_> = (0..20).map(|len| Some(numbered(&mut sending, len))).collect();
            receiving.enter_query(sending.due_query().unwrap());
            for (step, index) in order.into_iter().enumerate() {
                prop_assert_eq!(receiving.due_receipt(), None);
                if step == admitted_at {
                    prop_assert!(lengths.is_empty());
                    receiving.admit(|letter| lengths.push(letter.bytes.len()));
                }
                let letter: &mut Option<Letter> = &mut letters[index];
                receiving.enter_packet(letter.take().unwrap(), |letter| lengths.push(letter.bytes.len()));
            }
            prop_assert_eq!(lengths, Vec::from_iter(0..20));
            prop_assert!(!sending.is_confirmed());
            sending.enter_receipt(receiving.due_receipt().unwrap());
            prop_assert!(sending.is_confirmed());
        }
    }

    #[test]
    fn a_full_window_opens_when_its_packets_are_taken() {
        let (mut sending, mut receiving) = (Sending::default(), Receiving::default());
        let weight = numbered(&mut sending, WINDOW as usize).weight();
        assert!(!sending.has_room() && receiving.due_receipt().is_none());
        receiving.enter_taken(weight);
        sending.enter_receipt(receiving.due_receipt().unwrap());
        assert!(sending.has_room());
    }
}
