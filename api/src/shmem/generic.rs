//! The type-generic forms: macros in C11, and overloads in C++.

use super::{Context, Function, split_declaration};

/// The macro of a name counts its arguments, which tells whether the first is a context.
pub fn macros(functions: &[Function]) -> String {
    let generic: Vec<_> = functions.iter().filter_map(|it| Some((it.generic_name.as_deref()?, it))).collect();
    let mut text = String::new();
    for form in generic.chunk_by(|one, next| one.0 == next.0 && one.1.context == next.1.context) {
        let (name, first) = form[0];
        if first.context != Context::Given {
            text += &format!("#define {name}(...) TUTTI_SHMEM_FORM(TUTTI_{name}_, __VA_ARGS__)(__VA_ARGS__)\n");
        }
        let typed = if first.parameters[0].starts_with("shmem_") { "handle, typed" } else { "typed" };
        let choices = String::from_iter(form.iter().map(|(_, it)| format!(", \\\n    {}: {}", it.element.c, it.name)));
        let count = first.parameters.len();
        text +=
            &format!("#define TUTTI_{name}_{count}({typed}, ...) _Generic(*(typed){choices})({typed}, __VA_ARGS__)\n");
    }
    text
}

pub fn overloads(functions: &[Function]) -> String {
    let untyped: Vec<_> =
        functions.iter().filter(|it| it.generic_name.is_none() && it.element.name == "long").collect();
    let overload = |function: &Function| {
        let name = function.generic_name.as_deref()?;
        // A deprecated function, such as `shmem_swap`, is the overload for `long` already.
        if function.element.name == "long" && untyped.iter().any(|it| it.name == name) {
            return None;
        }
        let arguments: Vec<_> = function.parameters.iter().map(|it| split_declaration(it).1).collect();
        Some(format!("inline {} {{ return {}({}); }}\n", function.signature(name), function.name, arguments.join(", ")))
    };
    functions.iter().filter_map(overload).collect()
}
