set(WEFT_TEST_COMPILERS g++ clang++-19 CACHE STRING "The compilers that build the outside project")

function(weft_install_test name)
  add_test(NAME install.${name}
    COMMAND ${CMAKE_COMMAND} -DWEFT_SOURCE=${PROJECT_SOURCE_DIR} -DWEFT_BUILD=${PROJECT_BINARY_DIR}
      -DCONFIG=$<CONFIG> -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${name} -DLIBDIR=${CMAKE_INSTALL_LIBDIR}
      "-DCOMPILERS=${WEFT_TEST_COMPILERS}" "-DFLAGS=${CMAKE_CXX_FLAGS}"
      -P ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake)
endfunction()

weft_install_test(relocated)
weft_install_test(fetched)
if(TARGET weft::mpi)
  weft_install_test(mpi)
  set_tests_properties(install.mpi PROPERTIES TIMEOUT 300 ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE})
endif()
if(TARGET weft-onnx-tool)
  weft_install_test(onnx)
endif()
if(PROJECT_IS_TOP_LEVEL)
  weft_install_test(packages)
endif()

add_test(NAME install.llvm-is-private
  COMMAND ${CMAKE_COMMAND}
    -DLIBRARY=$<TARGET_FILE:weft> -DNM=${CMAKE_NM}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/llvm_is_private.cmake)

add_test(NAME install.search-paths
  COMMAND ${CMAKE_COMMAND} -DREADELF=${CMAKE_READELF}
    "-DFILES=$<TARGET_FILE:weft>;$<TARGET_FILE:weft-info>;$<TARGET_FILE:weft-tests>"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/search_paths.cmake)

add_test(NAME install.old-systems
  COMMAND ${CMAKE_COMMAND} -DREADELF=${CMAKE_READELF} "-DFILES=$<TARGET_FILE:weft>;$<TARGET_FILE:weft-info>"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/old_systems.cmake)
if(NOT WEFT_SUITS_OLD_SYSTEMS)
  set_tests_properties(install.old-systems PROPERTIES DISABLED ON)
endif()

# Never built here: it tells the linter how the outside project's source is compiled.
add_library(weft_consumer OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(weft_consumer PRIVATE weft::weft)
if(TARGET weft::mpi)
  target_sources(weft_consumer PRIVATE consumer/on_ranks.cpp)
  target_link_libraries(weft_consumer PRIVATE weft::mpi)
endif()
if(TARGET weft::onnx)
  target_sources(weft_consumer PRIVATE consumer/with_model.cpp)
endif()
