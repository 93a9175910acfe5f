//! Sessions: independent uses of MPI within one process.

use std::rc::Rc;

use tutti_engine::{Group, Peer};

use crate::environment::memory_kinds;
use crate::errhandler::{ErrorOwner, NullOwner, Slot};
use crate::error::{Class, Error, Result};
use crate::handle::{ErrhandlerHandle, InfoHandle, SessionHandle, Table, kind};
use crate::info::Info;
use crate::p2p::Attachment;
use crate::process::Process;
use crate::runtime::{Runtime, Teardown, ThreadLevel, link};

const WORLD: &str = "mpi://WORLD";
const SELF: &str = "mpi://SELF";
/// The job's ranks on this node, under Open MPI's name for them.
const SHARED: &str = "mpix://SHARED";
pub const PROCESS_SETS: [&str; 3] = [WORLD, SELF, SHARED];

pub struct Session {
    pub handle: SessionHandle,
    pub errhandler: Slot,
    pub info: Info,
    pub runtime: Rc<Runtime>,
    pub(crate) send_buffer: Attachment,
}

impl ErrorOwner for Session {
    fn errhandler(&self) -> &Slot {
        &self.errhandler
    }

    fn raw_handle(&self) -> u32 {
        self.handle.raw()
    }

    fn belongs_to(&self, session: Option<&Rc<Session>>) -> bool {
        session.is_some_and(|session| std::ptr::eq(&**session, self))
    }
}

pub type State = Table<kind::Session, Rc<Session>>;

impl Process {
    pub fn session(&self, handle: SessionHandle) -> Result<Rc<Session>> {
        self.sessions.get(handle)
    }

    /// Local: it waits for no other rank.
    pub fn open_session(&self, hints: InfoHandle, errhandler: ErrhandlerHandle) -> Result<SessionHandle> {
        let errhandler = Slot::new(self.errhandler::<kind::Session>(errhandler)?);
        self.open_session_with(hints, errhandler.clone())
            .map_err(|error| error.raised_on(NullOwner::new::<kind::Session>(errhandler)))
    }

    fn open_session_with(&self, hints: InfoHandle, errhandler: Slot) -> Result<SessionHandle> {
        let hints = self.hints(hints)?;
        let mut info = Info::from_iter([("thread_level", requested_level(&hints)?.name())]);
        let runtime = self.open()?;
        let kinds = hints.get(memory_kinds::SUPPORTED_KEY).unwrap_or(&runtime.params.memory_alloc_kinds);
        info.set(memory_kinds::SUPPORTED_KEY, memory_kinds::granted(kinds));
        let send_buffer = Attachment::default();
        let handle =
            self.sessions.insert_with(|handle| Rc::new(Session { handle, errhandler, info, runtime, send_buffer }));
        handle.inspect_err(|_| self.close(&mut Teardown::new(self, "MPI_Session_init", None)))
    }

    /// Waits only for the receivers of this process's unfinished sends.
    pub fn close_session(&self, handle: SessionHandle) -> Result<()> {
        let session = self.sessions.remove(handle)?;
        if !link::is_forked() {
            let mut teardown = Teardown::new(self, "MPI_Session_finalize", Some(&session));
            if crate::check::is_on() {
                crate::check::end_receives(self, &session);
            }
            teardown.finish_sends();
            teardown.finish();
        }
        Ok(())
    }

    pub fn process_set(&self, name: &[u8]) -> Result<Group> {
        if name.eq_ignore_ascii_case(WORLD.as_bytes()) {
            Ok(Group::range(link::launcher()?.size()))
        } else if name.eq_ignore_ascii_case(SELF.as_bytes()) {
            Ok(Group::new(vec![self.engine().me()]))
        } else if name.eq_ignore_ascii_case(SHARED.as_bytes()) {
            let ranks = (0..link::launcher()?.size()).map(Peer);
            Ok(Group::new(ranks.filter(|&peer| self.engine().shares_memory_with(peer)).collect()))
        } else {
            let (name, known) = (String::from_utf8_lossy(name), PROCESS_SETS.join(", "));
            Err(Error::new(Class::Arg, format!("There is no process set {name:?}. The sets are {known}.")))
        }
    }
}

fn requested_level(hints: &Info) -> Result<ThreadLevel> {
    let Some(name) = hints.get_bytes(b"thread_level") else { return Ok(ThreadLevel::Multiple) };
    let level =
        ThreadLevel::ALL.into_iter().find(|level| name.trim_ascii().eq_ignore_ascii_case(level.name().as_bytes()));
    level.ok_or_else(|| {
        let (name, known) = (String::from_utf8_lossy(name), ThreadLevel::ALL.map(ThreadLevel::name).join(", "));
        Error::new(Class::InfoValue, format!("The info key thread_level is {name:?}. It takes one of {known}."))
    })
}
