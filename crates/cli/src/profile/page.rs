//! The page of `--profile`: the records as JSON, and the script that draws them.

use std::io::{self, Write};

use tutti_profile::timeline::Span;
use tutti_profile::{Amount, Record, peer_group_len};

use super::Job;
use super::json::{Text, list, text_or_null};

/// Of all ranks together.
const MOST_SPANS: usize = 160_000;

const STYLE: &str = include_str!("page/style.css");
const BODY: &str = include_str!("page/body.html");
const SCRIPTS: [&str; 4] = [
    include_str!("page/common.js"),
    include_str!("page/tables.js"),
    include_str!("page/traffic.js"),
    include_str!("page/timeline.js"),
];

pub fn write(out: &mut dyn Write, job: &Job<'_>) -> io::Result<()> {
    let ranks = job.profile.ranks;
    writeln!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>MPI profile</title>
<style>{STYLE}</style>
{BODY}
<script type="application/json" id="data">
{{"command":{},"size":{ranks},"group":{},"duration":{},"failure":{},"simulation":{},"ranks":["#,
        Text(&job.profile.command),
        peer_group_len(ranks.into()),
        job.end - job.start,
        text_or_null(job.failure),
        job.describe_simulation(),
    )?;
    for (index, found) in job.records(MOST_SPANS).enumerate() {
        let (rank, record) = found?;
        writeln!(out, "{}{}", if index > 0 { "," } else { "" }, describe(job, rank, &record))?;
    }
    writeln!(out, "]}}\n</script>\n<script>\n{}</script>\n</html>", SCRIPTS.concat())
}

fn describe(job: &Job<'_>, rank: u32, Record { summary, spans }: &Record) -> String {
    let calls = (summary.calls.rows().iter())
        .map(|row| format!("[{},{},{},{}]", Text(row.name.text()), row.count, row.time, row.longest));
    let subjects = summary.subjects.rows().iter().map(|row| {
        format!("[{},{},{},{},{}]", Text(row.kind.text()), Text(row.name.text()), row.ranks, row.count, row.time)
    });
    let algorithms = summary.algorithms.rows().iter().map(|row| {
        format!(
            "[{},{},{},{:?},{:?}]",
            Text(row.operation.text()),
            Text(row.name.text()),
            row.count,
            row.bytes,
            row.ranks
        )
    });
    let span = |span: &Span| {
        let Span { start, end, busy, count, call, subject, lane, .. } = *span;
        let flags = u8::from(span.is_mixed()) | u8::from(span.is_unfinished()) << 1;
        format!("[{},{},{busy},{count},{call},{subject},{lane},{flags}]", job.since_start(start), end - start)
    };
    let fields = [
        ("rank", rank.to_string()),
        ("host", Text(summary.host.text()).to_string()),
        ("program", Text(summary.program.text()).to_string()),
        ("first", job.since_start(summary.first_time).to_string()),
        ("last", job.since_start(summary.last_time).to_string()),
        ("inMpi", summary.time_in_mpi.to_string()),
        ("isCutShort", summary.is_cut_short().to_string()),
        ("grain", summary.grain.to_string()),
        ("untimed", summary.untimed_calls.to_string()),
        ("calls", list(calls)),
        ("subjects", list(subjects)),
        ("algorithms", list(algorithms)),
        ("peers", list(summary.peers.iter().map(|kind| amounts(kind)))),
        ("sizes", list(summary.sizes.iter().map(|kind| amounts(kind)))),
        ("spans", list(spans.iter().map(span))),
    ];
    format!("{{{}}}", fields.map(|(name, value)| format!("\"{name}\":{value}")).join(","))
}

/// The index, messages and bytes of those that are not zero.
fn amounts(all: &[Amount]) -> String {
    let used = all.iter().enumerate().filter(|(_, amount)| amount.messages > 0);
    list(used.map(|(index, Amount { messages, bytes })| format!("[{index},{messages},{bytes}]")))
}
