//! Parameters of `mpiexec`.

params! {
    area launch;

    /// What each rank is confined to. `auto` gives each rank an equal share of the cores, and binds nothing when ranks
    /// outnumber cores or another Tutti job has bound its ranks to them.
    #[param(default = "auto", open_mpi = ["hwloc_base_binding_policy", "hwloc_default_binding_policy"])]
    bind_to: Option<BindTo>,

    /// The parts of the machine that ranks are dealt out to in turn, or `node` for the hosts. `auto` fills one host's
    /// slots after another's, and keeps neighbouring ranks on neighbouring cores.
    #[param(default = "auto", open_mpi = ["rmaps_base_mapping_policy", "rmaps_default_mapping_policy"])]
    map_by: Option<MapBy>,

    /// Whether `mpiexec` prints the CPUs of each rank before it starts.
    #[param(default = "false", open_mpi = ["hwloc_base_report_bindings"])]
    report_bindings: bool,

    /// Whether each line of output starts with the rank that wrote it.
    #[param(default = "false", open_mpi = ["orte_tag_output"])]
    tag_output: bool,

    /// Seconds after which `mpiexec` ends the job. 0 means never.
    #[param(default = "0", within = 0..=2_147_483_647)]
    job_timeout: u32,

    /// Whether a job in which no rank can ever go on is ended with a report.
    #[param(default = "true")]
    deadlock_detection: bool,

    /// Whether a rank that crashes gives a backtrace. Signals that the program handles are left alone either way.
    #[param(default = "true")]
    crash_backtrace: bool,

    /// Whether programs that were built with another MPI load Tutti in its place.
    #[param(default = "true")]
    substitute_mpi: bool,

    /// How long ranks may go on after a signal that ends the job, before they are killed.
    #[param(default = "1000")]
    kill_delay_milliseconds: u32,

    /// The value of `MPI_UNIVERSE_SIZE`. `auto` is the number of slots or of ranks, whichever is larger.
    #[param(default = "auto")]
    universe_size: Option<u32>,

    /// The memory allocation kinds that the program asks for, such as `mpi:alloc_mem`, separated by commas.
    #[param(default = "")]
    memory_alloc_kinds: String,

    /// The error handler that `MPI_COMM_WORLD`, `MPI_COMM_SELF` and the parent communicator start with. It also gets
    /// the errors before `MPI_Init` and after `MPI_Finalize`.
    #[param(default = "mpi_errors_are_fatal")]
    initial_errhandler: InitialErrhandler,

    /// Further parameter files, separated by commas. A later file overrides an earlier one.
    #[param(default = "", open_mpi = ["mca_base_param_files", "mca_param_files"])]
    param_file: String,
}

choice! {
    pub enum InitialErrhandler {
        AreFatal = "mpi_errors_are_fatal",
        Abort = "mpi_errors_abort",
        Return = "mpi_errors_return",
    }
}
