//! Parameters of ranks that another launcher than `mpiexec` has started.

params! {
    area foreign;

    /// The file of libpmix, for launchers that speak PMIx. Unless it is named, the launcher's own is preferred to the
    /// one on the loader's path.
    #[param(default = "")]
    pmix_library: String,

    /// Under other launchers, how many seconds a rank waits for the others to start MPI. 0 means for ever.
    #[param(default = "600")]
    join_timeout: u32,
}
