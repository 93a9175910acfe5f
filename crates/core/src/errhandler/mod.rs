//! Error handlers, and the slot in which an object keeps its own.

mod owner;
mod raise;
pub mod report;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tutti_params::InitialErrhandler;

pub(crate) use self::owner::NullOwner;
pub use self::owner::{ErrorOwner, Handled, Owner};
pub use self::raise::{Subject, call_handler, raise};
use crate::error::{Class, Error, Result};
use crate::handle::kind::{self, KindInfo};
use crate::handle::{ErrhandlerHandle, Kind, Table};
use crate::process::Process;

/// A user's handler. It takes the owner's raw handle and the error code, gives the code back, and runs without the lock.
pub type Callback = Box<dyn Fn(u32, i32) -> i32>;

#[derive(Clone, Default)]
pub enum Errhandler {
    #[default]
    AreFatal,
    Abort,
    Return,
    User(Rc<UserHandler>),
}

pub struct UserHandler {
    /// `None` for every kind.
    serves: Option<KindInfo>,
    callback: Callback,
    /// Valid while `holders` is not zero. Objects keep the handler alive without a handle.
    handle: Cell<ErrhandlerHandle>,
    holders: Cell<usize>,
}

/// An object's handler. A clone is what a child object inherits; the default is `MPI_ERRORS_ARE_FATAL`.
#[derive(Clone, Default)]
pub struct Slot(RefCell<Option<Errhandler>>);

impl Slot {
    pub fn new(handler: Errhandler) -> Self {
        Self(RefCell::new(Some(handler)))
    }

    /// For the predefined communicators. The default handler does not count as one that the program has chosen.
    pub(crate) fn initial(handler: InitialErrhandler) -> Self {
        match handler {
            InitialErrhandler::AreFatal => Self::default(),
            InitialErrhandler::Abort => Self::new(Errhandler::Abort),
            InitialErrhandler::Return => Self::new(Errhandler::Return),
        }
    }

    pub fn get(&self) -> Errhandler {
        self.chosen().unwrap_or_default()
    }

    pub fn set(&self, handler: Errhandler) {
        self.0.replace(Some(handler));
    }

    fn chosen(&self) -> Option<Errhandler> {
        self.0.borrow().clone()
    }
}

pub type State = Table<kind::Errhandler, Rc<UserHandler>>;

impl Process {
    /// The handler behind `handle`, which must be fit for objects of kind `K`.
    pub fn errhandler<K: Kind>(&self, handle: ErrhandlerHandle) -> Result<Errhandler> {
        if let Some(predefined) = predefined(handle) {
            return Ok(predefined);
        }
        let user = self.errhandlers.get(handle)?;
        if let Some(serves) = user.serves.as_ref().filter(|&serves| *serves != K::INFO) {
            let cause = format!("The error handler was created for a {}, not a {}.", serves.noun, K::INFO.noun);
            return Err(Error::new(Class::Errhandler, cause));
        }
        Ok(Errhandler::User(user))
    }

    pub fn create_errhandler<K: Kind>(&self, callback: Callback) -> Result<ErrhandlerHandle> {
        let user = UserHandler { serves: Some(K::INFO), callback, handle: Cell::default(), holders: Cell::new(0) };
        self.hold_errhandler(Errhandler::User(Rc::new(user)))
    }

    /// A handler that a language binding predefines: it serves every kind of object, and outlasts any number of frees.
    pub fn create_lasting_errhandler(&self, callback: Callback) -> Result<ErrhandlerHandle> {
        let user = Rc::new(UserHandler { serves: None, callback, handle: Cell::default(), holders: Cell::new(0) });
        let handle = self.hold_errhandler(Errhandler::User(user.clone()))?;
        user.holders.set(usize::MAX / 2);
        Ok(handle)
    }

    /// Gives the program a handle, which it must free.
    pub fn hold_errhandler(&self, handler: Errhandler) -> Result<ErrhandlerHandle> {
        Ok(match handler {
            Errhandler::AreFatal => ErrhandlerHandle::ARE_FATAL,
            Errhandler::Abort => ErrhandlerHandle::ABORT,
            Errhandler::Return => ErrhandlerHandle::RETURN,
            Errhandler::User(user) => {
                if user.holders.get() == 0 {
                    user.handle.set(self.errhandlers.insert(user.clone())?);
                }
                user.holders.update(|holders| holders + 1);
                user.handle.get()
            }
        })
    }

    pub fn free_errhandler(&self, handle: ErrhandlerHandle) -> Result<()> {
        if predefined(handle).is_none() {
            let user = self.errhandlers.get(handle)?;
            user.holders.update(|holders| holders - 1);
            if user.holders.get() == 0 {
                self.errhandlers.remove(handle)?;
            }
        }
        Ok(())
    }
}

fn predefined(handle: ErrhandlerHandle) -> Option<Errhandler> {
    match handle {
        ErrhandlerHandle::ARE_FATAL => Some(Errhandler::AreFatal),
        ErrhandlerHandle::ABORT => Some(Errhandler::Abort),
        ErrhandlerHandle::RETURN => Some(Errhandler::Return),
        _ => None,
    }
}
