//! A line for each wait, with ranks that are alike folded into one.

use std::collections::HashMap;

use tutti_boot::picture::{Run, Sighting, Survey, Transfer, Wait};

use super::symbols::Symbols;
use super::{bytes, count, needs, ranks};

const MOST_GROUPS: usize = 32;
/// Fewer ranks are clearer one by one than with peers such as `rank+1`.
const FEWEST_IN_A_PATTERN: usize = 4;
/// A longer text does not push the other lines' places to the right.
const WIDEST_ALIGNED: usize = 56;

/// What a rank does, and where in the program.
type Lines = Vec<(String, String)>;

/// The ranks of `cycle` come first. `named_comm` is in the headline, so it is not repeated.
pub fn table(survey: &Survey, cycle: &[u32], named_comm: Option<&str>) -> Vec<String> {
    let mut symbols = Symbols::default();
    let mut fold = |ranks: Vec<u32>, is_relative| {
        let mut groups = HashMap::<Lines, Vec<u32>>::new();
        for rank in ranks {
            groups.entry(View { survey, rank, named_comm, is_relative }.lines(&mut symbols)).or_default().push(rank);
        }
        groups.into_iter()
    };
    let (mut groups, loners): (Vec<_>, Vec<_>) =
        fold((0..survey.ranks.len() as u32).collect(), false).partition(|group| group.1.len() > 1);
    let mut loners: HashMap<_, _> = loners.into_iter().map(|group| (group.1[0], group)).collect();
    for pattern in fold(loners.keys().copied().collect(), true).filter(|group| group.1.len() >= FEWEST_IN_A_PATTERN) {
        pattern.1.iter().for_each(|rank| _ = loners.remove(rank));
        groups.push(pattern);
    }
    groups.extend(loners.into_values());
    groups
        .sort_by_cached_key(|(_, ranks)| (!ranks.iter().any(|rank| cycle.contains(rank)), ranks.iter().min().copied()));

    let left_out: Vec<_> = groups.drain(MOST_GROUPS.min(groups.len())..).flat_map(|group| group.1).collect();
    if !left_out.is_empty() {
        groups.push((vec![("not shown".into(), String::new())], left_out));
    }
    let who_width = groups.iter().map(|group| ranks(&group.1).len()).max().unwrap_or(0);
    let placed = groups.iter().flat_map(|group| &group.0).filter(|line| !line.1.is_empty());
    let what_width = placed.map(|line| line.0.len()).filter(|&len| len <= WIDEST_ALIGNED).max().unwrap_or(0);
    let mut table = Vec::new();
    for (lines, members) in groups {
        let mut who = ranks(&members);
        for (what, place) in lines {
            table.push(format!("{:who_width$}  {what:what_width$}    {place}", std::mem::take(&mut who)));
        }
    }
    table
}

struct View<'a> {
    survey: &'a Survey,
    rank: u32,
    named_comm: Option<&'a str>,
    /// Whether peers are given by their distance.
    is_relative: bool,
}

impl View<'_> {
    fn lines(&self, symbols: &mut Symbols) -> Lines {
        let sighting = &self.survey.ranks[self.rank as usize];
        let Some(picture) = &sighting.picture else { return vec![(silence(sighting), String::new())] };
        let mut lines: Lines =
            picture.waits.iter().map(|wait| (self.wait(wait), symbols.caller(&wait.callers))).collect();
        lines.sort();
        if picture.other_threads > 0 {
            lines.push((format!("and {}", count(picture.other_threads as usize, "other thread")), String::new()));
        }
        lines
    }

    fn wait(&self, wait: &Wait) -> String {
        let mut text = if wait.is_polling { format!("polling with {}", wait.call) } else { wait.call.clone() };
        if !wait.object.is_empty() {
            text += &format!(" on {}", wait.object);
        }
        if !wait.peers.is_empty() {
            text += &format!(" for {}", ranks(&wait.peers.iter().flat_map(Run::peers).collect::<Vec<_>>()));
        }
        for (index, transfer) in wait.transfers.iter().enumerate() {
            let is_own =
                index == 0 && !wait.is_polling && wait.call != "MPI_Finalize" && !wait.call.starts_with("MPI_Wait");
            let name = match &*transfer.origin {
                "" if is_own || transfer.collective.is_some() && wait.call == "MPI_Finalize" => "",
                "" if transfer.collective.is_some() => "a collective",
                "" if transfer.is_send => "a send",
                "" => "a receive",
                origin => origin,
            };
            if !name.is_empty() {
                text += if index == 0 { " for " } else { "; " };
                text += name;
            }
            text += &self.transfer(wait, transfer);
        }
        if wait.transfers_left_out > 0 {
            text += &format!("; and {} more", wait.transfers_left_out);
        }
        text
    }

    fn transfer(&self, wait: &Wait, transfer: &Transfer) -> String {
        let comm = match &*transfer.comm {
            "" => String::new(),
            comm if Some(comm) == self.named_comm => String::new(),
            comm => format!(" on {comm}"),
        };
        if transfer.collective.is_some() {
            return comm + &self.absentees(wait, transfer);
        }
        let (peer, tag) = (self.peer(transfer), transfer.tag.map_or("any tag".into(), |tag| format!("tag {tag}")));
        match transfer.is_send {
            true => format!(" to {peer}, {tag}, {}{comm}", bytes(transfer.bytes)),
            false => format!(" from {peer}, {tag}{comm}"),
        }
    }

    fn peer(&self, transfer: &Transfer) -> String {
        let size = self.survey.ranks.len() as u32;
        match (transfer.peer, transfer.rank) {
            (None, None) => "any source".into(),
            (None, Some(rank)) => rank.to_string(),
            (Some(peer), Some(rank)) if peer >= size => format!("{rank} (of another job)"),
            (Some(peer), _) if self.is_relative => match (peer + size - self.rank) % size {
                0 => "itself".into(),
                ahead if ahead <= size / 2 => format!("rank+{ahead}"),
                ahead => format!("rank-{}", size - ahead),
            },
            (Some(peer), Some(rank)) if rank != peer.cast_signed() => format!("{rank} (rank {peer})"),
            (Some(peer), _) => peer.to_string(),
        }
    }

    fn absentees(&self, wait: &Wait, step: &Transfer) -> String {
        let absent: Vec<_> = needs::absent(self.survey, wait, step).collect();
        // A rank that has not answered may have been through it already.
        let is_sure = absent.iter().all(|&rank| self.survey.ranks[rank as usize].picture.is_some());
        let verb = match (absent.len(), is_sure) {
            (0, _) => return String::new(),
            (1, true) => "has not entered",
            (_, true) => "have not entered",
            (1, false) => "is not in",
            (_, false) => "are not in",
        };
        format!(", which {} {verb}", ranks(&absent))
    }
}

/// What is known of a rank that has not answered.
fn silence(rank: &Sighting) -> String {
    let activity = match rank.state {
        _ if rank.has_ended => return "ended".into(),
        Some('T' | 't') => return "stopped by a signal or a debugger".into(),
        Some('R') => "computing",
        Some('S' | 'D') => "waiting",
        _ => "somewhere",
    };
    let phase = match (rank.is_mpi_open, rank.has_opened_mpi) {
        _ if rank.is_shmem_open => "outside OpenSHMEM",
        (true, _) => "outside MPI",
        (false, true) => "after finalizing MPI",
        (false, false) => "before initializing MPI",
    };
    format!("{activity} {phase}")
}
