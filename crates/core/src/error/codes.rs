//! What error codes mean: the classes and codes that a program adds, and every code's text.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::{Class, Error, LAST_CODE, Result, SUCCESS};
use crate::dialect::Dialect;

/// `MPI_MAX_ERROR_STRING`, less the terminator.
pub const MAX_STRING: usize = 511;

pub struct Codes {
    added: RefCell<BTreeMap<i32, Added>>,
    /// The value of `MPI_LASTUSEDCODE`. Programs hold its address.
    last_used: Cell<i32>,
    /// The call and cause of each class's latest error.
    latest: RefCell<BTreeMap<i32, String>>,
}

struct Added {
    /// A class is its own class.
    class: i32,
    text: Option<Vec<u8>>,
}

impl Default for Codes {
    fn default() -> Self {
        Self { added: RefCell::default(), last_used: Cell::new(shown(LAST_CODE)), latest: RefCell::default() }
    }
}

impl Codes {
    pub fn class_of(&self, code: i32) -> Result<i32> {
        if is_predefined(code) {
            return Ok(code);
        }
        self.added.borrow().get(&code).map(|added| added.class).ok_or_else(|| unknown(code))
    }

    pub fn text_of(&self, code: i32) -> Result<Vec<u8>> {
        let text = match (code, Class::from_code(code)) {
            (SUCCESS, _) => "MPI_SUCCESS: no error".to_owned(),
            (LAST_CODE, _) => "MPI_ERR_LASTCODE: the last predefined error code".to_owned(),
            (_, Some(class)) => {
                let latest = self.latest.borrow();
                format!("{}: {}{}", class.name(), class.meaning(), latest.get(&code).map_or("", String::as_str))
            }
            (_, None) if let Some(name) = own_class(code) => format!("{name}: an error that Tutti never raises"),
            (_, None) => {
                let added = self.added.borrow();
                return Ok(added.get(&code).ok_or_else(|| unknown(code))?.text.clone().unwrap_or_default());
            }
        };
        Ok(text[..text.floor_char_boundary(MAX_STRING)].into())
    }

    /// Keeps the cause of an error that the program is about to see, for `MPI_Error_string`.
    pub fn remember(&self, call: &str, error: &Error) {
        for code in [error.code(), error.returned()].into_iter().filter(|&code| Class::from_code(code).is_some()) {
            self.latest.borrow_mut().insert(code, format!(". Last seen in {call}: {}", error.cause()));
        }
    }

    /// The error for a code that the program hands to a handler itself.
    pub fn raised_by_program(&self, code: i32) -> Error {
        let text = self.added.borrow().get(&code).and_then(|added| added.text.clone());
        let cause = text.as_deref().map_or("The program raised this error itself.".into(), String::from_utf8_lossy);
        Error::from_code(code, cause)
    }

    pub fn last_used(&self) -> &Cell<i32> {
        &self.last_used
    }

    pub fn add_class(&self) -> i32 {
        self.add(None)
    }

    pub fn add_code(&self, class: i32) -> Result<i32> {
        if class == SUCCESS || self.class_of(class).ok() != Some(class) {
            return Err(Error::new(Class::Arg, format!("errorclass is {class}, which is not an error class.")));
        }
        Ok(self.add(Some(class)))
    }

    pub fn set_text(&self, code: i32, text: &[u8]) -> Result<()> {
        if text.len() > MAX_STRING {
            let cause = format!("The string has {} characters; at most {MAX_STRING} fit.", text.len());
            return Err(Error::new(Class::Arg, cause));
        }
        self.change(code, |added| added.text = Some(text.into()))
    }

    pub fn remove_text(&self, code: i32) -> Result<()> {
        let text = self.change(code, |added| added.text.take())?;
        text.map(drop).ok_or_else(|| Error::new(Class::Arg, format!("The error code {code} has no string.")))
    }

    pub fn remove_class(&self, class: i32) -> Result<()> {
        if self.change(class, |added| added.class)? != class {
            return Err(Error::new(Class::Arg, format!("{class} is an error code. Use MPI_Remove_error_code.")));
        }
        if let Some((code, _)) =
            self.added.borrow().iter().find(|&(&code, added)| added.class == class && code != class)
        {
            return Err(Error::new(Class::Arg, format!("The error class {class} still has the code {code}.")));
        }
        self.remove(class)
    }

    pub fn remove_code(&self, code: i32) -> Result<()> {
        if self.change(code, |added| added.class)? == code {
            return Err(Error::new(Class::Arg, format!("{code} is an error class. Use MPI_Remove_error_class.")));
        }
        self.remove(code)
    }

    fn add(&self, class: Option<i32>) -> i32 {
        let code = self.added.borrow().last_key_value().map_or(LAST_CODE, |(&code, _)| code) + 1;
        self.added.borrow_mut().insert(code, Added { class: class.unwrap_or(code), text: None });
        if class.is_none() {
            self.last_used.set(shown(code));
        }
        code
    }

    fn remove(&self, code: i32) -> Result<()> {
        if self.change(code, |added| added.text.is_some())? {
            return Err(Error::new(
                Class::Arg,
                format!("{code} still has a string. Call MPI_Remove_error_string first."),
            ));
        }
        let mut added = self.added.borrow_mut();
        added.remove(&code);
        let last_class = added.iter().rev().find(|&(&code, added)| added.class == code);
        self.last_used.set(shown(last_class.map_or(LAST_CODE, |(&class, _)| class)));
        Ok(())
    }

    fn change<R>(&self, code: i32, change: impl FnOnce(&mut Added) -> R) -> Result<R> {
        if is_predefined(code) {
            return Err(Error::new(Class::Arg, format!("The error code {code} is predefined and cannot be changed.")));
        }
        self.added.borrow_mut().get_mut(&code).map(change).ok_or_else(|| unknown(code))
    }
}

/// The code as the program knows it.
fn shown(code: i32) -> i32 {
    (Dialect::current().error_code)(code)
}

fn is_predefined(code: i32) -> bool {
    code == SUCCESS || code == LAST_CODE || Class::from_code(code).is_some() || own_class(code).is_some()
}

fn own_class(code: i32) -> Option<&'static str> {
    Dialect::current().own_classes.iter().find(|class| class.0 == shown(code)).map(|class| class.1)
}

fn unknown(code: i32) -> Error {
    Error::new(Class::Arg, format!("{code} is not an error code or class."))
}
