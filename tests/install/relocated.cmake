# Installs Weft and moves the prefix. Each compiler then builds a program against it, through
# find_package and through pkg-config.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

set(prefix "${WORK}/moved prefix")
step(${CMAKE_COMMAND} --install ${WEFT_BUILD} --config "${CONFIG}" --prefix ${WORK}/installed)
file(RENAME ${WORK}/installed ${prefix})
step(${prefix}/bin/weft-info)

set(ENV{PKG_CONFIG_PATH} ${prefix}/${LIBDIR}/pkgconfig)
output_of(pc_flags pkgconf --cflags --libs "weft >= 0.1")
separate_arguments(pc_flags UNIX_COMMAND "${FLAGS} ${pc_flags}")

foreach(compiler IN LISTS COMPILERS)
  # A user needs neither LLVM's package nor TBB's.
  file(REMOVE_RECURSE ${WORK}/build)
  step(${CMAKE_COMMAND} -S ${consumer} -B ${WORK}/build -G Ninja --no-warn-unused-cli
    -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${compiler} -DCMAKE_CXX_FLAGS=${FLAGS}
    -DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON -DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON)
  step(${CMAKE_COMMAND} --build ${WORK}/build --target run-consumer)

  step(${compiler} -std=c++20 -O2 -Wall -Wextra -Wpedantic -Werror ${consumer}/main.cpp ${pc_flags}
    -Wl,-rpath,${prefix}/${LIBDIR} -o ${WORK}/by-pkg-config)
  step(${WORK}/by-pkg-config)
endforeach()
file(REMOVE_RECURSE ${WORK})
