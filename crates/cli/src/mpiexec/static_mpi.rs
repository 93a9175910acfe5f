//! Finds an MPI that is linked into a program, where the loader cannot replace it. Left alone, each rank would be a job.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;

use memchr::memmem;

use crate::fault::Fault;

pub const PMI_VARIABLE: &str = "PMI_FD";
const CHUNK_BYTES: u64 = 256 << 10;

/// MPICH and its kin greet their launcher on the descriptor in `PMI_FD`. Tutti never does.
pub struct Tripwire {
    pub watched: UnixStream,
    inherited: UnixStream,
}

impl Tripwire {
    pub fn new() -> io::Result<Self> {
        UnixStream::pair().map(|(watched, inherited)| Self { watched, inherited })
    }

    pub fn ranks_end(&self) -> BorrowedFd<'_> {
        self.inherited.as_fd()
    }

    pub fn variable(&self) -> CString {
        CString::new(format!("{PMI_VARIABLE}={}", self.inherited.as_raw_fd())).expect("a number holds no NUL")
    }

    pub fn fault() -> Fault {
        fault("a program of this job", "MPICH or one of its kin")
    }
}

/// Open MPI greets no launcher but its own, so it is known by a text that even a stripped executable keeps.
pub fn refuse_static_open_mpi(program: &Path) -> Result<(), Fault> {
    // In pieces, or this command would hold the text too.
    let mark = ["help", "mpi", "runtime.txt\0"].join(std::hint::black_box("-"));
    // A program need not be readable.
    match File::open(program).and_then(|file| is_static_with(file, mark.as_bytes())) {
        Ok(true) => Err(fault(&format!("{program:?}"), "Open MPI")),
        _ => Ok(()),
    }
}

fn is_static_with(mut file: impl Read, mark: &[u8]) -> io::Result<bool> {
    let mut window = Vec::new();
    let mut read_on = |window: &mut Vec<u8>| file.by_ref().take(CHUNK_BYTES).read_to_end(window);
    read_on(&mut window)?;
    // The names of the libraries that it needs come early, and spare us the rest of a large file.
    if !window.starts_with(b"\x7fELF")
        || [&b"\0libmpi.so."[..], b"\0libmpi_abi.so.", b"\0libmpich.so."]
            .iter()
            .any(|name| memmem::find(&window, name).is_some())
    {
        return Ok(false);
    }
    while memmem::find(&window, mark).is_none() {
        window.drain(..window.len().saturating_sub(mark.len()));
        if read_on(&mut window)? == 0 {
            return Ok(false);
        }
    }
    Ok(true)
}

fn fault(program: &str, mpi: &str) -> Fault {
    Fault::failure(format!(
        "{program} carries its own MPI: {mpi} is linked into it\n  \
         Each rank would run alone. Rebuild it with Tutti's mpicc, or start it with the launcher of its own MPI."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_found_across_chunks_and_only_in_executables() {
        for offset in CHUNK_BYTES as usize - 12..CHUNK_BYTES as usize {
            let file = [b"\x7fELF", &vec![0; offset][..], b"mark"].concat();
            assert!(is_static_with(&file[..], b"mark").unwrap());
            assert!(!is_static_with(&file[..], b"mask").unwrap());
            assert!(!is_static_with(&file[1..], b"mark").unwrap());
        }
    }
}
