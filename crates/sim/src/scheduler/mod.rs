//! The clock of a simulation.
//!
//! In a *round*, the ranks that have letters run at once until each has blocked. Their notices are then taken in the
//! order of time and rank, so a run repeats exactly. Time moves on when no rank has anything to do.

mod absence;
mod agenda;
mod cores;
mod messages;
mod parcels;
mod rounds;
mod seat;
mod setup;

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use tutti_transport::sim::{Delay, Hall, Letter, MEMORY_VARIABLE, Notice};

use self::agenda::{Agenda, Event};
use self::cores::Cores;
use self::messages::Messages;
use self::parcels::Parcels;
use self::seat::{Seats, Status};
use crate::network::{LinkUse, Network};
use crate::platform::{Failure, HostId, Platform};
use crate::settings::Settings;

const BUSIEST_LINKS: usize = 10;
/// Set in the tokens of flows that carry parcels.
const PARCELS: u64 = 1 << 63;

pub struct Scheduler<'p> {
    platform: &'p Platform,
    shared: Arc<Shared>,
    hosts: Vec<HostId>,
    network: Network<'p>,
    now: f64,
    /// Events this close are simultaneous.
    precision: f64,
    async_threshold: u64,
    seed: u64,
    agenda: Agenda,
    seats: Seats,
    messages: Messages,
    parcels: Parcels,
    cores: Cores,
    flows: u64,
    /// The first loss of a host of the job, or of a link that it has used.
    failure: Option<Failure>,
    /// By how much the waits of tests and of probes have grown. All ranks share them.
    poll_factors: [f64; 2],
    /// How many alarms have rung since the last flow began.
    calm_alarms: u32,
    is_repeatable: bool,
}

/// For the launcher's threads.
#[derive(Clone)]
pub struct Handle(Arc<Shared>);

struct Shared {
    hall: Hall,
    memory: OwnedFd,
    /// By rank: the process that the launcher started, or 0.
    pids: Box<[AtomicU32]>,
    has_ended: Box<[AtomicBool]>,
    ranks_ended: AtomicU32,
    messages: AtomicU64,
    is_stopped: AtomicBool,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub virtual_seconds: f64,
    pub messages: u64,
    pub ranks_ended: u32,
}

#[derive(Clone, Debug)]
pub struct Summary {
    /// The latest time that a rank has reached.
    pub virtual_seconds: f64,
    pub messages: u64,
    pub bytes: u64,
    /// False if time has gone on without a rank that was held up outside MPI.
    pub is_repeatable: bool,
    pub busiest_links: Vec<LinkUse>,
}

impl Handle {
    /// What each rank needs in its environment.
    pub fn variable(&self) -> (&'static str, String) {
        (MEMORY_VARIABLE, format!("/proc/{}/fd/{}", std::process::id(), self.0.memory.as_raw_fd()))
    }

    pub fn rank_started(&self, rank: u32, pid: u32) {
        self.0.pids[rank as usize].store(pid, Relaxed);
    }

    pub fn rank_ended(&self, rank: u32) {
        if !self.0.has_ended[rank as usize].swap(true, SeqCst) {
            self.0.ranks_ended.fetch_add(1, Relaxed);
            self.0.hall.call(rank, false);
        }
    }

    /// Makes [`Scheduler::run`] return.
    pub fn stop(&self) {
        self.0.is_stopped.store(true, SeqCst);
        self.0.hall.call(0, true);
    }

    pub fn progress(&self) -> Progress {
        let Shared { hall, messages, ranks_ended, .. } = &*self.0;
        Progress {
            virtual_seconds: hall.now(),
            messages: messages.load(Relaxed),
            ranks_ended: ranks_ended.load(Relaxed),
        }
    }
}

impl<'p> Scheduler<'p> {
    /// `hosts` are by rank. A seed other than 0 delays messages at random.
    pub fn new(platform: &'p Platform, settings: &Settings, hosts: &[HostId], seed: u64) -> io::Result<Self> {
        let (hall, memory) = setup::build_hall(platform, settings, hosts)?;
        let (ranks_ended, messages, is_stopped) = Default::default();
        let pids = hosts.iter().map(|_| AtomicU32::new(0)).collect();
        let has_ended = hosts.iter().map(|_| AtomicBool::new(false)).collect();
        Ok(Self {
            platform,
            shared: Arc::new(Shared { hall, memory, pids, has_ended, ranks_ended, messages, is_stopped }),
            hosts: hosts.to_vec(),
            network: Network::new(platform, settings),
            now: 0.0,
            precision: settings.precision,
            async_threshold: settings.async_small_threshold,
            seed,
            agenda: Agenda::default(),
            seats: Seats::new(hosts.len()),
            messages: Messages::default(),
            parcels: Parcels::default(),
            cores: Cores::default(),
            flows: 0,
            failure: platform.host_failure(hosts),
            poll_factors: [1.0; 2],
            calm_alarms: 0,
            is_repeatable: true,
        })
    }

    pub fn handle(&self) -> Handle {
        Handle(self.shared.clone())
    }

    /// Returns when all ranks have ended, or after [`Handle::stop`]. An error says why the job cannot go on.
    /// `between_rounds` is called after each round, while no rank runs.
    pub fn run(mut self, mut between_rounds: impl FnMut()) -> Result<Summary, String> {
        let mut have_ranks_run = true;
        while self.finish_round()? {
            if have_ranks_run {
                between_rounds();
            }
            while let Some((rank, event)) = self.agenda.take_due(self.now + self.precision) {
                self.handle_event(rank, event)?;
            }
            self.dispatch_parcels()?;
            have_ranks_run = self.serve_ranks();
            if have_ranks_run {
                continue;
            }
            let Some(next) = self.agenda.next_time().into_iter().chain(self.network.next_event()).reduce(f64::min)
            else {
                self.idle();
                continue;
            };
            if let Some(failure) = self.failure.as_ref().filter(|failure| failure.time <= next) {
                return Err(failure.to_string());
            }
            if !next.is_finite() {
                return Err("a transfer or a computation would never end: a bandwidth or a speed is 0".into());
            }
            self.move_to(next);
        }
        let clocks = (0..self.hosts.len() as u32).map(|rank| self.shared.hall.slot(rank).time());
        Ok(Summary {
            virtual_seconds: clocks.fold(0.0, f64::max),
            messages: self.network.flows_started(),
            bytes: self.network.bytes_carried(),
            is_repeatable: self.is_repeatable,
            busiest_links: self.network.busiest_links(BUSIEST_LINKS),
        })
    }

    fn move_to(&mut self, time: f64) {
        self.now = self.now.max(time);
        self.shared.hall.set_now(self.now);
        let mut ended = Vec::new();
        self.network.advance(self.now, |token| ended.push(token));
        for token in ended {
            self.flows -= 1;
            if token & PARCELS == 0 { self.on_message_arrived(token as u32) } else { self.on_convoy_arrived(token) }
        }
    }

    fn start_flow(&mut self, from: u32, to: u32, payload: u64, token: u64) -> Result<(), String> {
        (self.flows, self.calm_alarms) = (self.flows + 1, 0);
        self.shared.messages.fetch_add(1, Relaxed);
        let [source, target] = [from, to].map(|rank| self.hosts[rank as usize] as usize);
        let on_route = self.platform.route_failure(source as HostId, target as HostId, self.now);
        self.failure = Failure::earliest(self.failure.take().into_iter().chain(on_route));
        let started = self.network.start(self.now, source, target, payload, token);
        started.map_err(|error| format!("rank {from} cannot send to rank {to}: {error}"))
    }

    /// How much is on its way between ranks.
    fn in_flight(&self) -> u64 {
        self.flows + self.agenda.traffic()
    }

    fn handle_event(&mut self, rank: u32, event: Event) -> Result<(), String> {
        match event {
            Event::Notice(notice, payload) => return self.handle_notice(rank, notice, payload),
            Event::Departure(convoy) => self.parcels.mark_due(convoy),
            Event::Arrival(message) => self.deliver(message),
            Event::CatchUp => self.seats.look_at(rank),
            Event::Alarm(token) => self.ring(rank, token),
            Event::Cores { host, version } => self.on_cores_due(host, version),
        }
        Ok(())
    }

    fn handle_notice(&mut self, rank: u32, notice: Notice, payload: Vec<u8>) -> Result<(), String> {
        match notice {
            Notice::Send { .. } | Notice::Post { .. } | Notice::Take { .. } => return self.pair(rank, notice, payload),
            Notice::Unpost { token } => self.unpost(rank, token),
            Notice::Recall { to, token } => self.recall(rank, to, token),
            Notice::Withdrawn { message } => self.drop_offer(message, |token| Letter::Cancelled { token }),
            Notice::Discard { message } => self.drop_offer(message, |token| Letter::Sent { token }),
            Notice::Packet { to, header } => self.seats.post(to, Letter::Packet { from: rank, header }, payload),
            Notice::Nudge { to } => self.seats.post(to, Letter::Nudge, payload),
            Notice::Alarm { token, delay: Delay::FLOPS, amount } => self.compute(rank, token, amount),
            Notice::Alarm { token, delay, amount } => {
                let factor = self.poll_factor(delay).map_or(1.0, |factor| *factor);
                self.agenda.add(self.now + factor * amount, rank, Event::Alarm(token));
            }
            Notice::Polled { delay, misses } => {
                let growth = self.shared.hall.rules().growth;
                self.poll_factor(delay).into_iter().for_each(|it| *it = if misses == 0 { 1.0 } else { *it + growth });
            }
            // These take effect as they are read.
            Notice::Part | Notice::Parcel { .. } | Notice::Block { .. } | Notice::Resume => {}
        }
        Ok(())
    }

    fn poll_factor(&mut self, delay: Delay) -> Option<&mut f64> {
        Some(&mut self.poll_factors[[Delay::TEST, Delay::PROBE].iter().position(|&poll| poll == delay)?])
    }

    fn ring(&mut self, rank: u32, token: u64) {
        self.calm_alarms = self.calm_alarms.wrapping_add(1);
        if self.seats[rank].status != Status::Ended {
            self.seats.post(rank, Letter::Alarm { token, in_flight: self.in_flight() }, Vec::new());
        }
    }
}
