project('sum', 'fortran')

executable('sum', 'sum.f90', dependencies: dependency('mpi', language: 'fortran'))
