//! The ABIs, and the files that each installs in `PREFIX/lib`.

pub struct Abi {
    /// Its folder in `abi/`. The crate is `tutti-abi-NAME`.
    pub name: &'static str,
    /// The file that cargo builds.
    pub built: &'static str,
    /// The soname and file name of the library that holds all the code.
    pub core: &'static str,
    /// Sonames of empty libraries that only load the core.
    pub thin: &'static [&'static str],
    /// Symbolic links to the core.
    pub links: &'static [&'static str],
    /// Whether it also exports [`crate::table::older_functions`].
    pub is_older: bool,
}

pub const ALL: &[Abi] = &[
    Abi {
        name: "standard",
        built: "libmpi_abi.so",
        core: "libmpi_abi.so.1",
        thin: &[],
        links: &["libmpi_abi.so"],
        is_older: false,
    },
    Abi {
        name: "mpich",
        built: "libtutti_mpich.so",
        core: "libmpi.so.12",
        thin: &["libmpich.so.12", "libmpifort.so.12", "libmpichfort.so.12", "libmpicxx.so.12", "libmpichcxx.so.12"],
        links: &["libmpi.so"],
        is_older: true,
    },
    Abi {
        name: "ompi",
        built: "libtutti_ompi.so",
        core: "libmpi.so.40",
        thin: &[
            "libmpi_mpifh.so.40",
            "libmpi_usempif08.so.40",
            "libmpi_usempi_ignore_tkr.so.40",
            "libmpi_cxx.so.40",
            "liboshmem.so.40",
            "libopen-pal.so.40",
            "libopen-pal.so.80",
            "libopen-rte.so.40",
        ],
        links: &[],
        is_older: true,
    },
];

pub fn named(name: &str) -> Option<&'static Abi> {
    ALL.iter().find(|abi| abi.name == name)
}

impl Abi {
    pub fn package(&self) -> String {
        format!("tutti-abi-{}", self.name)
    }
}
