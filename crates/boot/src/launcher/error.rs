//! Why a process cannot join its job.

use std::io;

use crate::protocol::{RANK_VARIABLE, SOCKET_VARIABLE};

#[derive(Debug, thiserror::Error)]
pub enum BootError {
    #[error("cannot reach the mpiexec that {SOCKET_VARIABLE} names: {0}")]
    Unreachable(io::Error),
    #[error("mpiexec refused this process: {0}")]
    Refused(String),
    #[error("{RANK_VARIABLE} is {0:?}, which is not a rank")]
    BadRank(String),
    #[error("cannot talk to the launcher by PMI: {0}")]
    Pmi(io::Error),
    #[error("cannot talk to the launcher by PMIx: {0}")]
    Pmix(io::Error),
    #[error(
        "this process is one of {size} ranks ({variable}), but has no PMI or PMIx connection to its launcher.\n\
         Start it with srun --mpi=pmix, srun --mpi=pmi2 or mpiexec, and let no script close the descriptor in PMI_FD"
    )]
    Stranded { variable: &'static str, size: u32 },
    #[error("cannot set up shared memory: {0}")]
    Memory(io::Error),
}
