//! Merges streams of bytes into one, line by line. It does no I/O, and is told the time.
//!
//! An unfinished line is held briefly, then shown, so that prompts appear. Its stream then has the floor: other
//! streams' lines wait for it to end, and only if that takes too long is it broken with a newline.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// How long an unfinished line is held back.
const HESITATION: Duration = Duration::from_millis(50);
/// An unfinished line of this many bytes is shown at once.
const LONG_LINE: usize = 64 << 10;
/// Most bytes that wait for the floor.
const MOST_HELD: usize = 64 << 20;

pub struct Merger {
    /// Merged bytes, for the caller to write and clear.
    pub ready: Vec<u8>,
    streams: Vec<Stream>,
    /// The streams that hold bytes, in the order in which they began to.
    waiting: VecDeque<usize>,
    /// The stream whose line the merged bytes end in the middle of.
    floor: Option<usize>,
    held_bytes: usize,
    /// How long finished lines wait for the floor.
    patience: Duration,
}

#[derive(Default)]
struct Stream {
    prefix: Vec<u8>,
    held: Vec<u8>,
    /// How many of the held bytes are finished lines.
    finished: usize,
    held_since: Option<Instant>,
    finished_since: Option<Instant>,
    is_closed: bool,
}

impl Merger {
    pub fn new(patience: Duration) -> Self {
        Self { ready: Vec::new(), streams: Vec::new(), waiting: VecDeque::new(), floor: None, held_bytes: 0, patience }
    }

    /// Returns the new stream's number.
    pub fn add_stream(&mut self, prefix: String) -> usize {
        self.streams.push(Stream { prefix: prefix.into(), ..Stream::default() });
        self.streams.len() - 1
    }

    pub fn push(&mut self, number: usize, bytes: &[u8], now: Instant) {
        let stream = &mut self.streams[number];
        if stream.held_since.is_none() {
            stream.held_since = Some(now);
            self.waiting.push_back(number);
        }
        if let Some(last) = bytes.iter().rposition(|&byte| byte == b'\n') {
            stream.finished = stream.held.len() + last + 1;
            stream.finished_since.get_or_insert(now);
        }
        stream.held.extend_from_slice(bytes);
        self.held_bytes += bytes.len();
    }

    pub fn close(&mut self, number: usize, now: Instant) {
        let stream = &mut self.streams[number];
        stream.is_closed = true;
        if !stream.held.is_empty() {
            stream.finished = stream.held.len();
            stream.finished_since.get_or_insert(now);
        }
    }

    /// Moves what may be shown to `ready`, and returns when to call again if nothing arrives.
    pub fn advance(&mut self, now: Instant) -> Option<Instant> {
        if let Some(speaker) = self.floor {
            let Stream { held, finished, .. } = &self.streams[speaker];
            self.release(speaker, if *finished > 0 { *finished } else { held.len() }, now);
        }
        if self.is_floor_taken() && self.held_bytes <= MOST_HELD {
            let due = self.first_finished().map(|since| since + self.patience);
            if due.is_none_or(|due| now < due) {
                self.forget_empty_streams();
                return due;
            }
        }
        for number in std::mem::take(&mut self.waiting) {
            self.release(number, self.streams[number].finished, now);
            self.waiting.push_back(number);
        }
        self.forget_empty_streams();

        let due = |stream: &Stream| {
            stream.held_since.map(|since| if stream.held.len() < LONG_LINE { since + HESITATION } else { since })
        };
        let (due, number) =
            self.waiting.iter().filter_map(|&number| Some((due(&self.streams[number])?, number))).min()?;
        if now < due {
            return Some(due);
        }
        self.release(number, self.streams[number].held.len(), now);
        self.forget_empty_streams();
        None
    }

    fn is_floor_taken(&self) -> bool {
        self.floor.is_some_and(|speaker| !self.streams[speaker].is_closed)
    }

    fn first_finished(&self) -> Option<Instant> {
        self.waiting.iter().filter_map(|&number| self.streams[number].finished_since).min()
    }

    fn forget_empty_streams(&mut self) {
        self.waiting.retain(|&number| {
            let stream = &mut self.streams[number];
            stream.held_since = stream.held_since.filter(|_| !stream.held.is_empty());
            stream.held_since.is_some()
        });
    }

    /// Shows a stream's first `len` held bytes, which include all its finished lines.
    fn release(&mut self, number: usize, len: usize, now: Instant) {
        if len == 0 {
            return;
        }
        let stream = &mut self.streams[number];
        if self.floor.is_some_and(|speaker| speaker != number) {
            self.ready.push(b'\n');
        }
        let shown = &stream.held[..len];
        if stream.prefix.is_empty() {
            self.ready.extend_from_slice(shown);
        } else {
            for (index, line) in shown.split_inclusive(|&byte| byte == b'\n').enumerate() {
                if index > 0 || self.floor != Some(number) {
                    self.ready.extend_from_slice(&stream.prefix);
                }
                self.ready.extend_from_slice(line);
            }
        }
        self.floor = (!shown.ends_with(b"\n")).then_some(number);
        stream.held.drain(..len);
        stream.held.shrink_to(LONG_LINE);
        (stream.finished, stream.finished_since, stream.held_since) = (0, None, Some(now));
        self.held_bytes -= len;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_secs(5);

    struct Bench {
        merger: Merger,
        now: Instant,
    }

    impl Bench {
        fn new(prefixes: &[&str]) -> Self {
            let mut merger = Merger::new(PATIENCE);
            prefixes.iter().for_each(|&prefix| _ = merger.add_stream(prefix.into()));
            Self { merger, now: Instant::now() }
        }

        fn write(&mut self, stream: usize, text: &str) -> String {
            self.merger.push(stream, text.as_bytes(), self.now);
            self.wait(Duration::ZERO)
        }

        fn wait(&mut self, time: Duration) -> String {
            self.now += time;
            self.merger.advance(self.now);
            String::from_utf8(std::mem::take(&mut self.merger.ready)).unwrap()
        }
    }

    #[test]
    fn pieces_of_lines_are_joined_under_one_prefix() {
        let mut bench = Bench::new(&["a:", "b:"]);
        assert_eq!(bench.write(0, "one\ntw"), "a:one\n");
        assert_eq!(bench.write(1, "x\n\n"), "b:x\nb:\n");
        assert_eq!(bench.write(0, "o\n"), "a:two\n");
        assert_eq!(bench.merger.advance(bench.now), None);
    }

    #[test]
    fn a_prompt_shows_and_other_lines_wait_for_its_end() {
        let mut bench = Bench::new(&["a:", "b:"]);
        assert_eq!(bench.write(0, "name? "), "");
        assert_eq!(bench.wait(HESITATION), "a:name? ");
        assert_eq!(bench.merger.advance(bench.now), None);
        assert_eq!(bench.write(1, "other\n"), "");
        assert_eq!(bench.write(0, "ok\n"), "ok\nb:other\n");
    }

    #[test]
    fn a_line_that_never_ends_is_broken_with_a_newline() {
        let mut bench = Bench::new(&["a:", "b:"]);
        bench.write(0, "...");
        bench.wait(HESITATION);
        bench.write(1, "other\n");
        assert_eq!(bench.wait(PATIENCE), "\nb:other\n");
        assert_eq!(bench.write(0, "done\n"), "a:done\n");
    }

    #[test]
    fn last_lines_without_a_newline_stay_apart() {
        let mut bench = Bench::new(&["", ""]);
        assert_eq!(bench.write(0, "end") + &bench.write(1, "end"), "");
        (0..2).for_each(|stream| bench.merger.close(stream, bench.now));
        assert_eq!(bench.wait(Duration::ZERO), "end\nend");
    }
}
