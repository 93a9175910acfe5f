//! Which variables follow a rank to another host.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use crate::substitution::Variables;

/// They describe a host or a login on it, so a rank gets those of its own host. A `*` stands for any ending.
const OF_A_HOST: &[&str] = &[
    "TMPDIR",
    "TMP",
    "TEMP",
    "HOST",
    "HOSTNAME",
    "HOSTTYPE",
    "MACHTYPE",
    "OSTYPE",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "KRB5CCNAME",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "XDG_SESSION_*",
    "SSH_*",
    "SLURMD_NODENAME",
    "SLURM_NODEID",
    "SLURM_CPUS_ON_NODE",
    "SLURM_GPUS_ON_NODE",
    "SLURM_TOPOLOGY_ADDR*",
];

/// They describe one of Slurm's tasks. A daemon may be one, but its ranks are not.
const OF_A_TASK: &[&str] = &[
    "SLURM_PROCID",
    "SLURM_LOCALID",
    "SLURM_GTIDS",
    "SLURM_TASK_PID",
    "SLURM_STEP*",
    "SLURM_CPU_BIND*",
    "SLURM_MEM_BIND*",
    "SLURM_SRUN_COMM_*",
    "SLURM_LAUNCH_NODE_IPADDR",
];

/// Another host may lack the files that they name, and gets the values from those files as variables.
const PARAMETER_FILES: &[&str] =
    &["TUTTI_PARAM_FILE", "TUTTI_MCA_param_file", "OMPI_MCA_mca_base_param_files", "OMPI_MCA_mca_param_files"];

pub fn travels(name: &OsStr) -> bool {
    ![OF_A_HOST, OF_A_TASK, PARAMETER_FILES].iter().any(|patterns| is_among(name, patterns))
}

pub fn of_this_host() -> Variables {
    env::vars_os().filter(|(name, _)| is_among(name, OF_A_HOST)).collect()
}

pub fn is_among(name: &OsStr, patterns: &[&str]) -> bool {
    let fits = |pattern: &&str| match pattern.strip_suffix('*') {
        Some(start) => name.as_bytes().starts_with(start.as_bytes()),
        None => name == *pattern,
    };
    patterns.iter().any(fits)
}

/// Takes `NAME=VALUE` apart.
pub fn split(variable: &OsStr) -> Option<(OsString, OsString)> {
    let mut parts = variable.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    Some((parts.next()?.into(), parts.next()?.into()))
}

pub fn join((name, value): (OsString, OsString)) -> OsString {
    [name, value].join("=".as_ref())
}
