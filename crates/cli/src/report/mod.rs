//! Puts surveys and crashes into words.

mod advice;
mod crash;
mod needs;
mod rows;
mod symbols;

use tutti_boot::picture::Survey;
use tutti_sys::topology::format_cpu_list;

pub use crash::{Crashed, backtrace, tell_of_crash};
use needs::Cycle;
pub use symbols::Symbols;

/// The longest cycle that is spelled out.
const LONGEST_TOLD: usize = 4;

pub fn deadlock_headline(survey: &Survey) -> String {
    let Some(Cycle { ranks, comm }) = needs::cycle(survey) else {
        return match survey.ranks.len() {
            1 => "deadlock: the only rank waits, and nothing can end that".into(),
            _ => "deadlock: every running rank waits, and none can end another's wait".into(),
        };
    };
    let (first, place) = (ranks[0], comm.map(|comm| format!(" on {comm}")).unwrap_or_default());
    let chain = match ranks[1..] {
        [] => "itself".into(),
        [second, ..] if ranks.len() > LONGEST_TOLD => {
            format!("rank {second}, and so on through {} ranks, back to rank {first}", ranks.len())
        }
        ref rest => {
            let links: Vec<_> = rest.iter().chain([&first]).map(|rank| format!("rank {rank}")).collect();
            links.join(", which waits for ")
        }
    };
    format!("deadlock{place}: rank {first} waits for {chain}")
}

/// Indented lines: what each rank does, and then what may be wrong.
pub fn picture(survey: &Survey) -> String {
    let Cycle { ranks, comm } = needs::cycle(survey).filter(|_| survey.is_deadlock).unwrap_or_default();
    let lines = rows::table(survey, &ranks, comm.as_deref()).into_iter().chain(advice::all(survey, &ranks));
    lines.map(|line| format!("  {}\n", line.trim_end())).collect()
}

/// "1 rank", "2 ranks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "rank 3", "ranks 0-2,7".
pub fn every_rank(ranks: &[u32]) -> String {
    format!("rank{} {}", if ranks.len() == 1 { "" } else { "s" }, format_cpu_list(ranks))
}

/// The same, but a long list is cut short.
fn ranks(ranks: &[u32]) -> String {
    const MOST_RUNS: usize = 8;
    let list = format_cpu_list(ranks);
    match list.match_indices(',').nth(MOST_RUNS - 1) {
        Some((end, _)) => format!("ranks {},... ({} in all)", &list[..end], ranks.len()),
        None => every_rank(ranks),
    }
}

pub fn bytes(bytes: u64) -> String {
    let is_whole = |&(_, shift): &(&str, u32)| bytes != 0 && bytes.is_multiple_of(1 << shift);
    match [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter().find(is_whole) {
        Some((unit, shift)) => format!("{} {unit}", bytes >> shift),
        None => count(bytes as usize, "byte"),
    }
}
