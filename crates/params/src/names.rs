//! Finding a parameter by any of its names, and telling a slip from a name that belongs to Open MPI.

use crate::{Alias, DECLARATIONS, Declaration};

/// The first word of each of Open MPI's parameters: its projects and frameworks.
const OPEN_MPI_PREFIXES: &str = "accelerator allocator atomic backtrace bml btl coll common compress crcp crs dl dpm dss \
    errmgr ess event fbtl fcoll filem fs gds grpcomm hook hwloc if installdirs io iof mca memchecker memcpy memheap \
    memory mpi mpool mtl notifier odls ompi oob op opal orte osc oshmem part patcher plm pmix pml prte pstat psec ptl \
    ras rcache reachable regx rmaps rml routed rtc schizo scoll sharedfp shmem smsc spml sshmem state threads timer \
    topo vprotocol";

/// The parameter with this name or Open MPI name, in any letter case.
pub fn find(name: &str) -> Option<&'static Declaration> {
    look_up(name).map(|(index, _)| &DECLARATIONS[index])
}

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_ascii_lowercase();
    let slips = if word.len() < 6 { 1 } else { 2 };
    let near = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(word.len()) <= slips);
    let distances = near.map(|candidate| (strsim::osa_distance(&word, candidate), candidate));
    distances.filter(|&(distance, _)| distance <= slips).min().map(|(_, candidate)| candidate)
}

/// The parameter's position in `DECLARATIONS`, and the alias if the name is one.
pub(crate) fn look_up(name: &str) -> Option<(usize, Option<&'static Alias>)> {
    DECLARATIONS.iter().enumerate().find_map(|(index, declared)| {
        let alias = declared.open_mpi.iter().find(|alias| alias.name.eq_ignore_ascii_case(name));
        (alias.is_some() || declared.name.eq_ignore_ascii_case(name)).then_some((index, alias))
    })
}

pub(crate) fn suggest(name: &str) -> Option<&'static str> {
    let own = || DECLARATIONS.iter().map(|declared| declared.name);
    let aliases = DECLARATIONS.iter().flat_map(|declared| declared.open_mpi).map(|alias| alias.name);
    closest(name, own().chain(aliases.filter(|alias| alias.contains('_')))).or_else(|| {
        // Several words of a longer name, as "eager_limit" is of "shm_eager_limit".
        let name = name.to_ascii_lowercase();
        own().find(|own| name.contains('_') && (own.ends_with(&name) || own.starts_with(&name)))
    })
}

pub(crate) fn may_be_open_mpis(name: &str) -> bool {
    let first_word = name.split('_').next().unwrap_or_default();
    OPEN_MPI_PREFIXES.split(' ').any(|prefix| prefix.eq_ignore_ascii_case(first_word))
}
