//! Making intercommunicators, and merging them.

use tutti_engine::{Channel, Context, Engine, Peer};

use super::{Comm, rendezvous};
use crate::error::{Class, Error, Result};
use crate::group::selection::check_rank;
use crate::group::{Members, sets};
use crate::handle::{CommHandle, ErrhandlerHandle, GroupHandle, InfoHandle};
use crate::process::Process;

impl Process {
    /// `through`, `remote_leader` and `tag` matter only at the local leader.
    pub fn create_intercomm(
        &self,
        local: &Comm,
        local_leader: i32,
        through: CommHandle,
        remote_leader: i32,
        tag: i32,
    ) -> Result<CommHandle> {
        local.require_intra()?;
        let channel = join(self.engine(), local.channel(), local_leader, || {
            let through = self.comm(through)?;
            Ok((rendezvous::numbered(&through, tag)?, leader_of(through.channel().remote(), remote_leader)?))
        })?;
        self.register_comm(local.child(channel))
    }

    /// Each side is a group and its leader. The remote side matters only at the local leader, unless it is empty.
    pub fn create_intercomm_from_groups(
        &self,
        (local, local_leader): (GroupHandle, i32),
        (remote, remote_leader): (GroupHandle, i32),
        tag: &[u8],
        hints: InfoHandle,
        errhandler: ErrhandlerHandle,
    ) -> Result<CommHandle> {
        self.create_without_parent(local, hints, errhandler, |members, rank| {
            if remote == GroupHandle::EMPTY {
                return Ok(None);
            }
            let spot = rendezvous::named(tag)?;
            let side = rendezvous::meeting_channel(self.engine(), spot, members, rank);
            let find_partner = || Ok((spot, leader_of(&self.group(remote)?.members, remote_leader)?));
            join(self.engine(), &side, local_leader, find_partner).map(Some)
        })
    }

    /// The side that passes `is_high` comes last. If both or neither do, the order is that of their first processes.
    pub fn merge_intercomm(&self, parent: &Comm, is_high: bool) -> Result<CommHandle> {
        const LOW: u8 = 1;
        const HIGH: u8 = 2;
        const FAILED: u8 = 4;
        parent.require_inter()?;
        let (engine, channel) = (self.engine(), parent.channel());
        let context = channel.next_child();
        // A reduction yields the other side's values, so a second one brings those of this side back.
        let mut theirs = [if is_high { HIGH } else { LOW }];
        let first = tutti_coll::allreduce(engine, channel, &mut theirs, |a, b| a | b);
        // The second one also follows a failure, which not every member may have seen.
        let mut ours = if first.is_ok() { theirs } else { [FAILED] };
        let second = tutti_coll::allreduce(engine, channel, &mut ours, |a, b| a | b);
        first.and(second)?;
        if ours[0] & FAILED != 0 {
            return Err(Error::new(Class::Other, "The call has failed on a process of the remote group."));
        }
        if [ours, theirs].contains(&[LOW | HIGH]) {
            return Err(Error::new(Class::Arg, "The argument high differs between processes of the same group."));
        }
        let (local, remote) = (channel.local(), channel.remote());
        let (members, rank) = match (ours, engine.address(local.peer(0))) < (theirs, engine.address(remote.peer(0))) {
            true => (sets::union(local, remote), channel.rank()),
            false => (sets::union(remote, local), remote.len() + channel.rank()),
        };
        self.register_comm(parent.child(Channel::intra(context, members, rank)))
    }
}

fn leader_of(remote: &Members, leader: i32) -> Result<Peer> {
    Ok(remote.peer(check_rank("remote_leader", leader, remote.len())?))
}

/// Joins the group of `side` to another. Only the leader calls `find_partner`, for a spot and the other leader.
fn join(
    engine: &Engine,
    side: &Channel,
    leader: i32,
    find_partner: impl FnOnce() -> Result<(Context, Peer)>,
) -> Result<Channel> {
    let (local, leader) = (side.local(), check_rank("local_leader", leader, side.local().len())?);
    let partner = (side.rank() == leader).then(find_partner);
    let meet = || {
        let learnt =
            partner.clone().map(|found| found.and_then(|(spot, partner)| meet_leader(engine, local, spot, partner)));
        let words = announce(engine, side, leader, learnt)?;
        Ok(Channel::inter(Context(words[0]), local.clone(), remote_group(engine, local, &words[1..])?, side.rank()))
    };
    let channel: Channel = meet()?;
    if engine.is_within_this_job(local) && engine.is_within_this_job(channel.remote()) {
        return Ok(channel);
    }
    // Some members may have opened their doors to other jobs only now, so the first introductions lack them.
    tutti_coll::barrier(engine, side)?;
    meet()
}

pub(crate) fn remote_group(engine: &Engine, local: &Members, introduction: &[u64]) -> Result<Members> {
    let remote = engine
        .recognise(introduction)
        .map_err(|error| Error::new(Class::Comm, format!("The remote group cannot be reached: {error}.")))?;
    if let Some(shared) = remote.peers().find_map(|peer| local.rank_of(peer)) {
        let cause = format!("Rank {shared} of the local group is also in the remote group. The two must be disjoint.");
        return Err(Error::new(Class::Comm, cause));
    }
    Ok(remote)
}

/// Each leader offers a fresh context and lists its group. Gives the lower offer, then the other's list.
fn meet_leader(engine: &Engine, local: &Members, spot: Context, partner: Peer) -> Result<Vec<u64>> {
    if let Some(rank) = local.rank_of(partner) {
        let cause = format!("The argument remote_leader names rank {rank} of the local group.");
        return Err(Error::new(Class::Rank, cause));
    }
    let (me, other) = (engine.address(engine.me()), engine.address(partner));
    let alone = |peer| Members::new(vec![peer]);
    let bridge =
        Channel::inter(spot.derive(me.min(other)).derive(me.max(other)), alone(engine.me()), alone(partner), 0);
    let offer = engine.fresh_context().0;
    let ours: Vec<u64> = [offer].into_iter().chain(engine.introduce(local)).collect();
    let mut theirs = tutti_coll::allgatherv(engine, &bridge, &ours)?.concat();
    theirs[0] = theirs[0].min(offer);
    Ok(theirs)
}

/// Passes on what the leader has learnt, or why it has failed, so that its group does not wait for ever.
pub(crate) fn announce(
    engine: &Engine,
    side: &Channel,
    leader: usize,
    learnt: Option<Result<Vec<u64>>>,
) -> Result<Vec<u64>> {
    let (mut words, error) = match learnt {
        Some(Err(error)) => (error.cause().bytes().map(u64::from).collect(), Some(error)),
        learnt => (learnt.and_then(Result::ok).unwrap_or_default(), None),
    };
    let mut head = [words.len() as u64, error.as_ref().map_or(0, |error| error.code() as u64)];
    // Unlike a broadcast, this fails on all members or on none, so they agree on whether the next step happens.
    tutti_coll::allreduce(engine, side, &mut head, |a, b| a | b)?;
    words.resize(head[0] as usize, 0);
    tutti_coll::bcast(engine, side, &mut words, leader)?;
    if head[1] == 0 {
        return Ok(words);
    }
    Err(error.unwrap_or_else(|| {
        let cause: Vec<u8> = words.into_iter().map(|byte| byte as u8).collect();
        let cause =
            format!("{}\nThat happened at rank {leader}, which leads the call.", String::from_utf8_lossy(&cause));
        Error::from_code(head[1] as i32, cause)
    }))
}
