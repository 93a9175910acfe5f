//! The bytes on a link. No I/O.
//!
//! A frame is three little-endian 32-bit words (the crew, and the lengths of text and data), a message as text, and data.

use std::io;

use tutti_boot::Field;

const HEAD_BYTES: usize = 12;
/// Of text and data together. Memory is only taken as they arrive.
const LONGEST_FRAME: usize = 64 << 20;
/// What login scripts may print before a daemon greets.
const MOST_CHATTER: usize = 1 << 20;
const GREETING_MARK: &[u8] = b"\0tutti-node ";
/// Changes when old and new would misunderstand each other.
const LINK_VERSION: u32 = 1;

#[derive(Debug, PartialEq)]
pub struct Frame<T> {
    pub crew: u32,
    pub message: T,
    pub data: Vec<u8>,
}

/// Bytes that wait for their turn, of which the first `used` have had it.
#[derive(Default)]
pub struct Queue {
    bytes: Vec<u8>,
    used: usize,
}

impl Queue {
    pub fn waiting(&self) -> &[u8] {
        &self.bytes[self.used..]
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn consume(&mut self, len: usize) {
        self.used += len;
        if self.used * 2 >= self.bytes.len() {
            self.bytes.drain(..std::mem::take(&mut self.used));
        }
    }

    pub fn put(&mut self, crew: u32, message: &impl Field, data: &[u8]) {
        let text = message.to_text();
        let length = |len: usize| u32::try_from(len).unwrap_or(u32::MAX);
        self.bytes.extend([crew, length(text.len()), length(data.len())].into_iter().flat_map(u32::to_le_bytes));
        self.extend(text.as_bytes());
        self.extend(data);
    }

    /// Returns `None` until a whole frame has arrived.
    pub fn take<T: Field>(&mut self) -> io::Result<Option<Frame<T>>> {
        let Some((head, body)) = self.waiting().split_first_chunk::<HEAD_BYTES>() else { return Ok(None) };
        let [crew, text_len, data_len] = [0, 1, 2].map(|index| u32::from_le_bytes(head.as_chunks().0[index]));
        let len = (text_len as usize).saturating_add(data_len as usize);
        if len > LONGEST_FRAME {
            return Err(garbled());
        }
        let Some((text, data)) = body.get(..len).map(|body| body.split_at(text_len as usize)) else { return Ok(None) };
        let message = str::from_utf8(text).ok().and_then(T::from_text).ok_or_else(garbled)?;
        let frame = Frame { crew, message, data: data.into() };
        self.consume(HEAD_BYTES + len);
        Ok(Some(frame))
    }

    /// What a daemon says first.
    pub fn put_greeting(&mut self) {
        self.extend(&[GREETING_MARK, version().as_bytes(), b"\n"].concat());
    }

    /// Skips what login scripts have printed. Returns whether the greeting has come.
    pub fn take_greeting(&mut self) -> io::Result<bool> {
        let bytes = self.waiting();
        let start = memchr::memmem::find(bytes, GREETING_MARK).map(|at| at + GREETING_MARK.len());
        match start.and_then(|start| Some((start, start + memchr::memchr(b'\n', &bytes[start..])?))) {
            Some((start, end)) if bytes[start..end] == *version().as_bytes() => {
                self.consume(end + 1);
                Ok(true)
            }
            Some((start, end)) => {
                let theirs = format!("{:.80}", String::from_utf8_lossy(&bytes[start..end]).escape_debug().to_string());
                Err(io::Error::other(format!("it has Tutti {theirs}, but this host has {}", version())))
            }
            None if bytes.len() > MOST_CHATTER => Err(io::Error::other("its login scripts print more than 1 MiB")),
            None => Ok(false),
        }
    }
}

pub fn garbled() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "what arrives is garbled; does a login script print in the background?")
}

fn version() -> String {
    let parameters = tutti_params::DECLARATIONS.len();
    format!("{} (build {LINK_VERSION}.{}.{parameters})", crate::VERSION, tutti_boot::protocol::VERSION)
}

#[cfg(test)]
mod tests {
    use std::ffi::OsString;
    use std::os::unix::ffi::OsStringExt;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::super::{Launch, Order, Report, Share};
    use super::*;

    fn queue_of(bytes: &[u8]) -> Queue {
        Queue { bytes: bytes.into(), used: 0 }
    }

    fn prepare(words: Vec<Vec<u8>>) -> Order {
        let launch = Launch { arguments: words.into_iter().map(OsString::from_vec).collect(), ..Launch::default() };
        Order::Prepare { share: Share { programs: vec![launch], ..Share::default() } }
    }

    proptest! {
        #[test]
        fn frames_survive_chatter_and_any_cutting(
            chatter in vec(any::<u8>(), 0..50),
            frames in vec((any::<u32>(), vec(vec(1..=255u8, 0..9), 0..4), vec(any::<u8>(), 0..40)), 0..5),
            piece in 1..40usize,
        ) {
            let frames = frames.into_iter().map(|(crew, words, data)| Frame { crew, message: prepare(words), data });
            let (frames, mut sent): (Vec<_>, _) = (frames.collect(), queue_of(&chatter));
            sent.put_greeting();
            frames.iter().for_each(|frame| sent.put(frame.crew, &frame.message, &frame.data));
            let (mut arrived, mut is_greeted, mut taken) = (Queue::default(), false, Vec::new());
            for piece in sent.waiting().chunks(piece) {
                arrived.extend(piece);
                is_greeted = is_greeted || arrived.take_greeting().unwrap();
                taken.extend(std::iter::from_fn(|| is_greeted.then(|| arrived.take().unwrap()).flatten()));
            }
            prop_assert_eq!(taken, frames);
            prop_assert!(is_greeted && arrived.waiting().is_empty());
        }

        #[test]
        fn any_fields_give_a_frame_or_an_error(
            name in "Prepare|Table|Surveyed|MarkEnded|Said|Sighted|Spawn|Unstarted",
            fields in vec("0|1|2|4294967295|true|false|answer|crash|ready|\\PC{0,3}", 0..40),
        ) {
            let text = format!("{name}\0{}", fields.join("\0"));
            let frame = [&[0; 4], &(text.len() as u32).to_le_bytes(), &[0; 4], text.as_bytes()].concat();
            prop_assert!(!matches!(queue_of(&frame).take::<Order>(), Ok(None)));
            prop_assert!(!matches!(queue_of(&frame).take::<Report>(), Ok(None)));
        }

        #[test]
        fn stray_bytes_are_no_greeting_and_no_frame(bytes in vec(prop_oneof![0..3u8, any::<u8>()], 0..80)) {
            prop_assert!(!queue_of(&bytes).take_greeting().unwrap());
            prop_assert!(!matches!(queue_of(&bytes).take::<Report>(), Ok(Some(_))));
        }
    }

    #[test]
    fn limits_are_enforced_at_once() {
        assert!(queue_of(&[0xff; HEAD_BYTES]).take::<Report>().is_err());
        assert!(queue_of(&vec![b'x'; MOST_CHATTER + 1]).take_greeting().is_err());
    }
}
