//! What a rank and `mpiexec` say to each other.
//!
//! A message is one packet of NUL-separated fields, the first of which names it. Readers ignore fields beyond those
//! they know, so messages can grow.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::str::{FromStr, Split};

use tutti_sys::socket::Connection;

/// Names the abstract socket on which `mpiexec` listens.
pub const SOCKET_VARIABLE: &str = "TUTTI_LAUNCHER_SOCKET";
pub const RANK_VARIABLE: &str = "TUTTI_LAUNCHER_RANK";

/// Changes when old and new would misunderstand each other.
pub const VERSION: u32 = 1;

/// What a rank is told about itself and its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    pub job: u32,
    pub rank: u32,
    pub size: u32,
    pub app_number: u32,
    pub app_size: u32,
    pub universe_size: u32,
    pub is_crowded: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// From a process that wants to act as this rank.
    Hello {
        version: u32,
        rank: u32,
    },
    /// Accepts it, and carries the segment, the board and, for a profile, the records.
    Welcome(Identity),
    /// A living process already is that rank, so the asker is a program that the rank started.
    Taken,
    /// The rank goes on, but has reported a mistake for which the job must fail.
    Finding,
    Refused {
        reason: String,
    },
    Abort {
        code: i32,
    },
}

impl Message {
    pub fn send(&self, connection: &Connection, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        connection.send(self.encode().as_bytes(), descriptors)
    }

    /// Waits for a message. The end of the connection is an error.
    pub fn receive(connection: &Connection) -> io::Result<(Self, Vec<OwnedFd>)> {
        let (bytes, descriptors) = connection.receive()?.ok_or(io::ErrorKind::ConnectionReset)?;
        let message = str::from_utf8(&bytes).ok().and_then(Self::decode).ok_or(io::ErrorKind::InvalidData)?;
        Ok((message, descriptors))
    }

    fn encode(&self) -> String {
        match self {
            Self::Hello { version, rank } => format!("hello\0{version}\0{rank}"),
            Self::Welcome(Identity { job, rank, size, app_number, app_size, universe_size, is_crowded }) => {
                format!("welcome\0{job}\0{rank}\0{size}\0{app_number}\0{app_size}\0{universe_size}\0{is_crowded}")
            }
            Self::Taken => "taken".into(),
            Self::Finding => "finding".into(),
            Self::Refused { reason } => format!("refused\0{reason}"),
            Self::Abort { code } => format!("abort\0{code}"),
        }
    }

    fn decode(text: &str) -> Option<Self> {
        let fields = &mut text.split('\0');
        Some(match fields.next()? {
            "hello" => Self::Hello { version: next(fields)?, rank: next(fields)? },
            "welcome" => Self::Welcome(Identity {
                job: next(fields)?,
                rank: next(fields)?,
                size: next(fields)?,
                app_number: next(fields)?,
                app_size: next(fields)?,
                universe_size: next(fields)?,
                is_crowded: next(fields)?,
            }),
            "taken" => Self::Taken,
            "finding" => Self::Finding,
            "refused" => Self::Refused { reason: next(fields)? },
            "abort" => Self::Abort { code: next(fields)? },
            _ => return None,
        })
    }
}

fn next<T: FromStr>(fields: &mut Split<'_, char>) -> Option<T> {
    fields.next()?.parse().ok()
}

/// A random job number. It is never zero.
pub fn new_job_number() -> u32 {
    (tutti_sys::process::random() as u32).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_message_survives_a_connection() {
        let identity =
            Identity { job: 9, rank: 1, size: 5, app_number: 2, app_size: 3, universe_size: 8, is_crowded: true };
        let (near, far) = Connection::pair().unwrap();
        for message in [
            Message::Hello { version: VERSION, rank: 7 },
            Message::Welcome(identity),
            Message::Taken,
            Message::Finding,
            Message::Refused { reason: "not now".into() },
            Message::Abort { code: -3 },
        ] {
            message.send(&near, &[]).unwrap();
            assert_eq!(Message::receive(&far).unwrap().0, message);
        }
        drop(near);
        assert!(far.is_closed() && Message::receive(&far).is_err());
    }

    #[test]
    fn extra_fields_are_ignored_and_missing_ones_are_not() {
        assert_eq!(Message::decode("abort\x004\0later"), Some(Message::Abort { code: 4 }));
        assert_eq!(Message::decode("hello\x001"), None);
        assert_eq!(Message::decode("nonsense"), None);
    }
}
