//! `MPI_Comm_join`: two processes introduce themselves through a socket of the program's.

use std::fmt::Display;
use std::os::fd::{AsRawFd, BorrowedFd};

use tutti_engine::Context;
use tutti_sys::socket::{stream, wait_until_writable};

use super::input::await_input;
use crate::error::{Class, Error, Result, fallible_step};
use crate::handle::CommHandle;
use crate::process::Process;

const MAGIC: u64 = u64::from_le_bytes(*b"tuttijn1");
const LONGEST_INTRODUCTION: u64 = 1 << 10;

impl Process {
    /// Reads exactly what the other side writes, so the socket is left as it was found.
    pub fn join(&self, fd: i32) -> Result<CommHandle> {
        if fd < 0 {
            return Err(Error::new(Class::Arg, format!("The argument fd is {fd}, which is no socket.")));
        }
        // SAFETY: the program keeps it open during the call. If it is not open, the system calls fail.
        let socket = unsafe { BorrowedFd::borrow_raw(fd) };
        let comm = self.comm(CommHandle::SELF)?;
        fallible_step("joining")?;
        self.engine().expect_strangers().map_err(|error| Error::new(Class::Other, format!("Cannot join: {error}.")))?;
        let (ours, introduction) = (self.engine().fresh_context().0, self.introduce_self());
        write_words(socket, &[&[MAGIC, ours, introduction.len() as u64], &introduction[..]].concat())?;
        let [MAGIC, theirs, len @ ..=LONGEST_INTRODUCTION] = self.read_words(socket, 3)?[..] else {
            return Err(unusable(socket, "the other end has sent something other than Tutti's MPI_Comm_join"));
        };
        let partner = self.recognise_one(&self.read_words(socket, len as usize)?);
        let partner = partner.map_err(|error| unusable(socket, error))?;
        if partner == self.engine().me() {
            return Err(unusable(socket, "both ends are in this process"));
        }
        self.link(&comm, &self.trade_greetings(&comm, Context(ours.min(theirs)), partner)?)
    }

    fn read_words(&self, socket: BorrowedFd<'_>, count: usize) -> Result<Vec<u64>> {
        let mut words = vec![[0; 8]; count];
        let mut room = words.as_flattened_mut();
        while !room.is_empty() {
            await_input(self, socket, "the other end of the socket", || false)?;
            // SAFETY: `room` is a slice, and not empty.
            let len = unsafe { stream::read(socket, room.as_mut_ptr(), room.len()) };
            room = &mut room[len.map_err(|error| unusable(socket, error))?..];
        }
        Ok(words.into_iter().map(u64::from_le_bytes).collect())
    }
}

fn write_words(socket: BorrowedFd<'_>, words: &[u64]) -> Result<()> {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let mut rest = &bytes[..];
    loop {
        // SAFETY: `rest` is a slice.
        let len = unsafe { stream::write(socket, &[], rest.as_ptr(), rest.len()) };
        rest = &rest[len.map_err(|error| unusable(socket, error))?..];
        if rest.is_empty() {
            return Ok(());
        }
        wait_until_writable(socket);
    }
}

fn unusable(socket: BorrowedFd<'_>, cause: impl Display) -> Error {
    Error::new(Class::Arg, format!("Cannot join through the argument fd, which is {}: {cause}.", socket.as_raw_fd()))
}
