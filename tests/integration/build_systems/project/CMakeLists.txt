cmake_minimum_required(VERSION 3.16)
project(team C)

set(CMAKE_C_STANDARD 11)
find_package(OpenMP 4.5 REQUIRED)

add_library(team SHARED team.c)
target_link_libraries(team PRIVATE OpenMP::OpenMP_C)

add_executable(main main.c)
target_link_libraries(main team)
target_precompile_headers(main PRIVATE <stdio.h>)
