//! Parameters of the daemons through which `mpiexec` runs ranks on other hosts.

params! {
    area daemon;

    /// Seconds of silence after which `mpiexec` gives a host up and ends the job, and after which a host that no longer
    /// hears `mpiexec` ends its ranks.
    #[param(default = "30", within = 1..=1_000_000)]
    node_timeout: u32,

    /// Seconds that `ssh`, another agent or `srun` may take to start the daemon on a host.
    #[param(default = "60", within = 1..=1_000_000)]
    node_start_timeout: u32,

    /// On how many hosts an agent is logging in at the same time.
    #[param(default = "64", within = 1..=1_000_000, open_mpi = ["plm_rsh_num_concurrent", "plm_ssh_num_concurrent"])]
    node_starts_at_once: u32,

    /// For testing error paths: like `fault_step`, for the steps of `mpiexec` or of one daemon.
    #[param(default = "0")]
    launcher_fault_step: u64,

    /// Where `launcher_fault_step` takes effect: 0 is `mpiexec`, and the daemons count from 1.
    #[param(default = "0")]
    launcher_fault_site: u32,
}
