foreach(name library_test limits_test fuzz_model_file)
  add_executable(${name} ${name}.cpp)
  smm_configure(${name})
  target_link_libraries(${name} PRIVATE supportmeasure::supportmeasure)
endforeach()

foreach(isa baseline avx2 avx512)
  add_test(NAME library_${isa} COMMAND library_test)
  set_tests_properties(library_${isa} PROPERTIES ENVIRONMENT SMM_ISA=${isa})
endforeach()
add_test(NAME limits COMMAND limits_test)
add_test(NAME fuzz_model_file COMMAND fuzz_model_file ${PROJECT_SOURCE_DIR}/tests/models 20000)

add_executable(without_openmp without_openmp.cpp ../src/base/parallel.cpp)
smm_configure(without_openmp)
target_include_directories(without_openmp PRIVATE ../include)
add_test(NAME without_openmp COMMAND without_openmp)
set_tests_properties(without_openmp PROPERTIES
  PASS_REGULAR_EXPRESSION "^asking\n[^\n]*has no OpenMP[^\n]*\n$")
