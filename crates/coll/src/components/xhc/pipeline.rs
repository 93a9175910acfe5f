//! A long broadcast. The root and each leader pass chunks on through a window of their stage, all at the same time.

use tutti_datatype::Buffer;
use tutti_engine::Way;

use super::job::Job;
use super::{copy_bytes, single_copy};
use crate::board::STAGE_BYTES;

/// Bytes that a member has put in its window, and that it has taken from its parent's.
const HANDED: usize = 0;
const TAKEN: usize = 1;
/// The first flag that a kernel copy may use.
pub const FLAGS: usize = 2;

/// A window stays in the cache, unless ranks share cores: then each refill costs a context switch for every rank.
const WINDOW_BYTES: usize = 256 << 10;
const CROWDED_WINDOW_BYTES: usize = 1 << 20;
const CHUNKS_PER_WINDOW: usize = 4;

/// What a member's note holds.
#[repr(C)]
pub struct Notice {
    /// The bytes in the window at the time of the post.
    handed: usize,
    pub offer: single_copy::Offer,
}

pub async fn bcast(job: Job<'_>, buffer: &Buffer, single_copy_min: usize) -> Option<()> {
    let (len, parent) = (buffer.len(), job.parent());
    let window = window_bytes(job, len);
    let own = if job.children().next().is_some() { Some(job.round.claim(window).await?) } else { None };
    let notice = job.round.note().cast::<Notice>();
    let offer = single_copy::Offer::new(job, buffer, single_copy_min);
    // SAFETY: the note is this member's until it posts.
    unsafe { notice.write(Notice { handed: 0, offer }) };
    if single_copy::try_bcast(job, buffer, offer).await? {
        job.observe("single_copy");
        return Some(());
    }
    job.observe("pipeline");

    // Half a window at most, so that neither a reader nor a writer waits for more than the other can give.
    let chunk = job.chunk_size(job.climb().len() - 1, len).min(if len > window { window / 2 } else { len });
    let (mut done, mut available) = (0, 0);
    while done < len {
        let at = done % window;
        let piece = chunk.min(len - done).min(window - at);
        let end = done + piece;
        if own.is_some() && end > window {
            job.reach_all(job.children(), TAKEN, end - window).await?;
        }
        let mut source = None;
        if let Some(parent) = parent {
            if available < end {
                available = handed_by(job, parent, end).await?;
            }
            job.count(parent, piece);
            source = Some(job.round.posted(parent).stage.wrapping_add(at));
        }
        // SAFETY: the piece is within both windows. The parent has handed it, and the children have taken what it
        // replaces. A root that has made no offer has not posted before its first piece.
        unsafe {
            if let Some(room) = own.map(|own| own.add(at)) {
                match source {
                    Some(source) => copy_bytes(source, room, piece),
                    None if len < single_copy_min => job.round.pack_one_way(buffer, done, room, piece),
                    None => single_copy::timed(job, Way::Stream, piece, || {
                        job.round.pack_one_way(buffer, done, room, piece)
                    }),
                }
                if done == 0 && parent.is_none() && !offer.is_made() {
                    (&raw mut (*notice).handed).write(end);
                    job.round.post();
                } else {
                    job.raise(HANDED, end);
                }
            }
            source.inspect(|&source| buffer.unpack(done, source, piece));
        }
        if parent.is_some() && done + window < len {
            job.raise(TAKEN, end);
        }
        done = end;
    }
    Some(())
}

/// Waits until `parent` has handed `least` bytes, and returns how many it has.
async fn handed_by(job: Job<'_>, parent: usize, least: usize) -> Option<usize> {
    let notice = job.round.hear(parent).await?.note.cast::<Notice>();
    // SAFETY: the parent runs this algorithm too, and leaves this field alone once it has posted.
    let at_post = unsafe { (&raw const (*notice).handed).read() };
    if at_post >= least {
        return Some(at_post);
    }
    // Read first, because only `reach` shows that the parent had not failed by then.
    let seen = job.round.count(parent, HANDED) as usize;
    job.reach(parent, HANDED, least).await.map(|_| least.max(seen))
}

fn window_bytes(job: Job<'_>, len: usize) -> usize {
    let largest_chunk = (0..job.hierarchy.depth()).map(|level| job.setting.chunk_size(level)).max().unwrap_or(0);
    let usual = if job.is_crowded() { CROWDED_WINDOW_BYTES } else { WINDOW_BYTES };
    usual.max(largest_chunk.saturating_mul(CHUNKS_PER_WINDOW)).min(STAGE_BYTES).min(len)
}
