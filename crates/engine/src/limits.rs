//! The sizes at which the protocols change.

use tutti_params::Params;
use tutti_sys::valgrind;
use tutti_transport::{INLINE_PAYLOAD, MAX_PAYLOAD};

const LOOKS_BEFORE_POSTING: u32 = 64;
const SINGLE_COPY_FROM: usize = 32 << 10;
/// A sender that is not running cannot help, and a stream needs no system call.
const CROWDED_SINGLE_COPY_FROM: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Limits {
    /// The largest message that is eager for every peer, however congested.
    pub always_eager: usize,
    pub eager: usize,
    pub far_eager: usize,
    pub single_copy: bool,
    /// The smallest message that the kernel may be asked to copy without trying a stream first.
    pub single_copy_from: usize,
    /// Whether it must also have won the last [contest](crate::contest).
    pub holds_contests: bool,
    /// Valgrind does not see another process write, and would call the data uninitialised.
    pub lets_peers_write: bool,
    /// Whether senders are asked to copy a half.
    pub invites: bool,
    /// How often a blocking receive looks at its sender's queue alone before it attends to everything else.
    pub looks_before_posting: u32,
    pub unexpected_payload: usize,
}

impl Limits {
    pub fn new(params: &Params, is_crowded: bool) -> Self {
        let usual_single_copy_from = if is_crowded { CROWDED_SINGLE_COPY_FROM } else { SINGLE_COPY_FROM };
        let lets_peers_write = !valgrind::is_checking_memory();
        Self {
            always_eager: INLINE_PAYLOAD.min(params.shm_eager_limit).min(params.tcp_eager_limit),
            eager: params.shm_eager_limit.min(MAX_PAYLOAD),
            far_eager: params.tcp_eager_limit.min(MAX_PAYLOAD),
            single_copy: params.shm_single_copy,
            single_copy_from: params.shm_single_copy_threshold.unwrap_or(usual_single_copy_from),
            holds_contests: params.shm_single_copy_threshold.is_none(),
            lets_peers_write,
            invites: !is_crowded && lets_peers_write,
            looks_before_posting: if is_crowded { 1 } else { LOOKS_BEFORE_POSTING },
            unexpected_payload: params.unexpected_payload_limit,
        }
    }
}
