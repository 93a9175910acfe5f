//! What each record does when it arrives, and what a target does for its origins.

use std::rc::Rc;
use std::slice;
use std::sync::atomic::Ordering::{Release, SeqCst};
use std::sync::atomic::fence;

use tutti_datatype::Buffer;
use tutti_transport::{Header, Packet};

use super::link::Parcel;
use super::record::{Head, PIECE, Record, Series, Verb};
use super::update::{self, Update, gather, scatter};
use super::{Region, Remote};
use crate::engine::State;
use crate::{Peer, wire};

/// A stream that is arriving. It ends early if its sender's next records come first.
#[derive(Clone, Copy)]
pub(super) struct Inflow {
    pub from: Peer,
    /// An answer, or a put whose length is what is left of it.
    head: Head,
    address: usize,
}

impl Remote {
    /// Where the next bytes of a stream belong, and how many fit.
    pub(crate) fn place(&self, header: Header) -> Option<(*mut u8, usize)> {
        let is_ours = header.kind == wire::DATA && header.words[0] == 0;
        let Inflow { from, head, address } = *self.inflows.get(&header.words[1]).filter(|_| is_ours)?;
        match head.verb {
            Verb::Answer => self.links.get(&from)?.place_of_answer(),
            _ => self.covering(head.key, address, head.len).map(|_| (address as *mut u8, head.len)),
        }
    }

    /// The region that covers all of `series`. Otherwise a run that it lacks, unless there is no such region.
    fn admit(&self, key: u64, series: impl Iterator<Item = Series>) -> Result<Rc<dyn Region>, Option<Series>> {
        let region = &self.regions.get(&key).ok_or(None)?.region;
        let covers = |&(address, len): &(usize, usize)| region.covers(address, len);
        let mut doubtful = series.filter(|series| !series.span().as_ref().is_some_and(covers)).flat_map(Series::runs);
        match doubtful.find(|run| !covers(run)) {
            Some((address, len)) => Err(Some(Series::run(address, len))),
            None => Ok(region.clone()),
        }
    }

    fn refuse(&mut self, from: Peer, head: Head, stray: Option<Series>) {
        self.link(from).reply(|packet| refusal(head, stray, packet));
    }

    fn put(&mut self, from: Peer, name: u64, record: Record<'_>) -> Result<(), Option<Series>> {
        self.admit(record.head.key, record.series())?;
        // A reader that sees this put must see the ones before it.
        fence(Release);
        match record.only_run() {
            Some(address) if record.data.is_empty() => {
                _ = self.inflows.insert(name, Inflow { from, head: record.head, address })
            }
            // SAFETY: the region covers the series.
            _ => unsafe { scatter(record.series(), record.data) },
        }
        Ok(())
    }

    fn update(&mut self, from: Peer, record: Record<'_>) -> Result<(), Option<Series>> {
        let (head, region) = (record.head, self.admit(record.head.key, record.series())?);
        let most = if head.verb == Verb::Swap { 2 * head.len } else { head.len };
        let update =
            Update::decode(head.details).filter(|_| head.len <= PIECE && record.data.len() <= most).ok_or(None)?;
        let scratch = &mut self.scratch;
        // SAFETY: the region covers the series, and an answer has room for all their bytes.
        unsafe {
            let mut carry_out = |before| update::carry_out(update, &*region, record, before, scratch);
            if head.verb.is_answered() {
                let fill = |before| carry_out(Some(before));
                let answer = head.reply(Verb::Answer, false);
                self.links.entry(from).or_default().reply(|packet| answer.write_with(packet, &[], head.len, fill));
            } else {
                carry_out(None);
            }
        }
        Ok(())
    }
}

impl State {
    #[inline(never)]
    pub(crate) fn on_remote(&mut self, packet: &Packet) {
        let (from, name) = (Peer(packet.from), packet.header.words[1]);
        // SAFETY: the packet has not been consumed.
        let mut records = unsafe { slice::from_raw_parts(packet.payload, packet.len) };
        self.remote.arrivals += 1;
        self.remote.inflows.remove(&name);
        let mut may_reply = false;
        while let Some(record) = Record::take(&mut records) {
            may_reply |= self.on_record(from, name, record);
        }
        if may_reply { self.push_remote(from) } else { self.settle(from) }
    }

    /// Returns whether there may be something to send now.
    fn on_record(&mut self, from: Peer, name: u64, record: Record<'_>) -> bool {
        let (remote, head) = (&mut self.remote, record.head);
        let served = match head.verb {
            Verb::Answer if record.data.len() < head.len => {
                remote.inflows.insert(name, Inflow { from, head, address: 0 });
                return false;
            }
            Verb::Answer => {
                // SAFETY: the data is a slice.
                unsafe { remote.link(from).take_answer(record.data.as_ptr(), record.data.len()) };
                return false;
            }
            Verb::Refusal => {
                remote.link(from).take_refusal(record);
                return false;
            }
            Verb::Verdict => {
                remote.link(from).verdicts.push((head.number, head.details[0] != 0));
                return false;
            }
            _ if !record.is_consistent() => Err(None),
            Verb::Put => remote.put(from, name, record),
            Verb::Update | Verb::Fetch | Verb::Swap => remote.update(from, record),
            Verb::Get | Verb::Flush | Verb::Lock | Verb::Unlock | Verb::Signal => {
                remote.link(from).queue.push_back(Parcel::Duty(head, record.series().collect()));
                return true;
            }
        };
        served.inspect_err(|&stray| remote.refuse(from, head, stray)).is_err() || head.verb.is_answered()
    }

    /// A piece of a stream.
    #[inline(never)]
    pub(crate) fn on_remote_data(&mut self, packet: &Packet) {
        let (remote, name) = (&mut self.remote, packet.header.words[1]);
        remote.arrivals += 1;
        let Some(Inflow { from, head, address }) = remote.inflows.remove(&name) else { return };
        if head.verb == Verb::Answer {
            // SAFETY: the packet has not been consumed.
            if unsafe { remote.link(from).take_answer(packet.payload, packet.len) } {
                return self.settle(from);
            }
            remote.inflows.insert(name, Inflow { from, head, address });
            return;
        }
        let len = packet.len.min(head.len);
        // The memory may have been withdrawn since the last piece.
        if remote.covering(head.key, address, len).is_none() {
            remote.refuse(from, head, None);
            return self.push_remote(from);
        }
        // A socket may have been read straight into the region.
        if packet.payload as usize != address {
            // SAFETY: the region covers the range, and the packet has not been consumed.
            unsafe { (address as *mut u8).copy_from_nonoverlapping(packet.payload, len) };
        }
        if len < head.len {
            let rest = Inflow { from, head: Head { len: head.len - len, ..head }, address: address + len };
            remote.inflows.insert(name, rest);
        }
    }

    /// Carries out a duty whose turn has come. So a get has been read before its origin's lock or epoch ends.
    pub(super) fn perform(&mut self, peer: Peer, head: Head, series: &[Series]) {
        let answer = head.reply(Verb::Answer, false);
        match head.verb {
            Verb::Lock | Verb::Unlock => self.perform_lock(peer, head),
            Verb::Signal => {
                if let Some(exposed) = self.remote.regions.get_mut(&head.key) {
                    *exposed.signals.entry((peer, head.details[0])).or_default() += 1;
                    self.wake_myself();
                }
            }
            Verb::Get => {
                let admitted = self.remote.admit(head.key, series.iter().copied());
                let link = self.remote.link(peer);
                // SAFETY: the region covers the series, and a stream checks that again whenever it goes on.
                unsafe {
                    if let Err(stray) = admitted {
                        refusal(head, stray, link.open_packet());
                    } else if head.len <= PIECE {
                        let fill = |room| gather(series.iter().copied(), room);
                        answer.write_with(link.open_packet(), &[], head.len, fill);
                    } else {
                        answer.write(link.open_packet(), &[]);
                        let data = Buffer::bytes(series[0].address as *mut u8, head.len);
                        link.queue.push_front(Parcel::Stream { head: answer, data, sent: 0 });
                    }
                }
            }
            _ => {
                fence(SeqCst);
                answer.write(self.remote.link(peer).open_packet(), &[]);
            }
        }
    }
}

fn refusal(order: Head, stray: Option<Series>, packet: &mut Vec<u8>) {
    order.reply(Verb::Refusal, order.verb.is_answered()).write(packet, stray.as_slice());
}
