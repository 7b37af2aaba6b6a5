file(GLOB mpi_sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft-mpi-tests ${mpi_sources} ../internal/stand_in.cpp ../internal/fibres.cpp
  ${PROJECT_SOURCE_DIR}/registry/registry.cpp ${PROJECT_SOURCE_DIR}/mpi/transport.cpp)
target_compile_options(weft-mpi-tests PRIVATE -O0 -ffp-contract=off)
find_package(Boost 1.74 REQUIRED COMPONENTS context)
target_link_libraries(weft-mpi-tests PRIVATE
  weft_conformance weft_internals Boost::context MPI::MPI_CXX weft_warnings)
