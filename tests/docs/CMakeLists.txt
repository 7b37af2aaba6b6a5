# Runs the documentation's examples. What a statement with `std::cout` prints must match its trailing
# comment, or else the comment lines right after it; "…" there matches any text.
include(extract.cmake)

file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page README.md CHANGELOG.md bench/README.md)
  list(APPEND pages ${PROJECT_SOURCE_DIR}/${page})
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
extract_examples(${CMAKE_CURRENT_BINARY_DIR} sources ${pages})

add_library(weft_transcript OBJECT transcript.cpp)
target_include_directories(weft_transcript PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_features(weft_transcript PUBLIC cxx_std_20)
target_link_libraries(weft_transcript PRIVATE weft_warnings)

function(add_examples name)
  add_executable(weft-docs-${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_compile_options(weft-docs-${name} PRIVATE -O0)
  target_link_libraries(weft-docs-${name} PRIVATE weft_transcript ${ARGN})
endfunction()

foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
    set(launcher "")
  if(NOT name MATCHES "-(mpi|onnx)$")
    add_examples(${name} weft::weft dlpack::dlpack Eigen3::Eigen)
  elseif(name MATCHES -onnx$ AND TARGET weft::onnx)
    add_examples(${name} weft::onnx)
    foreach(backend interpreter cpu)
      configure_file(${PROJECT_SOURCE_DIR}/samples/models/conductivity.onnx ${backend}/conductivity.onnx COPYONLY)
    endforeach()
  elseif(name MATCHES -mpi$ AND TARGET weft::mpi)
    add_examples(${name} weft::mpi)
    set(launcher ${CMAKE_COMMAND} -E env MPIEXEC=${MPIEXEC_EXECUTABLE} ${PROJECT_SOURCE_DIR}/scripts/ranks 3)
  else()
    continue()
  endif()

  foreach(backend interpreter cpu)
    add_test(NAME docs.${name}.${backend} COMMAND ${launcher} $<TARGET_FILE:weft-docs-${name}>)
    # Examples write files.
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${backend})
    set_tests_properties(docs.${name}.${backend} PROPERTIES
      WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${backend}
      ENVIRONMENT WEFT_BACKEND=${backend} TIMEOUT 300)
  endforeach()
endforeach()

# The other systems' examples. CTest lists a test as disabled where its system is missing.
find_path(WEFT_THRUST_INCLUDE thrust/version.h NO_SYSTEM_ENVIRONMENT_PATH)
if(WEFT_THRUST_INCLUDE)
  add_examples(thrust)
  target_include_directories(weft-docs-thrust SYSTEM PRIVATE ${WEFT_THRUST_INCLUDE})
  target_compile_definitions(weft-docs-thrust PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
endif()

# Debian's, whose CMake package needs the rest of Trilinos.
find_path(WEFT_KOKKOS_INCLUDE trilinos/Kokkos_Core.hpp)
find_library(WEFT_KOKKOS_LIBRARY trilinos_kokkoscore)
if(WEFT_KOKKOS_INCLUDE AND WEFT_KOKKOS_LIBRARY)
  add_examples(kokkos ${WEFT_KOKKOS_LIBRARY})
  target_include_directories(weft-docs-kokkos SYSTEM PRIVATE ${WEFT_KOKKOS_INCLUDE}/trilinos)
endif()

set(WEFT_SYCL_COMPILER "" CACHE STRING "A command that compiles SYCL, as `icpx;-fsycl`, for the tests")
if(WEFT_SYCL_COMPILER)
  set(sycl_sources ${CMAKE_CURRENT_BINARY_DIR}/sycl.cpp ${CMAKE_CURRENT_SOURCE_DIR}/transcript.cpp)
  add_custom_command(OUTPUT sycl-examples DEPENDS ${sycl_sources} prelude_sycl.hpp transcript.hpp VERBATIM
    COMMAND ${WEFT_SYCL_COMPILER} -std=c++20 -I${PROJECT_SOURCE_DIR} ${sycl_sources} -o sycl-examples)
  add_custom_target(weft-docs-sycl ALL DEPENDS sycl-examples)
endif()

add_test(NAME docs.thrust COMMAND weft-docs-thrust)
add_test(NAME docs.kokkos COMMAND weft-docs-kokkos)
add_test(NAME docs.sycl COMMAND ${CMAKE_CURRENT_BINARY_DIR}/sycl-examples)
foreach(system thrust kokkos sycl)
  if(NOT TARGET weft-docs-${system})
    set_tests_properties(docs.${system} PROPERTIES DISABLED ON)
  endif()
endforeach()

set(python ${WEFT_PYTHON} -B)
add_test(NAME docs.numpy COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/run_python.py ${pages})
add_test(NAME docs.pages
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/check_pages.py ${PROJECT_SOURCE_DIR} ${pages})

# The program that architecture.md follows, and the excerpts of what it becomes.
add_executable(weft-docs-stages stages.cpp)
target_compile_options(weft-docs-stages PRIVATE -O0)
target_include_directories(weft-docs-stages PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(weft-docs-stages PRIVATE weft::weft weft_warnings)
add_dependencies(weft-docs-stages weft_mock_driver)
foreach(stage ir plan llvm x86 ptx)
  add_test(NAME docs.stages.${stage}
    COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/check_excerpts.py ${stage}
      ${PROJECT_SOURCE_DIR}/docs/architecture.md $<TARGET_FILE:weft-docs-stages>
      --llc ${LLVM_TOOLS_BINARY_DIR}/llc --driver-folder $<TARGET_FILE_DIR:weft_mock_driver>)
  set_tests_properties(docs.stages.${stage} PROPERTIES
    ENVIRONMENT WEFT_VECTOR_BITS=256 SKIP_RETURN_CODE 77)
endforeach()
# The page quotes LLVM 19's output.
if(NOT LLVM_VERSION_MAJOR EQUAL 19)
  set_tests_properties(docs.stages.llvm docs.stages.x86 docs.stages.ptx PROPERTIES DISABLED ON)
endif()
