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
endif()
