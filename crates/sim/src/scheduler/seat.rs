//! What the scheduler keeps for each rank.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use tutti_transport::sim::{ANYTHING, Label, Letter};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Status {
    /// The round waits for it.
    #[default]
    Running,
    /// It runs, but time goes on without it.
    Absent,
    Blocked {
        ticket: u32,
        awaited: u64,
        /// Its own time. Until then it is only woken to serve others.
        clock: f64,
    },
    Ended,
}

#[derive(Default)]
pub(super) struct Seat {
    pub status: Status,
    pub mail: VecDeque<(Letter, Vec<u8>)>,
    /// Messages that no receive has matched, and that the rank has not been shown.
    pub held: VecDeque<u32>,
    pub posted: VecDeque<(Label, u64)>,
    /// The start of the next message's data.
    pub parts: Vec<u8>,
    /// How many numbers the seed has drawn for it.
    pub draws: u64,
    /// It has been told that nothing is due, so it must hear of whatever happens.
    pub is_idle: bool,
    /// Another rank waits for what it does with one of its letters.
    has_urgent_mail: bool,
    has_awaited_mail: bool,
    is_listed: bool,
}

impl Seat {
    pub fn has_news(&self) -> bool {
        !self.mail.is_empty() || !self.held.is_empty()
    }

    /// Whether it is worth waking, if `time` has come.
    pub fn is_due(&self, time: f64) -> bool {
        let Status::Blocked { awaited, clock, .. } = self.status else { return false };
        let is_curious = awaited == ANYTHING || self.is_idle;
        self.has_urgent_mail || clock <= time && (self.has_awaited_mail || is_curious && self.has_news())
    }

    fn note(&mut self, letter: Letter) {
        let token = match letter {
            Letter::Arrived { len, carried, .. } if carried < len => None,
            Letter::Packet { .. } | Letter::Withdraw { .. } => None,
            Letter::Arrived { token, .. }
            | Letter::More { token }
            | Letter::Sent { token }
            | Letter::Cancelled { token }
            | Letter::Alarm { token, .. } => Some(token),
            Letter::Offer { .. } | Letter::Nudge => Some(ANYTHING),
        };
        self.has_urgent_mail |= token.is_none();
        self.has_awaited_mail |= matches!(self.status, Status::Blocked { awaited, .. } if Some(awaited) == token);
    }
}

pub(super) struct Seats {
    seats: Vec<Seat>,
    /// Those that may have become due.
    listed: Vec<u32>,
    pub running: u32,
    pub living: u32,
    /// They have ended, but their peers have not been told.
    pub leaving: Vec<u32>,
}

impl Seats {
    pub fn new(ranks: usize) -> Self {
        let seats = (0..ranks).map(|_| Seat::default()).collect();
        Self { seats, listed: Vec::new(), running: ranks as u32, living: ranks as u32, leaving: Vec::new() }
    }

    pub fn ranks(&self) -> std::ops::Range<u32> {
        0..self.seats.len() as u32
    }

    pub fn set_status(&mut self, rank: u32, status: Status) {
        let seat = &mut self.seats[rank as usize];
        if seat.status == Status::Ended {
            return;
        }
        self.running = self.running + u32::from(status == Status::Running) - u32::from(seat.status == Status::Running);
        (seat.status, seat.is_idle, seat.has_urgent_mail, seat.has_awaited_mail) = (status, false, false, false);
        match status {
            Status::Blocked { .. } => {
                for place in 0..seat.mail.len() {
                    seat.note(seat.mail[place].0);
                    if seat.has_urgent_mail {
                        break;
                    }
                }
                self.look_at(rank);
            }
            Status::Ended => {
                seat.mail = VecDeque::new();
                self.living -= 1;
                self.leaving.push(rank);
            }
            Status::Running | Status::Absent => {}
        }
    }

    pub fn post(&mut self, rank: u32, letter: Letter, payload: Vec<u8>) {
        let seat = &mut self[rank];
        if seat.status != Status::Ended {
            seat.note(letter);
            seat.mail.push_back((letter, payload));
            self.look_at(rank);
        }
    }

    pub fn look_at(&mut self, rank: u32) {
        if !std::mem::replace(&mut self[rank].is_listed, true) {
            self.listed.push(rank);
        }
    }

    /// A rank that is due, in no particular order.
    pub fn next_due(&mut self, time: f64) -> Option<u32> {
        loop {
            let rank = self.listed.pop()?;
            self[rank].is_listed = false;
            if self[rank].is_due(time) {
                return Some(rank);
            }
        }
    }
}

impl Index<u32> for Seats {
    type Output = Seat;

    fn index(&self, rank: u32) -> &Seat {
        &self.seats[rank as usize]
    }
}

impl IndexMut<u32> for Seats {
    fn index_mut(&mut self, rank: u32) -> &mut Seat {
        &mut self.seats[rank as usize]
    }
}
