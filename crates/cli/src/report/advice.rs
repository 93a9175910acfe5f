//! Likely causes, and the ways out.

use std::collections::BTreeMap;

use tutti_boot::picture::{Survey, Transfer, Wait};

use super::{bytes, needs, ranks};

const MOST_NEAR_MISSES: usize = 3;

pub fn all(survey: &Survey, cycle: &[u32]) -> Vec<String> {
    let mut advice = near_misses(survey);
    advice.extend(different_collectives(survey));
    if survey.is_deadlock {
        let checked = sends_under_check(survey);
        advice.extend(checked.or_else(|| unreceived_at_finalize(survey)).or_else(|| head_to_head(survey, cycle)));
    }
    advice
}

fn transfers(survey: &Survey) -> impl Iterator<Item = (u32, &Wait, &Transfer)> {
    let waits = (0..).zip(&survey.ranks).flat_map(|(rank, it)| needs::waits(it).iter().map(move |wait| (rank, wait)));
    waits.flat_map(|(rank, wait)| wait.transfers.iter().map(move |transfer| (rank, wait, transfer)))
}

fn call<'a>(wait: &'a Wait, transfer: &'a Transfer) -> &'a str {
    if transfer.origin.is_empty() { &wait.call } else { &transfer.origin }
}

fn near_misses(survey: &Survey) -> Vec<String> {
    let mut misses = transfers(survey).filter_map(|(rank, _, receive)| {
        let message = receive.near_miss.as_ref()?;
        let difference = match (&message.comm, receive.tag) {
            (Some(comm), _) => format!(" on {comm}, but it receives on {}", receive.comm),
            (None, Some(tag)) if tag != message.tag => format!(", but it asks for tag {tag}"),
            _ => format!(", but it asks for one from rank {}", receive.peer?),
        };
        let (from, tag) = (message.peer, message.tag);
        Some((rank, format!("Rank {rank} has a message from rank {from} waiting with tag {tag}{difference}.")))
    });
    let mut lines: Vec<_> = misses.by_ref().take(MOST_NEAR_MISSES).map(|miss| miss.1).collect();
    let mut others: Vec<_> = misses.map(|miss| miss.0).collect();
    others.dedup();
    if !others.is_empty() {
        lines.push(format!("There are more near misses, on {}.", ranks(&others)));
    }
    lines
}

fn different_collectives(survey: &Survey) -> Option<String> {
    let mut meetings = BTreeMap::<_, (&str, BTreeMap<&str, Vec<u32>>)>::new();
    for (rank, wait, step) in transfers(survey) {
        let is_named = !step.origin.is_empty() || !wait.is_polling && wait.call != "MPI_Finalize";
        if let Some(collective) = step.collective.as_ref().filter(|it| is_named && !it.members.is_empty()) {
            // Its place among blocking and nonblocking calls together.
            let mut tallies = survey.ranks[rank as usize].picture.iter().flat_map(|it| &it.collectives_begun);
            let others = tallies.find(|tally| tally.comm_key == collective.comm_key ^ 1).map_or(0, |tally| tally.count);
            let place = step.tag.map(|tag| tag.wrapping_add(others));
            let meeting = meetings.entry((collective.comm_key | 1, place)).or_insert((&step.comm, BTreeMap::new()));
            meeting.1.entry(call(wait, step).trim_end_matches("_c")).or_default().push(rank);
        }
    }
    let (comm, calls) = meetings.into_values().find(|meeting| meeting.1.len() > 1)?;
    let calls: Vec<_> = calls.iter().map(|(call, callers)| format!("{call} on {}", ranks(callers))).collect();
    Some(format!(
        "{} meets {}. All ranks of {comm} must call its collectives in the same order.",
        calls[0],
        calls[1..].join(" and ")
    ))
}

fn sends_under_check(survey: &Survey) -> Option<String> {
    let is_held_back = |&(rank, wait, send): &(u32, &Wait, &Transfer)| {
        let is_checked = survey.ranks[rank as usize].picture.as_ref().is_some_and(|it| it.synchronises_sends);
        is_checked && send.is_send && send.collective.is_none() && !call(wait, send).to_lowercase().contains("ssend")
    };
    let (_, wait, send) = transfers(survey).find(is_held_back)?;
    Some(format!(
        "--check makes {} wait for the receive, as any MPI may. If the program runs without --check, it relies on \
         buffering, or never receives that message. Use MPI_Sendrecv, or post MPI_Irecv first.",
        call(wait, send)
    ))
}

fn unreceived_at_finalize(survey: &Survey) -> Option<String> {
    let is_it = |(_, wait, send): &(u32, &Wait, &Transfer)| {
        send.is_send && send.collective.is_none() && matches!(&*wait.call, "MPI_Finalize" | "MPI_Session_finalize")
    };
    let call = &transfers(survey).find(is_it)?.1.call;
    Some(format!("{call} waits until buffered sends, and sends whose requests were freed, have been received."))
}

/// Every rank of the cycle sends first, or every one receives first.
fn head_to_head(survey: &Survey, cycle: &[u32]) -> Option<String> {
    let first_transfer = |&rank: &u32| {
        let picture = survey.ranks[rank as usize].picture.as_ref()?;
        let wait = picture.waits.first()?;
        let transfer = wait.transfers.first().filter(|it| it.collective.is_none() && it.near_miss.is_none())?;
        Some((call(wait, transfer), transfer, picture.eager_limit))
    };
    let steps: Vec<_> = cycle.iter().map(first_transfer).collect::<Option<_>>()?;
    let &(call, first, limit) = steps.first()?;
    let cause = match first.is_send {
        _ if steps.iter().any(|step| step.1.is_send != first.is_send) => return None,
        false if call == "MPI_Recv" && cycle.len() > 1 => "Each of them receives before it sends".into(),
        false => return None,
        true if call.to_lowercase().contains("ssend") => "A synchronous send waits for its receive".into(),
        true if first.bytes > limit => format!("A send above shm_eager_limit ({}) waits for its receive", bytes(limit)),
        true => "A send may wait for its receive".into(),
    };
    Some(format!("{cause}. Use MPI_Sendrecv, or post MPI_Irecv first."))
}
