//! Barriers, and data of at most `cico_max`: each member copies all of it in and out at once, beside its flag.

use tutti_datatype::Buffer;

use super::copy_bytes;
use super::fold::{Folder, Site};
use super::job::Job;
use crate::locality::Rung;

/// The result is there for the children.
const HANDED: usize = 0;
/// In a larger top group only the leader reads all posts, so that the work grows only with the ranks.
const MOST_MEMBERS_READING_ALL: usize = 32;
const BASIC_ALIGNMENT: usize = 16;

/// A member posts once all beneath it have.
pub async fn barrier(job: Job<'_>) -> Option<()> {
    let mut is_released = false;
    for rung in job.climb() {
        if all_read_all(job, rung) {
            job.round.post();
        } else if rung.leader != job.rank() {
            break;
        }
        listen_to_fellows(job, rung, 0).await?;
        is_released = job.is_top(rung);
    }
    if let Some(parent) = job.parent().filter(|_| !is_released) {
        job.reach(parent, HANDED, 1).await?;
        job.count(parent, 0);
    }
    if job.children().next().is_some() {
        job.raise(HANDED, 1);
    }
    Some(())
}

/// A leader posts once it has the data.
pub async fn bcast(job: Job<'_>, buffer: &Buffer) -> Option<()> {
    let len = buffer.len();
    let room = if job.children().next().is_some() { Some(job.round.room(len).await?) } else { None };
    let source = match job.parent() {
        Some(parent) => {
            job.round.listen(parent).await?;
            job.count(parent, len);
            Some(job.round.room_of(parent, len))
        }
        None => None,
    };
    // SAFETY: both rooms hold `len` bytes. The parent has filled its room, and nobody reads this one before the post.
    unsafe {
        if let Some(room) = room {
            source.map_or_else(|| buffer.pack(0, room, len), |source| copy_bytes(source, room, len));
            job.round.post();
        }
        source.inspect(|&source| buffer.unpack(0, source, len));
    }
    Some(())
}

/// What a member posts is the result of all beneath it. An allreduce's result comes down after that, in the same room.
pub async fn reduce(job: Job<'_>, folder: Folder<'_>) -> Option<()> {
    let (all, len) = (0..folder.input.count, folder.input.bytes());
    let room_len = room_for_reduction(job, len);
    let room = job.round.room(room_len).await?;
    let room_of = |rank| job.round.room_of(rank, room_len).cast_mut();
    let mut own = Site::Input;
    for rung in job.climb() {
        let reads_all = job.is_for_all() && all_read_all(job, rung);
        if reads_all || rung.leader != job.rank() {
            // SAFETY: the room is this member's until it posts.
            unsafe { folder.copy(all.clone(), own, Site::Packed(room)) };
            job.round.post();
            if !reads_all {
                break;
            }
        }
        listen_to_fellows(job, rung, len).await?;
        let operands = rung.members().map(|rank| if rank == job.rank() { own } else { Site::Packed(room_of(rank)) });
        let into = if job.is_top(rung) { Site::Output } else { Site::Packed(room) };
        // SAFETY: the fellows have posted their operands, and below the top this member has not posted.
        unsafe { folder.fold(all.clone(), operands, into) };
        own = into;
    }
    if !job.is_for_all() || room_len == len {
        return Some(());
    }
    let result_in = |room: *mut u8| Site::Packed(room.wrapping_add(room_len - len));
    if let Some(parent) = job.parent().filter(|_| own != Site::Output) {
        job.reach(parent, HANDED, 1).await?;
        job.count(parent, len);
        own = result_in(room_of(parent));
    }
    // SAFETY: the parent has handed its result over, and nobody reads this member's before the flag is raised.
    unsafe {
        if job.children().next().is_some() {
            folder.copy(all.clone(), own, result_in(room));
            job.raise(HANDED, 1);
        }
        folder.copy(all, own, Site::Output);
    }
    Some(())
}

/// Twice `len` if a result has to come down.
pub fn room_for_reduction(job: Job<'_>, len: usize) -> usize {
    let is_one_pass = job.hierarchy.is_flat() && job.round.size() <= MOST_MEMBERS_READING_ALL;
    if job.is_for_all() && !is_one_pass { len.next_multiple_of(BASIC_ALIGNMENT) + len } else { len }
}

/// That saves the top group a trip from its leader.
fn all_read_all(job: Job<'_>, rung: Rung<'_>) -> bool {
    job.is_top(rung) && rung.len <= MOST_MEMBERS_READING_ALL
}

async fn listen_to_fellows<'a>(job: Job<'a>, rung: Rung<'a>, len: usize) -> Option<()> {
    for fellow in job.fellows(rung) {
        job.round.listen(fellow).await?;
        job.count(fellow, len);
    }
    Some(())
}
