//! The procedure that converts a Fortran call's arguments.

use super::handle_kind;
use crate::constants::Constant;
use crate::kind::Shape;
use crate::table::{Direction, Form, Function, Length, Parameter};
use crate::{entry_points, join};

pub struct Body<'a> {
    pub function: &'a Function,
    pub form: Form,
    pub constants: &'a [Constant<'a>],
}

impl Body<'_> {
    pub fn name(&self) -> String {
        self.function.c_name(self.form)["MPI_".len()..].to_lowercase()
    }

    /// Whether `abi/common/fortran` has it, because its Fortran arguments are not C's.
    pub fn is_handwritten(&self) -> bool {
        ["Init", "Init_thread", "Info_create_env", "Pcontrol"].contains(&self.function.name.as_str())
            || self.parameters().any(|parameter| parameter.kind.name == "attribute")
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.function.parameters_of(self.form)
    }

    pub fn text(&self) -> String {
        let conversions: String = self.parameters().map(|parameter| self.conversion(parameter)).collect();
        let call = if self.is_direct() {
            entry_points::call(self.function, self.form, self.constants)
        } else {
            format!("P{}({})", self.function.c_name(self.form), join(self.parameters().map(|one| one.name.clone())))
        };
        let (returns, call) = match self.function.returns {
            Some(kind) => (kind.wire[0], call),
            None => ("()", format!("finish(ierror, {call})")),
        };
        let list = join(self.arguments(false).map(|(name, rust_type)| format!("{name}: {rust_type}")));
        let (name, declaration) = (self.name(), self.c_declaration());
        format!(
            "{declaration}pub unsafe extern \"C-unwind\" fn {name}({list}) -> {returns} {{ {conversions}{call} }}\n"
        )
    }

    /// The names and types of what Fortran passes: addresses, and then the strings' lengths.
    pub fn arguments(&self, descriptors: bool) -> impl Iterator<Item = (String, String)> {
        let declared = self.parameters().map(move |parameter| {
            let rust_type = match parameter.kind.shape {
                Shape::Buffer if descriptors => "&Descriptor".into(),
                _ => self.fortran_type(parameter),
            };
            (parameter.name.clone(), rust_type)
        });
        let ierror = self.function.returns.is_none().then(|| ("ierror".into(), "*mut c::ErrorCode".into()));
        let lengths =
            self.parameters().filter(|one| is_text(one)).map(|one| (format!("{}_len", one.name), "u32".into()));
        declared.chain(ierror).chain(lengths)
    }

    /// Callbacks and arrays of handles cannot pass through C's function, so such a call goes to the handler itself.
    fn is_direct(&self) -> bool {
        let is_handles = |one: &Parameter| handle_kind(one).is_some() && one.length != Length::Scalar;
        self.parameters().any(|one| one.kind.shape == Shape::Callback || is_handles(one))
    }

    fn wire(&self, parameter: &Parameter) -> &'static str {
        parameter.kind.wire[self.form as usize]
    }

    fn fortran_type(&self, parameter: &Parameter) -> String {
        match (parameter.kind.shape, handle_kind(parameter)) {
            (_, Some(kind)) => format!("*mut Integer<kind::{kind}>"),
            (Shape::Callback, _) => {
                format!("callback::{}{}", parameter.kind.name, if self.form == Form::Large { "_c" } else { "" })
            }
            (Shape::Buffer | Shape::Hidden, _) => "*mut u8".into(),
            _ if is_text(parameter) => "*mut u8".into(),
            _ if parameter.kind.name == "index" => "*mut Index".into(),
            _ => format!("*mut {}", self.wire(parameter)),
        }
    }

    fn c_declaration(&self) -> String {
        if self.is_direct() {
            return String::new();
        }
        let list = join(self.parameters().map(|parameter| {
            let is_value = is_by_value(parameter) || matches!(parameter.kind.shape, Shape::Buffer | Shape::String);
            format!("_: {}{}", if is_value { "" } else { "*mut " }, self.wire(parameter))
        }));
        let returns = self.function.returns.map_or("c::ErrorCode", |kind| kind.wire[0]);
        format!("unsafe extern \"C-unwind\" {{ fn P{}({list}) -> {returns}; }}\n", self.function.c_name(self.form))
    }

    /// Statements that give the parameter's name to what C would pass. Their values write outputs when dropped.
    fn conversion(&self, parameter: &Parameter) -> String {
        let name = &parameter.name;
        let plain = |value: String| format!("let {name} = {value}; ");
        let held = |value: String| format!("let mut {name} = {value}; let {name} = {name}.pointer(); ");
        let is_out = parameter.direction == Direction::Out;
        if let Some(text) = self.text_sized_by(parameter) {
            return match parameter.direction {
                Direction::In => plain(format!("value_of({name}).min({}_len as i32)", text.name)),
                _ => String::new(),
            };
        }
        match (parameter.kind.shape, parameter.kind.name) {
            (Shape::Buffer, _) => plain(format!("c_address({name})")),
            (Shape::Status, _) => plain(format!("status_or_ignore({name})")),
            (Shape::Weights, _) => plain(format!("weights_or_sentinel({name})")),
            (Shape::String, _) if is_out => match self.size_of_text(parameter) {
                Some(Parameter { name: size, direction: Direction::InOut, .. }) => format!(
                    "let mut {name} = SizedText::new({name}, {name}_len, {size}); let ({size}, {name}) = {name}.pointers(); "
                ),
                _ => held(format!("OutText::new({name}, {name}_len)")),
            },
            (Shape::String, _) if self.function.name.ends_with("_set_name") || name == "string" => {
                held(format!("Text::indented({name}, {name}_len)"))
            }
            (Shape::String, _) => held(format!("Text::new({name}, {name}_len)")),
            (_, "argument") if name == "argv" => {
                held(format!("Words::arguments({name}, {name}_len, is_root(root, comm))"))
            }
            (_, "argument") => held(format!("Words::commands({name}, {name}_len, count, is_root(root, comm))")),
            (_, "arguments") => held(format!("WordLists::new({name}, {name}_len, count, is_root(root, comm))")),
            (_, "error_code") if parameter.length != Length::Scalar => plain(format!("codes_or_ignore({name})")),
            _ if handle_kind(parameter).is_none() || self.is_direct() => {
                if is_by_value(parameter) {
                    plain(format!("value_of({name})"))
                } else {
                    String::new()
                }
            }
            _ if is_by_value(parameter) => plain(format!("c_handle({name})")),
            _ if is_out => held(format!("HandleSlot::output({name})")),
            _ => held(format!("HandleSlot::input({name})")),
        }
    }

    /// An output string that has no fixed limit comes after its size.
    fn size_of_text(&self, text: &Parameter) -> Option<&Parameter> {
        self.parameters().find(|size| self.text_sized_by(size).is_some_and(|sized| sized.name == text.name))
    }

    fn text_sized_by(&self, size: &Parameter) -> Option<&Parameter> {
        let next = self.parameters().skip_while(|one| one.name != size.name).nth(1)?;
        (next.kind.shape == Shape::String && next.direction == Direction::Out && next.length == Length::Scalar)
            .then_some(next)
    }
}

fn is_text(parameter: &Parameter) -> bool {
    parameter.kind.shape == Shape::String || parameter.kind.name.starts_with("argument")
}

fn is_by_value(parameter: &Parameter) -> bool {
    parameter.kind.shape == Shape::Value && parameter.direction == Direction::In && parameter.length == Length::Scalar
}
