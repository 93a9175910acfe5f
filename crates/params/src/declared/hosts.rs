//! Parameters of the hosts that `mpiexec` starts ranks on.

params! {
    area hosts;

    /// How `mpiexec` starts ranks on other hosts. `auto` is `slurm` in an allocation unless `plm_rsh_agent` is set, and
    /// otherwise `ssh`. `fork` makes each host a pretended node on this machine.
    #[param(default = "auto", open_mpi = ["plm" => hosts::from_components])]
    launcher: Option<RemoteLauncher>,

    /// The command to use in place of `ssh`, with its arguments. Of several, separated by ` : `, the first that is
    /// installed is used.
    #[param(default = "", open_mpi = ["plm_ssh_agent", "orte_rsh_agent"])]
    plm_rsh_agent: String,

    /// Further arguments for `ssh`, or for `plm_rsh_agent`.
    #[param(default = "", open_mpi = ["plm_ssh_args"])]
    plm_rsh_args: String,

    /// The host file to use when neither a flag nor Slurm names hosts.
    #[param(default = "", open_mpi = ["orte_default_hostfile", "prte_default_hostfile"])]
    default_hostfile: String,

    /// Whether `mpiexec` prints the ranks of each host before it starts.
    #[param(default = "false", open_mpi = ["rmaps_base_display_map"])]
    display_map: bool,
}

choice! {
    pub enum RemoteLauncher {
        Ssh = "ssh",
        Rsh = "rsh",
        Slurm = "slurm",
        Fork = "fork",
    }
}

/// Open MPI's `rsh` runs `ssh` too, and `^` excludes components.
pub(super) fn from_components(list: &str) -> &str {
    match list.strip_prefix('^') {
        Some(excluded) if excluded.split(',').any(|name| name == "slurm") => "ssh",
        None if ["rsh", "ssh"].contains(&list) => "ssh",
        None if list == "slurm" => "slurm",
        _ => "auto",
    }
}
