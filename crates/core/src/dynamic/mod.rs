//! Dynamic processes: intercommunicators between groups that share no communicator.
//!
//! However two groups find each other, each ends up with the other's [`Greeting`].

mod attendant;
mod input;
mod join;
mod names;
mod ports;
mod sign;
mod spawn;
mod wishes;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::rc::{Rc, Weak};

use tutti_engine::{Channel, Context, Peer};

pub use self::spawn::Tally;
pub(crate) use self::spawn::meet_parent;
pub use self::wishes::Wish;
use crate::check;
use crate::comm::{Comm, announce, remote_group};
use crate::error::{Class, Error, Result};
use crate::group::Members;
use crate::handle::CommHandle;
use crate::process::Process;

/// `MPI_MAX_PORT_NAME`, less the terminator.
const MAX_PORT_NAME: usize = 1023;
const FAREWELL: u64 = u64::from_be_bytes(*b"farewell");

#[derive(Default)]
pub(crate) struct State {
    parent: Cell<Option<CommHandle>>,
    ports: RefCell<BTreeMap<Vec<u8>, Rc<ports::Port>>>,
    signpost: RefCell<Weak<sign::Signpost>>,
    names: RefCell<Option<names::Registry>>,
    /// Where `MPI_Finalize` meets each group that has not been disconnected, by the context of the intercommunicator.
    farewells: RefCell<BTreeMap<u64, Channel>>,
}

/// What one group tells another.
struct Greeting {
    context: Context,
    is_checked: bool,
    /// Otherwise it comes from a session, whose end waits for nobody.
    is_of_world: bool,
    introduction: Vec<u64>,
}

impl Greeting {
    fn of(process: &Process, comm: &Comm) -> Self {
        let engine = process.engine();
        Self {
            context: engine.fresh_context(),
            is_checked: check::is_on(),
            is_of_world: comm.session.is_none(),
            introduction: engine.introduce(comm.channel().local()),
        }
    }

    fn to_words(&self) -> Vec<u64> {
        [&[self.context.0, self.is_checked.into(), self.is_of_world.into()], &self.introduction[..]].concat()
    }

    fn from_words(words: &[u64]) -> Result<Self> {
        let [context, is_checked, is_of_world, ref introduction @ ..] = *words else {
            return Err(Error::new(Class::Other, "The other side runs a version of Tutti that does not fit this one."));
        };
        let (is_checked, is_of_world) = (is_checked != 0, is_of_world != 0);
        Ok(Self { context: Context(context), is_checked, is_of_world, introduction: introduction.into() })
    }
}

impl Process {
    /// Collective over `comm`. Only the root calls `find`.
    fn connect_through(&self, comm: &Comm, root: usize, find: impl FnOnce() -> Result<Greeting>) -> Result<CommHandle> {
        // A rank that fails here fails again in `link`, after it has played its part.
        let _ = self.engine().expect_strangers();
        // The root introduces the others, which takes their doors.
        tutti_coll::barrier(self.engine(), comm.channel())?;
        let found = (comm.rank() == root).then(|| find().map(|greeting| greeting.to_words()));
        self.link(comm, &Greeting::from_words(&announce(self.engine(), comm.channel(), root, found)?)?)
    }

    fn link(&self, comm: &Comm, theirs: &Greeting) -> Result<CommHandle> {
        if theirs.is_checked != check::is_on() {
            let cause =
                "Only one of the two jobs runs with --check, which changes messages. Give it to both or neither.";
            return Err(Error::new(Class::Other, cause));
        }
        let local = comm.channel().local();
        let remote = remote_group(self.engine(), local, &theirs.introduction)?;
        let channel = |context| Channel::inter(context, local.clone(), remote.clone(), comm.rank());
        if theirs.is_of_world && comm.session.is_none() {
            self.dynamic.farewells.borrow_mut().insert(theirs.context.0, channel(theirs.context.derive(FAREWELL)));
        }
        self.register_comm(comm.child(channel(theirs.context)))
    }

    /// Two roots trade greetings at `spot`. Both take the lower context.
    fn trade_greetings(&self, comm: &Comm, spot: Context, partner: Peer) -> Result<Greeting> {
        let (engine, ours) = (self.engine(), Greeting::of(self, comm));
        let bridge = Channel::inter(spot, Members::new(vec![engine.me()]), Members::new(vec![partner]), 0);
        let theirs = Greeting::from_words(&tutti_coll::allgatherv(engine, &bridge, &ours.to_words())?.concat())?;
        Ok(Greeting { context: Context(ours.context.0.min(theirs.context.0)), ..theirs })
    }

    fn introduce_self(&self) -> Vec<u64> {
        self.engine().introduce(&Members::new(vec![self.engine().me()]))
    }

    fn recognise_one(&self, introduction: &[u64]) -> io::Result<Peer> {
        let group = self.engine().recognise(introduction)?;
        if group.len() == 1 { Ok(group.peer(0)) } else { Err(io::Error::other("it does not name one process")) }
    }
}

/// `comm` has been disconnected, so finalize need not wait for its groups.
pub(crate) fn forget(process: &Process, comm: &Comm) {
    process.dynamic.farewells.borrow_mut().remove(&comm.channel().context().0);
}

/// Waits until the connected groups finalize too. All take them in the order of their contexts, so no cycle can form.
pub(crate) fn meet_connected(process: &Process) -> Result<()> {
    let mut outcome = Ok(());
    for channel in process.dynamic.farewells.take().into_values() {
        outcome = outcome.and(tutti_coll::barrier(process.engine(), &channel));
    }
    let drained = process.leaving_sends.drain_session(process.engine(), None);
    outcome.map_err(Into::into).and(drained)
}

/// Closes the ports and withdraws the names that the program has left.
pub(crate) fn close(process: &Process) {
    process.dynamic.ports.take().values().for_each(|port| port.close(process));
    process.unpublish_all();
}

fn checked_root(comm: &Comm, root: i32) -> Result<usize> {
    comm.require_intra()?;
    usize::try_from(root).ok().filter(|&root| root < comm.size()).ok_or_else(|| {
        Error::new(Class::Root, format!("The argument root is {root}, but {comm} has ranks 0 to {}.", comm.size() - 1))
    })
}

/// A name, quoted for a message.
fn quoted(name: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&name[..name.len().min(MAX_PORT_NAME)]))
}
