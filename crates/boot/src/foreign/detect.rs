//! Tells from the environment what has started this process.
//!
//! Variables outlive their meaning: a launcher may run inside another, and a rank's children inherit its own.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::RawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::{env, fs, io, mem};

use tutti_params::Params;
use tutti_sys::process::{self, Pid};
use tutti_sys::socket::{Connection, Listener};

use super::{Deadline, Greeting, Manager, ancestry, pmi, pmix};
use crate::launcher::{BootError, Protocol};

/// Slurm gives the steps of batch scripts and interactive shells numbers from here on.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

type Greeted = (Box<dyn Manager>, Greeting);

#[derive(Debug, PartialEq, Eq)]
enum Sign {
    PmiPort {
        address: String,
        id: u32,
    },
    PmiDescriptor {
        fd: RawFd,
        rank: u32,
        size: u32,
    },
    Pmix {
        namespace: String,
        rank: u32,
    },
    /// One of many ranks, with nobody to talk to.
    Stranded {
        variable: &'static str,
        size: u32,
    },
    Alone,
}

/// The rank that this process will turn out to be.
pub(crate) fn expected_rank() -> Option<u32> {
    match sign_of_this_process() {
        Sign::PmiPort { id: rank, .. } | Sign::PmiDescriptor { rank, .. } | Sign::Pmix { rank, .. } => Some(rank),
        Sign::Stranded { .. } | Sign::Alone => None,
    }
}

pub(crate) fn expected_protocol() -> Result<Option<Protocol>, BootError> {
    match sign_of_this_process() {
        Sign::PmiPort { .. } | Sign::PmiDescriptor { .. } => Ok(Some(Protocol::Pmi)),
        Sign::Pmix { .. } => Ok(Some(Protocol::Pmix)),
        Sign::Stranded { variable, size } => Err(BootError::Stranded { variable, size }),
        Sign::Alone => Ok(None),
    }
}

pub(super) fn greet() -> Result<Option<Greeted>, BootError> {
    let sign = sign_of_this_process();
    let has_descriptor = env::var_os("PMI_FD").is_some() && !matches!(sign, Sign::PmiDescriptor { .. });
    // A rank's child may have lost the descriptor by which it would be known.
    if sign == Sign::Alone || has_descriptor && ancestry::up_to_launcher().any(|pid| is_held(&name_of_process(pid))) {
        return Ok(None);
    }
    // Whoever opens MPI reports mistakes in the parameters.
    let params = Params::load().unwrap_or_default();
    let deadline = Deadline::new(&params);
    let greeted = match sign {
        Sign::PmiPort { address, id } => {
            as_rank((&address, id), || pmi::Client::dial(&address, id, deadline)).map_err(BootError::Pmi)?
        }
        Sign::PmiDescriptor { fd, rank, size } => {
            as_rank((socket_number(fd), rank), || pmi::Client::adopt(fd, rank, size, deadline))
                .map_err(BootError::Pmi)?
        }
        Sign::Pmix { namespace, rank } => {
            let identity = (namespace, rank, env::var_os("PMIX_SERVER_URI4"));
            as_rank(identity, || pmix::Client::connect(&params, deadline)).map_err(BootError::Pmix)?
        }
        Sign::Stranded { variable, size } => return Err(BootError::Stranded { variable, size }),
        Sign::Alone => None,
    };
    Ok(greeted)
}

fn sign_of_this_process() -> Sign {
    read_sign(|name| env::var(name).ok().filter(|value| !value.is_empty()), |fd| socket_number(fd).is_some())
}

/// The only rank of a job needs no launcher, and as a singleton it can run any number of programs in turn.
fn read_sign(text: impl Fn(&str) -> Option<String>, is_socket: impl Fn(RawFd) -> bool) -> Sign {
    let number = |name: &str| text(name).and_then(|value| value.parse::<u32>().ok());
    let is_step = number("SLURM_STEP_ID").is_some_and(|step| step < FIRST_SPECIAL_STEP);
    if let (Some(address), Some(id)) = (text("PMI_PORT"), number("PMI_ID")) {
        return Sign::PmiPort { address, id };
    }
    let descriptor = number("PMI_FD").map(u32::cast_signed).filter(|&fd| is_socket(fd));
    if let (Some(fd), Some(rank), Some(size)) = (descriptor, number("PMI_RANK"), number("PMI_SIZE")) {
        return if size == 1 { Sign::Alone } else { Sign::PmiDescriptor { fd, rank, size } };
    }
    if let (Some(namespace), Some(rank)) = (text("PMIX_NAMESPACE"), number("PMIX_RANK")) {
        let is_only_rank = match namespace.starts_with(pmix::SLURMS_PREFIX) {
            true => number("SLURM_STEP_NUM_TASKS") == Some(1) && text("SLURM_HET_SIZE").is_none(),
            false => number("OMPI_COMM_WORLD_SIZE") == Some(1),
        };
        return if is_only_rank && rank == 0 { Sign::Alone } else { Sign::Pmix { namespace, rank } };
    }
    // The innermost launcher's size counts.
    let variables = ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE"].into_iter().chain(is_step.then_some("SLURM_STEP_NUM_TASKS"));
    match variables.filter_map(|variable| Some((variable, number(variable)?))).next() {
        Some((variable, size @ 2..)) => Sign::Stranded { variable, size },
        _ => Sign::Alone,
    }
}

/// Greets the launcher, unless a living process is that rank already: then this one is a program that it has started.
fn as_rank<M: Manager + 'static>(
    identity: impl Hash,
    greet: impl FnOnce() -> io::Result<(M, Greeting)>,
) -> io::Result<Option<Greeted>> {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    let name = format!("tutti-rank-of-{:016x}", hasher.finish());
    // The names are held until the process ends. One that another user holds means nothing.
    match Listener::bind(&name) {
        Err(error) if error.kind() != io::ErrorKind::AddrInUse => return Err(error),
        Err(_) if is_held(&name) => return Ok(None),
        claim => mem::forget((claim.ok(), Listener::bind(&name_of_process(process::id())).ok())),
    }
    let (manager, greeting) = greet()?;
    if greeting.rank >= greeting.size {
        return Err(super::malformed(format_args!("rank {} of {}", greeting.rank, greeting.size)));
    }
    Ok(Some((Box::new(manager), greeting)))
}

fn name_of_process(pid: Pid) -> String {
    format!("tutti-rank-in-{pid}")
}

fn is_held(name: &str) -> bool {
    match Connection::connect_nonblocking(name) {
        Ok(connection) => connection.peer().is_ok_and(|holder| holder.is_same_user),
        // Nobody accepts, so the queue fills up.
        Err(error) => error.kind() == io::ErrorKind::WouldBlock,
    }
}

/// No other socket on this machine has the same.
fn socket_number(fd: RawFd) -> Option<u64> {
    let facts = fs::metadata(format!("/proc/self/fd/{fd}")).ok()?;
    facts.file_type().is_socket().then(|| facts.ino())
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEP: &str = "SLURM_NTASKS=4 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4";

    /// Only descriptor 7 is open.
    fn sign(variables: &str) -> Sign {
        let find = |name: &str| variables.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        read_sign(|name| find(name).map(String::from), |fd| fd == 7)
    }

    #[test]
    fn programs_in_scripts_and_only_ranks_are_alone() {
        for variables in [
            "",
            "SLURM_NTASKS=4 SLURM_PROCID=0",
            "SLURM_NTASKS=4 SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=4",
            "SLURM_NTASKS=4 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 PMIX_NAMESPACE=slurm.pmix.1.0 PMIX_RANK=0",
            &format!("{STEP} PMI_FD=7 PMI_RANK=0 PMI_SIZE=1"),
        ] {
            assert_eq!(sign(variables), Sign::Alone, "{variables}");
        }
    }

    #[test]
    fn one_of_many_ranks_is_never_alone() {
        assert_eq!(sign(STEP), Sign::Stranded { variable: "SLURM_STEP_NUM_TASKS", size: 4 });
        assert_eq!(sign("PMI_FD=8 PMI_RANK=0 PMI_SIZE=2"), Sign::Stranded { variable: "PMI_SIZE", size: 2 });
        assert_eq!(sign("OMPI_COMM_WORLD_SIZE=3"), Sign::Stranded { variable: "OMPI_COMM_WORLD_SIZE", size: 3 });
    }

    #[test]
    fn the_innermost_launcher_counts() {
        let pmix = "SLURM_STEP_NUM_TASKS=1 PMIX_NAMESPACE=prterun PMIX_RANK=0 PMI_RANK=1 PMI_SIZE=2";
        assert_eq!(sign(&format!("{pmix} PMI_FD=8")), Sign::Pmix { namespace: "prterun".into(), rank: 0 });
        assert_eq!(sign(&format!("{pmix} PMI_FD=7")), Sign::PmiDescriptor { fd: 7, rank: 1, size: 2 });
        assert_eq!(
            sign(&format!("{pmix} PMI_FD=7 PMI_PORT=a:1 PMI_ID=3")),
            Sign::PmiPort { address: "a:1".into(), id: 3 }
        );
    }
}
