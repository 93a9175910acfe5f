//! A rank's standard output or error, in whole lines.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;

use tutti_sys::socket::{Poller, set_nonblocking};

/// More than a pipe holds, and yet a rank that never stops printing cannot hold up the others.
const MOST_BYTES_AT_ONCE: u64 = 2 << 20;

pub struct Stream {
    /// `None` once it has closed.
    pipe: Option<File>,
    unfinished: Vec<u8>,
}

impl Stream {
    pub fn new(pipe: impl Into<OwnedFd>, poller: &Poller) -> io::Result<Self> {
        let pipe = File::from(pipe.into());
        set_nonblocking(&pipe)?;
        poller.add(&pipe, 0)?;
        Ok(Self { pipe: Some(pipe), unfinished: Vec::new() })
    }

    /// The lines that have arrived. The `last` reading also gives one that has no end.
    pub fn lines(&mut self, poller: &Poller, last: bool) -> Vec<String> {
        let Some(pipe) = &self.pipe else { return Vec::new() };
        let is_open = match pipe.take(MOST_BYTES_AT_ONCE).read_to_end(&mut self.unfinished) {
            Ok(len) => len as u64 == MOST_BYTES_AT_ONCE,
            Err(error) => error.kind() == ErrorKind::WouldBlock,
        };
        let mut end = self.unfinished.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        if last || !is_open {
            poller.remove(pipe);
            (self.pipe, end) = (None, self.unfinished.len());
        }
        let finished: Vec<_> = self.unfinished.drain(..end).collect();
        String::from_utf8_lossy(&finished).lines().map(String::from).collect()
    }
}
