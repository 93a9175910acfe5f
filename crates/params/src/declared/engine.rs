//! Parameters of point-to-point messages and of waiting.

params! {
    area engine;

    /// Largest message sent before its receive is posted. Raising it costs the receiver memory.
    #[param(default = "32KiB", open_mpi = ["btl_sm_eager_limit", "btl_vader_eager_limit"])]
    shm_eager_limit: ByteSize,

    /// Whether large messages may be copied straight from one process to another, where the kernel allows it.
    #[param(default = "true", open_mpi = [
        "btl_vader_single_copy_mechanism" => engine::allows_cma,
        "btl_sm_single_copy_mechanism" => engine::allows_cma,
        "smsc" => engine::allows_cma,
    ])]
    shm_single_copy: bool,

    /// Smallest message that is copied that way, unless its sender is busy outside MPI. `auto` times that and a stream
    /// through shared memory, and takes the faster: from 32 KiB, or from 1 MiB when ranks outnumber cores.
    #[param(default = "auto")]
    shm_single_copy_threshold: Option<ByteSize>,

    /// Most data that a rank holds for messages whose receives are not posted. Beyond it, senders wait.
    #[param(default = "256MiB")]
    unexpected_payload_limit: ByteSize,

    /// How long a waiting rank polls before it sleeps. Longer lowers latency after a pause, and burns more CPU.
    #[param(default = "200")]
    wait_spin_microseconds: u64,

    /// Whether a waiting rank gives up its core at once. `auto` does so when ranks outnumber cores.
    #[param(default = "auto", open_mpi = ["mpi_yield_when_idle"])]
    yield_when_idle: Option<bool>,
}

/// Reads Open MPI's list of single-copy mechanisms, in which a leading `^` excludes.
pub(super) fn allows_cma(mechanisms: &str) -> &str {
    let lists = |wanted| mechanisms.trim_start_matches('^').split(',').any(|name| name.eq_ignore_ascii_case(wanted));
    let forbidden = if mechanisms.starts_with('^') { lists("cma") } else { lists("none") || lists("emulated") };
    if forbidden { "false" } else { "true" }
}
