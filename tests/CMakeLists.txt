find_package(doctest REQUIRED)
find_package(dlpack REQUIRED CONFIG)
find_package(Eigen3 REQUIRED CONFIG)

# Tests whose libraries are missing are disabled, so look again whenever a package is installed.
if(EXISTS /var/lib/dpkg/status)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS /var/lib/dpkg/status)
endif()

# The cases, which run on whatever test::backends() returns. An executable that links them supplies
# main(), the functions of support/backends.hpp, and the library.
file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.cpp random/*.cpp)
add_library(weft_conformance OBJECT ${conformance_sources} support/check.cpp support/inputs.cpp
  support/slopes.cpp)
target_include_directories(weft_conformance PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(weft_conformance PUBLIC weft_headers doctest::doctest PRIVATE weft_warnings)
# The time goes into compiling the cases, not into running their host code.
target_compile_options(weft_conformance PRIVATE -O0 -ffp-contract=off)
target_precompile_headers(weft_conformance PRIVATE support/test.hpp)

find_package(Threads REQUIRED)
target_link_libraries(weft_conformance PUBLIC Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE dlpack::dlpack Eigen3::Eigen)

add_executable(weft-tests support/main.cpp)
target_compile_options(weft-tests PRIVATE -O0)
target_link_libraries(weft-tests PRIVATE weft_conformance weft::weft weft_warnings)

set(WEFT_TEST_SLOWDOWN 1 CACHE STRING "How many times longer weft-tests may take, as in an emulator")
math(EXPR time_limit "900 * ${WEFT_TEST_SLOWDOWN}")

add_test(NAME conformance.interpreter COMMAND weft-tests)
add_test(NAME conformance.cpu COMMAND weft-tests)
add_test(NAME conformance.ptx COMMAND weft-tests --skip-if-unavailable)
foreach(backend interpreter cpu ptx)
  # A back end that gets laziness wrong does not end.
  set_tests_properties(conformance.${backend} PROPERTIES
    ENVIRONMENT WEFT_TEST_BACKENDS=${backend} SKIP_RETURN_CODE 77 TIMEOUT ${time_limit})
endforeach()

# The other runs take all the random programs through the interpreter too.
set_property(TEST conformance.interpreter APPEND PROPERTY ENVIRONMENT WEFT_TEST_PROGRAMS=30)

# Runs that vary only the machine code leave out the slow cases that are about rewrites of the IR.
set(without_rewrites
  --source-file-exclude=*/derivative*.cpp,*/growth.cpp,*/guards.cpp,*/hoisting.cpp,*/solvers.cpp)

# The code that processors with narrower vectors get.
foreach(bits 128 256)
  add_test(NAME conformance.cpu-${bits} COMMAND weft-tests ${without_rewrites})
  set_tests_properties(conformance.cpu-${bits} PROPERTIES TIMEOUT ${time_limit}
    ENVIRONMENT "WEFT_TEST_BACKENDS=cpu;WEFT_VECTOR_BITS=${bits};WEFT_TEST_PROGRAMS=30")
endforeach()

add_test(NAME conformance.cpu-facts COMMAND weft-tests --source-file=*/random/*,*/proofs.cpp)
set_tests_properties(conformance.cpu-facts PROPERTIES TIMEOUT ${time_limit}
  ENVIRONMENT "WEFT_TEST_BACKENDS=cpu;WEFT_CHECK_FACTS=1;WEFT_TEST_PROGRAMS=40")

# OpenCL's compilers are slow, so these take a part that reaches every skeleton.
set(part skeletons foreign lifetimes loops memory_views proofs reports run_into run_options)
list(JOIN part ".cpp,*/" part)
set(on_opencl $<TARGET_FILE:weft-tests> --source-file=*/${part}.cpp)
add_test(NAME conformance.opencl COMMAND ${on_opencl} --skip-if-unavailable)
find_program(WEFT_OCLGRIND oclgrind)
# Oclgrind cannot run all that its own optimiser makes, nor build on two threads at once.
add_test(NAME conformance.oclgrind COMMAND ${CMAKE_COMMAND} -E env WEFT_TEST_THREADS=1 ${WEFT_OCLGRIND}
  --data-races --check-api --compute-units 2 --build-options -cl-opt-disable ${on_opencl})
set_tests_properties(conformance.opencl conformance.oclgrind PROPERTIES
  ENVIRONMENT "WEFT_TEST_BACKENDS=opencl;WEFT_TEST_LARGEST=5000;POCL_MAX_PTHREAD_COUNT=2;POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl"
  SKIP_RETURN_CODE 77 TIMEOUT ${time_limit} COST 90)
# Oclgrind reports a fault, and goes on.
set_tests_properties(conformance.oclgrind PROPERTIES DISABLED $<NOT:$<BOOL:${WEFT_OCLGRIND}>>
  FAIL_REGULAR_EXPRESSION "data race;Invalid;divergence;Unaligned;Oclgrind - OpenCL runtime error;OCLGRIND FATAL")

add_executable(weft-accuracy accuracy/main.cpp)
target_compile_options(weft-accuracy PRIVATE -O0)
target_link_libraries(weft-accuracy PRIVATE weft::weft weft_warnings)

add_subdirectory(compile_fail)
add_subdirectory(docs)
add_subdirectory(internal)
add_subdirectory(install)
add_subdirectory(layers)
add_subdirectory(process)
if(TARGET weft-mpi)
  add_subdirectory(mpi)
endif()
if(TARGET weft-onnx-tool)
  add_subdirectory(onnx)
endif()
