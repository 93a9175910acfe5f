//! Reducing at one rank what all the others send it directly, in rank order.

use std::ops::Range;

use super::segments;
use crate::call::Batch;
use crate::reduction::Vector;
use crate::{Call, Combine};

/// Scratch for the operands whose receives are posted together.
const MOST_BYTES_IN_FLIGHT: usize = 1 << 20;

/// Sets `out` to the reduction of `own` and one vector from every other rank. `out` may be `own`.
///
/// It folds from the highest rank down, because a user's function updates its right operand.
pub async fn fold<'a, C: Combine>(call: &Call<'a>, own: Vector<'a, C>, out: Vector<'a, C>) {
    let (rank, last, count) = (call.rank(), call.size() - 1, own.count);
    if last == 0 || count == 0 {
        return out.copy_from(own);
    }
    // The highest other rank's operand lands where the partial result grows: in `out`, unless that is still needed.
    let spare = usize::from(out.is(own));
    let window = (MOST_BYTES_IN_FLIGHT / own.bytes()).min(call.selection().window).clamp(1, last);
    let slots = own.slots(call, spare + window, count);
    let partial = if out.is(own) { slots.get(0, count) } else { out };
    let sender = |index: usize| if last - index > rank { last - index } else { last - index - 1 };
    let place = |index: usize, first: usize| if index == 0 { partial } else { slots.get(spare + index - first, count) };

    let mut folded = (rank == last).then_some(own);
    let mut receives = Batch::new();
    for Range { start, end } in segments(last, window) {
        // The first operand of a batch is awaited directly, which saves a blocking call its request.
        let later = (start + 1..end).rev();
        receives.extend(later.map(|index| call.start_receive(sender(index), &place(index, start).buffer())));
        for index in start..end {
            let (from, operand) = (sender(index), place(index, start));
            if index == start {
                call.receive(from, &operand.buffer()).await;
            } else if let Some(receive) = receives.pop() {
                call.complete(receive).await;
            }
            let mut right = operand;
            if let Some(folded) = folded {
                right = if from < rank { out } else { partial };
                right.combine(operand, folded);
            }
            if from == rank + 1 {
                out.combine(own, right);
                right = out;
            }
            folded = Some(right);
        }
    }
}

/// Reduces each rank's part of `input` at that rank, this rank's into `out`: one round of p - 1 messages from each.
///
/// `out` may be this rank's part of `input`.
pub async fn fold_parts<'a, C: Combine>(
    call: &Call<'a>,
    input: Vector<'a, C>,
    part: impl Fn(usize) -> Range<usize>,
    out: Vector<'a, C>,
) {
    let mut sends = Batch::new();
    for rank in call.others().filter(|&rank| !part(rank).is_empty()) {
        call.send_in(&mut sends, rank, &input.part(part(rank)).buffer());
    }
    fold(call, input.part(part(call.rank())), out).await;
    call.complete_all(&mut sends).await;
}
