//! End-to-end tests: real programs under mpiexec.
