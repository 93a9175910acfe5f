//! What a finished contest puts in the file. Each result comes with its best time, as a share of the default's.

use std::ops::RangeInclusive;

use tutti_params::rules::{Rule, algorithms_of};
use tutti_params::tuning::Threshold;

use super::contest::{Candidate, Contest, Record, Setting};
use super::plan::Team;

/// A threshold must nowhere take more than this share.
const TOLERATED_LOSS: f64 = 1.05;

/// The value that gains most over all trials, of those that win one and lose none.
pub fn threshold(contest: &Contest) -> Option<(Threshold, f64)> {
    let medians = |candidate: &Candidate| candidate.records.iter().map(Record::median).collect::<Vec<_>>();
    let is_winner = |candidate: &&Candidate| {
        candidate.records.iter().any(Record::is_win) && medians(candidate).iter().all(|&share| share <= TOLERATED_LOSS)
    };
    let product = |candidate: &Candidate| medians(candidate).iter().product::<f64>();
    let best = contest.candidates.iter().filter(is_winner).min_by(|a, b| product(a).total_cmp(&product(b)))?;
    let Setting { name, value } = best.setting.clone();
    Some((Threshold { name, value }, medians(best).into_iter().fold(1.0, f64::min)))
}

/// A win at one size holds from over half of it to twice it. Neighbours with the same winner share a rule.
pub fn rules(contest: &Contest) -> Vec<(Rule, f64)> {
    let [(team, trials)] = &contest.heats[..] else { return Vec::new() };
    let (algorithms, mut rules) = (algorithms_of(contest.subject), Vec::<(Rule, f64)>::new());
    for (at, trial) in trials.iter().enumerate() {
        let winners = contest.candidates.iter().filter(|candidate| candidate.records[at].is_win());
        let winners = winners.map(|candidate| (algorithms[candidate.number], candidate.records[at].median()));
        let Some((algorithm, share)) = winners.min_by(|a, b| a.1.total_cmp(&b.1)) else { continue };
        let (first, last) = if trial.bytes == 0 { (0, usize::MAX) } else { (trial.bytes / 2 + 1, trial.bytes * 2) };
        match rules.last_mut() {
            Some((rule, best)) if rule.algorithm == algorithm && *rule.bytes.end() + 1 == first => {
                (rule.bytes, *best) = (*rule.bytes.start()..=last, best.min(share));
            }
            _ => rules.push((rule_for(*team, contest.subject, first..=last, algorithm), share)),
        }
    }
    rules
}

pub fn rule_for(team: Team, operation: &'static str, bytes: RangeInclusive<usize>, algorithm: &'static str) -> Rule {
    Rule { operation, ranks: team.fewest_ranks..=team.ranks, crowded: team.is_crowded, bytes, algorithm }
}

#[cfg(test)]
mod tests {
    use super::super::plan::{self, THOROUGH};
    use super::super::workload::Trial;
    use super::*;

    const PAIR: Team = Team { ranks: 2, fewest_ranks: 2, is_crowded: false };
    const CROWD: Team = Team { ranks: 8, fewest_ranks: 5, is_crowded: true };

    /// `time` stands in for the machine. It gets the round, the team, the bytes and the parameter's value.
    fn held(all: Vec<Contest>, subject: &str, time: impl Fn(usize, Team, usize, &str) -> f64) -> Contest {
        let mut contest = all.into_iter().find(|contest| contest.subject == subject).unwrap();
        for round in 0..THOROUGH.rounds {
            let times = |team, trials: &[Trial], setting: &Setting| {
                Ok(trials.iter().map(|trial| time(round, team, trial.bytes, &setting.value)).collect())
            };
            contest.play(round, times).unwrap();
            contest.drop_hopeless(THOROUGH.slips);
        }
        contest
    }

    fn bcast_rules(time: impl Fn(usize, usize, &str) -> f64) -> Vec<String> {
        let time = |round, _, bytes, rule: &str| time(round, bytes, rule.rsplit('=').next().unwrap());
        let contest = held(plan::for_algorithms(&[CROWD], &THOROUGH), "bcast", time);
        rules(&contest).iter().map(|(rule, share)| format!("{rule} {share}")).collect()
    }

    #[test]
    fn the_fastest_winner_gets_each_size() {
        let found = bcast_rules(|_, bytes, algorithm| match (algorithm, bytes) {
            ("binomial", 512..=32768) => 0.8,
            ("pipeline", 32768 | 524288) => 0.5,
            _ => 1.0,
        });
        let expected = [
            "bcast ranks=5-8 crowded bytes=257-16KiB algorithm=binomial 0.8",
            "bcast ranks=5-8 crowded bytes=16385-64KiB algorithm=pipeline 0.5",
            "bcast ranks=5-8 crowded bytes=262145-1MiB algorithm=pipeline 0.5",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_win_must_be_clear_and_repeated() {
        let wins = |share: f64, lost_rounds: usize| {
            let time = |round, _, name: &str| if name == "linear" && round >= lost_rounds { share } else { 1.0 };
            !bcast_rules(time).is_empty()
        };
        assert!(wins(0.9, 0) && wins(0.9, THOROUGH.slips));
        assert!(!wins(0.92, 0) && !wins(0.1, THOROUGH.slips + 1));
    }

    #[test]
    fn a_threshold_must_lose_on_no_team() {
        let name = "shm_eager_limit";
        let usual = tutti_params::find(name).unwrap().default;
        let is_taken = |on_pair: f64, on_crowd: f64| {
            let time = |_, team, _, value: &str| match team {
                _ if value == usual => 1.0,
                PAIR => on_pair,
                _ => on_crowd,
            };
            threshold(&held(plan::for_thresholds(&[PAIR, CROWD], &THOROUGH), name, time)).is_some()
        };
        assert!(is_taken(1.0, 0.7) && is_taken(0.7, 1.0));
        assert!(!is_taken(1.0, 1.0) && !is_taken(1.2, 0.5));
    }
}
