//! What a program has left behind when it finalizes.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use tutti_datatype::Buffer;
use tutti_engine::{Context, Envelope, Mode};

use super::agreement::Entry;
use super::collective::agree;
use super::flight::Transfer;
use super::{Site, report};
use crate::errhandler::ErrorOwner;
use crate::error::Result;
use crate::handle::{CommHandle, Kind, Table};
use crate::process::Process;
use crate::session::Session;
use crate::{p2p, request};

const LAST_WORD: u64 = u64::from_be_bytes(*b"lastword");
const MOST_LINES: usize = 20;

/// Handles that were made in one place are one line of the report.
#[derive(Default)]
struct Leaks(HashMap<(&'static str, Option<Site>), usize>);

/// Makes `MPI_Finalize` the last collective on the world, after which a message that is not matched never will be.
pub(crate) fn finalize(process: &Process) -> Result<()> {
    let (engine, world) = (process.engine(), process.comm(CommHandle::WORLD)?);
    super::site::enter("MPI_Finalize");
    agree(process, world.clone(), Site::here(), Entry::default())?;
    // Messages between two ranks stay in order, so after one from each rank all earlier ones have arrived.
    let (context, nothing) = (Context::WORLD.derive(LAST_WORD), Buffer::empty());
    let from = |source: usize| Envelope { context, source: source as i32, tag: 0 };
    let peers = || world.channel().local().peers();
    peers().try_for_each(|peer| engine.send_blocking(peer, from(world.rank()), &nothing, Mode::Standard))?;
    for (rank, peer) in peers().enumerate() {
        engine.receive_blocking(Some(peer), from(rank), &nothing).failure.map_or(Ok(()), Err)?;
    }
    let mut leaks = Leaks::default();
    leaks.add(&process.p2p.messages, |claimed| claimed.comm.session.is_none());
    leaks.report(process);
    p2p::discard_claimed(process, |comm| comm.session.is_none());
    Transfer::withdraw_all(process, |transfer| transfer.comm.session.is_none());
    Ok(engine.wait_until(|| process.check.flights.are_all_known())?)
}

/// Keeps a session's end from waiting for receives, which under checking are tasks like its sends.
pub(crate) fn end_receives(process: &Process, session: &Rc<Session>) {
    Transfer::withdraw_all(process, |transfer| transfer.outgoing.is_none() && transfer.comm.belongs_to(Some(session)));
}

/// Reports the handles of a session or, for `None`, of the world model. The last to close also answers for the rest.
///
/// Info objects and error handlers are left out, because a program may free them after it has finalized.
pub(crate) fn report_leaks(process: &Process, session: Option<&Rc<Session>>, is_last: bool) {
    let mut leaks = Leaks::default();
    // The program has not made its parent communicator.
    leaks.add(&process.comms, |comm| comm.belongs_to(session) && comm.handle != process.parent());
    leaks.add(&process.windows.table, |window| window.belongs_to(session) && !process.files.owns(window.handle));
    leaks.add(&process.files.table, |file| file.belongs_to(session));
    for request in process.requests.handles() {
        let owner = process.requests.with(request, request::Entry::owner).ok().flatten();
        if owner.map_or(is_last, |owner| owner.belongs_to(session)) {
            leaks.count("request", process.check.memory.site(request));
            process.check.memory.forget(request);
        }
    }
    if is_last {
        leaks.add(&process.p2p.messages, |_| true);
        leaks.add(&process.groups, |_| true);
        leaks.add(&process.types.table, |datatype| !datatype.is_predefined());
        leaks.add(&process.ops.table, |_| true);
    }
    leaks.report(process);
}

impl Leaks {
    fn add<K: Kind, T>(&mut self, table: &Table<K, T>, is_leaked: impl Fn(&T) -> bool) {
        for handle in table.handles() {
            if table.with(handle, &is_leaked).unwrap_or(false) {
                self.count(K::INFO.noun, table.birthplace(handle));
            }
        }
    }

    fn count(&mut self, noun: &'static str, site: Option<Site>) {
        *self.0.entry((noun, site)).or_default() += 1;
    }

    fn report(self, process: &Process) {
        if self.0.is_empty() || !process.check.reports_leaks.get() {
            return;
        }
        let sites: Vec<_> = self.0.keys().filter_map(|(_, site)| site.as_ref()).collect();
        let (mut origins, mut merged) = (Site::describe_all(&sites).into_iter(), BTreeMap::<_, usize>::new());
        for ((noun, site), count) in &self.0 {
            let origin = site.as_ref().and_then(|_| origins.next()).map(|origin| format!(" from {origin}"));
            *merged.entry((*noun, origin.unwrap_or_default())).or_default() += count;
        }
        let mut details = String::new();
        for ((noun, origin), count) in merged.iter().take(MOST_LINES) {
            details += &format!("{count} {noun}{}{origin}\n", if *count == 1 { "" } else { "s" });
        }
        if merged.len() > MOST_LINES {
            details += &format!("and others from {} more places\n", merged.len() - MOST_LINES);
        }
        report::tell("handles leaked at finalize", &details);
    }
}
