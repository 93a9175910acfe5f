//! Groups.

use tutti_core::group::selection::{self, Range};
use tutti_core::group::sets;
use tutti_core::p2p::PROC_NULL;

use crate::prelude::*;

pub(crate) fn rank_or(absent: i32, rank: Option<usize>) -> i32 {
    rank.map_or(absent, |rank| rank as i32)
}

pub fn group_size(process: &Process, group: GroupHandle, size: Out<i32>) -> Result<()> {
    size.set(process.group(group)?.members.len() as i32)
}

pub fn group_rank(process: &Process, group: GroupHandle, rank: Out<i32>) -> Result<()> {
    rank.set(rank_or(UNDEFINED, process.group(group)?.members.rank_of(process.engine().me())))
}

pub fn group_translate_ranks(
    process: &Process,
    from: GroupHandle,
    ranks: &[i32],
    to: GroupHandle,
    translated: OutArray<i32>,
) -> Result<()> {
    let (from, to) = (process.group(from)?.members, process.group(to)?.members);
    for (index, &rank) in ranks.iter().enumerate() {
        if rank == PROC_NULL {
            translated.set(index, rank)?;
        } else {
            let peer = from.peer(selection::check_rank(format_args!("ranks1[{index}]"), rank, from.len())?);
            translated.set(index, rank_or(UNDEFINED, to.rank_of(peer)))?;
        }
    }
    Ok(())
}

pub fn group_compare(process: &Process, first: GroupHandle, second: GroupHandle, result: Out<i32>) -> Result<()> {
    result.set(sets::compare(&process.group(first)?.members, &process.group(second)?.members) as i32)
}

pub fn group_union(process: &Process, first: GroupHandle, second: GroupHandle, new: Out<GroupHandle>) -> Result<()> {
    new.set(process.combine_groups(first, second, sets::union)?)
}

pub fn group_intersection(
    process: &Process,
    first: GroupHandle,
    second: GroupHandle,
    new: Out<GroupHandle>,
) -> Result<()> {
    new.set(process.combine_groups(first, second, sets::intersection)?)
}

pub fn group_difference(
    process: &Process,
    first: GroupHandle,
    second: GroupHandle,
    new: Out<GroupHandle>,
) -> Result<()> {
    new.set(process.combine_groups(first, second, sets::difference)?)
}

pub fn group_incl(process: &Process, group: GroupHandle, ranks: &[i32], new: Out<GroupHandle>) -> Result<()> {
    new.set(process.subgroup(group, |size| selection::listed(size, ranks))?)
}

pub fn group_excl(process: &Process, group: GroupHandle, ranks: &[i32], new: Out<GroupHandle>) -> Result<()> {
    new.set(process.subgroup(group, |size| Ok(selection::all_but(size, &selection::listed(size, ranks)?)))?)
}

pub fn group_range_incl(process: &Process, group: GroupHandle, ranges: &[Range], new: Out<GroupHandle>) -> Result<()> {
    new.set(process.subgroup(group, |size| selection::in_ranges(size, ranges))?)
}

pub fn group_range_excl(process: &Process, group: GroupHandle, ranges: &[Range], new: Out<GroupHandle>) -> Result<()> {
    new.set(process.subgroup(group, |size| Ok(selection::all_but(size, &selection::in_ranges(size, ranges)?)))?)
}

pub fn group_free(process: &Process, group: &mut GroupHandle) -> Result<()> {
    process.free_group(*group)?;
    *group = GroupHandle::NULL;
    Ok(())
}
