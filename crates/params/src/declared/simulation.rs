//! Parameters that make `mpiexec` simulate a job, as `tutti sim` does.

params! {
    area simulation;

    /// A platform file. If it is set, `mpiexec` simulates the job on that platform.
    #[param(default = "")]
    sim_platform: String,

    /// The same for a flat cluster, such as `hosts=64,bandwidth=100Gbps,latency=1us`.
    #[param(default = "")]
    sim_cluster: String,

    /// Settings of the simulator's model, as `KEY:VALUE` with blanks between them. `--cfg` overrides them.
    #[param(default = "")]
    sim_cfg: String,

    /// Above 0, it picks another legal order of a simulated job's matches and completions.
    #[param(default = "0")]
    sim_seed: u64,
}
