//! What this machine offers.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tutti_core::environment::LIBRARY_VERSION;
use tutti_sys::cgroup::{self, Limit};
use tutti_sys::topology::{Part, Topology, format_cpu_list};
use tutti_transport::ucx::has_rdma_hardware;

use super::binary::ABIS;
use super::child;
use super::findings::Row;
use super::probe::{Answer, Probe};
use crate::report::{bytes, count};
use crate::{program, substitution};

/// The answers on which a job's path depends.
pub struct Offers {
    pub copy: Answer,
    pub ucx: Answer,
    pub ucc: Answer,
}

pub fn rows(offers: &Offers, limit: Duration) -> Vec<Row> {
    let root = Path::new("/");
    let memory_limit = cgroup::memory_limits(root).into_iter().min_by_key(|limit| limit.amount);
    let copy = offers.copy.as_ref().map_or_else(
        |cause| {
            format!("refused: {cause}\nIn a container, allow process_vm_readv; elsewhere see kernel.yama.ptrace_scope")
        },
        |_| "allowed".into(),
    );
    let mut rows = vec![
        Row::fact("Processor", tutti_sys::machine::description()),
        Row::fact("Cores", cores()),
        cgroup_limit("CPU limit", cgroup::cpu_limit(root), |millicpus| format!("{} CPUs", millicpus as f64 / 1e3)),
        cgroup_limit("Memory limit", memory_limit, bytes),
        Row::fact("Cross-process copy", copy),
        Row::fact("RDMA", if has_rdma_hardware() { "a port is up" } else { "no port is up" }),
        optional("UCX", &offers.ucx),
        optional("UCC", &offers.ucc),
        optional("PMIx", &Probe::Pmix.ask(limit)),
        optional("Slurm", &slurm(limit)),
    ];
    if substitution::is_installed() {
        rows.extend(ABIS.map(|abi| Row::judged(abi.title, own_library(abi.soname, limit))));
    }
    rows
}

fn cores() -> String {
    let topology = Topology::allowed();
    let [cores, packages, numa] = [(Part::Core, "core"), (Part::Package, "package"), (Part::Numa, "NUMA node")]
        .map(|(part, noun)| count(topology.parts(part).len(), noun));
    format!("{cores} may be used (CPUs {}), in {packages} and {numa}", format_cpu_list(topology.cpus()))
}

fn cgroup_limit(label: &'static str, limit: Option<Limit>, show: fn(u64) -> String) -> Row {
    let describe = |limit: Limit| format!("{}, in {}", show(limit.amount), limit.file.display());
    Row::fact(label, limit.map_or("none in a cgroup".into(), describe))
}

fn optional(label: &'static str, answer: &Answer) -> Row {
    Row::fact(label, answer.clone().unwrap_or_else(|cause| format!("unavailable: {cause}")))
}

fn slurm(limit: Duration) -> Answer {
    let srun = program::find_here("srun".as_ref())
        .map_err(|_| "srun is not in PATH.\nIf the cluster has Slurm, install its client (Debian: slurm-client)")?;
    let ask = |flag: &str| {
        let ended = child::run(Command::new(&srun).arg(flag), limit).map_err(|fate| format!("srun {flag} {fate}"))?;
        // Older versions list on standard error.
        let text = String::from_utf8_lossy(&ended.output).into_owned() + &ended.errors;
        if ended.is_success { Ok(text) } else { Err(format!("srun {flag} failed\n{text}")) }
    };
    let (version, listing) = (ask("--version")?, ask("--mpi=list")?);
    let is_listed = |plugin: &&str| listing.split_whitespace().any(|word| word == *plugin);
    let plugins: Vec<_> = ["pmix", "pmi2"].into_iter().filter(is_listed).map(|name| format!("--mpi={name}")).collect();
    let start = match plugins.is_empty() {
        true => "it has neither pmix nor pmi2, so start jobs with mpiexec".into(),
        false => format!("srun starts jobs with {}", plugins.join(" or ")),
    };
    Ok(format!("{}; {start}", version.lines().next().unwrap_or_default()))
}

fn own_library(soname: &str, limit: Duration) -> Answer {
    let Ok(file) = substitution::installed(soname) else { return Ok("not installed".into()) };
    match Probe::Library(soname.into()).ask(limit) {
        Ok(version) if version == LIBRARY_VERSION => Ok(file.display().to_string()),
        Ok(version) => Err(format!("{file:?} is {version:?}, and not {LIBRARY_VERSION:?}. Install Tutti again")),
        Err(cause) => Err(format!("{file:?} cannot be loaded: {cause}\nInstall Tutti again")),
    }
}
