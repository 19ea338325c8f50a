cmake_minimum_required(VERSION 3.21...4.0)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(supportmeasure VERSION ${version} LANGUAGES CXX)

# The source needs POSIX, GCC's vector extensions and std::filesystem.
set(oldest_GNU 9)
set(oldest_Clang 10)
set(oldest_AppleClang 12)
set(oldest ${oldest_${CMAKE_CXX_COMPILER_ID}})
if(NOT UNIX OR NOT oldest OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest)
  message(FATAL_ERROR
    "supportmeasure cannot be built with ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} "
    "on ${CMAKE_SYSTEM_NAME}. Set CXX to GCC ${oldest_GNU}, Clang ${oldest_Clang}, Apple Clang "
    "${oldest_AppleClang} or newer, on Linux or macOS. On Windows, use WSL.")
endif()

option(SMM_PYTHON "Build the Python extension" OFF)
option(SMM_TESTS "Build the C++ tests and the fuzz target" OFF)
option(SMM_OPENMP "Use OpenMP where the compiler has it" ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# The suffix finds the Eigen that pip installs. Asking for a version would reject Eigen 5.
find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "supportmeasure needs Eigen 3.4 or newer, not ${Eigen3_VERSION}")
endif()
find_package(Threads REQUIRED)

function(smm_configure target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -ffp-contract=off -fno-math-errno
                                           -fopenmp-simd)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
list(FILTER sources EXCLUDE REGEX "simd/table\\.cpp$")
add_library(supportmeasure ${sources})
add_library(supportmeasure::supportmeasure ALIAS supportmeasure)
smm_configure(supportmeasure)
target_include_directories(supportmeasure PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:include>)
target_include_directories(supportmeasure SYSTEM PRIVATE
  $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(supportmeasure PRIVATE Threads::Threads)
# Eigen gets a namespace of its own, so that it cannot clash with a user's copy built for other flags.
target_compile_definitions(supportmeasure PRIVATE
  Eigen=smm_eigen EIGEN_DONT_PARALLELIZE SMM_VERSION="${PROJECT_VERSION}"
  SMM_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

# A point kernel's file also holds its formulas, which are compiled for each instruction set.
file(GLOB point_kernels CONFIGURE_DEPENDS cpp/src/kernels/*.cpp)
function(smm_add_isa name)
  add_library(smm_${name} OBJECT cpp/src/simd/table.cpp ${point_kernels})
  smm_configure(smm_${name})
  target_compile_definitions(smm_${name} PRIVATE SMM_ISA=${name})
  # GCC's own intrinsics trip its warnings about uninitialised values.
  target_compile_options(smm_${name} PRIVATE -O3 -fno-lto ${ARGN}
    $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized -Wno-psabi>)
  target_sources(supportmeasure PRIVATE $<TARGET_OBJECTS:smm_${name}>)
endfunction()

smm_add_isa(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  smm_add_isa(avx2 -mavx2 -mfma)
  smm_add_isa(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
  target_compile_definitions(supportmeasure PRIVATE SMM_X86)
endif()

set(SMM_USES_OPENMP OFF)
if(SMM_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(SMM_OPENMP AND OpenMP_CXX_FOUND)
  set(SMM_USES_OPENMP ON)
  target_link_libraries(supportmeasure PRIVATE OpenMP::OpenMP_CXX)
  include(CheckCXXSymbolExists)
  set(CMAKE_REQUIRED_LIBRARIES OpenMP::OpenMP_CXX)
  check_cxx_symbol_exists(omp_pause_resource_all omp.h SMM_HAVE_OMP_PAUSE)
  if(SMM_HAVE_OMP_PAUSE)
    target_compile_definitions(supportmeasure PRIVATE SMM_HAVE_OMP_PAUSE)
  endif()
elseif(SMM_OPENMP)
  message(WARNING "No OpenMP was found, so supportmeasure will use one thread. Clang needs libomp.")
endif()

if(SMM_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  target_link_libraries(_core PRIVATE supportmeasure)
  set_target_properties(supportmeasure PROPERTIES CXX_VISIBILITY_PRESET hidden)
  install(TARGETS _core DESTINATION supportmeasure COMPONENT python)
else()
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/supportmeasure)
  configure_package_config_file(cpp/cmake/supportmeasureConfig.cmake.in supportmeasureConfig.cmake
                                INSTALL_DESTINATION ${config_dir})
  write_basic_package_version_file(supportmeasureConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(TARGETS supportmeasure EXPORT supportmeasureTargets)
  install(EXPORT supportmeasureTargets NAMESPACE supportmeasure:: DESTINATION ${config_dir})
  install(DIRECTORY cpp/include/ DESTINATION include)
  install(FILES ${PROJECT_BINARY_DIR}/supportmeasureConfig.cmake
                ${PROJECT_BINARY_DIR}/supportmeasureConfigVersion.cmake DESTINATION ${config_dir})
endif()

if(SMM_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
