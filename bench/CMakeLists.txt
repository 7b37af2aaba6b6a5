# The driver. It must run on other machines, so it gets no native flags; bench/run builds the
# peers, which do, where they run.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft-bench ${sources})
target_include_directories(weft-bench PRIVATE ${PROJECT_SOURCE_DIR})
find_package(Threads REQUIRED)
target_link_libraries(weft-bench PRIVATE
  weft::weft weft_sample_support weft_warnings Threads::Threads ${CMAKE_DL_LIBS})

# Never linked: this brings the OpenMP peers before the warnings and the linter.
file(GLOB openmp_sources CONFIGURE_DEPENDS peers/openmp/*.cpp)
add_library(weft_openmp_peers OBJECT ${openmp_sources})
target_include_directories(weft_openmp_peers PRIVATE peers)
target_compile_features(weft_openmp_peers PRIVATE cxx_std_20)
target_compile_options(weft_openmp_peers PRIVATE -fopenmp)
find_package(hwy CONFIG REQUIRED)
target_link_libraries(weft_openmp_peers PRIVATE hwy::hwy_contrib weft_warnings)

if(TARGET weft::mpi)
  add_executable(weft-bench-mpi mpi/driver.cpp)
  target_include_directories(weft-bench-mpi PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(weft-bench-mpi PRIVATE weft::mpi weft_warnings)
  add_library(weft_mpi_peers OBJECT mpi/by_hand.cpp) # Never linked either.
  target_link_libraries(weft_mpi_peers PRIVATE MPI::MPI_CXX weft_warnings)
  target_compile_features(weft_mpi_peers PRIVATE cxx_std_20)
endif()

if(TARGET weft::onnx)
  add_executable(weft-bench-onnx onnx/driver.cpp)
  target_link_libraries(weft-bench-onnx PRIVATE weft::onnx weft_warnings)
  target_compile_options(weft-bench-onnx PRIVATE -O0) # All that it times is in the libraries.
  weft_search_path(weft-bench-onnx $ORIGIN/../lib)
endif()

# At these sizes the times mean nothing, but each result is checked.
function(weft_bench_test name)
  add_test(NAME bench.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${ARGN})
  set_tests_properties(bench.${name} PROPERTIES
    ENVIRONMENT WEFT_BENCH_DRIVER=$<TARGET_FILE:weft-bench>
    RESOURCE_LOCK built-peers
    SKIP_REGULAR_EXPRESSION "the GPU peers need nvcc")
endfunction()

if(WEFT_BUILD_TESTS)
  weft_bench_test(interpreter --backend interpreter --no-jax --once --scale 0.0001
    workloads cliffs loops)
  weft_bench_test(cpu --backend cpu --no-jax --no-torch --once --scale 0.01)
  weft_bench_test(cuda-peers-compile --backend ptx --peers-only)
  if(TARGET weft::mpi)
    add_test(NAME bench.ranks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mpi/run --scale 0.001 2)
    set_tests_properties(bench.ranks PROPERTIES TIMEOUT 600 PROCESSORS 2 ENVIRONMENT
      "WEFT_BENCH_MPI_DRIVER=$<TARGET_FILE:weft-bench-mpi>;MPIEXEC=${MPIEXEC_EXECUTABLE};MPICXX=${MPI_CXX_COMPILER}")
  endif()
endif()
