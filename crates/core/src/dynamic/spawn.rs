//! Spawning. The root gives `mpiexec` its group's greeting, and gets back what each child says in `MPI_Init`.

use std::env;
use std::os::fd::AsFd;

use tutti_boot::protocol::Message;
use tutti_boot::spawn::{Command, Request};

use super::input::await_input;
use super::{Greeting, Wish, checked_root};
use crate::comm::{Comm, announce};
use crate::error::{Class, Error, Result, SUCCESS};
use crate::group::Members;
use crate::handle::CommHandle;
use crate::process::Process;
use crate::runtime::link;

/// For each program, how many ranks were wanted and how many run. It is empty if the arguments were wrong.
#[derive(Default)]
pub struct Tally(Vec<[u64; 2]>);

impl Tally {
    /// One for each rank that was wanted.
    pub fn codes(&self) -> impl Iterator<Item = i32> {
        let code = |rank, running| if rank < running { SUCCESS } else { Class::Spawn.code() };
        self.0.iter().flat_map(move |&[wanted, running]| (0..wanted).map(move |rank| code(rank, running)))
    }
}

impl Process {
    /// Only the root calls `wishes`. It returns once every child has initialized MPI.
    pub fn spawn(
        &self,
        wishes: impl FnOnce() -> Result<Vec<Wish>>,
        root: i32,
        comm: &Comm,
        tally: &mut Tally,
    ) -> Result<CommHandle> {
        let root = checked_root(comm, root)?;
        let mut commands = Vec::new();
        let counts = (comm.rank() == root).then(|| {
            let wishes = wishes()?;
            commands = wishes.iter().enumerate().map(|(index, wish)| wish.command(index)).collect::<Result<_>>()?;
            let counts = |(wish, command): (&Wish, &Command)| [wish.most_ranks as u64, command.ranks.into()];
            Ok(wishes.iter().zip(&commands).flat_map(counts).collect())
        });
        tally.0 = announce(self.engine(), comm.channel(), root, counts)?.as_chunks().0.into();
        self.connect_through(comm, root, || self.start_children(commands, comm))
            .inspect_err(|_| tally.0.iter_mut().for_each(|[_, running]| *running = 0))
    }

    /// Null if this job was not spawned, or once the communicator has been freed or disconnected.
    pub fn parent(&self) -> CommHandle {
        self.dynamic.parent.get().filter(|&handle| self.comms.contains(handle)).unwrap_or(CommHandle::NULL)
    }

    fn start_children(&self, commands: Vec<Command>, comm: &Comm) -> Result<Greeting> {
        if commands.iter().all(|command| command.ranks == 0) {
            return Err(Error::new(Class::Spawn, "The arguments and the info key soft leave no process to start."));
        }
        let cannot_spawn = |error| Error::new(Class::Spawn, format!("The processes did not start: {error}."));
        let (launcher, ours) = (link::launcher()?, Greeting::of(self, comm));
        // A child may send before the last one has started.
        self.engine().expect_strangers().map_err(cannot_spawn)?;
        let request = Request {
            commands,
            environment: env::vars_os().map(|(name, value)| [name, value].join("=".as_ref())).collect(),
            directory: env::current_dir().unwrap_or_else(|_| "/".into()).into(),
            greeting: ours.to_words(),
        };
        let reply = self
            .unlocked(|| launcher.spawn(&request, || crate::process::enter().engine().hang_up()))
            .map_err(cannot_spawn)?;
        await_input(self, reply.0.as_fd(), "the spawned processes to call MPI_Init", || false)?;
        let children = reply.receive().and_then(|all| all.iter().map(|child| self.recognise_one(child)).collect());
        let introduction = self.engine().introduce(&Members::new(children.map_err(cannot_spawn)?));
        Ok(Greeting { is_of_world: true, introduction, ..ours })
    }
}

/// A spawned rank's part, in `MPI_Init`. It waits for nobody.
pub(crate) fn meet_parent(process: &Process) -> Result<()> {
    let launcher = link::launcher()?;
    let Some(greeting) = launcher.parents_greeting() else { return Ok(()) };
    let handle = process.link(&*process.comm(CommHandle::WORLD)?, &Greeting::from_words(greeting)?)?;
    process.comm(handle)?.set_name(b"MPI_COMM_PARENT");
    process.dynamic.parent.set(Some(handle));
    let told = launcher.try_tell(&Message::Ready { introduction: process.introduce_self() });
    told.map_err(|error| Error::new(Class::Other, format!("Cannot reach the parent: {error}.")))
}
