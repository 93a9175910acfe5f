//! How many ranks each program has, and on which hosts they run.

use tutti_params::Params;
use tutti_params::placement::{Level, MapBy};
use tutti_sys::process::FileLimit;
use tutti_sys::topology::{Part, Topology};

use crate::fault::{Fault, Result};
use crate::mpiexec::binding::usable_cpus;
use crate::mpiexec::command_line::Options;
use crate::mpiexec::hosts::{Dealer, Hosts, Node, OwnHosts, Rules};
use crate::mpiexec::placement::pattern_size;
use crate::report::{count, every_rank};

/// Two pipes, a connection, and a handle on a process that is not our child. Another host takes as many.
const FILES_PER_RANK: u64 = 4;
const SPARE_FILES: u64 = 32;
const MOST_RANKS: u64 = 1 << 24;

pub struct Layout {
    /// By program.
    pub counts: Vec<u32>,
    pub nodes: Vec<Node>,
    /// By rank.
    pub is_local: Vec<bool>,
}

/// One program's ranks, and its own hosts if it has any.
pub type Demand = (u32, OwnHosts);

impl Layout {
    /// `running` counts the ranks that each host has already.
    pub fn new(
        hosts: &Hosts,
        rules: Rules,
        demands: &[Demand],
        running: &[u32],
        params: &Params,
        limit: FileLimit,
    ) -> Result<Self> {
        let size: u64 = demands.iter().map(|(count, _)| u64::from(*count)).sum();
        let running_here: u64 =
            hosts.all.iter().zip(running).filter(|(host, _)| host.is_local).map(|(_, &count)| u64::from(count)).sum();
        if hosts.are_all_local() {
            check_files(size + running_here, 0, limit)?;
        }
        if size > MOST_RANKS {
            return Err(Fault::usage(format!("{size} ranks are asked for, but a job can have {MOST_RANKS}")));
        }
        let mut dealer = Dealer::new(hosts, rules, running.to_vec());
        demands.iter().try_for_each(|(count, own)| dealer.deal(*count, own.as_deref()))?;
        let is_local: Vec<bool> = dealer.homes.iter().map(|&home| hosts.all[home].is_local).collect();
        let mut nodes = hosts.nodes(&dealer.homes);
        let far_nodes = nodes.iter().filter(|node| !node.is_local).count() as u64;
        check_files(is_local.iter().filter(|&&is_local| is_local).count() as u64 + running_here, far_nodes, limit)?;
        if let [only] = &nodes[..]
            && only.is_local
            && params.pretend_nodes > 1
        {
            nodes = pretend(only, params);
        }
        Ok(Self { counts: demands.iter().map(|(count, _)| *count).collect(), nodes, is_local })
    }

    pub fn local_ranks(&self) -> Vec<u32> {
        (0..).zip(&self.is_local).filter(|(_, is_local)| **is_local).map(|(rank, _)| rank).collect()
    }

    /// For `--display-map`.
    pub fn describe(&self) -> impl Iterator<Item = String> {
        self.nodes.iter().map(|Node { host, ranks, slots, .. }| {
            format!("{host} ({}) has {}", count(*slots as usize, "slot"), every_rank(ranks))
        })
    }
}

/// The job's hosts, the rules for dealing ranks out to them, and what each program needs.
pub fn read_wishes(options: &Options, params: &Params, topology: &Topology) -> Result<(Hosts, Rules, Vec<Demand>)> {
    let named: Vec<_> = options.apps.iter().map(|app| &app.hosts).collect();
    let (mut hosts, own) = Hosts::gather(&named, params)?
        .unwrap_or_else(|| (Hosts::this_machine(usable_cpus(topology)), vec![None; named.len()]));
    let map_by = params.map_by;
    if options.avoids_this_machine || map_by.is_some_and(|map_by| map_by.avoids_this_machine) {
        hosts.leave_out_this_machine();
    }
    let rules = Rules {
        is_cyclic: matches!(map_by, Some(MapBy { level: Level::Node, ranks_per_part: None, .. })),
        oversubscribes: options.oversubscribes.or(map_by.and_then(|map_by| map_by.oversubscribes)),
        numbers_cyclically: options.numbers_cyclically,
        // Other hosts are taken to have as many sockets and cores as this one.
        ranks_per_host: options.ranks_per_node.or(map_by.and_then(|map_by| pattern_size(topology, map_by))),
    };
    let default_ranks = |own: &OwnHosts| {
        if options.apps.len() > 1 {
            return 1;
        }
        if !hosts.are_named && rules.ranks_per_host.is_none() {
            let width = map_by.and_then(|map_by| map_by.cores_per_rank).or(options.cores_per_rank).unwrap_or(1);
            return (usable_cpus(topology).min(topology.parts(Part::Core).len() as u32) / width).max(1);
        }
        let shares = own.clone().unwrap_or_else(|| hosts.shares());
        let usable = shares.into_iter().filter(|&(host, _)| hosts.all[host].slots > 0);
        usable.map(|(_, slots)| rules.ranks_per_host.unwrap_or(slots)).fold(0, u32::saturating_add).max(1)
    };
    let demands =
        options.apps.iter().zip(own).map(|(app, own)| (app.ranks.unwrap_or_else(|| default_ranks(&own)), own));
    let demands = demands.collect();
    Ok((hosts, rules, demands))
}

/// The same for a simulated job, whose programs have so many ranks. All run on this machine.
pub fn simulated_wishes(counts: &[u32]) -> (Hosts, Rules, Vec<Demand>) {
    (Hosts::this_machine(counts.iter().sum()), Rules::default(), counts.iter().map(|&count| (count, None)).collect())
}

/// Whether one host's limit on open files has room for its ranks.
pub fn check_file_limit(ranks: u32, limit: FileLimit) -> Result<()> {
    check_files(ranks.into(), 0, limit)
}

fn check_files(ranks: u64, far_nodes: u64, limit: FileLimit) -> Result<()> {
    let needed = (ranks + far_nodes) * FILES_PER_RANK + SPARE_FILES;
    if needed <= limit.raised {
        return Ok(());
    }
    let others = if far_nodes > 0 { format!(" here and {far_nodes} other hosts") } else { String::new() };
    let limit = limit.raised;
    Err(Fault::usage(format!("{ranks} ranks{others} need {needed} open files, but the limit is {limit} (ulimit -Hn)")))
}

fn pretend(machine: &Node, params: &Params) -> Vec<Node> {
    let size = machine.ranks.len() as u64;
    let count = size.min(params.pretend_nodes.into());
    let mut empty = machine.clone();
    empty.ranks.clear();
    let mut nodes = vec![empty; count as usize];
    for rank in 0..size {
        let node = if params.pretend_nodes_cyclic { rank % count } else { rank * count / size };
        nodes[node as usize].ranks.push(rank as u32);
    }
    nodes
}
