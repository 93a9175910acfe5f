//! A program's data as the stream of bytes that the file holds.

use std::rc::Rc;

use tutti_datatype::{Buffer, Datatype};

use super::datarep::{ConversionCallback, Datarep, Registered};
use super::{Direction, system};
use crate::datatype::{Data, Type};
use crate::error::{Result, SUCCESS};
use crate::process::Process;

/// The items given to a conversion function at a time. It fits an `int`.
const ITEMS_PER_CALL: usize = 1 << 30;

pub(super) struct Payload {
    /// The program's own buffer, or the converted copy.
    pub stream: Buffer,
    conversion: Option<Conversion>,
}

struct Conversion {
    data: Data,
    datatype: Rc<Type>,
    native: Buffer,
    direction: Direction,
    /// `None` for external32.
    registered: Option<Rc<Registered>>,
    /// The stream lies in its spare capacity.
    stored: Vec<u8>,
}

/// Some leading items of the data, counted in three ways.
#[derive(Clone, Copy, Default)]
struct Progress {
    items: usize,
    native: usize,
    stored: usize,
}

impl Payload {
    /// Checks the data and, for a write, converts it.
    ///
    /// # Safety
    /// `data` describes memory that stays valid while the payload is used.
    pub unsafe fn new(process: &Process, datarep: &Datarep, direction: Direction, data: Data) -> Result<Self> {
        let datatype = process.datatype(data.datatype)?;
        // SAFETY: the caller's promise.
        let native = unsafe { datatype.buffer(data.address, data.count)? };
        let (each, registered) = match datarep {
            Datarep::External32 if !native.is_empty() => (datatype.map.external_size(), None),
            Datarep::Registered(registered) if !native.is_empty() && callback(registered, direction).is_some() => {
                (datarep.layout(process, &datatype)?.size(), Some(registered.clone()))
            }
            _ => return Ok(Self { stream: native, conversion: None }),
        };
        let len = each.saturating_mul(data.count as usize);
        let stored = system::room(len, "the converted data")?;
        let mut conversion = Conversion { data, datatype, native, direction, registered, stored };
        if direction == Direction::Write {
            conversion.run(process, len)?;
        }
        // SAFETY: the payload keeps the room, which does not move with it.
        let stream = unsafe { Buffer::bytes(conversion.stored.as_mut_ptr(), len) };
        Ok(Self { stream, conversion: Some(conversion) })
    }

    /// Ends an access that has moved `len` bytes of the stream, and gives the bytes of the program's data among them.
    pub fn finish(self, process: &Process, len: usize) -> Result<usize> {
        match self.conversion {
            None => Ok(len),
            Some(conversion) if conversion.direction == Direction::Write => Ok(conversion.native.len()),
            Some(mut conversion) => conversion.run(process, len),
        }
    }
}

impl Conversion {
    /// Converts the whole items in the first `len` stored bytes, and gives their native bytes.
    fn run(&mut self, process: &Process, len: usize) -> Result<usize> {
        let (stored, Data { address, count, .. }) = (self.stored.as_mut_ptr(), self.data);
        match (&self.registered, self.direction) {
            (Some(registered), _) => self.call_program(process, registered, stored, len),
            (None, Direction::Read) => Ok(self.decode(stored, len)),
            (None, Direction::Write) => {
                // SAFETY: the promise made to `Payload::new`, which made room for all the elements.
                unsafe { self.datatype.map.pack_external(address, count as usize, stored) };
                Ok(self.native.len())
            }
        }
    }

    fn decode(&self, stored: *const u8, len: usize) -> usize {
        let map = &self.datatype.map;
        let whole = len / map.external_size();
        // SAFETY: the promise made to `Payload::new`, and `len` bytes have been read.
        unsafe { map.unpack_external(self.data.address, whole, stored) };
        let (mut native, mut used) = (whole * map.size(), whole * map.external_size());
        // The file may end inside an element, whose leading items still count.
        map.for_each_basic(usize::from(used < len), |basic, all| {
            let (items, item) = (all.min((len - used) / basic.external_size()), Datatype::basic(basic));
            let (mut values, mut packed) = (vec![0u8; items * basic.extent()], vec![0u8; items * basic.size()]);
            // SAFETY: both vectors hold the items, which lie within the bytes read and within the program's buffer.
            unsafe {
                item.unpack_external(values.as_mut_ptr(), items, stored.add(used));
                Buffer::new(values.as_mut_ptr(), items, &item).pack(0, packed.as_mut_ptr(), packed.len());
                self.native.unpack(native, packed.as_ptr(), packed.len());
            }
            native += packed.len();
            used = if items == all { used + items * basic.external_size() } else { len };
        });
        native
    }

    fn call_program(&self, process: &Process, registered: &Registered, stored: *mut u8, len: usize) -> Result<usize> {
        let convert = callback(registered, self.direction).as_ref().expect("without one, nothing is converted");
        let (marks, mut code) = (self.cut(process, registered, len)?, SUCCESS);
        process.lend_datatype(&self.datatype, self.data.datatype, |datatype| {
            for (from, to) in marks.iter().zip(&marks[1..]).filter(|(from, to)| from.items < to.items) {
                let (items, bytes) = (to.items - from.items, stored.wrapping_add(from.stored));
                if code == SUCCESS {
                    code = process.unlocked(|| convert(self.data.address, datatype, items, bytes, from.items));
                }
            }
        });
        match code {
            SUCCESS => Ok(marks[marks.len() - 1].native),
            _ => Err(registered.failure("conversion", &format!("returned {code}"))),
        }
    }

    /// Where each call of the conversion function starts, and where the last one ends.
    fn cut(&self, process: &Process, registered: &Registered, mut len: usize) -> Result<Vec<Progress>> {
        let (mut marks, mut at, mut outcome) = (vec![Progress::default()], Progress::default(), Ok(()));
        self.datatype.map.for_each_basic(self.data.count as usize, |basic, all| {
            let Ok(size) = registered.size_of(process, basic).map_err(|error| outcome = Err(error)) else { return };
            let mut left = all.min(len / size);
            len = if left == all { len - left * size } else { 0 };
            while left > 0 {
                let items = left.min(ITEMS_PER_CALL - at.items % ITEMS_PER_CALL);
                at.items += items;
                at.native += items * basic.size();
                at.stored += items * size;
                left -= items;
                marks.extend(at.items.is_multiple_of(ITEMS_PER_CALL).then_some(at));
            }
        });
        marks.push(at);
        outcome.map(|()| marks)
    }
}

fn callback(registered: &Registered, direction: Direction) -> &ConversionCallback {
    if direction == Direction::Read { &registered.read } else { &registered.write }
}
