//! Candidates against the default, round after round. A clear, repeated win is the only kind that counts.

use super::plan::Team;
use super::workload::Trial;
use crate::fault::Result;

/// A winner's median time, as a share of the default's.
const CLEAR_WIN: f64 = 0.9;
/// Its share in nearly every round.
const AHEAD: f64 = 0.95;

/// A value of a parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub name: &'static str,
    pub value: String,
}

pub struct Contest {
    /// A parameter or an operation.
    pub subject: &'static str,
    /// The jobs that time one setting.
    pub heats: Vec<(Team, Vec<Trial>)>,
    default: Setting,
    /// Those that can still win.
    pub candidates: Vec<Candidate>,
}

pub struct Candidate {
    pub setting: Setting,
    /// Its place among the contest's first candidates.
    pub number: usize,
    /// For each trial of each heat in turn.
    pub records: Vec<Record>,
}

/// A candidate's time at one trial in each round, as a share of the default's.
#[derive(Clone, Default)]
pub struct Record {
    shares: Vec<f64>,
    is_hopeless: bool,
}

impl Contest {
    pub fn new(subject: &'static str, mut heats: Vec<(Team, Vec<Trial>)>, default: Setting, all: Vec<Setting>) -> Self {
        heats.retain(|(_, trials)| !trials.is_empty());
        let records = vec![Record::default(); heats.iter().map(|(_, trials)| trials.len()).sum()];
        let enter = |(number, setting)| Candidate { setting, number, records: records.clone() };
        Self { subject, heats, default, candidates: all.into_iter().enumerate().map(enter).collect() }
    }

    /// `time` gives the time of each trial.
    pub fn play(
        &mut self,
        round: usize,
        mut time: impl FnMut(Team, &[Trial], &Setting) -> Result<Vec<f64>>,
    ) -> Result<()> {
        let (count, mut first_record) = (self.candidates.len(), 0);
        for (team, trials) in self.heats.iter().filter(|_| count > 0) {
            // The default is last in `times`. The order rotates, so that none gains from its place.
            let mut times = vec![Vec::new(); count + 1];
            for turn in (0..=count).map(|turn| (turn + round) % (count + 1)) {
                times[turn] = time(*team, trials, self.candidates.get(turn).map_or(&self.default, |it| &it.setting))?;
            }
            for (candidate, own) in self.candidates.iter_mut().zip(&times) {
                let shares = own.iter().zip(&times[count]).map(|(own, usual)| own / usual);
                candidate.records[first_record..].iter_mut().zip(shares).for_each(|(it, share)| it.shares.push(share));
            }
            first_record += trials.len();
        }
        Ok(())
    }

    /// A trial is lost once a candidate has not been ahead in more than `slips` rounds.
    pub fn drop_hopeless(&mut self, slips: usize) {
        for record in self.candidates.iter_mut().flat_map(|candidate| &mut candidate.records) {
            record.is_hopeless = record.shares.iter().filter(|&&share| share > AHEAD).count() > slips;
        }
        self.candidates.retain(|candidate| candidate.records.iter().any(|record| !record.is_hopeless));
    }
}

impl Record {
    /// Of at least one round.
    pub fn median(&self) -> f64 {
        let mut shares = self.shares.clone();
        shares.sort_by(f64::total_cmp);
        shares[shares.len() / 2]
    }

    pub fn is_win(&self) -> bool {
        !self.is_hopeless && self.median() <= CLEAR_WIN
    }
}
