//! What users read, and which status they get, when `tests/programs/shmem_endings.c` ends, errs or waits.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use libtest_mimic::Trial;
use regex_lite::Regex;
use serde_json::json;

use crate::needs::trial;
use crate::{Result, ensure, job, paths, profile};

/// The program's argument, the job's status, and a pattern for its output followed by its errors.
type Ending = (&'static str, i32, &'static str);

const ERRORS: &[Ending] = &[
    ("before-init", 1, r"shmem_long_p failed.*\n.*shmem_init"),
    ("after-finalize", 1, r"PE 1 .*shmem_long_p failed.*\n.*shmem_finalize"),
    ("stack", 1, r"PE 1 .*shmem_long_put failed.*\n.*0x7[0-9a-f]+.*symmetric"),
    ("overrun", 1, r"PE 1 .*shmem_getmem failed.*\n.*1099511627776"),
    ("high-pe", 1, r"PE 1 .*shmem_long_atomic_inc failed.*\n.*PE.* 3\b"),
    ("negative-pe", 1, r"PE 1 .*shmem_long_g failed.*\n.*PE.* -1\b"),
    ("misaligned", 1, r"PE 1 .*shmem_long_atomic_add failed.*\n.*align"),
    ("comparison", 1, r"PE 1 .*shmem_long_test failed.*\n.*99"),
    ("free", 1, r"PE 1 .*shmem_free failed.*\n.*0x[0-9a-f]+"),
    ("context", 1, r"PE 1 .*shmem_ctx_long_p failed.*\n.*SHMEM_CTX_INVALID"),
];

const EXITS: &[Ending] = &[
    ("atexit-alone", 0, r"^got 0\n$"),
    ("return", 0, r"^got 0\n$"),
    ("global-exit", 7, r"^flushed"),
    ("exit", 3, r"rank 1 .*exited with status 3 without calling shmem_finalize"),
    ("quick-exit", 1, r"rank 1 .*exited with status 0 without calling shmem_finalize"),
    ("crash", 139, r"rank 1 .*SIGSEGV(?s:.*)main \(shmem_endings\.c:\d+\)"),
];

const DEADLOCKS: &[Ending] = &[
    ("wait", 1, r"deadlock(?s:.*)rank 1 +shmem_long_wait_until on .* at main \(shmem_endings\.c:\d+\)"),
    ("wait", 1, r"ranks 0, ?2 +shmem_barrier_all.* at main \(shmem_endings\.c:\d+\)"),
    ("lock", 1, r"deadlock(?s:.*) shmem_set_lock on .* at main \(shmem_endings\.c:\d+\)"),
];

pub fn trials() -> Vec<Trial> {
    let with = |name: &str, test: fn(&Path, &str) -> Result| {
        trial(format!("shmem::{name}"), Vec::new(), move |folder| {
            let source = paths::source("tests/programs/shmem_endings.c");
            job::output(paths::tool("oshcc")?.arg("-g").arg(source).args(["-o", "program"]), folder)?;
            ["1", "3"].into_iter().try_for_each(|nodes| test(folder, nodes))
        })
    };
    vec![
        with("errors_name_the_pe_the_call_and_the_value", |folder, nodes| expect(ERRORS, folder, nodes)),
        with("each_way_to_exit_ends_the_job", |folder, nodes| expect(EXITS, folder, nodes)),
        with("deadlocks_name_each_call_and_line", |folder, nodes| expect(DEADLOCKS, folder, nodes)),
        with("variables_are_heeded", variables_are_heeded),
        with("inspect_shows_the_calls", inspect_shows_the_calls),
        with("profile_counts_are_exact", profile_counts_are_exact),
    ]
}

fn expect(endings: &[Ending], folder: &Path, nodes: &str) -> Result {
    let mut complaints = String::new();
    for &(mode, status, pattern) in endings {
        let mut oshrun = paths::tool("oshrun")?;
        oshrun.args(["--mca", "pretend_nodes", nodes, "-n", "3", "./program", mode]);
        let ended = job::run(&mut oshrun, folder, Duration::from_secs(60), None)?;
        let said = [&*ended.stdout, &ended.stderr].concat();
        if ended.status.code() != Some(status) || !Regex::new(pattern)?.is_match(&said) {
            complaints += &format!("{mode} on {nodes} nodes: wanted the status {status} and {pattern}: {ended}\n");
        }
    }
    ensure(complaints.is_empty(), complaints)
}

fn variables_are_heeded(folder: &Path, nodes: &str) -> Result {
    for (settings, status, pattern) in [
        ("SHMEM_SYMMETRIC_SIZE=lots", 1, r#"shmem_init failed\n.*SHMEM_SYMMETRIC_SIZE is "lots""#),
        ("SMA_SYMMETRIC_SIZE=2M SHMEM_INFO=1", 0, r"^Tutti .*OpenSHMEM 1\.5\n.*2097152 bytes"),
    ] {
        let mut oshrun = paths::tool("oshrun")?;
        oshrun.envs(settings.split(' ').filter_map(|setting| setting.split_once('=')));
        oshrun.args(["--mca", "pretend_nodes", nodes, "-n", "3", "./program", "nothing"]);
        let ended = job::run(&mut oshrun, folder, Duration::from_secs(60), None)?;
        ensure(ended.status.code() == Some(status) && Regex::new(pattern)?.is_match(&ended.stderr), ended)?;
    }
    Ok(())
}

fn inspect_shows_the_calls(folder: &Path, nodes: &str) -> Result {
    let script = r#"
        PATH=$PREFIX/bin:$PATH
        oshrun -n 3 ./program sleep &
        until tutti inspect $! > seen && grep -q "rank 1 *waiting outside OpenSHMEM" seen &&
            grep -q "shmem_barrier_all.* at main" seen; do sleep 0.1; done
        kill $!; wait
    "#;
    let mut shell = Command::new("sh");
    shell.env("PREFIX", paths::prefix()?).env("TUTTI_PRETEND_NODES", nodes).args(["-c", script]);
    let ended = job::run(&mut shell, folder, Duration::from_secs(60), None)?;
    ensure(ended.status.success(), ended)
}

fn profile_counts_are_exact(folder: &Path, nodes: &str) -> Result {
    let run = profile::Run::new(folder, &["--mca", "pretend_nodes", nodes, "-n", "3", "./program", "traffic"], 0)?;
    for pe in 0..3 {
        let record = &run.page["ranks"][pe];
        assert_eq!((run.count(pe, "shmem_long_put"), &record["isCutShort"]), (5, &json!(false)));
        for call in ["init", "malloc", "getmem", "long_atomic_fetch_add", "quiet", "barrier_all", "finalize"] {
            assert_eq!(run.count(pe, &format!("shmem_{call}")), 1, "{call}");
        }
        assert_eq!(record["peers"][2], json!([[(pe + 1) % 3, 7, 5 * 800 + 64 + 8]]));
    }
    assert_eq!(run.events("shmem_long_put").count(), 15);
    Ok(())
}
