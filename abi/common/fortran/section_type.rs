//! Datatypes that stand for a program's `count` and `datatype` laid over an array section.

use tutti_core::datatype::{Constructor, Form, Type, Unit, handle_of};
use tutti_core::error::{Class, Error, Result};
use tutti_core::handle::DatatypeHandle;
use tutti_core::process::Process;

use super::descriptor::{Dimension, Section};

pub struct Builder<'a> {
    pub process: &'a Process,
    pub section: &'a Section,
    /// Every type that was made, for the caller to free.
    pub made: &'a mut Vec<DatatypeHandle>,
}

#[derive(Default)]
struct Blocks {
    lengths: Vec<i64>,
    offsets: Vec<i64>,
    types: Vec<DatatypeHandle>,
}

impl Builder<'_> {
    /// A committed type of which one element is all the data.
    pub fn whole(mut self, count: i64, handle: DatatypeHandle) -> Result<DatatypeHandle> {
        let datatype = self.checked(count, handle)?;
        let (bytes, size) = (datatype.bytes(count)?, self.section.element_size);
        let blocks = if self.tiles_an_element(&datatype) && bytes.is_multiple_of(size) {
            let element = self.make(|new| new.contiguous((size / datatype.map.size()) as i64, handle))?;
            self.first_elements(bytes / size, element)?
        } else {
            self.basic_by_basic(count, &datatype)?
        };
        let whole = self.make(|new| new.structure(&blocks.lengths, &blocks.offsets, &blocks.types))?;
        self.process.commit_datatype(whole).map(|()| whole)
    }

    /// A committed type that takes the place of `handle` with the same count. The elements must be evenly spaced.
    pub fn stretched(mut self, count: i64, handle: DatatypeHandle) -> Result<DatatypeHandle> {
        let datatype = self.checked(count, handle)?;
        let dimensions = &self.section.dimensions;
        let is_even = dimensions.windows(2).all(|pair| pair[1].stride == pair[0].stride * pair[0].len as isize);
        if !is_even || datatype.map.extent() != self.section.element_size as isize {
            let cause =
                "A partitioned buffer that is an array section must have one stride, and its elements' datatype.";
            return Err(Error::new(Class::Buffer, cause));
        }
        let stride = dimensions[0].stride as i64;
        let stretched = self.make(|new| new.resized(handle, 0, stride))?;
        self.process.commit_datatype(stretched).map(|()| stretched)
    }

    fn checked(&self, count: i64, handle: DatatypeHandle) -> Result<std::rc::Rc<Type>> {
        let datatype = self.process.datatype(handle)?;
        let count = datatype.check_buffer(self.section.address, count)?;
        let room = self.section.bytes();
        match datatype.map.span(count) {
            Ok((start, len)) if len == 0 || (start >= 0 && start as usize + len <= room) => Ok(datatype),
            _ => {
                let name = datatype.describe();
                Err(Error::new(
                    Class::Count,
                    format!("{count} x {name} reach outside the array section's {room} bytes."),
                ))
            }
        }
    }

    fn tiles_an_element(&self, datatype: &Type) -> bool {
        let map = &datatype.map;
        map.is_dense() && map.true_lower_bound() == 0 && self.section.element_size.is_multiple_of(map.size())
    }

    /// Whole planes, then whole columns, and so on down to single elements.
    fn first_elements(&mut self, count: usize, element: DatatypeHandle) -> Result<Blocks> {
        let mut levels = Vec::new();
        let (mut slab, mut slab_len) = (element, 1);
        for &Dimension { len, stride } in &self.section.dimensions {
            levels.push((slab, slab_len, stride as i64));
            slab = self.make(|new| new.vector(len as i64, 1, stride as i64, Unit::Bytes, slab))?;
            slab_len *= len;
        }
        let (mut blocks, mut done) = (Blocks::default(), 0);
        for (slab, slab_len, stride) in levels.into_iter().rev() {
            let slabs = (count - done) / slab_len;
            if slabs > 0 {
                let part = self.make(|new| new.vector(slabs as i64, 1, stride, Unit::Bytes, slab))?;
                blocks.push(1, self.section.offset_of(done * self.section.element_size), part);
                done += slabs * slab_len;
            }
        }
        Ok(blocks)
    }

    /// For a datatype that has gaps of its own, or does not end where elements do.
    fn basic_by_basic(&self, count: i64, datatype: &Type) -> Result<Blocks> {
        let (section, mut runs, mut basics) = (self.section, Vec::new(), Vec::new());
        // SAFETY: the buffer only lists addresses; nothing reads them.
        let buffer = unsafe { datatype.buffer(section.address, count) }?;
        buffer.for_each_run(|start, len| runs.push((start.addr() - section.address.addr(), len)));
        datatype.map.for_each_basic(count as usize, |basic, count| basics.push((handle_of(basic), count)));
        let (mut blocks, mut runs) = (Blocks::default(), runs.into_iter());
        let (mut position, mut left) = (0, 0);
        for (basic, count) in basics {
            let size = self.process.datatype(basic)?.map.size();
            for _ in 0..count {
                if left == 0 {
                    (position, left) = runs.next().unwrap_or_default();
                }
                let offset = section.offset_of(position);
                if left < size || section.offset_of(position + size - 1) != offset + size as isize - 1 {
                    let cause =
                        format!("A value of {} would lie across a gap in the array section.", datatype.describe());
                    return Err(Error::new(Class::Type, cause));
                }
                blocks.push(1, offset, basic);
                (position, left) = (position + size, left - size);
            }
        }
        Ok(blocks)
    }

    fn make(&mut self, construct: impl FnOnce(Constructor) -> Result<DatatypeHandle>) -> Result<DatatypeHandle> {
        construct(Constructor { process: self.process, form: Form::Large }).inspect(|&handle| self.made.push(handle))
    }
}

impl Blocks {
    fn push(&mut self, len: i64, offset: isize, datatype: DatatypeHandle) {
        self.lengths.push(len);
        self.offsets.push(offset as i64);
        self.types.push(datatype);
    }
}
