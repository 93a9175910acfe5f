//! The test's thread as the launcher of a job on one node. Unlike `mpiexec` it takes over no signals and reaps only its
//! own children, so that one process can run many.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering::Release;
use std::time::{Duration, Instant};

use tutti_boot::board::Board;
use tutti_boot::detector::Detector;
use tutti_boot::protocol::{Identity, Message, RANK_VARIABLE, SOCKET_VARIABLE, new_job_number};
use tutti_params::Params;
use tutti_sys::memory::memfd;
use tutti_sys::process::{end_with_parent, random};
use tutti_sys::socket::{Connection, Listener, Poller, is_readable};

use super::stream::Stream;
use super::verdict::Record;

/// A rank's pipes close just before it can be reaped, so its end has to be looked for.
const LONGEST_SLEEP: Duration = Duration::from_millis(10);

/// Dropping it ends the ranks.
struct Job {
    ranks: Vec<Rank>,
    identity: Identity,
    poller: Poller,
    listener: Listener,
    /// Programs that the ranks have started, which must be able to read their answer.
    strangers: Vec<Connection>,
    segment: OwnedFd,
    board: (Board, OwnedFd),
    detector: Detector,
}

struct Rank {
    process: Child,
    is_running: bool,
    /// Its standard output and error.
    streams: Vec<Stream>,
    link: Option<Connection>,
    record: Record,
}

/// An error is the test's failure, in words.
pub fn run(command: Command, ranks: usize) -> Result<(), String> {
    let size = u32::try_from(ranks).ok().filter(|&size| size > 0).ok_or(format!("a test cannot have {ranks} ranks"))?;
    let seconds = Params::load().map_err(|error| error.to_string())?.job_timeout;
    let deadline = (seconds > 0).then(|| Instant::now() + Duration::from_secs(seconds.into()));
    let mut job = Job::start(command, size).map_err(|error| format!("cannot start {size} ranks: {error}"))?;
    while job.ranks.iter().any(|rank| rank.is_running) {
        job.poller.wait(Some(Instant::now() + LONGEST_SLEEP)).for_each(drop);
        job.admit().map_err(|error| format!("cannot admit a rank: {error}"))?;
        (0..size).try_for_each(|rank| job.attend(rank))?;
        job.look_for_deadlock()?;
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(format!("timeout: the ranks were ended after {seconds} s"));
        }
    }
    Ok(())
}

impl Job {
    fn start(mut command: Command, size: u32) -> io::Result<Self> {
        let socket = format!("tutti-test-{:016x}", random());
        // Other tests run at the same time, so a waiting rank must give up its core.
        let identity = Identity { size, app_size: size, universe_size: size, is_crowded: true, ..Identity::default() };
        let mut job = Self {
            ranks: Vec::new(),
            identity: Identity { job: new_job_number(), ..identity },
            poller: Poller::new()?,
            listener: Listener::bind(&socket)?,
            strangers: Vec::new(),
            segment: memfd(c"tutti-segment", 0)?,
            board: Board::create(size, None)?,
            detector: Detector::default(),
        };
        job.poller.add(&job.listener, 0)?;
        command.env(SOCKET_VARIABLE, socket).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        end_with_parent(&mut command);
        for rank in 0..size {
            let mut process = command.env(RANK_VARIABLE, rank.to_string()).spawn()?;
            let pipes = [process.stdout.take().map(OwnedFd::from), process.stderr.take().map(OwnedFd::from)];
            let started =
                Rank { process, is_running: true, streams: Vec::new(), link: None, record: Record::new(rank) };
            job.ranks.push(started);
            let streams = &mut job.ranks[rank as usize].streams;
            for pipe in pipes.into_iter().flatten() {
                streams.push(Stream::new(pipe, &job.poller)?);
            }
        }
        Ok(job)
    }

    /// A rank is known by its process, and is this same program, so its greeting holds nothing new.
    fn admit(&mut self) -> io::Result<()> {
        while let Some(link) = self.listener.accept()? {
            let caller = link.peer()?;
            let is_caller = |rank: &&mut Rank| rank.is_running && rank.process.id() == caller.pid.cast_unsigned();
            match self.ranks.iter_mut().find(is_caller) {
                Some(rank) => {
                    let welcome = Message::Welcome(Identity { rank: rank.record.rank, ..self.identity });
                    // If it has died, its status says why.
                    let _ = welcome.send(&link, &[self.segment.as_fd(), self.board.1.as_fd()]);
                    self.poller.add(&link, 0)?;
                    rank.link = Some(link);
                }
                None if caller.is_same_user && Message::Taken.send(&link, &[]).is_ok() => self.strangers.push(link),
                None => {}
            }
        }
        Ok(())
    }

    fn attend(&mut self, number: u32) -> Result<(), String> {
        let rank = &mut self.ranks[number as usize];
        if !rank.is_running {
            return Ok(());
        }
        // First, so that all it has said before its end is read.
        let status = rank.process.try_wait().map_err(|error| format!("cannot wait for rank {number}: {error}"))?;
        rank.read_streams(&self.poller, status.is_some());
        while let Some(link) = rank.link.as_ref().filter(|link| is_readable(link)) {
            match Message::receive(link).map(|(message, _)| message) {
                Ok(Message::Standstill(claim)) => self.detector.claim(number, claim),
                Ok(Message::Answer { question, standstill, picture }) => {
                    self.detector.answer(number, question, standstill, &picture);
                }
                Ok(Message::Finding) => rank.record.has_finding = true,
                Ok(_) => {}
                Err(_) => {
                    self.poller.remove(link);
                    rank.link = None;
                }
            }
        }
        if let Some(status) = status {
            rank.is_running = false;
            // The others do not hear of a failure, so it stays the only one.
            rank.record.judge(status)?;
            self.board.0.mark_ended(number);
            self.detector.claim(number, None);
        }
        Ok(())
    }

    fn look_for_deadlock(&mut self) -> Result<(), String> {
        let running = self.ranks.iter().filter(|rank| rank.is_running).map(|rank| rank.record.rank);
        let ask = || self.board.0.question().fetch_add(1, Release) + 1;
        let Some(pictures) = self.detector.judge(running, ask) else { return Ok(()) };
        let describe = |Rank { record, .. }: &Rank| record.describe(pictures.get(&record.rank));
        Err(format!("deadlock: no rank can go on{}", self.ranks.iter().map(describe).collect::<String>()))
    }
}

impl Rank {
    fn read_streams(&mut self, poller: &Poller, last: bool) {
        if let [output, errors] = &mut self.streams[..] {
            output.lines(poller, last).iter().for_each(|line| self.record.take_output(line));
            errors.lines(poller, last).into_iter().for_each(|line| self.record.take_error(line));
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // Neither call touches a process that has been reaped.
        self.ranks.iter_mut().for_each(|rank| _ = rank.process.kill());
        for rank in &mut self.ranks {
            let _ = rank.process.wait();
            rank.read_streams(&self.poller, true);
        }
    }
}
