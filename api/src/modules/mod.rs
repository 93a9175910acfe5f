//! Writes what a Fortran program reads: `mpif.h`, and the sources of the modules `mpi` and `mpi_f08`.
//!
//! The files in `api/fortran` are the templates. A line such as `@CONSTANTS@` stands for generated text.

mod callbacks;
mod data;
mod dummy;
mod interfaces;

use crate::constants::Constant;
use crate::table::Function;

pub struct File {
    pub name: &'static str,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Binding {
    /// `mpif.h` and the module `mpi`, whose handles are integers.
    Integers,
    F08,
}

/// `mpif.h`. Its lines start in column 7 and end by column 72, so both source forms read it.
pub fn header(constants: &[Constant]) -> String {
    include_str!("../../fortran/mpif.h.in")
        .replace("@CONSTANTS@\n", &data::constants(constants, Binding::Integers))
        .replace("@SENTINELS@\n", &data::sentinels(Binding::Integers))
        .replace("@CALLBACKS@\n", &callbacks::predefined(constants, Binding::Integers))
        .replace("@SIZEOF@\n", &data::sizeof_interfaces())
}

/// The sources to compile, each after those that it uses.
pub fn sources(constants: &[Constant], functions: &[Function]) -> Vec<File> {
    let module = |template: &str, binding| {
        template
            .replace("@CONSTANTS@\n", &data::constants(constants, binding))
            .replace("@SENTINELS@\n", &data::sentinels(binding))
            .replace("@CALLBACK_INTERFACES@\n", &callbacks::interfaces())
            .replace("@CALLBACKS@\n", &callbacks::predefined(constants, binding))
            .replace("@INTERFACES@\n", &interfaces::all(functions, binding))
    };
    let types = data::for_each_handle(include_str!("../../fortran/mpi_f08_types.f90.in"));
    vec![
        File { name: "mpi_f08_types.f90", text: types },
        File { name: "mpi.f90", text: module(include_str!("../../fortran/mpi.f90.in"), Binding::Integers) },
        File { name: "mpi_f08.f90", text: module(include_str!("../../fortran/mpi_f08.f90.in"), Binding::F08) },
        File { name: "mpif_sizeof.f90", text: data::sizeof_procedures() },
    ]
}
