//! A type signature in a fixed number of bytes, so that ranks can compare theirs.

use tutti_datatype::{Basic, Buffer, Datatype};

use crate::datatype::Data;
use crate::error::Result;
use crate::process::Process;

/// The bytes of a fingerprint, which under checking precede the data of each point-to-point message.
pub(super) const HEADER: usize = 128;

const MAGIC: &[u8; 7] = b"checked";
const TEXT_START: usize = 24;
const ELLIPSIS: &str = "...";
/// More stretches of one type than this never fit into the text.
const MOST_STRETCHES: usize = 12;

/// A program's buffer, with the signature that a [`Buffer`] does not keep.
#[derive(Clone)]
pub(super) struct Payload {
    pub address: *mut u8,
    pub count: usize,
    pub map: Datatype,
    pub buffer: Buffer,
}

#[derive(Clone, Default)]
pub(super) struct Fingerprint {
    pub bytes: usize,
    pub hash: u64,
    pub has_packed: bool,
    /// For people, such as `4 x MPI_INT`.
    pub text: String,
}

impl Payload {
    /// # Safety
    /// The memory must stay valid while the payload is used.
    pub unsafe fn new(process: &Process, Data { address, count, datatype }: Data) -> Result<Self> {
        // SAFETY: the caller vouches for the memory.
        let buffer = unsafe { process.buffer(address, count, datatype) }?;
        Ok(Self { address, count: count as usize, map: process.datatype(datatype)?.map.clone(), buffer })
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.map, self.count)
    }

    /// Whether the signature begins with that of a message, which must not be longer.
    pub fn accepts(&self, sent: &Fingerprint) -> bool {
        let has_packed = || self.map.digest(self.map.size()).is_some_and(|own| own.has_packed);
        self.map.digest(sent.bytes).is_some_and(|own| own.hash == sent.hash) || sent.has_packed || has_packed()
    }
}

impl Fingerprint {
    pub fn of(map: &Datatype, count: usize) -> Self {
        let bytes = count * map.size();
        let digest = map.digest(bytes).expect("whole elements do not end inside a basic type");
        Self { bytes, hash: digest.hash, has_packed: digest.has_packed, text: outline(map, count) }
    }

    pub fn nothing() -> Self {
        Self { text: "nothing".into(), ..Self::default() }
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.bytes == other.bytes && (self.hash == other.hash || self.has_packed || other.has_packed)
    }

    /// A line to follow the report of a mismatch.
    pub fn advice(&self, other: &Self) -> &'static str {
        if self.bytes > 0 && other.bytes > 0 && self.text.contains("MPI_BYTE") != other.text.contains("MPI_BYTE") {
            "MPI_BYTE matches only MPI_BYTE. To take any data as it comes, use MPI_PACKED."
        } else {
            "Both sides must name the same predefined types in the same order; only the layout may differ."
        }
    }

    pub fn encode(&self) -> [u8; HEADER] {
        let (bytes, hash) = ((self.bytes as u64).to_le_bytes(), self.hash.to_le_bytes());
        let mut encoded = [MAGIC, &[u8::from(self.has_packed)][..], &bytes, &hash, self.text.as_bytes()].concat();
        encoded.resize(HEADER, 0);
        encoded.try_into().expect("it has just been given that length")
    }

    pub fn decode(encoded: &[u8]) -> Option<Self> {
        let (&has_packed, rest) = encoded.strip_prefix(MAGIC)?.split_first()?;
        let (bytes, rest) = rest.split_first_chunk()?;
        let (hash, text) = rest.split_first_chunk()?;
        Some(Self {
            bytes: u64::from_le_bytes(*bytes) as usize,
            hash: u64::from_le_bytes(*hash),
            has_packed: has_packed != 0,
            text: String::from_utf8_lossy(text).trim_end_matches('\0').to_owned(),
        })
    }
}

fn outline(map: &Datatype, count: usize) -> String {
    if count * map.size() == 0 {
        return Fingerprint::nothing().text;
    }
    if let Some(basic) = map.uniform() {
        return format!("{} x {}", count * map.size() / basic.size(), basic.name());
    }
    let show = |(basic, count): (Basic, usize)| match count {
        1 => basic.name().to_owned(),
        _ => format!("{count} x {}", basic.name()),
    };
    let stretches: Vec<_> = map.first_basics(MOST_STRETCHES).into_iter().map(show).collect();
    let mut text = format!("{count} x {{{}}}", stretches.join(", "));
    if text.len() > HEADER - TEXT_START {
        text.truncate(HEADER - TEXT_START - ELLIPSIS.len());
        text += ELLIPSIS;
    }
    text
}
