# Installs Weft, moves the prefix, and builds and runs a project that finds it there.
function(step)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK})
step(${CMAKE_COMMAND} --install ${WEFT_BUILD} --config "${CONFIG}" --prefix ${WORK}/installed)
file(RENAME ${WORK}/installed "${WORK}/moved prefix")

# A user needs neither LLVM's package nor TBB's.
step(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${WORK}/build -G ${GENERATOR}
  --no-warn-unused-cli "-DCMAKE_PREFIX_PATH=${WORK}/moved prefix"
  -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS}
  -DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON -DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON)
step(${CMAKE_COMMAND} --build ${WORK}/build --target run-consumer)
file(REMOVE_RECURSE ${WORK})
