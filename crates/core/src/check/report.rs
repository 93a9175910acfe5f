//! Telling the user of a finding, and making the job fail.

use std::cell::RefCell;
use std::collections::HashSet;

use super::Site;
use crate::errhandler::report;
use crate::process::Process;
use crate::runtime::link;

/// For each rank.
const MOST_FINDINGS: usize = 50;
const FAILURE_STATUS: i32 = 1;

/// What has been reported, so that a mistake in a loop is told once.
#[derive(Default)]
pub(super) struct Findings {
    seen: RefCell<HashSet<(&'static str, Site)>>,
    /// Several stacks may lead to one line of the source.
    told: RefCell<HashSet<(&'static str, String)>>,
}

/// Reports a mistake after which the program can go on.
pub(super) fn finding(process: &Process, headline: &'static str, site: &Site, details: impl FnOnce() -> String) {
    let Findings { seen, told } = &process.check.findings;
    let (mut seen, mut told) = (seen.borrow_mut(), told.borrow_mut());
    if told.len() > MOST_FINDINGS
        || !seen.insert((headline, site.fixed()))
        || !told.insert((headline, site.to_string()))
    {
        return;
    }
    match told.len() {
        ..=MOST_FINDINGS => tell(headline, &details()),
        _ => tell(&format!("this rank's findings after the first {MOST_FINDINGS} are not shown"), ""),
    }
}

pub(super) fn tell(headline: &str, details: &str) {
    report::print(&format!("check: {headline}"), details);
    if let Ok(launcher) = link::launcher() {
        launcher.fail_at_end();
    }
}

/// Reports a mistake after which the ranks would hang or mix up their messages.
pub(super) fn fatal(headline: &str, details: &str) -> ! {
    report::print(&format!("check: {headline}"), details);
    link::abort(FAILURE_STATUS)
}
