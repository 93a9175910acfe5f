//! Writes an ABI crate's C entry points.
//!
//! The text is the same for every ABI. It uses `tutti_capi::arguments` and the including crate's module `c`.

use std::collections::HashSet;

use crate::constants::Constant;
use crate::join;
use crate::kind::Shape;
use crate::table::{Direction, Form, Function, Length, Needs, Parameter};

/// `short` names the handlers that have a short path.
pub fn generate(functions: &[&Function], constants: &[Constant], short: &HashSet<String>) -> String {
    let forms = functions.iter().flat_map(|function| function.forms().iter().map(move |&form| (function, form)));
    let has_short_path = |function: &Function| short.contains(&function.handler_name());
    forms.map(|(function, form)| EntryPoint { function, form, constants }.text(has_short_path(function))).collect()
}

/// `MPIX_x` and `PMPIX_x`, for a function that an ABI had as an extension before the standard took it in.
pub fn extension_alias(function: &Function) -> String {
    let entry = EntryPoint { function, form: Form::Plain, constants: &[] };
    let parameters = || function.parameters_of(Form::Plain);
    let list = join(parameters().map(|parameter| format!("{}: {}", parameter.name, entry.wire_type(parameter))));
    let (name, names) = (&function.name, join(parameters().map(|parameter| parameter.name.clone())));
    let alias = |prefix| {
        format!(
            "#[unsafe(no_mangle)]\nunsafe extern \"C-unwind\" fn {prefix}_{name}({list}) -> c::ErrorCode {{\n    \
             unsafe {{ PMPI_{name}({names}) }}\n}}\n"
        )
    };
    alias("MPIX") + &alias("PMPIX")
}

/// The expression that runs a function's handler, given variables that are named after its parameters.
pub(crate) fn call(function: &Function, form: Form, constants: &[Constant]) -> String {
    EntryPoint { function, form, constants }.body()
}

struct EntryPoint<'a> {
    function: &'a Function,
    form: Form,
    constants: &'a [Constant<'a>],
}

impl EntryPoint<'_> {
    /// `MPI_x` forwards to `PMPI_x`, because an alias would vanish from a `cdylib`'s exports.
    fn text(&self, has_short_path: bool) -> String {
        // A callee may leave variable arguments unread, so they need no declaration.
        let parameters = || self.function.parameters_of(self.form).filter(|parameter| parameter.kind.name != "varargs");
        let list = join(parameters().map(|parameter| format!("{}: {}", parameter.name, self.wire_type(parameter))));
        let names = join(parameters().map(|parameter| parameter.name.clone()));
        let returns = self.function.returns.map_or("c::ErrorCode", |kind| kind.wire[0]);
        let signature = format!("{}({list}) -> {returns}", self.function.c_name(self.form));
        let mut body = self.body();
        if has_short_path {
            // No tail call: reports find the call's name on the stack.
            body = format!(
                "#[inline(never)] unsafe extern \"C-unwind\" fn in_full({list}) -> {returns} {{ unsafe {{ {body} }} }} \
                 match enter_short(#[inline(always)] |process| {}) {{ \
                 Some(code) => CValue::store(code), None => std::hint::black_box(in_full({names})) }}",
                self.call_in("short").replace('?', ".ok()?"),
            );
        }
        format!(
            "#[unsafe(no_mangle)]\npub unsafe extern \"C-unwind\" fn P{signature} {{\n    unsafe {{ {body} }}\n}}\n\
             #[unsafe(no_mangle)]\nunsafe extern \"C-unwind\" fn {signature} {{\n    unsafe {{ P{}({names}) }}\n}}\n",
            self.function.c_name(self.form),
        )
    }

    fn call_in(&self, module: &str) -> String {
        let function = self.function;
        let process = (function.needs != Needs::Nothing).then(|| "process".to_owned());
        let large = function.sized.then(|| (self.form == Form::Large).to_string());
        let arguments =
            join(process.into_iter().chain(large).chain(function.handled().map(|parameter| self.argument(parameter))));
        format!("tutti_capi::{module}::{}({arguments})", function.handler_name())
    }

    fn body(&self) -> String {
        let function = self.function;
        let call = self.call_in(function.chapter);
        if let Some(kind) = function.returns {
            let call = if kind.neutral.ends_with("Handle") { format!("{call} as {}", kind.neutral) } else { call };
            return format!("CValue::store({call})");
        }
        let (name, subject) = (function.c_name(self.form), self.subject());
        let entered = match function.needs {
            Needs::OpenLibrary => format!("enter({name:?}, true, {subject}, |process| {call})"),
            Needs::Lock => format!("enter({name:?}, false, {subject}, |process| {call})"),
            Needs::Tools => format!("enter_tools({name:?}, {}, |process| {call})", function.name != "T_init_thread"),
            Needs::Nothing => format!("without_lock({name:?}, {subject}, || {call})"),
        };
        format!("CValue::store({entered})")
    }

    /// The first communicator, window, file or session that the call is given.
    fn subject(&self) -> String {
        let inputs = self.function.parameters.iter().filter(|parameter| parameter.direction != Direction::Out);
        let mut subjects = inputs.filter_map(|Parameter { name, kind, direction, .. }| {
            let variant = match kind.name {
                "comm" => "Subject::Comm",
                "window" => "Subject::Window",
                "file" => "Subject::File",
                "session" => "Subject::Session",
                _ => return None,
            };
            Some(match direction {
                Direction::In => format!("{variant}({name}.load())"),
                _ => format!("{name}.as_ref().map_or(Subject::None, |handle| {variant}((*handle).load()))"),
            })
        });
        subjects.next().unwrap_or_else(|| "Subject::None".into())
    }

    fn wire_type(&self, parameter: &Parameter) -> String {
        let wire = parameter.kind.wire[self.form as usize];
        let by_value = match parameter.kind.shape {
            Shape::Buffer | Shape::String | Shape::Callback | Shape::Hidden => true,
            Shape::Value | Shape::Pointer => parameter.direction == Direction::In && parameter.length == Length::Scalar,
            Shape::Status | Shape::Weights => false,
        };
        if by_value { wire.into() } else { format!("*mut {wire}") }
    }

    /// The expression that the handler gets. Its temporaries write the outputs when they are dropped.
    fn argument(&self, parameter: &Parameter) -> String {
        match (parameter.large_only, self.form) {
            (true, Form::Plain) => "None".into(),
            (true, Form::Large) => format!("Some({})", self.conversion(parameter)),
            (false, _) if parameter.optional => self.optional_conversion(parameter),
            (false, _) => self.conversion(parameter),
        }
    }

    /// A slot must outlive the handler, so it cannot be made inside an `if`.
    fn optional_conversion(&self, parameter: &Parameter) -> String {
        let name = &parameter.name;
        if parameter.kind.shape == Shape::String || parameter.length != Length::Scalar {
            return format!("if {name}.is_null() {{ None }} else {{ Some({}) }}", self.conversion(parameter));
        }
        let slot = if parameter.direction == Direction::Out { "OutSlot" } else { "InOutSlot" };
        format!("{slot}::new({name}, {name:?}).ok().as_mut().map({slot}::get)")
    }

    fn conversion(&self, parameter: &Parameter) -> String {
        let name = &parameter.name;
        let named = format!("{name}, {name:?}");
        let len = parameter.length_name().map_or_else(|| "usize::MAX".into(), |length| self.length(length));
        match (parameter.kind.shape, parameter.direction, &parameter.length) {
            (Shape::Buffer, ..) => format!("{name}.load()"),
            (Shape::Callback, ..) => {
                let state = self.function.parameters.iter().find(|other| other.kind.name == "extra_state");
                let state = state.map_or_else(String::new, |state| format!(", {}", state.name));
                format!("{name}.wrap({name:?}{state})?")
            }
            (Shape::String, Direction::Out, _) => format!("OutString::new({named}, {len})"),
            (Shape::String, ..) if parameter.kind.name == "root_string" => format!("read_string({named}).ok()"),
            (Shape::String, ..) => format!("read_string({named})?"),
            (Shape::Status, Direction::In, _) if !self.function.name.contains("Status_") => {
                format!("&read_except_error({named})?")
            }
            (Shape::Status, Direction::In, _) => format!("&read(null_if_ignored({name}), {name:?})?"),
            (Shape::Status, Direction::InOut, _) => format!("InOutSlot::new(null_if_ignored({name}), {name:?})?.get()"),
            (Shape::Status, Direction::Out, Length::Scalar) => format!("OutStatus::new({name})"),
            (Shape::Status, Direction::Out, _) => format!("OutStatuses::new({name})"),
            (Shape::Weights, Direction::Out, _) => {
                format!(
                    "if let Some({name}) = c::weights({name}) {{ Some(OutArray::new({named}, {len})) }} else {{ None }}"
                )
            }
            (Shape::Weights, ..) => format!("c::weights({name}).map(|{name}| Array::new({named}))"),
            (_, Direction::In, Length::Scalar) => format!("{name}.load()"),
            (_, Direction::Ref, Length::Scalar) => format!("read({named})?"),
            (_, Direction::In | Direction::Ref, Length::Unknown) => format!("Array::new({named})"),
            (_, Direction::In | Direction::Ref, _) => format!("Array::new({named}).read({len})?.as_slice()"),
            (_, Direction::Out, Length::Scalar) if parameter.kind.name == "comm" => {
                format!("OutSlot::new({named})?.or(CommHandle::NULL)")
            }
            (_, Direction::Out, Length::Scalar) => format!("OutSlot::new({named})?.get()"),
            (_, Direction::Out, _) => format!("OutArray::new({named}, {len})"),
            (_, Direction::InOut, Length::Scalar) => format!("InOutSlot::new({named})?.get()"),
            (_, Direction::InOut, _) => format!("InOutArray::new({name}).get({name:?}, {len})?"),
        }
    }

    fn length(&self, name: &str) -> String {
        let Some(parameter) = self.function.parameter(name) else {
            let constant = self.constants.iter().find(|constant| constant.name == name);
            return constant.unwrap_or_else(|| panic!("the ABI has no constant {name}")).value.into();
        };
        let class = match parameter.kind.name {
            "count" | "length" => "Count",
            "ndims" => "Dims",
            _ => "Arg",
        };
        format!("array_length({name}.into(), {name:?}, Class::{class})?")
    }
}
