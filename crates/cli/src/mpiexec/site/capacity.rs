//! Refuses a simulation that this machine cannot hold, before it has started a rank. Open files are the plan's concern.

use std::fs;
use std::path::Path;

use tutti_sys::{cgroup, process};

use crate::fault::{Fault, Result};

/// The least that a rank takes: its private pages, and the kernel's page tables, stack, pipes and sockets.
const BYTES_PER_RANK: u64 = 256 << 10;
/// For `mpiexec`'s own threads, and the process that forks the ranks.
const SPARE_PROCESSES: u64 = 8;

/// How much one limit leaves, and what the user can do.
struct Room {
    left: u64,
    advice: String,
}

pub fn check(ranks: u64) -> Result<()> {
    check_under(Path::new("/"), ranks, process::user_process_limit())
}

fn check_under(root: &Path, ranks: u64, user_limit: Option<u64>) -> Result<()> {
    let (processes, bytes) = (ranks + SPARE_PROCESSES, ranks * BYTES_PER_RANK);
    let tightest = |rooms: Vec<Room>, need| rooms.into_iter().filter(|it| it.left < need).min_by_key(|it| it.left);
    let shortage = if let Some(Room { left, advice }) = tightest(process_rooms(root, user_limit), processes) {
        format!("{processes} processes, but there is room for {left}; {advice}")
    } else if let Some(Room { left, advice }) = tightest(memory_rooms(root), bytes) {
        format!(
            "at least {} MiB of memory, but there is room for {} MiB; {advice}",
            bytes.div_ceil(1 << 20),
            left >> 20
        )
    } else {
        return Ok(());
    };
    Err(Fault::usage(format!("{ranks} simulated ranks need {shortage}")))
}

fn process_rooms(root: &Path, user_limit: Option<u64>) -> Vec<Room> {
    let load = fs::read_to_string(root.join("proc/loadavg")).unwrap_or_default();
    let running = load.split(['/', ' ']).nth(4).and_then(|count| count.parse().ok()).unwrap_or(0);
    let of_kernel = ["pid_max", "threads-max"].into_iter().filter_map(|name| {
        let limit = number(&root.join("proc/sys/kernel").join(name))?;
        // Other namespaces' processes count in the load, but have ids of their own.
        let left = if name == "pid_max" { limit } else { limit.saturating_sub(running) };
        Some(Room { left, advice: format!("raise kernel.{name} (sysctl) from {limit}") })
    });
    let of_groups = cgroup::folders(root, "pids").into_iter().filter_map(|group| {
        let (file, used) = (group.join("pids.max"), number(&group.join("pids.current")).unwrap_or(0));
        number(&file).map(|limit| Room::of_file(&file, limit, used))
    });
    let of_user = user_limit.map(|left| Room { left, advice: "raise the limit on processes (ulimit -u)".into() });
    of_kernel.chain(of_groups).chain(of_user).collect()
}

fn memory_rooms(root: &Path) -> Vec<Room> {
    let facts = root.join("proc/meminfo");
    let swap = entry(&facts, "SwapFree:").unwrap_or(0) << 10;
    let of_machine = entry(&facts, "MemAvailable:")
        .map(|free| Room { left: (free << 10) + swap, advice: "free some memory, or simulate fewer ranks".into() });
    let of_groups = cgroup::memory_limits(root).into_iter().map(|limit| {
        // Cached files give way, so only anonymous memory counts as used. The versions of cgroups name it differently.
        let used = ["anon", "total_rss"].iter().find_map(|name| entry(&limit.file.with_file_name("memory.stat"), name));
        Room::of_file(&limit.file, limit.amount, used.unwrap_or(0))
    });
    of_groups.chain(of_machine).collect()
}

impl Room {
    fn of_file(file: &Path, limit: u64, used: u64) -> Self {
        Self { left: limit.saturating_sub(used), advice: format!("raise {} from {limit}", file.display()) }
    }
}

/// `None` also for "max".
fn number(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

fn entry(file: &Path, name: &str) -> Option<u64> {
    fs::read_to_string(file).ok()?.split_whitespace().skip_while(|&word| word != name).nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(files: &[(&str, &str)], ranks: u64, user_limit: Option<u64>) -> String {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
        }
        let message = check_under(root.path(), ranks, user_limit).err().map(|fault| fault.message);
        message.unwrap_or_default().replace(root.path().to_str().unwrap(), "")
    }

    #[test]
    fn the_tightest_limit_on_processes_is_named() {
        let files = [
            ("proc/loadavg", "0.1 0.2 0.3 2/500 77\n"),
            ("proc/sys/kernel/threads-max", "2500\n"),
            ("proc/self/cgroup", "0::/user/job\n"),
            ("sys/fs/cgroup/user/job/pids.max", "max\n"),
            ("sys/fs/cgroup/user/pids.max", "1100\n"),
            ("sys/fs/cgroup/user/pids.current", "100\n"),
        ];
        assert_eq!(refusal(&files, 992, None), "");
        assert_eq!(
            refusal(&files, 4096, None),
            "4096 simulated ranks need 4104 processes, but there is room for 1000; \
             raise /sys/fs/cgroup/user/pids.max from 1100"
        );
        assert!(refusal(&files[..2], 4096, None).ends_with("for 2000; raise kernel.threads-max (sysctl) from 2500"));
        assert!(refusal(&files, 992, Some(64)).ends_with("for 64; raise the limit on processes (ulimit -u)"));
    }

    #[test]
    fn memory_is_limited_by_the_machine_and_by_either_kind_of_group() {
        let machine = ("proc/meminfo", "MemTotal: 9999999 kB\nMemAvailable: 409600 kB\nSwapFree: 102400 kB\n");
        assert_eq!(refusal(&[machine], 2000, None), "");
        assert!(refusal(&[machine], 4096, None).contains("at least 1024 MiB of memory, but there is room for 500 MiB"));
        for (membership, folder, limit, used) in
            [("0::/a", "a", "memory.max", "anon"), ("4:memory:/a", "memory/a", "memory.limit_in_bytes", "total_rss")]
        {
            let [limit, facts] = [limit, "memory.stat"].map(|name| format!("sys/fs/cgroup/{folder}/{name}"));
            let used = format!("file 99999999\n{used} 4194304\n");
            let files = [machine, ("proc/self/cgroup", membership), (&limit, "104857600\n"), (&facts, &used)];
            assert!(refusal(&files, 1024, None).ends_with(&format!("for 96 MiB; raise /{limit} from 104857600")));
        }
    }
}
