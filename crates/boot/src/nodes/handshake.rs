//! How both ends of a connection prove that they know a [`Secret`], without sending it.
//!
//! 1. The caller says who it is and whom it wants, and gives a challenge.
//! 2. The callee says whether that is its name, gives a challenge, and proves the secret over all that was said.
//! 3. The caller proves it too.
//! 4. The callee admits it. Until then either may hang up, and nothing is lost.
//!
//! Each message has a fixed length and is read exactly, so the bytes that follow stay in the socket.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use tutti_sys::socket::{Poller, stream};

use super::Secret;

const MAGIC: [u8; 8] = *b"tutti/1\n";
const CHALLENGE: usize = 16;
const PROOF: usize = 32;
const HELLO: usize = MAGIC.len() + 2 * size_of::<u64>() + CHALLENGE;
const ANSWER: usize = 1 + CHALLENGE + PROOF;

const IT_IS_ME: u8 = b'y';
/// The names differ only in their upper halves, where ranks have their job's number.
const OTHER_JOB: u8 = b'j';
const SOMEBODY_ELSE: u8 = b'n';
const ADMITTED: u8 = b'a';

/// The end that has connected.
pub struct Caller {
    key: Secret,
    hello: [u8; HELLO],
    inbox: Inbox,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Asking,
    /// The callee is the right one, and has been sent the proof.
    Proven,
    Admitted,
}

/// The end that has accepted.
pub struct Callee {
    me: u64,
    inbox: Inbox,
    /// Who the caller claims to be, and the proof that it owes.
    claim: Option<(u64, [u8; PROOF])>,
}

/// The caller's whole part, for a thread that can wait.
pub fn call(socket: impl AsFd, key: &Secret, from: u64, to: u64, patience: Duration) -> io::Result<()> {
    let (deadline, poller) = (Instant::now() + patience, Poller::new()?);
    poller.add(&socket, 0)?;
    let mut caller = Caller::start(&socket, key, from, to)?;
    while caller.advance(&socket)? != Stage::Admitted {
        if poller.wait(Some(deadline)).next().is_none() && Instant::now() >= deadline {
            return Err(ErrorKind::TimedOut.into());
        }
    }
    Ok(())
}

impl Caller {
    /// The socket must have connected.
    pub fn start(socket: impl AsFd, key: &Secret, from: u64, to: u64) -> io::Result<Self> {
        let parts = [&MAGIC[..], &from.to_le_bytes(), &to.to_le_bytes(), &Secret::random()?.0[..CHALLENGE]].concat();
        say(socket.as_fd(), &parts)?;
        let hello = parts.try_into().expect("the parts of a hello");
        Ok(Self { key: *key, hello, inbox: Inbox::default(), stage: Stage::Asking })
    }

    /// Reads what has arrived, and never waits. It fails with `ResourceBusy` if the callee is the wanted rank of
    /// another job, and with `PermissionDenied` if it is anybody else.
    pub fn advance(&mut self, socket: impl AsFd) -> io::Result<Stage> {
        match self.stage {
            Stage::Asking => {
                let Some(answer) = self.inbox.take::<ANSWER>(socket.as_fd())? else { return Ok(self.stage) };
                let (challenge, proof) = answer[1..].split_at(CHALLENGE);
                match answer[0] {
                    IT_IS_ME if is_same(proof, &self.key.proof(&[b"callee", &self.hello, challenge])) => {}
                    OTHER_JOB => return Err(io::Error::new(ErrorKind::ResourceBusy, "another job answers there")),
                    _ => return Err(denied("somebody else answers there")),
                }
                say(socket.as_fd(), &self.key.proof(&[b"caller", &self.hello, challenge]))?;
                self.stage = Stage::Proven;
            }
            Stage::Proven => match self.inbox.take(socket.as_fd())? {
                Some([ADMITTED]) => self.stage = Stage::Admitted,
                Some(_) => return Err(denied("the other end has broken off the handshake")),
                None => {}
            },
            Stage::Admitted => {}
        }
        Ok(self.stage)
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }
}

impl Callee {
    pub fn new(me: u64) -> Self {
        Self { me, inbox: Inbox::default(), claim: None }
    }

    /// Reads what has arrived, and never waits. Returns the caller's name once it has proved the key for that name.
    pub fn advance(&mut self, socket: impl AsFd, key_for: impl FnOnce(u64) -> Secret) -> io::Result<Option<u64>> {
        let socket = socket.as_fd();
        if let Some((from, owed)) = self.claim {
            let Some(proof) = self.inbox.take::<PROOF>(socket)? else { return Ok(None) };
            return if is_same(&proof, &owed) { Ok(Some(from)) } else { Err(denied("the caller lacks the secret")) };
        }
        let Some(hello) = self.inbox.take::<HELLO>(socket)? else { return Ok(None) };
        let &[MAGIC, from, to, ..] = hello.as_chunks().0 else { return Err(denied("the caller is not Tutti")) };
        let (from, to) = (u64::from_le_bytes(from), u64::from_le_bytes(to));
        if to != self.me {
            say(socket, &[if to as u32 == self.me as u32 { OTHER_JOB } else { SOMEBODY_ELSE }; ANSWER])?;
            return Err(denied("the caller wants somebody else"));
        }
        let (key, challenge) = (key_for(from), &Secret::random()?.0[..CHALLENGE]);
        say(socket, &[&[IT_IS_ME], challenge, &key.proof(&[b"callee", &hello, challenge])].concat())?;
        self.claim = Some((from, key.proof(&[b"caller", &hello, challenge])));
        Ok(None)
    }

    /// After `advance` has named the caller.
    pub fn admit(self, socket: impl AsFd) -> io::Result<()> {
        say(socket.as_fd(), &[ADMITTED])
    }
}

/// The part of a message that has arrived.
struct Inbox {
    bytes: [u8; ANSWER],
    len: usize,
}

impl Default for Inbox {
    fn default() -> Self {
        Self { bytes: [0; _], len: 0 }
    }
}

impl Inbox {
    fn take<const LEN: usize>(&mut self, socket: BorrowedFd<'_>) -> io::Result<Option<[u8; LEN]>> {
        let room = &mut self.bytes[self.len..LEN];
        // SAFETY: `room` is a slice, and not empty since a whole message is taken at once.
        self.len += unsafe { stream::read(socket, room.as_mut_ptr(), room.len()) }?;
        let message = self.bytes[..self.len].try_into().ok();
        self.len %= LEN;
        Ok(message)
    }
}

/// A new connection has room for any of the messages.
fn say(socket: BorrowedFd<'_>, message: &[u8]) -> io::Result<()> {
    // SAFETY: there is no body.
    let written = unsafe { stream::write(socket, message, message.as_ptr(), 0) }?;
    if written == message.len() { Ok(()) } else { Err(ErrorKind::WriteZero.into()) }
}

/// Takes the same time wherever they differ.
fn is_same(given: &[u8], wanted: &[u8; PROOF]) -> bool {
    given.iter().zip(wanted).fold(0, |differences, (a, b)| std::hint::black_box(differences | (a ^ b))) == 0
}

fn denied(cause: &str) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, cause)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::os::unix::net::UnixStream;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    const KEY: Secret = Secret([7; 32]);
    const ME: u64 = 5 << 32 | 2;

    fn meet(callers_key: Secret, to: u64) -> io::Result<Option<u64>> {
        let (near, far) = UnixStream::pair()?;
        let (mut caller, mut callee) = (Caller::start(&near, &callers_key, 9, to)?, Callee::new(ME));
        assert!(!matches!(callee.advance(&far, |_| KEY), Ok(Some(_))));
        assert_eq!(caller.advance(&near)?, Stage::Proven);
        let name = callee.advance(&far, |_| KEY)?;
        callee.admit(&far)?;
        assert_eq!(caller.advance(&near)?, Stage::Admitted);
        Ok(name)
    }

    #[test]
    fn only_the_right_name_and_key_pass() {
        assert_eq!(meet(KEY, ME).unwrap(), Some(9));
        assert_eq!(meet(Secret([8; 32]), ME).unwrap_err().kind(), ErrorKind::PermissionDenied);
        assert_eq!(meet(KEY, ME + 1).unwrap_err().kind(), ErrorKind::PermissionDenied);
        assert_eq!(meet(KEY, ME + (1 << 32)).unwrap_err().kind(), ErrorKind::ResourceBusy);
    }

    #[test]
    fn the_callees_own_proof_does_not_pass_as_the_callers() {
        let ((mut near, far), mut callee, mut answer) = (UnixStream::pair().unwrap(), Callee::new(ME), [0; ANSWER]);
        Caller::start(&near, &Secret([0; 32]), 9, ME).unwrap();
        callee.advance(&far, |_| KEY).unwrap();
        near.read_exact(&mut answer).unwrap();
        near.write_all(&answer[ANSWER - PROOF..]).unwrap();
        assert!(callee.advance(&far, |_| KEY).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn garbage_passes_neither_end(starts_well: bool, garbage in vec(any::<u8>(), 0..200), step in 1..60usize) {
            let ((mut to_callee, at_callee), (mut to_caller, at_caller)) = (UnixStream::pair()?, UnixStream::pair()?);
            let (mut callee, mut caller) = (Callee::new(ME), Caller::start(&at_caller, &KEY, 9, ME)?);
            if starts_well {
                to_callee.write_all([MAGIC, [1; 8], ME.to_le_bytes()].as_flattened())?;
                to_caller.write_all(&[IT_IS_ME])?;
            }
            for part in garbage.chunks(step) {
                to_callee.write_all(part)?;
                to_caller.write_all(part)?;
                prop_assert!(!matches!(callee.advance(&at_callee, |_| KEY), Ok(Some(_))));
                prop_assert!(!matches!(caller.advance(&at_caller), Ok(Stage::Proven | Stage::Admitted)));
            }
        }
    }
}
