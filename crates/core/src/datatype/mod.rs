//! Datatypes: the object behind the handle, its name and its end.

mod array;
mod buffer;
mod construct;
mod definition;
mod markers;
pub mod pack;
mod select;
mod stored;

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tutti_datatype::{Basic, Datatype};

pub use self::array::{Darray, Subarray};
pub use self::buffer::Data;
pub use self::construct::{Constructor, Lengths, Unit};
use self::definition::Definition;
pub use self::definition::{Combiner, Contents, Envelope, Form};
use crate::attribute::Attributes;
use crate::error::{Class, Error, Result};
use crate::handle::{DatatypeHandle, Table, kind};
use crate::process::Process;

#[derive(Default)]
pub struct State {
    pub(crate) table: Table<kind::Datatype, Rc<Type>>,
    /// What the `MPI_Type_create_f90_*` calls have returned: the same arguments must give the same handle.
    fortran_kinds: RefCell<Vec<Rc<Definition>>>,
}

/// What a datatype handle names.
pub struct Type {
    pub map: Datatype,
    pub attributes: Attributes,
    committed: Cell<bool>,
    name: RefCell<Cow<'static, [u8]>>,
    definition: Rc<Definition>,
}

/// The handle of a predefined type.
#[inline]
pub const fn handle_of(basic: Basic) -> DatatypeHandle {
    DatatypeHandle::from_raw(DatatypeHandle::NULL.raw() + basic as u32)
}

/// The predefined type that `handle` names, if any.
#[inline]
pub fn basic_of(handle: DatatypeHandle) -> Option<Basic> {
    Basic::from_code(handle.raw().wrapping_sub(DatatypeHandle::NULL.raw()).try_into().ok()?)
}

pub(crate) fn open(process: &Process) {
    for &basic in Basic::ALL {
        let predefined = Type::new(Rc::new(Definition::named(basic)), true);
        predefined.name.replace(Cow::Borrowed(basic.name().as_bytes()));
        process.types.table.predefine(handle_of(basic), predefined);
    }
    markers::predefine(process);
}

/// Deletes the attributes of every type, and frees the types that the program left behind.
pub(crate) fn close(process: &Process) -> Result<()> {
    let table = &process.types.table;
    let mut outcome = Ok(());
    for handle in table.handles().into_iter().chain(Basic::ALL.iter().copied().map(handle_of)) {
        // An earlier callback may have freed it.
        if let Ok(datatype) = table.get(handle) {
            outcome = outcome.and(datatype.attributes.discard(process, handle));
        }
    }
    process.types.fortran_kinds.take();
    table.drain();
    outcome
}

impl Type {
    fn new(definition: Rc<Definition>, committed: bool) -> Rc<Type> {
        let (map, committed) = (definition.map.clone(), Cell::new(committed));
        Rc::new(Type { map, attributes: Attributes::default(), committed, name: RefCell::default(), definition })
    }

    #[inline]
    pub fn is_committed(&self) -> bool {
        self.committed.get()
    }

    /// Whether MPI owns it: it is named, or came from one of the `MPI_Type_create_f90_*` calls.
    #[inline]
    pub fn is_predefined(&self) -> bool {
        self.definition.permanent.is_some()
    }

    /// What messages call it.
    pub fn describe(&self) -> String {
        match &**self.name.borrow() {
            [] => format!("a datatype from {}", self.definition.combiner.constructor()),
            name if self.is_predefined() => String::from_utf8_lossy(name).into_owned(),
            name => format!("the datatype {:?}", String::from_utf8_lossy(name)),
        }
    }
}

impl Process {
    #[inline(always)]
    pub fn datatype(&self, handle: DatatypeHandle) -> Result<Rc<Type>> {
        self.types.table.get(handle)
    }

    /// Reads a type without touching its count. `read` must not wait or call the user.
    #[inline(always)]
    pub fn with_datatype<R>(&self, handle: DatatypeHandle, read: impl FnOnce(&Type) -> Result<R>) -> Result<R> {
        self.types.table.with(handle, |datatype| read(datatype))?
    }

    pub fn commit_datatype(&self, handle: DatatypeHandle) -> Result<()> {
        self.types.table.with(handle, |datatype| datatype.committed.set(true))
    }

    pub fn dup_datatype(&self, handle: DatatypeHandle) -> Result<DatatypeHandle> {
        let old = self.datatype(handle)?;
        let new = Type::new(Rc::new(Definition::duplicate(&old.definition)), old.is_committed());
        let new_handle = self.types.table.insert(new.clone())?;
        if let Err(error) = old.attributes.copy_to(self, handle, &new.attributes) {
            // The failed copy is the error to report, whatever the clean-up adds.
            let _ = new.attributes.discard(self, new_handle);
            let _ = self.types.table.remove(new_handle);
            return Err(error);
        }
        Ok(new_handle)
    }

    /// Operations in flight and types built from this one keep what they need of it.
    pub fn free_datatype(&self, handle: DatatypeHandle) -> Result<()> {
        let datatype = self.datatype(handle)?;
        if datatype.is_predefined() {
            return Err(Error::new(
                Class::Type,
                format!("A predefined type, here {}, cannot be freed.", datatype.describe()),
            ));
        }
        datatype.attributes.clear(self, handle)?;
        self.types.table.remove(handle).map(drop)
    }

    pub fn datatype_name(&self, handle: DatatypeHandle) -> Result<Vec<u8>> {
        if handle.is_null() {
            return Ok(b"MPI_DATATYPE_NULL".to_vec());
        }
        self.types.table.with(handle, |datatype| datatype.name.borrow().to_vec())
    }

    pub fn set_datatype_name(&self, handle: DatatypeHandle, name: &[u8]) -> Result<()> {
        self.types.table.with(handle, |datatype| *datatype.name.borrow_mut() = Cow::Owned(crate::name::kept(name)))
    }

    /// Gives `use_handle` a handle to `datatype`: the program's own, or a temporary one if it has freed that.
    pub(crate) fn lend_datatype(
        &self,
        datatype: &Rc<Type>,
        handle: DatatypeHandle,
        use_handle: impl FnOnce(DatatypeHandle),
    ) {
        let table = &self.types.table;
        let is_live = table.contains(handle) && table.with(handle, |live| Rc::ptr_eq(live, datatype)).unwrap_or(false);
        let temporary = if is_live { None } else { table.insert(datatype.clone()).ok() };
        use_handle(temporary.unwrap_or(handle));
        drop(temporary.map(|temporary| table.remove(temporary)));
    }
}
