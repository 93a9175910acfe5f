//! Name publishing. A published name is an abstract socket, on which a thread tells the port to whoever connects.
//!
//! So there is no server and no file, and a name ends with its process. Such a socket is seen on its own host only, so
//! `mpiexec` keeps the names of its ranks as well.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tutti_boot::naming::Errand;
use tutti_engine::Context;
use tutti_sys::socket::{Connection, Listener, is_readable};

use super::attendant::Attendant;
use super::input::await_input;
use super::{MAX_PORT_NAME, quoted};
use crate::error::{Class, Error, Result};
use crate::handle::InfoHandle;
use crate::process::Process;
use crate::runtime::link;

/// A publisher that has not answered after this long is stopped, or only a process that it forked is left.
const PATIENCE: Duration = Duration::from_secs(10);

/// The names that this process has published, and their thread.
pub(super) struct Registry {
    shared: Arc<Shared>,
    attendant: Attendant,
}

#[derive(Default)]
struct Shared {
    entries: Mutex<HashMap<u64, Entry>>,
}

struct Entry {
    listener: Listener,
    service: u64,
    port: Vec<u8>,
}

impl Process {
    pub fn publish_name(&self, service: &[u8], hints: InfoHandle, port: &[u8]) -> Result<()> {
        self.hints(hints)?;
        if !(1..=MAX_PORT_NAME).contains(&port.len()) {
            let cause =
                format!("The argument port_name has {} characters; it may have 1 to {MAX_PORT_NAME}.", port.len());
            return Err(Error::new(Class::Port, cause));
        }
        let errand =
            Errand { service: hash_of(service), publish: Some(OsString::from_vec(port.into())), withdraw: false };
        let published = self.publish_on_this_host(errand.service, port).and_then(|()| {
            let earlier = self.ask_mpiexec(errand);
            let told = earlier.and_then(|earlier| earlier.map_or(Ok(()), |_| Err(io::ErrorKind::AddrInUse.into())));
            told.inspect_err(|_| _ = self.unpublish_on_this_host(hash_of(service), port))
        });
        published.map_err(|error| {
            let is_taken = error.kind() == io::ErrorKind::AddrInUse;
            let cause = if is_taken { "it is already published".into() } else { error.to_string() };
            Error::new(Class::Service, format!("Cannot publish the service {}: {cause}.", quoted(service)))
        })
    }

    pub fn unpublish_name(&self, service: &[u8], hints: InfoHandle, port: &[u8]) -> Result<()> {
        self.hints(hints)?;
        if !self.unpublish_on_this_host(hash_of(service), port) {
            let (service, port) = (quoted(service), quoted(port));
            let cause = format!("This process has not published the service {service} for the port {port}.");
            return Err(Error::new(Class::Service, cause));
        }
        self.withdraw_from_mpiexec(hash_of(service)).map_err(|error| {
            Error::new(Class::Service, format!("Cannot unpublish the service {}: {error}.", quoted(service)))
        })
    }

    pub fn lookup_name(&self, service: &[u8], hints: InfoHandle) -> Result<Vec<u8>> {
        self.hints(hints)?;
        let not_found = |error: io::Error| {
            let cause = match error.kind() {
                io::ErrorKind::ConnectionRefused => "nobody has published it".into(),
                _ => error.to_string(),
            };
            Error::new(Class::Name, format!("Cannot find the service {}: {cause}.", quoted(service)))
        };
        if let Some(port) =
            self.ask_mpiexec(Errand { service: hash_of(service), ..Errand::default() }).map_err(not_found)?
        {
            return Ok(port.into_vec());
        }
        let deadline = Instant::now() + PATIENCE;
        // A publisher that hangs up may have unpublished the name, or may have failed to answer.
        while Instant::now() < deadline {
            let publisher =
                Connection::connect_nonblocking(&socket_name(key_of(hash_of(service)))).map_err(not_found)?;
            if !publisher.peer().map_err(not_found)?.is_same_user {
                return Err(not_found(io::Error::other("a process of another user holds its name")));
            }
            await_input(self, publisher.as_fd(), "the publisher of a name", || Instant::now() >= deadline)?;
            if let Some(Ok(Some((port, _)))) = is_readable(&publisher).then(|| publisher.receive()) {
                return Ok(port);
            }
        }
        Err(not_found(io::Error::other("its publisher does not answer")))
    }

    /// Withdraws the names that the program has left.
    pub(super) fn unpublish_all(&self) {
        let Some(registry) = self.dynamic.names.take() else { return };
        let services: Vec<u64> = registry.shared.entries().values().map(|entry| entry.service).collect();
        // An `mpiexec` that does not answer forgets them when this process ends.
        let _ = services.into_iter().try_for_each(|service| self.withdraw_from_mpiexec(service));
    }

    fn publish_on_this_host(&self, service: u64, port: &[u8]) -> io::Result<()> {
        let (key, mut slot) = (key_of(service), self.dynamic.names.borrow_mut());
        let listener = Listener::bind(&socket_name(key))?;
        let registry = slot.take().map_or_else(Registry::start, Ok)?;
        let Registry { shared, attendant } = slot.insert(registry);
        let mut entries = shared.entries();
        attendant.poller.add(&listener, key)?;
        entries.insert(key, Entry { listener, service, port: port.into() });
        Ok(())
    }

    /// Returns whether this process had published it.
    fn unpublish_on_this_host(&self, service: u64, port: &[u8]) -> bool {
        let mut slot = self.dynamic.names.borrow_mut();
        let was_published = slot.as_ref().is_some_and(|registry| registry.remove(key_of(service), port));
        slot.take_if(|registry| registry.shared.entries().is_empty());
        was_published
    }

    fn withdraw_from_mpiexec(&self, service: u64) -> io::Result<()> {
        self.ask_mpiexec(Errand { service, publish: None, withdraw: true }).map(drop)
    }

    /// The port that the service had before, as far as `mpiexec` knows.
    fn ask_mpiexec(&self, errand: Errand) -> io::Result<Option<OsString>> {
        link::launcher().map_or(Ok(None), |launcher| launcher.ask_about_name(errand))
    }
}

impl Registry {
    fn start() -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let theirs = shared.clone();
        Ok(Self { shared, attendant: Attendant::start("tutti-names", move |key| theirs.answer(key))? })
    }

    /// Returns whether there was such an entry.
    fn remove(&self, key: u64, port: &[u8]) -> bool {
        let mut entries = self.shared.entries();
        let Some(entry) = entries.get(&key).filter(|entry| entry.port == port) else { return false };
        self.attendant.poller.remove(&entry.listener);
        entries.remove(&key).is_some()
    }
}

impl Shared {
    fn answer(&self, key: u64) -> io::Result<()> {
        if let Some(entry) = self.entries().get(&key)
            && let Some(asker) = entry.listener.accept()?
            && asker.peer()?.is_same_user
        {
            // An asker that has gone needs no answer.
            let _ = asker.send(&entry.port, &[]);
        }
        Ok(())
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<u64, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A socket's name is too short for a service's, so it holds a hash.
fn hash_of(service: &[u8]) -> u64 {
    service.iter().fold(Context::default(), |hash, &byte| hash.derive(byte.into())).0
}

/// Each user of a host has names of their own.
fn key_of(service: u64) -> u64 {
    // SAFETY: the call has no preconditions.
    Context(service).derive(unsafe { libc::geteuid() }.into()).0
}

fn socket_name(key: u64) -> String {
    format!("tutti-service-{key:016x}")
}
