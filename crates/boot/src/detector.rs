//! Decides that a job has deadlocked. It does no I/O and keeps no time.
//!
//! In the first round, each rank claims a standstill. The second begins once all have, and each repeats its claim
//! after a fresh look for work. Then all stood still at the moment when the second round began, and if no packet was in
//! flight, nothing can ever wake one.

use std::collections::BTreeMap;

use crate::picture::{Picture, Standstill};

#[derive(Default)]
pub struct Detector {
    claims: BTreeMap<u32, Standstill>,
    round: Option<Round>,
}

struct Round {
    question: u32,
    confirmed: BTreeMap<u32, Picture>,
}

impl Detector {
    /// `None` also stands for any change to the rank's processes, since their end can fail others' waits.
    pub fn claim(&mut self, rank: u32, claim: Option<Standstill>) {
        self.round = None;
        match claim {
            Some(claim) => self.claims.insert(rank, claim),
            None => self.claims.remove(&rank),
        };
    }

    pub fn answer(&mut self, rank: u32, question: u32, claim: Option<Standstill>, picture: &Picture) {
        if self.claims.get(&rank) != claim.as_ref() {
            self.claim(rank, claim);
        } else if let Some(round) = self.round.as_mut().filter(|round| claim.is_some() && question >= round.question) {
            round.confirmed.insert(rank, picture.clone());
        }
    }

    /// Returns each running rank's picture if they have deadlocked. `ask` posts a new question, and gives its number.
    pub fn judge(
        &mut self,
        mut running: impl Iterator<Item = u32>,
        ask: impl FnOnce() -> u32,
    ) -> Option<BTreeMap<u32, Picture>> {
        if self.claims.is_empty() || !running.all(|rank| self.claims.contains_key(&rank)) {
            return None;
        }
        let total = |count: fn(&Standstill) -> u64| self.claims.values().map(count).sum::<u64>();
        if total(|claim| claim.sent) != total(|claim| claim.received) {
            return None;
        }
        self.round.get_or_insert_with(|| Round { question: ask(), confirmed: BTreeMap::new() });
        self.round.take_if(|round| round.confirmed.len() == self.claims.len()).map(|round| round.confirmed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn still(epoch: u64) -> Option<Standstill> {
        Some(Standstill { epoch, sent: 0, received: 0 })
    }

    /// Two ranks have claimed, and rank 0 has confirmed question 5.
    fn half_confirmed() -> Detector {
        let mut detector = Detector::default();
        detector.claim(0, still(1));
        assert!(detector.judge(0..2, || panic!("rank 1 still runs")).is_none());
        detector.claim(1, still(1));
        assert!(detector.judge(0..2, || 5).is_none());
        detector.answer(0, 5, still(1), &Picture::default());
        detector
    }

    #[test]
    fn every_rank_must_answer_this_question_or_a_later_one() {
        let mut detector = half_confirmed();
        detector.answer(1, 4, still(1), &Picture::default());
        assert!(detector.judge(0..2, || panic!("the round is still open")).is_none());
        detector.answer(1, 6, still(1), &Picture::default());
        assert_eq!(detector.judge(0..2, || 7).map(|pictures| pictures.len()), Some(2));
    }

    #[test]
    fn a_rank_that_has_moved_voids_the_answers_of_the_others() {
        let mut detector = half_confirmed();
        detector.answer(1, 5, still(2), &Picture::default());
        assert!(detector.judge(0..2, || 6).is_none());
        detector.answer(1, 6, still(2), &Picture::default());
        assert!(detector.judge(0..2, || 7).is_none());
    }

    #[test]
    fn a_rank_that_ends_voids_them_too() {
        let mut detector = half_confirmed();
        detector.claim(1, None);
        assert!(detector.judge(0..1, || 6).is_none());
    }

    #[test]
    fn a_packet_in_flight_is_no_deadlock() {
        let mut detector = Detector::default();
        detector.claim(0, Some(Standstill { epoch: 1, sent: 3, received: 0 }));
        detector.claim(1, Some(Standstill { epoch: 1, sent: 0, received: 2 }));
        assert!(detector.judge(0..2, || panic!("a packet is on its way")).is_none());
    }
}
