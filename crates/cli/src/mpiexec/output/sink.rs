//! Standard output or standard error, with the streams that are merged into it.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::time::Duration;

use tutti_sys::socket::wait_until_writable;

use super::merger::Merger;

/// How long finished lines wait for another rank to end its line. At a terminal, that line is probably a prompt.
const PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE_AT_TERMINAL: Duration = Duration::from_millis(300);

pub struct Sink {
    /// `None` after a write has failed.
    file: Option<File>,
    pub merger: Merger,
    pub has_lost_reader: bool,
    pub receipts: Vec<Box<dyn FnOnce(bool) + Send>>,
    is_within_line: bool,
    shows_status: bool,
}

pub fn patience(file: &impl IsTerminal) -> Duration {
    if file.is_terminal() { PATIENCE_AT_TERMINAL } else { PATIENCE }
}

impl Sink {
    pub fn new(file: File) -> Self {
        let merger = Merger::new(patience(&file));
        Self {
            file: Some(file),
            merger,
            has_lost_reader: false,
            receipts: Vec::new(),
            is_within_line: false,
            shows_status: false,
        }
    }

    /// Replaces the status line. The cursor goes back to its start.
    pub fn show(&mut self, line: &str) {
        let is_wanted = !self.is_within_line && (self.shows_status || !line.is_empty());
        if let Some(file) = self.file.as_mut().filter(|_| is_wanted) {
            self.shows_status = write_all(file, format!("\x1b[K{line}\r").as_bytes()).is_ok() && !line.is_empty();
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if let Some(&last) = self.merger.ready.last() {
            self.show("");
            self.is_within_line = last != b'\n';
        }
        let result = self.file.as_mut().map_or(Ok(()), |file| write_all(file, &self.merger.ready));
        self.merger.ready.clear();
        result.inspect_err(|_| self.file = None)
    }
}

/// Unlike `Write::write_all`, copes with a file that another process has made nonblocking.
fn write_all(file: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(len) => bytes = &bytes[len..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                wait_until_writable(&*file)
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
