//! Runs ranks under valgrind's memcheck, with no suppressions, not even its default ones.

use std::ffi::OsString;
use std::path::Path;
use std::{env, fs};

use crate::needs::Need;
use crate::{Result, ensure};

const REPORT: &str = "valgrind-report.";
const OPTIONS: [&str; 7] = [
    "--quiet",
    "--default-suppressions=no",
    // Everything but memory that is still reachable.
    "--leak-check=full",
    "--show-leak-kinds=definite,indirect,possible",
    // Otherwise a thread that polls can starve the one that it waits for.
    "--fair-sched=try",
    "--vgdb=no",
    // Reading it takes longer than most cases do, and reports are clear without it.
    "--read-inline-info=no",
];

/// What watches each rank.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Watch {
    Nothing,
    Valgrind,
}

impl Watch {
    pub fn from_environment() -> Self {
        if env::var_os("TUTTITEST_VALGRIND").is_some() { Self::Valgrind } else { Self::Nothing }
    }

    pub fn need(self) -> Option<Need> {
        (self == Self::Valgrind).then(|| Need::program("valgrind"))
    }

    /// How many times longer a job may take.
    pub fn slowdown(self) -> u32 {
        if self == Self::Valgrind { 20 } else { 1 }
    }

    pub fn command_line(self, program: &Path, folder: &Path) -> Vec<OsString> {
        if self == Self::Nothing {
            return vec![program.into()];
        }
        let mut report = OsString::from("--log-file=");
        report.push(folder.join(format!("{REPORT}%p")));
        ["valgrind"].into_iter().chain(OPTIONS).map(OsString::from).chain([report, program.into()]).collect()
    }

    /// Goes by the reports, since the status of a job that is meant to fail tells nothing.
    pub fn check_reports(self, folder: &Path) -> Result {
        if self == Self::Nothing {
            return Ok(());
        }
        let mut reports = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(REPORT) {
                reports.push(fs::read_to_string(entry.path())?);
                fs::remove_file(entry.path())?;
            }
        }
        ensure(!reports.is_empty(), "valgrind did not run")?;
        let findings = reports.concat();
        ensure(findings.is_empty(), format_args!("valgrind reports:\n{findings}"))
    }
}
