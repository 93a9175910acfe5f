//! What `/proc` says about a process.

use std::fs;

use super::Pid;

#[derive(Clone, Copy, Debug)]
pub struct Status {
    /// Of its first thread, as `ps` shows it: `R` runs, `S` sleeps, `T` is stopped, `Z` has ended.
    pub state: char,
    pub parent: Pid,
    pub threads: usize,
}

impl Status {
    pub fn of(pid: Pid) -> Option<Self> {
        Self::read(&format!("/proc/{pid}/stat"))
    }

    pub fn own() -> Option<Self> {
        Self::read("/proc/self/stat")
    }

    fn read(path: &str) -> Option<Self> {
        let stat = fs::read(path).ok()?;
        // The command's name comes first, in parentheses, and may hold any byte.
        let mut fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.split_whitespace();
        let (state, parent) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Self { state, parent, threads: fields.nth(15)?.parse().ok()? })
    }
}
