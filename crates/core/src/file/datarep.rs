//! Data representations: the standard's three, and those that a program registers.

use std::cell::RefCell;
use std::rc::Rc;

use tutti_datatype::{Basic, Datatype};

use crate::datatype::{Type, handle_of};
use crate::error::{Class, Error, Result, SUCCESS};
use crate::handle::DatatypeHandle;
use crate::process::Process;

/// `MPI_MAX_DATAREP_STRING`, less the terminator.
const MAX_NAME: usize = 127;

/// Takes the program's buffer and datatype, a count of items, the file's bytes, and the index of the first item. `None`
/// is `MPI_CONVERSION_FN_NULL`. Like every callback it must run without the lock.
pub type ConversionCallback = Option<Box<dyn Fn(*mut u8, DatatypeHandle, usize, *mut u8, usize) -> i32>>;
/// Gives an error code and the bytes that a predefined type takes in the file.
pub type ExtentCallback = Box<dyn Fn(DatatypeHandle) -> (i32, isize)>;

#[derive(Clone)]
pub(super) enum Datarep {
    Native,
    /// Ours to define, and the same as `Native`.
    Internal,
    External32,
    Registered(Rc<Registered>),
}

pub(super) struct Registered {
    name: Vec<u8>,
    pub read: ConversionCallback,
    pub write: ConversionCallback,
    extent: ExtentCallback,
    /// What `extent` has answered.
    sizes: RefCell<Vec<(Basic, usize)>>,
}

impl Process {
    pub fn register_datarep(
        &self,
        name: &[u8],
        [read, write]: [ConversionCallback; 2],
        extent: ExtentCallback,
    ) -> Result<()> {
        let refuse = |class, cause: String| Err(Error::new(class, cause).raised_on(self.files.null()));
        if !(1..=MAX_NAME).contains(&name.len()) {
            return refuse(Class::Arg, format!("The name has {} characters; it may have 1 to {MAX_NAME}.", name.len()));
        }
        if self.datareps().iter().any(|known| known.name() == name) {
            let name = String::from_utf8_lossy(name);
            return refuse(Class::DupDatarep, format!("The data representation {name:?} is already defined."));
        }
        let registered = Registered { name: name.into(), read, write, extent, sizes: RefCell::default() };
        self.files.datareps.borrow_mut().push(Rc::new(registered));
        Ok(())
    }

    /// Letter case counts only between names that differ in nothing else.
    pub(super) fn datarep(&self, name: &[u8]) -> Result<Datarep> {
        let all = self.datareps();
        let exact = all.iter().find(|known| known.name() == name);
        exact.or_else(|| all.iter().find(|known| known.name().eq_ignore_ascii_case(name))).cloned().ok_or_else(|| {
            let known: Vec<_> = all.iter().map(|known| String::from_utf8_lossy(known.name())).collect();
            let (name, known) = (String::from_utf8_lossy(name), known.join(", "));
            Error::new(
                Class::UnsupportedDatarep,
                format!("There is no data representation {name:?}. There are {known}."),
            )
        })
    }

    fn datareps(&self) -> Vec<Datarep> {
        let registered = self.files.datareps.borrow();
        let standard = [Datarep::Native, Datarep::Internal, Datarep::External32];
        standard.into_iter().chain(registered.iter().cloned().map(Datarep::Registered)).collect()
    }
}

impl Datarep {
    pub fn name(&self) -> &[u8] {
        match self {
            Self::Native => b"native",
            Self::Internal => b"internal",
            Self::External32 => b"external32",
            Self::Registered(registered) => &registered.name,
        }
    }

    /// Where the bytes of `datatype` lie in a file.
    pub fn layout(&self, process: &Process, datatype: &Type) -> Result<Datatype> {
        match self {
            Self::Native | Self::Internal => Ok(datatype.map.clone()),
            Self::External32 => datatype.as_stored(|basic| Ok(basic.external_size())),
            Self::Registered(registered) => datatype.as_stored(|basic| registered.size_of(process, basic)),
        }
    }
}

impl Registered {
    pub fn size_of(&self, process: &Process, basic: Basic) -> Result<usize> {
        if let Some(&(_, size)) = self.sizes.borrow().iter().find(|(known, _)| *known == basic) {
            return Ok(size);
        }
        match process.unlocked(|| (self.extent)(handle_of(basic))) {
            (SUCCESS, size @ 1..) => {
                self.sizes.borrow_mut().push((basic, size as usize));
                Ok(size as usize)
            }
            (SUCCESS, size) => Err(self.failure("extent", &format!("gave {size} bytes for {}", basic.name()))),
            (code, _) => Err(self.failure("extent", &format!("returned {code} for {}", basic.name()))),
        }
    }

    pub fn failure(&self, function: &str, what: &str) -> Error {
        let name = String::from_utf8_lossy(&self.name);
        Error::new(Class::Conversion, format!("The {function} function of the data representation {name:?} {what}."))
    }
}
