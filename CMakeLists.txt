cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 DESCRIPTION "An array language embedded in C++20" LANGUAGES C CXX)

option(WEFT_BUILD_TESTS "Build the test suite" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_SAMPLES "Build the samples" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_BENCH "Build the benchmarks" OFF)
option(WEFT_BUILD_MPI "Build weft::mpi, if an MPI is installed" ON)
option(WEFT_BUILD_ONNX "Build weft::onnx, if protobuf and ONNX's schema are installed" ON)
option(WEFT_PRECOMPILE "Precompile the library's system headers, for builds that ccache cannot help" OFF)
option(WEFT_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

# The public headers, and all that a user's compiler needs for them.
add_library(weft_headers INTERFACE)
target_include_directories(weft_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/dsl/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(weft_headers INTERFACE cxx_std_20)
target_link_libraries(weft_headers INTERFACE Boost::headers)

# One folder of the library. Tests of the internals link the same objects as libweft.so does.
function(weft_component name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC weft_headers ${ARGN} PRIVATE weft_warnings)
  target_compile_options(${name} PRIVATE -ffp-contract=off)
  # That check reads the bytes before a function, and a kernel may start its page.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  if(WEFT_PRECOMPILE)
    target_precompile_headers(${name} PRIVATE cmake/precompiled.hpp)
  endif()
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # CMake counts a precompiled header among the objects.
  target_link_libraries(weft_internals INTERFACE
    ${name} "$<FILTER:$<TARGET_OBJECTS:${name}>,EXCLUDE,[.][gp]ch$>")
endfunction()

add_library(weft_internals INTERFACE)
weft_component(weft_dsl dsl/src)
weft_component(weft_interpreter interpreter)
weft_component(weft_compiler compiler)
weft_component(weft_jit jit weft_llvm TBB::tbb)
weft_component(weft_ranks ranks)
weft_component(weft_cpu backend-llvm-cpu weft_llvm TBB::tbb ${CMAKE_DL_LIBS})
weft_component(weft_gpu gpu)
weft_component(weft_ptx backend-ptx weft_llvm TBB::tbb ${CMAKE_DL_LIBS})
weft_component(weft_opencl backend-opencl weft_llvm weft_opencl_headers ${CMAKE_DL_LIBS})
# The disk cache tells builds apart by it.
target_link_options(weft_internals INTERFACE LINKER:--build-id=sha1)

add_library(weft SHARED
  registry/diagnosis.cpp registry/registry.cpp registry/static_destructors.cpp registry/static_guards.cpp)
add_library(weft::weft ALIAS weft)
set_property(SOURCE registry/diagnosis.cpp PROPERTY COMPILE_DEFINITIONS WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft PUBLIC weft_headers PRIVATE weft_internals weft_warnings)
set_target_properties(weft PROPERTIES
  CXX_VISIBILITY_PRESET hidden VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# LLVM stays private, since applications often hold another. Arrays may outlive a dlclose.
target_link_options(weft PRIVATE
  LINKER:--exclude-libs,ALL LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
  LINKER:--gc-sections LINKER:-z,nodelete LINKER:--wrap=__cxa_atexit
  LINKER:--wrap=__cxa_guard_acquire,--wrap=__cxa_guard_release,--wrap=__cxa_guard_abort)
# A sanitizer's own functions come from the program.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  target_link_options(weft PRIVATE LINKER:--no-undefined)
endif()
# Tracing calls the exported functions all the time, and need not go through the PLT for them.
target_link_options(weft PRIVATE LINKER:-Bsymbolic-functions)
set_property(TARGET weft PROPERTY LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
include(cmake/Install.cmake)
if(TARGET MPI::MPI_CXX)
  add_subdirectory(mpi)
endif()
if(WEFT_BUILD_ONNX)
  add_subdirectory(onnx)
endif()

if(PROJECT_IS_TOP_LEVEL OR WEFT_BUILD_TESTS)
  add_subdirectory(tools)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/OldSystems.cmake)
  include(cmake/Package.cmake)
endif()
if(WEFT_BUILD_TESTS)
  enable_testing()
  set(WEFT_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with NumPy, Pillow, PyPNG and onnx, for the tests")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${PROJECT_SOURCE_DIR}/tests/environment.cmake)
endif()
if(WEFT_BUILD_SAMPLES OR WEFT_BUILD_BENCH)
  add_subdirectory(samples/support)
endif()
if(WEFT_BUILD_SAMPLES)
  add_subdirectory(samples)
endif()
if(WEFT_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(WEFT_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(TARGET weft-tests AND TARGET weft-bench AND WEFT_BUILD_SAMPLES)
  include(cmake/Bundle.cmake)
endif()
