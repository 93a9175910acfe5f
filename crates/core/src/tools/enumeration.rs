//! Enumerations: the words of a choice, and the names of an event's elements. An item's value is its position.

use super::control::{self, VARIABLES};
use super::{bad_handle, event};
use crate::error::{Class, Error, Result};

/// The handle of the enumeration that names an event's elements. Those of control variables follow it.
pub const EVENT_ELEMENTS: usize = 0x100;

pub struct Enumeration {
    pub name: &'static str,
    pub items: &'static [&'static str],
}

pub fn of_control_variable(index: i32) -> Result<Option<usize>> {
    Ok(control::variable(index)?.words.as_ref().map(|_| EVENT_ELEMENTS + 1 + index as usize))
}

impl Enumeration {
    pub fn get(handle: usize) -> Result<Self> {
        let of_variable = || {
            let variable = VARIABLES.get(handle.checked_sub(EVENT_ELEMENTS + 1)?)?;
            Some(Self { name: variable.parameter.name, items: variable.words.as_ref()? })
        };
        match handle {
            EVENT_ELEMENTS => Ok(Self { name: "message_elements", items: &event::ELEMENT_NAMES }),
            _ => of_variable().ok_or_else(|| bad_handle(handle, "enumeration")),
        }
    }

    pub fn item(&self, index: i32) -> Result<&'static str> {
        super::at(self.items, index, "items")
            .copied()
            .map_err(|error| Error::new(Class::ToolInvalidItem, error.cause()))
    }
}
