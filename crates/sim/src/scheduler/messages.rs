//! A message's way from its send to its receive. Nothing moves until both exist, unless it is small enough.

use std::collections::HashMap;

use tutti_transport::MAX_PAYLOAD;
use tutti_transport::sim::{Label, Letter, Notice};

use super::Scheduler;
use super::agenda::Event;

/// A seed delays messages by up to so many seconds, evenly over the powers of ten in between.
const DELAYS: [f64; 2] = [1e-7, 10.0];

struct Message {
    from: u32,
    to: u32,
    label: Label,
    len: u64,
    /// The sender's token, or 0 if the send is complete.
    send: u64,
    address: u64,
    /// Empty if it has stayed with the sender.
    data: Vec<u8>,
    receive: Option<u64>,
    flight: Flight,
    is_detached: bool,
    is_shown: bool,
    /// It has been withdrawn in flight.
    is_void: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Flight {
    Waiting,
    Moving,
    Arrived,
}

#[derive(Default)]
pub(super) struct Messages {
    slab: Vec<Option<Message>>,
    free: Vec<u32>,
    /// With a seed: when the latest message from one rank to another turns up.
    latest: HashMap<(u32, u32), f64>,
}

impl Messages {
    fn add(&mut self, message: Message) -> u32 {
        let number = self.free.pop().unwrap_or_else(|| {
            self.slab.push(None);
            self.slab.len() as u32 - 1
        });
        self.slab[number as usize] = Some(message);
        number
    }

    fn get(&mut self, number: u32) -> Option<&mut Message> {
        self.slab.get_mut(number as usize)?.as_mut()
    }

    fn held(&self, number: u32) -> &Message {
        self.slab[number as usize].as_ref().expect("a held message exists")
    }

    fn remove(&mut self, number: u32) -> Option<Message> {
        self.slab.get_mut(number as usize)?.take().inspect(|_| self.free.push(number))
    }

    pub fn offer(&self, message: u32) -> Letter {
        let &Message { from, label, len, .. } = self.held(message);
        Letter::Offer { from, label, message, len }
    }

    pub fn mark_shown(&mut self, number: u32) {
        self.get(number).into_iter().for_each(|message| message.is_shown = true);
    }
}

impl Scheduler<'_> {
    /// Files a send or a receive, and starts the flow if it has found its counterpart.
    pub(super) fn pair(&mut self, rank: u32, notice: Notice, data: Vec<u8>) -> Result<(), String> {
        let (number, receive) = match notice {
            Notice::Send { is_detached, to, label, token: send, len, address } => {
                let (from, receive, flight, is_shown, is_void) = (rank, None, Flight::Waiting, false, false);
                let message = Message {
                    from,
                    to,
                    label,
                    len,
                    send,
                    address,
                    data,
                    receive,
                    flight,
                    is_detached,
                    is_shown,
                    is_void,
                };
                let (number, seat) = (self.messages.add(message), &mut self.seats[to]);
                let place = seat.posted.iter().position(|(wanted, _)| wanted.accepts(label));
                let receive = place.and_then(|place| seat.posted.remove(place)).map(|(_, token)| token);
                if receive.is_none() {
                    seat.held.push_back(number);
                    self.seats.look_at(to);
                }
                (number, receive)
            }
            Notice::Post { label, token } => {
                let seat = &mut self.seats[rank];
                let place = seat.held.iter().position(|&held| label.accepts(self.messages.held(held).label));
                let Some(number) = place.and_then(|place| seat.held.remove(place)) else {
                    seat.posted.push_back((label, token));
                    return Ok(());
                };
                (number, Some(token))
            }
            Notice::Take { message, token } => (message, Some(token)),
            _ => return Ok(()),
        };
        let Some(message) = self.messages.get(number) else { return Ok(()) };
        message.receive = receive;
        match message.flight {
            Flight::Waiting if receive.is_some() || message.is_detached && message.len < self.async_threshold => {
                message.flight = Flight::Moving;
                let (from, to, len) = (message.from, message.to, message.len);
                return self.start_flow(from, to, len, number.into());
            }
            Flight::Arrived => self.deliver(number),
            Flight::Waiting | Flight::Moving => {}
        }
        Ok(())
    }

    pub(super) fn on_message_arrived(&mut self, number: u32) {
        let Some(to) = self.messages.get(number).map(|message| message.to) else { return };
        match self.draw_delay(to, number.into(), self.now) {
            0.0 => self.deliver(number),
            delay => self.agenda.add(self.now + delay, to, Event::Arrival(number)),
        }
    }

    /// For a message that has crossed the network.
    pub(super) fn deliver(&mut self, number: u32) {
        let Some(message) = self.messages.get(number) else { return };
        message.flight = Flight::Arrived;
        if message.receive.is_none() && !message.is_void {
            return;
        }
        let Some(Message { from, to, label, len, send, address, mut data, is_detached, receive: Some(token), .. }) =
            self.messages.remove(number)
        else {
            return;
        };
        let carried = data.len() as u64;
        let rest = data.split_off(data.len().min(MAX_PAYLOAD));
        self.seats.post(to, Letter::Arrived { is_detached, from, label, token, len, send, address, carried }, data);
        rest.chunks(MAX_PAYLOAD).for_each(|piece| self.seats.post(to, Letter::More { token }, piece.to_vec()));
        if send != 0 && carried == len {
            self.seats.post(from, Letter::Sent { token: send }, Vec::new());
        }
    }

    pub(super) fn unpost(&mut self, rank: u32, token: u64) {
        let posted = &mut self.seats[rank].posted;
        if posted.iter().position(|&(_, posted)| posted == token).and_then(|place| posted.remove(place)).is_some() {
            self.seats.post(rank, Letter::Cancelled { token }, Vec::new());
        }
    }

    pub(super) fn recall(&mut self, from: u32, to: u32, token: u64) {
        let is_it = |it: &Message| (it.from, it.send, it.receive, it.is_void) == (from, token, None, false);
        let Some(place) = self.messages.slab.iter().position(|it| it.as_ref().is_some_and(is_it)) else { return };
        let (number, &Message { label, is_shown, .. }) = (place as u32, self.messages.held(place as u32));
        if is_shown && self.seats[to].status != super::Status::Ended {
            self.seats.post(to, Letter::Withdraw { label, message: number }, Vec::new());
        } else {
            self.seats[to].held.retain(|&held| held != number);
            self.drop_offer(number, |token| Letter::Cancelled { token });
        }
    }

    /// Ends a message that no receive will take, and tells its sender.
    pub(super) fn drop_offer(&mut self, number: u32, verdict: fn(u64) -> Letter) {
        let Some(message) = self.messages.get(number) else { return };
        message.is_void = true;
        let (from, send) = (message.from, message.send);
        if message.flight != Flight::Moving {
            self.messages.remove(number);
        }
        if send != 0 {
            self.seats.post(from, verdict(send), Vec::new());
        }
    }

    /// When a message that was sent at `time` turns up for matching. Those of one pair keep their order.
    pub(super) fn shuffled(&mut self, from: u32, to: u32, time: f64) -> f64 {
        if self.seed == 0 {
            return time;
        }
        self.seats[from].draws += 1;
        let delayed = time + self.draw_delay(from, self.seats[from].draws, time);
        *self.messages.latest.entry((from, to)).and_modify(|latest| *latest = latest.max(delayed)).or_insert(delayed)
    }

    /// Half of all draws give no delay. The rest give delays of every size, since races hide behind gaps of any size.
    pub(super) fn draw_delay(&self, rank: u32, number: u64, time: f64) -> f64 {
        if self.seed == 0 {
            return 0.0;
        }
        let word =
            [rank.into(), number, time.to_bits()].into_iter().fold(scramble(self.seed), |it, salt| scramble(it ^ salt));
        let fraction = (word >> 11) as f64 / (1u64 << 53) as f64;
        if word & 1 == 0 { 0.0 } else { DELAYS[0] * (DELAYS[1] / DELAYS[0]).powf(fraction) }
    }
}

/// Each bit of the result depends on every bit of `word`.
fn scramble(word: u64) -> u64 {
    let product = u128::from(word ^ 0xa076_1d64_78bd_642f) * u128::from(word.rotate_left(32) ^ 0xe703_7ed1_a0b4_28db);
    (product >> 64) as u64 ^ product as u64
}
