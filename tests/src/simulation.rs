//! `smpirun`'s own flags, files and reports. Cases with a `simulated` line show that MPI works under it.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::job::{self, Ended};
use crate::needs::trial;
use crate::{Result, ensure, paths};

const PLATFORM: &str = r#"<?xml version="1.0"?>
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-11" speed="1Gf" bw="125MBps" lat="50us"/>
</platform>
"#;
const ON_PLATFORM: [&str; 3] = ["-platform", "platform.xml", "--cfg=smpi/simulate-computation:no"];

pub fn trials() -> Vec<Trial> {
    let with = |name: &str, test: fn(&Path) -> Result| {
        trial(format!("simulation::{name}"), vec![], move |folder| {
            fs::write(folder.join("platform.xml"), PLATFORM)?;
            let source = paths::source("tests/programs/simulated.c");
            job::output(paths::tool("smpicc")?.arg(source).args(["-Wall", "-Werror", "-o", "program"]), folder)?;
            test(folder)
        })
    };
    vec![
        with("ranks_are_placed_as_in_smpi", ranks_are_placed),
        with("flags_are_honoured_or_named", flags_are_honoured_or_named),
        with("mistakes_are_explained", mistakes_are_explained),
        with("runs_repeat_exactly", runs_repeat),
        with("calibration_writes_a_platform_that_runs", calibration_writes_a_platform),
        with("smpi_functions_work_inside_and_outside", smpi_functions_work),
        with("ranks_share_their_hosts_cores", ranks_share_cores),
        with("reports_are_in_simulated_time", reports_are_in_simulated_time),
        with("exploring_finds_a_race_and_replays_it", exploring_finds_a_race),
    ]
}

fn run(folder: &Path, tool: &str, words: &[&str]) -> Result<Ended> {
    job::run(paths::tool(tool)?.args(words), folder, Duration::from_secs(60), None)
}

fn simulate(folder: &Path, words: &str, status: i32) -> Result<Ended> {
    let ended = run(folder, "smpirun", &[&ON_PLATFORM[..], &words.split(' ').collect::<Vec<_>>()].concat())?;
    ensure(ended.status.code() == Some(status), format_args!("{words}: {ended}")).map(|()| ended)
}

fn ranks_are_placed(folder: &Path) -> Result {
    fs::write(folder.join("hosts"), "\u{feff}# two kinds\r\nn3:2\r\n\r\nN7 slots=1\r\nn3\r\n")?;
    for (flags, hosts) in [
        ("-np 5", "n0/1 n1/1 n10/1 n11/1 n2/1"),
        ("-hostfile hosts", "n3/3 n3/3 n7/1 n3/3"),
        ("-machinefile hosts -np 5", "n3/4 n3/4 n7/1 n3/4 n3/4"),
        ("-ppn 2 -np 1 ./program hosts : -np 2", "n0/2 n0/2 n1/1"),
    ] {
        assert_eq!(simulate(folder, &format!("{flags} ./program hosts"), 0)?.stdout.trim(), hosts);
    }
    let by_name = run(folder, "tutti", &["sim", "--host", "a:2,b", "./program", "hosts"])?;
    assert_eq!(by_name.stdout, "a/2 a/2 b/1\n");
    let by_parameter = ["--mca", "sim_platform", "platform.xml", "-n", "3", "./program", "hosts"];
    assert_eq!(run(folder, "mpiexec", &by_parameter)?.stdout, "n0/1 n1/1 n10/1\n");
    Ok(())
}

fn flags_are_honoured_or_named(folder: &Path) -> Result {
    let flags = "-np 1 -map -no-privatize -keep-temps --log=root.thres:info -wrapper env";
    let ended = simulate(folder, &format!("{flags} echo --help --cfg=a.ini --cfg=smpi/display-timing:yes"), 0)?;
    assert_eq!(ended.stdout, "--help --cfg=a.ini\n");
    for part in ["n0 has rank 0", "-no-privatize is ignored", "--log=root.thres:info is ignored", "simulated time: "] {
        ensure(ended.stderr.contains(part), &ended)?;
    }
    Ok(())
}

fn mistakes_are_explained(folder: &Path) -> Result {
    for (words, status, part) in [
        ("--host m3 ./program hosts", 2, "the platform has no host \"m3\""),
        ("--cluster hosts=2 ./program hosts", 2, "give only one of"),
        ("-replay trace ./program hosts", 2, "traces cannot be replayed"),
        ("--explore 0 ./program hosts", 2, "--explore takes a whole number above 0"),
        ("--explore 5 ./absent", 127, "cannot run \"./absent\""),
    ] {
        let ended = simulate(folder, words, status)?;
        ensure(ended.stderr.contains(part) && ended.stderr.lines().count() == 1, &ended)?;
    }
    fs::write(folder.join("twice"), "./program hosts && ./program hosts")?;
    for (words, part) in [("./program spawn", "cannot start or meet other jobs"), ("sh twice", "only one MPI program")]
    {
        let ended = run(folder, "smpirun", &[&["-np", "2"], &words.split(' ').collect::<Vec<_>>()[..]].concat())?;
        ensure(!ended.status.success() && ended.stderr.contains(part), &ended)?;
    }
    Ok(())
}

fn runs_repeat(folder: &Path) -> Result {
    let times = |seed| simulate(folder, &format!("-np 9 --seed {seed} ./program incast"), 0).map(|ended| ended.stdout);
    let (plain, seeded) = (times(0)?, times(7)?);
    assert_eq!((plain.lines().count(), plain == seeded), (17, false));
    for _ in 0..3 {
        assert_eq!((&times(0)?, &times(7)?), (&plain, &seeded));
    }
    Ok(())
}

fn ranks_share_cores(folder: &Path) -> Result {
    let words = ["-n", "3", "--cluster", "hosts=1,cores=2,speed=1Gf", ON_PLATFORM[2], "./program", "share"];
    let ended = run(folder, "smpirun", &words)?;
    ensure(ended.stdout == "1.50\n2.50\n3.50\n", ended)
}

fn smpi_functions_work(folder: &Path) -> Result {
    assert_eq!(simulate(folder, "-np 1 --cfg=smpi/host-speed:2Gf ./program work", 0)?.stdout, "2.0 6.0 0\n");
    assert_eq!(
        run(folder, "smpirun", &["-n", "1", "--cluster", "speed=4Gf", "./program", "work"])?.stdout,
        "0.5 3.0 0\n"
    );
    assert_eq!(simulate(folder, "-np 2 ./program fold", 0)?.stdout, "1 1 0\n");
    ensure(run(folder, "mpiexec", &["-n", "1", "./program", "work"])?.stdout.ends_with(" 1\n"), "it was skipped")?;
    assert_eq!(run(folder, "mpiexec", &["-n", "2", "./program", "fold"])?.stdout, "0 0 0\n");
    Ok(())
}

fn reports_are_in_simulated_time(folder: &Path) -> Result {
    let ended = simulate(folder, "-np 4 --profile page.html --trace trace.json ./program incast", 0)?;
    let last: f64 = ended.stdout.split_whitespace().last().unwrap_or_default().parse()?;
    let trace: Value = serde_json::from_str(&fs::read_to_string(folder.join("trace.json"))?)?;
    let (simulation, events) = (&trace["otherData"]["simulation"], trace["traceEvents"].as_array().ok_or("no events")?);
    let end = |event: &Value| Some((event["ts"].as_f64()? + event["dur"].as_f64()?) * 1e-6);
    let received = events.iter().filter(|event| event["name"] == "MPI_Recv").filter_map(end).fold(0.0, f64::max);
    ensure((received - last).abs() < 1e-6, format_args!("the last receive ends at {received}, not {last}"))?;
    ensure(simulation["seconds"].as_f64() >= Some(last), simulation)?;
    let busiest = &simulation["busiest_links"][0];
    ensure(busiest["bytes"].as_f64().is_some_and(|bytes| (300e3..320e3).contains(&bytes)), busiest)?;
    let name = busiest["name"].as_str().ok_or("no name")?;
    ensure(ended.stderr.contains(name) && fs::read_to_string(folder.join("page.html"))?.contains(name), &ended)
}

fn exploring_finds_a_race(folder: &Path) -> Result {
    job::output(paths::tool("mpicc")?.arg(paths::source("examples/race.c")).args(["-o", "it's a race"]), folder)?;
    let words = ["sim", "-np", "3", "--explore", "200", "./it's a race"];
    let found = run(folder, "tutti", &words)?;
    ensure(found.status.code() == Some(1) && found.stderr.contains("rank 2 came first"), &found)?;
    for _ in 0..3 {
        let mut shell = Command::new("sh");
        shell.args(["-c", found.stderr.lines().last().unwrap_or_default()]);
        let replayed = job::run(&mut shell, folder, Duration::from_secs(60), None)?;
        ensure(replayed.status.code() == Some(1) && replayed.stdout.contains("rank 2 came first"), &replayed)?;
    }
    let sound = simulate(folder, "-np 3 --seed=5 --explore 3 ./program incast", 0)?;
    assert_eq!((&*sound.stdout, &*sound.stderr), ("", "smpirun: no failure with seeds 5 to 7\n"));
    Ok(())
}

fn calibration_writes_a_platform(folder: &Path) -> Result {
    let flags = "sim calibrate -launcher fork --host a,b --mca shm_eager_limit 4KiB --force";
    let ended = run(folder, "tutti", &flags.split(' ').collect::<Vec<_>>())?;
    ensure(ended.status.success() && ended.stdout.contains("less than 4097 bytes"), &ended)?;
    // Pretended nodes all have this machine's name.
    let name = fs::read_to_string("/proc/sys/kernel/hostname")?;
    assert_eq!(simulate(folder, "-np 3 ./program hosts", 0)?.stdout, format!("{0}/2 {0}.1/1 {0}/2\n", name.trim()));
    Ok(())
}
