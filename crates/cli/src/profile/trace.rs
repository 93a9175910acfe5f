//! The file of `--trace`, in Chrome's trace event format. A rank is a process, and a span is a complete event.

use std::io::{self, Write};

use tutti_profile::timeline::Span;
use tutti_profile::{MOST_THREADS, Record, Summary};

use super::Job;
use super::json::{Text, text_or_null};

/// Changes when a field changes its meaning or goes away.
const FORMAT_VERSION: u32 = 1;
/// Of all ranks together.
const MOST_SPANS: usize = 1_000_000;

pub fn write(out: &mut dyn Write, job: &Job<'_>) -> io::Result<()> {
    write!(
        out,
        r#"{{"otherData":{{"format":"tutti-trace","version":{FORMAT_VERSION},"command":{},"ranks":{},"failure":{},"simulation":{}}},
"displayTimeUnit":"ns","traceEvents":["#,
        Text(&job.profile.command),
        job.profile.ranks,
        text_or_null(job.failure),
        job.describe_simulation(),
    )?;
    for (index, found) in job.records(MOST_SPANS).enumerate() {
        let (rank, record) = found?;
        out.write_all(if index > 0 { b",\n" } else { b"\n" })?;
        write_rank(out, job, rank, &record)?;
    }
    writeln!(out, "\n]}}")
}

fn write_rank(out: &mut dyn Write, job: &Job<'_>, rank: u32, Record { summary, spans }: &Record) -> io::Result<()> {
    // Viewers take process 0 for the kernel, and expect no two processes or threads to share a number.
    let pid = rank + 1;
    let tid = |lane: u16| u64::from(job.profile.ranks) + 1 + u64::from(rank) * MOST_THREADS as u64 + u64::from(lane);
    let name = Text(format!("rank {rank} ({} on {})", summary.program.text(), summary.host.text()));
    write!(out, r#"{{"ph":"M","name":"process_name","pid":{pid},"args":{{"name":{name}}}}},"#)?;
    write!(out, r#"{{"ph":"M","name":"process_sort_index","pid":{pid},"args":{{"sort_index":{rank}}}}}"#)?;
    for lane in 0..spans.iter().map(|span| span.lane + 1).max().unwrap_or(0) {
        let tid = tid(lane);
        write!(out, r#",{{"ph":"M","name":"thread_name","pid":{pid},"tid":{tid},"args":{{"name":"thread {lane}"}}}}"#)?;
    }
    for span in spans {
        let call = summary.calls.rows().get(usize::from(span.call)).map(|row| row.name.text());
        let call = call.filter(|name| !name.is_empty()).unwrap_or("other calls".into());
        let name = Text(if span.is_mixed() { call + " and others" } else { call });
        let (tid, start, len) =
            (tid(span.lane), microseconds(job.since_start(span.start)), microseconds(span.end - span.start));
        let arguments = arguments(summary, span);
        writeln!(out, ",")?;
        write!(
            out,
            r#"{{"ph":"X","name":{name},"pid":{pid},"tid":{tid},"ts":{start},"dur":{len},"args":{{{arguments}}}}}"#
        )?;
    }
    Ok(())
}

fn arguments(summary: &Summary, span: &Span) -> String {
    let subject = summary.subjects.rows().get(usize::from(span.subject)).filter(|row| !row.name.text().is_empty());
    let arguments = [
        subject.map(|row| format!("{}:{}", Text(row.kind.text()), Text(row.name.text()))),
        (span.count > 1).then(|| format!(r#""calls":{},"busy_us":{}"#, span.count, microseconds(span.busy))),
        span.is_unfinished().then(|| r#""unfinished":true"#.into()),
    ];
    arguments.into_iter().flatten().collect::<Vec<_>>().join(",")
}

fn microseconds(nanoseconds: u64) -> String {
    format!("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000)
}
