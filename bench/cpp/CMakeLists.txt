cmake_minimum_required(VERSION 3.21)
project(supportmeasure_bench LANGUAGES CXX)

set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
add_subdirectory(../.. supportmeasure EXCLUDE_FROM_ALL)
add_executable(interface interface.cpp)
target_link_libraries(interface PRIVATE supportmeasure::supportmeasure)
