//! PMI-1's lines of `key=value` words, and bytes in a form that such a word can hold.

use std::io::{self, BufRead, Read};

use crate::foreign::malformed;

/// Far above the 1024 bytes that launchers write.
const LONGEST_LINE: u64 = 64 << 10;

#[derive(Debug)]
pub(super) struct Reply(String);

impl Reply {
    /// Reads one line, which must be an answer of this kind.
    pub fn read(input: &mut impl BufRead, kind: &str) -> io::Result<Self> {
        let mut line = Vec::new();
        input.take(LONGEST_LINE).read_until(b'\n', &mut line)?;
        let reply = Self(String::from_utf8_lossy(&line).into());
        match line.last() {
            None => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it has closed the connection")),
            Some(b'\n') if reply.text("cmd") == Some(kind) => Ok(reply),
            // The rest of the line may hold the job's secret.
            _ => Err(malformed(format_args!("its answer {:.40} in place of {kind}", reply.text("cmd").unwrap_or("?")))),
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.split_ascii_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    /// Launchers say -1 for what they do not know.
    pub fn number(&self, key: &str) -> Option<u32> {
        self.text(key)?.parse().ok()
    }

    /// Hydra leaves the code out where nothing can fail.
    pub fn checked(self) -> io::Result<Self> {
        match (self.text("rc"), self.text("cmd").unwrap_or_default()) {
            (None | Some("0"), _) => Ok(self),
            (Some(code), kind) => {
                let reason = self.text("msg").map(|text| format!(" ({text:.80})")).unwrap_or_default();
                Err(io::Error::other(format!("its {kind} says rc={code:.10}{reason}")))
            }
        }
    }
}

/// Values of at most `room` letters. All but the last end in `+`.
pub(super) fn split(bytes: &[u8], room: usize) -> Vec<String> {
    let hex = |part: &[u8]| part.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let mut parts: Vec<_> = bytes.chunks((room.saturating_sub(1) / 2).max(1)).map(|part| hex(part) + "+").collect();
    let last = parts.pop().unwrap_or_default();
    parts.push(last.replace('+', "") + ".");
    parts
}

/// Undoes [`split`], asking for the values by their numbers.
pub(super) fn join(mut value: impl FnMut(usize) -> io::Result<String>) -> io::Result<Vec<u8>> {
    let digit = |letter: u8| char::from(letter).to_digit(16).map(|digit| digit as u8);
    let (mut bytes, nonsense) = (Vec::new(), || malformed("a value in its store"));
    for number in 0..usize::from(u16::MAX) {
        let text = value(number)?;
        let (pairs, end) = text.as_bytes().as_chunks();
        for &[high, low] in pairs.iter() {
            bytes.push(digit(high).zip(digit(low)).map(|(high, low)| high << 4 | low).ok_or_else(nonsense)?);
        }
        match end {
            b"+" => {}
            b"." => return Ok(bytes),
            _ => break,
        }
    }
    Err(nonsense())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn reply(line: &str, kind: &str) -> io::Result<Reply> {
        Reply::read(&mut line.as_bytes(), kind)?.checked()
    }

    #[test]
    fn answers_of_hydra_and_slurm_are_read() {
        assert!(reply("cmd=barrier_out\n", "barrier_out").is_ok());
        assert_eq!(reply("cmd=appnum rc=0 appnum=-1\n", "appnum").unwrap().number("appnum"), None);
        assert_eq!(
            reply("cmd=get_result rc=0 msg=success value=a=b\n", "get_result").unwrap().text("value"),
            Some("a=b")
        );
        let refusal = reply("cmd=get_result rc=-1 msg=key_not_found\n", "get_result").unwrap_err();
        assert_eq!(refusal.to_string(), "its get_result says rc=-1 (key_not_found)");
        assert!(reply("cmd=maxes", "maxes").is_err() && reply("cmd=maxes\n", "appnum").is_err());
    }

    #[test]
    fn an_endless_line_is_refused() {
        assert!(Reply::read(&mut io::BufReader::new(io::repeat(b'x')), "maxes").is_err());
    }

    proptest! {
        #[test]
        fn any_bytes_are_an_answer_or_an_error(bytes in vec(any::<u8>(), 0..80)) {
            let line = [b"cmd=set rc=", &bytes[..]].concat();
            let read = Reply::read(&mut &line[..], "set").map(Reply::checked);
            prop_assert_eq!(read.is_ok(), bytes.contains(&b'\n'));
            let text = String::from_utf8_lossy(&bytes);
            prop_assert!(join(|_| Ok(text.to_string())).is_err() || text.ends_with('.'));
        }

        #[test]
        fn any_bytes_survive_the_store(bytes in vec(any::<u8>(), 0..3000), room in 3..900usize) {
            let values = split(&bytes, room);
            prop_assert!(values.iter().all(|value| value.len() <= room && !value.contains([' ', '=', '\n'])));
            prop_assert_eq!(join(|number| Ok(values[number].clone())).unwrap(), bytes);
        }
    }
}
