cmake_minimum_required(VERSION 3.16)
project(sum Fortran)
find_package(MPI 5.0 REQUIRED COMPONENTS Fortran)
if(NOT (MPI_Fortran_HAVE_F77_HEADER AND MPI_Fortran_HAVE_F90_MODULE AND MPI_Fortran_HAVE_F08_MODULE))
  message(FATAL_ERROR "FindMPI misses one of the three bindings")
endif()

add_executable(sum sum.f90)
target_link_libraries(sum MPI::MPI_Fortran)
