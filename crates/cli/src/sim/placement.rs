//! Which simulated host each rank has. As in SMPI, ranks go round a list of entries, in which a host may recur.

use crate::fault::{Fault, Result};

/// A host, and how many ranks it takes when it has its turn.
pub type Entry = (u32, u32);

/// What one program asks for.
pub struct Demand {
    pub ranks: Option<u32>,
    /// Empty if it names no hosts.
    pub entries: Vec<Entry>,
}

/// The number of ranks of each program. One alone has a rank for each turn of its list.
pub fn counts(demands: &[Demand], common: &[Entry]) -> Vec<u32> {
    let turns = |entries: &[Entry]| entries.iter().map(|entry| entry.1).fold(0, u32::saturating_add);
    let default = |own| if demands.len() > 1 { 1 } else { turns(own).max(turns(common)) };
    demands.iter().map(|demand| demand.ranks.unwrap_or_else(|| default(&demand.entries))).collect()
}

/// The host of each rank. A program without hosts of its own takes those that its ranks have in the `common` list.
pub fn deal(demands: &[Demand], counts: &[u32], common: &[Entry], is_cyclic: bool) -> Result<Vec<u32>> {
    let mut hosts = Vec::new();
    for (Demand { entries, .. }, &count) in demands.iter().zip(counts) {
        let (entries, skipped) = if entries.is_empty() { (common, hosts.len()) } else { (&entries[..], 0) };
        if entries.is_empty() {
            return Err(Fault::usage("the platform has no host"));
        }
        let turn = |&(host, ranks): &Entry| std::iter::repeat_n(host, if is_cyclic { 1 } else { ranks as usize });
        hosts.extend(entries.iter().cycle().flat_map(turn).skip(skipped).take(count as usize));
    }
    Ok(hosts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dealt(demands: &[(Option<u32>, &[Entry])], common: &[Entry]) -> Vec<u32> {
        let demands: Vec<_> = demands.iter().map(|&(ranks, own)| Demand { ranks, entries: own.into() }).collect();
        deal(&demands, &counts(&demands, common), common, false).unwrap()
    }

    #[test]
    fn ranks_go_round_the_entries() {
        let entries = [(3, 2), (1, 1), (3, 1)];
        assert_eq!(dealt(&[(None, &entries)], &entries), [3, 3, 1, 3]);
        assert_eq!(dealt(&[(Some(7), &[])], &entries), [3, 3, 1, 3, 3, 3, 1]);
    }

    #[test]
    fn a_later_program_goes_on_in_the_common_list_or_starts_its_own() {
        assert_eq!(dealt(&[(None, &[]), (Some(2), &[]), (Some(2), &[(9, 1)])], &[(0, 2), (1, 2)]), [0, 0, 1, 9, 9]);
    }
}
