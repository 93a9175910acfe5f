//! Which bytes of a file a rank sees. The filetype is never flattened: its layout is walked, with offsets as addresses.

use std::ops::Range;
use std::ptr;
use std::rc::Rc;

use tutti_datatype::{Basic, Buffer, Datatype};
use tutti_sys::file::Extent;

use super::ViewArguments;
use super::datarep::Datarep;
use crate::datatype::{Type, handle_of};
use crate::error::{Class, Error, Result};
use crate::process::Process;

pub(super) struct View {
    pub displacement: usize,
    pub etype: Rc<Type>,
    pub filetype: Rc<Type>,
    pub datarep: Datarep,
    /// The bytes of one etype in the file; at least 1.
    unit: usize,
    /// The filetype as it lies in the file.
    tile: Datatype,
    survey: Survey,
}

/// The bytes of the file that one access covers, in the order of its data.
#[derive(Default)]
pub(super) struct Region {
    tiles: Buffer,
    /// Where the access starts among the tiles' packed bytes.
    start: usize,
    pub len: usize,
    /// Whether each byte lies after the one before.
    pub ascends: bool,
    /// About how many runs of consecutive bytes there are.
    pub runs: usize,
}

#[derive(Clone, Copy, Default)]
struct Survey {
    runs: usize,
    overlaps: bool,
}

impl View {
    pub fn of_bytes(process: &Process) -> Result<Self> {
        let byte = handle_of(Basic::Byte);
        Self::new(
            process,
            &ViewArguments { displacement: 0, etype: byte, filetype: byte, datarep: b"native".into() },
            true,
        )
    }

    /// Leaves the displacement at 0.
    pub fn new(process: &Process, wanted: &ViewArguments, is_writable: bool) -> Result<Self> {
        let (etype, filetype) = (process.datatype(wanted.etype)?, process.datatype(wanted.filetype)?);
        etype.check_committed()?;
        filetype.check_committed()?;
        let datarep = process.datarep(&wanted.datarep)?;
        let (element, tile) = (datarep.layout(process, &etype)?, datarep.layout(process, &filetype)?);
        Survey::of("etype", &element, is_writable)?;
        let survey = Survey::of("filetype", &tile, is_writable)?;
        if !tile.size().is_multiple_of(element.size()) {
            let (whole, part) = (tile.size(), element.size());
            let cause = format!("The filetype holds {whole} bytes, which is no whole number of etypes of {part}.");
            return Err(Error::new(Class::Type, cause));
        }
        Ok(Self { displacement: 0, etype, filetype, datarep, unit: element.size().max(1), tile, survey })
    }

    /// How far an access of `len` bytes in the file moves a pointer.
    pub fn etypes_in(&self, len: usize) -> Result<usize> {
        if len.is_multiple_of(self.unit) {
            return Ok(len / self.unit);
        }
        let (etype, unit) = (self.etype.describe(), self.unit);
        let cause =
            format!("The data takes {len} bytes, which is no whole number of the view's etype ({etype}, of {unit}).");
        Err(Error::new(Class::Type, cause))
    }

    /// The `len` bytes from the etype at `position` on. An empty filetype has none.
    pub fn region(&self, position: usize, len: usize) -> Result<Region> {
        if len == 0 || self.tile.size() == 0 {
            return Ok(Region { ascends: true, ..Region::default() });
        }
        self.reachable_region(position, len).ok_or_else(|| {
            let cause = format!("{len} bytes at offset {position} of the view lie beyond the largest possible file.");
            Error::new(Class::Arg, cause)
        })
    }

    pub fn byte_offset(&self, position: usize) -> Result<usize> {
        let region = self.region(position, 1)?;
        Ok(if region.len == 0 { self.displacement } else { region.offset_of(0) })
    }

    /// The first etype that starts at or after the end of a file of `size` bytes.
    pub fn position_of_end(&self, size: usize) -> Result<usize> {
        let reach = size.saturating_sub(self.displacement + self.tile.true_lower_bound() as usize);
        let tiles = if self.tile.extent() > 0 { reach.div_ceil(self.tile.extent() as usize) } else { 1 };
        Ok(self.region(0, tiles.saturating_mul(self.tile.size()))?.bytes_before(size).div_ceil(self.unit))
    }

    fn reachable_region(&self, position: usize, len: usize) -> Option<Region> {
        let (size, start) = (self.tile.size(), position.checked_mul(self.unit)?);
        let count = start.checked_add(len)?.div_ceil(size);
        let (low, reach) = self.tile.span(count).ok()?;
        isize::try_from(count.checked_mul(size)?).ok()?;
        isize::try_from(self.displacement.checked_add(low as usize + reach)?).ok()?;
        // SAFETY: the size was checked, and this buffer is only asked for addresses.
        let tiles = unsafe { Buffer::new(ptr::without_provenance_mut(self.displacement), count, &self.tile) };
        let tiles_ascend = start / size + 1 == count || self.tile.true_extent() <= self.tile.extent();
        let runs = match tiles.contiguous() {
            Some(_) => 1,
            None => (len as u128 * self.survey.runs as u128).div_ceil(size as u128) as usize,
        };
        Some(Region { tiles, start, len, ascends: tiles_ascend && !self.survey.overlaps, runs })
    }
}

impl Region {
    pub fn offset_of(&self, byte: usize) -> usize {
        let mut offset = 0;
        self.tiles.for_each_run_in(self.start + byte, 1, |address, _| offset = address.addr());
        offset
    }

    /// From its first byte to just past its last.
    pub fn bounds(&self) -> Range<usize> {
        if self.len == 0 { 0..0 } else { self.offset_of(0)..self.offset_of(self.len - 1) + 1 }
    }

    /// How many of its bytes lie before `offset`, if it ascends.
    pub fn bytes_before(&self, offset: usize) -> usize {
        let (mut low, mut high) = (0, self.len);
        while low < high {
            let middle = low.midpoint(high);
            if self.offset_of(middle) < offset { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// Replaces `extents` by those of some of its bytes.
    pub fn list(&self, bytes: Range<usize>, extents: &mut Vec<Extent>) {
        extents.clear();
        self.tiles.for_each_run_in(self.start + bytes.start, bytes.len(), |address, len| match extents.last_mut() {
            Some(last) if last.end() == address.addr() => last.len += len,
            _ => extents.push(Extent { offset: address.addr(), len }),
        });
    }
}

impl Survey {
    /// Refuses what the standard forbids in a view, with the class that programs know from other MPIs.
    fn of(name: &str, datatype: &Datatype, is_writable: bool) -> Result<Self> {
        let refuse = |fault: String| Err(Error::new(Class::Io, format!("The {name} {fault}.")));
        if datatype.true_lower_bound() < 0 {
            return refuse(format!("has a negative displacement, {}", datatype.true_lower_bound()));
        }
        if datatype.extent() < 0 {
            return refuse(format!("has a negative extent, {}", datatype.extent()));
        }
        let (mut survey, mut last, mut descent) = (Self::default(), 0..0, None);
        // SAFETY: this buffer is only asked for addresses.
        unsafe { Buffer::new(ptr::null_mut(), 1, datatype) }.for_each_run(|address, len| {
            let start = address.addr();
            descent = descent.or((start < last.start).then_some((last.start, start)));
            survey.overlaps |= start < last.end;
            survey.runs += usize::from(start != last.end || survey.runs == 0);
            last = start..start + len;
        });
        match descent {
            Some((from, to)) => refuse(format!("goes back from byte {from} to {to}; displacements must not decrease")),
            None if survey.overlaps && is_writable => refuse("overlaps itself, which needs MPI_MODE_RDONLY".into()),
            None => Ok(survey),
        }
    }
}
