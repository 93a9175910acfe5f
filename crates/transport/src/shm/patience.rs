//! How long to leave the shuttle alone after lending it.
//!
//! A look takes the line from a peer that is about to answer in it, and both must then fetch it again. Waiting until the
//! answer is there saves a quarter of the round trip. The wait is learnt, and is 0 unless answers come promptly.

/// About the time of a prompt answer between distant cores.
const MOST_PAUSES: u32 = 16;
/// A wait that was too short grows by a pause, and this many that were long enough take one away.
const STEPS_PER_PAUSE: u32 = 16;

#[derive(Default)]
pub struct Patience {
    steps: u32,
}

impl Patience {
    #[inline(always)]
    pub fn pauses(&self) -> u32 {
        self.steps / STEPS_PER_PAUSE
    }

    /// The wait was followed by `misses` looks that found nothing, each with a pause.
    #[inline(always)]
    pub fn learn(&mut self, misses: u32) {
        self.steps = match misses {
            0 => self.steps.saturating_sub(1),
            _ if self.pauses() + misses <= MOST_PAUSES => self.steps + STEPS_PER_PAUSE,
            _ => self.steps.saturating_sub(STEPS_PER_PAUSE),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_prompt_answers_are_waited_for() {
        let mut patience = Patience::default();
        for (answer_after, expected) in [(7, 6..=7), (0, 0..=0), (MOST_PAUSES, 15..=16), (60, 0..=0)] {
            (0..200).for_each(|_| patience.learn(answer_after.saturating_sub(patience.pauses())));
            assert!(expected.contains(&patience.pauses()), "{answer_after}: {}", patience.pauses());
        }
    }
}
