//! Who waits for whom.

use std::collections::HashMap;

use tutti_boot::picture::{Run, Sighting, Survey, Transfer, Wait};

#[derive(Default)]
pub struct Cycle {
    /// Each waits for the next, and the last for the first.
    pub ranks: Vec<u32>,
    /// The communicator, if it is the same all the way.
    pub comm: Option<String>,
}

pub fn waits(rank: &Sighting) -> &[Wait] {
    rank.picture.as_ref().map_or(&[], |picture| &picture.waits)
}

/// The ranks that a collective step of `wait` still lacks.
pub fn absent(survey: &Survey, wait: &Wait, step: &Transfer) -> impl Iterator<Item = u32> {
    let collective = step.collective.as_ref();
    let is_finalize = collective.is_some() && wait.call == "MPI_Finalize" && step.comm.is_empty();
    let everybody = 0..if is_finalize { survey.ranks.len() as u32 } else { 0 };
    let members = collective.into_iter().flat_map(|collective| &collective.members).flat_map(Run::peers);
    everybody.chain(members).filter(move |&rank| {
        let Some(rank) = survey.ranks.get(rank as usize) else { return false };
        let Some(picture) = &rank.picture else { return true };
        if is_finalize {
            return picture.waits.iter().all(|theirs| theirs.call != wait.call);
        }
        let key = collective.map(|collective| collective.comm_key);
        picture.collectives_begun.iter().any(|begun| Some(begun.comm_key) == key && Some(begun.count) <= step.tag)
    })
}

/// Follows each rank's first need. A receive from any source has none.
pub fn cycle(survey: &Survey) -> Option<Cycle> {
    let first_need = |rank: u32| {
        waits(survey.ranks.get(rank as usize)?).iter().find_map(|wait| {
            let of_transfer =
                |transfer| Some((absent(survey, wait, transfer).next().or(transfer.peer)?, Some(&*transfer.comm)));
            wait.transfers.iter().find_map(of_transfer).or(wait.peers.first().map(|run| (run.first, None)))
        })
    };
    let mut reached_from = HashMap::new();
    for start in 0..survey.ranks.len() as u32 {
        let (mut path, mut rank) = (Vec::new(), start);
        while !reached_from.contains_key(&rank)
            && let Some((next, comm)) = first_need(rank)
        {
            reached_from.insert(rank, start);
            path.push((rank, comm));
            rank = next;
        }
        if let Some(entry) = path.iter().position(|step| step.0 == rank) {
            let (mut ranks, mut comms): (Vec<_>, Vec<_>) = path[entry..].iter().copied().unzip();
            let lowest = (0..ranks.len()).min_by_key(|&place| ranks[place])?;
            ranks.rotate_left(lowest);
            comms.retain(|comm| *comm != Some(""));
            comms.dedup();
            return Some(Cycle {
                ranks,
                comm: comms.first().copied().flatten().filter(|_| comms.len() == 1).map(str::to_owned),
            });
        }
    }
    None
}
