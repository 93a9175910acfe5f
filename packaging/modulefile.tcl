#%Module1.0
# For Environment Modules and Lmod. It finds the tree from its own place, so link to it rather than copy it.

# `file normalize` follows every link but one at the end of the path.
set prefix [file normalize $ModulesCurrentModulefile/end]
foreach step {end tutti modulefiles share} {
    set prefix [file dirname $prefix]
}

module-whatis "Tutti: an MPI 5.0 and OpenSHMEM runtime"

proc ModulesHelp {} {
    puts stderr "Puts Tutti's mpiexec, mpicc, mpifort and oshcc in PATH. See man tutti."
}

# Programs find the library by their rpath, so LD_LIBRARY_PATH stays as it is.
prepend-path PATH $prefix/bin
prepend-path PKG_CONFIG_PATH $prefix/lib/pkgconfig
setenv MPI_HOME $prefix

# Without MANPATH, man follows PATH. Setting it would hide the system's pages.
if {[info exists env(MANPATH)]} {
    prepend-path MANPATH $prefix/share/man
}
