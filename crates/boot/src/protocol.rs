//! What a rank and `mpiexec` say to each other.
//!
//! A message is one packet of NUL-separated fields, the first of which names it. Readers ignore fields beyond those
//! they know, so messages can grow.

use std::ffi::OsString;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};

use tutti_sys::socket::{Connection, LONGEST_MESSAGE};

use crate::fields::records;
use crate::naming::Errand;
use crate::picture::{Picture, Standstill};
use crate::{Crash, Field, Fields};

/// Names the abstract socket on which `mpiexec` listens.
pub const SOCKET_VARIABLE: &str = "TUTTI_LAUNCHER_SOCKET";
pub const RANK_VARIABLE: &str = "TUTTI_LAUNCHER_RANK";
/// Set for the ranks of a simulated job, to the speed in flop/s that this machine is taken to have.
pub const SIMULATED_VARIABLE: &str = "TUTTI_LAUNCHER_SIMULATES";

/// Changes when old and new would misunderstand each other.
pub const VERSION: u32 = 6;

records! {
    /// What a rank is told about itself and its job.
    #[derive(Copy)]
    pub struct Identity {
        pub job: u32,
        pub rank: u32,
        pub size: u32,
        pub app_number: u32,
        pub app_size: u32,
        pub universe_size: u32,
        pub is_crowded: bool,
        /// The number by which `mpiexec` calls a spawned job, or 0.
        pub spawn: u32,
        pub spans_nodes: bool,
        pub is_simulated: bool,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// From a process that wants to act as this rank.
    Hello {
        version: u32,
        rank: u32,
    },
    /// Accepts it, and carries the segment, the board, perhaps a profile's records or a parent's greeting, and on
    /// several nodes the directory and the rank's listener. A simulation has its fold in place of the listener.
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
    /// A rank claims that it cannot go on by itself, or takes that back.
    Standstill(Option<Standstill>),
    /// To the question on the board.
    Answer {
        question: u32,
        standstill: Option<Standstill>,
        picture: Picture,
    },
    Crash(Crash),
    /// From `tutti inspect`, in place of `Hello`.
    Inspect {
        version: u32,
    },
    /// Answers it, and carries a file that holds the survey.
    Surveyed,
    /// Carries a [`crate::spawn::Request`], and a connection for the reply.
    Spawn,
    /// A spawned rank has initialized MPI, and can be reached.
    Ready {
        introduction: Vec<u64>,
    },
    /// Answers `Spawn` once all are ready, and carries their introductions.
    Spawned,
    /// A singleton asks for no more ranks, and waits for the end of those that run.
    Leaving,
    /// Carries a connection for the answer.
    Name(Errand),
    Named {
        port: Option<OsString>,
    },
}

impl Message {
    pub fn send(&self, connection: &Connection, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        connection.send(self.encode().as_bytes(), descriptors)
    }

    /// Waits for a message. The end of the connection is an error.
    pub fn receive(connection: &Connection) -> io::Result<(Self, Vec<OwnedFd>)> {
        let (bytes, descriptors) = connection.receive()?.ok_or(io::ErrorKind::ConnectionReset)?;
        let message = str::from_utf8(&bytes).ok().and_then(Self::from_text).ok_or(io::ErrorKind::InvalidData)?;
        Ok((message, descriptors))
    }

    /// Makes an answer short enough to be sent.
    pub(crate) fn shorten(&mut self) {
        while self.encode().len() > LONGEST_MESSAGE
            && let Self::Answer { picture, .. } = self
        {
            picture.shorten();
        }
    }

    fn encode(&self) -> String {
        match self {
            Self::Hello { version, rank } => format!("hello\0{version}\0{rank}"),
            Self::Welcome(identity) => format!("welcome\0{}", identity.to_text()),
            Self::Taken => "taken".into(),
            Self::Finding => "finding".into(),
            Self::Refused { reason } => format!("refused\0{reason}"),
            Self::Abort { code } => format!("abort\0{code}"),
            Self::Standstill(claim) => format!("standstill\0{}", claim.to_text()),
            Self::Answer { question, standstill, picture } => {
                format!("answer\0{question}\0{}{}", standstill.to_text(), picture.to_text())
            }
            Self::Crash(crash) => format!("crash\0{}", crash.to_text()),
            Self::Inspect { version } => format!("inspect\0{version}"),
            Self::Surveyed => "surveyed".into(),
            Self::Spawn => "spawn".into(),
            Self::Ready { introduction } => format!("ready\0{}", introduction.to_text()),
            Self::Spawned => "spawned".into(),
            Self::Leaving => "leaving".into(),
            Self::Name(errand) => format!("name\0{}", errand.to_text()),
            Self::Named { port } => format!("named\0{}", port.to_text()),
        }
    }
}

/// It may take all the fields that follow, so it comes last in whatever holds it.
impl Field for Message {
    fn write(&self, text: &mut String) {
        *text += &self.encode();
    }

    fn read(fields: &mut Fields<'_>) -> Option<Self> {
        Some(match fields.next()? {
            "hello" => Self::Hello { version: Field::read(fields)?, rank: Field::read(fields)? },
            "welcome" => Self::Welcome(Field::read(fields)?),
            "taken" => Self::Taken,
            "finding" => Self::Finding,
            "refused" => Self::Refused { reason: Field::read(fields)? },
            "abort" => Self::Abort { code: Field::read(fields)? },
            "standstill" => Self::Standstill(Field::read(fields)?),
            "answer" => Self::Answer {
                question: Field::read(fields)?,
                standstill: Field::read(fields)?,
                picture: Field::read(fields)?,
            },
            "crash" => Self::Crash(Field::read(fields)?),
            "inspect" => Self::Inspect { version: Field::read(fields)? },
            "surveyed" => Self::Surveyed,
            "spawn" => Self::Spawn,
            "ready" => Self::Ready { introduction: Field::read(fields)? },
            "spawned" => Self::Spawned,
            "leaving" => Self::Leaving,
            "name" => Self::Name(Field::read(fields)?),
            "named" => Self::Named { port: Field::read(fields)? },
            _ => return None,
        })
    }
}

/// A random job number. It is never zero.
pub fn new_job_number() -> u32 {
    (tutti_sys::process::random() as u32).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::{Place, Transfer, Wait};

    fn place() -> Place {
        Place { file: "/opt/a b/solver".into(), address: 4660 }
    }

    fn answer(threads: usize) -> Message {
        let transfers = vec![Transfer { tag: Some(7), comm: "\"halo\"".into(), ..Transfer::default() }];
        let wait = Wait { call: "MPI_Recv".into(), callers: vec![place(); 8], transfers, ..Wait::default() };
        let picture = Picture { waits: vec![wait; threads], ..Picture::default() };
        Message::Answer { question: 3, standstill: None, picture }
    }

    #[test]
    fn an_answer_for_many_threads_is_cut_to_fit_and_counts_the_rest() {
        let mut message = answer(300);
        message.shorten();
        let (near, far) = Connection::pair().unwrap();
        message.send(&near, &[]).unwrap();
        let Message::Answer { picture, .. } = Message::receive(&far).unwrap().0 else { panic!("no answer") };
        assert!(picture.waits.len() > 100);
        assert_eq!(picture.waits.len() + picture.other_threads as usize, 300);
    }

    #[test]
    fn every_message_survives_a_connection() {
        let identity = Identity {
            job: 9,
            rank: 1,
            size: 5,
            app_number: 2,
            app_size: 3,
            universe_size: 8,
            is_crowded: true,
            spawn: 4,
            spans_nodes: true,
            is_simulated: true,
        };
        let (near, far) = Connection::pair().unwrap();
        for message in [
            Message::Hello { version: VERSION, rank: 7 },
            Message::Welcome(identity),
            Message::Taken,
            Message::Finding,
            Message::Refused { reason: "not now".into() },
            Message::Abort { code: -3 },
            Message::Standstill(Some(Standstill { epoch: 4, sent: 5, received: 6 })),
            answer(2),
            Message::Crash(Crash {
                host: "node".into(),
                signal: 11,
                address: Some(0),
                is_stack_overflow: false,
                frames: vec![place(); 2],
            }),
            Message::Inspect { version: VERSION },
            Message::Surveyed,
            Message::Spawn,
            Message::Ready { introduction: vec![1, u64::MAX] },
            Message::Spawned,
            Message::Leaving,
            Message::Name(Errand { service: 7, publish: Some("a port".into()), withdraw: false }),
            Message::Named { port: None },
        ] {
            message.send(&near, &[]).unwrap();
            assert_eq!(Message::receive(&far).unwrap().0, message);
        }
        drop(near);
        assert!(far.is_closed() && Message::receive(&far).is_err());
    }

    #[test]
    fn extra_fields_are_ignored_and_missing_ones_are_not() {
        assert_eq!(Message::from_text("abort\x004\0later"), Some(Message::Abort { code: 4 }));
        assert_eq!(Message::from_text("hello\x001"), None);
        assert_eq!(Message::from_text("nonsense"), None);
    }
}
