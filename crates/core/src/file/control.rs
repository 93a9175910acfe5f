//! The calls that change or ask about an open file, and move no data.

use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use tutti_sys::file::Disk;

use super::view::View;
use super::{Direction, File};
use crate::environment::memory_kinds::{ASSERTED_KEY, are_supported};
use crate::error::{Class, Error, Result};
use crate::handle::{DatatypeHandle, InfoHandle};
use crate::info::{Info, MAX_VALUE};
use crate::process::Process;

// The standard ABI's values.
const SEEK_CURRENT: i32 = 401;
const SEEK_END: i32 = 402;
const SEEK_SET: i32 = 403;
const DISPLACEMENT_CURRENT: i64 = -1;

/// A view, as the program describes it.
pub struct ViewArguments {
    pub displacement: i64,
    pub etype: DatatypeHandle,
    pub filetype: DatatypeHandle,
    pub datarep: Vec<u8>,
}

impl File {
    /// Collective.
    pub fn set_view(&self, process: &Process, wanted: &ViewArguments, hints: InfoHandle) -> Result<()> {
        let party = self.party(process);
        let checked = self.check_displacement(wanted.displacement).and(process.hints(hints));
        let (given, mut view) =
            party.agree(checked.and_then(|given| Ok((given, View::new(process, wanted, self.mode.is_writable())?))))?;
        let before = party.on_first(|| self.shared.replace(process, 0))?;
        view.displacement = match wanted.displacement {
            DISPLACEMENT_CURRENT => self.view().byte_offset(before)?,
            displacement => displacement as usize,
        };
        self.view.replace(Rc::new(view));
        self.position.set(0);
        self.set_hints(&given);
        Ok(())
    }

    /// The program must free the datatypes that are not predefined.
    pub fn view_arguments(&self, process: &Process) -> Result<ViewArguments> {
        let view = self.view();
        Ok(ViewArguments {
            displacement: view.displacement as i64,
            etype: view.etype.new_handle(process)?,
            filetype: view.filetype.new_handle(process)?,
            datarep: view.datarep.name().to_vec(),
        })
    }

    pub fn type_extent(&self, process: &Process, datatype: DatatypeHandle) -> Result<i64> {
        Ok(self.view().datarep.layout(process, &*process.datatype(datatype)?)?.extent() as i64)
    }

    pub fn byte_offset(&self, offset: i64) -> Result<i64> {
        Ok(self.view().byte_offset(non_negative("offset", offset)?)? as i64)
    }

    pub fn position(&self) -> Result<i64> {
        self.mode.permit_random_access()?;
        Ok(self.position.get() as i64)
    }

    pub fn shared_position(&self, process: &Process) -> Result<i64> {
        Ok(self.shared.advance(process, 0)? as i64)
    }

    pub fn seek(&self, process: &Process, offset: i64, whence: i32) -> Result<()> {
        self.mode.permit_random_access()?;
        self.position.set(self.destination(process, offset, whence, || Ok(self.position.get()))?);
        Ok(())
    }

    /// Collective.
    pub fn seek_shared(&self, process: &Process, offset: i64, whence: i32) -> Result<()> {
        let party = self.party(process);
        party.agree_on("whence", whence.into(), self.mode.permit_random_access())?;
        party.agree_on("offset", offset, Ok(()))?;
        let destination = || self.destination(process, offset, whence, || self.shared.advance(process, 0));
        party.on_first(|| self.shared.replace(process, destination()?)).map(drop)
    }

    pub fn size(&self, process: &Process) -> Result<i64> {
        Ok(self.on_disk(process, "get the size of", Disk::size)? as i64)
    }

    /// Collective.
    pub fn set_size(&self, process: &Process, size: i64) -> Result<()> {
        self.change_size(process, size, "resize", Disk::resize)
    }

    /// Collective.
    pub fn preallocate(&self, process: &Process, size: i64) -> Result<()> {
        self.change_size(process, size, "reserve space for", Disk::allocate)
    }

    /// Collective.
    pub fn sync(&self, process: &Process) -> Result<()> {
        let party = self.party(process);
        party.agree(if self.mode.is_writable() { self.on_disk(process, "store", Disk::sync) } else { Ok(()) })?;
        self.refresh(process)
    }

    /// Collective.
    pub fn set_atomicity(&self, process: &Process, is_atomic: bool) -> Result<()> {
        self.party(process).agree_on("flag", is_atomic.into(), Ok(()))?;
        self.is_atomic.set(is_atomic);
        Ok(())
    }

    pub fn hints(&self) -> Info {
        let (mut info, name) = (self.hints.get().to_info(), self.name.as_os_str().as_bytes());
        info.merge(&self.memory_kinds.borrow());
        if name.len() < MAX_VALUE {
            info.set("filename", name);
        }
        info
    }

    /// Needs no communication, because each collective access goes by the hints of rank 0.
    pub fn set_hints(&self, given: &Info) {
        self.hints.set(self.hints.get().with(given));
        if let Some(kinds) = given.get(ASSERTED_KEY).filter(|kinds| are_supported(kinds)) {
            self.memory_kinds.borrow_mut().set(ASSERTED_KEY, kinds);
        }
    }

    fn change_size(
        &self,
        process: &Process,
        size: i64,
        action: &str,
        change: fn(&Disk, u64) -> std::io::Result<()>,
    ) -> Result<()> {
        let party = self.party(process);
        let permitted = self.mode.permit(Direction::Write).and(self.mode.permit_random_access());
        let size = party.agree_on("size", size, permitted.and(non_negative("size", size)))?;
        party.on_first(|| self.on_disk(process, action, |disk| change(disk, size as u64)).map(|()| 0))?;
        self.refresh(process)
    }

    fn destination(
        &self,
        process: &Process,
        offset: i64,
        whence: i32,
        current: impl FnOnce() -> Result<usize>,
    ) -> Result<usize> {
        let origin = match whence {
            SEEK_SET => 0,
            SEEK_CURRENT => current()?,
            SEEK_END => self.view().position_of_end(self.size(process)? as usize)?,
            _ => {
                let cause = format!("whence is {whence}; it must be MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END.");
                return Err(Error::new(Class::Arg, cause));
            }
        };
        let position = (origin as i64).checked_add(offset).and_then(|position| position.try_into().ok());
        position.ok_or_else(|| {
            Error::new(Class::Arg, format!("An offset of {offset} from position {origin} lies outside the view."))
        })
    }

    fn check_displacement(&self, displacement: i64) -> Result<()> {
        match displacement {
            DISPLACEMENT_CURRENT if self.mode.is_sequential() => Ok(()),
            DISPLACEMENT_CURRENT => {
                Err(Error::new(Class::Arg, "MPI_DISPLACEMENT_CURRENT needs a file opened with MPI_MODE_SEQUENTIAL."))
            }
            _ => non_negative("displacement", displacement).map(drop),
        }
    }
}

pub(super) fn non_negative(name: &str, value: i64) -> Result<usize> {
    usize::try_from(value)
        .map_err(|_| Error::new(Class::Arg, format!("The {name} is {value}; it must not be negative.")))
}
