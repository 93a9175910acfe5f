//! Deals ranks out to hosts.

use super::{Host, Hosts};
use crate::fault::{Fault, Result};

/// A host's place in [`Hosts`], and how many ranks it takes before the next has its turn.
pub type Share = (usize, u32);

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Each host takes one rank at a time.
    pub is_cyclic: bool,
    /// Whether ranks may outnumber slots, if the user has said.
    pub oversubscribes: Option<bool>,
    /// Whether ranks are numbered across the hosts, or host by host, if that is not left to the dealing.
    pub numbers_cyclically: Option<bool>,
    /// Stands in for every host's slots.
    pub ranks_per_host: Option<u32>,
}

pub struct Dealer<'a> {
    hosts: &'a Hosts,
    rules: Rules,
    /// By host.
    taken: Vec<u32>,
    /// The host of each rank so far.
    pub homes: Vec<usize>,
}

impl<'a> Dealer<'a> {
    /// `taken` counts the ranks that each host has already.
    pub fn new(hosts: &'a Hosts, rules: Rules, taken: Vec<u32>) -> Self {
        Self { hosts, rules, taken, homes: Vec::new() }
    }

    /// Places one program's ranks, on its own hosts or else on the slots that are free.
    pub fn deal(&mut self, count: u32, own: Option<&[Share]>) -> Result<()> {
        let mut shares = own.map_or_else(|| self.hosts.shares(), <[Share]>::to_vec);
        if let Some(ranks) = self.rules.ranks_per_host {
            shares.iter_mut().for_each(|(_, share)| *share = ranks);
        }
        self.check_room(count, &shares)?;
        let mut used: Vec<u32> =
            shares.iter().map(|&(host, _)| if own.is_some() { 0 } else { self.taken[host] }).collect();
        let (mut picks, mut round) = (Vec::<usize>::new(), 1u32);
        while picks.len() < count as usize {
            let before = picks.len();
            for (place, &(host, share)) in shares.iter().enumerate() {
                let room = share.saturating_mul(round).saturating_sub(used[place]).min(self.room(host));
                let ranks = room.min(if self.rules.is_cyclic { 1 } else { u32::MAX }).min(count - picks.len() as u32);
                picks.extend(std::iter::repeat_n(place, ranks as usize));
                used[place] += ranks;
                self.taken[host] += ranks;
            }
            round += u32::from(picks.len() == before);
        }
        self.renumber(&mut picks, shares.len());
        self.homes.extend(picks.into_iter().map(|place| shares[place].0));
        Ok(())
    }

    fn renumber(&self, picks: &mut [usize], places: usize) {
        // Hydra goes round the hosts again for further ranks. Open MPI, which needs the flag for them, does not.
        let as_open_mpi = (self.rules.oversubscribes == Some(true) && !self.rules.is_cyclic).then_some(false);
        match self.rules.numbers_cyclically.or(as_open_mpi) {
            Some(true) => {
                let mut seats = vec![0u32; places];
                let seated = picks.iter().map(|&place| {
                    seats[place] += 1;
                    (seats[place], place)
                });
                let mut order: Vec<_> = seated.collect();
                order.sort_unstable();
                picks.iter_mut().zip(order).for_each(|(pick, (_, place))| *pick = place);
            }
            Some(false) => picks.sort_unstable(),
            None => {}
        }
    }

    fn room(&self, host: usize) -> u32 {
        let Host { slots, most, .. } = self.hosts.all[host];
        let most = if self.rules.oversubscribes == Some(false) { slots } else { most.unwrap_or(u32::MAX) };
        most.saturating_sub(self.taken[host])
    }

    fn check_room(&self, count: u32, shares: &[Share]) -> Result<()> {
        let room: u64 = shares.iter().map(|&(host, _)| u64::from(self.room(host))).sum();
        if room >= count.into() {
            return Ok(());
        }
        if shares.iter().all(|&(host, _)| self.hosts.all[host].slots == 0) {
            return Err(Fault::usage("--nolocal leaves no host to run on"));
        }
        let rule = if self.rules.oversubscribes == Some(false) { "--nooversubscribe" } else { "max_slots" };
        Err(Fault::usage(format!("{count} ranks are asked for, but {rule} leaves room for {room}")))
    }
}
