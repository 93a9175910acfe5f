//! Writes an ABI crate's Fortran entry points, which `abi/common/fortran` includes.
//!
//! A function has one body for each of its forms, and a second that first unpacks `mpi_f08`'s array descriptors. Every
//! exported name is a jump to one of them.

mod body;
pub mod modules;
mod names;
mod sections;

pub use self::names::Abi;
use crate::constants::Constant;
use crate::kind::Shape;
use crate::table::{Function, Parameter};

pub fn generate(functions: &[&Function], constants: &[Constant], abi: Abi) -> String {
    let mut text = names::of_other_procedures(abi);
    for function in
        functions.iter().filter(|function| !["conversion", "interop", "removed", "tools"].contains(&function.chapter))
    {
        for &form in function.forms().iter().filter(|&&form| abi.has(form)) {
            let body = body::Body { function, form, constants };
            if !body.is_handwritten() {
                text += &body.text();
            }
            if abi.has_descriptors() && has_choice_buffer(function) {
                text += &sections::text(&body);
            }
            text += &names::of_function(&body, abi);
        }
    }
    text
}

fn has_choice_buffer(function: &Function) -> bool {
    !function.name.starts_with("Abi_") && function.parameters.iter().any(|one| one.kind.shape == Shape::Buffer)
}

/// `Comm` for a communicator, and so on.
fn handle_kind(parameter: &Parameter) -> Option<&'static str> {
    parameter.kind.neutral.strip_suffix("Handle")
}
