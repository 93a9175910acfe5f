//! The processes that have joined the job as MPI ranks.
//!
//! A member need not be our child: a script may have started it. A script may also run one MPI program after another,
//! so each rank's nth member joins the nth *world*, which has shared memory of its own.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::sync::atomic::Ordering;

use tutti_boot::board::{Board, Phase};
use tutti_boot::picture::Sighting;
use tutti_boot::protocol::{Identity, Message, VERSION, new_job_number};
use tutti_boot::spawn::{Reply, Request};
use tutti_sys::memory::memfd;
use tutti_sys::process::{self, Pid, Status};
use tutti_sys::socket::{Connection, Listener, Poller, is_readable};

use super::Event;
use super::pretence::Pretence;
use super::verdict::Verdict;
use crate::mpiexec::plan::{FIRST_JOB, Plan};

pub struct Members<'a> {
    plan: Rc<Plan>,
    poller: &'a Poller,
    listener: Option<Listener>,
    /// Connections that have not said who they are.
    strangers: HashMap<u32, (Connection, Pid)>,
    next_stranger: u32,
    seats: Vec<Seat>,
    pretence: Option<Pretence>,
    worlds: BTreeMap<u32, World>,
    /// Failures in the order in which they were seen, for the supervisor to take.
    pub failures: Vec<Verdict>,
    /// Once the job is being ended, telling ranks of each other's end would only bury its cause under their errors.
    pub is_silent: bool,
    /// Whether `--check` has reported anything.
    pub has_findings: bool,
    /// In order, for the diagnosis to take.
    pub news: Vec<News>,
    /// What ranks have asked to spawn, for the supervisor to take.
    pub spawns: Vec<(Request, Reply)>,
    /// For spawned ranks, from their parent.
    pub greeting: Option<OwnedFd>,
    /// For their parent, by rank.
    pub introductions: BTreeMap<u32, Vec<u64>>,
    last_question: Cell<u32>,
}

pub enum News {
    Said {
        rank: u32,
        pid: Pid,
        message: Message,
    },
    /// One of the rank's processes has ended, or has run another program.
    Changed {
        rank: u32,
    },
    Inspector(Connection),
}

/// One rank's place in the job.
#[derive(Default)]
struct Seat {
    /// The process that we started for it, until that ends.
    child: Option<Pid>,
    member: Option<Member>,
    worlds_joined: u32,
    has_finalized: bool,
}

struct Member {
    pid: Pid,
    connection: Option<Connection>,
    /// Shows the end of a process that is not our child. Its connection may live on in a process that it forked.
    end_watch: Option<OwnedFd>,
}

struct World {
    job: u32,
    /// By node.
    segments: Vec<OwnedFd>,
    board: Board,
    board_fd: OwnedFd,
}

impl<'a> Members<'a> {
    pub fn new(plan: Rc<Plan>, poller: &'a Poller) -> io::Result<Self> {
        let listener = Listener::bind(&plan.socket_name)?;
        poller.add(&listener, Event::Caller.token(plan.number))?;
        Ok(Self {
            poller,
            listener: Some(listener),
            strangers: HashMap::new(),
            next_stranger: 0,
            seats: (0..plan.size).map(|_| Seat::default()).collect(),
            pretence: Pretence::new(&plan)?,
            worlds: BTreeMap::new(),
            failures: Vec::new(),
            is_silent: false,
            has_findings: false,
            news: Vec::new(),
            spawns: Vec::new(),
            greeting: None,
            introductions: BTreeMap::new(),
            last_question: Cell::new(0),
            plan,
        })
    }

    pub fn child_started(&mut self, rank: u32, pid: Pid) {
        self.seats[rank as usize].child = Some(pid);
    }

    /// The ranks that have a living process.
    pub fn running(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.seats).filter(|(_, seat)| !seat.is_over()).map(|(rank, _)| rank)
    }

    pub fn is_over(&self, rank: u32) -> bool {
        self.seats[rank as usize].is_over()
    }

    /// Ends the ranks at once, with no word to them of each other's end.
    pub fn kill(&mut self) {
        self.is_silent = true;
        let pids = |seat: &Seat| [seat.child, seat.member.as_ref().map(|member| member.pid)];
        self.seats.iter().flat_map(pids).flatten().for_each(|pid| _ = process::send_signal(pid, libc::SIGKILL));
    }

    pub fn has_finalized(&self, rank: u32) -> bool {
        self.seats[rank as usize].has_finalized
    }

    /// Asks every rank what it waits for, and returns the question's number.
    pub fn ask(&self) -> u32 {
        self.last_question.update(|question| question + 1);
        self.worlds
            .values()
            .for_each(|world| world.board.question().store(self.last_question.get(), Ordering::Release));
        self.last_question.get()
    }

    /// What can be seen of each rank without its help.
    pub fn sightings(&self) -> impl Iterator<Item = Sighting> {
        (0..).zip(&self.seats).map(|(rank, seat)| {
            let member = seat.member.as_ref();
            let phase = member.map(|_| self.worlds[&(seat.worlds_joined - 1)].board.phase(rank));
            Sighting {
                has_ended: seat.is_over(),
                has_opened_mpi: phase.map_or(seat.has_finalized, |phase| phase != Phase::BeforeMpi),
                is_mpi_open: phase == Some(Phase::InMpi),
                state: member.map(|member| member.pid).or(seat.child).and_then(Status::of).map(|status| status.state),
                picture: None,
            }
        })
    }

    /// Closes every connection, which tells the ranks that `mpiexec` is gone.
    pub fn hang_up(&mut self) {
        self.listener = None;
        self.strangers.clear();
        self.seats.iter_mut().filter_map(|seat| seat.member.as_mut()).for_each(|member| member.connection = None);
    }

    pub fn accept(&mut self) -> io::Result<()> {
        while let Some(listener) = &self.listener {
            let Some(connection) = listener.accept().inspect_err(|_| self.poller.remove(listener))? else { break };
            let peer = connection.peer()?;
            if peer.is_same_user {
                self.next_stranger = self.next_stranger.wrapping_add(1);
                self.poller.add(&connection, Event::Stranger(self.next_stranger).token(self.plan.number))?;
                self.strangers.insert(self.next_stranger, (connection, peer.pid));
            }
        }
        Ok(())
    }

    pub fn greet(&mut self, stranger: u32) -> io::Result<()> {
        let Some((connection, pid)) = self.strangers.remove(&stranger) else { return Ok(()) };
        self.poller.remove(&connection);
        let refusal = |reason: String| Message::Refused { reason };
        let answer = match Message::receive(&connection) {
            Ok((Message::Hello { version: VERSION, rank }, _)) if rank < self.plan.size => {
                self.check(rank);
                let seat = &self.seats[rank as usize];
                match &seat.member {
                    // The same process asks again after it has run another program.
                    Some(member) if member.pid != pid || member.connection.is_some() => Message::Taken,
                    _ if seat.is_over() => refusal(format!("rank {rank} has already ended")),
                    _ => return self.admit(rank, pid, connection),
                }
            }
            Ok((Message::Hello { version: VERSION, rank }, _)) => refusal(format!("the job has no rank {rank}")),
            Ok((Message::Inspect { version: VERSION }, _)) => {
                self.news.push(News::Inspector(connection));
                return Ok(());
            }
            _ => refusal("the program and mpiexec are from versions of Tutti that do not work together".into()),
        };
        // A stranger that has gone needs no answer.
        answer.send(&connection, &[]).or(Ok(()))
    }

    /// Reads what the rank's member has sent, and notices its end if it is not our child.
    pub fn check(&mut self, rank: u32) {
        let seat = &mut self.seats[rank as usize];
        let Some(member) = &mut seat.member else { return };
        // Looking before reading means that no last message is missed.
        let is_seen_to_end = member.end_watch.as_ref().map(is_readable);
        while let Some(connection) = member.connection.as_ref().filter(|connection| is_readable(connection)) {
            match Message::receive(connection) {
                Ok((Message::Abort { code }, _)) => self.failures.push(Verdict::Aborted { rank, code }),
                Ok((Message::Finding, _)) => self.has_findings = true,
                Ok((Message::Spawn, descriptors)) => self.spawns.extend(Request::receive(descriptors)),
                Ok((Message::Ready { introduction }, _)) => _ = self.introductions.insert(rank, introduction),
                Ok((message, _)) => self.news.push(News::Said { rank, pid: member.pid, message }),
                Err(_) => {
                    member.connection = None;
                    self.news.push(News::Changed { rank });
                }
            }
        }
        if is_seen_to_end.unwrap_or(member.connection.is_none() && seat.child != Some(member.pid)) {
            self.dismiss(rank);
        }
    }

    /// Call [`Self::announce_end`] next, once the child's status has been judged.
    pub fn child_ended(&mut self, rank: u32) {
        self.check(rank);
        let seat = &mut self.seats[rank as usize];
        if seat.child.take() == seat.member.as_ref().map(|member| member.pid) {
            self.dismiss(rank);
        }
    }

    /// Tells the others that the rank has left the worlds that it joined, and all worlds if it has no process left.
    pub fn announce_end(&mut self, rank: u32) {
        let seat = &self.seats[rank as usize];
        if seat.member.is_none() {
            self.news.push(News::Changed { rank });
        }
        if self.is_silent || !self.failures.is_empty() {
            return;
        }
        let worlds_left = if seat.is_over() { u32::MAX } else { seat.worlds_joined - u32::from(seat.member.is_some()) };
        self.worlds.range(..worlds_left).for_each(|(_, world)| world.board.mark_ended(rank));
        self.worlds.retain(|_, world| world.board.ended_count() < self.plan.size);
    }

    fn dismiss(&mut self, rank: u32) {
        let seat = &mut self.seats[rank as usize];
        let Some(member) = seat.member.take() else { return };
        self.news.push(News::Changed { rank });
        let phase = self.worlds[&(seat.worlds_joined - 1)].board.phase(rank);
        seat.has_finalized = phase == Phase::AfterMpi;
        if phase == Phase::InMpi {
            self.failures.push(Verdict::SkippedFinalize { rank, pid: member.pid, status: None });
        }
    }

    fn admit(&mut self, rank: u32, pid: Pid, connection: Connection) -> io::Result<()> {
        self.dismiss(rank);
        self.announce_end(rank);
        let number = self.seats[rank as usize].worlds_joined;
        if !self.worlds.contains_key(&number) {
            self.worlds.insert(number, self.new_world()?);
        }
        let (world, plan) = (&self.worlds[&number], &self.plan);
        let identity = Identity {
            job: world.job,
            rank,
            size: plan.size,
            app_number: plan.program(rank).app_number,
            app_size: plan.program(rank).ranks.len() as u32,
            universe_size: plan.universe_size,
            is_crowded: plan.is_crowded,
            spawn: if plan.number == FIRST_JOB { 0 } else { plan.number },
            spans_nodes: self.pretence.is_some(),
        };
        let seat = &mut self.seats[rank as usize];
        // Without pidfds, the end of the connection has to do.
        let end_watch = (seat.child != Some(pid)).then(|| process::watch(pid).ok()).flatten();
        for fd in end_watch.iter().map(AsFd::as_fd).chain([connection.as_fd()]) {
            self.poller.add(fd, Event::Member(rank).token(self.plan.number))?;
        }
        let node = self.pretence.as_ref().map_or(0, |pretence| pretence.node_of[rank as usize]);
        let mut memory = vec![world.segments[node as usize].as_fd(), world.board_fd.as_fd()];
        memory.extend(plan.profile.as_ref().map(|profile| profile.records()));
        // The parent has met the first world only.
        memory.extend(self.greeting.as_ref().filter(|_| number == 0).map(AsFd::as_fd));
        memory.extend(self.pretence.iter().flat_map(|pretence| pretence.descriptors_for(rank)));
        match Message::Welcome(identity).send(&connection, &memory) {
            Err(error) if !connection.is_closed() => return Err(error),
            _ => {}
        }
        seat.member = Some(Member { pid, connection: Some(connection), end_watch });
        seat.worlds_joined += 1;
        Ok(())
    }

    fn new_world(&self) -> io::Result<World> {
        let (board, board_fd) = Board::create(self.plan.size)?;
        if !self.is_silent {
            (0..).zip(&self.seats).filter(|(_, seat)| seat.is_over()).for_each(|(rank, _)| board.mark_ended(rank));
        }
        let nodes = self.pretence.as_ref().map_or(1, |pretence| pretence.doors.len());
        let segments = (0..nodes).map(|_| memfd(c"tutti-segment", 0)).collect::<io::Result<_>>()?;
        Ok(World { job: new_job_number(), segments, board, board_fd })
    }
}

impl Seat {
    fn is_over(&self) -> bool {
        self.child.is_none() && self.member.is_none()
    }
}
