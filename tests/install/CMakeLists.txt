add_test(NAME install.outside-project
  COMMAND ${CMAKE_COMMAND}
    -DWEFT_BUILD=${PROJECT_BINARY_DIR} -DCONFIG=$<CONFIG> -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work
    "-DGENERATOR=${CMAKE_GENERATOR}" -DCOMPILER=${CMAKE_CXX_COMPILER} "-DFLAGS=${CMAKE_CXX_FLAGS}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/outside_project.cmake)

add_test(NAME install.llvm-is-private
  COMMAND ${CMAKE_COMMAND}
    -DLIBRARY=$<TARGET_FILE:weft> -DNM=${CMAKE_NM}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/llvm_is_private.cmake)

# Never built here: it tells the linter how the outside project's source is compiled.
add_library(weft_consumer OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(weft_consumer PRIVATE weft::weft)
