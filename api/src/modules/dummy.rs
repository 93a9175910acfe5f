//! Declares a function's parameters as Fortran dummy arguments.

use super::Binding;
use crate::kind::{Kind, Shape};
use crate::table::{Direction, Form, Function, Length, Parameter};

pub const ADDRESS: &str = "INTEGER(KIND=MPI_ADDRESS_KIND)";
pub const COUNT: &str = "INTEGER(KIND=MPI_COUNT_KIND)";
pub const OFFSET: &str = "INTEGER(KIND=MPI_OFFSET_KIND)";
pub const POINTER: &str = "TYPE(C_PTR)";
pub const ANY_TYPE: &str = "TYPE(*)";

#[derive(Clone)]
pub struct Dummy {
    pub name: String,
    /// The type, with any attributes.
    pub declared: String,
    pub shape: &'static str,
}

impl Dummy {
    pub fn scalar(name: &str, declared: &str) -> Self {
        Self { name: name.into(), declared: declared.into(), shape: "" }
    }
}

/// MPI-1's attribute calls: their values are default integers, and `mpi_f08` does not have them.
pub fn is_old_attribute_call(function: &Function) -> bool {
    function.name.starts_with("Attr_") || function.name.starts_with("Keyval_")
}

pub fn dummies(function: &Function, form: Form, binding: Binding) -> Vec<Dummy> {
    let is_c_only = |parameter: &Parameter| {
        matches!(parameter.kind.name, "argc" | "argv" | "varargs")
            || function.name == "Info_create_env" && parameter.direction == Direction::In
    };
    let parameters = function.parameters_of(form).filter(|parameter| !is_c_only(parameter));
    let mut dummies: Vec<_> = parameters.map(|parameter| dummy(function, parameter, form, binding)).collect();
    if function.returns.is_none() && function.name != "Pcontrol" {
        let declared = if binding == Binding::F08 { "INTEGER, OPTIONAL, INTENT(OUT)" } else { "INTEGER" };
        dummies.push(Dummy::scalar("ierror", declared));
    }
    dummies
}

/// The module `mpi` states no intents, since programs written for `mpif.h` need not respect them.
fn dummy(function: &Function, parameter: &Parameter, form: Form, binding: Binding) -> Dummy {
    let is_f08 = binding == Binding::F08;
    let mut declared = match parameter.kind.name {
        "buffer" if function.name.ends_with("_fortran_booleans") => "LOGICAL".into(),
        "address" if !is_f08 && parameter.name == "buffer_addr" => ANY_TYPE.into(),
        "attribute" | "extra_state" if is_old_attribute_call(function) => "INTEGER".into(),
        _ => type_of(parameter.kind, form, binding),
    };
    let (is_choice, is_array) = (declared == ANY_TYPE, parameter.length != Length::Scalar);
    let shape = match parameter.kind.name {
        _ if is_choice && is_f08 => "(..)",
        _ if is_choice => "(*)",
        "string" => "",
        "status" if !is_f08 && is_array => "(MPI_STATUS_SIZE, *)",
        "status" if !is_f08 => "(MPI_STATUS_SIZE)",
        "range" => "(3, *)",
        "arguments" => "(count, *)",
        _ if is_array => "(*)",
        _ => "",
    };
    if is_f08 {
        declared += intent(function, parameter, is_choice);
    }
    // Without TARGET, gfortran assumes that no later call can reach the argument.
    if is_used_after_the_call(function, parameter, is_choice) {
        declared += if is_f08 { ", ASYNCHRONOUS, TARGET" } else { ", TARGET" };
    }
    Dummy { name: parameter.name.clone(), declared, shape }
}

pub fn type_of(kind: &Kind, form: Form, binding: Binding) -> String {
    let (c_type, is_f08) = (kind.c[form as usize], binding == Binding::F08);
    let declared = match (kind.name, c_type) {
        _ if kind.shape == Shape::Callback && is_f08 => return format!("PROCEDURE({})", c_type.trim_end_matches(" *")),
        _ if kind.shape == Shape::Callback => "EXTERNAL",
        ("buffer", _) => ANY_TYPE,
        ("logical", _) => "LOGICAL",
        ("address", _) if is_f08 => POINTER,
        ("address" | "attribute" | "extra_state", _) | (_, "MPI_Aint") => ADDRESS,
        (_, "MPI_Count") => COUNT,
        (_, "MPI_Offset") => OFFSET,
        (_, "double") => "DOUBLE PRECISION",
        (_, "char *" | "char **") => "CHARACTER(LEN=*)",
        _ if is_f08 && c_type.starts_with("MPI_") => return format!("TYPE({c_type})"),
        _ => "INTEGER",
    };
    declared.into()
}

fn intent(function: &Function, parameter: &Parameter, is_choice: bool) -> &'static str {
    // An output for which a sentinel may stand has no intent.
    let may_be_sentinel =
        matches!(parameter.kind.shape, Shape::Status | Shape::Weights) || parameter.name == "array_of_errcodes";
    match parameter.direction {
        _ if parameter.kind.shape == Shape::Callback => "",
        _ if is_choice && matches!(&*function.name, "Get_address" | "Win_detach") => "",
        _ if matches!(&*function.name, "Free_mem" | "Abi_set_fortran_booleans") => ", INTENT(IN)",
        Direction::In | Direction::Ref => ", INTENT(IN)",
        _ if is_choice => "",
        Direction::Out if may_be_sentinel => "",
        Direction::Out => ", INTENT(OUT)",
        Direction::InOut => ", INTENT(INOUT)",
    }
}

fn is_used_after_the_call(function: &Function, parameter: &Parameter, is_choice: bool) -> bool {
    let name = &*function.name;
    let starts_request = function.parameter("request").is_some_and(|request| request.direction == Direction::Out);
    if is_choice {
        let is_split = name.ends_with("_begin") || name.ends_with("_end");
        let keeps_address =
            matches!(function.chapter, "window" | "bsend") || matches!(name, "Get_address" | "Free_mem");
        return starts_request || is_split || keeps_address;
    }
    starts_request && (parameter.length != Length::Scalar || parameter.name == "newcomm")
}
