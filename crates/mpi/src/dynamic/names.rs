//! Name publishing. A published name is an abstract socket, on which a thread tells the port to whoever connects.
//!
//! So there is no server and no file, and a name ends with its process.

use std::collections::HashMap;
use std::io::{self, PipeWriter, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tutti_engine::Context;
use tutti_sys::socket::{Connection, Listener, Poller, is_readable};
use tutti_sys::thread::spawn_without_signals;

use super::input::await_input;
use super::{MAX_PORT_NAME, quoted};
use crate::error::{Class, Error, Result};
use crate::handle::InfoHandle;
use crate::process::Process;

/// A publisher that has not answered after this long is stopped, or only a process that it forked is left.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);
/// The other tokens are contexts, whose lowest bits are zero.
const STOP: u64 = 1;

/// The names that this process has published, and their thread.
pub(super) struct Registry {
    shared: Arc<Shared>,
    stop: PipeWriter,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    poller: Poller,
    entries: Mutex<HashMap<u64, Entry>>,
}

struct Entry {
    listener: Listener,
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
        let (key, mut slot) = (key_of(service), self.dynamic.names.borrow_mut());
        let published = Listener::bind(&socket_name(key)).and_then(|listener| {
            let registry = slot.take().map_or_else(Registry::start, Ok)?;
            let shared = &slot.insert(registry).shared;
            let mut entries = shared.entries();
            shared.poller.add(&listener, key)?;
            entries.insert(key, Entry { listener, port: port.into() });
            Ok(())
        });
        published.map_err(|error| {
            let is_taken = error.kind() == io::ErrorKind::AddrInUse;
            let cause = if is_taken { "it is already published".into() } else { error.to_string() };
            Error::new(Class::Service, format!("Cannot publish the service {}: {cause}.", quoted(service)))
        })
    }

    pub fn unpublish_name(&self, service: &[u8], hints: InfoHandle, port: &[u8]) -> Result<()> {
        self.hints(hints)?;
        let mut slot = self.dynamic.names.borrow_mut();
        if !slot.as_ref().is_some_and(|registry| registry.shared.remove(key_of(service), port)) {
            let (service, port) = (quoted(service), quoted(port));
            let cause = format!("This process has not published the service {service} for the port {port}.");
            return Err(Error::new(Class::Service, cause));
        }
        slot.take_if(|registry| registry.shared.entries().is_empty());
        Ok(())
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
        let deadline = Instant::now() + PATIENCE;
        // A publisher that hangs up may have unpublished the name, or may have failed to answer.
        while Instant::now() < deadline {
            let publisher = Connection::connect_nonblocking(&socket_name(key_of(service))).map_err(not_found)?;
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
}

impl Registry {
    fn start() -> io::Result<Self> {
        let (stopped, stop) = io::pipe()?;
        let shared = Arc::new(Shared { poller: Poller::new()?, entries: Mutex::default() });
        shared.poller.add(&stopped, STOP)?;
        let theirs = shared.clone();
        let thread = spawn_without_signals("tutti-names", move || {
            while !is_readable(&stopped) {
                // With no descriptor to spare, the asker stays queued, and must not make this thread spin.
                if theirs.poller.wait(None).try_for_each(|key| theirs.answer(key)).is_err() {
                    std::thread::sleep(PAUSE_AFTER_FAILURE);
                }
            }
        })?;
        Ok(Self { shared, stop, thread: Some(thread) })
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take().filter(|_| self.stop.write_all(&[0]).is_ok()) {
            // A panic there has already been reported.
            let _ = thread.join();
        }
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

    /// Returns whether there was such an entry.
    fn remove(&self, key: u64, port: &[u8]) -> bool {
        let mut entries = self.entries();
        let Some(entry) = entries.get(&key).filter(|entry| entry.port == port) else { return false };
        self.poller.remove(&entry.listener);
        entries.remove(&key).is_some()
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<u64, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A socket's name is too short for a service's, so it holds a hash. Each user has names of their own.
fn key_of(service: &[u8]) -> u64 {
    // SAFETY: the call has no preconditions.
    let user = Context::default().derive(unsafe { libc::geteuid() }.into());
    service.iter().fold(user, |hash, &byte| hash.derive(byte.into())).0
}

fn socket_name(key: u64) -> String {
    format!("tutti-service-{key:016x}")
}
