//! Writes `mpi.h`.

use crate::constants::Constant;
use crate::kind::Shape;
use crate::table::{Direction, Form, Function, Length, Parameter};

/// Fills in the lines `@CONSTANTS@` and `@PROTOTYPES@` of an ABI's template.
pub fn generate(template: &str, constants: &[Constant], functions: &[Function]) -> String {
    let definitions: Vec<String> = constants
        .chunk_by(|one, next| one.c_type == next.c_type)
        .map(|group| group.iter().map(definition).collect())
        .collect();
    let mut prototypes = String::new();
    for prefix in ["", "P"] {
        for chapter in functions.chunk_by(|one, next| one.chapter == next.chapter) {
            for function in chapter {
                prototypes.extend(function.forms().iter().map(|&form| prototype(function, form, prefix)));
            }
            prototypes.push('\n');
        }
    }
    template.replace("@CONSTANTS@", definitions.join("\n").trim_end()).replace("@PROTOTYPES@", prototypes.trim_end())
}

fn definition(&Constant { name, c_type, value }: &Constant) -> String {
    match c_type {
        "int" if value.starts_with('-') => format!("#define {name} ({value})\n"),
        "int" => format!("#define {name} {value}\n"),
        _ => format!("#define {name} (({c_type}){value})\n"),
    }
}

fn prototype(function: &Function, form: Form, prefix: &str) -> String {
    let declarations: Vec<_> = function.parameters_of(form).map(|parameter| declaration(parameter, form)).collect();
    let list = if declarations.is_empty() { "void".to_owned() } else { declarations.join(", ") };
    let returns = function.returns.map_or("int", |kind| kind.c[0]);
    format!("{returns} {prefix}{}({list});\n", function.c_name(form))
}

fn declaration(parameter: &Parameter, form: Form) -> String {
    let Parameter { name, kind, direction, length, .. } = parameter;
    let c_type = kind.c[form as usize];
    let constness = if *direction == Direction::In { "const " } else { "" };
    match (kind.shape, length) {
        _ if kind.name == "varargs" => c_type.to_owned(),
        _ if kind.name == "range" => format!("int {name}[][3]"),
        (Shape::Buffer | Shape::String, _) => format!("{constness}{c_type}{name}"),
        // Compilers warn when a sentinel such as MPI_UNWEIGHTED is passed for a parameter with brackets.
        (Shape::Status | Shape::Weights, _) => format!("{constness}{c_type} *{name}"),
        (Shape::Pointer | Shape::Callback | Shape::Hidden, _) => format!("{c_type}{name}"),
        (Shape::Value, Length::Scalar) if *direction == Direction::In => format!("{c_type} {name}"),
        (Shape::Value, Length::Scalar) => format!("{c_type} *{name}"),
        (Shape::Value, _) if c_type.ends_with('*') => format!("{c_type}{name}[]"),
        (Shape::Value, _) => format!("{constness}{c_type} {name}[]"),
    }
}
