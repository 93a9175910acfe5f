//! Parameters of checking.

params! {
    area check;

    /// Whether ranks look for mistakes in the program's use of MPI, as `mpiexec --check` asks. All ranks must agree.
    #[param(default = "false")]
    check: bool,

    /// Whether `check` reports the handles that a program has not freed when it finalizes.
    #[param(default = "true")]
    check_leaks: bool,

    /// Whether `check` makes standard sends wait for their receives, so that a program that needs buffering deadlocks.
    #[param(default = "true")]
    check_buffering: bool,
}
