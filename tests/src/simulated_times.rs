//! `tutti sim` predicts the times that the manual's model gives on paper.

use std::path::Path;

use libtest_mimic::Trial;

use crate::needs::trial;
use crate::{Result, ensure, job, paths};

/// Each span includes one reading of the clock.
const READING: f64 = 1e-8;
/// Payloads of 8 bytes and of 1 MiB on `pair.xml`: 50 us, and 125 MB/s that both directions share.
const SMALL: f64 = 50e-6 * 2.01467 + 24.0 * 1.05 / (125e6 * 0.812084);
const LARGE: f64 = 50e-6 * 11.6436 + 1048592.0 * 1.05 / (125e6 * 0.940694);
const OVERHEADS: &str = "smpi/os:0:1e-3:1e-6 smpi/ois:0:2e-3:0 smpi/or:0:4e-3:0";

pub fn trials() -> Vec<Trial> {
    vec![
        trial("simulated_times::of_one_message", vec![], of_one_message),
        trial("simulated_times::of_flows_that_share_links", vec![], of_flows_that_share_links),
    ]
}

fn of_one_message(folder: &Path) -> Result {
    compile("tests/programs/one_message.c", folder)?;
    for (arguments, settings, sent, received) in [
        ("send 8 recv 0", "", 0.0, SMALL),
        ("send 8 recv 1000", "", 0.0, 1e-3 + SMALL),
        ("send 8 recv 1000", "smpi/async-small-thresh:9", 0.0, 1e-3),
        ("send 8 recv 50", "smpi/async-small-thresh:9", 0.0, SMALL),
        ("send 8 recv 1000", "smpi/send-is-detached-thresh:8", 1e-3 + SMALL, 1e-3 + SMALL),
        ("ssend 8 recv 1000", "smpi/async-small-thresh:9", 1e-3 + SMALL, 1e-3 + SMALL),
        ("send 1048576 recv 1000", "", 1e-3 + LARGE, 1e-3 + LARGE),
        ("bsend 1048576 recv 1000", "", 0.0, 1e-3 + LARGE),
        ("send 8 recv 0", OVERHEADS, 1.008e-3, 5.008e-3 + SMALL),
        ("isend 8 recv 0", OVERHEADS, 2e-3, 6e-3 + SMALL),
        ("ssend 8 recv 0", OVERHEADS, 1.008e-3 + SMALL, 1.008e-3 + SMALL),
        ("issend 8 recv 0", OVERHEADS, 2e-3 + SMALL, 2e-3 + SMALL),
        ("send 1048576 recv 0", OVERHEADS, LARGE, LARGE),
        ("bsend 1048576 recv 0", OVERHEADS, 1.049576, 1.053576 + LARGE),
        // The 14th test is the first to come after the message: 100 us x (1 + 2 + .. + 14).
        ("send 1048576 test 0", "", LARGE, 105e-4),
        ("send 1048576 test 0", "smpi/grow-injected-times:no", LARGE, 100e-4),
        ("send 1048576 iprobe 0", "", 1e-4 + LARGE, 1e-4 + LARGE),
        ("send 1048576 probe 0", "", 1e-4 + LARGE, 1e-4 + LARGE),
    ] {
        check(folder, ("pair", 2), settings, arguments, [("sent=", sent), ("received=", received)])?;
    }
    Ok(())
}

fn of_flows_that_share_links(folder: &Path) -> Result {
    compile("benches/load.c", folder)?;
    let both_ways = 50e-6 * 11.6436 + 2.0 * 1048592.0 * 1.05 / (125e6 * 0.940694);
    let backbone = 50e-6 * 11.6436 + 8.0 * 100016.0 * 1.05 / (375e6 * 0.940694);
    // Each rank's second message, which it awaits first, comes while it still pays for the other.
    let overlapped = 2.0 * 1e-3 + 2.0 * 2e-3;
    for (machine, settings, arguments, span) in [
        (("pair", 2), "", "pingpong 8 3", 6.0 * SMALL),
        (("pair", 2), "", "ring 1048576 1", both_ways),
        (("backbone", 16), "", "pairs 100000 1", backbone),
        (("backbone", 16), "network/model:raw", "incast 99984 1", 50e-6 + 15.0 * 1e5 / 125e6),
        (("backbone", 3), "network/model:raw smpi/ois:0:1e-3:0 smpi/or:0:2e-3:0", "alltoall 8 1", overlapped),
    ] {
        check(folder, machine, settings, arguments, [("span=", span)])?;
    }
    Ok(())
}

fn compile(source: &str, folder: &Path) -> Result {
    job::output(paths::tool("mpicc")?.arg(paths::source(source)).args(["-O1", "-o", "program"]), folder).map(drop)
}

fn check<const N: usize>(
    folder: &Path,
    (platform, ranks): (&str, u32),
    settings: &str,
    arguments: &str,
    spans: [(&str, f64); N],
) -> Result {
    let mut sim = paths::tool("tutti")?;
    sim.args(["sim", "-np", &ranks.to_string(), "-platform"]);
    sim.arg(paths::source(&format!("benches/platforms/{platform}.xml")));
    sim.args(
        ["smpi/simulate-computation:no"].into_iter().chain(settings.split_whitespace()).map(|it| format!("--cfg={it}")),
    );
    let printed = job::output(sim.arg("./program").args(arguments.split(' ')), folder)?;
    for (label, span) in spans {
        let found = printed.split_whitespace().find_map(|word| word.strip_prefix(label)?.parse::<f64>().ok());
        let is_right = found.is_some_and(|found| (found - span - READING).abs() < 1e-9);
        ensure(is_right, format_args!("{arguments} {settings}: wanted {label}{}, got {printed}", span + READING))?;
    }
    Ok(())
}
