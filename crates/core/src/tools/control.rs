//! Control variables: the run-time parameters.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use tutti_datatype::Basic;
use tutti_params::kind::{ByteSize, Form, Kind};
use tutti_params::{DECLARATIONS, Declaration, Params};

use super::{Verbosity, at, bad_handle};
use crate::error::{Class, Error, Result};
use crate::process::Process;

/// The size of a text variable: a path of Linux's greatest length fits, with its terminator.
pub const TEXT_CAPACITY: usize = 4096;

/// Every parameter, and after them the position of each choice among its words.
pub static VARIABLES: LazyLock<Vec<Variable>> = LazyLock::new(|| {
    let parameters =
        DECLARATIONS.iter().map(|parameter| Variable { name: parameter.name.into(), parameter, words: None });
    let positions = DECLARATIONS.iter().filter_map(|parameter| match parameter.form() {
        Form::Choice(words) => {
            Some(Variable { name: format!("{}_index", parameter.name), parameter, words: Some(words) })
        }
        _ => None,
    });
    parameters.chain(positions).collect()
});

pub struct Variable {
    pub name: String,
    pub parameter: &'static Declaration,
    /// Present if the value is the parameter's position in this list.
    pub words: Option<Vec<&'static str>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    ReadOnly,
    Local,
    /// All processes must have the same value.
    AllEqual,
}

pub enum Value {
    Position(i32),
    Unsigned(u32),
    Large(u64),
    Text(String),
}

#[derive(Default)]
pub(super) struct State {
    handles: RefCell<BTreeMap<usize, &'static Variable>>,
    /// What the program has written, by parameter. It outranks every other source.
    written: RefCell<BTreeMap<&'static str, String>>,
}

impl State {
    pub fn free_handles(&self) {
        self.handles.take();
    }
}

pub fn variable(index: i32) -> Result<&'static Variable> {
    at(&VARIABLES, index, "control variables")
}

impl Variable {
    pub fn datatype(&self) -> Basic {
        match self.parameter.form() {
            _ if self.words.is_some() => Basic::Int,
            Form::Unsigned => Basic::Unsigned,
            Form::Large => Basic::UnsignedLongLong,
            Form::Text | Form::Choice(_) => Basic::Char,
        }
    }

    pub fn count(&self) -> usize {
        if self.datatype() == Basic::Char { TEXT_CAPACITY } else { 1 }
    }

    pub fn scope(&self) -> Scope {
        match self.parameter.area {
            _ if self.words.is_some() => Scope::ReadOnly,
            "launch" | "boards" => Scope::ReadOnly,
            "coll" | "components" | "node" | "check" => Scope::AllEqual,
            _ => Scope::Local,
        }
    }

    pub fn verbosity(&self) -> Verbosity {
        match self.parameter.area {
            "launch" | "check" => Verbosity::User,
            "fault" => Verbosity::Developer,
            _ => Verbosity::Tuner,
        }
    }

    pub fn description(&self) -> String {
        if self.words.is_some() {
            return format!("The value of {}, as an enumeration of the words that it takes.", self.parameter.name);
        }
        let effect = match self.scope() {
            Scope::ReadOnly => "",
            _ if self.applies_at_once() => " A new value applies at once.",
            _ => " A new value applies when MPI is next opened.",
        };
        format!("{} It takes {}.{effect}", self.parameter.doc(), self.parameter.takes())
    }

    fn applies_at_once(&self) -> bool {
        self.parameter.area == "engine"
    }
}

impl Process {
    pub fn new_control_handle(&self, variable: &'static Variable) -> usize {
        let handle = self.tools.new_handle();
        self.tools.control.handles.borrow_mut().insert(handle, variable);
        handle
    }

    pub fn control_variable(&self, handle: usize) -> Result<&'static Variable> {
        self.tools.control.handles.borrow().get(&handle).copied().ok_or_else(|| bad_handle(handle, "control variable"))
    }

    pub fn free_control_handle(&self, handle: usize) -> Result<()> {
        self.control_variable(handle)?;
        self.tools.control.handles.borrow_mut().remove(&handle);
        Ok(())
    }

    pub fn read_control(&self, variable: &Variable) -> Result<Value> {
        let text = variable.parameter.value(&self.params_for_tools()?);
        let number = || ByteSize::parse(&text).expect("a number is shown in a form that reads as a size");
        Ok(match (&variable.words, variable.datatype()) {
            (Some(words), _) => Value::Position(words.iter().take_while(|&&word| word != text).count() as i32),
            (_, Basic::Unsigned) => Value::Unsigned(number() as u32),
            (_, Basic::UnsignedLongLong) => Value::Large(number() as u64),
            _ => Value::Text(text),
        })
    }

    /// `text` is the value as it would be given to `--mca`.
    pub fn write_control(&self, variable: &Variable, text: &str) -> Result<()> {
        let Variable { name, parameter, .. } = variable;
        if variable.scope() == Scope::ReadOnly {
            return Err(Error::new(Class::ToolSetNever, format!("The control variable {name} is read-only.")));
        }
        let mut params = self.params_for_tools()?;
        if !parameter.assign(&mut params, text.trim()) {
            let cause = format!("The value is {text:?}, but {name} takes {}.", parameter.takes());
            return Err(Error::new(Class::ToolInvalid, cause));
        }
        self.tools.control.written.borrow_mut().insert(parameter.name, text.trim().into());
        if variable.applies_at_once() && self.is_open() {
            self.engine().configure(&params);
        }
        Ok(())
    }

    pub(crate) fn with_written_values(&self, mut params: Params) -> Params {
        let written = self.tools.control.written.borrow();
        for parameter in DECLARATIONS {
            if let Some(text) = written.get(parameter.name) {
                parameter.assign(&mut params, text);
            }
        }
        params
    }

    fn params_for_tools(&self) -> Result<Params> {
        Ok(self.with_written_values(match self.runtime() {
            Ok(runtime) => runtime.params.clone(),
            Err(_) => Params::load().map_err(|error| Error::new(Class::ToolNotAccessible, error.to_string()))?,
        }))
    }
}
