//! The explicit interface of every procedure, under its `MPI_` and `PMPI_` names.

use std::collections::BTreeSet;

use super::Binding;
use super::dummy::{ANY_TYPE, Dummy, POINTER, dummies, is_old_attribute_call, type_of};
use crate::table::{Form, Function};

const PREFIXES: [&str; 2] = ["MPI", "PMPI"];

pub fn all(functions: &[Function], binding: Binding) -> String {
    // The procedures that C lacks are not in the table.
    let own = match binding {
        Binding::Integers => include_str!("../../fortran/mpi_own.f90.in"),
        Binding::F08 => include_str!("../../fortran/mpi_f08_own.f90.in"),
    };
    let mut text = PREFIXES.map(|prefix| own.replace("@PREFIX@", prefix)).concat();
    for function in functions.iter().filter(|function| !matches!(function.chapter, "tools" | "conversion")) {
        for name in PREFIXES.map(|prefix| format!("{prefix}_{}", function.name)) {
            text += &match binding {
                Binding::Integers => with_integers(function, &name),
                Binding::F08 if is_old_attribute_call(function) => continue,
                Binding::F08 => with_types(function, &name),
            };
        }
    }
    text
}

/// Generic only where it must be: a specific interface also takes an array element, or another rank, for an array.
fn with_integers(function: &Function, name: &str) -> String {
    let mut dummies = dummies(function, Form::Plain, Binding::Integers);
    let plain = body(name, &dummies, result(function).as_deref());
    match dummies.iter_mut().find(|dummy| dummy.name == "baseptr") {
        None => block("", &plain),
        Some(baseptr) => {
            baseptr.declared = POINTER.into();
            block(name, &(plain + &body(&format!("{name}_cptr"), &dummies, None)))
        }
    }
}

fn with_types(function: &Function, name: &str) -> String {
    let specific = |form, infix: &str| {
        let dummies = dummies(function, form, Binding::F08);
        let has_choice = dummies.iter().any(|dummy| dummy.declared.starts_with(ANY_TYPE));
        let suffix = if has_choice { "f08ts" } else { "f08" };
        body(&format!("{name}{infix}_{suffix}"), &dummies, result(function).as_deref())
    };
    let plain = specific(Form::Plain, "");
    // A generic name needs an integer whose kind differs, and addresses are as wide as counts.
    let wider = || function.parameters.iter().map(|one| one.kind).filter(|kind| kind.is_wider_in_large_form());
    if wider().any(|kind| kind.c[0] == "int") {
        block(name, &(plain + &specific(Form::Large, "_c")))
    } else if wider().any(|kind| kind.name != "extent") {
        block(name, &plain) + &block(&format!("{name}_c"), &specific(Form::Large, "_c"))
    } else {
        block(name, &plain)
    }
}

fn result(function: &Function) -> Option<String> {
    function.returns.map(|kind| type_of(kind, Form::Plain, Binding::Integers))
}

fn block(generic_name: &str, bodies: &str) -> String {
    format!("\n      {}\n{bodies}      END INTERFACE\n", format!("INTERFACE {generic_name}").trim_end())
}

/// A subroutine's interface, or a function's if there is a result.
pub fn body(name: &str, dummies: &[Dummy], result: Option<&str>) -> String {
    let keyword = if result.is_some() { "FUNCTION" } else { "SUBROUTINE" };
    let names: Vec<_> = dummies.iter().map(|dummy| &*dummy.name).collect();
    let rows: Vec<_> = names.chunks(4).map(|row| row.join(", ")).collect();

    let result = result.map(|declared| Dummy::scalar(name, declared));
    let mut declarations = Vec::new();
    for Dummy { name, declared, shape } in dummies.iter().chain(&result) {
        if declared.starts_with(ANY_TYPE) && *shape == "(*)" {
            declarations.push(format!("!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}"));
        }
        declarations.push(format!("{declared} :: {name}{shape}"));
    }

    let types = dummies.iter().chain(&result).flat_map(|dummy| [&*dummy.declared, dummy.shape]);
    let words: BTreeSet<_> = types.flat_map(|text| text.split(['(', ')', '=', ','])).collect();
    let uses = words.contains("C_PTR").then(|| "USE, INTRINSIC :: ISO_C_BINDING, ONLY : C_PTR".to_owned());
    let imports = words.iter().filter(|word| word.starts_with("MPI_")).map(|word| format!("IMPORT :: {word}"));
    let lines = uses.into_iter().chain(imports).chain(declarations).map(|line| format!("          {line}\n"));
    let list = rows.join(", &\n            ");
    format!("        {keyword} {name}({list})\n{}        END {keyword}\n", String::from_iter(lines))
}
