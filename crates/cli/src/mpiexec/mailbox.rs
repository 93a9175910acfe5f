//! A channel between threads whose receiver can wait in a poller. Posting never waits.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};

/// Its descriptor becomes readable when the mailbox is dropped.
pub struct Postman<T> {
    letters: mpsc::Sender<T>,
    bell: Arc<UnixStream>,
}

pub struct Mailbox<T> {
    letters: mpsc::Receiver<T>,
    bell: UnixStream,
}

pub fn mailbox<T>() -> io::Result<(Postman<T>, Mailbox<T>)> {
    let ((button, bell), (sender, receiver)) = (UnixStream::pair()?, mpsc::channel());
    [&button, &bell].into_iter().try_for_each(|end| end.set_nonblocking(true))?;
    Ok((Postman { letters: sender, bell: button.into() }, Mailbox { letters: receiver, bell }))
}

impl<T> Postman<T> {
    /// Returns whether the mailbox is still there.
    pub fn post(&self, letter: T) -> bool {
        let is_posted = self.letters.send(letter).is_ok();
        // A bell that has no room is ringing already.
        let _ = (&*self.bell).write(&[0]);
        is_posted
    }
}

impl<T> Mailbox<T> {
    /// Returns `None` once every postman is gone.
    pub fn take(&self) -> Option<Vec<T>> {
        let is_abandoned = matches!((&self.bell).read(&mut [0; 512]), Ok(0));
        Some(self.letters.try_iter().collect::<Vec<_>>()).filter(|letters| !is_abandoned || !letters.is_empty())
    }
}

impl<T> Clone for Postman<T> {
    fn clone(&self) -> Self {
        Self { letters: self.letters.clone(), bell: self.bell.clone() }
    }
}

impl<T> AsFd for Postman<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}

impl<T> AsFd for Mailbox<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}
