project('heat', 'c', 'cpp')

executable('heat', 'heat.c', dependencies: dependency('mpi', language: 'c'), link_args: '-lm')
executable('uses_header', 'uses_header.cpp', dependencies: dependency('mpi', language: 'cpp'))
