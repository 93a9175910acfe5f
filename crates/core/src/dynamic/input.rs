//! Waiting for a socket, while messages go on moving.

use std::io::{self, Write};
use std::os::fd::BorrowedFd;

use tutti_engine::Awaited;
use tutti_sys::socket::{Poller, is_readable};
use tutti_sys::thread::spawn_without_signals;

use crate::error::{Class, Error, Result};
use crate::process::Process;

/// Returns once `socket` is readable or `is_hopeless`, which is asked ten times a second at least.
pub(super) fn await_input(
    process: &Process,
    socket: BorrowedFd<'_>,
    awaited: &'static str,
    is_hopeless: impl Fn() -> bool,
) -> Result<()> {
    if is_readable(socket) {
        return Ok(());
    }
    let engine = process.engine();
    let bell = engine.doorbell(engine.me());
    let watch = || {
        let (poller, (stopped, stop)) = (Poller::new()?, io::pipe()?);
        poller.add(socket, 0).and_then(|()| poller.add(&stopped, 0))?;
        let ring_once = move || {
            while poller.wait(None).next().is_none() {}
            bell.ring();
        };
        Ok((spawn_without_signals("tutti-input", ring_once)?, stop, stopped))
    };
    let (thread, mut stop, _open) =
        watch().map_err(|error: io::Error| Error::new(Class::Other, format!("Cannot wait for {awaited}: {error}.")))?;
    let outcome = engine.wait_on(|| Awaited::Outside(awaited), || is_readable(socket) || is_hopeless());
    if stop.write_all(&[0]).is_ok() {
        // A panic there has already been reported.
        let _ = thread.join();
    }
    Ok(outcome?)
}
