//! Checks datatypes against a naive type map, and kernels against plain arithmetic.

mod external;
mod kernels;
mod limits;
mod maps;
mod model;
