//! Carries input to a rank behind a daemon, and tells daemons how much of their ranks' output has been written.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read};
use std::os::fd::AsFd;
use std::sync::mpsc;
use std::time::Duration;

use tutti_sys::socket::{Poller, wait_until_readable};
use tutti_sys::thread::spawn_without_signals;

use super::remote::Daemons;
use crate::mpiexec::event::Event;
use crate::mpiexec::link::{CHUNK_BYTES, Order, Stream};
use crate::mpiexec::mailbox::{Mailbox, Postman, mailbox};
use crate::mpiexec::output::{Chunk, Outlet, Relay};
use crate::mpiexec::plan::FIRST_JOB;

/// How often a job in the background looks whether the terminal is its own again.
const BACKGROUND_PAUSE: Duration = Duration::from_millis(100);

pub struct Streams<'a> {
    poller: &'a Poller,
    /// Opened on first use.
    post: Option<(Postman<Letter>, Mailbox<Letter>)>,
    /// Asks the thread that reads for one more chunk.
    reader: Option<mpsc::Sender<()>>,
}

/// An order for a site, from another thread.
struct Letter {
    site: u32,
    crew: u32,
    order: Order,
    data: Vec<u8>,
}

impl<'a> Streams<'a> {
    pub fn new(poller: &'a Poller) -> Self {
        Self { poller, post: None, reader: None }
    }

    pub fn pass_on(
        &mut self,
        site: u32,
        crew: u32,
        stream: Stream,
        outlet: Outlet,
        bytes: Vec<u8>,
        relay: &Relay,
    ) -> io::Result<()> {
        let (postman, key, len) = (self.postman()?, stream.key(crew), bytes.len() as u32);
        let receipt = Box::new(move |is_refused| {
            postman.post(Letter {
                site,
                crew,
                order: Order::Written { stream, bytes: len, is_refused },
                data: Vec::new(),
            });
        });
        relay.pass(Chunk { key, outlet, bytes, receipt });
        Ok(())
    }

    pub fn read_for(&mut self, site: u32) -> io::Result<()> {
        if self.reader.is_none() {
            let (postman, (reader, wishes)) = (self.postman()?, mpsc::channel());
            let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
            // With SIGTTIN blocked, a read in the background fails, and does not stop the whole job.
            spawn_without_signals("tutti-input", move || {
                for () in wishes {
                    postman.post(Letter { site, crew: FIRST_JOB, order: Order::Input, data: read_chunk(&input) });
                }
            })?;
            self.reader = Some(reader);
        }
        self.reader.iter().for_each(|reader| _ = reader.send(()));
        Ok(())
    }

    pub fn deliver(&self, daemons: &mut Daemons<'_>) {
        for letter in self.post.iter().filter_map(|(_, mailbox)| mailbox.take()).flatten() {
            daemons.order(letter.site, letter.crew, &letter.order, &letter.data);
        }
    }

    pub fn close(&mut self) {
        self.post = None;
    }

    fn postman(&mut self) -> io::Result<Postman<Letter>> {
        if let Some((postman, _)) = &self.post {
            return Ok(postman.clone());
        }
        let (postman, mailbox) = mailbox()?;
        self.poller.add(&mailbox, Event::Streams.token(FIRST_JOB))?;
        Ok(self.post.insert((postman, mailbox)).0.clone())
    }
}

/// Returns nothing at the end.
fn read_chunk(mut input: &File) -> Vec<u8> {
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        // A read that began before Ctrl-Z would take a line from the shell.
        wait_until_readable(input);
        match input.read(&mut chunk) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) if error.raw_os_error() == Some(libc::EIO) && input.is_terminal() => {
                std::thread::sleep(BACKGROUND_PAUSE);
            }
            result => {
                chunk.truncate(result.unwrap_or(0));
                return chunk;
            }
        }
    }
}
