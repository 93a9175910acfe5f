//! The library of the MPI 5.0 standard ABI.
