# Installs Weft, and runs a user's program on two ranks. With no MPI, only the component is refused.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

step(${CMAKE_COMMAND} --install ${WEFT_BUILD} --config "${CONFIG}" --prefix ${WORK}/installed)
list(GET COMPILERS 0 compiler)
set(configure ${CMAKE_COMMAND} -S ${consumer} -G Ninja -DCMAKE_PREFIX_PATH=${WORK}/installed
  -DCMAKE_CXX_COMPILER=${compiler} -DCMAKE_CXX_FLAGS=${FLAGS})

step(${configure} -B ${WORK}/build -DWEFT_COMPONENTS=mpi)
step(${CMAKE_COMMAND} --build ${WORK}/build --target on-ranks)
step(${WEFT_SOURCE}/scripts/ranks 2 ${WORK}/build/on-ranks)

output_of(needs readelf -d ${WORK}/installed/${LIBDIR}/libweft.so)
if(needs MATCHES libmpi)
  message(FATAL_ERROR "libweft.so needs an MPI:\n${needs}")
endif()

step(${configure} -B ${WORK}/plain -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON)
execute_process(COMMAND ${configure} -B ${WORK}/refused -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON
  -DWEFT_COMPONENTS=mpi OUTPUT_QUIET ERROR_VARIABLE errors)
if(NOT errors MATCHES "without \"mpi\"")
  message(FATAL_ERROR "with no MPI, the component gave:\n${errors}")
endif()
file(REMOVE_RECURSE ${WORK})
