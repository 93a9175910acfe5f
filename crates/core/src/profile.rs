//! Keeps this rank's record for `mpiexec --profile` and `--trace`, from the first open to the end of the process.

use std::cell::{Cell, RefCell};
use std::os::unix::ffi::OsStrExt;

use tutti_boot::Launcher;
use tutti_engine::{Meter, Peer, Traffic};
use tutti_profile::{Identity, RECORD_BYTES, Recorder, nanoseconds};
use tutti_sys::clock;
use tutti_sys::memory::Mapping;

use crate::errhandler::Subject;
use crate::error::{Class, Error, Result};
use crate::process::Process;
use crate::runtime::{link, this_thread};

#[derive(Default)]
pub(crate) struct Profile {
    recording: RefCell<Option<(Recorder<'static>, Mapping)>>,
    /// The latest call before the recording, and its start. It may be the one that opens MPI.
    opener: Cell<(&'static str, u64)>,
}

impl Process {
    /// Starts to record if `mpiexec` wants that, and returns whether it does. The engine must exist.
    pub(crate) fn start_profile(&self, launcher: &Launcher) -> Result<bool> {
        let Some(records) = launcher.records() else { return Ok(false) };
        let profile = &self.forever().profile;
        if profile.recording.borrow().is_none() {
            let memory = Mapping::shared_part(records, launcher.rank() as usize * RECORD_BYTES, RECORD_BYTES)
                .map_err(|error| Error::new(Class::Other, format!("Cannot map the profile's memory: {error}.")))?;
            let (host, program) = (launcher.host_name(), std::env::args_os().next().unwrap_or_default());
            let identity =
                Identity { rank: launcher.rank(), ranks: launcher.size(), host: &host, program: program.as_bytes() };
            let (call, start) = profile.opener.get();
            // Before the first open, the clock was the real one.
            let start = if launcher.simulation().is_some() { now() } else { start };
            // SAFETY: this part of the memory is this rank's alone, and the mapping is kept beside the recorder.
            let mut recorder = unsafe { Recorder::new(memory.as_ptr(), &identity, start) };
            recorder.enter(this_thread() as _, call, None, start);
            profile.recording.replace(Some((recorder, memory)));
            crate::watch::lockless::turn_on();
        }
        Ok(true)
    }
}

impl Profile {
    pub fn is_recording(&self) -> bool {
        self.recording.borrow().is_some()
    }

    pub fn enter(&self, process: &Process, call: &'static str, subject: Subject) {
        if self.recording.borrow().is_none() && !process.is_open() {
            self.opener.set((call, now()));
        }
        self.record(|recorder| recorder.enter(this_thread() as _, call, describe(process, subject).as_ref(), now()));
    }

    pub fn leave(&self, process: &Process) {
        self.record(|recorder| {
            recorder.leave(this_thread() as _, now());
            recorder.set_open(process.is_open());
        });
    }

    fn record(&self, change: impl FnOnce(&mut Recorder<'static>)) {
        // A forked child shares the record with the rank.
        if !link::is_forked()
            && let Some((recorder, _)) = &mut *self.recording.borrow_mut()
        {
            change(recorder);
        }
    }
}

impl Meter for Profile {
    fn count_message(&self, traffic: Traffic, to: Peer, bytes: usize) {
        self.record(|recorder| recorder.count_message(traffic as usize, to.0, bytes as u64));
    }

    fn count_algorithm(&self, operation: &str, algorithm: &str, ranks: usize, bytes: usize) {
        self.record(|recorder| recorder.count_algorithm(operation, algorithm, ranks as u64, bytes as u64));
    }
}

fn now() -> u64 {
    nanoseconds(clock::program_time())
}

fn describe(process: &Process, subject: Subject) -> Option<tutti_profile::Subject> {
    let (kind, name, ranks) = match subject {
        Subject::Comm(handle) => process.comm(handle).map(|comm| ("communicator", comm.name(), comm.size())).ok()?,
        Subject::Window(handle) => {
            ("window", process.window_name(handle).ok()?, process.window(handle).ok()?.group.len())
        }
        Subject::File(handle) => process
            .file(handle)
            .map(|file| ("file", file.name().as_os_str().as_bytes().into(), file.group().len()))
            .ok()?,
        _ => return None,
    };
    Some(tutti_profile::Subject { kind, name, ranks })
}
