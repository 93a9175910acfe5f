//! What a packet of remote memory holds: records, each a head of four words, a list of [`Series`], and data.

use tutti_datatype::Buffer;

/// The most data in one record. Longer runs of bytes are streamed, and other data is cut into pieces.
pub(super) const PIECE: usize = 32 << 10;
/// A packet that has this many bytes takes no further record.
pub(super) const BATCH: usize = 16 << 10;
pub(super) const MOST_SERIES: usize = 500;

const HEAD: usize = size_of::<[u64; 4]>();
const SERIES: usize = size_of::<[u64; 4]>();

const _: () = assert!(BATCH + HEAD + MOST_SERIES * SERIES + PIECE <= tutti_transport::MAX_PAYLOAD);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    /// Without data, a stream follows.
    Put,
    Get,
    /// The details are the operation and the type. The data may be shorter than the series.
    Update,
    /// The same, and asks for the old values.
    Fetch,
    /// The data is the expected value, then the new one.
    Swap,
    /// Asks for an empty answer.
    Flush,
    /// The details say whether it is exclusive, and whether it may queue.
    Lock,
    Unlock,
    Signal,
    /// To the oldest order that has asked for one. Without data, a stream follows.
    Answer,
    /// The first detail says whether it stands for an answer. Its series is the range, and it has none if the region is gone.
    Refusal,
    /// The first detail says whether the lock is granted.
    Verdict,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Head {
    pub verb: Verb,
    pub details: [u8; 2],
    pub key: u64,
    /// Of the order, among those from its origin to its target.
    pub number: u64,
    /// The bytes that the record is about.
    pub len: usize,
}

/// `count` runs of `len` bytes, `stride` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Series {
    pub address: usize,
    pub len: usize,
    pub count: usize,
    pub stride: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub head: Head,
    series: &'a [[u8; SERIES]],
    pub data: &'a [u8],
}

impl Verb {
    const ALL: [Self; 12] = {
        use Verb::*;
        [Put, Get, Update, Fetch, Swap, Flush, Lock, Unlock, Signal, Answer, Refusal, Verdict]
    };

    pub fn is_answered(self) -> bool {
        matches!(self, Self::Get | Self::Fetch | Self::Swap | Self::Flush)
    }
}

impl Head {
    /// The head of a reply to this.
    pub fn reply(self, verb: Verb, detail: bool) -> Self {
        Self { verb, details: [detail.into(), 0], ..self }
    }

    /// Appends a record without data.
    pub fn write(self, packet: &mut Vec<u8>, series: &[Series]) {
        // SAFETY: there is nothing to fill.
        unsafe { self.write_with(packet, series, 0, |_| {}) }
    }

    /// # Safety
    /// `fill` must write `data` bytes.
    pub unsafe fn write_with(self, packet: &mut Vec<u8>, series: &[Series], data: usize, fill: impl FnOnce(*mut u8)) {
        let first = u64::from_le_bytes([self.verb as u8, self.details[0], self.details[1], 0, 0, 0, 0, 0]);
        let head = [first | (series.len() as u64) << 24 | (data as u64) << 40, self.key, self.number, self.len as u64];
        let series = series.iter().map(|it| [it.address, it.len, it.count, it.stride].map(|word| word as u64));
        packet.reserve(HEAD + series.len() * SERIES + data);
        for words in [head].into_iter().chain(series) {
            packet.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
        }
        fill(packet.spare_capacity_mut().as_mut_ptr().cast());
        // SAFETY: the room was reserved, and the caller vouches that it is filled.
        unsafe { packet.set_len(packet.len() + data) };
    }
}

impl<'a> Record<'a> {
    /// Takes the first record off `packet`. `None` at its end, and for a malformed one.
    pub fn take(packet: &mut &'a [u8]) -> Option<Self> {
        let (head, rest) = packet.split_first_chunk::<HEAD>()?;
        let [first, key, number, len] = words(head);
        let (series, rest) = rest.split_at_checked(usize::from((first >> 24) as u16) * SERIES)?;
        let (data, rest) = rest.split_at_checked((first >> 40) as usize)?;
        *packet = rest;
        let verb = *Verb::ALL.get(usize::from(head[0]))?;
        let head = Head { verb, details: [head[1], head[2]], key, number, len: len as usize };
        Some(Self { head, series: series.as_chunks().0, data })
    }

    pub fn series(&self) -> impl Iterator<Item = Series> + Clone + use<'a> {
        self.series.iter().map(|bytes| {
            let [address, len, count, stride] = words(bytes).map(|word| word as usize);
            Series { address, len, count, stride }
        })
    }

    /// Whether the series hold `head.len` bytes, and only a single run is longer than a piece.
    pub fn is_consistent(&self) -> bool {
        let add = |sum: usize, it: Series| sum.checked_add(it.len.checked_mul(it.count).filter(|&bytes| bytes > 0)?);
        self.series().try_fold(0, add) == Some(self.head.len) && (self.head.len <= PIECE || self.only_run().is_some())
    }

    pub fn only_run(&self) -> Option<usize> {
        self.series().next().filter(|first| first.count == 1 && self.series.len() == 1).map(|only| only.address)
    }
}

impl Series {
    pub fn run(address: usize, len: usize) -> Self {
        Self { address, len, count: 1, stride: 0 }
    }

    pub fn runs(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.count).map(move |index| (self.address.wrapping_add(index.wrapping_mul(self.stride)), self.len))
    }

    /// The lowest address and the bytes from there to the end of the highest run, unless they wrap around.
    pub fn span(self) -> Option<(usize, usize)> {
        let to_last = (self.stride as isize).checked_mul(self.count as isize - 1)?;
        Some((self.address.checked_add_signed(to_last.min(0))?, to_last.unsigned_abs().checked_add(self.len)?))
    }

    /// Describes the packed bytes `offset..offset + len` of `buffer`.
    pub fn list(buffer: &Buffer, offset: usize, len: usize, list: &mut Vec<Self>) {
        list.clear();
        buffer.for_each_run_in(offset, len, |address, len| {
            let address = address as usize;
            match list.last_mut() {
                Some(last) if last.count == 1 && last.address.wrapping_add(last.len) == address => last.len += len,
                Some(last) if last.count == 1 && last.len == len => {
                    (last.count, last.stride) = (2, address.wrapping_sub(last.address));
                }
                Some(last)
                    if last.len == len
                        && last.address.wrapping_add(last.count.wrapping_mul(last.stride)) == address =>
                {
                    last.count += 1;
                }
                _ => list.push(Self::run(address, len)),
            }
        });
    }
}

fn words(bytes: &[u8; 32]) -> [u64; 4] {
    std::array::from_fn(|word| u64::from_le_bytes(bytes.as_chunks().0[word]))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use tutti_datatype::{Basic, Datatype};

    use super::*;

    proptest! {
        #[test]
        fn series_name_the_bytes_of_a_buffer_in_order(blocks in vec((1..4usize, -20..20isize), 1..12), count in 1..4usize) {
            let datatype = Datatype::hindexed(blocks, &Datatype::basic(Basic::Byte)).unwrap();
            // SAFETY: no memory is touched.
            let buffer = unsafe { Buffer::new(std::ptr::without_provenance_mut(1000), count, &datatype) };
            let (mut expected, mut series, mut packet) = (Vec::new(), Vec::new(), Vec::new());
            buffer.for_each_run(|address, len| expected.extend(address as usize..address as usize + len));
            Series::list(&buffer, 0, buffer.len(), &mut series);
            Head { verb: Verb::Get, details: [0; 2], key: 1, number: 2, len: buffer.len() }.write(&mut packet, &series);
            let record = Record::take(&mut &packet[..]).unwrap();
            prop_assert!(record.is_consistent());
            let found = record.series().flat_map(Series::runs).flat_map(|(address, len)| address..address + len);
            prop_assert_eq!(found.collect::<Vec<_>>(), expected);
        }

        #[test]
        fn garbage_yields_no_more_than_it_holds(packet in vec(prop_oneof![9 => Just(0), 3 => Just(1), 1 => any::<u8>()], 0..400)) {
            let (mut rest, mut taken) = (&packet[..], 0);
            while let Some(record) = Record::take(&mut rest) {
                taken += HEAD + record.series.len() * SERIES + record.data.len();
                prop_assert!(!record.is_consistent() || record.series().flat_map(Series::runs).count() <= PIECE);
            }
            prop_assert!(taken <= packet.len());
        }
    }
}
