//! Ordered lists of keys and values, which carry hints.

use std::cell::RefCell;
use std::rc::Rc;

use tutti_params::kind::Kind as _;
use tutti_params::{InitialErrhandler, Params};

use crate::environment::memory_kinds;
use crate::error::{Class, Error, Result};
use crate::handle::{InfoHandle, Table, kind};
use crate::process::Process;
use crate::runtime::link;

/// `MPI_MAX_INFO_KEY`, less the terminator.
pub const MAX_KEY: usize = 255;
/// `MPI_MAX_INFO_VAL`. Programs disagree on whether it counts the terminator, so a value may have the full length.
pub const MAX_VALUE: usize = 1024;

/// A plain value. It holds bytes, because values such as paths need not be UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Info(Vec<(Vec<u8>, Vec<u8>)>);

impl Info {
    pub fn get(&self, key: &str) -> Option<&str> {
        str::from_utf8(self.get_bytes(key.as_bytes())?).ok()
    }

    pub fn get_bytes(&self, key: &[u8]) -> Option<&[u8]> {
        self.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    /// `None` unless the value is "true" or "false", in any letter case and with any space around it.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key)?.trim().to_ascii_lowercase().parse().ok()
    }

    /// A key that is already there keeps its place.
    pub fn set(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        let (key, value) = (key.as_ref(), value.as_ref().to_vec());
        match self.0.iter_mut().find(|entry| entry.0 == key) {
            Some(entry) => entry.1 = value,
            None => self.0.push((key.to_vec(), value)),
        }
    }

    /// Returns whether the key was there.
    pub fn remove(&mut self, key: impl AsRef<[u8]>) -> bool {
        self.0.extract_if(.., |entry| entry.0 == key.as_ref()).count() > 0
    }

    /// Sets all of `other`'s entries.
    pub fn merge(&mut self, other: &Info) {
        other.iter().for_each(|(key, value)| self.set(key, value));
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> {
        self.0.iter().map(|(key, value)| (key.as_slice(), value.as_slice()))
    }
}

impl<K: AsRef<[u8]>, V: AsRef<[u8]>> FromIterator<(K, V)> for Info {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut info = Self::default();
        entries.into_iter().for_each(|(key, value)| info.set(key, value));
        info
    }
}

/// How this process was started. It is the same before, during and after MPI's use. `words` is the command line as
/// the program sees it, if it has told us.
pub fn launch_info(words: &[Vec<u8>]) -> Result<Info> {
    let mut info: Info = link::launcher()?.start_facts().into_iter().collect();
    if let [command, arguments @ ..] = words {
        info.set("command", command);
        info.set("argv", arguments.join(&b' '));
    }
    let params = Params::load().unwrap_or_default();
    info.set("mpi_initial_errhandler", InitialErrhandler::show(&params.initial_errhandler));
    info.set(memory_kinds::SUPPORTED_KEY, memory_kinds::granted(&params.memory_alloc_kinds));
    // Programs size their buffers by the limit, and a cut value would be a wrong one.
    info.0.retain(|(_, value)| (1..MAX_VALUE).contains(&value.len()));
    Ok(info)
}

pub fn check_key(key: &[u8]) -> Result<&[u8]> {
    check_length(Class::InfoKey, "key", key, 1, MAX_KEY).map(|()| key)
}

pub fn check_value(value: &[u8]) -> Result<&[u8]> {
    check_length(Class::InfoValue, "value", value, 0, MAX_VALUE).map(|()| value)
}

fn check_length(class: Class, what: &str, text: &[u8], least: usize, most: usize) -> Result<()> {
    if (least..=most).contains(&text.len()) {
        return Ok(());
    }
    Err(Error::new(class, format!("The info {what} has {} characters; it may have {least} to {most}.", text.len())))
}

pub type State = Table<kind::Info, Rc<RefCell<Info>>>;

impl Process {
    /// The object behind a handle, which must not be null.
    pub fn info(&self, handle: InfoHandle) -> Result<Rc<RefCell<Info>>> {
        if handle == InfoHandle::ENV && !self.infos.contains(handle) {
            self.infos.predefine(handle, Rc::new(RefCell::new(launch_info(&[])?)));
        }
        self.infos.get(handle)
    }

    /// A copy of the hints passed to a call. `MPI_INFO_NULL` has none.
    pub fn hints(&self, handle: InfoHandle) -> Result<Info> {
        if handle.is_null() { Ok(Info::default()) } else { Ok(self.info(handle)?.borrow().clone()) }
    }

    /// Gives the program a new info object.
    pub fn new_info(&self, info: Info) -> Result<InfoHandle> {
        self.infos.insert(Rc::new(RefCell::new(info)))
    }

    pub fn free_info(&self, handle: InfoHandle) -> Result<()> {
        if handle == InfoHandle::ENV {
            return Err(Error::new(Class::Info, "MPI_INFO_ENV is predefined and cannot be freed."));
        }
        self.infos.remove(handle).map(drop)
    }
}
