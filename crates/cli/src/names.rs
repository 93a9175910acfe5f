//! The other names of the `tutti` command.

use crate::wrapper::Language;

#[derive(Clone, Copy)]
pub enum Role {
    Launcher,
    Simulator,
    Wrapper(Language),
    /// Also offers SMPI's macros.
    SmpiWrapper(Language),
}

/// Meson takes the C++ wrapper with the highest version, so every name must hide that of another MPI.
const NAMES: [(Role, &str); 7] = [
    (Role::Launcher, "mpiexec mpirun oshrun shmemrun"),
    (Role::Simulator, "smpirun"),
    (Role::Wrapper(Language::C), "mpicc oshcc shmemcc"),
    (Role::Wrapper(Language::Cxx), "mpicxx mpic++ mpiCC oshc++ oshcxx oshCC shmemc++ shmemcxx shmemCC"),
    (Role::Wrapper(Language::Fortran), "mpifort mpif90 mpif77 smpif90 smpiff"),
    (Role::SmpiWrapper(Language::C), "smpicc"),
    (Role::SmpiWrapper(Language::Cxx), "smpicxx"),
];

pub fn all() -> impl Iterator<Item = (&'static str, Role)> {
    NAMES.into_iter().flat_map(|(role, names)| names.split(' ').map(move |name| (name, role)))
}

/// Distributions add a suffix, as in `mpicc.tutti`.
pub fn role_of(name: &str) -> Option<Role> {
    let stem = name.split('.').next()?;
    all().find(|&(known, _)| known == stem).map(|(_, role)| role)
}

/// For the subcommands of `tutti` that are the same as one of its other names.
pub fn role_of_subcommand(name: &str) -> Option<Role> {
    Some(match name {
        "run" => Role::Launcher,
        "sim" => Role::Simulator,
        "cc" => Role::Wrapper(Language::C),
        "cxx" => Role::Wrapper(Language::Cxx),
        "fort" => Role::Wrapper(Language::Fortran),
        _ => return None,
    })
}
