//! The Fortran compiler that the predefined datatypes describe: gfortran and flang with their default kinds.

use crate::error::{Class, Error, Result};
use crate::info::Info;

const DEFAULT_SIZES: [(&str, u8); 4] = [("logical", 4), ("integer", 4), ("real", 4), ("double_precision", 8)];
const LOGICAL_SIZES: [usize; 5] = [1, 2, 4, 8, 16];
const SIZED_TYPES: [(&str, &[usize]); 4] = [
    ("logical", &LOGICAL_SIZES),
    ("integer", &[1, 2, 4, 8, 16]),
    ("real", &[2, 4, 8, 16]),
    ("complex", &[4, 8, 16, 32]),
];

pub fn info() -> Info {
    let mut info: Info =
        DEFAULT_SIZES.iter().map(|(name, size)| (format!("mpi_{name}_size"), size.to_string())).collect();
    for (name, sizes) in SIZED_TYPES {
        sizes.iter().for_each(|size| info.set(format!("mpi_{name}{size}_supported"), "true"));
    }
    info.set("mpi_double_complex_supported", "true");
    info
}

/// The bytes of `.TRUE.` and `.FALSE.` in a `LOGICAL` of `size` bytes.
pub fn booleans(size: i32) -> Result<[Vec<u8>; 2]> {
    let Some(size) = usize::try_from(size).ok().filter(|size| LOGICAL_SIZES.contains(size)) else {
        return Err(Error::new(Class::Arg, format!("logical_size is {size}; it must be one of {LOGICAL_SIZES:?}.")));
    };
    let (mut truth, falsity) = (vec![0; size], vec![0; size]);
    truth[if cfg!(target_endian = "little") { 0 } else { size - 1 }] = 1;
    Ok([truth, falsity])
}

/// The standard's answer to an attempt to set what the library already knows.
pub fn already_set(getter: &str) -> Error {
    Error::new(Class::Abi, format!("The properties of the Fortran compiler are already set. {getter} gives them."))
}
