//! The processes between a rank and its launcher. A rank may have been started through `env`, a shell or a debugger.

use std::os::unix::ffi::OsStrExt;
use std::{env, fs, iter};

use tutti_sys::process::{Pid, Status};

/// A launcher sets some of these for each rank.
const MARKS: [&str; 6] = ["PMI_FD", "PMI_RANK", "PMI_PORT", "PMI_ID", "PMIX_NAMESPACE", "PMIX_RANK"];

/// Parent first, and the launcher's daemon last: the first ancestor that was not started with this rank's variables.
pub(super) fn up_to_launcher() -> impl Iterator<Item = Pid> {
    let setting = |name: &str| Some([name.as_bytes(), b"=", env::var_os(name)?.as_bytes()].concat());
    let marks: Vec<_> = MARKS.into_iter().filter_map(setting).collect();
    let is_marked = move |pid: Pid| {
        let all = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        marks.iter().all(|mark| all.split(|&byte| byte == 0).any(|setting| setting == mark))
    };
    let parent = |status: Option<Status>| status.map(|status| status.parent).filter(|&pid| pid > 1);
    iter::successors(parent(Status::own()), move |&pid| if is_marked(pid) { parent(Status::of(pid)) } else { None })
}

pub(super) fn launcher() -> Option<Pid> {
    up_to_launcher().last()
}
