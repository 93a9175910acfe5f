//! Calls every function once for each way in which one of its handles or pointers can be bad. Each call must fail.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use tutti_api::kind::Shape;
use tutti_api::table::{self, Direction, Form, Function, Length, Parameter};

use crate::Result;
use crate::case::Case;
use crate::needs::trial;

/// Arguments that the standard lets these calls ignore.
const UNUSED: [(&str, &str); 1] = [("Info_create_env", "argv")];

pub fn trials() -> Vec<Trial> {
    let mut functions = table::functions();
    // The others have no way to report an error, or end the job anyway.
    functions.retain(|function| function.returns.is_none() && function.name != "Abort");
    // These would all fail for want of `MPI_T_init_thread`, and many of their pointers may be null.
    functions.retain(|function| function.chapter != "tools");
    let chapters = functions.chunk_by(|one, next| one.chapter == next.chapter);
    let as_trial = |chapter: &[Function]| {
        let calls: String = chapter.iter().flat_map(bad_calls).collect();
        trial(format!("bad_arguments::{}", chapter[0].chapter), vec![], move |folder| check(folder, &calls))
    };
    chapters.map(as_trial).collect()
}

fn check(folder: &Path, calls: &str) -> Result {
    let source = folder.join("calls.c");
    let main = format!("int main(void) {{\n    make_objects();\n{calls}    return free_objects();\n}}\n");
    fs::write(&source, format!("// ranks: 1\n#include \"objects.h\"\n{main}"))?;
    Case::read(source)?.check(folder)
}

fn bad_calls(function: &Function) -> Vec<String> {
    let mut calls = Vec::new();
    for &form in function.forms() {
        let is_used = |parameter: &&Parameter| !UNUSED.contains(&(&function.name, &parameter.name));
        for victim in function.parameters_of(form).filter(is_used) {
            for bad in bad_values(function, victim) {
                let argument = |parameter: &Parameter| {
                    if parameter.name == victim.name { bad.clone() } else { good_value(parameter, form) }
                };
                let arguments: Vec<_> = function.parameters_of(form).map(argument).collect();
                calls.push(format!("    REFUSED({}({}));\n", function.c_name(form), arguments.join(", ")));
            }
        }
    }
    calls
}

fn is_handle_input(parameter: &Parameter) -> bool {
    parameter.kind.neutral.ends_with("Handle") && parameter.direction != Direction::Out
}

fn is_by_value(parameter: &Parameter) -> bool {
    parameter.direction == Direction::In && parameter.length == Length::Scalar
}

fn handle(parameter: &Parameter, value: &str) -> String {
    let c_type = parameter.kind.c[0];
    if is_by_value(parameter) { format!("({c_type}){value}") } else { format!("TWO({c_type}, {value})") }
}

fn holds_lengths(parameter: &Parameter) -> bool {
    parameter.kind.name == "count" || matches!(&*parameter.name, "index" | "degrees")
}

fn good_value(parameter: &Parameter, form: Form) -> String {
    match parameter.kind.shape {
        _ if is_handle_input(parameter) => handle(parameter, &format!("good.{}", parameter.kind.name)),
        Shape::Callback => "(void *)never_called".into(),
        Shape::String if parameter.direction == Direction::In => "\"text\"".into(),
        Shape::Hidden => "NULL".into(),
        Shape::Value if is_by_value(parameter) => match parameter.kind.name {
            "count" | "length" | "ndims" | "int" => "1".into(),
            _ => "0".into(),
        },
        // With zeros here, the call would have no reason to read its other arrays.
        Shape::Value if parameter.direction == Direction::In && holds_lengths(parameter) => {
            format!("TWO({}, 1)", parameter.kind.c[form as usize])
        }
        _ => "scratch()".into(),
    }
}

fn bad_values(function: &Function, parameter: &Parameter) -> Vec<String> {
    let kind = parameter.kind.name;
    let mut values = Vec::new();
    if is_handle_input(parameter) {
        let other = if kind == "group" { "good.comm" } else { "good.group" };
        values.extend(["0".into(), other.into(), format!("stale.{kind}"), format!("HIGH_BITS(good.{kind})")]);
        let holds_default_handler = kind == "file" && function.chapter == "errhandler";
        if !matches!(kind, "info" | "request") && !holds_default_handler && !function.name.ends_with("_get_name") {
            values.push(format!("{}_NULL", parameter.kind.c[0].to_uppercase()));
        }
        values = values.iter().map(|value| handle(parameter, value)).collect();
    }
    let must_point = match (parameter.kind.shape, parameter.direction) {
        (Shape::Value | Shape::Pointer, Direction::Out) => parameter.length == Length::Scalar,
        (Shape::Value, _) => !is_by_value(parameter),
        (Shape::String | Shape::Status, direction) => direction != Direction::Out,
        (Shape::Callback, _) => kind == "user_fn" || kind.ends_with("errhandler_fn"),
        _ => false,
    };
    values.extend(must_point.then(|| "NULL".into()));
    values
}
