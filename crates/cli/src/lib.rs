//! The tutti command, which is also mpiexec and the compiler wrappers.
