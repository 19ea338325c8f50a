cmake_minimum_required(VERSION 3.18)
project(supportmeasure_bench LANGUAGES CXX)

set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
find_package(Threads REQUIRED)

function(add_fma_peak isa vector_bytes)
  add_executable(fma_peak_${isa} fma_peak.cpp)
  target_compile_features(fma_peak_${isa} PRIVATE cxx_std_17)
  target_compile_definitions(fma_peak_${isa} PRIVATE VECTOR_BYTES=${vector_bytes})
  target_compile_options(fma_peak_${isa} PRIVATE -ffp-contract=fast ${ARGN})
  target_link_libraries(fma_peak_${isa} PRIVATE Threads::Threads)
endfunction()

add_fma_peak(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_fma_peak(avx2 32 -mavx2 -mfma)
  add_fma_peak(avx512 64 -mavx512f -mfma)
endif()

add_subdirectory(../.. supportmeasure EXCLUDE_FROM_ALL)
add_executable(interface interface.cpp)
target_link_libraries(interface PRIVATE supportmeasure::supportmeasure)
