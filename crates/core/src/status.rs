//! What a completed operation tells the program.

use tutti_engine::{ANY_SOURCE, ANY_TAG, Outcome};

use crate::datatype::Type;
use crate::error::{Class, Error, Result, SUCCESS};
use crate::p2p::PROC_NULL;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub source: i32,
    pub tag: i32,
    pub error: i32,
    /// In packed bytes.
    pub len: usize,
    pub cancelled: bool,
}

/// Where a call leaves a status. Most calls must not touch the error field, so that is written apart.
pub trait StatusOut: Copy {
    /// Writes every field but the error.
    fn set(self, status: &Status);

    fn set_error(self, code: i32);

    /// For a null or inactive request.
    #[inline(always)]
    fn set_empty(self) {
        self.set(&Status::EMPTY);
        self.set_error(SUCCESS);
    }
}

impl Status {
    pub const EMPTY: Self = Self { source: ANY_SOURCE, tag: ANY_TAG, error: SUCCESS, len: 0, cancelled: false };
    /// Of a receive from `MPI_PROC_NULL`.
    pub const FROM_NOBODY: Self = Self { source: PROC_NULL, ..Self::EMPTY };

    #[inline(always)]
    pub fn of(outcome: &Outcome) -> Self {
        let Outcome { source, tag, len, cancelled, .. } = *outcome;
        Self { source, tag, error: SUCCESS, len, cancelled }
    }

    /// `None` unless the data is a whole number of `datatype`.
    #[inline]
    pub fn count(&self, datatype: &Type) -> Option<usize> {
        match datatype.map.size() {
            0 => (self.len == 0).then_some(0),
            size => self.len.is_multiple_of(size).then(|| self.len / size),
        }
    }

    /// `None` if the data ends inside a basic element.
    pub fn elements(&self, datatype: &Type) -> Option<usize> {
        if self.len == 0 { Some(0) } else { datatype.map.elements_in(self.len) }
    }

    pub fn set_elements(&mut self, datatype: &Type, count: i64) -> Result<()> {
        let refused = |why: &str| Error::new(Class::Count, format!("The count is {count}; {why}."));
        let elements = usize::try_from(count).map_err(|_| refused("it must not be negative"))?;
        let len = if elements == 0 { Some(0) } else { datatype.map.bytes_of(elements) };
        self.len =
            len.ok_or_else(|| refused(&format!("no message of {} has so many elements", datatype.describe())))?;
        Ok(())
    }
}
