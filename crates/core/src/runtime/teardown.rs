//! The steps that `MPI_Finalize` and `MPI_Session_finalize` share.

use std::rc::Rc;

use super::link;
use crate::errhandler::report;
use crate::error::{Result, fallible_step};
use crate::process::Process;
use crate::session::Session;
use crate::{comm, file, p2p, request, window};

/// A teardown in progress. A step that fails is a warning, and the next step runs.
pub(crate) struct Teardown<'a> {
    process: &'a Process,
    call: &'static str,
    /// `None` for the world model.
    session: Option<&'a Rc<Session>>,
    /// One lost peer or launcher fails several steps, and is worth one warning.
    reported: Vec<i32>,
}

impl<'a> Teardown<'a> {
    pub fn new(process: &'a Process, call: &'static str, session: Option<&'a Rc<Session>>) -> Self {
        Self { process, call, session, reported: Vec::new() }
    }

    pub fn step(&mut self, what: &str, result: Result<()>) {
        if let Err(error) = result.and(fallible_step(what))
            && !self.reported.contains(&error.code())
        {
            self.reported.push(error.code());
            report::warn(&format!("{what} in {}", self.call), &error);
        }
    }

    pub fn finish_sends(&mut self) {
        if self.process.lifecycle.opens.get() == 1 {
            self.process.engine().stop_connecting_ucx();
        }
        self.step("flushing buffered sends", p2p::flush(self.process, self.session));
        let session = self.session.map(|session| session.handle);
        self.step("finishing sends", self.process.leaving_sends.drain_session(self.process.engine(), session));
    }

    /// Frees what the program has left behind, and gives up the open.
    pub fn finish(mut self) {
        let process = self.process;
        if crate::check::is_on() {
            crate::check::report_leaks(process, self.session, process.lifecycle.opens.get() == 1);
        }
        self.step("closing files", file::close(process, self.session));
        self.step("freeing windows", window::close(process, self.session));
        if process.engine().spans_nodes() {
            // Those steps may have sent more, which an exit would discard if it has not left this host.
            self.finish_sends();
        }
        request::close_session(process, self.session);
        self.step("freeing communicators", comm::close(process, self.session));
        self.step("reaching the launcher", link::check_launcher());
        process.close(&mut self);
    }
}
