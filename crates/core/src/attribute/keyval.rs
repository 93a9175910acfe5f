//! Attribute keys and their callbacks. They are local to the process.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use super::Value;
use crate::error::{Class, Error, Result};
use crate::handle::Kind;
use crate::handle::kind::KindInfo;

/// The predefined keys, with the standard ABI's values.
pub mod key {
    use crate::handle::kind::{self, Kind, KindInfo};

    pub const INVALID: i32 = 0;
    pub const TAG_UB: i32 = 501;
    pub const IO: i32 = 502;
    pub const HOST: i32 = 503;
    pub const WTIME_IS_GLOBAL: i32 = 504;
    pub const APPNUM: i32 = 505;
    pub const LASTUSEDCODE: i32 = 506;
    pub const UNIVERSE_SIZE: i32 = 507;
    /// Stands for keys that only an older ABI predefines. No communicator has a value for them.
    pub const NEVER_SET: i32 = 599;
    pub const WIN_BASE: i32 = 601;
    pub const WIN_DISP_UNIT: i32 = 602;
    pub const WIN_SIZE: i32 = 603;
    pub const WIN_CREATE_FLAVOR: i32 = 604;
    pub const WIN_MODEL: i32 = 605;

    pub fn is_predefined_for(kind: &KindInfo, key: i32) -> bool {
        match key {
            TAG_UB..=UNIVERSE_SIZE => *kind == kind::Comm::INFO,
            WIN_BASE..=WIN_MODEL => *kind == kind::Window::INFO,
            _ => false,
        }
    }
}

const FIRST_KEY: i32 = 1024;

/// Takes the old object's raw handle, the key and the value. Gives the new object's value, if any, or an error code.
pub type CopyCallback = Box<dyn Fn(u32, i32, &Value) -> Result<Option<Value>, i32>>;
/// Takes the object's raw handle, the key and the value. Gives an error code.
pub type DeleteCallback = Box<dyn Fn(u32, i32, &Value) -> i32>;

/// What a duplicate of the object gets.
pub enum Copying {
    Never,
    Same,
    User(CopyCallback),
}

pub(super) struct Keyval {
    pub key: i32,
    pub copying: Copying,
    pub delete: Option<DeleteCallback>,
    serves: KindInfo,
}

#[derive(Default)]
pub struct Keyvals {
    live: RefCell<BTreeMap<i32, Rc<Keyval>>>,
    /// A freed key works for as long as an attribute has it.
    freed: RefCell<BTreeMap<i32, Weak<Keyval>>>,
    /// Keys are never reused.
    issued: Cell<i32>,
}

impl Keyvals {
    pub fn create<K: Kind>(&self, copying: Copying, delete: Option<DeleteCallback>) -> Result<i32> {
        let key = FIRST_KEY.checked_add(self.issued.get());
        let key = key.ok_or_else(|| Error::new(Class::NoMem, "Every attribute key has been used."))?;
        self.issued.update(|issued| issued + 1);
        self.live.borrow_mut().insert(key, Rc::new(Keyval { key, copying, delete, serves: K::INFO }));
        Ok(key)
    }

    pub fn free<K: Kind>(&self, key: i32) -> Result<()> {
        let keyval = Rc::downgrade(&self.find(&K::INFO, key)?);
        self.live.borrow_mut().remove(&key);
        let mut freed = self.freed.borrow_mut();
        freed.insert(key, keyval);
        freed.retain(|_, keyval| keyval.strong_count() > 0);
        Ok(())
    }

    pub(super) fn find(&self, kind: &KindInfo, key: i32) -> Result<Rc<Keyval>> {
        let keyval = self.live.borrow().get(&key).cloned().or_else(|| self.freed.borrow().get(&key)?.upgrade());
        let problem = match keyval {
            Some(keyval) if keyval.serves == *kind => return Ok(keyval),
            Some(keyval) => format!("was created for a {}, not a {}", keyval.serves.noun, kind.noun),
            None if key == key::INVALID => "is MPI_KEYVAL_INVALID".to_owned(),
            None if key::is_predefined_for(kind, key) => "is predefined, so it can only be read".to_owned(),
            None if key >= FIRST_KEY && key - FIRST_KEY < self.issued.get() => "has already been freed".to_owned(),
            None => format!("is not a key for a {}", kind.noun),
        };
        Err(Error::new(Class::Keyval, format!("The attribute key {key} {problem}.")))
    }
}
