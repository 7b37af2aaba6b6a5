# libweft-mpi.so: the only part that depends on an MPI, and so on its ABI.
add_library(weft-mpi SHARED transport.cpp)
add_library(weft::mpi ALIAS weft-mpi)
target_link_libraries(weft-mpi PUBLIC weft MPI::MPI_CXX PRIVATE weft_warnings)
set_target_properties(weft-mpi PROPERTIES EXPORT_NAME mpi LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  CXX_VISIBILITY_PRESET hidden VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
weft_library_beside_programs(weft-mpi)

install(TARGETS weft-mpi EXPORT weft-mpi-targets COMPONENT mpi)
install(EXPORT weft-mpi-targets NAMESPACE weft:: DESTINATION ${package_dir} COMPONENT mpi)
