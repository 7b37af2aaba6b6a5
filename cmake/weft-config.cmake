# What find_package(weft) reads. It defines the target weft::weft, and weft::mpi if Weft was built
# with that and an MPI is found. `COMPONENTS mpi` insists on it.
include(CMakeFindDependencyMacro)
find_dependency(Boost 1.74 CONFIG)
include("${CMAKE_CURRENT_LIST_DIR}/weft-targets.cmake")

set(weft_mpi_FOUND FALSE)
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/weft-mpi-targets.cmake")
  if(NOT DEFINED MPI_CXX_SKIP_MPICXX)
    set(MPI_CXX_SKIP_MPICXX ON)
  endif()
  find_package(MPI 3 QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    include("${CMAKE_CURRENT_LIST_DIR}/weft-mpi-targets.cmake")
    set(weft_mpi_FOUND TRUE)
  endif()
endif()

foreach(weft_component IN LISTS weft_FIND_COMPONENTS)
  if(weft_FIND_REQUIRED_${weft_component} AND NOT weft_${weft_component}_FOUND)
    set(weft_FOUND FALSE)
    set(weft_NOT_FOUND_MESSAGE "Weft was built without \"${weft_component}\", or what that needs is not found")
  endif()
endforeach()
