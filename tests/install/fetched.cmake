# Builds a project that gets Weft with FetchContent, from a git repository of the working tree.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

file(GLOB parts RELATIVE ${WEFT_SOURCE} ${WEFT_SOURCE}/backend-*)
foreach(part IN LISTS parts ITEMS CMakeLists.txt LICENSE cmake compiler dsl gpu interpreter jit mpi onnx ranks registry)
  file(COPY ${WEFT_SOURCE}/${part} DESTINATION ${WORK}/origin)
endforeach()
# From within a git hook, these would name the developer's repository.
foreach(variable GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE)
  unset(ENV{${variable}})
endforeach()
set(git git -C ${WORK}/origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false)
step(${git} init --quiet --initial-branch=main)
step(${git} add .)
step(${git} commit --quiet --message "The working tree")

load_cache(${WEFT_BUILD} READ_WITH_PREFIX "" LLVM_DIR)
set(configure ${CMAKE_COMMAND} -S ${consumer} -G Ninja --no-warn-unused-cli --log-level=WARNING
  -DWEFT_URL=file://${WORK}/origin -DCMAKE_CXX_FLAGS=${FLAGS} -DLLVM_DIR=${LLVM_DIR}
  -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON -DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON)

# Each compiler fetches, configures, and compiles the project's own source.
foreach(compiler IN LISTS COMPILERS)
  file(REMOVE_RECURSE ${WORK}/build)
  step(${configure} -B ${WORK}/build -DCMAKE_CXX_COMPILER=${compiler})
  step(${CMAKE_COMMAND} --build ${WORK}/build --target CMakeFiles/consumer.dir/main.cpp.o)
endforeach()

# One builds the library too. With this build's flags and relative paths, ccache has its objects.
set(clone ${WORK}/clone)
file(RENAME ${WORK}/build/_deps/weft-src ${clone})
load_cache(${WEFT_BUILD} READ_WITH_PREFIX "" CMAKE_CXX_COMPILER WEFT_CCACHE WEFT_WERROR)
if(NOT WEFT_CCACHE)
  set(WEFT_CCACHE "")
endif()
set(ENV{CCACHE_BASEDIR} ${clone})
step(${configure} -B ${clone}/build -DFETCHCONTENT_SOURCE_DIR_WEFT=${clone}
  -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_CXX_COMPILER_LAUNCHER=${WEFT_CCACHE}
  -DCMAKE_BUILD_TYPE=${CONFIG} "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG" -DCMAKE_CXX_EXTENSIONS=OFF
  -DWEFT_WERROR=${WEFT_WERROR})
step(${CMAKE_COMMAND} --build ${clone}/build --target run-consumer)

# Even where CUDA is installed, none of it may be read.
output_of(headers ninja -C ${clone}/build -t deps)
if(NOT headers MATCHES "/driver[.]hpp" OR headers MATCHES "/(cuda|cuda_runtime|nvrtc|nvvm)[.]h\n")
  message(FATAL_ERROR "the library must be built from its own declarations of the CUDA driver")
endif()
file(REMOVE_RECURSE ${WORK})
