cmake_minimum_required(VERSION 3.16)
project(heat C CXX)
find_package(MPI 5.0 REQUIRED COMPONENTS C CXX)

add_executable(heat heat.c)
target_link_libraries(heat MPI::MPI_C m)

add_executable(uses_header uses_header.cpp)
target_link_libraries(uses_header MPI::MPI_CXX)
