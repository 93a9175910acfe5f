//! The hosts that a job may use, and which of its ranks run on each.

mod deal;
mod entry;
mod file;
mod ranges;
mod slurm;
mod starter;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use tutti_params::{Params, RemoteLauncher};
use tutti_sys::process::host_name;

pub use self::deal::{Dealer, Rules, Share};
pub use self::entry::{Entry, parse_list};
use self::entry::{is_this_machine, short_name};
pub use self::file::read as read_file;
pub use self::starter::Starter;
use crate::fault::{Fault, Result};

/// `None` for a program that names no hosts.
pub type OwnHosts = Option<Vec<Share>>;

/// What one program's flags say of its hosts.
#[derive(Debug, Default)]
pub struct Named {
    pub listed: Vec<Entry>,
    pub filed: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub struct Host {
    pub name: String,
    pub is_local: bool,
    pub slots: u32,
    most: Option<u32>,
    user: Option<String>,
    port: Option<u16>,
}

/// A host with ranks of one job.
#[derive(Clone, Debug)]
pub struct Node {
    pub host: String,
    /// Its ranks are children of this `mpiexec`. Pretended nodes all are.
    pub is_local: bool,
    /// Ascending.
    pub ranks: Vec<u32>,
    pub slots: u32,
    user: Option<String>,
    port: Option<u16>,
}

impl Node {
    /// The words that tell an agent where to go.
    pub fn destination(&self) -> Vec<OsString> {
        let login = self.user.as_ref().map_or(self.host.clone(), |user| format!("{user}@{}", self.host));
        self.port.iter().flat_map(|port| ["-p".into(), port.to_string()]).chain([login]).map(OsString::from).collect()
    }
}

/// Each host once, in the order in which they were first named.
#[derive(Clone, Debug, Default)]
pub struct Hosts {
    pub all: Vec<Host>,
    /// The user or Slurm has named them. Otherwise there is just this machine.
    pub are_named: bool,
    pub is_allocated: bool,
    /// Every name is a node of its own on this machine.
    are_pretended: bool,
    /// By name in lower case.
    places: HashMap<String, usize>,
    local: Option<usize>,
}

impl Hosts {
    pub fn this_machine(slots: u32) -> Self {
        let mut hosts = Self::default();
        hosts.add(&Entry { name: host_name(), slots: Some(slots), ..Entry::default() });
        hosts
    }

    /// The job's hosts, and for each program those of its own. `None` if nothing names a host.
    pub fn gather(programs: &[&Named], params: &Params) -> Result<Option<(Self, Vec<OwnHosts>)>> {
        let empty = Self { are_pretended: params.launcher == Some(RemoteLauncher::Fork), ..Self::default() };
        let allocation = slurm::allocation()?.map(|entries| empty.with(&entries));
        let files = empty.with(programs.iter().flat_map(|named| &named.filed));
        let mut hosts = Self { are_named: true, is_allocated: allocation.is_some(), ..empty.clone() };

        let mut own = Vec::new();
        for named in programs {
            let mut entries = if named.listed.is_empty() { named.filed.clone() } else { named.listed.clone() };
            if !named.listed.is_empty() {
                entries = files.select(entries, (!named.filed.is_empty()).then_some("the host file"))?;
            }
            if let Some(allocation) = &allocation {
                entries = allocation.select(entries, Some("the Slurm allocation"))?;
            }
            own.push((!entries.is_empty()).then(|| hosts.add_all(&entries)));
        }
        if own.contains(&None) {
            match allocation {
                Some(allocation) if hosts.all.is_empty() => hosts.add_missing(allocation.all),
                Some(_) => {}
                None if hosts.all.is_empty() && !matches!(params.default_hostfile.as_str(), "" | "none") => {
                    hosts.add_all(&read_file(Path::new(&params.default_hostfile))?);
                }
                None => hosts.add_missing(files.all),
            }
        }
        Ok((!hosts.all.is_empty()).then_some((hosts, own)))
    }

    /// The hosts that `MPI_Comm_spawn` names, which must be among these.
    pub fn named_by_spawn(&self, names: &[String]) -> Result<Vec<Share>> {
        let mut shares = Vec::<Share>::new();
        for entry in parse_list(&names.join(",")).map_err(Fault::usage)? {
            let place = self.find(&entry.name).ok_or_else(|| {
                let name = &entry.name;
                Fault::usage(format!(
                    "host {name:?} is not this machine or another of the job's; mpiexec's --host adds it"
                ))
            })?;
            shares.push((place, entry.slots.unwrap_or(1)));
        }
        Ok(merged(shares))
    }

    /// Takes this machine's slots away, but keeps the places of the others.
    pub fn leave_out_this_machine(&mut self) {
        self.all.iter_mut().filter(|host| host.is_local).for_each(|host| (host.slots, host.most) = (0, Some(0)));
    }

    pub fn shares(&self) -> Vec<Share> {
        self.all.iter().map(|host| host.slots).enumerate().filter(|&(_, slots)| slots > 0).collect()
    }

    pub fn slots(&self) -> u32 {
        self.all.iter().fold(0, |sum, host| sum.saturating_add(host.slots))
    }

    pub fn are_all_local(&self) -> bool {
        self.all.iter().all(|host| host.is_local)
    }

    /// `homes` has the place of each rank's host. The nodes come in the order of their first ranks.
    pub fn nodes(&self, homes: &[usize]) -> Vec<Node> {
        let (mut nodes, mut numbers) = (Vec::<Node>::new(), vec![None; self.all.len()]);
        for (rank, &home) in (0..).zip(homes) {
            let number = *numbers[home].get_or_insert_with(|| {
                let Host { name, is_local, slots, user, port, .. } = self.all[home].clone();
                nodes.push(Node { host: name, is_local, ranks: Vec::new(), slots, user, port });
                nodes.len() - 1
            });
            nodes[number].ranks.push(rank);
        }
        nodes
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let named = |name: &str| self.places.get(&name.to_ascii_lowercase()).copied();
        named(name).or_else(|| named(short_name(name))).or_else(|| self.local.filter(|_| self.means_this_machine(name)))
    }

    fn means_this_machine(&self, name: &str) -> bool {
        is_this_machine(name) || slurm::own_name().is_some_and(|own| own == name)
    }

    fn with<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut hosts = self.clone();
        for entry in entries {
            hosts.add(entry);
        }
        hosts
    }

    /// Fills in what `entries` leave unsaid from these hosts. With a `source`, each must be one of them.
    fn select(&self, mut entries: Vec<Entry>, source: Option<&str>) -> Result<Vec<Entry>> {
        let mut mentions = vec![0; self.all.len()];
        entries.iter().filter_map(|entry| self.find(&entry.name)).for_each(|place| mentions[place] += 1);
        for entry in &mut entries {
            match (self.find(&entry.name), source) {
                (Some(place), _) => {
                    let host = &self.all[place];
                    entry.name.clone_from(&host.name);
                    entry.slots = entry.slots.or((mentions[place] == 1).then_some(host.slots));
                    entry.most = entry.most.or(host.most.map(|most| most / mentions[place]));
                    entry.user = entry.user.take().or(host.user.clone());
                    entry.port = entry.port.or(host.port);
                }
                (None, Some(source)) if !self.means_this_machine(&entry.name) && !self.are_pretended => {
                    return Err(Fault::usage(format!("host {:?} is not in {source}", entry.name)));
                }
                (None, _) => {}
            }
        }
        Ok(entries)
    }

    fn add_all(&mut self, entries: &[Entry]) -> Vec<Share> {
        merged(entries.iter().map(|entry| (self.add(entry), entry.slots.unwrap_or(1))))
    }

    fn add_missing(&mut self, others: Vec<Host>) {
        for Host { name, slots, most, user, port, .. } in others {
            if self.find(&name).is_none() {
                self.add(&Entry { name, user, port, slots: Some(slots), most });
            }
        }
    }

    /// A host that is named again gets the slots of both entries.
    fn add(&mut self, entry: &Entry) -> usize {
        let Entry { name, user, port, slots, most } = entry.clone();
        let is_this_machine = self.means_this_machine(&name);
        let known = self.places.get(&name.to_ascii_lowercase()).copied().or(self.local.filter(|_| is_this_machine));
        if let Some(place) = known {
            let host = &mut self.all[place];
            let more = slots.unwrap_or(1);
            host.most =
                host.most.or(most).map(|_| host.most.unwrap_or(host.slots).saturating_add(most.unwrap_or(more)));
            host.slots = host.slots.saturating_add(more);
            (host.user, host.port) = (host.user.take().or(user), host.port.or(port));
            return place;
        }
        let place = self.all.len();
        self.places.insert(name.to_ascii_lowercase(), place);
        self.local = self.local.or(is_this_machine.then_some(place));
        let is_local = is_this_machine || self.are_pretended;
        self.all.push(Host { name, is_local, slots: slots.unwrap_or(1), most, user, port });
        place
    }
}

/// Gives each host one share, in the order of their first mentions.
fn merged(mentions: impl IntoIterator<Item = Share>) -> Vec<Share> {
    let (mut shares, mut positions) = (Vec::<Share>::new(), HashMap::new());
    for (place, slots) in mentions {
        let position = *positions.entry(place).or_insert(shares.len());
        shares.extend((position == shares.len()).then_some((place, 0)));
        shares[position].1 = shares[position].1.saturating_add(slots);
    }
    shares
}
