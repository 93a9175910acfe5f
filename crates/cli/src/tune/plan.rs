//! What is tried, on how many ranks, and for how long.

use tutti_params::kind::{ByteSize, Kind};
use tutti_params::rules::{OPERATIONS, algorithms_of};
use tutti_sys::topology::{Part, Topology, usable_cpu_count};

use super::contest::{Contest, Setting};
use super::verdict::rule_for;
use super::workload::Trial;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

pub struct Effort {
    pub rounds: usize,
    /// In how many rounds a winner may fail to be ahead.
    pub slips: usize,
    pub batch_microseconds: u32,
    sizes: &'static [usize],
}

pub const THOROUGH: Effort = Effort {
    rounds: 15,
    slips: 2,
    batch_microseconds: 600,
    sizes: &[0, 8, 32, 128, 512, 2 * KIB, 8 * KIB, 32 * KIB, 128 * KIB, 512 * KIB, 2 * MIB],
};
pub const QUICK: Effort = Effort { rounds: 8, slips: 0, batch_microseconds: 200, sizes: &[0, 8, 2 * KIB, 32 * KIB] };

/// The ranks of one job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Team {
    pub ranks: usize,
    /// Its rules hold from this many ranks on: over half of its own, and more than the next smaller team has.
    pub fewest_ranks: usize,
    pub is_crowded: bool,
}

/// A parameter that takes a size.
struct Knob {
    name: &'static str,
    /// In KiB.
    values: &'static [usize],
    operations: &'static [&'static str],
    /// The sizes at which the values differ from each other and from the default, in KiB.
    sizes: &'static [usize],
}

const MESSAGES: &[&str] = &["pingpong", "shift"];
const OF_XHC: &[&str] = &["bcast", "allreduce"];
const OF_ACOLL: &[&str] = &["gather", "alltoall"];
const KNOBS: [Knob; 7] = [
    // Only the highest that takes effect: with a lower one, a program that relies on buffering would deadlock.
    Knob { name: "shm_eager_limit", values: &[64], operations: MESSAGES, sizes: &[40, 64] },
    Knob {
        name: "shm_single_copy_threshold",
        values: &[64, 256, 4096],
        operations: MESSAGES,
        sizes: &[48, 128, 512, 2048],
    },
    Knob { name: "coll_xhc_cico_max", values: &[4, 16], operations: OF_XHC, sizes: &[2, 4, 16] },
    Knob { name: "coll_xhc_chunk_size", values: &[16, 64], operations: OF_XHC, sizes: &[32, 128, 1024] },
    Knob { name: "coll_xhc_single_copy_min", values: &[32, 1024], operations: &["bcast"], sizes: &[32, 64, 128, 512] },
    Knob { name: "coll_acoll_cico_max", values: &[4, 64], operations: OF_ACOLL, sizes: &[8, 16, 32, 64] },
    Knob { name: "coll_acoll_chunk_size", values: &[32, 128], operations: OF_ACOLL, sizes: &[64, 256] },
];

/// In rising order. With no `counts`, a pair, a rank for each core, and a crowd.
pub fn teams(counts: &[u16]) -> Vec<Team> {
    let cpus = usable_cpu_count();
    let mut counts: Vec<_> = counts.iter().copied().map(usize::from).collect();
    if counts.is_empty() {
        counts = vec![2, Topology::allowed().parts(Part::Core).len().min(cpus).max(2), (2 * cpus).max(8)];
    }
    counts.sort_unstable();
    counts.dedup();
    let team = |(&ranks, &smaller): (&usize, &usize)| Team {
        ranks,
        fewest_ranks: smaller.max(ranks / 2) + 1,
        is_crowded: ranks > cpus,
    };
    counts.iter().zip([1].iter().chain(&counts)).map(team).collect()
}

/// A threshold holds for all jobs, so it competes on all teams at once.
pub fn for_thresholds(teams: &[Team], effort: &Effort) -> Vec<Contest> {
    let contest = |knob: &Knob| {
        let setting = |value| Setting { name: knob.name, value };
        let usual = tutti_params::find(knob.name).expect("a knob is a parameter").default;
        let values = knob.values.iter().map(|kib| ByteSize::show(&(kib * KIB))).filter(|value| value != usual);
        let sizes: Vec<_> = knob.sizes.iter().map(|kib| kib * KIB).collect();
        let largest = effort.sizes[effort.sizes.len() - 1];
        // A value that is timed at only some of the sizes that it governs might lose at the others.
        let teams = if sizes.iter().all(|&size| size <= 2 * largest) { teams } else { &[] };
        let heats = teams.iter().map(|&team| (team, trials(team, knob.operations, &sizes))).collect();
        Contest::new(knob.name, heats, setting(usual.into()), values.map(setting).collect())
    };
    KNOBS.iter().map(contest).collect()
}

pub fn for_algorithms(teams: &[Team], effort: &Effort) -> Vec<Contest> {
    let setting = |value| Setting { name: "coll_node_rules", value };
    let contest = |team: Team, operation| {
        let force = |algorithm| setting(rule_for(team, operation, 0..=usize::MAX, algorithm).to_string());
        let candidates = algorithms_of(operation).into_iter().map(force).collect();
        let heats = vec![(team, trials(team, &[operation], effort.sizes))];
        Contest::new(operation, heats, setting(String::new()), candidates)
    };
    teams.iter().flat_map(|&team| OPERATIONS.map(|operation| contest(team, operation))).collect()
}

fn trials(team: Team, operations: &[&'static str], sizes: &[usize]) -> Vec<Trial> {
    let all = operations.iter().flat_map(|&operation| sizes.iter().map(move |&bytes| Trial { operation, bytes }));
    all.filter(|trial| trial.suits(team.ranks)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn teams_do_not_overlap() {
        let ranges: Vec<_> = teams(&[16, 3, 2, 3]).iter().map(|team| team.fewest_ranks..=team.ranks).collect();
        assert_eq!(ranges, [2..=2, 3..=3, 9..=16]);
    }

    #[test]
    fn every_knob_is_timed_with_values_that_it_takes() {
        for contest in for_thresholds(&teams(&[2]), &THOROUGH) {
            let declared = tutti_params::find(contest.subject).unwrap();
            let is_valid = |setting: &Setting| declared.assign(&mut Default::default(), &setting.value);
            assert!(!contest.heats.is_empty(), "{}", contest.subject);
            assert!(contest.candidates.iter().all(|candidate| is_valid(&candidate.setting)), "{}", contest.subject);
        }
    }
}
