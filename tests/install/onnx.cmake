# Installs Weft, and runs a user's program and the tool on a model. Neither build needs protobuf.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

step(${CMAKE_COMMAND} --install ${WEFT_BUILD} --config "${CONFIG}" --prefix ${WORK}/installed)
list(GET COMPILERS -1 compiler)
set(model ${WEFT_SOURCE}/samples/models/conductivity.onnx)
step(${CMAKE_COMMAND} -S ${consumer} -B ${WORK}/build -G Ninja --no-warn-unused-cli
  -DCMAKE_PREFIX_PATH=${WORK}/installed -DCMAKE_CXX_COMPILER=${compiler} -DCMAKE_CXX_FLAGS=${FLAGS}
  -DWEFT_COMPONENTS=onnx -DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON)
step(${CMAKE_COMMAND} --build ${WORK}/build --target with-model)
step(${WORK}/build/with-model ${model})
step(${WORK}/installed/bin/weft-onnx explain ${model})

output_of(own readelf -d ${WORK}/installed/${LIBDIR}/libweft-onnx.so)
output_of(needs readelf -d ${WORK}/installed/${LIBDIR}/libweft.so)
if(needs MATCHES protobuf OR NOT own MATCHES protobuf)
  message(FATAL_ERROR "only libweft-onnx.so may need protobuf:\n${needs}\n${own}")
endif()
file(REMOVE_RECURSE ${WORK})
