//! `mpiexec --profile` and `--trace` report what `tests/programs/profiled.cpp` is known to do.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::daemons::{THROUGH_AGENT, write_agent};
use crate::job::{self, Ended};
use crate::needs::{Need, trial};
use crate::{Result, paths};

const NAME: &str = "</script><!--<img src=x> \"\\\t&amp; é\u{2028}";

pub fn trials() -> Vec<Trial> {
    let with = |name: &str, more: &[&str], test: fn(&Path) -> Result| {
        let needs = ["c++:g++"].iter().chain(more).map(|program| Need::program(program)).collect();
        trial(format!("profile::{name}"), needs, move |folder| {
            let source = paths::source("tests/programs/profiled.cpp");
            job::output(paths::tool("mpicxx")?.arg(source).args(["-pthread", "-o", "program"]), folder)?;
            test(folder)
        })
    };
    vec![
        with("counts_are_exact", &[], counts_are_exact),
        with("records_of_other_hosts_are_gathered_on_one_clock", &["unshare:util-linux"], records_are_gathered),
        with("long_jobs_are_merged", &[], long_jobs_are_merged),
        with("threads_sessions_and_callbacks", &[], threads_sessions_and_callbacks),
        with("failed_jobs_show_where_they_were", &[], failed_jobs_show_where_they_were),
        with("the_page_draws_names_as_text", &["chromium"], the_page_draws_names_as_text),
        trial("profile::bad_files_are_refused_at_once", vec![], bad_files_are_refused_at_once),
        trial("profile::files_are_replaced_whole", vec![], files_are_replaced_whole),
    ]
}

fn counts_are_exact(folder: &Path) -> Result {
    let flags = ["--mca", "coll_allreduce_algorithm", "ring", "-n", "3", "./program", "traffic", NAME];
    let run = Run::new(folder, &flags, 0)?;
    for rank in 0..3 {
        let record = &run.page["ranks"][rank];
        let counts =
            ["MPI_Init_thread", "MPI_Sendrecv", "MPI_Allreduce", "MPI_Finalize"].map(|call| run.count(rank, call));
        assert_eq!(counts, [1, 5, 2, 1]);
        assert_eq!(record["peers"][0], json!([[(rank + 1) % 3, 5, 1016 + (1 << 20)]]));
        assert_eq!(record["peers"][2], json!([[(rank + 2) % 3, 2, 16]]));
        assert_eq!(record["sizes"][0], json!([[0, 1, 0], [4, 2, 16], [11, 1, 1000], [21, 1, 1 << 20]]));
        assert!(!rows(&record["peers"][1]).is_empty());
        assert!(rows(&record["algorithms"]).contains(&json!(["allreduce", "ring", 2, [4, 400], [3, 3]])));
        assert!(rows(&record["subjects"]).iter().any(|subject| subject[1] == NAME));
        assert_eq!((&record["isCutShort"], &record["grain"]), (&json!(false), &json!(0)));
    }
    assert_eq!(run.events("MPI_Sendrecv").filter(|event| event["args"]["communicator"] == NAME).count(), 15);
    assert_eq!(run.trace["otherData"]["version"], 1);
    Ok(())
}

/// Where the kernel allows it, the clock of the other hosts is a day ahead.
fn records_are_gathered(folder: &Path) -> Result {
    let shift = "unshare --time --monotonic 86400 --fork";
    let may_shift = job::output(Command::new("sh").args(["-c", &format!("{shift} true")]), folder).is_ok();
    write_agent(folder, if may_shift { shift } else { "" })?;
    let flags = [&["--host", "localhost,a,b"][..], &THROUGH_AGENT, &["./program", "traffic", NAME]].concat();
    let run = Run::new(folder, &flags, 0)?;
    assert_eq!([0, 1, 2].map(|rank| run.count(rank, "MPI_Sendrecv")), [5; 3]);
    let starts: Vec<_> = run.events("MPI_Finalize").filter_map(|event| event["ts"].as_f64()).collect();
    assert!(
        starts.len() == 3 && starts.iter().all(|&microseconds| 0.0 < microseconds && microseconds < 3.6e9),
        "{starts:?}"
    );
    Ok(())
}

fn long_jobs_are_merged(folder: &Path) -> Result {
    let run = Run::new(folder, &["-n", "1", "./program", "long"], 0)?;
    let record = &run.page["ranks"][0];
    let total =
        |table: &str, column: usize| rows(&record[table]).iter().filter_map(|row| row[column].as_u64()).sum::<u64>();
    assert_eq!(run.count(0, "MPI_Comm_size"), 200_001);
    assert!(record["grain"] != 0 && rows(&record["spans"]).len() <= 40_000);
    assert_eq!((total("spans", 3), total("spans", 2)), (total("calls", 1), total("calls", 2)));
    assert_eq!(record["inMpi"], total("calls", 2));
    Ok(())
}

fn threads_sessions_and_callbacks(folder: &Path) -> Result {
    let run = Run::new(folder, &["-n", "2", "./program", "threads"], 0)?;
    assert_eq!((run.count(1, "MPI_Recv"), run.count(1, "MPI_Comm_size")), (3, 301));
    assert!(run.events("MPI_Recv").all(|receive| run.events("MPI_Ssend").all(|send| send["tid"] != receive["tid"])));

    let run = Run::new(folder, &["-n", "2", "sh", "-c", "./program sessions && ./program sessions"], 0)?;
    assert_eq!((run.count(1, "MPI_Session_init"), run.count(1, "MPI_Session_finalize")), (600, 600));
    assert_eq!(run.page["ranks"][1]["isCutShort"], false);

    let run = Run::new(folder, &["-n", "1", "./program", "callbacks"], 0)?;
    assert_eq!((run.count(0, "MPI_Comm_call_errhandler"), run.count(0, "MPI_Comm_size")), (1, 3));
    assert_eq!(run.page["ranks"][0]["isCutShort"], false);
    Ok(())
}

fn failed_jobs_show_where_they_were(folder: &Path) -> Result {
    for (mode, status, cause) in
        [("abort", 7, "aborted"), ("kill", 137, "SIGKILL"), ("sleep", 124, "timeout"), ("deadlock", 1, "deadlock")]
    {
        let run = Run::new(
            folder,
            &["--timeout", if mode == "sleep" { "3" } else { "0" }, "-n", "2", "./program", mode],
            status,
        )?;
        assert!(run.page["failure"].as_str().is_some_and(|failure| failure.contains(cause)), "{}", run.page["failure"]);
        assert_eq!(run.events("MPI_Sendrecv").map(|event| &event["args"]["unfinished"]).collect::<Vec<_>>(), [true]);
        assert_eq!(run.count(0, "MPI_Recv"), 1);
    }
    Ok(())
}

fn the_page_draws_names_as_text(folder: &Path) -> Result {
    fs::rename(folder.join("program"), folder.join("<img src=y>"))?;
    Run::new(folder, &["-n", "2", "./<img src=y>", "traffic", NAME], 0)?;
    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"]);
    // SAFETY: the call has no preconditions.
    browser.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    browser.arg("--user-data-dir=browser").arg(folder.join("page.html"));
    let shown = job::run(&mut browser, folder, Duration::from_secs(120), None)?;
    assert!(!shown.stderr.contains("CONSOLE"), "{}", shown.stderr);
    assert!(
        !shown.stdout.contains("<img") && shown.stdout.contains("<td class=\"text\">&lt;/script&gt;&lt;!--&lt;img")
    );
    // A canvas gets its height when it is drawn.
    assert_eq!(shown.stdout.split("<canvas").skip(1).filter(|tag| tag[..200].contains("height=")).count(), 3);
    Ok(())
}

fn bad_files_are_refused_at_once(folder: &Path) -> Result {
    fs::write(folder.join("script"), "#!/bin/sh\n")?;
    symlink("loop", folder.join("loop"))?;
    for (flags, cause) in [
        (&["--profile", "missing/page.html"][..], "No such file"),
        (&["--trace", "."], "not a regular file"),
        (&["--trace", "new/"], "directory"),
        (&["--trace", "/dev/null"], "not a regular file"),
        (&["--trace", "loop"], "symbolic links"),
        (&["--profile", "script"], "it is a program"),
        (&["--profile", "-l"], "name of a file"),
        (&["--profile", ""], "name of a file"),
        (&["--profile", "same", "--trace", "./same"], "both name"),
    ] {
        let ended = mpiexec(folder, &[flags, &["-n", "1", "echo", "started"]].concat())?;
        assert!(ended.status.code() == Some(2) && ended.stdout.is_empty(), "{flags:?}: {ended}");
        assert!(ended.stderr.contains(cause), "{flags:?}: {ended}");
    }
    assert_eq!(fs::read_dir(folder)?.count(), ["script", "loop", "stdout", "stderr"].len());
    Ok(())
}

fn files_are_replaced_whole(folder: &Path) -> Result {
    let old = folder.join("old.html");
    fs::write(&old, "old")?;
    fs::set_permissions(&old, fs::Permissions::from_mode(0o640))?;
    symlink("old.html", folder.join("page.html"))?;
    let run = Run::new(folder, &["-n", "1", "grep", "-qx", "old", "old.html"], 0)?;
    assert_eq!(run.page["ranks"], json!([]));
    assert!(folder.join("page.html").is_symlink() && old.metadata()?.permissions().mode() & 0o777 == 0o640);

    fs::create_dir(folder.join("gone"))?;
    let ended = mpiexec(folder, &["--profile", "gone/page.html", "--trace", "kept.json", "-n", "1", "rmdir", "gone"])?;
    assert!(ended.status.code() == Some(1) && ended.stderr.contains("cannot write the profile"), "{ended}");
    assert!(folder.join("kept.json").is_file());
    Ok(())
}

fn mpiexec(folder: &Path, arguments: &[&str]) -> Result<Ended> {
    job::run(paths::tool("mpiexec")?.args(arguments), folder, Duration::from_secs(60), None)
}

fn rows(list: &Value) -> &[Value] {
    list.as_array().expect("it is a list")
}

/// The data in both files.
pub struct Run {
    pub page: Value,
    trace: Value,
}

impl Run {
    pub fn new(folder: &Path, arguments: &[&str], status: i32) -> Result<Self> {
        let ended = mpiexec(folder, &[&["--profile", "page.html", "--trace", "trace.json"], arguments].concat())?;
        assert_eq!(ended.status.code(), Some(status), "{ended}");
        let page = fs::read_to_string(folder.join("page.html"))?;
        let data = page.split_once("id=\"data\">").and_then(|(_, rest)| rest.split("</script").next());
        let trace = serde_json::from_slice(&fs::read(folder.join("trace.json"))?)?;
        let run = Self { page: serde_json::from_str(data.ok_or("the page has no data")?)?, trace };
        run.check_order();
        Ok(run)
    }

    /// Viewers drop events of one thread that overlap.
    fn check_order(&self) {
        let mut ends = HashMap::new();
        for event in rows(&self.trace["traceEvents"]).iter().filter(|event| event["ph"] == "X") {
            let [start, len] = ["ts", "dur"].map(|field| (event[field].as_f64().expect("a time") * 1e3).round() as u64);
            assert!(ends.insert(event["tid"].as_u64(), start + len).is_none_or(|end| end <= start), "{event}");
        }
    }

    pub fn count(&self, rank: usize, call: &str) -> u64 {
        rows(&self.page["ranks"][rank]["calls"])
            .iter()
            .filter(|row| row[0] == call)
            .filter_map(|row| row[1].as_u64())
            .sum()
    }

    pub fn events(&self, name: &str) -> impl Iterator<Item = &Value> {
        rows(&self.trace["traceEvents"]).iter().filter(move |event| event["name"] == name)
    }
}
