//! The processes on this node that have joined a crew as MPI ranks.
//!
//! A member need not be our child: a script may have started it.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::Ordering;

use tutti_boot::board::Phase;
use tutti_boot::naming::Errand;
use tutti_boot::picture::{Sighting, Survey};
use tutti_boot::protocol::{Identity, Message, VERSION};
use tutti_boot::spawn::{Reply, Request, pack};
use tutti_sys::process::{self, Pid, Status};
use tutti_sys::socket::{Connection, Listener, Poller, is_readable};

use super::Ground;
use super::worlds::Worlds;
use crate::fault::{Fault, Result};
use crate::mpiexec::event::Event;
use crate::mpiexec::link::{Report, Share};
use crate::mpiexec::plan::FIRST_JOB;

pub struct Members<'a> {
    pub share: Share,
    pub worlds: Worlds,
    /// In order, for the site to take.
    pub reports: Vec<Report>,
    /// What ranks have asked to spawn, for the site to take.
    pub spawns: Vec<(Request, Reply)>,
    /// The same for what they ask about names.
    pub errands: Vec<(u32, Errand, Reply)>,
    number: u32,
    poller: &'a Poller,
    listener: Option<Listener>,
    /// Connections that have not said who they are.
    strangers: HashMap<u32, (Connection, Pid)>,
    next_stranger: u32,
    /// Processes that wait for the other nodes to open their world, with their ranks.
    applicants: Vec<(u32, Pid, Connection)>,
    inspectors: Vec<Connection>,
    seats: BTreeMap<u32, Seat>,
    greeting: Option<OwnedFd>,
}

/// One rank's place in the job.
#[derive(Default)]
struct Seat {
    /// The process that we started for it, until that ends.
    child: Option<Pid>,
    member: Option<Member>,
    worlds_joined: u32,
}

struct Member {
    pid: Pid,
    connection: Option<Connection>,
    /// Shows the end of a process that is not our child. Its connection may live on in a process that it forked.
    end_watch: Option<OwnedFd>,
}

impl<'a> Members<'a> {
    pub fn new(number: u32, share: Share, socket_name: &str, poller: &'a Poller) -> io::Result<Self> {
        let listener = Listener::bind(socket_name)?;
        poller.add(&listener, Event::Caller.token(number))?;
        Ok(Self {
            worlds: Worlds::default(),
            reports: Vec::new(),
            spawns: Vec::new(),
            errands: Vec::new(),
            number,
            poller,
            listener: Some(listener),
            strangers: HashMap::new(),
            next_stranger: 0,
            applicants: Vec::new(),
            inspectors: Vec::new(),
            seats: share.ranks.iter().map(|&rank| (rank, Seat::default())).collect(),
            greeting: share.greeting.as_ref().map(pack).transpose()?,
            share,
        })
    }

    pub fn open_world(&mut self, world: u32, ground: &Ground) -> io::Result<()> {
        let record = self.is_networked().then(|| self.worlds.open_doors(world, &self.share, ground)).transpose()?;
        self.reports.push(Report::Opened { world, record: record.unwrap_or_default() });
        Ok(())
    }

    /// Lets those in who wait for it.
    pub fn complete_world(&mut self, world: u32, table: &[String], ground: &Ground) -> Result<()> {
        if self.is_networked() {
            (self.worlds.write_directory(world, table, &self.share, ground))
                .map_err(|error| Fault::cannot("write the directory of nodes", &error))?;
        }
        let mut applicants = std::mem::take(&mut self.applicants).into_iter();
        (applicants.try_for_each(|(rank, pid, connection)| self.consider(rank, pid, connection, ground)))
            .map_err(|error| Fault::cannot("admit a rank", &error))
    }

    pub fn child_started(&mut self, rank: u32, pid: Pid) {
        self.seat(rank).child = Some(pid);
    }

    pub fn running_count(&self) -> u32 {
        self.seats.values().filter(|seat| !seat.is_over()).count() as u32
    }

    pub fn kill(&self) {
        let pids = |seat: &Seat| [seat.child, seat.member.as_ref().map(|member| member.pid)];
        self.seats.values().flat_map(pids).flatten().for_each(|pid| _ = process::send_signal(pid, libc::SIGKILL));
    }

    pub fn ask(&mut self, question: u32) {
        self.worlds.boards().for_each(|board| board.question().store(question, Ordering::Release));
        let sighting = |(&rank, seat): (&u32, &Seat)| {
            let member = seat.member.as_ref();
            let phase = member.map_or(Phase::BeforeMpi, |_| self.phase(rank));
            Sighting {
                has_opened_mpi: phase != Phase::BeforeMpi,
                is_mpi_open: phase == Phase::InMpi,
                is_shmem_open: phase == Phase::InShmem,
                state: member.map(|member| member.pid).or(seat.child).and_then(Status::of).map(|status| status.state),
                ..Sighting::default()
            }
        };
        let ranks = self.seats.iter().map(sighting).collect();
        self.reports.push(Report::Sighted { ranks });
    }

    /// In a file, so that an inspector that does not read cannot hold up the job. One that gets nothing says so itself.
    pub fn deliver(&mut self, survey: &Survey) {
        for inspector in self.inspectors.drain(..) {
            let _ = pack(survey).and_then(|file| Message::Surveyed.send(&inspector, &[file.as_fd()]));
        }
    }

    /// Closes every connection, which tells the ranks that `mpiexec` is gone.
    pub fn hang_up(&mut self) {
        self.share.ranks.clone().into_iter().for_each(|rank| self.check(rank));
        self.listener = None;
        self.strangers.clear();
        self.applicants.clear();
        self.inspectors.clear();
        self.seats.values_mut().filter_map(|seat| seat.member.as_mut()).for_each(|member| member.connection = None);
    }

    pub fn accept(&mut self) -> io::Result<()> {
        while let Some(listener) = &self.listener {
            let Some(connection) = listener.accept().inspect_err(|_| self.poller.remove(listener))? else { break };
            let peer = connection.peer()?;
            if peer.is_same_user {
                self.next_stranger = self.next_stranger.wrapping_add(1);
                self.poller.add(&connection, Event::Stranger(self.next_stranger).token(self.number))?;
                self.strangers.insert(self.next_stranger, (connection, peer.pid));
            }
        }
        Ok(())
    }

    pub fn greet(&mut self, stranger: u32, ground: &Ground) -> io::Result<()> {
        let Some((connection, pid)) = self.strangers.remove(&stranger) else { return Ok(()) };
        self.poller.remove(&connection);
        match Message::receive(&connection).map(|(message, _)| message) {
            Ok(Message::Hello { version: VERSION, rank }) => return self.consider(rank, pid, connection, ground),
            Ok(Message::Inspect { version: VERSION }) => {
                self.inspectors.push(connection);
                self.reports.push(Report::Inspect);
            }
            Err(error) if error.kind() == io::ErrorKind::Other => return Err(error),
            _ => refuse(&connection, "the program and mpiexec are from versions of Tutti that do not work together"),
        }
        Ok(())
    }

    /// Reads what the rank's member has sent, and notices its end if it is not our child.
    pub fn check(&mut self, rank: u32) {
        let Some(Seat { child, member: Some(member), .. }) = self.seats.get_mut(&rank) else { return };
        // Looking before reading means that no last message is missed.
        let is_seen_to_end = member.end_watch.as_ref().map(is_readable);
        while let Some(connection) = member.connection.as_ref().filter(|connection| is_readable(connection)) {
            match Message::receive(connection) {
                Ok((Message::Spawn, descriptors)) => self.spawns.extend(Request::receive(descriptors)),
                Ok((Message::Name(errand), mut descriptors)) => {
                    self.errands.extend(descriptors.pop().map(|asker| (rank, errand, Reply(asker.into()))));
                }
                Ok((message, _)) => self.reports.push(Report::Said { rank, pid: member.pid, message }),
                Err(_) => {
                    member.connection = None;
                    self.reports.push(Report::Changed { rank });
                }
            }
        }
        if is_seen_to_end.unwrap_or(member.connection.is_none() && *child != Some(member.pid)) {
            self.dismiss(rank, false);
        }
    }

    pub fn child_ended(&mut self, rank: u32, pid: Pid, status: ExitStatus) {
        self.check(rank);
        let seat = self.seat(rank);
        if seat.child.take() == seat.member.as_ref().map(|member| member.pid) {
            self.dismiss(rank, true);
        }
        self.reports.push(Report::Ended { rank, pid, status: status.into_raw() });
    }

    fn dismiss(&mut self, rank: u32, status_follows: bool) {
        let Some(Member { pid, .. }) = self.seat(rank).member.take() else { return };
        let phase = self.phase(rank);
        let (is_in_mpi, has_finalized) = (phase == Phase::InMpi, phase == Phase::AfterMpi);
        let is_in_shmem = phase == Phase::InShmem;
        self.reports.push(Report::Left { rank, pid, is_in_mpi, is_in_shmem, has_finalized, status_follows });
    }

    fn consider(&mut self, rank: u32, pid: Pid, connection: Connection, ground: &Ground) -> io::Result<()> {
        self.check(rank);
        match self.seats.get(&rank) {
            None if rank < self.share.size => refuse(&connection, &format!("rank {rank} belongs on another node")),
            None => refuse(&connection, &format!("the job has no rank {rank}")),
            // The same process asks again after it has run another program.
            Some(Seat { member: Some(member), .. }) if member.pid != pid || member.connection.is_some() => {
                _ = Message::Taken.send(&connection, &[]);
            }
            Some(seat) if seat.is_over() => refuse(&connection, &format!("rank {rank} has already ended")),
            Some(Seat { worlds_joined: 1.., .. }) if ground.simulation.is_some() => {
                refuse(&connection, "a simulated rank can run only one MPI program; simulate each by itself");
            }
            Some(&Seat { worlds_joined: world, .. }) => {
                if !self.is_networked() || self.worlds.get(world).is_some_and(|world| world.directory.is_some()) {
                    return self.admit(rank, pid, connection, ground);
                }
                self.applicants.push((rank, pid, connection));
                self.reports.push(Report::WantsWorld { world });
            }
        }
        Ok(())
    }

    fn admit(&mut self, rank: u32, pid: Pid, connection: Connection, ground: &Ground) -> io::Result<()> {
        self.dismiss(rank, false);
        let (share, seat) = (&self.share, self.seats.get_mut(&rank).expect("`consider` has found it"));
        let (world, program) = (self.worlds.get_or_create(seat.worlds_joined, share, ground)?, share.program(rank));
        let listener = world.listeners.remove(&rank);
        let identity = Identity {
            job: world.job,
            rank,
            size: share.size,
            app_number: program.app_number,
            app_size: program.ranks,
            universe_size: share.universe_size,
            is_crowded: share.is_crowded,
            spawn: if self.number == FIRST_JOB { 0 } else { self.number },
            spans_nodes: listener.is_some(),
            is_simulated: ground.simulation.is_some(),
        };
        // Without pidfds, the end of the connection has to do.
        let end_watch = (seat.child != Some(pid)).then(|| process::watch(pid).ok()).flatten();
        for fd in end_watch.iter().map(AsFd::as_fd).chain([connection.as_fd()]) {
            self.poller.add(fd, Event::Member(rank).token(self.number))?;
        }
        let mut memory = vec![world.segment.as_fd(), world.board_fd.as_fd()];
        memory.extend(ground.records.as_ref().filter(|_| share.is_profiled).map(AsFd::as_fd));
        // The parent has met the first world only.
        memory.extend(self.greeting.as_ref().filter(|_| seat.worlds_joined == 0).map(AsFd::as_fd));
        memory.extend(world.directory.iter().chain(&listener).map(AsFd::as_fd));
        memory.extend(ground.simulation.iter().flat_map(|run| &run.descriptors).map(AsFd::as_fd));
        match Message::Welcome(identity).send(&connection, &memory) {
            Err(error) if !connection.is_closed() => return Err(error),
            _ => {}
        }
        seat.member = Some(Member { pid, connection: Some(connection), end_watch });
        seat.worlds_joined += 1;
        self.reports.push(Report::Joined { rank });
        Ok(())
    }

    /// Of the rank's latest member.
    fn phase(&self, rank: u32) -> Phase {
        self.worlds.get(self.seats[&rank].worlds_joined - 1).map_or(Phase::BeforeMpi, |world| world.board.phase(rank))
    }

    fn is_networked(&self) -> bool {
        !self.share.node_of.is_empty()
    }

    fn seat(&mut self, rank: u32) -> &mut Seat {
        self.seats.get_mut(&rank).expect("the rank is one of this node")
    }
}

impl Seat {
    fn is_over(&self) -> bool {
        self.child.is_none() && self.member.is_none()
    }
}

/// A stranger that has gone needs no answer.
fn refuse(stranger: &Connection, reason: &str) {
    let _ = Message::Refused { reason: reason.into() }.send(stranger, &[]);
}
