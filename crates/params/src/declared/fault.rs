//! Parameters of fault injection.

params! {
    area fault;

    /// For testing error paths: each rank's step with this number fails, among those that can. 0 means none.
    #[param(default = "0")]
    fault_step: u64,

    /// The one rank on which `fault_step` takes effect. `auto` means all.
    #[param(default = "auto")]
    fault_rank: Option<u32>,
}
