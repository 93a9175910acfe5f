//! Two engines with UCX's tcp transport on loopback. The test sets the environment, so it has a process to itself.

use std::env;

use tutti_datatype::Buffer;
use tutti_engine::{Context, Envelope, Mode, Peer, testing};
use tutti_params::{Params, Pml};

/// Enough for a polling rank to look for losses.
const FAILED_POLLS: usize = 1 << 16;

#[test]
fn a_peer_that_is_well_is_no_loss() {
    // SAFETY: no other thread reads the environment yet.
    unsafe {
        env::set_var("UCX_TLS", "tcp");
        env::set_var("UCX_NET_DEVICES", "lo");
    }
    let engines = testing::cluster(&[0, 1], &[0, 1]);
    if let Err(error) = engines[0].start_ucx(&Params { pml: Pml::Ucx, ..Params::default() }) {
        assert!(env::var_os("TUTTITEST_NO_SKIPS").is_none() && env::var_os("CI").is_none(), "{error}");
        return eprintln!("skipped: {error}");
    }
    let envelope = Envelope { context: Context::WORLD, source: 0, tag: 0 };
    let _ = engines[0].send(Peer(1), envelope, &Buffer::empty(), Mode::Standard);
    (0..FAILED_POLLS).for_each(|_| engines[0].poll_failed());
    assert!(!engines[0].has_losses());
}
