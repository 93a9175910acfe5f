//! Which connections are read when.

use std::io;
use std::sync::Arc;

use tutti_sys::socket::stream;

use super::frame::Piece;
use super::link::Link;
use super::{Line, NUDGE, Net};
use crate::Header;

/// So few connections are cheaper to read than to ask the poller about.
const FEW: usize = 2;
/// Between two looks at all sockets, only the one that spoke last is read, which saves a system call for each message.
const POLLS_PER_SURVEY: u32 = 4;
/// After this many polls without traffic, system calls become rare, so that shared memory is not slowed down.
const POLLS_UNTIL_QUIET: u32 = 1 << 12;
const POLLS_PER_QUIET_SURVEY: u32 = 64;

#[derive(Default)]
pub struct Input {
    /// The lines that have a connection.
    pub open: Vec<Line>,
    /// Lines to read once each; the last may have been read already.
    ready: Vec<Line>,
    is_last_read: bool,
    last_speaker: Option<Line>,
    pub polls_since_traffic: u32,
    pub must_survey: bool,
    has_worked: bool,
}

impl Input {
    pub fn note_traffic(&mut self) {
        self.polls_since_traffic %= POLLS_PER_SURVEY;
    }
}

impl Net {
    /// Writes what was held back, and chooses the connections that `next` will read.
    pub fn poll(&mut self) {
        self.end_burst();
        let has_news = self.shared.take_news() | std::mem::take(&mut self.input.must_survey);
        if has_news {
            self.shared.take_changed().into_iter().for_each(|link| self.adopt(link));
        }
        let input = &mut self.input;
        input.polls_since_traffic = input.polls_since_traffic.wrapping_add(1);
        if input.polls_since_traffic == POLLS_UNTIL_QUIET {
            // A program that polls seldom must not need many polls to find a packet.
            self.shared.watch_input(&self.poller);
        }
        let is_quiet = input.polls_since_traffic > POLLS_UNTIL_QUIET;
        let interval = if is_quiet { POLLS_PER_QUIET_SURVEY } else { POLLS_PER_SURVEY };
        let is_survey = has_news || input.polls_since_traffic.is_multiple_of(interval);
        match (is_survey, input.open.len()) {
            (false, _) if is_quiet => {}
            (_, ..=FEW) => input.ready.extend(&input.open),
            (false, _) => input.ready.extend(input.last_speaker),
            (true, _) => input.ready.extend(self.poller.ready().map(|token| Line(token as u32))),
        }
    }

    /// The next packet and its sender. It stays readable until the next call.
    ///
    /// # Safety
    /// `place` may say where the next bytes of a divisible payload belong, and how many fit. That must be writable.
    pub unsafe fn next(&mut self, mut place: impl FnMut(Header) -> Option<(*mut u8, usize)>) -> Option<(u64, Piece)> {
        while let Some(&line) = self.input.ready.last() {
            let (route, input) = (&mut self.routes[line.index()], &mut self.input);
            let found = match &route.socket {
                None => Ok(None),
                Some(_) if std::mem::replace(&mut input.is_last_read, true) => route.parser.next(),
                // SAFETY: the caller vouches for the place, and the parser for its own room.
                Some(socket) => unsafe {
                    route.parser.read(&mut place, |room, len| {
                        let len = stream::read(socket, room, len)?;
                        if len > 0 {
                            route.bytes_received += len as u64;
                            (input.last_speaker, input.has_worked) = (Some(line), true);
                            input.note_traffic();
                        }
                        Ok(len)
                    })
                },
            };
            match found {
                Ok(Some(piece)) if piece.header.kind == NUDGE => continue,
                Ok(Some(piece)) => return Some((route.link.peer, piece)),
                Ok(None) => {}
                Err(error) => self.close(line, error),
            }
            self.input.ready.pop();
            self.input.is_last_read = false;
        }
        None
    }

    /// After `next` has run dry: writes the replies that were held back, and says whether the poll found anything.
    pub fn finish_poll(&mut self) -> bool {
        self.end_burst();
        std::mem::take(&mut self.input.has_worked)
    }

    pub(super) fn close(&mut self, line: Line, cause: io::Error) {
        let route = &mut self.routes[line.index()];
        self.shared.with_exchange(|exchange, _| exchange.close(&route.link, cause));
        if let Some(socket) = route.socket.take() {
            self.poller.remove(&socket);
            self.input.open.retain(|&open| open != line);
        }
        (route.loss, route.parser, self.input.has_worked) = (route.link.loss(), Default::default(), true);
    }

    fn adopt(&mut self, link: Arc<Link>) {
        let line = self.lines.get(&link.peer).copied().unwrap_or_else(|| self.add_route(link));
        let route = &mut self.routes[line.index()];
        (route.socket, route.loss, self.input.has_worked) = (route.link.socket(), route.link.loss(), true);
        match route.socket.as_ref().map(|socket| self.poller.add(socket, line.0.into())) {
            Some(Ok(())) => self.input.open.push(line),
            Some(Err(error)) => self.close(line, error),
            None => {}
        }
    }
}
