//! Settles what is simulated, before any process starts.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use tutti_params::Params;
use tutti_params::placement::{Level, MapBy};
use tutti_sim::platform::Platform;
use tutti_sim::settings::Settings;

use super::placement::{self, Demand, Entry};
use crate::fault::{Fault, Result, say};
use crate::mpiexec::command_line::{App, Options};
use crate::mpiexec::hosts;
use crate::mpiexec::plan::check_file_limit;
use crate::report::every_rank;

const DEFAULT_CLUSTER: [&str; 2] = ["bandwidth=100Gbps", "latency=1us"];

pub struct Simulation {
    pub platform: Platform,
    pub settings: Settings,
    pub seed: u64,
    pub is_quiet: bool,
    /// Those with ranks, in the order of their first ranks.
    pub nodes: Vec<Node>,
    /// By rank.
    pub node_of: Vec<u32>,
    /// By program.
    pub counts: Vec<u32>,
}

pub struct Node {
    pub name: String,
    /// Its place in the platform.
    pub host: u32,
    /// Ascending.
    pub ranks: Vec<u32>,
}

impl Simulation {
    /// `None` if the job is a real one.
    pub fn prepare(name: &str, options: &Options, params: &Params) -> Result<Option<Self>> {
        if !options.simulator.is_called && params.sim_platform.is_empty() && params.sim_cluster.is_empty() {
            return Ok(None);
        }
        let warn = |warning: &String| say(name, &format!("warning: {warning}"));
        options.simulator.warnings.iter().for_each(warn);
        let (mut platform, aliases) = read_platform(name, options, params)?;
        platform.warnings().iter().for_each(warn);
        let mut settings = Settings::default();
        if let Some(host) = platform.hosts().first().filter(|_| params.sim_platform.is_empty()) {
            // The hosts of `--cluster` compute as fast as this machine.
            settings.host_speed = host.speed;
        }
        for (key, value) in platform.config() {
            let in_file = |error| Fault::usage(format!("{}: {error}", params.sim_platform));
            settings.apply(key, value).map_err(in_file)?.iter().for_each(warn);
        }
        for option in
            Some(&params.sim_cfg).filter(|cfg| !cfg.trim().is_empty()).into_iter().chain(&options.simulator.cfg)
        {
            settings.apply_option(option).map_err(usage)?.iter().for_each(warn);
        }
        settings.adjust(&mut platform);
        let is_speed_unknown = settings.simulate_computation && settings.host_speed == Settings::default().host_speed;
        if is_speed_unknown && options.simulator.is_called && !options.simulator.is_quiet {
            say(name, "computation counts for almost nothing until --cfg=smpi/host-speed gives this machine's speed");
        }

        let demands = options.apps.iter().map(|app| demand(app, options, &platform, &aliases));
        let demands = demands.collect::<Result<Vec<_>>>()?;
        let mut common: Vec<Entry> = demands.iter().flat_map(|demand| demand.entries.clone()).collect();
        if common.is_empty() {
            common = all_hosts(&platform, !params.sim_platform.is_empty(), options.ranks_per_node);
        }
        let counts = placement::counts(&demands, &common);
        let limit = tutti_sys::process::raise_file_limit().map_err(|error| Fault::cannot("read the limits", &error))?;
        check_file_limit(counts.iter().copied().fold(0, u32::saturating_add), limit)?;
        let is_cyclic = matches!(params.map_by, Some(MapBy { level: Level::Node, ranks_per_part: None, .. }));
        let (mut nodes, mut numbers, mut node_of) = (Vec::<Node>::new(), HashMap::new(), Vec::new());
        for (rank, host) in (0..).zip(placement::deal(&demands, &counts, &common, is_cyclic)?) {
            let number = *numbers.entry(host).or_insert_with(|| {
                let name = aliases.get(host as usize).unwrap_or(&platform.hosts()[host as usize].name).clone();
                nodes.push(Node { name, host, ranks: Vec::new() });
                nodes.len() - 1
            });
            nodes[number].ranks.push(rank);
            node_of.push(number as u32);
        }
        Ok(Some(Self {
            platform,
            settings,
            seed: params.sim_seed,
            is_quiet: options.simulator.is_quiet,
            nodes,
            node_of,
            counts,
        }))
    }

    pub fn node(&self, rank: u32) -> &Node {
        &self.nodes[self.node_of[rank as usize] as usize]
    }

    /// For `--display-map`.
    pub fn describe(&self) -> impl Iterator<Item = String> {
        self.nodes.iter().map(|Node { name, ranks, .. }| format!("{name} has {}", every_rank(ranks)))
    }
}

/// With the names of its hosts, if the platform is made for the hosts that flags name.
fn read_platform(name: &str, options: &Options, params: &Params) -> Result<(Platform, Vec<String>)> {
    let (file, spec, own) = (&params.sim_platform, &params.sim_cluster, &options.simulator.default_cluster);
    if [file.is_empty(), spec.is_empty(), own.is_empty()].iter().filter(|&&is_absent| !is_absent).count() > 1 {
        return Err(Fault::usage("give only one of -platform, --cluster, and -bandwidth with -latency"));
    }
    if !file.is_empty() {
        return Ok((Platform::read(Path::new(file)).map_err(usage)?, Vec::new()));
    }
    let key = |item: &str| item.split('=').next().unwrap_or_default().trim().to_ascii_lowercase();
    if spec.split(',').any(|item| key(item) == "hosts") {
        return Ok((Platform::from_cluster(spec).map_err(usage)?, Vec::new()));
    }
    let mut seen = std::collections::HashSet::new();
    let named = options.apps.iter().flat_map(named_hosts).map(|entry| entry.name.clone());
    let named: Vec<_> = named.filter(|name| seen.insert(name.clone())).collect();
    let hosts = match (named.len() as u32, &options.apps[..]) {
        (0, [App { ranks: None, .. }]) => return Err(Fault::usage("say how many ranks to simulate, as in -np 64")),
        (0, apps) => {
            let ranks = apps.iter().map(|app| app.ranks.unwrap_or(1)).fold(0, u32::saturating_add);
            ranks.div_ceil(options.ranks_per_node.unwrap_or(1))
        }
        (count, _) => count,
    };
    let mut items = vec![format!("hosts={hosts}")];
    if spec.is_empty() {
        let defaults = DEFAULT_CLUSTER.iter().filter(|item| own.iter().all(|given| key(given) != key(item)));
        items.extend(defaults.map(|&item| item.into()).chain(own.clone()));
        if !options.simulator.is_quiet {
            say(name, &format!("no -platform is given; simulating --cluster {}", items.join(",")));
        }
    } else {
        items.push(spec.clone());
    }
    Ok((Platform::from_cluster(&items.join(",")).map_err(usage)?, named))
}

fn named_hosts(app: &App) -> &[hosts::Entry] {
    if app.hosts.listed.is_empty() { &app.hosts.filed } else { &app.hosts.listed }
}

fn demand(app: &App, options: &Options, platform: &Platform, aliases: &[String]) -> Result<Demand> {
    let aliased: HashMap<&str, u32> = aliases.iter().map(String::as_str).zip(0..).collect();
    let names = || platform.hosts().iter().map(|host| host.name.as_str());
    let entry = |hosts::Entry { name, slots, .. }: &hosts::Entry| {
        let host = aliased.get(name.as_str()).copied().or_else(|| platform.host_named(name));
        let host = host.or_else(|| Some(names().position(|known| known.eq_ignore_ascii_case(name))? as u32));
        let host = host.ok_or_else(|| {
            let advice = match tutti_params::closest(name, names()) {
                Some(near) => format!("did you mean {near:?}?"),
                None => format!("its first is {:?}", names().next().unwrap_or_default()),
            };
            Fault::usage(format!("the platform has no host {name:?}: {advice}"))
        })?;
        Ok((host, options.ranks_per_node.or(*slots).unwrap_or(1)))
    };
    Ok(Demand { ranks: app.ranks, entries: named_hosts(app).iter().map(entry).collect::<Result<_>>()? })
}

/// SMPI sorts the hosts of a file as text, and gives each one rank. Those of `--cluster` take one for each core.
fn all_hosts(platform: &Platform, is_from_file: bool, ranks_per_host: Option<u32>) -> Vec<Entry> {
    let share = |cores: u32| ranks_per_host.unwrap_or(if is_from_file { 1 } else { cores.max(1) });
    let mut entries: Vec<Entry> = (0..).zip(platform.hosts().iter().map(|host| share(host.cores))).collect();
    if is_from_file {
        entries.sort_by_key(|&(host, _)| &platform.hosts()[host as usize].name);
    }
    entries
}

fn usage(error: impl Display) -> Fault {
    Fault::usage(error.to_string())
}
