//! Runs the workspace's tests, the end-to-end ones against a fresh install.

use std::fs;

use lexopt::{Arg, Parser};

use crate::Result;
use crate::install::install;
use crate::workspace::{Profile, cargo, finish};

pub fn command(parser: &mut Parser) -> Result<()> {
    let (mut profile, mut filters) = (Profile::Dev, Vec::new());
    let mut tests = cargo("test");
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Long("release") => profile = Profile::Release,
            Arg::Long("no-skips") => _ = tests.env("TUTTITEST_NO_SKIPS", "1"),
            Arg::Value(filter) => filters.push(filter),
            _ => return Err(argument.unexpected().into()),
        }
    }
    let prefix = profile.folder()?.join("test-prefix");
    if prefix.exists() {
        fs::remove_dir_all(&prefix)?;
    }
    install(&prefix, profile, &[])?;
    tests.env("TUTTITEST_PREFIX", prefix).args(["--workspace", "--no-fail-fast", "--"]).args(filters);
    finish(&mut tests, "testing")
}
