//! Children and their descendants.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{fs, io};

use super::{Pid, Status};
use crate::call::checked;

pub enum Reaped {
    Child(Pid, ExitStatus),
    AllRunning,
    NoChildren,
}

/// Collects one child that has ended, without waiting.
pub fn reap() -> Reaped {
    let mut status = 0;
    // SAFETY: the call only writes to `status`.
    match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
        0 => Reaped::AllRunning,
        ..0 => Reaped::NoChildren,
        pid => Reaped::Child(pid, ExitStatus::from_raw(status)),
    }
}

/// Makes a descendant whose parent ends our child, so that none can leave the tree.
pub fn adopt_orphans() -> io::Result<()> {
    // SAFETY: the call takes no pointers.
    checked(unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong, 0, 0, 0) }).map(drop)
}

/// This process's descendants, parents first. It reads all of `/proc`, so it is not for a hot path.
pub fn descendants() -> Vec<Pid> {
    descendants_but(&[])
}

/// The same without the `spared` ones and their descendants.
pub fn descendants_but(spared: &[Pid]) -> Vec<Pid> {
    // The `/proc` of another pid namespace would name strangers.
    if !fs::read_link("/proc/self").is_ok_and(|link| link.as_os_str() == super::id().to_string().as_str()) {
        return Vec::new();
    }
    let mut children = HashMap::<Pid, Vec<Pid>>::new();
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    for pid in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        if let Some(Status { parent, .. }) = Status::of(pid).filter(|_| !spared.contains(&pid)) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut found = children.remove(&super::id()).unwrap_or_default();
    let mut visited = 0;
    while let Some(pid) = found.get(visited) {
        found.extend(children.remove(pid).unwrap_or_default());
        visited += 1;
    }
    found
}
