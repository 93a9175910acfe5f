//! Communicators: the object, its handle, and its end.

mod create;
mod hardware;
mod hints;
mod inter;
pub(crate) mod node;
mod rendezvous;
mod split;
mod split_type;

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::rc::Rc;

use tutti_coll::Team;
use tutti_engine::{Channel, Context};

pub(crate) use self::hardware::LEVELS;
pub(crate) use self::inter::{announce, remote_group};
pub use self::split_type::SplitType;
use crate::attribute::Attributes;
use crate::errhandler::{ErrorOwner, Slot};
use crate::error::{Class, Error, Result};
use crate::group::Members;
use crate::group::sets::{self, Likeness};
use crate::handle::{CommHandle, Table, kind};
use crate::info::Info;
use crate::p2p::Attachment;
use crate::process::Process;
use crate::runtime::{Runtime, link};
use crate::session::Session;
use crate::topology::Topology;

/// It outlives its handle for as long as a request or window holds it. Dropping it never communicates.
pub struct Comm {
    pub handle: CommHandle,
    pub errhandler: Slot,
    pub attributes: Attributes,
    /// `None` in the world model.
    pub session: Option<Rc<Session>>,
    pub(crate) topology: Option<Rc<Topology>>,
    pub(crate) send_buffer: Attachment,
    pub(crate) pairings: crate::partitioned::Pairings,
    /// Where `--check` compares the ranks' collective calls.
    pub(crate) check_channel: OnceCell<Rc<Channel>>,
    channel: Rc<Channel>,
    team: Team,
    runtime: Rc<Runtime>,
    name: RefCell<Vec<u8>>,
    hints: RefCell<Info>,
}

pub type State = Table<kind::Comm, Rc<Comm>>;

pub fn open_world(process: &Process, runtime: &Rc<Runtime>) -> Result<()> {
    let (me, size) = (process.engine().me(), link::launcher()?.size());
    let world = Channel::intra(Context::WORLD, Members::range(size), me.0 as usize);
    let alone = Channel::intra(Context::SELF, Members::new(vec![me]), 0);
    for (handle, name, channel) in
        [(CommHandle::WORLD, "MPI_COMM_WORLD", world), (CommHandle::SELF, "MPI_COMM_SELF", alone)]
    {
        let errhandler = Slot::initial(runtime.params.initial_errhandler);
        let comm = Comm { handle, ..Comm::new(channel, runtime.clone(), None, errhandler) };
        comm.set_name(name.as_bytes());
        process.comms.predefine(handle, Rc::new(comm));
    }
    Ok(())
}

/// Frees the communicators that remain in a session or, for `None`, in the world model.
///
/// The delete callbacks of their attributes do not run. The standard promises them only when a communicator is freed
/// by the program, and by now the data that they would use may be gone.
pub fn close(process: &Process, session: Option<&Rc<Session>>) -> Result<()> {
    let belongs = |comm: &Rc<Comm>| comm.belongs_to(session);
    for handle in process.comms.handles().into_iter().chain([CommHandle::SELF, CommHandle::WORLD]) {
        if process.comms.with(handle, belongs).unwrap_or(false) {
            process.comms.remove(handle)?;
        }
    }
    Ok(())
}

impl Process {
    #[inline(always)]
    pub fn comm(&self, handle: CommHandle) -> Result<Rc<Comm>> {
        self.comms.get(handle)
    }

    /// Gives the program a handle for a new communicator.
    pub(crate) fn register_comm(&self, comm: Comm) -> Result<CommHandle> {
        self.comms.insert_with(|handle| Rc::new(Comm { handle, ..comm }))
    }

    /// Local. The handle stays valid inside the delete callbacks, and also afterwards if one of them fails.
    pub fn free_comm(&self, handle: CommHandle) -> Result<()> {
        self.retire(handle)?;
        self.comms.remove(handle).map(drop)
    }

    /// Frees a communicator once every member has sent all that it had to send.
    pub fn disconnect_comm(&self, handle: CommHandle) -> Result<()> {
        let comm = self.retire(handle)?;
        self.leaving_sends.drain_comm(self.engine(), &comm)?;
        crate::dynamic::forget(self, &comm);
        tutti_coll::barrier(self.engine(), comm.channel())?;
        self.leaving_sends.drain_comm(self.engine(), &comm)?;
        self.comms.remove(handle).map(drop)
    }

    fn retire(&self, handle: CommHandle) -> Result<Rc<Comm>> {
        let comm = self.comm(handle)?;
        if handle.is_predefined() {
            return Err(Error::new(Class::Comm, format!("The communicator {comm} is predefined and cannot be freed.")));
        }
        comm.attributes.clear(self, handle)?;
        Ok(comm)
    }
}

impl Comm {
    fn new(channel: Channel, runtime: Rc<Runtime>, session: Option<Rc<Session>>, errhandler: Slot) -> Self {
        Self {
            handle: CommHandle::NULL,
            errhandler,
            attributes: Attributes::default(),
            session,
            topology: None,
            send_buffer: Attachment::default(),
            pairings: Default::default(),
            check_channel: OnceCell::new(),
            channel: Rc::new(channel),
            team: Team::new(runtime.selection.clone()),
            runtime,
            name: RefCell::default(),
            hints: RefCell::default(),
        }
    }

    /// A communicator on `channel` that inherits this one's session and error handler, and has no handle yet.
    pub(crate) fn child(&self, channel: Channel) -> Self {
        Self::new(channel, self.runtime.clone(), self.session.clone(), self.errhandler.clone())
    }

    #[inline(always)]
    pub fn channel(&self) -> &Rc<Channel> {
        &self.channel
    }

    #[inline(always)]
    pub fn coll(&self) -> &Team {
        &self.team
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.channel.rank()
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.channel.local().len()
    }

    /// The number of ranks that messages can go to, which for an intracommunicator is its size.
    #[inline(always)]
    pub fn remote_size(&self) -> usize {
        self.channel.remote().len()
    }

    #[inline(always)]
    pub fn is_inter(&self) -> bool {
        self.channel.is_inter()
    }

    pub fn require_intra(&self) -> Result<()> {
        if !self.is_inter() {
            return Ok(());
        }
        Err(Error::new(
            Class::Comm,
            format!("This call needs an intracommunicator, and {self} is an intercommunicator."),
        ))
    }

    pub fn require_inter(&self) -> Result<()> {
        if self.is_inter() {
            return Ok(());
        }
        Err(Error::new(Class::Comm, format!("This call needs an intercommunicator, and {self} is not one.")))
    }

    pub fn compare(&self, other: &Self) -> Likeness {
        if std::ptr::eq(self, other) {
            return Likeness::Identical;
        }
        let (ours, theirs) = (&self.channel, &other.channel);
        let groups = sets::compare(ours.local(), theirs.local()).max(sets::compare(ours.remote(), theirs.remote()));
        groups.max(Likeness::Congruent)
    }

    pub fn name(&self) -> Vec<u8> {
        self.name.borrow().clone()
    }

    pub fn set_name(&self, name: &[u8]) {
        self.name.replace(crate::name::kept(name));
    }
}

impl ErrorOwner for Comm {
    fn errhandler(&self) -> &Slot {
        &self.errhandler
    }

    fn raw_handle(&self) -> u32 {
        self.handle.raw()
    }

    fn belongs_to(&self, session: Option<&Rc<Session>>) -> bool {
        self.session.as_ref().map(Rc::as_ptr) == session.map(Rc::as_ptr)
    }
}

/// How messages refer to a communicator.
impl fmt::Display for Comm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*String::from_utf8_lossy(&self.name.borrow()) {
            "" => write!(formatter, "{:?}", self.handle),
            name @ ("MPI_COMM_WORLD" | "MPI_COMM_SELF") => formatter.write_str(name),
            name => write!(formatter, "{name:?}"),
        }
    }
}
