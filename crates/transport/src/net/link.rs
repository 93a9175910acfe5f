//! The one connection to a peer, and what waits to be written to it. The program's thread and the watcher share it.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use tutti_sys::clock;
use tutti_sys::socket::{Unforked, stream, tcp};

use super::frame::HEAD_BYTES;
use super::locked;

/// Frames are held back up to this many bytes, and refused while the kernel has no room for that many.
const MOST_UNSENT: usize = 16 << 10;
/// As much as a shared-memory queue takes for a rank that has not started.
const MOST_BEFORE_CONNECTING: usize = 256 << 10;
/// Copying this behind its head is cheaper than a gathering write.
const LONGEST_COPIED: usize = 1 << 10;

/// A frame that was held this long was the last of its burst, and its sender has gone to compute.
const STRANDED_SECONDS: f64 = 100e-6;
/// Then frames are not held for a while: briefly after an accident, and ever longer if it is the sender's habit.
const SHORTEST_RESPITE: u32 = 64;
const LONGEST_RESPITE: u32 = 1 << 16;

const SMALLEST_PIECE: usize = 16 << 10;
/// Where the kernel does not tell its room.
const GUESSED_ROOM: usize = 128 << 10;

pub struct Socket {
    fd: Unforked,
    pub is_tcp: bool,
}

/// Why a peer is out of reach.
#[derive(Clone, Debug)]
pub struct Loss {
    /// `None` if it has ended.
    pub cause: Option<String>,
    pub noticed_at: f64,
}

pub struct Link {
    pub peer: u64,
    /// Whether the watcher has it among those with unsent bytes.
    pub is_listed: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    socket: Option<Arc<Socket>>,
    loss: Option<Loss>,
    /// A write takes the socket's error, after which a read sees only an end.
    write_error: Option<io::Error>,
    unsent: Vec<u8>,
    bytes_sent: u64,
    /// A packet has been sent that the other host may not have yet.
    is_owed: bool,
    held_at: Option<f64>,
    frames_not_to_hold: u32,
    /// The next respite is twice this. Each frame that is held wears it down.
    last_respite: u32,
}

#[derive(Clone, Copy)]
pub enum Urgency {
    Now,
    /// It is part of a burst, and may wait for the next frame. The time is the present.
    Soon(f64),
    /// Nobody needs to wait for its delivery.
    Optional,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sent {
    /// It needs no more attention.
    Whole,
    /// Some or all of it has been set aside for `flush`.
    Kept,
    Refused,
}

impl Socket {
    pub fn new(fd: impl Into<OwnedFd>, is_tcp: bool) -> Self {
        let fd = Unforked::new(fd);
        if is_tcp {
            tcp::tune(&fd);
        }
        Self { fd, is_tcp }
    }
}

impl AsFd for Socket {
    #[inline]
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Link {
    pub fn new(peer: u64) -> Self {
        Self { peer, is_listed: false.into(), state: Mutex::default() }
    }

    pub fn socket(&self) -> Option<Arc<Socket>> {
        locked(&self.state).socket.clone()
    }

    pub fn loss(&self) -> Option<Loss> {
        locked(&self.state).loss.clone()
    }

    pub fn bytes_sent(&self) -> u64 {
        locked(&self.state).bytes_sent
    }

    pub fn open(&self, socket: Socket) {
        locked(&self.state).socket = Some(Arc::new(socket));
    }

    pub fn close(&self, error: io::Error) {
        use ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, UnexpectedEof};
        let state = &mut *locked(&self.state);
        let error = state.write_error.take().unwrap_or(error);
        let has_ended = matches!(error.kind(), UnexpectedEof | ConnectionReset | ConnectionRefused | BrokenPipe);
        state.loss.get_or_insert(Loss { cause: (!has_ended).then(|| error.to_string()), noticed_at: clock::now() });
        (state.socket, state.unsent) = (None, Vec::new());
    }

    /// A lost or broken connection swallows everything.
    ///
    /// # Safety
    /// `payload` must be readable for `len` bytes.
    pub unsafe fn send(&self, head: &[u8; HEAD_BYTES], payload: *const u8, len: usize, urgency: Urgency) -> Sent {
        let state = &mut *locked(&self.state);
        let most = if state.socket.is_some() { MOST_UNSENT } else { MOST_BEFORE_CONNECTING };
        if state.unsent.len() > most && !state.flush() {
            return Sent::Refused;
        }
        state.is_owed |= !matches!(urgency, Urgency::Optional);
        if state.loss.is_some() {
            return Sent::Whole;
        }
        state.bytes_sent += (HEAD_BYTES + len) as u64;
        state.unsent.extend_from_slice(head);
        state.frames_not_to_hold = state.frames_not_to_hold.saturating_sub(1);
        // SAFETY: the caller's promise.
        unsafe {
            match urgency {
                // The watcher flushes it when it has connected.
                _ if state.socket.is_none() => {
                    state.keep(payload, len);
                    return Sent::Whole;
                }
                Urgency::Soon(now) if state.frames_not_to_hold == 0 && state.unsent.len() + len <= MOST_UNSENT => {
                    state.keep(payload, len);
                    (state.held_at, state.last_respite) = (Some(now), state.last_respite.saturating_sub(1));
                }
                _ if len <= LONGEST_COPIED => {
                    state.keep(payload, len);
                    state.flush();
                }
                _ => state.write(payload, len),
            }
        }
        if state.unsent.is_empty() { Sent::Whole } else { Sent::Kept }
    }

    /// How much of `wanted` the kernel is likely to take at once, so that none of it must be set aside. It may be 0.
    pub fn room(&self, wanted: usize) -> usize {
        let state = &mut *locked(&self.state);
        if wanted <= SMALLEST_PIECE || state.loss.is_some() {
            return wanted;
        }
        let Some(socket) = &state.socket else { return 0 };
        let room = (stream::room(socket).unwrap_or(GUESSED_ROOM) / 8 * 7).saturating_sub(state.unsent.len());
        if room >= wanted || stream::is_writable(socket) { room.clamp(SMALLEST_PIECE, wanted) } else { 0 }
    }

    /// Returns whether nothing is left to write.
    pub fn flush(&self) -> bool {
        locked(&self.state).flush()
    }

    /// The same for the watcher. If it finds the end of a burst, holding frames does not pay for this sender.
    pub fn flush_late(&self) -> bool {
        let state = &mut *locked(&self.state);
        if state.held_at.is_some_and(|held_at| clock::now() - held_at > STRANDED_SECONDS) {
            state.last_respite = (2 * state.last_respite).clamp(SHORTEST_RESPITE, LONGEST_RESPITE);
            state.frames_not_to_hold = state.last_respite;
        }
        state.flush()
    }

    /// Whether this process may exit. That resets a connection with unread input, which discards unacknowledged output.
    pub fn is_delivered(&self) -> bool {
        let state = &mut *locked(&self.state);
        let has_arrived = |socket: &Arc<Socket>| !socket.is_tcp || tcp::is_acknowledged(socket);
        state.is_owed = state.is_owed && !(state.unsent.is_empty() && state.socket.as_ref().is_some_and(has_arrived));
        !state.is_owed || state.loss.is_some()
    }

    /// Whether packets were dropped because the peer could not be reached. It says so once.
    pub fn take_undelivered(&self) -> bool {
        let state = &mut *locked(&self.state);
        state.loss.as_ref().is_some_and(|loss| loss.cause.is_some()) && std::mem::take(&mut state.is_owed)
    }
}

impl State {
    fn flush(&mut self) -> bool {
        if !self.unsent.is_empty() {
            // SAFETY: there is no payload.
            unsafe { self.write(std::ptr::dangling(), 0) };
        }
        self.unsent.is_empty()
    }

    /// Writes what is unsent and then the payload, and keeps the rest of both.
    unsafe fn write(&mut self, payload: *const u8, len: usize) {
        let Some(socket) = &self.socket else { return };
        // SAFETY: the caller vouches for the payload.
        let written = unsafe { stream::write(socket, &self.unsent, payload, len) }.unwrap_or_else(|error| {
            self.write_error.get_or_insert(error);
            self.unsent.len() + len
        });
        let of_payload = written.saturating_sub(self.unsent.len());
        self.unsent.drain(..written - of_payload);
        self.held_at = None;
        // SAFETY: as above.
        unsafe { self.keep(payload.wrapping_add(of_payload), len - of_payload) };
    }

    /// The payload may be uninitialised, so it is never a slice.
    unsafe fn keep(&mut self, payload: *const u8, len: usize) {
        if len > 0 {
            self.unsent.reserve(len);
            // SAFETY: the caller vouches for the payload, and the room has just been reserved.
            unsafe {
                self.unsent.as_mut_ptr().add(self.unsent.len()).copy_from_nonoverlapping(payload, len);
                self.unsent.set_len(self.unsent.len() + len);
            }
        }
    }
}
