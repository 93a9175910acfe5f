//! Which of Tutti's libraries stands in for a file name. `tutti doctor` includes this file too.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Library {
    pub name: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Standard,
    Mpich,
    OpenMpi,
    /// Open MPI's lower layers, which programs name but do not call.
    Support,
}

pub const STANDARD: Library = Library { name: "libmpi_abi.so.1", kind: Kind::Standard };
/// The drafts of the standard ABI lack this function.
pub const MARK_OF_THE_FINAL_ABI: &[u8] = b"MPI_Abi_get_fortran_info\0";
/// Profiling tools define `MPI_Init`, but only an implementation defines this.
pub const MARK_OF_AN_MPI: &[u8] = b"PMPI_Init";

const SONAMES: [(Kind, &[&str]); 4] = [
    (Kind::Standard, &[STANDARD.name]),
    (
        Kind::Mpich,
        &[
            "libmpi.so.12",
            "libmpich.so.12",
            "libmpifort.so.12",
            "libmpichfort.so.12",
            "libmpicxx.so.12",
            "libmpichcxx.so.12",
        ],
    ),
    (
        Kind::OpenMpi,
        &[
            "libmpi.so.40",
            "libmpi_mpifh.so.40",
            "libmpi_usempif08.so.40",
            "libmpi_usempi_ignore_tkr.so.40",
            "libmpi_cxx.so.40",
            "liboshmem.so.40",
        ],
    ),
    (Kind::Support, &["libopen-pal.so.40", "libopen-pal.so.80", "libopen-rte.so.40"]),
];

/// The quick test that nearly every library fails.
pub fn may_be_mpi(name: &[u8]) -> bool {
    name.starts_with(b"libmpi") || name.starts_with(b"libopen-") || name.starts_with(b"liboshmem")
}

/// Both drafts of the standard ABI and the final one were released under this soname.
pub fn may_be_draft_abi(name: &[u8]) -> bool {
    is_version_of(name, "libmpi_abi.so.0")
}

/// `served` is a library that the process has already, and decides what `libmpi.so` means.
pub fn library(name: &[u8], served: Option<Library>) -> Option<Library> {
    let name: &[u8] = match (name, served.map(|library| library.kind)) {
        (b"libmpi.so", Some(Kind::OpenMpi | Kind::Support)) => b"libmpi.so.40",
        (b"libmpi.so", Some(Kind::Standard)) | (b"libmpi_abi.so", _) => STANDARD.name.as_bytes(),
        (b"libmpi.so" | b"libmpich.so", _) => b"libmpi.so.12",
        _ => name,
    };
    SONAMES.iter().find_map(|&(kind, sonames)| {
        sonames.iter().find(|soname| is_version_of(name, soname)).map(|name| Library { name, kind })
    })
}

/// Whether `name` is the soname, or a file that it could be a link to. Debian adds the Fortran compiler to those.
fn is_version_of(name: &[u8], soname: &str) -> bool {
    let soname = soname.as_bytes();
    let (stem, version) = soname.split_at(soname.iter().position(|&byte| byte == b'.').unwrap_or(0));
    let rest = name.strip_prefix(stem).map(|rest| rest.strip_prefix(b"-gfortran").unwrap_or(rest));
    matches!(rest.and_then(|rest| rest.strip_prefix(version)), Some([] | [b'.', ..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stand_in(name: &str, after: &str) -> Option<&'static str> {
        library(name.as_bytes(), library(after.as_bytes(), None)).map(|library| library.name)
    }

    #[test]
    fn only_the_major_version_counts() {
        assert_eq!(stand_in("libmpi.so.40.30.4", ""), Some("libmpi.so.40"));
        assert_eq!(stand_in("libmpi_mpifh-gfortran.so.40.30.0", ""), Some("libmpi_mpifh.so.40"));
        for other in ["libmpi.so.4", "libmpi.so.400", "libmpi.so.20", "libmpiP.so", "libmpi_abi.so.0", "libmpir.so.12"]
        {
            assert_eq!(stand_in(other, ""), None);
        }
    }

    #[test]
    fn the_name_without_a_version_keeps_the_abi_of_the_process() {
        assert_eq!(stand_in("libmpi.so", ""), Some("libmpi.so.12"));
        assert_eq!(stand_in("libmpi.so", "libmpi_cxx.so.40"), Some("libmpi.so.40"));
        assert_eq!(stand_in("libmpi.so", "libmpi_abi.so.1"), Some("libmpi_abi.so.1"));
    }
}
