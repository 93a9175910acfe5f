//! Values that a program caches on communicators, datatypes and windows.
//!
//! Callbacks run with no lock or borrow held. They may change the very list that is being walked, so every step looks
//! its entry up again.

mod keyval;
mod predefined;

use std::cell::RefCell;
use std::ffi::c_void;
use std::rc::Rc;

use self::keyval::Keyval;
pub use self::keyval::{CopyCallback, Copying, DeleteCallback, Keyvals, key};
pub(crate) use self::predefined::CommAttributes;
use crate::error::{Error, Result, SUCCESS};
use crate::handle::{Handle, Kind, kind};
use crate::process::Process;

/// C stores pointers. Fortran and MPI itself store integers, which C reads through a pointer to them.
#[derive(Clone, Debug)]
pub enum Value {
    Pointer(*mut c_void),
    Int(Rc<i32>),
    Aint(Rc<isize>),
}

impl Value {
    pub fn int(value: i32) -> Self {
        Self::Int(Rc::new(value))
    }

    pub fn aint(value: isize) -> Self {
        Self::Aint(Rc::new(value))
    }

    /// What C sees. It stays valid for as long as the attribute is set.
    pub fn as_pointer(&self) -> *mut c_void {
        match self {
            Self::Pointer(pointer) => *pointer,
            Self::Int(value) => Rc::as_ptr(value).cast_mut().cast(),
            Self::Aint(value) => Rc::as_ptr(value).cast_mut().cast(),
        }
    }
}

/// A kind of object that has attributes.
pub trait Cache: Kind {
    /// Keeps the object alive while `work` runs callbacks.
    fn with_attributes<R>(
        process: &Process,
        object: Handle<Self>,
        work: impl FnOnce(&Attributes) -> Result<R>,
    ) -> Result<R>;
}

macro_rules! caches {
    ($($kind:ident: $find:ident),*) => {$(
        impl Cache for kind::$kind {
            fn with_attributes<R>(
                process: &Process,
                object: Handle<Self>,
                work: impl FnOnce(&Attributes) -> Result<R>,
            ) -> Result<R> {
                work(&process.$find(object)?.attributes)
            }
        }
    )*};
}

caches!(Comm: comm, Datatype: datatype, Window: window);

/// One object's attributes, oldest first. The methods take the object's handle to pass it to callbacks.
#[derive(Default)]
pub struct Attributes {
    entries: RefCell<Vec<Entry>>,
    predefined: RefCell<Vec<(i32, Value)>>,
}

#[derive(Clone)]
struct Entry {
    keyval: Rc<Keyval>,
    value: Value,
    /// Its delete callback is running, and must not be started again from inside.
    dying: bool,
}

impl Attributes {
    /// Sets one of a window's attributes in [`key`], which programs can only read and which are never copied.
    pub fn predefine(&self, key: i32, value: Value) {
        self.predefined.borrow_mut().push((key, value));
    }

    pub fn is_empty(&self) -> bool {
        self.entries.borrow().is_empty()
    }

    pub fn get<K: Kind>(&self, process: &Process, key: i32) -> Result<Option<Value>> {
        if K::INFO == kind::Comm::INFO && key::is_predefined_for(&K::INFO, key) {
            return process.comm_attribute(key).map(Some);
        }
        if K::INFO == kind::Comm::INFO && key == key::NEVER_SET {
            return Ok(None);
        }
        if key::is_predefined_for(&K::INFO, key) {
            return Ok(self.predefined.borrow().iter().find(|entry| entry.0 == key).map(|entry| entry.1.clone()));
        }
        process.keyvals.find(&K::INFO, key)?;
        Ok(self.entry(key).map(|entry| entry.value))
    }

    pub fn set<K: Kind>(&self, process: &Process, object: Handle<K>, key: i32, value: Value) -> Result<()> {
        let keyval = process.keyvals.find(&K::INFO, key)?;
        self.delete_entry(process, object.raw(), key)?;
        self.remove(key);
        self.entries.borrow_mut().push(Entry { keyval, value, dying: false });
        Ok(())
    }

    pub fn delete<K: Kind>(&self, process: &Process, object: Handle<K>, key: i32) -> Result<()> {
        process.keyvals.find(&K::INFO, key)?;
        self.delete_entry(process, object.raw(), key)
    }

    /// Runs the copy callbacks for a duplicate. After a failure the caller discards `to`, with what it holds so far.
    pub fn copy_to<K: Kind>(&self, process: &Process, object: Handle<K>, to: &Attributes) -> Result<()> {
        let keys: Vec<i32> = self.entries.borrow().iter().map(|entry| entry.keyval.key).collect();
        for Entry { keyval, value, .. } in keys.into_iter().filter_map(|key| self.entry(key)) {
            let copy = match &keyval.copying {
                Copying::Never => None,
                Copying::Same => Some(value),
                Copying::User(copy) => process
                    .unlocked(|| copy(object.raw(), keyval.key, &value))
                    .map_err(|code| callback_failed("copy", keyval.key, code))?,
            };
            to.entries.borrow_mut().extend(copy.map(|value| Entry { keyval, value, dying: false }));
        }
        Ok(())
    }

    /// Deletes all, newest first, before the object is freed. A callback that fails keeps its attribute and the older ones.
    pub fn clear<K: Kind>(&self, process: &Process, object: Handle<K>) -> Result<()> {
        while let Some(key) = self.newest() {
            self.delete_entry(process, object.raw(), key)?;
        }
        Ok(())
    }

    /// Like [`Attributes::clear`] for an object that goes whatever its callbacks say. Returns the first failure.
    pub fn discard<K: Kind>(&self, process: &Process, object: Handle<K>) -> Result<()> {
        let mut result = Ok(());
        while let Some(key) = self.newest() {
            if let Err(error) = self.delete_entry(process, object.raw(), key) {
                self.remove(key);
                result = result.and(Err(error));
            }
        }
        result
    }

    fn delete_entry(&self, process: &Process, object: u32, key: i32) -> Result<()> {
        let Some(Entry { keyval, value, dying: false }) = self.entry(key) else { return Ok(()) };
        self.mark(key, true);
        let code = keyval.delete.as_ref().map_or(SUCCESS, |delete| process.unlocked(|| delete(object, key, &value)));
        if code != SUCCESS {
            self.mark(key, false);
            return Err(callback_failed("delete", key, code));
        }
        self.entries.borrow_mut().retain(|entry| entry.keyval.key != key || !entry.dying);
        Ok(())
    }

    fn newest(&self) -> Option<i32> {
        self.entries.borrow().iter().rfind(|entry| !entry.dying).map(|entry| entry.keyval.key)
    }

    fn entry(&self, key: i32) -> Option<Entry> {
        self.entries.borrow().iter().find(|entry| entry.keyval.key == key).cloned()
    }

    fn mark(&self, key: i32, dying: bool) {
        if let Some(entry) = self.entries.borrow_mut().iter_mut().find(|entry| entry.keyval.key == key) {
            entry.dying = dying;
        }
    }

    fn remove(&self, key: i32) {
        self.entries.borrow_mut().retain(|entry| entry.keyval.key != key);
    }
}

fn callback_failed(which: &str, key: i32, code: i32) -> Error {
    Error::from_code(code, format!("The {which} callback of the attribute with key {key} returned {code}."))
}
