//! Runs the ranks that measure, and collects what they print.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};

use super::AS_RANK;
use super::survey::{SIZES, Survey};
use crate::fault::{Fault, Result};
use crate::program::own_path;
use crate::progress::show;

pub fn measure(what: &str, host_flags: &[OsString], placement: &[&str]) -> Result<Survey> {
    let tutti = own_path()?;
    let mut command = Command::new(&tutti);
    // A platform among the user's parameters must not turn the measurement into a simulation.
    command.args(["run", "--mca", "sim_platform", "", "--mca", "sim_cluster", ""]).args(host_flags).args(placement);
    command.arg(&tutti).args(["sim", "calibrate", AS_RANK]).stdin(Stdio::null()).stdout(Stdio::piped());
    let mut job = command.spawn().map_err(|error| Fault::cannot("start mpiexec", &error))?;

    let mut survey = Survey::default();
    show("measuring the hosts");
    for line in
        job.stdout.take().into_iter().flat_map(|output| BufReader::new(output).split(b'\n').map_while(io::Result::ok))
    {
        survey.take(&String::from_utf8_lossy(&line));
        if !survey.timings.is_empty() {
            show(&format!("measuring messages {what}: {}%", (100 * survey.timings.len() / SIZES.len()).min(100)));
        }
    }
    show("");
    match job.wait().map_err(|error| Fault::cannot("wait for mpiexec", &error))? {
        status if status.success() => Ok(survey),
        status => Err(Fault {
            message: "the measurement failed, so no platform was written".into(),
            status: status.code().map_or(1, |code| code as u8),
        }),
    }
}
