//! A program that is loaded once, and from which `libtutti-preload.so` forks its ranks as our children.
//!
//! They share the loader's work and the pages that it wrote. `crates/preload/src/nursery.rs` is the other end.

use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tutti_sys::process::{self, Pid, Spawn, SpawnError};
use tutti_sys::socket::{Connection, Poller, is_readable};

use crate::mpiexec::plan::rank_environment;

/// Loading takes this long only if the loader has ignored our library.
const LOADING_PATIENCE: Duration = Duration::from_secs(20);
/// Each makes the loader run or print something before we could fork.
const LOADER_VARIABLES: [&[u8]; 4] = [b"LD_DEBUG=", b"LD_PROFILE=", b"LD_TRACE_LOADED_OBJECTS=", b"LD_SHOW_AUXV="];

/// The process ends when this is dropped.
pub struct Nursery(Connection);

impl Nursery {
    /// `rank` is how a rank would be started, but for its streams and own variables. `None` means that each must be
    /// started so, which also shows the user why a program does not load.
    pub fn open(rank: &Spawn<'_>) -> Option<Self> {
        let program = Path::new(OsStr::from_bytes(rank.program.to_bytes()));
        let directory = Path::new(OsStr::from_bytes(rank.directory.map_or(b"", CStr::to_bytes)));
        if rank.environment.iter().any(|variable| involves_loader(variable.to_bytes()))
            || !takes_preloads(&directory.join(program))
        {
            return None;
        }
        // A rank's values are written over these.
        let widest = rank_environment(u32::MAX, u32::MAX, u32::MAX);
        let added = widest.iter().map(CString::as_c_str).chain([c"TUTTI_NURSERY=1"]);
        let environment: Vec<_> = rank.environment.iter().copied().chain(added).collect();
        let ((near, far), nowhere) = (Connection::pair().ok()?, File::create("/dev/null").ok()?);
        let poller = Poller::new().and_then(|poller| poller.add(&near, 0).map(|()| poller)).ok()?;
        let stdio = [None, Some(far.as_fd()), Some(nowhere.as_fd())];
        let pid = Spawn { environment: &environment, stdio, ..*rank }.start().ok()?;
        drop(far);
        let (nursery, deadline) = (Self(near), Instant::now() + LOADING_PATIENCE);
        while poller.wait(Some(deadline)).count() == 0 && Instant::now() < deadline {}
        if is_readable(&nursery.0) && nursery.answer().is_ok_and(|greeting| greeting == 0) {
            return Some(nursery);
        }
        process::send_signal(pid, libc::SIGKILL);
        None
    }

    /// `streams` are output, errors and, unless the rank shares ours, input.
    pub fn fork(&self, own_variables: &[CString], streams: &[BorrowedFd<'_>]) -> Result<Pid, SpawnError> {
        let request: Vec<u8> =
            own_variables.iter().flat_map(|variable| variable.to_bytes_with_nul()).copied().collect();
        let answer = self.0.send(&request, streams).and_then(|()| self.answer());
        let pid = answer.and_then(|pid| if pid > 0 { Ok(pid) } else { Err(io::Error::from_raw_os_error(-pid)) });
        pid.map_err(|cause| SpawnError { step: "create a process for", cause })
    }

    fn answer(&self) -> io::Result<i32> {
        let bytes = self.0.receive()?.and_then(|(bytes, _)| bytes.try_into().ok());
        bytes.map(i32::from_ne_bytes).ok_or_else(|| io::Error::other("the process that forks the ranks has ended"))
    }
}

/// Another's auditor runs while the program is loaded.
fn involves_loader(variable: &[u8]) -> bool {
    let is_foreign = |auditors: &[u8]| auditors.contains(&b':') || !auditors.ends_with(b"/libtutti-audit.so");
    LOADER_VARIABLES.iter().any(|name| variable.starts_with(name))
        || variable.strip_prefix(b"LD_AUDIT=").is_some_and(is_foreign)
}

/// Whether it has our own loader, and no privileges, for which the loader would ignore `LD_PRELOAD`.
fn takes_preloads(program: &Path) -> bool {
    let is_plain = program.metadata().is_ok_and(|file| file.mode() & (libc::S_ISUID | libc::S_ISGID) == 0);
    is_plain
        && !process::has_capabilities(program)
        && loader(program).is_some_and(|theirs| loader(Path::new("/proc/self/exe")) == Some(theirs))
}

/// From the program headers of a little-endian 64-bit ELF file.
fn loader(program: &Path) -> Option<PathBuf> {
    let file = File::open(program).ok()?;
    let field = |offset: u64, width: usize| {
        let mut bytes = [0; 8];
        file.read_exact_at(&mut bytes[..width], offset).ok().map(|()| u64::from_le_bytes(bytes))
    };
    field(0, 6).filter(|&magic| magic == u64::from_le_bytes(*b"\x7fELF\x02\x01\0\0"))?;
    let (first, size, count) = (field(32, 8)?, field(54, 2)?, field(56, 2)?);
    let mut headers = (0..count).map_while(|index| first.checked_add(index * size));
    let header = headers.find(|&header| field(header, 4) == Some(libc::PT_INTERP.into()))?;
    let mut path = vec![0; field(header + 32, 8)?.min(libc::PATH_MAX as u64) as usize];
    file.read_exact_at(&mut path, field(header + 8, 8)?).ok()?;
    Path::new(OsStr::from_bytes(CStr::from_bytes_until_nul(&path).ok()?.to_bytes())).canonicalize().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn only_plain_programs_with_our_loader_are_forked() {
        let folder = tempfile::tempdir().unwrap();
        let (program, shell) = (folder.path().join("program"), fs::read("/bin/sh").unwrap());
        for (contents, mode, expected) in [
            (&shell[..], 0o755, true),
            (&shell[..], 0o4755, false),
            (&shell[..80], 0o755, false),
            (b"#!/bin/sh\n", 0o755, false),
        ] {
            fs::write(&program, contents).unwrap();
            fs::set_permissions(&program, PermissionsExt::from_mode(mode)).unwrap();
            assert_eq!(takes_preloads(&program), expected, "{} bytes, mode {mode:o}", contents.len());
        }
    }
}
