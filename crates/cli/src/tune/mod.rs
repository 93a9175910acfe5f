//! `tutti tune`: measures this machine, and writes its tuning file.
//!
//! Each timing is a job of its own, whose ranks are the `tutti` command, so no compiler is needed.

mod contest;
mod file;
mod job;
mod plan;
mod rank;
mod verdict;
mod workload;

use std::path::PathBuf;

use tutti_params::tuning::Tuning;

use self::contest::Contest;
use self::plan::{Effort, Team};
use crate::fault::{Result, answer, say};
use crate::progress;

/// How much of the bar the thresholds fill.
const SHARE_OF_THRESHOLDS: f64 = 0.4;

#[derive(clap::Args)]
pub struct Request {
    /// The file to write, or - for standard output [default: the one that jobs on this machine read]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The job sizes to measure, with commas [default: 2, one rank for each core, and more ranks than cores]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', value_parser = clap::value_parser!(u16).range(2..=4096))]
    ranks: Vec<u16>,

    /// Measure fewer sizes for less time
    #[arg(long)]
    quick: bool,

    #[arg(long, hide = true, exclusive = true, num_args = 2..)]
    as_rank: Vec<String>,
}

pub fn run(request: &Request) -> Result<u8> {
    if let [microseconds, trials @ ..] = &request.as_rank[..] {
        return rank::run(microseconds, trials);
    }
    let path = file::choose(request.output.as_deref())?;
    path.as_deref().map_or(Ok(()), file::check)?;
    warn_if_busy();
    let effort = if request.quick { &plan::QUICK } else { &plan::THOROUGH };
    let measured = measure(&plan::teams(&request.ranks), effort);
    progress::show("");
    let (tuning, findings) = measured?;

    let notes: String = findings.iter().map(|finding| format!("# {finding}\n")).collect();
    let text = format!("# Written by `tutti tune`, which replaces this file when it runs again.\n{tuning}{notes}");
    let Some(path) = path else { return answer(text) };
    file::replace(&path, &text)?;
    let summary = if findings.is_empty() { "Nothing clearly beat the defaults.".into() } else { findings.join("\n") };
    answer(format!("{summary}\nWrote {path:?}.\n"))
}

fn warn_if_busy() {
    let averages = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let load = averages.split(' ').next().and_then(|load| load.parse::<f64>().ok()).unwrap_or_default();
    if load > tutti_sys::topology::usable_cpu_count() as f64 {
        say(
            "tutti",
            &format!("warning: the load average is {load}; what wins on a busy machine may lose on an idle one"),
        );
    }
}

/// Also gives a line on each gain. Thresholds come first, as algorithms must win with them in force.
fn measure(teams: &[Team], effort: &Effort) -> Result<(Tuning, Vec<String>)> {
    let mut tuning = Tuning { machine: tutti_sys::machine::description(), ..Tuning::default() };
    let mut findings = Vec::new();

    let mut contests = plan::for_thresholds(teams, effort);
    hold(&mut contests, &tuning, effort, 0.0, SHARE_OF_THRESHOLDS)?;
    for (threshold, share) in contests.iter().filter_map(verdict::threshold) {
        findings.push(format!("{} = {}: {}", threshold.name, threshold.value, describe(share)));
        tuning.thresholds.push(threshold);
    }

    let mut contests = plan::for_algorithms(teams, effort);
    hold(&mut contests, &tuning, effort, SHARE_OF_THRESHOLDS, 1.0)?;
    for (rule, share) in contests.iter().flat_map(verdict::rules) {
        findings.push(format!("{rule}: {}", describe(share)));
        tuning.rules.push(rule);
    }
    Ok((tuning, findings))
}

/// All contests take turns, so that the rounds of each are spread over time. The bar goes `from` one share `to` another.
fn hold(contests: &mut [Contest], tuning: &Tuning, effort: &Effort, from: f64, to: f64) -> Result<()> {
    // Most candidates drop out early, so each round is taken to cost three quarters of the one before.
    let spent = |rounds: f64| (1.0 - 0.75f64.powf(rounds)) / (1.0 - 0.75f64.powf(effort.rounds as f64));
    let count = contests.len() as f64;
    for round in 0..effort.rounds {
        for (place, contest) in contests.iter_mut().enumerate() {
            let done = from + (to - from) * spent(round as f64 + place as f64 / count);
            progress::show(&format!("{} {}", progress::bar(done), contest.subject));
            contest.play(round, |team, trials, setting| job::time(team, trials, setting, tuning, effort))?;
            contest.drop_hopeless(effort.slips);
        }
    }
    Ok(())
}

fn describe(share: f64) -> String {
    format!("down to {share:.2} of the default's time")
}
