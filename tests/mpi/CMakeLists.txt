file(GLOB mpi_sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft-mpi-tests ${mpi_sources} ../internal/stand_in.cpp ../internal/fibres.cpp
  ${PROJECT_SOURCE_DIR}/registry/registry.cpp ${PROJECT_SOURCE_DIR}/mpi/transport.cpp)
target_compile_options(weft-mpi-tests PRIVATE -O0 -ffp-contract=off)
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS context)
target_link_libraries(weft-mpi-tests PRIVATE
  weft_conformance weft_internals Boost::context MPI::MPI_CXX weft_warnings)

function(add_rank_test name ranks backend)
  add_test(NAME mpi.${name}.${backend}.${ranks}
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/ranks ${ranks} $<TARGET_FILE:weft-mpi-tests> ${backend} ${ARGN})
  set_tests_properties(mpi.${name}.${backend}.${ranks} PROPERTIES TIMEOUT 600 PROCESSORS ${ranks}
    ENVIRONMENT "MPIEXEC=${MPIEXEC_EXECUTABLE};WEFT_TEST_SEED=${ranks}000;WEFT_TEST_PROGRAMS=${programs}")
endfunction()

set(programs 200)
# Left out: the cases about one process's memory, threads and profiles, and the longest programs.
set(left_out --source-file-exclude=*/caching.cpp,*/run_into.cpp,*/scale.cpp
  "--test-case-exclude=*no memory*,*threads*,profile*")
add_rank_test(conformance 3 interpreter --source-file=*/conformance/*,*/random/programs.cpp ${left_out})
# The other counts take a file for each kind of exchange, to keep CI short.
set(files array_control errors filter fold fourier programs rearrange recur segmented sort stencil update views)
list(JOIN files ".cpp,*/" files)
foreach(ranks 1 2 5)
  add_rank_test(conformance ${ranks} interpreter --source-file=*/${files}.cpp ${left_out})
endforeach()

foreach(ranks 1 2 3 5)
  add_rank_test(interface ${ranks} cpu --source-file=*/mpi/*)
endforeach()
add_rank_test(interface 2 ptx-host-direct --source-file=*/mpi/*)
add_rank_test(interface 2 opencl-host --source-file=*/mpi/sharded.cpp,*/conformance/foreign.cpp)
# Different back ends round differently, so their bits are not compared.
add_rank_test(interface 2 mixed --source-file=*/mpi/sharded.cpp,*/mpi/failures.cpp)

set(programs 20)
add_rank_test(random 3 cpu --source-file=*/random/*)
add_rank_test(random 2 ptx-host --source-file=*/random/programs.cpp)
