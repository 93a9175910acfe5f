//! One line on a terminal that says how far a long command has come.

use std::io::{self, IsTerminal, Write};

const BAR_WIDTH: usize = 30;

/// The cursor goes back to the margin, so that a message of `mpiexec` starts there.
pub fn show(progress: &str) {
    if io::stderr().is_terminal() {
        // Progress that cannot be shown is no reason to stop.
        let _ = write!(io::stderr(), "\x1b[K{progress}\r");
    }
}

/// `done` is from 0 to 1.
pub fn bar(done: f64) -> String {
    let filled = "#".repeat((done * BAR_WIDTH as f64) as usize);
    format!("[{filled:-<BAR_WIDTH$}] {:3.0}%", (done * 100.0).floor())
}
