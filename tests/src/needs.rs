//! Optional packages. A test that lacks one is skipped by name, with what to install.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use libtest_mimic::{Completion, Trial};
use tempfile::TempDir;

use crate::{Result, ensure};

#[derive(Clone)]
pub enum Need {
    /// A command or shared library, and the Debian package that has it.
    Program {
        name: String,
        package: String,
    },
    PythonModule(&'static str),
    /// A requirement, whose wheel pip fetches into [`wheel_folder`].
    Wheel(&'static str),
    ReferenceHeader,
    /// A file of a package, and how to get it.
    Installed {
        file: PathBuf,
        remedy: &'static str,
    },
    NetworkNamespace,
}

impl Need {
    /// Reads `COMMAND`, or `COMMAND:PACKAGE` where the names differ.
    pub fn program(text: &str) -> Self {
        let (name, package) = text.split_once(':').unwrap_or((text, text));
        Self::Program { name: name.into(), package: package.into() }
    }

    /// What to do about it, if it is not met.
    fn remedy(&self) -> Option<String> {
        match self {
            Self::Program { name, package } if name.contains(".so") => {
                let attempt = Command::new("true").env("LD_PRELOAD", name).output();
                (!attempt.is_ok_and(|it| it.stderr.is_empty())).then(|| format!("apt install {package}"))
            }
            Self::Program { name, package } => {
                let is_found =
                    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(name).is_file());
                (!is_found).then(|| format!("apt install {package}"))
            }
            Self::PythonModule(name) => {
                let import = Command::new("python3").args(["-c", &format!("import {name}")]).output();
                (!import.is_ok_and(|import| import.status.success())).then(|| format!("pip install {name}"))
            }
            Self::Wheel(requirement) => {
                (!fetch_wheel(requirement)).then(|| format!("let `python3 -m pip download {requirement}` succeed"))
            }
            Self::Installed { file, remedy } => (!file.is_file()).then(|| (*remedy).into()),
            Self::NetworkNamespace => {
                let attempt = Command::new("unshare").args(["-rn", "true"]).output();
                (!attempt.is_ok_and(|it| it.status.success())).then(|| "allow user namespaces, for unshare -rn".into())
            }
            Self::ReferenceHeader => (!reference_header().is_file())
                .then(|| "install conda-forge's mpich and set TUTTITEST_MPI_ABI_H to its include/mpi_abi.h".into()),
        }
    }
}

pub fn wheel_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("wheels")
}

/// Asks the index only for what an earlier run has not fetched.
fn fetch_wheel(requirement: &str) -> bool {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    ["--no-index", "--retries=1"].iter().any(|flag| {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "download", "--only-binary=:all:", flag, requirement]);
        pip.arg("--dest").arg(wheel_folder()).arg("--find-links").arg(wheel_folder());
        pip.output().is_ok_and(|done| done.status.success())
    })
}

pub fn reference_header() -> PathBuf {
    let cached = || env::home_dir().unwrap_or_default().join(".cache/tutti-peers/mpich/include/mpi_abi.h");
    env::var_os("TUTTITEST_MPI_ABI_H").map_or_else(cached, PathBuf::from)
}

/// A test that gets an empty folder of its own.
pub fn trial(name: impl Into<String>, needs: Vec<Need>, test: impl FnOnce(&Path) -> Result + Send + 'static) -> Trial {
    Trial::ignorable_test(name, move || {
        let remedies: Vec<_> = needs.iter().filter_map(Need::remedy).collect();
        if remedies.is_empty() {
            return test(TempDir::new()?.path()).map(|()| Completion::Completed);
        }
        let reason = format!("to run it: {}", remedies.join("; "));
        let may_skip = env::var_os("TUTTITEST_NO_SKIPS").is_none() && !env::var("CI").is_ok_and(|ci| ci == "true");
        ensure(may_skip, format!("skipping is not allowed; {reason}"))?;
        Ok(Completion::ignored_with(reason))
    })
}
