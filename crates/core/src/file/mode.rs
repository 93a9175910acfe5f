//! Access modes, with the standard ABI's values, and what each permits.

use tutti_sys::file::{Creation, Rights};

use super::Direction;
use crate::error::{Class, Error, Result};

const APPEND: i32 = 1;
const CREATE: i32 = 2;
const DELETE_ON_CLOSE: i32 = 4;
const EXCLUSIVE: i32 = 8;
const READ_ONLY: i32 = 16;
const READ_WRITE: i32 = 32;
const SEQUENTIAL: i32 = 64;
const WRITE_ONLY: i32 = 256;
const KNOWN: i32 = 511;

#[derive(Clone, Copy)]
pub(super) struct Mode(i32);

impl Mode {
    pub fn new(bits: i32) -> Result<Self> {
        let mode = Self(bits);
        let fault = if bits & !KNOWN != 0 {
            "has bits that are no MPI_MODE_ constant for files"
        } else if (bits & (READ_ONLY | READ_WRITE | WRITE_ONLY)).count_ones() != 1 {
            "must have exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY"
        } else if mode.has(READ_ONLY) && mode.has(CREATE | EXCLUSIVE) {
            "combines MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL"
        } else if mode.has(READ_WRITE) && mode.has(SEQUENTIAL) {
            "combines MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL"
        } else {
            return Ok(mode);
        };
        Err(Error::new(Class::Amode, format!("The access mode, {bits}, {fault}.")))
    }

    pub fn bits(self) -> i32 {
        self.0
    }

    pub fn appends(self) -> bool {
        self.has(APPEND)
    }

    pub fn deletes_on_close(self) -> bool {
        self.has(DELETE_ON_CLOSE)
    }

    pub fn is_sequential(self) -> bool {
        self.has(SEQUENTIAL)
    }

    pub fn is_writable(self) -> bool {
        !self.has(READ_ONLY)
    }

    pub fn rights(self) -> Rights {
        match self.0 & (READ_ONLY | WRITE_ONLY) {
            READ_ONLY => Rights::Read,
            WRITE_ONLY => Rights::Write,
            _ => Rights::Both,
        }
    }

    pub fn creation(self, permissions: u32) -> Creation {
        match (self.has(CREATE), self.has(EXCLUSIVE)) {
            (false, _) => Creation::Never,
            (true, false) => Creation::IfMissing { permissions },
            (true, true) => Creation::Exclusive { permissions },
        }
    }

    pub fn permit(self, direction: Direction) -> Result<()> {
        match (direction, self.rights()) {
            (Direction::Read, Rights::Write) => {
                Err(Error::new(Class::Access, "The file was opened with MPI_MODE_WRONLY, so it cannot be read."))
            }
            (Direction::Write, Rights::Read) => {
                Err(Error::new(Class::ReadOnly, "The file was opened with MPI_MODE_RDONLY, so it cannot be changed."))
            }
            _ => Ok(()),
        }
    }

    pub fn permit_random_access(self) -> Result<()> {
        const CAUSE: &str = "The file was opened with MPI_MODE_SEQUENTIAL, so only shared and ordered access works.";
        if self.is_sequential() { Err(Error::new(Class::UnsupportedOperation, CAUSE)) } else { Ok(()) }
    }

    fn has(self, any: i32) -> bool {
        self.0 & any != 0
    }
}
