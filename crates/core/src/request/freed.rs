//! Receives whose handles the program has freed before they completed. They too must end with their session.

use std::cell::RefCell;
use std::rc::Rc;

use tutti_engine::{Engine, Request};

use super::Kind;
use super::leaving::sweep_if_full;
use crate::comm::Comm;
use crate::errhandler::ErrorOwner;
use crate::p2p::Direction;
use crate::session::Session;

#[derive(Default)]
pub(crate) struct FreedReceives(RefCell<Vec<(Request, Rc<Comm>)>>);

impl FreedReceives {
    /// Sends need no note: a teardown waits for them.
    #[inline]
    pub(super) fn note(&self, engine: &Engine, request: Request, kind: &Kind) {
        let comm = match kind {
            Kind::Transfer(comm, Direction::Receive | Direction::MatchedReceive) => comm,
            Kind::PersistentTransfer(plan) => &plan.comm,
            _ => return,
        };
        let mut receives = self.0.borrow_mut();
        sweep_if_full(&mut receives, |&(request, _)| engine.is_complete(request));
        receives.push((request, comm.clone()));
    }

    pub(super) fn give_up(&self, engine: &Engine, session: Option<&Rc<Session>>) {
        let ending: Vec<_> = self.0.borrow_mut().extract_if(.., |(_, comm)| comm.belongs_to(session)).collect();
        ending.into_iter().for_each(|(request, _)| engine.give_up(request));
    }
}
