//! Why a command cannot go on, and how it tells the user.

use std::fmt::Display;
use std::io::{self, Write};

use tutti_params::ParamError;

pub type Result<T> = std::result::Result<T, Fault>;

/// One line for the user, and the exit status.
#[derive(Clone, Debug)]
pub struct Fault {
    pub message: String,
    pub status: u8,
}

impl Fault {
    /// The command line or a setting is wrong.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { message: message.into(), status: 2 }
    }

    /// Anything else has gone wrong.
    pub fn failure(message: impl Into<String>) -> Self {
        Self { message: message.into(), status: 1 }
    }

    /// The system did not let us do something.
    pub fn cannot(action: impl Display, cause: &io::Error) -> Self {
        Self::failure(format!("cannot {action}: {}", describe(cause)))
    }
}

impl From<ParamError> for Fault {
    fn from(error: ParamError) -> Self {
        Self::usage(error.to_string())
    }
}

/// The error's text without its number.
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

/// Writes one line to standard error in one piece.
pub fn say(command: &str, message: &str) {
    // With standard error closed there is nobody to tell.
    let _ = io::stderr().write_all(format!("{command}: {message}\n").as_bytes());
}

/// Writes a command's answer. A reader that has seen enough is no fault.
pub fn answer(text: impl AsRef<[u8]>) -> Result<u8> {
    match io::stdout().write_all(text.as_ref()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Fault::cannot("write the answer", &error)),
        _ => Ok(0),
    }
}
