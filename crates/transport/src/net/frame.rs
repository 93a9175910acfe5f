//! Packets in a stream of bytes.
//!
//! A frame is 24 bytes and then its payload: the kind, a flag that says whether the payload may be delivered in parts,
//! two zeroes, the payload's length in 4 bytes, and the header's two words. Numbers are little-endian.

use std::io;

use crate::{Header, MAX_PAYLOAD};

pub const HEAD_BYTES: usize = 24;

/// The longest payload that may be delivered in parts.
pub const MAX_DIVISIBLE: usize = 2 << 20;

/// A read between frames takes this much, and more after reads that were full. After a divisible frame it is this
/// much again, so that nearly all of the next goes straight to its place.
const LEAST_READ_AHEAD: usize = 2 << 10;

pub fn head(header: Header, len: usize, is_divisible: bool) -> [u8; HEAD_BYTES] {
    let first = (len as u64) << 32 | u64::from(is_divisible) << 8 | u64::from(header.kind);
    let words = [first, header.words[0], header.words[1]].map(u64::to_le_bytes);
    words.as_flattened().try_into().expect("three words")
}

/// A whole packet, or the next part of a divisible one.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub header: Header,
    pub payload: *const u8,
    pub len: usize,
}

/// Cuts a stream into pieces. It allocates nothing that depends on what it reads.
#[derive(Default)]
pub struct Parser {
    bytes: Vec<u8>,
    parsed: usize,
    /// How many bytes the frame at `parsed` still lacks.
    missing: usize,
    read_ahead: usize,
    /// The divisible frame in progress, and how much of it is to come.
    open: Option<(Header, usize)>,
}

impl Parser {
    /// The next piece among the bytes that have been read. It stays readable until the next `read`.
    pub fn next(&mut self) -> io::Result<Option<Piece>> {
        let unparsed = &self.bytes[self.parsed..];
        if let Some((header, left)) = self.open {
            let (payload, len) = (unparsed.as_ptr(), left.min(unparsed.len()));
            self.parsed += len;
            return Ok(self.part(header, left, payload, len));
        }
        let Some((head, rest)) = unparsed.split_first_chunk::<HEAD_BYTES>() else { return Ok(None) };
        let [first, words @ ..]: [u64; 3] = std::array::from_fn(|word| u64::from_le_bytes(head.as_chunks().0[word]));
        let (header, len) = (Header { kind: first as u8, words }, (first >> 32) as usize);
        match (first as u32 >> 8, len) {
            (0, ..=MAX_PAYLOAD) => {
                self.missing = len.saturating_sub(rest.len());
                let piece = (self.missing == 0).then_some(Piece { header, payload: rest.as_ptr(), len });
                self.parsed += piece.map_or(0, |_| HEAD_BYTES + len);
                Ok(piece)
            }
            (1, 1..=MAX_DIVISIBLE) => {
                self.parsed += HEAD_BYTES;
                (self.open, self.missing, self.read_ahead) = (Some((header, len)), 0, 0);
                self.next()
            }
            _ => Err(io::Error::new(io::ErrorKind::InvalidData, "a malformed frame arrived")),
        }
    }

    /// Reads once, after `next` has run dry. The rest of a divisible frame goes to where `place` says, if it does.
    ///
    /// # Safety
    /// A place must be writable for its length, and `read` must return how much of the room it has filled.
    pub unsafe fn read(
        &mut self,
        place: impl FnOnce(Header) -> Option<(*mut u8, usize)>,
        read: impl FnOnce(*mut u8, usize) -> io::Result<usize>,
    ) -> io::Result<Option<Piece>> {
        if let Some((header, left)) = self.open
            && let Some((room, len @ 1..)) = place(header)
        {
            let len = read(room, len.min(left))?;
            return Ok(self.part(header, left, room, len));
        }
        self.bytes.drain(..std::mem::take(&mut self.parsed));
        let ahead = self.read_ahead.max(LEAST_READ_AHEAD);
        let wanted = match self.open.map_or(self.missing, |(_, left)| left.min(MAX_PAYLOAD)) {
            // More would have to be moved to the front afterwards.
            lacking @ LEAST_READ_AHEAD.. => lacking + HEAD_BYTES,
            _ => ahead,
        };
        self.bytes.reserve_exact(wanted);
        let len = read(self.bytes.spare_capacity_mut().as_mut_ptr().cast(), wanted)?;
        // SAFETY: `read` has filled that much.
        unsafe { self.bytes.set_len(self.bytes.len() + len) };
        if len >= ahead {
            self.read_ahead = (2 * len).min(MAX_PAYLOAD + HEAD_BYTES);
        }
        self.next()
    }

    fn part(&mut self, header: Header, left: usize, payload: *const u8, len: usize) -> Option<Piece> {
        self.open = (len < left).then_some((header, left - len));
        (len > 0).then_some(Piece { header, payload, len })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    /// Feeds `stream` in steps of `step` bytes, and gives each payload byte with its packet's number.
    fn parse(mut stream: &[u8], step: usize, is_placed: bool) -> io::Result<Vec<(u64, u8)>> {
        let (mut parser, mut found, mut room) = (Parser::default(), Vec::new(), [0; 999]);
        while !stream.is_empty() {
            let read = |to: *mut u8, len: usize| {
                let taken = stream.split_off(..len.min(step).min(stream.len())).unwrap();
                // SAFETY: the parser offers `len` bytes.
                unsafe { to.copy_from(taken.as_ptr(), taken.len()) };
                Ok(taken.len())
            };
            // SAFETY: the place is `room`.
            let mut piece = unsafe { parser.read(|_| is_placed.then_some((room.as_mut_ptr(), 999)), read) }?;
            while let Some(Piece { header, payload, len }) = piece {
                // SAFETY: nothing has been read since.
                found.extend(
                    unsafe { std::slice::from_raw_parts(payload, len) }.iter().map(|&byte| (header.words[1], byte)),
                );
                piece = parser.next()?;
            }
            assert!(parser.bytes.capacity() <= 2 * (MAX_PAYLOAD + HEAD_BYTES));
        }
        Ok(found)
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]

        #[test]
        fn frames_survive_any_cutting(frames in vec((1..=MAX_PAYLOAD, any::<bool>()), 1..5), step in 1..40_000usize, is_placed: bool) {
            let (mut stream, mut expected) = (Vec::new(), Vec::new());
            for (number, (len, is_divisible)) in (0..).zip(frames) {
                stream.extend(head(Header { kind: 3, words: [7, number] }, len, is_divisible));
                stream.extend((0..len).map(|index| index as u8));
                expected.extend((0..len).map(|index| (number, index as u8)));
            }
            prop_assert!(parse(&stream, step, is_placed).unwrap() == expected);
        }

        #[test]
        fn garbage_yields_no_more_than_it_holds(stream in vec(prop_oneof![9 => Just(0), 3 => Just(1), 1 => any::<u8>()], 0..2000), step in 1..100usize) {
            prop_assert!(parse(&stream, step, true).map_or(true, |found| found.len() < stream.len().max(1)));
        }
    }
}
