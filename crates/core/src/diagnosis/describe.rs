//! Turns what the engine waits for into the program's terms: calls, communicators and ranks.

use std::rc::Rc;

use tutti_boot::picture::{Collective, NearMiss, Place, Run, Tally, Transfer, Wait};
use tutti_engine::{ANY_SOURCE, ANY_TAG, Awaited, Channel, Context, Envelope, Lane, Peer, Pending};
use tutti_sys::stack;

use crate::check;
use crate::comm::Comm;
use crate::handle::CommHandle;
use crate::process::Process;
use crate::request::{Entry, Stage};
use crate::watch::{Caller, lockless};

const MOST_TRANSFERS: usize = 4;
const MOST_CALLERS: usize = 8;
const MOST_FRAMES: usize = 128;
const MOST_RUNS: usize = 256;
const MOST_COMMS: usize = 64;

/// `None` stands for a poll.
pub(super) fn this_threads_wait(process: &Process, awaited: Option<&Awaited>) -> Wait {
    let (call, callers) = current_call();
    let pending = process.engine().pending(awaited.unwrap_or(&Awaited::Transfers));
    let (object, peers) = match awaited {
        Some(Awaited::Object { name, peers }) => (name.clone(), runs(peers.iter().copied())),
        Some(Awaited::Outside(name)) => (name.to_string(), Vec::new()),
        _ => Default::default(),
    };
    let comms = comms(process);
    Wait {
        call,
        callers,
        is_polling: awaited.is_none(),
        object,
        peers,
        transfers: pending.iter().take(MOST_TRANSFERS).map(|pending| transfer(process, &comms, pending)).collect(),
        transfers_left_out: pending.len().saturating_sub(MOST_TRANSFERS) as u32,
    }
}

/// Persistent collectives start in any order.
const ORDERED_LANES: [Lane; 2] = [Lane::Collective, Lane::Nonblocking];

pub(super) fn collectives_begun(process: &Process) -> Vec<Tally> {
    let tallies = |channel: &Channel| {
        ORDERED_LANES
            .map(|lane| Tally { comm_key: key(channel, channel.context().lane(lane)), count: channel.tags_taken(lane) })
    };
    let (comms, teams) = (comms(process), process.teams());
    let of_teams = teams.iter().filter(|team| team.counts_calls).map(|team| &*team.channel).take(MOST_COMMS);
    comms.iter().take(MOST_COMMS).map(|comm| meeting_place(process, comm)).chain(of_teams).flat_map(tallies).collect()
}

/// The innermost MPI call on this thread's stack, and who made it. A profiling wrapper counts as part of the call.
fn current_call() -> (String, Vec<Place>) {
    if let Some(Caller { call, line }) = Caller::latest() {
        return (call.into(), vec![Place::in_source(line)]);
    }
    let mut frames = Vec::new();
    stack::walk(|frame| {
        frames.push(frame.address);
        frames.len() < MOST_FRAMES
    });
    let call_at = |&address: &usize| {
        let name = stack::exported_name(address)?;
        Some(name.strip_prefix('P').unwrap_or(&name).to_owned()).filter(|name| name.starts_with("MPI_"))
    };
    let calls: Vec<_> = frames.iter().map(call_at).collect();
    let Some(call) = calls.iter().flatten().next() else { return lockless_call(&frames) };
    let caller = calls.iter().rposition(|other| other.as_ref() == Some(call)).map_or(0, |outermost| outermost + 1);
    (call.clone(), frames[caller..].iter().take(MOST_CALLERS).map(|&address| Place::of(address)).collect())
}

/// An OpenSHMEM call names itself. Its caller is the first function outside this library that is no wrapper of it.
fn lockless_call(frames: &[usize]) -> (String, Vec<Place>) {
    let (call, library) = (lockless::name_of_waits(), Place::of((lockless_call as *const ()).addr()).file);
    let is_within = |&&address: &&usize| {
        Place::of(address).file == library || stack::exported_name(address).is_some_and(|name| name.ends_with(&call))
    };
    let callers = frames.iter().skip_while(is_within).take(MOST_CALLERS).map(|&address| Place::of(address)).collect();
    (call, callers)
}

/// The channel on which a rank that is late for a collective keeps the others waiting.
fn meeting_place<'a>(process: &Process, comm: &'a Comm) -> &'a Channel {
    if check::is_on() { check::channel(process.engine(), comm) } else { comm.channel() }
}

fn comms(process: &Process) -> Vec<Rc<Comm>> {
    let handles = [CommHandle::WORLD, CommHandle::SELF].into_iter().chain(process.comms.handles());
    handles.filter_map(|handle| process.comm(handle).ok()).collect()
}

fn comm_of(comms: &[Rc<Comm>], context: Context) -> Option<&Comm> {
    comms.iter().find(|comm| comm.channel().context() == context.without_lane()).map(|comm| &**comm)
}

/// Communicators with no member in common may share a context.
fn key(channel: &Channel, lane: Context) -> u64 {
    let leaders = channel.local().peers().take(1).chain(channel.remote().peers().take(1));
    let is_nonblocking = lane == channel.context().lane(Lane::Nonblocking);
    channel.context().derive(leaders.min().map_or(0, |peer| peer.0.into())).0 | u64::from(is_nonblocking)
}

fn runs(peers: impl Iterator<Item = Peer>) -> Vec<Run> {
    Some(Run::list(peers.map(|peer| peer.0))).filter(|runs| runs.len() <= MOST_RUNS).unwrap_or_default()
}

fn transfer(process: &Process, comms: &[Rc<Comm>], pending: &Pending) -> Transfer {
    let Pending { request, is_send, peer, envelope, len } = *pending;
    let is_meeting = |comm: &&Comm| meeting_place(process, comm).context() == envelope.context.without_lane();
    let meeting = comms.iter().map(|comm| &**comm).find(is_meeting);
    let comm = meeting.or_else(|| comm_of(comms, envelope.context));
    let origin_if_it = |entry: &Entry| (Some(entry.stage()) == request.map(Stage::Running)).then(|| entry.origin());
    let origin = process.requests.handles().into_iter().find_map(|it| process.requests.with(it, origin_if_it).ok()?);
    let is_collective = envelope.context != envelope.context.without_lane();
    let rank = match (is_send, comm.zip(peer)) {
        // Within a level of a collective, the source is not a rank of the communicator.
        (false, known) if !is_collective || known.is_none() => Some(envelope.source).filter(|&it| it != ANY_SOURCE),
        (_, known) => known.and_then(|(comm, peer)| comm.channel().remote().rank_of(peer)).map(|rank| rank as i32),
    };
    let transfer = Transfer {
        origin: origin.unwrap_or_default(),
        is_send,
        peer: peer.map(|peer| peer.0),
        rank,
        tag: Some(envelope.tag).filter(|&tag| tag != ANY_TAG),
        bytes: check::without_header(len) as u64,
        comm: comm.map(Comm::to_string).unwrap_or_default(),
        collective: is_collective
            .then(|| meeting.map(|comm| collective(meeting_place(process, comm), envelope)).unwrap_or_default()),
        near_miss: (!is_send && !is_collective).then(|| near_miss(process, comms, pending)).flatten(),
    };
    match process.teams().into_iter().find(|team| team.channel.context() == envelope.context.without_lane()) {
        Some(team) => Transfer {
            rank: peer.and_then(|peer| team.channel.local().rank_of(peer)).map(|rank| rank as i32),
            collective: Some(if team.counts_calls {
                collective(&team.channel, envelope)
            } else {
                Collective::default()
            }),
            comm: team.name,
            ..transfer
        },
        None => transfer,
    }
}

fn collective(channel: &Channel, envelope: Envelope) -> Collective {
    let has_number = ORDERED_LANES.iter().any(|&lane| envelope.context == channel.context().lane(lane));
    let members = channel.local().peers().chain(channel.remote().peers().filter(|_| channel.is_inter()));
    Collective { comm_key: key(channel, envelope.context), members: runs(members.filter(|_| has_number)) }
}

fn near_miss(process: &Process, comms: &[Rc<Comm>], receive: &Pending) -> Option<NearMiss> {
    const WRONG_TAG: [bool; 3] = [false, true, true];
    const WRONG_COMM: [bool; 3] = [true, false, true];
    const WRONG_SOURCE: [bool; 3] = [true, true, false];
    let wanted = receive.envelope;
    let agreement = |from, sent: Envelope| {
        let is_from_source = receive.peer.is_none_or(|peer| peer == from);
        [wanted.tag == ANY_TAG || wanted.tag == sent.tag, wanted.context == sent.context, is_from_source]
    };
    let is_programs = |context: Context| context == context.without_lane() && comm_of(comms, context).is_some();
    let (from, sent) = [WRONG_TAG, WRONG_COMM, WRONG_SOURCE].into_iter().find_map(|miss| {
        process.engine().find_unreceived(|from, sent| agreement(from, sent) == miss && is_programs(sent.context))
    })?;
    let other_comm = comm_of(comms, sent.context).filter(|_| sent.context != wanted.context);
    Some(NearMiss { peer: from.0, tag: sent.tag, comm: other_comm.map(Comm::to_string) })
}
